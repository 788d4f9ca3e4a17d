"""A time whose parts have a column each, as a sketch prints those of a real-time clock."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from .dates import LEAP_YEAR, is_bare_date

WHOLE = r"\.0$"
"""What a spreadsheet or pandas may add to a whole number."""
_UNDER_60 = r"[0-5]?\d"
_PARTS = {
    "year": (r"y(?:ea)?r|yy(?:yy)?", r"(?:19|20)?\d\d"),
    "month": (r"mo(?:n(?:th)?)?", r"0?\d|1[0-2]"),
    "day": (r"days?|dd", r"\d{1,3}"),
    "hour": (r"h(?:ou)?rs?|hh?", r"\d+"),
    "minute": (r"min(?:ute)?s?|mm?", _UNDER_60),
    "second": (r"sec(?:ond)?s?|ss?", rf"{_UNDER_60}(?:[.,]\d+)?"),
    "millisecond": (r"ms(?:ecs?)?|milli(?:s|seconds?)", r"\d{1,3}"),
}
"""For each, its column's names and what its cells hold."""
_CLOCKS = {
    ("hour", "minute", "second"): "{}:{}:{}",
    ("hour", "minute"): "{}:{}:0",
    ("minute", "second"): "{}:{}",
    ("hour",): "{}:0:0",
}


@dataclass(frozen=True)
class SplitTime:
    fields: tuple[int, ...]
    form: str
    """With a `{}` for each of those, it gives a date and time, or a time alone."""
    dated: bool
    covers: set[int]
    """The fields that are no clock by themselves."""


def find_split_time(names: Mapping[int, str], columns: Mapping[int, list[str]]) -> SplitTime | None:
    """`names` are those of the fields that may be a time, and `columns` has their first cells."""
    found: dict[str, int] = {}
    for part, (name, cell) in _PARTS.items():
        for at in names:
            if re.fullmatch(name, names[at]) and _holds(columns[at], cell):
                found.setdefault(part, at)
    if "max" in names.values() and names.get(found.get("minute", -1)) == "min":
        del found["minute"]
    parts = next((each for each in _CLOCKS if _side_by_side(each, found)), None)
    if not parts:
        return None
    fields, form = tuple(found[part] for part in parts), _CLOCKS[parts]
    date, date_form = _date(found, names, columns) if "hour" in parts else ((), "")
    if len(date) + len(fields) < 2:
        return None
    dated = bool(date) and date != (found.get("day"),)
    return SplitTime((*date, *fields), date_form + form, dated, {*found.values(), *date})


def _holds(cells: Sequence[str], pattern: str) -> bool:
    """Words are passed over, since a logger that restarts writes its header again."""
    numbers = [re.sub(WHOLE, "", cell) for cell in cells if cell[:1].isdigit()]
    return bool(numbers) and all(re.fullmatch(pattern, number) for number in numbers)


def _side_by_side(parts: Sequence[str], found: Mapping[str, int]) -> bool:
    if not all(part in found for part in parts):
        return False
    return all(abs(found[a] - found[b]) == 1 for a, b in pairwise(parts))


def _date(
    found: Mapping[str, int], names: Mapping[int, str], columns: Mapping[int, list[str]]
) -> tuple[tuple[int, ...], str]:
    """The fields that say which day it is, and their form."""
    if {"year", "month", "day"} <= found.keys():
        century = "20" if len(re.sub(WHOLE, "", columns[found["year"]][-1])) == len("26") else ""
        return (found["year"], found["month"], found["day"]), century + "{}-{}-{} "
    if {"month", "day"} <= found.keys():
        return (found["month"], found["day"]), LEAP_YEAR + "-{}-{} "
    for at, name in names.items():
        if "date" in name and is_bare_date(columns[at][-1]):
            return (at,), "{} "
    return ((found["day"],), "{}d ") if "day" in found else ((), "")
