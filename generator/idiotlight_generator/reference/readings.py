"""What `read` and `screen` should answer."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..common.arrays import Bytes, Floats, Mask
from ..model.answers import GAUGE_ALARM, GAUGE_FULL, Level, Reason
from ..model.design import Design
from ..model.guards import Guard
from ..model.regions import Inputs, inside
from ..model.stages import Distance, Stage

_SHOWN = (Level.OK, Level.WARNING, Level.ALARM, Level.NEED_SECOND)


@dataclass(frozen=True, eq=False)
class Verdicts:
    level: Bytes
    reason: Bytes
    gauge: Floats
    rule: Mask
    """Whether the bare rule fires."""


def fault_of(design: Design, stage: Stage, codes: Inputs) -> Bytes:
    """Why the codes that a stage reads cannot be believed; 0 if they can."""
    return first_fault(design.guards_of(stage), codes)


def first_fault(guards: Sequence[Guard], codes: Inputs) -> Bytes:
    return _first(
        *((inside(guard.bad_code, codes), Reason.BAD_CODE) for guard in guards),
        *((inside(guard.invalid, codes), Reason.INVALID) for guard in guards),
    )


def limit_of(design: Design, stage: Stage, codes: Inputs) -> Bytes:
    """The reason that an alarm by a limit gives; 0 if there is none."""
    guards = [guard for guard in design.guards if guard.sensor in stage.signals]
    return first_limit(guards, codes)


def first_limit(guards: Sequence[Guard], codes: Inputs) -> Bytes:
    limited = [guard for guard in guards if guard.limit]
    return _first(
        *((inside(guard.bad_code, codes), Reason.NONE) for guard in guards if limited),
        *(
            (inside(g.acting_limit, codes) & ~inside(g.invalid, codes), Reason.LIMIT)
            for g in limited
        ),
        *((inside(guard.acting_limit, codes), Reason.INVALID) for guard in limited),
    )


def agree(mark: int, level: Bytes, gauge: Floats | Bytes) -> Floats:
    """Holds the gauge to its level's part of the scale, which warns from `mark`."""
    warning = np.uint8(mark)
    ok, near, on, asks = (level == each.value for each in _SHOWN)
    low = near * warning + on * np.uint8(GAUGE_ALARM)
    high = (
        ok * (warning - 1) + (near | asks) * np.uint8(GAUGE_ALARM - 1) + on * np.uint8(GAUGE_FULL)
    )
    return np.asarray(np.clip(gauge, low, high))


def _decide(
    design: Design, stage: Stage, codes: Inputs, score: Floats, strange: float
) -> tuple[Bytes, Floats]:
    """The outcome, which is level * 16 + reason, and the gauge."""
    if isinstance(stage.score, Distance):
        alarm, near = inside(stage.score.alarm, codes), inside(stage.score.warning, codes)
    else:
        alarm, near = score >= stage.alarm, score >= stage.warning
    safe = inside(stage.safe, codes)
    outcome = _first(
        (safe, Level.OK * 16),
        (inside(stage.asks, codes), Level.NEED_SECOND * 16),
        (alarm, Level.ALARM * 16 + Reason.RULE),
        (stage.cornered(codes, strange), Level.ALARM * 16 + Reason.CORNER),
        (near, Level.WARNING * 16 + Reason.RULE),
        (inside(stage.implausible, codes), Level.WARNING * 16 + Reason.IMPLAUSIBLE),
        (np.ones((), bool), Level.OK * 16),
    )
    gauge = (score - stage.zero) * (GAUGE_ALARM / (stage.lit - stage.zero))
    return outcome, agree(
        design.gauge_warning, np.right_shift(outcome, 4), gauge * ~safe if stage.safe else gauge
    )


def read(
    design: Design, stage: Stage, codes: Inputs, score: Floats | None = None, strange: float = 1.0
) -> Verdicts:
    """Of the stages up to this one. `score` and `strange` ask what slightly different ones give."""
    score, stages = stage.score(codes) if score is None else score, design.stages
    outcome, gauge = _decide(design, stage, codes, score, strange)
    for earlier in reversed(stages[: stages.index(stage)]):
        own, shown = _decide(design, earlier, codes, earlier.score(codes), strange)
        asks = own == Level.NEED_SECOND * 16
        outcome, gauge = np.where(asks, outcome, own), np.where(asks, gauge, shown)
    fault, limit = fault_of(design, stage, codes), limit_of(design, stage, codes)
    outcome = _first(
        (limit != 0, limit + np.uint8(Level.ALARM * 16)),
        (fault != 0, fault + np.uint8(Level.SENSOR_FAULT * 16)),
        (np.ones(outcome.shape, bool), outcome),
    )
    if fault.any() or limit.any():
        least = _first((limit == Reason.INVALID, GAUGE_FULL), (limit == Reason.LIMIT, GAUGE_ALARM))
        gauge = np.maximum(gauge * (fault == 0), least)
    return Verdicts(
        np.right_shift(outcome, 4), np.bitwise_and(outcome, 15), gauge, score >= stage.alarm
    )


def _first(*cases: tuple[Mask, Bytes | int]) -> Bytes:
    """The value of the first case that holds, else 0."""
    result = np.zeros(np.broadcast_shapes(*(holds.shape for holds, _ in cases)), np.uint8)
    for holds, value in reversed(cases):
        if holds.any():
            result += holds * (np.asarray(value, np.uint8) - result)
    return result
