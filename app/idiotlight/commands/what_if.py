"""How much the cost rises if the threshold is off, or the assumed stakes are wrong."""

import math
from dataclasses import replace

from idiotlight_generator.model.problem import Problem
from idiotlight_generator.solve.strategies import Solution, solve
from idiotlight_generator.theory.stakes import Stakes

from ..results import WhatIf

_FACTORS = (0.1, 0.5, 2.0, 10.0)


def expected_cost(problem: Problem, stakes: Stakes, solution: Solution) -> float:
    """Of the rule without guards or rounding."""
    asked = solution.triage.second_tests(stakes.prior) if solution.triage else 1.0
    return stakes.expected(
        solution.chances(True)[0], solution.chances(False)[1], problem.fees(asked)
    )


def what_if(problem: Problem, stakes: Stakes, solution: Solution) -> list[WhatIf]:
    def row(change: str, cost: float, best: float) -> WhatIf:
        return WhatIf(change, cost, max(cost - best, 0) / (abs(best) or 1.0))

    rows, own = [], expected_cost(problem, stakes, solution)
    if solution.lone_side:
        channel, sigma = problem.channels[solution.recipe.active[0]], solution.normal.sigma[0]
        moves = [
            (
                f"threshold {abs(share) * sigma:.3g} {channel.sensor.unit}".rstrip()
                + (" higher" if share * solution.lone_side > 0 else " lower"),
                share * sigma,
            )
            for share in (-0.5, -0.1, 0.1, 0.5)
        ]
    else:
        moves = [
            (f"threshold on the evidence x{factor:g}", math.log(factor)) for factor in _FACTORS
        ]
    for change, move in () if solution.triage else moves:
        moved = replace(solution, rule=replace(solution.rule, level=solution.rule.level + move))
        rows.append(row(change, expected_cost(problem, stakes, moved), own))
    costs = stakes.cost
    cases = [(f"true prior x{f:g}", stakes.prior * f, costs) for f in _FACTORS]
    cases += [
        (f"true miss cost x{f:g}", stakes.prior, costs.model_copy(update={"miss": costs.miss * f}))
        for f in _FACTORS
    ]
    for change, prior, cost in cases:
        if prior < 1 and cost.miss > cost.true_alarm:
            spec = problem.spec.with_decision(cost=cost, threshold=None)
            other, true = replace(problem, spec=spec, prior=prior), Stakes(prior, cost)
            best = expected_cost(other, true, solve(other, solution.recipe))
            rows.append(row(change, expected_cost(problem, true, solution), best))
    return rows
