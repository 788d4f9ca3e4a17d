"""Integer operations that know their exact range. A graph that can be built cannot overflow."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from . import words
from .words import Word

Integers = NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class Node:
    name: str
    low: int
    high: int
    note: str = ""
    error: float = 0.0
    """How far rounding in this step can move its value."""

    @property
    def stem(self) -> str:
        """Its name without the last word: `x` for `x_code`, and for `x_near`."""
        return self.name.rpartition("_")[0] or self.name

    @property
    def sources(self) -> Sequence[Node]:
        return ()

    @property
    def word(self) -> Word:
        return words.holding(self.low, self.high)

    @property
    def bits(self) -> int:
        return self.word.bits

    @property
    def unsigned16(self) -> bool:
        return self.low >= 0 and self.high <= words.U16.high

    @property
    def size(self) -> int:
        return max(-self.low, self.high)

    def evaluate(self, codes: Mapping[str, Integers]) -> Integers:
        raise NotImplementedError

    def steps(self) -> list[Node]:
        """Every node that this one needs, in an order that can be computed, itself last."""

        found: dict[Node, None] = {}

        def walk(node: Node) -> None:
            for source in node.sources:
                if source not in found:
                    walk(source)
            found[node] = None

        walk(self)
        return list(found)


@dataclass(frozen=True, eq=False, kw_only=True)
class Input(Node):
    signal: str
    argument: Word

    @property
    def word(self) -> Word:
        return self.argument

    def evaluate(self, codes: Mapping[str, Integers]) -> Integers:
        return np.asarray(codes[self.signal], dtype=np.int64)


@dataclass(frozen=True, eq=False, kw_only=True)
class Unary(Node):
    source: Node

    @property
    def sources(self) -> Sequence[Node]:
        return (self.source,)


class Clamp(Unary):
    def evaluate(self, codes: Mapping[str, Integers]) -> Integers:
        return np.clip(self.source.evaluate(codes), self.low, self.high)


class Magnitude(Unary):
    def evaluate(self, codes: Mapping[str, Integers]) -> Integers:
        return np.abs(self.source.evaluate(codes))


@dataclass(frozen=True, eq=False, kw_only=True)
class Lookup(Unary):
    """Straight segments: values[i] + (((code - knots[i]) * slopes[i]) >> shift)."""

    knots: tuple[int, ...]
    values: tuple[int, ...]
    slopes: tuple[int, ...]
    shift: int
    last: int

    @property
    def word(self) -> Word:
        return words.I32

    def evaluate(self, codes: Mapping[str, Integers]) -> Integers:
        code = np.clip(self.source.evaluate(codes), self.knots[0], self.last)
        i = np.searchsorted(self.knots, code, side="right") - 1
        rise = (code - np.take(self.knots, i)) * np.take(self.slopes, i)
        return np.asarray(np.take(self.values, i) + (rise >> self.shift))


@dataclass(frozen=True)
class Term:
    """weight * a, or a * b with a weight of 1 or -1."""

    weight: int
    a: Node
    b: Node | None = None

    @property
    def range(self) -> tuple[int, int]:
        a, b = self.a, self.b
        if b is None:
            ends = [a.low, a.high]
        elif b is a:
            ends = [max(a.low, -a.high, 0) ** 2, a.size**2]
        else:
            ends = [p * q for p in (a.low, a.high) for q in (b.low, b.high)]
        ends = [self.weight * end for end in ends]
        return min(ends), max(ends)


@dataclass(frozen=True, eq=False, kw_only=True)
class Sum(Node):
    """(terms + constant) >> shift, which rounds toward minus infinity."""

    terms: tuple[Term, ...]
    constant: int
    shift: int
    accumulator: Word
    """Holds every operand, product and partial sum."""

    @property
    def sources(self) -> Sequence[Node]:
        return [node for term in self.terms for node in (term.a, term.b) if node]

    def evaluate(self, codes: Mapping[str, Integers]) -> Integers:
        result = np.full(len(next(iter(codes.values()))), self.constant)
        for term in self.terms:
            result += (
                term.weight * term.a.evaluate(codes) * (term.b.evaluate(codes) if term.b else 1)
            )
        return np.asarray(result >> self.shift)


def total(
    name: str,
    terms: Sequence[Term],
    constant: int = 0,
    shift: int = 0,
    note: str = "",
    error: float = 0.0,
) -> Sum:
    kept = sorted((term for term in terms if term.weight), key=lambda term: term.weight < 0)
    low = high = 0
    size = abs(constant)
    for term in kept:
        least, most = term.range
        low, high = low + least, high + most
        operands = (abs(term.weight), term.a.size, term.b.size if term.b else 0)
        size = max(size, -least, most, -low, high, *operands)
    low, high = low + constant, high + constant
    accumulator = words.signed(low, max(high, size, (1 << shift) - 1))
    return Sum(
        name,
        low >> shift,
        high >> shift,
        note,
        error,
        terms=tuple(kept),
        constant=constant,
        shift=shift,
        accumulator=accumulator,
    )


def affine(
    name: str,
    nodes: Sequence[Node],
    weights: Sequence[float],
    constant: float,
    shift: int,
    note: str = "",
) -> Sum:
    """weights @ nodes + constant in fixed point, with the rounding centred on the nodes' ranges."""
    if all(abs(weight - round(weight)) < 1e-9 for weight in weights):
        shift = 0
    one = 1 << shift
    terms, error, offset = [], (one - 1) / 2, constant * one + (one - 1) / 2
    for node, weight in zip(nodes, weights, strict=True):
        whole = round(weight * one)
        lost = weight * one - whole
        offset += lost * (node.low + node.high) / 2
        error += abs(lost) * (node.high - node.low) / 2
        terms.append(Term(whole, node))
    error += abs(offset - round(offset))
    return total(name, terms, round(offset), shift, note, error / one)


def split_affine(
    name: str,
    nodes: Sequence[Node],
    weights: Sequence[float],
    constant: float,
    shift: int,
    note: str,
) -> Sum:
    """As `affine`, but each product is shifted by itself, so that the sum is a narrow one."""
    parts, signs, error = [], [], 0.0
    for node, weight in zip(nodes, weights, strict=True):
        if abs(weight - round(weight)) < 1e-9:
            parts.append(node)
            signs.append(weight)
            continue
        gain = round(abs(weight) * 2**shift)
        lost, floored = abs(weight) - gain / 2**shift, (1 - 2.0**-shift) / 2
        parts.append(
            total(f"{name}_by_{node.stem}", [Term(gain, node)], 0, shift, error=2 * floored)
        )
        signs.append(math.copysign(1, weight))
        constant += signs[-1] * (floored + lost * (node.low + node.high) / 2)
        error += floored + abs(lost) * (node.high - node.low) / 2
    whole = affine(name, parts, signs, constant, 0, note)
    return replace(whole, error=whole.error + error)


def finest_shift(
    nodes: Sequence[Node], weights: Sequence[float], constant: float, bits: int
) -> int:
    """The most fraction bits with which `affine` stays within an accumulator."""
    ends = [sorted((w * n.low, w * n.high)) for n, w in zip(nodes, weights, strict=True)]
    low, high = sum(end[0] for end in ends), sum(end[1] for end in ends)
    sizes = [low, high, low + constant, high + constant, constant, *(e for p in ends for e in p)]
    return max(bits - 1 - int(max(map(abs, sizes)) * 1.001 + 1).bit_length(), 0)


def clamp(name: str, source: Node, low: int, high: int, note: str = "") -> Node:
    low, high = (min(max(end, source.low), source.high) for end in (low, high))
    if (low, high) == (source.low, source.high):
        return source
    return Clamp(name, low, high, note, source=source)


def magnitude(name: str, source: Node) -> Node:
    return Magnitude(name, max(source.low, -source.high, 0), source.size, source=source)
