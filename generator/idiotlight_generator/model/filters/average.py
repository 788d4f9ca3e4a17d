"""A moving average that needs only shifts: each score makes up 1/length of it."""

import math
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from ...common.arrays import Floats
from ...theory import chain
from ..answers import GAUGE_ALARM, GAUGE_FULL
from ..stages import Stage
from .kind import Budget, Dial, Filter, Grid, Integers, Marks, Number, Scores, Timing, by_length
from .spread import Spread

_STEP = 0.4
"""In standard deviations of the average: about a factor of ten in false alarms."""
_FOLLOWED = 2.5
"""The chain follows the average this many of its standard deviations below its mean."""
_CROWDING = 2.0
"""The odds change fastest near the alarm, so the chain's grid is e^2 times finer there."""
_CLEARANCE = 1 / 8
"""If it rests below a typical score, the threshold clears that by this share of the gap."""


@dataclass(frozen=True)
class Average(Filter):
    floor: float
    ceiling: float
    start: float
    """Starting anywhere but at rest would be a head start or a lag, and flatter the figures."""
    zero: float
    fault_gain: float
    """What a sample of the stated fault adds, and so what a paused sample takes off."""

    kind = "average"
    lengths: ClassVar = [1 << k for k in range(2, 17)]

    @classmethod
    def origin(cls, scores: Scores) -> float:
        return max(scores.zero, scores.rest)

    @classmethod
    def of(cls, scores: Scores, threshold: float, length: int) -> Self:
        zero, start = cls.origin(scores), scores.rest
        threshold = max(cls.allowed(scores, threshold, length), zero + (zero - start) * _CLEARANCE)
        # One score, however wild, moves the average only halfway to the threshold.
        floor, ceiling = (
            start - (threshold - start) * length / 2,
            zero + (threshold - zero) * length / 2,
        )
        floor, ceiling = scores.clamp(floor, ceiling, threshold)
        gain = scores.fault_gain(threshold, ceiling)
        return cls(threshold, length, floor, ceiling, start, zero, gain)

    @classmethod
    def dials(cls, scores: Scores, budget: Budget) -> tuple[list[Dial], int]:
        def dial(length: int) -> Dial:
            sigma = scores.noise * min(1, math.sqrt(budget.slowness / (2 * length)))
            mean = scores.normal.mean
            return Dial(lambda z: cls.of(scores, mean + z * sigma, length), budget.depth, _STEP)

        return by_length(cls.lengths, dial, scores, budget)

    def run_length(self, scores: Scores, spread: Spread, rho: float) -> chain.RunLength:
        keep = 1 - 1 / self.length
        wander = math.sqrt((1 + rho * keep) / (1 - rho * keep) / (2 * self.length - 1))
        lowest = scores.normal.mean - _FOLLOWED * wander * scores.noise

        def update(average: Floats, z: Floats, samples: float) -> Floats:
            held = np.clip(spread(z), self.floor, self.ceiling)
            return np.asarray(held + (average - held) * keep**samples)

        ends = max(min(self.start, lowest), self.floor), self.threshold
        return chain.accumulated(update, self.start, ends, rho, _CROWDING)

    def marks(self, scores: Scores, stage: Stage, share: float) -> Marks:
        return Marks(self.zero, self.zero + share * (self.threshold - self.zero), self.threshold)

    def integers(self, timing: Timing, grid: Grid) -> Integers:
        summing = grid.summing(self.clamp, self.length, 0, timing.noise / math.sqrt(self.length))
        # Flooring the decay holds the state half a unit of input above the true average.
        start, zero, alarm, warning, clear = (
            max(round((summing.input(at) + 0.5) * self.length), 0)
            for at in (self.start, self.zero, self.threshold, timing.marks.warning, timing.clear)
        )
        numbers = {
            "length_bits": Number(self.length.bit_length() - 1, "bits", self.describe()),
            "warning_evidence": Number(warning, "evidence", "a warning from here"),
            "alarm_evidence": Number(alarm, "evidence", "an alarm from here"),
            "clear_evidence": Number(clear, "evidence", "the alarm clears below it"),
            "pause_drain": summing.pause_drain(self.fault_gain),
        }
        full = zero + math.ceil((alarm - zero) * GAUGE_FULL / GAUGE_ALARM)
        most = max((summing.top + 1) * self.length, full)
        words = f"{self.length} times the average input"
        return Integers(numbers, {"evidence": (zero, alarm)}, start, most, words, summing)

    def describe(self) -> str:
        return f"a moving average over {self.length} samples"

    @property
    def span(self) -> tuple[float, float]:
        return self.zero, self.threshold

    @property
    def clamp(self) -> tuple[float, float]:
        return self.floor, self.ceiling
