"""What `step` and its kin should answer: the state machine, in floats.

The C's score is rounded, so the machine follows both the least and the most evidence that it can
have. Where those two would decide differently, either is right, and the machine takes the C's word.
"""

from collections import Counter
from typing import NamedTuple

from ..model.answers import GAUGE_ALARM, Level, Reason
from ..model.design import Design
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


class Machine:
    def __init__(self, design: Design, rounding: float) -> None:
        assert design.timers and design.rule.timing
        self._design, self._timers, self._timing = design, design.timers, design.rule.timing
        twin = TWINS[self._timing.filter.kind]
        self._twins = twin(self._timing, -rounding), twin(self._timing, rounding)
        self._runs: Counter[tuple[str, int] | str] = Counter()
        self._last: dict[int, int] = {}
        self._doubt, self._failed, self._samples = 0, False, 0
        self._verdict = self.answer = Answer(Level.UNKNOWN, Reason.NONE)
        self.trip = self.fault = int(Reason.NONE), [0] * len(design.sensors)
        self.inhibit, self.latched = self._timers.startup, False

    def _run(self, name: tuple[str, int] | str, holds: bool) -> int:
        self._runs[name] = self._runs[name] + 1 if holds else 0
        return self._runs[name]

    def lamp(self, milliseconds: int) -> bool:
        masks = {Level.ALARM: 0, Level.SENSOR_FAULT: FLASH_MASK, Level.UNKNOWN: WINK_MASK}
        mask = masks.get(Level(self.answer.level))
        return self._samples < self._timers.lamp_test or (
            mask is not None and not milliseconds & mask
        )

    def wait(self, codes: list[int]) -> bool:
        """A screen asked for more. Returns whether that is overdue."""
        if overdue := self._run("waiting", True) > self._timers.second_within:
            self._advance(Sample(Reason.NO_SECOND, 0, (0, 0), False, codes, []), self.answer)
        return overdue

    def step(self, sample: Sample, told: Answer) -> None:
        self._runs["waiting"], fault, stuck = 0, sample.fault, self._timers.stuck
        for i, at_rail in enumerate(sample.at_rail):
            flat = self._run(("flat", i), self._last.get(i) == sample.codes[i])
            dead = self._run(("rail", i), at_rail) > self._design.guards[i].patience
            fault = fault or (Reason.INVALID if dead else Reason.STUCK * (0 < stuck <= flat))
            self._last[i] = sample.codes[i]
        self._advance(sample._replace(fault=fault), told)

    def _advance(self, sample: Sample, told: Answer) -> None:
        was_on, self._samples = self._verdict.level == Level.ALARM, self._samples + 1
        self._weigh(sample)
        if self.inhibit:
            self.inhibit -= 1
            self._restart_calm()
            if not was_on:
                self._verdict = Answer(Level.UNKNOWN, Reason.INHIBITED)
                for twin in self._twins:
                    twin.forget()
        elif sample.fault:
            for i, twin in enumerate(self._twins):
                twin.skip()
                self._run(("calm", i), self._runs["calm", i] > 0)
        else:
            self._verdict = self._judge(sample, was_on, told)
        if (sample.limit or not sample.fault) and self._run(
            "limits", bool(sample.limit)
        ) >= self._timers.confirm:
            on = self._verdict.level == Level.ALARM
            self._verdict = Answer(
                Level.ALARM, sample.limit, self._verdict.gauges if on else (GAUGE_ALARM,) * 2
            )
            self._restart_calm()
        self.answer = self._verdict
        if self._verdict.level == Level.ALARM:
            if not was_on:
                self.trip, self.latched = (self._verdict.reason, sample.codes), self._timing.latch
                self._restart_calm()
            self.answer = self._verdict._replace(reason=sample.fault or self.trip[0])
        elif self._failed:
            self.answer = Answer(Level.SENSOR_FAULT, self.fault[0])

    def _restart_calm(self) -> None:
        self._runs["calm", 0] = self._runs["calm", 1] = 0

    def _weigh(self, sample: Sample) -> None:
        if in_a_row := self._run("invalid", bool(sample.fault)):
            loose = in_a_row == 1 and self._doubt + DOUBT_PER_FAULT > MOST_DOUBT
            self._failed |= (
                loose or in_a_row >= self._timers.confirm or sample.fault >= Reason.STUCK
            )
            self._doubt = min(self._doubt + DOUBT_PER_FAULT, MOST_DOUBT)
            self.fault = (sample.fault, sample.codes) if self._failed else self.fault
        else:
            self._failed &= self._doubt > 0
            self._doubt = max(self._doubt - 1, 0)

    def _judge(self, sample: Sample, was_on: bool, told: Answer) -> Answer:
        least, most = found = [
            t.feed(score, was_on) for t, score in zip(self._twins, sample.scores, strict=True)
        ]
        if was_on:
            calm = (self._run(("calm", i), each.low) for i, each in enumerate(found))
            on = [count < self._timing.off_delay or self.latched for count in calm]
        else:
            on = [each.high and not (sample.limit and self._timing.filter.hasty) for each in found]
        gauges = least.gauge, most.gauge
        if all(on) or (any(on) and told.level == Level.ALARM):
            # If a limit holds the light on, its word says nothing of the filter.
            return Answer(Level.ALARM, Reason.RULE, gauges if all(on) else (0, most.gauge))
        if least.near or (most.near and told.reason == Reason.RULE):
            return Answer(Level.WARNING, Reason.RULE, gauges)
        if sample.odd:
            return Answer(Level.WARNING, Reason.IMPLAUSIBLE)
        return Answer(Level.OK, Reason.NONE, gauges)
