"""A residual that is far off the way that no rule watches: the model has stopped being true.

A sensor that dies where healthy readings also rest, as a pressure does at 0, shows only so.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ...model.derived import Residual
from ...model.regions import Bound, Cells
from ...model.ruleset import Bounds, Check, NamedRule

_AS_FAR = 2
"""It warns so many times as far out as the rule's own fault or bound, and as noise could go."""


def with_contraries(rules: Sequence[NamedRule]) -> tuple[NamedRule, ...]:
    watched = {
        (source.name, reach > 0)
        for rule in rules
        for check in rule.checks
        for source in check.inputs
        for reach in _reaches(check, source.name)
    }

    def guarded(check: Check) -> Check:
        if len(check.inputs) != 1 or not isinstance(residual := check.inputs[0].derived, Residual):
            return check
        signal, reaches = check.inputs[0].signal, list(_reaches(check, residual.name))
        if not reaches or (signal.name, reaches[0] < 0) in watched:
            return check
        far = _AS_FAR * max(abs(reaches[0]), residual.wild)
        bound = (
            Bound(signal, "<", -far, "contrary")
            if reaches[0] > 0
            else Bound(signal, ">", far, "contrary")
        )
        return (
            replace(check, contrary=((bound,),)) if Cells.every([signal]) & ((bound,),) else check
        )

    return tuple(replace(rule, checks=tuple(map(guarded, rule.checks))) for rule in rules)


def _reaches(check: Check, name: str) -> Iterator[float]:
    """In codes, with its sign: how far out each fault lies that the check watches a signal for."""
    if isinstance(check.test, Bounds):
        yield from (bound.outward * max(abs(bound.code), 1) for (bound,) in check.test.past)
        return
    problem = check.test.rule.problem
    for signal, normal, fault in zip(
        problem.signals, problem.normal.mean, problem.fault.mean, strict=True
    ):
        if signal.name == name and fault != normal:
            yield float(signal.position(fault) - signal.position(normal))
