"""`step` and its kin: the state's fields, and the parts of the routine that this alarm needs."""

from collections.abc import Iterable, Iterator, Sequence

from ..integer import words
from ..integer.words import U8, U16, U32
from ..model.alarm import Alarm
from ..model.answers import Reason, Status
from ..model.guards import Guard
from ..model.signals import Signal
from ..model.timers import FLASH_MASK, MOST_PENALTY, PENALTY_PER_INVALID, WINK_MASK, Timers
from .guards import guard_chain, limit_chain
from .header import Field, Function, StepCode, StepFunction, Watch, counter
from .scope import Scope

_BOOL = "bool"


def stream(scope: Scope, screen: Function | None, asks: str) -> StepCode:
    """All that does not depend on the rules. `screen` and when it `asks` are for triage."""
    alarm, constants, timers = scope.alarm, scope.constants, scope.alarm.timers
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
            timers.second_within if screen else 0,
            "a second reading may be this late",
        ),
    }
    for suffix, value, word, note in (
        (
            "penalty_step",
            PENALTY_PER_INVALID,
            U8,
            "the penalty for an invalid sample; a good one takes 1 off",
        ),
        ("penalty_max", MOST_PENALTY, U8, "a higher penalty is a sensor fault"),
        ("flash_mask", FLASH_MASK, U16, "of milliseconds: lit for 256 in 512"),
        ("wink_mask", WINK_MASK, U16, "of milliseconds: lit for 128 in 2048"),
    ):
        constants.number("time", suffix, value, word, note)
    advance = scope.function("advance", alarm.sensors)
    scope.clamps.add("at_least")
    guards, count, none = alarm.step_guards, len(alarm.sensors), scope.macro("reason_none")
    watches = [watch for guard in alarm.guards for watch in _watch(scope, guard)]
    first = screen.signals if screen else ()
    return StepCode(
        f"{timers.sample_rate:g}",
        [*_own_fields(scope, timers, names), *_watch_fields(alarm)],
        names,
        watches,
        advance,
        missed=_passed(scope, [scope.macro("reason_invalid")] * count, (), none),
        overdue=_passed(scope, [scope.macro("reason_no_second")] * count, first, none),
        timed_faults=bool(timers.stuck or screen),
        confirm_word=words.counter(timers.confirm),
        lamp_word=words.counter(timers.lamp_test),
        step=_step(scope, "step", guards, watches, asks),
        first_step=_step(scope, "step_first", guards[:1], watches, asks) if screen else None,
        screen=screen,
        limited=bool(alarm.limit),
    )


def by_width(fields: Iterable[Field]) -> list[Field]:
    """So that no core pads between them."""
    return sorted(fields, key=lambda field: -field.word.bits)


def _step(
    scope: Scope, suffix: str, guards: Sequence[Guard], watches: Sequence[Watch], asks: str
) -> StepFunction:
    """On the first sensors, which have these guards."""
    alarm, none, faults = scope.alarm, scope.macro("reason_none"), {}
    watching = {watch.sensor: watch.function.name for watch in watches}
    for i, guard in enumerate(guards):
        name, chain = guard.sensor.name, guard_chain(scope, [guard], guards)
        found = faults[name] = chain.function.call if chain else none
        if name in watching:
            watched = f"{watching[name]}(state, {found}, {name}_code)"
            faults[name] = f"({asks}) ? {watched} : {found}" if i and asks else watched
    sensors, stem = alarm.sensors[: len(guards)], "" if suffix == "step" else "first_"
    limit = limit_chain(scope, alarm.guards[: len(guards)], stem)
    reasons = [f"{s.name}_fault" if s in sensors else none for s in alarm.sensors]
    passed = _passed(scope, reasons, sensors, limit.function.call if limit else none)
    return StepFunction(scope.function(suffix, sensors), faults, passed)


def _passed(scope: Scope, faults: Sequence[str], known: Iterable[Signal], limit: str) -> str:
    """The arguments of `advance`: each sensor's fault, the limit's reason, and the codes."""
    codes = scope.function("advance", scope.alarm.sensors).passing(known)
    return ", ".join([*faults, limit, codes] if scope.alarm.limit else [*faults, codes])


def _own_fields(scope: Scope, timers: Timers, names: dict[str, str]) -> Iterator[Field]:
    alarm, none = scope.alarm, scope.macro("reason_none")
    yield Field(
        U32, "inhibit", "samples left for which the rules are ignored", start=names["startup"]
    )
    note, held = "the status that inhibit gives every sensor", scope.macro("status_held")
    yield Field(U8, "held", note, Status.HELD, held if timers.startup else "")
    for event, note in (
        ("trip", "at the last onset of the alarm"),
        ("fault", "at the last sensor fault"),
    ):
        yield Field(U8, f"{event}_reason", note, max(Reason), none)
        yield from (Field(words.argument(s), f"{event}_{s.name}_code", note) for s in alarm.sensors)
    yield counter("invalid", timers.confirm, "invalid samples in a row")
    yield counter("penalty", MOST_PENALTY, "good samples until the sensors are trusted again")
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


def _watch_fields(alarm: Alarm) -> Iterator[Field]:
    for guard in alarm.guards:
        name, stuck = guard.sensor.name, alarm.stuck(guard.sensor)
        if guard.rail:
            yield counter(
                f"{name}_at_rail", guard.patience, "samples in a row where a dead sensor reads"
            )
        if stuck:
            yield Field(words.argument(guard.sensor), f"last_{name}_code", "of the sample before")
            yield counter(f"{name}_flat", stuck, "samples in a row with that code")


def _watch(scope: Scope, guard: Guard) -> Iterator[Watch]:
    sensor, stuck = guard.sensor, scope.alarm.stuck(guard.sensor)
    if guard.rail or stuck:
        yield Watch(
            scope.function(f"watch_{sensor.name}", [sensor]),
            sensor.name,
            at_rail=scope.constants.condition(guard.rail),
            patience=scope.time(
                f"{sensor.name}_rail_time",
                guard.patience,
                "a healthy stay at the rail",
            ),
            stuck=scope.time("stuck_time", stuck, "on one code for longer is a sensor fault"),
        )
