"""The table behind the report's sliders: what the compiled C shows for each reading of a grid."""

import base64
import math
from dataclasses import dataclass

import numpy as np

from idiotlight_generator.common.arrays import Codes
from idiotlight_generator.model.alarm import Alarm
from idiotlight_generator.model.answers import Level, Reason
from idiotlight_generator.model.rows import codes_of
from idiotlight_generator.solve.runner import Answers
from idiotlight_sim.backends.calls import Op
from idiotlight_sim.checks.inputs import flattened
from idiotlight_sim.trial.sweeps import Sweep, sweeps

from ..commands.making import Made

_CELLS, _CELLS_OVER_TIME, _MOST_STOPS = 70_000, 20_000, 4096
_STEPS = 2e8
"""For all cells together, at most: about a second's worth."""
_LEAST_HOLD, _PATIENCE = 10_000, 20
"""A reading is held for so many samples, or for so many times what the slowest rule takes."""
_FEWEST_STOPS, _MANY_STOPS, _MOST_SIGMAS = 3, 1000, 12
_STOPS_ALONE = 101
"""Of a slider that moves by itself: about one for every few pixels."""


def _axes(alarm: Alarm, stops: float) -> list[Codes]:
    count, axes = int(np.clip(stops, _FEWEST_STOPS, _MOST_STOPS)), []
    for i, sensor in enumerate(alarm.sensors):
        # The fewer the stops, the closer they keep to the populations.
        reach = min(count / 4, _MOST_SIGMAS)
        ends = [p.mean[i] + s * reach * p.sigma[i] for p in alarm.populations for s in (-1, 1)]
        whole = count > _MANY_STOPS or not alarm.sole
        low, high = sensor.bounds if whole else (min(ends), max(ends))
        values, mean = np.linspace(low, high, count), alarm.typical.mean[i]
        values[np.abs(values - mean).argmin()] = mean
        axes.append(np.unique(sensor.code(values))[:: sensor.direction])
    return axes


def hold_time(alarm: Alarm) -> int:
    """For how many samples a reading is held to see what the light does; 0 if it keeps no time."""
    slowest = math.ceil(_PATIENCE * max(check.memory for check in alarm.checks))
    return alarm.settling + max(slowest, _LEAST_HOLD if alarm.sole else 0) if alarm.timers else 0


@dataclass(frozen=True)
class Slider:
    labels: list[str]
    """Of each stop."""
    start: int


def slider_data(made: Made) -> dict[str, object]:
    """For the page's script. It is empty if no healthy stretch leads up to a fault."""
    alarm, grid = made.alarm, False
    # No steady reading shows what a rate, an RMS or a model with lags does.
    if moves_signals := any(not (each.knows_level or each.hidden) for each in alarm.signals):
        if not (found := list(sweeps(made.tester))):
            return {}
        sliders = [Slider(_changes(each), len(each.amounts) // 2) for each in found]
        samples = np.concatenate([each.samples for each in found])
        columns = zip(*(vars(each.answers).values() for each in found), strict=True)
        got = Answers(*map(np.concatenate, columns))
    else:
        sliders, grid, codes = _readings(alarm)
        host, hold = made.compiled.host, min(hold_time(alarm), int(_STEPS))
        held = host.hold(codes, hold, to_end=True) if hold else None
        samples, got = held or (np.zeros(0, int), host.run(Op.READ, codes))
    table = np.column_stack([got.level * np.uint8(16) + got.reason, got.gauge])
    rules = [rule.name for rule in alarm.named_rules]
    return {
        "sliders": list(map(vars, sliders)),
        "moves_signals": moves_signals,
        "grid": grid,
        "table": base64.b64encode(table.tobytes()).decode(),
        "levels": [level.name for level in Level],
        "reasons": [reason.name for reason in Reason],
        "rate": alarm.timers and alarm.timers.sample_rate,
        "samples": samples.tolist() or None,
        "rules": rules,
        "active": got.value.tolist() if rules else None,
    }


def _changes(sweep: Sweep) -> list[str]:
    name, unit = sweep.source.name, sweep.source.signal.unit
    return [f"{name}: {amount:+.4g} {unit} from healthy" for amount in sweep.amounts]


def _readings(alarm: Alarm) -> tuple[list[Slider], bool, Codes]:
    """With too many sensors for a grid, each slider moves alone, and the others stay healthy."""
    hold = min(hold_time(alarm), int(_STEPS))
    cells, count = min(_CELLS_OVER_TIME, _STEPS / hold) if hold else _CELLS, len(alarm.sensors)
    if grid := _FEWEST_STOPS**count <= max(cells, _FEWEST_STOPS):
        axes = _axes(alarm, cells ** (1 / count))
        codes = flattened(np.ix_(*axes))
    else:
        axes = _axes(alarm, min(cells / count, _STOPS_ALONE))
        healthy = codes_of(alarm.sensors, alarm.typical.mean[None])
        moved = np.eye(count, dtype=bool)[:, :, None]
        codes = np.hstack(
            [np.where(own, axis, healthy) for own, axis in zip(moved, axes, strict=True)]
        )
    sliders = []
    for sensor, own, mean in zip(alarm.sensors, axes, alarm.typical.mean, strict=True):
        values = sensor.value(own)
        stops = zip(values.tolist(), own.tolist(), strict=True)
        labels = [f"{sensor.name} = {at:.7g} {sensor.unit} (code {code})" for at, code in stops]
        sliders.append(Slider(labels, int(np.abs(values - mean).argmin())))
    return sliders, grid, codes
