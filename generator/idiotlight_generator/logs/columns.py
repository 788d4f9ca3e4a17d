"""One column's cells, as checked readings or as labels."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
lazy import polars as pl

from ..common.arrays import Mask
from ..common.errors import InputError
from .cells import DIGITS, GROUPED, MAYBE_THOUSANDS, NUMBER, Label, is_number, sort_labels
from .layout import Layout, split

type Lines = range | NDArray[np.uint32]
type Cells = pl.Series
type Table = pl.DataFrame
"""A dataclass looks at its annotations, which would import polars. An alias waits."""


@dataclass(frozen=True)
class LabelCount:
    label: str
    rows: int
    meaning: Literal["fault", "normal", "not counted"]


@dataclass(frozen=True)
class Column:
    layout: Layout
    field: int
    cells: Cells
    lines: Lines

    def refuse(self, where: pl.Series, reason: str) -> None:
        if where.any():
            row = int(where.arg_true()[0])
            raise InputError(
                f"{self.layout.path}, line {self.lines[row]}: {str(self.cells[row])[:60]!r} in "
                f"{self.layout.title(self.field)} {reason}"
            )


def why_skipped(column: Column, values: pl.Series) -> str:
    words = column.cells.cast(str).filter(values.is_null()).drop_nulls()
    example = f", such as {words[0][:30]!r}" if len(words) and words[0] else ""
    return f"with no number in {column.layout.title(column.field)}{example}"


def readings(column: Column) -> pl.Series:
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


def _without_words(column: Column, odd: pl.Series) -> pl.Series:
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


def _check_marks(column: Column, text: pl.Series) -> None:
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


def labels_in(
    column: Column, fault_labels: Sequence[Label] | None
) -> tuple[Mask, Mask | None, list[LabelCount]]:
    """Which rows are faults, which have a label at all, and how many have each."""
    cells = column.cells
    rows = _counts(cells)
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
        return joined(cells.is_in(labels).fill_null(False))

    return (
        among(fault),
        None if len(fault + normal) == len(rows) else among(fault + normal),
        counted,
    )


def _counts(cells: pl.Series) -> dict[Any, int]:
    """The rows that have each label, the most common first."""
    if cells.dtype == pl.UInt8 and not cells.has_nulls() and cells.max() == 1:
        ones = int(cells.sum())  # which is many times quicker than grouping the rows
        counts = Counter({0: len(cells) - ones, 1: ones})
        return {label: rows for label, rows in counts.most_common() if rows}
    return dict(cells.alias("label").value_counts(sort=True).iter_rows())


def joined(column: pl.Series) -> NDArray[Any]:
    return np.concatenate([chunk.to_numpy() for chunk in column.get_chunks()])
