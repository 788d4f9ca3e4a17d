"""Straight lines between points, level past the ends."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np

from ...common.arrays import Floats
from ...common.errors import InputError
from . import steering
from .expressions import Argument, Expr, Fixed
from .kind import NARROW_BITS, Derived, Scaling
from .request import Request
from .routine import OWN_STATUS, STATUS, Routine
from .source import SPARE_CODES, Readings, Source

_SLOPE_ERROR = 0.5
"""In codes, over the length of a segment."""
_FEWEST_CODES = 256
"""Between its lowest and highest output."""


@dataclass(frozen=True, eq=False)
class LookupSignal(Derived):
    points: tuple[tuple[float, float], ...]
    like: float = 0.0
    """The size of a code of a sensor that has its unit, if one does."""

    kind = "lookup"
    runs_when_held = knows_level = True

    @classmethod
    def make(cls, request: Request) -> Self:
        table = request.member.table
        points = tuple((x, y) for x, y in table.settings.points)
        alike = (s for s in request.sensors if table.unit and s.signal.unit == table.unit)
        like = next((abs(source.step * source.gain) for source in alike if source.signal.linear), 0)
        return cls(request.member, request.inputs, request.sample_rate, points, like)

    def __post_init__(self) -> None:
        if any(a >= b for (a, _), (b, _) in pairwise(self.points)):
            raise InputError("lookup.points needs rising inputs, with none twice")
        low, high = self.reach
        if high - low <= 1e-12 * max(-low, high, 1e-12):
            first, last = map(self.of.signal.show, self.of.signal.bounds)
            raise InputError(
                f"lookup.points gives {low:g} wherever {self.of.name} is, from {first} to {last}; "
                "each point is [input, output], in physical units"
            )

    def _at(self, value: Floats | float) -> Floats:
        return np.asarray(np.interp(value, *np.array(self.points).T))

    def _at_whole(self, whole: float) -> float:
        return float(self._at(self.of.offset + self.of.gain * whole))

    @cached_property
    def reach(self) -> tuple[float, float]:
        knots = np.clip([self.of.whole(x) for x, _ in self.points], *self.of.ends)
        outputs = [self._at_whole(whole) for whole in knots]
        return min(outputs), max(outputs)

    @cached_property
    def _sizes(self) -> tuple[float, Scaling]:
        low, high = self.reach
        size, scale = max(-low, high), self.like / SPARE_CODES
        narrow = Scaling(0, NARROW_BITS - 1)
        # With that sensor's codes, a formula of the two needs no product.
        if size < scale * 2 ** (narrow.bits - 1) and high - low >= _FEWEST_CODES * scale:
            return scale, narrow
        step = (high - low) * self.of.step / self.of.span
        bits = Scaling.of(size, step).bits
        return size / (2 ** (bits - 1) - 2), Scaling(0, bits)

    @property
    def scale(self) -> float:
        return self._sizes[0]

    @cached_property
    def scaling(self) -> Scaling:
        return self._sizes[1]

    @property
    def codes(self) -> tuple[int, int]:
        return self.codes_of(*self.reach)

    @property
    def tolerance(self) -> tuple[float, float]:
        steepest = max(abs((d - b) / (c - a)) for (a, b), (c, d) in pairwise(self.points))
        return steepest * self.of.signal.leeway(max(map(abs, self.of.signal.bounds))), 0.0

    @property
    def identity(self) -> str:
        return f"{super().identity} {self.points} {self.scale:.9g}"

    @property
    def arguments(self) -> dict[Argument, Source]:
        """An 8-bit core has its fastest routine for an unsigned product."""
        return {replace(each, unsigned=True): of for each, of in super().arguments.items()}

    def _segments(self) -> Iterator[tuple[int, int]]:
        """The first and last whole number of each straight piece."""
        low, high = self.of.ends
        knots = {math.floor(round(self.of.whole(x), 6)) for x, _ in self.points}
        for before, last in pairwise([low - 1, *sorted(k for k in knots if low <= k < high), high]):
            yield before + 1, last

    def _line(self, sample: Argument, first: int, last: int, name: str) -> Expr:
        start, end = (self._at_whole(whole) / self.scale for whole in (first, last))
        slope, shift = (end - start) / max(last - first, 1), 0
        # An 8-bit core shifts by whole bytes for nothing.
        while abs(round(slope * 2**shift) / 2**shift - slope) * (last - first) > _SLOPE_ERROR:
            shift += 8
        gain = round(slope * 2**shift)
        # The shift rounds toward the start, by half a code on average.
        base = round(start + math.copysign(0.5, gain) * bool(shift))
        where = self.of.show_whole(first)
        level = Fixed(base, f"{name}_code", f"{start * self.scale:.6g} {self.unit} at {where}")
        if not gain:
            return level
        along = sample - Fixed(first, f"{name}_first", where, sample.low >= 0) if first else sample
        note = f"codes for each step, times 2^{shift}"
        rise = along * Fixed(abs(gain), f"{name}_slope", note, sample.low >= 0)
        rise = rise >> shift if shift else rise
        return level + rise if gain > 0 else level - rise

    @cached_property
    def routine(self) -> Routine:
        write, (code,) = self.start_routine()
        (sample,), segments = write.arguments, list(self._segments())
        with write.when(self.usable):
            for i, (first, last) in enumerate(segments):
                name = f"piece_{i + 1}"
                where = self.of.show_whole(last)
                within = sample <= Fixed(last, f"{name}_last", where, sample.low >= 0)
                line = self._line(sample, first, last, name)
                if len(segments) == 1:
                    write.store(code, self.saturated(line))
                    continue
                test = within if last < sample.high else None
                with write.otherwise(test) if i else write.when(within):
                    write.store(code, self.saturated(line))
        write.store(OWN_STATUS, STATUS)
        return write.finish()

    def describe(self) -> str:
        (x, y), (last_x, last_y), show = self.points[0], self.points[-1], self.of.signal.show
        first, last = (f"{value:g} {self.unit}".strip() for value in (y, last_y))
        return (
            f"{self.of.name} through {len(self.points)} points, from {first} at {show(x)} to "
            f"{last} at {show(last_x)}"
        )

    def level(self, readings: Readings, part: str) -> Floats:
        return self._at(self.of.level(readings))

    def push(self, readings: Readings, amount: Floats, part: str) -> None:
        name = self.of.name
        steering.steer(lambda at: self._at(at[name]), self.inputs, readings, amount, self.reach)
