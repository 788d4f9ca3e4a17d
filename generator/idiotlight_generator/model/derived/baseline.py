"""The departure from a level that each unit learns for itself."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...common.arrays import Floats
from ...spec.quantities import signal_unit
from .kind import LARGEST, NARROW_BITS, Derived, Layout, Quantity, Readings, Scaling, count

TRIMMED = 2
"""The highest and the lowest sample are left out, so that one glitch teaches it nothing."""
_FEWEST_SAMPLES, _MOST_SAMPLES = 5, 2**31 - 1
_LEAST_PLACES = 4
"""The level and the spread are learned to a sixteenth of a code."""
_CODES_IN_ONE = {"ratio": 2048, "sigmas": 128}
"""So a ratio goes up to 8, and a departure up to 128 standard deviations."""


@dataclass(frozen=True, eq=False)
class Baseline(Derived):
    learn: int
    form: str
    usual: tuple[float, float] | None = None
    """The levels that units like the logged ones learn."""

    kind = "baseline"

    def __post_init__(self) -> None:
        most = math.isqrt(LARGEST) // self.of.size if self.form == "sigmas" else _MOST_SAMPLES
        self.limited("learn", self.learn, _FEWEST_SAMPLES, min(most, _MOST_SAMPLES))

    @property
    def unit(self) -> str:
        return signal_unit(self.form, self.of.signal.unit)

    @property
    def warm_up(self) -> int:
        return self.learn

    @cached_property
    def scaling(self) -> Scaling:
        own = Scaling.of(self.of.span / 2, self.of.step)
        return own if self.form == "difference" else Scaling(own.fraction, NARROW_BITS - 1)

    @property
    def one(self) -> int:
        """One unit of the input, in the level and the spread. It is the same for every form."""
        return 1 << max(self.scaling.fraction, _LEAST_PLACES)

    @property
    def least_divisor(self) -> int:
        """Half a code, so that an input that was flat while it learned is not judged on less."""
        return math.ceil(self.of.step * self.one / 2)

    @property
    def scale(self) -> float:
        if self.form == "difference":
            return super().scale
        return (1 if self.form == "ratio" else math.copysign(1, self.of.gain)) / self.unit_codes

    @property
    def unit_codes(self) -> int:
        return _CODES_IN_ONE[self.form]

    @property
    def tolerance(self) -> tuple[float, float]:
        return super().tolerance if self.form == "difference" else (0.0, 0.0)

    @property
    def usual_levels(self) -> list[int]:
        """`usual`, as the C holds a level."""
        ends = np.clip(sorted(map(self.of.whole, self.usual or ())), *self.of.ends)
        return [round(end * self.one) for end in ends]

    @property
    def identity(self) -> str:
        return f"{super().identity} {self.form}"

    def layout(self) -> Layout:
        size, one, learn = self.of.size, self.one, self.learn
        numbers = {
            "learn": count(learn, f"valid samples that it learns from: {self.spoken(learn)}"),
            "kept": Quantity(learn - TRIMMED, "those less the highest and the lowest"),
            "one": Quantity(one, "one unit of the input, in what it learns"),
        }
        fields = {
            "sum": Quantity(size * learn, "of the inputs so far"),
            "lowest": Quantity(size, "of them"),
            "highest": Quantity(size, "of them"),
            "level": Quantity(size * one, "their mean, once it has learned"),
            "taken": count(learn, "how many they are"),
        }
        reach = 2 * size * one
        if self.form != "difference":
            zero = round(self.of.offset / self.of.gain * one) * (self.form == "ratio")
            reach = (reach + 1) * self.unit_codes + abs(zero)
            numbers["unit"] = Quantity(self.unit_codes, "the code of 1")
            numbers["divisor_min"] = Quantity(self.least_divisor, "half a code of the input")
            numbers |= {"zero": Quantity(zero, "from the level to the value")} if zero else {}
        elif bits := one.bit_length() - 1 - self.scaling.fraction:
            numbers["code_bits"] = count(bits, "from the departure to the code")
        if self.form == "sigmas":
            fields["squares"] = Quantity(size**2 * learn, "of the inputs so far")
            fields["spread"] = Quantity(size * one, "their standard deviation")
        usual = {}
        if self.usual:
            for role, level in zip(("usual_min", "usual_max"), self.usual_levels, strict=True):
                shown = self.of.signal.show(self.of.offset + self.of.gain * level / one)
                usual[role] = Quantity(level, f"{shown}: a level past it is unlike those logged")
        reaches = {"input": size, "square": size**2, "mean": size * learn * one, "wide": reach}
        scatter = self.of.scatter(learn - TRIMMED) * (self.form == "sigmas")
        dividends = ("mean",) if self.form == "difference" else ("mean", "wide")
        return Layout(
            numbers,
            fields,
            reaches,
            radicand=scatter,
            dividends=dividends,
            takes_whole=True,
            usual=usual,
        )

    def describe(self) -> str:
        how = {"difference": "less", "ratio": "over", "sigmas": "in standard deviations from"}
        text = f"{self.of.name} {how[self.form]} its level in the first {self.spoken(self.learn)}"
        if self.usual:
            low, high = (f"{end:.4g}" for end in self.usual)
            text += f"; a level outside {low} to {high} {self.of.signal.unit}".rstrip() + " warns"
        return text

    def level(self, readings: Readings) -> Floats:
        return super().level(readings) + (self.form == "ratio")

    def push(self, readings: Readings, amount: Floats) -> None:
        learned = self.of.level(readings)[: self.settling]
        least = abs(self.of.gain) * self.least_divisor / self.one
        size = {"difference": 1, "ratio": learned.mean(), "sigmas": max(learned.std(), least)}
        self.of.push(readings, amount * size[self.form])
