"""What the four outcomes cost, and how likely a fault is."""

import math
from dataclasses import dataclass

from ..spec.tables import Cost


@dataclass(frozen=True)
class Stakes:
    prior: float
    cost: Cost

    @property
    def false_alarm_weight(self) -> float:
        """What one unit of P(false alarm) adds to the expected cost."""
        return (1 - self.prior) * (self.cost.false_alarm - self.cost.true_quiet)

    @property
    def miss_weight(self) -> float:
        return self.prior * (self.cost.miss - self.cost.true_alarm)

    @property
    def threshold(self) -> float:
        """The log-likelihood ratio at which alarming becomes the cheaper action."""
        return math.log(self.false_alarm_weight) - math.log(self.miss_weight)

    def expected(self, p_false_alarm: float, p_miss: float, fees: float = 0.0) -> float:
        floor = (1 - self.prior) * self.cost.true_quiet + self.prior * self.cost.true_alarm
        return floor + self.false_alarm_weight * p_false_alarm + self.miss_weight * p_miss + fees


def posterior(log_lr: float, prior: float) -> float:
    log_odds = log_lr + math.log(prior) - math.log1p(-prior)
    return math.exp(min(log_odds, 0)) / (1 + math.exp(-abs(log_odds)))
