"""A compiled rule set against its float machine: every signal, and every answer."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from idiotlight_generator.common.arrays import Bytes, Codes, Floats
from idiotlight_generator.integer.rules import RuleSetPlan
from idiotlight_generator.model.answers import Reason, Status
from idiotlight_generator.model.regions import Inputs, inside, named
from idiotlight_generator.model.ruleset import Bounds, Check
from idiotlight_generator.reference import readings as reference
from idiotlight_generator.reference.rules import RuleMachine, Sample, Seen

from ..backends.calls import Op
from ..backends.host import HostFirmware
from .inputs import aimed
from .readings import Findings, check_values
from .scripts import script
from .sequences import compared, score_range, shared_call

_SAMPLES = 12_000
_FLOAT_ERROR = 1e-3
"""In a signal's codes: the twin's own."""
_Taps = Mapping[str, Codes]


def check_rule_set(
    plan: RuleSetPlan, host: HostFirmware, samples: int = _SAMPLES, seed: int = 0
) -> Findings:
    design = plan.design
    if failure := check_values(plan, host, aimed(design, samples)):
        return Findings(failure=failure)
    ops, codes = script(design, samples, seed)
    got = host.tapped(ops, codes)
    roundings = {
        name: own.rule.filter.rounding for name, own in plan.solved.items() if own.rule.filter
    }
    errors = {
        name: {role: node.error for role, node in own.items()}
        for name, own in plan.polynomials.items()
    }
    machine, expected, twins = RuleMachine(design, roundings, errors), [], []
    calls = zip(
        ops.tolist(), codes[0].tolist(), _samples(plan, host, ops, codes, got.taps), strict=True
    )
    for op, argument, sample in calls:
        answer, value = shared_call(machine, op, argument)
        if op in (Op.STEP, Op.MISSED):
            machine.step(sample)
            answer = machine.answer
        elif op == Op.INIT:
            machine = RuleMachine(design, roundings, errors)
        elif op == Op.ACKNOWLEDGE:
            machine.acknowledged = True
        elif op == Op.ENABLE:
            machine.enable(argument)
        elif op == Op.RELEARN:
            machine.relearn()
        if op in (Op.STEP, Op.MISSED, Op.RULES):
            value = machine.active + (machine.seen << 16) - (machine.seen >> 15 << 32)
        expected.append((answer.level, answer.reason, *answer.gauges, value))
        twins.append(
            [
                (t.value, t.slack, t.status, min(t.unusual), max(t.unusual))
                for t in machine.twins.values()
            ]
        )
    found = _signals(plan, got.taps, np.array(twins, float))
    return found + compared(design, host, (ops, codes), got.answers, expected)


def _signals(plan: RuleSetPlan, taps: _Taps, twins: Floats) -> Findings:
    found = Findings()
    for i, signal in enumerate(plan.design.signals):
        (value, slack, status, *unusual), output = twins[:, i].T, signal.output.signal
        code, told = taps[f"signal.{signal.name}.code"], taps[f"signal.{signal.name}.status"]
        expected = np.clip(value / signal.scale, output.lowest, output.highest)
        off = np.abs(code - expected) * (status == 0) * np.isfinite(slack)
        odd = taps.get(f"signal.{signal.name}.unusual", 0)
        wrong = (
            (off > slack + _FLOAT_ERROR)
            | (told != status)
            | (odd < unusual[0])
            | (odd > unusual[1])
        )
        at, failure = int(wrong.argmax()), None
        if wrong.any():
            failure = (
                f"{signal.name}, on call {at} of the test sequence, is code {code[at]} with status "
                f"{Status(int(told[at])).name}, but should be {expected[at]:.1f} with status "
                f"{Status(int(status[at])).name}"
            )
        found += Findings(worst_distance=float(off.max()), failure=failure)
    return found


def _samples(
    plan: RuleSetPlan, host: HostFirmware, ops: Bytes, rows: Codes, taps: _Taps
) -> Iterator[Sample]:
    design, missed = plan.design, ops == Op.MISSED
    rows = rows * ~missed
    codes = {
        **named(design.sensors, rows),
        **{s.name: taps[f"signal.{s.name}.code"] for s in design.signals},
    }

    def listed(*columns: ArrayLike) -> list[list[float]]:
        return np.array([np.broadcast_to(c, len(ops)) for c in columns]).T.tolist()  # type: ignore[no-any-return]

    guards = [replace(guard, invalid=guard.invalid + guard.missing) for guard in design.guards]
    faults = (np.where(missed, Reason.INVALID, reference.first_fault([g], codes)) for g in guards)
    limits = (np.where(missed, 0, reference.first_limit([g], codes)) for g in guards if g.limit)
    # A limit that is within the valid readings gives its reason before one that is past them.
    limit = np.zeros(len(ops), np.int32)
    for own in limits:
        limit = np.where((own != 0) & (limit != Reason.LIMIT), own, limit)
    values = {}
    for i, (name, source) in enumerate(design.sources.items()):
        whole = (
            codes[name]
            if source.signal.linear
            else host.run(np.array([Op.VALUE + i], np.uint8), rows).value
        )
        values[name] = source.offset + source.gain * whole
    unusual = {s.name: taps.get(f"signal.{s.name}.unusual", 0) for s in design.signals} or {"": 0}
    checks = {
        check.name: [*_seen(plan, check, codes, limit, taps), inside(check.contrary, codes)]
        for check in design.checks
    }
    columns = zip(
        listed(*rows),
        listed(*faults),
        listed(*(inside(guard.rail, codes) for guard in guards)),
        listed(limit, missed),
        listed(*values.values()),
        listed(*unusual.values()),
        *(listed(*own) for own in checks.values()),
        strict=True,
    )
    for row, fault, rails, (cause, lost), value, odd, *seen in columns:
        yield Sample(
            row,
            fault,
            [] if lost else rails,
            cause,
            dict(zip(values, value, strict=True)),
            dict(zip(unusual, odd, strict=True)),
            {
                name: Seen(bool(past), bool(uncleared), (low, high), verdict, bool(contrary))
                for name, (past, uncleared, low, high, verdict, contrary) in zip(
                    checks, seen, strict=True
                )
            },
        )


def _seen(
    plan: RuleSetPlan, check: Check, codes: Inputs, limit: Codes, taps: _Taps
) -> list[ArrayLike]:
    if isinstance(test := check.test, Bounds):
        past = inside(test.past, codes) if check.inputs else limit != 0
        return [past, inside(test.uncleared, codes), 0, 0, 0]
    told = taps[f"rule.{check.name}.verdict"]
    return [test.rule.main.odd(codes), 0, *score_range(plan.solved[check.name], codes), told]
