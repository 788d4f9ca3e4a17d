"""Logs in which each row is a run of samples, with the sensors interleaved."""

import numpy as np
lazy import polars as pl

from ..common.arrays import Floats
from ..common.errors import InputError
from .cells import is_number
from .columns import Column, Lines, readings
from .layout import Layout
from .table import read_text

_NARROWEST = 16
"""With fewer unnamed columns, a log is an ordinary table."""
_MOST_SENSORS = 6
"""An accelerometer and a gyroscope."""
_SMOOTH = 0.8
"""Neighbours in a row are samples of one signal if they differ by under so many of its sigmas.
Unrelated columns differ by 1.4."""


def _filled(layout: Layout) -> int:
    """A separator may end each row."""
    rows = [row for row in layout.sample if len(row) >= layout.width]
    return max(at + 1 for row in rows for at in range(layout.width) if row[at])


def interleaved(layout: Layout) -> int | None:
    """A guess at how many sensors each row holds a window of; None for an ordinary table."""
    if layout.names or layout.width < _NARROWEST:
        return None
    width = _filled(layout)
    rows = [row[:width] for row in layout.sample if len(row) >= width]
    try:
        table = np.array([row for row in rows if all(map(is_number, row))], float)
    except ValueError:  # units, or decimal commas
        return None

    def one_signal(part: Floats) -> bool:
        alike = part.mean(axis=0).std() <= part.std(axis=0).mean()
        return bool(alike or np.diff(part).std() < _SMOOTH * part.std())

    counts = (n for n in range(1, _MOST_SENSORS + 1) if table.size and width % n == 0)
    return next((n for n in counts if all(one_signal(table[:, i::n]) for i in range(n))), None)


def read_windows(
    data: bytes, layout: Layout, sensors: int
) -> tuple[tuple[Floats, ...], Lines, dict[str, int]]:
    """Each sensor's samples end to end, the line of each, and the rows that were skipped."""
    if layout.named:
        raise InputError(f'{layout.path}: its values have names; remove data.rows = "windows"')
    if (width := _filled(layout)) % sensors:
        raise InputError(
            f"{layout.path}: a row of {width} values is no window of {sensors} sensors; with "
            'data.rows = "windows", the spec lists each sensor of the log, in its order'
        )
    table = read_text(data, layout, range(width), ())
    lines = table["line"].to_numpy()
    columns = (readings(Column(layout, at, table[str(at)], lines)) for at in range(width))
    values = pl.DataFrame(list(columns)).to_numpy()
    whole = np.asarray(~np.isnan(values).any(axis=1))
    if not whole.any():
        raise InputError(f"{layout.path}: no row is a whole window of {width} numbers")
    samples = values[whole].reshape(-1, sensors)
    return (
        tuple(np.ascontiguousarray(samples.T)),
        np.repeat(lines[whole], width // sensors),
        {f"not a whole window of {width} numbers": int((~whole).sum())},
    )
