"""An alarm with [[rule]], in plain words."""

from collections.abc import Iterator
from itertools import groupby

import numpy as np

from idiotlight_generator.model.derived import Rate
from idiotlight_generator.model.regions import Bound, Cells, Region, inside
from idiotlight_generator.model.ruleset import Bounds, NamedRule, RuleSet
from idiotlight_generator.spec import units
from idiotlight_generator.spec.rules import Names

from ..results import RuleFigures, SolvedRules
from .cells import percent
from .describe import at_limits
from .verdict import assumes, counted, lit_on_logs, often, read_sentences, rightly

_DESCRIBED_CHECKS = 2
"""A change has a check for each way. The second gets a sentence; more are left to --details."""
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


def stated_sentences(design: RuleSet, rule: NamedRule) -> list[str]:
    assert design.timers
    sentences = []
    for check in rule.checks:
        test, rate = check.test, design.timers.sample_rate / check.period
        assert isinstance(test, Bounds)
        where = at_limits(design.limit)
        if check.inputs:
            where = f"{check.inputs[0].name} stays {_past(test.past)}"
        lasting = f"{units.spoken(test.samples / rate)} ({counted(test.samples, 'sample')})"
        sentences.append(f"It comes on when {where} for {lasting}.")
        for source in check.inputs:
            if isinstance(source.derived, Rate) and inside(
                test.past, {source.name: np.zeros(1, np.int32)}
            ):
                sentences.append("So a steady reading trips it; for a fall, the bound is negative.")
        if test.uncleared or test.off_delay > 1:
            back = _back(test.uncleared or test.past or design.limit)
            wait = f" for {units.spoken(test.off_delay / rate)}" * (test.off_delay > 1)
            sentences.append(f"It clears once that is back {back}{wait}.")
        if test.uncleared:
            sentences.append("Until then the time adds up, even with breaks.")
    return sentences


def contrary_sentences(rule: NamedRule) -> list[str]:
    return [
        f"It warns if {check.inputs[0].name} is {_past(check.contrary)}, as when a sensor has died."
        for check in rule.checks
        if check.contrary
    ]


def signal_sentences(design: RuleSet) -> dict[str, str]:
    """A group is described by its first."""
    pairs = zip(Names(design.spec).members, design.signals, strict=True)
    found = {}
    for name, group in groupby(pairs, key=lambda pair: pair[0].table.name):
        first, *others = (signal for _, signal in group)
        alike = f" Likewise {', '.join(each.name for each in others)}." * bool(others)
        found[name] = f"{first.name} is {first.describe()}.{alike}"
    if waits := design.settling * any(signal.warm_up for signal in design.signals):
        assert design.timers
        found[name] += (
            f" All is ready {units.spoken(waits / design.timers.sample_rate)} after init."
        )
    return found


def guard_sentences(design: RuleSet) -> list[str]:
    """Which readings show a sensor fault."""
    assert design.timers
    found, rate = [], design.timers.sample_rate
    for guard in design.guards:
        sensor, cells = guard.sensor, Cells.every([guard.sensor])
        ways = [_past(cells.needed(guard.invalid))]
        ways += [f"exactly {sensor.show_code(code)}" for code in sensor.missing]
        if guard.rail:
            ways.append(f"{_past(guard.rail)} for over {units.spoken(guard.patience / rate)}")
        if stuck := design.stuck(sensor):
            ways.append(f"on one code for over {units.spoken(stuck / rate)}")
        if text := " or ".join(filter(None, ways)):
            found.append(f"{sensor.name} is {text}")
    return found


def unguarded(design: RuleSet) -> list[str]:
    """The sensors of stated rules for which a broken wire can give a valid reading."""
    stated = (check for check in design.checks if isinstance(check.test, Bounds))
    watched = {source.name for check in stated for source in check.inputs}
    return [
        sensor.name
        for guard in design.guards
        if (sensor := guard.sensor).name in watched
        and not (sensor.stated.valid or sensor.missing)
        and not inside(
            (*guard.invalid, *guard.rail), {sensor.name: np.array([sensor.lowest, sensor.highest])}
        ).all()
    ]


def cut_off_sentences(design: RuleSet) -> list[str]:
    """Of sensors whose curve ends on the side where a stated rule alarms."""
    checks = (check for rule in design.rules if not rule.warns for check in rule.checks)
    sides = {
        (bound.signal.name, bound.outward)
        for check in checks
        if isinstance(check.test, Bounds)
        for (bound,) in check.test.past
    }
    return [
        f"Past the end of its curve, {sensor.name} gives a sensor fault and no alarm; a limit "
        "would alarm there too."
        for guard in design.guards
        if not ((sensor := guard.sensor).linear or guard.limit)
        and any((sensor.name, bound.outward) in sides for (bound,) in guard.invalid)
    ]


def _sensors(result: SolvedRules) -> Iterator[str]:
    if result.sensor_faults:
        yield f"It shows a sensor fault if {', or if '.join(result.sensor_faults)}."
    if result.unguarded:
        yield (
            f"Past a rule's bound, any reading of {' or '.join(result.unguarded)} is believed, so "
            "a wire that is loose that way can go unseen; state valid to catch it."
        )


def rule_verdict(result: SolvedRules, details: bool = False) -> Iterator[tuple[str, str]]:
    """Each part under its heading."""
    yield from (("Signal", text) for text in result.signals.values())
    for rule in result.rules:
        yield rule.level.capitalize(), " ".join(_rule(result, rule, details))
    if result.exceptions:
        yield "But", " ".join(result.exceptions)
    yield "Wrongly", " ".join(_wrongly(result))
    if sensors := " ".join(_sensors(result)):
        yield "Sensors", sensors
    checks = [check for rule in result.rules for check in rule.checks.values()]
    if checks:
        said = (
            line
            for check in checks
            for line in assumes(check, result.sample_rate)
            if details or line not in check.assumes[1:2]
        )
        lines = list(dict.fromkeys(said))
        if not details and len(checks) > 2 * len(result.rules):
            lines = list(assumes(checks[0], result.sample_rate))[len(checks[0].assumes) :]
        yield "Assumes", " ".join(lines)
    if result.read:
        yield "Read", " ".join(read_sentences(result.read))
    yield from (("Note", note) for note in result.notes)


def _rule(result: SolvedRules, rule: RuleFigures, details: bool) -> Iterator[str]:
    yield f"{rule.name}:"
    yield from rule.light * (not rule.checks)
    checks = list(rule.checks.values())
    for check in checks if details else checks[:1]:
        yield from (*check.light, *rightly(check), *check.margin)
    yield from (
        check.light[0] for check in checks[1:_DESCRIBED_CHECKS] if check.light and not details
    )
    if len(checks) > _DESCRIBED_CHECKS and not details:
        others = dict.fromkeys(check.use[0] for check in checks[_DESCRIBED_CHECKS:])
        yield f"It watches {', '.join(others)} likewise."
    yield from rule.warns_if
    yield from ["It latches until it is acknowledged."] * rule.latch
    if rule.samples_to_false_alarm and sum(bool(each.checks) for each in result.rules) > 1:
        yield f"Its own false alarms: {often(rule.samples_to_false_alarm, result.sample_rate, 2)}."
    if result.logs and (counts := result.logs.rules[rule.name]).onsets:
        share = percent(counts.rows / (result.logs.samples + result.logs.unlabelled), 2)
        yield f"On the logs it came on {counted(counts.onsets, 'time')}, for {share} of the time."


def _wrongly(result: SolvedRules) -> Iterator[str]:
    checks = [check for rule in result.rules for check in rule.checks.values()]
    stated = any(not rule.checks for rule in result.rules)
    if between := result.samples_to_false_alarm:
        whose = " of the solved rules" * stated
        source = ", extrapolated from the logs: roughly" if any(c.logs for c in checks) else ":"
        yield f"False alarms{whose}{source} {often(between, result.sample_rate, 2)}."
    elif checks:
        yield "No rate of false alarms can be given from these logs."
    if result.logs and result.read:
        yield lit_on_logs(result.logs, result.read.hold / result.sample_rate)
    elif stated:
        yield "Nothing says how often healthy equipment trips a stated rule; logs would."
