"""A check that is solved for one fault may be slow on a far worse one, and blind to a slow one."""

from collections.abc import Callable, Iterator

import numpy as np

from ...model.alarm import Alarm, Check
from ...model.derived import Source
from ...spec.tables import Rule, Stream
from ..check import SolvedCheck
from ..runner import Runner
from ..steady import samples_to_light
from .trip_curves import HealthyRuns, gross_timer

_GROSS_WITHIN = 3
"""Samples."""


def other_faults[R: Runner](
    front: Alarm,
    stream: Stream,
    rule: Rule,
    check: Check,
    solved: SolvedCheck[R],
    logs: Callable[[Source], HealthyRuns],
) -> Iterator[Check]:
    """The timers that go beside a check on one input, which was fitted to logs."""
    (source,), (side,), problem = check.inputs, solved.design.solution.sides, solved.problem
    if not side:
        return
    if gross := gross_timer(front, stream, rule, logs(source), side):
        ((bound,),) = gross.past
        took = samples_to_light(solved.compiled, bound.signal.value(np.array([bound.first])))
        if not 0 < took <= max(_GROSS_WITHIN, gross.samples):
            yield Check(f"{check.name}_gross", check.inputs, gross, place=check.place)
    if lasting := source.derived and source.derived.lasting:
        size = abs(float(problem.fault.mean[0] - problem.normal.mean[0])) / problem.course.peak
        if slow := gross_timer(front, stream, rule, logs(lasting), side, least=size):
            yield Check(f"{check.name}_slow", (lasting,), slow, place=check.place)
