"""From a solution to a design: its stages, with their marks and overrules, and its guards."""

import math
from dataclasses import replace

import numpy as np

from ..common.arrays import Floats
from ..model.answers import GAUGE_ALARM
from ..model.design import Design
from ..model.problem import Problem
from ..model.regions import Region, at_or_past, bands, less
from ..model.rows import codes_of, values_of
from ..model.signals import Signal
from ..model.solution import Solution
from ..model.stages import Distance, Quadratic, Stage
from ..theory.boundaries import near_edge
from ..theory.gaussian import Form, complement, log_ratio, overlap
from . import overrules
from .guards import guards_for
from .overrules import onward

_LEAST_ROOM = 0.01
"""In standard deviations of the score: nearer the alarm than this, a typical reading is no zero."""
_FAR = 1e9
"""Codes; past any signal's range."""


def design(problem: Problem, solution: Solution) -> Design:
    guards = guards_for(problem, solution.sides)
    main = (_lone if len(solution.recipe.active) == 1 else _joint)(problem, solution)
    main = replace(main, worse=overrules.worse_than_fault(problem, solution))
    screens = (_screen(problem, solution, main, guards[0].limit),) if solution.triage else ()
    return Design(problem, solution, (*screens, main), guards)


def _joint(problem: Problem, solution: Solution) -> Stage:
    signals, mean, alarm = problem.signals, problem.normal.mean, solution.boundary.threshold
    form = solution.boundary.form.spread(solution.recipe.active, mean)
    typical = max(form.c, float(form(values_of(signals, codes_of(signals, mean[None])))[0]))
    warning, zero = _lower_marks(problem, typical, alarm, form.moments(problem.normal)[1])
    return Stage(
        signals,
        Quadratic(signals, form, problem.steps, problem.tolerance),
        alarm=alarm,
        warning=warning,
        zero=zero,
        lit=alarm,
        implausible=overrules.implausible(problem, (0,) * len(signals), len(signals)),
        safe=overrules.safe_side(problem, solution),
        corner=overrules.corner(problem, solution),
    )


def _lower_marks(
    problem: Problem, typical: float, alarm: float, spread: float
) -> tuple[float, float]:
    """The warning's score and the gauge's zero. A typical reading never warns."""
    zero = typical if typical < alarm - spread * _LEAST_ROOM else alarm - (spread or 1.0)
    warning = alarm - math.log(problem.decision.warning)
    return warning if warning > zero + (alarm - zero) / GAUGE_ALARM else (zero + alarm) / 2, zero


def _lone(problem: Problem, solution: Solution) -> Stage:
    (i,), boundary, side = solution.recipe.active, solution.boundary, solution.lone_side
    if side:
        evidence = log_ratio(solution.normal, solution.fault)
        if solution.recipe.strategy == "logistic" and solution.recipe.tuning == "model":
            evidence = solution.optimum.score
        edge = float(solution.normal.mean[0]) + side * boundary.threshold
        # What healthy equipment cannot give is a Gaussian's word, which logs may overrule.
        if problem.decision.threshold is None and not (problem.budget and solution.sweep):
            edge = side * min(side * edge, side * _worse_from(problem, i, side))
        stage = _one_sided(problem, i, side, evidence, edge, problem.signals[i].limit)
    else:
        stage = _two_sided(problem, i, boundary.score, boundary.threshold)
    odd = overrules.implausible(problem, solution.sides, len(problem.signals))
    return replace(stage, signals=problem.signals, implausible=odd)


def _worse_from(problem: Problem, i: int, side: int) -> float:
    """The value from which this signal is past the fault, and past all that is healthy."""
    ends = side * problem.signals[i].value(overrules.plausible(problem, i, problem.impossible))
    return float(side * max(*ends, side * problem.fault.mean[i]))


def _one_sided(
    problem: Problem, i: int, side: int, evidence: Form, edge: float, limit: float | None = None
) -> Stage:
    signal, mean = problem.signals[i], float(problem.normal.mean[i])
    sign = side * signal.direction
    beyond = signal.bounds[int(side > 0)] + side * signal.step(mean)
    edge = side * min(side * edge, side * beyond)
    first = edge if limit is None else side * min(side * edge, side * limit)
    at = np.array([first])
    short = float(evidence(at)) - math.log(problem.decision.warning)
    warning = near_edge(evidence, short, side)
    if side * evidence.gradient(at)[0] <= 0 or not side * mean < side * warning < math.inf:
        warning = (mean + first) / 2
    alarm_score, lit, warning_score = (
        math.ceil(sign * float(signal.position(value))) for value in (edge, first, warning)
    )
    if len(problem.signals) == 1:
        ((bound,),) = overrules.implausible(problem, (side,), 1)
        warning_score = min(warning_score, sign * bound.first)
    zero = min(round(sign * float(signal.position(mean))), lit - 1)
    # Where codes are coarse, the code of a typical reading must still not warn.
    warning = side * max(side * warning, side * float(signal.value(sign * (zero + 1))))
    alarms, warns = (
        bands(signal, onward(value, side), role)
        for value, role in ((first, "alarm"), (warning, "warning"))
    )
    score = Distance(signal, sign, None, alarms, warns)
    return Stage((signal,), score, alarm_score, warning_score, zero, lit)


def _two_sided(problem: Problem, i: int, evidence: Form, threshold: float) -> Stage:
    signal, normal = problem.signals[i], problem.normal.marginal([i])
    typical, spread = float(evidence(normal.mean)), evidence.moments(normal)[1]
    warning = _lower_marks(problem, typical, threshold, spread)[0]
    alarms, warns = (
        bands(signal, evidence.above(at), role)
        for at, role in ((threshold, "alarm"), (warning, "warning"))
    )
    sign, twice_pivot, alarm = _distance(signal, evidence, threshold)
    score = Distance(signal, sign, twice_pivot, alarms, warns)

    def score_at(values: list[float]) -> Floats:
        return score.at(np.clip(signal.position(values), signal.lowest, signal.highest))

    zero = min(round(score.at(signal.code(normal.mean).astype(float))[0]), alarm - 1)
    warning_score = min(score_at(evidence.roots(warning)), default=zero)
    return Stage((signal,), score, alarm, warning_score, zero, alarm)


def _distance(signal: Signal, evidence: Form, threshold: float) -> tuple[int, int | None, int]:
    """The sign and pivot that order codes as the evidence does, and the first score to alarm."""
    low, high = signal.lowest, signal.highest
    curve = int(np.sign(evidence.a[0, 0]))
    edges = sorted(np.clip(signal.position(evidence.roots(threshold)), -_FAR, _FAR))
    if len(edges) == 2:
        rounders = (math.floor, math.ceil)[::curve]
        first, last = rounders[0](edges[0]), rounders[1](edges[1])
        if 2 * low < first + last < 2 * high:
            return curve, first + last, curve * min(last - first, 2 * (high - low) + 1)
        sign = curve if first + last <= 2 * low else -curve
        edges = [last if first + last <= 2 * low else first]
    elif curve:
        vertex = evidence.centre - evidence.b / (2 * evidence.a[0])
        return (
            curve,
            round(2 * float(np.clip(signal.position(vertex)[0], low, high))),
            int(curve < 0),
        )
    else:
        sign = (int(np.sign(evidence.b[0])) or 1) * signal.direction
        edges = edges or [sign * (_FAR if evidence.c < threshold else -_FAR)]
    return sign, None, math.ceil(sign * min(max(edges[0], low - 1), high + 1))


def _screen(problem: Problem, solution: Solution, main: Stage, limit: Region) -> Stage:
    """Triage's first stage: the first signal's own stage, with triage's bands."""
    triage, side, signal = solution.triage, solution.sides[0], problem.signals[0]
    assert triage
    threshold, mean = solution.boundary.threshold, float(problem.normal.mean[0])
    stage = _two_sided(problem, 0, triage.first_score, threshold)
    alarms, asks = triage.intervals("alarm"), triage.intervals("second_test")
    safe: Region = ()
    if side:
        edge = near_edge(triage.first_score, threshold, side)
        if math.isfinite(edge) and side * (edge - mean) > 0:
            stage = _one_sided(problem, 0, side, triage.first_score, edge)
        # By itself, it may neither alarm on its safe side nor pass what is worse than the fault.
        unsafe = [_worse_from(problem, 0, side), *(box[0].edge for box in main.corner)]
        asks += overlap(alarms, onward(mean, -side))
        asks += overrules.quiet_past(solution, side * min(side * edge for edge in unsafe))
        alarms = overlap(alarms, onward(mean, side))
        safe = ((at_or_past(signal, -side, mean, "typical"),),)
    assert isinstance(stage.score, Distance)
    warning, alarm = less(stage.score.warning, safe), bands(signal, alarms, "alarm") + limit
    return replace(
        stage,
        score=replace(stage.score, alarm=alarm, warning=warning),
        implausible=overrules.implausible(problem, solution.sides, 1),
        asks=less(bands(signal, complement(complement(asks)), "second"), limit),
    )
