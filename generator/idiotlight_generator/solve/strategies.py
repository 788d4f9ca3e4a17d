"""Solves one strategy: its optimum over all real readings, and the rule to build on."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import NormalDist

import numpy as np

from ..common.arrays import Floats, Mask
from ..common.errors import InputError
from ..model.problem import Problem
from ..model.rows import values_of
from ..spec.tables import Strategy, Tuning
from ..theory import boundaries as rules
from ..theory import fits
from ..theory.boundaries import Rule
from ..theory.gaussian import Form, Gaussian, edges_of, log_ratio
from ..theory.tails import tails
from ..theory.triage import Triage

_SIDES = {"high": 1, "low": -1, "any": 0}
_FITTED_ROWS = 1_000_000


@dataclass(frozen=True)
class Recipe:
    """A strategy, on some of the sensors in use."""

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
    """Both on the active sensors, as are the rules."""
    optimum: Rule
    rule: Rule
    """What is built: the optimum, less a far threshold that would only make it go quiet again."""
    sides: tuple[int, ...]
    """For every sensor in use: 1 if the fault side is high, -1 if low, 0 if any."""
    triage: Triage | None = None
    sweep: fits.Sweep | None = field(default=None, repr=False)

    @property
    def lone_side(self) -> int:
        return self.sides[self.recipe.active[0]] if len(self.recipe.active) == 1 else 0

    @property
    def thresholds(self) -> list[float]:
        if self.triage:
            return edges_of([(region.low, region.high) for region in self.triage.regions])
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
        """Of an alarm and of quiet by the rule alone, for the normal population or the fault."""
        if self.triage:
            row = self.triage.normal_outcomes if normal else self.triage.fault_outcomes
            return sum(row[2:]), sum(row[:2])
        seen = self.rule.seen(self.normal if normal else self.fault)
        return tails(self.rule.score, self.rule.level, seen)

    def score(self, readings: Floats) -> Floats:
        return self.rule.form(readings[:, list(self.recipe.active)])

    def alarms(self, readings: Floats) -> Mask:
        """The rule alone, on readings of every sensor in use."""
        alarm = self.score(readings) >= self.rule.level
        for region in self.triage.regions if self.triage else ():
            if region.action != "second_test":
                inside = (readings[:, 0] >= region.low) & (readings[:, 0] <= region.high)
                alarm[inside] = region.action == "alarm"
        return alarm


def solve(problem: Problem, recipe: Recipe, share: float = 1.0) -> Solution:
    """`share` is how much of a false-alarm budget the rule itself may spend."""
    active = list(recipe.active)
    normal, fault = problem.normal.marginal(active), problem.fault.marginal(active)
    stakes, budget = problem.stakes, problem.budget
    optimum = _optimum(problem, recipe, normal, fault)
    sides = _sides(problem, recipe, optimum)
    solution = Solution(recipe, normal, fault, optimum, optimum, sides)
    if recipe.strategy == "triage":
        assert stakes
        return replace(
            solution, triage=Triage(normal, fault, stakes, problem.fees() - problem.fees(0))
        )
    rule = optimum
    if side := solution.lone_side:
        edge = rules.near_edge(optimum.score, optimum.level, side)
        if budget:
            edge = normal.mean[0] - side * normal.sigma[0] * NormalDist().inv_cdf(budget * share)
        rule = _edge_rule(normal, side, edge)
    else:
        if optimum.weights is not None:
            rule = rules.straightened(optimum, normal, fault)
        if budget:
            rule = rule.within(budget * share, normal)
    solution = replace(solution, rule=rule)
    if recipe.tuning == "empirical":
        solution = _tuned(problem, solution, budget and budget * share)
    if (fixed := problem.spec.decision.threshold) is not None:
        solution = replace(solution, rule=_fixed(solution, fixed))
    return solution


def _optimum(problem: Problem, recipe: Recipe, normal: Gaussian, fault: Gaussian) -> Rule:
    level = problem.stakes.level if problem.stakes else 0.0
    if recipe.strategy == "logistic":
        assert problem.rows
        sample = problem.rows.thinned(_FITTED_ROWS)
        readings = values_of(problem.channels, sample.codes)[:, list(recipe.active)]
        rule = Rule(fits.logistic(readings, sample.fault), level)
    elif recipe.strategy == "linear" and len(recipe.active) > 1:
        rule = rules.linear(normal, fault, level)
    else:
        rule = rules.quadratic(normal, fault, level)
    budget, fixed = problem.budget, problem.spec.decision.threshold
    if fixed is not None and not (budget or problem.stakes):
        return replace(rule, level=float(rule.score(np.array([fixed]))))
    return rule.within(budget, normal) if budget else rule


def _sides(problem: Problem, recipe: Recipe, optimum: Rule) -> tuple[int, ...]:
    natural = np.sign(problem.fault.mean - problem.normal.mean).astype(int).tolist()
    sides = list(natural)
    if len(recipe.active) == 1:
        (i,) = recipe.active
        populations = problem.normal.marginal([i]), problem.fault.marginal([i])
        sides[i] = rules.natural_side(optimum.score, optimum.level, *populations)
        if problem.spec.decision.threshold is not None:
            sides[i] = natural[i]
    for i, channel in enumerate(problem.channels):
        if stated := channel.sensor.fault_side:
            sides[i] = _SIDES[stated]
    agreement = [sides[i] * natural[i] for i in recipe.active]
    if -1 in agreement and 1 not in agreement:
        channel = problem.channels[recipe.active[agreement.index(-1)]]
        raise InputError(
            f"sensor.{channel.name}.fault_side is {channel.sensor.fault_side}, but the fault "
            "mean lies on the other side of normal; correct one of them"
        )
    return tuple(sides)


def _edge_rule(normal: Gaussian, side: int, edge: float) -> Rule:
    """Alarm from the edge on toward the fault side, but never on the safe side of normal."""
    return Rule(
        Form.line(normal.mean, np.array([float(side)])), max(side * (edge - normal.mean[0]), 0)
    )


def _tuned(problem: Problem, solution: Solution, budget: float | None) -> Solution:
    assert problem.rows
    scores = [
        solution.score(values_of(problem.channels, chunk.codes))
        for piece in problem.rows.pieces
        for chunk in piece.chunks()
    ]
    fault = np.concatenate([piece.fault for piece in problem.rows.pieces])
    sweep = fits.sweep(np.concatenate(scores), fault)
    if problem.rows.labelled:
        level = float(sweep.levels[sweep.best(problem.stakes, budget)])
    else:
        # Healthy rows can show that a threshold is too low, never that it is too high.
        level = solution.rule.level
        level = max(level, float(sweep.levels[sweep.best(None, budget or 1.0)]))
    rule = replace(solution.rule, level=max(level, 0 if solution.lone_side else -math.inf))
    return replace(solution, optimum=rule, rule=rule, sweep=sweep)


def _fixed(solution: Solution, threshold: float) -> Rule:
    side, mean = solution.lone_side, float(solution.normal.mean[0])
    if not side:
        raise InputError('decision.threshold needs a side; set fault_side to "high" or "low"')
    if side * (threshold - mean) <= 0:
        raise InputError(
            f"decision.threshold ({threshold:g}) is not on the fault side of normal ({mean:g})"
        )
    return _edge_rule(solution.normal, side, threshold)
