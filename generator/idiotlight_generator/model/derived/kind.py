"""What every kind of signal has: inputs, an output in codes, and the numbers behind its C."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar

from ...common.arrays import Floats
from ...common.errors import InputError
from ...spec import tables, units
from ...spec.quantities import signal_unit
from ..sensors import Sensor, sensor_of

NARROW_BITS = 16
_BITS = (15, NARROW_BITS, 24)
"""A signal's codes have the first of these that is no coarser than its input. With 15, a rule can
also take their differences in 16 bits."""
LARGEST = 2**63 - 1
_MOST_FRACTION = 8
"""Bits by which a signal's codes may be finer than its input's. More would only hold noise."""
_SPARE_CODES = 4
"""So many of a signal's codes make the least step that a later signal must resolve."""

Readings = dict[str, Floats]
"""Each sensor's physical values over time, by its name."""


@dataclass(frozen=True, eq=False)
class Source:
    """A sensor or a signal as an input. The C takes its code, or on a curve its whole value."""

    signal: Sensor
    derived: "Derived | None" = None

    @property
    def name(self) -> str:
        return self.signal.name

    @property
    def period(self) -> int:
        """Calls of `step` for each of its values."""
        return self.derived.period if self.derived else 1

    @property
    def gain(self) -> float:
        """The physical value is offset + gain * the whole number."""
        signal = self.signal
        return signal.direction * signal.step(0) if signal.linear else 10.0**-signal.decimals

    @property
    def offset(self) -> float:
        return float(self.signal.value(0)) if self.signal.linear else 0.0

    @property
    def ends(self) -> tuple[int, int]:
        """Of the whole number."""
        if self.signal.linear:
            return self.signal.lowest, self.signal.highest
        low, high = (self.whole(end) for end in self.signal.bounds)
        return math.floor(low) - 1, math.ceil(high) + 1

    @property
    def size(self) -> int:
        return max(map(abs, self.ends))

    @property
    def span(self) -> int:
        return self.ends[1] - self.ends[0]

    @property
    def step(self) -> float:
        """The least change that matters, in whole numbers; on a curve, that of an average code."""
        first, last = self.signal.rated
        return _SPARE_CODES if self.derived else self.span / (last - first)

    def whole(self, value: float) -> float:
        return (value - self.offset) / self.gain

    @property
    def identity(self) -> str:
        """Changes only if its whole numbers come to mean something else. Saved bytes hold its
        hash, so its form is part of their format."""
        signal = self.signal
        if self.derived:
            return self.derived.identity
        curve = "" if signal.linear else f" {signal.decimals}"
        return f"{signal.name} {signal.lowest} {signal.highest}{curve}"

    def scatter(self, samples: int) -> int:
        """The most that the variance of so many can be, times their number squared."""
        low, high = self.ends
        low = 0 if self.derived and not self.derived.signed else low
        return (samples * int(high - low)) ** 2 // 4

    def lineage(self) -> Iterator["Source"]:
        """Itself, and all that it is computed from."""
        yield self
        for source in self.derived.inputs if self.derived else ():
            yield from source.lineage()

    def push(self, readings: Readings, amount: Floats) -> None:
        """Changes the sensors' readings so that this one moves by about so much."""
        if self.derived:
            self.derived.push(readings, amount)
        else:
            readings[self.name] = readings[self.name] + amount

    def level(self, readings: Readings) -> Floats:
        """About what it is on these readings."""
        return self.derived.level(readings) if self.derived else readings[self.name]


@dataclass(frozen=True)
class Scaling:
    """A signal's code is its input's whole number times 2^fraction."""

    fraction: int
    bits: int

    @classmethod
    def of(cls, reach: float, step: float) -> "Scaling":
        """For values up to `reach` either way, in which `step` must still show."""
        bits = next((bits for bits in _BITS if reach <= step * 2 ** (bits - 1)), _BITS[-1])
        return cls(min(math.floor(math.log2(2 ** (bits - 1) / reach)), _MOST_FRACTION), bits)


@dataclass(frozen=True)
class Quantity:
    """A constant of the C; or a field of its state, with the most that it can hold."""

    value: int
    note: str
    signed: bool = True
    """Counts and shifts are not."""


@dataclass(frozen=True)
class Share:
    """linear * d + square * d^2, where d is an input's whole number less `middle`."""

    source: Source
    ends: tuple[int, int]
    linear: float
    square: float = 0.0
    middle: int = 0


@dataclass(frozen=True)
class Polynomial:
    note: str
    shares: tuple[Share, ...]
    constant: float


@dataclass(frozen=True)
class Layout:
    """What a kind's template is filled with, each by its role."""

    numbers: dict[str, Quantity] = field(default_factory=dict)
    fields: dict[str, Quantity] = field(default_factory=dict)
    reaches: dict[str, int] = field(default_factory=dict)
    """The most that intermediates can be, either way. Their types follow from it."""
    polynomials: dict[str, Polynomial] = field(default_factory=dict)
    radicand: int = 0
    """The largest number that it takes the square root of."""
    dividends: tuple[str, ...] = ()
    """The intermediates that it divides."""
    takes_whole: bool = False
    """Whether its C is handed the one input's whole number, and so can serve any like signal."""
    usual: dict[str, Quantity] = field(default_factory=dict)
    """For a baseline: the least and the most level that does not warn."""


@dataclass(frozen=True, eq=False)
class Derived(ABC):
    signed: ClassVar[bool] = True
    """Whether it can be negative."""
    kind: ClassVar[str]
    name: str
    inputs: tuple[Source, ...]
    sample_rate: float
    """Of `step`."""

    @property
    def of(self) -> Source:
        return self.inputs[0]

    @property
    def pace(self) -> int:
        """Calls of `step` for each update, which its slowest input sets."""
        return max(source.period for source in self.inputs)

    @property
    def period(self) -> int:
        return self.pace

    def spoken(self, updates: float) -> str:
        return units.spoken(updates * self.pace / self.sample_rate)

    @property
    def unit(self) -> str:
        return signal_unit(self.kind, self.of.signal.unit)

    @cached_property
    def scaling(self) -> Scaling:
        return Scaling.of(self.of.span / 2, self.of.step)

    @property
    def scale(self) -> float:
        """The physical size of a code."""
        return self.of.gain / 2.0**self.scaling.fraction

    @property
    def tolerance(self) -> tuple[float, float]:
        """What its sensors' tolerances make of it: an offset, and a share."""
        return 0.0, max(source.signal.tolerance[1] for source in self.inputs)

    @cached_property
    def output(self) -> Source:
        """It saturates at the ends of its codes, so each of them is valid."""
        offset, gain = self.tolerance
        stated = tables.Sensor.model_construct(
            name=self.name,
            unit=self.unit,
            bits=self.scaling.bits,
            signed=True,
            scale=self.scale,
            tolerance=tables.Tolerance.model_construct(offset=offset, gain=gain),
        )
        return Source(sensor_of(stated), self)

    @property
    def settling(self) -> int:
        """Calls of `step` until it is ready."""
        before = max(s.derived.settling if s.derived else 0 for s in self.inputs)
        return before + self.warm_up * self.pace

    @property
    def warm_up(self) -> int:
        """Its own updates until it is ready."""
        return 0

    @property
    def identity(self) -> str:
        inputs = ", ".join(source.identity for source in self.inputs)
        return f"{self.kind}({inputs}) {self.period} {self.scaling.fraction}"

    def limited(self, key: str, updates: int, fewest: int, most: int) -> None:
        if not fewest <= updates <= most:
            raise InputError(
                f"{self.kind}.{key} is {updates} samples of {self.of.name}; it must be "
                f"{fewest} to {most} ({self.spoken(fewest)} to {self.spoken(most)})"
            )

    @abstractmethod
    def layout(self) -> Layout: ...

    @abstractmethod
    def describe(self) -> str:
        """What it is, to follow its name and "is"."""

    def push(self, readings: Readings, amount: Floats) -> None:
        self.of.push(readings, amount)

    def level(self, readings: Readings) -> Floats:
        return 0 * self.of.level(readings)


def count(value: int, note: str) -> Quantity:
    return Quantity(value, note, signed=False)
