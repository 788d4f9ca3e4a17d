"""A graph of integer operations as C declarations, with every conversion explicit."""

from dataclasses import dataclass, replace

from ..integer.graph import Clamp, Input, Lookup, Magnitude, Node, Sum, Term
from ..integer.words import I32, U16, U32, Word
from .constants import Constants


@dataclass(frozen=True)
class Step:
    word: Word
    name: str
    expression: str
    note: str


@dataclass(frozen=True)
class CExpression:
    text: str
    word: Word | None
    """None where the integer promotions decide its type."""
    simple: bool = True
    """Whether it needs no brackets as an operand."""

    @property
    def operand(self) -> str:
        return self.text if self.simple else f"({self.text})"

    def to(self, word: Word) -> CExpression:
        return self if word == self.word else CExpression(f"({word}){self.operand}", word)


def _named(node: Node) -> CExpression:
    return CExpression(node.name, node.word)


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
                word, span = I32 if node is result else node.word, f"{node.low}..{node.high}"
                text = self._expression(node, word).to(word).text
                steps.append(Step(word, node.name, text, f"{node.note or 'Its range'}: {span}"))
        return steps

    def _expression(self, node: Node, wanted: Word) -> CExpression:
        if isinstance(node, Sum):
            # A lone operand needs no accumulator on its way to the wanted type.
            alone = len(node.terms) == 1 and not (node.constant or node.shift or node.terms[0].b)
            return self._sum(replace(node, accumulator=wanted) if alone and wanted.signed else node)
        assert isinstance(node, Clamp | Lookup | Magnitude)
        source, name = node.source, node.source.name
        if isinstance(node, Lookup):
            return CExpression(f"{self.constants.prefix}_{source.stem}_value({name})", I32)
        if isinstance(node, Magnitude):
            if not node.unsigned16:
                return CExpression(f"({name} < 0) ? -{name} : {name}", None, simple=False)
            # Spelled in unsigned, or avr-gcc goes back to its slower signed product.
            text = f"({name} < 0) ? (uint16_t)(0U - (uint16_t){name}) : (uint16_t){name}"
            return CExpression(text, None, simple=False)
        held = _named(source)
        for end, test, role in ((node.high, ">", "max"), (node.low, "<", "min")):
            if source.low < end < source.high or (node.low == node.high and role == "max"):
                bound = self._constant(
                    f"{node.name}_{role}", end, source.word, f"{name} is held to it"
                )
                held = CExpression(
                    f"({name} {test} {bound}) ? {bound} : {held.operand}", None, False
                )
        return held

    def _sum(self, node: Sum) -> CExpression:
        word = node.accumulator
        parts = [(term.weight > 0, self._term(node, term)) for term in node.terms]
        if node.constant or not parts:
            note = f"the offset of {node.name}, in {_unit(node)}"
            offset = self._constant(f"{node.name}_offset", abs(node.constant), word, note)
            parts.append((node.constant >= 0, CExpression(offset, word)))
        if len(parts) > 1 and not any(positive for positive, _ in parts):
            # Staying unsigned for as long as it can saves an 8-bit core some work.
            inner = U32 if all(part.word == U32 for _, part in parts) else word
            parts = [
                (
                    False,
                    CExpression(" + ".join(p.to(inner).operand for _, p in parts), inner, False),
                )
            ]
        total = parts[0][1]
        if len(parts) > 1 or not parts[0][0]:
            first, *rest = ((positive, part.to(word).operand) for positive, part in parts)
            text = (
                ("-" if not first[0] else "")
                + first[1]
                + "".join(f" {'-+'[p]} {t}" for p, t in rest)
            )
            total = CExpression(text, None if word.fast else word, simple=False)
        if node.shift:
            kept = None if word.fast else total.word
            return CExpression(f"{total.operand} >> {node.shift}", kept, simple=False)
        return total

    def _term(self, node: Sum, term: Term) -> CExpression:
        a, b, word, weight = term.a, term.b, node.accumulator, abs(term.weight)
        if not b and weight == 1:
            return _named(a).to(word)
        # An 8-bit core has its fastest routine for an unsigned 16 x 16 product.
        unsigned = word == I32 and a.unsigned16 and (b.unsigned16 if b else weight <= U16.high)
        if b:
            factor = b.name if unsigned else _named(b).to(word).text
        else:
            role = f"{node.name}_{a.stem}" if len(node.terms) > 1 else node.name
            note = f"the weight of {a.name} in {node.name}, in {_unit(node)}"
            factor = self._constant(f"{role}_gain", weight, U16 if unsigned else word, note)
        word = U32 if unsigned else word
        return CExpression(
            f"{_named(a).to(word).text} * {factor}", None if word.fast else word, False
        )

    def _constant(self, role: str, value: int, word: Word, note: str) -> str:
        return self.constants.number(self.group, self.stem + role, value, word, note)


def _unit(node: Sum) -> str:
    return f"units of 2^-{node.shift}" if node.shift else "whole units"
