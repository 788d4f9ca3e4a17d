"""One fault at many places: how soon it shows, and at what level."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from idiotlight_generator.common.arrays import Mask
from idiotlight_generator.model.alarm import Rule
from idiotlight_generator.model.answers import Level

from .rig import LONGEST, Fault, Place, Rig, Run

_SAMPLES, _FEWEST_PLACES = 400_000, 12
"""A fault is tried at no further place once it has taken so many samples, and had so many."""
_PRECISION, _MORE_PLACES = 0.05, 4
"""Until the standard error of the mean time is this share of it, up to so many times the places
that were asked for are tried."""
_FIRST_LENGTH, _GROWTH = 64, 4
"""Most faults show early, so a run is short, and made so many times longer if it must be."""
MOST_SAMPLES = 50_000_000
"""For which any fault is followed."""


@dataclass(frozen=True, eq=False)
class Attempt:
    place: Place
    samples: int
    """In which its rule ran, until it showed; or else for as long as it was followed."""
    shown: bool
    level: Level
    """When it showed; or else in the end."""
    cut_short: bool = False
    """Whether it was given up early, at the end of its log."""


def attempts(
    rig: Rig,
    fault: Fault,
    shows: Callable[[Run], Mask],
    horizon: float,
    places: int,
    *,
    from_start: bool = False,
) -> list[Attempt]:
    """With `from_start`, the fault is there when `init` is called."""
    found, spent, length = list[Attempt](), 0, _FIRST_LENGTH
    for place in rig.places(places * _MORE_PLACES):
        if len(found) % places == 0 and found and _is_precise(found):
            break
        if spent > _SAMPLES * (1 if len(found) >= _FEWEST_PLACES else _FEWEST_PLACES):
            break
        place = replace(place, state=rig.fresh) if from_start else place
        most = int(min(horizon, place.room, MOST_SAMPLES))
        while True:
            run = rig.run(place, fault, followed := min(length, most, LONGEST))
            if shows(run).any() or length >= min(most, LONGEST):
                break
            length *= _GROWTH
        before = 0
        while not shows(run).any() and followed < most:
            before, run = before + int(run.running.sum()), rig.prolonged(run)
            followed += len(run.running)
        hits = shows(run)
        end = int(hits.argmax()) if hits.any() else len(hits) - 1
        samples = before + int(run.running[: end + 1].sum())
        level = Level(run.tapped.answers.level[end])
        cut_short = not hits.any() and samples < horizon / 2
        found.append(Attempt(place, max(samples, 1), bool(hits.any()), level, cut_short))
        spent += followed
    return found


def _is_precise(found: Sequence[Attempt]) -> bool:
    times = np.array([each.samples for each in found if each.shown])
    return not times.size or bool(times.std() <= _PRECISION * times.mean() * math.sqrt(times.size))


def samples_to_go_out(
    rig: Rig, rule: Rule, fault: Fault, until: int, patience: float, places: int
) -> float | None:
    """On average, after a fault of `until` samples. It gives up just past `patience`."""
    length, waits = int(until + patience + 2), list[int]()
    for place in rig.places(min(places, LONGEST // length)):
        run = rig.run(place, fault, length)
        on = run.active(rule.bit)[until - 1 :]
        if on[0] and length <= place.room and run.running[until:].all():
            waits.append(int(on.argmin()) or len(on))
    return sum(waits) / len(waits) if waits else None
