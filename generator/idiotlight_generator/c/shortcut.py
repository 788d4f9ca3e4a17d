"""The way through `step` for a sample that cannot change the light, if most are such."""

from collections.abc import Iterator
from functools import reduce
from operator import or_

from ..model.alarm import Alarm
from ..model.guards import Guard
from .constants import all_of
from .guards import any_argument
from .parts import Shortcut, SignalPart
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
    )


def _status(scope: Scope, alarm: Alarm, part: SignalPart) -> str:
    signal = next(signal for signal in alarm.signals if signal.name == part.name)
    derived = [source for source in signal.inputs if source.derived]
    return status_of(derived) if derived else scope.macro("status_valid")


def _tests(scope: Scope, guard: Guard) -> Iterator[Code]:
    """For each kind of odd code that those before it leave over."""
    cells = any_argument([guard])
    for region in (guard.acting_limit, guard.invalid, guard.missing, guard.bad_code):
        yield scope.test(region, cells)
        cells -= region
