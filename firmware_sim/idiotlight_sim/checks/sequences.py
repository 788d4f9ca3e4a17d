"""The compiled stateful functions against the float state machine."""

from collections.abc import Iterator

import numpy as np

from idiotlight_generator.common.arrays import Bytes, Codes
from idiotlight_generator.integer.plan import Plan
from idiotlight_generator.model.answers import Level, Reason
from idiotlight_generator.model.regions import inside, named
from idiotlight_generator.model.stages import evidence
from idiotlight_generator.reference import readings as reference
from idiotlight_generator.reference.machine import Answer, Machine, Sample
from idiotlight_generator.solve.runner import Answers

from ..backends.calls import Firmware, Op
from .readings import Findings, gauge_off, score_slack, strange_edges, words_for
from .scripts import script

_STEPS = (Op.STEP, Op.SAMPLE, Op.STEP_SCREEN, Op.MISSED)


def check_sequences(plan: Plan, firmware: Firmware, samples: int = 20_000) -> Findings:
    ops, codes = script(plan.design, samples)
    got = firmware.run(ops, codes)
    level, reason, least, most, value = np.array(list(_follow(plan, ops, codes, got)), float).T
    wrong = (got.level != level) | (got.reason != reason) | (got.value != value)
    waits = got.level == Level.NEED_SECOND
    wrong |= gauge_off(plan.design, got, least, most) & ~waits
    if not wrong.any():
        return Findings(len(ops))
    i = int(wrong.argmax())
    call = firmware.interface.fields[codes[0, i]] if ops[i] == Op.FIELD else Op(ops[i]).name.lower()
    said = (
        words_for(got.level[i], got.reason[i], got.gauge[i]),
        words_for(level[i], reason[i], least[i]),
    )
    if got.value[i] != value[i]:
        said = str(got.value[i]), f"{value[i]:.0f}"
    failure = (
        f"{call}, on call {i} of the test sequence, gives {said[0]}, but should give {said[1]}"
    )
    return Findings(len(ops), failure=failure)


def _follow(plan: Plan, ops: Bytes, codes: Codes, got: Answers) -> Iterator[tuple[float, ...]]:
    """For each call: its level and reason, the least and most of its gauge, and its value."""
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
        elif op == Op.INHIBIT:
            machine.inhibit = argument
        elif op == Op.LAMP:
            answer, value = machine.answer, machine.lamp(argument)
        else:
            value = [machine.trip[0], *machine.trip[1], machine.fault[0], *machine.fault[1]][
                argument
            ]
        yield answer.level, answer.reason, *answer.gauges, value


def _samples(plan: Plan, ops: Bytes, rows: Codes) -> Iterator[tuple[Sample, bool]]:
    """What the guards and the score make of each call's codes; and if a screen asks for more."""
    design, rule, size = plan.design, plan.design.rule, rows.shape[1]
    assert rule.timing
    codes, main = named(design.sensors, rows), rule.main
    slack = score_slack(plan.rule.main, codes)
    leanings = zip((-slack, slack), reversed(strange_edges(plan)), strict=True)
    scores = [evidence(rule.stages, codes, rule.timing.strong, *leaning) for leaning in leanings]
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
