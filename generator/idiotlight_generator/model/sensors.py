"""A sensor is a C argument: its codes, their curve, and which of them can be believed."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..common.arrays import Floats
from ..common.errors import InputError
from ..spec import Spec, tables
from .signals import Curve, Polyline, Signal

RAIL_SHARE = 0.01
"""A dead sensor reads within this share of an end of its codes, given leakage and offset."""
_KELVIN = 273.15
_SIDES = {"high": 1, "low": -1, "any": 0, None: None}
_LEAST_NTC_SPAN = 1 / 8
"""A divider that uses less of the codes than this most likely has a resistance in kilohms."""


@dataclass(frozen=True, eq=False)
class Sensor(Signal):
    """It is also the simplest signal."""

    stated: tables.Sensor

    @property
    def bits(self) -> int:
        return self.stated.bits

    @property
    def is_switch(self) -> bool:
        return self.stated.is_switch

    @property
    def limit(self) -> float | None:
        return self.stated.limit

    @cached_property
    def valid(self) -> tuple[int, int]:
        """The codes that its curve and the spec's `valid` allow."""
        low, high = self.rated
        if self.stated.valid:
            first, last = sorted(self.position(self.stated.valid))
            low, high = max(low, math.ceil(first)), min(high, math.floor(last))
        return low, high

    @cached_property
    def missing(self) -> list[int]:
        """The codes that mean "no reading", among those that would else be valid."""
        codes = np.rint(self.position(self.stated.missing))
        return sorted({int(code) for code in codes if self.valid[0] <= code <= self.valid[1]})

    def inside_rail(self, inward: int) -> int:
        """The first code clear of the low rail (1), or of the high rail (-1)."""
        width = math.ceil(RAIL_SHARE * (1 << self.bits))
        return self.lowest + width if inward > 0 else self.highest - width


@dataclass(frozen=True)
class _Thermistor:
    """In a divider. The reference reads as `full_scale`, one more than the highest code."""

    steinhart_hart: list[float]
    series: float
    to_ground: bool
    full_scale: int

    def value(self, position: Floats) -> Floats:
        share = np.clip(position / self.full_scale, 1e-9, 1 - 1e-9)
        ratio = np.log(share / (1 - share))
        log_r = math.log(self.series) + (ratio if self.to_ground else -ratio)
        a, b, c = self.steinhart_hart
        return np.asarray(1 / np.maximum(a + b * log_r + c * log_r**3, 1e-9) - _KELVIN)

    def position(self, value: Floats) -> Floats:
        a, b, c = self.steinhart_hart
        excess = 1 / np.maximum(value + _KELVIN, 1.0) - a
        if c:
            size = 2 * math.sqrt(b / (3 * c))
            log_r = size * np.sinh(np.arcsinh(3 * excess / (b * size)) / 3)
        else:
            log_r = excess / b
        ratio = (log_r - math.log(self.series)) * (1 if self.to_ground else -1)
        return np.asarray(self.full_scale * (1 + np.tanh(ratio / 2)) / 2)


def sensors_of(spec: Spec) -> tuple[Sensor, ...]:
    """Those in use, in the order in which they are read."""
    return tuple(sensor_of(spec.sensor[i]) for i in spec.used)


def sensor_of(stated: tables.Sensor) -> Sensor:
    key = f"sensor.{stated.name}"
    lowest, highest = stated.codes
    ends = zip(stated.codes, stated.ends or (), strict=False)
    codes, values = np.array(sorted(stated.table or map(list, ends)), dtype=float).T
    if (np.diff(codes) <= 0).any() or abs(np.sign(np.diff(values)).sum()) < len(codes) - 1:
        raise InputError(f"{key}.table must rise or fall strictly, with no code twice")
    if codes[0] < lowest or codes[-1] > highest:
        raise InputError(f"{key}.table has codes outside {lowest}..{highest}")
    curve: Curve = Polyline(codes, values)
    if ntc := stated.ntc:
        _, b, c = terms = _steinhart_hart(ntc)
        if b <= 0 or c < 0 or values.min() <= -_KELVIN:
            raise InputError(f"{key}.ntc needs B > 0, C >= 0 and a range above -273 °C")
        curve = _Thermistor(terms, ntc.series, ntc.to == "ground", highest + 1)
    linear, bounds = not (ntc or stated.table), (float(values.min()), float(values.max()))
    side = _SIDES[stated.fault_side]
    tolerance = (stated.tolerance.offset, stated.tolerance.gain) if stated.tolerance else (0, 0)
    sensor = Sensor(
        stated.name, stated.unit, lowest, highest, curve, linear, bounds, side, tolerance, stated
    )
    span = sensor.rated[1] - sensor.rated[0]
    if span < (highest * _LEAST_NTC_SPAN if ntc else min(2, highest)):
        units = "; ntc.r25 and ntc.series are in ohms" if ntc else ""
        raise InputError(f"{key} spans only {max(span, 0)} codes; check its curve{units}")
    return sensor


def _steinhart_hart(ntc: tables.Ntc) -> list[float]:
    if ntc.steinhart_hart:
        return ntc.steinhart_hart
    assert ntc.r25 and ntc.beta
    return [1 / (25 + _KELVIN) - math.log(ntc.r25) / ntc.beta, 1 / ntc.beta, 0.0]
