"""The header as a whole, with its signals, its rules and its saved bytes."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from ..integer.words import Word
from ..model.derived.expressions import Fixed
from .constants import Group, any_of
from .header import (
    Chain,
    Computed,
    Entry,
    Field,
    FilterPart,
    Gauge,
    LookupTable,
    Predicate,
    Shaping,
    StepCode,
)
from .routines import CFunction


@dataclass(frozen=True)
class SharedCode:
    """A struct and the functions that work on it. Parts that are alike share one."""

    stem: str
    """Of their names."""
    fields: list[Field]
    parameters: str
    """Those that a sample comes in, after its status."""
    users: str = field(default="", kw_only=True)
    """The parts that have it, in words."""


@dataclass(frozen=True)
class SignalCode(SharedCode):
    update: CFunction
    seldom: list[CFunction]
    macros: dict[Fixed, str]
    radicand: int
    """The largest number that it takes the square root of."""
    divides: bool
    """Whether it needs the signed 32-bit division."""
    logarithm: int
    """The largest number that it takes the logarithm of."""


@dataclass(frozen=True)
class SavedLesson:
    complete: str
    """The assignment that marks it as learned."""
    values: list[tuple[str, Word] | None]
    """Four bytes each; None is saved as 0."""


@dataclass(frozen=True)
class TimerCode(SharedCode):
    """For a stated check. A constant that it does not need is empty."""

    names: dict[str, str]
    """Its constants by their role; or the role itself, where the callers pass it."""
    shift: int
    """By so many bits, the count is brought down to make its gauge."""
    has_clear: bool
    restarts_late: bool
    """Whether a glitch leaves the timer standing. Without a `restart`, that takes `off_delay`."""
    is_limit: bool
    keeps_time: bool
    """Whether it runs on through invalid samples."""
    bridges: bool
    """Whether it may run out on a single invalid sample."""
    inlined: bool = False
    """Whether the compiler is to copy it into each call, and fold in any constants passed there."""


@dataclass(frozen=True)
class Stretch:
    """Of a curve, from one point to the next. Its fields are C text."""

    reached: str
    offset: str
    """How far the input is past the point, in at most 12 bits."""
    start: str
    slope: str


@dataclass(frozen=True)
class CurveCode(SharedCode):
    names: dict[str, str]
    stretches: list[Stretch]
    """From the worst readings to the mildest."""
    input_word: Word


@dataclass(frozen=True)
class FilterCode(SharedCode):
    """For a solved check."""

    filter: FilterPart
    takes_implausible: bool
    waits_for_limit: bool
    """Whether one sample could trip it, which a sample at a limit must not."""


@dataclass(frozen=True)
class Part:
    """A signal or a check: a member of the state, and the call that moves it on."""

    name: str
    member: str
    note: str
    shared: SharedCode
    status: str
    arguments: str
    due: str
    """When it is called; empty for every sample."""


@dataclass(frozen=True)
class SignalPart(Part):
    shared: SignalCode
    starts_clock: str
    """The flag that it sets at the end of each window, if it is the first of that length."""
    lesson: SavedLesson | None
    learned: str = ""
    unusual: str = ""
    window_ended: str = ""
    window_goes_on: str = ""
    window_whole: str = ""
    takes_more: str = ""
    """Those six are conditions on `state`, and are empty where they do not apply."""


@dataclass(frozen=True)
class CheckPart(Part):
    reads: dict[str, tuple[Word, str]]
    """The signals whose codes those arguments need."""
    shaping: Shaping | None
    odd: list[str]
    """When its signals warn by themselves."""
    only_if_valid: bool
    """Whether its score is worked out only for a valid sample. A sensor's code may else be beyond
    its bits, and a score of several inputs takes long."""
    learns: bool
    place: int
    """Of its input, in the list that its rule watches."""

    @property
    def verdict(self) -> str:
        return f"state->{self.member}.verdict"


@dataclass(frozen=True)
class RulePart:
    bit: str
    optional: bool
    warns: bool
    on_from: str
    """The least verdict at which it is on."""
    checks: list[CheckPart]
    gate: str
    """Its `when` as a condition on `state`; empty if it has none."""
    latch: bool
    which: str
    """Once it has tripped, the place of the sensor that did it."""

    @property
    def odd(self) -> str:
        return any_of(*dict.fromkeys(test for check in self.checks for test in check.odd))

    @property
    def reads(self) -> dict[str, tuple[Word, str]]:
        return {name: word for check in self.checks for name, word in check.reads.items()}


@dataclass(frozen=True)
class Express:
    """A still shorter way for bands, whose samples come thousands to the second."""

    calm: str
    """When, after a sample, no guard is counting anything."""
    applies: str
    """When the next sample starts none counting, and ends no window."""
    moving: list[str]
    """The sensors that are watched for freezing."""


@dataclass(frozen=True)
class Shortcut:
    """Where every rule waits for a window, most samples can only add to the signals' sums."""

    settled: str
    """When, after a sample, no timer is running."""
    applies: str
    """When the next sample is one of those."""
    signals: list[tuple[SignalPart, str]]
    """The ones that take every sample, each with its status on such a sample."""
    express: Express | None


@dataclass(frozen=True)
class RuleParts:
    word: Word
    """Of a set of rules."""
    sets: dict[str, str]
    """The constants for those that are optional, alarming and latching; empty if none is."""
    masks: bool
    """Whether the state holds sets of rules. For one plain check, its verdict says it all."""
    judged: list[str]
    """The sensors whose status something needs."""
    signals: list[SignalPart]
    rules: list[RulePart]
    shortcut: Shortcut | None
    latches: bool
    """Whether a rule can be latched, if only by the saved bytes of an earlier build."""
    holds_limit: bool
    """Whether the limit's alarm lasts while the one solved check warns."""

    @property
    def checks(self) -> list[CheckPart]:
        return [check for rule in self.rules for check in rule.checks]

    @property
    def filters(self) -> list[FilterCode]:
        return [check.shared for check in self.checks if isinstance(check.shared, FilterCode)]

    @property
    def may_warn(self) -> bool:
        return bool(self.filters) or any(rule.warns or rule.odd for rule in self.rules)

    @property
    def finds_implausible(self) -> bool:
        return any(k.takes_implausible for k in self.filters) or any(r.odd for r in self.rules)

    @property
    def has_lists(self) -> bool:
        return any(rule.which != "0U" for rule in self.rules)

    @property
    def has_curves(self) -> bool:
        return any(isinstance(check.shared, CurveCode) for check in self.checks)

    @property
    def signal_code(self) -> list[SharedCode]:
        return _distinct(self.signals)

    @property
    def check_code(self) -> list[SharedCode]:
        return _distinct(self.checks)

    @property
    def baselines(self) -> list[SignalPart]:
        return [signal for signal in self.signals if signal.lesson]


def _distinct(parts: Sequence[Part]) -> list[SharedCode]:
    return list({part.shared.stem: part.shared for part in parts}.values())


@dataclass(frozen=True)
class LessonRecord:
    signal: SignalPart
    names: dict[str, str]
    """Its constants: the tag of its record without a scale, and that scale."""
    ranges: list[tuple[int, int]]
    """What each of its saved values may be."""


@dataclass(frozen=True)
class Record:
    """What outlives a retuning: a rule's flags, or what a baseline has learned."""

    tag: str
    at: int
    bit: str = ""
    lesson: LessonRecord | None = None


@dataclass(frozen=True)
class Saving:
    records: list[Record]
    unnamed: str
    """The tag of a rule that its spec did not name. It is empty if this alarm's is such a rule."""
    heir: str
    """The bit of the rule that takes over a latch from the other form of spec, if any can."""
    fault: Record | None
    """For a sensor fault that latches."""
    fields: list[tuple[int, Field]]
    """Each with where it starts in the bytes."""
    reading: int
    size: int


@dataclass(frozen=True)
class Header:
    name: str
    groups: list[Group]
    clamps: set[str]
    values: list[Computed | LookupTable]
    computed: list[Computed]
    predicates: list[Predicate]
    chains: list[Chain]
    gauges: list[Gauge]
    stream: StepCode | None
    saving: Saving | None
    rules: RuleParts | None
    word: Word | None
    entries: list[Entry]
    """The type of the score, and `screen` and `read`, if the alarm has those."""
    banner: list[str] = field(default_factory=list)
