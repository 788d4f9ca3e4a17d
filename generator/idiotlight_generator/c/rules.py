"""A rule set's part of the header: guards, signals, checks, and the light that they share."""

from collections.abc import Iterator
from dataclasses import replace

from ..integer import words
from ..integer.rules import RuleSetPlan
from ..integer.words import U8, U16
from ..model.answers import VERDICT_IMPLAUSIBLE, VERDICT_UNKNOWN, Reason, Status
from ..model.regions import less
from ..model.ruleset import NamedRule, RuleSet
from .checks import check_parts
from .header import Chain, Field, Stream
from .parts import RulePart, Rules
from .scope import Scope, any_argument, chain
from .shortcut import shortcut
from .signals import signal_parts
from .stream import by_width, stream

_STATUSES = {
    Status.VALID: "it can be judged",
    Status.INVALID: "a sample cannot be believed",
    Status.WAITING: "a signal is not ready",
    Status.OUTSIDE: "the conditions are outside those of a fit",
    Status.HELD: "by the start-up or by inhibit()",
}


def rule_set(scope: Scope, plan: RuleSetPlan) -> tuple[Stream, Rules]:
    design, constants = plan.design, scope.constants
    constants.start("rules", "The rules, as bits for active(), seen() and enable().")
    bits = {
        rule.name: constants.number("rules", f"rule_{rule.name}", rule.bit, U16, _kind(rule))
        for rule in design.rules
    }
    sets = {}
    for role, note, which in (
        ("optional", "those that enable() can turn off", [r for r in design.rules if r.optional]),
        ("alarming", "those that light the lamp", [r for r in design.rules if not r.warns]),
        ("latching", "those that stay on until acknowledged", [r for r in design.rules if r.latch]),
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
    constants.number("verdicts", "verdict_unknown", VERDICT_UNKNOWN, U8, "not ready, or held off")
    shared, clocks = stream(scope), {1: ""}
    signals = list(signal_parts(scope, plan, clocks))
    checks = {check.name: check for check in check_parts(scope, plan, clocks)}
    parts = [
        RulePart(
            bits[r.name],
            r.optional,
            r.warns,
            [checks[check.name] for check in r.checks],
        )
        for r in design.rules
    ]
    takers = [*(s.inputs for s in design.signals), *(check.inputs for check in design.checks)]
    judged = {source.name for inputs in takers for source in inputs}
    word, names = words.counter((1 << len(design.rules)) - 1), [s.name for s in design.sensors]
    rules = Rules(
        word,
        sets,
        _guards(scope),
        _limit(scope),
        [name for name in names if name in judged],
        signals,
        parts,
        max((signal.layout().radicand for signal in design.signals), default=0),
        shortcut(scope, design, signals),
    )
    if rules.finds_implausible or any(kit.filter.warns_first for kit in rules.filters):
        note = "a warning that is not the rule's own"
        constants.number("verdicts", "verdict_implausible", VERDICT_IMPLAUSIBLE, U8, note)
    if rules.may_warn:
        scope.clamps.add("below")
    nested = (
        replace(field, name=f"{part.member}.{field.name}")
        for part in (*signals, *rules.checks)
        for field in part.kit.fields
    )
    fields = [*by_width([*shared.fields, *_fields(design, rules)]), *nested]
    return replace(shared, fields=fields, limited=bool(rules.limit)), rules


def _kind(rule: NamedRule) -> str:
    return ("a warning" if rule.warns else "an alarm") + " that latches" * rule.latch


def _fields(design: RuleSet, rules: Rules) -> Iterator[Field]:
    word, sets = rules.word, rules.sets
    every, shared = (1 << len(design.rules)) - 1, f"volatile {word}"
    yield Field(word, "enabled", "the rules that run", every, f"({word}){sets['optional'] or '0U'}")
    yield Field(word, "on", "those whose cause is present", every, declared=shared)
    if sets["latching"]:
        yield Field(word, "latched", "those that wait to be acknowledged", every, declared=shared)
    yield Field(
        word, "seen", "those that have been on since the last acknowledge", every, declared=shared
    )
    yield Field(word, "trip_rule", "the one that began the last alarm", every)
    yield Field(U8, "acknowledged", "until the next step acts on it", 1, "false", "volatile bool")
    if rules.shortcut:
        note = "whether only the end of a window, or an odd sample, can change the light"
        yield Field(U8, "settled", note, 1, "false", "bool")


def _guards(scope: Scope) -> dict[str, Chain | None]:
    return {
        guard.sensor.name: chain(
            scope,
            f"guard_{guard.sensor.name}",
            any_argument([guard]),
            [(guard.bad_code, Reason.BAD_CODE), (guard.invalid + guard.missing, Reason.INVALID)],
        )
        for guard in scope.design.guards
    }


def _limit(scope: Scope) -> Chain | None:
    guards = [guard for guard in scope.design.guards if guard.limit]
    acting = [(guard, less(guard.acting_limit, guard.bad_code)) for guard in guards]
    cases = [
        (
            tuple(box for guard, region in acting for box in less(region, guard.invalid)),
            Reason.LIMIT,
        ),
        (tuple(box for _, region in acting for box in region), Reason.INVALID),
    ]
    return chain(scope, "limit", any_argument(guards), cases)
