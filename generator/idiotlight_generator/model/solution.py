"""One strategy, solved: its optimum over all real readings, and the boundary to build on."""

from dataclasses import dataclass, field
from functools import cached_property

from ..common.arrays import Floats, Mask
from ..spec.tables import Strategy, Tuning
from ..theory.boundaries import Boundary
from ..theory.fits import Sweep
from ..theory.gaussian import Gaussian, edges_of, log_ratio
from ..theory.tails import tails
from ..theory.triage import Triage
from .problem import Problem


@dataclass(frozen=True)
class Recipe:
    """A strategy, on some of the signals."""

    strategy: Strategy
    active: tuple[int, ...]
    tuning: Tuning = "model"

    @property
    def complexity(self) -> tuple[int, int, bool]:
        rank = ["threshold", "linear", "logistic", "quadratic", "triage"].index(self.strategy)
        return len(self.active), rank, self.tuning != "model"


@dataclass(frozen=True, eq=False)
class Solution:
    recipe: Recipe
    normal: Gaussian
    fault: Gaussian
    """Both on the active signals, as are the boundaries."""
    optimum: Boundary
    boundary: Boundary
    """What is built: the optimum, less a far threshold that would only make it go quiet again."""
    sides: tuple[int, ...]
    """For every signal: 1 if the fault side is high, -1 if low, 0 if any."""
    triage: Triage | None = None
    sweep: Sweep | None = field(default=None, repr=False)

    @property
    def lone_side(self) -> int:
        return self.sides[self.recipe.active[0]] if len(self.recipe.active) == 1 else 0

    @property
    def thresholds(self) -> list[float]:
        if self.triage:
            return edges_of([(band.low, band.high) for band in self.triage.bands])
        return self.optimum.thresholds

    @property
    def information(self) -> float:
        """The mean log-likelihood ratio of a faulty sample, as the rule sees it."""
        normal, fault = self.optimum.seen(self.normal), self.optimum.seen(self.fault)
        return log_ratio(normal, fault).moments(fault)[0]

    @cached_property
    def optimum_rates(self) -> tuple[float, float]:
        """P(false alarm) and P(miss)."""
        if self.triage:
            return self.chances(normal=True)[0], self.chances(normal=False)[1]
        return self.optimum.rates(self.normal, self.fault)

    def chances(self, normal: bool) -> tuple[float, float]:
        """Of an alarm and of quiet without guards, for the normal population or the fault."""
        if self.triage:
            row = self.triage.normal_outcomes if normal else self.triage.fault_outcomes
            return sum(row[2:]), sum(row[:2])
        seen = self.boundary.seen(self.normal if normal else self.fault)
        return tails(self.boundary.score, self.boundary.threshold, seen)

    def fees(self, problem: Problem, prior: float) -> float:
        return problem.fees(self.triage.second_tests(prior) if self.triage else 1.0)

    def score(self, readings: Floats) -> Floats:
        return self.boundary.form(readings[:, list(self.recipe.active)])

    def alarms(self, readings: Floats) -> Mask:
        """Without guards, on readings of every signal."""
        alarm = self.score(readings) >= self.boundary.threshold
        for band in self.triage.bands if self.triage else ():
            if band.action != "second_test":
                inside = (readings[:, 0] >= band.low) & (readings[:, 0] <= band.high)
                alarm[inside] = band.action == "alarm"
        return alarm
