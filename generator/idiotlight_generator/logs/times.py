"""Finds a log's time column by its content, and turns it into seconds."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
lazy import polars as pl

from ..common.arrays import Floats
from ..common.errors import InputError
from .cells import DIGITS, is_data, is_numeric
from .layout import Layout, plain

PREFIX = -1
"""Stands for the field of the time that a console prints at the start of each line."""
PREFIX_PATTERN = r"^(?:[^=]*?(\d+:\d\d:\d\d(?:\.\d+)?)|\W*(?:[A-Za-z]+ )?[(\[]? *([\d.]+)[)\]:] )"
_DATES = ["%Y-%m-%d", "%d-%m-%y", "%m-%d-%y", "%d-%m-%Y", "%m-%d-%Y", "%d-%b-%y", "%d-%b-%Y"]
_CLOCKS = ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S%.f %p", "%I:%M %p"]
_ZONES = ["", "Z", "%#z", " UTC"]
_NAMED = r"(?:\w+ )?(?:time(?: ?stamp)?|uptime|elapsed|epoch|x value)\b.*|t(?: ?[(\[].*| \w\w?)?"
_UNITS = {
    "us|μs|micros(?:econds)?": 1e-6,
    "ms|millis(?:econds)?": 1e-3,
    "s|secs?|seconds?": 1.0,
    "mins?|minutes?": 60.0,
    "h|hrs?|hours?": 3600.0,
}
_EPOCH = 1e9
"""Unix time has passed this many seconds, so a number's size tells its unit."""
_MOST = 0.8
"""The share of a column that must be times, and of its steps that must not go back."""
_TRIED = 20
_DAY = 86400


@dataclass(frozen=True)
class Clock:
    fields: tuple[int, ...]
    """A date and a time may have a column each."""
    title: str
    formats: tuple[str, ...] = ()
    """Those that fit the first rows; none for a number."""
    unit: float | None = 1.0
    """Of a number, in seconds, if the log tells."""

    def seconds(self, cells: pl.Series) -> Floats:
        """A row with no time gets that of the row before."""
        if not self.formats:
            if cells.dtype == pl.String:
                cells = cells.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
            return _filled(cells.fill_nan(None)) * (self.unit or 1)
        # Where day and month could be either way round, the wrong way spans longer.
        readings = (_parsed(cells, form) for form in self.formats)
        best = min(readings, key=lambda each: (each.null_count(), np.ptp(_filled(each))))
        seconds = _filled(best) / 1e6
        if "%d" not in self.formats[0]:
            seconds[1:] += _DAY * np.cumsum(np.diff(seconds) < -_DAY / 2)
        return seconds


def _filled(numbers: pl.Series) -> Floats:
    return np.asarray(numbers.forward_fill().backward_fill().fill_null(0).to_numpy(), dtype=float)


def _parsed(cells: pl.Series, form: str) -> pl.Series:
    """In microseconds."""
    if "%d" in form:
        return cells.str.to_datetime(form, time_unit="us", strict=False, cache=False).to_physical()
    return cells.str.to_time(form, strict=False, cache=False).to_physical() // 1000


def _formats(cells: Sequence[str]) -> tuple[str, ...]:
    shape = re.match(r"\d+([-/. ])\w+\1\d+(T|,? |$)", cells[-1])
    dates = [date.replace("-", shape[1]) + shape[2] for date in _DATES] if shape else [""]
    clocks = list(map("".join, product(_CLOCKS, _ZONES if shape else [""])))
    tried, found = pl.Series(cells[-_TRIED:]), list[str]()
    for date in dates:
        # A year of four digits is read from two as well, so the first digits must settle it.
        if date.startswith("%Y") == bool(re.match(r"\d{4}", cells[-1])):
            forms = (
                date + clock for clock in (clocks if ":" in cells[-1] else ([""] if date else []))
            )
            fits = (f for f in forms if _parsed(tried, f).count() >= _MOST * len(tried))
            found += filter(None, [next(fits, None)])
    return tuple(found)


def find_clock(layout: Layout, stated: str | int | None, taken: Sequence[int]) -> Clock | None:
    """`taken` are the fields that are in use as readings."""
    rows = [row for row in layout.sample if len(row) >= layout.width]
    free = [at for at in range(layout.width) if at not in taken]
    for at in free if stated is None else [layout.field(stated)]:
        cells = [row[at] for row in rows if at < len(row)]
        dated = at + 1 in free and all(":" in row[at + 1] and ":" not in row[at] for row in rows)
        joined = [f"{row[at]} {row[at + 1]}" for row in rows] if dated else []
        name = plain(layout.names[at]) if at < len(layout.names) else ""
        for fields, texts in (((at, at + 1), joined), ((at,), cells)):
            if clock := _clock(fields, layout.title(at), name, texts, stated is not None):
                return clock
    if stated is not None:
        raise InputError(
            f"{layout.path}: {layout.title(layout.field(stated))} holds no rising times; write "
            "them as 2025-03-01 10:00:00 or as seconds, or set data.time = false"
        )
    starts = (re.match(PREFIX_PATTERN, line) for line in layout.lines if layout.capture)
    stamps = [start[1] or start[2] for start in starts if start]
    if (layout.stamped or layout.patterns) and len(stamps) >= _MOST * len(rows):
        whole = all(map(str.isdigit, stamps))
        return _clock((PREFIX,), "the start of each line", "ms" if whole else "s", stamps, True)
    return None


def _clock(
    fields: tuple[int, ...], title: str, name: str, cells: list[str], sure: bool
) -> Clock | None:
    cells, count = list(filter(is_data, cells)), len(cells)
    if len(cells) < max(_MOST * count, 2):
        return None
    if not is_numeric(cells[-1]):
        return Clock(fields, title, formats) if (formats := _formats(cells)) else None
    if not (sure or re.fullmatch("|".join([_NAMED, *_UNITS]), name)):
        return None
    numbers = [float(c.replace(",", ".")) for c in cells if re.fullmatch(DIGITS, c) and c.isascii()]
    if len(numbers) < 2 or np.mean(np.diff(numbers) >= 0) < _MOST or not np.ptp(numbers):
        return None
    named = (size for words, size in _UNITS.items() if re.search(rf"\b(?:{words})\b", name))
    epochs = (size for size in (1, 1e-3, 1e-6, 1e-9) if 1 <= numbers[0] * size / _EPOCH < 5)
    return Clock(fields, title, unit=next(named, None) or next(epochs, None))
