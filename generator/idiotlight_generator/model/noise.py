"""How healthy rows differ from independent Gaussian noise, to tell the user."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from ..common.arrays import Floats
from ..theory.envelope import without_glitches
from .problem import Problem
from .rows import values_of

_CORRELATIONS = -0.9, 0.999
"""Those that a spec may state."""
_SAMPLE = 100_000
_STRETCHES = 10
_BY_CHANCE = 5
"""The span of the stretches' means stays within so many of their standard errors."""
_DRIFTS, _HEAVY, _CLIPPED, _CORRELATED = 1.5, 1.3, 0.01, 0.3
"""From where each figure is worth a word."""
_RARE, _FEWEST_RARE = (1e-2, 1e-3, 1e-4), 5


@dataclass(frozen=True)
class Noise:
    """One sensor's healthy rows."""

    sensor: str
    lag_one: float
    drift: float
    """The span of the means of successive stretches, in standard deviations within them."""
    tails: float
    """How many times farther out the rare rows lie than a Gaussian would put them."""
    clipped: float
    """The share of rows at an end code."""
    glitches: int

    @property
    def drifts(self) -> bool:
        return self.drift > _DRIFTS

    @property
    def is_bell(self) -> bool:
        """Whether a Gaussian describes it. Readings that are on or off have too light tails."""
        return not self.drifts and 1 / _HEAVY <= self.tails <= _HEAVY

    def findings(self) -> Iterator[str]:
        if self.drifts:
            yield (
                f"{self.sensor} drifts: its healthy mean moves by {self.drift:.1f} times its "
                "short-term noise over the logs, so later readings may lie elsewhere again"
            )
        if self.tails > _HEAVY:
            yield (
                f"{self.sensor} has heavy tails: rare readings lie {self.tails:.1f} times as far "
                "out as a Gaussian would put them"
            )
        if self.glitches:
            yield f"{self.sensor} has {self.glitches} glitches: lone rows far from their neighbours"
        if self.clipped > _CLIPPED:
            yield (
                f"{self.sensor} shows clipping: {self.clipped:.0%} of healthy rows are at an "
                "end code"
            )
        if self.lag_one > _CORRELATED:
            yield (
                f"{self.sensor} has lag-1 correlation {self.lag_one:.2f}, so the logs hold fewer "
                "independent readings than rows"
            )


def noise_of(problem: Problem) -> list[Noise]:
    assert problem.rows
    rows, stride = problem.rows, -(-len(problem.rows) // _SAMPLE)
    heads = [piece[: max(len(piece) // stride, 2)].healthy for piece in rows.pieces]
    near = values_of(problem.signals, np.hstack([head.codes for head in heads]))
    codes = rows.thinned(_SAMPLE).healthy.codes
    found = []
    for signal, x, y, own in zip(
        problem.signals, near.T, values_of(problem.signals, codes).T, codes, strict=True
    ):
        sigma = float(y.std()) or math.inf
        x, y = (x - y.mean()) / sigma, (y - y.mean()) / sigma
        lag_one = float(np.clip(x[:-1] @ x[1:] / (x @ x or 1), *_CORRELATIONS))
        clipped = float(np.isin(own, (signal.lowest, signal.highest)).mean())
        glitches = int(np.count_nonzero(x != without_glitches(x)))
        drift = _drift(y, max(lag_one, 0) ** stride)
        found.append(Noise(signal.name, lag_one, drift, _tails(y), clipped, glitches))
    return found


def _drift(x: Floats, rho: float) -> float:
    """Means of short or correlated stretches differ by chance too, which is no drift."""
    stretches = np.array_split(x, min(_STRETCHES, len(x)))
    within = math.sqrt(np.mean([part.var() for part in stretches]))
    span = float(np.ptp([part.mean() for part in stretches]))
    error = math.sqrt(min((1 + rho) / (1 - rho) / len(stretches[0]), 1 / _STRETCHES))
    return span / max(within, span / 100) if span > _BY_CHANCE * error else 0.0


def _tails(x: Floats) -> float:
    shares = [share for share in _RARE if share * len(x) >= _FEWEST_RARE]
    ratios = (np.quantile(np.abs(x), 1 - s) / -NormalDist().inv_cdf(s / 2) for s in shares)
    return float(max(ratios, default=1.0))
