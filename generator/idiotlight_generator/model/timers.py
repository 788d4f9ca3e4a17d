"""What `step` counts, whatever its rules are. Times are in samples."""

from dataclasses import dataclass

from ..spec.tables import Stream

PENALTY_PER_INVALID = 32
"""The sensors have a penalty count, as a CAN node has. An invalid sample adds this much, and a good
one takes 1 off. So the count grows while over one sample in 33 is invalid."""
MOST_PENALTY = 128
"""A count past this is a sensor fault, which ends when the count is back at 0. A wire that fails
one sample in ten gives so many good ones in a row once in ten million, so its fault is steady."""
FLASH_MASK = 0x100
"""Of a clock in milliseconds, the bit that flashes the lamp at about 2 Hz."""
WINK_MASK = 0x780
"""The bits that are all clear for 128 ms in every 2 s."""


@dataclass(frozen=True)
class Timers:
    sample_rate: float
    confirm: int
    startup: int
    stuck: int
    second_within: int
    lamp_test: int
    """Calls of `step` until the lamp test ends. The first may come at once, so it adds one."""

    @classmethod
    def of(cls, stream: Stream) -> "Timers":
        lamp_test = stream.samples(stream.lamp_test)
        return cls(
            sample_rate=stream.sample_rate,
            confirm=stream.confirming,
            startup=stream.samples(stream.startup),
            stuck=stream.samples(stream.stuck),
            second_within=max(stream.samples(stream.second_within), 1),
            lamp_test=lamp_test + 1 if lamp_test else 0,
        )
