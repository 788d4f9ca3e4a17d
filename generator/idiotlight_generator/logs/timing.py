"""From a clock's cells to seconds: their order, their unit, and what had to be guessed."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
lazy import polars as pl

from ..common.arrays import Floats, Mask
from ..common.errors import InputError
from .cells import NO_READING
from .columns import Column, readings
from .dates import DAY, HOUR, read_clocks, read_dates
from .times import MOST, SECONDS, Clock

JITTER = 1.1
"""A log whose interval is within this factor of the device's is taken to be at its rate."""
_NEAR = 2
"""Within this factor, the device's rate still speaks for a unit, but does not settle it."""
_GAP = 10
"""A step in time of so many usual ones ends a run. A few lost rows do not."""
_FIRST_STEPS = 1 << 16
"""Enough to find the usual step, however long the log."""
_COUNTED_IN = ("s", "ms", "us", "ns")
_EPOCHS = (1e9, 5e9)
"""Unix time from 2001 to 2128, so that a number's size tells its unit."""
_SERIAL_DAYS = (36526, 73051)
"""A spreadsheet's count of days, from 2000 to 2100."""
_MINUTES = (1, 2, 3, 5, 10, 15, 20, 30, 60, 120, 180, 240, 360, 720, 1440)
_ROUND_PERIODS = (1, 2, 5, 10, 15, 20, 30, *(60 * minutes for minutes in _MINUTES))
"""The seconds between rows that people choose. So steps of 60 are seconds, and of 16 or 500 not."""
_ROUND_WITHIN = 0.02
"""A clock's drift, or the rounding of a spreadsheet's days."""
_ANY_PERIOD = 10
"""Seconds, up to which a period need not be round."""


@dataclass
class Times:
    """Of each row, oldest first."""

    ticks: Floats
    unit: str | None
    """A key of SECONDS, or None while it is unknown."""
    dated: bool = False
    newest_first: bool = False
    rising: bool = True
    """Whether no time repeats or runs back."""
    untimed: int = 0
    """Rows whose time could not be read, and lies between those of their neighbours."""
    two_parts: bool = False
    """Whether they were written as 03:15, and so count seconds or minutes."""
    highest: float = 0
    """Of such times, the highest number before the colon."""
    notes: list[str] = field(default_factory=list)


def steps_of(seconds: Floats) -> tuple[float, Mask]:
    """The interval, and the steps that are gaps. A coarse clock may repeat a time."""
    steps = np.diff(seconds)
    forward = steps[:_FIRST_STEPS][steps[:_FIRST_STEPS] > 0]
    usual = np.median(forward if forward.size else np.abs(steps).max(keepdims=True))
    gaps = (steps < -usual) | (steps > _GAP * usual)
    mean = float(steps.sum(where=~gaps) / max(len(steps) - int(gaps.sum()), 1))
    return float(usual) if not mean or 1 / JITTER < mean / usual < JITTER else mean, gaps


def read_times(clock: Clock, column: Column) -> Times:
    if clock.kind == "date":
        ticks, first = read_dates(column.cells)
        times = Times(ticks, "s", dated=True)
        if first:
            times.notes.append(f"That its dates start with the {first} is a guess.")
    elif clock.kind == "clock":
        ticks, two_parts = read_clocks(column.cells)
        times = Times(ticks, clock.unit if two_parts else "s", two_parts=two_parts)
        times.highest = float(np.fmax.reduce(ticks, initial=0)) // 60
    else:
        ticks = readings(column).to_numpy()
        times = Times(ticks, clock.unit, dated=bool(len(ticks) and ticks[0] >= _EPOCHS[0]))
    if (ticks[1:] > ticks[:-1]).all():  # as in a clean log, and never with a NaN
        return times

    unread = np.isnan(ticks)
    if unread.any():
        _refuse_unread(column, unread)
    known = ticks[~unread]
    turn = _turn(known, column) if clock.kind == "clock" else np.inf
    steps = np.diff(known)
    changes = steps[(steps != 0) & (np.abs(steps) < turn / 2)]
    times.newest_first = bool(changes.size and np.mean(changes < 0) >= MOST)
    if times.newest_first:
        known, unread = known[::-1], unread[::-1]
        times.notes.append("The newest row comes first, so the rows are read from the end.")
    known = _unwrapped(known, turn) if turn < np.inf else known
    times.untimed = int(unread.sum())
    times.ticks = _placed(known, unread) if times.untimed else known
    times.rising = bool((np.diff(times.ticks) > 0).all())
    if known.size and np.ptp(known) and np.mean(steps == 0) > 1 - MOST:
        times.notes.append("Its times repeat, so the interval between rows is an average.")
    return times


def _refuse_unread(column: Column, unread: Mask) -> None:
    blank = column.cells.cast(pl.String).str.to_lowercase().is_in(NO_READING).fill_null(True)
    wrong = pl.Series(unread) & ~blank
    if wrong.sum() > max((1 - MOST) * len(unread), 1):
        column.refuse(
            wrong,
            f"is no time, like {wrong.sum():,} of the {len(unread):,} rows; write times as "
            "2025-03-01 10:00:00 or as seconds, or set data.time = false",
        )


def _turn(ticks: Floats, column: Column) -> float:
    """A clock with no date starts again after 23:59, 59:59 or 23:59:59, unless it passes them."""
    one_colon = ticks.size and column.cells.drop_nulls()[-1].count(":") == 1
    turns = (24 * 60, HOUR, DAY) if one_colon else (DAY,)
    return next((turn for turn in turns if ticks.size and ticks.max() < turn), np.inf)


def _unwrapped(ticks: Floats, turn: float) -> Floats:
    steps = np.diff(ticks, prepend=ticks[0])
    # A stopwatch that is reset goes back too, but seldom from just short of a full turn.
    short = min(_GAP * float(np.median(np.abs(steps))), turn / 2) if turn < DAY else turn / 2
    return np.asarray(ticks + turn * np.cumsum(steps < short - turn))


def _placed(known: Floats, unread: Mask) -> Floats:
    """Evenly between their neighbours, and at the usual step past the ends."""
    rows, at = np.arange(len(unread)), np.flatnonzero(~unread)
    if len(at) < 2:
        return np.zeros(len(unread))
    step = np.median(np.diff(known) / np.diff(at))
    return np.asarray(np.interp(rows, at, known) + step * (rows - np.clip(rows, at[0], at[-1])))


def in_seconds(
    times: Times, clock: Clock, path: Path, stated: str | None, earlier: str | None, rate: float
) -> tuple[Floats | None, str | None]:
    """And the unit, if it is a guess. `earlier` was guessed for another log of the same set."""
    ticks, title = times.ticks, clock.title
    if len(ticks) < 2:
        return None, None
    if not (times.rising or np.ptp(ticks)):
        times.notes.append(f"The time in {title} never changes, so it is not used.")
        return None, None
    unit, guessed = times.unit, None
    if stated and (times.two_parts or clock.kind in ("number", "interval")):
        if unit and unit != stated:
            times.notes.append(f"data.time_unit is {stated}, though {title} says {unit}.")
        unit = stated
    if not unit:
        step = steps_of(ticks[:_FIRST_STEPS])[0]
        unit, sure = _guess(times, clock, step, earlier, rate)
        if not unit and step == 1:
            times.notes.append(
                f"As a guess, {title} only counts the rows; if it is a time, set data.time_unit."
            )
            return None, None
        if not unit:
            raise InputError(
                f"{path}: {title} steps by {step:g} and names no unit, and the sample rate does "
                'not settle it; set data.time_unit, such as "s" or "ms", or data.time = false'
            )
        if not sure:
            guessed = unit
            what = {"s": "minutes:seconds", "min": "hours:minutes"} if times.two_parts else {}
            times.notes.append(
                f"That {title} is in {what.get(unit, unit)} is a guess; data.time_unit states it."
            )
    size = SECONDS["min" if times.two_parts and unit == "h" else unit]
    return ticks if size == 1 else ticks * size, guessed


def _is_round(seconds: float) -> bool:
    return any(abs(seconds / period - 1) < _ROUND_WITHIN for period in _ROUND_PERIODS)


def _is_usual(seconds: float) -> bool:
    return seconds <= _ANY_PERIOD or _is_round(seconds)


def _guess(
    times: Times, clock: Clock, step: float, earlier: str | None, rate: float
) -> tuple[str | None, bool]:
    """The unit, or None if it could be either; and whether it is beyond fair doubt."""
    first = float(times.ticks[0])
    units: tuple[str, ...] = _COUNTED_IN
    if times.two_parts:
        # A stopwatch starts at zero or passes 24, and a day's log may run from 00:00 to 23:59.
        stopwatch = times.highest > 24 or (first <= step <= _ANY_PERIOD and times.highest < 23)
        units, usual = ("s", "min"), "s" if stopwatch else "min"
    elif epoch := [u for u in units if _EPOCHS[0] <= first * SECONDS[u] < _EPOCHS[1]]:
        usual = epoch[0]
        if step * SECONDS[usual] <= HOUR / 10 or _is_round(step * SECONDS[usual]):
            return usual, True
    elif _SERIAL_DAYS[0] <= first < _SERIAL_DAYS[1] and _is_days(step, clock):
        units, usual = ("days", *units), "days"
    else:
        usual = clock.likely or next((u for u in units if _is_usual(step * SECONDS[u])), "ns")
    if earlier in units:
        return earlier, False
    if not rate:
        return usual, False

    samples = {unit: step * SECONDS[unit] * rate for unit in units}
    near = next((unit for unit in units if 1 / _NEAR < samples[unit] < _NEAR), None)
    if near and 1 / JITTER < samples[near] < JITTER:
        return near, near == usual == "s"
    if near in ("s", usual) or (near and times.two_parts):
        return near, False
    if times.two_parts or times.dated or usual == "days":
        return usual, False
    # A loop that also prints runs slower than it was meant to, so then the small unit is as likely.
    if step == 1 or usual not in ("s", clock.likely) or (near and samples[near] > 1):
        return None, False
    return usual, False


def _is_days(step: float, clock: Clock) -> bool:
    """Round in seconds, yet no round number of milliseconds, as a machine's uptime would be."""
    if "date" in clock.title.casefold():
        return True
    return step < 1 and _is_round(step * DAY) and abs(step - round(step, 3)) > step * 1e-4
