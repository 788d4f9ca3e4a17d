"""The alarm in floats, whatever strategy made it: scores, levels and guards."""

import math
from dataclasses import dataclass, replace

import numpy as np

from ..common.arrays import Floats
from ..solve.guards import Guards, corner_bounds, find_corner, guards_for, limit_side, quiet_past
from ..solve.strategies import Solution
from ..theory.boundaries import near_edge
from ..theory.gaussian import Form, Interval, log_ratio
from .answers import GAUGE_ALARM, GAUGE_FULL
from .problem import Problem
from .regions import Region, bands
from .rows import codes_of, values_of
from .signals import Channel
from .timing import Timing


@dataclass(frozen=True)
class Distance:
    """A lone sensor's score: sign * code, or sign * |2 * code - twice_pivot| if it has two sides.

    Only the order of the evidence matters to one sensor, so its levels are exact bands of codes.
    """

    sensor: int
    sign: int
    twice_pivot: int | None
    alarm: Region
    warning: Region

    def __call__(self, positions: Floats) -> Floats:
        pivot = self.twice_pivot
        return self.sign * (positions if pivot is None else np.abs(2 * positions - pivot))


@dataclass(frozen=True, eq=False)
class Stage:
    """One decision, on the first `arity` sensors."""

    arity: int
    score: Form | Distance
    alarm: float
    warning: float
    zero: float
    """The score of a typical normal reading, where the gauge starts."""
    lit: float
    """The score at which the light comes on: the alarm level, or a nearer limit."""
    guards: Guards
    second: Region = ()

    @property
    def full(self) -> float:
        return self.zero + (self.lit - self.zero) * GAUGE_FULL / GAUGE_ALARM


@dataclass(frozen=True, eq=False)
class Design:
    problem: Problem
    solution: Solution
    main: Stage
    screen: Stage | None = None
    corner: Floats | None = None
    timing: Timing | None = None

    @property
    def channels(self) -> tuple[Channel, ...]:
        return self.problem.channels

    @property
    def gauge_warning(self) -> int:
        stage = self.main
        share = (stage.warning - stage.zero) / (stage.lit - stage.zero)
        return min(max(int(GAUGE_ALARM * share), 1), GAUGE_ALARM - 1)


def design(problem: Problem, solution: Solution) -> Design:
    count, active = len(problem.channels), solution.recipe.active
    guards = guards_for(problem, solution.sides, count)
    if len(active) == 1:
        return Design(problem, solution, _lone(problem, solution, guards))
    corner = find_corner(problem, solution)
    if corner is not None:
        guards = replace(guards, corner=(corner_bounds(problem, solution, corner),))
    score, level = solution.rule.form.spread(active, problem.normal.mean), solution.rule.level
    nearest = values_of(problem.channels, codes_of(problem.channels, problem.normal.mean[None]))
    typical = max(score.c, float(score(nearest)[0]))
    warning, zero = _lower_levels(problem, typical, level, score.moments(problem.normal)[1])
    main = Stage(count, score, level, warning, zero, level, guards)
    if not solution.triage:
        return Design(problem, solution, main, corner=corner)
    screen = _screen(problem, solution, corner)
    # A later sensor that was not asked for may not have been read, so its value is not judged.
    later = tuple(b + ask for b in guards.invalid if b[0].sensor for ask in screen.second)
    main = replace(main, guards=replace(guards, invalid=screen.guards.invalid + later))
    return Design(problem, solution, main, screen, corner)


def _lower_levels(
    problem: Problem, typical: float, level: float, spread: float
) -> tuple[float, float]:
    """The warning level and the gauge's zero. A typical reading never warns."""
    zero = typical if typical < level - spread / 100 else level - (spread or 1.0)
    warning = level - math.log(problem.spec.decision.warning)
    return warning if warning > zero + (level - zero) / GAUGE_ALARM else (zero + level) / 2, zero


def _lone(problem: Problem, solution: Solution, guards: Guards) -> Stage:
    (i,) = solution.recipe.active
    rule, side = solution.rule, solution.lone_side
    if not side:
        return _two_sided(problem, i, rule.score, rule.level, guards)
    mean = float(solution.normal.mean[0])
    edge = mean + side * rule.level
    evidence = log_ratio(solution.normal, solution.fault)
    if solution.recipe.strategy == "logistic" and solution.recipe.tuning == "model":
        evidence = solution.optimum.score
    limit = problem.channels[i].sensor.limit if limit_side(problem, solution.sides, i) else None
    return _one_sided(problem, i, side, evidence, edge, limit, guards)


def _one_sided(
    problem: Problem,
    i: int,
    side: int,
    evidence: Form,
    edge: float,
    limit: float | None,
    guards: Guards,
) -> Stage:
    channel, mean = problem.channels[i], float(problem.normal.mean[i])
    sign = side * channel.direction
    beyond = channel.bounds[int(side > 0)] + side * channel.step(mean)
    edge = side * min(side * edge, side * beyond)
    first = edge if limit is None else side * min(side * edge, side * limit)
    at = np.array([first])
    short = float(evidence(at)) - math.log(problem.spec.decision.warning)
    warning = near_edge(evidence, short, side)
    if side * evidence.gradient(at)[0] <= 0 or not side * mean < side * warning < math.inf:
        warning = (mean + first) / 2
    alarm_score, lit, warning_score = (
        math.ceil(sign * float(channel.position(value))) for value in (edge, first, warning)
    )
    for (bound,) in guards.implausible if len(problem.channels) == 1 else ():
        warning_score = min(warning_score, sign * bound.code + 1)
    zero = min(round(sign * float(channel.position(mean))), lit - 1)

    def past(value: float, role: str) -> Region:
        return bands(i, channel, [(value, math.inf) if side > 0 else (-math.inf, value)], role)

    # Where codes are coarse, the code of a typical reading must still not warn.
    warning = side * max(side * warning, side * float(channel.value(sign * (zero + 1))))
    score = Distance(i, sign, None, past(edge, "ALARM"), past(warning, "WARNING"))
    return Stage(len(problem.channels), score, alarm_score, warning_score, zero, lit, guards)


def _two_sided(problem: Problem, i: int, evidence: Form, level: float, guards: Guards) -> Stage:
    channel, normal = problem.channels[i], problem.normal.marginal([i])
    typical, spread = float(evidence(normal.mean)), evidence.moments(normal)[1]
    warning = _lower_levels(problem, typical, level, spread)[0]
    regions = (
        bands(i, channel, evidence.above(at), role)
        for at, role in ((level, "ALARM"), (warning, "WARNING"))
    )
    score, alarm = _distance(Distance(i, 1, None, *regions), channel, evidence, level)

    def score_at(values: list[float]) -> Floats:
        return score(np.clip(channel.position(values), channel.lowest, channel.highest))

    zero = min(round(score(channel.code(normal.mean).astype(float))[0]), alarm - 1)
    warning_score = min(score_at(evidence.roots(warning)), default=zero)
    return Stage(len(problem.channels), score, alarm, warning_score, zero, alarm, guards)


def _distance(
    score: Distance, channel: Channel, evidence: Form, level: float
) -> tuple[Distance, int]:
    """The distance that orders codes as the evidence does, and its value at the first alarm."""
    low, high = channel.lowest, channel.highest
    curve = int(np.sign(evidence.a[0, 0]))
    edges = sorted(np.clip(channel.position(evidence.roots(level)), -1e9, 1e9))
    if len(edges) == 2:
        rounders = (math.floor, math.ceil)[::curve]
        first, last = rounders[0](edges[0]), rounders[1](edges[1])
        if 2 * low < first + last < 2 * high:
            far = min(last - first, 2 * (high - low) + 1)
            return replace(score, sign=curve, twice_pivot=first + last), curve * far
        sign = curve if first + last <= 2 * low else -curve
        edges = [last if first + last <= 2 * low else first]
    elif curve:
        vertex = evidence.centre - evidence.b / (2 * evidence.a[0])
        pivot = round(2 * float(np.clip(channel.position(vertex)[0], low, high)))
        return replace(score, sign=curve, twice_pivot=pivot), 0 if curve > 0 else 1
    else:
        sign = (int(np.sign(evidence.b[0])) or 1) * channel.direction
        edges = edges or [sign * (1e9 if evidence.c < level else -1e9)]
    return replace(score, sign=sign), math.ceil(sign * min(max(edges[0], low - 1), high + 1))


def _screen(problem: Problem, solution: Solution, corner: Floats | None) -> Stage:
    """Triage's first stage: the first sensor's own stage, with triage's bands."""
    triage, side, channel = solution.triage, solution.sides[0], problem.channels[0]
    assert triage
    guards = guards_for(problem, solution.sides, 1)
    stage = _two_sided(problem, 0, triage.first_score, solution.rule.level, guards)
    asked: list[Interval] = triage.intervals("second_test")
    if side:
        edge = near_edge(triage.first_score, solution.rule.level, side)
        if math.isfinite(edge) and side * (edge - problem.normal.mean[0]) > 0:
            stage = _one_sided(problem, 0, side, triage.first_score, edge, None, guards)
        if corner is not None:
            asked = sorted(asked + quiet_past(solution, float(corner[0])))
    assert isinstance(stage.score, Distance)
    score = replace(stage.score, alarm=bands(0, channel, triage.intervals("alarm"), "ALARM"))
    return replace(stage, arity=1, score=score, second=bands(0, channel, asked, "SECOND"))
