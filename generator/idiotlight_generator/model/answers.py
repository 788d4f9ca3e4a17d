"""The numbers that the generated C answers with."""

from dataclasses import dataclass
from enum import IntEnum, IntFlag

GAUGE_ALARM = 192
"""Three quarters of the scale, which leaves the needle room to show how bad a fault is."""
GAUGE_WARNING = 144
"""Unless one solved check stands alone. Its warning mark lies where its evidence does."""
GAUGE_FULL = 255
GAUGE_SLACK = 2.5
"""Counts by which the integer gauge may lie off the real-valued one."""


@dataclass(frozen=True)
class VerdictScale:
    """Each check answers with one byte, its verdict, and the highest verdict sets the light.

    A verdict is a gauge, whose part of the scale gives the level. Two values are set aside: they
    rank above every OK and below every warning of a rule's own.
    """

    warning: int
    """The gauge's warning mark."""

    @property
    def unknown(self) -> int:
        return self.warning - 1

    @property
    def implausible(self) -> int:
        return self.warning


class Level(IntEnum):
    UNKNOWN = 0
    OK = 1
    WARNING = 2
    ALARM = 3
    SENSOR_FAULT = 4
    NEED_SECOND = 5


class Reason(IntEnum):
    """Which check set the level. BAD_CODE and all after it are sensor faults."""

    NONE = 0
    RULE = 1
    LIMIT = 2
    CORNER = 3
    IMPLAUSIBLE = 4
    INHIBITED = 5
    BAD_CODE = 6
    INVALID = 7
    STUCK = 8
    NO_SECOND = 9
    NO_INIT = 10


class Status(IntFlag):
    """What is amiss with a signal's latest value. That of several inputs is their union."""

    VALID = 0
    INVALID = 1
    WAITING = 2
    HELD = 4
