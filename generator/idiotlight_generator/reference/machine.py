"""What `step` and its kin should answer: the state machine, in floats.

Each signal and each check is fed the values that the C's own signals gave. So every stage is held
to its own stated error, and a check is not blamed for the rounding before it.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ..model.alarm import Alarm, Check, Rule
from ..model.answers import Level, Reason, Status
from ..model.stated import Bounds, Curve
from ..model.timers import FLASH_MASK, WINK_MASK
from .checks import Answer, CurveTwin, SolvedTwin, TimerTwin
from .health import Health
from .signals import INVALID, VALID, WAITING, twin_of

_HELD = int(Status.HELD)


class CheckInput(NamedTuple):
    """What one check makes of its inputs, and what the C's check then said."""

    past: bool
    uncleared: bool
    odd: bool
    """Whether the reading is implausible."""
    opposite: bool
    scores: Sequence[float]
    c_verdict: float


class Sample(NamedTuple):
    codes: list[int]
    faults: list[int]
    read: int
    """How many of the sensors were read."""
    limit: int
    limit_place: int
    """That of the first sensor at its limit, among the C arguments."""
    values: Mapping[str, float]
    unusual: Mapping[str, bool]
    """By sensor and signal, as the C had them."""
    checks: Mapping[str, CheckInput]


class Machine:
    def __init__(
        self,
        alarm: Alarm,
        roundings: Mapping[str, float],
        errors: Mapping[str, float],
    ) -> None:
        """The plan states the errors of each check's filter and each signal."""
        assert alarm.timers
        self._alarm, self._timers, self._health = alarm, alarm.timers, Health(alarm)
        self._roundings, self._errors = roundings, errors
        self.twins = {s.name: twin_of(s, errors[s.name]) for s in alarm.signals}
        self._checks = {check.name: self._fresh(check) for check in alarm.checks}
        self._names = [sensor.name for sensor in alarm.sensors]
        self._limited = [i for i, guard in enumerate(alarm.guards) if guard.limit]
        self._paces = {s.name: s.pace for s in alarm.signals}
        self._periods = {check.name: check.period for check in alarm.checks}
        self._may_warn = {c.name: [each.name for each in c.may_warn] for c in alarm.checks}
        self._alarming = sum(rule.bit for rule in alarm.rules if not rule.warns)
        self._latching = sum(rule.bit for rule in alarm.rules if rule.latch)
        self._limit = sum(rule.bit for rule in alarm.rules if not rule.optional)
        self._solved_with_limit = bool(alarm.sole and alarm.limit)
        self._disabled = self._on = self._latched = self._seen = self._first = self.active = 0
        self._samples = self._waiting = self._place = 0
        self._gates = {rule.gate for rule in alarm.rules if rule.gate}
        self._open = set[str]()
        self._trip = int(Reason.NONE), [0] * len(alarm.sensors)
        self.answer = Answer(Level.UNKNOWN, Reason.NONE)
        self.acknowledged, self.inhibit = False, alarm.timers.startup

    def _fresh(self, check: Check) -> TimerTwin | CurveTwin | SolvedTwin:
        if isinstance(check.test, Curve):
            return CurveTwin(check.test, self._alarm.verdicts)
        if isinstance(check.test, Bounds):
            return TimerTwin(check.test, check.keeps_time, self._alarm.verdicts)
        assert check.test.timing
        return SolvedTwin(check.test.timing, self._roundings[check.name], self._alarm.verdicts)

    @property
    def seen(self) -> int:
        return 0 if self.acknowledged else self._seen

    @property
    def fields(self) -> list[int]:
        (trip, tripped), (fault, failed) = self._trip, self._health.fault
        return [trip, *tripped, fault, *failed, self._first, self._place]

    def lamp(self, milliseconds: int) -> bool:
        masks = {Level.ALARM: 0, Level.SENSOR_FAULT: FLASH_MASK, Level.UNKNOWN: WINK_MASK}
        mask = masks.get(Level(self.answer.level))
        return self._samples < self._timers.lamp_test or (
            mask is not None and not milliseconds & mask
        )

    def enable(self, bits: int) -> None:
        off = [rule for rule in self._alarm.rules if rule.optional and not rule.bit & bits]
        self._checks |= {check.name: self._fresh(check) for rule in off for check in rule.checks}
        self._disabled = sum(rule.bit for rule in off)
        self._on &= ~self._disabled
        self.active = self._on | self._latched

    def relearn(self) -> None:
        for signal in self._alarm.signals:
            if signal.routine.lesson:
                self.twins[signal.name] = twin_of(signal, self._errors[signal.name])
        self._checks |= {c.name: self._fresh(c) for c in self._alarm.checks if c.baselines}

    def wait(self, sample: Sample) -> bool:
        """Triage's screen asked for more. Returns whether that is overdue."""
        self._waiting += 1
        if overdue := self._waiting > self._timers.second_within:
            later = len(sample.codes) - 1
            first_only = sample._replace(codes=sample.codes[:1] + [0] * later, limit=0)
            self._advance(first_only, [Reason.NO_SECOND] * len(sample.codes), Reason.NONE)
        return overdue

    def step(self, sample: Sample) -> None:
        self._waiting = 0
        found = [self._health.watch(i, sample.codes[i], self._open) for i in range(sample.read)]
        self._advance(sample, sample.faults, next(filter(None, found), Reason.NONE))

    def _advance(self, sample: Sample, faults: Sequence[int], suspect: int) -> None:
        fault, held = next(filter(None, faults), suspect), _HELD if self.inhibit else VALID
        self._samples, self.inhibit = self._samples + 1, max(self.inhibit - 1, 0)
        self._health.latched &= not self.acknowledged
        self._health.weigh(fault, sample.codes)
        statuses = {
            name: held | INVALID if own else held
            for name, own in zip(self._names, faults, strict=True)
        }
        for name, twin in self.twins.items():
            if not self._samples % self._paces[name]:
                inputs = [source.name for source in twin.signal.inputs]
                twin.c_value = sample.values[twin.signal.outputs[0].name]
                twin.codes = dict(zip(self._names, sample.codes, strict=True))
                status = _union(statuses, inputs)
                if twin.learning and not self._may_learn(name):
                    status |= WAITING
                twin.feed(status, [sample.values[each] for each in inputs])
            for output in twin.signal.outputs:
                statuses[output.name] = twin.status
            if name in self._gates:
                (self._open.add if sample.values[name] else self._open.discard)(name)
        if self.acknowledged:
            self._acknowledge(bool(held))
        unknown = not sample.limit and any(faults[i] for i in self._limited)
        answers = [
            (rule, self._follow(rule, check, sample, statuses, INVALID if unknown else VALID))
            for rule in self._alarm.rules
            if not rule.bit & self._disabled
            for check in rule.checks
        ]
        self._light(answers, sample, fault, bool(held))

    def _runs(self, gate: str) -> bool:
        return not gate or gate in self._open

    def _may_learn(self, signal: str) -> bool:
        users = (user for user in self._alarm.users[signal] if not user.bit & self._disabled)
        return not self._health.failed and any(self._runs(user.gate) for user in users)

    def _acknowledge(self, held: bool) -> None:
        self._latched, self._seen, self.acknowledged = 0, 0, False
        for rule in self._alarm.rules:
            for check in rule.checks:
                if self._checks[check.name].on and not self._runs(rule.gate):
                    self._checks[check.name] = self._fresh(check)
                if held and rule.latch and rule.optional:
                    self._checks[check.name].release()

    def _follow(
        self, rule: Rule, check: Check, sample: Sample, statuses: dict[str, int], limit_status: int
    ) -> Answer:
        own, given = self._checks[check.name], sample.checks[check.name]
        period = self._periods[check.name]
        status = _union(statuses, [s.name for s in check.inputs]) if check.inputs else limit_status
        runs = self._runs(rule.gate)
        if self._samples % period or not (runs or (own.on and not check.design)):
            pass
        elif status == INVALID:
            own.skip(self._health.invalid_in_a_row == period == 1 < self._timers.confirm)
        elif status != VALID:
            own.hold(inhibited=bool(status & _HELD))
        elif isinstance(own, TimerTwin):
            own.feed(given.past if check.inputs else bool(sample.limit), given.uncleared)
        elif isinstance(own, CurveTwin):
            whole = round(check.inputs[0].whole(sample.values[check.inputs[0].name]))
            own.feed(whole, given.c_verdict >= self._alarm.verdicts.warning)
        else:
            design = check.design
            assert design and design.timing
            waits = design.timing.filter.hasty and self._solved_with_limit and sample.limit
            own.feed(
                given.scores,
                given.c_verdict,
                odd=given.odd,
                warns=not rule.warns,
                may_trip=not waits,
            )
        level, _, gauges = own.verdict
        if not (runs or own.on):
            return Answer(Level.OK, Reason.NONE)
        if level >= Level.WARNING:
            return own.verdict
        unusual = any(sample.unusual[name] for name in self._may_warn[check.name])
        if unusual or (status == VALID and given.opposite):
            return Answer(Level.WARNING, Reason.IMPLAUSIBLE, gauges)
        return Answer(level if check.inputs else Level.OK, Reason.NONE, gauges)

    def _light(
        self, answers: list[tuple[Rule, Answer]], sample: Sample, fault: int, held: bool
    ) -> None:
        was_lit = (self._on | self._latched) & self._alarming
        warnings = [answer.reason for _, answer in answers if answer.level == Level.WARNING]
        on = sum({rule.bit for rule, answer in answers if answer.level == Level.ALARM})
        if self._solved_with_limit and Reason.RULE in warnings:
            on |= self._on & self._limit
        self._latched |= on & ~self._on & self._latching
        self._on, self.active = on, on | self._latched
        self._seen |= self.active
        least, most = (max((a.gauges[end] for _, a in answers), default=0) for end in (0, 1))
        if alarms := self.active & self._alarming:
            if not was_lit:
                first = next(rule for rule in self._alarm.rules if rule.bit & alarms)
                places = (check.place for check in first.checks if self._checks[check.name].on)
                self._first = first.bit
                self._place = next(places, 0) if first.optional else sample.limit_place
                self._trip = sample.limit if alarms & self._limit else Reason.RULE, sample.codes
            self.answer = Answer(Level.ALARM, fault or self._trip[0], (least, most))
        elif self._health.failed:
            self.answer = Answer(Level.SENSOR_FAULT, self._health.fault[0])
        elif self.active or warnings:
            own = self.active or Reason.RULE in warnings
            reason = Reason.RULE if own else Reason.IMPLAUSIBLE
            self.answer = Answer(Level.WARNING, reason, (least, most))
        elif any(answer.level == Level.UNKNOWN for _, answer in answers):
            self.answer = Answer(Level.UNKNOWN, Reason.INHIBITED if held else Reason.NONE)
        else:
            self.answer = Answer(Level.OK, Reason.NONE, (least, most))


def _union(statuses: Mapping[str, int], names: Sequence[str]) -> int:
    total = 0
    for name in names:
        total |= statuses[name]
    return total
