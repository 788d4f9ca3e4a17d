"""Stated rules, and the sensors' limits, as checks."""

import math
from collections.abc import Sequence
from dataclasses import replace

from ...common.errors import InputError
from ...model.alarm import Alarm, Check
from ...model.derived import Source
from ...model.regions import Bound, Cells, Region
from ...model.signals import Signal
from ...model.stated import Bounds, Curve
from ...model.timers import restart_after
from ...spec import units
from ...spec.checks import MAX_TIMER, need
from ...spec.formulas import Node
from ...spec.rules import LIMIT_RULE
from ...spec.tables import Rule, Stream

_DEFAULT_SAMPLES = 2
"""So that one glitch trips nothing."""
_LONGEST_DOSE = 1 << 23
"""Samples. Over more, what one of them adds to a 32-bit dose would be too coarse."""
_ROLES = {-1: "below", 1: "above"}


def stated_bounds(rule: Rule) -> dict[int, float]:
    """By side, 1 for high readings and -1 for low: where a stated rule starts to run."""
    if rule.curve:
        first, second = (reading for reading, _ in rule.curve[:2])
        return {1 if second > first else -1: first}
    return {side: at for side, at in ((-1, rule.below), (1, rule.above)) if at is not None}


def stated_checks(
    front: Alarm, stream: Stream, rule: Rule, watched: Sequence[Source], gate: str | None
) -> list[Check]:
    """Each of the watched has a timer of its own. A bound is on a signal that does not forget."""
    checks = [
        Check(
            rule.name + (f"_{source.name}" if len(watched) > 1 else ""),
            (source.lasting or source,),
            _test(front, stream, rule, source.lasting or source),
            place=place,
        )
        for place, source in enumerate(watched)
    ]
    if gate and (signal := front.sources[gate].derived) and signal.member.tree:
        for check in checks:
            _refuse_contrary_when(rule, check, signal.member.tree)
    return checks


def _refuse_contrary_when(rule: Rule, check: Check, when: Node) -> None:
    """If the `when` bounds what the rule watches, some reading must meet both."""
    assert isinstance(check.test, Bounds)
    signal = check.inputs[0].signal
    possible = Cells.every([signal]) & check.test.past
    for part in when.operands if when.operator == "and" else (when,):
        if (bound := part.bound) and bound[0] == signal.name and bound[1][0] in "<>":
            possible &= _past(signal, 1 if bound[1][0] == ">" else -1, bound[2], "when")
    need(
        possible,
        f"rule.{rule.name} can never trip: no reading of {signal.name} is past its bound while "
        f"its when ({when.text}) holds; change one of them",
    )


def limit_check(stream: Stream) -> Check:
    """It takes as many samples to lift as to confirm, so that it does not flicker."""
    off_delay = max(stream.samples(stream.off_delay), stream.confirming)
    restart = restart_after(stream.confirming, stream.confirming)
    return Check(LIMIT_RULE, (), Bounds((), (), stream.confirming, off_delay, restart))


def _past(signal: Signal, side: int, value: float, role: str) -> Region:
    position = float(signal.position(value))
    return ((Bound(signal, ">" if side * signal.direction > 0 else "<", position, role),),)


def _samples(time: str | float | None, rate: float, default: int, key: str, most: int) -> int:
    samples = default if time is None else max(units.whole_samples(time, rate), 1)
    need(samples <= most, f"{key} is {samples} samples; the limit is {most}")
    return samples


def _test(front: Alarm, stream: Stream, rule: Rule, source: Source) -> Bounds:
    valid = Cells.every([source.signal])
    for guard in front.guards:
        valid -= guard.invalid if guard.sensor is source.signal else ()
    time = stream.off_delay if rule.off_delay is None else rule.off_delay
    rate = stream.sample_rate / source.period
    off_delay = _samples(time, rate, 1, f"rule.{rule.name}.off_delay", MAX_TIMER)
    if rule.curve:
        curve = _curve(rule, source, valid, rate, off_delay)
        # A sample that cools by more than the mildest one heats could hide a fault.
        restart = restart_after(curve.samples, stream.confirming)
        return replace(curve, restart=restart) if curve.cool < curve.samples else curve
    samples = _samples(rule.lasting, rate, _DEFAULT_SAMPLES, f"rule.{rule.name}.for", MAX_TIMER)
    past, uncleared = _regions(rule, source.signal, valid)
    _refuse_out_of_reach(rule, source, samples)
    restart = restart_after(samples, stream.confirming)
    return Bounds(past, uncleared, samples, max(off_delay, restart), restart)


def _refuse_outside(key: str, value: float, signal: Signal, valid: Cells, past: Region) -> None:
    if not (valid & past and valid - past):
        low, high = sorted(signal.value(valid.ends(signal)))
        raise InputError(
            f"{key} is {value:g}, but valid readings of {signal.name} go from {signal.show(low)} "
            f"to {signal.show(high)}; move it between those, or widen the sensor's range or valid"
        )


def _regions(rule: Rule, signal: Signal, valid: Cells) -> tuple[Region, Region]:
    """Where the timer runs; and where it only runs back, if there is such a place."""
    key, given = f"rule.{rule.name}", stated_bounds(rule)
    past: Region = ()
    uncleared: Region = ()
    for (side, at), clear in zip(given.items(), rule.clear or given.values(), strict=True):
        role = _ROLES[side]
        for name, value in ((role, at), ("clear", clear)):
            _refuse_outside(f"{key}.{name}", value, signal, valid, _past(signal, side, value, role))
        past += _past(signal, side, at, role)
        uncleared += _past(signal, side, clear, role if clear == at else f"clear_{role}")
    need(valid - uncleared, f"{key} leaves no reading at which it clears; move its bounds apart")
    return past, uncleared if (valid & uncleared) - past else ()


def _refuse_out_of_reach(rule: Rule, source: Source, samples: int) -> None:
    if not (derived := source.derived):
        return
    (low, high), fastest = derived.reach, math.inf
    if derived.is_change:
        # Over any time, a rate adds up to no more than the whole range of its input.
        seconds = samples * source.period / derived.sample_rate
        fastest = abs(derived.of.span * derived.of.gain) / seconds
    for side, at in stated_bounds(rule).items():
        if at >= high if side > 0 else at <= low:
            raise InputError(
                f"rule.{rule.name}.{_ROLES[side]} is {at:g}, but valid readings of {source.name} "
                f"go from {source.signal.show(low)} to {source.signal.show(high)}; move it between "
                "those"
            )
        if side * at >= fastest:
            raise InputError(
                f"rule.{rule.name} can never trip: within its sensors' ranges, {source.name} "
                f"cannot stay {_ROLES[side]} {source.signal.show(side * fastest)} for "
                f"{derived.spoken(samples * source.period / derived.pace)}, and "
                f"{_ROLES[side]} is {at:g}; check its unit, move it, or shorten for"
            )


def _curve(rule: Rule, source: Source, valid: Cells, rate: float, off_delay: int) -> Curve:
    assert rule.curve
    signal, key, (side,) = source.signal, f"rule.{rule.name}", stated_bounds(rule)
    outward, points, starts = side * signal.direction, list[tuple[int, int]](), list[Region]()
    for reading, time in rule.curve:
        # A steady reading at a point gives the nearest code, which must have that point's time.
        code: float = round(float(signal.position(reading)))
        starts.append(((Bound(signal, ">=" if outward > 0 else "<=", code, _ROLES[side]),),))
        _refuse_outside(f"a reading of {key}.curve", reading, signal, valid, starts[-1])
        if not (signal.linear or points):
            code -= outward / 2  # The C's value of the code may be a little short.
        whole = round(source.whole(float(signal.value(code))))
        need(
            not points or whole != points[-1][0],
            f"two readings of {key}.curve are the same code of {signal.name}; move them apart",
        )
        points.append((whole, _samples(time, rate, 1, f"a time of {key}.curve", _LONGEST_DOSE)))
    _refuse_out_of_reach(rule, source, points[-1][1])
    cool = _samples(rule.cool, rate, points[0][1], f"{key}.cool", _LONGEST_DOSE)
    return Curve(starts[0], (), points[0][1], off_delay, points=tuple(points), cool=cool)
