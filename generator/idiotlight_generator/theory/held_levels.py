"""A trip curve from healthy logs: for a few levels, how long a reading may stay above each.

It assumes nothing of the readings' distribution. For each duration it finds the highest level that
the logs held for so long, and steps just outside that. Readings are whole codes, and high is bad.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, pairwise

import numpy as np
from numpy.typing import NDArray

from ..common.arrays import Codes, Floats, Mask

_BLOCKS, _TAIL_BLOCKS = 12, 4
"""The logs are cut into so many blocks. The worst few show how fast worse ones become rare."""
FEWEST_ROWS = 10
"""Fewer would say nothing of the noise."""
_LONGEST_SHARE = 2 * _BLOCKS
"""A duration must fit twice into a block, or the blocks say nothing of it."""
WAIT = 1.25
"""A level may last so many times as long as it ever did in the logs, and one row more."""
GROSS, _LEAST_MARGIN = 2, 0.05
"""The quickest step lies at most twice as far out as any logged reading, and at least this share
of the logs' span past what they held. Equipment that rests on one code needs a margin too."""
_ROUNDING = 0.001
"""Every other step lies this share of that span out, since the device may round another way."""
_WORTH_A_STEP = 1.02
"""Each step costs a timer, so it must add this much to the faults that the curve covers."""
_DENSEST_QUARTER = 0.637
"""Its width in a Gaussian's standard deviations."""
_MEDIAN_STEP = 0.954
"""Between two readings of white noise, in its standard deviations."""
_NEVER = np.iinfo(np.int32).min
_Restart = Callable[[int], int]
"""From a step's rows, the rows in a row back inside that restart its timer."""


@dataclass(frozen=True)
class Step:
    """Readings above the level for so many rows are a fault."""

    level: int
    rows: int


def gross_level(runs: Sequence[Codes]) -> int:
    """Twice as far from the usual reading as any in the logs."""
    rows = np.concatenate(runs)
    usual = usual_level(rows)
    return math.ceil(usual + GROSS * (int(rows.max()) - usual))


def usual_level(rows: Codes) -> float:
    """Of equipment that is on or off, the median is one of the two and the mean lies between. Of
    equipment that mostly rests, the mean is above the rest. The lower one suits both."""
    return min(float(np.median(rows)), float(rows.mean()))


def white_noise(readings: Codes | Floats) -> float:
    """A standard deviation from the steps between readings, which slow changes hardly move."""
    return float(np.median(np.abs(np.diff(readings)))) / _MEDIAN_STEP


def _spread(rows: Codes) -> float:
    """A standard deviation from the densest quarter of the readings, so that of equipment that is
    on or off it is the spread within one of the two."""
    ranked, quarter = np.sort(rows), len(rows) // 4
    return float((ranked[quarter:] - ranked[:-quarter]).min()) / _DENSEST_QUARTER


def trip_curve(runs: Sequence[Codes], between: float, most: int, restart: _Restart) -> list[Step]:
    """At most so many steps, the quickest first, for one false alarm in `between` rows."""
    rows = np.concatenate(runs)
    steps = list[Step]()
    for step in sorted(_candidates(runs, between, most, restart), key=lambda s: (s.rows, s.level)):
        if not steps or step.level < steps[-1].level:
            steps.append(step)
    return _fewest(steps, most, math.floor(usual_level(rows)), len(rows))


def _joined(runs: Sequence[Codes], gap: int) -> Codes:
    """With a break after each run that is long enough to restart any timer."""
    pause = np.full(gap, _NEVER, np.int32)
    return np.concatenate([part for run in runs for part in (run, pause)])


def _held(readings: Codes) -> Iterator[Codes]:
    """For 2, 4, 8 and so on rows: the level that is held for so long, from each row on."""
    rows = 1
    while rows < len(readings):
        readings, rows = np.minimum(readings[:-rows], readings[rows:]), 2 * rows
        yield readings


def highest_held(runs: Sequence[Codes]) -> tuple[Floats, Floats]:
    """1, 2, 4 and so on rows; and the highest level that any run held for so long."""
    readings = _joined(runs, 1)
    levels = np.array([each.max() for each in (readings, *_held(readings))], float)
    levels = levels[levels > _NEVER]
    return 2.0 ** np.arange(len(levels)), levels


def _bridged(readings: Codes, restart: int) -> Codes:
    """With each dip filled in that is too short to restart a timer."""
    from_before = readings.copy()
    for back in range(1, restart):
        np.maximum(from_before[back:], readings[:-back], out=from_before[back:])
    filled = from_before.copy()
    for ahead in range(1, restart):
        np.minimum(filled[:-ahead], from_before[ahead:], out=filled[:-ahead])
    return filled


def _stays(readings: Codes, level: int, restart: int) -> list[NDArray[np.intp]]:
    """Where the readings are above the level, and the first of each stay among those."""
    above = np.flatnonzero(readings > level)
    return [above, np.flatnonzero(np.diff(above, prepend=-restart - 1) > restart)]


def _longest_stays(readings: Codes, level: int, restart: int) -> Floats:
    """For each block, the rows above the level in the longest stay that starts there."""
    above, firsts = _stays(readings, level, restart)
    longest = np.zeros(_BLOCKS)
    blocks = above[firsts] * _BLOCKS // len(readings)
    np.maximum.at(longest, blocks, np.diff(firsts, append=len(above)))
    return longest


def _beyond(worst: Floats, rarer: float) -> float:
    """How far past the worst block lies what is so many times rarer, if the tail is exponential."""
    ranked = np.sort(worst)[::-1]
    scale = float(ranked[:_TAIL_BLOCKS].mean() - ranked[_TAIL_BLOCKS])
    return scale * math.log(max(rarer, 1))


def _candidates(
    runs: Sequence[Codes], between: float, sharers: int, restart: _Restart
) -> Iterator[Step]:
    rows = np.concatenate(runs)
    octaves, rarer = max(len(rows) // _LONGEST_SHARE, 4).bit_length() - 1, between / len(rows)
    usual, gross, lowest = usual_level(rows), gross_level(runs), int(rows.min())
    span = int(rows.max()) - lowest
    readings = _joined(runs, restart(len(rows)))
    filled = _bridged(readings, restart(len(rows)))
    # No step lies within the spread of the usual reading. Another season or unit may be so far off.
    nearest = usual + _spread(rows)
    for octave, unbroken, bridged in zip(
        range(octaves), _held(readings), _held(filled), strict=False
    ):
        duration = 2 << octave
        held = bridged if restart(duration) > 1 else unbroken
        worst = np.array([b.max(initial=lowest) for b in np.array_split(held, _BLOCKS)], float)
        # What is held for long is nearly the slow level of the reading itself, which drifts with
        # the season or the unit. The quarters of the logs show by how much.
        drift = float(np.ptp(worst.reshape(4, -1).max(axis=1))) * octave / (octaves - 1)
        margin = max(_beyond(worst, rarer * sharers), drift, _ROUNDING * span)
        if not octave:
            # This step has no margin in time, and the worst few blocks may tie by chance.
            margin = max(margin, _LEAST_MARGIN * span, white_noise(rows))
            yield Step(math.floor(min(worst.max() + margin, gross)), duration)
            continue
        seen = max(float(worst.max()), nearest - margin)
        level = math.floor(min(seen + margin, gross))
        yield Step(level, _wait(readings, math.floor(seen), level, rarer, restart))


def _wait(readings: Codes, seen: int, level: int, rarer: float, restart: _Restart) -> int:
    """Longer than the logs stayed above `seen`, and than they might yet stay above `level`."""
    breaks = 1
    while True:
        logged, at_level = (_longest_stays(readings, at, breaks) for at in (seen, level))
        longest = max(WAIT * float(logged.max()), at_level.max() + _beyond(at_level, rarer))
        wait = max(math.ceil(longest), 2) + 1
        if restart(wait) <= breaks:
            return wait
        breaks = restart(wait)


def _fewest(steps: Sequence[Step], most: int, usual: int, rows: int) -> list[Step]:
    """The quickest step, and those others that cover the most faults.

    A fuse's curve is drawn with both level and time in logarithms, so it is that area that counts.
    """

    def covered(chosen: Sequence[Step]) -> float:
        sizes = [math.log(max(step.level - usual, 0) + 1) for step in chosen]
        bands = pairwise([sizes[0] + 1, *sizes])
        return sum(
            (upper - lower) * math.log(1 + rows / step.rows)
            for step, (upper, lower) in zip(chosen, bands, strict=True)
        )

    best = list(steps[:1])
    for others in range(1, min(most, len(steps))):
        more = max(([steps[0], *rest] for rest in combinations(steps[1:], others)), key=covered)
        if covered(more) > _WORTH_A_STEP * covered(best):
            best = more
    return best


def lit(run: Codes, steps: Sequence[Step], restart: _Restart) -> Mask:
    """The rows on which a curve's timers are on, as the C has them."""
    changes = np.zeros(len(run) + 1, int)
    for step in steps:
        breaks = restart(step.rows)
        above, firsts = _stays(run, step.level, breaks)
        lengths = np.diff(firsts, append=len(above))
        trips = lengths >= step.rows
        np.add.at(changes, above[firsts[trips] + step.rows - 1], 1)
        np.add.at(changes, np.minimum(above[(firsts + lengths - 1)[trips]] + breaks, len(run)), -1)
    return np.cumsum(changes[:-1]) > 0
