"""A signal's part of the header, from the layout that its kind gives."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from ..integer import words
from ..integer.graph import Node
from ..integer.words import U8
from ..model.answers import Status
from ..model.derived import Derived, Source
from ..model.derived.kind import Quantity
from .arithmetic import Arithmetic
from .constants import any_of
from .header import Computed, Field, Function
from .parts import SignalPart
from .scope import Scope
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


def signal_part(
    top: Scope, signal: Derived, polynomials: Mapping[str, Node], clocks: dict[int, str]
) -> SignalPart:
    """`clocks` names the flag for each length of window so far, and gains this signal's."""
    layout, output = signal.layout(), signal.output.signal
    size = f"{signal.scale:.6g} {output.unit}".strip()
    note = comment(f"{signal.name} is {signal.describe()}")
    constants = top.constants.within(f"signal_{signal.name}", f"{note}. A code is {size}.")
    numbers = layout.numbers | {
        "code_min": Quantity(
            output.lowest, f"{output.show_code(output.lowest)}: it saturates here"
        ),
        "code_max": Quantity(output.highest, f"{output.show_code(output.highest)}: and here"),
    }
    if "narrow" in layout.reaches:
        numbers = layout.numbers  # By proof, it stays within its codes.
    names = {
        role: constants.number(
            "", role, n.value, words.argument(output) if role[:6] == "code_m" else _word(n), n.note
        )
        for role, n in numbers.items()
    }
    calls = {}
    for role, polynomial in layout.polynomials.items():
        function = Function(constants.name(role), tuple(s.source.signal for s in polynomial.shares))
        steps = Arithmetic(constants, "").steps(polynomials[role])
        top.computed[function.name] = Computed(
            function, f"{polynomial.note}, in codes of {signal.name}.", steps
        )
        calls[role] = function.call
    inputs = {
        s.name: f"{s.name}_code" if s.signal.linear else f"{top.name(s.name)}_value({s.name}_code)"
        for s in signal.inputs
    }
    outside = any_of(
        *(
            f"(int32_t){whole} {test} {names[role]}"
            for name, whole in inputs.items()
            for role, test in ((f"{name}_fit_min", "<"), (f"{name}_fit_max", ">"))
            if role in names
        )
    )
    waiting = top.name(f"status_{Status.WAITING.name}").upper()
    fields = [
        *(Field(_word(each), name, each.note, each.value) for name, each in layout.fields.items()),
        Field(
            words.argument(output),
            "code",
            f"the signal, in steps of {comment(size)}",
            output.highest,
        ),
        Field(U8, "status", "what is amiss with it, if anything", sum(Status), waiting),
    ]
    part = SignalPart(
        signal.name,
        member(signal.output),
        note,
        by_width(fields),
        Function(constants.name(""), tuple(source.signal for source in signal.inputs)),
        status_of(signal.inputs),
        codes_of(signal.inputs),
        clocks[signal.pace],
        signal.kind,
        names,
        {
            role: words.exact(reach, 16 if role in ("input", "narrow") else 32)
            for role, reach in layout.reaches.items()
        }
        | {"share": _word(layout.numbers.get("settling_share", Quantity(0, "")))}
        | {field.name: field.word for field in fields if field.name not in layout.reaches},
        calls,
        inputs,
        outside,
        starts_clock="",
    )
    if signal.period in clocks:
        return part
    clocks[signal.period] = f"{signal.name}_due"
    return replace(part, starts_clock=clocks[signal.period])
