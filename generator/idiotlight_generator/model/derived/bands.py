"""A waveform's level in each octave, in dB, once a window.

Each octave takes its samples in pairs. With the sample before, a pair gives one value of that band,
by the filter [-1 2 -1], and one sample for the octave below, by [1 2 1] / 4. So each octave runs
half as often as the one above, and nothing is multiplied. A band's level is the mean of its values'
sizes. A window's first pair is left out, so no window depends on the one before.
"""

import math
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ...common.arrays import Floats
from ...spec.signals import FEWEST_PAIRS
from .expressions import LOG_ONE, VALID, Expr, Fixed, Local, StateField
from .kind import NARROW_BITS, Scaling
from .request import Request
from .routine import STATUS, Routine, RoutineWriter, Take
from .source import Readings, Source
from .windows import Window, Windowed

DB_PER_CODE = 20 * math.log10(2) / LOG_ONE
_SINE = math.sqrt(8) / math.pi
"""The mean size of a sine, over its RMS."""
_LOW_PASS_GAIN = 1 + 2 + 1
_LONGEST = 1 << 24
_EXAMPLE_WINDOWS = 8
"""Of the healthy logs, kept to stand for healthy equipment in synthetic tests."""


def response(octave: int, cycles: ArrayLike) -> Floats:
    """A band's gain at so many cycles a sample. Octave 0 is the highest."""
    angle = np.pi * np.asarray(cycles, float)
    gain = 4 * np.sin(angle * 2**octave) ** 2
    for above in range(octave):
        gain = gain * np.cos(angle * 2**above) ** 2
    return np.asarray(gain)


def _middle(octave: int) -> float:
    """In cycles a sample."""
    return float(2 ** (-octave - 1.5))


def hertz_span(low: float, high: float) -> str:
    return f"{float(f'{low:.3g}'):g} to {float(f'{high:.3g}'):g} Hz"


def band_behind(source: Source) -> Source | None:
    """The band that it is; or that it follows one for one, as a baseline or an average does."""
    while source.derived and not isinstance(source.derived, BandsSignal):
        if source.derived.member.table.traits.combines:
            return None
        source = source.derived.of
    return source if source.derived else None


@dataclass(frozen=True, eq=False)
class BandsSignal(Windowed):
    example: Floats | None = None
    """Some healthy readings of its input, if there are logs."""

    kind = "bands"

    @classmethod
    def make(cls, request: Request) -> Self:
        request.refuse_sparse_logs()
        window = request.updates(request.member.table.settings.over)
        signal = cls(request.member, request.inputs, request.sample_rate, window)
        runs = [piece.healthy.codes[0] for piece in request.logs()] if request.logs else []
        if not len(codes := max(runs, key=len, default=np.zeros(0))[: _EXAMPLE_WINDOWS * window]):
            return signal
        return replace(signal, example=signal.of.signal.value(codes))

    def __post_init__(self) -> None:
        self.limited("over", self.window, FEWEST_PAIRS << len(self.octaves), _LONGEST)

    @property
    def octaves(self) -> range:
        return range(len(self.member.parts))

    @property
    def scaling(self) -> Scaling:
        return Scaling(0, NARROW_BITS)

    @property
    def scale(self) -> float:
        return DB_PER_CODE

    @property
    def tolerance(self) -> tuple[float, float]:
        return -20 * math.log10(1 - self.of.signal.tolerance[1]), 0.0

    def hertz(self, part: str) -> tuple[float, float]:
        """The ends of that output's octave."""
        top = self.sample_rate / self.pace / 2 ** (self.member.parts.index(part) + 1)
        return top / 2, top

    def up(self, octave: int) -> int:
        """An octave's samples are the input times this. Below the first, they use the spare bits
        of their word, so that rounding does not hide a quiet band."""
        low, high = self.of.ends
        room = (1 << NARROW_BITS - (low < 0)) // max(-low, high + 1)
        return 1 << max(room.bit_length() - 1, 0) if octave else 1

    def _ends(self, octave: int) -> tuple[int, int]:
        """Of its samples, which start at 0."""
        low, high = self.of.ends
        return min(low, 0) * self.up(octave), max(high, 0) * self.up(octave)

    def _largest(self, octave: int) -> int:
        """The most that the size of one of its values can be."""
        low, high = self._ends(octave)
        return 2 * (high - low)

    def zero(self, octave: int) -> int:
        """The code of a mean size of 1. A sine in the middle of a band then reads as its RMS."""
        gain = self.up(octave) * _SINE * float(response(octave, _middle(octave)))
        return round(math.log2(abs(self.of.gain) / gain) * LOG_ONE)

    @property
    def codes(self) -> tuple[int, int]:
        tops = (self.zero(n) + math.log2(self._largest(n) + 1) * LOG_ONE for n in self.octaves)
        return min(map(self.zero, self.octaves)), math.ceil(max(tops))

    @property
    def reach(self) -> tuple[float, float]:
        return self.codes[0] * self.scale, self.codes[1] * self.scale

    @cached_property
    def routine(self) -> Routine:
        write, codes = self.start_routine()
        window = Window(write, self.window, self.spoken(self.window))
        sums = list[StateField]()
        for part, most in zip(self.member.parts, map(self._largest, self.octaves), strict=True):
            sums.append(write.counter(f"{part}_sum", most * self.window, "its sizes so far"))
            write.invariant(sums[-1] <= window.taken * most)
        note = "Takes one valid sample into the window."
        with write.when(STATUS.equals(VALID)), write.seldom("take", note, Take):
            sample: Expr = write.arguments[0]
            place = write.let("place", window.taken, "among the window's valid samples")
            write.increment(window.taken)
            with ExitStack() as nested:
                for octave, total in enumerate(sums):
                    sample = self._octave(write, nested, octave, sample, place, total)
        with window.ending("Ends a window. Each level is a logarithm of a mean size.", sums):
            for octave, (code, total) in enumerate(zip(codes, sums, strict=True)):
                write.store(code, self.saturated(self._level(write, octave, window.taken, total)))
        # The codes go last, since a small core reaches the first bytes of a state quickest.
        routine = window.finish()
        return replace(routine, fields=tuple(sorted(routine.fields, key=codes.__contains__)))

    def _octave(
        self,
        write: RoutineWriter,
        nested: ExitStack,
        octave: int,
        sample: Expr,
        place: Expr,
        total: StateField,
    ) -> Expr:
        """Gives the next octave's sample, and leaves the routine in the branch that has one."""
        part = self.member.parts[octave]

        def let(name: str, value: Expr, note: str = "") -> Expr:
            return write.declare(Local(f"{part}_{name}", least_bits=32), value, note)

        first = write.field(f"{part}_first", *self._ends(octave), "the first sample of this pair")
        before = write.field(f"{part}_before", *self._ends(octave), "the one before that")
        write.remark(f"{part}: {hertz_span(*self.hertz(part))}")
        with write.when(place.lacks_bit(1 << octave)):
            write.store(first, sample)
        nested.enter_context(write.otherwise())
        if not octave:
            note = "Takes a pair of samples. Each octave runs half as often as the one above."
            nested.enter_context(write.seldom("pair", note))
        middle = let("middle", first * 2)
        sides = let("sides", before + sample)
        write.store(before, sample)
        with write.when(place >= 2 << octave):
            value = let("value", middle - sides)
            write.store(total, total + abs(value))
        if octave == self.octaves[-1]:
            return sample
        below, finer = let("smooth", middle + sides), self.up(octave + 1) // self.up(octave)
        if finer > _LOW_PASS_GAIN:
            below *= finer // _LOW_PASS_GAIN
        elif finer < _LOW_PASS_GAIN:
            below >>= (_LOW_PASS_GAIN // finer).bit_length() - 1
        return write.let(f"{part}_below", below, "a sample of the octaves below")

    def _level(self, write: RoutineWriter, octave: int, taken: Expr, total: Expr) -> Expr:
        part, note = self.member.parts[octave], "the code of a mean size of 1"
        values = write.let(f"{part}_values", (taken >> octave + 1) - 1, "how many were summed")
        # A size of 1 is added to each value, so that silence has a level too.
        mean = (total + values).log2() - values.log2()
        return write.let(f"{part}_level", mean + Fixed(self.zero(octave), f"{part}_zero", note))

    def describe(self) -> str:
        first, last = self.member.parts[0], self.member.parts[-1]
        (low, top), (bottom, high) = self.hertz(first), self.hertz(last)
        return (
            f"the level of {self.of.name} in {len(self.octaves)} octaves, over each window of "
            f"{self.spoken(self.window)}, from {self.name}_{first} ({hertz_span(low, top)}) to "
            f"{self.name}_{last} ({hertz_span(bottom, high)})"
        )

    def make_healthy(self, readings: Readings, means: Mapping[str, float]) -> None:
        if self.example is not None:
            level = self.of.level(readings)
            self.of.push(readings, np.resize(self.example, len(level)) - level)

    def level(self, readings: Readings, part: str) -> Floats:
        """That of the first windows, throughout."""
        values, octave = self.of.level(readings), self.member.parts.index(part)
        first = values[: _EXAMPLE_WINDOWS * self.period : self.pace]
        taper = np.hanning(len(first) + 2)[1:-1]
        gains = response(octave, np.fft.fftfreq(len(first))) / response(octave, _middle(octave))
        spectrum = np.fft.fft((first - first.mean()) * taper) * gains
        rms = float(np.linalg.norm(spectrum) / np.linalg.norm(taper)) / math.sqrt(len(first))
        return np.full(len(values), max(20 * math.log10(rms) if rms else -math.inf, self.reach[0]))

    def push(self, readings: Readings, amount: Floats, part: str) -> None:
        """More is a tone in the middle of the band; less turns the whole waveform down."""
        values, level = self.of.level(readings), self.level(readings, part)
        factor = 10 ** (np.minimum(amount, self.reach[1] - level) / 20)
        size = 10 ** (level / 20) * np.sqrt(2 * np.maximum(factor**2 - 1, 0))
        cycles = _middle(self.member.parts.index(part)) * (np.arange(len(values)) // self.pace)
        quieter = (values - values.mean()) * np.minimum(factor - 1, 0)
        self.of.push(readings, size * np.sin(2 * np.pi * cycles) + quieter)
