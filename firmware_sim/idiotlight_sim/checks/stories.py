"""One fault from its start to its end, with each pause and acknowledgement that could hide it.

Random calls seldom meet a timer halfway, or an alarm whose rule has stopped.
"""

import math
from collections.abc import Iterator
from itertools import cycle

import numpy as np

from idiotlight_generator.common.arrays import Bytes, Codes
from idiotlight_generator.model.alarm import Alarm, Check, Rule

from ..backends.calls import Op
from .synthetic import add_fault, as_codes, healthy, set_running

_PAUSE = 3
"""Samples of what a check watches."""
_GROSS = 1.5
"""Times the fault that the rule is for."""


def stories(alarm: Alarm, samples: int, rng: np.random.Generator) -> Iterator[tuple[Bytes, Codes]]:
    """For each rule in turn, as long as they fit into so many samples."""
    rules = [rule for rule in alarm.rules if rule.optional]
    rules = [r for r in rules if _length(alarm, r.checks[0]) < samples / len(rules)]
    for rule in cycle(rules):
        check = rule.checks[rng.integers(len(rule.checks))]
        if (samples := samples - _length(alarm, check)) < 0:
            return
        yield _story(alarm, rule, check, rng)


def _memory(check: Check) -> int:
    return math.ceil(check.memory) + check.period


def _length(alarm: Alarm, check: Check) -> int:
    """At most, and about."""
    return 3 * alarm.settling + 9 * _memory(check) + 6 * _PAUSE * check.period


def _story(alarm: Alarm, rule: Rule, check: Check, rng: np.random.Generator) -> tuple[Bytes, Codes]:
    # Its calls may come at any point of a window.
    memory, settling = _memory(check), alarm.settling + 1 + int(rng.integers(check.period))
    early = math.ceil((memory / check.period) ** rng.uniform(0.1, 1)) * check.period
    pause = _PAUSE * check.period
    first_pause = int(rng.choice([0, pause]))
    dropout = [(Op.MISSED, 0)] * check.period
    saving = [(Op.SAVE, 0), (Op.RESTORE, 0)] if alarm.persists else []
    # Each part has how far the fault has come, whether the rule's `when` holds, and calls before.
    parts = [
        (np.zeros(settling), True, [(Op.INIT, 0)]),
        (np.full(early, rng.uniform(0.4, _GROSS)), True, []),
        (np.full(settling + memory, _GROSS), True, [*dropout, (Op.INHIBIT, first_pause)]),
        (np.full(1, _GROSS), True, [(Op.INHIBIT, pause), *saving]),
        (np.full(settling + memory + pause, _GROSS), True, [(Op.ACKNOWLEDGE, 0)]),
        (np.linspace(_GROSS, 0, 3 * memory), True, []),
        (np.linspace(0, 1, memory) ** 2 * rng.uniform(size=memory), True, []),
        (np.full(2 * memory, _GROSS), True, []),
        (np.full(pause, _GROSS), False, []),
        (np.full(pause, _GROSS), False, [(Op.ACKNOWLEDGE, 0)]),
        (np.full(pause, _GROSS), True, [(Op.ENABLE, 0), *saving]),
    ]
    shares, runs, calls = zip(*parts, strict=True)
    lengths = list(map(len, shares))
    readings = healthy(alarm, rng.standard_normal((sum(lengths), len(alarm.sensors))))
    set_running(alarm, rule, readings, np.repeat(runs, lengths))
    add_fault(check, readings, np.concatenate(shares))
    places = np.repeat(np.cumsum([0, *lengths[:-1]]), list(map(len, calls)))
    ops, arguments = np.array([call for own in calls for call in own]).T
    steps = np.full(sum(lengths), Op.STEP, np.uint8)
    return np.insert(steps, places, ops), np.insert(as_codes(alarm, readings), places, arguments, 1)
