"""What the float reference makes of each call's codes, before any state comes into it."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from idiotlight_generator.common.arrays import Bytes, Codes, Floats
from idiotlight_generator.integer.checks import CheckPlan
from idiotlight_generator.integer.plan import Plan
from idiotlight_generator.model.alarm import Check
from idiotlight_generator.model.answers import Level, Reason
from idiotlight_generator.model.regions import Inputs, inside, named
from idiotlight_generator.model.stages import evidence
from idiotlight_generator.model.stated import Bounds
from idiotlight_generator.reference import readings as reference
from idiotlight_generator.reference.machine import CheckInput, Sample

from ..backends.calls import Op
from ..backends.host import HostFirmware
from .readings import score_slack, strange_edges


def samples_of(
    plan: Plan, host: HostFirmware, ops: Bytes, rows: Codes, taps: Mapping[str, Codes]
) -> Iterator[tuple[Sample, bool]]:
    """With each sample comes whether triage's screen asks for more."""
    alarm, missed, count = plan.alarm, ops == Op.MISSED, len(rows)
    read = watched = np.where(missed, 0, count)
    asks = np.zeros(len(ops), bool)
    if alarm.sole and alarm.screen:
        given, screened = named(alarm.sensors, rows), np.isin(ops, (Op.SAMPLE, Op.STEP_SCREEN))
        asks = screened & (
            reference.read(alarm.sole, alarm.screen, given).level == Level.NEED_SECOND
        )
        read = np.where(screened & ~asks, 1, read)
        watched = np.where(inside(alarm.screen.asks, given), read, np.minimum(read, 1))
    rows = rows * (np.arange(count)[:, None] < read)
    codes = {
        **named(alarm.sensors, rows),
        **{s.name: taps[s.code_path] for s in alarm.outputs},
    }

    def listed(*columns: ArrayLike) -> Any:
        """Row by row, since lists take many times the memory of arrays."""
        return map(np.ndarray.tolist, np.array([np.broadcast_to(c, len(ops)) for c in columns]).T)

    faults = (
        np.where(missed, Reason.INVALID, reference.first_fault([guard], codes) * (i < read))
        for i, guard in enumerate(alarm.step_guards)
    )
    # A limit that is within the valid readings gives its reason before one that is past them.
    limit = np.zeros(len(ops), np.int32)
    for i, guard in enumerate(alarm.guards):
        own = reference.first_limit([guard], codes) * (i < read)
        limit = np.where((own != 0) & (limit != Reason.LIMIT), own, limit)
    limited = [
        (guard, alarm.arguments.index(guard.sensor)) for guard in alarm.guards if guard.limit
    ]
    place = np.full(len(ops), limited[-1][1] if limited else 0)
    for guard, own_place in reversed(limited):
        place[inside(guard.acting_limit, codes)] = own_place
    values = {}
    for i, (name, source) in enumerate(alarm.sources.items()):
        whole = codes[name]
        if not source.signal.linear:
            whole = host.run(np.array([Op.VALUE + i], np.uint8), rows).value
        values[name] = source.offset + source.gain * whole
    unusual = {s.name: taps.get(f"signal.{s.name}.unusual", 0) for s in alarm.signals} or {"": 0}
    checks = {check.name: _check_inputs(plan, check, codes, taps) for check in alarm.checks}
    columns = zip(
        listed(*rows),
        listed(*faults),
        listed(watched, limit, place, asks),
        listed(*values.values()),
        listed(*unusual.values()),
        *(listed(*own) for own in checks.values()),
        strict=True,
    )
    for row, fault, (sensors_read, cause, which, more), value, odd, *own_inputs in columns:
        inputs = {
            name: CheckInput(bool(past), bool(uncleared), bool(strange), bool(far), scores, verdict)
            for name, (past, uncleared, strange, far, verdict, *scores) in zip(
                checks, own_inputs, strict=True
            )
        }
        by_name = dict(zip(values, value, strict=True)), dict(zip(unusual, odd, strict=True))
        yield Sample(row, fault, sensors_read, cause, which, *by_name, inputs), bool(more)


def _check_inputs(
    plan: Plan, check: Check, codes: Inputs, taps: Mapping[str, Codes]
) -> list[ArrayLike]:
    opposite, verdict = inside(check.opposite, codes), taps[f"rule.{check.name}.verdict"]
    if isinstance(test := check.test, Bounds):
        return [inside(test.past, codes), inside(test.uncleared, codes), False, opposite, verdict]
    odd = test.main.odd(codes)
    for screen in test.screens:
        odd = np.where(inside(screen.asks, codes), odd, screen.odd(codes))
    return [False, False, odd, opposite, verdict, *_score_range(plan.solved[check.name], codes)]


def _score_range(plan: CheckPlan, codes: Inputs) -> list[Floats]:
    """The least and the most that the C, within its tolerance, can feed to the filter."""
    design, slack = plan.design, score_slack(plan.main, codes)
    assert design.timing
    leanings = zip((-slack, slack), reversed(strange_edges(plan)), strict=True)
    return [evidence(design.stages, codes, design.timing.strong, *leaning) for leaning in leanings]
