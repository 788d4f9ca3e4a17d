"""Stated rules, and the sensors' limits, as checks."""

from collections.abc import Sequence

from ...common.errors import InputError
from ...model.alarm import Alarm, Bounds, Check
from ...model.derived import Source
from ...model.regions import Bound, Cells, Region
from ...model.signals import Signal
from ...spec import units
from ...spec.checks import MAX_TIMER, need
from ...spec.rules import LIMIT_RULE
from ...spec.tables import Rule, Stream

_DEFAULT_SAMPLES = 2
"""So that one glitch trips nothing."""


def stated_checks(
    front: Alarm, stream: Stream, rule: Rule, watched: Sequence[Source]
) -> list[Check]:
    """Each of the watched has a timer of its own."""
    return [
        Check(
            rule.name + (f"_{source.name}" if len(watched) > 1 else ""),
            (source,),
            _bounds(front, stream, rule, source),
        )
        for source in watched
    ]


def limit_check(stream: Stream) -> Check:
    """It takes as many samples to lift as to confirm, so that it does not flicker."""
    off_delay = max(stream.samples(stream.off_delay), stream.confirming)
    return Check(LIMIT_RULE, (), Bounds((), (), stream.confirming, off_delay))


def _past(signal: Signal, side: int, value: float, role: str) -> Region:
    position = float(signal.position(value))
    return ((Bound(signal, ">" if side * signal.direction > 0 else "<", position, role),),)


def _bounds(front: Alarm, stream: Stream, rule: Rule, source: Source) -> Bounds:
    signal, key = source.signal, f"rule.{rule.name}"
    valid = Cells.every([signal])
    for guard in front.guards:
        valid -= guard.invalid if guard.sensor is signal else ()
    given = [
        (s, role, at)
        for s, role, at in ((-1, "below", rule.below), (1, "above", rule.above))
        if at is not None
    ]
    past: Region = ()
    uncleared: Region = ()
    for (side, role, at), clear in zip(given, rule.clear or [at for *_, at in given], strict=True):
        for name, value in ((role, at), ("clear", clear)):
            if not (valid & (own := _past(signal, side, value, role)) and valid - own):
                low, high = sorted(signal.value(valid.ends(signal)))
                raise InputError(
                    f"{key}.{name} is {value:g}, but valid readings of {signal.name} go from "
                    f"{signal.show(low)} to {signal.show(high)}; move it between those, or widen "
                    "the sensor's range or valid"
                )
        past += _past(signal, side, at, role)
        uncleared += _past(signal, side, clear, role if clear == at else f"clear_{role}")
    need(valid - uncleared, f"{key} leaves no reading at which it clears; move its bounds apart")
    rate, times = stream.sample_rate / source.period, []
    off_delay = stream.off_delay if rule.off_delay is None else rule.off_delay
    for name, time, default in (
        ("for", rule.lasting, _DEFAULT_SAMPLES),
        ("off_delay", off_delay, 1),
    ):
        times.append(default if time is None else max(units.whole_samples(time, rate), 1))
        need(
            times[-1] <= MAX_TIMER, f"{key}.{name} is {times[-1]} samples; the limit is {MAX_TIMER}"
        )
    return Bounds(past, uncleared if (valid & uncleared) - past else (), *times)
