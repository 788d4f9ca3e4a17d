"""A restored state in physical units. Every value is a field that the C's `restore` has filled."""

from collections.abc import Mapping
from typing import Literal

import numpy as np

from idiotlight_generator.model.alarm import Alarm, Rule
from idiotlight_generator.model.answers import Level, Reason
from idiotlight_generator.model.derived.baseline import BaselineSignal
from idiotlight_generator.model.guards import Guard
from idiotlight_generator.model.regions import inside
from idiotlight_generator.spec import Spec
from idiotlight_generator.spec.rules import Names

from ..decoded import Baseline, Decoded, SavedReading, SensorFault, Trip

Fields = Mapping[str, int]
"""Those of the C's state, by their path in it."""


def decoded(spec: Spec, alarm: Alarm, fields: Fields, *, same_build: bool) -> Decoded:
    def rules(field: str) -> list[str]:
        return [rule.name for rule in alarm.rules if rule.bit & fields[field]]

    acknowledged = bool(fields["acknowledged"])
    return Decoded(
        name=alarm.name,
        same_build=same_build,
        level=_name(Level, fields["reading.level"]),
        reason=_name(Reason, fields["reading.reason"]),
        gauge=fields["reading.gauge"],
        on=rules("on") if same_build else None,
        latched=rules("latched"),
        seen=[] if acknowledged else rules("seen"),
        disabled=rules("disabled"),
        acknowledged=acknowledged,
        sensor_fault_on=bool(fields["failed"]),
        sensor_fault_latched=bool(fields.get("fault_latched")),
        trip=_trip(spec, alarm, fields, same_build),
        sensor_fault=_sensor_fault(alarm, fields, same_build),
        baselines={
            signal.name: _baseline(signal, fields)
            for signal in alarm.signals
            if isinstance(signal, BaselineSignal)
        },
    )


def _name(kind: type[Level | Reason], number: int) -> str:
    """A unit may save a state that something has overwritten, and the CRC is then right."""
    return kind(number).name if number in kind else str(number)


def _trip(spec: Spec, alarm: Alarm, fields: Fields, same_build: bool) -> Trip | None:
    if not (reason := fields["trip_reason"]):
        return None
    rule = next((rule for rule in alarm.rules if rule.bit == fields["trip_rule"]), None)
    readings = _readings(alarm, fields, "trip") if same_build else None
    sensor = None
    if rule and readings:
        watched, place = _watched(spec, alarm, rule), fields["trip_sensor"]
        # An update leaves the place and all codes at 0, and the unit may have saved since.
        recorded = place > 0 or any(reading.code for reading in readings.values())
        if place < len(watched) and (recorded or len(watched) == 1):
            sensor = watched[place]
    return Trip(
        rule.name if rule else None,
        sensor,
        _name(Reason, reason),
        readings,
        _unread(alarm, readings),
    )


def _watched(spec: Spec, alarm: Alarm, rule: Rule) -> list[str]:
    """What `trip_sensor` counts through; nothing, if the rule weighs several inputs together."""
    if not rule.optional:
        return [sensor.name for sensor in alarm.arguments]
    if any(len(check.inputs) > 1 for check in rule.checks):
        return []
    if alarm.sole:
        return [source.name for source in rule.checks[0].inputs]
    stated = next(each for each in spec.rule if each.name == rule.name)
    return list(Names(spec).resolve(stated.watch, ""))


def _sensor_fault(alarm: Alarm, fields: Fields, same_build: bool) -> SensorFault | None:
    if not (reason := fields["fault_reason"]):
        return None
    readings = _readings(alarm, fields, "fault") if same_build else None
    return SensorFault(_name(Reason, reason), readings, _unread(alarm, readings))


def _readings(alarm: Alarm, fields: Fields, event: str) -> dict[str, SavedReading]:
    guards = (alarm.guards[i] for i in alarm.argument_order)
    return {
        guard.sensor.name: _reading(guard, fields[f"{event}_{guard.sensor.name}_code"])
        for guard in guards
    }


def _reading(guard: Guard, code: int) -> SavedReading:
    sensor = guard.sensor
    if not sensor.rated[0] <= code <= sensor.rated[1]:
        return SavedReading(code, None, sensor.unit, "invalid")
    codes = {sensor.name: np.array([code], np.int32)}
    condition: Literal["valid", "invalid", "at_rail"] = "valid"
    if inside(guard.invalid + guard.missing, codes):
        condition = "invalid"
    elif inside(guard.rail, codes):
        condition = "at_rail"
    return SavedReading(code, float(sensor.value(code)), sensor.unit, condition)


def _unread(alarm: Alarm, readings: Mapping[str, SavedReading] | None) -> bool:
    """The C records 0 for each code that it does not have. Triage may lack all but the first."""
    if not readings:
        return False
    optional = alarm.sensors[1:] if alarm.screen else alarm.sensors
    return not any(readings[sensor.name].code for sensor in optional)


def _baseline(signal: BaselineSignal, fields: Fields) -> Baseline:
    own, of = f"signal.{signal.name}", signal.of
    taken, unit = fields[f"{own}.taken"], of.signal.unit
    if taken < signal.learn:
        if fields["lost"]:
            return Baseline(of.name, unit, "waits_for_relearn", taken, signal.learn, None, None)
        return Baseline(of.name, unit, "learning", taken, signal.learn, None, None)
    size, spread = of.gain / signal.one, fields.get(f"{own}.spread")
    level = of.offset + size * fields[f"{own}.level"]
    sigma = None if spread is None else abs(size) * spread
    return Baseline(of.name, unit, "learned", taken, signal.learn, level, sigma)
