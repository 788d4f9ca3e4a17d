"""The float twin of what `step` keeps track of for the sensors: dead, stuck and loose ones."""

from collections import Counter

from ..model.alarm import Alarm
from ..model.answers import Reason
from ..model.timers import MOST_PENALTY, PENALTY_PER_INVALID


class Health:
    def __init__(self, alarm: Alarm) -> None:
        assert alarm.timers
        self._guards, self._confirm = alarm.guards, alarm.timers.confirm
        self._stuck = list(map(alarm.stuck, alarm.sensors))
        self._runs: Counter[tuple[str, int]] = Counter()
        self._last: dict[int, int] = {}
        self._penalty = self.invalid_in_a_row = 0
        self.failed = False
        self.fault = int(Reason.NONE), [0] * len(alarm.sensors)
        """The reason and the codes of the last sensor fault."""

    def _run(self, name: tuple[str, int], holds: bool) -> int:
        self._runs[name] = self._runs[name] + 1 if holds else 0
        return self._runs[name]

    def watch(self, i: int, code: int, at_rail: bool) -> int:
        """A fault of one sensor that only time reveals."""
        flat = self._run(("flat", i), self._last.get(i) == code)
        dead = self._run(("rail", i), at_rail) > self._guards[i].patience
        self._last[i] = code
        if dead:
            return Reason.INVALID
        return Reason.STUCK if 0 < self._stuck[i] <= flat else Reason.NONE

    def weigh(self, fault: int, codes: list[int]) -> None:
        self.invalid_in_a_row = in_a_row = self.invalid_in_a_row + 1 if fault else 0
        if fault:
            loose = in_a_row == 1 and self._penalty + PENALTY_PER_INVALID > MOST_PENALTY
            self.failed |= loose or in_a_row >= self._confirm or fault >= Reason.STUCK
            self._penalty = min(self._penalty + PENALTY_PER_INVALID, MOST_PENALTY)
            self.fault = (fault, codes) if self.failed else self.fault
        else:
            self.failed &= self._penalty > 0
            self._penalty = max(self._penalty - 1, 0)
