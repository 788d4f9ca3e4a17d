"""The trial of a whole alarm: where each rule's faults are added, and which are tried."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import NormalDist

import numpy as np

from idiotlight_generator.model.alarm import Alarm, Rule
from idiotlight_generator.model.derived import Source
from idiotlight_generator.model.rows import Rows
from idiotlight_generator.solve.check import SolvedCheck
from idiotlight_generator.solve.delays import Detection, detection
from idiotlight_generator.solve.rules.traces import Traces
from idiotlight_generator.solve.rules.trip_curves import HealthyRuns, TripCurves
from idiotlight_generator.theory.held_levels import GROSS, usual_level

from ..compiled import Compiled
from .attempts import attempts
from .results import Response, Trial
from .rig import Rig, Track, logged_tracks, synthetic_track
from .solved import Spread, WayTrial
from .stated import broken_sensor, stated_responses
from .ways import Way, ways_of

_PLACES_FOR_DEADLINE = 300
"""Enough to say what 99% of faults take."""


@dataclass(frozen=True, eq=False)
class Tester:
    compiled: Compiled
    solved: Mapping[str, SolvedCheck[Compiled]]
    """By the name of the check."""
    curves: Mapping[str, TripCurves]
    """By the name of the rule."""
    logs: Rows | None
    rho: float
    """The correlation of synthetic noise."""
    _rigs: dict[str, Rig] = field(default_factory=dict)

    @property
    def alarm(self) -> Alarm:
        return self.compiled.alarm

    @property
    def _rate(self) -> float:
        assert self.alarm.timers
        return self.alarm.timers.sample_rate

    @cached_property
    def _tracks(self) -> list[Track]:
        return logged_tracks(self.alarm, self.logs) if self.logs else []

    def rig(self, rule: Rule) -> Rig:
        """Rules with the same `when` share one."""
        if rule.gate not in self._rigs:
            tracks = self._tracks or [synthetic_track(self.alarm, self.rho, rule)]
            host, logged = self.compiled.host, bool(self._tracks)
            self._rigs[rule.gate] = Rig(self.alarm, host, tracks, logged, rule)
        return self._rigs[rule.gate]

    def is_solved(self, rule: Rule) -> bool:
        return rule.name in self.curves or any(check.design for check in rule.checks)

    @cached_property
    def ways(self) -> list[Way]:
        stated = {name: curves.stated for name, curves in self.curves.items()}
        rules = filter(self.is_solved, self.alarm.rules)
        return [way for rule in rules for way in ways_of(rule, stated.get(rule.name, {}))]

    @cached_property
    def trial(self) -> Trial:
        responses, goes_out, breaches = list[Response](), dict[str, float](), list[str]()
        for rule in self.alarm.rules:
            if not self.is_solved(rule):
                rows, clears = stated_responses(self.rig(rule), rule)
                responses += rows
                goes_out |= {rule.name: clears} if clears else {}
            for way in (way for way in self.ways if way.rule is rule):
                own = self.way_trial(way)
                if not any(own.rig.places(1)):
                    continue
                responses += own.responses()
                if own.goes_out:
                    goes_out[rule.name] = max(own.goes_out, goes_out.get(rule.name, 0))
                if self._is_promised(way):
                    breaches += (f"{rule.name} {how}" for how in own.breaches())
        sensors = (broken_sensor(self.rig(self._user_of(s.name)), s) for s in self.alarm.arguments)
        found = list(filter(None, sensors))
        return Trial(responses, goes_out, found, bool(self._tracks), next(iter(breaches), None))

    def delay(self, way: Way) -> Detection | None:
        """Of the stated fault from the raw readings, in its check's own samples."""
        fault, bit = way.fault(1, way.over), way.rule.bit
        rig, places = self.rig(way.rule), _PLACES_FOR_DEADLINE
        found = attempts(rig, fault, lambda run: run.active(bit), way.horizon, places)
        if not (waits := [each.samples * each.shown for each in found if not each.cut_short]):
            return None
        return detection(np.array(waits), math.ceil(way.horizon)).times(1 / way.period)

    def _user_of(self, sensor: str) -> Rule:
        """A sensor is broken while a rule that reads it runs."""
        users = (
            rule
            for rule in self.alarm.rules
            for check in rule.checks
            for source in check.inputs
            if any(each.name == sensor for each in source.lineage())
        )
        return next(users, self.alarm.rules[0])

    def _is_promised(self, way: Way) -> bool:
        """Whether the solver had a free hand, and every larger fault is a fault too."""
        if not (design := way.checks[0].design):
            return True
        sides = (design.solution.sides[i] for i in design.solution.recipe.active)
        return design.problem.is_left_to_solver and all(sides)

    def way_trial(self, way: Way) -> WayTrial:
        (source, *others), first = way.inputs, way.checks[0]
        own, rig, rate = self.solved.get(first.name), self.rig(way.rule), self._rate
        spreads: Iterator[Spread | None] = iter([None, None])
        if own and not own.blocks:
            if not others and way.toward.any():
                spreads = iter([_stated_spread(own, way)] * 2)
            if self.logs or not self.alarm.sole:
                # Only its `normal` says what its inputs read, so it is tried by itself on those.
                alone, (check,) = own.compiled.alarm, own.compiled.alarm.checks
                tracks = [synthetic_track(alone, own.rho, None)]
                rig, rate = Rig(alone, own.compiled.host, tracks, logged=False), rate / way.period
                rule = replace(way.rule, bit=alone.rules[0].bit, gate="")
                way = replace(way, rule=rule, checks=(check,), over=own.problem.course.over)
        elif not others and way.toward.any():
            spreads = (self._logged_spread(way, s) for s in (source, source.lasting or source))
        return WayTrial(rig, way, next(spreads), next(spreads), rate)

    @cached_property
    def traces(self) -> Traces:
        assert self.logs
        return Traces(self.alarm, self.logs, lambda _: self.compiled.traces)

    def _logged_spread(self, way: Way, source: Source) -> Spread:
        side, signal = 1 if way.toward[0] > 0 else -1, source.signal
        healthy = HealthyRuns.of(source, self.traces, way.rule.gate or None, 1)
        rows, outward = np.concatenate(healthy.toward(side)), side * signal.direction
        ends = np.clip(outward * np.array([usual_level(rows), rows.min()]), *signal.rated)
        usual, least = signal.value(ends).tolist()
        level = outward * healthy.gross(side)
        gross = abs(float(signal.value(np.clip(level, *signal.rated))) - usual)
        return Spread(usual, gross, abs(usual - least))


def _stated_spread(check: SolvedCheck[Compiled], way: Way) -> Spread:
    """Healthy readings go as far as they do once in the time between false alarms."""
    normal, between = check.problem.normal, check.problem.samples_between_false_alarms
    farthest = -NormalDist().inv_cdf(1 / max(between or 0, 10)) * float(normal.sigma[0])
    return Spread(float(normal.mean[0]), GROSS * max(farthest, abs(way.toward[0])), farthest)
