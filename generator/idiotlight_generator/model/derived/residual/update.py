"""One update of a residual, as a routine."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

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
from ..routine import OWN_STATUS, STATUS, Routine
from .doubt import DoubtWriter, outside_band
from .terms import Influence, Lags

if TYPE_CHECKING:
    from .signal import ResidualSignal

Held = Mapping[Influence, Argument | Local]
"""Each context input, held to the span in which the fit is believed."""


def routine_of(signal: ResidualSignal) -> Routine:
    writer = _LagWriter(signal, signal.shipped) if signal.shipped else _Writer(signal)
    writer.update()
    outside = writer.doubt.outside
    return writer.write.finish(unusual=None if outside is None else outside > 0)


class _Writer:
    """For inputs that all act at once."""

    def __init__(self, signal: ResidualSignal) -> None:
        self.signal = signal
        self.write, self.codes = signal.start_routine()
        self.doubt = DoubtWriter(self.write, signal.influences, signal.edges, signal.scale)

    def update(self) -> None:
        with self.write.when(STATUS.equals(VALID)):
            rest = self._sum(self.doubt.held_inputs(), late=False)
            band = (self.doubt.reach(side, lagged=False) for side in (1, -1))
            self.write.store(self.codes[0], self.signal.saturated(outside_band(rest, *band)))
        self.write.store(OWN_STATUS, STATUS)

    def _sum(self, held: Held, late: bool) -> Expr:
        """What acts through the lags; or else the reading, less what acts on it at once."""
        signal, write = self.signal, self.write
        of, scale = signal.of, signal.scale
        centre, code = signal.centre if signal.lags else signal.constant, scale if late else -scale
        parts = [each.share(sample, code) for each, sample in held.items() if each.lagged == late]
        shares, offset = tuple(share for share, _ in parts), sum(own for _, own in parts)
        shares += tuple(p.share(write, held, code) for p in signal.products if p.lagged == late)
        if late:
            polynomial = Polynomial(shares, (signal.constant - centre) / scale + offset)
            return write.let("drive", polynomial, "where the expectation would come to rest")
        shares = (Share(write.arguments[0], of.ends, of.gain / scale), *shares)
        polynomial = Polynomial(shares, (of.offset - centre) / scale + offset)
        return write.let("rest", polynomial, f"{of.name}, less what acts on it at once")


class _LagWriter(_Writer):
    def __init__(self, signal: ResidualSignal, lags: Lags) -> None:
        super().__init__(signal)
        write, half, one = self.write, self.codes[0].high // 2, 1 << signal.places
        self.lags = lags
        self.one = Fixed(one, "one", "one code, in the lags")
        self.places = count(signal.places, "places", "the same, in bits")
        self.most = Fixed(half, "half", "half of the codes, so that a difference fits them")
        low, high = -half * one, (half + 1) * one - 1
        self.ends = (
            Fixed(low, "lag_min", "the lags' range"),
            Fixed(high, "lag_max", "its top"),
        )
        self.slow = write.field("slow", low, high, "the expectation")
        self.fast = self.steady = None
        if lags.fast < 1:
            self.fast = write.field("fast", low, high, "the drive through the fast lag")
        if signal.lasting:
            self.steady = write.field("steady", low, high, "the same, if it never followed")
        self.drive = write.field("drive", -half, half, "where it would come to rest")
        self.age = write.counter("age", signal.warm_up, "valid samples since it started")
        self.gap = write.counter("gap", signal.patience, "invalid samples in a row")

    @property
    def _expectations(self) -> list[StateField]:
        return [self.slow] if self.steady is None else [self.slow, self.steady]

    def _share(self, name: str, size: float, unsigned: bool = False) -> Fixed:
        note = f"of the way in each sample: a time constant of {self.signal.spoken(1 / size)}"
        return Fixed(round(size * self.one.value), f"{name}_share", note, unsigned)

    def update(self) -> None:
        write, signal = self.write, self.signal
        reading, band = write.let("reading", 0, changes=True), self.doubt.declare_band()
        with write.when(STATUS.equals(VALID)):
            held = self.doubt.held_inputs()
            write.store(reading, self._sum(held, late=False).clamp(-self.most, self.most))
            self._take_drive(self._sum(held, late=True).clamp(-self.most, self.most))
            self.doubt.widen(band, self._share("slow", self.lags.slow), self.places, self.most)
            write.store(self.gap, 0)
            self._start(reading)
        gap_max = count(signal.patience, "gap_max", "invalid samples that it bridges")
        with write.otherwise(STATUS.equals(INVALID) & (self.gap < gap_max)):
            write.increment(self.gap)
        with write.otherwise():
            write.store(self.age, 0)
        self._advance()
        wait = signal.warm_up
        ready = count(wait, "ready", f"samples until it is ready: {signal.spoken(wait)}")
        waiting = write.let("waiting", self.age < ready, changes=True)
        with write.when(STATUS.equals(VALID)):
            self._compare(reading, band, waiting, ready)
        write.store(OWN_STATUS, choose(waiting, STATUS.with_flags(WAITING), STATUS))

    def _take_drive(self, latest: Expr) -> None:
        write, outside, lone = self.write, self.doubt.outside, self.doubt.lone
        if outside is None or lone is None:
            write.store(self.drive, latest)
            return
        write.remark("One wild input must not hide a fault, so the lags wait for a second one.")
        given = write.declare(Local("given", opaque=True), latest)
        with write.when(outside.equals(2)):
            owed = write.declare(Local("owed", opaque=True), given - self.drive)
            first = ("slow", self.lags.slow) if self.fast is None else ("fast", self.lags.fast)
            for lag in self._expectations if self.fast is None else [self.fast]:
                paid = write.let(f"{lag.name}_paid", lag + owed * self._share(*first))
                write.store(lag, paid.clamp(*self.ends))
        write.store(self.drive, choose(lone & (self.age > 0), self.drive, given))

    def _start(self, reading: Local) -> None:
        write, signal = self.write, self.signal
        if self.fast is not None:
            least = (signal.constant - signal.centre + signal.drives[0]) / signal.scale
            start = Fixed(round(least * self.one.value), "fast_start", "the least drive, times ONE")
            with write.when(self.age.equals(0)):
                write.store(self.fast, start)
        write.remark("It starts from the lower of two readings.")
        with write.when(self.age < 2):
            first = write.let("first", self.slow >> self.places)
            lower = choose(self.age.equals(0) | (reading < first), reading, first)
            write.store(self.slow, lower * self.one)
            if self.steady is not None:
                write.store(self.steady, self.slow)

    def _advance(self) -> None:
        write, fast = self.write, self.fast
        aim = self.drive if fast is None else fast >> self.places
        if fast is not None:
            lead = write.let("lead", self.drive - (fast >> self.places))
            write.store(fast, fast + lead * self._share("fast", self.lags.fast))
        for lag in self._expectations:
            pull = write.let(f"{lag.name}_pull", aim - (lag >> self.places))
            write.store(lag, lag + pull * self._share("slow", self.lags.slow))

    def _compare(
        self, reading: Local, band: list[Local | None], waiting: Local, ready: Fixed
    ) -> None:
        write, signal, lags = self.write, self.signal, self.lags
        slow, code = self.slow, self.codes[0]
        shown = signal.outputs[0].signal.show(signal.wild * abs(signal.scale))
        wild = Fixed(signal.wild, "wild", f"{shown}: more than noise")
        banded = any(width is not None for width in band)
        excess = write.declare(
            Local("excess", opaque=banded), outside_band(reading - (slow >> self.places), *band)
        )
        write.remark("Nothing is known of the time before a start, so the reading is believed.")
        usual = self._share("follow", lags.follow, unsigned=True) if lags.follow else 0
        follow = write.let("follow", usual, changes=True)
        with write.when(waiting):
            write.store(follow, self._share("settling", lags.settling_share, unsigned=True))
            write.increment(self.age)
            write.remark("It started as low as could be, so a reading far below can be judged.")
            write.store(waiting, (self.age < ready) & (excess >= -wild))
        write.remark("It follows little past the code before, so one glitch leaves no trace.")
        size = write.let("size", choose(excess < 0, -excess, excess))
        before = write.let("before", abs(code))
        believed = write.let("believed", excess, changes=True)
        with write.when(size - before > wild):
            write.store(believed, choose(excess < 0, -(before + wild), before + wild))
        followed = slow + believed * follow
        # The proof does not follow the excess through a band, so the range is enforced.
        write.store(slow, followed.clamp(*self.ends) if banded else followed)
        write.store(code, excess)
        if self.steady is not None:
            with write.when(waiting):
                write.store(self.steady, slow)
            write.store(self.codes[1], outside_band(reading - (self.steady >> self.places), *band))
