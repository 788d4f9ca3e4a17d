"""The rules' part of the header: signals, checks, and the light that they share."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ..integer import words
from ..integer.plan import Plan
from ..integer.words import U8, U16
from ..model.alarm import Alarm, Rule
from ..model.answers import Status
from .checks import check_parts
from .constants import all_of, any_of
from .header import Field, StepCode
from .parts import CheckPart, RulePart, RuleParts, SignalPart
from .scope import Scope
from .shortcut import shortcut
from .signals import signal_parts
from .stream import by_width

_STATUSES = {
    Status.VALID: "it can be judged",
    Status.INVALID: "a sample cannot be believed",
    Status.WAITING: "a signal is not ready",
    Status.HELD: "by the start-up or by inhibit()",
}


def with_rules(scope: Scope, plan: Plan, shared: StepCode) -> tuple[StepCode, RuleParts]:
    """The stream gains their fields."""
    alarm, constants = plan.alarm, scope.constants
    constants.start("rules", "The rules, as bits for active(), seen() and enable().")
    bits = {
        rule.name: constants.number("rules", f"rule_{rule.name}", rule.bit, U16, _kind(rule))
        for rule in alarm.rules
    }
    sets = {}
    for role, note, which in (
        ("optional", "those that enable() can turn off", [r for r in alarm.rules if r.optional]),
        ("alarming", "those that light the lamp", [r for r in alarm.rules if not r.warns]),
        ("latching", "those that stay on until acknowledged", [r for r in alarm.rules if r.latch]),
    ):
        total = sum(rule.bit for rule in which)
        sets[role] = constants.number("rules", f"rules_{role}", total, U16, note) if total else ""
    constants.start("status", "What is amiss with a sensor's or a signal's value, as bits.")
    for status, note in _STATUSES.items():
        constants.number("status", f"status_{status.name}", status.value, U8, note)
    constants.start(
        "verdicts",
        "A check's verdict is its gauge, whose part of the scale gives the level; or one of these. "
        "The highest verdict sets the light.",
    )
    scale, clocks = alarm.verdicts, {1: ""}
    constants.number("verdicts", "verdict_unknown", scale.unknown, U8, "not ready, or held off")
    signals = [_learning_safely(scope, part) for part in signal_parts(scope, plan, clocks)]
    checks = {check.name: check for check in check_parts(scope, plan, clocks)}
    parts = [
        RulePart(
            bits[r.name],
            r.optional,
            r.warns,
            scope.macro("gauge_warning" if r.warns else "gauge_alarm"),
            own := [checks[check.name] for check in r.checks],
            scope.gates(((r.gate,),)) if r.gate else "",
            r.latch,
            _which(scope, r, own),
        )
        for r in alarm.rules
    ]
    takers = [*(s.inputs for s in alarm.signals), *(check.inputs for check in alarm.checks)]
    judged = {source.name for inputs in takers for source in inputs}
    word, names = words.counter((1 << len(alarm.rules)) - 1), [s.name for s in alarm.sensors]
    quick = shortcut(scope, signals)
    rules = RuleParts(
        word,
        sets,
        bool(quick) or not _is_plain(alarm),
        [name for name in names if name in judged],
        signals,
        parts,
        quick,
        latches=alarm.latches,
        holds_limit=bool(alarm.sole and alarm.limit),
    )
    if rules.finds_implausible or any(own.filter.warns_first for own in rules.filters):
        note = "a warning that is not the rule's own"
        constants.number("verdicts", "verdict_implausible", scale.implausible, U8, note)
    if rules.filters or any(rule.warns for rule in alarm.rules):
        scope.clamps.add("below")
    if rules.masks or rules.may_warn:
        scope.clamps.add("at_least")
    nested = (
        replace(field, name=f"{part.member}.{field.name}")
        for part in (*signals, *rules.checks)
        for field in part.shared.fields
    )
    fields = [*by_width([*shared.fields, *_fields(alarm, rules)]), *nested]
    return replace(shared, fields=fields), rules


def _learning_safely(scope: Scope, part: SignalPart) -> SignalPart:
    """A baseline learns only from sound sensors, and while a rule that watches it runs."""
    if not part.lesson:
        return part
    alarm, bits = scope.alarm, {rule.bit: rule.name for rule in scope.alarm.rules}
    runs = [
        all_of(
            f"(state->disabled & {scope.macro(f'rule_{bits[user.bit]}')}) == 0U" if bits else "",
            scope.gates(((user.gate,),)) if user.gate in alarm.sources else "",
        )
        for user in alarm.users[part.name]
    ]
    lost = "!state->lost" if alarm.persists else ""
    may_learn = all_of("!state->failed", lost, any_of(*runs) if all(runs) else "")
    waiting = f"(({any_of(part.learned, may_learn)}) ? 0U : {scope.macro('status_waiting')})"
    return replace(part, status=f"(uint8_t)({part.status} | {waiting})")


def _is_plain(alarm: Alarm) -> bool:
    """Whether it is one check, whose verdict says all there is to say."""
    assert alarm.timers
    waits_for_acknowledge = alarm.latches or alarm.timers.latch_sensor_fault
    return len(alarm.checks) == 1 and not (waits_for_acknowledge or alarm.rules[0].gate)


def _which(scope: Scope, rule: Rule, checks: Sequence[CheckPart]) -> str:
    """For `trip_sensor`. The limits go by the order of the sensors."""
    if rule.warns:
        return "0U"
    cases = [(f"{own.verdict} >= {scope.macro('gauge_alarm')}", own.place) for own in checks]
    if not rule.optional:
        limited = (guard for guard in scope.alarm.guards if guard.limit)
        place = scope.alarm.arguments.index
        cases = [(scope.constants.condition(g.acting_limit), place(g.sensor)) for g in limited]
    text = f"{cases[-1][1]}U"
    if any(place != cases[-1][1] for _, place in cases):
        for test, earlier in reversed(cases[:-1]):
            text = f"({test}) ? {earlier}U : {text}"
    return text


def _kind(rule: Rule) -> str:
    level = "a warning" if rule.warns else "an alarm"
    return f"{level} that latches" if rule.latch else level


def _fields(alarm: Alarm, rules: RuleParts) -> Iterator[Field]:
    word = rules.word
    every, shared = (1 << len(alarm.rules)) - 1, f"volatile {word}"
    yield Field(word, "disabled", "the rules that enable() has turned off", every)
    yield Field(word, "trip_rule", "the one that began the last alarm", every)
    yield Field(U8, "trip_sensor", "which of the list that it watches, from 0")
    if rules.baselines and alarm.persists:
        note = "an update lost what was learned, so nothing learns until relearn()"
        yield Field(U8, "lost", note, 1, "false", "bool")
    if rules.latches:
        yield Field(word, "latched", "those that wait to be acknowledged", every, declared=shared)
    if rules.masks:
        yield Field(word, "on", "those whose cause is present", every, declared=shared)
        note = "those that have been on since the last acknowledge"
        yield Field(word, "seen", note, every, declared=shared)
        yield Field(
            U8, "acknowledged", "until the next step acts on it", 1, "false", "volatile bool"
        )
    else:
        yield Field(U8, "acknowledged", "until the rule is next on", 1, "true", "volatile bool")
    if rules.shortcut:
        note = "whether only the end of a window, or an odd sample, can change the light"
        yield Field(U8, "settled", note, 1, "false", "bool")
    if rules.shortcut and rules.shortcut.express:
        yield Field(U8, "calm", "settled, and no guard is counting either", 1, "false", "bool")
