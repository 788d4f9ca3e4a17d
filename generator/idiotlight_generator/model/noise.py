"""How healthy rows differ from independent Gaussian noise."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np

from ..common.arrays import Floats
from ..theory.gaussian import Gaussian
from .problem import Problem
from .rows import values_of

MOST_CORRELATED = 0.999
_GLITCH = 8  # Standard deviations.
_SAMPLE = 100_000


@dataclass(frozen=True)
class Noise:
    """One sensor's healthy rows."""

    sensor: str
    lag_one: float
    memory: float
    """The lag-1 correlation that would explain the slow wander too; never below `lag_one`."""
    drift: float
    """The span of the means of successive tenths, in standard deviations within them."""
    tails: float
    """How many times farther out the rare rows lie than a Gaussian would put them."""
    clipped: float
    """The share of rows at an end code."""
    glitches: int
    """Single rows that lie far from both of their neighbours."""
    lasting_tails: float
    """As `tails`, without those."""

    @property
    def drifts(self) -> bool:
        return self.drift > 1.5

    def findings(self) -> Iterator[str]:
        if self.drifts:
            yield (
                f"{self.sensor} drifts: its healthy mean moves by {self.drift:.1f} times its "
                "short-term noise over the logs, so later readings may lie elsewhere again"
            )
        if self.tails > 1.3:
            yield (
                f"{self.sensor} has heavy tails: rare readings lie {self.tails:.1f} times as far "
                "out as a Gaussian would put them"
            )
        if self.glitches:
            yield (
                f"{self.sensor} has {self.glitches} glitches: single rows far from both neighbours"
            )
        if self.clipped > 0.01:
            yield (
                f"{self.sensor} shows clipping: {self.clipped:.0%} of healthy rows are at an "
                "end code"
            )
        if self.lag_one > 0.3:
            yield (
                f"{self.sensor} has lag-1 correlation {self.lag_one:.2f}, so the logs hold fewer "
                "independent readings than rows"
            )


def noise_of(problem: Problem) -> list[Noise]:
    assert problem.rows
    rows = problem.rows
    stride = -(-len(rows) // _SAMPLE)
    heads = [piece[: max(len(piece) // stride, 2)] for piece in rows.pieces]
    healthy = np.concatenate([~head.fault for head in heads])
    paired = healthy[1:] & healthy[:-1]
    paired[np.cumsum([len(head) for head in heads])[:-1] - 1] = False
    near = values_of(problem.signals, np.hstack([head.codes for head in heads]))
    spread = rows.thinned(_SAMPLE)
    codes = spread.codes[:, ~spread.fault]
    far = values_of(problem.signals, codes)
    found = []
    for i, signal in enumerate(problem.signals):
        sigma = float(far[:, i].std()) or math.inf
        x, y = (near[:, i] - far[:, i].mean()) / sigma, (far[:, i] - far[:, i].mean()) / sigma
        before, after = x[:-1][paired], x[1:][paired]
        lag_one = float(before @ after / (math.sqrt((before @ before) * (after @ after)) or 1))
        lag_one = min(max(lag_one, -0.9), MOST_CORRELATED) if len(y) else 0.0
        tenths = np.array_split(y, min(10, len(y)))
        within = math.sqrt(np.mean([part.var() for part in tenths]))
        means = np.array([part.mean() for part in tenths])
        # Means of short or correlated stretches differ by chance too.
        beyond_chance = np.ptp(means) > 5 * math.sqrt(
            min(_block_variance(lag_one**stride, len(y) // 10 + 1), 0.1)
        )
        drift = float(np.ptp(means)) / max(within, 0.01) if beyond_chance else 0.0
        clipped = float(np.isin(codes[i], (signal.lowest, signal.highest)).mean())
        calm = x[healthy]
        rises = np.diff(calm, prepend=calm[:1], append=calm[-1:])
        glitch = (rises[:-1] * rises[1:] < 0) & (
            np.minimum(abs(rises[:-1]), abs(rises[1:])) > _GLITCH
        )
        tails = _tails(y)
        lasting = _tails(calm[~glitch]) if glitch.any() else tails
        memory = _memory(calm, lag_one)
        found.append(
            Noise(signal.name, lag_one, memory, drift, tails, clipped, int(glitch.sum()), lasting)
        )
    return found


def _block_variance(rho: float, size: int) -> float:
    """Of the mean of `size` samples of unit noise with this lag-1 correlation."""
    return ((1 + rho) / (1 - rho) - 2 * rho * (1 - rho**size) / (size * (1 - rho) ** 2)) / size


def _memory(x: Floats, lag_one: float) -> float:
    rho, size = lag_one, 4
    while (count := len(x) // size) >= 20:
        seen = x[: count * size].reshape(count, size).mean(axis=1).var()
        chance = 1 + 4 * math.sqrt(2 / count * max(1, (1 + rho) / (1 - rho) / size))
        if seen > chance * _block_variance(rho, size):
            while rho < MOST_CORRELATED and seen > _block_variance(rho, size):
                rho = min(1 - 0.9 * (1 - rho), MOST_CORRELATED)
        size *= 2
    return rho


def _tails(x: Floats) -> float:
    shares = [share for share in (1e-2, 1e-3, 1e-4) if share * len(x) >= 5]
    size = np.abs(x)
    return max(
        (float(np.quantile(size, 1 - s)) / -NormalDist().inv_cdf(s / 2) for s in shares),
        default=1.0,
    )


def widened(problem: Problem, noise: list[Noise]) -> Problem:
    """For a budget on healthy logs: populations wide enough to cover the tails that were seen."""
    stream = problem.spec.stream
    filtered = stream and stream.false_alarms and stream.filter != "none"
    factors = np.array([each.lasting_tails if filtered else each.tails for each in noise])
    factors[factors <= 1.15] = 1
    scale = np.outer(factors, factors)
    normal, fault = (Gaussian(p.mean, p.cov * scale) for p in (problem.normal, problem.fault))
    stated = problem.spec.fault and (problem.spec.fault.sigma or problem.spec.fault.covariance)
    return replace(problem, normal=normal, fault=problem.fault if stated else fault)
