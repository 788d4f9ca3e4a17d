"""One lag. What each update leaves over is carried, so that no small change is ever lost."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from ...common.arrays import Floats
from ...spec import units
from . import steering
from .expressions import VALID, Fixed, count
from .kind import Derived, Scaling
from .lowering import Lowering, value_of
from .request import Request
from .routine import OWN_STATUS, STATUS, Routine
from .source import SPARE_CODES, Readings

_MOST_SAMPLES = 1 << 23
_SHIFTS = (8, 16, 24, 30)
"""An 8-bit core shifts by whole bytes for nothing. With the last, the sum still fits 32 bits."""
_LEAST_GAIN = 127
"""So that rounding it changes the time constant by under 0.7%."""
_LAGS_TO_SHOW = 2


@dataclass(frozen=True, eq=False)
class AverageSignal(Derived):
    over: float
    """The time constant, in its samples."""

    kind = "average"
    answers_late = True
    knows_level = noise_lasts = True

    @classmethod
    def make(cls, request: Request) -> Self:
        pace = max(source.period for source in request.inputs)
        over = units.samples(request.member.table.settings.over, request.sample_rate / pace)
        return cls(request.member, request.inputs, request.sample_rate, round(over, 6))

    def __post_init__(self) -> None:
        self.limited("over", math.floor(self.over), 1, _MOST_SAMPLES)

    @cached_property
    def _fixed_share(self) -> tuple[int, int]:
        share = -math.expm1(-1 / self.over)
        shift = next(bits for bits in _SHIFTS if share * 2**bits >= _LEAST_GAIN)
        return round(share * 2**shift), shift

    @property
    def share(self) -> float:
        """Of the way to its input, that it goes with each sample."""
        gain, shift = self._fixed_share
        return gain / (1 << shift)

    @cached_property
    def scaling(self) -> Scaling:
        size = max(map(abs, self.reach)) / abs(self.of.gain)
        # Its input's own codes are fine enough, unless they are few, as a switch's are.
        if self.of.derived and self.of.size > 2**12:
            return Scaling(0, self.of.derived.scaling.bits + (not self.of.derived.signed))
        return Scaling.of(size * (1 + 2**-12), min(self.of.step, self.of.span / SPARE_CODES))

    @property
    def reach(self) -> tuple[float, float]:
        return self.of.derived.reach if self.of.derived else self.of.signal.bounds

    @property
    def scale(self) -> float:
        return abs(super().scale)

    @property
    def tolerance(self) -> tuple[float, float]:
        return self.of.signal.tolerance

    @property
    def identity(self) -> str:
        return f"{super().identity} {self.over:g}"

    @property
    def response(self) -> float:
        return _LAGS_TO_SHOW * self.over * self.pace

    @cached_property
    def routine(self) -> Routine:
        gain, shift = self._fixed_share
        note = f"the share of each sample, times 2^{shift}: a lag of {self.spoken(self.over)}"
        share, one = Fixed(gain, "share", note), Fixed(1 << shift, "one", "one code, in the rest")
        bits = count(shift, "rest_bits", "from the rest to a code")

        write, (code,) = self.start_routine()
        rest = write.field("rest", 0, one.value - 1, f"the part below one code, times 2^{shift}")
        started = write.counter("started", 1, "whether it has had a valid sample")
        lowering, value = Lowering(self.arguments), value_of(write.arguments[0], self.of)
        scaled, _ = lowering.rounded(value, self.scale, "scaled", self.of.name)
        with write.when(STATUS.equals(VALID)):
            lowering.declare(write, scaled.expr)
            reading = write.let("reading", self.saturated(scaled.expr), "in codes")
            with write.when(started.equals(0)):
                write.store(code, reading)
                write.store(started, 1)
            with write.otherwise():
                write.remark("The rest is carried, so it comes to lie exactly on a steady reading.")
                total = write.let("total", rest + (reading - code) * share)
                change = write.let("change", total >> bits, "in codes")
                write.store(rest, total - change * one)
                write.store(code, code + change)
        write.store(OWN_STATUS, STATUS)
        return write.finish()

    def describe(self) -> str:
        return f"the average of {self.of.name}, with a time constant of {self.spoken(self.over)}"

    def level(self, readings: Readings, part: str) -> Floats:
        return steering.levels_of(self.inputs, readings)[self.of.name]

    def push(self, readings: Readings, amount: Floats, part: str) -> None:
        if self.of.signal.is_switch and len(amount) > 1 and amount.any():
            duty = np.clip(self.level(readings, part) + amount, 0, 1)
            pulses = np.diff(np.floor(np.cumsum(duty)), prepend=0)
            amount = np.where(amount != 0, pulses - self.of.level(readings), 0)
        self.of.push(readings, amount)
