"""A filter that is solved for a stated fault must beat plain timers on it, or they take its place.

The filter rests on a bell of noise that wanders. Logs that are on or off, or mostly zero, are no
such thing, and the filter is then slow or refused. The timers of a trip curve assume nothing.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...common.arrays import Floats
from ...common.errors import GoalError, InputError
from ...model.alarm import Alarm, Check, Rule
from ...model.derived import Source
from ...model.guards import Guard
from ...model.rows import Piece, codes_of
from ...model.stated import Bounds
from ...model.timers import Timers
from ...spec import Spec, tables
from ..check import SolvedCheck
from ..delays import LONGEST_HORIZON, Detection, detection, logged_stretches, places_for
from ..runner import Player, Runner
from .subproblems import Subproblem
from .trip_curves import TripCurves

_QUICK_ENOUGH = 100
"""A filter that is wrong for fewer samples than this stays without a race. It rests on a model of
rare noise, and so is the likelier to keep the budget. In a slower one, that model has failed."""
_WORSE = 2
"""Real faults come in every size, so both also race on one that is so many times the stated."""
_HORIZON = 10
"""A fault is followed for so many times the longest that a check should take."""


@dataclass(frozen=True, eq=False)
class Entry[R: Runner]:
    """One way in which a rule's fault may come, and what the solver made of it."""

    source: Source
    subproblem: Subproblem
    solved: SolvedCheck[R] | GoalError


def may_race(spec: Spec, rule: tables.Rule, watched: Sequence[Source]) -> bool:
    """Whether it states only a size and a budget, for readings that timers can judge one by one."""
    fault, stream = rule.sized_fault, spec.stream
    if not (fault and stream and stream.false_alarms and spec.logs) or rule.normal:
        return False
    moves_one = fault.change or (fault.shift and len(watched) == 1)
    if not moves_one or fault.sigma or fault.covariance or spec.decision != tables.Decision():
        return False
    settings = stream.on_delay, stream.hysteresis, stream.autocorrelation
    if stream.filter != "auto" or any(setting is not None for setting in settings):
        return False
    # The race allows for no signal that is late, or that each unit learns wrongly.
    signals = (signal for source in watched for signal in source.signals)
    return not any(each.answers_late or each.learning_samples for each in signals)


def winning_timers[R: Runner](
    front: Alarm,
    stream: tables.Stream,
    curves: TripCurves,
    entries: Sequence[Entry[R]],
    compile: Callable[[Alarm], Player],
) -> TripCurves | None:
    """The curves with their delay, if they are quicker to light and to go out than the filters."""
    if all(stands(entry.solved) for entry in entries):
        return None
    latch = stream.latch if curves.rule.latch is None else curves.rule.latch
    to_beat = sum(_filter_cost(entry, latch) for entry in entries)
    if to_beat < _QUICK_ENOUGH * len(entries):
        return None
    try:
        checks = curves.checks(front, stream)
    except InputError, GoalError:
        return None
    cost, delays = 0.0, list[Detection]()
    for entry in entries:
        problem, timers = entry.subproblem.problem, _by_themselves(front, entry, checks)
        assert problem.schedule
        length = _length(entry, max((check.memory for check in timers.checks), default=math.inf))
        runner = compile(timers)
        found = _detection(runner, entry, length)
        if found.caught < 1 or found.p99 > (problem.schedule.deadline or math.inf):
            return None
        cost += _cost(runner, entry, found, length, latch)
        delays.append(found)
    if cost >= to_beat:
        return None
    return replace(curves, delay=max(delays, key=lambda each: each.mean))


def stands[R: Runner](solved: SolvedCheck[R] | GoalError) -> bool:
    """Whether the filter meets its goals on logs that are as its theory assumes."""
    if isinstance(solved, GoalError) or solved.late or solved.defect:
        return False
    return all(noise.is_bell for noise in solved.noise)


def _filter_cost[R: Runner](entry: Entry[R], latch: bool) -> float:
    solved = entry.solved
    if isinstance(solved, GoalError) or solved.late or solved.defect:
        return math.inf
    assert solved.choice
    delay = solved.choice.figures.delay
    if delay.caught < 1:
        return math.inf
    return _cost(solved.compiled, entry, delay, _length(entry, delay.mean), latch)


def _cost[R: Runner](
    runner: Player, entry: Entry[R], stated: Detection, length: int, latch: bool
) -> float:
    """Samples for which the light is wrong: dark in the stated fault and in a worse one, and lit
    after the first."""
    worse = _detection(runner, entry, length, _WORSE)
    after = 0 if latch else _lit_after(runner, entry, length)
    return stated.mean + (worse.mean if worse.caught == 1 else length) + after


def _detection[R: Runner](
    runner: Player, entry: Entry[R], length: int, size: float = 1
) -> Detection:
    codes = codes_of(runner.alarm.sensors, _readings(entry, length, size)[1].reshape(-1, 1))
    return detection(runner.first_alarms(codes, length), length)


def _length[R: Runner](entry: Entry[R], longest: float) -> int:
    over = entry.subproblem.problem.course.over
    return math.ceil(min(_HORIZON * longest + 2 * over, LONGEST_HORIZON))


def _readings[R: Runner](entry: Entry[R], length: int, size: float = 1) -> tuple[Floats, Floats]:
    """Stretches of the logs by place and sample: as they are, and with the fault added on the unit
    that reads the least of it."""
    problem, blocks = entry.subproblem.problem, entry.subproblem.blocks
    assert blocks
    runs = [run for piece in blocks.files.pieces if len(run := piece.healthy)]
    rng = np.random.default_rng(0)
    healthy = logged_stretches(runs, problem.signals, rng, places_for(length), length)[..., 0]
    (normal,), (fault,), (signal,) = problem.normal.mean, problem.fault.mean, problem.signals
    added = size * problem.shift[0] * problem.course.at(np.arange(1.0, length + 1))
    return healthy, healthy + added - math.copysign(signal.leeway(fault), fault - normal)


def _lit_after[R: Runner](runner: Player, entry: Entry[R], length: int) -> float:
    """For how many samples the light stays on, on average, once the fault is over."""
    healthy, faulty = _readings(entry, length)
    codes = codes_of(runner.alarm.sensors, np.hstack([faulty, healthy]).reshape(-1, 1))
    lit = runner.play(Piece(codes, np.zeros(codes.shape[1], bool))).alarm
    return float(lit.reshape(-1, 2 * length)[:, length:].sum(axis=1).mean())


def _by_themselves[R: Runner](front: Alarm, entry: Entry[R], checks: Sequence[Check]) -> Alarm:
    """The timers on one input, as an alarm that takes that input's codes."""
    problem = entry.subproblem.problem
    assert problem.schedule
    (signal,), own = problem.signals, list[Check]()
    for check in checks:
        if check.inputs == (entry.source,) and isinstance(check.test, Bounds):
            past = tuple((replace(bound, signal=signal),) for (bound,) in check.test.past)
            own.append(Check(check.name, (Source(signal),), replace(check.test, past=past)))
    stream = tables.Stream(sample_rate=problem.schedule.sample_rate)
    guard = Guard(signal, bad_code=(), invalid=(), limit=(), missing=(), rails=())
    rule = Rule("timers", 1, warns=False, latch=False, checks=tuple(own))
    return Alarm(
        front.name, front.target, Timers.of(stream), (guard,), (0,), problem.normal, rules=(rule,)
    )
