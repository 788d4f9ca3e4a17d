"""What the logs say of an alarm: counts through the compiled C, and honest intervals."""

import math
from collections import ChainMap
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from idiotlight_generator.common.arrays import Mask
from idiotlight_generator.common.errors import GoalError, InputError
from idiotlight_generator.common.parallel import in_parallel
from idiotlight_generator.model.folds import Blocks, blocks_in
from idiotlight_generator.model.problem import Problem
from idiotlight_generator.model.rows import Piece, Rows, errors_of, values_of
from idiotlight_generator.solve import log_filters as filters
from idiotlight_generator.solve.over_time import StreamModel
from idiotlight_generator.solve.search import at_cost_threshold
from idiotlight_generator.spec import units
from idiotlight_generator.theory import fits
from idiotlight_sim.backends.calls import Op
from idiotlight_sim.compiled import Compiled
from idiotlight_sim.measure.replay import Counts, count_rows, count_runs, play

from ..results import LogEvidence, Replayed, ThresholdRow
from .pipeline import Alarm, refitted

_Z95 = 2.09  # Student's t for about 20 blocks.


@dataclass(frozen=True)
class Tally:
    total: Counts
    blocks: list[tuple[int, int, int, int]]
    """False alarms, normal rows, misses and fault rows in each block."""
    held_out: bool = False

    def interval(self, miss: bool, rho: float, z: float = _Z95) -> tuple[float, float]:
        """Wilson's interval, on as many independent rows as the blocks' spread shows there are."""
        wrong, rows = np.array(self.blocks, dtype=float).T[2 * miss : 2 * miss + 2]
        rate, n, used = wrong.sum() / rows.sum(), rows.sum(), int((rows > 0).sum())
        variance = ((wrong - rate * rows) ** 2).sum() / n**2 * used / max(used - 1, 1)
        n = (
            min(n, rate * (1 - rate) / variance)
            if variance
            else max(n * (1 - rho) / (1 + rho), used)
        )
        centre, half = (
            rate + z * z / (2 * n),
            z * math.sqrt(rate * (1 - rate) / n + z * z / (4 * n * n)),
        )
        return max((centre - half) / (1 + z * z / n), 0.0) * (rate > 0), min(
            (centre + half) / (1 + z * z / n), 1.0
        )

    def contradicts(self, chance: float, miss: bool) -> bool:
        counts = self.total
        wrong, rows = (
            (counts.misses, counts.faulty) if miss else (counts.false_alarms, counts.normal)
        )
        if not rows:
            return False
        low, high = self.interval(miss, 0.0, 3.2)
        fewer, more = sorted((wrong, chance * rows))
        return not low <= chance <= high or (
            more > 2 * fewer and more - fewer > 4 * math.sqrt(more)
        )


@dataclass(frozen=True, eq=False)
class _Played:
    rows: Counts
    alarm: Mask


def _played(compiled: Compiled, run: Piece, op: Op | None = None) -> _Played:
    answers = play(compiled.host, run) if op is None else compiled.host.run(op, run.codes)
    return _Played(count_rows(answers, run.fault), answers.alarm)


def _tally(played: dict[Piece, _Played], files: Rows) -> Tally:
    """The stretches, in the order of the logs, are joined again so that no event counts twice."""
    total, blocks = sum((each.rows for each in played.values()), Counts()), []
    for run, each in played.items():
        cuts = (
            np.array_split(mask, blocks_in(run, len(files))) for mask in (each.alarm, run.fault)
        )
        for alarm, fault in zip(*cuts, strict=True):
            (false_alarms, misses), faults = errors_of(alarm, fault), int(np.count_nonzero(fault))
            blocks.append((false_alarms, len(fault) - faults, misses, faults))
    ends = np.cumsum([len(piece) for piece in files.pieces])[:-1]
    joined = [each.alarm for each in played.values()], [run.fault for run in played]
    by_file = (np.split(np.concatenate(masks), ends) for masks in joined)
    return Tally(sum(map(count_runs, *by_file), total), blocks)


def tally(compiled: Compiled, files: Rows, op: Op | None = None) -> Tally:
    return _tally({piece: _played(compiled, piece, op) for piece in files.pieces}, files)


def log_tally(alarm: Alarm, blocks: Blocks) -> Tally:
    """Held out where that can be. Healthy logs and budgets over time need every row to shape the
    design, and a log with a handful of faults has none to spare."""
    if blocks.rows.labelled and not (alarm.choice and alarm.choice.setting):
        with suppress(InputError, GoalError):
            return _held_out(alarm, blocks)
    return tally(alarm.compiled, blocks.files)


def _held_out(alarm: Alarm, blocks: Blocks) -> Tally:
    def held_out(fold: int | None) -> dict[Piece, _Played]:
        if fold is None:
            # An odd number of folds leaves a thread free for the model's side of the comparison.
            _ = alarm.compiled.outcomes
            return {}
        compiled = refitted(alarm, blocks.without(fold))
        if alarm.model:
            model = StreamModel(compiled.design, alarm.model.rho)
            if alarm.shape:
                compiled = Compiled(filters.tuned(model, alarm.shape, blocks.trained_on(fold)))
            else:
                compiled = Compiled(model.timed(at_cost_threshold(model)))
        return {run: _played(compiled, run) for run in blocks.held_out(fold)}

    played = ChainMap(*in_parallel(held_out, [None, *blocks.folds]))
    in_order = {run: played[run] for run, _ in blocks.runs}
    return replace(_tally(in_order, blocks.files), held_out=True)


def replayed(problem: Problem, counts: Counts, rows: Rows, *, healthy: bool = False) -> Replayed:
    """`healthy` says that rows without labels are known to be normal."""
    known = rows.labelled or healthy
    false_alarm = counts.false_alarms / counts.normal if known and counts.normal else None
    miss = counts.misses / counts.faulty if counts.faulty else None
    cost = at_prior = None
    if false_alarm is not None and miss is not None and problem.prior:
        at_prior = 1 - (1 - problem.prior) * false_alarm - problem.prior * miss
        if stakes := problem.stakes:
            asked = (
                counts.second_tests / counts.samples
                if problem.spec.decision.strategy == "triage"
                else 1
            )
            cost = stakes.expected(false_alarm, miss, problem.fees(asked))

    def labelled(value: int) -> int | None:
        return value if known else None

    return Replayed(
        counts.samples,
        true_alarms=labelled(counts.true_alarms),
        false_alarms=labelled(counts.false_alarms),
        misses=labelled(counts.misses),
        true_quiet=labelled(counts.true_quiet),
        sensitivity=None if miss is None else 1 - miss,
        specificity=None if false_alarm is None else 1 - false_alarm,
        accuracy=(counts.true_alarms + counts.true_quiet) / counts.samples if known else None,
        accuracy_at_prior=at_prior,
        cost=cost,
        alarms=counts.true_alarms + counts.false_alarms,
        onsets=counts.onsets,
        false_onsets=labelled(counts.false_onsets),
        events=labelled(counts.events),
        events_detected=labelled(counts.events_detected),
        mean_delay=counts.delay / counts.events_detected if counts.events_detected else None,
        second_tests=counts.second_tests,
        warnings=counts.warnings,
        sensor_faults=counts.sensor_faults,
        skipped=rows.skipped,
    )


def log_evidence(alarm: Alarm, blocks: Blocks, found: Tally) -> LogEvidence:
    problem, rows = alarm.problem, blocks.rows
    rho = max(0.0, *(alarm.noise[i].lag_one for i in alarm.recipe.active))
    counts = replayed(problem, found.total, rows, healthy=True)
    false_alarm = found.interval(False, rho)
    miss = found.interval(True, rho) if rows.labelled else None
    cost = None
    if (stakes := problem.stakes) and miss and counts.cost is not None:
        rates = (
            found.total.false_alarms / found.total.normal,
            found.total.misses / found.total.faulty,
        )
        low, high = (
            math.hypot(
                stakes.false_alarm_weight * (a - rates[0]), stakes.miss_weight * (b - rates[1])
            )
            for a, b in zip(false_alarm, miss, strict=True)
        )
        cost = counts.cost - low, counts.cost + high
    area, table = _threshold_table(alarm, rows) if rows.labelled else (None, [])
    held_out = found.held_out
    return LogEvidence(
        "held_out" if held_out else "replayed",
        f"held out by {blocks.method}"
        if held_out
        else "replayed on the rows that shaped the design",
        counts,
        false_alarm,
        miss,
        cost,
        _provable(alarm, found.total, false_alarm[1]),
        [finding for i in alarm.recipe.active for finding in alarm.noise[i].findings()],
        area,
        table,
    )


def poisson_interval(seen: int, one_sided: bool = False) -> tuple[float, float]:
    """The means that are compatible with a count, at 95%."""
    from scipy.special import gammaincinv

    tail = 0.05 if one_sided else 0.025
    return float(gammaincinv(seen, tail)) if seen else 0.0, float(gammaincinv(seen + 1, 1 - tail))


def _provable(alarm: Alarm, counts: Counts, highest: float) -> str:
    if not (stream := alarm.spec.stream):
        return (
            f"The logs alone show only that false alarms are below {highest:.2g} a reading (95%)."
        )
    seconds = counts.normal / stream.sample_rate
    most = poisson_interval(counts.false_onsets, one_sided=True)[1]
    return (
        f"{units.spoken(seconds)} of healthy logs with {counts.false_onsets} false onsets can "
        f"prove only that there are fewer than {most * units.YEAR / seconds:,.0f} a year (95%)."
    )


def row_sweep(alarm: Alarm, rows: Rows) -> fits.Sweep:
    solution = alarm.compiled.design.solution
    if solution.sweep:
        return solution.sweep
    sample = rows.thinned(200_000)
    return fits.sweep(solution.score(values_of(alarm.problem.channels, sample.codes)), sample.fault)


def _threshold_table(alarm: Alarm, rows: Rows) -> tuple[float, list[ThresholdRow]]:
    solution, stakes, sweep = (
        alarm.compiled.design.solution,
        alarm.problem.stakes,
        row_sweep(alarm, rows),
    )
    chosen = int(np.abs(sweep.levels - solution.rule.level).argmin())
    along = sweep.p_miss - sweep.p_false_alarm
    picks = {
        chosen,
        *np.searchsorted(
            along, along[chosen] + np.array([-0.3, -0.1, -0.03, 0.03, 0.1, 0.3])
        ).tolist(),
    }
    side = solution.lone_side
    return sweep.area, [
        ThresholdRow(
            solution.normal.mean[0] + side * sweep.levels[i] if side else sweep.levels[i],
            1 - sweep.p_miss[i],
            1 - sweep.p_false_alarm[i],
            stakes.expected(sweep.p_false_alarm[i], sweep.p_miss[i], alarm.problem.fees())
            if stakes
            else None,
            i == chosen,
        )
        for i in sorted(picks)
        if i < len(sweep.levels)
    ]
