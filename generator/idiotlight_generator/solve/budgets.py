"""Tightens a design until its C keeps the false-alarm budget, on model and logs."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from ..common.errors import GoalError
from ..model.design import Design, design
from ..model.problem import Problem
from .calibrate import Choice, Runner, measured
from .strategies import Recipe, solve

T = TypeVar("T")


def within_budget(
    problem: Problem,
    recipe: Recipe,
    compiled: Callable[[Design], T],
    modelled: Callable[[T], float],
    logged: Callable[[T], int],
) -> T:
    """Guards and rounding add false alarms, so the rule is given what they leave.

    `modelled` is the C's chance of a false alarm, and `logged` its count of them on the logs.
    """
    budget, rows = problem.budget, problem.rows
    built = compiled(design(problem, solve(problem, recipe)))
    limited = any(channel.sensor.limit is not None for channel in problem.channels)
    stated = problem.spec.decision.max_false_alarm
    # Under a budget over time, a limit needs several samples, so one reading need not keep it.
    if not budget or problem.spec.decision.threshold is not None or (limited and not stated):
        return built
    allowed = budget * (len(rows) - rows.faults) if rows else 0.0
    if rows and recipe.tuning == "model" and logged(built) > allowed + 3 * math.sqrt(allowed):
        recipe = replace(recipe, tuning="empirical")
        built = compiled(design(problem, solve(problem, recipe)))
    share = 1.0
    for attempt in range(10):
        excess = (
            0.0
            if rows and rows.labelled and recipe.tuning == "empirical"
            else modelled(built) / budget
        )
        if rows and recipe.tuning == "empirical":
            excess = max(excess, logged(built) / max(allowed, 0.5))
        if excess <= 1:
            return built
        share /= (1.001 * excess) ** 2 ** max(attempt - 1, 0)
        if share < 1e-12:
            break
        built = compiled(design(problem, solve(problem, recipe, share)))
    if not stated:
        return built
    cause = (
        "the limits alone exceed it; move them out"
        if limited
        else "readings at the end of the range exceed it; widen the range"
    )
    raise GoalError(f"decision.max_false_alarm ({budget:g}) cannot be met: {cause}, or allow more")


def quiet_on_logs(
    choice: Choice, runner: Runner, onsets: Callable[[Design], int], allowed: int, rows: int
) -> Choice:
    """The lowest setting, or near it, at which healthy logs give no more onsets than allowed."""
    setting = choice.setting
    assert setting

    def design_at(knob: float) -> Design:
        return setting.model.timed(setting.turned(knob).filter)

    low = high = setting.knob
    for turn in range(14):
        if onsets(design_at(high)) <= allowed:
            break
        low, high = high, high + setting.step * 2**turn
    else:
        raise GoalError(
            "no setting keeps stream.false_alarms on the healthy logs; they reach a limit or "
            "the end of the range more often than the budget allows"
        )
    for _ in range(4):
        middle = (low + high) / 2
        low, high = (low, middle) if onsets(design_at(middle)) <= allowed else (middle, high)
    figures = measured(setting.model, design_at(high), runner)
    if figures.delay.mean > max(rows, 20 * choice.figures.delay.mean):
        raise GoalError(
            "the healthy logs wander as far as the stated fault, so no setting both keeps "
            "stream.false_alarms and catches it; state a larger fault, or allow more"
        )
    options = [figures if option is choice.figures else option for option in choice.options]
    return Choice(design_at(high), figures, options, setting.turned(high), choice.settings)
