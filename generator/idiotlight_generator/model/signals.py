"""A signal is a stream of whole codes that a rule watches, each standing for a physical value."""

import math
from bisect import bisect
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from ..common.arrays import Codes, Floats

_MOST_EDGES = 1 << 16
"""A curve with up to so many codes is searched in a list of the values between them."""
_LARGEST = 2e9
"""Of a whole value, so that it fits an int32_t."""
_TABLE_STEPS = 3e5
"""About so many whole values span a curve: finer than its segments, and room for their slopes."""
_ROUNDING_ERROR = 1e-6
"""Of a code. A value so near 0 is 0."""


class Curve(Protocol):
    """Between physical values and positions, which are real numbers of codes."""

    def value(self, position: Floats) -> Floats: ...

    def position(self, value: Floats) -> Floats: ...


@dataclass(frozen=True, eq=False)
class Polyline:
    """Straight lines through points, continued past both ends. The positions ascend."""

    positions: Floats
    values: Floats

    def value(self, position: Floats) -> Floats:
        return _through(self.positions, self.values, position)

    def position(self, value: Floats) -> Floats:
        rising = 1 if self.values[0] < self.values[1] else -1
        return _through(self.values[::rising], self.positions[::rising], value)


def _through(xs: Floats, ys: Floats, x: Floats) -> Floats:
    i = np.searchsorted(xs[1:-1], x) if len(xs) > 2 else 0
    y: Floats = np.asarray(x - xs[i])
    y *= ((ys[1:] - ys[:-1]) / (xs[1:] - xs[:-1]))[i]
    y += ys[i]
    return y


@dataclass(frozen=True, eq=False)
class Signal:
    name: str
    unit: str
    lowest: int
    highest: int
    curve: Curve
    linear: bool
    bounds: tuple[float, float]
    """The lowest and highest physical value that it can report."""
    stated_side: int | None
    """1 if the spec says that the fault side is high, -1 if low, 0 if any."""
    tolerance: tuple[float, float]
    """How far a unit's offset may be off, and its gain, as a share."""

    def leeway(self, value: float) -> float:
        """How far one unit may misread a value."""
        return self.tolerance[0] + self.tolerance[1] * abs(value)

    @cached_property
    def direction(self) -> int:
        """1 if the value rises with the code, else -1."""
        low, high = self.position(self.bounds)
        return 1 if high > low else -1

    @cached_property
    def rated(self) -> tuple[int, int]:
        """The codes that have a physical value. A curve's end codes are an open or a short."""
        low, high = sorted(self.position(self.bounds))
        margin = 0 if self.linear else 1
        return max(math.ceil(low), self.lowest + margin), min(int(high // 1), self.highest - margin)

    @cached_property
    def decimals(self) -> int:
        """The C gives its physical value times ten to this power."""
        low, high = self.bounds
        fitting = math.floor(math.log10(_LARGEST / max(-low, high)))
        if self.linear:
            return min(max(math.ceil(-math.log10(self.step(low)) - 1e-9), 0), fitting)
        return min(math.floor(math.log10(_TABLE_STEPS / (high - low))), fitting)

    def value(self, position: ArrayLike) -> Floats:
        return self.curve.value(np.asarray(position))

    def position(self, value: ArrayLike) -> Floats:
        """Where a value lies among the codes; a rounding error off a whole code is removed."""
        at = self.curve.position(np.asarray(value, dtype=float))
        whole = np.rint(at)
        return np.where(np.isclose(at, whole, rtol=1e-13, atol=1e-7), whole, at)

    def code(self, value: ArrayLike) -> Codes:
        """As an ADC gives it: rounded, and saturated at the ends."""
        at = self.curve.position(np.asarray(value, dtype=float))
        np.rint(at, out=at)
        np.maximum(at, self.lowest, out=at)
        np.minimum(at, self.highest, out=at)
        return at.astype(np.int32)

    @cached_property
    def coder(self) -> Callable[[float], int]:
        """`code` for one value, many times quicker. It raises for one that is not finite."""
        low, high = self.lowest, self.highest
        if self.linear:
            at_zero, per_unit = float(self.value(low)), self.direction / self.step(0)

            def straight(value: float) -> int:
                code = round((value - at_zero) * per_unit + low)
                return low if code < low else high if code > high else code

            return straight
        sign, edges = self.direction, None
        if high - low < _MOST_EDGES:
            edges = (sign * self.value(np.arange(low, high) + 0.5)).tolist()

        def curved(value: float) -> int:
            if not math.isfinite(value):
                raise ValueError(value)
            return low + bisect(edges, sign * value) if edges else int(self.code(value))

        return curved

    def step(self, value: float) -> float:
        """The physical size of one code near a value."""
        if self.linear:
            return (self.bounds[1] - self.bounds[0]) / (self.highest - self.lowest)
        at = float(np.clip(self.position(value), *self.rated))
        return float(abs(self.value(at + 0.5) - self.value(at - 0.5)))

    def show(self, value: float) -> str:
        """A value with its unit, to the resolution of a code."""
        size = self.step(value if math.isfinite(value) else self.bounds[0])
        digits = max(3, math.ceil(math.log10(min(max(abs(value), size) / size, 1e15))) + 1)
        value = 0 if abs(value) < size * _ROUNDING_ERROR else value
        return f"{value:.{digits}g} {self.unit}".strip()

    def show_code(self, code: float) -> str:
        return self.show(float(self.value(code)))
