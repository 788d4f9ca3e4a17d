"""A solved rule over time: how its filter is fed, and that filter's constants and fields."""

from collections.abc import Iterator
from functools import partial

from ..integer import words
from ..integer.checks import CheckPlan, StagePlan
from ..integer.filters import FilterPlan
from ..integer.words import I32, U8
from ..model.regions import Cells
from ..model.stages import Distance
from .header import Feed, Field, FilterPart, Shaping, counter
from .helpers import Helpers
from .scope import Code

_WARNING_ROLES = ("warning_evidence", "warning_delay", "near_score")


def feed_of(helpers: Helpers, warns_first: bool) -> Feed:
    check = helpers.plan
    assert check.filter
    score, shaping = _evidence(helpers, check, check.filter)
    implausible = _implausible(helpers, check, check.filter) if warns_first else Code()
    return Feed((score | implausible).reads, score.text, shaping, implausible.text)


def filter_of(helpers: Helpers, warns_first: bool) -> FilterPart:
    check = helpers.plan
    plan, timing = check.filter, check.design.timing
    assert plan and timing
    idle = {
        "strong_score",
        "weak_score",
        *_idle_numbers(plan),
        *(() if warns_first else _WARNING_ROLES),
    }
    names = {role: "" if role in idle else _number(helpers, plan, role) for role in plan.numbers}
    if summing := plan.integers.summing:
        names["held_floor"] = names["score_floor"] if plan.reach[0] < summing.floor else ""
    gauges: dict[str, str] = {
        scale: helpers.gauge(
            "score", "filter_score", ramp, check.word, plan.reach[1], check.main.words
        ).name
        if scale == "score"
        else helpers.gauge(
            "score", "evidence", ramp, plan.word, plan.most, lambda _: "in evidence"
        ).name
        for scale, ramp in plan.ramps.items()
    }
    running = [("evidence", names.get("on_delay", "")), ("calm", names["off_delay"])]
    return FilterPart(
        timing.filter.kind,
        timing.filter.describe(),
        plan.word,
        check.word,
        names,
        gauges,
        _input(check, plan, names),
        list(_fields(plan, names)),
        warns_first,
        timers=[(field, end) for field, end in running if end],
    )


def _fields(plan: FilterPlan, names: dict[str, str]) -> Iterator[Field]:
    if plan.integers.most:
        note = f"{plan.integers.evidence}: 0..{plan.integers.most}"
        yield Field(plan.word, "evidence", note, plan.most, names["first_evidence"])
    if names.get("restart"):
        yield counter("gap", plan.numbers["restart"].value, "samples in a row back inside")
    if names["off_delay"]:
        most = plan.numbers["off_delay"].value
        yield counter("calm", most, "samples in a row that would clear the alarm")


def _number(helpers: Helpers, plan: FilterPlan, role: str) -> str:
    check, number = helpers.plan, plan.numbers[role]
    if number.scale == "samples":
        return helpers.time(role, number.value if number.value > 1 else 0, number.meaning)
    word = {"score": check.word, "evidence": plan.word}.get(number.scale, U8)
    unit = check.main.words(number.value) if number.scale == "score" else f"in {number.scale}"
    return helpers.constants.number("score", role, number.value, word, f"{unit}: {number.meaning}")


def _idle_numbers(plan: FilterPlan) -> Iterator[str]:
    """Those that would change nothing."""
    for role, number in plan.numbers.items():
        if not number.value and (number.scale == "bits" or role == "first_evidence"):
            yield role
        if role == "score_ceiling" and number.value >= plan.reach[1]:
            yield role


def _evidence(helpers: Helpers, check: CheckPlan, plan: FilterPlan) -> tuple[Code, Shaping | None]:
    """What the filter is fed, and the function that shapes it, if one is needed."""
    main, design, shaping = check.main, helpers.plan.design, None
    name = partial(_number, helpers, plan)
    strong, weak = (plan.numbers[role].value for role in ("strong_score", "weak_score"))
    on_safe_side = design.valid(main.stage) & main.stage.safe
    safe = helpers.safe(main) if on_safe_side and main.reach(on_safe_side)[1] > weak else Code()
    cornered, score = helpers.cornered(main, strong), helpers.score(main)
    if safe or cornered:
        function = helpers.function("evidence", (score | safe | cornered).reads)
        bounds = (
            name(role) if test else ""
            for role, test in (("weak_score", safe), ("strong_score", cornered))
        )
        shaping = Shaping(function, check.word, score.text, safe.text, cornered.text, *bounds)
        score = Code(function.call, frozenset(function.signals))
    for screen in reversed(check.stages[:-1]):
        assert isinstance(screen.stage.score, Distance)
        cells, decided = design.valid(screen.stage) - screen.stage.asks, name("weak_score")
        if at_once := helpers.test(screen.stage.score.alarm, cells):
            decided = f"(({at_once.text}) ? {name('strong_score')} : {decided})"
        asks = helpers.asks(screen) or Code("false")
        score = Code(f"({asks.text}) ? {score.text} : {decided}", (score | asks | at_once).reads)
    return score, shaping


def _input(check: CheckPlan, plan: FilterPlan, names: dict[str, str]) -> str:
    """The clamped score, less its floor, on the scale of the evidence."""
    if not plan.integers.summing:
        return ""
    wide = words.counter(0, max(plan.word.bits, check.word.bits if names["input_down"] else 0))
    text = f"({wide})(held - {names['score_floor']})"
    for operator, role in (("<<", "input_up"), (">>", "input_down")):
        text = f"({text} {operator} {names[role]})" if names[role] else text
    return f"({plan.word}){text}" if names["input_up"] or names["input_down"] else text


def _implausible(helpers: Helpers, check: CheckPlan, plan: FilterPlan) -> Code:
    """Where a reading is implausible, unless its score would be a warning by itself."""

    def own(stage: StagePlan) -> Code:
        cells: Cells = helpers.plan.design.valid(stage.stage) - stage.stage.asks - stage.stage.safe
        odd = cells & stage.stage.implausible
        if stage is not check.main:
            assert isinstance(stage.stage.score, Distance)
            quiet = odd - stage.stage.score.alarm
            lowest = I32.low if quiet else plan.numbers["strong_score"].value
        else:
            lowest = stage.reach(odd)[0] if odd else 0
        if not odd or lowest >= plan.integers.warns_from:
            return Code()
        return helpers.implausible(stage) & ~helpers.safe(stage)

    code = own(check.main)
    for screen in check.stages[:-1]:
        asks, first = helpers.asks(screen), own(screen)
        code = (code and asks and asks & code) | (first and ~asks & first)
    return code
