"""Delays of the whole alarm, with the fault added to the sensors' logged readings.

The solver adds a fault to the signal that a check watches. A rate or an RMS takes time to show one,
and only a run from the raw readings counts that time.
"""

import math
from collections.abc import Callable, Mapping

import numpy as np

from idiotlight_generator.model.alarm import Check, Rule
from idiotlight_generator.model.rows import Piece, Rows
from idiotlight_generator.solve.delays import Detection, detection, logged_stretches
from idiotlight_generator.solve.rules.traces import Trace
from idiotlight_generator.solve.runner import Player

from ..checks.synthetic import add_fault, as_codes

_SAMPLES, _FEWEST_PLACES, _MOST_PLACES = 2_000_000, 10, 300
_HORIZON = 2
"""A fault is followed for so many times what its signals and its filter should need."""


def raw_delay(
    compiled: Player,
    traces: Callable[[Piece], Mapping[str, Trace]],
    rule: Rule,
    check: Check,
    logs: Rows,
    on_signal: Detection,
) -> Detection:
    """In the check's own samples, as `on_signal` is. Time in which its rule does not run, and
    places where it was already on, do not count."""
    assert check.design
    alarm, rng = compiled.alarm, np.random.default_rng(0)
    lineage = {each.derived for source in check.inputs for each in source.lineage()}
    shows_within = sum(signal.settling + signal.response for signal in lineage if signal)
    horizon = math.ceil(_HORIZON * (shows_within + on_signal.p99 * check.period))
    length = alarm.settling + check.period + horizon
    places = int(np.clip(_SAMPLES // length, _FEWEST_PLACES, _MOST_PLACES))
    runs = [run for piece in logs.pieces if len(run := piece.healthy)]
    growing = (check.design.problem.course.over - 1) * check.period + 1
    waits = []
    for _ in range(places):
        (stretch,) = logged_stretches(runs, alarm.sensors, rng, 1, length)
        readings = {sensor.name: stretch[:, i] for i, sensor in enumerate(alarm.sensors)}
        start = alarm.settling + int(rng.integers(check.period))
        add_fault(check, readings, np.clip((np.arange(length) - start + 1) / growing, 0, 1))
        piece = Piece(as_codes(alarm, readings), np.zeros(length, bool))
        on = compiled.play(piece).value & rule.bit != 0
        running = traces(piece)[rule.gate][0] != 0 if rule.gate else np.ones(length, bool)
        if on[:start].any():
            continue
        if on.any():
            waits.append(int(running[start : on.argmax() + 1].sum()))
        elif running[start:].sum() >= horizon / _HORIZON:
            waits.append(0)
    if not waits:
        return on_signal
    return detection(np.array(waits), horizon).times(1 / check.period)
