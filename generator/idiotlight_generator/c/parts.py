"""The header as a whole, with the parts that a rule set and saving add to it."""

from dataclasses import dataclass, field

from ..integer.words import Word
from .constants import Group
from .header import Chain, Computed, Entry, Field, Function, Gauge, Judge, Predicate, Stream, Table


@dataclass(frozen=True)
class Part:
    """A signal or a check: a struct in the state, and the functions that work on it."""

    name: str
    member: str
    note: str
    fields: list[Field]
    function: Function
    status: str
    codes: str
    """Those two are what it is called with."""
    due: str
    """When it is called; empty for every sample."""


@dataclass(frozen=True)
class SignalPart(Part):
    kind: str
    names: dict[str, str]
    words: dict[str, Word]
    calls: dict[str, str]
    """Its constants, types and polynomials, by their role."""
    inputs: dict[str, str]
    """Each one's whole number."""
    outside: str
    """When an input is outside the fit."""
    starts_clock: str
    """The flag that it sets at the end of each window, if it is the first of that length."""


@dataclass(frozen=True)
class Timer:
    """A stated check. A constant or a test that it does not need is empty."""

    past: str
    uncleared: str
    samples: str
    off_delay: str
    gauge: str
    keeps_time: bool
    bridges: bool
    """Whether it runs on through invalid samples, and whether a lone one may end it."""


@dataclass(frozen=True)
class CheckPart(Part):
    timer: Timer | None
    judge: Judge | None
    odd: str
    """When its signals warn by themselves."""
    learns: bool


@dataclass(frozen=True)
class RulePart:
    bit: str
    optional: bool
    warns: bool
    checks: list[CheckPart]


@dataclass(frozen=True)
class Rules:
    word: Word
    """Of a set of rules."""
    sets: dict[str, str]
    """The constants for those that are optional, alarming and latching; empty if none is."""
    guards: dict[str, Chain | None]
    limit: Chain | None
    judged: list[str]
    """The sensors whose status something needs."""
    signals: list[SignalPart]
    rules: list[RulePart]
    radicand: int
    """The largest number that a signal takes the square root of."""

    @property
    def checks(self) -> list[CheckPart]:
        return [check for rule in self.rules for check in rule.checks]

    @property
    def may_warn(self) -> bool:
        return any(r.warns for r in self.rules) or any(c.judge or c.odd for c in self.checks)

    @property
    def baselines(self) -> list[SignalPart]:
        return [signal for signal in self.signals if signal.kind == "baseline"]


@dataclass(frozen=True)
class Record:
    """What outlives a retuning: a rule's flags, or what a baseline has learned."""

    tag: str
    at: int
    bit: str = ""
    baseline: SignalPart | None = None


@dataclass(frozen=True)
class Saving:
    records: list[Record]
    fields: list[tuple[int, Field]]
    """Each with where it starts in the bytes."""
    reading: int
    size: int


@dataclass(frozen=True)
class Header:
    name: str
    groups: list[Group]
    clamps: set[str]
    values: list[Computed | Table]
    computed: list[Computed]
    predicates: list[Predicate]
    gauges: list[Gauge]
    stream: Stream | None
    saving: Saving | None
    word: Word | None = None
    entries: list[Entry] = field(default_factory=list)
    """For an alarm that is one rule: its score's type, and `screen` and `read`."""
    rules: Rules | None = None
    banner: list[str] = field(default_factory=list)
