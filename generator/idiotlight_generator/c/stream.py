"""`step` and its kin: the state's fields, and the parts of the routine that this alarm needs."""

from collections.abc import Iterable, Iterator, Sequence

from ..integer import words
from ..integer.words import U8, U16, U32
from ..model.answers import Reason
from ..model.guards import Guard
from ..model.signals import Signal
from ..model.timers import (
    FLASH_MASK,
    FORGIVEN_PENALTY,
    MOST_PENALTY,
    PENALTY_PER_DROPOUT,
    WINK_MASK,
    Timers,
)
from .guards import guard_chain, limit_chain
from .header import Field, Function, StepCode, StepFunction, Watch, counter
from .scope import Scope
from .watches import watch_fields, watch_of

_BOOL = "bool"
_RUNNING, _HELD = 1, 2
"""The phases. Neither is 0, and no single flipped bit turns one into the other."""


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
            PENALTY_PER_DROPOUT,
            U8,
            "the penalty for a dropout; a good sample takes 1 off",
        ),
        ("penalty_max", MOST_PENALTY, U8, "a higher penalty is a sensor fault"),
        ("penalty_forgiven", FORGIVEN_PENALTY, U8, "a sensor fault ends at this penalty"),
        ("phase_running", _RUNNING, U8, "the rules run"),
        ("phase_held", _HELD, U8, "they are held off by the start-up or by inhibit()"),
        ("flash_mask", FLASH_MASK, U16, "of milliseconds: lit for 256 in 512"),
        ("wink_mask", WINK_MASK, U16, "of milliseconds: lit for 128 in 2048"),
    ):
        constants.number("time", suffix, value, word, note)
    advance = scope.function("advance", alarm.sensors)
    guards, count, none = alarm.step_guards, len(alarm.sensors), scope.macro("reason_none")
    watches = [watch for guard in alarm.guards if (watch := watch_of(scope, guard))]
    unsuspected = [none] if watches else []
    first = screen.signals if screen else ()
    return StepCode(
        f"at {rate:g} Hz" if (rate := timers.sample_rate) >= 1 else f"every {1 / rate:g} s",
        [*_own_fields(scope, timers, names), *watch_fields(alarm)],
        names,
        watches,
        advance,
        missed=_passed(scope, [scope.macro("reason_invalid")] * count + unsuspected, (), none),
        overdue=_passed(
            scope, [scope.macro("reason_no_second")] * count + unsuspected, first, none
        ),
        timed_faults=bool(alarm.flats or screen),
        confirm_word=words.counter(timers.confirm),
        lamp_word=words.counter(timers.lamp_test),
        step=_step(scope, "step", guards, watches, asks),
        first_step=_step(scope, "step_first", guards[:1], watches, asks) if screen else None,
        screen=screen,
        limited=bool(alarm.limit),
        latches_fault=timers.latch_sensor_fault,
    )


def by_width(fields: Iterable[Field]) -> list[Field]:
    """So that no core pads between them."""
    return sorted(fields, key=lambda field: -field.word.bits)


def _step(
    scope: Scope, suffix: str, guards: Sequence[Guard], watches: Sequence[Watch], asks: str
) -> StepFunction:
    """On the first sensors, which have these guards."""
    alarm, none, faults, calls = scope.alarm, scope.macro("reason_none"), {}, list[str]()
    watching = {watch.sensor: watch.function.name for watch in watches}
    for i, guard in enumerate(guards):
        name, chain = guard.sensor.name, guard_chain(scope, [guard], guards)
        faults[name] = chain.function.call if chain else none
        if name in watching:
            so_far = "suspect" if calls else none
            call = f"{watching[name]}(state, {so_far}, {name}_code)"
            calls.append(f"({asks}) ? {call} : {so_far}" if i and asks else call)
    sensors, stem = alarm.sensors[: len(guards)], "" if suffix == "step" else "first_"
    limit = limit_chain(scope, alarm.guards[: len(guards)], stem)
    reasons = [f"{s.name}_fault" if s in sensors else none for s in alarm.sensors]
    if watches:
        reasons.append("suspect" if calls else none)
    passed = _passed(scope, reasons, sensors, limit.function.call if limit else none)
    return StepFunction(scope.function(suffix, sensors), faults, calls, passed)


def _passed(scope: Scope, faults: Sequence[str], known: Iterable[Signal], limit: str) -> str:
    """The arguments of `advance`: the faults, the limit's reason, and the codes."""
    codes = scope.function("advance", scope.alarm.sensors).passing(known)
    return ", ".join([*faults, limit, codes] if scope.alarm.limit else [*faults, codes])


def _own_fields(scope: Scope, timers: Timers, names: dict[str, str]) -> Iterator[Field]:
    alarm, none = scope.alarm, scope.macro("reason_none")
    yield Field(U32, "inhibit", "samples left while the rules are held off", start=names["startup"])
    note, phase = (
        "any other value than the two phases is a fault",
        "held" if timers.startup else "running",
    )
    yield Field(U8, "phase", note, max(_RUNNING, _HELD), scope.macro(f"phase_{phase}"))
    for event, note in (
        ("trip", "at the last onset of the alarm"),
        ("fault", "at the last sensor fault"),
    ):
        yield Field(U8, f"{event}_reason", note, max(Reason), none)
        yield from (Field(words.argument(s), f"{event}_{s.name}_code", note) for s in alarm.sensors)
    yield counter("invalid", timers.confirm, "invalid samples in a row")
    yield counter("penalty", MOST_PENALTY, "good samples until the sensors are trusted again")
    yield Field(U8, "failed", "whether there is a sensor fault", 1, "false", _BOOL)
    if timers.latch_sensor_fault:
        yield Field(U8, "fault_latched", "it waits to be acknowledged", 1, "false", _BOOL)
    if names["second_within"]:
        yield counter("waiting", timers.second_within, "requests in a row with no second reading")
    if timers.lamp_test > U8.high:
        yield counter("lamp_test", timers.lamp_test, "calls left", names["lamp_test"])
        yield Field(U8, "testing", "lamp_test > 0, in one byte", 1, "true", "volatile bool")
    elif timers.lamp_test:
        yield Field(
            U8, "lamp_test", "calls left", timers.lamp_test, names["lamp_test"], "volatile uint8_t"
        )
