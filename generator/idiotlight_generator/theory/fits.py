"""Logistic regression, and the threshold that is cheapest on the rows themselves."""

import math
from dataclasses import dataclass

import numpy as np

from ..common.arrays import Floats, Mask
from .gaussian import Form
from .stakes import Stakes

_RIDGE = 1e-2  # On standardised weights: keeps a separable log finite, and is felt nowhere else.


def logistic(readings: Floats, fault: Mask) -> Form:
    """The fitted log-odds, less those of the log itself: a log-likelihood ratio."""
    centre, scale = readings.mean(axis=0), readings.std(axis=0)
    scale[scale == 0] = 1
    x = np.vstack([np.ones(len(fault)), ((readings - centre) / scale).T])
    base = math.log(fault.mean() / (1 - fault.mean()))
    weights = np.r_[base, np.zeros(len(centre))]
    ridge = np.r_[0, np.full(len(centre), _RIDGE)]
    sign = np.where(fault, -1.0, 1.0)

    def loss(w: Floats) -> float:
        z = sign * (w @ x)
        return float((np.maximum(z, 0) + np.log1p(np.exp(-np.abs(z)))).sum() + ridge @ w**2 / 2)

    current = loss(weights)
    for _ in range(60):
        p = (1 + np.tanh(weights @ x / 2)) / 2
        gradient = x @ (p - fault) + ridge * weights
        step = np.linalg.solve((x * (p * (1 - p))) @ x.T + np.diag(ridge + 1e-9), gradient)
        if gradient @ step < 1e-9 * current:
            break
        while (trial := loss(weights - step)) > current:
            step /= 2
        weights, current = weights - step, trial
    return Form.line(centre, weights[1:] / scale, float(weights[0]) - base)


@dataclass(frozen=True, eq=False)
class Sweep:
    """Every distinct threshold on a score, ascending, from always alarming to never."""

    thresholds: Floats
    p_false_alarm: Floats
    p_miss: Floats

    def best(self, stakes: Stakes | None, budget: float | None) -> int:
        if not stakes:
            return int(np.argmax(self.p_false_alarm <= (budget or 0)))
        cost = stakes.false_alarm_weight * self.p_false_alarm + stakes.miss_weight * self.p_miss
        return int(np.argmin(cost))

    @property
    def area(self) -> float:
        """Under the ROC curve."""
        return float(-np.trapezoid(1 - self.p_miss, self.p_false_alarm))


def sweep(scores: Floats, fault: Mask) -> Sweep:
    """Each threshold lies midway between two scores, so that rounding cannot move a row across."""
    distinct, counts = np.unique(scores, return_counts=True)
    faulty = np.sort(scores[fault])
    missed = np.r_[0, np.searchsorted(faulty, distinct, side="right")]
    quiet = np.r_[0, np.cumsum(counts)] - missed
    margin = max(float(np.ptp(distinct)), abs(float(distinct[-1]))) * 1e-3 or 1.0
    thresholds = np.r_[
        distinct[0] - margin, (distinct[1:] + distinct[:-1]) / 2, distinct[-1] + margin
    ]
    return Sweep(thresholds, 1 - quiet / quiet[-1], missed / max(len(faulty), 1))
