"""What `decode` and `restore` answer with. It is also, field for field, the `--json`."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class SavedReading:
    code: int
    value: float | None
    """None for a code that has no physical value, as of an open thermistor."""
    unit: str
    condition: Literal["valid", "invalid", "at_rail"]


@dataclass(frozen=True)
class SensorFault:
    reason: str
    readings: dict[str, SavedReading] | None
    """By sensor. None if the bytes are of another build."""
    zeros_may_be_unread: bool
    """Whether its codes of 0 may stand for no reading. A failed read and an update leave those."""


@dataclass(frozen=True)
class Trip:
    """The last onset of the alarm. Its last three fields are as those of a sensor fault."""

    rule: str | None
    """None if the spec no longer has that rule."""
    sensor: str | None
    """The watched sensor or signal that tripped; None if that is not known."""
    reason: str
    readings: dict[str, SavedReading] | None
    zeros_may_be_unread: bool


@dataclass(frozen=True)
class Baseline:
    of: str
    unit: str
    status: Literal["learned", "learning", "waits_for_relearn"]
    samples: int
    samples_needed: int
    level: float | None
    sigma: float | None
    """Only a baseline in sigmas learns one."""


@dataclass(frozen=True)
class Decoded:
    """The state that the C's `restore` makes of some saved bytes."""

    name: str
    same_build: bool
    level: str
    reason: str
    gauge: int
    on: list[str] | None
    """The rules whose cause was present; None if the bytes are of another build."""
    latched: list[str]
    seen: list[str]
    disabled: list[str]
    acknowledged: bool
    """Whether `acknowledge` had been called, and no step had yet acted on it."""
    sensor_fault_on: bool
    sensor_fault_latched: bool
    trip: Trip | None
    sensor_fault: SensorFault | None
    """The last one, which may have ended."""
    baselines: dict[str, Baseline]
