"""The order in which an alarm is put together."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ...common.errors import GoalError, InputError
from ...common.parallel import in_parallel
from ...model.alarm import Alarm, Check, Rule
from ...model.derived import Source
from ...model.design import Design
from ...model.logged import Logged, load_logs
from ...model.rows import Progress, silent
from ...model.sensors import sensors_of
from ...model.timers import Timers
from ...spec import Spec, blaming, tables
from ...spec.alarm import MAIN_RULE, key_of, rules_of, stands_alone
from ...spec.rules import LIMIT_RULE, Names
from ...spec.tables import Stream
from ...theory.gaussian import Gaussian
from ..check import SolvedCheck, solve_check
from ..runner import Runner
from ..steady import samples_to_light
from .flats import flats_of
from .logged_timers import LoggedTimers
from .opposite_side import with_opposite_sides
from .races import Entry, may_race, stands
from .sensor_uses import guards_and_typical
from .signals import with_signals
from .stated import limit_check, stated_checks
from .subproblems import Subproblem, WantedCheck, shared_problem, wanted_checks, whole_problem
from .traces import Tracer, Traces
from .trip_curves import TripCurves
from .typical import running_typical
from .unlike import directed_rule
from .users import users_of


@dataclass(frozen=True, eq=False)
class Assembly[R: Runner]:
    spec: Spec
    """With the logs' own sample rate, if it stated none."""
    alarm: Alarm
    solved: dict[str, SolvedCheck[R]]
    """By the name of the check."""
    logged: Logged | None
    curves: dict[str, TripCurves] = field(default_factory=dict)
    """By the name of the rule."""


def assemble[R: Runner](
    spec: Spec,
    compile: Callable[[Alarm], R],
    tracer: Tracer,
    progress: Progress = silent,
    logged: Logged | None = None,
) -> Assembly[R]:
    """`logged` spares reading the spec's logs again."""
    with blaming(spec.path):
        if logged := logged or load_logs(spec, progress):
            spec = logged.spec
        build = _with_guards if stands_alone(spec) else _behind_guards
        return build(spec, logged, compile, tracer, progress)


def _with_guards[R: Runner](
    spec: Spec,
    logged: Logged | None,
    compile: Callable[[Alarm], R],
    tracer: Tracer,
    progress: Progress,
) -> Assembly[R]:
    """One check is the whole alarm, so every candidate is measured as all of it."""
    (rule,) = rules_of(spec)
    watched = [Source(sensor) for sensor in sensors_of(spec)]
    (wanted,) = wanted_checks(rule, watched)
    flats = flats_of(spec, sensors_of(spec), logged)

    def whole(design: Design) -> Alarm:
        alarm = _trial(spec, rule.name, design)
        alarm = replace(alarm, argument_order=spec.argument_order, persists=spec.persists)
        if not (spec.stream and design.timing):
            return alarm
        rules = _rules(spec, alarm, {rule.name: alarm.checks}, fading=set())
        return replace(alarm, timers=Timers.of(spec.stream), rules=rules, flats=flats)

    progress("solving", 0, 0)
    with blaming(key_of(spec, rule.name)):
        own = whole_problem(spec, wanted, logged)
    outcome = _attempt(spec, rule, own, lambda design: compile(whole(design)), progress)
    if logged and may_race(spec, rule, watched) and not stands(outcome):
        named = spec.model_copy(update={"rule": [rule], "fault": None})
        front = _front(named, Names(named), logged, tracer)
        logs = LoggedTimers(named, front, Traces(front, logged.rows, tracer))
        entry = Entry(front.sources[watched[0].name], own, outcome)
        if curves := logs.race(rule, [entry], 1, compile):
            return _finished(named, front, {rule.name: logs.timers(curves)}, {}, logged, [curves])
    if isinstance(outcome, GoalError):
        raise outcome
    alarm = outcome.compiled.alarm
    if logged and outcome.problem.is_left_to_solver:
        logs, check = LoggedTimers(spec, alarm, Traces(alarm, logged.rows, tracer)), alarm.checks[0]
        if others := logs.other_faults(rule, check, outcome):
            alarm = replace(alarm, rules=_rules(spec, alarm, {rule.name: [check, *others]}, set()))
    alarm = replace(alarm, has_read=False) if spec.rule else alarm
    return Assembly(spec, alarm, {rule.name: outcome}, logged)


def _behind_guards[R: Runner](
    spec: Spec,
    logged: Logged | None,
    compile: Callable[[Alarm], R],
    tracer: Tracer,
    progress: Progress,
) -> Assembly[R]:
    """The guards and the signals come first, and each check is solved on what they let through."""
    names, rows, stream = Names(spec), logged.rows if logged else None, spec.stream
    assert stream
    progress("fitting", 0, 0)
    front = _front(spec, names, logged, tracer)
    watched = {
        rule.name: [front.sources[name] for name in names.resolve(rule.watch, "")]
        for rule in spec.rule
    }
    checks = {
        r.name: stated_checks(front, stream, r, watched[r.name], names.gate_of(r))
        for r in spec.rule
        if r.stated
    }
    sized = [rule for rule in spec.rule if not (rule.stated or rule.sides)]
    directed = [rule for rule in spec.rule if rule.sides]
    wanted = [each for rule in sized for each in wanted_checks(rule, watched[rule.name])]
    sharers = len(wanted) + len(directed)
    progress("solving", 0, 0)
    traces, problems = Traces(front, rows, tracer) if rows else None, []
    if traces and sharers and front.signals:
        _ = traces.signals  # Here, so that no rule is blamed for a signal.
    for each in wanted:
        with blaming(key_of(spec, each.rule.name)):
            problems.append(shared_problem(spec, each, sharers, traces, names.gate_of(each.rule)))
    logs, curves = LoggedTimers(spec, front, traces), list[TripCurves]()
    for rule in directed:
        front, drawn, timers = directed_rule(logs, front, rule, watched[rule.name], sharers)
        curves.append(drawn)
        checks[rule.name] = timers

    def attempt(each: WantedCheck, own: Subproblem) -> Entry[R]:
        found = _attempt(spec, each.rule, own, lambda d: compile(_trial(spec, MAIN_RULE, d)))
        return Entry(each.inputs[0], own, found)

    entries = dict(zip(wanted, in_parallel(attempt, wanted, problems), strict=True))
    solved = dict[str, SolvedCheck[R]]()
    for rule in sized:
        own = {each: entry for each, entry in entries.items() if each.rule is rule}
        if may_race(spec, rule, watched[rule.name]) and (
            won := logs.race(rule, list(own.values()), sharers, compile)
        ):
            curves.append(won)
            checks[rule.name] = logs.timers(won)
            continue
        checks[rule.name] = []
        for each, entry in own.items():
            if isinstance(entry.solved, GoalError):
                raise entry.solved
            solved[each.name], place = entry.solved, watched[rule.name].index(entry.source)
            check = Check(each.name, each.inputs, entry.solved.design, place=place)
            checks[rule.name] += [check, *logs.other_faults(rule, check, entry.solved)]
    return _finished(spec, front, checks, solved, logged, curves)


def _attempt[R: Runner](
    spec: Spec,
    rule: tables.Rule,
    own: Subproblem,
    compile: Callable[[Design], R],
    progress: Progress = silent,
) -> SolvedCheck[R] | GoalError:
    """A refusal is returned, since timers may yet do what no filter can."""
    try:
        with blaming(key_of(spec, rule.name)):
            return solve_check(own.problem, own.blocks, compile, progress)
    except GoalError as refusal:
        return refusal


def _finished[R: Runner](
    spec: Spec,
    front: Alarm,
    checks: dict[str, list[Check]],
    solved: dict[str, SolvedCheck[R]],
    logged: Logged | None,
    curves: Sequence[TripCurves],
) -> Assembly[R]:
    fading = {
        rule
        for rule, own in checks.items()
        if any(check.name in solved and _fades(solved[check.name]) for check in own)
    }
    fading |= {each.rule.name for each in curves if each.fades}
    alarm = replace(
        front,
        rules=with_opposite_sides(_rules(spec, front, checks, fading)),
        typical=_correlated(front, list(solved.values())),
        persists=spec.persists,
    )
    _refuse_same_names(alarm)
    return Assembly(spec, alarm, solved, logged, {each.rule.name: each for each in curves})


def _front(spec: Spec, names: Names, logged: Logged | None, tracer: Tracer) -> Alarm:
    """The guards and the signals, without rules."""
    assert spec.stream
    sensors, rows, timers = (
        sensors_of(spec),
        logged.rows if logged else None,
        Timers.of(spec.stream),
    )
    guards, typical = guards_and_typical(spec, names, sensors, rows)
    front = Alarm(spec.name, spec.target, timers, guards, spec.argument_order, typical)
    front = replace(front, context=frozenset(names.context), users=users_of(spec, names))
    front, traces = with_signals(front, spec, names, rows, tracer), None
    if rows and any(rule.when is not None for rule in spec.rule):
        # Only now is it known when each rule ran, and so what its sensors read meanwhile.
        traces = Traces(front, rows, tracer)
        guards, typical = guards_and_typical(spec, names, sensors, traces)
    front = replace(
        front, guards=guards, typical=typical, flats=flats_of(spec, sensors, logged, traces)
    )
    return replace(front, typical=running_typical(front, spec, names, logged=rows is not None))


def _trial(spec: Spec, name: str, design: Design) -> Alarm:
    """A candidate by itself, on its inputs' codes, so that the solver can measure its C."""
    timers, schedule = None, design.problem.schedule
    if design.timing and schedule:
        timers = Timers.of(Stream(sample_rate=schedule.sample_rate, confirm=schedule.confirm))
    check = Check(name, tuple(map(Source, design.sensors)), design)
    return Alarm(
        spec.name,
        spec.target,
        timers,
        design.guards,
        tuple(range(len(design.guards))),
        design.problem.normal,
        rules=(Rule(name, 1, warns=False, latch=False, checks=(check,)),),
        has_read=True,
    )


def _correlated[R: Runner](front: Alarm, solved: Sequence[SolvedCheck[R]]) -> Gaussian:
    """Typical readings, with the correlations that rules state between sensors."""
    names, cov = [sensor.name for sensor in front.sensors], front.typical.cov.copy()
    for problem in (check.problem for check in solved if not check.blocks):
        if all(signal.name in names for signal in problem.signals):
            own = [names.index(signal.name) for signal in problem.signals]
            cov[np.ix_(own, own)] = problem.normal.cov
    # Rules that overlap may contradict one another.
    return Gaussian(front.typical.mean, cov) if np.linalg.eigvalsh(cov)[0] > 0 else front.typical


def _fades[R: Runner](check: SolvedCheck[R]) -> bool:
    """Whether a residual forgets so much of a lasting fault that the rule would go dark again."""
    problem = check.problem
    shift = (problem.fault.mean - problem.normal.mean) * problem.course.kept / problem.course.peak
    return problem.course.kept < 1 and not samples_to_light(
        check.compiled, problem.normal.mean + shift
    )


def _rules(
    spec: Spec, front: Alarm, checks: dict[str, list[Check]], fading: set[str]
) -> tuple[Rule, ...]:
    """A rule whose fault fades latches, unless the spec says otherwise."""
    stream, rules = spec.stream, list[Rule]()
    assert stream
    for rule in rules_of(spec):
        latch = stream.latch if "latch" in stream.model_fields_set else rule.name in fading
        latch = latch if rule.latch is None else rule.latch
        own, gate = tuple(checks[rule.name]), Names(spec).gate_of(rule) or ""
        rules.append(Rule(rule.name, 1 << len(rules), rule.level == "warning", latch, own, gate))
    if front.limit:
        rules.append(Rule(LIMIT_RULE, 1 << len(rules), False, stream.latch, (limit_check(stream),)))
    return tuple(rules)


def _refuse_same_names(alarm: Alarm) -> None:
    names = [check.name.lower() for check in alarm.checks]
    for rule in alarm.rules:
        if any(names.count(check.name.lower()) > 1 for check in rule.checks):
            raise InputError(f"rule.{rule.name} would share a C name with another; rename it")
