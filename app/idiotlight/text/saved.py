"""Saved bytes in words."""

from ..decoded import Baseline, Decoded, SavedReading, SensorFault, Trip
from .cells import Block, number
from .layout import laid_out

_LAMP = {
    "UNKNOWN": "It was winking, since there was no verdict.",
    "OK": "It was dark.",
    "WARNING": "It was dark, and the level was WARNING.",
    "ALARM": "It was lit.",
    "SENSOR_FAULT": "It was flashing, for a sensor fault.",
}
_LAMP_AFTER_UPDATE = {
    "ALARM": "A latch keeps it lit.",
    "SENSOR_FAULT": "A latched sensor fault keeps it flashing.",
}
_SENSOR_FAULTS = {
    "BAD_CODE": "A code was beyond its sensor's bits",
    "INVALID": "A reading was invalid or stayed at a rail, or a read failed",
    "STUCK": "A sensor stayed on one code for too long",
    "NO_SECOND": "The second reading did not come in time",
    "NO_INIT": "The state was used before init, or was overwritten",
}
_CONDITIONS = {"valid": "", "invalid": ", invalid", "at_rail": ", at a rail"}
_DIGITS = 5
"""Enough to tell the codes of a 16-bit sensor apart."""


def decode_blocks(state: Decoded) -> list[Block]:
    parts = [
        ("Build", _build(state)),
        ("Lamp", _lamp(state)),
        ("Rules", _rules(state)),
        ("Last trip", _trip(state.trip)),
        ("Sensor fault", _sensor_fault(state)),
        *(("Baseline", _baseline(name, each, state)) for name, each in state.baselines.items()),
    ]
    return [laid_out(parts)]


def _build(state: Decoded) -> str:
    if state.same_build:
        return f"This build of {state.name} saved the bytes, so its whole state is here."
    text = (
        f"Another build of {state.name} saved the bytes: its spec, its logs or its version of "
        "idiotlight differed. Only what outlasts an update is here. That leaves out the readings, "
        "an alarm that does not latch, and any rule that this spec no longer has."
    )
    if any(each.status == "learned" for each in state.baselines.values()):
        text += " Before 0.3.0 no scale was saved, so such baselines assume the same sensor ranges."
    return text


def _lamp(state: Decoded) -> str:
    if state.same_build:
        unknown = f"The level was {state.level}, which is no level, so the state was overwritten."
        return f"{_LAMP.get(state.level, unknown)} The gauge read {state.gauge}."
    return _LAMP_AFTER_UPDATE.get(state.level, "Not known. No latch of this spec keeps it lit.")


def _rules(state: Decoded) -> str:
    sets = {"On": state.on, "Latched": state.latched}
    sets |= {"Seen since init or acknowledge": state.seen, "Disabled": state.disabled or None}
    sentences = [
        f"{what}: {', '.join(names) or 'none'}."
        for what, names in sets.items()
        if names is not None
    ]
    if state.acknowledged:
        sentences.append("acknowledge had been called, and no step had acted on it yet.")
    return " ".join(sentences)


def _trip(trip: Trip | None) -> str:
    if not trip:
        return "None is recorded."
    text = f"Rule {trip.rule} lit the lamp" if trip.rule else "Its rule is not in this spec"
    text += f", on {trip.sensor}." if trip.sensor else "."
    if trip.reason == "INVALID":
        text += " A reading was past both its limit and its valid readings."
    return text + _readings(trip)


def _sensor_fault(state: Decoded) -> str:
    if not (fault := state.sensor_fault):
        return "None is recorded." if state.same_build else "None is latched."
    now = "It had ended."
    if state.sensor_fault_on:
        now = "It was latched." if state.sensor_fault_latched else "It was still on."
    cause = _SENSOR_FAULTS.get(fault.reason, f"Its reason was {fault.reason}")
    return f"{cause}. {now}{_readings(fault)}"


def _readings(event: Trip | SensorFault) -> str:
    if not event.readings:
        return ""
    text = "; ".join(_reading(name, each) for name, each in event.readings.items())
    doubt = " A code of 0 may be no reading: a missed read and a firmware update both leave it."
    return f" Readings: {text}.{doubt if event.zeros_may_be_unread else ''}"


def _reading(name: str, reading: SavedReading) -> str:
    value = "has no value" if reading.value is None else _physical(reading.value, reading.unit)
    return f"{name} {value} (code {reading.code}{_CONDITIONS[reading.condition]})"


def _baseline(name: str, baseline: Baseline, state: Decoded) -> str:
    if baseline.status == "waits_for_relearn":
        return f"{name} waits for relearn, since an update could not keep what had been learned."
    if baseline.level is None:
        progress = f" It had {baseline.samples:,} of {baseline.samples_needed:,} samples."
        return f"{name} had not learned {baseline.of} yet.{progress if state.same_build else ''}"
    text = f"{name} had learned {baseline.of} at {_physical(baseline.level, baseline.unit)}"
    if baseline.sigma is not None:
        text += f", with a standard deviation of {_physical(baseline.sigma, baseline.unit)}"
    return f"{text}."


def _physical(value: float, unit: str) -> str:
    return f"{number(value, _DIGITS)} {unit}".rstrip()
