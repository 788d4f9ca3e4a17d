"""The sum of each score's excess over the threshold, never below 0. It alarms at a height."""

import math
from dataclasses import dataclass
from functools import partial
from typing import ClassVar, Self

import numpy as np

from ...common.arrays import Floats
from ...theory import chain
from ..answers import GAUGE_ALARM, GAUGE_FULL
from ..stages import Stage
from .kind import Budget, Dial, Filter, Grid, Integers, Marks, Number, Scores, Timing
from .spread import Spread

_ONE_SAMPLE = 0.51
"""The most of the height that one score adds: just enough for two to trip it after rounding."""
_HEIGHT_PER_LENGTH = 0.25
"""With no budget, a length stands for a height of this many standard deviations each."""
_LOWEST_HEIGHT = 0.5
"""In standard deviations. A lower sum is no more than two samples in a row."""
_THRESHOLDS = (0.0, 0.12, 0.3, 0.5, 0.65, 0.8)
"""Shares of the way from even evidence to the fault. Even is best for independent samples."""
_STEP = 1 / 6
"""Of the height: about a factor of twenty in false alarms."""
_LEAST_DRAIN = 0.1
"""The share of its greatest drain that hysteresis must leave, or the sum could not fall."""
_SATURATION = GAUGE_FULL / GAUGE_ALARM


@dataclass(frozen=True)
class Cusum(Filter):
    height: float
    floor: float
    ceiling: float
    fault_gain: float
    """What a sample of the stated fault adds, and so what a paused sample takes off."""
    healthy: float = -math.inf
    restart: int = 0
    """So many scores in a row below `healthy` empty the sum, if it is not 0."""

    kind = "cusum"
    lengths: ClassVar = [1 << k for k in range(2, 17)]
    hysteresis = 0.0

    @classmethod
    def of(cls, scores: Scores, threshold: float, length: int) -> Self:
        return cls._at(scores, threshold, length * _HEIGHT_PER_LENGTH)

    @classmethod
    def _at(cls, scores: Scores, threshold: float, sigmas: float) -> Self:
        threshold, height = (
            cls.allowed(scores, threshold),
            max(sigmas, _LOWEST_HEIGHT) * scores.noise,
        )
        widest = threshold - height / 2, threshold + _ONE_SAMPLE * height
        floor, ceiling = scores.clamp(*widest, threshold)
        # Rounding to whole scores may have raised the ceiling.
        height = max(height, (ceiling - threshold) / _ONE_SAMPLE)
        return cls(threshold, 1, height, floor, ceiling, scores.fault_gain(threshold, ceiling))

    @classmethod
    def dials(cls, scores: Scores, budget: Budget) -> tuple[list[Dial], int]:
        def dial(share: float) -> Dial:
            lowest = cls.allowed(scores, scores.normal.mean)
            threshold = lowest + share * max(scores.fault.mean - lowest, 0)
            drift = max(threshold - scores.normal.mean, scores.shift / 2) / scores.noise
            # Wald: each 1 / (2 * drift) of height makes false alarms e times rarer.
            guess = budget.slowness * math.log1p(budget.between / budget.slowness) / (2 * drift)
            return Dial(partial(cls._at, scores, threshold), guess * (1 - _STEP), guess * _STEP)

        return list(map(dial, _THRESHOLDS)), 0

    def run_length(self, scores: Scores, spread: Spread, rho: float) -> chain.RunLength:
        def update(total: Floats, z: Floats, samples: float) -> Floats:
            return total + samples * (np.clip(spread(z), self.floor, self.ceiling) - self.threshold)

        return chain.accumulated(update, 0.0, self.span, rho)

    def marks(self, scores: Scores, stage: Stage, share: float) -> Marks:
        return Marks(0.0, share * self.height, self.height)

    def integers(self, timing: Timing, grid: Grid) -> Integers:
        summing = grid.summing(self.clamp, 1, self.saturation, timing.noise)
        drain, alarm_drain = (
            max(round(summing.input(at)), 1) for at in (self.threshold, timing.clear)
        )
        height = max(math.ceil(summing.amount(self.height)), summing.top - drain + 1)
        warning, full = (
            math.ceil(summing.amount(timing.marks.warning)),
            math.ceil(height * _SATURATION),
        )
        numbers = {
            "drain": Number(drain, "evidence", "taken off each sample: the threshold's input"),
            "warning_evidence": Number(warning, "evidence", "a warning from here"),
            "alarm_evidence": Number(height, "evidence", "an alarm from here, until it is 0 again"),
            "evidence_max": Number(full, "evidence", "where the sum stops"),
            "pause_drain": summing.pause_drain(self.fault_gain),
        }
        if timing.clear != self.threshold:
            numbers["alarm_drain"] = Number(alarm_drain, "evidence", "the drain during an alarm")
        if self.restart:
            numbers["healthy_score"] = Number(grid.whole(self.healthy), "score", "plainly healthy")
            meaning = "so long on the safe side of that empties the sum"
            numbers["restart"] = Number(self.restart, "samples", meaning)
        words = "the sum of each input less the drain"
        at_once = summing.floor + math.ceil((warning + drain) / 2.0**summing.exponent)
        warns_from = at_once if at_once <= summing.ceiling else math.inf
        gauge = 0, height
        return Integers(
            numbers, {"evidence": gauge}, 0, full + summing.top, words, summing, warns_from
        )

    def describe(self) -> str:
        return "a running sum of the excess"

    @property
    def saturation(self) -> float:
        """The sum stops at full scale, so a long fault clears as quickly as a short one."""
        return self.height * _SATURATION

    @property
    def span(self) -> tuple[float, float]:
        return 0.0, self.height

    @property
    def clamp(self) -> tuple[float, float]:
        return self.floor, self.ceiling

    def tripping(self, windows: Floats) -> tuple[Floats, Floats]:
        least = max(self.height / (self.ceiling - self.threshold), 2)
        windows = np.r_[math.ceil(least), windows[windows > math.ceil(least)]]
        return windows, self.threshold + self.height / windows

    def memory(self, typical: float) -> float:
        return 1 + self.height / (self.threshold - min(typical, self.threshold - 1e-9))

    def clear_point(self, hysteresis: float) -> float:
        return self.threshold - min(hysteresis, (1 - _LEAST_DRAIN) * (self.threshold - self.floor))
