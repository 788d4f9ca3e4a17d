"""What the logs say of an alarm: counts through the compiled C, and honest intervals."""

import math
from collections import ChainMap
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from ..common.arrays import Mask
from ..common.errors import GoalError, InputError
from ..common.parallel import in_parallel
from ..model.answers import Level
from ..model.folds import Blocks, blocks_in
from ..model.problem import pose
from ..model.rows import Piece, Rows, errors_of, values_of
from ..theory import fits
from ..theory.intervals import share_interval
from ..theory.stakes import Stakes
from . import log_filters
from .budgets import within_budget
from .check import SolvedCheck
from .counts import Counts, count_rows, count_runs
from .over_time import OverTime
from .runner import Runner
from .search import at_stated_threshold
from .selection import FEW_ROWS

_PLAINLY = 0.005
"""Counts contradict a model if they would be this rare under it."""
_FACTOR, _DEVIATIONS = 2, 4
"""Or if they are off by this factor, and by so many standard deviations of independent rows."""
_SWEPT_ROWS = 200_000


@dataclass(frozen=True)
class Tally:
    total: Counts
    blocks: list[tuple[int, int, int, int]]
    """False alarms, normal rows, misses and fault rows in each block."""
    held_out: bool

    def interval(self, miss: bool, rho: float, risk: float = 0.05) -> tuple[float, float]:
        wrong, rows = np.array(self.blocks, dtype=float).T[2 * miss : 2 * miss + 2]
        return share_interval(wrong, rows, rho, risk)

    def cost_spread(self, stakes: Stakes, rho: float) -> tuple[float, float]:
        """How far below and above the counted cost the true one may lie."""
        total, weights = self.total, np.array([stakes.false_alarm_weight, stakes.miss_weight])
        rates = total.false_alarms / total.normal, total.misses / total.faulty
        ends = np.array([self.interval(miss, rho) for miss in (False, True)]).T
        below, above = np.linalg.norm((ends - rates) * weights, axis=1)
        return float(below), float(above)

    def contradicts(self, chance: float, miss: bool) -> bool:
        counts = self.total
        wrong, rows = (
            (counts.misses, counts.faulty) if miss else (counts.false_alarms, counts.normal)
        )
        if rows < FEW_ROWS:
            return rows > 0
        (low, high), (fewer, more) = (
            self.interval(miss, 0.0, _PLAINLY),
            sorted((wrong, chance * rows)),
        )
        far = more > _FACTOR * fewer and more - fewer > _DEVIATIONS * math.sqrt(more)
        return far or not low <= chance <= high


_Played = dict[Piece, tuple[Counts, Mask]]


def _played(runner: Runner, runs: list[Piece], alone: bool = False) -> _Played:
    answers = ((run, runner.play(run, alone=alone)) for run in runs)
    return {run: (count_rows(got, run), got.alarm) for run, got in answers}


def _tally(played: _Played, files: Rows, held_out: bool) -> Tally:
    """The stretches, in the order of the logs, are joined again so that no event counts twice."""
    total, blocks = sum((counts for counts, _ in played.values()), Counts()), []
    for run, (_, lit) in played.items():
        parts = run.split(blocks_in(run, len(files)))
        alarms = np.split(lit, np.cumsum(list(map(len, parts)))[:-1])
        for alarm, part in zip(alarms, parts, strict=True):
            false_alarms, misses = errors_of(alarm, part)
            blocks.append((false_alarms, int(np.count_nonzero(part.normal)), misses, part.faults))
    ends = np.cumsum([len(piece) for piece in files.pieces])[:-1]
    lit = np.concatenate([lit for _, lit in played.values()])
    labels = ([run.fault for run in played], [run.fault | run.normal for run in played])
    fault, known = (np.split(np.concatenate(masks), ends) for masks in labels)
    joined = (
        replace(p, fault=f, known=k) for p, f, k in zip(files.pieces, fault, known, strict=True)
    )
    return Tally(total + count_runs(np.split(lit, ends), list(joined)), blocks, held_out)


def tally(runner: Runner, files: Rows, *, alone: bool = False) -> Tally:
    return _tally(_played(runner, list(files.pieces), alone), files, held_out=False)


def log_tally(check: SolvedCheck[Runner], blocks: Blocks) -> Tally:
    """Held out where that can be. Healthy logs and budgets over time need every row to shape the
    design, and a log with a handful of faults has none to spare."""

    def held_out(fold: int) -> _Played:
        runs, compile = blocks.trained_on(fold), check.compile
        problem = pose(check.problem, blocks.without(fold))
        design = within_budget(problem, check.recipe, compile, Rows(tuple(runs), labelled=True))
        if check.model:
            model = OverTime(design, check.model.rhos)
            design = model.with_timing(
                log_filters.tuned(model, compile, check.outline, runs)
                if check.outline
                else model.timing(at_stated_threshold(model))
            )
        return _played(compile(replace(design, throwaway=True)), blocks.held_out(fold))

    if blocks.rows.labelled and not (check.choice and check.choice.setting):
        with suppress(InputError, GoalError):
            played = ChainMap(*in_parallel(held_out, blocks.folds))
            return _tally({run: played[run] for run, _ in blocks.runs}, blocks.files, held_out=True)
    return tally(check.compiled, blocks.files)


def bears_out(check: SolvedCheck[Runner], found: Tally) -> bool:
    """Whether the logs agree with what the Gaussian fit says of one reading."""
    if any(check.noise[i].drifts for i in check.recipe.active):
        return False
    normal, fault = check.compiled.outcomes
    chances = normal.of(Level.ALARM), fault.of(Level.ALARM, but=True)
    return not any(map(found.contradicts, chances, (False, True), strict=False))


def row_sweep(check: SolvedCheck[Runner], rows: Rows) -> fits.Sweep:
    solution = check.design.solution
    if solution.sweep:
        return solution.sweep
    sample = rows.thinned(_SWEPT_ROWS)
    return fits.sweep(solution.score(values_of(check.problem.signals, sample.codes)), sample.fault)
