"""What several rules together make of each sensor, which decides its guard."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import cast

import numpy as np

from ...common.arrays import Codes
from ...model.alarm import User
from ...model.guards import Gates, Guard
from ...model.rows import Rows
from ...model.sensors import Sensor
from ...model.timers import rail_patience
from ...spec.rules import Names
from ...spec.tables import Rule, Spec
from ...theory.gaussian import Gaussian
from ..guards import BOTH_SIDES, LoggedCodes, SensorUse, guard_of
from ..over_time import UNKNOWN_NOISE
from .stated import stated_bounds
from .traces import Traces
from .users import all_run, any_runs, stopping, users_of

_INSIDE = 0.05
"""With only a bound to go by, a typical reading lies this share of the range short of it."""
_SAMPLE = 100_000


@dataclass(frozen=True, eq=False)
class Known:
    """What the spec and the logs say of one sensor."""

    spec: Spec
    names: Names
    sensor: Sensor
    users: Sequence[User]
    healthy: Codes | None
    faulty: Codes | None
    """The logged codes of each class."""

    def _watchers(self) -> Iterator[tuple[Rule, int]]:
        """The rules that watch it directly, each with its place among the watched."""
        for rule in self.spec.rule:
            if self.sensor.name in (watched := self.names.resolve(rule.watch, "")):
                yield rule, watched.index(self.sensor.name)

    @property
    def stated(self) -> tuple[float, float] | None:
        """The mean and sigma that a rule gives it."""
        for rule, i in self._watchers():
            if (normal := rule.normal) and normal.mean:
                return normal.mean[i], normal.sigma_of(i)
        return None

    @property
    def mean(self) -> float | None:
        if self.healthy is not None:
            return float(self.sensor.value(np.median(self.healthy[:_SAMPLE])))
        if self.stated:
            return self.stated[0]
        bounds = [stated_bounds(rule) for rule, _ in self._watchers()]
        lows = [own[-1] for own in bounds if -1 in own]
        highs = [own[1] for own in bounds if 1 in own]
        low, high = self.sensor.stated.valid or self.sensor.bounds
        if lows and highs:
            return (max(lows) + min(highs)) / 2
        if highs:
            return max(min(highs) - _INSIDE * (high - low), (min(highs) + low) / 2)
        return min(max(lows) + _INSIDE * (high - low), (max(lows) + high) / 2) if lows else None

    @property
    def typical(self) -> tuple[float, float]:
        """A mean, and the noise from one sample to the next."""
        mean = sum(self.sensor.stated.valid or self.sensor.bounds) / 2
        mean = mean if self.mean is None else self.mean
        noise = self.stated[1] if self.stated else self.sensor.step(mean)
        if self.healthy is not None and len(self.healthy) > 1:
            steps = np.abs(np.diff(self.sensor.value(self.healthy[:_SAMPLE])))
            noise = max(float(steps.mean()) * math.sqrt(math.pi) / 2, noise / 2)
        return mean, noise

    @property
    def faced(self) -> set[int]:
        """The sides on which a rule alarms: 1 for high readings, and -1 for low."""
        sides, mean = set[int](), self.mean or 0.0
        for rule, i in self._watchers():
            if rule.level != "alarm":
                continue
            fault = rule.sized_fault
            sides |= set(rule.sides)
            if rule.stated:
                sides |= set(stated_bounds(rule))
            elif fault and fault.change:
                sides |= {1, -1}
            elif fault:
                shift = fault.mean[i] - mean if fault.mean else (fault.shift or [])[i]
                sides.add(int(np.sign(shift)))
            elif self.faulty is not None and not rule.sides:
                sides.add(1 if self.sensor.value(self.faulty.mean()) > mean else -1)
        return sides

    @property
    def swings(self) -> int:
        """If an rms takes it, the samples in a window: a swing may touch either rail."""
        assert self.spec.stream
        overs = (m.table.window for m in self.names.members if self.sensor.name in m.of)
        return max((self.spec.stream.samples(over) for over in overs if over), default=0)


def guards_and_typical(
    spec: Spec, names: Names, sensors: tuple[Sensor, ...], traces: Traces | Rows | None
) -> tuple[tuple[Guard, ...], Gaussian]:
    """With traces of the gates, each sensor is known by the rows on which its rules run."""

    @cache
    def rows_while(gates: Gates) -> Rows | None:
        if not isinstance(traces, Traces):
            return traces
        rows = traces.running(gates)
        return rows if any(len(piece.healthy) for piece in rows.pieces) else traces.rows

    @cache
    def codes_while(gates: Gates, fault: bool) -> Codes | None:
        if not (rows := rows_while(gates)):
            return None
        fitted = (piece.fitted for piece in rows.pieces)
        codes = np.hstack([piece.codes[:, piece.fault == fault] for piece in fitted])
        return codes if codes.size else None

    assert spec.stream
    rho, users = spec.stream.autocorrelation, users_of(spec, names)
    guards, typical = list[Guard](), []
    for i, sensor in enumerate(sensors):
        own = users.get(sensor.name, ())
        both = (codes_while(all_run(own), fault) for fault in (False, True))
        healthy, faulty = (None if codes is None else codes[i] for codes in both)
        known = Known(spec, names, sensor, own, healthy, faulty)
        logged = None
        if (ever := codes_while(any_runs(own), False)) is not None:
            ends = int(ever[i].min()), int(ever[i].max())
            logged = LoggedCodes(cast(Callable[[Gates], Rows], rows_while), i, ends)
        guards.append(guard_of(_use(known, logged), UNKNOWN_NOISE if rho is None else (rho,)))
        typical.append(known.typical)
    mean, noise = np.array(typical).T
    return tuple(guards), Gaussian(mean, np.diag(noise**2))


def _use(known: Known, logged: LoggedCodes | None) -> SensorUse:
    mean, sigma = known.stated or (known.mean, None)
    sensor, stream, users = known.sensor, known.spec.stream, known.users
    assert stream
    watched = bool(users) and sensor.name not in known.spec.context
    return SensorUse(
        sensor,
        known.faced if watched else BOTH_SIDES,
        sensor.stated_side or 0,
        mean,
        sigma,
        logged,
        swing=known.swings,
        patience=rail_patience(stream.sample_rate, stream.confirming),
        confirm=stream.confirming,
        role="watched" if watched else "context" if users else "unused",
        stops=sensor.name in stopping(known.names),
        any_runs=any_runs(users),
        all_run=all_run(users),
    )
