"""Each [[signal]] as its kind's object, fitted to the logs where it needs them."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...common.errors import InputError
from ...model.derived import Baseline, Derived, Difference, Rate, Rms, Source
from ...model.rows import Rows
from ...model.ruleset import RuleSet
from ...spec import blaming, units
from ...spec.rules import Member, Names
from ...spec.tables import Spec
from .forms import Wanted
from .residuals import fitted
from .traces import Tracer, Traces

_FAR = 6
"""Standard deviations of the logged readings, past which a learned level is unlike theirs."""
_FEW_UNITS, _UNKNOWN_SPREAD = 3, 0.5
"""With fewer logs, nothing is known of how units differ, so a level may be off by this share."""


def with_signals(front: RuleSet, names: Names, rows: Rows | None, tracer: Tracer) -> RuleSet:
    traces = Traces(front, rows, tracer) if rows else None
    for member in names.members:
        inputs = tuple(front.sources[name] for name in (*member.of, *member.context))
        if traces and not all(source.name in traces.front.sources for source in inputs):
            traces = replace(traces, front=front)
        with blaming(member.key):
            front = replace(
                front, signals=(*front.signals, _derived(front.spec, names, member, inputs, traces))
            )
    return front


def refuse_mixed_paces(inputs: tuple[Source, ...]) -> None:
    slowest = max(inputs, key=lambda source: source.period)
    for source in inputs:
        if slowest.period % source.period:
            raise InputError(
                f"{source.name} and {slowest.name} have windows that do not line up; make the "
                "longer a multiple of the shorter"
            )


def _derived(
    spec: Spec, names: Names, member: Member, inputs: tuple[Source, ...], traces: Traces | None
) -> Derived:
    assert spec.stream
    refuse_mixed_paces(inputs)
    table, rate, pace = member.table, spec.stream.sample_rate, max(s.period for s in inputs)
    if table.difference:
        return Difference(member.name, inputs, rate)
    if own := table.baseline:
        signal = Baseline(
            member.name, inputs, rate, units.whole_samples(own.learn, rate / pace), own.form
        )
        return replace(signal, usual=_usual(signal, traces)) if traces else signal
    if traces and (hold := max(piece.hold for piece in traces.rows.pieces)) > 1:
        raise InputError(
            f"the logs have one row for every {hold:.3g} samples, so they cannot show what the "
            "device would compute; log at its rate, or lower stream.sample_rate to theirs"
        )
    if over := table.rate or table.rms:
        kind = Rate if table.rate else Rms
        return kind(member.name, inputs, rate, units.whole_samples(over.over, rate / pace))
    if not traces:
        raise InputError("a residual is fitted to healthy logs; name them in data.files")
    wanted = list(_wanted(spec, names, member.name, pace))
    return fitted(member.name, inputs, rate, traces.pieces(inputs), wanted if all(wanted) else [])  # type: ignore[arg-type]


def _wanted(spec: Spec, names: Names, name: str, pace: int) -> Iterator[Wanted | None]:
    """None for each use that needs the whole departure, so that the residual may not follow."""
    assert spec.stream
    yield from (None for member in names.members if name in (*member.of, *member.context))
    rate = spec.stream.sample_rate
    for rule in spec.rule:
        watched, fault = names.resolve(rule.watch, ""), rule.fault
        if name not in watched:
            continue
        if not (fault and (fault.change or (fault.shift and len(watched) == 1))) or rule.normal:
            yield None
            continue
        sizes = np.resize(fault.change or fault.shift or [], len(watched))
        over = max(units.whole_samples(fault.over or 0, rate / pace), 1)
        between = (
            units.samples_between(spec.stream.false_alarms or "", rate) * len(spec.rule) / pace
        )
        for sign in (1, -1)[: 1 + bool(fault.change)]:
            yield Wanted(sign * float(sizes[watched.index(name)]), over, between)


def _usual(signal: Baseline, traces: Traces) -> tuple[float, float] | None:
    runs = [signal.of.signal.value(p.healthy.codes[0]) for p in traces.pieces(signal.inputs)]
    levels = [run[: signal.learn].mean() for run in runs if len(run)]
    if not levels:
        return None
    middle = float(np.mean(levels))
    reach = _FAR * np.concatenate(runs).std() * (1 + _FEW_UNITS / len(levels))
    reach = max(
        reach,
        _UNKNOWN_SPREAD * abs(middle) * (len(levels) < _FEW_UNITS),
        _FAR * signal.of.signal.step(middle),
    )
    if middle > 0 and (signal.form == "ratio" or isinstance(signal.of.derived, Rms)):
        # A size differs by factors, and one near 0 was learned from a machine at rest.
        return middle**2 / (middle + reach), middle + reach
    return middle - reach, middle + reach
