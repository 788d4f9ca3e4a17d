"""So many scores in a row past a threshold: the classic debounce."""

import math
from dataclasses import dataclass
from typing import ClassVar, Self

from ...theory import chain
from ..stages import Stage
from ..timers import restart_after
from .kind import (
    Budget,
    Dial,
    Filter,
    Grid,
    Integers,
    Marks,
    Number,
    Scale,
    Scores,
    Timing,
    by_length,
)
from .spread import Spread

_GROWTH = 1.25
"""Each length is a quarter more than the last, up to a million; nearer ones hardly differ."""
_STEP = 0.3
"""In z: about a factor of five in false alarms."""


@dataclass(frozen=True)
class Delay(Filter):
    confirm: int = 1

    kind = "delay"
    lengths: ClassVar = sorted({round(_GROWTH**k) for k in range(3, 63)} | {3, 8})
    smooths = False

    @classmethod
    def of(cls, scores: Scores, threshold: float, length: int) -> Self:
        threshold = cls.allowed(scores, threshold, length)
        return cls(math.ceil(threshold) if scores.whole else threshold, length, scores.confirm)

    @property
    def restart(self) -> int:
        return restart_after(self.length, self.confirm)

    @classmethod
    def dial(cls, scores: Scores, budget: Budget, length: int) -> Dial:
        guess = budget.depth * min(1, math.sqrt(budget.slowness / length))
        return Dial(lambda z: cls.of(scores, scores.normal.threshold_at(z), length), guess, _STEP)

    @classmethod
    def dials(cls, scores: Scores, budget: Budget) -> tuple[list[Dial], int]:
        return by_length(cls.lengths, lambda n: cls.dial(scores, budget, n), scores, budget)

    def run_length(self, scores: Scores, spread: Spread, rho: float) -> chain.RunLength:
        depth = spread.depth(self.threshold - scores.whole / 2)
        return chain.in_a_row([(depth, math.inf)], self.length, rho, self.restart)

    def marks(self, scores: Scores, stage: Stage, share: float) -> Marks:
        """The gauge shows the score as `read` does, or the count if that is further along."""
        if self.threshold == stage.alarm:
            return Marks(stage.zero, stage.warning, stage.lit)
        lit = max(self.threshold, stage.lit)
        return Marks(stage.zero, stage.zero + share * (lit - stage.zero), lit)

    def warning_count(self, marks: Marks) -> int:
        """The scores in a row that are a warning by themselves."""
        share = (marks.warning - marks.zero) / (marks.lit - marks.zero)
        return max(min(math.ceil(share * self.length), self.length - 1), 1)

    def integers(self, timing: Timing, grid: Grid) -> Integers:
        marks, numbers = timing.marks, self._thresholds(timing, grid)
        numbers["on_delay"] = Number(self.length, "evidence", "samples in a row that alarm")
        numbers["restart"] = Number(self.restart, "samples", "so long inside restarts the count")
        count = self.warning_count(marks)
        numbers["warning_delay"] = Number(count, "evidence", "samples in a row that warn")
        gauges: dict[Scale, tuple[int, int]] = {
            "score": (grid.whole(marks.zero), grid.whole(marks.lit))
        }
        if self.shows_count:
            gauges["evidence"] = 0, self.length
        warns_from = min(marks.warning, self.threshold if count == 1 else math.inf)
        if warns_from < marks.warning:
            del numbers["near_score"]
        words = "samples in a row past the threshold"
        return Integers(
            numbers, gauges, most=self.length, evidence=words, warns_from=grid.whole(warns_from)
        )

    @property
    def shows_count(self) -> bool:
        """A count of two has nothing to show between its warning and its alarm."""
        return self.length > 2

    def _thresholds(self, timing: Timing, grid: Grid) -> dict[str, Number]:
        return {
            "on_score": Number(grid.whole(self.threshold), "score", "the threshold"),
            "off_score": Number(grid.whole(timing.clear), "score", "the alarm clears below it"),
            "near_score": Number(grid.whole(timing.marks.warning), "score", "a warning from here"),
        }

    def describe(self) -> str:
        return f"{self.length} samples in a row"

    @property
    def span(self) -> tuple[float, float]:
        return 0, self.length


@dataclass(frozen=True)
class NoFilter(Delay):
    """One sample decides. Only a spec that asks for it gets it."""

    kind = "none"
    lengths: ClassVar = [1]
    hasty = True

    def integers(self, timing: Timing, grid: Grid) -> Integers:
        shown = grid.whole(timing.marks.zero), grid.whole(timing.marks.lit)
        warning = grid.whole(min(timing.marks.warning, self.threshold))
        return Integers(self._thresholds(timing, grid), {"score": shown}, warns_from=warning)

    def describe(self) -> str:
        return "each sample by itself"
