"""An alarm, however its spec is written: sensors, signals, and rules that share one light."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from ..spec.rules import LIMIT_RULE
from ..spec.tables import Target
from ..theory.gaussian import Gaussian
from .answers import GAUGE_WARNING, VerdictScale
from .derived import Derived, Source
from .design import Design
from .guards import Flat, Guard, limits_of
from .regions import EVERYWHERE, Region
from .sensors import Sensor
from .stages import Stage
from .stated import Bounds, Curve
from .timers import Timers

_LEAST_BRIDGED = 3
"""A timer of at least so many samples keeps counting through invalid ones. It may even run out on a
single invalid sample, since two valid ones then came before. A shorter timer only pauses."""


@dataclass(frozen=True, eq=False)
class Check:
    """One test, with a state of its own. Without inputs, it is that of the sensors' limits."""

    name: str
    inputs: tuple[Source, ...]
    test: Bounds | Design
    opposite: Region = ()
    """Readings far out on the side of its residual that no rule watches. They are a warning."""
    place: int = 0
    """Of its input, in the list that its rule watches."""

    @property
    def design(self) -> Design | None:
        """None for a stated check."""
        return self.test if isinstance(self.test, Design) else None

    @property
    def period(self) -> int:
        return max((source.period for source in self.inputs), default=1)

    @property
    def signals(self) -> list[Derived]:
        """All that its inputs are computed through."""
        return list(dict.fromkeys(signal for source in self.inputs for signal in source.signals))

    @property
    def keeps_time(self) -> bool:
        """For a stated check: whether its timer runs on through invalid samples."""
        if not self.inputs or isinstance(self.test, Curve | Design):
            return False
        return self.test.samples >= _LEAST_BRIDGED

    @property
    def memory(self) -> float:
        """About how many calls of `step` it takes to trip or to clear."""
        if isinstance(self.test, Bounds):
            response = sum(signal.response for signal in self.signals)
            return max(self.test.samples, self.test.off_delay) * self.period + response
        design, timing = self.test, self.test.timing
        if not timing:
            return 1
        slowest = (
            timing.filter.memory(design.main.zero),
            timing.off_delay,
            design.problem.course.over,
        )
        return max(slowest) * self.period

    @property
    def may_warn(self) -> list[Derived]:
        """The signals behind it that can be so unlike the logs that its rule warns."""
        return [each for each in self.signals if each.routine.unusual is not None]

    @property
    def baselines(self) -> list[Derived]:
        return [each for each in self.signals if each.routine.lesson]


@dataclass(frozen=True, eq=False)
class Rule:
    """It is on while any of its checks is."""

    name: str
    bit: int
    warns: bool
    """Whether it gives a warning instead of an alarm."""
    latch: bool
    checks: tuple[Check, ...]
    gate: str = ""
    """The signal that says whether its `when` holds, if it has one."""

    @property
    def optional(self) -> bool:
        """Whether `enable` can turn it off."""
        return self.name != LIMIT_RULE


@dataclass(frozen=True)
class User:
    """A rule that depends on some sensor or signal."""

    bit: int
    gate: str


@dataclass(frozen=True, eq=False)
class Alarm:
    name: str
    target: Target
    timers: Timers | None
    """Only an alarm with these has `step`."""
    guards: tuple[Guard, ...]
    """In the order in which the sensors are read."""
    argument_order: tuple[int, ...]
    """The positions among those of the C arguments."""
    typical: Gaussian
    """Healthy readings, for scenarios and tests. No figure rests on it, since it may be a guess."""
    signals: tuple[Derived, ...] = ()
    rules: tuple[Rule, ...] = ()
    context: frozenset[str] = frozenset()
    """The sensors that say what to expect of others."""
    flats: Mapping[str, Flat] = field(default_factory=dict)
    """For the sensors that are watched for freezing."""
    users: Mapping[str, tuple[User, ...]] = field(default_factory=dict)
    """By signal. A baseline learns only while one of its users runs."""
    persists: bool = False
    has_read: bool = False
    """Whether its one check is also offered for single readings, as `read` and `score`."""

    @property
    def sensors(self) -> tuple[Sensor, ...]:
        return tuple(guard.sensor for guard in self.guards)

    @property
    def arguments(self) -> tuple[Sensor, ...]:
        return tuple(self.sensors[i] for i in self.argument_order)

    @property
    def limit(self) -> Region:
        return limits_of(self.guards)

    @property
    def sole(self) -> Design | None:
        """The check that stands alone, if one does: see `stands_alone`."""
        first = self.rules[0].checks[0].design if self.rules else None
        return first if first and first.problem.alone else None

    @property
    def reading(self) -> Design | None:
        """What `read` and `score` compute."""
        return self.rules[0].checks[0].design if self.has_read else None

    @property
    def screen(self) -> Stage | None:
        """Triage's stage on the first sensor."""
        return next(iter(self.sole.screens), None) if self.sole else None

    @property
    def step_guards(self) -> list[Guard]:
        """Each with every code that is invalid for `step`."""
        if self.sole:
            return self.sole.guards_of(self.sole.main)
        return [guard.read_only_in(EVERYWHERE) for guard in self.guards]

    @property
    def named_rules(self) -> tuple[Rule, ...]:
        """The rules to list in results; none, if the spec names none."""
        return () if self.has_read else self.rules

    @property
    def verdicts(self) -> VerdictScale:
        return VerdictScale(self.sole.gauge_warning if self.sole else GAUGE_WARNING)

    @property
    def populations(self) -> tuple[Gaussian, ...]:
        """Where the sensors' readings are to be expected: healthy ones first."""
        return (self.typical, self.sole.problem.fault) if self.sole else (self.typical,)

    def stuck(self, sensor: Sensor) -> int:
        """Samples on one code that are a fault; 0 for never."""
        return self.flats[sensor.name].samples if sensor.name in self.flats else 0

    @property
    def latches(self) -> bool:
        """Whether a rule may be latched. Saved bytes may hold the latch of an earlier build."""
        return self.persists or any(rule.latch for rule in self.rules)

    @property
    def checks(self) -> list[Check]:
        return [check for rule in self.rules for check in rule.checks]

    @property
    def sources(self) -> dict[str, Source]:
        """Sensors, then signals."""
        return {source.name: source for source in (*map(Source, self.sensors), *self.outputs)}

    @property
    def outputs(self) -> list[Source]:
        return [output for signal in self.signals for output in signal.outputs]

    @property
    def settling(self) -> int:
        """Samples after init until every rule can judge."""
        startup = self.timers.startup if self.timers else 0
        return startup + max((signal.settling for signal in self.signals), default=0)

    def names(self, bits: int) -> list[str]:
        return [rule.name for rule in self.named_rules if rule.bit & bits]
