"""Tightens a design until its C keeps the false-alarm budget, on model and logs."""

import math
from dataclasses import replace

from ..common.errors import GoalError
from ..model.answers import Level
from ..model.design import Design
from ..model.problem import Problem
from ..model.rows import Rows, errors_of
from ..model.solution import Recipe
from .designs import design
from .runner import Compile
from .strategies import solve

_ATTEMPTS = 10
_LEAST_SHARE = 1e-12
"""If the rule may spend no more of the budget than this, the guards are what breaks it."""
_OVERSHOOT = 1.001


def within_budget(problem: Problem, recipe: Recipe, compile: Compile, files: Rows | None) -> Design:
    """For one reading. Guards and rounding add false alarms, so the rule gets what they leave."""
    budget, decision = problem.budget, problem.decision
    built = design(problem, solve(problem, recipe))
    # Under a budget over time, one reading need not keep it; only a Gaussian says that it can.
    if (
        not budget
        or decision.threshold is not None
        or ((built.limit or files) and not decision.max_false_alarm)
    ):
        return built
    pieces, allowed = (files.pieces, budget * files.normals) if files else ((), 0.0)

    def logged() -> int:
        return sum(errors_of(compile(built).play(p).alarm, p)[0] for p in pieces)

    if recipe.tuning == "model" and logged() > allowed + 3 * math.sqrt(allowed):
        recipe = replace(recipe, tuning="empirical")
        built = design(problem, solve(problem, recipe))
    share, by_rows = 1.0, recipe.tuning == "empirical"
    for attempt in range(_ATTEMPTS):
        excess = logged() / max(allowed, 0.5) if by_rows else 0.0
        if not by_rows:
            normal = compile(built).outcomes[0]
            excess = max(excess, (normal.of(Level.ALARM) + 2 * normal.error) / budget)
        if excess <= 1:
            return built
        share /= (_OVERSHOOT * excess) ** 2 ** max(attempt - 1, 0)
        if share < _LEAST_SHARE:
            break
        built = design(problem, solve(problem, recipe, share))
    if not decision.max_false_alarm:
        return built
    cause = (
        "the limits alone exceed it; move them out"
        if built.limit
        else "readings at the end of the range exceed it; widen the range"
    )
    raise GoalError(f"decision.max_false_alarm ({budget:g}) cannot be met: {cause}, or allow more")
