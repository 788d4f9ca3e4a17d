"""A solved check as the integers that the C holds."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..model.answers import GAUGE_ALARM, GAUGE_FULL
from ..model.design import Design
from ..model.filters import Timing
from ..model.regions import Cells
from ..model.stages import Distance, Quadratic, Stage
from ..spec.tables import Target
from . import words
from .filters import FilterPlan, plan_filter, widest
from .geometry import Needs
from .ramp import Ramp
from .scores import Score, plan_distance, plan_quadratic
from .values import Value, plan_value
from .words import I32, Word

_STRANGE = Needs((1.0,), floor=0.0, ceiling=1.1, resolution=0.01)
"""Strangeness is only compared with 1, so it may saturate soon after."""
_MOST_TRIED = 1 << 15
"""On so few codes, the score's range is found exactly, by trying them all."""
_MOST_FACES = 256
"""A score's range is found cell by cell while they have so few faces, and else around them all."""


@dataclass(frozen=True, eq=False)
class StagePlan:
    stage: Stage
    score: Score
    ramp: Ramp
    strangeness: Score | None
    computed: Distance | Quadratic
    """The stage's score, with the accuracy that the C has."""
    needs: Needs

    @property
    def tolerance(self) -> float:
        return self.computed.tolerance if isinstance(self.computed, Quadratic) else 0.0

    def words(self, whole: int) -> str:
        """What an integer score stands for."""
        return self.stage.score.words(self.score.real(whole))

    def reach(self, cells: Cells) -> tuple[int, int]:
        """No integer score on these codes lies outside this range."""
        parts = [Cells((cell,)) for cell in cells.cells]
        if isinstance(self.computed, Quadratic) and len(parts) << len(cells.cells[0]) > _MOST_FACES:
            parts = [cells]
        found = np.concatenate([self._extremes(part) for part in parts])
        return int(found.min()), int(found.max())

    def _extremes(self, cells: Cells) -> np.ndarray:
        """Scores among which are the least and the greatest in the box around these codes."""
        score, node = self.computed, self.score.node
        if isinstance(score, Distance):
            ends = cells.ends(score.signal)
            return score.at(np.r_[ends, np.clip((score.twice_pivot or 0) // 2, *ends)])
        lows, highs = np.array([cells.ends(signal) for signal in score.signals]).T
        if math.prod((highs - lows + 1).tolist()) <= _MOST_TRIED:
            codes = np.indices(highs - lows + 1).reshape(len(lows), -1) + lows[:, None]
            return node.evaluate({s.name: row for s, row in zip(score.signals, codes, strict=True)})
        box = self._box(score, cells)
        # Past the floor and the ceiling, the integer score may saturate anywhere.
        low = min(-(-score.form).highest(*box), self.needs.ceiling)
        high = max(score.form.highest(*box), self.needs.floor)
        return np.clip([self.score.whole(low) - 1, self.score.whole(high)], node.low, node.high)

    def _box(self, score: Quadratic, cells: Cells) -> np.ndarray:
        ends = np.sort([s.value(np.clip(cells.ends(s), *s.rated)) for s in score.signals]).T
        return np.asarray(ends + np.outer((-1, 1), self.tolerance * score.steps))


@dataclass(frozen=True, eq=False)
class CheckPlan:
    design: Design
    values: Mapping[str, Value]
    stages: tuple[StagePlan, ...]
    filter: FilterPlan | None

    @property
    def main(self) -> StagePlan:
        return self.stages[-1]

    @property
    def word(self) -> Word:
        """In which scores, and their differences, are passed around."""
        ends = [*self.filter.scores, *self.filter.reach] if self.filter else []
        for each in self.stages:
            ends += [each.score.node.low, each.score.node.high, each.ramp.zero, each.ramp.full]
            ends += map(each.score.whole, (each.stage.alarm, each.stage.warning))
        word = words.signed(min(ends), max(*ends, max(ends) - min(ends)))
        return word if word.bits < I32.bits else I32


def plan_check(design: Design, target: Target, timings: Sequence[Timing] = ()) -> CheckPlan:
    """With `timings`, its score is fine enough for each of them."""
    values = {sensor.name: plan_value(sensor) for sensor in design.sensors}
    timings = timings or ([design.timing] if design.timing else [])
    tuned_for = None if design.throwaway else target
    stages = tuple(_stage(design, stage, tuned_for, values, timings) for stage in design.stages)
    if not timings:
        return CheckPlan(design, values, stages, None)
    main, stage, cells = stages[-1], design.main, design.valid(design.main)
    ends = list(main.reach(cells)) if cells else []
    if design.screens or stage.corner or stage.worse or stage.safe or not cells:
        ends += [main.score.whole(timings[0].strong), main.score.whole(stage.zero) - 1]
    reach = min(ends), max(ends)
    return CheckPlan(design, values, stages, plan_filter(timings[0], main.score, stage.zero, reach))


def plan_trials(
    design: Design, target: Target, timings: Sequence[Timing]
) -> tuple[CheckPlan, list[FilterPlan]]:
    """One plan whose C serves all these timings, and the numbers that make it each of them."""
    plan = plan_check(design, target, timings)
    assert plan.filter
    main, reach = plan.main, plan.filter.reach
    filters = [plan_filter(timing, main.score, main.stage.zero, reach) for timing in timings]
    return replace(plan, filter=widest(filters)), filters


def _stage(
    design: Design,
    stage: Stage,
    target: Target | None,
    values: Mapping[str, Value],
    timings: Sequence[Timing],
) -> StagePlan:
    computed, needs = stage.score, _needs(stage, timings)
    if isinstance(stage.score, Distance):
        score = plan_distance(stage.score)
    else:
        score = plan_quadratic(stage.score, needs, target, values)
        computed = as_computed(stage.score, values)
    strangeness = (
        plan_quadratic(stage.worse.strangeness, _STRANGE, target, values) if stage.worse else None
    )
    zero, warning, lit = map(score.whole, (stage.zero, stage.warning, stage.lit))
    ramp = Ramp.through(zero, lit, {design.gauge_warning: warning, GAUGE_ALARM: lit})
    return StagePlan(stage, score, ramp, strangeness, computed, needs)


def as_computed(score: Quadratic, values: Mapping[str, Value]) -> Quadratic:
    """With the error of the curves' tables added. A curve's code is no finer than that error."""
    errors = np.array([0.0 if s.linear else values[s.name].error for s in score.signals])
    steps = np.maximum(score.steps, errors)
    return replace(score, steps=steps, tolerance=score.tolerance + math.hypot(*errors / steps))


def _needs(stage: Stage, timings: Sequence[Timing]) -> Needs:
    thresholds, ends = [stage.alarm, stage.warning], [stage.zero, stage.full]
    resolution = (stage.lit - stage.zero) / (2 * GAUGE_ALARM)
    for timing in timings:
        ends.append(timing.strong)
        if clamp := timing.filter.clamp:
            ends += clamp
        else:
            thresholds += [timing.filter.threshold, timing.clear, timing.marks.warning]
            ends.append(
                stage.zero + (timing.marks.lit - stage.zero) * (GAUGE_FULL + 1) / GAUGE_ALARM
            )
    ends += thresholds
    return Needs(
        tuple(sorted(set(thresholds))), min(ends) - resolution, max(ends) + resolution, resolution
    )
