"""Solves one strategy: its optimum over all real readings, and the boundary to build on."""

import math
from dataclasses import replace
from statistics import NormalDist

import numpy as np

from ..common.errors import InputError
from ..model.problem import Problem
from ..model.rows import values_of
from ..model.solution import Recipe, Solution
from ..theory import boundaries, fits
from ..theory.boundaries import NEGLIGIBLE_CATCH, Boundary
from ..theory.envelope import envelope_of
from ..theory.gaussian import Form, Gaussian, even_reading, overlap
from ..theory.sampling import orthant
from ..theory.triage import Triage

_FITTED_ROWS = 1_000_000
"""More rows would slow a logistic regression, and not change it."""
_ENOUGH_ALARMS = 30
"""If the logs are allowed fewer false alarms, they cannot place a threshold by counting."""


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
    boundary = optimum
    if side := solution.lone_side:
        edge = boundaries.near_edge(optimum.score, optimum.threshold, side)
        if budget:
            edge = normal.mean[0] - side * normal.sigma[0] * NormalDist().inv_cdf(budget * share)
        boundary = _edge(normal, side, edge)
    else:
        if optimum.weights is not None:
            boundary = boundaries.straightened(optimum, normal, fault)
        if budget:
            boundary = boundary.within(budget * share, normal)
    solution = replace(solution, boundary=boundary)
    if recipe.tuning == "empirical":
        solution = _tuned(problem, solution, budget and budget * share)
    if (fixed := problem.decision.threshold) is not None:
        return replace(solution, boundary=_fixed(solution, fixed))
    if budget and (even := even_reading(normal, fault)) is not None:
        # What a generous budget leaves over is kept as margin, against drift and gain errors.
        threshold = max(solution.boundary.threshold, float(solution.boundary.form(even)))
        return replace(solution, boundary=replace(solution.boundary, threshold=threshold))
    return solution


def _optimum(problem: Problem, recipe: Recipe, normal: Gaussian, fault: Gaussian) -> Boundary:
    threshold = problem.stakes.threshold if problem.stakes else 0.0
    if recipe.strategy == "logistic":
        assert problem.rows
        sample = problem.rows.thinned(_FITTED_ROWS)
        readings = values_of(problem.signals, sample.codes)[:, list(recipe.active)]
        boundary = Boundary(fits.logistic(readings, sample.fault), threshold)
    elif recipe.strategy == "linear" and len(recipe.active) > 1:
        boundary = boundaries.linear(normal, fault, threshold)
    else:
        boundary = boundaries.quadratic(normal, fault, threshold)
    budget, fixed = problem.budget, problem.decision.threshold
    if fixed is not None and not (budget or problem.stakes):
        return replace(boundary, threshold=float(boundary.score(np.array([fixed]))))
    return boundary.within(budget, normal) if budget else boundary


def _sides(problem: Problem, recipe: Recipe, optimum: Boundary) -> tuple[int, ...]:
    natural = np.sign(problem.fault.mean - problem.normal.mean).astype(int).tolist()
    sides = [
        side * (not _widens(problem, recipe, optimum, i, side)) if stated is None else stated
        for i, (side, stated) in enumerate(
            zip(natural, (s.stated_side for s in problem.signals), strict=True)
        )
    ]
    agreement = [sides[i] * natural[i] for i in recipe.active]
    if -1 in agreement and 1 not in agreement:
        signal = problem.signals[recipe.active[agreement.index(-1)]]
        raise InputError(
            f"sensor.{signal.name}.fault_side is {'high' if signal.stated_side == 1 else 'low'}, "
            "but the fault mean lies on the other side of normal; correct one of them"
        )
    return tuple(sides)


def _widens(problem: Problem, recipe: Recipe, optimum: Boundary, i: int, side: int) -> bool:
    """Whether the fault mainly widens this signal's noise, so that it has no safe side."""
    normal, fault = float(problem.normal.mean[i]), problem.fault
    if not side or abs(fault.mean[i] - normal) > fault.sigma[i]:
        return False
    if recipe.active == (i,):
        other = (-math.inf, normal) if side > 0 else (normal, math.inf)
        caught = fault.marginal([i]).mass(overlap(optimum.score.above(optimum.threshold), [other]))
        return caught > NEGLIGIBLE_CATCH and problem.decision.threshold is None
    readings, weights = orthant(fault, [i], np.array([-side], float), np.array([normal]))
    alarms = optimum.form(readings[:, list(recipe.active)]) >= optimum.threshold
    return bool(weights @ alarms > NEGLIGIBLE_CATCH)


def _edge(normal: Gaussian, side: int, edge: float) -> Boundary:
    """Alarm from the edge on toward the fault side, but never on the safe side of normal."""
    return Boundary(
        Form.line(normal.mean, np.array([float(side)])), max(side * (edge - normal.mean[0]), 0)
    )


def _tuned(problem: Problem, solution: Solution, budget: float | None) -> Solution:
    assert problem.rows
    scores = [
        np.concatenate(
            [solution.score(values_of(problem.signals, c.codes)) for c in piece.chunks()]
        )
        for piece in problem.rows.pieces
    ]
    fault = np.concatenate([piece.fault for piece in problem.rows.pieces])
    sweep = fits.sweep(np.concatenate(scores), fault)
    if problem.rows.labelled:
        threshold = float(sweep.thresholds[sweep.best(problem.stakes, budget)])
    else:
        # Healthy rows can show that a threshold is too low, never that it is too high.
        threshold = solution.boundary.threshold
        threshold = max(threshold, float(sweep.thresholds[sweep.best(None, budget or 1.0)]))
        if budget and budget * len(fault) < _ENOUGH_ALARMS:
            envelope = envelope_of([np.concatenate(scores)], 1e-9 * np.ptp(sweep.thresholds[1:-1]))
            threshold = max(threshold, float(envelope.level(np.array(budget))))
        units = (unit.marginal(solution.recipe.active) for unit in problem.units(problem.normal))
        form = solution.boundary.form
        threshold += max(form.moments(unit)[0] for unit in units) - form.moments(solution.normal)[0]
    boundary = replace(
        solution.boundary, threshold=max(threshold, 0 if solution.lone_side else -math.inf)
    )
    return replace(solution, optimum=boundary, boundary=boundary, sweep=sweep)


def _fixed(solution: Solution, threshold: float) -> Boundary:
    side, mean = solution.lone_side, float(solution.normal.mean[0])
    if not side:
        raise InputError('decision.threshold needs a side; set fault_side to "high" or "low"')
    if side * (threshold - mean) <= 0:
        raise InputError(
            f"decision.threshold ({threshold:g}) is not on the fault side of normal ({mean:g})"
        )
    return _edge(solution.normal, side, threshold)
