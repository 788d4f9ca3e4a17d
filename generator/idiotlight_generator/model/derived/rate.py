"""Change per second: how far the input leads a lagging copy of itself, smoothed by the same lag."""

import math
from dataclasses import dataclass

import numpy as np

from ...common.arrays import Floats
from .kind import Derived, Layout, Quantity, Readings, count

_LAGS_IN_SPAN = 4
"""Two lags of a quarter of the time answer as late as a difference over all of it does."""
_MOST_SAMPLES = 1 << 22
MEDIAN = 3
"""The input is the middle one of so many, or one glitch would look like a lasting rise."""


@dataclass(frozen=True, eq=False)
class Rate(Derived):
    over: int

    kind = "rate"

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
    def warm_up(self) -> int:
        return self.over + MEDIAN

    @property
    def scale(self) -> float:
        return super().scale * self.sample_rate / self.pace / (1 << self.lag_bits)

    @property
    def identity(self) -> str:
        return f"{super().identity} {self.lag_bits}"

    def layout(self) -> Layout:
        # With these places, each lag comes to rest within half a code of the output.
        places = self.lag_bits + max(self.scaling.fraction, 0) + 1
        one, (low, high) = 1 << places, self.of.ends
        numbers = {
            "one": Quantity(one, "one unit of the input, in level and slope"),
            "level_min": Quantity(low * one, "the lowest input"),
            "level_max": Quantity(high * one, "the highest input"),
            "lag_bits": count(self.lag_bits, "each lag is 2^this samples"),
            "code_bits": count(places - self.scaling.fraction, "from the slope to the code"),
            "ready": count(self.warm_up, f"samples until it is ready: {self.spoken(self.warm_up)}"),
            "gap_max": count(self.patience, "invalid samples that it coasts through"),
        }
        reach = 2 * max(self.of.size, self.of.span) * one + one
        fields = {
            "level": Quantity(reach, "the input through the lag"),
            "slope": Quantity(reach, "the input's lead on that, through the lag again"),
            "last": Quantity(self.of.size, "the input before"),
            "older": Quantity(self.of.size, "and the one before that"),
            "age": count(self.warm_up, "valid samples since it started"),
            "gap": count(self.patience, "invalid samples in a row"),
        }
        return Layout(numbers, fields, {"input": self.of.size, "wide": reach}, takes_whole=True)

    def describe(self) -> str:
        return f"the change in {self.of.name} per second, over about {self.spoken(self.over)}"

    def push(self, readings: Readings, amount: Floats) -> None:
        self.of.push(readings, np.cumsum(amount) / self.sample_rate)
