"""The headers on an emulated core, and what each of their functions costs there."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from idiotlight_generator.c.headers import Headers, Interface
from idiotlight_generator.common.arrays import Bytes, Codes
from idiotlight_generator.model.design import Design

from ..checks.inputs import aimed, beyond_bits
from ..checks.sequences import script
from .calls import Answers, FunctionCost, Op, harness, requests
from .emulators import Trace, emulate
from .images import Core, Image, cross_compile


@dataclass(frozen=True)
class Subject:
    """A function to time, and the op whose requests go to it."""

    label: str
    op: Op
    result: str
    parameters: str
    arguments: str
    body: str
    field: str
    name: str = "il__subject"


class CoreFirmware:
    def __init__(self, core: Core, headers: Headers) -> None:
        self.interface, self._core = headers.interface, core
        self._image = _driver(core, headers, None, {})
        self.state_bytes = self._image.sizes["il__state_size"] if self.interface.filter else 0

    def run(self, ops: Op | Bytes, codes: Codes) -> Answers:
        return emulate(self._core, self._image, requests(self.interface, ops, codes)).answers

    def close(self) -> None:
        """An emulator lives for one run."""


def _driver(
    core: Core,
    headers: Headers,
    subject: Subject | None,
    more: Mapping[str, str],
    flags: Sequence[str] = (),
) -> Image:
    source = harness("harness/core.c.j2", headers.interface, subject=subject)
    entry = None if core.name == "avr" else "il__batch"
    flags = ["-Wl,-u,il__state_size", *flags]
    return cross_compile(core, {**headers.files, **more, "il__core.c": source}, entry, flags)


def subjects(api: Interface) -> list[Subject]:
    name, reading = api.name, f"{api.name}_reading_t"

    def subject(function: str, op: Op, sensors: list[int], result: str = reading) -> Subject:
        state = [(f"{name}_state_t *", "state", "&il__state")] * (op in (Op.STEP, Op.STEP_SCREEN))
        given = state + [
            (api.types[i], api.arguments[i], f"({api.types[i]})codes[{i}]") for i in sensors
        ]
        return Subject(
            function,
            op,
            result,
            ", ".join(f"{ctype} {parameter}" for ctype, parameter, _ in given),
            ", ".join(argument for *_, argument in given),
            f"{name}_{function}({', '.join(parameter for _, parameter, _ in given)})",
            "reading" if result == reading else "value",
        )

    rule = subject("score", Op.DECIDE, api.passed(), "int")
    found = [
        replace(
            rule, label="score >= ALARM_SCORE", body=f"{rule.body} >= {name.upper()}_ALARM_SCORE"
        ),
        subject("read", Op.READ, api.passed()),
        *[subject("screen", Op.SCREEN, [0])] * api.triage,
        *[subject("step", Op.STEP, api.passed())] * bool(api.filter),
        *[subject("step_screen", Op.STEP_SCREEN, [0])] * bool(api.filter and api.triage),
    ]
    return found + [
        subject(f"{s}_value", Op.VALUE, [i], "int32_t") for i, s in enumerate(api.sensors)
    ]


def time_function(
    core: Core,
    headers: Headers,
    subject: Subject,
    table: Codes,
    sources: Mapping[str, str],
    flags: Sequence[str] = (),
) -> tuple[FunctionCost, Trace]:
    """`sources` define the subject. Flash is all that it needs, library routines included."""
    trace = emulate(core, _driver(core, headers, subject, sources, flags), table, subject.name)
    flash = cross_compile(core, {**headers.files, **sources}, subject.name, flags).flash
    costs = trace.costs
    return FunctionCost(
        subject.label, core.unit, float(costs.mean()), int(costs.max()), flash, trace.stack
    ), trace


def profile(
    core: Core, design: Design, headers: Headers, only: Sequence[str] = ()
) -> list[FunctionCost]:
    """Worst cases hide in the guards, so the inputs come from the whole range."""
    api, codes = headers.interface, aimed(design, 1000)
    found = []
    for subject in subjects(api):
        if only and subject.label.split()[0] not in only:
            continue
        if subject.op in (Op.STEP, Op.STEP_SCREEN):
            lives = script(design, 3000)
            table = requests(
                api, np.where(lives.ops == Op.SAMPLE, subject.op, lives.ops), lives.codes
            )
        else:
            guarded = subject.op != Op.DECIDE
            table = requests(
                api,
                subject.op,
                np.hstack([codes, beyond_bits(design, codes)]) if guarded else codes,
            )
        source = harness("harness/subject.c.j2", api, subject=subject)
        found.append(time_function(core, headers, subject, table, {"il__subject.c": source})[0])
    return found
