"""How often a condition became true, in a few slices of time that are dropped in turn."""

import math
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import pairwise
from operator import add
from typing import Self

import numpy as np

from ...common.arrays import Floats
from . import steering
from .conditions import ConditionSignal
from .expressions import INVALID, count
from .kind import Scaling
from .request import Request
from .routine import OWN_STATUS, STATUS, Routine
from .source import Readings

_MOST_SAMPLES = 2**31 - 1
_FEWEST_BITS, _MOST_BITS = 8, 15
"""It saturates at 32767."""
_LEEWAY = 1 / 8
"""The time that it counts over differs from `over` by at most this share."""
_MOST_SLICES = 16
_SHOWS_WITHIN = 1 / 4
"""Of `over`: enough for a test to see each slice dropped several times."""
_BURST = 1000
"""Samples in which a scenario can make it become true some hundred times."""


@dataclass(frozen=True, eq=False)
class CountSignal(ConditionSignal):
    over: int

    kind = "count"
    answers_late = True
    noise_lasts = True

    @classmethod
    def make(cls, request: Request) -> Self:
        over = request.updates(request.member.table.settings.over)
        return cls(request.member, request.inputs, request.sample_rate, over)

    def __post_init__(self) -> None:
        super().__post_init__()
        self.limited("over", self.over, 2, _MOST_SAMPLES)

    @cached_property
    def slices(self) -> tuple[int, int]:
        """The fewest that keep to the leeway, the one being filled included; and their length."""
        for slices in range(2, _MOST_SLICES):
            length = math.floor(self.over * (1 + _LEEWAY)) // slices
            if length and (slices - 1) * length + 1 >= self.over * (1 - _LEEWAY):
                return slices, length
        raise AssertionError(self.over)

    @property
    def _most(self) -> int:
        """The condition can become true on every other sample."""
        return (math.prod(self.slices) + 1) // 2

    @cached_property
    def scaling(self) -> Scaling:
        return Scaling(0, min(max(self._most.bit_length(), _FEWEST_BITS), _MOST_BITS))

    @property
    def reach(self) -> tuple[float, float]:
        return 0, min(self._most, self.codes[1])

    @property
    def identity(self) -> str:
        return f"{super().identity} {self.tree.text} {self.over}"

    @property
    def response(self) -> float:
        return max(_SHOWS_WITHIN * self.over, min(self.over, _BURST)) * self.pace

    @cached_property
    def routine(self) -> Routine:
        (slices, length), top = self.slices, self.codes[1]
        most = count(top, "code_max", "it saturates here")
        full = count(min((length + 1) // 2, top), "slice_max", "the most that one slice can hold")

        write, (code,) = self.start_routine()
        was = write.counter("was", 1, "whether the condition held on the last valid sample")
        now = write.counter("now", full.value, "times that it became true in this slice of time")
        past = [
            write.counter(f"past_{i}", full.value, f"and {i} slice{'s' * (i > 1)} before")
            for i in range(1, slices)
        ]
        age = write.counter("age", length, "samples in this slice")
        note = f"samples in a slice: {self.spoken(length)}"
        with write.when(age >= count(length, "slice", note)):
            write.remark("The oldest slice is dropped. Time passes whatever the status.")
            for older, newer in pairwise([*reversed(past), now]):
                write.store(older, newer)
            write.store(code, write.let("kept", reduce(add, past), "in the rest").at_most(most))
            write.store(now, 0)
            write.store(age, 0)
        write.increment(age)
        with write.when(self.usable):
            with write.when(self.holds(write)):
                with write.when(was.equals(0) & (now < full)):
                    write.increment(now)
                    with write.when(code < most):
                        write.increment(code)
                write.store(was, 1)
            with write.otherwise():
                write.store(was, 0)
        write.store(OWN_STATUS, STATUS.without_flags(INVALID))
        return write.finish()

    def describe(self) -> str:
        return f"how often {self.tree.text} became true in about the last {self.spoken(self.over)}"

    def push(self, readings: Readings, amount: Floats, part: str) -> None:
        """In a burst at the start of each window, so that a short run shows it."""
        if not (pushed := amount >= 1).any():
            return
        turn = (np.cumsum(pushed) - 1) // self.pace % self.over
        now = steering.evaluate(self.tree, steering.levels_of(self.inputs, readings))
        flips = pushed & (turn < 2 * amount) & (turn % 2 == 0)
        self.force(readings, flips ^ (now.mean() > 0.5))
