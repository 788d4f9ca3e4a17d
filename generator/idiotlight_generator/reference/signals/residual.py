"""The float twin of a residual."""

import math
from collections.abc import Sequence

from ...model.derived.residual import ResidualSignal
from .twin import VALID, WAITING, SignalTwin

_LAG_SLACK = 3.0
"""Two lags and the result each round down. So do a band's lag and its width."""


class ResidualTwin(SignalTwin[ResidualSignal]):
    kind = "residual"

    def start(self) -> None:
        signal = self.signal
        self._lags, self._edges = signal.shipped, signal.edges
        self.slack += sum(len(each.factors) - 1 for each in signal.products)
        self.slack += sum(bool(edge.influence.square) for edge in self._edges)
        self._outside, self._remembers = 0, any(edge.influence.lagged for edge in self._edges)
        if self._lags:
            self.slack = 2 * self.slack + _LAG_SLACK * (2 if self._edges else 1)
        self._ready, self._patience, self._wild = signal.warm_up, signal.patience, signal.wild
        self._fast = self._slow = self._steady = self._drive = self._before = self._lasting = 0.0
        self._widest = signal.code_range[1] // 2 * abs(signal.scale) if self._lags else float("inf")
        self._late, self._band = {1: 0.0, -1: 0.0}, {1: 0.0, -1: 0.0}
        self._spans = [
            sorted(each.source.offset + each.source.gain * end for end in each.ends)
            for each in signal.influences
        ]

    @property
    def values(self) -> Sequence[float]:
        return (self.value, self._lasting) if self.signal.lasting else (self.value,)

    def feed(self, status: int, values: Sequence[float]) -> None:
        rest, drive, lags = values[0] - self.signal.constant, 0.0, self._lags
        inputs = zip(self.signal.influences, self._spans, values[1:], strict=True)
        far = {
            each.source.name: min(max(value, low), high) - each.middle
            for each, (low, high), value in inputs
        }
        parts = [
            (each.lagged, (each.linear + each.square * own) * own)
            for each, own in zip(self.signal.influences, far.values(), strict=True)
        ]
        parts += [
            (each.lagged, each.gain * math.prod(far[factor.source.name] for factor in each.factors))
            for each in self.signal.products
        ]
        for late, part in parts:
            rest, drive = (rest, drive + part) if late else (rest - part, drive)
        if status == VALID:
            self.gap = 0
            self._doubt(values[1:])
            self._take(drive)
            if lags and not self.age:
                self._fast, self._slow = self.signal.drives[0], rest
            elif lags and self.age == 1:
                self._slow = min(self._slow, rest, key=lambda value: value / self.signal.scale)
            self._steady = self._slow if self.age < 2 else self._steady
        else:
            self._bridges(status, self._patience)
        if lags:
            self._fast += (self._drive - self._fast) * lags.fast
            self._slow += (self._fast - self._slow) * lags.slow
            self._steady += (self._fast - self._steady) * lags.slow
        self.value, early = self._beyond_band(rest - self._slow), False
        if lags and status == VALID:
            code, c_code = self.value / self.signal.scale, round(self.c_value / self.signal.scale)
            early = (c_code if abs(code + self._wild) <= self.slack + 1 else code) < -self._wild
            most = (self._before + self._wild) * abs(self.signal.scale)
            share = lags.settling_share if self.age < self._ready else lags.follow
            self._slow += min(max(self.value, -most), most) * share
            self._before, self.age = abs(c_code), self.age + 1
            if self.age < self._ready and not early:
                self._steady = self._slow
            self._lasting = self._beyond_band(rest - self._steady)
        self.status = status | (WAITING if self.age < self._ready and not early else 0)

    def _take(self, drive: float) -> None:
        """The first sample outside the fit counts only once a second has followed it."""
        if self._lags and self._remembers and self._outside == 2:
            owed = drive - self._drive
            if self._lags.fast < 1:
                self._fast = self._within_lags(self._fast + owed * self._lags.fast)
            else:
                self._slow = self._within_lags(self._slow + owed * self._lags.slow)
                self._steady = self._within_lags(self._steady + owed * self._lags.slow)
        if not (self._remembers and self._outside == 1 and self.age):
            self._drive = drive

    def _within_lags(self, value: float) -> float:
        middle = self.signal.centre - self.signal.constant
        return min(max(value, middle - self._widest), middle + self._widest)

    def _doubt(self, context: Sequence[float]) -> None:
        """The band, in the reading's unit, up and down."""
        wholes = (
            {
                each: round(each.source.whole(value))
                for each, value in zip(self.signal.influences, context, strict=True)
            }
            if self._edges
            else {}
        )
        past = [(e, max(e.outward * (wholes[e.influence] - e.at), 0)) for e in self._edges]
        self._outside = self._outside + 1 if any(by for _, by in past) else 0
        self.unusual = {self._outside > 0}
        for side in self._band if past else ():
            late, direct = (
                min(
                    sum(
                        (e.pushes(side)[0] + e.pushes(side)[1] * by) * by
                        for e, by in past
                        if by and e.influence.lagged == lagged
                    ),
                    self._widest,
                )
                for lagged in (True, False)
            )
            late = 0 if self._outside == 1 else late
            self._late[side] += (late - self._late[side]) * (self._lags.slow if self._lags else 0)
            self._band[side] = self._late[side] + direct

    def _beyond_band(self, value: float) -> float:
        return max(value - self._band[1], 0) + min(value + self._band[-1], 0)
