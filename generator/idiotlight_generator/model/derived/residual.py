"""A reading, less what other sensors lead one to expect of it.

Each of those adds a gain and perhaps a square, either at once or through two lags that they share.
The slow lag is also drawn toward the reading, so that it forgets an error of the model.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...common.arrays import Floats
from ...theory.series import lagged
from .kind import (
    NARROW_BITS,
    Derived,
    Layout,
    Polynomial,
    Quantity,
    Scaling,
    Share,
    Source,
    count,
)

LONGEST_LAG = 1 << 22
"""Samples."""
_SETTLING_SHARE = 1 / 4
"""After a start, nothing is known of the lags, so the slow one follows at least this fast."""
_SETTLING_LAGS, _SETTLING_SAMPLES = 3, 12
"""It does so for at least that many fast lags, and that many samples more, to forget a glitch."""
_WILD = 4
"""Standard deviations of the fit's error, or codes, that a healthy reading seldom jumps by."""
_NARROW_LAG = 2048
"""A 16-bit share sets a lag of up to so many samples to within 2%."""
_ROOM = 2.01
"""The difference of two values must fit their word too, rounding included."""
_GAPS_IN_LAG = 50
"""It bridges invalid samples for this fraction of the slow lag."""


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
        low, high = np.clip(sorted(map(self.source.whole, self.trusted)), *self.source.ends)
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

    def share(self, scale: float) -> tuple[Share, float]:
        """In codes of this size: about the nearest whole middle, and the constant that leaves."""
        source = self.source
        middle = round(source.whole(self.middle))
        at = source.offset + source.gain * middle
        linear = (self.linear + 2 * self.square * (at - self.middle)) * source.gain / scale
        share = Share(source, self.ends, linear, self.square * source.gain**2 / scale, middle)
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


@dataclass(frozen=True, eq=False)
class Residual(Derived):
    constant: float
    influences: tuple[Influence, ...]
    lags: Lags | None
    error: float
    """The standard deviation that the model leaves on the healthy logs."""

    kind = "residual"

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
        reach = _ROOM * max(half + direct, late + abs(self.constant - self._centre) / size)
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
        return min(math.ceil(size / abs(self.scale)), self.output.signal.highest)

    @property
    def warm_up(self) -> int:
        """Until what the fast lag may have held before the start is lost in the fit's error."""
        if not (lags := self.lags) or lags.fast == 1:
            return lags.settling if lags else 0
        unknown = float(np.ptp(self.drives)) * lags.slow / max(lags.fast, 1 - lags.keep)
        noise = self.wild * abs(self.scale) / _WILD
        return max(lags.settling, math.ceil(math.log(max(unknown / noise, 1)) / lags.fast))

    @property
    def bounded(self) -> bool:
        """Whether an input can leave the conditions of the fit."""
        return any(each.ends != each.source.ends for each in self.influences)

    @property
    def patience(self) -> int:
        """Invalid samples in a row that it bridges. After more, it starts afresh."""
        return max(round(1 / self.lags.slow / _GAPS_IN_LAG), 2) if self.lags else 0

    @property
    def tolerance(self) -> tuple[float, float]:
        own = self.of.signal.leeway(abs(self.constant) + sum(i.reach for i in self.influences))
        others = (
            abs(each.linear) * each.source.signal.leeway(max(map(abs, each.trusted)))
            for each in self.influences
        )
        return (own + sum(others)) * (self.lags.kept if self.lags else 1.0), 0.0

    @property
    def identity(self) -> str:
        gains = [
            self.constant,
            *(g for each in self.influences for g in (each.linear, each.square)),
        ]
        return " ".join([super().identity, *(f"{gain:.2g}" for gain in gains)])

    def _polynomials(self) -> dict[str, Polynomial]:
        of, scale = self.of, self.scale
        centre = self._centre if self.lags else self.constant
        direct = [each.share(-scale) for each in self.influences if not each.lagged]
        late = [each.share(scale) for each in self.influences if each.lagged]
        found = {
            "rest": Polynomial(
                f"{of.name}, less what acts on it at once",
                (Share(of, of.ends, of.gain / scale), *(share for share, _ in direct)),
                (of.offset - centre) / scale + sum(constant for _, constant in direct),
            )
        }
        if late:
            found["drive"] = Polynomial(
                "Where that would come to rest",
                tuple(share for share, _ in late),
                (self.constant - centre) / scale + sum(constant for _, constant in late),
            )
        return found

    def layout(self) -> Layout:
        numbers = {}
        for each in self.influences:
            source = each.source
            for role, end, own in zip(("min", "max"), each.ends, source.ends, strict=True):
                shown = source.signal.show(source.offset + source.gain * end)
                if end != own:
                    numbers[f"{source.name}_fit_{role}"] = Quantity(
                        end, f"{shown}: the fit ends here"
                    )
        if not (lags := self.shipped):
            return Layout(numbers, polynomials=self._polynomials())
        one, most = 1 << self.places, (1 << self.scaling.bits - 1) - 1
        numbers |= {
            "one": Quantity(one, "one code, in the lags"),
            "places": count(self.places, "the same, in bits"),
            "settling_share": count(
                round(lags.settling_share * one), "it follows so after a start"
            ),
            "wild": Quantity(
                self.wild,
                f"{self.output.signal.show(self.wild * abs(self.scale))}: more than noise",
            ),
            "ready": count(self.warm_up, f"samples until it is ready: {self.spoken(self.warm_up)}"),
            "gap_max": count(self.patience, "invalid samples that it bridges"),
        }
        fields = {
            "slow": Quantity(most * one, "the expectation"),
            "drive": Quantity(most, "where it would come to rest, by the last valid sample"),
            "age": count(self.warm_up, "valid samples since it started"),
            "gap": count(self.patience, "invalid samples in a row"),
        }
        for role, share in vars(lags).items():
            if share and (role, share) != ("fast", 1):
                note = f"of the way in each sample: a time constant of {self.spoken(1 / share)}"
                numbers[f"{role}_share"] = Quantity(round(share * one), note, role != "follow")
        if lags.fast < 1:
            least = round((self.constant - self._centre + self.drives[0]) / self.scale * one)
            numbers["fast_start"] = Quantity(least, "the least drive, times ONE")
            fields["fast"] = Quantity(most * one, "the drive through the fast lag")
        return Layout(numbers, fields, {"narrow": most, "wide": most * one}, self._polynomials())

    def expected(self, values: list[Floats], period: int = 1) -> Floats:
        """By the model alone, from a steady start. The values come `period` to a sample."""
        total = np.full(len(values[0]), self.constant)
        for each, own in zip(self.influences, values, strict=True):
            part = each(own)
            for share in (self.lags.fast, self.lags.slow) if each.lagged and self.lags else ():
                part = lagged(part, 1 - (1 - share) ** (1 / period))
            total += part
        return total

    def describe(self) -> str:
        unit, constant, terms = self.of.signal.unit, self.constant, []
        for each in self.influences:
            name, linear = each.source.name, each.linear - 2 * each.square * each.middle
            constant += float(each(np.array(0.0)))
            terms += [(linear, name), *[(each.square, f"{name}^2")] * bool(each.square)]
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
                f". The expectation also follows the reading in about {self.spoken(lags.memory)}"
            )
        text += f". That fits the logs to {float(f'{self.error:.2g}'):g} {unit}".rstrip()
        limits = [
            f"{each.source.name} is outside {low:.4g} to {each.source.signal.show(high)}"
            for each in self.influences
            for low, high in [np.clip(each.trusted, *each.source.signal.bounds)]
            if each.ends != each.source.ends
        ]
        return text + f". If {' or '.join(limits)}, it warns and cannot alarm" * bool(limits)
