"""Gaussian fits to logs, from sums that can be pooled."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from weakref import WeakKeyDictionary

import numpy as np

from ..arrays import Codes, Floats
from ..channel import Channel
from ..errors import InputError
from ..rows import Piece, Rows, values_of
from ..theory.gaussian import Gaussian


@dataclass(frozen=True, eq=False)
class Moments:
    count: int
    mean: Floats
    scatter: Floats
    lowest: Codes
    highest: Codes

    def __add__(self, other: "Moments") -> "Moments":
        count, gap = self.count + other.count, other.mean - self.mean
        between = np.outer(gap, gap) * self.count * other.count / count
        return Moments(
            count,
            self.mean + gap * other.count / count,
            self.scatter + other.scatter + between,
            np.minimum(self.lowest, other.lowest),
            np.maximum(self.highest, other.highest),
        )

    def gaussian(self, channels: Sequence[Channel]) -> Gaussian:
        """No direction is taken to be narrower than the ADC's own rounding."""
        steps = np.array([c.step(mean) for c, mean in zip(channels, self.mean, strict=True)])
        scale = np.outer(steps, steps)
        cov = self.scatter / (self.count - 1)
        spread, axes = np.linalg.eigh(cov / scale)
        if spread.min() < 1 / 12:
            cov = (axes * np.maximum(spread, 1 / 12)) @ axes.T * scale
        return Gaussian(self.mean, cov)


# Every fold of a validation pools the same pieces, so each piece is summed once.
_SUMMED: WeakKeyDictionary[Piece, tuple[list[Moments], list[Moments]]] = WeakKeyDictionary()


def _sum(piece: Piece, channels: Sequence[Channel]) -> tuple[list[Moments], list[Moments]]:
    if piece not in _SUMMED:
        classes: tuple[list[Moments], list[Moments]] = [], []
        for chunk in piece.chunks():
            for parts, mask in zip(classes, (~chunk.fault, chunk.fault), strict=True):
                if mask.any():
                    codes = chunk.codes if mask.all() else chunk.codes.compress(mask, axis=1)
                    values = values_of(channels, codes).T
                    mean = values.mean(axis=1)
                    values -= mean[:, None]
                    scatter = np.einsum("ik,jk->ij", values, values)
                    parts.append(Moments(codes.shape[1], mean, scatter, codes.min(1), codes.max(1)))
        _SUMMED[piece] = classes
    return _SUMMED[piece]


def class_moments(rows: Rows, channels: Sequence[Channel], fault: bool) -> Moments:
    parts = [part for piece in rows.pieces for part in _sum(piece, channels)[fault]]
    count, least = sum(part.count for part in parts), len(channels) + 2
    if count < least:
        raise InputError(
            f"the logs have {count} {'fault' if fault else 'normal'} rows, and a fit needs "
            f"{least}; check data.label and data.fault"
        )
    return reduce(Moments.__add__, parts)


def refuse_degenerate(pooled: Moments, channels: Sequence[Channel]) -> None:
    """A constant column, or one that only repeats others, would make the fit meaningless."""
    names = [repr(c.sensor.column or c.name) for c in channels]
    steps = np.array([c.step(mean) for c, mean in zip(channels, pooled.mean, strict=True)])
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
