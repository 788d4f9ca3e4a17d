"""Mean run lengths from Markov chains, on unit normal noise with lag-1 correlation."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from ..common.arrays import Floats
from .gaussian import Gaussian, Interval, complement

LONGEST = 1e30
"""Stands for any longer wait."""
UNMEASURABLE = 1e17
"""Samples between false alarms beyond which neither the chains nor splitting can be trusted."""

_UNIT = Gaussian(np.zeros(1), np.eye(1))
_NEVER, _ALWAYS = 1e-22, 1e-12
"""Chances of a sample in the intervals, and outside them, too small for the chain to resolve."""
_PANEL = np.polynomial.legendre.leggauss(5)
_WIDEST_PANEL, _PANEL_STEPS = 0.7, 2.5
"""A panel spans at most so much of z, and so many standard deviations of one step of the noise."""
_REACH, _PAST_EDGE = 5.5, 2.5
"""Nodes go this far out, or this far past an edge that lies farther."""
_PROMISE_ROWS = 64
_STENCIL = 6
_COARSEST = 0.9
"""Noise more correlated than this is followed in strides of several samples."""
_INDEPENDENT = 0.05
"""A correlation this small moves no run length by more than the chain's own error."""
_FINE = np.arange(-6, 9, 0.02), 72
"""The z and the number of states for independent noise, where only the state is followed."""
_JOINT_REACH, _JOINT_SPACING, _JOINT_STATES = (-4.2, 7.0), 0.36, 32
"""The same where z is followed too. These keep the system to about a thousand unknowns."""


@dataclass(frozen=True, eq=False)
class RunLength:
    mean: float
    """Samples to the first alarm, from a fresh state."""
    states: Floats
    z: Floats
    promise: Floats
    """For each filter state and z: the share by which being there shortens the wait."""


def _kernel(z: Floats, weights: Floats, rho: float) -> Floats:
    """From each node to each node, with the steady state as a last row."""
    exponent = np.vstack([(z - rho * z[:, None]) ** 2 / (1 - rho * rho), z * z])
    moves = weights * np.exp((exponent.min(axis=1, keepdims=True) - exponent) / 2)
    return np.asarray(moves / moves.sum(axis=1, keepdims=True))


def _solve(moves: Floats, alarms: Floats, time: Floats | float = 1.0) -> tuple[float, Floats]:
    """`moves` has a last row for the fresh state, and no column for it.

    The unknowns are the alarm rate and each state's wait relative to a fresh one. Solving for the
    waits themselves would lose a digit for each factor of ten in the run length.
    """
    system = np.empty((len(moves), len(moves)))
    np.negative(moves, out=system[:, :-1])
    system[np.diag_indices(len(moves) - 1)] += 1
    system[:, -1] = time
    solution = np.linalg.solve(system, alarms)
    return 1 / max(float(solution[-1]), 1 / LONGEST), np.asarray(solution[:-1], dtype=float)


def in_a_row(above: Sequence[Interval], count: int, rho: float, restart: int = 1) -> RunLength:
    """The alarm comes when `count` samples lie in the intervals, with no break of `restart`
    samples in a row between them."""
    quiet = complement(above)
    if (p := _UNIT.mass(above)) < _NEVER or _UNIT.mass(quiet) < _ALWAYS:
        return RunLength(count if p > 0.5 else LONGEST, np.zeros(2), np.zeros(1), np.zeros((2, 1)))
    (z_low, w_low), (z_high, w_high) = _nodes(quiet, rho), _nodes(above, rho)
    moves = _kernel(np.r_[z_low, z_high], np.r_[w_low, w_high], rho)
    low = len(z_low)
    outside = np.r_[:low, len(moves) - 1]
    enter, stay, leave = moves[outside, low:], moves[low:-1, low:], moves[low:-1, :low]
    # A shorter break leads back into the intervals, and costs only its time.
    whole_break, short_breaks = _geometric(moves[:low, :low], restart - 1)
    paused = leave @ short_breaks
    stay, leave = stay + paused @ moves[:low, low:], leave @ whole_break
    power, powers = _geometric(stay, count - 1)
    visits = enter @ powers
    mean, _ = _solve(
        moves[outside, :low] + visits @ leave,
        enter @ power.sum(axis=1),
        1 + visits @ (1 + paused.sum(axis=1)),
    )
    stride = -(-count // _PROMISE_ROWS)
    hop, chances = np.linalg.matrix_power(stay, stride), [np.ones(len(stay))]
    for _ in range(count // stride):
        chances.append(hop @ chances[-1])
    runs = count - stride * np.arange(len(chances), dtype=float)
    promise = np.array(chances[::-1]) * (runs[::-1, None] > 0)
    return RunLength(mean, runs[::-1], z_high, promise)


def _nodes(intervals: Sequence[Interval], rho: float) -> tuple[Floats, Floats]:
    nodes, weights = _PANEL
    width = min(_WIDEST_PANEL, _PANEL_STEPS * math.sqrt(1 - rho * rho))
    z, w = [], []
    for low, high in intervals:
        low, high = (
            max(low, min(high - _PAST_EDGE, -_REACH)),
            min(high, max(low + _PAST_EDGE, _REACH)),
        )
        for a, b in pairwise(np.linspace(low, high, 1 + math.ceil((high - low) / width))):
            z.append(a + (b - a) * (nodes + 1) / 2)
            w.append((b - a) * weights)
    return np.concatenate(z), np.concatenate(w)


def _geometric(matrix: Floats, count: int) -> tuple[Floats, Floats]:
    """matrix^count, and the sum of all its lower powers."""
    power, powers = np.eye(len(matrix)), np.zeros_like(matrix)
    for bit in f"{count:b}":
        powers, power = powers + power @ powers, power @ power
        if bit == "1":
            powers, power = powers + power, power @ matrix
    return power, powers


def accumulated(
    update: Callable[[Floats, Floats, float], Floats],
    start: float,
    ends: tuple[float, float],
    rho: float,
    crowding: float = 1e-6,
) -> RunLength:
    """For a state that moves to update(state, z, samples), and alarms at the higher of `ends`.

    The state is followed on a grid that is e^crowding times finer at the alarm than at its foot.
    """
    stride = math.log(_COARSEST) / math.log(rho) if rho > _COARSEST else 1.0
    rho, independent = min(rho, _COARSEST), abs(rho) < _INDEPENDENT
    joint = np.arange(*_JOINT_REACH, min(_JOINT_SPACING, math.sqrt(1 - rho * rho))), _JOINT_STATES
    (z, count), (lowest, top) = _FINE if independent else joint, ends
    shares = np.log1p(np.linspace(0, 1, count) * math.expm1(crowding)) / crowding
    states = lowest + (top - lowest) * shares
    now, spacing = np.r_[states, start][:, None], z[1] - z[0]
    least, middle, most = (update(now, z + side * spacing / 2, stride) for side in (-1, 0, 1))
    size = 1e-9 * (top - lowest)
    trips = np.clip((most - top + size) / np.maximum(most - least, size / 2), 0, 1)
    shares = np.clip((middle - lowest) / (top - lowest), 0, 1)
    shares = np.expm1(shares * crowding) / math.expm1(crowding)
    cells, weights = _interpolation(count, shares * (count - 1))
    weights *= 1 - trips
    cells += len(states) * np.arange(len(now))[:, None]
    if independent:
        chance = np.exp(-z * z / 2) / np.exp(-z * z / 2).sum()
        sums = np.bincount(cells.ravel(), (weights * chance).ravel(), len(now) * len(states))
        mean, promise = _solve(sums.reshape(len(now), -1).astype(float), trips @ chance)
        return RunLength(mean, states, np.zeros(1), promise[:, None])
    spread: Floats = np.zeros((len(now) * len(states), len(z)))
    spread[cells, np.arange(len(z))] = weights
    spread = spread.reshape(len(now), len(states), len(z))
    kernel = _kernel(z, np.ones(len(z)), rho)
    moves = (kernel[:-1, None] * spread[:-1, None]).reshape(count * len(z), -1)
    fresh = (kernel[-1] * spread[-1]).ravel()
    alarms = np.r_[(trips[:-1] @ kernel[:-1].T).ravel(), trips[-1] @ kernel[-1]]
    mean, promise = _solve(np.vstack([moves, fresh]), alarms)
    return RunLength(max(mean - 0.5, 0.5) * stride + 0.5, states, z, promise.reshape(-1, len(z)))


def _interpolation(count: int, x: Floats) -> tuple[NDArray[np.intp], Floats]:
    """Lagrange points and weights on the grid 0..count-1.

    Two points would blur the state, and an odd number lets a sawtooth swamp the rare alarms.
    """
    first = np.clip(x.astype(np.intp) + 1 - _STENCIL // 2, 0, count - _STENCIL)
    gaps = [x - first - k for k in range(_STENCIL)]
    weights = np.ones((_STENCIL, *x.shape))
    for j, weight in enumerate(weights):
        weight /= math.prod(j - k for k in range(_STENCIL) if k != j)
        for gap in gaps[:j] + gaps[j + 1 :]:
            weight *= gap
    return first + np.arange(_STENCIL)[:, None, None], weights
