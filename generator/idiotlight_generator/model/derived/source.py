"""What a signal or a rule can watch: a sensor, or one output of a signal."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from ...common.arrays import Floats
from ..sensors import Sensor

if TYPE_CHECKING:
    from .kind import Derived

SPARE_CODES = 4
"""So many of a signal's codes make the least step that a later signal must resolve."""

Readings = dict[str, Floats]
"""Each sensor's physical values over time, by its name."""


@dataclass(frozen=True, eq=False)
class Source:
    """A sensor or a signal as an input. The C takes its code, or on a curve its whole value."""

    signal: Sensor
    derived: Derived | None = None
    part: str = ""
    """Which output of its signal it is, if that has several."""

    @property
    def name(self) -> str:
        return self.signal.name

    @property
    def code_field(self) -> str:
        return f"{self.part}_code" if self.part else "code"

    @property
    def code_path(self) -> str:
        """For a signal: where its code is in the state."""
        assert self.derived
        return f"signal.{self.derived.name}.{self.code_field}"

    @property
    def status_path(self) -> str:
        """A signal's outputs share one status."""
        assert self.derived
        return f"signal.{self.derived.name}.status"

    @property
    def lasting(self) -> Source | None:
        """If it forgets a lasting fault: its twin that does not."""
        twin = self.derived.lasting if self.derived else None
        return None if twin is self else twin

    @property
    def period(self) -> int:
        """Calls of `step` for each of its values."""
        return self.derived.period if self.derived else 1

    @cached_property
    def gain(self) -> float:
        """The physical value is offset + gain * the whole number."""
        signal = self.signal
        return signal.direction * signal.step(0) if signal.linear else 10.0**-signal.decimals

    @cached_property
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
    def proven(self) -> tuple[int, int]:
        """As `ends`, but a signal may be known to use only some of its codes."""
        if not self.derived:
            return self.ends
        low, high = self.derived.code_range
        return min(low, 0), max(high, 0)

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
        return SPARE_CODES if self.derived and self.derived.signed else self.span / (last - first)

    def whole(self, value: float) -> float:
        return (value - self.offset) / self.gain

    @property
    def identity(self) -> str:
        """Changes only if its whole numbers come to mean something else. Saved bytes hold its
        hash, so its form is part of their format."""
        signal = self.signal
        if self.derived:
            return f"{self.derived.identity} {self.part}".rstrip()
        curve = "" if signal.linear else f" {signal.decimals}"
        return f"{signal.name} {signal.lowest} {signal.highest}{curve}"

    def show_whole(self, whole: float) -> str:
        return self.signal.show(self.offset + self.gain * whole)

    def lineage(self) -> Iterator[Source]:
        """Itself, and all that it is computed from."""
        yield self
        for source in self.derived.inputs if self.derived else ():
            yield from source.lineage()

    @property
    def signals(self) -> list[Derived]:
        """Its own, if it is one, and all that it is computed through."""
        return [each.derived for each in self.lineage() if each.derived]

    def push(self, readings: Readings, amount: Floats) -> None:
        """Changes the sensors' readings so that this one moves by about so much."""
        if self.derived:
            self.derived.push(readings, amount, self.part)
        else:
            readings[self.name] = readings[self.name] + amount

    def level(self, readings: Readings) -> Floats:
        """About what it is on these readings."""
        return self.derived.level(readings, self.part) if self.derived else readings[self.name]
