"""Each sensor's own checks: its codes, its limit, and the readings that only a dead one gives."""

import math
from collections.abc import Mapping, Sequence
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
    inward, mean = side * sensor.direction, float(problem.normal.mean[i])
    reached: dict[int, list[int]] = {}
    if side:
        logged = _logged_at(problem, i, rail_of(sensor, inward))
        if logged is None or not rests(logged, len(logged)):
            depth = -NormalDist().inv_cdf(problem.impossible) * problem.normal.sigma[i]
            reached[inward] = [int(sensor.code(mean - side * (depth + sensor.leeway(mean))))]
            if problem.healthy:
                reached[inward] += [int(problem.healthy.lowest[i]), int(problem.healthy.highest[i])]
    return guard_of(sensor, reached, limit_of(sensor, side, mean))


def rail_of(sensor: Sensor, inward: int, role: str = "rail") -> Bound:
    return Bound(sensor, "<" if inward > 0 else ">", sensor.inside_rail(inward), role)


def guard_of(sensor: Sensor, reached: Mapping[int, Sequence[int]], limit: Region) -> Guard:
    """`reached` has each end at which a dead sensor would pass for a healthy one (1 is the low
    end, and -1 the high), with the farthest codes that healthy equipment gives."""
    (low, high), rails = sensor.valid, list[Bound]()
    for inward, codes in () if sensor.stated.valid else reached.items():
        if inward > 0:
            low = max(low, min([sensor.inside_rail(inward), *codes]))
        else:
            high = min(high, max([sensor.inside_rail(inward), *codes]))
        role = "rail" if len(reached) == 1 else "rail_low" if inward > 0 else "rail_high"
        rails.append(rail_of(sensor, inward, role))
    rail = tuple((bound,) for bound in rails if low <= bound.first <= high)
    bad_code = outside(sensor, sensor.lowest, sensor.highest, "code")
    missing = tuple(
        exactly(sensor, code, f"missing_{n}" if n else "missing")
        for n, code in enumerate(sensor.missing, len(sensor.missing) > 1)
    )
    return Guard(sensor, bad_code, outside(sensor, low, high, "valid"), limit, missing, rail)


def limit_of(sensor: Sensor, fault_side: int, mean: float) -> Region:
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
    return _stay_rate(depth_of(problem, bound), count, rhos)


def _stay_rate(depth: float, count: int, rhos: tuple[float, ...]) -> float:
    return max(1 / chain.in_a_row([(depth, math.inf)], count, rho).mean for rho in rhos)


def with_patience(guard: Guard, problem: Problem, rhos: tuple[float, ...]) -> Guard:
    """The guard, with the longest stay at its rail that healthy readings can make."""
    for (bound,) in guard.rail:
        logged = _logged_at(problem, problem.signals.index(guard.sensor), bound)
        count = patience(logged, depth_of(problem, bound), rhos, problem.impossible)
        return replace(guard, patience=count) if count else replace(guard, rail=())
    return guard


def patience(logged: Mask | None, depth: float, rhos: tuple[float, ...], chance: float) -> int:
    """The longest healthy stay at a rail so many standard deviations out; 0 if there is none."""
    count = 1 if logged is None else max(_LOGGED_MARGIN * int(stays(logged).max(initial=0)), 1)
    while math.isfinite(depth) and _stay_rate(depth, count + 1, rhos) > chance:
        if (count := math.ceil(count * _PATIENCE_GROWTH)) > MAX_TIMER:
            return 0
    return count
