"""The table behind the report's sliders: what the compiled `read` answers on a grid."""

import base64

import numpy as np

from idiotlight_generator.model.answers import Level, Reason
from idiotlight_sim.backends.calls import Op
from idiotlight_sim.checks.inputs import flattened

from ..commands.making import Alarm

_CELLS = 70_000


def slider_data(alarm: Alarm) -> dict[str, object]:
    problem = alarm.problem
    count = min(int(_CELLS ** (1 / len(problem.signals))), 4096)
    axes, sensors = [], []
    for i, sensor in enumerate(problem.signals):
        # The fewer the stops, the closer they keep to the populations.
        reach = min(count / 4, 12)
        ends = [
            p.mean[i] + s * reach * p.sigma[i]
            for p in (problem.normal, problem.fault)
            for s in (-1, 1)
        ]
        low, high = sensor.bounds if count > 1000 else (min(ends), max(ends))
        codes = np.unique(sensor.code(np.linspace(low, high, count)))[:: sensor.direction]
        values = sensor.value(codes)
        axes.append(codes)
        sensors.append(
            {
                "name": sensor.name,
                "unit": sensor.unit,
                "values": [float(f"{value:.7g}") for value in values],
                "codes": codes.tolist(),
                "start": int(np.abs(values - problem.normal.mean[i]).argmin()),
            }
        )
    got = alarm.compiled.host.run(Op.READ, flattened(np.ix_(*axes)))
    table = np.column_stack([got.level * np.uint8(16) + got.reason, got.gauge])
    return {
        "sensors": sensors,
        "table": base64.b64encode(table.tobytes()).decode(),
        "levels": [level.name for level in Level],
        "reasons": [reason.name for reason in Reason],
    }
