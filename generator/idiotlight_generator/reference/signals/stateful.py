"""The twins of the signals that remember."""

import math
import statistics
from collections.abc import Sequence

from ...model.answers import Status
from ...model.derived.average import AverageSignal
from ...model.derived.bands import BandsSignal
from ...model.derived.baseline import BaselineSignal
from ...model.derived.rate import MEDIAN, RateSignal
from ...model.derived.rms import RmsSignal
from ...model.derived.windows import quorum_of
from .twin import INVALID, VALID, WAITING, SignalTwin

_ROOT_ERROR = 2.0**-15
"""As a share of a square root."""
_LAG_SLACK = 3.0
"""Two lags and the result each round down."""
_AVERAGE_SLACK = 2.0
"""The reading is rounded to a code, and the part below one code is not shown."""


class RateTwin(SignalTwin[RateSignal]):
    kind = "rate"

    def start(self) -> None:
        self.slack, self._inputs, self._level, self._slope = _LAG_SLACK, [0.0] * MEDIAN, 0.0, 0.0
        self._lag, self._ready, of = 1 << self.signal.lag_bits, self.signal.warm_up, self.signal.of
        self._ends = sorted(of.offset + of.gain * end for end in of.ends)
        self._per_second = self.signal.sample_rate / self.signal.pace / self._lag

    def feed(self, status: int, values: Sequence[float]) -> None:
        if status == VALID:
            self._inputs, self.age, self.gap = [*self._inputs[1:], values[0]], self.age + 1, 0
            middle = sorted(self._inputs)[1]
            if self.age <= MEDIAN:
                self._level, self._slope = middle, 0.0
            lead = middle - self._level
            self._level += lead / self._lag
            self._slope += (lead - self._slope) / self._lag
            self.value = self._slope * self._per_second
        elif status == Status.HELD and self.signal.bridges_pauses:
            self._inputs = [*self._inputs[1:], values[0]]
            self._level = sorted([*self._ends, sorted(self._inputs)[1] - self._slope])[1]
        elif self._bridges(status, self.signal.patience):
            self._level = sorted([*self._ends, self._level + self._slope / self._lag])[1]
        self.status = status | WAITING * (self.age < self._ready)


class WindowTwin[K: RmsSignal | BandsSignal](SignalTwin[K]):
    def start(self) -> None:
        self._window: list[Sequence[float]] = []
        self._marks = 0

    def measure(self, window: Sequence[Sequence[float]]) -> None:
        """From the valid samples of a window that has enough."""
        raise NotImplementedError

    def feed(self, status: int, values: Sequence[float]) -> None:
        self._window += [values] if status == VALID else []
        self._marks |= status & ~INVALID
        if (age := self.age + 1) == self.signal.window:
            if len(self._window) < quorum_of(self.signal.window):
                self.status = self._marks | INVALID
            else:
                self.status = self._marks & ~Status.HELD.value
                self.status |= WAITING if status & Status.HELD else 0
                self.measure(self._window)
            self._window, self._marks = [], 0
        self.age = age % self.signal.window


class RmsTwin(WindowTwin[RmsSignal]):
    kind = "rms"

    def measure(self, window: Sequence[Sequence[float]]) -> None:
        self.value = math.sqrt(sum(map(_variance, zip(*window, strict=True))))
        rounding = 2.0**self.signal.scaling.fraction / quorum_of(self.signal.window)
        self.slack = 1 + rounding + _ROOT_ERROR * self.value / self.signal.scale


def _variance(values: Sequence[float]) -> float:
    mean = statistics.fmean(values)
    return statistics.fmean([(value - mean) ** 2 for value in values])


class BaselineTwin(SignalTwin[BaselineSignal]):
    kind = "baseline"

    def start(self) -> None:
        self._taken: list[float] = []
        self._level = self._divisor = self._scale = 0.0

    @property
    def learning(self) -> bool:
        return len(self._taken) < self.signal.learn

    def feed(self, status: int, values: Sequence[float]) -> None:
        signal = self.signal
        if status == VALID and len(self._taken) < signal.learn:
            self._taken.append(values[0])
            if len(self._taken) == signal.learn:
                self._learn(sorted(self._taken)[1:-1])
        self.status = status | WAITING * (len(self._taken) < signal.learn)
        if self.status == VALID:
            departure = (values[0] - self._level) / self._divisor
            self.value = departure + (signal.form == "ratio")
            # The level and the divisor are each learned to within a few of their last bits.
            off = self._rounding * (1 + abs(departure) * self._divisor_bits) / abs(self._divisor)
            self.slack = math.inf if self._near_zero else 1 + off / self._scale

    def _learn(self, kept: Sequence[float]) -> None:
        signal, of = self.signal, self.signal.of
        self._level, self._scale = statistics.fmean(kept), abs(signal.scale)
        self._rounding, self._near_zero = abs(of.gain) / signal.one, False
        least, self._divisor, self._divisor_bits = signal.least_divisor * self._rounding, 1.0, 0.0
        if signal.form == "sigmas":
            self._divisor = max(math.sqrt(_variance(kept)), least)
            self._divisor_bits = (
                2 + 2 * signal.one / len(kept) + _ROOT_ERROR * self._divisor / self._rounding
            )
        elif signal.form == "ratio":
            self._divisor = (
                self._level if abs(self._level) >= least else math.copysign(least, of.gain)
            )
            self._divisor_bits, self._near_zero = 3, abs(self._level) < least + 2 * self._rounding
        if levels := signal.usual_levels:
            own = of.whole(self._level) * signal.one
            self.unusual = {not levels[0] <= own + off <= levels[1] for off in (-1, 1)}


class AverageTwin(SignalTwin[AverageSignal]):
    kind = "average"

    def start(self) -> None:
        self.slack, self._ends = _AVERAGE_SLACK, self.signal.outputs[0].signal.bounds

    def feed(self, status: int, values: Sequence[float]) -> None:
        if status == VALID:
            reading = min(max(values[0], self._ends[0]), self._ends[1])
            self.value += (reading - self.value) * (self.signal.share if self.age else 1)
            self.age = 1
        self.status = status
