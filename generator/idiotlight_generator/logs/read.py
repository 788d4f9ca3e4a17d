"""From a file to checked arrays of readings, labels and times."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np
lazy import polars as pl

from ..common.arrays import Floats, Mask
from ..common.errors import InputError
from ..common.parallel import in_parallel
from . import series
from .cells import SWITCH_WORDS, Label
from .columns import Column, LabelCount, Lines, Table, joined, labels_in, readings, why_skipped
from .files import load
from .layout import Layout, sniff
from .split_times import WHOLE
from .table import cut_lines, read_text, read_typed, summary_lines
from .times import Clock, find_clock, unread_clock
from .timing import Times, in_seconds, read_times
from .windows import interleaved, read_windows

Where = Mapping[str, Sequence[Label]]


@dataclass(frozen=True)
class Log:
    """Its rows are oldest first."""

    path: Path
    titles: list[str]  # of the requested columns
    values: tuple[Floats, ...]  # one array for each, finite unless it was read as `sparse`
    lines: Lines = field(repr=False)
    skipped: dict[str, int]  # data rows, by the reason
    fault: Mask | None = None  # None when there are no labels
    known: Mask | None = None  # whether each row has a label; None if all do
    labels: list[LabelCount] = field(default_factory=list)
    clock: Clock | None = None
    seconds: Floats | None = None
    guessed_unit: str | None = None
    untimed: int = 0  # rows whose time could not be read
    notes: list[str] = field(default_factory=list)  # each guess, as a sentence
    rate: float | None = None  # rows a second, where the file states that

    def line(self, row: int) -> int:
        """The 1-based line in the file of a kept row."""
        return int(self.lines[row])


@dataclass
class _Rows:
    """Those that are still kept, and why the others are not."""

    layout: Layout
    table: Table
    lines: Lines
    skipped: dict[str, int] = field(default_factory=dict)

    def column(self, at: int) -> Column:
        return Column(self.layout, at, self.table[str(at)], self.lines)

    def keep(self, kept: pl.Series, why: str) -> None:
        if dropped := len(kept) - int(kept.sum()):
            self.skipped[why] = self.skipped.get(why, 0) + dropped
            self.table = self.table.filter(kept)
            self.lines = np.asarray(self.lines, np.uint32)[kept.to_numpy()]


def read_log(
    path: Path,
    columns: Sequence[str | int],
    label: str | int | None = None,
    fault_labels: Sequence[Label] | None = None,
    *,
    label_optional: bool = False,
    time: str | int | Literal[False] | None = None,
    time_unit: str | None = None,
    earlier_unit: str | None = None,
    rate: float = 0.0,
    where: Where | None = None,
    switches: Sequence[str | int] = (),
    sparse: bool = False,
) -> Log:
    """Reads the columns, each given by name or by 1-based position, the labels and the times.

    Those that are `switches` may hold words such as on and off. Where times have no unit, the
    device's `rate` and the unit guessed for an earlier log help to guess it. With `sparse`, one
    reading keeps a row, and the others are NaN; so is a column that is absent or unreadable.
    """
    data = load(path)
    wanted = [name for name in (*columns[: 1 if sparse else None], label) if isinstance(name, str)]
    layout = sniff(path, data, wanted)
    present = [each for each in columns if not sparse or layout.has(each)] or columns
    numbers = [layout.field(each) for each in present]
    labels = None
    if label is not None and (layout.has(label) or not label_optional):
        labels = layout.field(label)
    used = numbers if labels is None else [*numbers, labels]
    clock = None if time is False else find_clock(layout, time, used)
    picks = {_where_field(layout, name): values for name, values in (where or {}).items()}
    taken = [*used, *picks, *(clock.fields if clock else ())]
    naming = [at for at in series.naming_fields(layout, bool(clock)) if at not in taken]
    rows = _table(data, layout, numbers, labels, clock, [*picks, *naming])
    del data  # the arrays below are a second copy of the table, and need the room

    for at, values in picks.items():
        why = f"left out by data.where on {layout.title(at)}"
        rows.keep(series.chosen(rows.column(at), values), why)
    for at in naming:
        series.refuse_mixed(rows.column(at))
    _keep_readings(rows, numbers, [layout.field(c) for c in switches if layout.has(c)], sparse)
    fault, known, counted = (
        (None, None, []) if labels is None else labels_in(rows.column(labels), fault_labels)
    )
    times, seconds, guessed, notes = None, None, None, list[str]()
    if clock:
        times = _times(rows, clock, taken)
        seconds, guessed = in_seconds(times, clock, path, time_unit, earlier_unit, rate)
        notes = times.notes
    elif time is None and (title := unread_clock(layout, used)):
        notes.append(f"No times could be read from {title}, so it is not used.")
    if interleaved(layout):
        notes.append('If each row is a run of samples, set data.rows = "windows".')

    found = {each: rows.table[f"value {at}"] for each, at in zip(present, numbers, strict=True)}
    rows.table = rows.table.clear()
    arrays = dict(zip(found, in_parallel(joined, found.values()), strict=True))
    order = slice(None, None, -1 if times and times.newest_first else 1)
    return Log(
        path,
        [layout.title(at) for at in numbers],
        tuple(
            arrays[c][order] if c in arrays else np.full(len(rows.lines), np.nan) for c in columns
        ),
        rows.lines[order],
        rows.skipped,
        None if fault is None else fault[order],
        None if known is None else known[order],
        counted,
        clock,
        seconds,
        guessed,
        times.untimed if times else 0,
        notes,
    )


def read_log_of_windows(path: Path, sensors: int) -> Log:
    """Each row is a run of samples of so many sensors. The rows are joined end to end."""
    data = load(path)
    values, lines, skipped = read_windows(data, sniff(path, data, []), sensors)
    titles = [f"place {i + 1} of {sensors} in each window" for i in range(sensors)]
    return Log(
        path,
        titles if sensors > 1 else ["every value of each window"],
        values,
        lines,
        {why: count for why, count in skipped.items() if count},
        notes=["The file's rows are windows. They are joined end to end, a sample to a row."],
    )


def _where_field(layout: Layout, name: str) -> int:
    """A key in TOML is text, even if it is a position."""
    return layout.field(int(name) if name.isdecimal() and not layout.has(name) else name)


def _table(
    data: bytes,
    layout: Layout,
    numbers: list[int],
    label: int | None,
    clock: Clock | None,
    texts: list[int],
) -> _Rows:
    if clock and clock.kind == "number":
        numbers = [*numbers, *clock.fields]
    elif clock:
        texts = [*texts, *clock.fields]
    fields = list(dict.fromkeys([*numbers, *texts, *([] if label is None else [label])]))
    totals = summary_lines(data, layout)
    cut = [*cut_lines(data, layout, fields), *totals]
    if (table := read_typed(data, layout, numbers, label, texts, cut)) is not None:
        first = len(layout.preamble) + 1
        rows = _Rows(layout, table, range(first, first + table.height))
    else:
        table = read_text(data, layout, fields, cut)
        rows = _Rows(layout, table, table["line"].to_numpy())
    rows.skipped |= {"above the header": layout.lost} if layout.lost else {}
    if totals:
        rows.keep(pl.Series(~np.isin(rows.lines, totals)), "totals below the data")
    if "cut" in rows.table.columns:
        rows.keep(~rows.table["cut"], "perhaps cut off, or not a row of the log")
    return rows


def _keep_readings(rows: _Rows, numbers: list[int], switches: list[int], sparse: bool) -> None:
    """Adds a column `value N` for each field, and skips the rows that lack one."""
    count, names = len(rows.lines), {at: f"value {at}" for at in numbers}
    for at, name in names.items():
        if at in switches and rows.table[str(at)].dtype == pl.String:
            words = pl.col(str(at)).str.to_lowercase().replace(SWITCH_WORDS)
            rows.table = rows.table.with_columns(words)
        values: pl.Series | pl.Expr = pl.lit(None, pl.Float64)
        with suppress(*([InputError] if sparse and len(names) > 1 else [])):
            values = readings(rows.column(at))
        rows.table = rows.table.with_columns(values.alias(name))
    if sparse:
        some = rows.table.select(pl.any_horizontal(pl.col(names.values()).is_not_null()))
        rows.keep(some.to_series(), "with no number")
    for at, name in () if sparse else names.items():
        if (found := rows.table[name]).has_nulls():
            rows.keep(found.is_not_null(), why_skipped(rows.column(at), found))
    if not len(rows.lines):
        layout = rows.layout
        raise InputError(
            f"{layout.path}: none of its {count or sum(rows.skipped.values())} rows is whole, with "
            f"a number in {' and '.join(map(layout.title, numbers))}; choose columns that are "
            "filled together"
        )


def _times(rows: _Rows, clock: Clock, taken: Sequence[int]) -> Times:
    layout = rows.layout
    if not clock.fields:
        return Times(np.arange(len(rows.lines)) * clock.interval, clock.unit)
    cells = rows.table[str(clock.fields[0])]
    if len(clock.fields) > 1:
        parts = (pl.col(str(at)).str.replace(WHOLE, "") for at in clock.fields)
        cells = rows.table.select(pl.format(clock.form, *parts)).to_series()
    times = read_times(clock, Column(layout, clock.fields[0], cells, rows.lines))
    others = (
        [] if times.rising else [at for at in series.possible_fields(layout) if at not in taken]
    )
    if others:  # seldom, so the file is read again rather than kept
        table = read_text(load(layout.path), layout, others, ())
        table = table.filter(pl.Series(np.isin(table["line"].to_numpy(), rows.lines)))
        for at in others if table.height == len(rows.lines) else ():
            column = Column(layout, at, table[str(at)], rows.lines)
            if series.side_by_side(column, times):
                series.refuse_mixed(column)
    return times
