"""The functions that say why a code cannot be believed, and whether it is at a limit."""

from collections.abc import Sequence

from ..integer import words
from ..model.answers import Reason
from ..model.guards import Guard
from ..model.regions import Cells, Region, less
from .header import Branch, Chain
from .scope import Scope


def any_argument(guards: Sequence[Guard]) -> Cells:
    """Every value that the sensors' C types can hold."""
    types = {guard.sensor.name: words.argument(guard.sensor) for guard in guards}
    return Cells(({name: ((word.low, word.high),) for name, word in types.items()},))


def guard_chain(scope: Scope, guards: Sequence[Guard], among: Sequence[Guard]) -> Chain | None:
    """For these guards together. Under triage, they may ask about others `among` the sensors."""
    cases = [
        (tuple(box for guard in guards for box in guard.bad_code), Reason.BAD_CODE),
        (tuple(box for guard in guards for box in guard.invalid), Reason.INVALID),
    ]
    suffix, whose = "guard", "a code"
    if len(guards) == 1:
        suffix, whose = f"guard_{guards[0].sensor.name}", f"a code of {guards[0].sensor.name}"
    note = f"Whether {whose} cannot be believed, and why. Safe for any argument."
    return _chain(scope, suffix, note, any_argument(among), cases)


def limit_chain(scope: Scope, guards: Sequence[Guard], stem: str = "") -> Chain | None:
    acting = [(guard, less(guard.acting_limit, guard.bad_code)) for guard in guards]
    valid = tuple(box for guard, region in acting for box in less(region, guard.invalid))
    every = tuple(box for _, region in acting for box in region)
    # `read` has ruled out codes beyond their bits before it asks; `step` has not.
    cells = any_argument(guards) if scope.alarm.timers else Cells.every(g.sensor for g in guards)
    note = "Whether a code is at or past its limit, and the reason that the alarm then gives."
    return _chain(
        scope, f"{stem}limit", note, cells, [(valid, Reason.LIMIT), (every, Reason.INVALID)]
    )


def _chain(
    scope: Scope, suffix: str, note: str, cells: Cells, cases: list[tuple[Region, Reason]]
) -> Chain | None:
    found = []
    for region, reason in cases:
        if test := scope.test(region, cells):
            found.append((test, reason.name))
            cells -= region
    if not found:
        return None
    function = scope.function(suffix, (signal for test, _ in found for signal in test.reads))
    branches = [Branch(test.text, reason=reason) for test, reason in found]
    chain = Chain(function, [*branches, Branch("", reason=Reason.NONE.name)], note)
    return scope.chains.setdefault(function.name, chain)
