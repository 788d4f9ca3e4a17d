"""Prints a graph of integer operations as C declarations, with every conversion explicit."""

from dataclasses import dataclass

from ..integer.graph import Clamp, Input, Lookup, Magnitude, Node, Sum, Term
from .constants import Constants
from .text import literal

_UNSIGNED = "(int32_t)((uint32_t)"
"""Starts an unsigned product. Keeping the next step unsigned too saves an 8-bit core some work."""


@dataclass(frozen=True)
class Step:
    ctype: str
    name: str
    expression: str
    note: str


@dataclass(frozen=True)
class Arithmetic:
    constants: Constants
    group: str
    stem: str = ""
    """Starts the names of this graph's constants."""

    def steps(self, result: Node) -> list[Step]:
        """The last step is the result, as an int32_t."""
        steps = []
        for node in result.steps():
            if not isinstance(node, Input):
                ctype = "int32_t" if node is result else _type(node)
                text, natural = self._expression(node)
                text = text if natural == ctype else f"({ctype})({text})"
                span = f"{node.low}..{node.high}"
                steps.append(
                    Step(ctype, node.name, text, f"{node.note}: {span}" if node.note else span)
                )
        return steps

    def _expression(self, node: Node) -> tuple[str, str]:
        """The text, and its type in C; "int" where the integer promotions decide that."""
        if isinstance(node, Sum):
            return self._sum(node)
        assert isinstance(node, Clamp | Lookup | Magnitude)
        source, name = node.source, node.source.name
        if isinstance(node, Lookup):
            return f"{self.constants.prefix}_{name.removesuffix('_code')}_value({name})", "int32_t"
        if isinstance(node, Magnitude):
            if not node.unsigned16:
                return f"({name} < 0) ? -{name} : {name}", "int"
            # Spelled in unsigned, or avr-gcc goes back to its slower signed product.
            return f"({name} < 0) ? (uint16_t)(0U - (uint16_t){name}) : (uint16_t){name}", "int"
        text = name
        for end, test, bites in (
            (node.high, ">", node.high < source.high),
            (node.low, "<", node.low > source.low),
        ):
            if bites:
                stem = "code" if node.name == "held" else node.name
                role = f"{stem}_{'max' if test == '>' else 'min'}"
                bound = self._constant(role, end, _type(source))
                text = (
                    f"({name} {test} {bound}) ? {bound} : {text if text == name else f'({text})'}"
                )
        return text, "int"

    def _sum(self, node: Sum) -> tuple[str, str]:
        ctype = "int_fast16_t" if node.accumulator == 16 else f"int{node.accumulator}_t"
        parts = [(term.weight > 0, self._term(node, term, ctype)) for term in node.terms]
        if node.constant or not parts:
            offset = self._constant(f"{node.name}_offset", abs(node.constant), ctype)
            parts.append((node.constant >= 0, offset))
        if node.shift and len(parts) == 1 and parts[0][0] and parts[0][1].startswith(_UNSIGNED):
            return f"{parts[0][1].removeprefix('(int32_t)')} >> {node.shift}", "uint32_t"
        if len(parts) > 1 and not any(positive for positive, _ in parts):
            inner = [part.removeprefix("(int32_t)") for _, part in parts]
            unsigned = all(part.startswith(_UNSIGNED) for _, part in parts)
            joined = " + ".join(inner if unsigned else [part for _, part in parts])
            parts = [(False, f"(int32_t)({joined})" if unsigned else f"({joined})")]
        text = " ".join(f"{'+' if positive else '-'} {part}" for positive, part in parts)
        text = text[2:] if parts[0][0] else f"-{text[2:]}"
        if node.shift:
            text = f"({text}) >> {node.shift}" if len(parts) > 1 else f"{text} >> {node.shift}"
        return text, "int" if node.accumulator == 16 else ctype

    def _term(self, node: Sum, term: Term, ctype: str) -> str:
        a = _cast(term.a, ctype)
        if term.b and node.accumulator == 32 and term.a.unsigned16 and term.b.unsigned16:
            return f"(int32_t)((uint32_t){term.a.name} * {term.b.name})"
        if term.b:
            return f"({a} * {_cast(term.b, ctype)})"
        if (weight := abs(term.weight)) == 1:
            return a
        stem = term.a.name.rpartition("_")[0] or term.a.name
        role = f"{node.name.removesuffix(f'_by_{stem}')}_{stem}_gain"
        if node.accumulator == 32 and term.a.unsigned16 and weight < 1 << 16:
            # As an unsigned 16 x 16 product, which an 8-bit core has its fastest routine for.
            gain = self._constant(role, weight, "uint16_t")
            return f"(int32_t)((uint32_t){term.a.name} * {gain})"
        return f"({self._constant(role, weight, ctype)} * {a})"

    def _constant(self, role: str, value: int, ctype: str) -> str:
        if self.stem and role.endswith("_gain"):
            role = role.partition("_")[0] + "_gain"
        return self.constants.define(self.group, self.stem + role, literal(value, ctype))


def _type(node: Node) -> str:
    """A 16-bit value takes the core's fastest type, so that 32-bit cores need not narrow it."""
    if isinstance(node, Input):
        return f"{'u' if node.low == 0 else ''}int{node.bits}_t"
    if node.bits == 16 and not isinstance(node, Lookup):
        return "uint_fast16_t" if node.unsigned16 else "int_fast16_t"
    return f"int{max(node.bits, 32)}_t"


def _cast(node: Node, ctype: str) -> str:
    return node.name if _type(node) == ctype else f"({ctype}){node.name}"
