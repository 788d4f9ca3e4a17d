"""The checks around the rule that keep it safe where the statistics are not."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from ..common.arrays import Floats
from ..common.errors import InputError
from ..model.problem import Problem
from ..model.regions import Bound, Region, at_or_past, outside
from ..model.rows import values_of
from ..theory.boundaries import Rule
from ..theory.gaussian import Form, Gaussian, Interval, overlap
from ..theory.sampling import orthant
from .strategies import Solution

IMPOSSIBLE = 1e-9
CORNER_SHARE = 0.009
"""The share of false alarms that the corner may add: 1%, less the error of its estimate."""


@dataclass(frozen=True)
class Guards:
    bad_code: Region
    limit: Region
    invalid: Region
    implausible: Region
    safe: Region
    """Where an implausible reading is still no cause for a warning."""
    corner: Region = ()


@cache
def plausible_radius(dimensions: int) -> float:
    unit = Gaussian(np.zeros(dimensions), np.eye(dimensions))
    squared = Rule(Form(unit.mean, unit.cov, unit.mean, 0.0), 0.0)
    return math.sqrt(squared.within(IMPOSSIBLE, unit).level)


def limit_side(problem: Problem, sides: tuple[int, ...], i: int) -> int:
    """Which way a sensor's limit faces; 0 if it has none."""
    sensor, mean = problem.channels[i].sensor, problem.normal.mean[i]
    if sensor.limit is None:
        return 0
    side = int(np.sign(sensor.limit - mean))
    low, high = problem.channels[i].bounds
    if not low <= sensor.limit <= high:
        raise InputError(f"sensor.{sensor.name}.limit is outside its range of {low:g} to {high:g}")
    if side == 0 or side == -sides[i]:
        raise InputError(
            f"sensor.{sensor.name}.limit ({sensor.limit:g}) is not on the fault side of normal "
            f"({mean:g}); move it, or set fault_side"
        )
    return side


def guards_for(problem: Problem, sides: tuple[int, ...], count: int) -> Guards:
    """All but the corner, for the first `count` sensors."""
    bad_code: Region = ()
    limit: Region = ()
    invalid: Region = ()
    implausible: Region = ()
    radius = plausible_radius(len(problem.channels))
    for i, channel in enumerate(problem.channels[:count]):
        bad_code += outside(i, channel.lowest, channel.highest, "CODE")
        if channel.sensor.limit is not None:
            side = limit_side(problem, sides, i)
            limit += ((at_or_past(i, channel, side, channel.sensor.limit, "LIMIT"),),)
        invalid += outside(i, *_valid_positions(problem, sides[i], i), "VALID")
        reach = radius * problem.normal.sigma[i] * np.array([-1, 1])
        low, high = sorted(channel.position(problem.normal.mean[i] + reach))
        if problem.healthy:
            low, high = min(low, problem.healthy.lowest[i]), max(high, problem.healthy.highest[i])
        # A code is implausible only if every value that rounds to it is.
        implausible += outside(i, low - 0.5, high + 0.5, "PLAUSIBLE")
    safe = tuple(
        at_or_past(i, channel, -sides[i], problem.normal.mean[i], "TYPICAL")
        for i, channel in enumerate(problem.channels[:count])
    )
    if 0 in sides[:count]:
        return Guards(bad_code, limit, invalid, implausible, ())
    if count == 1:
        far = tuple(box for box in implausible if box[0].operator[0] != safe[0].operator[0])
        return Guards(bad_code, limit, invalid, far, ())
    return Guards(bad_code, limit, invalid, implausible, (safe,))


def _valid_positions(problem: Problem, side: int, i: int) -> tuple[float, float]:
    channel = problem.channels[i]
    low, high = map(float, channel.rated)
    if channel.sensor.valid:
        ends = sorted(channel.position(channel.sensor.valid))
        low, high = max(low, ends[0]), min(high, ends[1])
    if side:
        inward = side * channel.direction
        end = channel.lowest if inward > 0 else channel.highest
        edge = float(channel.value(end + inward / 2))
        beyond = (-math.inf, edge) if side > 0 else (edge, math.inf)
        logged = problem.healthy and end in (problem.healthy.lowest[i], problem.healthy.highest[i])
        if not logged and problem.normal.marginal([i]).mass([beyond]) <= IMPOSSIBLE:
            low, high = (max(low, end + 1), high) if inward > 0 else (low, min(high, end - 1))
    return low, high


def find_corner(problem: Problem, solution: Solution) -> Floats | None:
    """The nearest point on the line through both means that may serve as the corner."""
    sides = np.array(solution.sides)
    sided = [i for i in solution.recipe.active if sides[i]]
    start, shift = problem.normal.mean, problem.fault.mean - problem.normal.mean
    outward = [i for i in sided if sides[i] * shift[i] > 0]
    if len(solution.recipe.active) == 1 or not outward:
        return None
    farthest = min(
        (problem.channels[i].bounds[int(sides[i] > 0)] - start[i]) / shift[i] for i in outward
    )
    active = list(solution.recipe.active)
    line = solution.rule.form.substitute(start[active], shift[active, None])
    crossings = np.array(line.roots(solution.rule.level)) * (1 + 1e-9)
    trials = np.sort(np.r_[np.geomspace(1e-2, max(farthest, 1), 2000), crossings[crossings > 0]])
    alarming = trials[solution.alarms(start + trials[:, None] * shift)]
    near = max(1.0, alarming[0] if alarming.size else 1.0)
    allowed = CORNER_SHARE * solution.chances(normal=True)[0]
    healthy = _quiet_healthy_rows(problem, solution)

    def fits(t: float) -> bool:
        point = start + t * shift
        bounds = corner_bounds(problem, solution, point)
        # Readings round to codes, so the corner really starts half a code before its first code.
        edges = np.array(
            [
                problem.channels[b.sensor].value(b.code + (0.5 if b.operator == "<=" else -0.5))
                for b in bounds
            ]
        )
        if healthy:
            inside = (sides[sided] * (healthy[0][:, sided] - edges) >= 0).all(axis=1)
            if inside.sum() > healthy[1]:
                return False
        readings, weights = orthant(problem.normal, sided, sides[sided], edges)
        added = float(weights @ ~solution.alarms(readings))
        if solution.triage and sides[0]:
            asked = quiet_past(solution, float(edges[0]))
            added += problem.normal.marginal([0]).mass(asked)
        return added <= allowed

    if near > farthest or not fits(farthest):
        return None
    if fits(near):
        return np.asarray(start + near * shift)
    while farthest > near * 1.005:
        middle = math.sqrt(near * farthest)
        near, farthest = (near, middle) if fits(middle) else (middle, farthest)
    return np.asarray(start + farthest * shift)


def corner_bounds(problem: Problem, solution: Solution, point: Floats) -> tuple[Bound, ...]:
    return tuple(
        at_or_past(i, problem.channels[i], solution.sides[i], point[i], "CORNER")
        for i in solution.recipe.active
        if solution.sides[i]
    )


def quiet_past(solution: Solution, edge: float) -> list[Interval]:
    """Where triage would stay quiet on its first sensor although that is past the corner."""
    assert solution.triage
    past = (edge, math.inf) if solution.sides[0] > 0 else (-math.inf, edge)
    return overlap(solution.triage.intervals("quiet"), [past])


def _quiet_healthy_rows(problem: Problem, solution: Solution) -> tuple[Floats, float] | None:
    """The normal rows on which the rule is quiet, and how many of them the corner may take."""
    if not problem.rows:
        return None
    sample = problem.rows.thinned(50_000)
    readings = values_of(problem.channels, sample.codes[:, ~sample.fault])
    alarms = solution.alarms(readings)
    return readings[~alarms], CORNER_SHARE * float(alarms.sum())
