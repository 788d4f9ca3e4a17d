"""A rule set's part of the header: guards, signals, checks, and the light that they share."""

from collections.abc import Iterator
from dataclasses import replace

from ..integer import words
from ..integer.plan import Plan
from ..integer.rules import RuleSetPlan
from ..integer.words import U8, U16, Word
from ..model.answers import GAUGE_WARNING, Level, Reason, Status
from ..model.derived import Residual
from ..model.regions import less
from ..model.ruleset import Bounds, Check, NamedRule, RuleSet
from .constants import any_of
from .header import Chain, Field, Function, Judge, Stream, counter
from .helpers import Helpers
from .judges import judge_of, rule_fields
from .parts import CheckPart, RulePart, Rules, Timer
from .scope import Scope, any_argument, chain
from .signals import codes_of, member, signal_part, status_of
from .stream import by_width, stream

_STATUSES = {
    Status.VALID: "it can be judged",
    Status.INVALID: "a sample cannot be believed",
    Status.WAITING: "a signal is not ready",
    Status.OUTSIDE: "the conditions are outside those of a fit",
    Status.HELD: "by the start-up or by inhibit()",
}
_GAUGE_STEPS = 380
"""A timer is shifted down to at most so many steps, which a 16-bit product turns into a gauge."""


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
    shared, clocks = stream(scope), {1: ""}
    signals = [signal_part(scope, s, plan.polynomials[s.name], clocks) for s in design.signals]
    parts = [
        RulePart(
            bits[r.name], r.optional, r.warns, [_check(scope, plan, c, clocks) for c in r.checks]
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
    )
    nested = (
        replace(field, name=f"{part.member}.{field.name}")
        for part in (*signals, *rules.checks)
        for field in part.fields
    )
    fields = [*by_width([*shared.fields, *_fields(design, word, sets)]), *nested]
    return replace(shared, fields=fields, limited=bool(rules.limit)), rules


def _kind(rule: NamedRule) -> str:
    return ("a warning" if rule.warns else "an alarm") + " that latches" * rule.latch


def _fields(design: RuleSet, word: Word, sets: dict[str, str]) -> Iterator[Field]:
    every, shared = (1 << len(design.rules)) - 1, f"volatile {word}"
    yield Field(word, "enabled", "the rules that run", every, f"({word}){sets['optional'] or '0U'}")
    yield Field(word, "on", "those whose cause is present", every)
    if sets["latching"]:
        yield Field(word, "latched", "those that wait to be acknowledged", every)
    yield Field(word, "active", "those that are on or latched", every, declared=shared)
    yield Field(
        word, "seen", "those that have been, since they were acknowledged", every, declared=shared
    )
    yield Field(word, "trip_rule", "the one that began the last alarm", every)
    yield Field(U8, "acknowledged", "until the next step acts on it", 1, "false", "volatile bool")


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


def _check(top: Scope, plan: RuleSetPlan, check: Check, clocks: dict[int, str]) -> CheckPart:
    watched = ", ".join(source.name for source in check.inputs) or "the sensors' limits"
    note = f"The rule {check.name}, on {watched}"
    scope = replace(top, constants=top.constants.within(f"rule_{check.name}", f"{note}."))
    timer = judge = None
    if isinstance(check.test, Bounds):
        timer, inputs = _timer(scope, check, check.test), list(check.inputs)
        fields = list(_timer_fields(scope, check, check.test, timer))
    else:
        judge, fields = _solved(scope, plan.solved[check.name])
        inputs = [
            s for s in check.inputs if s.name in {each.name for each in judge.function.signals}
        ]
    codes = codes_of(inputs) if check.inputs else f"limit != {top.name('reason_none').upper()}"
    return CheckPart(
        check.name,
        f"rule.{check.name}",
        note,
        by_width(fields),
        Function(scope.constants.name(""), tuple(source.signal for source in inputs)),
        status_of(check.inputs) if check.inputs else _limit_status(top),
        codes + ", state->invalid == 1U" * bool(timer and timer.bridges),
        clocks[check.period],
        timer,
        judge,
        _odd(top, check),
        learns=bool(check.baselines),
    )


def _solved(scope: Scope, plan: Plan) -> tuple[Judge, list[Field]]:
    helpers = Helpers(plan.design, scope.constants, plan=plan)
    judge = judge_of(helpers)
    scope.computed.update({each.function.name: each for each in helpers.computed.values()})
    scope.predicates.update({each.function.name: each for each in helpers.predicates.values()})
    scope.gauges.update({each.name: each for each in helpers.gauges.values()})
    return judge, list(rule_fields(helpers, judge))


def _limit_status(scope: Scope) -> str:
    """An invalid sample neither confirms a limit nor lifts it."""
    none, valid, invalid = (
        scope.name(suffix).upper() for suffix in ("reason_none", "status_valid", "status_invalid")
    )
    failed = any_of(*(f"{g.sensor.name}_fault != {none}" for g in scope.design.guards if g.limit))
    return f"((limit == {none}) && ({failed})) ? {invalid} : {valid}"


def _odd(scope: Scope, check: Check) -> str:
    tests = [
        f"state->{member(each.output)}.unusual != 0U" for each in check.baselines if each.usual
    ]
    lineage = (each.derived for source in check.inputs for each in source.lineage())
    if any(isinstance(each, Residual) and each.bounded for each in lineage):
        tests.append(f"({status_of(check.inputs)} & {scope.name('status_outside').upper()}) != 0U")
    return any_of(*tests)


def _timer(scope: Scope, check: Check, test: Bounds) -> Timer:
    constants = scope.constants
    assert scope.design.timers
    past, uncleared = (
        constants.condition(test.past) or "at_limit",
        constants.condition(test.uncleared),
    )
    samples = scope.time("for", test.samples, "so long past the bound trips it", check.period)
    off_delay = test.off_delay * (test.off_delay > 1)
    shift = (test.samples // _GAUGE_STEPS).bit_length()
    slope = round((GAUGE_WARNING << 8 + shift) / test.samples)
    note = f"counts of the gauge for each sample of the timer, times 2^{8 + shift}"
    count = f"state->rule.{check.name}.count"
    count = f"({count} >> {shift})" if shift else count
    gain = constants.number("", "slope", slope, U16, note)
    return Timer(
        past,
        uncleared,
        samples,
        scope.time("off_delay", off_delay, "so long back from the bound clears it", check.period),
        f"(uint8_t)(((uint_fast16_t){count} * {gain}) >> 8)",
        check.keeps_time,
        bridges=check.keeps_time and check.period == 1 and scope.design.timers.confirm > 1,
    )


def _timer_fields(scope: Scope, check: Check, test: Bounds, timer: Timer) -> Iterator[Field]:
    yield counter("count", test.samples, "samples past the bound")
    if timer.off_delay:
        yield counter("calm", test.off_delay, "samples in a row that would clear it")
    if timer.keeps_time and timer.uncleared:
        yield Field(U8, "running", "the last valid sample was past the bound", 1, "false", "bool")
    yield Field(
        U8,
        "rule_level",
        "its own answer",
        Level.ALARM,
        scope.name("unknown" if check.inputs else "ok").upper(),
    )
