"""The compiled stateful functions against the float machine: every signal, and every answer."""

from collections.abc import Mapping, Sequence

import numpy as np

from idiotlight_generator.common.arrays import Bytes, Codes, Floats
from idiotlight_generator.integer.plan import Plan
from idiotlight_generator.model.answers import Level, Reason, Status
from idiotlight_generator.reference.checks import Answer
from idiotlight_generator.reference.machine import Machine
from idiotlight_generator.solve.runner import Answers

from ..backends.calls import Op
from ..backends.host import HostFirmware
from .readings import Findings, gauge_off, words_for
from .samples import samples_of
from .scripts import script, without_init

_SAMPLES = 12_000
_STEPS = (Op.STEP, Op.SAMPLE, Op.STEP_SCREEN, Op.MISSED)
_FLOAT_ERROR = 1e-3
"""In a signal's codes: the twin's own."""
_NO_INIT = Level.SENSOR_FAULT, Reason.NO_INIT
_Taps = Mapping[str, Codes]
_Twin = tuple[Sequence[float], Sequence[float], int, set[bool]]
"""A signal's values, their slacks, its status, and whether it is unusual."""


def check_sequences(
    plan: Plan, host: HostFirmware, samples: int = _SAMPLES, seed: int = 0
) -> Findings:
    alarm = plan.alarm
    ops, codes = script(alarm, samples, seed)
    got = host.tapped(ops, codes)
    roundings = {name: own.filter.rounding for name, own in plan.solved.items() if own.filter}
    errors = {name: own.error for name, own in plan.routines.items()}
    machine, expected = Machine(alarm, roundings, errors), []
    twins, latest = list[list[_Twin]](), list[int]()
    given = samples_of(plan, host, ops, codes, got.taps)
    for op, argument, (sample, asks) in zip(ops.tolist(), codes[0].tolist(), given, strict=True):
        answer, value, overdue = Answer(0, 0), 0, asks and machine.wait(sample)
        if asks and op == Op.STEP_SCREEN:
            answer = Answer(Level.NEED_SECOND, Reason.NO_SECOND if overdue else Reason.NONE)
        elif op in _STEPS:
            machine.step(sample)
            answer = machine.answer
        elif op == Op.INIT:
            machine = Machine(alarm, roundings, errors)
        else:
            answer, value = _control(machine, op, argument)
        if op in _STEPS or op == Op.RULES:
            value = machine.active + (machine.seen << 16) - (machine.seen >> 15 << 32)
        expected.append((answer.level, answer.reason, *answer.gauges, value))
        said = [(t.values, t.slacks, t.status, t.unusual) for t in machine.twins.values()]
        # Most signals stand still between the ends of their windows.
        if not twins or said != twins[-1]:
            twins.append(said)
        latest.append(len(twins) - 1)
    found = _signals(plan, got.taps, np.array(list(map(_by_output, twins)), float), latest)
    return found + _compared(plan, host, (ops, codes), got.answers, expected) + _wiped(plan, host)


def _wiped(plan: Plan, host: HostFirmware) -> Findings:
    """A state that `init` never saw must say so."""
    got = host.run(*without_init(plan.alarm))
    if got.level[-1] == Level.ALARM or (got.level[-1], got.reason[-1]) == _NO_INIT:
        return Findings()
    said = words_for(got.level[-1], got.reason[-1], got.gauge[-1])
    return Findings(failure=f"step gives {said} on a state of zeros, but should show a fault")


def _control(machine: Machine, op: int, argument: int) -> tuple[Answer, int]:
    """A call that takes no sample. Saving and restoring must change nothing."""
    if op == Op.LAMP:
        return machine.answer, machine.lamp(argument)
    if op == Op.INHIBIT:
        machine.inhibit = argument
    elif op == Op.ACKNOWLEDGE:
        machine.acknowledged = True
    elif op == Op.ENABLE:
        machine.enable(argument)
    elif op == Op.RELEARN:
        machine.relearn()
    return Answer(0, 0), machine.fields[argument] if op == Op.FIELD else int(op == Op.RESTORE)


def _by_output(twins: Sequence[_Twin]) -> list[tuple[float, ...]]:
    return [
        (value, slack, status, min(unusual), max(unusual))
        for values, slacks, status, unusual in twins
        for value, slack in zip(values, slacks, strict=True)
    ]


def _signals(plan: Plan, taps: _Taps, twins: Floats, latest: Sequence[int]) -> Findings:
    """`latest` has the row of `twins` for each call."""
    found, rows = Findings(), np.array(latest)
    for i, source in enumerate(plan.alarm.outputs):
        signal = source.derived
        assert signal
        (value, slack, status, *unusual), output = twins[rows, i].T, source.signal
        code, given = taps[source.code_path], taps[source.status_path]
        expected = np.clip(value / signal.scale, output.lowest, output.highest)
        off = np.abs(code - expected) * (status == 0) * np.isfinite(slack)
        odd = taps.get(f"signal.{signal.name}.unusual", 0)
        wrong = (
            (off > slack + _FLOAT_ERROR)
            | (given != status)
            | (odd < unusual[0])
            | (odd > unusual[1])
        )
        at, failure = int(wrong.argmax()), None
        if wrong.any():
            failure = (
                f"{source.name}, on call {at} of the test sequence, is code {code[at]} with status "
                f"{Status(int(given[at])).name}, but should be {expected[at]:.1f} with status "
                f"{Status(int(status[at])).name}"
            )
        found += Findings(worst_distance=float(off.max()), failure=failure)
    return found


def _compared(
    plan: Plan,
    firmware: HostFirmware,
    calls: tuple[Bytes, Codes],
    got: Answers,
    expected: Sequence[tuple[float, ...]],
) -> Findings:
    """`expected` has each call's level, reason, least and most gauge, and value."""
    (ops, codes), (level, reason, least, most, value) = calls, np.array(expected, float).T
    wrong_value = (got.value != value) & (ops != Op.SAVE)
    wrong = (got.level != level) | (got.reason != reason) | wrong_value
    waits = got.level == Level.NEED_SECOND
    wrong |= gauge_off(plan.alarm.verdicts.warning, got, least, most) & ~waits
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
