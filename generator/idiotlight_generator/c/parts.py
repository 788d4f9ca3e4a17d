"""The header as a whole, with the parts that a rule set and saving add to it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from ..integer.words import Word
from .constants import Group, any_of
from .header import Chain, Computed, Entry, Field, Filter, Gauge, Predicate, Shaping, Stream, Table


@dataclass(frozen=True)
class Kit:
    """A struct and the functions that work on it. Parts that are alike share one."""

    stem: str
    """Of their names."""
    fields: list[Field]
    parameters: str
    """Those that a sample comes in, after its status."""
    users: str = field(default="", kw_only=True)
    """The parts that have it, in words."""


@dataclass(frozen=True)
class SignalKit(Kit):
    kind: str
    names: dict[str, str]
    words: dict[str, Word]
    calls: dict[str, str]
    """Its constants, types and polynomials, by their role."""
    inputs: dict[str, str]
    """Each one's whole number."""
    outside: str
    """When an input is outside the fit."""
    dividends: tuple[str, ...]
    """The roles of the words that it divides."""


@dataclass(frozen=True)
class TimerKit(Kit):
    """For a stated check. A constant that it does not need is empty."""

    samples: str
    off_delay: str
    gauge: str
    tripped: str
    """Those two are its verdict while the timer runs, and once it has run out."""
    has_clear: bool
    is_limit: bool
    keeps_time: bool
    bridges: bool
    """Whether it runs on through invalid samples, and whether a lone one may end it."""


@dataclass(frozen=True)
class FilterKit(Kit):
    """For a solved check."""

    filter: Filter
    takes_implausible: bool


@dataclass(frozen=True)
class Part:
    """A signal or a check: a member of the state, and the call that moves it on."""

    name: str
    member: str
    note: str
    kit: Kit
    status: str
    arguments: str
    due: str
    """When it is called; empty for every sample."""


@dataclass(frozen=True)
class SignalPart(Part):
    kit: SignalKit
    starts_clock: str
    """The flag that it sets at the end of each window, if it is the first of that length."""
    usual: list[str]
    """For a baseline: the two constants between which its level does not warn, if it has them."""


@dataclass(frozen=True)
class CheckPart(Part):
    reads: dict[str, Word]
    """The signals whose codes those arguments need."""
    verdict: str
    shaping: Shaping | None
    odd: list[str]
    """When its signals warn by themselves."""
    learns: bool


@dataclass(frozen=True)
class RulePart:
    bit: str
    optional: bool
    warns: bool
    checks: list[CheckPart]

    @property
    def odd(self) -> str:
        return any_of(*dict.fromkeys(test for check in self.checks for test in check.odd))

    @property
    def reads(self) -> dict[str, Word]:
        return {name: word for check in self.checks for name, word in check.reads.items()}


@dataclass(frozen=True)
class Shortcut:
    """Where every rule waits for a window, most samples can only add to the signals' sums."""

    settled: str
    """When, after a sample, no timer is running."""
    applies: str
    """When the next sample is one of those."""
    signals: list[tuple[SignalPart, str]]
    """The ones that take every sample, each with its status on such a sample."""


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
    shortcut: Shortcut | None

    @property
    def checks(self) -> list[CheckPart]:
        return [check for rule in self.rules for check in rule.checks]

    @property
    def filters(self) -> list[FilterKit]:
        return [check.kit for check in self.checks if isinstance(check.kit, FilterKit)]

    @property
    def may_warn(self) -> bool:
        return bool(self.filters) or any(rule.warns or rule.odd for rule in self.rules)

    @property
    def finds_implausible(self) -> bool:
        return any(k.takes_implausible for k in self.filters) or any(r.odd for r in self.rules)

    @property
    def signal_kits(self) -> list[Kit]:
        return _kits(self.signals)

    @property
    def check_kits(self) -> list[Kit]:
        return _kits(self.checks)

    @property
    def divides(self) -> bool:
        """Whether a signal divides in 32 bits."""
        kits = [signal.kit for signal in self.signals]
        return any(kit.words[role].bits == 32 for kit in kits for role in kit.dividends)

    @property
    def baselines(self) -> list[SignalPart]:
        return [signal for signal in self.signals if signal.kit.kind == "baseline"]


def _kits(parts: Sequence[Part]) -> list[Kit]:
    return list({part.kit.stem: part.kit for part in parts}.values())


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
