"""What every kind of filter provides. Thresholds are scores, and times are in samples."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal, Protocol, Self

import numpy as np

from ...common.arrays import Floats
from ...theory.chain import RunLength
from ..stages import Stage
from .spread import Spread

NOISE_UNITS = 64
"""The C resolves the noise that a filter leaves into at least so many units."""
_WEAKEST_SHIFT = 1 / 30
"""In standard deviations; a search starts as if the fault were no weaker."""
_HEALTHY_DEPTH, _FAULT_DEPTH = -4.5, 6.0
"""The z between which nearly every score lies."""
_GROSS = 5
"""How many times farther out than that a gross fault still counts in full."""


@dataclass(frozen=True, eq=False)
class Scores:
    """What a filter will be fed."""

    normal: Spread
    fault: Spread
    zero: float
    """The score of a typical normal reading."""
    rest: float
    """Where an average settles on normal readings."""
    even: float
    """No threshold may lie below this: the score at which the evidence is even, or -inf."""
    noise: float
    whole: bool
    """Whether scores are whole numbers."""
    most: float = math.inf
    """No score counts for more than this."""
    confirm: int = 1
    """The samples in a row that are more than a glitch."""

    def fault_gain(self, threshold: float, ceiling: float) -> float:
        """By how much a score of the stated fault exceeds the threshold."""
        return max(min(self.fault.mean, ceiling) - threshold, 0)

    @property
    def shift(self) -> float:
        return max(self.fault.mean - self.normal.mean, self.noise * _WEAKEST_SHIFT)

    def clamp(self, floor: float, ceiling: float, threshold: float) -> tuple[float, float]:
        """The same clamp, no wider than readings need; more would only cost bits."""
        floor = max(floor, min(float(self.normal(_HEALTHY_DEPTH)), self.zero - self.noise))
        tops = (float(spread(_FAULT_DEPTH)) - self.zero for spread in (self.normal, self.fault))
        ceiling = min(
            ceiling,
            max(self.most, threshold + self.noise),
            self.zero + _GROSS * max(*tops, 2 * (threshold - self.zero)),
        )
        if self.whole:
            return math.floor(floor), max(math.ceil(ceiling), math.floor(threshold) + 1)
        return floor, ceiling


@dataclass(frozen=True)
class Budget:
    between: float
    """Samples between false alarms."""
    slowness: float
    """How many correlated samples are worth one independent sample."""

    @property
    def depth(self) -> float:
        """Roughly the z that one sample in `between` exceeds."""
        return math.sqrt(2 * math.log(self.between) - math.log(math.tau * math.log(self.between)))

    def memory(self, scores: Scores) -> float:
        """Roughly how many samples must be weighed to tell the fault from the noise."""
        return self.slowness * (self.depth * scores.noise / scores.shift) ** 2


@dataclass(frozen=True, eq=False)
class Dial:
    """A filter with one knob that trades delay for false alarms; and where to start turning."""

    make: Callable[[float], Filter]
    guess: float
    step: float


@dataclass(frozen=True)
class Marks:
    """Where the gauge starts, warns and alarms, on whatever the filter shows."""

    zero: float
    warning: float
    lit: float


@dataclass(frozen=True)
class Timing:
    """A rule's behaviour over time."""

    filter: Filter
    clear: float
    """What the threshold drops to while the alarm is on."""
    off_delay: int
    noise: float
    strong: float
    """The least that a reading counts for past the corner, or where a screen alarms at once."""
    marks: Marks


Scale = Literal["score", "evidence"]


@dataclass(frozen=True)
class Number:
    """One of a filter's constants in the C."""

    value: int
    scale: Scale | Literal["bits", "samples"]
    meaning: str


@dataclass(frozen=True)
class Summing:
    """input = (clamp(score, floor, ceiling) - floor) * 2^exponent, in the C's integers."""

    floor: int
    ceiling: int
    exponent: int
    gain: float
    base: float

    @property
    def top(self) -> int:
        return int((self.ceiling - self.floor) * 2.0**self.exponent)

    def amount(self, scores: float) -> float:
        """A difference or a sum of scores."""
        return scores * self.gain * 2.0**self.exponent

    def input(self, score: float) -> float:
        # A right shift lowers the input by half a unit on average.
        return self.amount(score - self.base - self.floor / self.gain) - (self.exponent < 0) / 2

    def pause_drain(self, gain: float) -> Number:
        meaning = "taken off each paused sample: what one sample of the fault adds"
        return Number(max(round(self.amount(gain)), 1), "evidence", meaning)

    @property
    def numbers(self) -> dict[str, Number]:
        return {
            "score_floor": Number(self.floor, "score", "a lower score counts as this"),
            "score_ceiling": Number(self.ceiling, "score", "a higher score counts as this"),
            "input_up": Number(max(self.exponent, 0), "bits", "gained by each score"),
            "input_down": Number(max(-self.exponent, 0), "bits", "dropped from each score"),
        }


class Grid(Protocol):
    """The integer plan, as a filter needs it."""

    def whole(self, score: float) -> int:
        """The least integer score at or above this one."""

    def summing(
        self, clamp: tuple[float, float], inputs: int, more: float, noise: float
    ) -> Summing:
        """With room for a sum of so many inputs and `more`, and fine enough for this noise."""


@dataclass(frozen=True)
class Integers:
    """A filter as the C holds it."""

    numbers: dict[str, Number]
    gauges: dict[Scale, tuple[int, int]]
    """For each thing that the gauge shows: its values at gauge 0 and at the alarm."""
    start: int = 0
    most: int = 0
    """The most that the evidence can be, in mid-update too; 0 if none is kept."""
    evidence: str = ""
    """What the evidence is, in words."""
    summing: Summing | None = None
    warns_from: float = math.inf
    """The score from which one sample is a warning, whatever came before."""


@dataclass(frozen=True)
class Filter(ABC):
    threshold: float
    """A score that stays at or past this turns the light on."""
    length: int

    kind: ClassVar[str]
    lengths: ClassVar[Sequence[int]]
    """Those worth trying, ascending."""
    hysteresis: ClassVar[float] = 0.5
    """By default, the alarm clears this share of the way back to a typical normal reading."""
    smooths: ClassVar[bool] = True
    """Whether it weighs scores, rather than only counting those past its threshold."""
    hasty: ClassVar[bool] = False
    """Whether one sample can trip it."""

    @classmethod
    def origin(cls, scores: Scores) -> float:
        """What its threshold must lie above, so that a steady healthy input never alarms."""
        return scores.zero

    @classmethod
    def allowed(cls, scores: Scores, threshold: float, length: int = 1) -> float:
        """The threshold, or the lowest that may be, with a unit to spare for rounding."""
        spare = scores.noise / (NOISE_UNITS * math.sqrt(length))
        return max(threshold, max(cls.origin(scores), scores.even) + spare)

    @classmethod
    @abstractmethod
    def of(cls, scores: Scores, threshold: float, length: int) -> Self: ...

    @classmethod
    @abstractmethod
    def dials(cls, scores: Scores, budget: Budget) -> tuple[list[Dial], int]:
        """The settings to choose among, in order, and the position of the likeliest."""

    @abstractmethod
    def run_length(self, scores: Scores, spread: Spread, rho: float) -> RunLength: ...

    @abstractmethod
    def marks(self, scores: Scores, stage: Stage, share: float) -> Marks:
        """`share` is how far toward the alarm the gauge warns."""

    @abstractmethod
    def integers(self, timing: Timing, grid: Grid) -> Integers: ...

    @abstractmethod
    def describe(self) -> str: ...

    @property
    @abstractmethod
    def span(self) -> tuple[float, float]:
        """The evidence at gauge 0 and at the alarm."""

    @property
    def clamp(self) -> tuple[float, float] | None:
        """The scores beyond which it tells no difference, if it weighs them."""
        return None

    @property
    def restart(self) -> int:
        """If it counts, the scores in a row short of its threshold that restart the count."""
        return 1

    def tripping(self, windows: Floats) -> tuple[Floats, Floats]:
        """Windows, in samples, each with the mean score over it that can trip the filter."""
        return np.array([self.length], float), np.array([self.threshold])

    def memory(self, typical: float) -> float:
        """About how many samples it takes to forget."""
        return self.length

    def clear_point(self, hysteresis: float) -> float:
        return self.threshold - hysteresis


def by_length(
    lengths: Sequence[int], dial: Callable[[int], Dial], scores: Scores, budget: Budget
) -> tuple[list[Dial], int]:
    """A filter nearly as long as the budget would meet it from a fresh state by being slow."""
    fitting = [n for n in lengths if n <= budget.between / _LONGEST_SHARE] or list(lengths[:1])
    distances = [abs(math.log(n / budget.memory(scores))) for n in fitting]
    return list(map(dial, fitting)), distances.index(min(distances))


_LONGEST_SHARE = 20
"""The time between false alarms is at least so many times a filter's length."""
