"""Console output, in which each value follows its name: `I (300) probe: temp=21.1 C`."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

lazy import polars as pl

from .cells import DIGITS, is_number

PAIR = rb"[A-Za-z@)\]] ?[:=] *-?\d"
"""A quick test for a line that may hold one."""
_WORDS = r"(?i:on|off|true|false|yes|no|high|low|nan|-?inf|null|none|ok)\b"
"""Values, though they are no numbers. After a colon, any other word starts the next name."""
_VALUE = rf" *[:=] *((?:{DIGITS}|{_WORDS})[^\s,;|]*)"
_BEFORE = rf"(?:^|[^\w\s]|(?:\d|=|: *{_WORDS})\S*\s|\t)\s*"
_UNDER_HEADING = rf"(?:(?:[^:]|: *(?:[-+.\d]|{_WORDS}))*?\W)??"
"""From a heading to a name, without passing the next heading."""
_NAME = re.compile(
    r"(?<![\w.@])((?:[^\W\d]|@)[\w@]*(?: [^\W\d]\w*)*(?: ?[(\[][^()\[\]]*[)\]])?) *([:=])( *)"
)
"""Words, and perhaps a unit in brackets. If no value follows, they head the pairs after them."""
_NUMBER_OR_WORD = re.compile(rf"{DIGITS}(?![\d:])|{_WORDS}(?! *[:=])")
_REST = re.compile(r"[^\s,;|]*")


@dataclass(frozen=True)
class Named:
    """The fields of a log whose lines name each value. The most common comes first."""

    names: list[str]
    headings: list[str]
    finders: list[str]
    """For each field, the pattern or the JSON path of its value."""
    sample: list[list[str]]
    rows: list[int]
    """The lines that the sample is of."""
    json: bool = False
    cut_endings: Sequence[str] = ()
    """For each field, a pattern for a line that stops within its value, if that can be told."""


class _Pair(NamedTuple):
    heading: str
    name: str
    value: str


def _pairs(line: str) -> Iterator[_Pair]:
    heading, at = "", 0
    while match := _NAME.search(line, at):
        at, rest = match.end(), _REST.match(line, match.end())
        assert rest
        if value := _NUMBER_OR_WORD.match(line, at):
            yield _Pair(heading, match[1], rest[0])
            at = value.end()
        elif match[2] == ":":
            heading = match[1]
        elif not match[3]:
            at = rest.end()


def mostly_pairs(lines: Sequence[str]) -> bool:
    """Of those with a digit. The first and the last may be cut."""
    paired = sum(any(is_number(pair.value) for pair in _pairs(line)) for line in lines)
    return 2 * paired > sum(bool(re.search(r"\d", line)) for line in lines[1:-1])


def find_pairs(lines: Sequence[str]) -> Named | None:
    """None unless a name comes again and again. One that repeats in a line takes its heading."""
    found = [list(_pairs(line)) for line in lines]
    repeated = {name for row in found for name, n in Counter(p.name for p in row).items() if n > 1}

    def key(pair: _Pair) -> tuple[str, str]:
        return pair.heading if pair.name in repeated else "", pair.name

    rows = {i: {key(pair): pair.value for pair in row} for i, row in enumerate(found) if row}
    headings = {key(pair): pair.heading for row in found for pair in row}
    seen = Counter(each for row in rows.values() for each in row)
    numbers = Counter(each for row in rows.values() for each in row if is_number(row[each]))
    most = max(numbers.values(), default=0)
    if most < min(sum(bool(re.search(r"\d", line)) for line in lines), 2) or not most:
        return None
    longest = max(rows.values(), key=lambda row: sum(seen[each] for each in row))
    keys = list(dict.fromkeys([*(each for each in longest if 2 * numbers[each] > most), *seen]))
    starts = [
        rf"\b{_literal(head)} *:{_UNDER_HEADING}{_literal(name)}"
        if head
        else _BEFORE + _literal(name)
        for head, name in keys
    ]
    endings = (_cut_ending(each, list(rows.values())) for each in keys)
    return Named(
        [" ".join(each).strip() for each in keys],
        [headings[each] for each in keys],
        [start + _VALUE for start in starts],
        [[row.get(each, "") for each in keys] for row in rows.values()],
        list(rows),
        cut_endings=[end and start + end for start, end in zip(starts, endings, strict=True)],
    )


def _cut_ending(key: tuple[str, str], rows: Sequence[dict[tuple[str, str], str]]) -> str:
    """For a value that is seldom last in its line: one that is last, and shorter than all those."""
    inner = [row[key] for row in rows if key in row and next(reversed(row)) != key]
    if 2 * len(inner) <= sum(key in row for row in rows):
        return ""
    shapes = [shape for value in inner if (shape := re.match(r"[-+]?(\d+)(?:\.(\d+))?", value))]
    if decimals := min((len(shape[2] or "") for shape in shapes), default=0):
        return rf" *[:=] *[-+]?\d*(?:\.\d{{0,{decimals - 1}}})?$"
    digits = min((len(shape[1]) for shape in shapes), default=1)
    return rf" *[:=] *[-+]?\d{{0,{digits - 1}}}$"


def read_pairs(
    lines: pl.LazyFrame, named: Named, fields: Sequence[int]
) -> tuple[pl.LazyFrame, dict[int, pl.Expr], pl.Expr]:
    """The lines, each field's cell, and whether a line is whole as far as these fields go."""
    text = pl.col("text")
    cells = {field: text.str.extract(named.finders[field]) for field in fields}
    # A reset in mid-line runs two lines together.
    twice = (text.str.count_matches(named.finders[field]) > 1 for field in fields)
    cut = (text.str.contains(end) for field in fields if (end := named.cut_endings[field]))
    return lines, cells, ~pl.any_horizontal(*twice, *cut)


def _literal(text: str) -> str:
    """Escaped in a way that both `re` and polars take."""
    return re.sub(r"([\\.+*?()|\[\]{}^$])", r"\\\1", text)
