"""The Plan: a design as the integers that the C holds."""

import math
from dataclasses import dataclass

from ..model.answers import GAUGE_ALARM
from ..model.design import Design, Distance, Stage
from .filters import FilterPlan, plan_filter
from .geometry import Needs
from .graph import signed_bits
from .ramp import Ramp
from .scores import Score, plan_distance, plan_form
from .values import Value, plan_value


@dataclass(frozen=True, eq=False)
class StagePlan:
    stage: Stage
    score: Score
    alarm: int
    warning: int
    ramp: Ramp


@dataclass(frozen=True, eq=False)
class Plan:
    design: Design
    main: StagePlan
    screen: StagePlan | None
    values: tuple[Value, ...]
    filter: FilterPlan | None

    @property
    def score_bits(self) -> int:
        """The width in which scores, and their differences, are passed around."""
        ends = list(self.filter.scores) if self.filter else []
        for stage in filter(None, (self.main, self.screen)):
            node, ramp = stage.score.node, stage.ramp
            ends += [node.low, node.high, stage.alarm, stage.warning, ramp.zero, ramp.full]
        return min(signed_bits(min(ends), max(*ends, max(ends) - min(ends))), 32)

    @property
    def tolerance(self) -> float:
        """The promised distance in codes, plus the error of any table that feeds the score."""
        if isinstance(self.design.main.score, Distance):
            return 0.0
        tables = zip(self.values, self.design.channels, self.design.problem.steps, strict=True)
        errors = [value.error / step for value, channel, step in tables if not channel.linear]
        return self.design.problem.tolerance + math.hypot(*errors)


def plan(design: Design) -> Plan:
    values = tuple(plan_value(i, channel) for i, channel in enumerate(design.channels))
    main = _stage(design, design.main, values)
    screen = _stage(design, design.screen, values) if design.screen else None
    return Plan(
        design, main, screen, values, plan_filter(design, main.score) if design.timing else None
    )


def _stage(design: Design, stage: Stage, values: tuple[Value, ...]) -> StagePlan:
    if isinstance(stage.score, Distance):
        score = plan_distance(stage.score, design.problem)
    else:
        score = plan_form(stage.score, _needs(design, stage), design.problem, values)
    ramp = Ramp.through(score.level(stage.zero), score.level(stage.lit))
    return StagePlan(stage, score, score.level(stage.alarm), score.level(stage.warning), ramp)


def _needs(design: Design, stage: Stage) -> Needs:
    levels, ends = [stage.alarm, stage.warning], [stage.zero, stage.full]
    resolution = (stage.lit - stage.zero) / (2 * GAUGE_ALARM)
    if timing := design.timing:
        chosen = timing.filter
        ends.append(timing.strong)
        if chosen.accumulates:
            ends += [chosen.floor, chosen.ceiling]
        else:
            levels += [chosen.level, chosen.level - timing.hysteresis, timing.warning]
            ends.append(stage.zero + 1.34 * (timing.lit - stage.zero))
    ends += levels
    return Needs(tuple(levels), min(ends) - resolution, max(ends) + resolution, resolution)
