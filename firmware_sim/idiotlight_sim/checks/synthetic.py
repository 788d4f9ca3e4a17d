"""Synthetic readings for a rule set: healthy ones, and each rule's fault."""

from collections.abc import Mapping

import numpy as np

from idiotlight_generator.common.arrays import Codes, Floats
from idiotlight_generator.model.derived import Residual
from idiotlight_generator.model.derived.kind import Readings
from idiotlight_generator.model.ruleset import Bounds, Check, RuleSet

_BEYOND, _BEYOND_CODES = 0.5, 8
"""A stated rule's fault lies past its bound by this share of the way there, and so many codes."""


def healthy(design: RuleSet, noise: Floats, moves: Mapping[str, Floats] | None = None) -> Readings:
    """`noise` is of unit size. What a residual watches follows the `moves` of its context."""
    values = design.typical.mean + noise @ design.typical.root.T
    means = dict(zip((s.name for s in design.sensors), design.typical.mean, strict=True))
    readings = {
        name: row + (moves or {}).get(name, 0) for name, row in zip(means, values.T, strict=True)
    }
    for signal in design.signals:
        if isinstance(signal, Residual):
            of, *context = signal.inputs
            expected = signal.expected([source.level(readings) for source in context], signal.pace)
            of.push(readings, expected - (of.level(readings) if of.derived else means[of.name]))
    return readings


def add_fault(check: Check, readings: Readings, share: Floats) -> None:
    """That share of the fault that this check is for, at each sample."""
    if not isinstance(check.test, Bounds):
        problem = check.test.rule.problem
        shifts = (problem.fault.mean - problem.normal.mean) / problem.course.peak
        for source, shift in zip(check.inputs, shifts, strict=True):
            source.push(readings, shift * share)
    elif check.inputs:
        (source,), (bound,) = check.inputs, check.test.past[-1]
        level, side = float(source.level(readings).mean()), bound.outward * source.signal.direction
        beyond = _BEYOND * abs(bound.edge - level) + _BEYOND_CODES * source.signal.step(bound.edge)
        ends = source.signal.stated.valid or source.signal.bounds
        room = abs(ends[side > 0] - bound.edge) / 2
        source.push(readings, (bound.edge + side * min(beyond, room) - level) * share)


def as_codes(design: RuleSet, readings: Readings) -> Codes:
    return np.stack([sensor.code(readings[sensor.name]) for sensor in design.sensors])
