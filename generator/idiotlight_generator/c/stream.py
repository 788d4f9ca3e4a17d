"""`step` and its kin: the state's fields, and the parts of the routine that this alarm needs."""

from collections.abc import Callable, Iterator

from ..integer import words
from ..integer.filters import FilterPlan
from ..integer.plan import RulePlan, StagePlan
from ..integer.words import I32, U8, U16, U32
from ..model.answers import GAUGE_FULL, Level, Reason
from ..model.design import Guard
from ..model.regions import Cells
from ..model.stages import Distance
from ..model.timers import DOUBT_PER_FAULT, FLASH_MASK, MOST_DOUBT, WINK_MASK, Timers
from ..spec import units
from .header import Entry, Field, Judge, Sample, Shaping, Stream, Watch
from .helpers import Code, Helpers

_BOOL = "bool"


def stream(helpers: Helpers, timers: Timers, entries: list[Entry]) -> Stream:
    design, constants = helpers.plan.design, helpers.constants
    constants.start("time", f"Time, in samples at {timers.sample_rate:g} Hz.")
    if period := round(1e6 / timers.sample_rate):
        note = f"microseconds between calls of {helpers.name('step')}()"
        constants.number("time", "sample_period_us", period, words.counter(period, 32), note)
    names = {
        "confirm": _time(helpers, "confirm", timers.confirm, "confirms a limit or a sensor fault"),
        "startup": _time(helpers, "startup", timers.startup, "no verdict after init"),
        "lamp_test": _time(
            helpers, "lamp_test", timers.lamp_test, "calls until the lamp test ends"
        ),
        "second_within": _time(
            helpers,
            "second_within",
            timers.second_within * (len(entries) > 1),
            "a second reading may be this late",
        ),
    }
    for suffix, value, word, note in (
        ("doubt_step", DOUBT_PER_FAULT, U8, "samples of doubt for each invalid one"),
        ("doubt_max", MOST_DOUBT, U8, "samples of doubt; more is a sensor fault"),
        ("flash_mask", FLASH_MASK, U16, "of milliseconds: lit for 256 in 512"),
        ("wink_mask", WINK_MASK, U16, "of milliseconds: lit for 128 in 2048"),
    ):
        constants.number("time", suffix, value, word, note)
    judges = [_judge(helpers, rule) for rule in helpers.plan.rules]
    watches = [watch for guard in design.guards for watch in _watch(helpers, guard, timers.stuck)]
    advance = helpers.function("advance", design.sensors)
    samples = [
        Sample(
            entry,
            helpers.function("step" if entry.final else "step_screen", entry.function.signals),
            [watch for watch in watches if watch.function.signals[0] in entry.function.signals],
            passed=advance.passing(entry.function.signals),
        )
        for entry in entries
    ]
    fields = [*_own_fields(helpers, timers, names), *_watch_fields(design.guards, timers.stuck)]
    fields += [
        field
        for rule, judge in zip(helpers.plan.rules, judges, strict=True)
        for field in _rule_fields(helpers, rule, judge)
    ]
    helpers.clamps.update(("at_least", "below"))
    return Stream(
        f"{timers.sample_rate:g}",
        sorted(fields, key=lambda field: -field.word.bits),
        names,
        judges,
        advance,
        samples,
        missed=advance.passing(()),
        limited=bool(entries[-1].limit),
        timed_faults=bool(timers.stuck or len(entries) > 1),
        lamp_word=words.counter(timers.lamp_test),
    )


def _time(helpers: Helpers, suffix: str, count: int, meaning: str) -> str:
    timers = helpers.plan.design.timers
    assert timers
    note = f"{units.spoken(count / timers.sample_rate)}: {meaning}"
    return (
        helpers.constants.number("time", suffix, count, words.counter(count), note) if count else ""
    )


def _count(name: str, most: int, note: str, start: str = "") -> Field:
    return Field(words.counter(most), name, note, most, start)


def _own_fields(helpers: Helpers, timers: Timers, names: dict[str, str]) -> Iterator[Field]:
    design, none = helpers.plan.design, helpers.name("reason_none").upper()
    yield Field(
        U32, "inhibit", "samples left for which the statistics are ignored", start=names["startup"]
    )
    yield Field(
        U8,
        "inhibited",
        "inhibit > 0, which an 8-bit core tests faster this way",
        1,
        str(bool(timers.startup)).lower(),
        _BOOL,
    )
    for event, note in (
        ("trip", "at the last onset of the alarm"),
        ("fault", "at the last sensor fault"),
    ):
        yield Field(U8, f"{event}_reason", note, max(Reason), none)
        yield from (
            Field(words.argument(s), f"{event}_{s.name}_code", note) for s in design.sensors
        )
    yield _count("invalid", timers.confirm, "invalid samples in a row")
    yield _count("doubt", MOST_DOUBT, "good samples until the sensors are trusted again")
    yield Field(U8, "failed", "whether there is a sensor fault", 1, "false", _BOOL)
    if design.limit:
        yield _count("limits", timers.confirm, "samples in a row at a limit")
    if names["second_within"]:
        yield _count("waiting", timers.second_within, "requests in a row with no second reading")
    if timers.lamp_test > U8.high:
        yield _count("lamp_test", timers.lamp_test, "calls left", names["lamp_test"])
        yield Field(U8, "testing", "lamp_test > 0, in one byte", 1, "true", "volatile bool")
    elif timers.lamp_test:
        yield Field(
            U8, "lamp_test", "calls left", timers.lamp_test, names["lamp_test"], "volatile uint8_t"
        )


def _watch_fields(guards: tuple[Guard, ...], stuck: int) -> Iterator[Field]:
    for guard in guards:
        name = guard.sensor.name
        if guard.rail:
            yield _count(
                f"{name}_at_rail", guard.patience, "samples in a row where a dead sensor reads"
            )
        if stuck:
            yield Field(words.argument(guard.sensor), f"last_{name}_code", "of the sample before")
            yield _count(f"{name}_flat", stuck, "samples in a row with that code")


def _rule_fields(helpers: Helpers, rule: RulePlan, judge: Judge) -> Iterator[Field]:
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
        yield _count(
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


def _watch(helpers: Helpers, guard: Guard, stuck: int) -> Iterator[Watch]:
    sensor, rule = guard.sensor, helpers.plan.rule
    if guard.rail or stuck:
        earlier = (stage for stage in rule.stages if sensor not in stage.stage.signals)
        yield Watch(
            helpers.function(f"watch_{sensor.name}", [sensor]),
            sensor.name,
            at_rail=helpers.constants.condition(guard.rail),
            patience=_time(
                helpers,
                f"{sensor.name}_rail_time",
                guard.patience * bool(guard.rail),
                "a healthy stay at the rail",
            ),
            stuck=_time(helpers, "stuck_time", stuck, "on one code for longer is a sensor fault"),
            when=next((helpers.asks(stage).text or "false" for stage in earlier), ""),
        )


def _judge(helpers: Helpers, rule: RulePlan) -> Judge:
    plan, timing, main = rule.filter, rule.rule.timing, rule.main
    assert plan and timing
    note = timing.filter.describe()
    helpers.constants.start("filter", f"The filter: {note}.")

    def name(role: str) -> str:
        number = plan.numbers[role]
        if number.scale == "samples":
            return _time(helpers, role, number.value * (number.value > 1), number.meaning)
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
