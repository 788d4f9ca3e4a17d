"""Tells a sensor's failures in a log from the equipment's own readings."""

import math
from collections.abc import Container, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ..common.arrays import Codes, Floats, Mask
from .rows import Piece, Rows
from .sensors import Sensor

_FAR = 4
"""Standard deviations from the other rows to the rail, past which they do not wander there."""
_REST_ROWS, _REST_SHARE = 20, 0.1
"""Equipment rests at a rail if stays of so many rows make up this share of the logs."""
_STRAY, _LONE_STRAY = 10, 50
"""Standard deviations of empty room before a value that repeats exactly, or that comes once."""
_MOST_STRAYS, _FEWEST_OTHERS = 2, 3
"""Distinct values: at each end, and between, below which the readings are only a few levels."""
_SAMPLE = 50_000


def stays(holds: Mask) -> NDArray[np.intp]:
    """The length of each unbroken run."""
    return np.diff(np.flatnonzero(np.diff(holds, prepend=False, append=False)))[::2]


def rests(at_rail: Mask, rows: int) -> bool:
    runs = stays(at_rail)
    return bool(runs[runs >= _REST_ROWS].sum() >= _REST_SHARE * rows)


def sifted(
    rows: Rows, sensors: Sequence[Sensor], reasons: dict[str, int], context: Container[str]
) -> Rows:
    """With invalid readings and dropouts marked, so that they enter no fit; and counted.

    A sensor that gives `context`, such as a drive, may jump to any value that it has.
    """
    sound = None
    for i, sensor in enumerate(sensors):
        if sensor.name in context:
            continue
        ends = (
            min(p.codes[i].min() for p in rows.pieces),
            max(p.codes[i].max() for p in rows.pieces),
        )
        sample = rows.thinned(_SAMPLE)
        inner = sample.codes[i][(sample.codes[i] > ends[0]) & (sample.codes[i] < ends[1])]
        clear = max(sensor.valid[0], sensor.inside_rail(1)) <= ends[0]
        clear &= ends[1] <= min(sensor.valid[1], sensor.inside_rail(-1))
        if clear and not (sensor.missing or strays(np.r_[inner, ends, ends])):
            continue
        codes = np.concatenate([piece.codes[i] for piece in rows.pieces])
        fault = np.concatenate([piece.fault for piece in rows.pieces])
        sound = np.concatenate([_sound(piece) for piece in rows.pieces]) if sound is None else sound
        failed = sound & np.isin(codes, sensor.missing)
        for among in (fault, ~fault):
            failed |= _failed(sensor, codes, among & sound & ~failed)
        if failed.any():
            reasons[f"{sensor.name} is invalid"] = int(failed.sum())
        sound &= ~failed
        for code in strays(codes[sound & ~fault]):
            stray = sound & ~fault & (codes == code)
            sound &= ~stray
            why = f"{sensor.name} is {sensor.show_code(code)}, far from all others"
            reasons[f"{why} (if that means no reading, list it in missing)"] = int(stray.sum())
    if sound is None or sound.all():
        return rows
    parts = np.split(sound, np.cumsum([len(piece) for piece in rows.pieces])[:-1])
    pieces = (replace(piece, sound=part) for piece, part in zip(rows.pieces, parts, strict=True))
    return replace(rows, pieces=tuple(pieces))


def _sound(piece: Piece) -> Mask:
    return np.ones(len(piece), bool) if piece.sound is None else piece.sound


def strays(values: Codes | Floats) -> list[float]:
    """Values such as -127 or 9999: at an end of the readings, exact, and far from all the rest."""
    found, counts = np.unique(values.astype(float), return_counts=True)
    if len(found) < _FEWEST_OTHERS + 2 * _MOST_STRAYS:
        return []
    picked = set[float]()
    for order in (1, -1):
        inward, rows = found[::order], counts[::order]
        for n in range(1, _MOST_STRAYS + 1):
            rest, weights = inward[n:-_MOST_STRAYS], rows[n:-_MOST_STRAYS]
            sigma = math.sqrt(np.cov(rest, fweights=weights))
            far = abs(inward[n] - inward[n - 1]) / (_STRAY if rows[:n].min() > 1 else _LONE_STRAY)
            few = 2 * rows[:n].sum() < len(values)
            if far > sigma and few and not rests(np.isin(values, inward[:n]), len(values)):
                picked.update(inward[:n].tolist())
    return sorted(picked)


def _failed(sensor: Sensor, codes: Codes, among: Mask) -> Mask:
    failed = among & ((codes < sensor.valid[0]) | (codes > sensor.valid[1]))
    edges = {inward: sensor.inside_rail(inward) for inward in (1, -1)}
    others = codes[among & ~failed & (codes >= edges[1]) & (codes <= edges[-1])]
    for inward, edge in edges.items() if others.size else ():
        at_rail = among & ~failed & (inward * (codes - edge) < 0)
        if abs(others.mean() - edge) > _FAR * others.std() and not rests(at_rail, int(among.sum())):
            failed |= at_rail
    # If most rows are invalid, it is `valid` that is wrong, and the fit must show that.
    return np.asarray(failed & (2 * failed.sum() < among.sum()))
