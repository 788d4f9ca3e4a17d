"""The order in which a rule set is put together."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Generic

import numpy as np

from ...common.errors import InputError
from ...common.parallel import in_parallel
from ...model.design import Design
from ...model.logged import Logged
from ...model.problem import load_logs
from ...model.rows import Progress, silent
from ...model.ruleset import Check, NamedRule, RuleSet
from ...model.sensors import sensors_of
from ...model.timers import Timers
from ...spec import Spec, blaming
from ...spec.rules import LIMIT_RULE, Names
from ...theory.gaussian import Gaussian
from ..alarm import Alarm, R, solve_alarm
from ..sensor_faults import refuse_logged_stuck
from ..steady import samples_to_light
from .contraries import with_contraries
from .guards import wired
from .posing import posed, questions
from .signals import with_signals
from .stated import limit_check, stated_checks
from .traces import Tracer, Traces


@dataclass(frozen=True, eq=False)
class Assembly(Generic[R]):
    design: RuleSet
    solved: dict[str, Alarm[R]]
    """By the name of the check."""
    logged: Logged | None


def assemble(
    spec: Spec, compile: Callable[[Design], R], tracer: Tracer, progress: Progress = silent
) -> Assembly[R]:
    with blaming(spec.path):
        logged, names = load_logs(spec, progress), Names(spec)
        spec, rows = (logged.spec, logged.rows) if logged else (spec, None)
        assert spec.stream
        sensors = sensors_of(spec)
        if rows:
            refuse_logged_stuck(spec, sensors, rows)
        guards, typical = wired(spec, names, sensors, rows)
        progress("fitting", 0, 0)
        front = RuleSet(spec, guards, Timers.of(spec.stream), (), (), typical)
        front = with_signals(front, names, rows, tracer)
        watched = {
            rule.name: [front.sources[name] for name in names.resolve(rule.watch, "")]
            for rule in spec.rule
        }
        checks = {r.name: stated_checks(front, r, watched[r.name]) for r in spec.rule if r.stated}
        asked = [q for r in spec.rule if not r.stated for q in questions(r, watched[r.name])]
        progress("solving", 0, 0)
        traces, problems = Traces(front, rows, tracer) if rows else None, []
        if traces and asked and front.signals:
            _ = traces.signals  # Here, so that no rule is blamed for a signal.
        for question in asked:
            with blaming(f"rule.{question.rule.name}"):
                problems.append(posed(spec, question, len(asked), logged, traces))
        alarms = list(in_parallel(lambda p: solve_alarm(p[0], compile, blocks=p[1]), problems))
        for question, alarm in zip(asked, alarms, strict=True):
            check = Check(question.name, question.inputs, alarm.design)
            checks.setdefault(question.rule.name, []).append(check)
        fading = {q.rule.name for q, alarm in zip(asked, alarms, strict=True) if _fades(alarm)}
        design = replace(
            front, rules=_rules(front, checks, fading), typical=_correlated(front, alarms)
        )
        _refuse_twins(design)
    return Assembly(design, {q.name: a for q, a in zip(asked, alarms, strict=True)}, logged)


def _correlated(front: RuleSet, alarms: list[Alarm[R]]) -> Gaussian:
    """Typical readings, with the correlations that rules state between sensors."""
    names, cov = [sensor.name for sensor in front.sensors], front.typical.cov.copy()
    for problem in (alarm.problem for alarm in alarms if not alarm.blocks):
        if all(signal.name in names for signal in problem.signals):
            own = [names.index(signal.name) for signal in problem.signals]
            cov[np.ix_(own, own)] = problem.normal.cov
    # Rules that overlap may contradict one another.
    return Gaussian(front.typical.mean, cov) if np.linalg.eigvalsh(cov)[0] > 0 else front.typical


def _fades(alarm: Alarm[R]) -> bool:
    """Whether a residual forgets so much of a lasting fault that the rule would go dark again."""
    problem = alarm.problem
    shift = (problem.fault.mean - problem.normal.mean) * problem.course.kept / problem.course.peak
    return problem.course.kept < 1 and not samples_to_light(
        alarm.compiled, problem.normal.mean + shift
    )


def _rules(
    front: RuleSet, checks: dict[str, list[Check]], fading: set[str]
) -> tuple[NamedRule, ...]:
    """A rule whose fault fades latches, unless the spec says otherwise."""
    stream, rules = front.spec.stream, list[NamedRule]()
    assert stream
    for rule in front.spec.rule:
        latch = stream.latch if "latch" in stream.model_fields_set else rule.name in fading
        latch = latch if rule.latch is None else rule.latch
        own = tuple(checks[rule.name])
        rules.append(NamedRule(rule.name, 1 << len(rules), rule.level == "warning", latch, own))
    if front.limit:
        rules.append(
            NamedRule(LIMIT_RULE, 1 << len(rules), False, stream.latch, (limit_check(front),))
        )
    return with_contraries(rules)


def _refuse_twins(design: RuleSet) -> None:
    names = [check.name.lower() for check in design.checks]
    for rule in design.rules:
        if any(names.count(check.name.lower()) > 1 for check in rule.checks):
            raise InputError(f"rule.{rule.name} would share a C name with another; rename it")
