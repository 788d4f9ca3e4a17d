"""The known-answer test for power-up, with the answers of the cross-checked C."""

import numpy as np

from idiotlight_generator.c.text import literal
from idiotlight_generator.model.answers import Level
from idiotlight_generator.model.rows import codes_of

from ..backends.calls import Op, harness
from ..compiled import Compiled
from .inputs import aimed

_MOST_STEPS = 200


def self_test_header(compiled: Compiled) -> dict[str, str]:
    design, api = compiled.design, compiled.headers.interface
    codes = aimed(design, 2000)
    got = compiled.host.run(Op.READ, codes)
    # The lowest and highest score of each kind of answer: its edges, and the widest arithmetic.
    kinds = got.level * 16 + got.reason
    groups = (np.flatnonzero(kinds == kind) for kind in np.unique(kinds))
    picks = sorted({int(g[pick(got.value[g])]) for g in groups for pick in (np.argmin, np.argmax)})
    cases = [
        (
            codes[:, i].tolist(),
            Level(got.level[i]).name,
            got.gauge[i],
            literal(int(got.value[i]), "int32_t"),
        )
        for i in picks
    ]
    steps = None
    if api.filter:
        faulty = codes_of(design.channels, np.tile(design.problem.fault.mean, (_MOST_STEPS + 1, 1)))
        ops = np.r_[Op.INHIBIT, np.full(_MOST_STEPS, Op.STEP)].astype(np.uint8)
        faulty[:, 0] = 0
        run = compiled.host.run(ops, faulty)
        last = int(run.alarm.argmax()) or _MOST_STEPS
        steps = {
            "row": faulty[:, 1],
            "count": last,
            "level": Level(run.level[last]).name,
            "gauge": run.gauge[last],
        }
    text = harness(
        "harness/self_test.h.j2",
        api,
        cases=cases,
        steps=steps,
        fingerprint=compiled.headers.fingerprint,
    )
    return {f"{api.name}_self_test.h": text}
