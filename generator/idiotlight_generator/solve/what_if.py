"""How much the cost rises if the threshold is off, or the assumed stakes are wrong."""

import math
from dataclasses import dataclass, replace

from ..model.problem import Problem
from ..model.solution import Recipe, Solution
from ..theory.stakes import Stakes
from .selection import NEARLY_CHEAPEST
from .strategies import solve

_FACTORS = (0.1, 0.5, 2.0, 10.0)
_MOVES = (-0.5, -0.1, 0.1, 0.5)
"""Of a lone signal's threshold, in standard deviations."""


@dataclass(frozen=True)
class WhatIf:
    change: str
    cost: float
    excess: float
    """Over the best rule for that case, as a share of its cost."""


def expected_cost(problem: Problem, stakes: Stakes, solution: Solution) -> float:
    """Of the rule without guards or rounding."""
    false_alarm, miss = solution.chances(True)[0], solution.chances(False)[1]
    return stakes.expected(false_alarm, miss, solution.fees(problem, stakes.prior))


def cheaper_triage(problem: Problem, stakes: Stakes, cost: float) -> float | None:
    """What triage would cost, if `auto` was not free to pick it and it is worth a mention."""
    if problem.decision.strategy != "auto" or problem.fees() == problem.fees(0):
        return None
    triage = solve(problem, Recipe("triage", tuple(range(len(problem.signals)))))
    found = expected_cost(problem, stakes, triage)
    return found if cost - found > (NEARLY_CHEAPEST - 1) * abs(cost) else None


def what_if(problem: Problem, stakes: Stakes, solution: Solution) -> list[WhatIf]:
    def row(change: str, cost: float, best: float) -> WhatIf:
        return WhatIf(change, cost, max(cost - best, 0) / (abs(best) or 1.0))

    rows, own = [], expected_cost(problem, stakes, solution)
    if solution.lone_side:
        sensor, sigma = problem.signals[solution.recipe.active[0]], solution.normal.sigma[0]
        moves = [
            (
                f"threshold {abs(share) * sigma:.3g} {sensor.unit}".rstrip()
                + (" higher" if share * solution.lone_side > 0 else " lower"),
                share * sigma,
            )
            for share in _MOVES
        ]
    else:
        moves = [
            (f"threshold on the evidence x{factor:g}", math.log(factor)) for factor in _FACTORS
        ]
    for change, move in () if solution.triage else moves:
        moved = replace(
            solution,
            boundary=replace(solution.boundary, threshold=solution.boundary.threshold + move),
        )
        rows.append(row(change, expected_cost(problem, stakes, moved), own))
    costs = stakes.cost
    cases = [(f"true prior x{f:g}", stakes.prior * f, costs) for f in _FACTORS]
    cases += [
        (f"true miss cost x{f:g}", stakes.prior, costs.model_copy(update={"miss": costs.miss * f}))
        for f in _FACTORS
    ]
    for change, prior, cost in cases:
        if prior < 1 and cost.miss > cost.true_alarm:
            decision = problem.decision.model_copy(update={"cost": cost, "threshold": None})
            other, true = replace(problem, decision=decision, prior=prior), Stakes(prior, cost)
            best = expected_cost(other, true, solve(other, solution.recipe))
            rows.append(row(change, expected_cost(problem, true, solution), best))
    return rows
