"""The compiled C as a Python object, for notebooks and plant models."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntFlag
from functools import cache
from typing import Any, Literal, cast

import numpy as np
from numpy.typing import ArrayLike

from idiotlight_generator.common.arrays import Bytes, Codes, Floats
from idiotlight_generator.common.errors import InputError
from idiotlight_generator.model.answers import Level, Reason
from idiotlight_generator.model.sensors import Sensor
from idiotlight_generator.solve.runner import Answers
from idiotlight_generator.spec import Spec
from idiotlight_generator.spec.checks import need, suggestion
from idiotlight_sim.backends.calls import Op

from ..decoded import Decoded
from .decoding import decoded
from .making import Made
from .saved_bytes import of_this_build

Values = ArrayLike | Mapping[str, ArrayLike]
"""Physical values: an array with a column for each sensor in use, or an array for each name."""
_BITS = 0xFFFF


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
    active: Codes | None = None
    signals: dict[str, Floats] = field(default_factory=dict)
    """With [stream]: the bits of the rules that are on, and each signal's values or NaN."""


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
    except TypeError, ValueError:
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


@cache
def _unpacked(answer: int) -> Reading:
    level, reason, gauge = answer.to_bytes(3, "little")
    return Reading(Level(level), Reason(reason), gauge)


def _reading(got: Answers) -> Reading:
    return Reading(Level(got.level.item()), Reason(got.reason.item()), got.gauge.item())


class Rules(IntFlag):
    """A set of rules: their bits, which `in` also tests by name."""

    def __contains__(self, rule: object) -> bool:
        return bool(self & (type(self)[rule] if isinstance(rule, str) else cast(int, rule)))


class Device:
    """One instance of the firmware. Values are physical, and saturate as an ADC's would."""

    def __init__(self, made: Made) -> None:
        compiled = self._compiled = made.compiled
        self._spec, self._alarm, self._host = made.spec, compiled.alarm, compiled.host
        self._sample, self._state = compiled.interface.sample, compiled.host.new_state()
        self._row, self._one = self._host.stepper(self._state)
        self._coders = [(i, self._alarm.sensors[i].coder) for i in self._alarm.argument_order]
        rules = self._alarm.rules
        self.rules = cast(type[Rules], cast(Any, Rules)("Rules", {r.name: r.bit for r in rules}))
        """Each rule's bit, by its name."""

    def read(self, values: Values) -> Readings:
        """`read` on each row; it leaves the state alone."""
        need(self._alarm.has_read, "an alarm with [[rule]] has no read; use run or step")
        got = self._host.run(Op.READ, self._codes(values))
        return Readings(got.level, got.reason, got.gauge)

    def run(self, values: Values) -> Readings:
        """The rows as successive samples."""
        tapped = self._host.tapped(self._sample, self._codes(values), state=self._state)
        got, signals = tapped.answers, self._compiled.values(tapped.taps)
        active = got.value & _BITS if self._alarm.timers else None
        return Readings(got.level, got.reason, got.gauge, active, signals)

    def step(self, *values: float) -> Reading:
        """One sample, with the sensors in the order of the C arguments."""
        try:
            for (i, coder), value in zip(self._coders, values, strict=True):
                self._row[i] = coder(value)
        except ValueError, OverflowError, TypeError:
            raise InputError(
                f"step takes {len(self._coders)} finite values, not {values}"
            ) from None
        return _unpacked(self._one())

    def missed(self) -> Reading:
        """In place of `step`, when a read failed."""
        return _reading(self._call(Op.MISSED))

    def latest(self) -> Reading:
        return _reading(self._call(Op.LAMP))

    def reset(self) -> None:
        self._host.resume(self._state, Op.INIT, self._arguments([0]))

    def acknowledge(self) -> None:
        self._call(Op.ACKNOWLEDGE)

    def inhibit(self, samples: int) -> None:
        need(0 <= samples < 2**31, f"inhibit takes 0 to {2**31 - 1} samples, not {samples}")
        self._call(Op.INHIBIT, samples)

    def lamp(self, milliseconds: int) -> bool:
        return bool(self._call(Op.LAMP, milliseconds % 2**31).value[0])

    def active(self) -> Rules:
        return self.rules(int(self._call(Op.RULES).value[0]) & _BITS)

    def seen(self) -> Rules:
        return self.rules(int(self._call(Op.RULES).value[0]) >> 16 & _BITS)

    def enable(self, rules: int | str | Iterable[str]) -> None:
        """Runs only these rules, given as bits or by name."""
        if not isinstance(rules, int):
            names, known = {rules} if isinstance(rules, str) else set(rules), self.rules.__members__
            for name in names - set(known):
                raise InputError(f"there is no rule {name}; {suggestion(str(name), known)}")
            rules = sum(known[name] for name in names)
        self._call(Op.ENABLE, int(rules) & _BITS)

    def relearn(self) -> None:
        need(any(s.traits.learns for s in self._spec.signal), "relearn needs a baseline signal")
        self._call(Op.RELEARN)

    def signals(self) -> dict[str, float]:
        """Each signal's latest physical value; NaN if it has none."""
        self._call(Op.RULES)
        taps = self._host.tapped(Op.RULES, self._arguments([0]), state=self._state).taps
        return {name: float(values[0]) for name, values in self._compiled.values(taps).items()}

    def save(self) -> bytes:
        places = self._arguments(range(self._saved_size))
        return self._host.resume(self._state, Op.SAVE, places).value.astype(np.uint8).tobytes()

    def restore(self, saved: bytes) -> Decoded | Literal[False]:
        """What the bytes held, or False. Those of another build may be longer or shorter."""
        padded = bytes(saved[: self._saved_size]).ljust(self._saved_size, b"\xff")
        ops = np.array([*[Op.PUT] * len(padded), Op.RESTORE], np.uint8)
        calls = self._arguments([*(at << 8 | byte for at, byte in enumerate(padded)), 0])
        if not self._host.resume(self._state, ops, calls).value[-1]:
            return False
        fields, ours = self._host.saved_fields(self._state), self._compiled.headers
        return decoded(self._spec, self._alarm, fields, same_build=of_this_build(padded, ours))

    @property
    def _saved_size(self) -> int:
        if not (saving := self._compiled.headers.header.saving):
            raise InputError("save and restore need stream.persist = true in the spec")
        return saving.size

    def _codes(self, values: Values) -> Codes:
        return to_codes(self._spec, self._alarm.sensors, values)

    def _arguments(self, numbers: Iterable[int]) -> Codes:
        return np.array([list(numbers)] * len(self._alarm.sensors), np.int32)

    def _call(self, op: Op, argument: int = 0) -> Answers:
        need(self._alarm.timers, "that function needs a [stream] table in the spec")
        return self._host.resume(self._state, op, self._arguments([argument]))
