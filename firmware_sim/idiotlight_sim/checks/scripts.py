"""Lives of a sensor, as calls: healthy, faulty, hovering, frozen, loose, glitching, restarted."""

import numpy as np

from idiotlight_generator.common.arrays import Bytes, Codes
from idiotlight_generator.model.design import Design
from idiotlight_generator.model.rows import codes_of
from idiotlight_generator.model.timers import MOST_DOUBT

from ..backends.calls import Op
from .inputs import aimed, beyond_bits

_STRETCH = 20
"""A script grows to at most so many times its length, to run long timers to their end."""
_TIMER_RUNS = 12
_SEVERITIES = (0, 0, 0, 0.5, 1, 1, 1.5, 3)
"""How far toward the fault the readings lie."""
_NOISES = (0, 1, 1, 2)
_ODD_SHARE = 0.3
"""Of stretches, those with an odd reading: once, in a burst, throughout, or now and then."""
_EVENTS = {Op.LAMP: 0.5, Op.FIELD: 0.2, Op.ACKNOWLEDGE: 0.15, Op.INHIBIT: 0.05, Op.INIT: 0.1}
_MILLISECONDS = 4096


def script(design: Design, samples: int, seed: int = 0) -> tuple[Bytes, Codes]:
    timing, timers, problem = design.rule.timing, design.timers, design.rule.problem
    assert timing and timers
    rng, fields = np.random.default_rng(seed), 2 * len(design.sensors) + 2
    memory = max(timing.filter.memory(design.rule.main.zero), timing.off_delay, 2)
    spans = [timers.stuck, timers.startup, timers.lamp_test, *(g.patience for g in design.guards)]
    spans = [MOST_DOUBT, *filter(None, spans)]
    samples = int(np.clip(_TIMER_RUNS * max(memory, *spans), samples, _STRETCH * samples))
    odd = aimed(design, 512, seed)
    odd = np.hstack([odd, beyond_bits(design, odd)])
    kinds = [Op.SAMPLE] * 4 + [Op.STEP, Op.STEP_SCREEN] if design.rule.screens else [Op.STEP]
    ops, codes, count = list[Bytes](), list[Codes](), 0
    while count < samples:
        span = memory if rng.random() < 0.85 else rng.choice(spans)
        length, severity = (
            int(min(span * rng.uniform(0.3, 2.5), samples / 4)) + 1,
            rng.choice(_SEVERITIES),
        )
        mean = problem.normal.mean + severity * (problem.fault.mean - problem.normal.mean)
        root = (problem.fault if severity else problem.normal).root * rng.choice(_NOISES)
        part = codes_of(design.sensors, mean + rng.standard_normal((length, len(mean))) @ root.T)
        calls = np.full(length, rng.choice(kinds), np.uint8)
        if rng.random() < _ODD_SHARE:
            at, long = rng.integers(length), rng.choice([1, 1, 2, 4, length, length])
            hit = slice(at, at + long, rng.choice([1, 1, 2, 3]))
            part[:, hit] = odd[:, rng.integers(odd.shape[1]), None]
            calls[hit] = Op.MISSED if rng.random() < _ODD_SHARE else calls[hit]
        event = rng.choice(list(_EVENTS), p=list(_EVENTS.values()))
        arguments = (
            np.arange(fields)
            if event == Op.FIELD
            else rng.integers(_MILLISECONDS if event == Op.LAMP else int(memory), size=1)
        )
        ops += [calls, np.full(len(arguments), event, np.uint8)]
        codes += [part, np.tile(arguments.astype(np.int32), (len(mean), 1))]
        count += length + len(arguments)
    return np.concatenate(ops), np.hstack(codes)
