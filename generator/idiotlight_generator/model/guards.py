"""What is checked of each sensor, whatever the rules say."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from .regions import Bound, Region, both, less
from .sensors import Sensor

Gates = tuple[tuple[str, ...], ...]
"""Gate signals by name, each of which is a rule's `when`. It holds while all of one group do."""
ALWAYS: Gates = ((),)
CLIP_WEIGHT = 32
"""A clipped sample of a waveform counts so much, and any other takes 1 off. So the count grows
while over one sample in 33 clips, by when an RMS may be far too low."""


@dataclass(frozen=True)
class Rail:
    """Where a dead sensor reads, though a healthy one may pass through there too."""

    bound: Bound
    counts: Gates = ALWAYS
    """When a stay there counts."""


@dataclass(frozen=True)
class Flat:
    """How long a sensor may stay on one code."""

    samples: int
    counts: Gates = ALWAYS
    resting: Region = ()
    """Where it may stay for ever."""


@dataclass(frozen=True)
class Guard:
    sensor: Sensor
    bad_code: Region
    invalid: Region
    limit: Region
    missing: Region
    """Codes that mean "no reading". They are invalid too, and never at a limit."""
    rails: tuple[Rail, ...]
    patience: int = 0
    """For how many samples in a row it may stay at one of those."""
    window: int = 0
    """If it is a waveform, the samples in a window. Its samples at a rail then add up."""

    @property
    def rail(self) -> Region:
        return tuple((rail.bound,) for rail in self.rails)

    @property
    def acting_limit(self) -> Region:
        return less(self.limit, self.missing)

    def read_only_in(self, region: Region) -> Guard:
        """Its `invalid` then has the missing codes too, and holds only where the sensor is read."""
        return replace(self, invalid=both(self.invalid + self.missing, region))


def limits_of(guards: Iterable[Guard]) -> Region:
    return tuple(box for guard in guards for box in guard.limit)
