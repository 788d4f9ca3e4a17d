"""From a file to checked arrays of readings and labels."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ..common.errors import InputError
from ..common.parallel import in_parallel
from .cells import GROUPED, MAYBE_THOUSANDS, NO_READING, Label, is_number, is_word, sort_labels
from .files import load
from .layout import Layout, sniff
from .table import cut_lines, read_text, read_typed

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True)
class Log:
    path: Path
    values: tuple[NDArray[np.float64], ...]  # one finite array per requested column
    fault: NDArray[np.bool_] | None  # None when there are no labels
    skipped: int  # data rows dropped for an empty or NA cell, or for being cut off
    lines: range | NDArray[np.uint32] = field(repr=False)

    def line(self, row: int) -> int:
        """The 1-based line in the file of a kept row."""
        return int(self.lines[row])


def read_log(
    path: Path,
    columns: Sequence[str | int],
    label: str | int | None = None,
    fault_labels: Sequence[Label] | None = None,
    *,
    label_optional: bool = False,
) -> Log:
    """Reads the columns, each given by name or by 1-based position, and the labels."""
    import polars as pl

    data = load(path)
    layout = sniff(path, data, [name for name in (*columns, label) if isinstance(name, str)])
    numbers = [layout.field(column) for column in columns]
    labels = None
    if label is not None and (layout.has(label) or not label_optional):
        labels = layout.field(label)
    fields = list(dict.fromkeys(numbers if labels is None else [*numbers, labels]))
    cut = cut_lines(data, layout, fields)

    lines: range | NDArray[np.uint32]
    table = read_typed(data, layout, numbers, labels, cut)
    if table is None:
        table = read_text(data, layout, fields, cut)
        lines = table["line"].to_numpy()
    else:
        lines = range(len(layout.preamble) + 1, len(layout.preamble) + 1 + table.height)
    del data  # the arrays below are a second copy of the table, and need the room

    checked = [_readings(_Column(layout, at, table[str(at)], lines)) for at in numbers]
    if labels is not None:
        checked.append(_faults(_Column(layout, labels, table[str(labels)], lines), fault_labels))
    del table
    keep = pl.repeat(True, len(lines), eager=True)
    for nulls in (column.is_null() for column in checked if column.has_nulls()):
        keep &= ~nulls
    skipped = len(lines) - int(keep.sum())
    if skipped == len(lines):
        raise InputError(
            f"{path}: none of its {skipped} rows is whole, with a value in "
            f"{' and '.join(map(layout.title, fields))}; choose columns that are filled together"
        )
    if skipped:
        if isinstance(lines, range):
            lines = np.arange(lines.start, lines.stop, dtype=np.uint32)
        lines = lines[keep.to_numpy()]

    def joined(column: pl.Series) -> NDArray[Any]:
        chunks = (column.filter(keep) if skipped else column).get_chunks()
        return np.concatenate([chunk.to_numpy() for chunk in chunks])

    arrays = list(in_parallel(joined, checked))
    fault = None if labels is None else arrays.pop()
    return Log(path, tuple(arrays), fault, skipped + layout.lost, lines)


def numeric_columns(path: Path) -> list[str]:
    """The names of the columns that hold numbers, judged by the first rows."""
    layout = sniff(path, load(path), [])
    rows = [row for row in layout.sample if len(row) >= layout.width]

    def numeric(at: int) -> bool:
        cells = [row[at] for row in rows if at < len(row)]
        return sum(map(is_number, cells)) > sum(map(is_word, cells))

    return [name for at, name in enumerate(layout.names) if name and numeric(at)]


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


def _readings(column: _Column) -> pl.Series:
    """Finite floats, null where there is no reading."""
    import polars as pl

    values = column.cells
    if values.dtype == pl.String:
        text = values
        values = text.cast(pl.Float64, strict=False)
        if values.null_count() > text.null_count() or _has_decimal_commas(column.layout):
            text = text.str.replace("\u2212", "-", literal=True)
            values = text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
            if values.null_count() > text.null_count():
                _check_words(column, text.filter(values.is_null()).drop_nulls().unique(), text)
                text = text.set(values.is_null(), None)
            _check_marks(column, text)
    if not values.is_finite().all():
        column.refuse(values.is_infinite(), "is not finite; empty the cell to skip the row")
        values = values.fill_nan(None)
    return values


def _check_words(column: _Column, words: pl.Series, text: pl.Series) -> None:
    """Refuses those of the cells that are not numbers which do not spell NA."""
    words = words.filter(~words.str.to_lowercase().is_in(NO_READING))
    for wrong, reason in (
        (words.filter(words.str.contains(GROUPED)), "has a thousands separator; save without them"),
        (words, "is not a number; correct it, or empty the cell to skip the row"),
    ):
        if len(wrong):
            column.refuse(text.is_in(wrong.implode()), reason)


def _has_decimal_commas(layout: Layout) -> bool:
    cells = (cell for row in layout.sample for cell in row if "," in cell)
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


def _faults(column: _Column, fault_labels: Sequence[Label] | None) -> pl.Series:
    """True for a fault, null where there is no label."""
    cells = column.cells
    labels = cells.unique().drop_nulls().to_list()
    fault, normal, unclear = sort_labels(labels, fault_labels)
    if unclear:
        column.refuse(
            cells.is_in(unclear),
            "is not 0/1 or false/true; correct it, or list the fault labels as data.fault",
        )
    faults = cells.is_in(fault)
    if len(fault) + len(normal) == len(labels):
        return faults
    return faults.set(~(faults | cells.is_in(normal)), None)
