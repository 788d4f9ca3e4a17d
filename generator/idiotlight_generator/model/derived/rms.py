"""The root mean square of the inputs together, about each window's own means."""

import math
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import add
from typing import Self

import numpy as np

from ...common.arrays import Floats
from ...common.errors import InputError
from .expressions import VALID, Expr, count
from .kind import LARGEST, Scaling
from .request import Request
from .routine import STATUS, Routine
from .source import Readings
from .windows import Window, Windowed

_FEWEST_SAMPLES = 4


@dataclass(frozen=True, eq=False)
class RmsSignal(Windowed):
    kind = "rms"
    is_size = True

    @classmethod
    def make(cls, request: Request) -> Self:
        request.refuse_sparse_logs()
        window = request.updates(request.member.table.settings.over)
        return cls(request.member, request.inputs, request.sample_rate, window)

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

    @cached_property
    def scaling(self) -> Scaling:
        return Scaling.of(math.hypot(*(source.span / 2 for source in self.inputs)), self.of.step)

    @property
    def scale(self) -> float:
        return abs(super().scale)

    @property
    def reach(self) -> tuple[float, float]:
        return 0, math.hypot(*(source.span * source.gain / 2 for source in self.inputs))

    @cached_property
    def routine(self) -> Routine:
        length = self.window
        write, (code,) = self.start_routine()
        window = Window(write, length, self.spoken(length))
        taken = window.taken
        sums = {}
        for sample in write.arguments:
            low, high = min(sample.low, 0), max(sample.high, 0)
            name = sample.name.removesuffix("input") + "sum"
            sums[sample] = total = write.field(name, low * length, high * length, "in this window")
            write.invariant(total >= taken * low, total <= taken * high)
        squares = write.field("squares", 0, self._squares * length, "of all inputs, summed")
        write.invariant(squares <= taken * self._squares)

        with write.when(STATUS.equals(VALID)):
            for sample, total in sums.items():
                write.store(total, total + sample)
            write.store(squares, squares + reduce(add, (sample * sample for sample in sums)))
            write.increment(taken)
        note = "Ends a window. The sums are exact, so a large mean costs no precision."
        with window.ending(note, [*sums.values(), squares]):
            note = "becomes the variance, times taken squared"
            scatter = write.let("scatter", squares * taken, note, changes=True)
            for total in sums.values():
                write.store(scatter, scatter - total * total)
            root = write.let("root", self.root_of_scatter(scatter, length))
            rms = write.let("rms", self._in_codes(root, taken), "in codes")
            write.store(code, self.saturated(rms))
        return window.finish()

    def _in_codes(self, root: Expr, taken: Expr) -> Expr:
        fraction = self.scaling.fraction
        if fraction > 0:
            root *= count(1 << fraction, "up", "codes to one unit of the input")
        elif fraction < 0:
            taken *= count(1 << -fraction, "down", "units of the input to one code")
        return root / taken

    def describe(self) -> str:
        names = ", ".join(source.name for source in self.inputs)
        return f"the RMS of {names} about the mean of each window of {self.spoken(self.window)}"

    def level(self, readings: Readings, part: str) -> Floats:
        values = np.array([source.level(readings) for source in self.inputs])
        starts = np.arange(0, values.shape[1], self.period)
        sizes = np.diff(starts, append=values.shape[1])
        mean, square = (np.add.reduceat(values**power, starts, axis=1) / sizes for power in (1, 2))
        return np.repeat(np.sqrt(np.maximum(square - mean**2, 0).sum(axis=0)), sizes)

    def push(self, readings: Readings, amount: Floats, part: str) -> None:
        """More is a square wave on the first input; less takes from each input's own swing."""
        level = np.maximum(self.level(readings, part), self.scale)
        wanted = np.maximum(level + amount, 0)
        for source in self.inputs:
            values = source.level(readings)
            source.push(readings, (values - values.mean()) * np.minimum(wanted / level - 1, 0))
        wave = (-1.0) ** (np.arange(len(level)) // self.pace)
        self.of.push(readings, wave * np.sqrt(np.maximum(wanted**2 - level**2, 0)))
