"""Each check of a solved rule as a problem of its own, with its share of the budget."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from ...common.errors import InputError
from ...model.derived import Source
from ...model.folds import Blocks, cut_into_blocks
from ...model.logged import Logged, load_logs
from ...model.moments import class_moments, refuse_degenerate
from ...model.problem import Course, Problem, Question, Schedule, pose
from ...model.rows import Piece, Rows
from ...model.sensors import Sensor, sensor_of
from ...spec import tables, units
from ...spec.checks import MAX_BUDGET, MAX_TIMER, need
from ...spec.tables import Fault, Population, Rule, Spec, Stream
from ...theory.envelope import envelope_of
from ..over_time import UNKNOWN_NOISE
from ..selection import FEW_ROWS
from .signals import refuse_mixed_paces
from .traces import Traces

_FEWEST_BETWEEN = 10
"""Samples between a check's false alarms."""
_LEAST_UNLUCKY = 2
"""Standard errors by which a unit may learn its baseline wrongly, whatever the budget."""


@dataclass(frozen=True, eq=False)
class WantedCheck:
    name: str
    rule: Rule
    inputs: tuple[Source, ...]
    normal: Population | None
    fault: Fault | None

    @property
    def period(self) -> int:
        return max(source.period for source in self.inputs)


@dataclass(frozen=True, eq=False)
class Subproblem:
    problem: Problem
    blocks: Blocks | None


def wanted_checks(rule: Rule, watched: Sequence[Source]) -> Iterator[WantedCheck]:
    """A change either way, in any of the watched, is a check for each of them and each way."""
    normal, fault = rule.normal, rule.sized_fault
    if not (fault and fault.change):
        yield WantedCheck(rule.name, rule, tuple(watched), normal, fault)
        return
    sizes = np.resize(fault.change, len(watched)).tolist()
    for i, (source, size) in enumerate(zip(watched, sizes, strict=True)):
        stem = f"{rule.name}_{source.name}" if len(watched) > 1 else rule.name
        for way, shift in (("up", size), ("down", -size)):
            own = Fault(shift=[shift], over=fault.over)
            yield WantedCheck(f"{stem}_{way}", rule, (source,), normal and normal.of([i]), own)


def whole_problem(spec: Spec, wanted: WantedCheck, logged: Logged | None) -> Subproblem:
    """For a check that stands alone: the real sensors, the logs as they are, and all the budget."""
    sensors, blocks = tuple(source.signal for source in wanted.inputs), None
    if logged and not wanted.normal:
        blocks = cut_into_blocks(logged.rows, logged.account.hold, learns_fault=spec.learns_fault)
    if blocks and not spec.rule:
        pooled = class_moments(blocks.rows, sensors, fault=False)
        if blocks.rows.labelled:
            pooled += class_moments(blocks.rows, sensors, fault=True)
        refuse_degenerate(pooled, sensors)
    return _posed(spec, wanted, sensors, blocks, sharers=1, alone=True)


def shared_problem(
    spec: Spec, wanted: WantedCheck, sharers: int, traces: Traces | None, gate: str | None
) -> Subproblem:
    """For one of so many checks that share the budget, or for one on a signal."""
    inputs, pieces, blocks = wanted.inputs, None, None
    refuse_mixed_paces(inputs)
    if traces and not wanted.normal:
        pieces = traces.pieces(inputs, _relabelled(spec, wanted.rule), gate)
        if (rows := sum(len(piece.healthy) for piece in pieces)) < FEW_ROWS:
            raise InputError(
                f"the logs give it only {rows} healthy samples once its signals are ready"
                + (" and its when holds" if gate else "")
                + "; log for longer"
            )
        learns, hold = wanted.fault is None, max(piece.hold for piece in pieces)
        blocks = cut_into_blocks(Rows(tuple(pieces), learns), hold, learns_fault=learns)
    elif rate := next(
        (s.derived for i in inputs for s in i.lineage() if s.derived and s.derived.noise_lasts),
        None,
    ):
        raise InputError(
            f"the noise of a {rate.kind} ({rate.name}) lasts too long for normal to describe it; "
            "give healthy logs in data.files instead, or state the rule with above or below"
        )
    sensors = tuple(_unguarded(spec, wanted, i, pieces) for i in range(len(inputs)))
    return _posed(spec, wanted, sensors, blocks, sharers, alone=False)


def _posed(
    spec: Spec,
    wanted: WantedCheck,
    sensors: tuple[Sensor, ...],
    blocks: Blocks | None,
    sharers: int,
    *,
    alone: bool,
) -> Subproblem:
    schedule = _schedule(spec.stream, wanted, sharers, alone=alone) if spec.stream else None
    over = 1
    if schedule and wanted.fault:
        over = max(units.whole_samples(wanted.fault.over or 0, schedule.sample_rate), 1)
    signal = wanted.inputs[0].derived
    course = Course(over, *signal.fading) if signal else Course(over)
    question = Question(
        sensors, wanted.normal, wanted.fault, spec.decision, schedule, course, alone
    )
    return Subproblem(pose(question, blocks.rows if blocks else None), blocks)


def _relabelled(spec: Spec, rule: Rule) -> Rows | None:
    if not (rule.labels and spec.data):
        return None
    logged = load_logs(
        spec.model_copy(update={"data": spec.data.model_copy(update={"fault": rule.labels})})
    )
    return logged.rows if logged else None


def _schedule(stream: Stream, wanted: WantedCheck, sharers: int, *, alone: bool) -> Schedule:
    rule, rate, between = wanted.rule, stream.sample_rate / wanted.period, None
    if stream.false_alarms:
        between = units.samples_between(stream.false_alarms, stream.sample_rate)
        between *= sharers / wanted.period
        need(
            alone or _FEWEST_BETWEEN <= between <= MAX_BUDGET,
            f"its share of stream.false_alarms is one in {between:.3g} of its samples, and must "
            f"lie between one in {_FEWEST_BETWEEN} and one in {MAX_BUDGET:g}; change the budget",
        )

    def samples(time: str | float | None) -> int | None:
        return None if time is None else max(units.whole_samples(time, rate), 1)

    off_delay = samples(stream.off_delay if rule.off_delay is None else rule.off_delay)
    need(
        (off_delay or 0) <= MAX_TIMER, f"off_delay is {off_delay} samples; the limit is {MAX_TIMER}"
    )
    return Schedule(
        sample_rate=rate,
        between=between,
        budget=f"its share of {stream.false_alarms}" if sharers > 1 else stream.false_alarms or "",
        detect_within=stream.detect_within if rule.detect_within is None else rule.detect_within,
        filter=stream.filter,
        on_delay=samples(stream.on_delay),
        off_delay=off_delay,
        hysteresis=stream.hysteresis,
        autocorrelation=stream.autocorrelation,
        confirm=stream.confirming,
        stuck=stream.samples(stream.stuck) if alone else 0,
    )


def _unguarded(spec: Spec, wanted: WantedCheck, i: int, pieces: list[Piece] | None) -> Sensor:
    """An input as the check sees it. The alarm's guards have let it pass, so any code is valid."""
    source = wanted.inputs[i]
    signal, (offset, gain) = source.signal, source.signal.tolerance
    if (learner := source.derived) and learner.learning_samples:
        # Logs of many units show some of that error for themselves.
        logs = len(pieces) if pieces else 1
        errors = max(_unlucky(spec.stream, wanted) / logs, _LEAST_UNLUCKY) / math.cbrt(logs)
        offset += errors * _learning_error(spec, wanted, i, pieces, learner.learning_samples)
        gain += errors * learner.learning_gain_error
    changes = {
        "limit": None,
        "fault_side": None if wanted.fault and wanted.fault.shift else signal.stated.fault_side,
        "valid": signal.stated.valid or list(signal.bounds),
        "tolerance": tables.Tolerance.model_construct(offset=offset, gain=gain),
    }
    return sensor_of(signal.stated.model_copy(update=changes))


def _unlucky(stream: Stream | None, wanted: WantedCheck) -> float:
    """By how many standard errors a unit may learn both its level and its spread wrongly.

    A unit that learns worse still may alarm all the time, so it must be as rare as a false alarm.
    """
    if not (stream and stream.false_alarms):
        return 0.0
    between = units.samples_between(stream.false_alarms, stream.sample_rate) / wanted.period
    return -NormalDist().inv_cdf(1 / max(between, _FEWEST_BETWEEN)) / math.sqrt(2)


def _learning_error(
    spec: Spec, wanted: WantedCheck, i: int, pieces: list[Piece] | None, learn: int
) -> float:
    """The standard deviation of a mean over so many samples."""
    signal, normal = wanted.inputs[i].signal, wanted.normal
    if pieces:
        runs = [signal.value(run.codes[i]) for piece in pieces if len(run := piece.healthy)]
        envelope = envelope_of(runs, signal.step(0) / 2)
        return float(envelope.sigma[envelope.at(learn / pieces[0].hold)])
    assert normal and spec.stream
    rho = spec.stream.autocorrelation
    rho = UNKNOWN_NOISE[-1] if rho is None else rho
    return normal.sigma_of(i) * math.sqrt(min((1 + rho) / (1 - rho) / learn, 1))
