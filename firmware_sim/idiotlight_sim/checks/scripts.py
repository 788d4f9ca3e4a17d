"""Lives of a sensor, as calls: healthy, faulty, hovering, frozen, loose, glitching, restarted."""

from typing import cast

import numpy as np

from idiotlight_generator.common.arrays import Bytes, Codes
from idiotlight_generator.model.derived import Residual
from idiotlight_generator.model.design import Design, Wiring
from idiotlight_generator.model.rows import codes_of
from idiotlight_generator.model.ruleset import RuleSet
from idiotlight_generator.model.timers import MOST_DOUBT
from idiotlight_generator.solve.runner import Integers

from ..backends.calls import Op
from .inputs import aimed, beyond_bits
from .synthetic import add_fault, as_codes, healthy

_STRETCH = 20
"""A script grows to at most so many times its length, to run long timers to their end."""
_TIMER_RUNS, _SHORTEST = 12, 10
_OWN_PACE = 0.85
"""Of stretches, those about as long as a rule takes. The rest are as long as the other timers."""
_SEVERITIES = (0, 0, 0, 0.5, 1, 1, 1.5, 3)
"""How far toward the fault the readings lie."""
_NOISES = (0, 1, 1, 2)
_ODD_SHARE = 0.3
"""Of stretches, those with an odd reading: once, in a burst, throughout, or now and then."""
_LOOSE_SHARE = 0.15
"""Of the others, those in which every other read fails."""
_EVENTS = {Op.LAMP: 10, Op.FIELD: 4, Op.ACKNOWLEDGE: 3, Op.INHIBIT: 1, Op.INIT: 2}
"""How often each follows a stretch."""
_MILLISECONDS = 4096
_SETTLED = 6
"""A rule set is restarted only after so many times what its signals take to be ready."""


def script(design: Wiring, samples: int, seed: int = 0) -> tuple[Bytes, Codes]:
    timers, rng = design.timers, np.random.default_rng(seed)
    assert timers
    life: _Lone | _Several = (
        _Lone(design) if isinstance(design, Design) else _Several(cast(RuleSet, design))
    )
    spans = [timers.stuck, timers.startup, timers.lamp_test, *(g.patience for g in design.guards)]
    spans = [MOST_DOUBT, *filter(None, spans)]
    longest = max(*life.memories, *spans, life.settling)
    samples = int(np.clip(_TIMER_RUNS * longest, samples, _STRETCH * samples))
    odd = aimed(design, 512, seed)
    odd = np.hstack([odd, beyond_bits(design, odd)])
    events = _EVENTS | life.events | ({Op.SAVE: 3} if design.spec.persists else {})
    chances = np.array(list(events.values())) / sum(events.values())
    ops, codes, count, restarted = list[Bytes](), list[Codes](), 0, 0
    while count < samples:
        memory = life.memories[rng.integers(len(life.memories))]
        span = memory if rng.random() < _OWN_PACE else spans[rng.integers(len(spans))]
        length = int(min(span * rng.uniform(0.3, 2.5), samples / 4)) + 1
        part, calls = (
            life.stretch(rng, length),
            np.full(length, life.calls[rng.integers(len(life.calls))], np.uint8),
        )
        if rng.random() < _ODD_SHARE:
            at, long = rng.integers(length), rng.choice([1, 1, 2, 4, length, length])
            hit = slice(at, at + long, rng.choice([1, 1, 2, 3]))
            part[:, hit] = odd[:, rng.integers(odd.shape[1]), None]
            calls[hit] = Op.MISSED if rng.random() < _ODD_SHARE else calls[hit]
        elif rng.random() < _LOOSE_SHARE:
            calls[rng.integers(2) :: 2] = Op.MISSED
        event = Op(rng.choice(np.array(list(events)), p=chances))
        if event in (Op.INIT, Op.INHIBIT, Op.RELEARN):
            early = count - restarted < _SETTLED * life.settling
            event, restarted = (Op.LAMP, restarted) if early else (event, count)
        after, arguments = _event(design, event, int(memory), rng)
        ops += [calls, after]
        codes += [part, np.tile(arguments.astype(np.int32), (len(part), 1))]
        count += length + len(after)
    return np.concatenate(ops), np.hstack(codes)


def healthy_codes(design: Wiring, samples: int) -> Codes:
    """After as many more as its signals take to be ready, within reason."""
    warm_up = min(design.settling, _STRETCH * samples) if isinstance(design, RuleSet) else 0
    noise = np.random.default_rng(0).standard_normal((warm_up + samples, len(design.sensors)))
    if isinstance(design, RuleSet):
        return as_codes(design, healthy(design, noise))
    normal = design.populations[0]
    return codes_of(design.sensors, normal.mean + noise @ normal.root.T)


def _event(
    design: Wiring, event: Op, memory: int, rng: np.random.Generator
) -> tuple[Bytes, Integers]:
    """Its calls, and the argument of each."""
    if event == Op.FIELD:
        arguments = np.arange(2 * len(design.sensors) + 2 + isinstance(design, RuleSet))
    elif event == Op.ENABLE:
        arguments = np.array([rng.choice([int(rng.integers(1 << 16)), 0xFFFF, 0xFFFF])])
    else:
        arguments = rng.integers(memory if event == Op.INHIBIT else _MILLISECONDS, size=1)
    ops = [event] * len(arguments) + [Op.RESTORE] * (event == Op.SAVE)
    ops += [Op.RULES] * isinstance(design, RuleSet)
    return np.array(ops, np.uint8), np.resize(arguments, len(ops))


class _Lone:
    settling = 0

    def __init__(self, design: Design) -> None:
        rule, self._design, self.events = design.rule, design, dict[Op, int]()
        assert rule.timing
        self.memories: list[float] = [
            max(rule.timing.filter.memory(rule.main.zero), rule.timing.off_delay, 2)
        ]
        self.calls = [Op.SAMPLE] * 4 + [Op.STEP, Op.STEP_SCREEN] if rule.screens else [Op.STEP]

    def stretch(self, rng: np.random.Generator, length: int) -> Codes:
        (normal, fault), severity = self._design.populations, rng.choice(_SEVERITIES)
        mean = normal.mean + severity * (fault.mean - normal.mean)
        root = (fault if severity else normal).root * rng.choice(_NOISES)
        return codes_of(
            self._design.sensors, mean + rng.standard_normal((length, len(mean))) @ root.T
        )


class _Several:
    def __init__(self, design: RuleSet) -> None:
        self._design, self.settling, self.calls = design, design.settling, [Op.STEP]
        self.memories: list[float] = [
            max(check.memory, 2 * check.period, _SHORTEST) for check in design.checks
        ]
        learns = any(check.baselines for check in design.checks)
        self.events = {Op.ENABLE: 2} | ({Op.RELEARN: 1} if learns else {})

    def stretch(self, rng: np.random.Generator, length: int) -> Codes:
        design = self._design
        noise = rng.standard_normal((length, len(design.sensors))) * rng.choice(_NOISES)
        moves = {
            each.source.name: np.full(length, rng.uniform(*each.trusted) - design.typical.mean[i])
            for signal in design.signals
            if isinstance(signal, Residual) and rng.random() < _ODD_SHARE
            for each in signal.influences
            for i, sensor in enumerate(design.sensors)
            if sensor is each.source.signal
        }
        readings, check = (
            healthy(design, noise, moves),
            design.checks[rng.integers(len(design.checks))],
        )
        add_fault(check, readings, np.full(length, rng.choice(_SEVERITIES)))
        return as_codes(design, readings)
