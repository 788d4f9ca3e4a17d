"""A solved rule over time: its filter's constants, its fields, and how it is fed."""

from collections.abc import Callable, Iterator

from ..integer import words
from ..integer.filters import FilterPlan
from ..integer.plan import RulePlan, StagePlan
from ..integer.words import I32, U8
from ..model.answers import GAUGE_FULL, Level, Reason
from ..model.regions import Cells
from ..model.stages import Distance
from .header import Field, Judge, Shaping, counter
from .helpers import Helpers
from .scope import Code


def rule_fields(helpers: Helpers, judge: Judge) -> Iterator[Field]:
    rule = helpers.plan.rule
    assert rule.filter
    integers, unknown, none = (
        rule.filter.integers,
        helpers.name("unknown"),
        helpers.name("reason_none"),
    )
    if integers.most:
        note = f"{integers.evidence}: 0..{integers.most}"
        yield Field(
            judge.word,
            "evidence",
            note,
            rule.filter.most,
            judge.names["first_evidence"],
        )
    if judge.names["off_delay"]:
        yield counter(
            "calm",
            rule.filter.numbers["off_delay"].value,
            "samples in a row that would clear the alarm",
        )
    yield Field(
        U8,
        "rule_level",
        "the rule's own answer, which a sensor fault may hide",
        Level.ALARM,
        unknown.upper(),
    )
    yield Field(U8, "rule_reason", "of that answer", Reason.INHIBITED, none.upper())
    yield Field(U8, "rule_gauge", "of that answer", GAUGE_FULL)
    if judge.latch:
        yield Field(U8, "latched", "until acknowledged", 1, "false", "volatile bool")


def judge_of(helpers: Helpers) -> Judge:
    rule = helpers.plan.rule
    plan, timing, main = rule.filter, rule.rule.timing, rule.main
    assert plan and timing
    note = timing.filter.describe()
    helpers.constants.start("filter", f"The filter: {note}.")

    def name(role: str) -> str:
        number = plan.numbers[role]
        if number.scale == "samples":
            return helpers.time(role, number.value * (number.value > 1), number.meaning)
        word = {"score": rule.word, "evidence": plan.word}.get(number.scale, U8)
        unit = main.words(number.value) if number.scale == "score" else f"in {number.scale}"
        return helpers.constants.number(
            "filter", role, number.value, word, f"{unit}: {number.meaning}"
        )

    score, shaping = _evidence(helpers, rule, plan, name)
    idle = {"strong_score", "weak_score", *_idle_numbers(plan)}
    names = {role: "" if role in idle else name(role) for role in plan.numbers}
    if summing := plan.integers.summing:
        names["held_floor"] = names["score_floor"] * (plan.reach[0] < summing.floor)
    gauges: dict[str, str] = {
        scale: helpers.gauge(
            "filter", "filter_score", ramp, rule.word, plan.reach[1], main.words
        ).name
        if scale == "score"
        else helpers.gauge(
            "filter", "evidence", ramp, plan.word, plan.most, lambda _: "in evidence"
        ).name
        for scale, ramp in plan.ramps.items()
    }
    implausible = _implausible(helpers, rule, plan)
    running = [("evidence", names.get("on_delay", "")), ("calm", names["off_delay"])]
    return Judge(
        helpers.function("judge", score.reads | implausible.reads),
        helpers.constants.name("t" if helpers.constants.scope else "state_t"),
        helpers.constants.name("say"),
        timing.filter.kind,
        note,
        plan.word,
        rule.word,
        shaping,
        score.text,
        names,
        gauges,
        _input(rule, plan, names),
        implausible.text,
        timing.latch,
        keeps_evidence=bool(plan.integers.most),
        waits_for_limit=timing.filter.hasty and bool(helpers.plan.design.limit),
        timers=[(field, end) for field, end in running if end],
    )


def _idle_numbers(plan: FilterPlan) -> Iterator[str]:
    """Those that would change nothing."""
    for role, number in plan.numbers.items():
        if not number.value and (number.scale == "bits" or role == "first_evidence"):
            yield role
        if role == "score_ceiling" and number.value >= plan.reach[1]:
            yield role


def _evidence(
    helpers: Helpers, rule: RulePlan, plan: FilterPlan, name: Callable[[str], str]
) -> tuple[Code, Shaping | None]:
    """What the filter is fed, and the function that shapes it, if one is needed."""
    main, design, shaping = rule.main, helpers.plan.design, None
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
        shaping = Shaping(function, score.text, safe.text, cornered.text, *bounds)
        score = Code(function.call, frozenset(function.signals))
    for screen in reversed(rule.stages[:-1]):
        assert isinstance(screen.stage.score, Distance)
        cells, decided = design.valid(screen.stage) - screen.stage.asks, name("weak_score")
        if at_once := helpers.test(screen.stage.score.alarm, cells):
            decided = f"(({at_once.text}) ? {name('strong_score')} : {decided})"
        asks = helpers.asks(screen) or Code("false")
        score = Code(f"({asks.text}) ? {score.text} : {decided}", (score | asks | at_once).reads)
    return score, shaping


def _input(rule: RulePlan, plan: FilterPlan, names: dict[str, str]) -> str:
    """The clamped score, less its floor, on the scale of the evidence."""
    if not plan.integers.summing:
        return ""
    wide = words.counter(0, max(plan.word.bits, rule.word.bits if names["input_down"] else 0))
    text = f"({wide})(held - {names['score_floor']})"
    for operator, role in (("<<", "input_up"), (">>", "input_down")):
        text = f"({text} {operator} {names[role]})" if names[role] else text
    return f"({plan.word}){text}" if names["input_up"] or names["input_down"] else text


def _implausible(helpers: Helpers, rule: RulePlan, plan: FilterPlan) -> Code:
    """Where a reading is implausible, unless its score would be a warning by itself."""

    def own(stage: StagePlan) -> Code:
        cells: Cells = helpers.plan.design.valid(stage.stage) - stage.stage.asks - stage.stage.safe
        odd = cells & stage.stage.implausible
        if stage is not rule.main:
            assert isinstance(stage.stage.score, Distance)
            quiet = odd - stage.stage.score.alarm
            lowest = I32.low if quiet else plan.numbers["strong_score"].value
        else:
            lowest = stage.reach(odd)[0] if odd else 0
        if not odd or lowest >= plan.integers.warns_from:
            return Code()
        return helpers.implausible(stage) & ~helpers.safe(stage)

    code = own(rule.main)
    for screen in rule.stages[:-1]:
        asks, first = helpers.asks(screen), own(screen)
        code = (code and asks and asks & code) | (first and ~asks & first)
    return code
