"""Gaussian fits to logs, from sums that can be pooled."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import repeat
from weakref import WeakKeyDictionary

import numpy as np

from ..common.arrays import Codes, Floats
from ..common.errors import InputError
from ..common.parallel import in_parallel
from ..theory.gaussian import Gaussian
from .rows import Piece, Rows
from .sensors import Sensor
from .signals import Signal


@dataclass(frozen=True, eq=False)
class Moments:
    count: int
    mean: Floats
    scatter: Floats
    lowest: Codes
    highest: Codes

    def __add__(self, other: Moments) -> Moments:
        count, gap = self.count + other.count, other.mean - self.mean
        between = np.outer(gap, gap) * self.count * other.count / count
        return Moments(
            count,
            self.mean + gap * other.count / count,
            self.scatter + other.scatter + between,
            np.minimum(self.lowest, other.lowest),
            np.maximum(self.highest, other.highest),
        )

    def gaussian(self, signals: Sequence[Signal]) -> Gaussian:
        """No direction is taken to be narrower than the ADC's own rounding."""
        steps = np.array([c.step(mean) for c, mean in zip(signals, self.mean, strict=True)])
        scale = np.outer(steps, steps)
        cov = self.scatter / (self.count - 1)
        spread, axes = np.linalg.eigh(cov / scale)
        if spread.min() < 1 / 12:
            cov = (axes * np.maximum(spread, 1 / 12)) @ axes.T * scale
        return Gaussian(self.mean, cov)


# Every fold of a validation pools the same pieces, so each piece is summed once.
_SUMMED: WeakKeyDictionary[Piece, tuple[list[Moments], list[Moments]]] = WeakKeyDictionary()


def _moments(codes: list[Codes], signals: Sequence[Signal]) -> Moments:
    """A linear sensor is summed in codes, which spares converting every row."""
    rows, means, gains = [], [], []
    for signal, row in zip(signals, codes, strict=True):
        rows.append(row.astype(float) if signal.linear else signal.value(row))
        middle = rows[-1].mean()
        rows[-1] -= middle
        means.append(signal.value(middle) if signal.linear else middle)
        gains.append(signal.direction * signal.step(0) if signal.linear else 1.0)
    scatter = np.array([[row @ other for other in rows] for row in rows]) * np.outer(gains, gains)
    lowest, highest = np.array([(row.min(), row.max()) for row in codes]).T
    return Moments(len(codes[0]), np.array(means), scatter, lowest, highest)


def _sum(piece: Piece, signals: Sequence[Signal]) -> None:
    classes: tuple[list[Moments], list[Moments]] = [], []
    for chunk in piece.chunks():
        for parts, mask in zip(classes, (~chunk.fault, chunk.fault), strict=True):
            if mask.any():
                parts.append(_moments([row[mask] for row in chunk.codes], signals))
    _SUMMED[piece] = classes


def class_moments(rows: Rows, signals: Sequence[Signal], fault: bool) -> Moments:
    if new := [piece for piece in rows.pieces if piece not in _SUMMED]:
        list(in_parallel(_sum, new, repeat(signals)))
    parts = [part for piece in rows.pieces for part in _SUMMED[piece][fault]]
    count, least = sum(part.count for part in parts), len(signals) + 2
    if count < least:
        raise InputError(
            f"the logs have {count} {'fault' if fault else 'normal'} rows, and a fit needs "
            f"{least}; check data.label and data.fault"
        )
    return reduce(Moments.__add__, parts)


def refuse_degenerate(pooled: Moments, signals: Sequence[Sensor]) -> None:
    """A constant column, or one that only repeats others, would make the fit meaningless."""
    names = [repr(c.stated.column or c.name) for c in signals]
    steps = np.array([c.step(mean) for c, mean in zip(signals, pooled.mean, strict=True)])
    cov = pooled.scatter / pooled.count / np.outer(steps, steps)
    for i, name in enumerate(names):
        if pooled.lowest[i] == pooled.highest[i]:
            raise InputError(
                f"column {name} is constant (always code {pooled.lowest[i]}); "
                "check its range, or leave it out of decision.use"
            )
        weights = np.linalg.solve(cov[:i, :i], cov[:i, i])
        unexplained = cov[i, i] - weights @ cov[:i, i]
        if i and unexplained <= min((1 + weights @ weights) / 8, cov[i, i] / 1000):
            twin = names[int(np.argmax(weights**2 * np.diag(cov)[:i]))]
            raise InputError(f"column {name} only repeats {twin}; leave one out of decision.use")
