"""A signal's part of the header, from the layout that its kind gives."""

from collections.abc import Iterator, Mapping, Sequence

from ..integer import words
from ..integer.graph import Node
from ..integer.rules import RuleSetPlan
from ..integer.words import U8
from ..model.answers import Status
from ..model.derived import Derived, Source
from ..model.derived.kind import Quantity
from .arithmetic import Arithmetic
from .constants import any_of
from .header import Computed, Field, Function
from .parts import SignalKit, SignalPart
from .scope import Scope
from .sharing import kits
from .stream import by_width
from .text import comment


def member(source: Source) -> str:
    return f"signal.{source.name}"


def status_of(sources: Sequence[Source]) -> str:
    each = [f"state->{member(s)}.status" if s.derived else f"{s.name}_status" for s in sources]
    return each[0] if len(each) == 1 else f"(uint8_t)({' | '.join(each)})"


def codes_of(sources: Sequence[Source]) -> str:
    return ", ".join(f"state->{member(s)}.code" if s.derived else f"{s.name}_code" for s in sources)


def _word(quantity: Quantity) -> words.Word:
    return words.exact(abs(quantity.value)) if quantity.signed else words.counter(quantity.value)


def signal_parts(top: Scope, plan: RuleSetPlan, clocks: dict[int, str]) -> Iterator[SignalPart]:
    """`clocks` names the flag for each length of window, and gains these signals'."""
    signals = {signal.name: signal for signal in plan.design.signals}
    notes = {
        name: f"{name} is {signal.describe()}. A code is {_size(signal)}."
        for name, signal in signals.items()
    }
    scopes = {name: top.within(f"signal_{name}", note) for name, note in notes.items()}
    made = kits(
        top,
        "signal",
        scopes,
        lambda name, scope: _kit(scope, signals[name], plan.polynomials[name]),
    )
    for name, signal in signals.items():
        scope, kit = scopes[name], made[name]
        layout, arguments = signal.layout(), codes_of(signal.inputs)
        if layout.takes_whole:
            arguments = f"({kit.words['input']}){_whole(top, signal.of, arguments)}"
        usual = [
            scope.constants.number("", role, n.value, _word(n), n.note)
            for role, n in layout.usual.items()
        ]
        starts_clock = "" if signal.period in clocks else f"{name}_due"
        yield SignalPart(
            name,
            member(signal.output),
            comment(notes[name]),
            kit,
            status_of(signal.inputs),
            arguments,
            clocks[signal.pace],
            starts_clock,
            usual,
        )
        clocks.setdefault(signal.period, starts_clock)


def _size(signal: Derived) -> str:
    return f"{signal.scale:.6g} {signal.unit}".strip()


def _whole(scope: Scope, source: Source, code: str) -> str:
    return code if source.signal.linear else f"{scope.name(source.name)}_value({code})"


def _kit(scope: Scope, signal: Derived, polynomials: Mapping[str, Node]) -> SignalKit:
    layout, output, constants = signal.layout(), signal.output.signal, scope.constants
    names = {
        role: constants.number("", role, n.value, _word(n), n.note)
        for role, n in layout.numbers.items()
    }
    if "narrow" not in layout.reaches:  # If it is, the signal stays within its codes by proof.
        for role, code in (("code_min", output.lowest), ("code_max", output.highest)):
            note = f"{output.show_code(code)}: it saturates here"
            names[role] = constants.number("", role, code, words.argument(output), note)
    calls = {}
    for role, polynomial in layout.polynomials.items():
        function = Function(constants.name(role), tuple(s.source.signal for s in polynomial.shares))
        steps = Arithmetic(constants, "").steps(polynomials[role])
        scope.computed[function.name] = Computed(
            function, f"{polynomial.note}, in codes of {signal.name}.", steps
        )
        calls[role] = function.call
    waiting = scope.macro(f"status_{Status.WAITING.name}")
    fields = [
        *(Field(_word(each), name, each.note, each.value) for name, each in layout.fields.items()),
        Field(words.argument(output), "code", "the signal", output.highest),
        Field(U8, "status", "what is amiss with it, if anything", sum(Status), waiting),
    ]
    types = (
        {
            role: words.exact(reach, 16 if role in ("input", "narrow") else 32)
            for role, reach in layout.reaches.items()
        }
        | {"share": _word(layout.numbers.get("settling_share", Quantity(0, "")))}
        | {field.name: field.word for field in fields if field.name not in layout.reaches}
    )
    sources = () if layout.takes_whole else signal.inputs
    inputs = {s.name: _whole(scope, s, f"{s.name}_code") for s in sources}
    parameters = Function("", tuple(s.signal for s in sources)).parameters
    outside = any_of(
        *(
            f"(int32_t){whole} {test} {names[role]}"
            for name, whole in inputs.items()
            for role, test in ((f"{name}_fit_min", "<"), (f"{name}_fit_max", ">"))
            if role in names
        )
    )
    return SignalKit(
        constants.name(""),
        by_width(fields),
        parameters or f"{types['input']} input",
        signal.kind,
        names,
        types,
        calls,
        inputs,
        outside,
        layout.dividends,
    )
