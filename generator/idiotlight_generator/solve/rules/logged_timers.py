"""The timers that healthy logs give a rule: in place of a filter, or for what a filter misses."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...model.alarm import Alarm, Check
from ...model.derived import Source
from ...spec import Spec, blaming, units
from ...spec.alarm import key_of
from ...spec.rules import Names
from ...spec.tables import Rule, Stream
from ..check import SolvedCheck
from ..runner import Player, Runner
from ..steady import samples_to_light
from .races import Entry, winning_timers
from .traces import Traces
from .trip_curves import SIDE_NAMES, HealthyRuns, TripCurves, gross_timer

_GROSS_WITHIN = 3
"""Samples."""


@dataclass(frozen=True, eq=False)
class LoggedTimers:
    spec: Spec
    front: Alarm
    traces: Traces | None

    @property
    def _stream(self) -> Stream:
        assert self.spec.stream
        return self.spec.stream

    def _healthy(self, rule: Rule, source: Source) -> HealthyRuns:
        assert self.traces
        gate = Names(self.spec).gate_of(rule)
        return HealthyRuns.of(source, self.traces, gate, self._stream.confirming)

    def curves(
        self, rule: Rule, sides: tuple[int, ...], watched: Sequence[Source], sharers: float
    ) -> TripCurves:
        """For a rule that has one part in `sharers` of the budget."""
        between = units.samples_between(self._stream.false_alarms or "", self._stream.sample_rate)
        runs = [self._healthy(rule, source) for source in watched]
        return TripCurves(rule, sides, runs, between * sharers)

    def timers(self, curves: TripCurves) -> list[Check]:
        """All the checks of a rule that has no filter."""
        rule = curves.rule
        with blaming(key_of(self.spec, rule.name)):
            found = curves.checks(self.front, self._stream)
        for place, own in enumerate(curves.watched):
            for side in curves.sides:
                name = f"{curves.stem(own)}_{SIDE_NAMES[side]}"
                size, _ = curves.stated.get((place, side), (0.0, 1))
                found += self._slow(rule, name, own.source, place, side, size)
        return found

    def race[R: Runner](
        self,
        rule: Rule,
        entries: Sequence[Entry[R]],
        sharers: int,
        compile: Callable[[Alarm], Player],
    ) -> TripCurves | None:
        """The rule's curves, if they beat its filters. Each entry has one share of the budget."""
        watched, stated = list(dict.fromkeys(entry.source for entry in entries)), {}
        for entry in entries:
            problem = entry.subproblem.problem
            side = 1 if problem.shift[0] > 0 else -1
            stated[watched.index(entry.source), side] = abs(problem.shift[0]), problem.course.over
        sides = tuple(dict.fromkeys(side for _, side in stated))
        curves = replace(self.curves(rule, sides, watched, sharers / len(entries)), stated=stated)
        return winning_timers(self.front, self._stream, curves, entries, compile)

    def other_faults[R: Runner](
        self, rule: Rule, check: Check, solved: SolvedCheck[R]
    ) -> list[Check]:
        """A filter for one fault may be slow on a far worse one, and blind to a slow one."""
        side, *others = solved.design.solution.sides
        if others or not (side and solved.blocks):
            return []
        (source,), problem, found = check.inputs, solved.problem, list[Check]()
        healthy = self._healthy(rule, source)
        level = healthy.gross(side)
        if gross := gross_timer(self.front, self._stream, rule, healthy, side, level):
            ((bound,),) = gross.past
            took = samples_to_light(solved.compiled, bound.signal.value(np.array([bound.first])))
            if not 0 < took <= max(_GROSS_WITHIN, gross.samples):
                found.append(Check(f"{check.name}_gross", check.inputs, gross, place=check.place))
        size = abs(float(problem.shift[0]))
        return found + self._slow(rule, check.name, source, check.place, side, size)

    def _slow(
        self, rule: Rule, stem: str, source: Source, place: int, side: int, size: float
    ) -> list[Check]:
        """If a signal forgets a lasting fault, a timer on its twin that does not."""
        if not (lasting := source.lasting):
            return []
        healthy = self._healthy(rule, lasting)
        level = max(healthy.gross(side), math.floor(size / lasting.signal.step(0)))
        slow = gross_timer(self.front, self._stream, rule, healthy, side, level)
        return [Check(f"{stem}_slow", (lasting,), slow, place=place)] if slow else []
