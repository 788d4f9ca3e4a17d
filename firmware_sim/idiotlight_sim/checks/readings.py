"""The compiled stateless functions against the float reference."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from idiotlight_generator.common.arrays import Codes, Floats, Mask
from idiotlight_generator.integer.plan import Plan
from idiotlight_generator.model.answers import GAUGE_ALARM, Level, Reason
from idiotlight_generator.model.design import Design, Distance
from idiotlight_generator.reference import readings as reference
from idiotlight_generator.theory.gaussian import Form

from ..backends.calls import Answers, Firmware, Flag, Op
from .distance import distance_to_level
from .inputs import aimed, beyond_bits, flattened, is_exhaustive, over_all_inputs

GAUGE_SLACK = 2.5
"""Counts by which the integer gauge may lie off the real-valued one."""
_AIMED = 1 << 19
_EXAMINED = 1 << 14


@dataclass(frozen=True)
class Findings:
    inputs: int = 0
    differing: int = 0
    """Inputs on which level, reason or the bare rule is not the reference's."""
    worst_distance: float = 0.0
    failure: str | None = None

    def __add__(self, other: "Findings") -> "Findings":
        return Findings(
            self.inputs + other.inputs,
            self.differing + other.differing,
            max(self.worst_distance, other.worst_distance),
            self.failure or other.failure,
        )


def crosscheck(plan: Plan, firmware: Firmware) -> Findings:
    """The plan supplies only the stated tolerances; every expected answer is the reference's."""
    design = plan.design

    some = aimed(design, 4096 if is_exhaustive(design.channels) else _AIMED)
    sift = partial(_suspects, design, firmware)
    slabs = (
        over_all_inputs(design.channels, sift)
        if is_exhaustive(design.channels)
        else map(sift, np.array_split(some, 16, axis=1))
    )
    found, waiting = Findings(), list[Codes]()
    for counted, suspects in slabs:
        found += counted
        waiting += [suspects] * (not found.failure)
        if sum(codes.shape[1] for codes in waiting) > _EXAMINED:
            found += _judged(design, firmware, np.hstack(waiting), plan.tolerance)
            waiting = []
    wild = beyond_bits(design, some)
    waiting.append(sift(np.hstack([some[:, :1], wild]))[1])
    found += _judged(design, firmware, np.hstack(waiting), plan.tolerance)
    failures = (
        _check_screen(design, firmware, np.hstack([some, wild])),
        _check_values(plan, firmware, some),
    )
    return found + Findings(failure=next(filter(None, failures), None))


def _suspects(
    design: Design, firmware: Firmware, slab: Sequence[Codes] | Codes
) -> tuple[Findings, Codes]:
    """The quick pass: counts, and the inputs whose answers are not plainly the reference's."""
    codes = flattened(list(slab))
    shape = np.broadcast_shapes(*(axis.shape for axis in slab))
    got, expected = firmware.run(Op.READ, codes), reference.read(design, slab)
    differs = _differ(got, expected, shape)
    suspect = np.flatnonzero(differs | _gauge_off(got, expected, shape))
    return Findings(codes.shape[1], int(np.count_nonzero(differs))), codes[:, suspect]


def _judged(design: Design, firmware: Firmware, codes: Codes, tolerance: float) -> Findings:
    if not codes.size:
        return Findings()
    got = firmware.run(Op.READ, codes)
    distance, wrong = _examine(design, codes, got, tolerance)
    failure = (
        _describe(design, codes, got, int(np.argmax(wrong * (1 + distance))))
        if wrong.any()
        else None
    )
    return Findings(worst_distance=float(distance.max()), failure=failure)


def _differ(got: Answers, expected: reference.Verdicts, shape: tuple[int, ...]) -> Mask:
    rule = got.flag(Flag.RULE).reshape(shape) != expected.rule
    rule &= expected.reason != Reason.BAD_CODE.value
    level, reason = got.level.reshape(shape), got.reason.reshape(shape)
    return np.asarray((level != expected.level) | (reason != expected.reason) | rule).ravel()


def _gauge_off(got: Answers, expected: reference.Verdicts, shape: tuple[int, ...]) -> Mask:
    off = np.abs(got.gauge.reshape(shape) - expected.gauge).ravel() > GAUGE_SLACK
    return np.asarray(off | ((got.gauge >= GAUGE_ALARM) != got.alarm))


def in_codes(design: Design, codes: Codes) -> tuple[Form, Floats]:
    """The main score and the readings, in coordinates whose unit is a code."""
    form, steps = design.main.score, design.problem.steps
    assert isinstance(form, Form)
    return form.substitute(form.centre, np.diag(steps)), np.array(
        reference.offsets(design, codes)
    ).T / steps


def score_slack(design: Design, codes: Codes, tolerance: float) -> Floats:
    """The most that moving each reading by the tolerance can change its score."""
    if isinstance(design.main.score, Distance):
        return np.zeros(codes.shape[1])
    form, points = in_codes(design, codes)
    slope = np.linalg.norm(form.gradient(points), axis=1)
    return np.asarray(slope * tolerance + np.linalg.norm(form.a, 2) * tolerance**2)


def _examine(design: Design, codes: Codes, got: Answers, tolerance: float) -> tuple[Floats, Mask]:
    """How far each input is from one that the reference answers alike; and if too far."""
    stage, shape = design.main, (codes.shape[1],)
    score = reference.score_of(design, stage, codes)
    differs = _differ(got, reference.read(design, codes), shape)
    if isinstance(stage.score, Distance):
        return np.abs(score - stage.alarm) * differs, np.ones(shape, bool)
    form, points = in_codes(design, codes)
    to_warning, to_alarm = (
        distance_to_level(form, at, points) for at in (stage.warning, stage.alarm)
    )
    needed = np.where(differs, np.inf, 0.0)
    for stand_in, distance in (
        (stage.zero, to_warning),
        (stage.warning, np.where(score < stage.warning, to_warning, to_alarm)),
        (stage.alarm, to_alarm),
    ):
        alike = ~_differ(got, reference.read(design, codes, np.full(shape, stand_in)), shape)
        needed = np.where(alike, np.minimum(needed, distance), needed)
    slack = score_slack(design, codes, tolerance)
    gauges = np.array([reference.read(design, codes, score + s).gauge for s in (-slack, slack)])
    off = np.abs(got.gauge - np.clip(got.gauge, gauges.min(axis=0), gauges.max(axis=0)))
    wrong = (needed > tolerance) | (off > GAUGE_SLACK) | ((got.gauge >= GAUGE_ALARM) != got.alarm)
    return np.nan_to_num(np.where(np.isinf(needed), to_alarm, needed), posinf=0), wrong


def _describe(design: Design, codes: Codes, got: Answers, i: int, function: str = "read") -> str:
    one = codes[:, i : i + 1]
    expected = (reference.screen if function == "screen" else reference.read)(design, one)

    order = [0] if function == "screen" else list(design.problem.spec.argument_order)

    def words(level: int, reason: int, gauge: float, rule: bool) -> str:
        names = (
            kind(n).name if n in list(kind) else n for kind, n in ((Level, level), (Reason, reason))
        )
        score = f", score {'at or above' if rule else 'below'} the alarm" * (function == "read")
        return "{} (reason {}, gauge {:.0f}{})".format(*names, gauge, score)

    return (
        f"{function}({', '.join(map(str, one[order, 0]))}) gives "
        f"{words(got.level[i], got.reason[i], got.gauge[i], got.flag(Flag.RULE)[i])}, but should "
        f"give {words(*(np.ravel(field)[0] for field in vars(expected).values()))}"
    )


def _check_screen(design: Design, firmware: Firmware, codes: Codes) -> str | None:
    if not design.screen:
        return None
    first = design.channels[0]
    every = np.zeros((len(codes), min(1 << first.sensor.bits, 1 << 16)), np.int32)
    every[0] = np.linspace(first.lowest, first.highest, every.shape[1]).round()
    codes = np.hstack([every, codes])
    got, expected = firmware.run(Op.SCREEN, codes), reference.screen(design, codes)
    wrong = (got.level != expected.level) | (got.reason != expected.reason)
    wrong |= _gauge_off(got, expected, wrong.shape)
    return _describe(design, codes, got, int(wrong.argmax()), "screen") if wrong.any() else None


def _check_values(plan: Plan, firmware: Firmware, codes: Codes) -> str | None:
    codes = np.ascontiguousarray(codes[:, :: -(-codes.shape[1] // 20_000)])
    for i, (channel, value) in enumerate(zip(plan.design.channels, plan.values, strict=True)):
        got = firmware.run(np.array([Op.VALUE + i], np.uint8), codes).value
        expected = channel.value(np.clip(codes[i], *channel.rated)) * value.scale
        if (wrong := np.abs(got - expected) > value.node.error + 0.01).any():
            at = int(wrong.argmax())
            return f"{channel.name}_value({codes[i, at]}) gives {got[at]}, not {expected[at]:.0f}"
    return None
