"""Stated rules, signals and guards, in plain words."""

from itertools import groupby

import numpy as np

from idiotlight_generator.model.alarm import Alarm, Rule
from idiotlight_generator.model.stated import Bounds
from idiotlight_generator.model.regions import Bound, Cells, Region, inside
from idiotlight_generator.spec import Spec, units
from idiotlight_generator.spec.rules import Names

from .cells import counted
from .describe import at_limits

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
    for check in rule.checks:
        test, rate = check.test, alarm.timers.sample_rate / check.period
        assert isinstance(test, Bounds)
        where = at_limits(alarm.limit)
        if check.inputs:
            where = f"{check.inputs[0].name} stays {_past(test.past)}"
        lasting = f"{units.spoken(test.samples / rate)} ({counted(test.samples, 'sample')})"
        sentences.append(f"It comes on when {where} for {lasting}.")
        for source in check.inputs:
            if (
                source.derived
                and source.derived.is_change
                and inside(test.past, {source.name: np.zeros(1, np.int32)})
            ):
                sentences.append("So a steady reading trips it; for a fall, the bound is negative.")
        if test.uncleared or test.off_delay > 1:
            back = _back(test.uncleared or test.past or alarm.limit)
            wait = f" for {units.spoken(test.off_delay / rate)}" if test.off_delay > 1 else ""
            sentences.append(f"It clears once that is back {back}{wait}.")
        if test.uncleared:
            sentences.append("Until then the time adds up, even with breaks.")
    return sentences


def opposite_sentences(rule: Rule) -> list[str]:
    return [
        f"It warns if {check.inputs[0].name} is {_past(check.opposite)}, as when a sensor has died."
        for check in rule.checks
        if check.opposite
    ]


def signal_sentences(spec: Spec, alarm: Alarm) -> dict[str, str]:
    """A group is described by its first."""
    pairs = zip(Names(spec).members, alarm.signals, strict=True)
    found = {}
    for name, group in groupby(pairs, key=lambda pair: pair[0].table.name):
        first, *others = (signal for _, signal in group)
        alike = f" Likewise {', '.join(each.name for each in others)}." if others else ""
        found[name] = f"{first.name} is {first.describe()}.{alike}"
    if waits := alarm.settling * any(signal.warm_up for signal in alarm.signals):
        assert alarm.timers
        found[name] += f" All is ready {units.spoken(waits / alarm.timers.sample_rate)} after init."
    return found


def guard_sentences(alarm: Alarm) -> list[str]:
    """Which readings show a sensor fault."""
    found, rate = [], alarm.timers.sample_rate if alarm.timers else 1.0
    for guard in alarm.guards:
        sensor, cells = guard.sensor, Cells.every([guard.sensor])
        ways = [_past(cells.needed(guard.invalid))]
        ways += [f"exactly {sensor.show_code(code)}" for code in sensor.missing]
        if guard.rail:
            ways.append(f"{_past(guard.rail)} for over {units.spoken(guard.patience / rate)}")
        if stuck := alarm.stuck(sensor):
            ways.append(f"on one code for over {units.spoken(stuck / rate)}")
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
        and not (sensor.stated.valid or sensor.missing)
        and not inside(
            (*guard.invalid, *guard.rail), {sensor.name: np.array([sensor.lowest, sensor.highest])}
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
        f"Past the end of its curve, {sensor.name} gives a sensor fault and no alarm; a limit "
        "would alarm there too."
        for guard in alarm.guards
        if not ((sensor := guard.sensor).linear or guard.limit)
        and any((sensor.name, bound.outward) in sides for (bound,) in guard.invalid)
    ]
