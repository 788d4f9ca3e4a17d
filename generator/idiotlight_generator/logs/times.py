"""Finds where a log keeps its times, and what it says of their unit."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..common.errors import InputError
from .cells import DIGITS, NO_READING, is_number, is_numeric
from .dates import is_bare_date, is_clock, is_date
from .layout import Layout, plain, split
from .split_times import find_split_time

PREFIX = -1
"""Stands for the field of the time that a console prints at the start of each line."""
PREFIX_PATTERN = (
    r"""^(?:(?:[^=]*?|\W*(?:t|ts|time|timestamp)="?)"""
    r"((?:\d{1,4}[-/.]\d\d?[-/.]\d{1,4}(?:T|,? ))?\d+:\d\d:\d\d(?:[.,]\d+(?:,\d{3})?)?"
    r"(?: [AP]M\b|Z|[-+]\d\d:?\d\d)?)|\W*(?:[A-Za-z]+ )?[(\[]? *([\d.]+)[)\]:] )"
)
_ESP_IDF = r"[EWIDV] \(\d+\)"
"""Its numbers are always milliseconds."""
SECONDS = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9, "min": 60.0, "h": 3600.0, "days": 86400.0}
_UNIT_WORDS = {
    "ns": r"ns|nsecs?|nano ?s(?:ec(?:ond)?s?)?",
    "us": r"[uμ]s|[uμ]secs?|micro ?s(?:ec(?:ond)?s?)?",
    "ms": r"ms|msecs?|milli ?s(?:ec(?:ond)?s?)?",
    "s": r"s|secs?|seconds?|mm:ss",
    "min": r"mins?|minutes?|hh?:mm",
    "h": r"h|hrs?|hours?",
    "days": r"days|(?<=[(\[])d(?:ay)?",
}
_UNIT = f"(?:{'|'.join(_UNIT_WORDS.values())})"
_TIME = r"(?:time(?: ?stamp)?|date(?: ?time)?|uptime|elapsed|epoch|x value)"
_BARE = rf"(?:(?:unix |elapsed )?{_TIME}|ts?|{_UNIT})(?: (?:in )?{_UNIT}| utc| ?[(\[].*)?"
"""A name that says time and nothing else."""
_QUALIFIED = rf"(?:\w+ )?{_TIME}\b.*|t \w\w?|.*[(\[]{_UNIT}[)\]]"
"""One such as print_time, which may be a clock that stops, or no clock at all."""
_INTERVAL = r"(?:sampl(?:e|ing) |time |x ?)?(?:interval|increment)|sampl(?:e|ing) period|delta [xt]"
_NOTE_LINES = 40
"""An instrument states its interval within so many lines of the top."""
MOST = 0.8
"""The share of a column that must be times, and of its steps that must go the same way."""


@dataclass(frozen=True)
class Clock:
    fields: tuple[int, ...]
    """Its parts may have a column each. There are none if the log states its interval."""
    title: str
    kind: Literal["number", "date", "clock", "interval"]
    unit: str | None = None
    """A key of SECONDS, if the log tells."""
    likely: str | None = None
    """The unit that such a clock usually has."""
    interval: float = 0.0
    form: str = "{} {}"
    """How several fields are put together."""


def _words(name: str) -> str:
    """TimeUS and timeus are both `time us`."""
    spaced = plain(re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", name))
    return re.sub(r"(time|stamp)([mun]s)\b", r"\1 \2", spaced).replace("up time", "uptime")


def _unit_in(text: str) -> str | None:
    """A multiple, as in `time (10 ms)`, is no unit."""
    if re.search(rf"[(\[][\d./ ]+{_UNIT}\b", text):
        return None
    return next(
        (u for u, words in _UNIT_WORDS.items() if re.search(rf"\b(?:{words})\b", text)), None
    )


def find_clock(layout: Layout, stated: str | int | None, taken: Sequence[int]) -> Clock | None:
    """`taken` are the fields that are in use as readings."""
    # In a capture, lines that hold none of the readings may have other times, or none.
    kept = [
        i
        for i, row in enumerate(layout.sample)
        if len(row) >= layout.width and (not layout.named or any(row[at] for at in taken or [0]))
    ]
    rows = [layout.sample[i] for i in kept]
    free = [at for at in range(layout.fields) if at not in taken]
    cells = {at: [row[at] if at < len(row) else "" for row in rows] for at in range(layout.fields)}
    tried = free if stated is None else [layout.field(stated)]
    ranked = []
    names = {at: _words(layout.name(at)) for at in free if rows}
    if (parts := find_split_time(names, cells)) and parts.covers & {*tried}:
        title = f"columns {', '.join(repr(layout.names[at]) for at in parts.fields)}"
        clock = Clock(parts.fields, title, "date" if parts.dated else "clock", "s", form=parts.form)
        ranked, tried = [(_SPLIT, clock)], [at for at in tried if at not in parts.covers]
    ranked += [
        each for at in tried for each in _ranked(layout, at, cells, free, stated is not None)
    ]
    if stated is not None and not ranked:
        raise InputError(
            f"{layout.path}: {layout.title(tried[0])} holds no rising times; write "
            "them as 2025-03-01 10:00:00 or as seconds, or set data.time = false"
        )
    if stated is None and (layout.stamped or layout.named):
        lines = [layout.lines[i] for i in kept] if layout.named else layout.lines
        ranked += [(_PREFIXED, prefix)] if (prefix := _prefix(lines, len(rows))) else []
    return min(ranked, key=lambda each: each[0])[1] if ranked else _stated_interval(layout)


_JOINED, _PLAIN, _SPLIT, _PREFIXED, _DOUBTFUL, _STILL, _DAYS_ONLY = range(7)
"""Of several clocks the first in this order is used, and then the leftmost."""


def unread_clock(layout: Layout, taken: Sequence[int]) -> str | None:
    """The title of a column that has the name of a clock, for a log in which none was found."""
    named = (at for at, name in enumerate(layout.names) if re.match(f"{_TIME}\\b", _words(name)))
    return next((layout.title(at) for at in named if at not in taken), None)


def _mostly(fits: Iterator[bool], cells: Sequence[str]) -> bool:
    """One bad cell among three rows does not disqualify a column, though it is counted later."""
    return sum(fits) >= max(int(MOST * len(cells)), 2)


def _ranked(
    layout: Layout, at: int, columns: dict[int, list[str]], free: Sequence[int], sure: bool
) -> Iterator[tuple[int, Clock]]:
    title = layout.title(at)
    name = _words(layout.name(at))
    cells = [cell for cell in columns[at] if cell.casefold() not in NO_READING]
    bare = sure or bool(re.fullmatch(_BARE, name))
    if not bare and len(cells) < MOST * len(columns[at]):
        return
    unit = _unit_in(name) or _unit_in(_words("".join(layout.units[at : at + 1])))
    # A column may only note when the session began.
    rank = _PLAIN if len(set(cells)) > 1 else _STILL
    if _mostly(map(is_bare_date, cells), cells):
        for other in sorted(free, key=lambda other: other != at + 1):
            joined = [f"{a} {b}" for a, b in zip(columns[at], columns[other], strict=True)]
            if _mostly((is_date(each) and ":" in each for each in joined), joined):
                yield _JOINED, Clock((at, other), title, "date")
                return
        if not cells[-1].isdigit() or "date" in name:
            yield _DAYS_ONLY, Clock((at,), title, "date")
            return
    elif _mostly(map(is_date, cells), cells) and (bare or not cells[-1].isdigit()):
        yield rank, Clock((at,), title, "date")
        return
    if _mostly(map(is_clock, cells), cells):
        sole_colon = cells[-1].count(":") == 1 and not bare  # as a lap time or a ratio has too
        yield max(rank, _DOUBTFUL) if sole_colon else rank, Clock((at,), title, "clock", unit)
    elif (bare or re.fullmatch(_QUALIFIED, name)) and _mostly(map(is_numeric, cells), cells):
        rising = _rising(cells)
        # Only a bare name may fall, newest row first: `time left` counts down in a forward log.
        if rising >= MOST or (bare and rising <= 1 - MOST):
            unit = unit or _unit_in(plain(re.sub(DIGITS, "", cells[-1])))
            yield _PLAIN if bare else _DOUBTFUL, Clock((at,), title, "number", unit)


def _number(cell: str) -> float:
    """NaN if it is none. What a comma means is checked when the whole column is read."""
    match = re.match(DIGITS, re.sub(r",(?=\d{3}[.,])", "", cell))
    return float(match[0].replace(",", ".").replace("\u2212", "-")) if match else np.nan


def _rising(cells: Sequence[str]) -> float:
    """The share of its changes that go up; NaN if it never changes."""
    steps = np.diff([_number(cell) for cell in cells if is_numeric(cell)])
    return float(np.mean(steps[steps != 0] > 0)) if steps.any() else np.nan


def _prefix(lines: Sequence[str], rows: int) -> Clock | None:
    starts = [start for line in lines if (start := re.match(PREFIX_PATTERN, line))]
    stamps, title = [start[1] or start[2] for start in starts], "the start of each line"
    if len(stamps) < max(int(MOST * rows), 2):
        return None
    if _mostly(map(is_clock, stamps), stamps):
        return Clock((PREFIX,), title, "clock")
    if _mostly((":" in stamp for stamp in stamps), stamps):
        return Clock((PREFIX,), title, "date")
    if not _rising(stamps) >= MOST:
        return None
    if not all(map(str.isdigit, stamps)):
        return Clock((PREFIX,), title, "number", "s")
    return Clock(
        (PREFIX,), title, "number", "ms" if re.match(_ESP_IDF, starts[-1][0]) else None, "ms"
    )


def _stated_interval(layout: Layout) -> Clock | None:
    """As an oscilloscope notes it once, with the value beside or below the name."""
    if layout.separator is None:
        return None
    rows = [split(line, layout.separator) for line in layout.lines[:_NOTE_LINES]]

    def cell(row: int, at: int) -> str:
        return rows[row][at] if row < len(rows) and at < len(rows[row]) else ""

    for i, row in enumerate(rows):
        for at, name in enumerate(row):
            if not re.fullmatch(rf"(?:{_INTERVAL})(?: ?[(\[].*)?:?", _words(name)):
                continue
            beside = is_number(cell(i, at + 1)) and cell(i + 1, at) != name
            value = cell(i, at + 1) if beside else "" if cell(i + 2, at) else cell(i + 1, at)
            after = cell(i, at + 2) if beside else ""
            unit = _unit_in(_words(f"{name} {re.sub(DIGITS, '', value)} {after}"))
            # With no unit, 0.004 is seconds, but 10 may be anything.
            if is_number(value) and 0 < _number(value) < (np.inf if unit else 1):
                title = f"the log's {name.rstrip(':')!r}"
                return Clock((), title, "interval", unit, "s", _number(value))
    return None
