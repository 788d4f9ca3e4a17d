"""The table behind the report's sliders: what the compiled C shows for each reading of a grid."""

import base64
import math

import numpy as np

from idiotlight_generator.common.arrays import Codes
from idiotlight_generator.model.answers import Level, Reason
from idiotlight_generator.model.design import Wiring
from idiotlight_generator.model.ruleset import RuleSet
from idiotlight_sim.backends.calls import Op
from idiotlight_sim.checks.inputs import flattened

from ..commands.making import Made, RuleAlarm

_CELLS, _CELLS_OVER_TIME, _MOST_STOPS = 70_000, 20_000, 4096
_STEPS = 2e8
"""For all cells together, at most: about a second's worth."""
_LEAST_HOLD, _PATIENCE = 10_000, 20
"""A reading is held for so many samples, or for so many times what the slowest rule takes."""
_FEWEST_STOPS, _MANY_STOPS, _MOST_SIGMAS = 3, 1000, 12


def _axes(design: Wiring, cells: float) -> list[Codes]:
    count, axes = int(np.clip(cells ** (1 / len(design.sensors)), _FEWEST_STOPS, _MOST_STOPS)), []
    for i, sensor in enumerate(design.sensors):
        # The fewer the stops, the closer they keep to the populations.
        reach = min(count / 4, _MOST_SIGMAS)
        ends = [p.mean[i] + s * reach * p.sigma[i] for p in design.populations for s in (-1, 1)]
        whole = count > _MANY_STOPS or isinstance(design, RuleSet)
        low, high = sensor.bounds if whole else (min(ends), max(ends))
        stops = np.linspace(low, high, count)
        mean = design.populations[0].mean[i]
        stops[np.abs(stops - mean).argmin()] = mean
        axes.append(np.unique(sensor.code(stops))[:: sensor.direction])
    return axes


def hold_time(alarm: Made) -> int:
    """For how many samples a reading is held to see what the light does; 0 if it keeps no time."""
    if isinstance(alarm, RuleAlarm):
        slowest = max(check.memory for check in alarm.design.checks)
        return alarm.design.settling + math.ceil(_PATIENCE * slowest)
    timing = alarm.design.rule.timing
    return (
        max(_LEAST_HOLD, math.ceil(_PATIENCE * timing.filter.memory(alarm.design.rule.main.zero)))
        if timing
        else 0
    )


def slider_data(alarm: Made) -> dict[str, object]:
    design, host, hold = alarm.design, alarm.compiled.host, min(hold_time(alarm), int(_STEPS))
    axes = _axes(design, min(_CELLS_OVER_TIME, _STEPS / hold) if hold else _CELLS)
    codes = flattened(np.ix_(*axes))
    samples, got = host.hold(codes, hold) if hold else (None, host.run(Op.READ, codes))
    table = np.column_stack([got.level * np.uint8(16) + got.reason, got.gauge])
    sensors = []
    for sensor, own, mean in zip(design.sensors, axes, design.populations[0].mean, strict=True):
        values = sensor.value(own)
        sensors.append(
            {
                "name": sensor.name,
                "unit": sensor.unit,
                "values": [float(f"{value:.7g}") for value in values],
                "codes": own.tolist(),
                "start": int(np.abs(values - mean).argmin()),
            }
        )
    rules = [rule.name for rule in design.rules] if isinstance(design, RuleSet) else []
    return {
        "sensors": sensors,
        "table": base64.b64encode(table.tobytes()).decode(),
        "levels": [level.name for level in Level],
        "reasons": [reason.name for reason in Reason],
        "rate": design.timers and design.timers.sample_rate,
        "hold": hold,
        "samples": None if samples is None else samples.tolist(),
        "rules": rules,
        "active": got.value.tolist() if rules else None,
    }
