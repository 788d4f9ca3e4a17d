"""An alarm with [[rule]]: its signals, and named rules that share one light."""

from dataclasses import dataclass

from ..spec.rules import LIMIT_RULE
from ..theory.gaussian import Gaussian
from .derived import Baseline, Derived, Source
from .design import Design, Wiring
from .regions import Region

_LEAST_BRIDGED = 3
"""A timer of so many samples runs on through invalid ones, and a lone one may end it, since two
valid samples then came before. A shorter one has no time to keep."""


@dataclass(frozen=True)
class Bounds:
    """A test with no statistics. Its times are in samples of what it watches."""

    past: Region
    uncleared: Region
    """Where the timer does not restart, if that is more than `past`."""
    samples: int
    off_delay: int


@dataclass(frozen=True, eq=False)
class Check:
    """One test, with a state of its own. Without inputs, it is that of the sensors' limits."""

    name: str
    inputs: tuple[Source, ...]
    test: Bounds | Design
    contrary: Region = ()
    """Where its residual is so far off the way that no rule watches that it warns."""

    @property
    def period(self) -> int:
        return max((source.period for source in self.inputs), default=1)

    @property
    def keeps_time(self) -> bool:
        """For a stated check: whether its timer runs on through invalid samples."""
        return (
            bool(self.inputs)
            and isinstance(self.test, Bounds)
            and self.test.samples >= _LEAST_BRIDGED
        )

    @property
    def memory(self) -> float:
        """About how many calls of `step` it takes to trip or to clear."""
        if isinstance(self.test, Bounds):
            return max(self.test.samples, self.test.off_delay) * self.period
        rule = self.test.rule
        assert rule.timing
        slowest = (
            rule.timing.filter.memory(rule.main.zero),
            rule.timing.off_delay,
            rule.problem.course.over,
        )
        return max(slowest) * self.period

    @property
    def baselines(self) -> list[Baseline]:
        found = (each.derived for source in self.inputs for each in source.lineage())
        return list(dict.fromkeys(each for each in found if isinstance(each, Baseline)))


@dataclass(frozen=True, eq=False)
class NamedRule:
    """It is on while any of its checks is."""

    name: str
    bit: int
    warns: bool
    """Whether it gives a warning instead of an alarm."""
    latch: bool
    checks: tuple[Check, ...]

    @property
    def optional(self) -> bool:
        """Whether `enable` can turn it off."""
        return self.name != LIMIT_RULE


@dataclass(frozen=True, eq=False)
class RuleSet(Wiring):
    signals: tuple[Derived, ...]
    rules: tuple[NamedRule, ...]
    typical: Gaussian
    """Healthy readings, for scenarios and tests. No figure rests on it, since it may be a guess."""

    @property
    def populations(self) -> tuple[Gaussian, ...]:
        return (self.typical,)

    @property
    def checks(self) -> list[Check]:
        return [check for rule in self.rules for check in rule.checks]

    @property
    def sources(self) -> dict[str, Source]:
        """Sensors, then signals."""
        every = [*map(Source, self.sensors), *(signal.output for signal in self.signals)]
        return {source.name: source for source in every}

    @property
    def settling(self) -> int:
        """Samples after init until every rule can judge."""
        assert self.timers
        return self.timers.startup + max((signal.settling for signal in self.signals), default=0)

    def names(self, bits: int) -> list[str]:
        return [rule.name for rule in self.rules if rule.bit & bits]
