"""A population's score, as a rising function of one unit normal variable, z."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from ...common.arrays import Floats

Z = np.linspace(-8, 10, 721)
"""Far enough out for the strictest budget, one in 1e15."""
_LAST_TRUSTED = Z[-1] - 1
_WEIGHTS = np.exp(-(Z**2) / 2)


@dataclass(frozen=True, eq=False)
class Spread:
    """Exact for a one-sided signal or a linear rule, where correlated noise is that variable.

    Otherwise only each sample's distribution is right, which is close enough to search with.
    """

    scores: Floats
    forced: Floats
    """As `scores`, but with the corner and a screen's alarms above any threshold, as they are for
    a filter that only compares."""

    def __call__(self, z: ArrayLike) -> Floats:
        return np.asarray(np.interp(np.asarray(z, dtype=float), Z, self.scores))

    def raised(self, by: float) -> Spread:
        return Spread(self.scores + by, self.forced + by) if by else self

    def depth(self, threshold: float) -> float:
        """The z from which the score is at or above a threshold."""
        i = int(np.searchsorted(self.forced, threshold))
        if i in (0, len(Z)):
            return float(Z[min(i, len(Z) - 1)])
        return float(np.interp(threshold, self.forced[i - 1 : i + 1], Z[i - 1 : i + 1]))

    def threshold_at(self, z: float) -> float:
        """The inverse of `depth`, as far as any threshold can be."""
        beyond = max(z - _LAST_TRUSTED, 0) * self.sigma
        return float(min(np.interp(z, Z, self.forced), self.scores[-1]) + beyond)

    @cached_property
    def mean(self) -> float:
        return float(np.average(self.scores, weights=_WEIGHTS))

    @cached_property
    def sigma(self) -> float:
        return math.sqrt(np.average((self.scores - self.mean) ** 2, weights=_WEIGHTS))
