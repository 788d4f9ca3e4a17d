"""The checks in the header: timers for stated rules, and filters for solved ones."""

from collections.abc import Iterator

from ..integer import words
from ..integer.checks import CheckPlan
from ..integer.plan import Plan
from ..integer.words import U8
from ..model.alarm import Check
from ..model.answers import GAUGE_FULL
from ..model.stated import Bounds, Curve
from .constants import all_of, any_of
from .curves import curve_code, input_word
from .header import Field
from .helpers import Helpers
from .judges import feed_of, filter_of
from .parts import CheckPart, FilterCode, SharedCode
from .scope import Scope
from .sharing import shared_code
from .signals import status_of, whole_number
from .stream import by_width
from .timers import bridges, inlined_if_few, merged, timer_code


def check_parts(top: Scope, plan: Plan, clocks: dict[int, str]) -> Iterator[CheckPart]:
    alarm = plan.alarm
    checks = {check.name: check for check in alarm.checks}
    warns = {check.name: rule.warns for rule in alarm.rules for check in rule.checks}
    notes = {
        name: f"The rule {name}, on "
        + (", ".join(source.name for source in check.inputs) or "the sensors' limits")
        + "."
        for name, check in checks.items()
    }
    scopes = {
        name: top.within(f"rule_{name}", notes[name], check.period)
        for name, check in checks.items()
    }
    # Where there is a `read`, the check uses the same functions as that does.
    feeds = {
        name: feed_of(Helpers.of(top if alarm.has_read else scopes[name], own), not warns[name])
        for name, own in plan.solved.items()
    }

    def code_of(name: str, scope: Scope) -> SharedCode:
        if isinstance(test := checks[name].test, Curve):
            return curve_code(scope, checks[name], test, warns[name])
        if isinstance(test, Bounds):
            return timer_code(scope, checks[name], test, warns[name])
        return _filter_code(scope, plan.solved[name], warns[name], bool(feeds[name].implausible))

    made = inlined_if_few(shared_code(top, "rule", scopes, code_of))
    constants = dict[str, list[str]]()
    for name, code, passed in list(merged(top, made)):
        made[name], constants[name] = code, passed
    at_limit = f"limit != {top.macro('reason_none')}"
    for name, check in checks.items():
        scope, shared, shaping, only_if_valid = scopes[name], made[name], None, False
        status = status_of(check.inputs) if check.inputs else _limit_status(top)
        if isinstance(test := check.test, Curve):
            read, arguments = [], [whole_number(top, check.inputs[0], input_word(check.inputs[0]))]
        elif isinstance(test, Bounds):
            read = list(check.inputs)
            arguments = [
                scope.constants.condition(test.past) or at_limit,
                scope.constants.condition(test.uncleared),
                "state->invalid == 1U" if bridges(top, check) else "",
                *constants.get(name, ()),
            ]
        else:
            assert isinstance(shared, FilterCode)
            feed = feeds[name]
            shaping = feed.shaping
            read = [s for s in check.inputs if s.name in {each.name for each in feed.signals}]
            only_if_valid = len(read) > 1 or not all(source.derived for source in read)
            arguments = [feed.score, feed.implausible, at_limit if shared.waits_for_limit else ""]
        yield CheckPart(
            name,
            f"rule.{name}",
            notes[name],
            shared,
            status,
            ", ".join(filter(None, arguments)),
            clocks[check.period],
            {s.name: (words.argument(s.signal), s.code_path) for s in read if s.derived},
            shaping,
            list(_odd(scope, check)),
            only_if_valid=only_if_valid,
            learns=bool(check.baselines),
            place=check.place,
        )


def _filter_code(scope: Scope, plan: CheckPlan, warns: bool, implausible: bool) -> FilterCode:
    own, timing = filter_of(Helpers.of(scope, plan), not warns), plan.design.timing
    assert timing
    note = "its gauge, or one of the VERDICT values"
    verdict = Field(U8, "verdict", note, GAUGE_FULL, scope.macro("verdict_unknown"))
    waits = timing.filter.hasty and bool(plan.design.limit)
    flags = [
        f"bool {name}" for name, on in (("implausible", implausible), ("at_limit", waits)) if on
    ]
    return FilterCode(
        scope.constants.name(""),
        by_width([*own.fields, verdict]),
        ", ".join([f"{own.score_word} score", *flags]),
        own,
        implausible,
        waits,
    )


def _limit_status(scope: Scope) -> str:
    """An invalid sample neither confirms a limit nor lifts it."""
    none, valid, invalid = (
        scope.macro(suffix) for suffix in ("reason_none", "status_valid", "status_invalid")
    )
    failed = any_of(*(f"{g.sensor.name}_fault != {none}" for g in scope.alarm.guards if g.limit))
    return f"((limit == {none}) && ({failed})) ? {invalid} : {valid}"


def _odd(scope: Scope, check: Check) -> Iterator[str]:
    """When a check's signals warn by themselves."""
    yield from (f"{scope.name('signal')}_{each.name}_unusual(state)" for each in check.may_warn)
    if check.opposite:
        valid = f"{status_of(check.inputs)} == {scope.macro('status_valid')}"
        yield all_of(valid, scope.constants.condition(check.opposite))
