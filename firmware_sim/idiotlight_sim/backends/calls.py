"""The one interface to compiled headers, wherever they run."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Protocol

import numpy as np

from idiotlight_generator.c.headers import Interface
from idiotlight_generator.c.text import templates
from idiotlight_generator.common.arrays import Bytes, Codes, Mask
from idiotlight_generator.model.answers import Level


class Op(IntEnum):
    READ = 0
    """`read`, with the score as the value and the bare rule as a flag."""
    SCREEN = 1
    DECIDE = 2
    """As firmware would: `screen` if there is one, and `read` if that asks for it."""
    INIT = 3
    STEP = 4
    STEP_SCREEN = 5
    SAMPLE = 6
    """As firmware would: `step_screen` if there is one, and `step` if that asks for it."""
    FRESH = 7
    """One step from a fresh state; the flag says whether it counted toward an alarm."""
    ACKNOWLEDGE = 8
    INHIBIT = 9
    """For as many samples as the first code says."""
    LAMP = 10
    """At the time that the first code gives; also the state's latest reading."""
    VALUE = 16
    """Plus the sensor's position."""


def sample_op(interface: Interface) -> Op:
    """What firmware calls for each sample."""
    return Op.SAMPLE if interface.filter else Op.DECIDE


class Flag(IntEnum):
    RULE = 1
    SECOND = 2


@dataclass(frozen=True, eq=False)
class Answers:
    level: Bytes
    reason: Bytes
    gauge: Bytes
    flags: Bytes
    value: Codes

    @classmethod
    def unpack(cls, records: bytes) -> "Answers":
        """From 8 bytes a call: level, reason, gauge, flags, and the value in little-endian."""
        table = np.frombuffer(records, np.uint8).reshape(-1, 8)
        level, reason, gauge, flags = table[:, :4].T
        return cls(level, reason, gauge, flags, np.frombuffer(records, "<i4")[1::2])

    @property
    def alarm(self) -> Mask:
        return np.asarray(self.level == Level.ALARM.value)

    def flag(self, flag: Flag) -> Mask:
        return np.asarray(self.flags & flag.value != 0)

    def differ(self, other: "Answers") -> Mask:
        return np.asarray(
            np.any(
                [a != b for a, b in zip(vars(self).values(), vars(other).values(), strict=True)],
                axis=0,
            )
        )


@dataclass(frozen=True)
class FunctionCost:
    """One function on one core. Flash and stack are in bytes."""

    function: str
    unit: str
    mean: float
    worst: int
    flash: int
    stack: int


class Firmware(Protocol):
    @property
    def interface(self) -> Interface: ...

    def run(self, ops: Op | Bytes, codes: Codes) -> Answers:
        """One call for each column of `codes`, in order, starting from a fresh state."""

    def close(self) -> None: ...


def harness(template: str, interface: Interface, **context: object) -> str:
    return templates().get_template(template).render(context, api=interface, Op=Op, Flag=Flag)


def requests(interface: Interface, ops: Op | Bytes, codes: Codes) -> Codes:
    """A row for each call, for back ends with a state of their own: its op, then its codes."""
    table = np.zeros((codes.shape[1] + 1, len(interface.sensors) + 1), "<i4")
    table[0, 0], table[1:, 0], table[1:, 1:] = Op.INIT, ops, codes.T
    return table
