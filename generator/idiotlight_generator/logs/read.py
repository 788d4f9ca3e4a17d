"""From a file to checked arrays of readings and labels."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
lazy import polars as pl

from ..common.arrays import Floats, Mask
from ..common.errors import InputError
from ..common.parallel import in_parallel, side_by_side
from .cells import (
    DIGITS,
    GROUPED,
    MAYBE_THOUSANDS,
    NUMBER,
    SWITCH_WORDS,
    Label,
    is_number,
    is_word,
    sort_labels,
)
from .files import load
from .layout import Layout, plain, sniff, split
from .table import cut_lines, read_text, read_typed, summary_lines
from .times import Clock, find_clock

_KINDS = r"entity id|field|topic|sensor(?: name| type)?|variable|metric|parameter|quantity"
"""A column with such a name says what each row measures, where a log mixes several things."""
_LISTED = 6
_SPARSEST = 10
"""A column of numbers has one in at least every so many rows."""

Where = Mapping[str, Sequence[Label]]


@dataclass(frozen=True)
class LabelCount:
    label: str
    rows: int
    meaning: Literal["fault", "normal", "not counted"]


@dataclass(frozen=True)
class Log:
    path: Path
    titles: list[str]  # of the requested columns
    values: tuple[Floats, ...]  # one finite array for each
    fault: Mask | None  # None when there are no labels
    known: Mask | None  # whether each row has a label; None if all do
    labels: list[LabelCount]
    clock: Clock | None
    seconds: Floats | None
    skipped: dict[str, int]  # data rows, by the reason
    lines: range | NDArray[np.uint32] = field(repr=False)

    def line(self, row: int) -> int:
        """The 1-based line in the file of a kept row."""
        return int(self.lines[row])


class MixedError(InputError):
    """A log holds several things under one column of values."""

    column: str
    kinds: list[str]


def read_log(
    path: Path,
    columns: Sequence[str | int],
    label: str | int | None = None,
    fault_labels: Sequence[Label] | None = None,
    *,
    label_optional: bool = False,
    time: str | int | Literal[False] | None = None,
    where: Where | None = None,
    switches: Sequence[str | int] = (),
) -> Log:
    """Reads the columns, each given by name or by 1-based position, the labels and the times.

    Those that are `switches` may hold words such as on and off.
    """
    # Importing polars takes about as long as reading a large file, so both are done at once.
    data = side_by_side(lambda: import_module("polars"), lambda: load(path))[1]
    where = where or {}
    layout = sniff(path, data, [name for name in (*columns, label) if isinstance(name, str)])
    numbers = [layout.field(column) for column in columns]
    labels = None
    if label is not None and (layout.has(label) or not label_optional):
        labels = layout.field(label)
    used = numbers if labels is None else [*numbers, labels]
    clock = None if time is False else find_clock(layout, time, used)
    wanted = {layout.field(column): values for column, values in where.items()}
    kinds = [at for at in _kind_fields(layout) if at not in (*used, *wanted)]
    table, lines = _table(data, layout, numbers, labels, clock, [*wanted, *kinds])
    del data  # the arrays below are a second copy of the table, and need the room

    def column(at: int) -> _Column:
        return _Column(layout, at, table[str(at)], lines)

    skipped = {"above the header": layout.lost}
    for at, values in wanted.items():
        chosen, before = _chosen(column(at), values), len(lines)
        table, lines = table.filter(chosen), np.asarray(lines, np.uint32)[chosen.to_numpy()]
        skipped[f"left out by data.where on {layout.title(at)}"] = before - len(lines)
    for at in kinds:
        _refuse_mixed(column(at))
    for name in {str(layout.field(each)) for each in switches}:
        if table[name].dtype == pl.String:
            table = table.with_columns(pl.col(name).str.to_lowercase().replace(SWITCH_WORDS))
    readings, keep = (
        [_readings(column(at)) for at in numbers],
        pl.repeat(True, len(lines), eager=True),
    )
    for at, values_at in zip(numbers, readings, strict=True):
        if values_at.has_nulls():
            skipped[_why(column(at), values_at)] = int((keep & values_at.is_null()).sum())
            keep &= values_at.is_not_null()
    if not keep.any():
        raise InputError(
            f"{path}: none of its {len(lines)} rows is whole, with a number in "
            f"{' and '.join(map(layout.title, numbers))}; choose columns that are filled together"
        )
    if not keep.all():
        table, lines = table.filter(keep), np.asarray(lines, np.uint32)[keep.to_numpy()]
        readings = [each.filter(keep) for each in readings]
    fault, known, counted = (
        (None, None, []) if labels is None else _labels(column(labels), fault_labels)
    )
    seconds = None
    if clock:
        first, *second = (table[str(at)] for at in clock.fields)
        seconds = clock.seconds(first + " " + second[0] if second else first)
    table = table.clear()
    return Log(
        path,
        [layout.title(at) for at in numbers],
        tuple(in_parallel(_joined, readings)),
        fault,
        known,
        counted,
        clock,
        seconds,
        {why: count for why, count in skipped.items() if count},
        lines,
    )


def _table(
    data: bytes,
    layout: Layout,
    numbers: list[int],
    label: int | None,
    clock: Clock | None,
    texts: list[int],
) -> tuple[pl.DataFrame, range | NDArray[np.uint32]]:
    """With the line of each row."""
    if clock:
        numbers, texts = (
            (numbers, [*texts, *clock.fields])
            if clock.formats
            else ([*numbers, *clock.fields], texts)
        )
    fields = list(dict.fromkeys([*numbers, *texts, *([] if label is None else [label])]))
    cut = [*cut_lines(data, layout, fields), *summary_lines(data, layout)]
    if (table := read_typed(data, layout, numbers, label, texts, cut)) is not None:
        return table, range(len(layout.preamble) + 1, len(layout.preamble) + 1 + table.height)
    table = read_text(data, layout, fields, cut)
    return table, table["line"].to_numpy()


def _joined(column: pl.Series) -> NDArray[Any]:
    return np.concatenate([chunk.to_numpy() for chunk in column.get_chunks()])


def columns_of(path: Path) -> tuple[list[str | int], list[str]]:
    """Those that hold numbers other than the time, judged by the first rows; and all the names."""
    layout = sniff(path, load(path), [])
    rows = [row for row in layout.sample if len(row) >= layout.width]
    clock, names = find_clock(layout, None, []), layout.names

    def numeric(at: int) -> bool:
        cells = [row[at] for row in rows if at < len(row)]
        timed = clock and at in clock.fields
        return (
            sum(map(is_number, cells)) > max(sum(map(is_word, cells)), len(rows) // _SPARSEST)
            and not timed
        )

    found = filter(numeric, range(layout.fields))
    if not names:
        return [at + 1 for at in found], []
    return [
        names[at] if names.count(names[at]) == 1 else at + 1 for at in found if names[at]
    ], names


def _kind_fields(layout: Layout) -> list[int]:
    named = (at for at, name in enumerate(layout.names) if re.fullmatch(_KINDS, plain(name)))
    return [
        at
        for at in named
        if all(is_word(cell) for row in layout.sample for cell in row[at : at + 1])
    ]


@dataclass(frozen=True)
class _Column:
    layout: Layout
    field: int
    cells: pl.Series
    lines: range | NDArray[np.uint32]

    def refuse(self, where: pl.Series, reason: str) -> None:
        if where.any():
            row = int(where.arg_true()[0])
            raise InputError(
                f"{self.layout.path}, line {self.lines[row]}: {str(self.cells[row])[:60]!r} in "
                f"{self.layout.title(self.field)} {reason}"
            )


def _chosen(column: _Column, wanted: Sequence[Label]) -> pl.Series:
    found = column.cells.unique().drop_nulls().sort().to_list()
    if not (matching := sort_labels(found, wanted)[0]):
        raise InputError(
            f"{column.layout.path}: no row has {wanted[0]!r} in "
            f"{column.layout.title(column.field)}, which holds "
            f"{', '.join(map(repr, found[:_LISTED]))}; correct data.where"
        )
    return column.cells.is_in(matching).fill_null(False)


def _refuse_mixed(column: _Column) -> None:
    kinds = column.cells.unique(maintain_order=True).drop_nulls().head(_LISTED).to_list()
    if len(kinds) > 1:
        name = column.layout.names[column.field]
        error = MixedError(
            f"{column.layout.path} mixes the rows of {', '.join(map(repr, kinds))}; choose with "
            f'data.where = {{ "{name}" = "{kinds[0]}" }}'
        )
        error.column, error.kinds = name, kinds
        raise error


def _why(column: _Column, values: pl.Series) -> str:
    words = column.cells.cast(str).filter(values.is_null()).drop_nulls()
    example = f", such as {words[0][:30]!r}" if len(words) and words[0] else ""
    return f"cut off, or with no number in {column.layout.title(column.field)}{example}"


def _readings(column: _Column) -> pl.Series:
    """Finite floats, null where there is no reading."""
    values = column.cells
    if values.dtype == pl.String:
        text = values
        values = text.cast(pl.Float64, strict=False)
        if values.null_count() > text.null_count() or _has_decimal_commas(column.layout):
            values = _floats(text)
            if values.null_count() > text.null_count():
                text = _without_words(column, text.filter(values.is_null()).drop_nulls().unique())
                values = _floats(text)
            _check_marks(column, text)
    return (
        values
        if values.is_finite().all()
        else values.set(~values.is_finite().fill_null(True), None)
    )


def _floats(text: pl.Series) -> pl.Series:
    plain_text = text.str.replace_many(["\u2212", ","], ["-", "."])
    return plain_text.cast(float, strict=False)


def _without_words(column: _Column, odd: pl.Series) -> pl.Series:
    """The numbers without their unit, and null for any other text."""
    text = column.cells
    grouped = odd.filter(odd.str.contains(GROUPED))
    column.refuse(text.is_in(grouped.implode()), "has a thousands separator; save without them")
    with_unit = odd.filter(odd.str.contains(NUMBER)).sort()
    unit = with_unit.str.replace(DIGITS, "").str.strip_chars().str.to_lowercase()
    if unit.n_unique() > 1:
        others = with_unit.filter(unit != unit.mode().sort()[0])
        column.refuse(text.is_in(others.implode()), "has another unit than most; convert it")
    return text.set(~text.str.contains(NUMBER).fill_null(True), None).str.extract(f"({DIGITS})")


def _has_decimal_commas(layout: Layout) -> bool:
    titles = (split(line, layout.separator or "\t") for line in layout.preamble)
    cells = (cell for row in (*layout.sample, *titles) for cell in row if "," in cell)
    return any(is_number(cell) and not re.match(MAYBE_THOUSANDS, cell) for cell in cells)


def _check_marks(column: _Column, text: pl.Series) -> None:
    """Refuses a comma or point that the rest of the log does not show to be the decimal mark."""
    comma, point = (text.str.contains(mark, literal=True) for mark in ",.")
    doubtful = text.str.contains(MAYBE_THOUSANDS)
    reason = (
        "may have a thousands separator or a decimal mark; "
        "save the log with decimal points and no thousands separators"
    )
    points = (point & ~doubtful).any()
    commas = (comma & ~doubtful).any() or _has_decimal_commas(column.layout)
    # Semicolons are what a spreadsheet writes where the comma is the decimal mark.
    if points or not (commas or (column.layout.separator == ";" and comma.all())):
        column.refuse(comma & doubtful, reason)
    if commas and (comma.any() or not points):
        column.refuse(point & doubtful, reason)


def _labels(
    column: _Column, fault_labels: Sequence[Label] | None
) -> tuple[Mask, Mask | None, list[LabelCount]]:
    """Which rows are faults, which have a label at all, and how many have each."""
    cells = column.cells
    rows = dict(cells.alias("label").value_counts(sort=True).iter_rows())
    fault, normal, unclear = sort_labels(
        [label for label in rows if label is not None], fault_labels
    )
    if unclear:
        column.refuse(
            cells.is_in(unclear),
            "is not 0/1 or false/true; correct it, or list the fault labels as data.fault (for "
            "init, with --fault)",
        )
    counted = [
        LabelCount(
            "" if label is None else str(label),
            count,
            "fault" if label in fault else "normal" if label in normal else "not counted",
        )
        for label, count in rows.items()
    ]

    def among(labels: list[Label]) -> Mask:
        return _joined(cells.is_in(labels).fill_null(False))

    return (
        among(fault),
        None if len(fault + normal) == len(rows) else among(fault + normal),
        counted,
    )
