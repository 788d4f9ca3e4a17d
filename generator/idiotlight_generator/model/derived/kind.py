"""What every kind of signal has: inputs, outputs in codes, a routine, and its behaviour."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from typing import ClassVar, Self

from ...common.arrays import Floats
from ...common.errors import InputError
from ...spec import tables, units
from ...spec.signals import Member
from ..sensors import sensor_of
from .expressions import HELD, VALID, Argument, Expr, Fixed, StateField
from .request import Request
from .routine import STATUS, Routine, RoutineWriter
from .source import Readings, Source

NARROW_BITS = 16
_BITS = (15, NARROW_BITS, 24)
"""A signal's codes have the first of these that is no coarser than its input. With 15, a rule can
also take their differences in 16 bits."""
LARGEST = 2**63 - 1
"""That the C can hold, which limits the length of a sum."""
_MOST_FRACTION = 8
"""Bits by which a signal's codes may be finer than its input's. More would only hold noise."""
_SHORT_RADICAND = 2**32 - 1
"""The square root of a number up to this takes less code."""
_ROUNDING = 2
"""Codes by which a computed value may lie past its true range."""

_KINDS: dict[str, type[Derived]] = {}
"""Each enters by being defined."""


@dataclass(frozen=True)
class Scaling:
    """A signal's code is its input's whole number times 2^fraction."""

    fraction: int
    bits: int

    @classmethod
    def of(cls, reach: float, step: float) -> Scaling:
        """For values up to `reach` either way, in which `step` must still show."""
        bits = next((bits for bits in _BITS if reach <= step * 2 ** (bits - 1)), _BITS[-1])
        return cls(min(math.floor(math.log2(2 ** (bits - 1) / reach)), _MOST_FRACTION), bits)


@dataclass(frozen=True, eq=False)
class Derived(ABC):
    """A kind gives `kind`, `routine` and `describe`, and overrides what else is special to it."""

    kind: ClassVar[str]
    """Its key in a spec."""
    is_size: ClassVar[bool] = False
    """Whether it is never negative, so that healthy units differ by factors."""
    is_change: ClassVar[bool] = False
    """Whether it is 0 for any steady reading."""
    noise_lasts: ClassVar[bool] = False
    """Whether its noise lasts too long for a stated `normal` to describe it."""
    answers_late: ClassVar[bool] = False
    """Whether a change in its inputs takes more than a sample to show in it."""
    hidden: ClassVar[bool] = False
    """Whether the tool made it for its own use, so that no list of signals shows it."""
    signed: ClassVar[bool] = True
    """Whether it has negative codes."""
    runs_when_held: ClassVar[bool] = False
    """Whether its code stays up to date under `inhibit`, provided that its inputs' codes do."""
    knows_level: ClassVar[bool] = False
    """Whether `level` is its true value for steady readings, and `push` can set that."""
    narrows_inputs: ClassVar[bool] = False
    """Whether its routine is written for the codes that its inputs are proven to keep to."""

    member: Member
    inputs: tuple[Source, ...]
    sample_rate: float
    """Of `step`."""

    def __init_subclass__(cls) -> None:
        if "kind" in vars(cls):
            _KINDS[cls.kind] = cls

    @classmethod
    def make(cls, request: Request) -> Self:
        return cls(request.member, request.inputs, request.sample_rate)

    @property
    @abstractmethod
    def routine(self) -> Routine:
        """One update. It stores each output's code, and `OWN_STATUS`."""

    @abstractmethod
    def describe(self) -> str:
        """What it is, to follow its name and "is"."""

    @property
    def name(self) -> str:
        return self.member.name

    @property
    def of(self) -> Source:
        return self.inputs[0]

    @property
    def pace(self) -> int:
        """Calls of `step` for each update, which its slowest input sets."""
        return max(source.period for source in self.inputs)

    @property
    def period(self) -> int:
        return self.pace

    def spoken(self, updates: float) -> str:
        return units.spoken(updates * self.pace / self.sample_rate)

    @property
    def unit(self) -> str:
        return self.member.table.unit_from(self.of.signal.unit)

    @cached_property
    def scaling(self) -> Scaling:
        return Scaling.of(self.of.span / 2, self.of.step)

    @property
    def scale(self) -> float:
        """The physical size of a code."""
        return self.of.gain / 2.0**self.scaling.fraction

    @property
    def tolerance(self) -> tuple[float, float]:
        """What its sensors' tolerances make of it: an offset, and a share."""
        return 0.0, max(source.signal.tolerance[1] for source in self.inputs)

    @property
    def codes(self) -> tuple[int, int]:
        """The lowest and the highest. It saturates there, so each of them is valid."""
        return self.outputs[0].ends

    @cached_property
    def outputs(self) -> tuple[Source, ...]:
        """They share a unit and a scale."""
        names = zip(self.member.outputs, self.member.parts, strict=True)
        named = (self.output(name, part, self.tolerance) for name, part in names)
        return (*named, *filter(None, [self.lasting]))

    def output(self, name: str, part: str, tolerance: tuple[float, float]) -> Source:
        offset, gain = tolerance
        stated = tables.Sensor.model_construct(
            name=name,
            unit=self.unit,
            bits=self.scaling.bits,
            signed=self.signed,
            scale=self.scale,
            tolerance=tables.Tolerance.model_construct(offset=offset, gain=gain),
        )
        return Source(sensor_of(stated), self, part)

    @property
    def reach(self) -> tuple[float, float]:
        """The least and the most that readings can make of it."""
        return self.outputs[0].signal.bounds

    @property
    def settling(self) -> int:
        """Calls of `step` until it is ready."""
        before = max(s.derived.settling if s.derived else 0 for s in self.inputs)
        return before + self.warm_up * self.pace

    @property
    def warm_up(self) -> int:
        """Its own updates until it is ready."""
        return 0

    @property
    def response(self) -> float:
        """About how many calls of `step` a change in its inputs needs to show in it."""
        return 0.0

    @property
    def live_when_held(self) -> bool:
        inputs = (source.derived for source in self.inputs if source.derived)
        return self.runs_when_held and all(each.live_when_held for each in inputs)

    @property
    def usable(self) -> Expr:
        """Whether its inputs give it something to work on."""
        valid = STATUS.equals(VALID)
        return valid | STATUS.equals(HELD) if self.live_when_held else valid

    @property
    def identity(self) -> str:
        inputs = ", ".join(source.identity for source in self.inputs)
        return f"{self.kind}({inputs}) {self.period} {self.scaling.fraction}"

    @property
    def learning_samples(self) -> int:
        """Updates of whose mean it learns a level, which is then off by that mean's error."""
        return 0

    @property
    def learning_gain_error(self) -> float:
        """The standard error of a scale that it learns, as a share of that scale."""
        return 0.0

    @property
    def fading(self) -> tuple[float, float]:
        """The share of a lasting fault that stays in it, and the updates in which the rest goes."""
        return 1.0, 1.0

    @property
    def slowest_lag(self) -> float:
        """In calls of `step`: how long a scenario must wait for its expectation to settle."""
        return 0.0

    @property
    def subtracts_expected(self) -> bool:
        """Whether it is its first input less an expectation, which a picture can then draw."""
        return False

    @property
    def noise_reach(self) -> int | None:
        """In codes: how far noise moves it, if being far off either way means a broken model."""
        return None

    @property
    def lasting(self) -> Source | None:
        """If it forgets a lasting fault: an output of its own that does not."""
        return None

    @property
    def trusted_context(self) -> Mapping[str, tuple[float, float]]:
        """By name: the values over which an input may wander in healthy equipment."""
        return {}

    def make_healthy(self, readings: Readings, means: Mapping[str, float]) -> None:
        """Changes synthetic readings, made about the sensors' `means`, so that it sees no fault."""
        return

    def push(self, readings: Readings, amount: Floats, part: str) -> None:
        """Changes the sensors' readings so that this output moves by about so much."""
        self.of.push(readings, amount)

    def pushed(self, amount: Floats, part: str) -> tuple[Source, Floats]:
        """What truly moves under `push`, and by how much. That is this output, if it can be."""
        return next(each for each in self.outputs if each.part == part), amount

    def level(self, readings: Readings, part: str) -> Floats:
        """About what this output is on healthy readings."""
        return 0 * self.of.level(readings)

    def limited(self, key: str, updates: int, fewest: int, most: int) -> None:
        if not fewest <= updates <= most:
            raise InputError(
                f"{self.kind}.{key} is {updates} samples of {self.of.name}; it must be "
                f"{fewest} to {most} ({self.spoken(fewest)} to {self.spoken(most)})"
            )

    @property
    def arguments(self) -> dict[Argument, Source]:
        """A lone input has no name, so like signals can share C."""
        names = [f"{source.name}_input" for source in self.inputs] if self.inputs[1:] else ["input"]
        return {
            Argument(name, *(source.proven if self.narrows_inputs else source.ends)): source
            for name, source in zip(names, self.inputs, strict=True)
        }

    def start_routine(self) -> tuple[RoutineWriter, list[StateField]]:
        """With a field for each output."""
        write = RoutineWriter(list(self.arguments))
        codes = [
            write.field(each.code_field, *self.code_range, "the signal", not self.signed)
            for each in self.outputs
        ]
        return write, codes

    @property
    def code_range(self) -> tuple[int, int]:
        """The stated range of each code field."""
        return self.codes

    def codes_of(self, low: float, high: float) -> tuple[int, int]:
        """Those that these values can have, with room for rounding."""
        first, last = sorted((low / self.scale, high / self.scale))
        lowest, highest = self.outputs[0].ends
        return (
            max(math.floor(first) - _ROUNDING, lowest),
            min(math.ceil(last) + _ROUNDING, highest),
        )

    def saturated(self, value: Expr) -> Expr:
        low, high = (
            Fixed(code, name, f"{self.outputs[0].signal.show_code(code)}: it saturates here")
            for name, code in zip(("code_min", "code_max"), self.codes, strict=True)
        )
        return value.clamp(low, high)

    def root_of_scatter(self, scatter: Expr, samples: int) -> Expr:
        """`scatter` is the inputs' summed variance over so many samples, times their number
        squared. Its bounds are not linear, so they are enforced instead of proven."""
        most = 0
        for source in self.inputs:
            low, high = source.ends
            span = high if source.derived and source.derived.is_size else high - low
            most += (samples * span) ** 2 // 4
        if most > _SHORT_RADICAND:
            return scatter.at_least(0).root()
        return scatter.clamp(0, Fixed(most, "scatter_max", "the most that samples can give")).root()


def kind_named(key: str) -> type[Derived]:
    if key not in _KINDS:
        import_module(f"{__package__}.{key}")
    return _KINDS[key]
