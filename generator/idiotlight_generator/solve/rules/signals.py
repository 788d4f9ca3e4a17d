"""Each [[signal]] as its kind's object, fitted to the logs where it needs them."""

from dataclasses import replace
from functools import partial

import numpy as np

from ...common.errors import InputError
from ...model.alarm import Alarm
from ...model.derived import Source, kind_named
from ...model.derived.gate import GateSignal
from ...model.derived.request import Request, Wanted
from ...model.derived.source import Readings
from ...model.guards import ALWAYS
from ...model.rows import Rows
from ...spec import blaming, units
from ...spec.rules import Names
from ...spec.signals import Member
from ...spec.tables import Rule, Spec
from ...theory.gaussian import Gaussian
from .stated import stated_bounds
from .traces import Tracer, Traces
from .users import any_runs

_SWITCH_NOISE = 1e-3
"""Too little ever to flip one, but a covariance needs some."""
_INSIDE, _INSIDE_CODES = 0.2, 64
"""A typical value is short of a bound by this share of it, and by at least so many codes."""


def with_signals(
    front: Alarm, spec: Spec, names: Names, rows: Rows | None, tracer: Tracer
) -> Alarm:
    traces = Traces(front, rows, tracer) if rows else None
    assert spec.stream
    for member in names.members:
        inputs = tuple(front.sources[name] for name in (*member.of, *member.context))
        runs = any_runs(front.users[member.name])
        # A `when` that reads this signal cannot say which rows it is fitted to.
        gates = {gate for group in runs for gate in group}
        runs, gates = (runs, gates) if gates <= front.sources.keys() else (ALWAYS, set())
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
        front = replace(front, signals=(*front.signals, signal))
    for rule in spec.rule:
        for name in names.resolve(rule.watch, ""):
            _refuse_unreachable(front.sources[name], rule)
    return replace(front, typical=_typical(front, spec, names, logged=rows is not None))


def _refuse_unreachable(source: Source, rule: Rule) -> None:
    """A bound that is outside the signal's codes too is refused with the rule's other checks."""
    if not source.derived:
        return
    (low, high), (lowest, highest) = source.derived.reach, source.signal.bounds
    for key, at, side in (("above", rule.above, 1), ("below", rule.below, -1)):
        if at is not None and lowest < at < highest and (at >= high if side > 0 else at <= low):
            raise InputError(
                f"rule.{rule.name}.{key} is {at:g}, but valid readings of {source.name} go from "
                f"{source.signal.show(low)} to {source.signal.show(high)}; move it between those"
            )


def _typical(front: Alarm, spec: Spec, names: Names, logged: bool) -> Gaussian:
    """Readings at which switches rest, gates are open, and no computed value is past its bound."""
    sensors, mean, cov = front.sensors, front.typical.mean, front.typical.cov.copy()
    readings = {sensor.name: np.array([at]) for sensor, at in zip(sensors, mean, strict=True)}
    for i, sensor in enumerate(sensors):
        if sensor.is_switch:
            readings[sensor.name], cov[i, i] = np.rint(readings[sensor.name]), _SWITCH_NOISE**2
    # The first rule has the last word, where two gates exclude one another.
    for signal in reversed(front.signals):
        if isinstance(signal, GateSignal):
            signal.force(readings, np.ones(1, bool))
    for rule in () if logged else spec.rule:
        for name in names.resolve(rule.watch, ""):
            _move_inside(front.sources[name], rule, readings)
    return Gaussian(np.array([readings[sensor.name][0] for sensor in sensors]), cov)


def _move_inside(source: Source, rule: Rule, readings: Readings) -> None:
    if not (source.derived and source.derived.knows_level):
        return
    below, above = map(stated_bounds(rule).get, (-1, 1))
    level, step = source.level(readings), source.signal.step(0)
    low, high = -np.inf if below is None else below, np.inf if above is None else above
    if edges := [abs(edge) for edge in (below, above) if edge is not None]:
        margin = min(max(_INSIDE * max(edges), _INSIDE_CODES * step), (high - low) / 2)
        source.push(readings, np.clip(level, low + margin, high - margin) - level)


def refuse_mixed_paces(inputs: tuple[Source, ...]) -> None:
    slowest = max(inputs, key=lambda source: source.period)
    for source in inputs:
        if slowest.period % source.period:
            raise InputError(
                f"{source.name} and {slowest.name} have windows that do not line up; make the "
                "longer a multiple of the shorter"
            )


def _wanted(spec: Spec, names: Names, member: Member, pace: int) -> list[Wanted]:
    """Empty if another signal, or a rule that states no fault in it alone, takes this one."""
    assert spec.stream
    if any(
        name in (*other.of, *other.context) for other in names.members for name in member.outputs
    ):
        return []
    rate, found = spec.stream.sample_rate, []
    for rule in spec.rule:
        watched, fault = names.resolve(rule.watch, ""), rule.fault
        if not (places := [i for i, name in enumerate(watched) if name in member.outputs]):
            continue
        if not (fault and (fault.change or (fault.shift and len(watched) == 1))) or rule.normal:
            return []
        sizes = np.resize(fault.change or fault.shift or [], len(watched))
        over = max(units.whole_samples(fault.over or 0, rate / pace), 1)
        between = (
            units.samples_between(spec.stream.false_alarms or "", rate) * len(spec.rule) / pace
        )
        signs = (1, -1) if fault.change else (1,)
        found += [Wanted(sign * float(sizes[i]), over, between) for i in places for sign in signs]
    return found
