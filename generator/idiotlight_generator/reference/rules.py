"""What a rule set's `step` and its kin should answer, in floats.

Each signal and each rule is fed the values that the C's own signals gave. So every stage is held to
its own stated error, and a rule is not blamed for the rounding before it.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ..model.answers import (
    GAUGE_ALARM,
    GAUGE_FULL,
    VERDICT_IMPLAUSIBLE,
    VERDICT_UNKNOWN,
    Level,
    Reason,
    Status,
)
from ..model.derived import Baseline
from ..model.ruleset import Bounds, Check, NamedRule, RuleSet
from .machine import Answer, Clockwork, Judge
from .signals import INVALID, OUTSIDE, TWINS, VALID

_HELD = int(Status.HELD)


class Seen(NamedTuple):
    """What one check makes of its inputs, and what the C's check then said."""

    past: bool
    uncleared: bool
    """For a solved check, `past` is whether the reading is implausible."""
    scores: Sequence[float]
    verdict: float
    contrary: bool


class Sample(NamedTuple):
    codes: list[int]
    faults: list[int]
    at_rail: list[bool]
    """Empty if the read failed."""
    limit: int
    values: Mapping[str, float]
    unusual: Mapping[str, bool]
    """By sensor and signal, as the C had them."""
    checks: Mapping[str, Seen]


class Counter:
    """A stated check."""

    def __init__(self, test: Bounds, keeps_time: bool) -> None:
        self._test, self._keeps_time = test, keeps_time
        self._count = self._calm = 0
        self._running, self._level = False, Level.UNKNOWN

    @property
    def on(self) -> bool:
        return self._level == Level.ALARM

    @property
    def verdict(self) -> Answer:
        gauge = VERDICT_UNKNOWN * min(self._count / self._test.samples, 1)
        return Answer(self._level, Reason.NONE, (gauge - 1, gauge))

    def hold(self) -> None:
        self._calm = 0
        if not self.on:
            self._count, self._running, self._level = 0, False, Level.UNKNOWN

    def skip(self, lone: bool) -> None:
        if self._keeps_time and self._running:
            self._count += 1
            if lone and self._count == self._test.samples:
                self._level = Level.ALARM

    def feed(self, past: bool, uncleared: bool) -> None:
        self._running = past
        self._count = self._count + past if past or uncleared else 0
        self._calm = 0 if past or uncleared else self._calm + 1
        on = (
            self._calm < self._test.off_delay
            if self.on
            else past and self._count >= self._test.samples
        )
        self._level = Level.ALARM if on else Level.OK


class RuleMachine(Clockwork):
    def __init__(
        self,
        design: RuleSet,
        roundings: Mapping[str, float],
        errors: Mapping[str, Mapping[str, float]],
    ) -> None:
        """The plan states the errors of each check's filter and each signal's polynomials."""
        super().__init__(design)
        self._design, self._roundings, self._errors = design, roundings, errors
        self.twins = {s.name: TWINS[s.kind](s, errors[s.name]) for s in design.signals}
        self._checks = {check.name: self._fresh(check) for check in design.checks}
        self._names = [sensor.name for sensor in design.sensors]
        self._paces = {s.name: s.pace for s in design.signals}
        self._periods = {check.name: check.period for check in design.checks}
        self._baselines = {c.name: [each.name for each in c.baselines] for c in design.checks}
        self._alarming = sum(rule.bit for rule in design.rules if not rule.warns)
        self._latching = sum(rule.bit for rule in design.rules if rule.latch)
        self._disabled = self._on = self._latched = self._seen = self._first = self.active = 0
        self.acknowledged = False

    def _fresh(self, check: Check) -> Counter | Judge:
        if isinstance(check.test, Bounds):
            return Counter(check.test, check.keeps_time)
        assert check.test.rule.timing
        return Judge(check.test.rule.timing, self._roundings[check.name])

    @property
    def seen(self) -> int:
        return 0 if self.acknowledged else self._seen

    @property
    def fields(self) -> list[int]:
        return [*super().fields, self._first]

    def enable(self, bits: int) -> None:
        off = [rule for rule in self._design.rules if rule.optional and not rule.bit & bits]
        self._checks |= {check.name: self._fresh(check) for rule in off for check in rule.checks}
        self._disabled = sum(rule.bit for rule in off)
        self._on, self._latched, self.active = (
            each & ~self._disabled for each in (self._on, self._latched, self.active)
        )

    def relearn(self) -> None:
        for signal in self._design.signals:
            if isinstance(signal, Baseline):
                self.twins[signal.name] = TWINS[signal.kind](signal, self._errors[signal.name])
        self._checks |= {c.name: self._fresh(c) for c in self._design.checks if c.baselines}

    def step(self, sample: Sample) -> None:
        faults = list(sample.faults)
        for i, at_rail in enumerate(sample.at_rail):
            found = self._watch(i, sample.codes[i], at_rail)
            faults[i] = faults[i] or found
        fault = next(filter(None, faults), 0)
        held = _HELD * self._tick(fault, sample.codes)
        statuses = {
            name: held | INVALID * bool(own) for name, own in zip(self._names, faults, strict=True)
        }
        for name, twin in self.twins.items():
            if not self._samples % self._paces[name]:
                inputs = [source.name for source in twin.signal.inputs]
                twin.told = sample.values[name]
                twin.feed(_union(statuses, inputs), [sample.values[each] for each in inputs])
            statuses[name] = twin.status
        limited = (own for own, guard in zip(faults, self._guards, strict=True) if guard.limit)
        limit_status = INVALID * (not sample.limit and any(limited))
        answers = [
            (rule, self._follow(rule, check, sample, statuses, limit_status))
            for rule in self._design.rules
            if not rule.bit & self._disabled
            for check in rule.checks
        ]
        self._light(answers, sample, fault, bool(held))

    def _follow(
        self,
        rule: NamedRule,
        check: Check,
        sample: Sample,
        statuses: dict[str, int],
        limit_status: int,
    ) -> Answer:
        own, seen = self._checks[check.name], sample.checks[check.name]
        status = _union(statuses, [s.name for s in check.inputs]) if check.inputs else limit_status
        if self._samples % self._periods[check.name]:
            pass
        elif status == INVALID and isinstance(own, Counter):
            own.skip(self._runs["invalid"] == self._periods[check.name] == 1 < self._timers.confirm)
        elif status == INVALID and isinstance(own, Judge):
            own.skip()
        elif status != VALID:
            own.hold()
        elif isinstance(own, Counter):
            own.feed(seen.past, seen.uncleared)
        else:
            own.feed(seen.scores, seen.past and not rule.warns, _told(seen.verdict))
        level, reason, gauges = own.verdict
        level = Level.OK if rule.warns and level == Level.WARNING else level
        least, most = {
            Level.ALARM: (GAUGE_ALARM, GAUGE_FULL),
            Level.WARNING: (VERDICT_IMPLAUSIBLE + 1, GAUGE_ALARM),
        }.get(Level(level), (0, VERDICT_UNKNOWN - 1))
        if isinstance(own, Judge):
            gauges = min(max(gauges[0], least), most), min(max(gauges[1], least), most)
        if own.on or level == Level.WARNING:
            return Answer(level, reason, gauges)
        unusual = any(sample.unusual[name] for name in self._baselines[check.name])
        if status & OUTSIDE or unusual or (status == VALID and seen.contrary):
            return Answer(Level.WARNING, Reason.IMPLAUSIBLE, gauges)
        return Answer(min(level, Level.OK) if check.inputs else Level.OK, Reason.NONE, gauges)

    def _light(
        self, answers: list[tuple[NamedRule, Answer]], sample: Sample, fault: int, held: bool
    ) -> None:
        if self.acknowledged:
            self._latched, self._seen, self.acknowledged = 0, 0, False
        was_on = (self._on | self._latched) & self._alarming
        on = sum({rule.bit for rule, answer in answers if answer.level == Level.ALARM})
        self._latched |= on & ~self._on & self._latching
        self._on, self.active = on, on | self._latched
        self._seen |= self.active
        least, most = (max((a.gauges[end] for _, a in answers), default=0) for end in (0, 1))
        warnings = [answer.reason for _, answer in answers if answer.level == Level.WARNING]
        if self.active & self._alarming:
            if not was_on:
                first = next(r for r in self._design.rules if r.bit & self.active & self._alarming)
                self._first, self.trip = (
                    first.bit,
                    (Reason.RULE if first.optional else sample.limit, sample.codes),
                )
            self.answer = Answer(Level.ALARM, fault or self.trip[0], (least, most))
        elif self._failed:
            self.answer = Answer(Level.SENSOR_FAULT, self.fault[0])
        elif self.active or warnings:
            own = self.active or Reason.RULE in warnings
            reason = Reason.RULE if own else Reason.IMPLAUSIBLE
            self.answer = Answer(Level.WARNING, reason, (least, most))
        elif any(answer.level == Level.UNKNOWN for _, answer in answers):
            self.answer = Answer(Level.UNKNOWN, Reason.INHIBITED * held)
        else:
            self.answer = Answer(Level.OK, Reason.NONE, (least, most))


def _told(verdict: float) -> Answer:
    """As much of the C's answer as the float machine asks for, where either would be right."""
    level = Level.ALARM if verdict >= GAUGE_ALARM else Level.OK
    return Answer(level, Reason.RULE if verdict > VERDICT_IMPLAUSIBLE else Reason.NONE)


def _union(statuses: Mapping[str, int], names: Sequence[str]) -> int:
    total = 0
    for name in names:
        total |= statuses[name]
    return total
