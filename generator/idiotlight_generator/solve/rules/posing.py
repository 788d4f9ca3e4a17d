"""Poses each check of a solved rule as an alarm by itself, so that there is one solver."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...common.errors import InputError
from ...model.derived import Baseline, Rate, Residual, Source
from ...model.folds import Blocks
from ...model.logged import Logged
from ...model.problem import blocks_of, load_logs
from ...model.rows import Piece, Rows
from ...spec import tables, units
from ...spec.checks import MAX_BUDGET, check_stream
from ...spec.tables import Fault, Population, Rule, RuleSpec, Spec
from ...theory.envelope import envelope_of
from ..over_time import UNKNOWN_NOISE
from ..selection import FEW_ROWS
from .signals import refuse_mixed_paces
from .traces import Traces

_FEWEST_BETWEEN = 10
"""Samples between a check's false alarms."""
_UNLUCKY = 2
"""The budget holds for a unit that learns its baseline so many standard errors wrongly. Logs show
some of that error for themselves, so with n of them this is divided by the cube root of n."""


@dataclass(frozen=True, eq=False)
class Question:
    """One check to solve."""

    name: str
    rule: Rule
    inputs: tuple[Source, ...]
    normal: Population | None
    fault: Fault | None


def questions(rule: Rule, watched: Sequence[Source]) -> Iterator[Question]:
    """A change either way, in any of the watched, is a check for each of them and each way."""
    normal, fault = rule.normal, rule.fault
    if not (fault and fault.change):
        yield Question(rule.name, rule, tuple(watched), normal, fault)
        return
    for i, (source, size) in enumerate(
        zip(watched, np.resize(fault.change, len(watched)), strict=True)
    ):
        own = normal and Population(mean=(normal.mean or [])[i : i + 1], sigma=[normal.sigma_of(i)])
        for way, sign in (("up", 1), ("down", -1)):
            name = rule.name + f"_{source.name}" * (len(watched) > 1) + f"_{way}"
            yield Question(
                name, rule, (source,), own, Fault(shift=[sign * float(size)], over=fault.over)
            )


def posed(
    spec: Spec, question: Question, sharers: int, logged: Logged | None, traces: Traces | None
) -> tuple[RuleSpec, Blocks | None]:
    """`sharers` is how many checks share the budget."""
    inputs, pieces, labelled = question.inputs, None, question.fault is None
    refuse_mixed_paces(inputs)
    if traces and not question.normal:
        pieces = traces.pieces(inputs, _relabelled(spec, question.rule))
        if (rows := sum(len(piece.healthy) for piece in pieces)) < FEW_ROWS:
            raise InputError(
                f"the logs give it only {rows} healthy samples once its signals are ready; "
                "log for longer"
            )
    elif rate := next(
        (s for i in inputs for s in i.lineage() if isinstance(s.derived, Rate)), None
    ):
        raise InputError(
            f"the noise of a rate ({rate.name}) lasts too long for normal to describe it; give "
            "healthy logs in data.files instead, or state the rule with above or below"
        )
    signal = inputs[0].derived
    lags = signal.shipped if isinstance(signal, Residual) else None
    own = RuleSpec.model_construct(
        name=spec.name,
        target=spec.target,
        sensor=[_as_sensor(spec, question, i, pieces) for i in range(len(inputs))],
        normal=question.normal,
        fault=question.fault,
        data=spec.data if pieces else None,
        stream=_stream(spec, question, sharers),
        kept=lags.kept if lags else 1.0,
        memory=lags.memory if lags else 1.0,
    )
    own._path = Path(f"rule.{question.rule.name}")
    if not (logged and pieces):
        return own, None
    return own, blocks_of(Logged(own, Rows(tuple(pieces), labelled), logged.account))


def _relabelled(spec: Spec, rule: Rule) -> Rows | None:
    if not (rule.labels and spec.data):
        return None
    logged = load_logs(
        spec.model_copy(update={"data": spec.data.model_copy(update={"fault": rule.labels})})
    )
    return logged.rows if logged else None


def _stream(spec: Spec, question: Question, sharers: int) -> tables.Stream:
    """The rule set has the sensors' checks, the latch and the start-up."""
    stream, rule = spec.stream, question.rule
    assert stream and stream.false_alarms
    period = max(source.period for source in question.inputs)
    between = units.samples_between(stream.false_alarms, stream.sample_rate) * sharers / period
    if not _FEWEST_BETWEEN <= between <= MAX_BUDGET:
        raise InputError(
            f"its share of stream.false_alarms is one in {between:.3g} of its samples, and must "
            f"lie between one in {_FEWEST_BETWEEN} and one in {MAX_BUDGET:g}; change the budget"
        )
    changes: dict[str, object] = {
        "sample_rate": stream.sample_rate / period,
        "false_alarms": f"1/{between:.9g} samples",
        "latch": False,
        "persist": False,
        "stuck": None,
        "startup": 0.0,
    }
    for key in ("off_delay", "detect_within"):
        changes |= {} if getattr(rule, key) is None else {key: getattr(rule, key)}
    check_stream(own := stream.model_copy(update=changes))
    return own


def _as_sensor(spec: Spec, question: Question, i: int, pieces: list[Piece] | None) -> tables.Sensor:
    source = question.inputs[i]
    signal, (offset, gain) = source.signal, source.signal.tolerance
    if isinstance(baseline := source.derived, Baseline):
        errors = _UNLUCKY / math.cbrt(len(pieces) if pieces else 1)
        offset += errors * _learning_error(spec, question, i, pieces, baseline.learn)
        gain += errors / math.sqrt(2 * baseline.learn) * (baseline.form == "sigmas")
    changes = {
        "limit": None,
        "fault_side": None if question.fault and question.fault.shift else signal.stated.fault_side,
        "valid": signal.stated.valid or list(signal.bounds),
        "tolerance": tables.Tolerance.model_construct(offset=offset, gain=gain),
    }
    return signal.stated.model_copy(update=changes)


def _learning_error(
    spec: Spec, question: Question, i: int, pieces: list[Piece] | None, learn: int
) -> float:
    """The standard deviation of a mean over so many samples."""
    signal, normal = question.inputs[i].signal, question.normal
    if pieces:
        runs = [signal.value(run.codes[i]) for piece in pieces if len(run := piece.healthy)]
        envelope = envelope_of(runs, signal.step(0) / 2)
        return float(envelope.sigma[envelope.at(learn / pieces[0].hold)])
    assert normal and spec.stream
    rho = spec.stream.autocorrelation
    rho = UNKNOWN_NOISE[-1] if rho is None else rho
    return normal.sigma_of(i) * math.sqrt(min((1 + rho) / (1 - rho) / learn, 1))
