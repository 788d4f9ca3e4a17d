"""The root mean square of the inputs together, about each window's own means."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...common.arrays import Floats
from ...common.errors import InputError
from .kind import LARGEST, Derived, Layout, Quantity, Readings, Scaling, count

_FEWEST_SAMPLES = 4


@dataclass(frozen=True, eq=False)
class Rms(Derived):
    window: int

    kind = "rms"
    signed = False

    def __post_init__(self) -> None:
        for other in self.inputs:
            if not math.isclose(abs(other.gain), abs(self.of.gain), rel_tol=1e-6):
                raise InputError(
                    f"a code of {self.of.name} and one of {other.name} differ in size; rms "
                    "combines only inputs of one scale"
                )
        self.limited("over", self.window, _FEWEST_SAMPLES, math.isqrt(LARGEST // self._squares))

    @property
    def _squares(self) -> int:
        """The most that one sample adds to their sum."""
        return sum(source.size**2 for source in self.inputs)

    @property
    def period(self) -> int:
        return self.pace * self.window

    @property
    def warm_up(self) -> int:
        return self.window

    @property
    def quorum(self) -> int:
        """A window with fewer valid samples is invalid itself."""
        return max(self.window // 2, 2)

    @cached_property
    def scaling(self) -> Scaling:
        return Scaling.of(math.hypot(*(source.span / 2 for source in self.inputs)), self.of.step)

    @property
    def scale(self) -> float:
        return abs(super().scale)

    def layout(self) -> Layout:
        fraction, window = self.scaling.fraction, self.window
        numbers = {
            "window": count(window, f"samples in a window: {self.spoken(window)}"),
            "quorum": count(self.quorum, "valid samples that a window needs"),
        }
        if fraction:
            role, note = ("up", "codes to") if fraction > 0 else ("down", "a code is so many times")
            numbers[role] = Quantity(1 << abs(fraction), f"{note} one unit of the input")
        fields = {
            **{f"{s.name}_sum": Quantity(s.size * window, "in this window") for s in self.inputs},
            "squares": Quantity(self._squares * window, "of all inputs, summed"),
            "taken": count(window, "valid samples in this window"),
            "age": count(window, "all samples in it"),
            "marks": count(255, "why it cannot be used, if it cannot"),
        }
        root = math.isqrt(self._squares + 1) * window + window
        reaches = {"input": max(s.size for s in self.inputs), "square": self._squares}
        scatter = sum(source.scatter(window) for source in self.inputs)
        return Layout(
            numbers,
            fields,
            reaches | {"root": root << abs(fraction)},
            radicand=scatter,
            dividends=("root",),
        )

    def describe(self) -> str:
        names = ", ".join(source.name for source in self.inputs)
        return f"the RMS of {names} about the mean of each window of {self.spoken(self.window)}"

    def level(self, readings: Readings) -> Floats:
        values = np.array([source.level(readings) for source in self.inputs])
        starts = np.arange(0, values.shape[1], self.period)
        sizes = np.diff(starts, append=values.shape[1])
        mean, square = (np.add.reduceat(values**power, starts, axis=1) / sizes for power in (1, 2))
        return np.repeat(np.sqrt(np.maximum(square - mean**2, 0).sum(axis=0)), sizes)

    def push(self, readings: Readings, amount: Floats) -> None:
        """More is a square wave on the first input; less takes from each input's own swing."""
        level = np.maximum(self.level(readings), self.scale)
        wanted = np.maximum(level + amount, 0)
        for source in self.inputs:
            values = source.level(readings)
            source.push(readings, (values - values.mean()) * np.minimum(wanted / level - 1, 0))
        wave = (-1.0) ** (np.arange(len(level)) // self.pace)
        self.of.push(readings, wave * np.sqrt(np.maximum(wanted**2 - level**2, 0)))
