"""The compiled C as a Python object, for notebooks and plant models."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from idiotlight_generator.common.arrays import Bytes, Codes
from idiotlight_generator.common.errors import InputError
from idiotlight_generator.model.answers import Level, Reason
from idiotlight_generator.model.sensors import Sensor
from idiotlight_generator.solve.runner import Answers
from idiotlight_generator.spec import Spec
from idiotlight_generator.spec.checks import suggestion
from idiotlight_sim.backends.calls import Op
from idiotlight_sim.compiled import Compiled

Values = ArrayLike | Mapping[str, ArrayLike]
"""Physical values: an array with a column for each sensor in use, or an array for each name."""


@dataclass(frozen=True)
class Reading:
    level: Level
    reason: Reason
    gauge: int


@dataclass(frozen=True, eq=False)
class Readings:
    level: Bytes
    reason: Bytes
    gauge: Bytes


def to_codes(spec: Spec, sensors: Sequence[Sensor], values: Values) -> Codes:
    names = [sensors[i].name for i in spec.argument_order]
    if isinstance(values, Mapping):
        for name in set(values) - {sensor.name for sensor in spec.sensor}:
            raise InputError(f"there is no sensor {name}; {suggestion(str(name), names)}")
        if missing := [name for name in names if name not in values]:
            raise InputError(f"a value for {', '.join(missing)} is missing")
    try:
        if isinstance(values, Mapping):
            table = np.column_stack([np.asarray(values[name], dtype=float) for name in names])
        else:
            table = np.asarray(values, dtype=float)
            table = (
                table.reshape(-1, 1) if len(names) == 1 and table.ndim < 2 else np.atleast_2d(table)
            )
    except (TypeError, ValueError):
        raise InputError("readings must be numbers, with as many for each sensor") from None
    if table.ndim != 2 or table.shape[1] != len(names):
        raise InputError(
            f"readings have shape {table.shape}, but need a column for each of {', '.join(names)}"
        )
    if not table.size:
        raise InputError("there are no readings")
    if not np.isfinite(table).all():
        raise InputError(
            f"row {int(np.isfinite(table).all(axis=1).argmin())} of the readings is not finite"
        )
    return np.stack([c.code(table[:, names.index(c.name)]) for c in sensors])


def _reading(got: Answers) -> Reading:
    return Reading(Level(got.level.item()), Reason(got.reason.item()), got.gauge.item())


class Device:
    """One instance of the firmware. Values are physical, and saturate as an ADC's would."""

    def __init__(self, compiled: Compiled) -> None:
        self._design, self._host = compiled.design, compiled.host
        self._sample = compiled.interface.sample
        self._order = np.argsort(compiled.design.spec.argument_order).tolist()
        self.reset()

    def read(self, values: Values) -> Readings:
        """`read` on each row; it leaves the state alone."""
        got = self._host.run(Op.READ, self._codes(values))
        return Readings(got.level, got.reason, got.gauge)

    def run(self, values: Values) -> Readings:
        """The rows as successive samples."""
        got = self._host.resume(self._state, self._sample, self._codes(values))
        return Readings(got.level, got.reason, got.gauge)

    def step(self, *values: float) -> Reading:
        """One sample, with the sensors in the order of the C arguments."""
        sensors, order = self._design.sensors, self._order
        if len(values) != len(sensors) or not all(map(math.isfinite, values)):
            raise InputError(f"step takes {len(sensors)} finite values, not {values}")
        codes = np.array([[sensor.code(values[order[i]])] for i, sensor in enumerate(sensors)])
        return _reading(self._host.resume(self._state, self._sample, codes))

    def missed(self) -> Reading:
        """In place of `step`, when a read failed."""
        return _reading(self._call(Op.MISSED, 0))

    def latest(self) -> Reading:
        return _reading(self._call(Op.LAMP, 0))

    def reset(self) -> None:
        self._state = self._host.new_state()

    def acknowledge(self) -> None:
        self._call(Op.ACKNOWLEDGE, 0)

    def inhibit(self, samples: int) -> None:
        if not 0 <= samples < 2**31:
            raise InputError(f"inhibit takes 0 to {2**31 - 1} samples, not {samples}")
        self._call(Op.INHIBIT, samples)

    def lamp(self, milliseconds: int) -> bool:
        return bool(self._call(Op.LAMP, milliseconds % 2**31).value[0])

    def _codes(self, values: Values) -> Codes:
        return to_codes(self._design.spec, self._design.sensors, values)

    def _call(self, op: Op, argument: int) -> Answers:
        if not self._design.timers:
            raise InputError("that function needs a [stream] table in the spec")
        codes = np.full((len(self._design.sensors), 1), argument, np.int32)
        return self._host.resume(self._state, op, codes)
