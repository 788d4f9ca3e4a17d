"""What `step` and its kin should answer: the state machine, in floats.

The C's score is rounded, so the machine follows both the least and the most evidence that it can
have. Where those two would decide differently, either is right, and the machine takes the C's word.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from ..model.answers import GAUGE_ALARM, Level, Reason
from ..model.design import Design, Wiring
from ..model.filters import Timing
from ..model.timers import DOUBT_PER_FAULT, FLASH_MASK, MOST_DOUBT, WINK_MASK
from .filters import TWINS


class Sample(NamedTuple):
    fault: int
    limit: int
    """The reasons that the guards give, or 0."""
    scores: tuple[float, float]
    odd: bool
    codes: list[int]
    at_rail: list[bool]
    """For each sensor that was read and is watched."""


class Answer(NamedTuple):
    level: int
    reason: int
    gauges: tuple[float, float] = (0, 0)
    """The least and the most, before they are held to the level's part of the scale."""


class Clockwork:
    """What every alarm does, whatever its rules: the sensors' health, the lamp and the timers."""

    def __init__(self, design: Wiring) -> None:
        assert design.timers
        self._guards, self._timers = design.guards, design.timers
        self._stuck = list(map(design.stuck, design.sensors))
        self._runs: Counter[tuple[str, int] | str] = Counter()
        self._last: dict[int, int] = {}
        self._doubt, self._failed, self._samples = 0, False, 0
        self.answer = Answer(Level.UNKNOWN, Reason.NONE)
        self.trip = self.fault = int(Reason.NONE), [0] * len(design.sensors)
        self.inhibit = self._timers.startup

    def _run(self, name: tuple[str, int] | str, holds: bool) -> int:
        self._runs[name] = self._runs[name] + 1 if holds else 0
        return self._runs[name]

    @property
    def fields(self) -> list[int]:
        return [self.trip[0], *self.trip[1], self.fault[0], *self.fault[1]]

    def lamp(self, milliseconds: int) -> bool:
        masks = {Level.ALARM: 0, Level.SENSOR_FAULT: FLASH_MASK, Level.UNKNOWN: WINK_MASK}
        mask = masks.get(Level(self.answer.level))
        return self._samples < self._timers.lamp_test or (
            mask is not None and not milliseconds & mask
        )

    def _watch(self, i: int, code: int, at_rail: bool) -> int:
        """A fault of one sensor that only time reveals."""
        flat = self._run(("flat", i), self._last.get(i) == code)
        dead = self._run(("rail", i), at_rail) > self._guards[i].patience
        self._last[i] = code
        return Reason.INVALID if dead else Reason.STUCK * (0 < self._stuck[i] <= flat)

    def _tick(self, fault: int, codes: list[int]) -> bool:
        """Returns whether the rules are held off for this sample."""
        self._samples += 1
        if in_a_row := self._run("invalid", bool(fault)):
            loose = in_a_row == 1 and self._doubt + DOUBT_PER_FAULT > MOST_DOUBT
            self._failed |= loose or in_a_row >= self._timers.confirm or fault >= Reason.STUCK
            self._doubt = min(self._doubt + DOUBT_PER_FAULT, MOST_DOUBT)
            self.fault = (fault, codes) if self._failed else self.fault
        else:
            self._failed &= self._doubt > 0
            self._doubt = max(self._doubt - 1, 0)
        held, self.inhibit = self.inhibit > 0, max(self.inhibit - 1, 0)
        return held


class Judge:
    """One solved rule."""

    def __init__(self, timing: Timing, rounding: float) -> None:
        twin, self._timing = TWINS[timing.filter.kind], timing
        self._twins = twin(timing, -rounding), twin(timing, rounding)
        self.verdict, self.calm = Answer(Level.UNKNOWN, Reason.NONE), [0, 0]

    @property
    def on(self) -> bool:
        return self.verdict.level == Level.ALARM

    def hold(self) -> None:
        self.calm = [0, 0]
        if not self.on:
            self.verdict = Answer(Level.UNKNOWN, Reason.INHIBITED)
            for twin in self._twins:
                twin.forget()

    def skip(self) -> None:
        self.calm = [count + (count > 0) for count in self.calm]
        for twin in self._twins:
            twin.skip()

    def feed(
        self,
        scores: Sequence[float],
        odd: bool,
        told: Answer,
        latched: bool = False,
        at_limit: bool = False,
    ) -> None:
        least, most = found = [t.feed(s, self.on) for t, s in zip(self._twins, scores, strict=True)]
        self.calm = [(n + 1) * each.low * self.on for n, each in zip(self.calm, found, strict=True)]
        if self.on:
            on = [count < self._timing.off_delay or latched for count in self.calm]
        else:
            on = [each.high and not (at_limit and self._timing.filter.hasty) for each in found]
        gauges = least.gauge, most.gauge
        if all(on) or (any(on) and told.level == Level.ALARM):
            # If a limit holds the light on, its word says nothing of the filter.
            self.verdict = Answer(Level.ALARM, Reason.RULE, gauges if all(on) else (0, most.gauge))
        elif least.near or (most.near and told.reason == Reason.RULE):
            self.verdict = Answer(Level.WARNING, Reason.RULE, gauges)
        elif odd:
            self.verdict = Answer(Level.WARNING, Reason.IMPLAUSIBLE)
        else:
            self.verdict = Answer(Level.OK, Reason.NONE, gauges)


class Machine(Clockwork):
    """An alarm that is one rule."""

    def __init__(self, design: Design, rounding: float) -> None:
        super().__init__(design)
        assert design.rule.timing
        self._judge, self._latch = Judge(design.rule.timing, rounding), design.rule.timing.latch
        self.latched = False

    def wait(self, codes: list[int]) -> bool:
        """A screen asked for more. Returns whether that is overdue."""
        if overdue := self._run("waiting", True) > self._timers.second_within:
            self._advance(Sample(Reason.NO_SECOND, 0, (0, 0), False, codes, []), self.answer)
        return overdue

    def step(self, sample: Sample, told: Answer) -> None:
        self._runs["waiting"] = 0
        found = [self._watch(i, sample.codes[i], rail) for i, rail in enumerate(sample.at_rail)]
        self._advance(sample._replace(fault=next(filter(None, [sample.fault, *found]), 0)), told)

    def _advance(self, sample: Sample, told: Answer) -> None:
        judge, was_on = self._judge, self._judge.on
        if self._tick(sample.fault, sample.codes):
            judge.hold()
        elif sample.fault:
            judge.skip()
        else:
            judge.feed(sample.scores, sample.odd, told, self.latched, bool(sample.limit))
        counted = sample.limit or not sample.fault
        if counted and self._run("limits", bool(sample.limit)) >= self._timers.confirm:
            gauges = judge.verdict.gauges if judge.on else (GAUGE_ALARM,) * 2
            judge.verdict, judge.calm = Answer(Level.ALARM, sample.limit, gauges), [0, 0]
        self.answer = judge.verdict
        if judge.on:
            if not was_on:
                self.trip, self.latched = (judge.verdict.reason, sample.codes), self._latch
            self.answer = judge.verdict._replace(reason=sample.fault or self.trip[0])
        elif self._failed:
            self.answer = Answer(Level.SENSOR_FAULT, self.fault[0])
