"""Tells a sensor's failures in a log from the equipment's own readings."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ..common.arrays import Codes, Mask
from .rows import Rows
from .sensors import Sensor

_FAR = 4
"""Standard deviations from the other rows to the rail, past which they do not wander there."""
_REST_ROWS, _REST_SHARE = 20, 0.1
"""Equipment rests at a rail if stays of so many rows make up this share of the logs."""


def stays(holds: Mask) -> NDArray[np.intp]:
    """The length of each unbroken run."""
    return np.diff(np.flatnonzero(np.diff(holds, prepend=False, append=False)))[::2]


def rests(at_rail: Mask, rows: int) -> bool:
    runs = stays(at_rail)
    return bool(runs[runs >= _REST_ROWS].sum() >= _REST_SHARE * rows)


def sifted(rows: Rows, sensors: Sequence[Sensor]) -> Rows:
    """With invalid readings and dropouts marked, so that they enter no fit."""
    sound = None
    for i, sensor in enumerate(sensors):
        low = max(sensor.valid[0], sensor.inside_rail(1))
        high = min(sensor.valid[1], sensor.inside_rail(-1))
        if all(low <= p.codes[i].min() and p.codes[i].max() <= high for p in rows.pieces):
            continue
        codes = np.concatenate([piece.codes[i] for piece in rows.pieces])
        fault = np.concatenate([piece.fault for piece in rows.pieces])
        failed = _failed(sensor, codes, fault) | _failed(sensor, codes, ~fault)
        sound = ~failed if sound is None else sound & ~failed
    if sound is None or sound.all():
        return rows
    parts = np.split(sound, np.cumsum([len(piece) for piece in rows.pieces])[:-1])
    pieces = (replace(piece, sound=part) for piece, part in zip(rows.pieces, parts, strict=True))
    return replace(rows, pieces=tuple(pieces))


def _failed(sensor: Sensor, codes: Codes, among: Mask) -> Mask:
    failed = among & ((codes < sensor.valid[0]) | (codes > sensor.valid[1]))
    edges = {inward: sensor.inside_rail(inward) for inward in (1, -1)}
    others = codes[among & ~failed & (codes >= edges[1]) & (codes <= edges[-1])]
    for inward, edge in edges.items() if others.size else ():
        at_rail = among & ~failed & (inward * (codes - edge) < 0)
        if abs(others.mean() - edge) > _FAR * others.std() and not rests(at_rail, among.sum()):
            failed |= at_rail
    # If most rows are invalid, it is `valid` that is wrong, and the fit must show that.
    return np.asarray(failed & (2 * failed.sum() < among.sum()))
