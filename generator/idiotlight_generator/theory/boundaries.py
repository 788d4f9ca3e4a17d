"""The one-stage rules: a score and a level on it."""

import math
from dataclasses import dataclass, replace

import numpy as np

from ..common.arrays import Floats
from .gaussian import Form, Gaussian, edges_of, log_ratio, overlap, separation
from .roots import crossing
from .tails import tails

NEGLIGIBLE_CATCH = 1e-3
"""The share of faults below which the far side of a two-sided rule is given up."""


@dataclass(frozen=True, eq=False)
class Rule:
    """Alarm where score >= level. With `weights`, the score reads weights @ (reading - origin)."""

    score: Form
    level: float
    weights: Floats | None = None
    origin: Floats | None = None

    def seen(self, population: Gaussian) -> Gaussian:
        if self.weights is None or self.origin is None:
            return population
        return population.along(self.weights, self.origin)

    def rates(self, normal: Gaussian, fault: Gaussian) -> tuple[float, float]:
        """P(false alarm) and P(miss)."""
        return (
            tails(self.score, self.level, self.seen(normal))[0],
            tails(self.score, self.level, self.seen(fault))[1],
        )

    @property
    def thresholds(self) -> list[float]:
        if len(self.score.b) > 1:
            return []
        offset = 0.0 if self.weights is None or self.origin is None else self.weights @ self.origin
        return [edge + float(offset) for edge in edges_of(self.score.above(self.level))]

    @property
    def form(self) -> Form:
        """The score as a function of the readings themselves."""
        if self.weights is None or self.origin is None:
            return self.score
        return replace(self.score.substitute(np.zeros(1), self.weights[None]), centre=self.origin)

    def within(self, budget: float, normal: Gaussian) -> "Rule":
        """The same score, at the lowest level that keeps P(false alarm) within the budget."""
        seen = self.seen(normal)
        mean, spread = self.score.moments(seen)

        def margin(level: float) -> float:
            return math.log(budget / max(tails(self.score, level, seen)[0], 1e-300))

        return replace(self, level=crossing(margin, mean, spread or 1.0, 1e-11))


def quadratic(normal: Gaussian, fault: Gaussian, level: float) -> Rule:
    return Rule(log_ratio(normal, fault), level)


def linear(normal: Gaussian, fault: Gaussian, level: float) -> Rule:
    """The one-sensor rule on the best projection, scaled to a weighted mean of the readings."""
    weights, d_prime = separation(normal, fault)
    if d_prime == 0:
        weights = np.eye(len(weights))[0]
    total = weights.sum()
    weights = weights / (total if abs(total) > 1e-6 * abs(weights).sum() else abs(weights).sum())
    score = log_ratio(normal.along(weights, normal.mean), fault.along(weights, normal.mean))
    return Rule(score, level, weights, normal.mean)


def natural_side(score: Form, level: float, normal: Gaussian, fault: Gaussian) -> int:
    """For one dimension: 1 if the fault is high, -1 if low, 0 if both sides matter."""
    mean = float(normal.mean[0])
    side = int(np.sign(fault.mean[0] - mean))
    safe = (-math.inf, mean) if side > 0 else (mean, math.inf)
    return side if fault.mass(overlap(score.above(level), [safe])) <= NEGLIGIBLE_CATCH else 0


def near_edge(score: Form, level: float, side: int) -> float:
    """For one dimension: where the score first rises through the level toward the fault side."""
    if not (above := score.above(level)):
        return side * math.inf
    return above[-1][0] if side > 0 else above[0][1]


def straightened(rule: Rule, normal: Gaussian, fault: Gaussian) -> Rule:
    """A projected rule as a straight line, unless its far threshold does real work."""
    side = int(np.sign(rule.seen(fault).mean[0] - rule.seen(normal).mean[0]))
    edge = np.array([near_edge(rule.score, rule.level, side)])
    if side == 0 or not math.isfinite(edge[0]):
        return rule
    # The tangent at the threshold keeps the score in units of log-likelihood ratio there.
    line = replace(rule, score=Form.line(edge, rule.score.gradient(edge), rule.level))
    (false_alarm, miss), best = line.rates(normal, fault), rule.rates(normal, fault)
    return line if false_alarm <= 1.01 * best[0] and miss <= best[1] + NEGLIGIBLE_CATCH else rule
