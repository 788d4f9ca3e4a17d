"""The parts of a residual's model: what each input adds, and the lags that they share."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ....common.arrays import Floats
from ..expressions import Argument, Expr, Fixed, Local, Share, count
from ..routine import RoutineWriter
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

    def added(self, values: Mapping[Influence, Floats]) -> Floats:
        return self(values[self])

    @property
    def ends(self) -> tuple[int, int]:
        """`trusted`, in whole numbers."""
        low, high = np.clip(sorted(map(self.source.whole, self.trusted)), *self.source.proven)
        return math.floor(low), math.ceil(high)

    @property
    def whole_middle(self) -> int:
        return round(self.source.whole(self.middle))

    @property
    def farthest(self) -> float:
        """From the middle, within what is trusted."""
        ends = self.source.offset + self.source.gain * np.array(self.ends)
        return float(np.abs(ends - self.middle).max())

    @property
    def reach(self) -> float:
        return (abs(self.linear) + abs(self.square) * self.farthest) * self.farthest

    @property
    def extremes(self) -> tuple[float, float]:
        """The least and the most that it adds."""
        ends = self.source.offset + self.source.gain * np.array(self.ends)
        turn = self.middle - self.linear / (2 * self.square) if self.square else ends[0]
        added = self(np.r_[ends, np.clip(turn, ends.min(), ends.max())])
        return float(added.min()), float(added.max())

    def share(self, argument: Argument | Local, scale: float) -> tuple[Share, float]:
        """In codes of this size: about the nearest whole middle, and the constant that leaves."""
        source, middle = self.source, self.whole_middle
        at = source.offset + source.gain * middle
        linear = (self.linear + 2 * self.square * (at - self.middle)) * source.gain / scale
        share = Share(argument, self.ends, linear, self.square * source.gain**2 / scale, middle)
        return share, float(self(np.array(at))) / scale


@dataclass(frozen=True)
class Product:
    """What inputs add together, as duty and volts squared do. Each is taken from its middle, which
    is one of its whole numbers."""

    factors: tuple[Influence, ...]
    gain: float

    @property
    def lagged(self) -> bool:
        return self.factors[0].lagged

    def added(self, values: Mapping[Influence, Floats]) -> Floats:
        far = [values[each] - each.middle for each in self.factors]
        return np.asarray(self.gain * np.prod(far, axis=0))

    @property
    def reach(self) -> float:
        return abs(self.gain) * math.prod(each.farthest for each in self.factors)

    @property
    def extremes(self) -> tuple[float, float]:
        return -self.reach, self.reach

    def steepest(self, factor: Influence) -> float:
        """The most that it adds for each unit of that input."""
        return self.factors.count(factor) * self.reach / factor.farthest

    def share(
        self, write: RoutineWriter, held: Mapping[Influence, Argument | Local], scale: float
    ) -> Share:
        """In codes of this size."""
        stem = "_times_".join(each.source.name for each in self.factors)
        weight = self.gain * math.prod(each.source.gain for each in self.factors) / scale
        spans = [[end - each.whole_middle for end in each.ends] for each in self.factors]
        product, *others = (_from_middle(held[each], each, stem) for each in self.factors)
        ends = spans[0]
        for done, other in enumerate(others, 2):
            name = stem if done == len(spans) else f"{stem}_so_far"
            worth = abs(weight) * math.prod(max(map(abs, span)) for span in spans[done:])
            pair = ends, spans[done - 1]
            local, ends, shift = multiplied(write, name, (product, other), pair, worth)
            product, weight = local, weight * 2**shift
        return Share(local, (ends[0], ends[1]), weight)


def multiplied(
    write: RoutineWriter,
    name: str,
    factors: tuple[Expr, Expr],
    spans: tuple[list[int], list[int]],
    worth: float,
) -> tuple[Local, list[int], int]:
    """Their product, its ends, and the bits that it drops. One of it is `worth` so many codes."""
    corners = [a * b for a in spans[0] for b in spans[1]]
    shift = min(max(math.floor(-math.log2(worth)), 0), max(map(abs, corners)).bit_length() - 1)
    product = factors[0] * factors[1]
    if shift:
        product >>= count(shift, f"{name}_dropped_bits", "together worth less than a code")
    local = write.declare(Local(name, opaque=True), product)
    return local, [min(corners) >> shift, max(corners) >> shift], shift


def _from_middle(value: Expr, factor: Influence, stem: str) -> Expr:
    source, middle = factor.source, factor.whole_middle
    return value - Fixed(middle, f"{stem}_{source.name}_middle", source.show_whole(middle))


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
