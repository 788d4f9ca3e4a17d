"""What `step` counts, whatever its rules are. Times are in samples."""

from dataclasses import dataclass

from ..spec.tables import Stream

DOUBT_PER_FAULT = 32
"""What an invalid sample adds to the doubt in a sensor; a good one takes 1 off. So the doubt grows
while over one sample in 33 is invalid, and quickly at one in ten."""
MOST_DOUBT = 128
"""Doubt past this is a sensor fault, which ends when none is left. A wire that fails one sample in
ten gives so many good ones in a row only once in ten million samples, so the fault is steady."""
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
