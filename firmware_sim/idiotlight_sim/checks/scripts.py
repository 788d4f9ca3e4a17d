"""Lives of a sensor, as calls: healthy, faulty, hovering, frozen, loose, glitching, restarted."""

import numpy as np

from idiotlight_generator.common.arrays import Bytes, Codes
from idiotlight_generator.model.alarm import Alarm, Check
from idiotlight_generator.model.timers import MOST_PENALTY
from idiotlight_generator.solve.runner import Integers

from ..backends.calls import Op
from .inputs import aimed, beyond_bits
from .stories import stories
from .synthetic import add_fault, add_fault_noise, as_codes, healthy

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
_EVENTS = {
    Op.LAMP: 10,
    Op.FIELD: 4,
    Op.ACKNOWLEDGE: 3,
    Op.SAVE: 3,
    Op.INIT: 2,
    Op.ENABLE: 2,
    Op.INHIBIT: 1,
    Op.RELEARN: 1,
}
"""How often each follows a stretch."""
_MILLISECONDS = 4096
_SETTLED = 6
"""An alarm is restarted only after so many times what its signals take to be ready."""


def script(alarm: Alarm, samples: int, seed: int = 0) -> tuple[Bytes, Codes]:
    timers, rng = alarm.timers, np.random.default_rng(seed)
    assert timers
    memories = [max(check.memory, 2 * check.period, _SHORTEST) for check in alarm.checks]
    # A timer too long to run many times would make the script a few huge stretches. It runs once.
    too_long = _STRETCH * samples / _TIMER_RUNS
    slow = [c for c in alarm.checks if c.inputs and too_long < c.memory < _STRETCH * samples]
    memories = [memory for memory in memories if memory <= too_long] or [_SHORTEST]
    steps = [Op.SAMPLE] * 4 + [Op.STEP, Op.STEP_SCREEN] if alarm.screen else [Op.STEP]
    spans = [timers.startup, timers.lamp_test, *(guard.patience for guard in alarm.guards)]
    spans += {flat.samples for flat in alarm.flats.values()}
    spans = [MOST_PENALTY, *filter(None, spans)]
    longest = max(*memories, *spans, alarm.settling)
    samples = int(np.clip(_TIMER_RUNS * longest, samples, _STRETCH * samples))
    odd = aimed(alarm, 512, seed)
    odd = np.hstack([odd, beyond_bits(alarm, odd)])
    possible = {Op.SAVE: alarm.persists, Op.RELEARN: any(c.baselines for c in alarm.checks)}
    events = {event: weight for event, weight in _EVENTS.items() if possible.get(event, True)}
    chances = np.array(list(events.values())) / sum(events.values())
    ops, codes, count, restarted = list[Bytes](), list[Codes](), 0, 0
    while count < samples:
        memory = memories[rng.integers(len(memories))]
        span = memory if rng.random() < _OWN_PACE else spans[rng.integers(len(spans))]
        length = int(min(span * rng.uniform(0.3, 2.5), samples / 4)) + 1
        part, calls = (
            _stretch(alarm, rng, length),
            np.full(length, steps[rng.integers(len(steps))], np.uint8),
        )
        if rng.random() < _ODD_SHARE:
            at, long = rng.integers(length), rng.choice([1, 1, 2, 4, length, length])
            hit = slice(at, at + long, rng.choice([1, 1, 2, 3]))
            part[:, hit] = odd[:, rng.integers(odd.shape[1]), None]
            calls[hit] = Op.MISSED if rng.random() < _ODD_SHARE else calls[hit]
        elif rng.random() < _LOOSE_SHARE:
            calls[rng.integers(2) :: 2] = Op.MISSED
        event = Op(int(rng.choice(np.array(list(events)), p=chances)))
        if event in (Op.INIT, Op.INHIBIT, Op.RELEARN):
            early = count - restarted < _SETTLED * alarm.settling
            event, restarted = (Op.LAMP, restarted) if early else (event, count)
        after, arguments = _event(alarm, event, int(memory), rng)
        ops += [calls, after]
        codes += [part, np.tile(arguments.astype(np.int32), (len(part), 1))]
        count += length + len(after)
    aimed_at = [*stories(alarm, samples // 2, rng), _breakages(alarm, odd, samples // 2)]
    if slow:
        aimed_at.append(_to_its_end(alarm, slow[rng.integers(len(slow))], rng))
    for calls, part in (*aimed_at, _lamp_test(alarm, samples)):
        ops.append(calls)
        codes.append(part)
    return np.concatenate(ops), np.hstack(codes)


def _to_its_end(alarm: Alarm, check: Check, rng: np.random.Generator) -> tuple[Bytes, Codes]:
    """From a fresh start, a fault that lasts until the check has tripped."""
    share = np.repeat([1.0, 0.0], [int(check.memory) + alarm.settling + _SHORTEST, _SHORTEST])
    readings = healthy(alarm, rng.standard_normal((len(share), len(alarm.sensors))))
    add_fault(check, readings, share)
    return np.array([Op.INIT, *[Op.STEP] * (len(share) - 1)], np.uint8), as_codes(alarm, readings)


def _breakages(alarm: Alarm, odd: Codes, most: int) -> tuple[Bytes, Codes]:
    """Each sensor dead at each rail, and frozen; then each odd reading. With many sensors, the
    random stretches would miss some."""
    parts, wanted = [], len(alarm.sensors) * 3
    for i, guard in enumerate(alarm.guards):
        holds = [(rail.bound.first, guard.patience) for rail in guard.rails]
        holds.append((int(healthy_codes(alarm, 1)[i, 0]), alarm.stuck(guard.sensor)))
        for code, length in holds:
            if 0 < length < _STRETCH * most / wanted:
                parts.append(healthy_codes(alarm, length + _SHORTEST)[:, -length - _SHORTEST :])
                parts[-1][i] = np.where(np.arange(length + _SHORTEST) == 2, parts[-1][i], code)
    codes = np.hstack([*parts, odd])
    return np.full(codes.shape[1], Op.STEP, np.uint8), codes


def _lamp_test(alarm: Alarm, most: int) -> tuple[Bytes, Codes]:
    """A fresh start, and a look at the lamp on either side of its test's last sample."""
    assert alarm.timers
    before = min(max(alarm.timers.lamp_test - 1, 0), most)
    ops = np.array([Op.INIT, *[Op.STEP] * before, *[Op.LAMP, Op.STEP] * 3], np.uint8)
    codes = healthy_codes(alarm, len(ops))[:, -len(ops) :]
    return ops, np.where(ops == Op.STEP, codes, _MILLISECONDS - 1).astype(np.int32)


def without_init(alarm: Alarm) -> tuple[Bytes, Codes]:
    ops = np.array([Op.WIPE, Op.STEP, Op.STEP], np.uint8)
    return ops, healthy_codes(alarm, len(ops))[:, : len(ops)]


def healthy_codes(alarm: Alarm, samples: int) -> Codes:
    """After as many more as its signals take to be ready, within reason."""
    warm_up = min(alarm.settling, _STRETCH * samples)
    noise = np.random.default_rng(0).standard_normal((warm_up + samples, len(alarm.sensors)))
    return as_codes(alarm, healthy(alarm, noise))


def _event(
    alarm: Alarm, event: Op, memory: int, rng: np.random.Generator
) -> tuple[Bytes, Integers]:
    """Its calls, and the argument of each."""
    if event == Op.FIELD:
        arguments = np.arange(2 * len(alarm.sensors) + 4)
    elif event == Op.ENABLE:
        arguments = np.array([rng.choice([int(rng.integers(1 << 16)), 0xFFFF, 0xFFFF])])
    else:
        arguments = rng.integers(memory if event == Op.INHIBIT else _MILLISECONDS, size=1)
    ops = [event] * len(arguments) + ([Op.RESTORE, Op.RULES] if event == Op.SAVE else [Op.RULES])
    return np.array(ops, np.uint8), np.resize(arguments, len(ops))


def _stretch(alarm: Alarm, rng: np.random.Generator, length: int) -> Codes:
    """Readings some way toward one check's fault, perhaps under other conditions."""
    noise = rng.standard_normal((length, len(alarm.sensors))) * rng.choice(_NOISES)
    moves = {
        name: np.full(length, rng.uniform(*trusted) - alarm.typical.mean[i])
        for signal in alarm.signals
        if signal.trusted_context and rng.random() < _ODD_SHARE
        for name, trusted in signal.trusted_context.items()
        for i, sensor in enumerate(alarm.sensors)
        if sensor.name == name
    }
    readings, checks = healthy(alarm, noise, moves), [c for c in alarm.checks if c.inputs]
    check, share = checks[rng.integers(len(checks))], np.full(length, rng.choice(_SEVERITIES))
    add_fault_noise(check, readings, np.minimum(share, 1))
    add_fault(check, readings, share)
    return as_codes(alarm, readings)
