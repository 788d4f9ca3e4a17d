"""The float twins of a stated check and of a solved one.

The C's score is rounded, so a solved check follows both the least and the most evidence that it can
have. Where those two would decide differently, either is right, and it takes the C's own verdict.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..model.answers import GAUGE_ALARM, GAUGE_FULL, Level, Reason, VerdictScale
from ..model.filters import Timing
from ..model.stated import CLEARING_DOSE, DOSE_ERROR, Bounds, Curve
from .filters import TWINS


class Answer(NamedTuple):
    level: int
    reason: int
    gauges: tuple[float, float] = (0, 0)
    """The least and the most, before they are held to the level's part of the scale."""


class TimerTwin:
    """A stated check."""

    def __init__(self, test: Bounds, keeps_time: bool, scale: VerdictScale) -> None:
        self._test, self._keeps_time, self._scale = test, keeps_time, scale
        self._count = self._calm = 0
        self._running, self._level = False, Level.UNKNOWN

    @property
    def on(self) -> bool:
        return self._level == Level.ALARM

    @property
    def verdict(self) -> Answer:
        gauge = self._scale.unknown * min(self._count / self._test.samples, 1)
        return Answer(self._level, Reason.NONE, (gauge - 1, gauge))

    def release(self) -> None:
        """It is acknowledged during a pause."""
        self._level = Level.UNKNOWN

    def hold(self, inhibited: bool) -> None:
        if not self.on:
            self._count, self._level = max(self._count - inhibited, 0), Level.UNKNOWN

    def skip(self, single_gap: bool) -> None:
        if self._keeps_time and self._running and 0 < self._count < self._test.samples:
            self._count += 1
            ends = single_gap and self._count == self._test.samples
            self._level = Level.ALARM if ends or self.on else Level.OK

    def feed(self, past: bool, uncleared: bool) -> None:
        test, self._running = self._test, past
        self._calm = 0 if past or uncleared else self._calm + 1
        if past or uncleared:
            self._count = min(self._count + 1, test.samples) if past else max(self._count - 1, 0)
        elif self._calm >= test.restart:
            self._count = 0
        on = self._calm < test.off_delay if self.on else past and self._count == test.samples
        self._level = Level.ALARM if on else Level.OK


class CurveTwin:
    """It follows the least and the most dose that the C can have, as shares of a full one."""

    def __init__(self, curve: Curve, scale: VerdictScale) -> None:
        self._curve, self._scale, self._level = curve, scale, Level.UNKNOWN
        self._doses, self._calm = [0.0, 0.0], [0, 0]
        self._inside = 0
        self._edges = [curve.outward * whole for whole, _ in curve.points]
        self._logs = [math.log(samples) for _, samples in curve.points]

    @property
    def on(self) -> bool:
        return self._level == Level.ALARM

    @property
    def verdict(self) -> Answer:
        least, most = (self._scale.unknown * dose for dose in self._doses)
        return Answer(self._level, Reason.NONE, (least - 1, most))

    def release(self) -> None:
        self._level = Level.UNKNOWN

    def hold(self, inhibited: bool) -> None:
        if not self.on:
            self._add(-inhibited / max(self._curve.cool, self._curve.samples))
            self._level = Level.UNKNOWN

    def skip(self, single_gap: bool) -> None:
        """A dose stands still through an invalid sample."""

    def feed(self, whole: int, c_is_on: bool) -> None:
        curve, level = self._curve, self._curve.outward * whole
        self._inside = 0 if level >= self._edges[0] else self._inside + 1
        if not self._inside:
            self._add(math.exp(-np.interp(level, self._edges, self._logs)))
        elif self._inside >= curve.restart:
            self._add(-1 / curve.cool)
        pairs = zip(self._calm, self._doses, strict=True)
        self._calm = [0 if dose > CLEARING_DOSE else calm + 1 for calm, dose in pairs]
        on = (
            [calm < curve.off_delay for calm in self._calm]
            if self.on
            else [d >= 1 for d in self._doses]
        )
        self._level = Level.ALARM if all(on) or (any(on) and c_is_on) else Level.OK

    def _add(self, share: float) -> None:
        least, most = self._doses
        error = DOSE_ERROR * abs(share)
        self._doses = [min(max(d, 0), 1) for d in (least + share - error, most + share + error)]


class SolvedTwin:
    def __init__(self, timing: Timing, rounding: float, scale: VerdictScale) -> None:
        twin, self._timing, self._scale = TWINS[timing.filter.kind], timing, scale
        self._twins = twin(timing, -rounding), twin(timing, rounding)
        self.verdict, self._calm = Answer(Level.UNKNOWN, Reason.NONE), [0, 0]

    @property
    def on(self) -> bool:
        return self.verdict.level == Level.ALARM

    def hold(self, inhibited: bool) -> None:
        self._calm = [0, 0]
        if not self.on:
            self.verdict = Answer(Level.UNKNOWN, Reason.NONE)
            for twin in self._twins if inhibited else ():
                twin.pause()

    def release(self) -> None:
        self.verdict = Answer(Level.UNKNOWN, Reason.NONE)

    def skip(self, single_gap: bool) -> None:
        self._calm = [count + (count > 0) for count in self._calm]
        for twin in self._twins:
            twin.skip()

    def feed(
        self, scores: Sequence[float], c_verdict: float, *, odd: bool, warns: bool, may_trip: bool
    ) -> None:
        """`odd` says that the reading is implausible, and `warns` that nearing the alarm shows."""
        least, most = found = [t.feed(s, self.on) for t, s in zip(self._twins, scores, strict=True)]
        pairs = zip(self._calm, found, strict=True)
        self._calm = [count + 1 if each.low and self.on else 0 for count, each in pairs]
        if self.on:
            on = [count < self._timing.off_delay for count in self._calm]
        else:
            on = [each.high and may_trip for each in found]

        def answer(level: Level, reason: Reason, low: int, high: int) -> Answer:
            first, last = (min(max(each.gauge, low), high) for each in found)
            return Answer(level, reason, (first, last))

        scale = self._scale
        if all(on) or (any(on) and c_verdict >= GAUGE_ALARM):
            self.verdict = answer(Level.ALARM, Reason.RULE, GAUGE_ALARM, GAUGE_FULL)
        elif warns and (least.near or (most.near and c_verdict > scale.implausible)):
            self.verdict = answer(Level.WARNING, Reason.RULE, scale.implausible + 1, GAUGE_ALARM)
        elif warns and odd:
            self.verdict = answer(Level.WARNING, Reason.IMPLAUSIBLE, scale.warning, scale.warning)
        else:
            self.verdict = answer(Level.OK, Reason.NONE, 0, scale.unknown - 1)
