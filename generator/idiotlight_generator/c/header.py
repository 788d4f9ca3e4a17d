"""A header's functions as values: their fields, constants, and the branches that can be reached.

The other modules of this layer fill it in, and the templates only print it. A condition or a call
is held as C text; an empty condition is a chain's `else`.
"""

from collections.abc import Iterable
from dataclasses import dataclass

from ..integer import words
from ..integer.graph import Lookup
from ..integer.ramp import Ramp
from ..integer.words import Word
from ..model.signals import Signal
from .arithmetic import Step


@dataclass(frozen=True)
class Function:
    """Its name, and the codes that it takes."""

    name: str
    signals: tuple[Signal, ...]
    idle: tuple[Signal, ...] = ()
    """The codes that it does not use, but that its documented signature has."""

    @property
    def parameters(self) -> str:
        return ", ".join(f"{words.argument(s)} {s.name}_code" for s in self.signals)

    @property
    def arguments(self) -> str:
        return self.passing(self.signals)

    def passing(self, known: Iterable[Signal]) -> str:
        """Its arguments, with 0 for the codes that the caller does not have."""
        have = set(known)
        return ", ".join(
            f"{s.name}_code" if s in have else zero(words.argument(s)) for s in self.signals
        )

    @property
    def call(self) -> str:
        return f"{self.name}({self.arguments})"


def zero(word: Word) -> str:
    return "0" if word.signed else "0U"


@dataclass(frozen=True)
class Computed:
    """A function that is a list of declarations and a result."""

    function: Function
    note: str
    steps: list[Step]


@dataclass(frozen=True)
class LookupTable:
    function: Function
    note: str
    lookup: Lookup
    word: Word
    last: str
    columns: list[tuple[str, Word, list[list[str]]]]
    """Each array's name, type and rows of literals."""
    first_half: int


@dataclass(frozen=True)
class Predicate:
    function: Function
    note: str
    condition: str


@dataclass(frozen=True)
class Gauge:
    name: str
    note: str
    word: Word
    ramp: Ramp
    gain: str
    zero: str
    full: str
    """Both empty where they are not needed."""
    saturates: bool
    """If not, its callers hold the value between zero and full."""

    @property
    def rise_word(self) -> Word:
        return words.holding(0, words.U16.high)

    @property
    def rise(self) -> str:
        rise = f"(value - {self.zero})" if self.zero else "value"
        if self.word.bits > self.rise_word.bits and self.ramp.shift:
            unsigned = f"({words.U32})" * self.word.signed
            return f"({self.rise_word})({unsigned}{rise} >> {self.ramp.shift})"
        return f"({self.rise_word}){rise}" + (f" >> {self.ramp.shift}" if self.ramp.shift else "")

    @property
    def product(self) -> str:
        return (f"({words.U32})" if self.ramp.product == words.U32 else "") + f"rise * {self.gain}"


@dataclass(frozen=True)
class Branch:
    condition: str
    level: str = ""
    reason: str = ""
    gauge: str = ""
    """The gauge; or, where the gauge is worked out last, the score that it is to show."""


@dataclass(frozen=True)
class Chain:
    """A function that takes the first of its branches that holds."""

    function: Function
    branches: list[Branch]
    note: str = ""

    @property
    def arms(self) -> list[tuple[str, Branch]]:
        """Each branch, with the line that opens it."""
        first, *later = self.branches
        return [(f"if ({first.condition}) {{" if first.condition else "{", first)] + [
            (f"}} else if ({b.condition}) {{" if b.condition else "} else {", b) for b in later
        ]


@dataclass(frozen=True)
class Entry:
    """`read` or `screen`: one stage, with its guards. A part that is not needed is empty."""

    function: Function
    final: bool
    fault: str
    unsound: str
    """When there is a fault, in as few comparisons as it takes."""
    screen: str
    safe: str
    score: str
    gauge: Gauge | None
    decision: Chain
    at_limit: str
    asks_guard: bool
    """Whether that needs to know the reason of a sensor fault."""
    limit_gauge: str


@dataclass(frozen=True)
class Field:
    word: Word
    name: str
    note: str
    most: int | None = None
    """The largest value that it takes, if that is not its word's."""
    start: str = ""
    declared: str = ""
    """Its type, if that is not its word's."""

    @property
    def nested(self) -> bool:
        return "." in self.name

    @property
    def seldom(self) -> bool:
        """Whether a usual sample leaves it alone."""
        return self.name == "inhibit" or self.name.startswith(("trip_", "fault_"))

    @property
    def flag(self) -> bool:
        return self.declared.endswith("bool")

    @property
    def first(self) -> str:
        return self.start or zero(self.word)


def counter(name: str, most: int, note: str, start: str = "") -> Field:
    return Field(words.counter(most), name, note, most, start)


@dataclass(frozen=True)
class Clips:
    """How a waveform's samples at a rail add up."""

    word: Word
    weight: str
    most: str


@dataclass(frozen=True)
class Watch:
    """The timers that find one sensor dead or stuck."""

    function: Function
    sensor: str
    at_rail: str
    rail_counts: str
    patience: str
    restarts_late: bool
    """Whether a glitch leaves the timer at the rail standing."""
    clips: Clips | None
    stuck: str
    moved: str
    flat_counts: str
    """Each `counts` is when its timer runs, and is empty if it always does."""


@dataclass(frozen=True)
class StepFunction:
    """`step`; or under triage, also the step that the first sensor decides."""

    function: Function
    faults: dict[str, str]
    """By sensor: why its code cannot be believed."""
    watches: list[str]
    """The calls that each give the first fault so far that only time reveals."""
    passed: str
    """The arguments that it hands on."""


@dataclass(frozen=True)
class Shaping:
    """The score as the filter gets it. A condition that cannot matter is empty."""

    function: Function
    word: Word
    score: str
    safe: str
    cornered: str
    weak: str
    strong: str


@dataclass(frozen=True)
class Feed:
    """What a solved rule makes of the codes. `implausible` is empty if it cannot matter."""

    signals: frozenset[Signal]
    score: str
    shaping: Shaping | None
    implausible: str


@dataclass(frozen=True)
class FilterPart:
    """What a solved rule makes of its scores over time."""

    kind: str
    note: str
    word: Word
    score_word: Word
    names: dict[str, str]
    """Its constants, by their role. One that is not needed is empty."""
    gauges: dict[str, str]
    input: str
    fields: list[Field]
    warns_first: bool
    """Whether a warning comes before it trips."""
    timers: list[tuple[str, str]]
    """The fields that keep real time through invalid samples, each with where it stops."""

    @property
    def keeps_evidence(self) -> bool:
        return any(each.name == "evidence" for each in self.fields)


@dataclass(frozen=True)
class StepCode:
    pace: str
    fields: list[Field]
    names: dict[str, str]
    watches: list[Watch]
    advance: Function
    missed: str
    overdue: str
    """The arguments of `advance` for a failed read, and for a second reading that is late."""
    timed_faults: bool
    """Whether any sensor fault has a timer of its own, and so needs no confirming."""
    confirm_word: Word
    lamp_word: Word
    step: StepFunction
    first_step: StepFunction | None
    screen: Function | None
    """Under triage: the step on the first sensor alone, and `screen`."""
    limited: bool
    latches_fault: bool

    @property
    def long_lamp_test(self) -> bool:
        """Whether its count is wider than a byte, so that another context could see it torn."""
        return self.lamp_word != words.U8
