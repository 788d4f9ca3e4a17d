"""The known-answer test for power-up, with the answers of the cross-checked C."""

from collections.abc import Callable

import numpy as np

from idiotlight_generator.c.text import folded, literal
from idiotlight_generator.common.arrays import Codes
from idiotlight_generator.integer import words
from idiotlight_generator.model.answers import Level
from idiotlight_generator.model.design import Design
from idiotlight_generator.model.rows import codes_of
from idiotlight_generator.model.ruleset import RuleSet

from ..backends.calls import Op
from ..backends.host import HostFirmware
from .inputs import aimed
from .synthetic import add_fault, as_codes, healthy

_MOST_STEPS, _MOST_SETTLING = 200, 2000
_MIX = 31


def self_test_header(design: Design | RuleSet, host: HostFirmware) -> dict[str, str]:
    api = host.interface

    def arguments(row: Codes) -> str:
        codes = {sensor.name: int(code) for sensor, code in zip(design.sensors, row, strict=True)}
        return ", ".join(literal(codes[s.name], words.argument(s)) for s in api.takes.signals)

    inputs = [(words.argument(signal), signal.name) for signal in api.takes.signals]
    context = (_of_readings if isinstance(design, Design) else _of_steps)(design, host, arguments)  # type: ignore[arg-type]
    return {f"{api.name}_self_test.h": folded(api.harness("self_test.h", inputs=inputs, **context))}


def _of_steps(
    design: RuleSet, host: HostFirmware, arguments: Callable[[Codes], str]
) -> dict[str, object]:
    """Healthy readings and then each rule's fault, each held; and a digest of all that came out."""
    length, rows = int(np.clip(design.settling, _MOST_STEPS, _MOST_SETTLING)), []
    for check in (None, *design.checks):
        readings = healthy(design, np.array([[-1.0], [1.0]]) * np.ones(len(design.sensors)))
        if check:
            add_fault(check, readings, np.ones(2))
        rows += list(as_codes(design, readings).T)
    counts = [length // 2, *[_MOST_STEPS // 2] * len(design.checks)]
    pairs = list(zip(rows[::2], rows[1::2], counts, strict=True))
    codes = np.vstack([np.tile([first, second], (count, 1)) for first, second, count in pairs]).T
    got, digest = host.tapped(Op.STEP, codes), 0
    signals = [f"signal.{signal.name}.code" for signal in design.signals]
    columns = [got.answers.level, got.answers.gauge, *(got.taps[name] for name in signals)]
    for number in np.array(columns, np.int64).T.ravel().tolist():
        digest = (digest * _MIX + number) % 2**32
    held = [(arguments(first), arguments(second), count) for first, second, count in pairs]
    return {"held": held, "signals": signals, "digest": digest, "mix": _MIX}


def _of_readings(
    design: Design, host: HostFirmware, arguments: Callable[[Codes], str]
) -> dict[str, object]:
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
    if design.timers:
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
    return {"cases": cases, "steps": steps}
