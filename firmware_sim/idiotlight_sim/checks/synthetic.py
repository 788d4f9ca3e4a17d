"""Synthetic readings for an alarm: healthy ones, and each rule's fault."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from idiotlight_generator.common.arrays import Codes, Floats, Mask
from idiotlight_generator.model.alarm import Alarm, Check, Rule
from idiotlight_generator.model.derived import Source
from idiotlight_generator.model.derived.gate import GateSignal
from idiotlight_generator.model.derived.source import Readings
from idiotlight_generator.model.regions import Bound
from idiotlight_generator.model.sensors import Sensor
from idiotlight_generator.model.stated import Bounds, Curve

_BEYOND, _BEYOND_CODES = 0.5, 8
"""A stated rule's fault lies past its bound by this share of the way there, and so many codes."""
_INSIDE = 0.4
"""A reading that has to be moved goes this share of the way across the room that rules leave."""


def healthy(alarm: Alarm, noise: Floats, moves: Mapping[str, Floats] | None = None) -> Readings:
    """`noise` is of unit size. What a residual watches follows the `moves` of its context."""
    values = alarm.typical.mean + noise @ alarm.typical.root.T
    means = dict(zip((s.name for s in alarm.sensors), alarm.typical.mean, strict=True))
    readings = {
        name: row + (moves or {}).get(name, 0) for name, row in zip(means, values.T, strict=True)
    }
    for signal in alarm.signals:
        signal.make_healthy(readings, means)
    return readings


def set_running(alarm: Alarm, rule: Rule, readings: Readings, runs: Mask) -> None:
    """Makes the rule's `when` hold in just these samples, if it has one."""
    if rule.gate and isinstance(gate := alarm.sources[rule.gate].derived, GateSignal):
        gate.force(readings, runs)


def keep_inside(alarm: Alarm, readings: Readings) -> None:
    """Moves what the stated rules that now run would trip on. One typical reading cannot suit them
    all if, say, there must be a flow while a pump is on and none while it is off."""
    allowed = dict[str, list[float]]()
    for rule in alarm.rules:
        if rule.gate and alarm.sources[rule.gate].level(readings).mean() < 1 / 2:
            continue
        for check in rule.checks:
            if not (isinstance(check.test, Bounds) and check.inputs):
                continue
            (source,) = check.inputs
            ends = allowed.setdefault(
                source.name, [*(source.signal.stated.valid or source.signal.bounds)]
            )
            for (bound,) in check.test.uncleared or check.test.past:
                upper = bound.outward * source.signal.direction > 0
                ends[upper] = (min if upper else max)(ends[upper], bound.edge)
    for name, (low, high) in allowed.items():
        source = alarm.sources[name]
        if low < high and (not source.derived or source.derived.knows_level):
            level = source.level(readings)
            if not low < (mean := level.mean()) < high:
                room = _INSIDE * (high - low)
                noise = (level - mean) * min(room / 2 / (np.abs(level - mean).max() or 1), 1)
                source.push(readings, np.clip(mean, low + room, high - room) + noise - level)


def add_fault_noise(check: Check, readings: Readings, share: Floats) -> None:
    """For a solved check on sensors: moves their noise that share of the way to its fault's."""
    if check.design and not any(source.derived for source in check.inputs):
        normal, fault = check.design.problem.normal, check.design.problem.fault
        values = np.column_stack([readings[source.name] for source in check.inputs])
        change = normal.onto(replace(fault, mean=normal.mean), values) - values
        for source, column in zip(check.inputs, change.T, strict=True):
            source.push(readings, column * share)


def add_fault(check: Check, readings: Readings, share: Floats) -> None:
    """Moves the readings that share of the way to the fault that this check is for."""
    if not isinstance(check.test, Bounds):
        for source, shift in zip(check.inputs, check.test.problem.shift, strict=True):
            source.push(readings, shift * share)
    elif isinstance(check.test, Curve):
        (source,), (worst, _) = check.inputs, check.test.points[-1]
        reading, level = source.offset + source.gain * worst, float(source.level(readings).mean())
        source.push(readings, (reading - level) * share)
    elif check.inputs:
        (source,), (bound,) = check.inputs, check.test.past[-1]
        level = float(source.level(readings).mean())
        source.push(readings, (past_bound(source, bound, level) - level) * share)


def past_bound(source: Source, bound: Bound, level: float) -> float:
    """A value that is well past it, for a source that is usually at that level."""
    side = bound.outward * source.signal.direction
    beyond = _BEYOND * abs(bound.edge - level) + _BEYOND_CODES * source.signal.step(bound.edge)
    ends = source.signal.stated.valid or source.signal.bounds
    return bound.edge + side * min(beyond, abs(ends[side > 0] - bound.edge) / 2)


def rail_of(sensor: Sensor, breakage: str) -> int:
    """The code of a sensor that is "open" or "short". An open input is taken to be pulled up."""
    pulled_up = not sensor.stated.ntc or sensor.stated.ntc.to == "ground"
    return sensor.highest if pulled_up == (breakage == "open") else sensor.lowest


def as_codes(alarm: Alarm, readings: Readings) -> Codes:
    return np.stack([sensor.code(readings[sensor.name]) for sensor in alarm.sensors])
