"""Warns if a residual is far out on the side that no rule watches: its model no longer holds.

A sensor that dies where healthy readings also rest, as a pressure does at 0, shows only so.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ...model.alarm import Check, Rule
from ...model.regions import Bound, Cells
from ...model.stated import Bounds

_AS_FAR = 2
"""It warns so many times as far out as the rule's own fault or bound, and as noise could go."""


def with_opposite_sides(rules: Sequence[Rule]) -> tuple[Rule, ...]:
    watched = {
        (source.name, reach > 0)
        for rule in rules
        for check in rule.checks
        for source in check.inputs
        for reach in _reaches(check, source.name)
    }

    def guarded(check: Check, rule: Rule) -> Check:
        if check is not next(each for each in rule.checks if each.inputs == check.inputs):
            return check
        derived = check.inputs[0].derived if len(check.inputs) == 1 else None
        if not derived or derived.noise_reach is None or check.inputs[0] is derived.lasting:
            return check
        signal, reaches = check.inputs[0].signal, list(_reaches(check, check.inputs[0].name))
        if not reaches or (signal.name, reaches[0] < 0) in watched:
            return check
        far = _AS_FAR * max(abs(reaches[0]), derived.noise_reach)
        bound = (
            Bound(signal, "<", -far, "opposite")
            if reaches[0] > 0
            else Bound(signal, ">", far, "opposite")
        )
        return (
            replace(check, opposite=((bound,),)) if Cells.every([signal]) & ((bound,),) else check
        )

    return tuple(
        replace(rule, checks=tuple(guarded(check, rule) for check in rule.checks)) for rule in rules
    )


def _reaches(check: Check, name: str) -> Iterator[float]:
    """In codes, with its sign: how far out each fault lies that the check watches a signal for."""
    if isinstance(check.test, Bounds):
        yield from (bound.outward * max(abs(bound.code), 1) for (bound,) in check.test.past)
        return
    problem = check.test.problem
    for signal, normal, fault in zip(
        problem.signals, problem.normal.mean, problem.fault.mean, strict=True
    ):
        if signal.name == name and fault != normal:
            yield float(signal.position(fault) - signal.position(normal))
