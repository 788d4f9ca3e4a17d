"""The float twin of what `step` keeps track of for the sensors: dead, stuck and loose ones."""

from collections.abc import Container, Sequence

from ..model.alarm import Alarm
from ..model.answers import Reason
from ..model.guards import CLIP_WEIGHT, Gates
from ..model.regions import Box
from ..model.timers import FORGIVEN_PENALTY, MOST_PENALTY, PENALTY_PER_DROPOUT, restart_after


def holds(gates: Gates, open_gates: Container[str]) -> bool:
    return any(all(name in open_gates for name in group) for group in gates)


def _within(box: Box, code: int) -> bool:
    return all(bound.outward * (code - bound.first) >= 0 for bound in box)


class Health:
    def __init__(self, alarm: Alarm) -> None:
        assert alarm.timers
        self._guards, self._timers = alarm.guards, alarm.timers
        self._flats = [alarm.flats.get(sensor.name) for sensor in alarm.sensors]
        self._at_rail, self._repeats, self._last = ([0] * len(alarm.sensors) for _ in range(3))
        self._off_rail = [0] * len(alarm.sensors)
        self._penalty = self.invalid_in_a_row = 0
        self.failed = self.latched = False
        self.fault = int(Reason.NONE), [0] * len(alarm.sensors)
        """The reason and the codes of the last sensor fault."""

    def watch(self, i: int, code: int, open_gates: Container[str]) -> int:
        """A fault of one sensor that only time reveals."""
        frozen, dead = self._frozen(i, code, open_gates), self._dead(i, code, open_gates)
        return Reason.INVALID if dead else Reason.STUCK if frozen else Reason.NONE

    def _frozen(self, i: int, code: int, open_gates: Container[str]) -> bool:
        if not (flat := self._flats[i]):
            return False
        repeated = code == self._last[i] and not any(_within(box, code) for box in flat.resting)
        counts = repeated and holds(flat.counts, open_gates)
        self._last[i], self._repeats[i] = code, self._repeats[i] + counts if repeated else 0
        return counts and self._repeats[i] >= flat.samples

    def _dead(self, i: int, code: int, open_gates: Container[str]) -> bool:
        guard, before = self._guards[i], self._at_rail[i]
        rails = [r for r in guard.rails if _within((r.bound,), code)]
        counts = any(holds(rail.counts, open_gates) for rail in rails)
        if not guard.window:
            self._off_rail[i] = 0 if rails else self._off_rail[i] + 1
            restarts = self._off_rail[i] >= restart_after(guard.patience, self._timers.confirm)
            self._at_rail[i] = 0 if restarts else before + counts
            return counts and self._at_rail[i] > guard.patience
        mark = CLIP_WEIGHT * guard.patience
        if not counts:
            self._at_rail[i] = max(before - 1, 0)
        elif before < mark + guard.window:
            self._at_rail[i] += CLIP_WEIGHT
        return self._at_rail[i] > mark

    def weigh(self, fault: int, codes: Sequence[int]) -> None:
        self.invalid_in_a_row = in_a_row = self.invalid_in_a_row + 1 if fault else 0
        if not fault:
            self._penalty = max(self._penalty - 1, 0)
            self.failed &= self.latched or self._penalty > FORGIVEN_PENALTY
            return
        self._penalty += PENALTY_PER_DROPOUT if in_a_row == 1 else 0
        loose, self._penalty = self._penalty > MOST_PENALTY, min(self._penalty, MOST_PENALTY)
        if not self.failed and (loose or in_a_row >= self._timers.confirm or fault >= Reason.STUCK):
            self.failed, self.latched = True, self._timers.latch_sensor_fault
        if self.failed:
            self.fault = fault, list(codes)
