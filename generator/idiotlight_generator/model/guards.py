"""What is checked of each sensor, whatever the rules say."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from .regions import Region, both, less
from .sensors import Sensor


@dataclass(frozen=True)
class Guard:
    sensor: Sensor
    bad_code: Region
    invalid: Region
    limit: Region
    missing: Region
    """Codes that mean "no reading". They are invalid too, and never at a limit."""
    rail: Region
    """Where a dead sensor reads, if a healthy one may pass through there too."""
    patience: int = 0
    """For how many samples in a row it may."""

    @property
    def acting_limit(self) -> Region:
        return less(self.limit, self.missing)

    def read_only_in(self, region: Region) -> "Guard":
        """Its `invalid` then has the missing codes too, and holds only where the sensor is read."""
        return replace(self, invalid=both(self.invalid + self.missing, region))


def limits_of(guards: Iterable[Guard]) -> Region:
    return tuple(box for guard in guards for box in guard.limit)
