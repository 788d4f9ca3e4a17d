"""A population's score, as a rising function of one unit normal variable."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from ..common.arrays import Floats
from ..reference.readings import evidence
from ..theory.gaussian import Gaussian
from ..theory.sampling import mixture, moved, tilted
from .design import Design, Distance
from .rows import codes_of

_FORCED = 1e200
_Z = np.linspace(-8, 10, 721)


@dataclass(frozen=True, eq=False)
class Source:
    """Exact for a one-sided sensor or a linear rule, where correlated noise is that variable.

    Otherwise only each sample's distribution is right, which is close enough to search with.
    """

    scores: Floats
    forced: Floats
    """As `scores`, but with the corner and triage's alarms above any level, as they are for the
    filters that only compare."""

    def __call__(self, z: ArrayLike) -> Floats:
        return np.asarray(np.interp(np.asarray(z, dtype=float), _Z, self.scores))

    def depth(self, level: float) -> float:
        """The z from which the score is at or above a level."""
        i = int(np.searchsorted(self.forced, level))
        if i in (0, len(_Z)):
            return float(_Z[min(i, len(_Z) - 1)])
        return float(np.interp(level, self.forced[i - 1 : i + 1], _Z[i - 1 : i + 1]))

    def level_at(self, z: float) -> float:
        """The inverse of `depth`, as far as any level can be."""
        highest = self.scores[-1] + max(z - 9, 0) * self.sigma
        return float(min(np.interp(z, _Z, self.forced) + max(z - 9, 0) * self.sigma, highest))

    @cached_property
    def mean(self) -> float:
        return float(np.average(self.scores, weights=np.exp(-(_Z**2) / 2)))

    @cached_property
    def sigma(self) -> float:
        return math.sqrt(np.average((self.scores - self.mean) ** 2, weights=np.exp(-(_Z**2) / 2)))


def source_of(design: Design, population: Gaussian) -> Source:
    from scipy.special import ndtri

    score = design.main.score
    if isinstance(score, Distance):
        i, channel = score.sensor, design.channels[score.sensor]
        mean, sigma = population.mean[i], population.sigma[i]
        if score.twice_pivot is None:
            at = channel.position(mean + score.sign * channel.direction * sigma * _Z)
            low, high = (box[0].code for box in design.main.guards.invalid if box[0].sensor == i)
            scores = score(np.clip(at, low, high))
            return Source(scores, scores)
        proposals = [moved(population, i, mean + z * sigma) for z in (-7, -4, 4, 7)]
    else:
        mean, sigma = score.moments(population)
        proposals = [tilted(population, score, mean + z * sigma) for z in (1.5, 3, 5, 8, 16, 40)]
    if design.corner is not None:
        proposals.append(Gaussian(design.corner, population.cov))
    readings, weights = mixture(population, proposals, 70_000)
    codes = codes_of(design.channels, readings)

    def quantiles(strong: float) -> Floats:
        scores = evidence(design, codes, strong)
        order = np.argsort(-scores)
        above = np.cumsum(weights[order]) / weights.sum()
        z = -ndtri(np.clip(above, 1e-300, 1 - 1e-15))
        return np.asarray(np.interp(_Z, z[::-1], scores[order][::-1]))

    return Source(quantiles(design.main.full), quantiles(_FORCED))
