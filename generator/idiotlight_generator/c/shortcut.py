"""The way through `step` for a sample that cannot change the light, if most are such."""

from collections.abc import Iterator
from functools import reduce
from operator import or_

from ..model.derived import Rms
from ..model.design import Guard
from ..model.ruleset import RuleSet
from .constants import all_of
from .parts import Shortcut, SignalPart
from .scope import Code, Scope, any_argument
from .signals import status_of


def shortcut(scope: Scope, design: RuleSet, signals: list[SignalPart]) -> Shortcut | None:
    """None if a rule judges every sample, or if a sensor's every code is watched for sticking."""
    shortest = min((check.period for check in design.checks if check.inputs), default=1)
    if shortest == 1 or any(design.stuck(sensor) for sensor in design.sensors):
        return None
    test = reduce(or_, (test for guard in design.guards for test in _tests(scope, guard)), Code())
    note = "Whether a code is invalid, or where a dead sensor reads, or at a limit."
    fast = [part for part in signals if not part.due]
    windowed = {signal.name for signal in design.signals if isinstance(signal, Rms)}
    ends = (
        f"state->{part.member}.age < ({part.kit.names['window']} - 1U)"
        for part in fast
        if part.name in windowed
    )
    return Shortcut(
        all_of(
            f"held == {scope.macro('status_valid')}",
            "state->doubt == 0U",
            "!state->failed",
            *(f"state->{guard.sensor.name}_at_rail == 0U" for guard in design.guards if guard.rail),
            *("state->rule.limit.count == 0U", f"(on & {scope.macro('rule_limit')}) == 0U")
            * bool(design.limit),
        ),
        all_of(
            "state->settled",
            "!state->acknowledged",
            *ends,
            f"!{scope.predicate(test, 'noteworthy', note).text}" if test else "",
        ),
        [(part, _status(scope, design, part)) for part in fast],
    )


def _status(scope: Scope, design: RuleSet, part: SignalPart) -> str:
    signal = design.sources[part.name].derived
    assert signal
    derived = [source for source in signal.inputs if source.derived]
    return status_of(derived) if derived else scope.macro("status_valid")


def _tests(scope: Scope, guard: Guard) -> Iterator[Code]:
    """For each kind of odd code that those before it leave over."""
    cells = any_argument([guard])
    for region in (guard.acting_limit, guard.rail, guard.invalid, guard.missing, guard.bad_code):
        yield scope.test(region, cells)
        cells -= region
