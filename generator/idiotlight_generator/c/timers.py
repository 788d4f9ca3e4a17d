"""The timer of a stated check."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace

from ..integer.words import U8, U16
from ..model.alarm import Check
from ..model.answers import GAUGE_ALARM
from ..model.stated import Bounds
from .header import Field, counter
from .parts import SharedCode, TimerCode
from .scope import Scope
from .stream import by_width

_GAUGE_STEPS = 380
"""A timer is shifted down to at most so many steps, which a 16-bit product turns into a gauge."""
_MOST_INLINED = 4
"""A timer that more checks share is called instead, to spare flash."""


def bridges(scope: Scope, check: Check) -> bool:
    """Whether the timer may run out on a single invalid sample."""
    assert scope.alarm.timers
    return check.keeps_time and check.period == 1 and scope.alarm.timers.confirm > 1


def timer_code(scope: Scope, check: Check, test: Bounds, warns: bool) -> TimerCode:
    shift = (test.samples // _GAUGE_STEPS).bit_length()
    slope = ((scope.alarm.verdicts.unknown << 8 + shift) - 1) // test.samples
    note = f"counts of the gauge for each sample of the timer, times 2^{8 + shift}"
    off_delay = test.off_delay if test.off_delay > 1 else 0
    restart = test.restart if 1 < test.restart < test.off_delay else 0
    names = {
        "samples": scope.time("for", test.samples, "so long past the bound trips it"),
        "slope": scope.constants.number("", "slope", slope, U16, note),
        "off_delay": scope.time("off_delay", off_delay, "so long back from the bound clears it"),
        "restart": scope.time("restart", restart, "so long back from the bound restarts the timer"),
        "tripped": scope.macro("gauge_warning" if warns else "gauge_alarm"),
    }
    flags = {"past": True, "uncleared": test.uncleared, "single_gap": bridges(scope, check)}
    return TimerCode(
        scope.constants.name(""),
        by_width(_fields(scope, check, test)),
        ", ".join(f"bool {name}" for name, needed in flags.items() if needed),
        names,
        shift,
        has_clear=bool(test.uncleared),
        restarts_late=test.restart > 1,
        is_limit=not check.inputs,
        keeps_time=check.keeps_time,
        bridges=bridges(scope, check),
    )


def _fields(scope: Scope, check: Check, test: Bounds) -> Iterator[Field]:
    yield counter("count", test.samples, "samples past the bound")
    if test.off_delay > 1:
        yield counter("calm", test.off_delay, "samples in a row that would clear it")
    if check.keeps_time and test.uncleared:
        yield Field(U8, "running", "the last valid sample was past the bound", 1, "false", "bool")
    start = scope.macro("verdict_unknown") if check.inputs else ""
    yield Field(
        U8, "verdict", "how far the timer has run, or that it has tripped", GAUGE_ALARM, start
    )


def inlined_if_few(made: Mapping[str, SharedCode]) -> dict[str, SharedCode]:
    """Around a call, an 8-bit core saves more registers than a timer has work."""
    users = Counter(own.stem for own in made.values())
    return {
        name: replace(own, inlined=True)
        if isinstance(own, TimerCode) and 1 < users[own.stem] <= _MOST_INLINED
        else own
        for name, own in made.items()
    }


def merged(
    top: Scope, made: Mapping[str, SharedCode]
) -> Iterator[tuple[str, TimerCode, list[str]]]:
    """Timers that differ only in their constants get one function, which takes those as arguments.

    Each had one caller, so the compiler would have inlined it; this one is inlined too, and costs
    the same. Yields each such check's name, its new code, and its further arguments.
    """
    alike: dict[object, dict[str, TimerCode]] = {}
    for name, own in made.items():
        if isinstance(own, TimerCode) and sum(o.stem == own.stem for o in made.values()) == 1:
            fields = tuple((field.name, field.word) for field in own.fields)
            shape: tuple[object, ...] = (
                fields,
                own.parameters,
                own.shift,
                own.is_limit,
                own.keeps_time,
            )
            shape += own.restarts_late, bool(own.names["restart"])
            alike.setdefault(shape, {})[name] = own
    for group in (group for group in alike.values() if len(group) > 1):
        name, first = next(iter(group.items()))
        types = {"slope": U16, "tripped": U8} | {
            {"count": "samples", "calm": "off_delay"}.get(f.name, ""): f.word for f in first.fields
        }
        types["restart"] = types.get("off_delay", U8)
        roles = [role for role in first.names if len({o.names[role] for o in group.values()}) > 1]
        code = replace(
            first,
            stem=top.name(f"rules_like_{name}"),
            parameters=", ".join([first.parameters, *(f"{types[role]} {role}" for role in roles)]),
            names=first.names | {role: role for role in roles},
            users=f"the rules {', '.join(group)}",
            inlined=True,
        )
        for name, own in group.items():
            yield name, replace(code, fields=own.fields), [own.names[role] for role in roles]
