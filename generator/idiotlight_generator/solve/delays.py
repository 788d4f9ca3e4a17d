"""Delays, measured by adding the fault to healthy readings at many places and playing the C."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..common.arrays import Floats
from ..model.rows import Piece, codes_of, unrounded
from ..model.signals import Signal
from ..theory.chain import LONGEST
from ..theory.gaussian import Gaussian
from ..theory.series import leaky_sum
from .on_logs import OnLogs
from .over_time import OverTime
from .runner import Integers, Runner

_SAMPLES, _FEWEST_PLACES, _MOST_PLACES = 300_000, 100, 2000
_HORIZONS = (4, 40)
"""A fault is followed for so many times its expected delay; for longer, if some are missed."""
LONGEST_HORIZON = 100_000
_LEAST_CAUGHT = 0.99


@dataclass(frozen=True)
class Detection:
    mean: float
    """Of the faults that are caught."""
    p99: float
    caught: float = 1.0
    """Their share."""

    def times(self, factor: float) -> Detection:
        """In other samples."""
        mean, p99 = (min(each * factor, LONGEST) for each in (self.mean, self.p99))
        return Detection(mean, p99, self.caught)


def injected(model: OverTime, runner: Runner, rho: float) -> Detection:
    design, rng = runner.design, np.random.default_rng(0)
    assert design.timing
    course, (normal, fault) = design.problem.course, design.worst
    expected = model.to_detect(design.timing.filter)
    found = Detection(expected + course.over, math.log(100) * expected + course.over)
    for horizon in _HORIZONS:
        if (length := math.ceil(horizon * expected) + 2 * course.over) > LONGEST_HORIZON:
            break
        places = places_for(length)
        healthy = _healthy(model, rho, rng, places, length)
        share = (course.at(np.arange(1.0, length + 1)) / course.peak)[:, None]
        # The worst unit for a delay is the one that reads low throughout.
        before = (
            healthy
            + (fault.mean - design.problem.fault.mean)
            - (normal.mean - design.problem.normal.mean)
        )
        readings = before + share * (normal.onto(fault, healthy) - before)
        codes = codes_of(design.problem.signals, readings.reshape(places * length, -1))
        found = detection(runner.first_alarms(codes, length), length)
        if found.caught == 1:
            break
    return found


def places_for(length: int) -> int:
    """At how many places a fault is added, if it is followed for so many samples."""
    return int(np.clip(_SAMPLES // length, _FEWEST_PLACES, _MOST_PLACES))


def detection(waits: Integers, length: int) -> Detection:
    """From the samples that each fault took, or 0 if it was not caught within `length`."""
    caught = waits[waits > 0]
    if len(caught) >= _LEAST_CAUGHT * len(waits):
        late = np.where(waits > 0, waits, length)
        return Detection(float(late.mean()), float(np.quantile(late, 0.99, method="higher")))
    mean = float(caught.mean()) if caught.size else LONGEST
    return Detection(mean, LONGEST, len(caught) / len(waits))


def _healthy(
    model: OverTime, rho: float, rng: np.random.Generator, places: int, length: int
) -> Floats:
    if isinstance(model, OnLogs):
        return logged_stretches(model.healthy.runs, model.problem.signals, rng, places, length)
    return noise_stretches(model.untimed.worst[0], rho, rng, places, length)


def noise_stretches(
    normal: Gaussian, rho: float, rng: np.random.Generator, places: int, length: int
) -> Floats:
    """Readings by place, sample and signal."""
    noise = rng.standard_normal((length, places, len(normal.mean)))
    noise[1:] *= math.sqrt(1 - rho * rho)
    return np.asarray(normal.mean + leaky_sum(noise, rho).swapaxes(0, 1) @ normal.root.T)


def logged_stretches(
    runs: Sequence[Piece],
    signals: Sequence[Signal],
    rng: np.random.Generator,
    places: int,
    length: int,
) -> Floats:
    """The same, from logs. A run is mirrored where it is too short."""
    sizes = np.array(list(map(len, runs)))
    parts = []
    for run, count in zip(runs, rng.multinomial(places, sizes / sizes.sum()), strict=True):
        rows = rng.integers(len(run), size=(count, 1)) + (np.arange(length) / run.hold).astype(int)
        rows %= 2 * len(run)
        parts.append(run.codes[:, np.minimum(rows, 2 * len(run) - 1 - rows).ravel()])
    return unrounded(signals, np.hstack(parts), rng).reshape(places, length, -1)
