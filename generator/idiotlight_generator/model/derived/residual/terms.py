"""The parts of a residual's model: what each input adds, and the lags that they share."""

import math
from dataclasses import dataclass

import numpy as np

from ....common.arrays import Floats
from ..expressions import Argument, Local, Share
from ..source import Source

LONGEST_LAG = 1 << 22
"""Samples."""
_SETTLING_SHARE = 1 / 4
"""After a start, nothing is known of the lags, so the slow one follows at least this fast."""
_SETTLING_LAGS, _SETTLING_SAMPLES = 3, 12
"""It does so for at least that many fast lags, and that many samples more, to forget a glitch."""


@dataclass(frozen=True)
class Influence:
    """What one input adds to the expectation: linear * d + square * d^2, with d from `middle`."""

    source: Source
    trusted: tuple[float, float]
    """The values within which the fit is believed."""
    middle: float
    linear: float = 0.0
    square: float = 0.0
    lagged: bool = False

    def __call__(self, values: Floats) -> Floats:
        return (self.linear + self.square * (values - self.middle)) * (values - self.middle)

    @property
    def ends(self) -> tuple[int, int]:
        """`trusted`, in whole numbers."""
        low, high = np.clip(sorted(map(self.source.whole, self.trusted)), *self.source.proven)
        return math.floor(low), math.ceil(high)

    @property
    def reach(self) -> float:
        ends = self.source.offset + self.source.gain * np.array(self.ends)
        far = float(np.abs(ends - self.middle).max())
        return (abs(self.linear) + abs(self.square) * far) * far

    @property
    def extremes(self) -> tuple[float, float]:
        """The least and the most that it adds."""
        ends = self.source.offset + self.source.gain * np.array(self.ends)
        turn = self.middle - self.linear / (2 * self.square) if self.square else ends[0]
        added = self(np.r_[ends, np.clip(turn, ends.min(), ends.max())])
        return float(added.min()), float(added.max())

    def share(self, argument: Argument | Local, scale: float) -> tuple[Share, float]:
        """In codes of this size: about the nearest whole middle, and the constant that leaves."""
        source = self.source
        middle = round(source.whole(self.middle))
        at = source.offset + source.gain * middle
        linear = (self.linear + 2 * self.square * (at - self.middle)) * source.gain / scale
        share = Share(argument, self.ends, linear, self.square * source.gain**2 / scale, middle)
        return share, float(self(np.array(at))) / scale


@dataclass(frozen=True)
class Lags:
    """The share of the way that each moves in a sample."""

    fast: float
    slow: float
    follow: float = 0.0
    """How far the slow lag moves toward the reading."""

    @property
    def keep(self) -> float:
        """Of an error, from one sample to the next."""
        return (1 - self.slow) * (1 - self.follow)

    @property
    def kept(self) -> float:
        """The share of a lasting departure that stays in the signal."""
        return self.slow / (1 - self.keep)

    @property
    def memory(self) -> float:
        return -1 / math.log(max(self.keep, 1e-9))

    @property
    def settling_share(self) -> float:
        return max(self.follow, _SETTLING_SHARE)

    @property
    def settling(self) -> int:
        return math.ceil(_SETTLING_LAGS * (1 / self.fast - 1)) + _SETTLING_SAMPLES
