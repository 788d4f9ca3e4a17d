"""Which steady readings light the lamp, and how soon, found by holding them in the compiled C."""

import math
from dataclasses import dataclass

import numpy as np

from ..common.arrays import Floats
from ..model.alarm import Alarm
from ..model.design import Design
from ..model.rows import Piece, codes_of, values_of
from ..model.stages import Distance
from .runner import Player, Runner

PATIENCE = 1_000_000
"""Samples for which a reading is held, beyond the filter's own length."""
_STOPS = 8
"""Readings tried on the way to the fault, and as many beyond it, before the edge is narrowed."""
_HALVINGS = 30


@dataclass(frozen=True, eq=False)
class Onset:
    """Along one way out from normal."""

    reading: Floats
    """The first that lights the lamp."""
    toward: Floats


def in_readings(design: Design, onset: Onset, score: float) -> Floats:
    """How far readings move on this way out, near the onset, for their score to rise by so much."""
    form = design.main.score
    if isinstance(form, Distance):
        i = design.problem.signals.index(form.signal)
        slope = (2 - form.straight) * abs(onset.toward[i]) / form.signal.step(onset.reading[i])
    else:
        slope = float(form.form.gradient(onset.reading) @ onset.toward)
    return onset.toward * (score / slope if slope > 0 else 0.0)


def patience(alarm: Alarm) -> int:
    """For how many samples a reading is held before it is taken to leave the light dark."""
    return PATIENCE + alarm.settling + math.ceil(max(check.memory for check in alarm.checks))


def samples_to_light(runner: Player, reading: Floats) -> int:
    """0 if it stays dark."""
    codes = codes_of(runner.alarm.sensors, reading[None])
    if not runner.alarm.timers:
        return int(runner.play(Piece(codes, np.zeros(1, bool))).alarm[0])
    return int(runner.hold(codes, patience(runner.alarm))[0])


def onsets(runner: Runner) -> list[Onset]:
    """Toward the fault; and for a lone signal with no side, the other way too."""
    problem, solution = runner.design.problem, runner.design.solution
    toward = (problem.fault.mean - problem.normal.mean) * np.isin(
        range(len(problem.signals)), solution.recipe.active
    )
    ways = [toward] if toward.any() else []
    if len(solution.recipe.active) == 1 and not solution.lone_side:
        spread = problem.fault.sigma * (np.arange(len(toward)) == solution.recipe.active[0])
        ways = [spread, -spread]
    return [onset for way in ways if (onset := onset_along(runner, problem.normal.mean, way))]


def onset_along(runner: Player, start: Floats, toward: Floats) -> Onset | None:
    signals = runner.alarm.sensors
    ends = [
        (s.bounds[int(way > 0)] - at) / way
        for s, at, way in zip(signals, start, toward, strict=True)
        if way
    ]
    stops = np.r_[np.linspace(0, 1, _STOPS + 1), np.geomspace(1, max(min(ends), 1), _STOPS + 1)]
    dark, lit = 0.0, next((t for t in stops if samples_to_light(runner, start + t * toward)), None)
    if lit is None:
        return None
    for _ in range(_HALVINGS):
        middle = (dark + lit) / 2
        dark, lit = (
            (dark, middle) if samples_to_light(runner, start + middle * toward) else (middle, lit)
        )
    return Onset(values_of(signals, codes_of(signals, start + lit * toward[None]))[0], toward)
