"""The alarm in floats, whatever strategy made it: a guard for each sensor, and its rule."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from ..spec.tables import RuleSpec, Spec
from ..theory.gaussian import Gaussian
from .answers import GAUGE_ALARM, GAUGE_WARNING
from .filters import Timing
from .problem import Problem
from .regions import Cells, Region, both, less
from .sensors import Sensor
from .solution import Solution
from .stages import Stage
from .timers import Timers

_TAIL = 4
"""Units are compared by their score so many standard deviations out, where errors come from."""


@dataclass(frozen=True)
class Guard:
    """What is checked of one sensor, whatever the rules say."""

    sensor: Sensor
    bad_code: Region
    invalid: Region
    limit: Region
    missing: Region
    """Codes that mean "no reading". They are invalid too, and never at a limit."""
    rail: Region
    """Where a dead sensor reads, if a healthy one may pass through there too."""
    patience: int = 0
    """For how many samples in a row it may."""

    @property
    def acting_limit(self) -> Region:
        return less(self.limit, self.missing)


@dataclass(frozen=True, eq=False)
class Rule:
    """One condition, with its own filter and state."""

    problem: Problem
    solution: Solution
    stages: tuple[Stage, ...]
    """Each stage but the last may decide, or ask for the next, which reads more signals."""
    timing: Timing | None = None

    @property
    def main(self) -> Stage:
        return self.stages[-1]

    @property
    def screens(self) -> tuple[Stage, ...]:
        return self.stages[:-1]

    @cached_property
    def worst(self) -> tuple[Gaussian, Gaussian]:
        """Within the tolerances: the healthy unit nearest to an alarm, the faulty one farthest."""
        form, active = self.solution.boundary.form, self.solution.recipe.active

        def nearness(unit: Gaussian, side: int) -> float:
            mean, sigma = form.moments(unit.marginal(active))
            return side * mean + _TAIL * sigma

        normal, fault = (self.problem.units(p) for p in (self.problem.normal, self.problem.fault))
        return max(normal, key=partial(nearness, side=1)), max(
            fault, key=partial(nearness, side=-1)
        )

    def fees(self, asked: float) -> float:
        """Per reading, if the screens ask for the last stage on this share of readings."""
        return self.problem.fees(asked if self.screens else 1.0)

    def reaching(self, stage: Stage) -> Region:
        """Where every stage before this one asks for more."""
        region: Region = ((),)
        for earlier in self.stages[: self.stages.index(stage)]:
            region = both(region, earlier.asks)
        return region

    def at_corner(self, population: Gaussian) -> list[Gaussian]:
        """The population moved to the corner, if there is one, for sampling there."""
        edges = [{bound.signal: bound.edge for bound in box} for box in self.main.corner]
        pairs = list(zip(self.problem.signals, self.problem.fault.mean, strict=True))
        return [
            Gaussian(np.array([at.get(*pair) for pair in pairs]), population.cov) for at in edges
        ]

    def first_to_read(self, sensor: Sensor) -> Stage:
        return next(stage for stage in self.stages if sensor in stage.signals)


@dataclass(frozen=True, eq=False)
class Wiring(ABC):
    """What every alarm has, whatever its rules."""

    spec: Spec
    guards: tuple[Guard, ...]
    timers: Timers | None
    """Only an alarm with these has `step`."""

    @property
    def sensors(self) -> tuple[Sensor, ...]:
        return tuple(guard.sensor for guard in self.guards)

    @property
    def gauge_warning(self) -> int:
        return GAUGE_WARNING

    @property
    def limit(self) -> Region:
        return tuple(box for guard in self.guards for box in guard.limit)

    @property
    @abstractmethod
    def populations(self) -> tuple[Gaussian, ...]:
        """Where the sensors' readings are to be expected: healthy ones first."""

    def stuck(self, sensor: Sensor) -> int:
        """Samples on one code that are a fault; 0 for never. A drive may rightly stay put."""
        return self.timers.stuck * (sensor.name not in self.spec.context) if self.timers else 0


@dataclass(frozen=True, eq=False)
class Design(Wiring):
    """One solved rule. The solver works on one at a time."""

    rule: Rule
    throwaway: bool = False
    """It only ever runs on the host, so the search for the cheapest arithmetic is skipped."""

    @property
    def populations(self) -> tuple[Gaussian, ...]:
        return self.rule.problem.normal, self.rule.problem.fault

    @property
    def gauge_warning(self) -> int:
        if isinstance(self.spec, RuleSpec):
            return GAUGE_WARNING
        stage = self.rule.main
        share = (stage.warning - stage.zero) / (stage.lit - stage.zero)
        return min(max(int(GAUGE_ALARM * share), 1), GAUGE_ALARM - 1)

    def guards_of(self, stage: Stage) -> list[Guard]:
        """A sensor that was not asked for may not have been read, so only then is it invalid."""
        return [
            replace(
                guard,
                invalid=both(
                    guard.invalid + guard.missing, self.rule.reaching(self.rule.first_to_read(s))
                ),
            )
            for guard in self.guards
            if (s := guard.sensor) in stage.signals
        ]

    def valid(self, stage: Stage) -> Cells:
        """The readings that get as far as this stage, past every guard."""
        invalid = tuple(box for guard in self.guards_of(stage) for box in guard.invalid)
        return (Cells.every(stage.signals) & self.rule.reaching(stage)) - invalid

    def with_timing(self, timing: Timing) -> "Design":
        return replace(self, rule=replace(self.rule, timing=timing))
