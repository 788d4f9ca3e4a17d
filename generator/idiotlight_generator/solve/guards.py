"""Each sensor's own checks: its codes, its limit, and the readings that only a dead one gives."""

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Literal

import numpy as np

from ..common.arrays import Mask
from ..common.errors import InputError
from ..model.dropouts import rests, stays
from ..model.guards import ALWAYS, CLIP_WEIGHT, Gates, Guard, Rail
from ..model.problem import IMPOSSIBLE, Problem
from ..model.regions import Bound, Region, at_or_past, exactly, inside, outside
from ..model.rows import Rows
from ..model.sensors import Sensor
from ..model.timers import rail_patience, restart_after
from ..spec.checks import MAX_TIMER
from ..theory import chain

BOTH_SIDES = (-1, 1)
_LOGGED_MARGIN = 2
"""A stay at the rail may last so many times the longest in the logs."""
_SETTING_ROWS = 10
"""A context sensor that the logs show at a rail for so long is a setting, such as full power."""
_PATIENCE_GROWTH = 1.5


@dataclass(frozen=True, eq=False)
class LoggedCodes:
    """One sensor's healthy rows."""

    rows: Callable[[Gates], Rows]
    """Those on which some gates hold."""
    column: int
    ends: tuple[int, int]

    def past(self, bound: Bound, gates: Gates) -> Mask | None:
        """For each row, whether the bound holds; None if it never does."""
        if bound.outward * (self.ends[bound.outward > 0] - bound.first) < 0:
            return None
        pieces = self.rows(gates).pieces
        codes = np.concatenate([piece.healthy.codes[self.column] for piece in pieces])
        return np.asarray(bound.outward * (codes - bound.first) >= 0)


@dataclass(frozen=True, eq=False)
class SensorUse:
    """All that a sensor's guard depends on. A side is 1 for high readings, and -1 for low."""

    sensor: Sensor
    covered: Collection[int]
    """The sides on which a true reading may reach the rail, as when a rule alarms there."""
    fault_side: int
    mean: float | None
    sigma: float | None
    """Of healthy readings, where they are known."""
    logged: LoggedCodes | None
    chance: float = IMPOSSIBLE
    """Healthy readings are taken never to do what is rarer than this."""
    swing: int = 0
    """If it is a waveform, the samples in a window. Healthy peaks may then touch either rail."""
    patience: int = 0
    """The longest that a stay at a covered rail may go unreported."""
    confirm: int = 1
    role: Literal["watched", "context", "unused"] = "watched"
    stops: bool = False
    """Whether it says if the machine runs, and so may read zero for any time."""
    any_runs: Gates = ALWAYS
    all_run: Gates = ALWAYS
    """When the `when` of any rule that needs it holds, and when those of all such rules do."""

    def depth(self, bound: Bound) -> float:
        """How many standard deviations the worst unit's readings must move for a bound to hold."""
        if self.mean is None or not self.sigma:
            return math.inf
        gap = bound.outward * self.sensor.direction * (bound.edge - self.mean)
        return (gap - self.sensor.leeway(self.mean)) / (self.sigma * (1 + self.sensor.tolerance[1]))

    @property
    def reached(self) -> list[int]:
        """The farthest codes that healthy equipment gives."""
        sensor, codes = self.sensor, list(self.logged.ends if self.logged else ())
        if self.swing:
            codes += [sensor.lowest, sensor.highest]
        if self.mean is not None and self.sigma:
            reach = -NormalDist().inv_cdf(self.chance) * self.sigma + sensor.leeway(self.mean)
            codes += sensor.code([self.mean - reach, self.mean + reach]).tolist()
        return codes


def guards_for(
    problem: Problem, sides: tuple[int, ...], rhos: tuple[float, ...] = ()
) -> tuple[Guard, ...]:
    """Of one solved check. `sides` are its fault sides."""
    return tuple(guard_of(_use(problem, i, side), rhos) for i, side in enumerate(sides))


def _use(problem: Problem, i: int, side: int = 0) -> SensorUse:
    sensor, normal, fault, logged = problem.signals[i], problem.normal, problem.fault, None
    if (rows := problem.rows) and (healthy := problem.healthy):
        logged = LoggedCodes(lambda _: rows, i, (int(healthy.lowest[i]), int(healthy.highest[i])))
    unmoved = (normal.mean[i], normal.sigma[i]) == (fault.mean[i], fault.sigma[i])
    covered = (side,) if side else () if unmoved and sensor.stated_side is None else BOTH_SIDES
    mean, sigma = float(normal.mean[i]), float(normal.sigma[i])
    use = SensorUse(sensor, covered, side, mean, sigma, logged, problem.impossible)
    if not (timed := problem.schedule):
        return use
    patience = rail_patience(timed.sample_rate, timed.confirm)
    return replace(use, patience=patience, confirm=timed.confirm)


def rail_of(sensor: Sensor, end: int) -> Bound:
    """At its highest codes (1), or at its lowest (-1)."""
    role = "rail_high" if end > 0 else "rail_low"
    return Bound(sensor, ">" if end > 0 else "<", sensor.inside_rail(-end), role)


def guard_of(use: SensorUse, rhos: tuple[float, ...]) -> Guard:
    """`rhos` are the lag-1 correlations that its noise may have; none, if it is not timed.

    A rail is invalid at once where nothing healthy and no fault comes near it. Any other rail is
    timed, whichever rules run, unless the sensor may rightly stay there.
    """
    sensor, (low, high), limit = use.sensor, use.sensor.valid, _limit(use)
    rails, patience = list[Rail](), 0
    for end in BOTH_SIDES:
        rail = rail_of(sensor, end)
        counts = use.all_run if _reads_zero(rail) else use.any_runs
        at_rail = use.logged.past(rail, counts) if use.logged else None
        if _may_stay(use, rail, at_rail):
            continue
        expected = end * sensor.direction in use.covered or counts != ALWAYS
        if not (expected or sensor.stated.valid):
            farthest = (max if end > 0 else min)([rail.code, *use.reached])
            low, high = (low, min(high, farthest)) if end > 0 else (max(low, farthest), high)
        at_limit = inside(limit, {sensor.name: np.array(rail.first, np.int32)})
        if not rhos or at_limit or not low <= rail.first <= high:
            continue
        if use.swing:
            stay = max(min(use.swing, use.patience), _LOGGED_MARGIN * _most_clipped(at_rail))
        else:
            stay = _longest_stay(use, rail, at_rail, rhos)
        if stay:
            rails.append(Rail(rail, counts))
            patience = max(patience, stay, use.patience if expected and not use.swing else 0)
    missing = tuple(
        exactly(sensor, code, f"missing_{n}" if n else "missing")
        for n, code in enumerate(sensor.missing, len(sensor.missing) > 1)
    )
    return Guard(
        sensor,
        outside(sensor, sensor.lowest, sensor.highest, "code"),
        outside(sensor, low, high, "valid"),
        limit,
        missing,
        tuple(rails),
        patience,
        use.swing if rails else 0,
    )


def _reads_zero(rail: Bound) -> bool:
    """As a current or a pressure does while its machine is stopped."""
    sensor = rail.signal
    end = sensor.highest if rail.outward > 0 else sensor.lowest
    if not sensor.rated[0] <= end <= sensor.rated[1]:
        return False
    low, high = sorted(sensor.value(np.array([rail.code, end])))
    return bool(low - sensor.step(0) <= 0 <= high)


def _may_stay(use: SensorUse, rail: Bound, logged: Mask | None) -> bool:
    """Whether a healthy sensor may stay at this rail for any time."""
    if use.sensor.is_switch or use.role == "unused":
        return True
    if use.sensor.stated.valid and (not use.swing or _reads_zero(rail)):
        return True
    if use.stops and _reads_zero(rail):
        return True
    if logged is None:
        return False
    if use.role == "context" and stays(logged).max(initial=0) >= _SETTING_ROWS:
        return True
    return rests(logged, len(logged)) or bool(use.swing and logged.mean() * (CLIP_WEIGHT + 1) > 1)


def _most_clipped(logged: Mask | None) -> int:
    """The highest that the count of clipped samples gets in the logs, in such samples."""
    if logged is None:
        return 0
    total = np.cumsum(np.r_[0, np.where(logged, CLIP_WEIGHT, -1)])
    return math.ceil(int((total - np.minimum.accumulate(total)).max()) / CLIP_WEIGHT)


def _limit(use: SensorUse) -> Region:
    sensor, mean, side = use.sensor, use.mean, use.fault_side
    if sensor.limit is None:
        return ()
    low, high = sensor.bounds
    if not low <= sensor.limit <= high:
        raise InputError(f"sensor.{sensor.name}.limit is outside its range of {low:g} to {high:g}")
    if mean is None and not side:
        raise InputError(
            f"nothing says on which side of sensor.{sensor.name}.limit the danger lies; "
            'set fault_side to "high" or "low"'
        )
    mean = sensor.bounds[side < 0] if mean is None else mean
    if (facing := int(np.sign(sensor.limit - mean))) in (0, -side):
        raise InputError(
            f"sensor.{sensor.name}.limit ({sensor.limit:g}) is not on the fault side of normal "
            f"({mean:g}); move it, or set fault_side"
        )
    return ((at_or_past(sensor, facing, sensor.limit, "limit"),),)


def run_rate(
    problem: Problem, bound: Bound, count: int, rhos: tuple[float, ...], restart: int = 1
) -> float:
    """How often a sample, at worst, healthy readings meet a bound so many times in a row."""
    depth = _use(problem, problem.signals.index(bound.signal)).depth(bound)
    return _stay_rate(depth, count, rhos, restart)


def _stay_rate(depth: float, count: int, rhos: tuple[float, ...], restart: int = 1) -> float:
    return max(1 / chain.in_a_row([(depth, math.inf)], count, rho, restart).mean for rho in rhos)


def _longest_stay(use: SensorUse, rail: Bound, logged: Mask | None, rhos: tuple[float, ...]) -> int:
    """Of healthy readings at a rail; 0 if no timer could outlast them."""
    count = 1
    if logged is not None:
        at = np.flatnonzero(logged)
        restarts = np.flatnonzero(np.diff(at) > use.confirm) + 1
        count = max(_LOGGED_MARGIN * int(np.diff(np.r_[0, restarts, len(at)]).max()), 1)
    depth = use.depth(rail)
    while (
        math.isfinite(depth)
        and _stay_rate(depth, count + 1, rhos, restart_after(count, use.confirm)) > use.chance
    ):
        if (count := math.ceil(count * _PATIENCE_GROWTH)) > MAX_TIMER:
            return 0
    return count
