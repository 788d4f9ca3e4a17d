"""A reading, less what other sensors lead one to expect of it.

Each of those adds a gain and perhaps a square, either at once or through two lags that they share.
The slow lag is also drawn toward the reading, so that it forgets an error of the model. It
would forget a slow fault too, so a second output has the same lag without that.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from ....common.errors import InputError
from ....theory.series import lagged
from ..expressions import (
    INVALID,
    VALID,
    WAITING,
    Argument,
    Expr,
    Fixed,
    Local,
    Polynomial,
    Share,
    StateField,
    choose,
    count,
)
from ..kind import NARROW_BITS, Derived, Scaling
from ..request import Request
from ..routine import OWN_STATUS, STATUS, Routine, RoutineWriter
from ..source import Readings, Source
from .doubt import DoubtWriter, outside_band
from .fitting import fitted
from .terms import Influence, Lags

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
    def _centre(self) -> float:
        return sum(self.of.signal.bounds) / 2

    @cached_property
    def scaling(self) -> Scaling:
        size, half = abs(self.of.gain), self.of.span / 2
        if not self.lags:
            return Scaling.of(half, self.of.step)
        direct, late = (
            sum(each.reach for each in self.influences if each.lagged == lagged) / size
            for lagged in (False, True)
        )
        reach = _CODES_PER_REACH * max(
            half + direct, late + abs(self.constant - self._centre) / size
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
        ends = np.sum([each.extremes for each in self.influences if each.lagged], axis=0)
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
        own = self.of.signal.leeway(abs(self.constant) + sum(i.reach for i in self.influences))
        others = (
            abs(each.linear) * each.source.signal.leeway(max(map(abs, each.trusted)))
            for each in self.influences
        )
        return own + sum(others)

    @property
    def identity(self) -> str:
        gains = [
            self.constant,
            *(g for each in self.influences for g in (each.linear, each.square)),
        ]
        return " ".join([super().identity, *(f"{gain:.2g}" for gain in gains)])

    @property
    def code_range(self) -> tuple[int, int]:
        """With lags it is the difference of two values, each held to half of the codes."""
        most = self.codes[1] // 2 * 2
        return (-most, most) if self.lags else self.codes

    @cached_property
    def routine(self) -> Routine:
        write, codes = self.start_routine()
        doubt = DoubtWriter(write, self.influences, self.scale)
        if self.shipped:
            self._through_lags(write, doubt, codes, self.shipped)
        else:
            with write.when(STATUS.equals(VALID)):
                rest = self._sum(write, doubt.held_inputs(), late=False)
                band = (doubt.reach(side, lagged=False) for side in (1, -1))
                write.store(codes[0], self.saturated(outside_band(rest, *band)))
            write.store(OWN_STATUS, STATUS)
        return write.finish(unusual=None if doubt.outside is None else doubt.outside > 0)

    def _sum(self, write: RoutineWriter, context: Sequence[Argument | Local], late: bool) -> Expr:
        """What acts through the lags; or else the reading, less what acts on it at once."""
        of, scale, reading = self.of, self.scale, write.arguments[0]
        centre = self._centre if self.lags else self.constant
        parts = [
            each.share(sample, scale if late else -scale)
            for each, sample in zip(self.influences, context, strict=True)
            if each.lagged == late
        ]
        shares, offset = tuple(share for share, _ in parts), sum(own for _, own in parts)
        if late:
            polynomial = Polynomial(shares, (self.constant - centre) / scale + offset)
            return write.let("drive", polynomial, "where the expectation would come to rest")
        shares = (Share(reading, of.ends, of.gain / scale), *shares)
        polynomial = Polynomial(shares, (of.offset - centre) / scale + offset)
        return write.let("rest", polynomial, f"{of.name}, less what acts on it at once")

    def _through_lags(
        self, write: RoutineWriter, doubt: DoubtWriter, codes: Sequence[StateField], lags: Lags
    ) -> None:
        code, *lasting = codes
        one = Fixed(1 << self.places, "one", "one code, in the lags")
        places = count(self.places, "places", "the same, in bits")
        wait, half = self.warm_up, code.high // 2
        ready = count(wait, "ready", f"samples until it is ready: {self.spoken(wait)}")
        gap_max = count(self.patience, "gap_max", "invalid samples that it bridges")
        most = Fixed(half, "half", "half of the codes, so that a difference fits them")
        shown = self.outputs[0].signal.show(self.wild * abs(self.scale))
        wild = Fixed(self.wild, "wild", f"{shown}: more than noise")

        def share(name: str, size: float, unsigned: bool = False) -> Fixed:
            note = f"of the way in each sample: a time constant of {self.spoken(1 / size)}"
            return Fixed(round(size * one.value), f"{name}_share", note, unsigned)

        ends = -half * one.value, (half + 1) * one.value - 1
        slow = write.field("slow", *ends, "the expectation")
        fast = (
            write.field("fast", *ends, "the drive through the fast lag") if lags.fast < 1 else None
        )
        steady = write.field("steady", *ends, "the same, if it never followed") if lasting else None
        drive = write.field("drive", -half, half, "where it would come to rest")
        age = write.counter("age", wait, "valid samples since it started")
        gap = write.counter("gap", self.patience, "invalid samples in a row")

        reading = write.let("reading", 0, changes=True)
        band = doubt.declare_band()
        with write.when(STATUS.equals(VALID)):
            context = doubt.held_inputs()
            write.store(reading, self._sum(write, context, late=False).clamp(-most, most))
            write.store(drive, self._sum(write, context, late=True).clamp(-most, most))
            doubt.widen(band, share("slow", lags.slow), places, most)
            write.store(gap, 0)
            if fast is not None:
                least = round(
                    (self.constant - self._centre + self.drives[0]) / self.scale * one.value
                )
                with write.when(age.equals(0)):
                    write.store(fast, Fixed(least, "fast_start", "the least drive, times ONE"))
            write.remark("It starts from the lower of two readings.")
            with write.when(age < 2):
                first = write.let("first", slow >> places)
                write.store(slow, choose(age.equals(0) | (reading < first), reading, first) * one)
                if steady is not None:
                    write.store(steady, slow)
        with write.otherwise(STATUS.equals(INVALID) & (gap < gap_max)):
            write.increment(gap)
        with write.otherwise():
            write.store(age, 0)

        if fast is not None:
            lead = write.let("lead", drive - (fast >> places))
            write.store(fast, fast + lead * share("fast", lags.fast))
        for lag in (slow,) if steady is None else (slow, steady):
            pull = write.let(
                f"{lag.name}_pull", (drive if fast is None else fast >> places) - (lag >> places)
            )
            write.store(lag, lag + pull * share("slow", lags.slow))

        waiting = write.let("waiting", age < ready, changes=True)
        with write.when(STATUS.equals(VALID)):
            banded = any(width is not None for width in band)
            excess = write.declare(
                Local("excess", opaque=banded), outside_band(reading - (slow >> places), *band)
            )
            write.remark("Nothing is known of the time before a start, so the reading is believed.")
            usual = share("follow", lags.follow, unsigned=True) if lags.follow else 0
            follow = write.let("follow", usual, changes=True)
            with write.when(waiting):
                write.store(follow, share("settling", lags.settling_share, unsigned=True))
                write.increment(age)
                write.remark("It started as low as could be, so a reading far below can be judged.")
                write.store(waiting, (age < ready) & (excess >= -wild))
            write.remark("It follows little past the code before, so one glitch leaves no trace.")
            size = write.let("size", choose(excess < 0, -excess, excess))
            before = write.let("before", abs(code))
            believed = write.let("believed", excess, changes=True)
            with write.when(size - before > wild):
                write.store(believed, choose(excess < 0, -(before + wild), before + wild))
            followed = slow + believed * follow
            # The proof does not follow the excess through a band, so the range is enforced.
            write.store(
                slow,
                followed.clamp(
                    Fixed(ends[0], "lag_min", "the lags' range"),
                    Fixed(ends[1], "lag_max", "its other end"),
                )
                if banded
                else followed,
            )
            write.store(code, excess)
            if steady is not None:
                with write.when(waiting):
                    write.store(steady, slow)
                write.store(lasting[0], outside_band(reading - (steady >> places), *band))
        write.store(OWN_STATUS, choose(waiting, STATUS.with_flags(WAITING), STATUS))

    def make_healthy(self, readings: Readings, means: Mapping[str, float]) -> None:
        """The reading follows the model, from a steady start."""
        of = self.of
        expected = np.full(len(readings[next(iter(readings))]), self.constant)
        for each in self.influences:
            part = each(each.source.level(readings))
            for share in (self.lags.fast, self.lags.slow) if each.lagged and self.lags else ():
                part = lagged(part, 1 - (1 - share) ** (1 / self.pace))
            expected += part
        of.push(readings, expected - (of.level(readings) if of.derived else means[of.name]))

    def describe(self) -> str:
        unit, constant, terms = self.of.signal.unit, self.constant, []
        for each in self.influences:
            name, linear = each.source.name, each.linear - 2 * each.square * each.middle
            constant += float(each(np.array(0.0)))
            terms.append((linear, name))
            if each.square:
                terms.append((each.square, f"{name}^2"))
        sums = "".join(
            f" {'-' if gain < 0 else '+'} {abs(gain):.3g} {name}" for gain, name in terms
        )
        text = f"{self.of.name} less the expected {constant:.4g}{sums} {unit}".rstrip()
        if lags := self.shipped:
            late = " and ".join(each.source.name for each in self.influences if each.lagged)
            times = [self.spoken(1 / share) for share in (lags.slow, lags.fast) if share < 1]
            text += f", with {late} acting through {'lags' if times[1:] else 'a lag'} of "
            text += " and ".join(times)
        if lags and lags.follow:
            text += (
                f". The expectation also follows the reading in about {self.spoken(lags.memory)}; "
                f"{self.name}_lasting is the same without that"
            )
        text += f". That fits the logs to {float(f'{self.error:.2g}'):g} {unit}".rstrip()
        limits = [
            f"{each.source.name} is outside {low:.4g} to {each.source.signal.show(high)}"
            for each in self.influences
            for low, high in [np.clip(each.trusted, *each.source.signal.bounds)]
            if each.ends != each.source.ends
        ]
        if limits:
            text += f". If {' or '.join(limits)}, it warns, and allows for what that could explain"
        return text
