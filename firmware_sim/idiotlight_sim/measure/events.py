"""The synthetic readings of a scenario."""

import math
from dataclasses import dataclass

import numpy as np

from idiotlight_generator.common.arrays import Codes, Floats
from idiotlight_generator.common.errors import InputError
from idiotlight_generator.model.alarm import Alarm
from idiotlight_generator.model.logged import FAR_OUTSIDE
from idiotlight_generator.model.rows import Piece
from idiotlight_generator.model.signals import Signal
from idiotlight_generator.spec.checks import need, suggestion
from idiotlight_generator.spec.tables import Scenario
from idiotlight_generator.theory.series import leaky_sum

from ..checks.synthetic import (
    add_fault,
    add_fault_noise,
    as_codes,
    healthy,
    keep_inside,
    rail_of,
    set_running,
)

_HEAVY = 5
"""Student's t with this many degrees of freedom."""
_MOVING = ("step", "ramp", "drift", "reboot")


@dataclass(frozen=True)
class Event:
    scenario: Scenario
    at: int
    over: int
    total: int
    logs: Piece | None = None

    @property
    def key(self) -> str:
        return f"scenario.{self.scenario.name}"

    @property
    def share(self) -> Floats:
        """Of the way to where it goes, at each sample."""
        if self.scenario.shape in _MOVING[:-1]:
            return np.clip((np.arange(self.total) - self.at + 1) / self.over, 0.0, 1.0)
        return np.full(self.total, float(self.scenario.shape == "reboot"))


def readings_of(alarm: Alarm, event: Event, rho: float, rng: np.random.Generator) -> Codes:
    scenario, names = event.scenario, [sensor.name for sensor in alarm.sensors]
    known = list(alarm.sources) if scenario.shape in _MOVING else names
    if (name := scenario.sensor or names[0]) not in known:
        raise InputError(f"{event.key}.sensor is {name!r}; {suggestion(name, known)}")
    goals, noise = _goals(alarm, event), _noise(scenario, (event.total, len(names)), rho, rng)
    codes = _course(alarm, event, goals, noise)
    if scenario.shape in _MOVING:
        return codes
    sensor, hit, at = alarm.sensors[names.index(name)], codes[names.index(name)], event.at
    if scenario.shape == "spike":
        side = alarm.sole.solution.sides[names.index(name)] if alarm.sole else 1
        hit[at : at + event.over] = sensor.code(goals.get(name, sensor.bounds[side >= 0]))
    elif scenario.shape == "frozen":
        hit[at:] = hit[at]
    elif scenario.shape in ("open", "short"):
        hit[at:] = rail_of(sensor, scenario.shape)
    return codes


def _goals(alarm: Alarm, event: Event) -> dict[str, float]:
    """`to`, by name."""
    scenario = event.scenario
    moved: list[Signal] = list(alarm.arguments)
    if not scenario.to:
        return {}
    if scenario.sensor and len(scenario.to) == 1:
        moved = [alarm.sources[scenario.sensor].signal]
    need(
        len(scenario.to) == len(moved),
        f"{event.key}.to needs a value for each sensor in use ({', '.join(s.name for s in moved)})"
        ", or one value and sensor",
    )
    for signal, value in zip(moved, scenario.to, strict=True):
        low, high = signal.bounds
        need(
            abs(value - np.clip(value, low, high)) <= FAR_OUTSIDE * (high - low),
            f"{event.key}.to puts {signal.name} at {value:g}, outside its range of {low:g} to "
            f"{high:g}; values are physical, not codes",
        )
    return {signal.name: value for signal, value in zip(moved, scenario.to, strict=True)}


def _course(alarm: Alarm, event: Event, goals: dict[str, float], noise: Floats) -> Codes:
    """Context sensors move first, and the equipment follows them as a healthy one would."""
    share, means = event.share, dict(zip(alarm.sources, alarm.typical.mean, strict=False))
    context = alarm.context & goals.keys() & means.keys()
    moves = {name: share * (goals[name] - means[name]) for name in context}
    readings, calm = healthy(alarm, noise, moves), healthy(alarm, 0 * noise, moves)
    if event.logs and not context:
        # To and fro, so that the readings never jump.
        rows = (np.arange(event.total) / event.logs.hold).astype(int) % (2 * len(event.logs))
        codes = event.logs.codes[:, np.minimum(rows, 2 * len(event.logs) - 1 - rows)]
        readings = {s.name: s.value(own) for s, own in zip(alarm.sensors, codes, strict=True)}
        calm = dict(readings)
    rule = next(r for r in alarm.rules if r.name == (event.scenario.rule or r.name))
    if event.scenario.rule and not context:
        set_running(alarm, rule, readings, np.ones(event.total, bool))
    if not (event.logs or context):
        keep_inside(alarm, readings)
    # A drift moves the reading but is no fault, so its noise stays that of healthy equipment.
    if event.scenario.shape != "drift" and (alarm.sole or not goals):
        add_fault_noise(rule.checks[0], readings, share)
    for name in sorted(goals.keys() - context):
        source = alarm.sources[name]
        level = source.level(readings).mean() if source.derived else calm[name]
        source.push(readings, share * (goals[name] - level))
    if not goals and share.any():
        add_fault(rule.checks[0], readings, share)
    return as_codes(alarm, readings)


def _noise(
    scenario: Scenario, shape: tuple[int, int], rho: float, rng: np.random.Generator
) -> Floats:
    if scenario.noise == "heavy":
        noise = rng.standard_t(_HEAVY, shape) * math.sqrt((_HEAVY - 2) / _HEAVY)
    else:
        noise = rng.standard_normal(shape) * (scenario.noise != "none")
    noise[1:] *= math.sqrt(1 - rho * rho)
    return leaky_sum(noise, rho)
