"""Names, functions and tests on codes, for any part of a header."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field, replace

from ..integer import words
from ..model.alarm import Alarm
from ..model.guards import Gates
from ..model.regions import Cells, Region
from ..model.signals import Signal
from ..spec import units
from .constants import Constants, all_of, any_of
from .header import Chain, Computed, Function, Gauge, Predicate


@dataclass(frozen=True)
class Code:
    """A C expression, and the signals whose codes it reads. It is false if it is empty."""

    text: str = ""
    reads: frozenset[Signal] = frozenset()

    def __bool__(self) -> bool:
        return bool(self.text)

    def __or__(self, other: Code) -> Code:
        return Code(any_of(self.text, other.text), self.reads | other.reads)

    def __and__(self, other: Code) -> Code:
        return Code(all_of(self.text, other.text), self.reads | other.reads)

    def __invert__(self) -> Code:
        return Code(f"!({self.text})", self.reads) if self else self


@dataclass(frozen=True)
class Scope:
    """A whole header, or one rule or signal in it."""

    alarm: Alarm
    constants: Constants
    arguments: tuple[Signal, ...]
    """What its functions can take, in their order."""
    period: int = 1
    """Calls of `step` for each of its samples."""
    chains: dict[str, Chain] = field(default_factory=dict)
    computed: dict[str, Computed] = field(default_factory=dict)
    predicates: dict[str, Predicate] = field(default_factory=dict)
    gauges: dict[Hashable, Gauge] = field(default_factory=dict)
    clamps: set[str] = field(default_factory=set)

    def within(self, stem: str, title: str, period: int = 1) -> Scope:
        """For a part of this header, whose names all start with the stem."""
        return replace(self, constants=self.constants.within(stem, title), period=period)

    def name(self, suffix: str) -> str:
        """Of something that the whole header shares."""
        return f"{self.constants.prefix}_{suffix}"

    def macro(self, suffix: str) -> str:
        return self.name(suffix).upper()

    def spoken(self, samples: int) -> str:
        assert self.alarm.timers
        return units.spoken(samples * self.period / self.alarm.timers.sample_rate)

    def gates(self, gates: Gates) -> str:
        """A condition on `state`; empty if it always holds."""
        paths = ([self.alarm.sources[name].code_path for name in group] for group in gates)
        return any_of(*(all_of(*(f"state->{path} != 0U" for path in group)) for group in paths))

    def time(self, suffix: str, count: int, meaning: str) -> str:
        """A constant for so many samples; empty if there are none."""
        note = f"{self.spoken(count)}: {meaning}"
        return (
            self.constants.number("time", suffix, count, words.counter(count), note)
            if count
            else ""
        )

    def function(
        self, suffix: str, reads: Iterable[Signal], takes: Iterable[Signal] = ()
    ) -> Function:
        used = set(reads)
        taken = used.union(takes)
        signals = [signal for signal in self.arguments if signal in taken]
        return Function(
            self.constants.name(suffix), tuple(signals), tuple(s for s in signals if s not in used)
        )

    def test(self, region: Region, cells: Cells, suffix: str = "", note: str = "") -> Code:
        """Among these codes. A named test that `read` and `step` share becomes a function."""
        region = cells.needed(region)
        code = Code(
            self.constants.condition(region), frozenset(b.signal for box in region for b in box)
        )
        shared = suffix and self.alarm.timers and sum(map(len, region)) > 1
        return self.predicate(code, suffix, note) if shared else code

    def predicate(self, code: Code, suffix: str, note: str) -> Code:
        function = self.function(suffix, code.reads)
        self.predicates.setdefault(function.name, Predicate(function, note, code.text))
        return Code(function.call, code.reads)
