"""Sets of readings that a few comparisons can test: unions of boxes."""

import math
import operator
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Literal

import numpy as np

from ..common.arrays import Codes, Mask
from ..theory.gaussian import Interval
from .signals import Signal

Operator = Literal["<", "<=", ">=", ">"]
Inputs = Mapping[str, Codes]
"""An array of codes for each signal's name. The arrays may broadcast."""
_TESTS = {"<": operator.lt, "<=": operator.le, ">=": operator.ge, ">": operator.gt}
_OPPOSITES: dict[Operator, Operator] = {"<": ">=", "<=": ">", ">=": "<", ">": "<="}
_NOWHERE = np.zeros((), bool)


@dataclass(frozen=True)
class Bound:
    """`code <operator> position`, for one signal. The role names its constant in the C."""

    signal: Signal
    operator: Operator
    position: float
    role: str

    @property
    def code(self) -> int:
        """The whole code that gives the same comparison."""
        position = min(max(self.position, -1e9), 1e9)
        return math.ceil(position) if self.operator in ("<", ">=") else math.floor(position)

    @property
    def outward(self) -> int:
        """1 if it holds for high codes, else -1."""
        return 1 if self.operator[0] == ">" else -1

    @property
    def first(self) -> int:
        """The code at which it starts to hold."""
        return self.code + self.outward * (len(self.operator) == 1)

    @property
    def edge(self) -> float:
        """The physical value from which readings round to codes where it holds."""
        return float(self.signal.value(self.first - self.outward / 2))

    def __invert__(self) -> Bound:
        return replace(self, operator=_OPPOSITES[self.operator])


Box = tuple[Bound, ...]
"""Holds where every bound does; an empty box holds everywhere."""
Region = tuple[Box, ...]
"""Holds where any box does; an empty region holds nowhere."""
EVERYWHERE: Region = ((),)
Spans = tuple[tuple[int, int], ...]
"""Some codes of one signal: the first and last of each unbroken run, in ascending order."""


def named(signals: Iterable[Signal], codes: Iterable[Codes]) -> Inputs:
    return {signal.name: row for signal, row in zip(signals, codes, strict=True)}


def inside(region: Region, codes: Inputs) -> Mask:
    def holds(bound: Bound) -> Mask:
        return np.asarray(_TESTS[bound.operator](codes[bound.signal.name], bound.position))

    # An array is joined with another many times quicker than with one value, so none starts these.
    boxes = (reduce(operator.and_, map(holds, box)) if box else ~_NOWHERE for box in region)
    return np.asarray(reduce(operator.or_, boxes) if region else _NOWHERE)


def both(region: Region, other: Region) -> Region:
    return tuple(a + b for a in region for b in other)


def less(region: Region, other: Region) -> Region:
    for box in other:
        region = both(region, tuple((*box[:i], ~bound) for i, bound in enumerate(box)))
    return region


def at_or_past(signal: Signal, side: int, value: float, role: str) -> Bound:
    rising = side * signal.direction > 0
    return Bound(signal, ">=" if rising else "<=", float(signal.position(value)), role)


def exactly(signal: Signal, code: int, role: str) -> Box:
    return Bound(signal, ">=", code, role), Bound(signal, "<=", code, role)


def outside(signal: Signal, low: float, high: float, role: str) -> Region:
    return (Bound(signal, "<", low, f"{role}_min"),), (Bound(signal, ">", high, f"{role}_max"),)


def bands(signal: Signal, intervals: Sequence[Interval], role: str) -> Region:
    """Physical intervals on one signal. Edges beyond its range are left out."""
    low, high = signal.bounds
    reachable = [(a, b) for a, b in intervals if a <= high and b >= low]
    edges = [[(s, e) for s, e in ((1, a), (-1, b)) if low <= e <= high] for a, b in reachable]
    count = sum(map(len, edges))
    roles = iter([role] if count == 1 else [f"{role}_{i + 1}" for i in range(count)])
    return tuple(
        tuple(at_or_past(signal, side, edge, next(roles)) for side, edge in box) for box in edges
    )


def _within(spans: Spans, low: float, high: float) -> Spans:
    cut = ((max(first, low), min(last, high)) for first, last in spans)
    return tuple((int(first), int(last)) for first, last in cut if first <= last)


def _ends(box: Box) -> dict[str, tuple[float, float]]:
    """For each signal that the box bounds, the lowest and highest code that it allows."""
    ends: dict[str, tuple[float, float]] = {}
    for bound in box:
        low, high = ends.get(bound.signal.name, (-math.inf, math.inf))
        own = (max(low, bound.first), high) if bound.outward > 0 else (low, min(high, bound.first))
        ends[bound.signal.name] = own
    return ends


@dataclass(frozen=True)
class Cells:
    """A set of codes, exactly. A cell has a set of codes for each signal, in every combination.

    Taking out some codes of one signal never splits a cell, so guards on any number of sensors
    leave one cell.
    """

    cells: tuple[Mapping[str, Spans], ...]

    @classmethod
    def every(cls, signals: Iterable[Signal]) -> Cells:
        return cls(({signal.name: ((signal.lowest, signal.highest),) for signal in signals},))

    def __bool__(self) -> bool:
        return bool(self.cells)

    def __and__(self, region: Region) -> Cells:
        parts = (
            {**cell, **{name: _within(cell[name], *ends) for name, ends in _ends(box).items()}}
            for box in region
            for cell in self.cells
        )
        return Cells(tuple(cell for cell in parts if all(cell.values())))

    def __sub__(self, region: Region) -> Cells:
        left = self
        for box in region:
            left = Cells(tuple(part for cell in left.cells for part in _outside(cell, box)))
        return left

    def ends(self, signal: Signal) -> tuple[int, int]:
        own = [cell[signal.name] for cell in self.cells]
        return min(spans[0][0] for spans in own), max(spans[-1][1] for spans in own)

    def needed(self, region: Region) -> Region:
        """The region without the boxes and bounds that decide nothing among these codes."""
        boxes = [box for box in region if self & (box,)]
        for i, box in enumerate(boxes):
            for bound in box:
                others = tuple(other for other in boxes[i] if other is not bound)
                boxes[i] = boxes[i] if self & ((*others, ~bound),) else others
        return EVERYWHERE if () in boxes else tuple(boxes)


def _outside(cell: Mapping[str, Spans], box: Box) -> Iterator[Mapping[str, Spans]]:
    """The cell less the box: at most one part for each signal that the box bounds."""
    if not Cells((cell,)) & (box,):
        yield cell
        return
    for name, (low, high) in _ends(box).items():
        spans = cell[name]
        if beyond := _within(spans, -math.inf, low - 1) + _within(spans, high + 1, math.inf):
            yield {**cell, name: beyond}
        cell = {**cell, name: _within(spans, low, high)}
