"""An alarm as the integers that the C holds."""

from collections.abc import Mapping
from dataclasses import dataclass

from ..model.alarm import Alarm
from .checks import CheckPlan, plan_check
from .routines import RoutinePlan, plan_routine
from .values import Value, plan_value


@dataclass(frozen=True, eq=False)
class Plan:
    alarm: Alarm
    values: Mapping[str, Value]
    routines: Mapping[str, RoutinePlan]
    """By signal."""
    solved: Mapping[str, CheckPlan]
    """By check."""

    @property
    def reading(self) -> CheckPlan | None:
        """What `read` and `score` compute."""
        return next(iter(self.solved.values())) if self.alarm.has_read else None


def plan_alarm(alarm: Alarm) -> Plan:
    solved = {c.name: plan_check(c.design, alarm.target) for c in alarm.checks if c.design}
    planned = {name: value for own in solved.values() for name, value in own.values.items()}
    values = {s.name: planned.get(s.name) or plan_value(s) for s in alarm.sensors}
    routines = {signal.name: plan_routine(signal.routine) for signal in alarm.signals}
    return Plan(alarm, values, routines, solved)
