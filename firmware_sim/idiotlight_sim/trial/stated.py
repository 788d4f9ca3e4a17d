"""Tries what the spec states outright: bounds, curves and limits; and each sensor broken."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from idiotlight_generator.common.arrays import Codes
from idiotlight_generator.model.alarm import Check, Rule
from idiotlight_generator.model.answers import Level
from idiotlight_generator.model.derived import Source
from idiotlight_generator.model.derived.source import Readings
from idiotlight_generator.model.sensors import Sensor
from idiotlight_generator.model.stated import Bounds, Curve

from ..checks.synthetic import past_bound, rail_of
from .attempts import attempts, samples_to_go_out
from .results import Amount, BrokenSensor, Kind, Response, Showing
from .rig import LONGEST, Fault, Rig, Run

_PLACES = 8
"""These faults take much the same time wherever they come, so few places will do."""
_PATIENCE, _LEAST_SAMPLES = 3, 100
"""A fault is followed for so many times what its timer takes, and so many samples more."""


@dataclass(frozen=True, eq=False)
class Excursion:
    """What one row of a stated rule tries."""

    kind: Kind
    amount: Amount
    source: Source
    values: list[float]
    """At which the source is held, in turn."""

    def fault(self, until: float = math.inf) -> Fault:
        def add(readings: Readings) -> None:
            level = self.source.level(readings)
            lasts = np.arange(len(level)) < until
            self.source.push(readings, (np.resize(self.values, len(level)) - level) * lasts)

        return Fault(add)


def horizon_of(check: Check) -> float:
    """Calls of `step` for which a fault that should trip this timer is followed."""
    return _PATIENCE * check.memory + _LEAST_SAMPLES * check.period


def stated_responses(rig: Rig, rule: Rule) -> tuple[list[Response], float | None]:
    """With the seconds in which it goes out. The first of a list stands for all of it."""
    assert rig.alarm.timers
    check, rate, responses, clears = rule.checks[0], rig.alarm.timers.sample_rate, [], None
    horizon = horizon_of(check)
    late = any(signal.answers_late for signal in check.signals)
    for each in excursions(rig, check):
        found = attempts(rig, each.fault(), lambda run: run.active(rule.bit), horizon, _PLACES)
        if not found:
            continue
        showing, tried_at = Showing.of(found, rate), each.values[0] if late else None
        # A timer is quicker only where healthy readings had already started it.
        showing = showing if late else replace(showing, mean=showing.worst)
        responses.append(Response(rule.name, each.kind, [each.amount], showing, tried_at=tried_at))
        if showing.share and not (rule.latch or clears):
            until = round(showing.worst * rate)
            clears = samples_to_go_out(rig, rule, each.fault(until), until, horizon, _PLACES)
            clears = None if clears and clears > horizon else clears
    return responses, clears and clears / rate


def excursions(rig: Rig, check: Check) -> Iterator[Excursion]:
    assert isinstance(check.test, Bounds)
    if isinstance(check.test, Curve):
        (source,), points = check.inputs, check.test.points
        for whole, _ in dict.fromkeys([points[0], points[len(points) // 2], points[-1]]):
            value = source.offset + source.gain * whole
            yield Excursion("at", Amount(source.name, value, source.signal.unit), source, [value])
        return
    for (bound,) in check.test.past if check.inputs else rig.alarm.limit:
        signal, source = bound.signal, rig.alarm.sources[bound.signal.name]
        if source.derived:
            readings, _ = rig.tracks[0].stretch(0, min(rig.tracks[0].samples, LONGEST))
            values = [past_bound(source, bound, float(source.level(readings).mean()))]
        else:
            # Two codes in turn, or it would count as frozen.
            codes = np.clip([bound.first, bound.first + bound.outward], *signal.rated)
            values = signal.value(codes).tolist()
        edge = Amount(signal.name, float(signal.value(bound.first - bound.outward)), signal.unit)
        high = bound.outward * signal.direction > 0
        yield Excursion("above" if high else "below", edge, source, values)


def broken_sensor(rig: Rig, sensor: Sensor) -> BrokenSensor | None:
    """None if there is no healthy place to try it at."""
    alarm, row = rig.alarm, rig.alarm.sensors.index(sensor)
    assert alarm.timers
    guard, rate = alarm.guards[row], alarm.timers.sample_rate
    timers = max(guard.patience + guard.window, alarm.stuck(sensor)) + alarm.timers.confirm
    horizon = _PATIENCE * timers + max(check.memory + check.period for check in alarm.checks)
    horizon += _LEAST_SAMPLES

    def stuck_at(code: int | None) -> Showing:
        def corrupt(codes: Codes) -> None:
            codes[row] = codes[row, 0] if code is None else code

        fault = Fault(corrupt=corrupt)
        showing = Showing.of(found := attempts(rig, fault, Run.shows, horizon, _PLACES), rate)
        run = rig.run(found[0].place, fault, int(min(horizon, found[0].place.room, LONGEST)))
        last = Level(run.tapped.answers.level[-1]).name
        changed = showing.share == 1 and run.shows()[-1] and last not in showing.levels
        return replace(showing, later=last) if changed else showing

    if not any(rig.places(1)):
        return None
    ends = rail_of(sensor, "open"), rail_of(sensor, "short")
    return BrokenSensor(sensor.name, *map(stuck_at, (*ends, None)))
