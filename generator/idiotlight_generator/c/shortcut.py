"""The way through `step` for a sample that cannot change the light, if most are such."""

from collections.abc import Iterator
from functools import reduce
from operator import or_

from ..model.alarm import Alarm
from ..model.guards import Guard
from ..model.regions import Region
from .constants import all_of
from .guards import any_argument
from .parts import Express, Shortcut, SignalPart
from .scope import Code, Scope
from .signals import status_of


def shortcut(scope: Scope, signals: list[SignalPart]) -> Shortcut | None:
    """None if any sample may matter to a rule, to a `when` or to a baseline."""
    alarm = scope.alarm
    shortest = min((check.period for check in alarm.checks if check.inputs), default=1)
    fast = [part for part in signals if not part.due]
    if shortest == 1 or any(rule.gate for rule in alarm.rules) or any(p.lesson for p in fast):
        return None
    test = reduce(or_, (test for guard in alarm.guards for test in _tests(scope, guard)), Code())
    note = "Whether a code is invalid, or at a limit."
    watched = alarm.flats or any(guard.rails for guard in alarm.guards)
    return Shortcut(
        all_of(
            f"held == {scope.macro('status_valid')}",
            "state->penalty == 0U",
            "!state->failed",
            "state->rule.limit.count == 0U" if alarm.limit else "",
            f"(on & {scope.macro('rule_limit')}) == 0U" if alarm.limit else "",
        ),
        all_of(
            "state->settled",
            "!state->acknowledged",
            f"suspect == {scope.macro('reason_none')}" if watched else "",
            *(part.window_goes_on for part in fast),
            f"!{scope.predicate(test, 'noteworthy', note).text}" if test else "",
        ),
        [(part, _status(scope, alarm, part)) for part in fast],
        _express(scope, fast),
    )


def _express(scope: Scope, fast: list[SignalPart]) -> Express | None:
    """None unless every signal that takes each sample is the bands of a sensor, and every
    sensor that is timed at its rails is such a waveform."""
    alarm, names = scope.alarm, {part.name for part in fast}
    inputs = (
        source for signal in alarm.signals if signal.name in names for source in signal.inputs
    )
    if not all(part.takes_more for part in fast) or any(source.derived for source in inputs):
        return None
    railed = [guard for guard in alarm.guards if guard.rails]
    if not all(guard.window for guard in railed):
        return None
    assert alarm.timers
    tests = (test for guard in alarm.guards for test in _tests(scope, guard, guard.rail))
    test, note = reduce(or_, tests, Code()), "Whether a code is invalid, or at a limit or a rail."
    moving = [sensor.name for sensor in alarm.sensors if alarm.stuck(sensor)]
    return Express(
        all_of(
            "state->settled",
            "state->lamp_test == 0U" if alarm.timers.lamp_test else "",
            *(f"state->{guard.sensor.name}_at_rail == 0U" for guard in railed),
            *(part.window_whole for part in fast),
        ),
        all_of(
            "state->calm",
            "!state->acknowledged",
            *(part.takes_more for part in fast),
            f"!{scope.predicate(test, 'extreme', note).text}" if test else "",
            *(f"{name}_code != state->last_{name}_code" for name in moving),
        ),
        moving,
    )


def _status(scope: Scope, alarm: Alarm, part: SignalPart) -> str:
    signal = next(signal for signal in alarm.signals if signal.name == part.name)
    derived = [source for source in signal.inputs if source.derived]
    return status_of(derived) if derived else scope.macro("status_valid")


def _tests(scope: Scope, guard: Guard, first: Region = ()) -> Iterator[Code]:
    """For each kind of odd code that those before it leave over."""
    cells = any_argument([guard])
    for region in (first, guard.acting_limit, guard.invalid, guard.missing, guard.bad_code):
        yield scope.test(region, cells)
        cells -= region
