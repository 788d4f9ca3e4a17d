"""The departure from a level that each unit learns for itself."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from ...common.arrays import Floats
from ...common.errors import InputError
from ..rows import Piece
from .bands import band_behind
from .expressions import VALID, WAITING, Expr, Fixed, StateField, choose, count
from .kind import LARGEST, NARROW_BITS, Derived, Scaling
from .request import Request
from .routine import OWN_STATUS, STATUS, Lesson, Routine, RoutineWriter
from .source import Readings

TRIMMED = 2
"""The highest and the lowest sample are left out, so that one glitch teaches it nothing."""
_FEWEST_SAMPLES, _MOST_SAMPLES = 5, 2**31 - 1
_LEAST_PLACES = 4
"""The level and the spread are learned to a sixteenth of a code."""
_CODES_IN_ONE = {"ratio": 2048, "sigmas": 128}
"""So a ratio goes up to 8, and a departure up to 128 standard deviations."""
_FAR = 6
"""Standard deviations of the logged readings, past which a learned level is unlike theirs."""
_FEW_UNITS, _UNKNOWN_SPREAD = 3, 0.5
"""With fewer logs, nothing is known of how units differ, so a level may be off by this share."""
_MOUNTING_DB = 20
"""How a sensor is mounted can change a band tenfold, however alike the logged units were."""


@dataclass(frozen=True, eq=False)
class BaselineSignal(Derived):
    learn: int
    form: str
    usual: tuple[float, float] | None = None
    """The levels that units like the logged ones learn."""

    kind = "baseline"

    @classmethod
    def make(cls, request: Request) -> Self:
        keys = request.member.table.settings
        learn = request.updates(keys.learn)
        signal = cls(request.member, request.inputs, request.sample_rate, learn, keys.form)
        return replace(signal, usual=signal._usual_in(request.logs())) if request.logs else signal

    def _usual_in(self, pieces: Sequence[Piece]) -> tuple[float, float] | None:
        runs = [self.of.signal.value(piece.healthy.codes[0]) for piece in pieces]
        levels = [run[: self.learn].mean() for run in runs if len(run)]
        if not levels:
            return None
        middle = float(np.mean(levels))
        reach = _FAR * float(np.concatenate(runs).std()) * (1 + _FEW_UNITS / len(levels))
        reach = max(reach, _FAR * self.of.signal.step(middle))
        if self._of_band:
            reach = max(reach, _MOUNTING_DB)
        elif len(levels) < _FEW_UNITS:
            reach = max(reach, _UNKNOWN_SPREAD * abs(middle))
        if middle > 0 and (self.form == "ratio" or (self.of.derived and self.of.derived.is_size)):
            # A size differs by factors, and one near 0 was learned from a machine at rest.
            return middle**2 / (middle + reach), middle + reach
        return middle - reach, middle + reach

    @property
    def _of_band(self) -> bool:
        return self.of.signal.unit == "dB" and band_behind(self.of) is not None

    @property
    def codes(self) -> tuple[int, int]:
        """A band uses few of its codes, and a rule that weighs many is cheaper for knowing that."""
        if not (self._of_band and self.form == "difference"):
            return super().codes
        low, high = self.of.proven
        return self.codes_of(*((high - low) * self.of.gain * side for side in (-1, 1)))

    def __post_init__(self) -> None:
        if self._of_band and self.form == "ratio":
            raise InputError('bands are in dB, where a difference is a ratio; remove as = "ratio"')
        most = math.isqrt(LARGEST) // self.of.size if self.form == "sigmas" else _MOST_SAMPLES
        self.limited("learn", self.learn, _FEWEST_SAMPLES, min(most, _MOST_SAMPLES))

    @property
    def learning_samples(self) -> int:
        return self.learn

    @property
    def learning_gain_error(self) -> float:
        return 1 / math.sqrt(2 * self.learn) if self.form == "sigmas" else 0.0

    @property
    def subtracts_expected(self) -> bool:
        return self.form == "difference"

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

    @cached_property
    def routine(self) -> Routine:
        length = self.learn
        learn = count(length, "learn", f"valid samples that it learns from: {self.spoken(length)}")
        one = Fixed(self.one, "one", "one unit of the input, in what it learns")

        write, (code,) = self.start_routine()
        (sample,) = write.arguments
        taken = write.counter("taken", length, "samples that it has learned from")
        level = write.field("level", sample.low * self.one, sample.high * self.one, "their mean")
        spread = None
        if self.form == "sigmas":
            most = self.of.size * self.one * length // (length - TRIMMED)
            spread = write.field("spread", 0, most, "their standard deviation")
        lesson = Lesson(taken, learn, (level, spread))

        with write.when(STATUS.equals(VALID)):
            note = "Takes one valid sample into what is learned."
            with write.when(taken < learn), write.seldom("learn", note):
                self._learn(write, lesson, one)
            departure = write.let("departure", sample * one - level)
            write.store(code, self.saturated(self._in_codes(write, departure, level, spread)))
        write.store(OWN_STATUS, choose(taken >= learn, STATUS, STATUS.with_flags(WAITING)))
        if not self.usual:
            return write.finish(lesson)
        least, greatest = (
            Fixed(end, name, f"{self.of.show_whole(end / self.one)}: a level past it is unusual")
            for name, end in zip(("usual_min", "usual_max"), self.usual_levels, strict=True)
        )
        unusual = (taken >= learn) & ((level < least) | (level > greatest))
        return write.finish(lesson, unusual=unusual)

    def _learn(self, write: RoutineWriter, lesson: Lesson, one: Fixed) -> None:
        (sample,), taken, (level, spread) = write.arguments, lesson.progress, lesson.saved
        assert level is not None
        low, high, square = min(sample.low, 0), max(sample.high, 0), self.of.size**2
        kept = Fixed(self.learn - TRIMMED, "kept", "those less the highest and the lowest")
        total = write.field("sum", low * self.learn, high * self.learn, "of those samples")
        lowest = write.field("lowest", low, high, "of them")
        highest = write.field("highest", low, high, "of them")
        write.invariant(total >= taken * low, total <= taken * high)

        with write.when(taken.equals(0) | (sample < lowest)):
            write.store(lowest, sample)
        with write.when(taken.equals(0) | (sample > highest)):
            write.store(highest, sample)
        write.store(total, total + sample)
        if spread is not None:
            squares = write.field("squares", 0, square * self.learn, "of those samples, summed")
            write.invariant(squares <= taken * square)
            write.store(squares, squares + sample * sample)
        write.increment(taken)
        with write.when(taken >= lesson.complete):
            write.remark("The highest and lowest are left out, so one glitch teaches it nothing.")
            least = Fixed(low * kept.value, "sum_min", "the least that the kept samples add up to")
            most = Fixed(high * kept.value, "sum_max", "and the most")
            trimmed = write.let("trimmed", total - lowest - highest)
            kept_sum = write.let("sum", trimmed.clamp(least, most))
            write.store(level, kept_sum * one / kept)
            if spread is not None:
                kept_squares = write.let("squares", squares - lowest * lowest - highest * highest)
                note = "the variance, times KEPT squared"
                scatter = write.let("scatter", kept_squares * kept - kept_sum * kept_sum, note)
                root = write.let("root", self.root_of_scatter(scatter, kept.value))
                write.store(spread, root * one / kept)

    def _in_codes(
        self, write: RoutineWriter, departure: Expr, level: Expr, spread: StateField | None
    ) -> Expr:
        if self.form == "difference":
            if not (bits := self.one.bit_length() - 1 - self.scaling.fraction):
                return departure
            code_bits = count(bits, "code_bits", "from the departure to the code")
            return write.let("scaled", departure >> code_bits, "in codes")
        unit = Fixed(self.unit_codes, "unit", "the code of 1")
        least = Fixed(self.least_divisor, "divisor_min", "half a code of the input")
        if spread is not None:
            divisor = write.let("divisor", spread.at_least(least))
            return write.let("sigmas", departure * unit / divisor, "in codes")
        if zero := round(self.of.offset / self.of.gain * self.one):
            level = write.let("value", level + Fixed(zero, "zero", "from the level to the value"))
        divisor = write.let("divisor", choose((level < least) & (level > -least), least, level))
        return write.let("ratio", unit + departure * unit / divisor, "in codes")

    def describe(self) -> str:
        how = {"difference": "less", "ratio": "over", "sigmas": "in standard deviations from"}
        text = f"{self.of.name} {how[self.form]} its level in the first {self.spoken(self.learn)}"
        if self.usual:
            low, high = (f"{end:.4g}" for end in self.usual)
            text += f"; a level outside {low} to {high} {self.of.signal.unit}".rstrip() + " warns"
        return text

    def level(self, readings: Readings, part: str) -> Floats:
        return super().level(readings, part) + (1 if self.form == "ratio" else 0)

    def push(self, readings: Readings, amount: Floats, part: str) -> None:
        learned = self.of.level(readings)[: self.settling]
        least = abs(self.of.gain) * self.least_divisor / self.one
        size = {"difference": 1, "ratio": learned.mean(), "sigmas": max(learned.std(), least)}
        self.of.push(readings, amount * size[self.form])
