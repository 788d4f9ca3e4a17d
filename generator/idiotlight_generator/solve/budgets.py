"""Tightens a design until its C keeps the false-alarm budget, on model and logs."""

import math
from dataclasses import replace

from ..common.errors import GoalError
from ..model.answers import Level
from ..model.design import Design
from ..model.problem import Problem
from ..model.rows import Rows, errors_of
from ..model.solution import Recipe
from .calibrate import Choice, measured
from .counts import replay
from .designs import design
from .runner import Compile
from .strategies import solve

_ATTEMPTS = 10
_LEAST_SHARE = 1e-12
"""If the rule may spend no more of the budget than this, the guards are what breaks it."""
_OVERSHOOT = 1.001
_DOUBLINGS, _HALVINGS = 14, 4
_TOO_SLOW = 20
"""A tightened filter is useless if it is so many times slower, and outlasts the logs."""


def within_budget(problem: Problem, recipe: Recipe, compile: Compile, files: Rows | None) -> Design:
    """For one reading. Guards and rounding add false alarms, so the rule gets what they leave."""
    budget, decision = problem.budget, problem.spec.decision
    built = design(problem, solve(problem, recipe))
    # Under a budget over time, a limit needs several samples, so one reading need not keep it.
    if (
        not budget
        or decision.threshold is not None
        or (built.limit and not decision.max_false_alarm)
    ):
        return built
    pieces, allowed = (files.pieces, budget * (len(files) - files.faults)) if files else ((), 0.0)

    def logged() -> int:
        return sum(errors_of(compile(built).play(p.codes).alarm, p.fault)[0] for p in pieces)

    if recipe.tuning == "model" and logged() > allowed + 3 * math.sqrt(allowed):
        recipe = replace(recipe, tuning="empirical")
        built = design(problem, solve(problem, recipe))
    share, by_rows = 1.0, recipe.tuning == "empirical"
    for attempt in range(_ATTEMPTS):
        excess = logged() / max(allowed, 0.5) if by_rows else 0.0
        if not (by_rows and files and files.labelled):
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


def quiet_on_logs(choice: Choice, compile: Compile, files: Rows, allowed: float) -> Choice:
    """The lowest setting, or near it, at which healthy logs give no more onsets than allowed."""
    setting = choice.setting
    assert setting

    def quiet(knob: float) -> bool:
        runner = compile(setting.model.timed(setting.turned(knob).filter))
        return replay(runner, files.pieces).false_onsets <= allowed

    low = high = setting.knob
    for turn in range(_DOUBLINGS):
        if quiet(high):
            break
        low, high = high, high + setting.dial.step * 2**turn
    else:
        raise GoalError(
            "no setting keeps stream.false_alarms on the healthy logs; they reach a limit or "
            "the end of the range more often than the budget allows"
        )
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        low, high = (low, middle) if quiet(middle) else (middle, high)
    figures = measured(setting.model, compile, setting.turned(high).filter)
    if figures.delay.mean > max(len(files) - files.faults, _TOO_SLOW * choice.figures.delay.mean):
        raise GoalError(
            "the healthy logs wander as far as the stated fault, so no setting both keeps "
            "stream.false_alarms and catches it; state a larger fault, or allow more"
        )
    options = [figures if option is choice.figures else option for option in choice.options]
    return Choice(figures, options, setting.turned(high), choice.settings)
