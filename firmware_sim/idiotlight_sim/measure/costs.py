"""What each function of the headers costs on an emulated core."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from idiotlight_generator.c.header import Function
from idiotlight_generator.common.arrays import Codes
from idiotlight_generator.model.alarm import Alarm

from ..backends.calls import FunctionCost, Interface, Op
from ..backends.cores import driver
from ..backends.emulators import Trace, emulate
from ..backends.images import Core, cross_compile
from ..checks.inputs import aimed, beyond_bits
from ..checks.scripts import healthy_codes, script

_READINGS, _SAMPLES, _HEALTHY = 1000, 3000, 1000
_LONGEST_WAIT = 200_000
"""Samples. A longer lamp test takes too long to emulate, and so is counted in the mean."""


@dataclass(frozen=True)
class Subject:
    """A function to time, and the op whose requests go to it."""

    label: str
    op: Op
    function: Function
    result: str
    """Its C type; empty for a reading."""
    test: str = ""
    """What is done with the result."""
    name: str = "il__subject"

    @property
    def stateful(self) -> bool:
        return self.op in (Op.STEP, Op.STEP_SCREEN)


def subjects(api: Interface) -> Iterator[Subject]:
    header = api.headers.header
    rule = f" >= {api.name.upper()}_ALARM_SCORE"
    if header.entries:
        yield Subject("score >= ALARM_SCORE", Op.DECIDE, header.computed[0].function, "int", rule)
    for entry in reversed(header.entries):
        label, op = ("read", Op.READ) if entry.final else ("screen", Op.SCREEN)
        yield Subject(label, op, entry.function, "")
    if header.stream:
        yield Subject("step", Op.STEP, header.stream.step.function, "")
    if header.stream and api.screen:
        step_screen = replace(api.screen, name=f"{api.name}_step_screen")
        yield Subject("step_screen", Op.STEP_SCREEN, step_screen, "")
    for sensor, value in zip(api.sensors, header.values, strict=True):
        yield Subject(f"{sensor.name}_value", Op.VALUE, value.function, "int32_t")


def requests_for(alarm: Alarm, api: Interface, subject: Subject) -> Codes:
    """Worst cases hide in the guards, so the inputs come from the whole range. Then, from a fresh
    state, come the healthy readings that the mean is taken on."""
    if subject.stateful:
        ops, codes = script(alarm, _SAMPLES)
        hard = api.requests(np.where(ops == Op.SAMPLE, subject.op, ops), codes)
    else:
        codes, guarded = aimed(alarm, _READINGS), subject.op != Op.DECIDE
        codes = np.hstack([codes, beyond_bits(alarm, codes)]) if guarded else codes
        hard = api.requests(subject.op, codes)
    return np.vstack([hard, api.requests(subject.op, healthy_codes(alarm, sum(_steady(alarm))))])


def _steady(alarm: Alarm) -> tuple[int, int]:
    """Healthy samples to pass over, and to take the mean on. Bands are slower during the lamp test,
    and at the end of each window."""
    window = max((s.period for s in alarm.signals if s.kind == "bands"), default=0)
    if not (window and alarm.timers):
        return 0, _HEALTHY
    return min(alarm.timers.lamp_test, _LONGEST_WAIT), -(-_HEALTHY // window) * window


def time_function(
    core: Core,
    api: Interface,
    subject: Subject,
    table: Codes,
    sources: Mapping[str, str],
    flags: Sequence[str] = (),
    healthy: int = _HEALTHY,
) -> tuple[FunctionCost, Trace]:
    """`sources` define the subject. Flash is all that it needs, library routines included."""
    trace = emulate(core, driver(core, api, subject, sources, flags), table, subject.name)
    flash = cross_compile(core, {**api.headers.files, **sources}, subject.name, flags).flash
    mean, worst = float(trace.costs[-healthy:].mean()), int(trace.costs.max())
    return FunctionCost(subject.label, core.unit, mean, worst, flash, trace.stack), trace


def profile(
    core: Core, alarm: Alarm, api: Interface, only: Sequence[str] = ()
) -> list[FunctionCost]:
    return [
        time_function(
            core,
            api,
            s,
            requests_for(alarm, api, s),
            {"il__subject.c": api.harness("subject.c", subject=s)},
            healthy=_steady(alarm)[1],
        )[0]
        for s in subjects(api)
        if not only or s.label.split()[0] in only
    ]
