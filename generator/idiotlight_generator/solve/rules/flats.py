"""How long each sensor may stay on one code before it counts as frozen."""

import math
from collections.abc import Sequence

import numpy as np

from ...common.arrays import Mask
from ...common.errors import InputError
from ...model.dropouts import rests, stays
from ...model.guards import ALWAYS, Flat
from ...model.logged import Logged
from ...model.regions import Region, exactly, inside
from ...model.rows import Rows
from ...model.sensors import Sensor
from ...spec import Spec, units
from ...spec.checks import MAX_TIMER
from ...spec.rules import Names
from ..guards import BOTH_SIDES, rail_of
from .traces import Traces
from .users import any_runs, stopping, users_of

_LOGGED_MARGIN, _FEWEST_SAMPLES = 10, 100
"""By default, a sensor may stay put so many times as long as it did in the healthy logs. Short logs
of a noisy sensor may show no repeat at all, so it may always do so for some samples."""
_SETTING_CHANGES, _SETTING_JUMP = 0.1, 0.1
"""A setting changes in at most this share of the rows, and usually by this share of its span."""


def flats_of(
    spec: Spec, sensors: Sequence[Sensor], logged: Logged | None, traces: Traces | None = None
) -> dict[str, Flat]:
    """With traces of the gates, a sensor's logs count only while a rule that needs it runs."""
    if not (stream := spec.stream):
        return {}
    found, stated = {}, stream.samples(stream.stuck)
    names = Names(spec)
    may_stop, runs = stopping(names), {k: any_runs(v) for k, v in users_of(spec, names).items()}
    for i, sensor in enumerate(sensors):
        context, counts, longest = sensor.name in names.context, runs.get(sensor.name, ALWAYS), 0
        if logged:
            rows = logged.rows
            counted = (
                traces.opened(counts) if traces else [np.ones(len(p), bool) for p in rows.pieces]
            )
            longest = math.ceil(_longest_flat(rows, i, counted) * logged.account.hold)
        is_setting = context and logged and _is_setting(logged.rows, i)
        if sensor.is_switch or is_setting or (context and stated):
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
            resting += _rested_rails(sensor, traces.running(counts) if traces else rows, i)
        if samples:
            found[sensor.name] = Flat(samples, counts, resting)
    return found


def _is_setting(rows: Rows, column: int) -> bool:
    """Whether it is commanded, as a fan's speed is, and so may rightly stay put for ever."""
    runs = [piece.codes[column] for piece in rows.pieces]
    steps = np.concatenate([np.abs(np.diff(run)) for run in runs])
    jumps, span = steps[steps > 0], np.ptp(np.concatenate(runs))
    if len(jumps) > _SETTING_CHANGES * len(steps):
        return False
    return not len(jumps) or bool(np.median(jumps) >= _SETTING_JUMP * span)


def _rested_rails(sensor: Sensor, rows: Rows, column: int) -> Region:
    """A machine that the logs show stopped may stay stopped for far longer than they do."""
    codes = np.concatenate([piece.healthy.codes[column] for piece in rows.pieces])
    rails = ((rail_of(sensor, end),) for end in BOTH_SIDES if len(codes))
    return tuple(box for box in rails if rests(inside((box,), {sensor.name: codes}), len(codes)))


def _longest_flat(rows: Rows, column: int, counted: Sequence[Mask]) -> int:
    """In rows, of those that are counted."""
    longest = 0
    for piece, counts in zip(rows.pieces, counted, strict=True):
        flat = (np.diff(piece.codes[column]) == 0) & ~piece.fault[1:] & ~piece.fault[:-1]
        lengths = stays(flat) if counts.all() else np.bincount(np.cumsum(~flat), flat & counts[1:])
        longest = max(longest, int(lengths.max(initial=0)))
    return longest + 1
