"""What a graph costs on each core under gcc -Os: cycles on the AVR, instructions elsewhere.

The numbers are those of the code that gcc emits. They only rank plans that are all correct.
"""

from dataclasses import dataclass

from ..spec.tables import Target
from .graph import Clamp, Magnitude, Node, Sum, Term


@dataclass(frozen=True)
class _Core:
    constant: float
    """Loading a 32-bit constant."""
    immediate: int
    """The largest constant that an addition can hold itself."""
    multiply_add: float
    long_multiply: float
    """32 x 32 -> 64 bits."""


_CORES = {
    "cortex-m0": _Core(constant=1.0, immediate=255, multiply_add=2, long_multiply=48),
    "cortex-m4": _Core(constant=1.0, immediate=4095, multiply_add=1, long_multiply=1),
    "rv32": _Core(constant=2.0, immediate=2047, multiply_add=2, long_multiply=2),
}
_AVR_CYCLES_PER_INSTRUCTION = 8


def cost(result: Node, target: Target) -> float:
    steps = result.steps()
    if target == "avr":
        return sum(map(_avr, steps))
    if target == "portable":
        return cost(result, "avr") / _AVR_CYCLES_PER_INSTRUCTION + cost(result, "cortex-m0")
    return sum(_risc(node, _CORES[target]) for node in steps)


def _is_shift(term: Term) -> bool:
    return term.b is None and abs(term.weight).bit_count() == 1


def _risc(node: Node, core: _Core) -> float:
    if isinstance(node, Clamp | Magnitude):
        return 12 if node.source.bits == 64 else 6
    if not isinstance(node, Sum):
        return 0
    words = 2 if node.accumulator.bits == 64 else 1
    spent: float = words * (bool(node.shift) + bool(node.constant))
    spent += words * core.constant * (abs(node.constant) > core.immediate)
    for term in node.terms:
        if _is_shift(term):
            spent += words * (1 + (abs(term.weight) > 1) * (core.multiply_add - 1))
            continue
        spent += (term.b is None) * (core.constant if abs(term.weight) > 2047 else 1)
        spent += core.multiply_add + (words - 1) * (core.long_multiply + 2)
        spent += 4 * (max(term.a.bits, term.b.bits if term.b else 0) == 64)
    return spent - (node.terms[0].weight > 0 if node.terms else 0)


def _avr_shift(count: int, bits: int) -> float:
    """Whole bytes are moves. At -Os, anything else is a loop over single bits."""
    if bits == 64:
        return 30 + 14 * (count // 8) + 14 * (count % 8) if count else 0
    if count % 8 == 0:
        return bits // 8 if count else 0
    return count * 7 if bits == 32 else min(2 * count, 8)


def _avr(node: Node) -> float:
    if isinstance(node, Magnitude) and node.source.bits == 16:
        return 6
    if isinstance(node, Clamp | Magnitude):
        return {16: 10, 32: 22, 64: 70}[node.source.bits]
    if not isinstance(node, Sum):
        return 0
    bits = node.accumulator.bits
    add = {16: 2, 32: 8, 64: 50}[bits]
    spent = _avr_shift(node.shift, bits) + add * (len(node.terms) - (node.constant == 0))
    for term in node.terms:
        if _is_shift(term):
            spent += _avr_shift(abs(term.weight).bit_length() - 1, bits)
            continue
        narrow = term.b.bits == 16 if term.b else abs(term.weight) < (1 << 15 + term.a.unsigned16)
        wide = (term.a.bits > 16) + (not narrow)
        if bits == 32:
            spent += (30 if term.a.unsigned16 and (term.b or term.a).unsigned16 else 42, 48, 75)[
                wide
            ]
        else:
            spent += 10 if bits == 16 else 200 + 130 * (term.a.bits == 64)
    return spent
