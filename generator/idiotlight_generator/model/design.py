"""One solved check in floats, whatever strategy made it, and the guards that it was solved with."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from ..theory.gaussian import Gaussian
from .answers import GAUGE_ALARM, GAUGE_WARNING
from .filters import Timing
from .guards import Guard, limits_of
from .problem import Problem
from .regions import Cells, Region, both
from .sensors import Sensor
from .solution import Solution
from .stages import Stage

_MARK_ROOM = 2
"""Counts of the gauge that stay on each side of the warning mark, for the reserved verdicts."""
_TAIL = 4
"""Units are compared by their score so many standard deviations out, where errors come from."""


@dataclass(frozen=True, eq=False)
class Design:
    problem: Problem
    solution: Solution
    stages: tuple[Stage, ...]
    """Each stage but the last may decide, or ask for the next, which reads more signals."""
    guards: tuple[Guard, ...]
    timing: Timing | None = None
    throwaway: bool = False
    """It only ever runs on the host, so the search for the cheapest arithmetic is skipped."""

    @property
    def sensors(self) -> tuple[Sensor, ...]:
        return self.problem.signals

    @property
    def limit(self) -> Region:
        return limits_of(self.guards)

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

    @property
    def gauge_warning(self) -> int:
        if not self.problem.alone:
            return GAUGE_WARNING
        share = (self.main.warning - self.main.zero) / (self.main.lit - self.main.zero)
        return min(max(int(GAUGE_ALARM * share), _MARK_ROOM), GAUGE_ALARM - _MARK_ROOM)

    def guards_of(self, stage: Stage) -> list[Guard]:
        """A sensor that was not asked for may not have been read, so only then is it invalid."""
        return [
            guard.read_only_in(self.reaching(self.first_to_read(guard.sensor)))
            for guard in self.guards
            if guard.sensor in stage.signals
        ]

    def valid(self, stage: Stage) -> Cells:
        """The readings that get as far as this stage, past every guard."""
        invalid = tuple(box for guard in self.guards_of(stage) for box in guard.invalid)
        return (Cells.every(stage.signals) & self.reaching(stage)) - invalid

    def with_timing(self, timing: Timing) -> Design:
        return replace(self, timing=timing)
