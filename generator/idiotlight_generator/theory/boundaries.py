"""The one-stage rules: a score and a threshold on it."""

import math
from dataclasses import dataclass, replace

import numpy as np

from ..common.arrays import Floats
from .gaussian import Form, Gaussian, edges_of, log_ratio, separation
from .roots import crossing
from .tails import tails

NEGLIGIBLE_CATCH = 1e-3
"""The share of faults below which the far side of a two-sided rule is given up."""
_NEARLY = 1.01
"""A straight line may give this many times the false alarms of the two thresholds it replaces."""


@dataclass(frozen=True, eq=False)
class Boundary:
    """Alarm where score >= threshold. With `weights`, it reads weights @ (reading - origin)."""

    score: Form
    threshold: float
    weights: Floats | None = None
    origin: Floats | None = None

    def seen(self, population: Gaussian) -> Gaussian:
        if self.weights is None or self.origin is None:
            return population
        return population.along(self.weights, self.origin)

    def rates(self, normal: Gaussian, fault: Gaussian) -> tuple[float, float]:
        """P(false alarm) and P(miss)."""
        return (
            tails(self.score, self.threshold, self.seen(normal))[0],
            tails(self.score, self.threshold, self.seen(fault))[1],
        )

    @property
    def thresholds(self) -> list[float]:
        if len(self.score.b) > 1:
            return []
        offset = 0.0 if self.weights is None or self.origin is None else self.weights @ self.origin
        return [edge + float(offset) for edge in edges_of(self.score.above(self.threshold))]

    @property
    def form(self) -> Form:
        """The score as a function of the readings themselves."""
        if self.weights is None or self.origin is None:
            return self.score
        return replace(self.score.substitute(np.zeros(1), self.weights[None]), centre=self.origin)

    def within(self, budget: float, normal: Gaussian) -> Boundary:
        """The same score, at the lowest threshold that keeps P(false alarm) within the budget."""
        seen = self.seen(normal)
        mean, spread = self.score.moments(seen)

        def margin(threshold: float) -> float:
            return math.log(budget / max(tails(self.score, threshold, seen)[0], 1e-300))

        return replace(self, threshold=crossing(margin, mean, spread or 1.0, 1e-11))


def quadratic(normal: Gaussian, fault: Gaussian, threshold: float) -> Boundary:
    return Boundary(log_ratio(normal, fault), threshold)


def linear(normal: Gaussian, fault: Gaussian, threshold: float) -> Boundary:
    """The one-sensor rule on the best projection, scaled to a weighted mean of the readings."""
    weights, d_prime = separation(normal, fault)
    if d_prime == 0:
        weights = np.eye(len(weights))[0]
    total = weights.sum()
    weights = weights / (total if abs(total) > 1e-6 * abs(weights).sum() else abs(weights).sum())
    score = log_ratio(normal.along(weights, normal.mean), fault.along(weights, normal.mean))
    return Boundary(score, threshold, weights, normal.mean)


def near_edge(score: Form, threshold: float, side: int) -> float:
    """For one dimension: where the score rises through the threshold toward the fault side."""
    if not (above := score.above(threshold)):
        return side * math.inf
    return above[-1][0] if side > 0 else above[0][1]


def straightened(boundary: Boundary, normal: Gaussian, fault: Gaussian) -> Boundary:
    """A projected rule as a straight line, unless its far threshold does real work."""
    side = int(np.sign(boundary.seen(fault).mean[0] - boundary.seen(normal).mean[0]))
    edge = np.array([near_edge(boundary.score, boundary.threshold, side)])
    if side == 0 or not math.isfinite(edge[0]):
        return boundary
    # The tangent at the threshold keeps the score in units of log-likelihood ratio there.
    line = replace(
        boundary, score=Form.line(edge, boundary.score.gradient(edge), boundary.threshold)
    )
    (false_alarm, miss), best = line.rates(normal, fault), boundary.rates(normal, fault)
    return (
        line
        if false_alarm <= _NEARLY * best[0] and miss <= best[1] + NEGLIGIBLE_CATCH
        else boundary
    )
