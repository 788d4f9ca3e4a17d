"""The compiled stateless functions against the float reference."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from idiotlight_generator.common.arrays import Codes, Floats, Mask
from idiotlight_generator.integer.checks import CheckPlan, StagePlan, as_computed
from idiotlight_generator.integer.plan import Plan
from idiotlight_generator.model.alarm import Alarm
from idiotlight_generator.model.answers import GAUGE_SLACK, Level, Reason
from idiotlight_generator.model.design import Design
from idiotlight_generator.model.regions import Inputs, named
from idiotlight_generator.model.stages import Distance, Stage
from idiotlight_generator.reference import readings as reference
from idiotlight_generator.solve.runner import Answers, Flag

from ..backends.calls import Firmware, Op
from .distance import distance_to
from .inputs import aimed, beyond_bits, flattened, is_exhaustive, over_all_inputs

_AIMED, _AIMED_BESIDES = 1 << 19, 1 << 12
"""Inputs where not all can be run; and for the lesser functions, where all can."""
_EXAMINED = 1 << 14
"""Suspects are examined once so many have gathered, so that broken headers fail early."""
_SCREENED, _VALUES = 1 << 16, 20_000


@dataclass(frozen=True)
class Findings:
    inputs: int = 0
    differing: int = 0
    """Inputs on which level, reason or the bare rule is not the reference's."""
    worst_distance: float = 0.0
    failure: str | None = None

    def __add__(self, other: Findings) -> Findings:
        return Findings(
            self.inputs + other.inputs,
            self.differing + other.differing,
            max(self.worst_distance, other.worst_distance),
            self.failure or other.failure,
        )


def check_readings(whole: Plan, firmware: Firmware) -> Findings:
    """The plan supplies only the stated tolerances; every expected answer is the reference's."""
    if not (plan := whole.reading):
        return Findings(failure=_check_values(whole, firmware, aimed(whole.alarm, _VALUES)))
    design, exhaustive = plan.design, is_exhaustive(plan.design.sensors)
    some, sift = (
        aimed(whole.alarm, _AIMED_BESIDES if exhaustive else _AIMED),
        partial(_suspects, design, firmware),
    )
    slabs = (
        over_all_inputs(design.sensors, sift)
        if exhaustive
        else map(sift, np.array_split(some, 16, axis=1))
    )
    found, waiting = Findings(), list[Codes]()
    for counted, suspects in slabs:
        found += counted
        waiting += [suspects] if not found.failure else []
        if sum(codes.shape[1] for codes in waiting) > _EXAMINED:
            found += _judged(whole.alarm, plan, firmware, np.hstack(waiting))
            waiting = []
    wild = beyond_bits(whole.alarm, some)
    waiting.append(sift(np.hstack([some[:, :1], wild]))[1])
    found += _judged(whole.alarm, plan, firmware, np.hstack(waiting))
    failures = [
        _check_screen(whole.alarm, design, stage, firmware, np.hstack([some, wild]))
        for stage in design.screens
    ]
    return found + Findings(
        failure=next(filter(None, [*failures, _check_values(whole, firmware, some)]), None)
    )


def _suspects(
    design: Design, firmware: Firmware, slab: Sequence[Codes] | Codes
) -> tuple[Findings, Codes]:
    """The quick pass: counts, and the inputs whose answers are not plainly the reference's."""
    codes, shape = flattened(list(slab)), np.broadcast_shapes(*(axis.shape for axis in slab))
    got = Answers(
        *(column.reshape(shape) for column in vars(firmware.run(Op.READ, codes)).values())
    )
    expected = reference.read(design, design.main, named(design.sensors, slab))
    differs = _differ(got, expected)
    suspect = differs | (np.abs(got.gauge - expected.gauge) > GAUGE_SLACK)
    suspect |= _strays(design.gauge_warning, got)
    return Findings(codes.shape[1], int(np.count_nonzero(differs))), codes[
        :, np.flatnonzero(suspect)
    ]


def _judged(alarm: Alarm, plan: CheckPlan, firmware: Firmware, codes: Codes) -> Findings:
    if not codes.size:
        return Findings()
    design, got = plan.design, firmware.run(Op.READ, codes)
    inputs = named(design.sensors, codes)
    distances, wrongs = zip(
        *(_examine(plan, inputs, got, edge) for edge in set(strange_edges(plan))), strict=True
    )
    distance, wrong = np.min(distances, axis=0), np.all(wrongs, axis=0)
    worst = int(np.argmax(wrong * (1 + distance)))
    failure = _describe(alarm, design, design.main, codes, got, worst) if wrong.any() else None
    return Findings(worst_distance=float(distance.max()), failure=failure)


def _differ(got: Answers, expected: reference.Verdicts) -> Mask:
    rule = (got.flag(Flag.RULE) != expected.rule) & (expected.reason != Reason.BAD_CODE.value)
    return np.asarray((got.level != expected.level) | (got.reason != expected.reason) | rule)


def _strays(mark: int, got: Answers) -> Mask:
    """Where the gauge is outside its level's part of the scale."""
    return np.asarray(reference.agree(mark, got.level, got.gauge) != got.gauge)


def gauge_off(mark: int, got: Answers, least: Floats, most: Floats) -> Mask:
    low, high = (reference.agree(mark, got.level, gauge) for gauge in (least, most))
    return (got.gauge < low - GAUGE_SLACK) | (got.gauge > high + GAUGE_SLACK) | _strays(mark, got)


def score_slack(plan: StagePlan, codes: Inputs) -> Floats | float:
    """The most that moving each reading by the tolerance can change its score."""
    if isinstance(score := plan.computed, Distance):
        return 0.0
    form, points = score.in_codes, np.array(score.offsets(codes)).T / score.steps
    slope = np.linalg.norm(form.gradient(points), axis=1)
    return np.asarray(slope * plan.tolerance + np.linalg.norm(form.a, 2) * plan.tolerance**2)


def strange_edges(plan: CheckPlan) -> tuple[float, float]:
    """The least and the most strangeness that the C, within its tolerance, can take for 1."""
    if not (worse := plan.design.main.worse):
        return 1.0, 1.0
    computed = as_computed(worse.strangeness, plan.values)
    moved = float(np.linalg.norm(computed.in_codes.a, 2) ** 0.5 * computed.tolerance)
    return max(1 - moved, 0) ** 2, (1 + moved) ** 2


def _examine(plan: CheckPlan, codes: Inputs, got: Answers, strange: float) -> tuple[Floats, Mask]:
    """How far each input is from one that the reference answers alike; and if too far."""
    design, stage = plan.design, plan.design.main
    score, slack = stage.score(codes), score_slack(plan.main, codes)

    def read(stand_in: Floats | float) -> reference.Verdicts:
        return reference.read(design, stage, codes, np.broadcast_to(stand_in, score.shape), strange)

    differs, off = (
        _differ(got, read(score)),
        gauge_off(design.gauge_warning, got, read(score - slack).gauge, read(score + slack).gauge),
    )
    if isinstance(computed := plan.main.computed, Distance):
        return np.abs(score - stage.alarm) * differs, differs | off
    points = np.array(computed.offsets(codes)).T / computed.steps
    to_warning, to_alarm = (
        distance_to(computed.in_codes, at, points) for at in (stage.warning, stage.alarm)
    )
    needed = np.where(differs, np.inf, 0.0)
    for stand_in, distance in (
        (stage.zero, to_warning),
        (stage.warning, np.where(score < stage.warning, to_warning, to_alarm)),
        (stage.alarm, to_alarm),
    ):
        needed = np.where(_differ(got, read(stand_in)), needed, np.minimum(needed, distance))
    wrong = (needed > plan.main.tolerance) | off
    return np.nan_to_num(np.where(np.isinf(needed), to_alarm, needed), posinf=0), wrong


def words_for(level: float, reason: float, gauge: float) -> str:
    names = (
        kind(n).name if n in list(kind) else n
        for kind, n in ((Level, int(level)), (Reason, int(reason)))
    )
    return "{} (reason {}, gauge {:.0f})".format(*names, gauge)


def _describe(
    alarm: Alarm, design: Design, stage: Stage, codes: Codes, got: Answers, i: int
) -> str:
    final = stage is design.main
    *expected, rule = (
        np.ravel(field)[0]
        for field in vars(
            reference.read(design, stage, named(design.sensors, codes[:, i : i + 1]))
        ).values()
    )
    given = [str(codes[k, i]) for k in alarm.argument_order if k < len(stage.signals)]
    score = f", with the score {'at or above' if rule else 'below'} the alarm"
    return (
        f"{'read' if final else 'screen'}({', '.join(given)}) gives "
        f"{words_for(got.level[i], got.reason[i], got.gauge[i])}, but should give "
        f"{words_for(*expected)}{score * bool(final and rule != got.flag(Flag.RULE)[i])}"
    )


def _check_screen(
    alarm: Alarm, design: Design, stage: Stage, firmware: Firmware, codes: Codes
) -> str | None:
    (first,) = stage.signals
    every = np.zeros((len(codes), min(first.highest - first.lowest + 1, _SCREENED)), np.int32)
    every[0] = np.linspace(first.lowest, first.highest, every.shape[1]).round()
    codes = np.hstack([every, codes])
    got, expected = (
        firmware.run(Op.SCREEN, codes),
        reference.read(design, stage, named(design.sensors, codes)),
    )
    wrong = (got.level != expected.level) | (got.reason != expected.reason)
    wrong |= gauge_off(design.gauge_warning, got, expected.gauge, expected.gauge)
    return _describe(alarm, design, stage, codes, got, int(wrong.argmax())) if wrong.any() else None


def _check_values(plan: Plan, firmware: Firmware, codes: Codes) -> str | None:
    codes = np.ascontiguousarray(codes[:, :: -(-codes.shape[1] // _VALUES)])
    for i, sensor in enumerate(plan.alarm.sensors):
        value, got = (
            plan.values[sensor.name],
            firmware.run(np.array([Op.VALUE + i], np.uint8), codes).value,
        )
        expected = sensor.value(np.clip(codes[i], *sensor.rated)) * value.scale
        if (wrong := np.abs(got - expected) > value.node.error + 0.01).any():
            at = int(wrong.argmax())
            return f"{sensor.name}_value({codes[i, at]}) gives {got[at]}, not {expected[at]:.0f}"
    return None
