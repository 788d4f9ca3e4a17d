"""The gauge's scale in integers."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

from ..model.answers import GAUGE_ALARM, GAUGE_FULL, GAUGE_SLACK
from .words import U16, U32, Word

_SHORT_SHIFTS = (0, 1, 2, 8, 16)
"""An 8-bit core takes two cycles a bit, but moves whole bytes at once."""
_MOST_RISE = 65_000
"""Leaves room in 16 bits for the rounding of the gain."""
_SCORE_ROUNDING = 0.25
"""Counts of the gauge's slack that are kept for the rounding of the score itself."""


@dataclass(frozen=True)
class Ramp:
    """gauge = (((value - zero) >> shift) * gain) >> places, between zero and full."""

    zero: int
    shift: int
    gain: int
    places: int
    product: Word

    def __call__(self, value: int) -> int:
        if value >= self.full:
            return GAUGE_FULL
        return (max(value - self.zero, 0) >> self.shift) * self.gain >> self.places

    @classmethod
    def through(cls, zero: int, lit: int, marks: Mapping[int, int] | None = None) -> Ramp:
        """A 16-bit product if that is close enough, since an 8-bit core needs no call for it.

        `marks` gives counts of the gauge, each with the value below which it should not be shown.
        A ramp that keeps those needs no test for them on its slowest path.
        """
        span, candidates = max(lit - zero, 1), []
        for shift in _SHORT_SHIFTS:
            exact = GAUGE_ALARM * 2 ** (8 + shift) / span
            gains = [gain for gain in (math.ceil(exact), math.floor(exact)) if 0 < gain <= U16.high]
            candidates += [cls(zero, shift, gain, 8, U16) for gain in gains]
        shift = next(s for s in (0, 8, 16) if span * GAUGE_FULL // GAUGE_ALARM >> s < _MOST_RISE)
        places = 16 if span >> shift > GAUGE_ALARM else 8
        candidates.append(
            cls(zero, shift, round(GAUGE_ALARM * 2 ** (places + shift) / span), places, U32)
        )
        for ramp in candidates:
            late = max(
                [0, *(value - ramp.first_at(gauge) for gauge, value in (marks or {}).items())]
            )
            for moved in (replace(ramp, zero=zero + late), ramp):
                if (
                    moved(lit) <= GAUGE_ALARM
                    and moved._error(zero, span) <= GAUGE_SLACK - _SCORE_ROUNDING
                ):
                    return moved
        return candidates[-1]

    def _error(self, zero: int, span: int) -> float:
        """In counts. Its line is farthest off at an end of the scale; its steps only lose more."""
        slope = self.gain / (1 << self.places + self.shift)
        ends = ((zero, 0), (zero + span * GAUGE_FULL / GAUGE_ALARM, GAUGE_FULL))
        offs = [(value - self.zero) * slope - gauge for value, gauge in ends]
        return max(*offs, 1 + slope * ((1 << self.shift) - 1) - min(offs))

    def first_at(self, gauge: int) -> int:
        """The least value that shows this gauge."""
        return self.zero + (-(-(gauge << self.places) // self.gain) << self.shift)

    @property
    def full(self) -> int:
        return self.first_at(GAUGE_FULL)

    @property
    def fine(self) -> bool:
        """Whether every count of the gauge has a value of its own."""
        return self.gain <= 1 << self.places
