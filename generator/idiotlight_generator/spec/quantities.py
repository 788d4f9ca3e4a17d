"""Numbers that carry their unit, such as "8 °C" or "10 kΩ", become plain ones."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import Any

from ..common.errors import InputError
from .signals import SignalTable

_PREFIXES = {"": 1.0, "k": 1e3, "K": 1e3, "M": 1e6, "m": 1e-3, "u": 1e-6, "μ": 1e-6}
_SECONDS = {"min": 60, "h": 3600, "day": 86400}
"""A rate may be given for each of these instead."""
_QUANTITY = r"([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*([^\d\s/].*|/\D.*)"
_OF_THE_SENSOR = ("range", "valid", "limit", "missing", "scale", "offset", "tolerance.offset")
_OF_A_POPULATION = ("normal.mean", "normal.sigma", "fault.mean", "fault.sigma", "fault.shift")
_FIXED = {
    "ntc.series": "Ω",
    "ntc.r25": "Ω",
    "ntc.beta": "K",
    "volts.reference": "V",
    "volts.at_zero": "V",
}
_RIVALS = (
    {"c", "f", "k"},
    {"pa", "bar", "psi", "atm", "mmhg"},
    {"v"},
    {"a"},
    {"w"},
    {"hz", "rpm"},
    {"m/s", "in/s", "ips"},
)
"""Each set measures one quantity, so two of its units cannot both be right."""


def _spelled(unit: str) -> str:
    plain = unicodedata.normalize("NFKC", unit).replace(" ", "")
    return re.sub(r"(?i)ohms?", "Ω", re.sub(r"°|deg", "", plain))


def unit_in(title: str) -> str:
    """The unit in a column's title, such as "Pressure (bar)", if it is one of the rivals."""
    brackets = re.findall(r"[(\[]([^()\[\]]+)[)\]]", title)
    return next((text.strip() for text in brackets if _known(text)), "")


def _known(unit: str) -> tuple[int, str] | None:
    """Its quantity, and its spelling."""
    plain = _spelled(unit).lower()
    for quantity, units in enumerate(_RIVALS):
        if plain in units or (quantity and plain[:1] in tuple("khmuμ") and plain[1:] in units):
            return quantity, plain.replace("hpa", "mbar").replace("ips", "in/s").replace("μ", "u")
    return None


def contradict(one: str, other: str) -> bool:
    first, second = _known(one), _known(other)
    return bool(first and second and first[0] == second[0] and first != second)


def _plain(value: Any, unit: str, key: str) -> Any:
    if isinstance(value, list):
        return [_plain(item, unit, key) for item in value]
    text = value.strip().replace("\u2212", "-") if isinstance(value, str) else ""
    if not (match := re.fullmatch(_QUANTITY, text)):
        return value
    given, own = _spelled(match[2]), _spelled(unit)
    amount, _, time = given.rpartition("/")
    if own.endswith("/s") and time in _SECONDS:
        return _plain(f"{match[1]} {amount}/s", unit, key) / _SECONDS[time]
    if given.lower() == own.lower() and (len(own) < 3 or given[0] == own[0] or own[0] not in "mM"):
        return float(match[1])
    if given == "%" and not own:
        return float(match[1]) / 100
    # "10k" is a resistor's usual spelling.
    for ours, size in _PREFIXES.items():
        for theirs, factor in _PREFIXES.items():
            base = own[len(ours) :]
            if own.startswith(ours) and base and given in (theirs + base, theirs * (base == "Ω")):
                return float(match[1]) * factor / size
    remedy = f"write it in {unit}" if unit else "give the sensor that unit, or leave the unit out"
    if key.endswith("sample_rate"):
        remedy += ', or give a time as sample_period, such as "15 min"'
    raise InputError(f"{key} is {value!r}; {remedy}")


def convert(table: Any, path: str, unit: str | Sequence[str], owner: str = "") -> None:
    """In place, whatever the document's shape. Several units are one for each value of a list."""
    *parents, last = path.split(".")
    for part in parents:
        table = table.get(part) if isinstance(table, dict) else None
    if not (isinstance(table, dict) and last in table and unit is not None):
        return
    value, key, each = table[last], owner + path, [unit] if isinstance(unit, str) else unit
    if isinstance(value, list) and len(value) == len(each):
        table[last] = [_plain(item, own, key) for item, own in zip(value, each, strict=True)]
    elif each:
        table[last] = _plain(value, each[0], key)


def tables_in(document: dict[str, Any], key: str) -> Iterator[dict[str, Any]]:
    listed = document.get(key)
    return (
        table for table in (listed if isinstance(listed, list) else ()) if isinstance(table, dict)
    )


def _looked_up(names: Any, known: dict[str, list[str]]) -> list[str]:
    listed = names if isinstance(names, list) else [names]
    return [unit for name in map(str, listed) for unit in known.get(name, _of_band(name, known))]


def _of_band(name: str, known: dict[str, list[str]]) -> list[str]:
    """One band has the unit of the signal with whose name it starts."""
    owners = [owner for owner in known if re.fullmatch(rf"{re.escape(owner)}_\w*band\d", name)]
    return known[max(owners, key=len)][:1] if owners else [""]


def _units_of(signal: dict[str, Any], known: dict[str, list[str]]) -> list[str]:
    """One for each member of its group. The table is not checked yet, so it may hold anything."""
    for kind, traits in SignalTable.kinds().items():
        if kind in signal:
            own = signal[kind]
            keys, of = (own, own.get("of")) if isinstance(own, dict) else ({}, own)
            units = [traits.unit(unit, keys) for unit in _looked_up(of, known)]
            stated = str(signal.get("unit", ""))
            for unit in units:
                if unit and stated and _spelled(unit) != _spelled(stated):
                    raise InputError(
                        f"signal.{signal.get('name')}.unit is {stated!r}, but its {kind} is in "
                        f"{unit}; remove the unit, or convert it with a formula"
                    )
            units = [unit or stated for unit in units]
            return units[:1] if traits.combines else units
    return [""]


def _convert_points(table: Any, key: str, units: Sequence[str], owner: str) -> None:
    """`units` are those of each point's first values."""
    points = table.get(key) if isinstance(table, dict) else None
    for point in points if isinstance(points, list) else ():
        for i, unit in enumerate(units[: len(point)] if isinstance(point, list) else ()):
            point[i] = _plain(point[i], unit, owner + key)


def without_units(document: dict[str, Any]) -> None:
    units = {str(s.get("name")): str(s.get("unit", "")) for s in tables_in(document, "sensor")}
    for sensor in tables_in(document, "sensor"):
        name = str(sensor.get("name"))
        for path, unit in (dict.fromkeys(_OF_THE_SENSOR, units[name]) | _FIXED).items():
            convert(sensor, path, unit, f"sensor.{name}.")
        per = f"V/{units[name]}"
        convert(
            sensor,
            "volts.per_unit",
            per if "/" in str(sensor.get("volts")) else "V",
            f"sensor.{name}.",
        )
    convert(document, "stream.sample_rate", "Hz")
    watched = {name: [unit] for name, unit in units.items()}
    for signal in tables_in(document, "signal"):
        name, lookup = str(signal.get("name")), signal.get("lookup")
        if isinstance(lookup, dict):
            both = [*_looked_up(lookup.get("of"), watched), ""][0], str(signal.get("unit", ""))
            _convert_points(lookup, "points", both, f"signal.{name}.lookup.")
        watched[name] = _units_of(signal, watched)
    for rule in tables_in(document, "rule"):
        own = _looked_up(rule.get("watch"), watched)
        for path in ("above", "below", "clear", "fault.change", *_OF_A_POPULATION):
            convert(rule, path, own, f"rule.{rule.get('name')}.")
        _convert_points(rule, "curve", own[:1], f"rule.{rule.get('name')}.")
    for path in _OF_A_POPULATION:
        convert(document, path, list(units.values()))
    if len(units) == 1:
        for path in ("decision.threshold", "stream.hysteresis"):
            convert(document, path, list(units.values()))
