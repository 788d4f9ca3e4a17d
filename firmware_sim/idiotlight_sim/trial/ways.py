"""The ways in which each solved rule's fault can come, and faults of any size along each."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from idiotlight_generator.common.arrays import Floats
from idiotlight_generator.model.alarm import Check, Rule
from idiotlight_generator.model.derived import Source
from idiotlight_generator.model.derived.source import Readings
from idiotlight_generator.model.stated import Bounds

from ..checks.synthetic import add_fault_noise
from .rig import Fault

_PATIENCE, _LEAST_SAMPLES = 10, 50
"""A fault is followed for so many times its rule's own time, and so many of its samples more."""


@dataclass(frozen=True, eq=False)
class Way:
    """From healthy readings toward one fault."""

    rule: Rule
    checks: tuple[Check, ...]
    """Those that watch it. The first has its inputs, and its design if it has one."""
    toward: Floats
    """For each input: the stated fault; or 1 or -1, if the rule states only a direction."""
    sized: bool
    over: int = 1
    """Calls of `step` in which the stated fault develops."""

    @property
    def inputs(self) -> tuple[Source, ...]:
        return self.checks[0].inputs

    @property
    def period(self) -> int:
        return self.checks[0].period

    @property
    def horizon(self) -> float:
        """Calls of `step` after which a fault that has not shown is taken to be missed."""
        signals = self.checks[0].signals
        slowest = max(check.memory for check in self.checks)
        slowest += sum(signal.response + signal.slowest_lag for signal in signals)
        return _PATIENCE * slowest + _LEAST_SAMPLES * self.period + self.over

    def fault(self, size: float, over: float = 1, until: float = math.inf) -> Fault:
        """So many times `toward`, as the unit that reads the least of it does. It grows for `over`
        samples, and is gone again after `until`."""
        shifts = size * self.toward - self._misread(size)

        def add(readings: Readings) -> None:
            samples = np.arange(1, len(next(iter(readings.values()))) + 1)
            share = np.minimum(samples / over, 1) * (samples <= until)
            add_fault_noise(self.checks[0], readings, share)
            for source, shift in zip(self.inputs, shifts, strict=True):
                source.push(readings, shift * share)

        return Fault(add)

    def _misread(self, size: float) -> Floats:
        if design := self.checks[0].design:
            problem = design.problem
            return (problem.fault.mean - design.worst[1].mean) / problem.course.peak
        ((bound,),) = self.timers[0].past
        return np.asarray(np.sign(self.toward) * bound.signal.leeway(bound.edge))

    @property
    def timers(self) -> list[Bounds]:
        return [check.test for check in self.checks if isinstance(check.test, Bounds)]


def side_of(check: Check) -> int:
    """Of a check on one input: 1 if high readings trip it, and -1 if low ones do."""
    if isinstance(check.test, Bounds):
        ((bound,),) = check.test.past
        return bound.outward * bound.signal.direction
    problem = check.test.problem
    return 1 if problem.fault.mean[0] >= problem.normal.mean[0] else -1


def ways_of(rule: Rule, stated: Mapping[tuple[int, int], tuple[float, int]]) -> Iterator[Way]:
    """`stated` has the size of the fault and its `over`, by place and side, where timers were
    solved for one."""

    def key(check: Check) -> tuple[int, int]:
        return check.place, -side_of(check)

    for _, group in groupby(sorted(rule.checks, key=key), key):
        first, *_ = checks = tuple(group)
        side = side_of(first)
        if design := first.design:
            problem = design.problem
            over = (problem.course.over - 1) * first.period + 1
            yield Way(rule, checks, problem.shift, True, over)
        elif (first.place, side) in stated:
            size, over = stated[first.place, side]
            yield Way(rule, checks, np.array([side * size]), True, (over - 1) * first.period + 1)
        else:
            yield Way(rule, checks, np.array([float(side)]), False)
