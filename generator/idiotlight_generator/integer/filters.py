"""A rule's filter in integers."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..model.filters.kind import NOISE_UNITS, Integers, Number, Scale, Summing, Timing
from . import words
from .ramp import Ramp
from .scores import Score
from .words import I32, U16, Word

_HEADROOM = 0.98
"""Of a word, for the rounding of the constants."""


@dataclass(frozen=True, eq=False)
class FilterPlan:
    integers: Integers
    numbers: dict[str, Number]
    """Every constant that decides when the light is on."""
    ramps: dict[Scale, Ramp]
    reach: tuple[int, int]
    """The lowest and highest score that it can be fed."""
    rounding: float
    """The most that its own rounding adds to one score."""

    @property
    def word(self) -> Word:
        """The evidence's. A sum takes at least 16 bits, as its inputs do."""
        return words.counter(self.integers.most, 16 if self.integers.summing else 8)

    @property
    def most(self) -> int:
        """The evidence that is kept between samples goes no higher."""
        cap = self.numbers.get("evidence_max")
        return cap.value if cap else self.integers.most

    @property
    def scores(self) -> list[int]:
        """The constants that are on the scale of the score."""
        ends = [
            end for scale, r in self.ramps.items() if scale == "score" for end in (r.zero, r.full)
        ]
        return ends + [number.value for number in self.numbers.values() if number.scale == "score"]


@dataclass(frozen=True)
class _Grid:
    score: Score

    def whole(self, score: float) -> int:
        return self.score.whole(score)

    def summing(
        self, clamp: tuple[float, float], inputs: int, more: float, noise: float
    ) -> Summing:
        """Fine enough for the noise, in 16 bits if that can be, and by whole bytes if those do."""
        (floor, ceiling), gain = map(self.whole, clamp), self.score.gain
        largest = (ceiling - floor + 1) * inputs + gain * more
        wanted = math.ceil(math.log2(NOISE_UNITS / (gain * noise)))
        short, long = (
            math.floor(math.log2(_HEADROOM * word.high / largest)) for word in (U16, I32)
        )
        exponent = min(max(wanted, 0), short if short >= wanted - 1 else long)
        if wanted <= exponent // 8 * 8 < 0:
            exponent = exponent // 8 * 8
        return Summing(floor, ceiling, exponent, gain, self.score.base)


def plan_filter(timing: Timing, score: Score, typical: float, reach: tuple[int, int]) -> FilterPlan:
    integers = timing.filter.integers(timing, _Grid(score))
    strong, weak, summing = score.whole(timing.strong), score.whole(typical) - 1, integers.summing
    numbers = {
        **(summing.numbers if summing else {}),
        **integers.numbers,
        "first_evidence": Number(integers.start, "evidence", "of a fresh state"),
        "off_delay": Number(timing.off_delay, "samples", "calm for this long clears the alarm"),
        "strong_score": Number(strong, "score", "the least for a reading that must alarm"),
        "weak_score": Number(weak, "score", "the most for a reading that must not"),
    }
    # The input and the constant that it is compared with each lose a unit, and the clamp one more.
    rounding = 2 * 2.0**-summing.exponent + (score.distance > 0) if summing else 0.0
    ramps = {scale: Ramp.through(*ends) for scale, ends in integers.gauges.items()}
    return FilterPlan(integers, numbers, ramps, reach, rounding / score.gain)


def widest(plans: Sequence[FilterPlan]) -> FilterPlan:
    """A plan whose C is right for the numbers of any of these: it has every part, and room."""
    numbers = {
        name: max((plan.numbers[name] for plan in plans), key=lambda number: abs(number.value))
        for name in plans[0].numbers
        if all(name in plan.numbers for plan in plans)
    }
    integers = replace(plans[0].integers, most=max(plan.integers.most for plan in plans))
    return replace(plans[0], integers=integers, numbers=numbers, reach=(I32.low + 1, I32.high))
