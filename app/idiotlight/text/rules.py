"""Stated rules, signals and guards, in plain words."""

from collections.abc import Iterator
from itertools import groupby

import numpy as np

from idiotlight_generator.model.alarm import Alarm, Check, Rule
from idiotlight_generator.model.derived import Source
from idiotlight_generator.model.guards import ALWAYS, CLIP_WEIGHT, Gates
from idiotlight_generator.model.regions import Bound, Cells, Region, inside
from idiotlight_generator.model.stated import Bounds, Curve
from idiotlight_generator.spec import units

from .cells import counted
from .describe import at_limits

_LISTED = 3
_SLOW_RATE = 0.1
"""Units a second, below which a rate is also given for each minute."""


def _side(bound: Bound) -> str:
    return "above" if bound.outward * bound.signal.direction > 0 else "below"


def _edge(bound: Bound) -> str:
    """As the C has it: the last code that is not past."""
    signal, code = bound.signal, bound.first - bound.outward
    if signal.unit.endswith("/s") and 0 < abs(value := float(signal.value(code))) < _SLOW_RATE:
        return f"{signal.show_code(code)} ({60 * value:.3g} {signal.unit[:-1]}min)"
    return signal.show_code(code)


def _past(region: Region) -> str:
    return " or ".join(f"{_side(bound)} {_edge(bound)}" for (bound,) in region)


def _back(region: Region) -> str:
    """The same codes, from the other side."""
    return " and ".join(
        f"{'up' if _side(bound) == 'below' else 'down'} to {_edge(bound)}" for (bound,) in region
    )


def stated_sentences(alarm: Alarm, rule: Rule) -> list[str]:
    assert alarm.timers
    sentences = []
    # The checks of a long list are alike, and the first speaks for them.
    described = rule.checks[:1] if len(rule.checks) > _LISTED else rule.checks
    for check in described:
        test, rate = check.test, alarm.timers.sample_rate / check.period
        assert isinstance(test, Bounds)
        if not isinstance(test, Curve):
            where = at_limits(alarm.limit)
            if check.inputs:
                where = f"{check.inputs[0].name} stays {_past(test.past)}"
            lasting = f"{units.spoken(test.samples / rate)} ({counted(test.samples, 'sample')})"
            sentences.append(f"It trips when {where} for {lasting}.")
        sentences += _remarks(check, rate)
    if others := [check.inputs[0].name for check in rule.checks[len(described) :]]:
        sentences.append(f"Likewise {', '.join(others)}.")
    return sentences


def stated_remarks(alarm: Alarm, rule: Rule) -> list[str]:
    """What a bound and its time do not say."""
    assert alarm.timers
    return list(_remarks(rule.checks[0], alarm.timers.sample_rate / rule.checks[0].period))


def _remarks(check: Check, rate: float) -> Iterator[str]:
    test = check.test
    assert isinstance(test, Bounds)
    if isinstance(test, Curve):
        yield from _curve_sentences(check.inputs[0], test, rate)
    for source in check.inputs:
        at_rest = {source.name: np.zeros(1, np.int32)}
        if source.derived and source.derived.is_change and inside(test.past, at_rest):
            yield "A steady reading trips it; for a fall, the bound is negative."
    if test.uncleared:
        wait = f" for {units.spoken(test.off_delay / rate)}" if test.off_delay > 1 else ""
        yield f"It clears once {check.inputs[0].name} is back {_back(test.uncleared)}{wait}."
        yield "Between that and its bound, the timer runs back."


def timer_sentences(alarm: Alarm, rule: Rule, start: str) -> list[str]:
    """Of the timers that were solved from logs: one sentence, or none if it has none."""
    assert alarm.timers
    rate, parts = alarm.timers.sample_rate, []
    timers = [(check, check.test) for check in rule.checks if isinstance(check.test, Bounds)]
    for name, own in groupby(timers, key=lambda pair: pair[0].inputs[0].name):
        ways = (f"{_past(t.past)} for {units.spoken(t.samples * c.period / rate)}" for c, t in own)
        parts.append(f"when {name} stays {', or '.join(ways)}")
    return [f"{start} {'; or '.join(parts)}."] if parts else []


def _curve_sentences(source: Source, curve: Curve, rate: float) -> list[str]:
    *first, last = (
        f"{units.spoken(samples / rate)} at {source.show_whole(whole)}"
        for whole, samples in curve.points
    )
    return [
        f"It trips when {source.name} has been {', '.join(first)}, or {last} or worse.",
        f"Exposures add up to a dose. Short of {source.show_whole(curve.points[0][0])}, "
        f"a full dose runs back in {units.spoken(curve.cool / rate)}. "
        "The rule clears after a tenth of that.",
    ]


def gate_sentences(alarm: Alarm, rule: Rule) -> list[str]:
    gate = alarm.sources[rule.gate].derived if rule.gate else None
    if not gate:
        return []
    dose = " Its dose does not cool otherwise." if isinstance(rule.checks[0].test, Curve) else ""
    return [f"It runs only while {gate.describe()}.{dose}"]


def opposite_sentences(rule: Rule) -> list[str]:
    return [
        f"The level is WARNING if {check.inputs[0].name} is {_past(check.opposite)}, as when "
        "a sensor has died."
        for check in rule.checks
        if check.opposite
    ]


def signal_sentences(alarm: Alarm) -> dict[str, str]:
    """A group is described by its first."""
    found, shown = {}, [signal for signal in alarm.signals if not signal.hidden]
    for name, group in groupby(shown, key=lambda signal: signal.member.table.name):
        first, *others = group
        alike = f" Likewise {', '.join(each.name for each in others)}." if others else ""
        found[name] = f"{first.name} is {first.describe()}.{alike}"
    if any(signal.warm_up for signal in shown) and (waits := alarm.settling):
        assert alarm.timers
        found[name] += f" All is ready {units.spoken(waits / alarm.timers.sample_rate)} after init."
    return found


def _while(gates: Gates) -> str:
    return "" if gates == ALWAYS else " while its rules run"


def guard_sentences(alarm: Alarm) -> list[str]:
    """Which readings show a sensor fault."""
    found, rate = [], alarm.timers.sample_rate if alarm.timers else 1.0
    for guard in alarm.guards:
        sensor, cells = guard.sensor, Cells.every([guard.sensor])
        ways = [_past(cells.needed(guard.invalid))]
        ways += [f"exactly {sensor.show_code(code)}" for code in sensor.missing]
        if guard.window:
            ways.append(f"{_past(guard.rail)} in over one sample in {CLIP_WEIGHT + 1}")
        else:
            lasting = f"for over {units.spoken(guard.patience / rate)}"
            for counts, rails in groupby(guard.rails, key=lambda rail: rail.counts):
                where = _past(tuple((rail.bound,) for rail in rails))
                ways.append(f"{where} {lasting}{_while(counts)}")
        if stuck := alarm.stuck(sensor):
            flat = alarm.flats[sensor.name]
            but = ", unless it rests at 0 or a rail" if flat.resting else ""
            ways.append(
                f"on one code for over {units.spoken(stuck / rate)}{_while(flat.counts)}{but}"
            )
        if text := " or ".join(filter(None, ways)):
            found.append(f"{sensor.name} is {text}")
    return found


def unguarded(alarm: Alarm) -> list[str]:
    """The sensors of stated rules for which a broken wire can give a valid reading."""
    stated = (check for check in alarm.checks if isinstance(check.test, Bounds))
    watched = {source.name for check in stated for source in check.inputs}
    return [
        sensor.name
        for guard in alarm.guards
        if (sensor := guard.sensor).name in watched
        and not (sensor.stated.valid or sensor.missing or sensor.is_switch)
        and not inside(
            guard.invalid, {sensor.name: np.array([sensor.lowest, sensor.highest], np.int32)}
        ).all()
    ]


def cut_off_sentences(alarm: Alarm) -> list[str]:
    """Of sensors whose curve ends on the side where a stated rule alarms."""
    checks = (check for rule in alarm.rules if not rule.warns for check in rule.checks)
    sides = {
        (bound.signal.name, bound.outward)
        for check in checks
        if isinstance(check.test, Bounds)
        for (bound,) in check.test.past
    }
    return [
        f"Past the end of its range, {sensor.name} gives a sensor fault and no alarm; a limit "
        "would alarm there too."
        for guard in alarm.guards
        if not ((sensor := guard.sensor).linear or guard.limit)
        and any((sensor.name, bound.outward) in sides for (bound,) in guard.invalid)
    ]
