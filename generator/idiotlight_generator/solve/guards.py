"""Each sensor's own checks: its codes, its limit, and the readings that only a dead one gives."""

import math
from dataclasses import replace
from statistics import NormalDist

import numpy as np

from ..common.arrays import Mask
from ..common.errors import InputError
from ..model.design import Guard
from ..model.dropouts import rests, stays
from ..model.problem import Problem
from ..model.regions import Bound, Region, at_or_past, exactly, outside
from ..model.sensors import Sensor
from ..spec.checks import MAX_TIMER
from ..theory import chain

_LOGGED_MARGIN = 2
"""A stay at the rail may last so many times the longest in the logs."""
_PATIENCE_GROWTH = 1.5


def guards_for(problem: Problem, sides: tuple[int, ...]) -> tuple[Guard, ...]:
    return tuple(
        _guard(problem, i, signal, sides[i])
        for i, signal in enumerate(problem.signals)
        if isinstance(signal, Sensor)
    )


def _guard(problem: Problem, i: int, sensor: Sensor, side: int) -> Guard:
    (low, high), inward = sensor.valid, side * sensor.direction
    rail: Region = ()
    if side and not sensor.stated.valid:
        clear = sensor.inside_rail(inward)
        at_rail = Bound(sensor, "<" if inward > 0 else ">", clear, "rail")
        logged = _logged_at(problem, i, at_rail)
        if logged is None or not rests(logged, len(logged)):
            depth = -NormalDist().inv_cdf(problem.impossible) * problem.normal.sigma[i]
            depth += sensor.leeway(problem.normal.mean[i])
            reached = [clear, int(sensor.code(problem.normal.mean[i] - side * depth))]
            if problem.healthy:
                reached += [int(problem.healthy.lowest[i]), int(problem.healthy.highest[i])]
            low, high = (
                (max(low, min(reached)), high) if inward > 0 else (low, min(high, max(reached)))
            )
            rail = ((at_rail,),) if low <= at_rail.first <= high else ()
    bad_code = outside(sensor, sensor.lowest, sensor.highest, "code")
    missing = tuple(
        exactly(sensor, code, f"missing_{n}" if n else "missing")
        for n, code in enumerate(sensor.missing, len(sensor.missing) > 1)
    )
    limit = _limit(sensor, side, float(problem.normal.mean[i]))
    return Guard(sensor, bad_code, outside(sensor, low, high, "valid"), limit, missing, rail)


def _limit(sensor: Sensor, fault_side: int, mean: float) -> Region:
    if sensor.limit is None:
        return ()
    side, (low, high) = int(np.sign(sensor.limit - mean)), sensor.bounds
    if not low <= sensor.limit <= high:
        raise InputError(f"sensor.{sensor.name}.limit is outside its range of {low:g} to {high:g}")
    if side == 0 or side == -fault_side:
        raise InputError(
            f"sensor.{sensor.name}.limit ({sensor.limit:g}) is not on the fault side of normal "
            f"({mean:g}); move it, or set fault_side"
        )
    return ((at_or_past(sensor, side, sensor.limit, "limit"),),)


def _logged_at(problem: Problem, i: int, bound: Bound) -> Mask | None:
    """For each healthy row, whether the bound holds; None if it never does."""
    if not (problem.rows and problem.healthy):
        return None
    farthest = (problem.healthy.highest if bound.outward > 0 else problem.healthy.lowest)[i]
    if bound.outward * (farthest - bound.first) < 0:
        return None
    codes = np.concatenate([piece.codes[i][~piece.fault] for piece in problem.rows.pieces])
    return np.asarray(bound.outward * (codes - bound.first) >= 0)


def depth_of(problem: Problem, bound: Bound) -> float:
    """How many standard deviations a healthy reading must move for the bound to hold."""
    i, outward = problem.signals.index(bound.signal), bound.outward * bound.signal.direction
    units = problem.units(problem.normal)
    return float(min(outward * (bound.edge - unit.mean[i]) / unit.sigma[i] for unit in units))


def run_rate(problem: Problem, bound: Bound, count: int, rhos: tuple[float, ...]) -> float:
    """How often a sample, at worst, healthy readings meet a bound so many times in a row."""
    past = [(depth_of(problem, bound), math.inf)]
    return max(1 / chain.in_a_row(past, count, rho).mean for rho in rhos)


def with_patience(guard: Guard, problem: Problem, rhos: tuple[float, ...]) -> Guard:
    """The guard, with the longest stay at its rail that healthy readings can make."""
    for (bound,) in guard.rail:
        logged = _logged_at(problem, problem.signals.index(guard.sensor), bound)
        count = 1 if logged is None else _LOGGED_MARGIN * int(stays(logged).max())
        while run_rate(problem, bound, count + 1, rhos) > problem.impossible:
            if (count := math.ceil(count * _PATIENCE_GROWTH)) > MAX_TIMER:
                return replace(guard, rail=())
        return replace(guard, patience=count)
    return guard
