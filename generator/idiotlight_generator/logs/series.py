"""Logs that hold the rows of several sensors under one column of values."""

import re
from collections.abc import Sequence

import numpy as np
lazy import polars as pl

from ..common.errors import InputError
from .cells import Label, is_word, sort_labels
from .columns import Column
from .layout import Layout, plain
from .timing import Times

_KINDS = r"entity id|field|topic|sensor(?: name| type)?|variable|metric|parameter|quantity|series"
"""A column of words with such a name says what each row measures."""
_NUMBERED = r"(?:.* )?(?:id|sensor|channel|ch|probe|node|device|addr(?:ess)?)"
"""A column of numbers can tell sensors apart only under such a name."""
_LISTED = 6
_TURNS = 3
"""Words that take strict turns so many times name sensors. A machine's states do not."""
_OVERLAP = 1.5
"""Series run side by side if their spans add up to so many times the log's."""
_STILL_REPEATED = 0.1
"""A column explains the repeated times if under this share still repeat within its series."""


class MixedError(InputError):
    """A log holds several things under one column of values."""

    column: str
    kinds: list[str]


def chosen(column: Column, wanted: Sequence[Label]) -> pl.Series:
    """The rows that data.where asks for."""
    found = column.cells.unique().drop_nulls().sort().to_list()
    if not (matching := sort_labels(found, wanted)[0]):
        raise InputError(
            f"{column.layout.path}: no row has {wanted[0]!r} in "
            f"{column.layout.title(column.field)}, which holds "
            f"{', '.join(map(repr, found[:_LISTED]))}; correct data.where"
        )
    return column.cells.is_in(matching).fill_null(False)


def _cells(layout: Layout, at: int) -> list[str]:
    return [row[at] for row in layout.sample if at < len(row) and (row[at] or not layout.named)]


def _wordy(layout: Layout, at: int) -> bool:
    return bool(cells := _cells(layout, at)) and all(map(is_word, cells))


def naming_fields(layout: Layout, timed: bool) -> list[int]:
    """Those that say what each row measures, by their name or by the first rows."""

    def in_turns(cells: list[str]) -> bool:
        kinds = len(set(cells))
        return kinds > 1 and len(cells) >= _TURNS * kinds and cells[kinds:] == cells[:-kinds]

    return [
        at
        for at in range(layout.fields)
        if _wordy(layout, at)
        and (
            re.fullmatch(_KINDS, plain(layout.name(at))) or (timed and in_turns(_cells(layout, at)))
        )
    ]


def possible_fields(layout: Layout) -> list[int]:
    """Those that could, whatever they are called."""
    fields = range(layout.fields)
    return [
        at for at in fields if _wordy(layout, at) or re.fullmatch(_NUMBERED, plain(layout.name(at)))
    ]


def side_by_side(column: Column, times: Times) -> bool:
    """Whether the column's values each have a rising time of their own, over the same span."""
    cells = column.cells.reverse() if times.newest_first else column.cells
    steps = np.diff(times.ticks)
    repeats = int(np.count_nonzero(steps <= 0))
    # One experiment after another may each count from zero, and they are then separate runs.
    if not times.dated and repeats < (cells.n_unique() - 1) * 2:
        return False
    time = pl.col("time")
    each = (
        pl.DataFrame({"series": cells, "time": times.ticks})
        .group_by("series")
        .agg(span=time.max() - time.min(), repeats=(time.diff() <= 0).sum())
    )
    overlap = float(each["span"].sum()) >= _OVERLAP * float(np.ptp(times.ticks)) > 0
    return overlap and int(each["repeats"].sum()) <= _STILL_REPEATED * repeats


def refuse_mixed(column: Column) -> None:
    kinds = column.cells.unique(maintain_order=True).drop_nulls().head(_LISTED).to_list()
    if len(kinds) > 1:
        name = column.layout.name(column.field) or str(column.field + 1)
        error = MixedError(
            f"{column.layout.path} mixes the rows of {', '.join(map(repr, kinds))}; choose with "
            f'data.where = {{ "{name}" = "{kinds[0]}" }}'
        )
        error.column, error.kinds = name, kinds
        raise error
