"""What `step` counts, whatever its rules are. Times are in samples."""

from dataclasses import dataclass

from ..spec.tables import Stream

PENALTY_PER_DROPOUT = 32
"""The sensors have a penalty count, as a CAN node has. Each run of invalid samples adds this much,
and a good sample takes 1 off. So the count grows while they fail more often than one time in 33."""
FORGIVEN_PENALTY = PENALTY_PER_DROPOUT - 8
"""A sensor fault ends when the count is down to this, which is 8 good samples after one dropout."""
MOST_PENALTY = FORGIVEN_PENALTY + 128
"""A count past this is a sensor fault. A wire that fails one sample in ten gives 128 good ones in a
row about once in ten million, so its fault is steady."""
SHORT_TIMER = 10
"""Samples. A timer of no more restarts at once, since a glitch then costs it little."""
_DEAD_SECONDS, _DEAD_SAMPLES = 25, 10
"""A dead sensor shows within the longer of these. That outlasts an inrush, and leaves half of the
promised minute for a `settle`."""
FLASH_MASK = 0x100
"""Of a clock in milliseconds, the bit that flashes the lamp at about 2 Hz."""
WINK_MASK = 0x780
"""The bits that are all clear for 128 ms in every 2 s."""


@dataclass(frozen=True)
class Timers:
    sample_rate: float
    confirm: int
    startup: int
    second_within: int
    lamp_test: int
    """Calls of `step` until the lamp test ends. The first may come at once, so it adds one."""
    latch_sensor_fault: bool

    @classmethod
    def of(cls, stream: Stream) -> Timers:
        lamp_test = stream.samples(stream.lamp_test)
        return cls(
            sample_rate=stream.sample_rate,
            confirm=stream.confirming,
            startup=stream.samples(stream.startup),
            second_within=max(stream.samples(stream.second_within), 1),
            lamp_test=lamp_test + 1 if lamp_test else 0,
            latch_sensor_fault=stream.latch_sensor_fault,
        )


def restart_after(length: int, confirm: int) -> int:
    """The samples in a row back inside that restart a timer of this length."""
    return confirm if length > SHORT_TIMER else 1


def rail_patience(sample_rate: float, confirm: int) -> int:
    """The longest stay at a rail that still leaves the time to confirm a dead sensor."""
    return max(max(int(_DEAD_SECONDS * sample_rate), _DEAD_SAMPLES) - confirm - 1, 1)
