"""Counts on logs, as results."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from idiotlight_generator.model.alarm import Alarm
from idiotlight_generator.model.design import Design
from idiotlight_generator.model.folds import Blocks
from idiotlight_generator.model.logged import Account, Logged
from idiotlight_generator.model.rows import Rows
from idiotlight_generator.solve.counts import Counts, count
from idiotlight_generator.solve.rules.counts import count_rule
from idiotlight_generator.solve.rules.traces import Traces
from idiotlight_generator.solve.runner import Answers
from idiotlight_generator.solve.validation import Tally, row_sweep
from idiotlight_generator.spec import units
from idiotlight_generator.theory.intervals import poisson_interval

from ..results import LogEvidence, Replayed, ThresholdRow
from .making import CompiledCheck, Made

_NEIGHBOURS = np.array([-0.3, -0.1, -0.03, 0.03, 0.1, 0.3])
"""Thresholds are shown beside the chosen one where misses less false alarms differ by these."""


def replayed(made: Made, answers: Sequence[Answers], logged: Logged, *, healthy: bool) -> Replayed:
    """`healthy` says that rows without labels are known to be normal."""
    alarm, rows, known = made.alarm, logged.rows, healthy or logged.rows.labelled
    if all(rule.gate for rule in alarm.rules):
        # Rows on which no rule runs prove nothing.
        traces = Traces(alarm, rows, lambda _: made.compiled.traces)
        runs = traces.opened(tuple((rule.gate,) for rule in alarm.rules))
        answers = [
            Answers(*(column[own] for column in vars(got).values()))
            for got, own in zip(answers, runs, strict=True)
        ]
        pieces = zip(rows.pieces, runs, strict=True)
        rows = replace(rows, pieces=tuple(replace(p[own], resumes=p.resumes) for p, own in pieces))
    total = _counted(alarm.sole, count(answers, rows.pieces), rows, logged.account, healthy)
    by_rule = {r.name: count_rule(r.bit, answers, rows.pieces, known) for r in alarm.named_rules}
    return replace(total, rules=by_rule)


def _counted(
    design: Design | None, counts: Counts, rows: Rows, account: Account, healthy: bool
) -> Replayed:
    known = rows.labelled or healthy
    false_alarm = counts.false_alarms / counts.normal if known and counts.normal else None
    miss = counts.misses / counts.faulty if counts.faulty else None
    cost = at_prior = None
    if (
        false_alarm is not None
        and miss is not None
        and design
        and (problem := design.problem).prior
    ):
        at_prior = 1 - (1 - problem.prior) * false_alarm - problem.prior * miss
        if stakes := problem.stakes:
            cost = stakes.expected(
                false_alarm, miss, design.fees(counts.second_tests / max(counts.samples, 1))
            )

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
        accuracy=(counts.true_alarms + counts.true_quiet) / counts.samples
        if known and counts.samples
        else None,
        accuracy_at_prior=at_prior,
        cost=cost,
        alarms=counts.true_alarms + counts.false_alarms,
        onsets=counts.onsets,
        false_onsets=labelled(counts.false_onsets),
        events=labelled(counts.events),
        events_detected=labelled(counts.events_detected),
        events_already_lit=labelled(counts.events_already_lit),
        mean_delay=counts.mean_delay,
        second_tests=counts.second_tests,
        warnings=counts.warnings,
        sensor_faults=counts.sensor_faults,
        skipped=sum(account.skipped.values()),
        invalid=sum(int(piece.lost.sum()) for piece in rows.pieces if piece.lost is not None),
        unlabelled=len(rows) - counts.samples,
        assumed_healthy=healthy and not rows.labelled,
    )


def first_alarms(alarm: Alarm, answers: Sequence[Answers], rows: Rows) -> dict[str, str]:
    found, before = dict[str, str](), 0
    for answer, piece in zip(answers, rows.pieces, strict=True):
        before *= piece.resumes
        if piece.name not in found and answer.alarm.any():
            row = before + int(answer.alarm.argmax()) + 1
            found[piece.name] = (
                units.spoken(row * piece.hold / alarm.timers.sample_rate)
                if alarm.timers
                else f"row {row:,}"
            )
        before += len(piece)
    return found


def log_evidence(
    check: CompiledCheck, blocks: Blocks, found: Tally, account: Account | None
) -> LogEvidence:
    problem, rows = check.problem, blocks.rows
    rho = max(0.0, *(check.noise[i].lag_one for i in check.recipe.active))
    counts = _counted(check.design, found.total, blocks.files, account or Account(), True)
    false_alarm = found.interval(False, rho)
    miss = found.interval(True, rho) if rows.labelled else None
    cost = None
    if (stakes := problem.stakes) and miss and counts.cost is not None:
        low, high = found.cost_spread(stakes, rho)
        cost = counts.cost - low, counts.cost + high
    area, table = _threshold_table(check, rows) if rows.labelled else (None, [])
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
        _provable(check, found.total, false_alarm[1]),
        [finding for i in check.recipe.active for finding in check.noise[i].findings()],
        area,
        table,
    )


def _provable(check: CompiledCheck, counts: Counts, highest: float) -> str:
    if not (stream := check.problem.schedule):
        return (
            f"The logs alone show only that false alarms are below {highest:.2g} a reading (95%)."
        )
    assert check.blocks
    seconds = counts.normal * check.blocks.hold / stream.sample_rate
    most = poisson_interval(counts.false_onsets, one_sided=True)[1]
    return (
        f"{units.spoken(seconds)} of healthy logs with {counts.false_onsets} false onsets can "
        f"prove only that there are fewer than {most * units.YEAR / seconds:,.0f} a year (95%)."
    )


def _threshold_table(check: CompiledCheck, rows: Rows) -> tuple[float, list[ThresholdRow]]:
    solution, stakes, sweep = (
        check.design.solution,
        check.problem.stakes,
        row_sweep(check, rows),
    )
    chosen = int(np.abs(sweep.thresholds - solution.boundary.threshold).argmin())
    along = sweep.p_miss - sweep.p_false_alarm
    picks = {
        chosen,
        *np.searchsorted(along, along[chosen] + _NEIGHBOURS).tolist(),
    }
    side = solution.lone_side
    return sweep.area, [
        ThresholdRow(
            solution.normal.mean[0] + side * sweep.thresholds[i] if side else sweep.thresholds[i],
            1 - sweep.p_miss[i],
            1 - sweep.p_false_alarm[i],
            stakes.expected(sweep.p_false_alarm[i], sweep.p_miss[i], check.problem.fees())
            if stakes
            else None,
            i == chosen,
        )
        for i in sorted(picks)
        if i < len(sweep.thresholds)
    ]
