"""A reading, less what other sensors lead one to expect of it.

Each of those adds a gain, and perhaps a square or a product with another, either at once or through
two lags that they share. The slow lag is also drawn toward the reading, so that it forgets an error
of the model. It would forget a slow fault too, so a second output has the same lag without that.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from ....common.errors import InputError
from ....theory.series import lagged
from ..kind import NARROW_BITS, Derived, Scaling
from ..request import Request
from ..routine import Routine
from ..source import Readings, Source
from .doubt import Edge, edges_of
from .fitting import fitted
from .terms import Influence, Lags, Product
from .update import routine_of
from .words import in_words

_WILD = 4
"""Standard deviations of the fit's error, or codes, that a healthy reading seldom jumps by."""
_NARROW_LAG = 2048
"""A 16-bit share sets a lag of up to so many samples to within 2%."""
_CODES_PER_REACH = 2.01
"""The codes span so many times what the reading or the expectation can reach, so that neither is
clipped. It sets the size of a code, which saved baselines depend on, so it cannot change."""
_GAPS_IN_LAG = 50
"""It bridges invalid samples for this fraction of the slow lag."""


@dataclass(frozen=True, eq=False)
class ResidualSignal(Derived):
    constant: float
    influences: tuple[Influence, ...]
    lags: Lags | None
    error: float
    """The standard deviation that the model leaves on the healthy logs."""
    products: tuple[Product, ...] = ()

    kind = "residual"
    narrows_inputs = True

    @classmethod
    def make(cls, request: Request) -> Self:
        request.refuse_sparse_logs()
        if not request.logs:
            raise InputError("a residual is fitted to healthy logs; name them in data.files")
        wanted = request.wanted()
        fit = fitted(request.inputs, request.logs(), wanted)
        return cls(request.member, request.inputs, request.sample_rate, *fit)

    @property
    def terms(self) -> tuple[Influence | Product, ...]:
        return (*self.influences, *self.products)

    @cached_property
    def edges(self) -> list[Edge]:
        return edges_of(self.influences, self.products)

    @property
    def centre(self) -> float:
        return sum(self.of.signal.bounds) / 2

    @cached_property
    def scaling(self) -> Scaling:
        size, half = abs(self.of.gain), self.of.span / 2
        if not self.lags:
            return Scaling.of(half, self.of.step)
        direct, late = (
            sum(each.reach for each in self.terms if each.lagged == lagged) / size
            for lagged in (False, True)
        )
        reach = _CODES_PER_REACH * max(
            half + direct, late + abs(self.constant - self.centre) / size
        )
        narrow = Scaling.of(reach, self.of.step)
        if narrow.bits <= NARROW_BITS and self.lags.slow * _NARROW_LAG >= 1:
            return narrow
        return Scaling.of(reach, 0)

    @property
    def places(self) -> int:
        return 16 if self.scaling.bits <= NARROW_BITS else 32

    @cached_property
    def shipped(self) -> Lags | None:
        """The lags, rounded as the C holds them."""
        one = 1 << self.places
        return self.lags and Lags(*(round(share * one) / one for share in vars(self.lags).values()))

    @property
    def drives(self) -> tuple[float, float]:
        """The least and the most that the lagged inputs add, in the direction of the codes."""
        ends = np.sum([each.extremes for each in self.terms if each.lagged], axis=0)
        return (ends[0], ends[1]) if self.scale > 0 else (ends[1], ends[0])

    @property
    def wild(self) -> int:
        """In codes."""
        size = _WILD * max(self.error, abs(self.of.gain) * self.of.step)
        return min(math.ceil(size / abs(self.scale)), self.codes[1])

    @property
    def warm_up(self) -> int:
        """Until what the fast lag may have held before the start is lost in the fit's error."""
        if not (lags := self.lags) or lags.fast == 1:
            return lags.settling if lags else 0
        unknown = float(np.ptp(self.drives)) * lags.slow / max(lags.fast, 1 - lags.keep)
        noise = self.wild * abs(self.scale) / _WILD
        return max(lags.settling, math.ceil(math.log(max(unknown / noise, 1)) / lags.fast))

    @property
    def fading(self) -> tuple[float, float]:
        return (self.shipped.kept, self.shipped.memory) if self.shipped else super().fading

    @property
    def slowest_lag(self) -> float:
        return self.pace / self.lags.slow if self.lags else 0.0

    @property
    def subtracts_expected(self) -> bool:
        return True

    @property
    def noise_reach(self) -> int:
        return self.wild

    @property
    def trusted_context(self) -> Mapping[str, tuple[float, float]]:
        return {each.source.name: each.trusted for each in self.influences}

    @cached_property
    def lasting(self) -> Source | None:
        if not (self.shipped and self.shipped.follow):
            return None
        return self.output(f"{self.name}_lasting", "lasting", (self._leeway, 0.0))

    @property
    def patience(self) -> int:
        """Invalid samples in a row that it bridges. After more, it starts afresh."""
        return max(round(1 / self.lags.slow / _GAPS_IN_LAG), 2) if self.lags else 0

    @property
    def tolerance(self) -> tuple[float, float]:
        return self._leeway * (self.lags.kept if self.lags else 1.0), 0.0

    @property
    def _leeway(self) -> float:
        own = self.of.signal.leeway(abs(self.constant) + sum(t.reach for t in self.terms))
        others = (
            (abs(each.linear) + sum(product.steepest(each) for product in self.products))
            * each.source.signal.leeway(max(map(abs, each.trusted)))
            for each in self.influences
        )
        return own + sum(others)

    @property
    def identity(self) -> str:
        gains = [
            self.constant,
            *(g for each in self.influences for g in (each.linear, each.square)),
            *(each.gain for each in self.products),
        ]
        return " ".join([super().identity, *(f"{gain:.2g}" for gain in gains)])

    @property
    def code_range(self) -> tuple[int, int]:
        """With lags it is the difference of two values, each held to half of the codes."""
        most = self.codes[1] // 2 * 2
        return (-most, most) if self.lags else self.codes

    @cached_property
    def routine(self) -> Routine:
        return routine_of(self)

    def make_healthy(self, readings: Readings, means: Mapping[str, float]) -> None:
        """The reading follows the model, from a steady start."""
        of = self.of
        expected = np.full(len(readings[next(iter(readings))]), self.constant)
        values = {each: each.source.level(readings) for each in self.influences}
        for each in self.terms:
            part = each.added(values)
            for share in (self.lags.fast, self.lags.slow) if each.lagged and self.lags else ():
                part = lagged(part, 1 - (1 - share) ** (1 / self.pace))
            expected += part
        of.push(readings, expected - (of.level(readings) if of.derived else means[of.name]))

    def describe(self) -> str:
        return in_words(self)
