"""What `step` should answer: the state machine, in floats."""

from dataclasses import dataclass, field

from ..model.answers import GAUGE_ALARM, GAUGE_FULL, Level, Reason
from ..model.design import Design


@dataclass
class Machine:
    """One instance. A sample comes in as its guard's reason, its shaped score and its codes."""

    design: Design
    bias: float = 0.0
    """Added to each score after its clamp, to stand for the worst that rounding can do."""
    level: int = Level.UNKNOWN
    reason: int = Reason.NONE
    gauge: float = 0.0
    """Before it is held to its level's part of the scale."""
    inhibit: int = 0
    latched: bool = False
    evidence: float = 0.0
    trip_reason: int = Reason.NONE
    runs: dict[str | int, int] = field(default_factory=dict)
    last: dict[int, int] = field(default_factory=dict)

    def __post_init__(self) -> None:
        assert self.design.timing
        self.timing = timing = self.design.timing
        self.inhibit = timing.samples("startup")
        self.stuck = timing.samples("stuck")
        self.evidence = timing.filter.start + self.bias

    def _run(self, name: str | int, holds: bool) -> int:
        self.runs[name] = self.runs.get(name, 0) + 1 if holds else 0
        return self.runs[name]

    def wait(self) -> bool:
        """Triage asked for its second reading. Returns whether that is overdue."""
        overdue = self._run("waiting", True) > max(self.timing.samples("second_within"), 1)
        if overdue:
            self._advance(Reason.NO_SECOND, 0.0)
        return overdue

    def step(self, guard: int, score: float, codes: list[int]) -> None:
        self.runs["waiting"] = 0
        for i, code in enumerate(codes if self.stuck else ()):
            flat = self._run(i, self.last.get(i) == code)
            self.last[i] = code
            if flat >= self.stuck and guard in (Reason.NONE, Reason.IMPLAUSIBLE):
                guard = Reason.STUCK
        self._advance(guard, score)

    def _advance(self, guard: int, score: float) -> None:
        confirm = self.timing.stream.confirm
        inhibited, was_on = self.inhibit > 0, self.level == Level.ALARM
        self.inhibit -= inhibited
        if faults := self._run("faults", guard >= Reason.BAD_CODE):
            if was_on:
                self.reason = guard
            elif faults >= confirm or guard >= Reason.STUCK:
                self.level, self.reason, self.gauge = Level.SENSOR_FAULT, guard, 0.0
            return
        limits = self._run("limits", guard == Reason.LIMIT)
        on = was_on
        if inhibited:
            self.level, self.reason, self.gauge = Level.UNKNOWN, Reason.INHIBITED, 0.0
        else:
            high, near, low = self._filter(score, was_on)
            calm = self._run("calm", was_on and low and not limits)
            on = self.latched or calm < self.timing.off_delay if was_on else high
            self.level = Level.WARNING if near or guard == Reason.IMPLAUSIBLE else Level.OK
            self.reason = Reason.RULE if near else guard if self.level != Level.OK else Reason.NONE
        if on or limits >= confirm:
            if not was_on:
                self.trip_reason = Reason.LIMIT if limits >= confirm else Reason.RULE
                self.latched, self.runs["calm"] = self.timing.stream.latch, 0
            self.level, self.reason = Level.ALARM, self.trip_reason

    def _filter(self, score: float, was_on: bool) -> tuple[bool, bool, bool]:
        """Whether the evidence is at the alarm, near it, and low enough to clear it."""
        timing, chosen = self.timing, self.timing.filter
        held = min(max(score, chosen.floor), chosen.ceiling) + self.bias
        clear = chosen.level - timing.hysteresis
        if chosen.kind == "cusum":
            total = self.evidence + held - (clear if was_on else chosen.level)
            self.evidence = min(
                max(total, 0.0), chosen.height * GAUGE_FULL / GAUGE_ALARM + self.bias
            )
        elif chosen.kind == "average":
            self.evidence += (held - self.evidence) / chosen.length
        else:
            self.evidence = score
        self.gauge = GAUGE_ALARM * (self.evidence - timing.origin) / (timing.lit - timing.origin)
        near = self.evidence >= timing.warning
        if chosen.kind == "cusum":
            return self.evidence >= chosen.height, near, self.evidence == 0
        high = self.evidence >= chosen.level
        if chosen.kind == "delay":
            run = min(self._run("high", high), chosen.length)
            self.gauge = max(self.gauge, GAUGE_ALARM * run / chosen.length)
            high, near = run == chosen.length, near or run >= timing.warning_run
        return high, near, self.evidence < clear
