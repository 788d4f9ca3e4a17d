"""Healthy readings for scenarios and tests, once the signals and gates are known."""

import numpy as np

from ...model.alarm import Alarm
from ...model.derived import Source
from ...model.derived.gate import GateSignal
from ...model.derived.source import Readings
from ...spec.rules import Names
from ...spec.tables import Rule, Spec
from ...theory.gaussian import Gaussian
from .stated import stated_bounds

_SWITCH_NOISE = 1e-3
"""Too little ever to flip one, but a covariance needs some."""
_INSIDE, _INSIDE_CODES = 0.2, 64
"""A typical value is short of a bound by this share of it, and by at least so many codes."""


def running_typical(front: Alarm, spec: Spec, names: Names, logged: bool) -> Gaussian:
    """Readings at which switches rest, gates are open, and no computed value is past its bound."""
    sensors, mean, cov = front.sensors, front.typical.mean, front.typical.cov.copy()
    readings = {sensor.name: np.array([at]) for sensor, at in zip(sensors, mean, strict=True)}
    for i, sensor in enumerate(sensors):
        if sensor.is_switch:
            readings[sensor.name], cov[i, i] = np.rint(readings[sensor.name]), _SWITCH_NOISE**2
    # The first rule has the last word, where two gates exclude one another.
    for signal in reversed(front.signals):
        if isinstance(signal, GateSignal):
            signal.force(readings, np.ones(1, bool))
    for rule in () if logged else spec.rule:
        for name in names.resolve(rule.watch, ""):
            _move_inside(front.sources[name], rule, readings)
    return Gaussian(np.array([readings[sensor.name][0] for sensor in sensors]), cov)


def _move_inside(source: Source, rule: Rule, readings: Readings) -> None:
    if not (source.derived and source.derived.knows_level):
        return
    below, above = map(stated_bounds(rule).get, (-1, 1))
    level, step = source.level(readings), source.signal.step(0)
    low, high = -np.inf if below is None else below, np.inf if above is None else above
    if edges := [abs(edge) for edge in (below, above) if edge is not None]:
        margin = min(max(_INSIDE * max(edges), _INSIDE_CODES * step), (high - low) / 2)
        source.push(readings, np.clip(level, low + margin, high - margin) - level)
