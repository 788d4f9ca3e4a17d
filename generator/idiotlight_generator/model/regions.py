"""Sets of readings that a few comparisons can test: unions of boxes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from ..theory.gaussian import Interval
from .signals import Channel

Operator = Literal["<", "<=", ">=", ">"]


@dataclass(frozen=True)
class Bound:
    """`code <operator> position`, for one sensor. The role names its constant in the C."""

    sensor: int
    operator: Operator
    position: float
    role: str

    @property
    def code(self) -> int:
        """The whole code that gives the same comparison."""
        position = min(max(self.position, -1e9), 1e9)
        return math.ceil(position) if self.operator in ("<", ">=") else math.floor(position)


Box = tuple[Bound, ...]
"""Holds where every bound does; an empty box holds everywhere."""
Region = tuple[Box, ...]
"""Holds where any box does; an empty region holds nowhere."""


def at_or_past(sensor: int, channel: Channel, side: int, value: float, role: str) -> Bound:
    rising = side * channel.direction > 0
    return Bound(sensor, ">=" if rising else "<=", float(channel.position(value)), role)


def outside(sensor: int, low: float, high: float, role: str) -> Region:
    return (Bound(sensor, "<", low, f"{role}_MIN"),), (Bound(sensor, ">", high, f"{role}_MAX"),)


def bands(sensor: int, channel: Channel, intervals: Sequence[Interval], role: str) -> Region:
    """Physical intervals on one sensor. Edges beyond its range are left out."""
    low, high = channel.bounds
    reachable = [(a, b) for a, b in intervals if a <= high and b >= low]
    edges = [[(s, e) for s, e in ((1, a), (-1, b)) if low <= e <= high] for a, b in reachable]
    count = sum(map(len, edges))
    roles = iter([role] if count == 1 else [f"{role}_{i + 1}" for i in range(count)])
    return tuple(
        tuple(at_or_past(sensor, channel, side, edge, next(roles)) for side, edge in box)
        for box in edges
    )
