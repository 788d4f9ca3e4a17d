"""The known-answer test for power-up, with the answers of the cross-checked C."""

from collections.abc import Callable

import numpy as np

from idiotlight_generator.c.text import folded, literal
from idiotlight_generator.common.arrays import Codes
from idiotlight_generator.integer import words
from idiotlight_generator.model.alarm import Alarm
from idiotlight_generator.model.answers import Level

from ..backends.calls import Op
from ..backends.host import HostFirmware
from .inputs import aimed
from .synthetic import add_fault, as_codes, healthy

_MOST_STEPS, _MOST_SETTLING = 200, 2000
_MIX = 31
_CODE_MASK = 0xFFFFFF
"""No signal has more bits."""


def self_test_header(alarm: Alarm, host: HostFirmware) -> dict[str, str]:
    api = host.interface

    def arguments(row: Codes) -> str:
        codes = {sensor.name: int(code) for sensor, code in zip(alarm.sensors, row, strict=True)}
        return ", ".join(literal(codes[s.name], words.argument(s)) for s in api.takes.signals)

    inputs = [(words.argument(signal), signal.name) for signal in api.takes.signals]
    context: dict[str, object] = {"cases": [], "held": []}
    if alarm.has_read:
        context["cases"] = _of_readings(alarm, host, arguments)
    if alarm.timers:
        context |= _of_steps(alarm, host, arguments)
    return {f"{api.name}_self_test.h": folded(api.harness("self_test.h", inputs=inputs, **context))}


def _of_steps(
    alarm: Alarm, host: HostFirmware, arguments: Callable[[Codes], str]
) -> dict[str, object]:
    """Healthy readings and then each rule's fault, each held; and a digest of all that came out."""
    length, rows = int(np.clip(alarm.settling, _MOST_STEPS, _MOST_SETTLING)), []
    for check in (None, *alarm.checks):
        readings = healthy(alarm, np.array([[-1.0], [1.0]]) * np.ones(len(alarm.sensors)))
        if check:
            add_fault(check, readings, np.ones(2))
        rows += list(as_codes(alarm, readings).T)
    counts = [length // 2, *[_MOST_STEPS // 2] * len(alarm.checks)]
    pairs = list(zip(rows[::2], rows[1::2], counts, strict=True))
    codes = np.vstack([np.tile([first, second], (count, 1)) for first, second, count in pairs]).T
    state, digest = host.new_state(), 0
    host.resume(state, Op.INHIBIT, 0 * codes[:, :1])
    got = host.tapped(Op.STEP, codes, state=state)
    signals = [output.code_path for output in alarm.outputs]
    columns = [got.answers.level, got.answers.gauge, *(got.taps[n] & _CODE_MASK for n in signals)]
    for number in np.array(columns, np.int64).T.ravel().tolist():
        digest = (digest * _MIX + number) % 2**32
    held = [(arguments(first), arguments(second), count) for first, second, count in pairs]
    return {"held": held, "signals": signals, "digest": digest, "mix": _MIX}


def _of_readings(
    alarm: Alarm, host: HostFirmware, arguments: Callable[[Codes], str]
) -> list[tuple[str, str, int, str]]:
    codes = aimed(alarm, 2000)
    got = host.run(Op.READ, codes)
    # The lowest and highest score of each kind of answer: its edges, and the widest arithmetic.
    kinds = got.level * 16 + got.reason
    groups = (np.flatnonzero(kinds == kind) for kind in np.unique(kinds))
    picks = sorted({int(g[pick(got.value[g])]) for g in groups for pick in (np.argmin, np.argmax)})
    return [
        (
            arguments(codes[:, i]),
            Level(got.level[i]).name,
            got.gauge[i],
            literal(int(got.value[i]), words.I32),
        )
        for i in picks
    ]
