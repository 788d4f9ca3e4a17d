"""How long each sensor may stay on one code before it counts as frozen."""

import math
from collections.abc import Sequence

import numpy as np

from ...common.errors import InputError
from ...model.dropouts import rests, stays
from ...model.guards import ALWAYS, Flat
from ...model.logged import Logged
from ...model.regions import Region, exactly, inside
from ...model.sensors import Sensor
from ...spec import Spec, units
from ...spec.checks import MAX_TIMER
from ...spec.rules import Names
from ..guards import BOTH_SIDES, rail_of
from .users import any_runs, stopping, users_of

_LOGGED_MARGIN, _FEWEST_SAMPLES = 10, 100
"""By default, a sensor may stay put so many times as long as it did in the healthy logs. Short logs
of a noisy sensor may show no repeat at all, so it may always do so for some samples."""


def flats_of(spec: Spec, sensors: Sequence[Sensor], logged: Logged | None) -> dict[str, Flat]:
    if not (stream := spec.stream):
        return {}
    found, stated = {}, stream.samples(stream.stuck)
    names = Names(spec)
    may_stop, runs = stopping(names), {k: any_runs(v) for k, v in users_of(spec, names).items()}
    for i, sensor in enumerate(sensors):
        context, longest = sensor.name in names.context, _longest_flat(logged, i) if logged else 0
        if sensor.is_switch or (context and stated):
            continue
        if 0 < stated < longest:
            raise InputError(
                f"stream.stuck is {stated} samples, but {sensor.name} stays on one code for "
                f"{longest} samples ({units.spoken(longest / stream.sample_rate)}) in the healthy "
                "logs; make it longer, or remove it"
            )
        samples = stated
        if logged and stream.stuck is None:
            samples = min(max(_LOGGED_MARGIN * longest, _FEWEST_SAMPLES), MAX_TIMER)
        stops = sensor.name in may_stop and sensor.bounds[0] <= 0 <= sensor.bounds[1]
        resting: Region = (exactly(sensor, int(sensor.code([0])[0]), "resting"),) if stops else ()
        if logged and not stated:
            resting += _rested_rails(sensor, logged, i)
        if samples:
            found[sensor.name] = Flat(samples, runs.get(sensor.name, ALWAYS), resting)
    return found


def _rested_rails(sensor: Sensor, logged: Logged, column: int) -> Region:
    """A machine that the logs show stopped may stay stopped for far longer than they do."""
    codes = {sensor.name: np.concatenate([p.healthy.codes[column] for p in logged.rows.pieces])}
    rails = ((rail_of(sensor, end),) for end in BOTH_SIDES)
    return tuple(box for box in rails if rests(inside((box,), codes), len(codes[sensor.name])))


def _longest_flat(logged: Logged, column: int) -> int:
    """In the device's samples."""
    flat = (
        (np.diff(piece.codes[column]) == 0) & ~piece.fault[1:] & ~piece.fault[:-1]
        for piece in logged.rows.pieces
    )
    rows = max(int(stays(each).max(initial=0)) for each in flat) + 1
    return math.ceil(rows * logged.account.hold)
