"""Each [[signal]] as its kind's object, fitted to the logs where it needs them."""

from dataclasses import replace
from functools import partial

import numpy as np

from ...common.errors import InputError
from ...model.alarm import Alarm
from ...model.derived import Source, kind_named
from ...model.derived.request import Request, Wanted
from ...model.rows import Rows
from ...spec import blaming, units
from ...spec.rules import Names
from ...spec.signals import Member
from ...spec.tables import Spec
from .traces import Tracer, Traces
from .users import any_runs


def with_signals(
    front: Alarm, spec: Spec, names: Names, rows: Rows | None, tracer: Tracer
) -> Alarm:
    traces = Traces(front, rows, tracer) if rows else None
    assert spec.stream
    for member in names.members:
        inputs = tuple(front.sources[name] for name in (*member.of, *member.context))
        runs = any_runs(front.users[member.name])
        gates = {gate for group in runs for gate in group} & {*front.sources}
        if traces and not {*member.of, *member.context, *gates} <= traces.front.sources.keys():
            traces = replace(traces, front=front)
        request = Request(
            member,
            inputs,
            spec.stream.sample_rate,
            logs=partial(traces.to_fit, inputs, runs) if traces else None,
            samples_per_row=max(piece.hold for piece in rows.pieces) if rows else 1,
            wanted=partial(_wanted, spec, names, member, max(s.period for s in inputs)),
            confirm=spec.stream.confirming,
            sensors=tuple(map(Source, front.sensors)),
        )
        with blaming(member.key):
            refuse_mixed_paces(inputs)
            signal = kind_named(member.table.kind).make(request)
        if signal.lasting and signal.lasting.name in names.taken:
            raise InputError(f"{member.key} needs the name {signal.lasting.name} too; rename that")
        front = replace(front, signals=(*front.signals, signal))
    return front


def refuse_mixed_paces(inputs: tuple[Source, ...]) -> None:
    slowest = max(inputs, key=lambda source: source.period)
    for source in inputs:
        if slowest.period % source.period:
            raise InputError(
                f"{source.name} and {slowest.name} have windows that do not line up; make the "
                "longer a multiple of the shorter"
            )


def _wanted(spec: Spec, names: Names, member: Member, pace: int) -> list[Wanted]:
    """Empty if another signal, or a solved rule with no fault in it alone, takes this one."""
    assert spec.stream
    if any(
        name in (*other.of, *other.context) for other in names.members for name in member.outputs
    ):
        return []
    rate, found = spec.stream.sample_rate, []
    for rule in spec.rule:
        watched, fault = names.resolve(rule.watch, ""), rule.sized_fault
        places = [i for i, name in enumerate(watched) if name in member.outputs]
        if rule.stated or not places:
            continue
        sized = fault and (fault.change or (fault.shift and len(watched) == 1))
        if not (sized or rule.sides) or rule.normal:
            return []
        between = (
            units.samples_between(spec.stream.false_alarms or "", rate) * len(spec.rule) / pace
        )
        if not fault:
            found += [Wanted(side, 0, between) for side in rule.sides]
            continue
        sizes = np.resize(fault.change or fault.shift or [], len(watched))
        over = max(units.whole_samples(fault.over or 0, rate / pace), 1)
        signs = (1, -1) if fault.change else (1,)
        found += [Wanted(sign * float(sizes[i]), over, between) for i in places for sign in signs]
    return found
