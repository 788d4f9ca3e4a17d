"""The rules' part of the header: signals, checks, and the light that they share."""

from collections.abc import Iterator
from dataclasses import replace

from ..integer import words
from ..integer.plan import Plan
from ..integer.words import U8, U16
from ..model.alarm import Alarm, Rule
from ..model.answers import Status
from .checks import check_parts
from .header import Field, StepCode
from .parts import RulePart, RuleParts
from .scope import Scope
from .shortcut import shortcut
from .signals import signal_parts
from .stream import by_width

_STATUSES = {
    Status.VALID: "it can be judged",
    Status.INVALID: "a sample cannot be believed",
    Status.WAITING: "a signal is not ready",
    Status.OUTSIDE: "the conditions are outside those of a fit",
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
    signals = list(signal_parts(scope, plan, clocks))
    checks = {check.name: check for check in check_parts(scope, plan, clocks)}
    parts = [
        RulePart(
            bits[r.name],
            r.optional,
            r.warns,
            scope.macro("gauge_warning" if r.warns else "gauge_alarm"),
            [checks[check.name] for check in r.checks],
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
        len(checks) != 1 or bool(quick) or any(check.learns for check in checks.values()),
        [name for name in names if name in judged],
        signals,
        parts,
        quick,
        holds_limit=bool(alarm.sole and alarm.limit),
    )
    if rules.finds_implausible or any(own.filter.warns_first for own in rules.filters):
        note = "a warning that is not the rule's own"
        constants.number("verdicts", "verdict_implausible", scale.implausible, U8, note)
    if rules.filters or any(rule.warns for rule in alarm.rules):
        scope.clamps.add("below")
    nested = (
        replace(field, name=f"{part.member}.{field.name}")
        for part in (*signals, *rules.checks)
        for field in part.shared.fields
    )
    fields = [*by_width([*shared.fields, *_fields(alarm, rules)]), *nested]
    return replace(shared, fields=fields), rules


def _kind(rule: Rule) -> str:
    level = "a warning" if rule.warns else "an alarm"
    return f"{level} that latches" if rule.latch else level


def _fields(alarm: Alarm, rules: RuleParts) -> Iterator[Field]:
    word, sets = rules.word, rules.sets
    every, shared = (1 << len(alarm.rules)) - 1, f"volatile {word}"
    yield Field(word, "enabled", "the rules that run", every, f"({word}){sets['optional'] or '0U'}")
    yield Field(word, "trip_rule", "the one that began the last alarm", every)
    if sets["latching"]:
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
