"""The tests that need no statistics. Their times are in samples of what they watch."""

from dataclasses import dataclass

from .regions import Region

CLEARING_DOSE = 0.9
"""A curve's alarm clears once its dose is down to this share of a full one."""
DOSE_ERROR = 0.01
"""The share by which the C may be off in what one sample adds to a dose, or takes from it."""


@dataclass(frozen=True)
class Bounds:
    """A reading that stays past a bound for a time."""

    past: Region
    uncleared: Region
    """Where the timer only runs back, if that is more than `past`."""
    samples: int
    off_delay: int
    restart: int = 1
    """Samples in a row back inside that restart the timer. `off_delay` is no shorter."""


@dataclass(frozen=True, kw_only=True)
class Curve(Bounds):
    """Time against level, as for a fuse. `past` and `samples` are those of its first point."""

    points: tuple[tuple[int, int], ...]
    """The input's whole number, and the samples in which that trips it."""
    cool: int
    """The samples in which a full dose runs back."""

    @property
    def outward(self) -> int:
        """1 if high numbers are worse, else -1."""
        return 1 if self.points[1][0] > self.points[0][0] else -1
