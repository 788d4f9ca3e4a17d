"""The known-answer test for power-up, with the answers of the cross-checked C."""

import numpy as np

from idiotlight_generator.c.text import folded, literal
from idiotlight_generator.common.arrays import Codes
from idiotlight_generator.integer import words
from idiotlight_generator.model.answers import Level
from idiotlight_generator.model.design import Design
from idiotlight_generator.model.rows import codes_of

from ..backends.calls import Firmware, Op
from .inputs import aimed

_MOST_STEPS = 200


def self_test_header(design: Design, host: Firmware) -> dict[str, str]:
    api = host.interface

    def arguments(row: Codes) -> str:
        codes = {sensor.name: int(code) for sensor, code in zip(design.sensors, row, strict=True)}
        return ", ".join(literal(codes[s.name], words.argument(s)) for s in api.read.signals)

    codes = aimed(design, 2000)
    got = host.run(Op.READ, codes)
    # The lowest and highest score of each kind of answer: its edges, and the widest arithmetic.
    kinds = got.level * 16 + got.reason
    groups = (np.flatnonzero(kinds == kind) for kind in np.unique(kinds))
    picks = sorted({int(g[pick(got.value[g])]) for g in groups for pick in (np.argmin, np.argmax)})
    cases = [
        (
            arguments(codes[:, i]),
            Level(got.level[i]).name,
            got.gauge[i],
            literal(int(got.value[i]), words.I32),
        )
        for i in picks
    ]
    steps = None
    if api.stateful:
        faulty = codes_of(
            design.sensors, np.tile(design.rule.problem.fault.mean, (_MOST_STEPS + 1, 1))
        )
        faulty[:, 0] = 0
        run = host.run(np.r_[Op.INHIBIT, np.full(_MOST_STEPS, Op.STEP)].astype(np.uint8), faulty)
        last = int(run.alarm.argmax()) or _MOST_STEPS
        steps = {
            "codes": arguments(faulty[:, 1]),
            "count": last,
            "level": Level(run.level[last]).name,
            "gauge": run.gauge[last],
        }
    inputs = [(words.argument(signal), signal.name) for signal in api.read.signals]
    return {
        f"{api.name}_self_test.h": folded(
            api.harness("self_test.h", cases=cases, steps=steps, inputs=inputs)
        )
    }
