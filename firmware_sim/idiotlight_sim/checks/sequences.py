"""The compiled `step` against the float state machine."""

from dataclasses import dataclass

import numpy as np

from idiotlight_generator.common.arrays import Bytes, Codes, Floats
from idiotlight_generator.integer.plan import Plan
from idiotlight_generator.model.answers import GAUGE_ALARM, Level, Reason
from idiotlight_generator.model.design import Design, Stage
from idiotlight_generator.model.rows import codes_of
from idiotlight_generator.reference import readings as reference
from idiotlight_generator.reference.machine import Machine

from ..backends.calls import Firmware, Op
from .inputs import aimed, beyond_bits
from .readings import GAUGE_SLACK, Findings, score_slack

LONGEST = 400_000
"""Samples in one check; timers beyond about a tenth of this are not run to their end."""


@dataclass(frozen=True, eq=False)
class Script:
    ops: Bytes
    codes: Codes


def script(design: Design, samples: int, seed: int = 0) -> Script:
    """Lives of a sensor: healthy, faulty, hovering, frozen, glitching and restarted."""
    timing, problem = design.timing, design.problem
    assert timing
    rng = np.random.default_rng(seed)
    chosen = timing.filter
    memory = max(
        chosen.length + chosen.height / max(chosen.level - design.main.zero, 1e-9),
        timing.off_delay,
        2,
    )
    timers = [memory, *(timing.samples(key) for key in ("stuck", "startup"))]
    samples = int(min(max(samples, 12 * max(timers)), max(LONGEST * samples // 20_000, samples)))
    odd = aimed(design, 512, seed)
    odd = np.hstack([odd, beyond_bits(design, odd)])
    ops, codes, count = list[Bytes](), list[Codes](), 0
    while count < samples:
        length = (
            int(min(rng.choice(timers, p=(0.8, 0.15, 0.05)) * rng.uniform(0.3, 2.5), samples / 4))
            + 1
        )
        severity = rng.choice([0, 0, 0, 0.5, 1, 1, 1.5, 3])
        mean = problem.normal.mean + severity * (problem.fault.mean - problem.normal.mean)
        root = (problem.fault if severity else problem.normal).root * rng.choice([0, 1, 1, 2])
        part = codes_of(design.channels, mean + rng.standard_normal((length, len(mean))) @ root.T)
        if rng.random() < 0.3:
            at = rng.integers(length)
            part[:, at : at + rng.choice([1, 1, 2, 4, length])] = odd[
                :, rng.integers(odd.shape[1]), None
            ]
        kinds = [Op.SAMPLE, Op.STEP, Op.STEP_SCREEN] if design.screen else [Op.STEP] * 3
        event = rng.choice([Op.LAMP, Op.ACKNOWLEDGE, Op.INHIBIT, Op.INIT], p=(0.65, 0.2, 0.05, 0.1))
        ops += [np.full(length, rng.choice(kinds, p=(0.7, 0.15, 0.15))), np.full(1, event)]
        argument = rng.integers(4096 if event == Op.LAMP else 1 + int(memory * 2 / 3))
        codes += [part, np.full((len(mean), 1), argument)]
        count += length + 1
    return Script(np.concatenate(ops).astype(np.uint8), np.hstack(codes).astype(np.int32))


def check_sequences(plan: Plan, firmware: Firmware, samples: int = 20_000) -> Findings:
    """The C must lie between two references, fed a little less and a little more evidence.

    The state machine is monotone in its evidence, so this holds rounding to its stated size.
    """
    design = plan.design
    assert design.timing and plan.filter
    lives = script(design, samples)
    got = firmware.run(lives.ops, lives.codes)
    slack = score_slack(design, lives.codes, plan.tolerance)
    rounding = plan.filter.rounding / plan.main.score.gain
    (low, low_reason, low_gauge), (high, high_reason, high_gauge) = (
        _follow(design, lives, side * slack, side * rounding) for side in (-1, 1)
    )
    stepped = ~np.isin(lives.ops, (Op.ACKNOWLEDGE, Op.INHIBIT))
    if design.timing.stream.latch:
        # Once the references disagree, an acknowledgement may release one and not the other.
        life = np.cumsum(lives.ops == Op.INIT)
        split = np.where((low == Level.ALARM) != (high == Level.ALARM), life, -1)
        stepped &= np.maximum.accumulate(split) < life
    between = (
        (got.level == low) | (got.level == high) | ((got.level == Level.WARNING) & (low != high))
    )
    named = (low != high) | (low_reason != high_reason) | (got.reason == low_reason)
    gauges = [reference.agree(design, np.minimum(got.level, 5), g) for g in (low_gauge, high_gauge)]
    shown = (got.gauge >= gauges[0] - GAUGE_SLACK) & (got.gauge <= gauges[1] + GAUGE_SLACK)
    shown |= (got.level == Level.NEED_SECOND) | (low != high)
    shown &= (got.level == Level.NEED_SECOND) | ((got.gauge >= GAUGE_ALARM) == got.alarm)
    wrong = stepped & ~(between & named & shown)
    if not wrong.any():
        return Findings(int(stepped.sum()))
    i = int(wrong.argmax())
    failure = (
        f"step, on call {i} of the test sequence, gives level {got.level[i]}, reason "
        f"{got.reason[i]} "
        f"and gauge {got.gauge[i]}, but should give {low[i]}, {low_reason[i]} and "
        f"{gauges[0][i]:.0f}"
    )
    return Findings(int(stepped.sum()), failure=failure)


def _follow(
    design: Design, lives: Script, slack: Floats, rounding: float
) -> tuple[Bytes, Bytes, Floats]:
    assert design.timing
    codes, stage = lives.codes, design.main
    scores = reference.score_of(design, stage, codes) + slack
    scores = reference.evidence(design, codes, design.timing.strong, scores)
    guards, counts = _guards(codes, stage), np.full(codes.shape[1], len(codes))
    asks = np.zeros(len(counts), bool)
    if design.screen:
        first = reference.screen(design, codes)
        asks = first.level == Level.NEED_SECOND
        joint = np.where(lives.ops == Op.STEP, reference.is_joint(design, first, codes), asks)
        alone = np.where(first.level == Level.ALARM, design.timing.strong, stage.zero)
        guards = np.where(joint, guards, _guards(codes, design.screen))
        scores, counts = np.where(joint, scores, alone), np.where(joint, counts, 1)
    machine = Machine(design, rounding)
    answers: list[tuple[int, int, float]] = []
    columns = (lives.ops, np.broadcast_to(guards, len(counts)), scores, codes.T, counts, asks)
    for op, guard, score, row, count, ask in zip(*(c.tolist() for c in columns), strict=True):
        overdue = ask and op in (Op.SAMPLE, Op.STEP_SCREEN) and machine.wait()
        if op == Op.STEP_SCREEN and ask:
            answers.append((Level.NEED_SECOND, overdue * Reason.NO_SECOND, 0.0))
            continue
        if op in (Op.STEP, Op.SAMPLE, Op.STEP_SCREEN):
            machine.step(guard, score, row[:count])
        elif op == Op.INIT:
            machine = Machine(design, rounding)
        elif op == Op.ACKNOWLEDGE:
            machine.latched = False
        elif op == Op.INHIBIT:
            machine.inhibit = row[0]
        answers.append((machine.level, machine.reason, machine.gauge))
    level, reason, gauge = np.array(answers, dtype=float).T
    return level.astype(np.uint8), reason.astype(np.uint8), gauge


def _guards(codes: Codes, stage: Stage) -> Bytes:
    guard = reference.guard_of(stage, codes)
    return np.where((guard == 0) & reference.implausible(stage, codes), Reason.IMPLAUSIBLE, guard)
