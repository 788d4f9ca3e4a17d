"""The checks of a rule set in the header: timers for stated rules, filters for solved ones."""

from collections.abc import Iterator

from ..integer import words
from ..integer.plan import Plan
from ..integer.rules import RuleSetPlan
from ..integer.words import U8, U16
from ..model.answers import GAUGE_FULL, VERDICT_UNKNOWN, Level
from ..model.derived import Residual
from ..model.ruleset import Bounds, Check
from .constants import all_of, any_of
from .header import Field, counter
from .helpers import Helpers
from .judges import feed_of, filter_of
from .parts import CheckPart, FilterKit, Kit, TimerKit
from .scope import Scope
from .sharing import kits
from .signals import status_of
from .stream import by_width

_GAUGE_STEPS = 380
"""A timer is shifted down to at most so many steps, which a 16-bit product turns into a gauge."""


def check_parts(top: Scope, plan: RuleSetPlan, clocks: dict[int, str]) -> Iterator[CheckPart]:
    checks = {check.name: check for check in plan.design.checks}
    warns = {check.name: rule.warns for rule in plan.design.rules for check in rule.checks}
    notes = {
        name: f"The rule {name}, on "
        + (", ".join(source.name for source in check.inputs) or "the sensors' limits")
        + "."
        for name, check in checks.items()
    }
    scopes = {name: top.within(f"rule_{name}", note) for name, note in notes.items()}
    feeds = {
        name: feed_of(_helpers(scopes[name], own), not warns[name])
        for name, own in plan.solved.items()
    }

    def kit_of(name: str, scope: Scope) -> Kit:
        if isinstance(test := checks[name].test, Bounds):
            return _timer(scope, checks[name], test, warns[name])
        return _filter(scope, plan.solved[name], warns[name], bool(feeds[name].implausible))

    made = kits(top, "rule", scopes, kit_of)
    for name, check in checks.items():
        scope, kit, own, shaping = scopes[name], made[name], f"state->rule.{name}", None
        status = status_of(check.inputs) if check.inputs else _limit_status(top)
        if isinstance(test := check.test, Bounds):
            verdict, read = f"{kit.stem}_verdict(&{own})", list(check.inputs)
            arguments = [
                scope.constants.condition(test.past) or f"limit != {top.macro('reason_none')}",
                scope.constants.condition(test.uncleared),
                "state->invalid == 1U" * _bridges(top, check),
            ]
        else:
            feed = feeds[name]
            verdict, shaping, score = f"{own}.verdict", feed.shaping, feed.score
            read = [s for s in check.inputs if s.name in {each.name for each in feed.signals}]
            if len(read) > 1 or not read[0].derived:
                # A sensor's code may be beyond its bits, and a score of several takes long.
                score = f"({status} == {top.macro('status_valid')}) ? {score} : 0"
            arguments = [score, feed.implausible]
        yield CheckPart(
            name,
            f"rule.{name}",
            notes[name],
            kit,
            status,
            ", ".join(filter(None, arguments)),
            clocks[check.period],
            {s.name: words.argument(s.signal) for s in read if s.derived},
            verdict,
            shaping,
            list(_odd(scope, check)),
            learns=bool(check.baselines),
        )


def _helpers(scope: Scope, plan: Plan) -> Helpers:
    return Helpers(
        plan.design, scope.constants, scope.computed, scope.predicates, scope.gauges, plan=plan
    )


def _filter(scope: Scope, plan: Plan, warns: bool, implausible: bool) -> FilterKit:
    own = filter_of(_helpers(scope, plan), not warns)
    verdict = Field(U8, "verdict", "its own", GAUGE_FULL, scope.macro("verdict_unknown"))
    return FilterKit(
        scope.constants.name(""),
        by_width([*own.fields, verdict]),
        f"{own.score_word} score" + ", bool implausible" * implausible,
        own,
        implausible,
    )


def _limit_status(scope: Scope) -> str:
    """An invalid sample neither confirms a limit nor lifts it."""
    none, valid, invalid = (
        scope.macro(suffix) for suffix in ("reason_none", "status_valid", "status_invalid")
    )
    failed = any_of(*(f"{g.sensor.name}_fault != {none}" for g in scope.design.guards if g.limit))
    return f"((limit == {none}) && ({failed})) ? {invalid} : {valid}"


def _odd(scope: Scope, check: Check) -> Iterator[str]:
    """When a check's signals warn by themselves."""
    yield from (
        f"{scope.name('signal')}_{b.name}_unusual(state)" for b in check.baselines if b.usual
    )
    lineage = (each.derived for source in check.inputs for each in source.lineage())
    if any(isinstance(each, Residual) and each.bounded for each in lineage):
        yield f"({status_of(check.inputs)} & {scope.macro('status_outside')}) != 0U"
    if check.contrary:
        valid = f"{status_of(check.inputs)} == {scope.macro('status_valid')}"
        yield all_of(valid, scope.constants.condition(check.contrary))


def _bridges(scope: Scope, check: Check) -> bool:
    assert scope.design.timers
    return check.keeps_time and check.period == 1 and scope.design.timers.confirm > 1


def _timer(scope: Scope, check: Check, test: Bounds, warns: bool) -> TimerKit:
    samples = scope.time("for", test.samples, "so long past the bound trips it", check.period)
    shift = (test.samples // _GAUGE_STEPS).bit_length()
    slope = ((VERDICT_UNKNOWN << 8 + shift) - 1) // test.samples
    note = f"counts of the gauge for each sample of the timer, times 2^{8 + shift}"
    gain = scope.constants.number("", "slope", slope, U16, note)
    count = f"(state->count >> {shift})" if shift else "state->count"
    off_delay, meaning = (
        test.off_delay * (test.off_delay > 1),
        "so long back from the bound clears it",
    )
    has_clear, bridges = bool(test.uncleared), _bridges(scope, check)
    return TimerKit(
        scope.constants.name(""),
        by_width(_timer_fields(scope, check, test)),
        "bool past" + ", bool uncleared" * has_clear + ", bool lone_gap" * bridges,
        samples,
        scope.time("off_delay", off_delay, meaning, check.period),
        f"(uint8_t)(((uint_fast16_t){count} * {gain}) >> 8)",
        scope.macro("gauge_warning" if warns else "gauge_alarm"),
        has_clear,
        not check.inputs,
        check.keeps_time,
        bridges,
    )


def _timer_fields(scope: Scope, check: Check, test: Bounds) -> Iterator[Field]:
    yield counter("count", test.samples, "samples past the bound")
    if test.off_delay > 1:
        yield counter("calm", test.off_delay, "samples in a row that would clear it")
    if check.keeps_time and test.uncleared:
        yield Field(U8, "running", "the last valid sample was past the bound", 1, "false", "bool")
    start = scope.macro("unknown" if check.inputs else "ok")
    yield Field(U8, "level", "its own", Level.ALARM, start)
