"""A rule's `when` and `settle`: 1 while the rule runs."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from ...common.arrays import Floats
from ...common.errors import InputError
from ...spec.checks import MAX_TIMER
from ..timers import restart_after
from . import steering
from .conditions import ConditionSignal
from .expressions import StateField, choose, count
from .kind import Scaling
from .request import Request
from .routine import Routine
from .source import Readings

_ALWAYS_VALID = StateField("status", 0, 0, "it always has a value", unsigned=True)


@dataclass(frozen=True, eq=False)
class GateSignal(ConditionSignal):
    settle: int
    """True samples that come before the first on which it is open."""
    confirm: int

    kind = "gate"
    hidden = True

    @classmethod
    def make(cls, request: Request) -> Self:
        keys = request.member.table.settings
        # A window is judged at its last sample, and must hold none from before the rule ran.
        lead = max((request.updates(window) - 1 for window in keys.windows), default=0)
        settle = request.updates(keys.settle) + lead
        if settle > MAX_TIMER:
            raise InputError(f"settle is {settle} samples; the limit is {MAX_TIMER}")
        return cls(request.member, request.inputs, request.sample_rate, settle, request.confirm)

    @cached_property
    def scaling(self) -> Scaling:
        return Scaling(0, 1)

    @property
    def warm_up(self) -> int:
        return self.settle

    @cached_property
    def routine(self) -> Routine:
        write, (code,) = self.start_routine()
        if not self.settle:
            with write.when(self.usable):
                write.store(code, choose(self.holds(write), 1, 0))
            return write.finish(status=_ALWAYS_VALID)
        note = f"samples for which the condition must have held: {self.spoken(self.settle)}"
        settle = count(self.settle, "settle", note)
        age = write.counter("age", self.settle, "samples for which the condition has held")
        spared = restart_after(self.settle, self.confirm) - 1
        lapse = write.counter("lapse", spared, "false samples in a row") if spared else None
        with write.when(self.usable):
            with write.when(self.holds(write)):
                if lapse is not None:
                    write.store(lapse, 0)
                with write.when(age < settle):
                    write.increment(age)
                with write.otherwise():
                    write.store(code, 1)
            with write.otherwise():
                write.store(code, 0)
                if lapse is None:
                    write.store(age, 0)
                else:
                    note = "false samples in a row that do not restart the wait"
                    with write.when(lapse < count(spared, "lapse_max", note)):
                        write.increment(lapse)
                    with write.otherwise():
                        write.store(age, 0)
        return write.finish(status=_ALWAYS_VALID)

    def describe(self) -> str:
        """To follow "while"."""
        text = self.tree.text
        return (
            f'"{text}" has held for {self.spoken(self.settle)}'
            if self.settle
            else f'"{text}" holds'
        )

    @property
    def trusted_context(self) -> Mapping[str, tuple[float, float]]:
        return {source.name: steering.room(source) for source in self.inputs if not source.derived}

    def level(self, readings: Readings, part: str) -> Floats:
        return 1.0 * steering.evaluate(self.tree, steering.levels_of(self.inputs, readings))

    def push(self, readings: Readings, amount: Floats, part: str) -> None:
        self.force(readings, self.level(readings, part) + amount > 0.5)
