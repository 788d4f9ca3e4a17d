"""Each signal's part of the header, from the routine that its kind gives."""

from collections.abc import Iterator, Sequence

from ..integer import words
from ..integer.plan import Plan
from ..integer.routines import RoutinePlan
from ..model.derived import Derived, Source
from ..model.derived.routine import STATUS
from .header import Field
from .parts import SavedLesson, SignalCode, SignalPart
from .routines import CFunction, RoutinePrinter
from .scope import Scope
from .sharing import shared_code
from .stream import by_width
from .text import comment


def status_of(sources: Sequence[Source]) -> str:
    statuses = (f"state->{s.status_path}" if s.derived else f"{s.name}_status" for s in sources)
    first, *others = dict.fromkeys(statuses)
    return f"(uint8_t)({' | '.join([first, *others])})" if others else first


def signal_parts(top: Scope, plan: Plan, clocks: dict[int, str]) -> Iterator[SignalPart]:
    """`clocks` names the flag for each length of window, and gains these signals'."""
    signals = {signal.name: signal for signal in plan.alarm.signals}
    notes = {
        name: f"{name} is 1 while {signal.describe()}."
        if signal.hidden
        else f"{name} is {signal.describe()}. A code is {_size(signal)}."
        for name, signal in signals.items()
    }
    scopes = {name: top.within(f"signal_{name}", note) for name, note in notes.items()}
    made = shared_code(
        top, "signal", scopes, lambda name, scope: _shared_code(scope, plan.routines[name])
    )
    for name, signal in signals.items():
        own, member = plan.routines[name], f"signal.{name}"
        printer = RoutinePrinter(scopes[name], own, f"state->{member}.", dict(made[name].macros))
        arguments = (
            whole_number(top, source, own.word(argument), argument.raw)
            for argument, source in signal.arguments.items()
        )
        starts_clock = "" if signal.period in clocks else f"{name}_due"
        yield SignalPart(
            name,
            member,
            comment(notes[name]),
            made[name],
            status_of(signal.inputs),
            ", ".join(arguments),
            clocks[signal.pace],
            starts_clock,
            _saved(printer),
            **{query: printer.text(test) for query, test in own.routine.queries.items()},
        )
        clocks.setdefault(signal.period, starts_clock)


def _size(signal: Derived) -> str:
    return f"{signal.scale:.6g} {signal.unit}".strip()


def whole_number(scope: Scope, source: Source, word: words.Word, raw: bool = False) -> str:
    code = f"state->{source.code_path}" if source.derived else f"{source.name}_code"
    if not (source.signal.linear or raw):
        return f"({word}){scope.name(source.name)}_value({code})"
    return code if word == words.argument(source.signal) else f"({word}){code}"


def _saved(printer: RoutinePrinter) -> SavedLesson | None:
    if not (lesson := printer.plan.routine.lesson):
        return None
    return SavedLesson(
        f"{printer.text(lesson.progress)} = {printer.text(lesson.complete)}",
        [
            None if field is None else (printer.text(field), printer.plan.word(field))
            for field in lesson.saved
        ],
    )


def _shared_code(scope: Scope, plan: RoutinePlan) -> SignalCode:
    printer, routine = RoutinePrinter(scope, plan), plan.routine
    parameters = printer.parameters([STATUS, *routine.arguments])
    lines = list(printer.lines(routine.body))
    # A formula may name an input that cannot change its value, as in max(a, b - 1000).
    idle = [f"(void){each.name};" for each in routine.arguments if each not in printer.read]
    update = CFunction("update", "", parameters, idle + lines)
    fields = [
        Field(
            plan.word(field),
            field.name,
            comment(f"{field.note}: {field.low}..{field.high}"),
            field.high,
            printer.text(field.start) if field.start.value else "",
        )
        for field in routine.fields
    ]
    return SignalCode(
        scope.constants.name(""),
        by_width(fields),
        ", ".join(parameters[1:]),
        update,
        printer.seldom,
        printer.macros,
        printer.radicand,
        printer.divides,
        printer.logarithm,
    )
