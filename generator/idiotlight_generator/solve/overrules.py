"""Where the score is overruled, because the statistics alone would be unsafe there."""

import math
from functools import cache

import numpy as np

from ..common.arrays import Floats
from ..model.problem import IMPOSSIBLE, Problem
from ..model.regions import Box, Region, at_or_past, bands, both, inside, named, outside
from ..model.rows import values_of
from ..model.solution import Solution
from ..model.stages import Quadratic, Worse
from ..theory.boundaries import Boundary
from ..theory.gaussian import Form, Gaussian, Interval, complement, log_ratio, overlap
from ..theory.sampling import orthant

_CORNER_SHARE = 0.009
"""The share of false alarms that the corner may add: 1%, less the error of its estimate."""
_CORNER_PRECISION = 1.005
_CORNER_ROWS = 50_000
"""Logs are thinned to about so many rows, to count those that a corner would light."""
_STRANGE_ACCURACY = 0.05
"""Of the narrowest standard deviation. The ellipsoid lies six out, so a rough one will do."""
_NO_EVIDENCE = 1.0
"""A log-likelihood ratio that two fits of one population can differ by."""
_LOGGED_MARGIN = 1.2
"""The ellipsoid lies at least so many times as far out as any healthy row past the fault."""


@cache
def plausible_radius(dimensions: int, chance: float) -> float:
    """In standard deviations: the ball outside which a Gaussian has this chance."""
    unit = Gaussian(np.zeros(dimensions), np.eye(dimensions))
    squared = Boundary(Form(unit.mean, unit.cov, unit.mean, 0.0), 0.0)
    return math.sqrt(squared.within(chance, unit).threshold)


def plausible(problem: Problem, i: int, chance: float) -> tuple[float, float]:
    """The lowest and highest position that healthy equipment can give."""
    reach = plausible_radius(len(problem.signals), chance) * problem.normal.sigma[i]
    reach += problem.signals[i].leeway(problem.normal.mean[i] + reach)
    low, high = sorted(
        problem.signals[i].position(problem.normal.mean[i] + np.array([-reach, reach]))
    )
    if problem.healthy:
        low, high = min(low, problem.healthy.lowest[i]), max(high, problem.healthy.highest[i])
    # A code is implausible only if every value that rounds to it is.
    return low - 0.5, high + 0.5


def implausible(problem: Problem, sides: tuple[int, ...], count: int) -> Region:
    """On the first `count` signals. A side that `sides` calls safe is left out."""
    return tuple(
        box
        for i, signal in enumerate(problem.signals[:count])
        for box in outside(signal, *plausible(problem, i, IMPOSSIBLE), "plausible")
        if box[0].outward != -sides[i] * signal.direction
    )


def safe_side(problem: Problem, solution: Solution) -> Region:
    """From the normal mean on, if every signal has a side.

    One with none is safe while it is no evidence by itself. It may be a load, which makes a low
    reading of another a true fault; so that other is then safe only from where its own evidence
    stops falling, or healthy readings end.
    """
    sides = [solution.sides[i] for i in solution.recipe.active]
    region: Region = ((),) * any(sides)
    for i, side in zip(solution.recipe.active, sides, strict=True):
        signal, edge = problem.signals[i], float(problem.normal.mean[i])
        ratio = log_ratio(problem.normal.marginal([i]), problem.fault.marginal([i]))
        if not all(sides):
            reach = plausible_radius(len(sides), IMPOSSIBLE) * problem.normal.sigma[i]
            turn = abs(ratio.b[0]) / (2 * ratio.a[0, 0]) if ratio.a[0, 0] > 0 else reach
            edge -= side * min(reach, turn)
        own: Region = ((at_or_past(signal, -side, edge, "safe"),),)
        if not side:
            own = bands(signal, complement(ratio.above(max(ratio.c, 0) + _NO_EVIDENCE)), "calm")
        region = both(region, own)
    return region


def _box(problem: Problem, solution: Solution, point: Floats, role: str) -> Box:
    return tuple(
        at_or_past(problem.signals[i], solution.sides[i], point[i], role)
        for i in solution.recipe.active
        if solution.sides[i]
    )


def worse_than_fault(problem: Problem, solution: Solution) -> Worse | None:
    past = _box(problem, solution, problem.fault.mean, "fault")
    if not past or len(problem.signals) == 1 or problem.decision.threshold is not None:
        return None
    normal, steps, count = problem.normal, problem.steps, len(problem.signals)
    radius = plausible_radius(count, problem.impossible)
    narrowest = float(np.linalg.svdvals(normal.root / steps[:, None])[-1])
    tolerance = max(1.0, _STRANGE_ACCURACY * narrowest)
    # The ADC's rounding and the C's can each move a reading, so the ellipsoid makes room for both.
    leeway = [s.leeway(mean) for s, mean in zip(problem.signals, normal.mean, strict=True)]
    room = math.sqrt(count) / 2 + tolerance + float(np.linalg.norm(leeway / steps))
    ratio = max(radius * narrowest / room, 1.0)
    shape = (1 + 1 / ratio) * radius**2 * normal.cov + (1 + ratio) * np.diag((room * steps) ** 2)
    whitener = Gaussian(normal.mean, shape).whitener
    form = Form(normal.mean, whitener.T @ whitener, np.zeros(count), 0.0)
    farthest = 1.0
    for piece in problem.rows.pieces if problem.rows else ():
        rows = np.flatnonzero(inside((past,), named(problem.signals, piece.codes)) & ~piece.fault)
        logged = form(values_of(problem.signals, piece.codes[:, rows])).max(initial=0)
        farthest = max(farthest, _LOGGED_MARGIN**2 * float(logged))
    form = Form(form.centre, form.a / farthest, form.b, 0.0)
    return Worse((past,), Quadratic(problem.signals, form, steps, tolerance))


def corner(problem: Problem, solution: Solution) -> Region:
    """At the nearest point on the line through both means that adds few false alarms."""
    sides, active = np.array(solution.sides), list(solution.recipe.active)
    sided = [i for i in active if sides[i]]
    start, shift = problem.normal.mean, problem.fault.mean - problem.normal.mean
    if not (outward := [i for i in sided if sides[i] * shift[i] > 0]):
        return ()
    farthest = min(
        (problem.signals[i].bounds[int(sides[i] > 0)] - start[i]) / shift[i] for i in outward
    )
    line = solution.boundary.form.substitute(start[active], shift[active, None])
    crossings = np.array(line.roots(solution.boundary.threshold)) * (1 + 1e-9)
    trials = np.sort(np.r_[np.geomspace(1e-2, max(farthest, 1), 2000), crossings[crossings > 0]])
    alarming = trials[solution.alarms(start + trials[:, None] * shift)]
    near = max(1.0, alarming[0] if alarming.size else 1.0)
    allowed = _CORNER_SHARE * solution.chances(normal=True)[0]
    quiet, allowed_rows = _quiet_healthy_rows(problem, solution)

    def box_at(t: float) -> Box:
        return _box(problem, solution, start + t * shift, "corner")

    def fits(t: float) -> bool:
        edges = np.array([bound.edge for bound in box_at(t)])
        if (sides[sided] * (quiet[:, sided] - edges) >= 0).all(axis=1).sum() > allowed_rows:
            return False
        readings, weights = orthant(problem.normal, sided, sides[sided], edges)
        added = float(weights @ ~solution.alarms(readings))
        if solution.triage and sides[0]:
            added += problem.normal.marginal([0]).mass(quiet_past(solution, float(edges[0])))
        return added <= allowed

    if near > farthest or not fits(farthest):
        return ()
    farthest = near if fits(near) else farthest
    while farthest > near * _CORNER_PRECISION:
        middle = math.sqrt(near * farthest)
        near, farthest = (near, middle) if fits(middle) else (middle, farthest)
    return (box_at(farthest),)


def onward(edge: float, side: int) -> list[Interval]:
    return [(edge, math.inf) if side > 0 else (-math.inf, edge)]


def quiet_past(solution: Solution, edge: float) -> list[Interval]:
    """Where triage would stay quiet on its first signal although that is past this edge."""
    assert solution.triage
    return overlap(solution.triage.intervals("quiet"), onward(edge, solution.sides[0]))


def _quiet_healthy_rows(problem: Problem, solution: Solution) -> tuple[Floats, float]:
    """The normal rows on which the rule is quiet, and how many of them the corner may take."""
    if not problem.rows:
        return np.empty((0, len(problem.signals))), 0
    sample = problem.rows.thinned(_CORNER_ROWS)
    readings = values_of(problem.signals, sample.codes[:, ~sample.fault])
    alarms = solution.alarms(readings)
    return readings[~alarms], _CORNER_SHARE * float(alarms.sum())
