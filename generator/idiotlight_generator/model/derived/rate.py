"""Change per second: how far the input leads a lagging copy of itself, smoothed by the same lag."""

import math
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from ...common.arrays import Floats
from .expressions import HELD, INVALID, VALID, WAITING, Fixed, choose, count
from .kind import Derived
from .request import Request
from .routine import OWN_STATUS, STATUS, Routine
from .source import Readings

_LAGS_IN_SPAN = 4
"""Two lags of a quarter of the time answer as late as a difference over all of it does."""
_MOST_SAMPLES = 1 << 22
MEDIAN = 3
"""The input is the middle one of so many, or one glitch would look like a lasting rise."""


@dataclass(frozen=True, eq=False)
class RateSignal(Derived):
    over: int

    kind = "rate"
    answers_late = True
    is_change = noise_lasts = True

    @classmethod
    def make(cls, request: Request) -> Self:
        request.refuse_sparse_logs()
        over = request.updates(request.member.table.settings.over)
        return cls(request.member, request.inputs, request.sample_rate, over)

    def __post_init__(self) -> None:
        self.limited("over", self.over, 1, _MOST_SAMPLES)

    @property
    def lag_bits(self) -> int:
        """The lag is a power of two, so that it takes no multiplication."""
        return max(round(math.log2(self.over / _LAGS_IN_SPAN + 1)), 1)

    @property
    def patience(self) -> int:
        """Invalid samples in a row that it coasts through. After more, it starts afresh."""
        return 1 << self.lag_bits - 1

    @property
    def bridges_pauses(self) -> bool:
        """Whether its input stays true under `inhibit`. If not, it starts afresh after one."""
        return not self.of.derived or self.of.derived.live_when_held

    @property
    def warm_up(self) -> int:
        return self.over + MEDIAN

    @property
    def scale(self) -> float:
        return super().scale * self.sample_rate / self.pace / (1 << self.lag_bits)

    @property
    def identity(self) -> str:
        return f"{super().identity} {self.lag_bits}"

    @cached_property
    def routine(self) -> Routine:
        # With these places, each lag comes to rest within half a code of the output.
        places = self.lag_bits + max(self.scaling.fraction, 0) + 1
        one = Fixed(1 << places, "one", "one unit of the input, in level and slope")
        low, high = (end * one.value for end in self.of.ends)
        lag_bits = count(self.lag_bits, "lag_bits", "each lag is 2^this samples")
        code_bits = count(places - self.scaling.fraction, "code_bits", "from the slope to the code")
        wait = self.warm_up
        ready = count(wait, "ready", f"samples until it is ready: {self.spoken(wait)}")
        gap_max = count(self.patience, "gap_max", "invalid samples that it coasts through")

        write, (code,) = self.start_routine()
        (sample,) = write.arguments
        level = write.field("level", low, high, "the input through the lag")
        span = level.high - level.low
        slope = write.field("slope", -span, span, "the input's lead on that, through the lag again")
        last = write.field("last", *self.of.ends, "the input before")
        older = write.field("older", *self.of.ends, "and the one before that")
        age = write.counter("age", wait, "valid samples since it started")
        gap = write.counter("gap", self.patience, "invalid samples in a row")

        lowest = Fixed(low, "level_min", "the lowest input")
        highest = Fixed(high, "level_max", "the highest input")
        valid = STATUS.equals(VALID)
        with write.when(valid | STATUS.equals(HELD) if self.bridges_pauses else valid):
            write.remark("The middle one of three, so that one glitch is no rise.")
            lower = write.let("lower", last.at_most(older))
            higher = write.let("higher", last.at_least(older))
            middle = write.let("middle", sample.clamp(lower, higher) * one)
            write.store(older, last)
            write.store(last, sample)
            with write.when(valid) if self.bridges_pauses else nullcontext():
                with write.when(age < MEDIAN):
                    write.store(level, middle)
                    write.store(slope, 0)
                write.remark("On a steady ramp, the input's lead is the slope times the lag.")
                lead = write.let("lead", middle - level)
                write.store(level, level + (lead >> lag_bits))
                write.store(slope, slope + ((lead - slope) >> lag_bits))
                write.store(code, self.saturated(write.let("rise", slope >> code_bits, "in codes")))
                write.store(gap, 0)
                with write.when(age < ready):
                    write.increment(age)
            if self.bridges_pauses:
                with write.otherwise():
                    write.remark("Under inhibit the slope is kept, and no change counts toward it.")
                    write.store(level, write.let("carried", middle - slope).clamp(lowest, highest))
        with write.otherwise(STATUS.equals(INVALID) & (gap < gap_max)):
            coasted = write.let("coasted", level + (slope >> lag_bits))
            write.store(level, coasted.clamp(lowest, highest))
            write.increment(gap)
        with write.otherwise():
            write.store(age, 0)
        write.store(OWN_STATUS, choose(age < ready, STATUS.with_flags(WAITING), STATUS))
        return write.finish()

    def describe(self) -> str:
        return f"the change in {self.of.name} per second, over about {self.spoken(self.over)}"

    def push(self, readings: Readings, amount: Floats, part: str) -> None:
        self.of.push(readings, np.cumsum(amount) / self.sample_rate)
