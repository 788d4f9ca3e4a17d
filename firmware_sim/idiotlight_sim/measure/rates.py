"""How often the compiled routine gives each answer, under a Gaussian population."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
lazy from scipy.special import ndtr

from idiotlight_generator.common.arrays import Bytes, Codes, Floats, Mask
from idiotlight_generator.model.answers import Level
from idiotlight_generator.model.design import Design
from idiotlight_generator.model.rows import codes_of
from idiotlight_generator.model.sensors import Sensor
from idiotlight_generator.solve.runner import OUTCOMES, Flag, Outcomes
from idiotlight_generator.theory.gaussian import Gaussian
from idiotlight_generator.theory.sampling import mixture, moved, tilted

from ..backends.calls import Firmware, Op
from ..checks.inputs import flattened, is_exhaustive, over_all_inputs

Indices = NDArray[np.intp]
_MOST_NODES = 3e7
_SAMPLES = 1 << 18
_REACH, _REACH_OF_THREE = 38.0, 13.0
"""Standard deviations to integrate over: until a density underflows, or as far as time allows."""
_PANELS = {2: 0.04, 3: 0.15, 5: math.inf}
"""How many nodes serve a panel up to so many standard deviations wide."""
_LEAST_ERROR = 1e-4
"""Of an estimated chance."""
_EDGE_DEPTHS, _MOST_EDGES = (2, 12), 6
"""Extra samples go to the nearest guards that lie between so many standard deviations out."""


def outcomes(
    design: Design, firmware: Firmware, populations: Sequence[Gaussian], op: Op
) -> list[Outcomes]:
    sensors = design.sensors
    if is_exhaustive(sensors):
        grids = [_outer_nodes(sensors, population) for population in populations]
        if all(grids):
            runs = _runs(sensors, firmware, op)
            pairs = zip(populations, grids, strict=True)
            return [Outcomes(_integrate(sensors[-1], p, g, runs)) for p, g in pairs if g]
    return [_estimate(design, firmware, population, op) for population in populations]


def _runs(sensors: Sequence[Sensor], firmware: Firmware, op: Op) -> tuple[Indices, Bytes]:
    """Where, among all inputs in order, each run of one outcome starts. No run spans two rows."""
    width = 1 << sensors[-1].bits

    def changes(slab: list[Codes]) -> tuple[Indices, Bytes, int]:
        outcome = firmware.run(op, flattened(slab)).outcome
        starts = np.r_[True, outcome[1:] != outcome[:-1]]
        starts[::width] = True
        return (at := np.flatnonzero(starts)), outcome[at], len(outcome)

    slabs = list(over_all_inputs(sensors, changes))
    starts = np.concatenate([at + i * size for i, (at, _, size) in enumerate(slabs)])
    return starts, np.concatenate([outcome for _, outcome, _ in slabs])


def _axis(
    sensor: Sensor, population: Gaussian, i: int, reach: float
) -> tuple[Indices, Floats, Floats]:
    """Gauss-Legendre nodes on one sensor, on panels that never straddle two codes."""
    narrowest = 1 / float(np.linalg.norm(population.whitener[:, i]))
    low, high = population.mean[i] + reach * population.sigma[i] * np.array([-1, 1])
    edges = sensor.value(np.arange(sensor.lowest, sensor.highest) + 0.5)
    even = np.linspace(low, high, int(min(2 * (high - low) / narrowest, _MOST_NODES)) + 2)
    cuts = np.union1d(even, edges[(edges > low) & (edges < high)])
    left, width = cuts[:-1], np.diff(cuts)
    nodes, weights = [], []
    for order, (fine, coarse) in zip(_PANELS, pairwise((0, *_PANELS.values())), strict=True):
        pick = (width > fine * narrowest) & (width <= coarse * narrowest)
        x, w = np.polynomial.legendre.leggauss(order)
        nodes.append((left[pick, None] + width[pick, None] * (x + 1) / 2).ravel())
        weights.append((width[pick, None] * w / 2).ravel())
    at = np.concatenate(nodes)
    return sensor.code(at).astype(np.intp) - sensor.lowest, at, np.concatenate(weights)


def _outer_nodes(
    sensors: Sequence[Sensor], population: Gaussian
) -> tuple[Indices, Floats, Floats] | None:
    """Nodes over all sensors but the last: their row, weight, and the last sensor's mean."""
    reach = _REACH if len(sensors) < 3 else _REACH_OF_THREE
    rows, weights = np.zeros(1, np.intp), np.ones(1)
    white = np.zeros((1, 0))
    for i, sensor in enumerate(sensors[:-1]):
        cells, at, size = _axis(sensor, population, i, reach)
        if len(rows) * len(at) > _MOST_NODES:
            return None
        given = population.mean[i] + white @ population.root[i, :i]
        z = (at - given[:, None]) / population.root[i, i]
        old, new = np.nonzero(z * z < reach**2 - (white**2).sum(axis=1, keepdims=True))
        z = z[old, new]
        density = np.exp(-z * z / 2) / (population.root[i, i] * math.sqrt(math.tau))
        rows, weights = (
            (rows[old] << sensor.bits) + cells[new],
            weights[old] * size[new] * density,
        )
        white = np.column_stack([white[old], z])
    return rows, weights, population.mean[-1] + white @ population.root[-1, :-1]


def _integrate(
    last: Sensor,
    population: Gaussian,
    nodes: tuple[Indices, Floats, Floats],
    runs: tuple[Indices, Bytes],
) -> Floats:
    starts, outcome = runs
    row, column = starts >> last.bits, starts & (1 << last.bits) - 1
    begin = np.where(column == 0, -last.direction * np.inf, last.value(column + last.lowest - 0.5))
    end = np.where(np.roll(column, -1) == 0, last.direction * np.inf, np.roll(begin, -1))
    first = np.searchsorted(row, np.arange(row[-1] + 2))
    chances = np.zeros(OUTCOMES)
    for start in range(0, len(nodes[0]), 1 << 16):
        part = slice(start, start + (1 << 16))
        rows, weights, means = nodes[0][part], nodes[1][part], nodes[2][part]
        counts = first[rows + 1] - first[rows]
        node = np.repeat(np.arange(len(rows)), counts)
        run = np.arange(len(node)) + np.repeat(first[rows] - np.cumsum(counts) + counts, counts)
        a, b = ((edge[run] - means[node]) / population.root[-1, -1] for edge in (begin, end))
        # Take each run from the nearer tail, so that tiny chances keep their digits.
        flip = np.where(np.minimum(a, b) > 0, -1.0, 1.0)
        mass = np.abs(ndtr(flip * a) - ndtr(flip * b))
        chances += np.bincount(outcome[run], mass * weights[node], OUTCOMES)
    return np.asarray(chances / chances.sum())


def _estimate(design: Design, firmware: Firmware, population: Gaussian, op: Op) -> Outcomes:
    """Importance sampling; where it helps, of only the C's difference from the exact rule."""
    readings, weights = mixture(population, _proposals(design, population, op), _SAMPLES)
    outcome = firmware.run(op, codes_of(design.sensors, readings)).outcome
    chances = np.bincount(outcome, weights, OUTCOMES).astype(float)
    alarm: Mask = outcome % 8 == Level.ALARM if op != Op.FRESH else outcome // 8 == Flag.RULE
    rare_is_alarm = weights @ alarm < 0.5
    rare = alarm == rare_is_alarm
    trials = [(0.0, weights * rare)]
    normal = population is design.problem.normal
    if op != Op.FRESH and (normal or population is design.problem.fault):
        exact = design.solution.chances(normal)[0 if rare_is_alarm else 1]
        trials.append(
            (
                exact,
                weights * rare - weights * (design.solution.alarms(readings) == rare_is_alarm),
            )
        )
    known, terms = min(
        trials, key=lambda trial: trial[1].var() if trial[0] + trial[1].sum() >= 0 else math.inf
    )
    chance = min(known + float(terms.sum()), 1.0)
    seen = np.bincount(outcome[rare], minlength=OUTCOMES) > 0
    for group, share in ((seen, chance), (~seen, 1 - chance)):
        chances[group] *= share / (chances[group].sum() or 1.0)
    return Outcomes(chances, max(float(terms.std()) * math.sqrt(len(terms)), _LEAST_ERROR * chance))


def _proposals(design: Design, population: Gaussian, op: Op) -> list[Gaussian]:
    solution = design.solution
    form = solution.boundary.form.spread(solution.recipe.active, design.problem.normal.mean)
    threshold = solution.boundary.threshold
    if op == Op.FRESH and design.timing and len(solution.recipe.active) > 1:
        threshold = design.timing.filter.threshold
    proposals = [tilted(population, form, threshold)] * 3 if math.isfinite(threshold) else []
    regions = [
        design.limit,
        *(guard.invalid for guard in design.guards),
        *(s.asks for s in design.stages),
    ]
    signals = design.problem.signals
    edges = {(signals.index(b.signal), b.edge) for region in regions for box in region for b in box}
    depths = sorted((abs(at - population.mean[i]) / population.sigma[i], i, at) for i, at in edges)
    nearest = [(i, at) for depth, i, at in depths if _EDGE_DEPTHS[0] < depth < _EDGE_DEPTHS[1]]
    return (
        proposals
        + design.at_corner(population)
        + [moved(population, *edge) for edge in nearest[:_MOST_EDGES]]
    )
