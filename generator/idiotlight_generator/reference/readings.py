"""What `read` and `screen` should answer. Codes are one array a sensor, and may broadcast."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from ..common.arrays import Bytes, Codes, Floats, Mask
from ..model.answers import GAUGE_ALARM, GAUGE_FULL, Level, Reason
from ..model.design import Design, Distance, Stage
from ..model.regions import Region

Inputs = Sequence[Codes] | Codes
_TESTS = {"<": operator.lt, "<=": operator.le, ">=": operator.ge, ">": operator.gt}
_SHOWN = (Level.OK, Level.WARNING, Level.ALARM, Level.NEED_SECOND)
_NOWHERE = np.zeros((), bool)


@dataclass(frozen=True, eq=False)
class Verdicts:
    level: Bytes
    reason: Bytes
    gauge: Floats
    rule: Mask
    """Whether the bare rule fires."""


def inside(region: Region, codes: Inputs) -> Mask:
    boxes = (
        reduce(
            operator.and_, (_TESTS[b.operator](codes[b.sensor], b.position) for b in box), ~_NOWHERE
        )
        for box in region
    )
    return np.asarray(reduce(operator.or_, boxes, _NOWHERE))


def offsets(design: Design, codes: Inputs) -> list[Floats]:
    """Physical values less the normal mean. Past a curve's ends, the value is that of the end."""
    return [
        channel.value(np.clip(codes[i], *channel.rated)) - design.problem.normal.mean[i]
        for i, channel in enumerate(design.channels)
    ]


def score_of(design: Design, stage: Stage, codes: Inputs) -> Floats:
    form = stage.score
    if isinstance(form, Distance):
        return form(np.asarray(codes[form.sensor], dtype=float))
    d = offsets(design, codes)
    score = np.asarray(form.c)
    for i, own in enumerate(d):
        factor = form.b[i] + form.a[i, i] * own + sum(2 * form.a[i, j] * d[j] for j in range(i))
        score = score + factor * own
    return score


def guard_of(stage: Stage, codes: Inputs) -> Bytes:
    guards = stage.guards
    return _first(
        (inside(guards.bad_code, codes), Reason.BAD_CODE),
        (inside(guards.limit, codes), Reason.LIMIT),
        (inside(guards.invalid, codes), Reason.INVALID),
    )


def implausible(stage: Stage, codes: Inputs) -> Mask:
    return inside(stage.guards.implausible, codes) & ~inside(stage.guards.safe, codes)


def agree(design: Design, level: Bytes, gauge: Floats) -> Floats:
    """Holds the gauge to its level's part of the scale."""
    warning = np.uint8(design.gauge_warning)
    ok, near, on, asks = (level == each.value for each in _SHOWN)
    low = near * warning + on * np.uint8(GAUGE_ALARM)
    high = (
        ok * (warning - 1) + (near | asks) * np.uint8(GAUGE_ALARM - 1) + on * np.uint8(GAUGE_FULL)
    )
    return np.asarray(np.clip(gauge, low, high))


def judge(design: Design, stage: Stage, codes: Inputs, score: Floats) -> Verdicts:
    if isinstance(stage.score, Distance):
        rule, near = inside(stage.score.alarm, codes), inside(stage.score.warning, codes)
    else:
        rule, near = score >= stage.alarm, score >= stage.warning
    guard = guard_of(stage, codes)
    # Each outcome is level * 16 + reason.
    outcome = _first(
        (guard >= Reason.BAD_CODE.value, guard + np.uint8(Level.SENSOR_FAULT * 16)),
        (guard == Reason.LIMIT.value, Level.ALARM * 16 + Reason.LIMIT),
        (inside(stage.second, codes), Level.NEED_SECOND * 16),
        (rule, Level.ALARM * 16 + Reason.RULE),
        (inside(stage.guards.corner, codes), Level.ALARM * 16 + Reason.CORNER),
        (near, Level.WARNING * 16 + Reason.RULE),
        (implausible(stage, codes), Level.WARNING * 16 + Reason.IMPLAUSIBLE),
        (~_NOWHERE, Level.OK * 16),
    )
    level, reason = np.right_shift(outcome, 4), np.bitwise_and(outcome, 15)
    gauge = (score - stage.zero) * (GAUGE_ALARM / (stage.lit - stage.zero))
    return Verdicts(level, reason, agree(design, level, gauge), rule)


def screen(design: Design, codes: Inputs) -> Verdicts:
    assert design.screen
    return judge(design, design.screen, codes, score_of(design, design.screen, codes))


def is_joint(design: Design, first: Verdicts, codes: Inputs) -> Mask:
    """Where triage's later sensors count."""
    guard = guard_of(design.main, codes)
    return np.asarray((first.level == Level.NEED_SECOND) | ((guard != 0) & (guard != first.reason)))


def read(design: Design, codes: Inputs, score: Floats | None = None) -> Verdicts:
    """`score` stands in for the main score, to ask what a slightly different one would give."""
    score = score_of(design, design.main, codes) if score is None else score
    joint = judge(design, design.main, codes, score)
    if not design.screen:
        return joint
    first = screen(design, codes)
    use = is_joint(design, first, codes)
    return Verdicts(
        np.where(use, joint.level, first.level),
        np.where(use, joint.reason, first.reason),
        np.where(use, joint.gauge, first.gauge),
        joint.rule,
    )


def evidence(design: Design, codes: Inputs, strong: float, score: Floats | None = None) -> Floats:
    """The score as the filter gets it, shaped by the corner and by triage's first stage."""
    score = score_of(design, design.main, codes) if score is None else score
    score = np.where(inside(design.main.guards.corner, codes), np.maximum(score, strong), score)
    if design.screen:
        first = screen(design, codes)
        decided = np.where(first.level == Level.ALARM, strong, design.main.zero)
        score = np.where(is_joint(design, first, codes), score, decided)
    return score


def _first(*cases: tuple[Mask, Bytes | int]) -> Bytes:
    """The value of the first case that holds, else 0."""
    result = np.zeros(np.broadcast_shapes(*(holds.shape for holds, _ in cases)), np.uint8)
    for holds, value in reversed(cases):
        if holds.any():
            result += holds * (np.asarray(value, np.uint8) - result)
    return result
