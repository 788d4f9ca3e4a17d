"""`step` and its kin: the state's fields, and the parts of the routine that this alarm needs."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from ..integer import words
from ..integer.words import U8, U16, U32
from ..model.answers import GAUGE_FULL, Level, Reason
from ..model.design import Guard, Wiring
from ..model.timers import DOUBT_PER_FAULT, FLASH_MASK, MOST_DOUBT, WINK_MASK, Timers
from .header import Entry, Field, Judge, Sample, Stream, Watch, counter
from .helpers import Helpers
from .judges import feed_of, filter_of
from .scope import Scope

_BOOL = "bool"


def stream(scope: Scope, screened: bool = False) -> Stream:
    """All that does not depend on the rules."""
    design, constants, timers = scope.design, scope.constants, scope.design.timers
    assert timers
    constants.start("time", f"Time, in samples at {timers.sample_rate:g} Hz.")
    if period := round(1e6 / timers.sample_rate):
        note = f"microseconds between calls of {scope.name('step')}()"
        constants.number("time", "sample_period_us", period, words.counter(period, 32), note)
    names = {
        "confirm": scope.time("confirm", timers.confirm, "confirms a limit or a sensor fault"),
        "startup": scope.time("startup", timers.startup, "no verdict after init"),
        "lamp_test": scope.time("lamp_test", timers.lamp_test, "calls until the lamp test ends"),
        "second_within": scope.time(
            "second_within",
            timers.second_within * screened,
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
    advance = scope.function("advance", design.sensors)
    scope.clamps.add("at_least")
    return Stream(
        f"{timers.sample_rate:g}",
        [*_own_fields(scope, timers, names), *_watch_fields(design)],
        names,
        [watch for guard in design.guards for watch in _watch(scope, guard)],
        advance,
        missed=advance.passing(()),
        timed_faults=bool(timers.stuck or screened),
        lamp_word=words.counter(timers.lamp_test),
    )


def by_width(fields: Iterable[Field]) -> list[Field]:
    """So that no core pads between them."""
    return sorted(fields, key=lambda field: -field.word.bits)


def lone_stream(helpers: Helpers, timers: Timers, entries: list[Entry]) -> Stream:
    """For an alarm that is one rule."""
    shared, judge = stream(helpers, len(entries) > 1), _judge(helpers)
    helpers.clamps.add("below")
    watches = []
    for watch in shared.watches:
        (sensor,) = watch.function.signals
        earlier = (stage for stage in helpers.plan.rule.stages if sensor not in stage.stage.signals)
        when = next((helpers.asks(stage).text or "false" for stage in earlier), "")
        watches.append(replace(watch, when=when))
    samples = [
        Sample(
            entry,
            helpers.function("step" if entry.final else "step_screen", entry.function.signals),
            [watch for watch in watches if watch.function.signals[0] in entry.function.signals],
            passed=shared.advance.passing(entry.function.signals),
        )
        for entry in entries
    ]
    fields = [*shared.fields, *judge.filter.fields, *_lone_fields(helpers, timers, judge)]
    limited = bool(entries[-1].limit)
    return replace(shared, fields=by_width(fields), judge=judge, samples=samples, limited=limited)


def _judge(helpers: Helpers) -> Judge:
    timing = helpers.plan.rule.rule.timing
    assert timing
    helpers.constants.start("filter", f"The filter: {timing.filter.describe()}.")
    feed = feed_of(helpers)
    return Judge(
        helpers.function("judge", feed.signals),
        feed,
        filter_of(helpers),
        timing.latch,
        waits_for_limit=timing.filter.hasty and bool(helpers.design.limit),
    )


def _lone_fields(scope: Scope, timers: Timers, judge: Judge) -> Iterator[Field]:
    unknown, none = scope.macro("unknown"), scope.macro("reason_none")
    note = "the rule's own answer, which a sensor fault may hide"
    yield Field(U8, "rule_level", note, Level.ALARM, unknown)
    yield Field(U8, "rule_reason", "of that answer", Reason.INHIBITED, none)
    yield Field(U8, "rule_gauge", "of that answer", GAUGE_FULL)
    if judge.latch:
        yield Field(U8, "latched", "until acknowledged", 1, "false", "volatile bool")
    if scope.design.limit:
        yield counter("limits", timers.confirm, "samples in a row at a limit")


def _own_fields(scope: Scope, timers: Timers, names: dict[str, str]) -> Iterator[Field]:
    design, none = scope.design, scope.macro("reason_none")
    yield Field(
        U32, "inhibit", "samples left for which the statistics are ignored", start=names["startup"]
    )
    if not design.spec.rule:
        note = "inhibit > 0, which an 8-bit core tests faster this way"
        yield Field(U8, "inhibited", note, 1, str(bool(timers.startup)).lower(), _BOOL)
    for event, note in (
        ("trip", "at the last onset of the alarm"),
        ("fault", "at the last sensor fault"),
    ):
        yield Field(U8, f"{event}_reason", note, max(Reason), none)
        yield from (
            Field(words.argument(s), f"{event}_{s.name}_code", note) for s in design.sensors
        )
    yield counter("invalid", timers.confirm, "invalid samples in a row")
    yield counter("doubt", MOST_DOUBT, "good samples until the sensors are trusted again")
    yield Field(U8, "failed", "whether there is a sensor fault", 1, "false", _BOOL)
    if names["second_within"]:
        yield counter("waiting", timers.second_within, "requests in a row with no second reading")
    if timers.lamp_test > U8.high:
        yield counter("lamp_test", timers.lamp_test, "calls left", names["lamp_test"])
        yield Field(U8, "testing", "lamp_test > 0, in one byte", 1, "true", "volatile bool")
    elif timers.lamp_test:
        yield Field(
            U8, "lamp_test", "calls left", timers.lamp_test, names["lamp_test"], "volatile uint8_t"
        )


def _watch_fields(design: Wiring) -> Iterator[Field]:
    for guard in design.guards:
        name, stuck = guard.sensor.name, design.stuck(guard.sensor)
        if guard.rail:
            yield counter(
                f"{name}_at_rail", guard.patience, "samples in a row where a dead sensor reads"
            )
        if stuck:
            yield Field(words.argument(guard.sensor), f"last_{name}_code", "of the sample before")
            yield counter(f"{name}_flat", stuck, "samples in a row with that code")


def _watch(scope: Scope, guard: Guard) -> Iterator[Watch]:
    sensor, stuck = guard.sensor, scope.design.stuck(guard.sensor)
    if guard.rail or stuck:
        yield Watch(
            scope.function(f"watch_{sensor.name}", [sensor]),
            sensor.name,
            at_rail=scope.constants.condition(guard.rail),
            patience=scope.time(
                f"{sensor.name}_rail_time",
                guard.patience * bool(guard.rail),
                "a healthy stay at the rail",
            ),
            stuck=scope.time("stuck_time", stuck, "on one code for longer is a sensor fault"),
        )
