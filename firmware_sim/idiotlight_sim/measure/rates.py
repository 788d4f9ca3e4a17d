"""How often the compiled routine gives each answer, under a Gaussian population."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from idiotlight_generator.common.arrays import Bytes, Codes, Floats, Mask
from idiotlight_generator.model.answers import Level
from idiotlight_generator.model.design import Design
from idiotlight_generator.model.rows import codes_of
from idiotlight_generator.model.signals import Channel
from idiotlight_generator.theory.gaussian import Gaussian
from idiotlight_generator.theory.sampling import mixture, moved, tilted

from ..backends.calls import Answers, Firmware, Flag, Op
from ..checks.inputs import flattened, is_exhaustive, over_all_inputs

Indices = NDArray[np.intp]
_OUTCOMES = 32
"""An outcome is level + 8 * flags."""
_MOST_NODES = 3e7
_SAMPLES = 1 << 18


@dataclass(frozen=True, eq=False)
class Outcomes:
    chances: Floats
    error: float = 0.0
    """The standard error of the chance of an alarm; 0 where every input was counted."""

    def of(
        self, level: Level | None = None, flag: Flag | None = None, *, but: bool = False
    ) -> float:
        """The chance of a level and a flag; with `but`, of any other level."""
        outcome = np.arange(_OUTCOMES)
        pick = np.full(_OUTCOMES, True) if level is None else (outcome % 8 == level) != but
        return min(float(self.chances[pick & (flag is None or outcome // 8 & flag != 0)].sum()), 1)


def outcomes(
    design: Design, firmware: Firmware, populations: Sequence[Gaussian], op: Op = Op.DECIDE
) -> list[Outcomes]:
    channels = design.channels
    if is_exhaustive(channels):
        grids = [_outer_nodes(channels, population) for population in populations]
        if all(grids):
            runs = _runs(channels, firmware, op)
            pairs = zip(populations, grids, strict=True)
            return [Outcomes(_integrate(channels[-1], p, g, runs)) for p, g in pairs if g]
    return [_estimate(design, firmware, population, op) for population in populations]


def _outcome(answers: Answers) -> Bytes:
    return np.asarray(answers.level + answers.flags * np.uint8(8))


def _runs(channels: Sequence[Channel], firmware: Firmware, op: Op) -> tuple[Indices, Bytes]:
    """Where, among all inputs in order, each run of one outcome starts. No run spans two rows."""
    width = 1 << channels[-1].sensor.bits

    def changes(slab: list[Codes]) -> tuple[Indices, Bytes, int]:
        outcome = _outcome(firmware.run(op, flattened(slab)))
        starts = np.r_[True, outcome[1:] != outcome[:-1]]
        starts[::width] = True
        return (at := np.flatnonzero(starts)), outcome[at], len(outcome)

    slabs = list(over_all_inputs(channels, changes))
    starts = np.concatenate([at + i * size for i, (at, _, size) in enumerate(slabs)])
    return starts, np.concatenate([outcome for _, outcome, _ in slabs])


def _axis(
    channel: Channel, population: Gaussian, i: int, reach: float
) -> tuple[Indices, Floats, Floats]:
    """Gauss-Legendre nodes on one sensor, on panels that never straddle two codes."""
    narrowest = 1 / float(np.linalg.norm(population.whitener[:, i]))
    low, high = population.mean[i] + reach * population.sigma[i] * np.array([-1, 1])
    edges = channel.value(np.arange(channel.lowest, channel.highest) + 0.5)
    even = np.linspace(low, high, int(min(2 * (high - low) / narrowest, _MOST_NODES)) + 2)
    cuts = np.union1d(even, edges[(edges > low) & (edges < high)])
    left, width = cuts[:-1], np.diff(cuts)
    nodes, weights = [], []
    for order, (fine, coarse) in zip((2, 3, 5), pairwise((0, 0.04, 0.15, math.inf)), strict=True):
        pick = (width > fine * narrowest) & (width <= coarse * narrowest)
        x, w = np.polynomial.legendre.leggauss(order)
        nodes.append((left[pick, None] + width[pick, None] * (x + 1) / 2).ravel())
        weights.append((width[pick, None] * w / 2).ravel())
    at = np.concatenate(nodes)
    return channel.code(at).astype(np.intp) - channel.lowest, at, np.concatenate(weights)


def _outer_nodes(
    channels: Sequence[Channel], population: Gaussian
) -> tuple[Indices, Floats, Floats] | None:
    """Nodes over all sensors but the last: their row, weight, and the last sensor's mean."""
    reach = 38.0 if len(channels) < 3 else 13.0
    rows, weights = np.zeros(1, np.intp), np.ones(1)
    white = np.zeros((1, 0))
    for i, channel in enumerate(channels[:-1]):
        cells, at, size = _axis(channel, population, i, reach)
        if len(rows) * len(at) > _MOST_NODES:
            return None
        given = population.mean[i] + white @ population.root[i, :i]
        z = (at - given[:, None]) / population.root[i, i]
        old, new = np.nonzero(z * z < reach**2 - (white**2).sum(axis=1, keepdims=True))
        z = z[old, new]
        density = np.exp(-z * z / 2) / (population.root[i, i] * math.sqrt(math.tau))
        rows, weights = (
            (rows[old] << channel.sensor.bits) + cells[new],
            weights[old] * size[new] * density,
        )
        white = np.column_stack([white[old], z])
    return rows, weights, population.mean[-1] + white @ population.root[-1, :-1]


def _integrate(
    last: Channel,
    population: Gaussian,
    nodes: tuple[Indices, Floats, Floats],
    runs: tuple[Indices, Bytes],
) -> Floats:
    from scipy.special import ndtr

    starts, outcome = runs
    row, column = starts >> last.sensor.bits, starts & (1 << last.sensor.bits) - 1
    begin = np.where(column == 0, -last.direction * np.inf, last.value(column + last.lowest - 0.5))
    end = np.where(np.roll(column, -1) == 0, last.direction * np.inf, np.roll(begin, -1))
    first = np.searchsorted(row, np.arange(row[-1] + 2))
    chances = np.zeros(_OUTCOMES)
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
        chances += np.bincount(outcome[run], mass * weights[node], _OUTCOMES)
    return np.asarray(chances / chances.sum())


def _estimate(design: Design, firmware: Firmware, population: Gaussian, op: Op) -> Outcomes:
    """Importance sampling; where it helps, of only the C's difference from the exact rule."""
    readings, weights = mixture(population, _proposals(design, population, op), _SAMPLES)
    outcome = _outcome(firmware.run(op, codes_of(design.channels, readings)))
    chances = np.bincount(outcome, weights, _OUTCOMES).astype(float)
    alarm: Mask = outcome % 8 == Level.ALARM if op != Op.FRESH else outcome // 8 == Flag.RULE
    rare_is_alarm = weights @ alarm < 0.5
    rare = alarm == rare_is_alarm
    trials = [(0.0, weights * rare)]
    if op != Op.FRESH:
        normal = population is design.problem.normal
        exact = design.solution.chances(normal)[0 if rare_is_alarm else 1]
        trials.append(
            (exact, weights * rare - weights * (design.solution.alarms(readings) == rare_is_alarm))
        )
    known, terms = min(
        trials, key=lambda trial: trial[1].var() if trial[0] + trial[1].sum() >= 0 else math.inf
    )
    chance = min(known + float(terms.sum()), 1.0)
    seen = np.bincount(outcome[rare], minlength=_OUTCOMES) > 0
    for group, share in ((seen, chance), (~seen, 1 - chance)):
        chances[group] *= share / (chances[group].sum() or 1.0)
    return Outcomes(chances, max(float(terms.std()) * math.sqrt(len(terms)), 1e-4 * chance))


def _proposals(design: Design, population: Gaussian, op: Op) -> list[Gaussian]:
    solution, guards = design.solution, design.main.guards
    form = solution.rule.form.spread(solution.recipe.active, design.problem.normal.mean)
    level = solution.rule.level
    if op == Op.FRESH and design.timing and len(solution.recipe.active) > 1:
        level = design.timing.filter.level
    proposals = [tilted(population, form, level)] * 3 if math.isfinite(level) else []
    if design.corner is not None:
        proposals.append(Gaussian(design.corner, population.cov))
    regions = (guards.limit, guards.invalid, design.screen.second if design.screen else ())
    edges = {
        (b.sensor, float(design.channels[b.sensor].value(b.code)))
        for r in regions
        for box in r
        for b in box
    }
    depth = {
        edge: abs(edge[1] - population.mean[edge[0]]) / population.sigma[edge[0]] for edge in edges
    }
    nearest = sorted(
        (edge for edge in edges if 2 < depth[edge] < 12), key=lambda edge: (depth[edge], edge)
    )
    return proposals + [moved(population, *edge) for edge in nearest[:6]]
