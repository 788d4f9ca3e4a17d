"""What several rules together make of each sensor, which decides its guard."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ...common.arrays import Codes
from ...model.alarm import User
from ...model.guards import Guard
from ...model.rows import Rows
from ...model.sensors import Sensor
from ...model.timers import rail_patience
from ...spec.rules import Names
from ...spec.tables import Rule, Spec
from ...theory.gaussian import Gaussian
from ..guards import BOTH_SIDES, LoggedCodes, SensorUse, guard_of
from ..over_time import UNKNOWN_NOISE
from .stated import stated_bounds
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
            fault = rule.fault
            if rule.stated:
                sides |= set(stated_bounds(rule))
            elif fault and fault.change:
                sides |= {1, -1}
            elif fault:
                sides.add(np.sign(fault.mean[i] - mean if fault.mean else (fault.shift or [])[i]))
            elif self.faulty is not None:
                sides.add(1 if self.sensor.value(self.faulty.mean()) > mean else -1)
        return sides

    @property
    def swings(self) -> int:
        """If an rms takes it, the samples in a window: a swing may touch either rail."""
        assert self.spec.stream
        overs = (m.table.window for m in self.names.members if self.sensor.name in m.of)
        return max((self.spec.stream.samples(over) for over in overs if over), default=0)


def guards_and_typical(
    spec: Spec, names: Names, sensors: tuple[Sensor, ...], rows: Rows | None
) -> tuple[tuple[Guard, ...], Gaussian]:
    classes: list[Codes | None] = [None, None]
    if rows:
        fitted = [piece.fitted for piece in rows.pieces]
        both = (
            np.hstack([p.codes[:, p.fault == fault] for p in fitted]) for fault in (False, True)
        )
        classes = [codes if codes.size else None for codes in both]
    users, known = users_of(spec, names), list[Known]()
    for i, sensor in enumerate(sensors):
        healthy, faulty = (None if codes is None else codes[i] for codes in classes)
        known.append(Known(spec, names, sensor, users.get(sensor.name, ()), healthy, faulty))
    assert spec.stream
    rho = spec.stream.autocorrelation
    rhos = UNKNOWN_NOISE if rho is None else (rho,)
    guards = tuple(guard_of(_use(each, rows, i), rhos) for i, each in enumerate(known))
    mean, noise = np.array([each.typical for each in known]).T
    return guards, Gaussian(mean, np.diag(noise**2))


def _use(known: Known, rows: Rows | None, column: int) -> SensorUse:
    healthy, logged = known.healthy, None
    if rows and healthy is not None:
        logged = LoggedCodes(rows, column, (int(healthy.min()), int(healthy.max())))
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
