"""The compiled stateful functions against the float state machine."""

from collections.abc import Iterator, Sequence

import numpy as np

from idiotlight_generator.common.arrays import Bytes, Codes, Floats
from idiotlight_generator.integer.plan import Plan
from idiotlight_generator.model.answers import Level, Reason
from idiotlight_generator.model.design import Wiring
from idiotlight_generator.model.regions import Inputs, inside, named
from idiotlight_generator.model.stages import evidence
from idiotlight_generator.reference import readings as reference
from idiotlight_generator.reference.machine import Answer, Clockwork, Machine, Sample
from idiotlight_generator.solve.runner import Answers

from ..backends.calls import Firmware, Op
from .readings import Findings, gauge_off, score_slack, strange_edges, words_for
from .scripts import script

_STEPS = (Op.STEP, Op.SAMPLE, Op.STEP_SCREEN, Op.MISSED)


def check_sequences(plan: Plan, firmware: Firmware, samples: int = 20_000) -> Findings:
    ops, codes = script(plan.design, samples)
    got = firmware.run(ops, codes)
    return compared(plan.design, firmware, (ops, codes), got, list(_follow(plan, ops, codes, got)))


def compared(
    design: Wiring,
    firmware: Firmware,
    calls: tuple[Bytes, Codes],
    got: Answers,
    expected: Sequence[tuple[float, ...]],
) -> Findings:
    """`expected` has each call's level, reason, least and most gauge, and value."""
    (ops, codes), (level, reason, least, most, value) = calls, np.array(expected, float).T
    wrong_value = (got.value != value) & (ops != Op.SAVE)
    wrong = (got.level != level) | (got.reason != reason) | wrong_value
    waits = got.level == Level.NEED_SECOND
    wrong |= gauge_off(design, got, least, most) & ~waits
    if not wrong.any():
        return Findings(len(ops))
    i = int(wrong.argmax())
    call = firmware.interface.fields[codes[0, i]] if ops[i] == Op.FIELD else Op(ops[i]).name.lower()
    said = (
        words_for(got.level[i], got.reason[i], got.gauge[i]),
        words_for(level[i], reason[i], least[i]),
    )
    if wrong_value[i]:
        said = str(got.value[i]), f"{value[i]:.0f}"
    failure = (
        f"{call}, on call {i} of the test sequence, gives {said[0]}, but should give {said[1]}"
    )
    return Findings(len(ops), failure=failure)


def _follow(plan: Plan, ops: Bytes, codes: Codes, got: Answers) -> Iterator[tuple[float, ...]]:
    design, rounding = plan.design, plan.rule.filter.rounding if plan.rule.filter else 0.0
    machine, count = Machine(design, rounding), len(design.sensors)
    told = map(Answer, got.level.tolist(), got.reason.tolist())
    rows = zip(ops.tolist(), codes[0].tolist(), _samples(plan, ops, codes), told, strict=True)
    for op, argument, (sample, asks), said in rows:
        answer, value = Answer(0, 0), 0
        overdue = asks and machine.wait(sample.codes[:1] + [0] * (count - 1))
        if asks and op == Op.STEP_SCREEN:
            answer = Answer(Level.NEED_SECOND, Reason.NO_SECOND * overdue)
        elif op in _STEPS:
            machine.step(sample, said)
            answer = machine.answer
        elif op == Op.INIT:
            machine = Machine(design, rounding)
        elif op == Op.ACKNOWLEDGE:
            machine.latched = False
        else:
            answer, value = shared_call(machine, op, argument)
        yield answer.level, answer.reason, *answer.gauges, value


def shared_call(machine: Clockwork, op: int, argument: int) -> tuple[Answer, int]:
    """The calls that every alarm answers alike. Saving and restoring must change nothing."""
    if op == Op.INHIBIT:
        machine.inhibit = argument
    if op == Op.LAMP:
        return machine.answer, machine.lamp(argument)
    return Answer(0, 0), machine.fields[argument] if op == Op.FIELD else int(op == Op.RESTORE)


def score_range(plan: Plan, codes: Inputs) -> list[Floats]:
    """The least and the most that the C, within its tolerance, can feed to the filter."""
    rule, slack = plan.design.rule, score_slack(plan.rule.main, codes)
    assert rule.timing
    leanings = zip((-slack, slack), reversed(strange_edges(plan)), strict=True)
    return [evidence(rule.stages, codes, rule.timing.strong, *leaning) for leaning in leanings]


def _samples(plan: Plan, ops: Bytes, rows: Codes) -> Iterator[tuple[Sample, bool]]:
    """What the guards and the score make of each call's codes; and if a screen asks for more."""
    design, rule, size = plan.design, plan.design.rule, rows.shape[1]
    codes, main = named(design.sensors, rows), rule.main
    scores = score_range(plan, codes)
    fault, limit = reference.fault_of(design, main, codes), reference.limit_of(design, main, codes)
    odd, asks = main.odd(codes), np.zeros(size, bool)
    read, watched = np.full(size, len(rows)), np.full(size, len(rows))
    for stage in rule.screens:
        screened = np.isin(ops, (Op.SAMPLE, Op.STEP_SCREEN))
        asks = screened & (reference.read(design, stage, codes).level == Level.NEED_SECOND)
        alone, decides = screened & ~asks, ~inside(stage.asks, codes)
        fault = np.where(alone, reference.fault_of(design, stage, codes), fault)
        limit = np.where(alone, reference.limit_of(design, stage, codes), limit)
        odd = np.where(decides, stage.odd(codes), odd)
        read[alone] = watched[alone | decides] = len(stage.signals)
    missed = ops == Op.MISSED
    read[missed] = watched[missed] = 0
    rails = np.array([np.broadcast_to(inside(guard.rail, codes), size) for guard in design.guards])
    columns = (
        np.where(missed, Reason.INVALID, fault),
        limit * ~missed,
        *scores,
        odd,
        watched,
        asks,
    )
    known = (rows * (np.arange(len(rows))[:, None] < read)).T.tolist()
    plain = zip(*(np.broadcast_to(column, size).tolist() for column in columns), strict=True)
    for (own, cause, low, high, strange, n, more), row, at_rail in zip(
        plain, known, rails.T.tolist(), strict=True
    ):
        yield Sample(own, cause, (low, high), strange, row, at_rail[:n]), more
