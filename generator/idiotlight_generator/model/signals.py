"""One sensor as the firmware sees it: the map between ADC codes and physical values."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from ..common.arrays import Codes, Floats
from ..common.errors import InputError
from ..spec.tables import Ntc, Sensor

_KELVIN = 273.15


@dataclass(frozen=True)
class Channel:
    """A position is a real number of codes; the ADC rounds it and saturates at the ends."""

    sensor: Sensor

    def __post_init__(self) -> None:
        key = f"sensor.{self.name}"
        if self.sensor.table:
            codes, values = self._points
            if (np.diff(codes) <= 0).any() or abs(np.sign(np.diff(values)).sum()) < len(codes) - 1:
                raise InputError(f"{key}.table must rise or fall strictly, with no code twice")
            if codes[0] < self.lowest or codes[-1] > self.highest:
                raise InputError(f"{key}.table has codes outside {self.lowest}..{self.highest}")
        if self.sensor.ntc:
            _, b, c = _steinhart_hart(self.sensor.ntc)
            if b <= 0 or c < 0 or self.bounds[0] <= -_KELVIN:
                raise InputError(f"{key}.ntc needs B > 0, C >= 0 and a range above -273 °C")
        span = self.rated[1] - self.rated[0]
        if span < (self.highest / 8 if self.sensor.ntc else 2):
            units = "; ntc.r25 and ntc.series are in ohms" * bool(self.sensor.ntc)
            raise InputError(f"{key} spans only {max(span, 0)} codes; check its curve{units}")

    @property
    def name(self) -> str:
        return self.sensor.name

    @property
    def lowest(self) -> int:
        return -(1 << self.sensor.bits - 1) if self.sensor.signed else 0

    @property
    def highest(self) -> int:
        return self.lowest + (1 << self.sensor.bits) - 1

    @property
    def linear(self) -> bool:
        return not (self.sensor.ntc or self.sensor.table)

    @cached_property
    def _points(self) -> Floats:
        """Codes and values of the points that are joined by straight lines."""
        ends = zip((self.lowest, self.highest), self.sensor.range or (), strict=False)
        return np.array(sorted(self.sensor.table or map(list, ends)), dtype=float).T

    @cached_property
    def bounds(self) -> tuple[float, float]:
        """The lowest and highest physical value that it can report."""
        return float(self._points[1].min()), float(self._points[1].max())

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

    def value(self, position: ArrayLike) -> Floats:
        at = np.asarray(position)
        if ntc := self.sensor.ntc:
            share = np.clip(at / self.highest, 1e-9, 1 - 1e-9)
            ratio = np.log(share / (1 - share))
            log_r = math.log(ntc.series) + (ratio if ntc.to == "ground" else -ratio)
            a, b, c = _steinhart_hart(ntc)
            return np.asarray(1 / np.maximum(a + b * log_r + c * log_r**3, 1e-9) - _KELVIN)
        return _through(self._points[0], self._points[1], at)

    def position(self, value: ArrayLike) -> Floats:
        """Where a value lies among the codes; a rounding error off a whole code is removed."""
        at = self._position(np.asarray(value, dtype=float))
        whole = np.rint(at)
        return np.where(np.isclose(at, whole, rtol=1e-13, atol=1e-7), whole, at)

    def code(self, value: ArrayLike) -> Codes:
        at = self._position(np.asarray(value, dtype=float))
        np.minimum(np.maximum(np.rint(at, out=at), self.lowest, out=at), self.highest, out=at)
        return at.astype(np.int32)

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
        return f"{value:.{digits}g} {self.sensor.unit}".strip()

    def _position(self, value: Floats) -> Floats:
        if ntc := self.sensor.ntc:
            a, b, c = _steinhart_hart(ntc)
            excess = 1 / np.maximum(value + _KELVIN, 1.0) - a
            if c:
                size = 2 * math.sqrt(b / (3 * c))
                log_r = size * np.sinh(np.arcsinh(3 * excess / (b * size)) / 3)
            else:
                log_r = excess / b
            ratio = (log_r - math.log(ntc.series)) * (1 if ntc.to == "ground" else -1)
            return np.asarray(self.highest * (1 + np.tanh(ratio / 2)) / 2)
        codes, values = self._points[:, :: 1 if self._points[1, 0] < self._points[1, 1] else -1]
        return _through(values, codes, value)


def _through(xs: Floats, ys: Floats, x: Floats) -> Floats:
    """Straight lines through the points, continued past both ends."""
    i = np.searchsorted(xs[1:-1], x) if len(xs) > 2 else 0
    y: Floats = np.asarray(x - xs[i])
    y *= ((ys[1:] - ys[:-1]) / (xs[1:] - xs[:-1]))[i]
    y += ys[i]
    return y


def _steinhart_hart(ntc: Ntc) -> list[float]:
    if ntc.steinhart_hart:
        return ntc.steinhart_hart
    assert ntc.r25 and ntc.beta
    return [1 / (25 + _KELVIN) - math.log(ntc.r25) / ntc.beta, 1 / ntc.beta, 0.0]
