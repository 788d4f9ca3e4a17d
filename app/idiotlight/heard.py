"""What `replay` and the report say of frequency bands. Each is also, field for field, `--json`."""

from dataclasses import dataclass


@dataclass(frozen=True)
class BandLevel:
    name: str
    of: str
    """The waveform that it is a band of."""
    low_hz: float
    high_hz: float
    unit: str
    healthy: float
    sigma: float
    """The mean and the standard deviation in the nearest healthy mode."""
    present: float
    moved: bool

    @property
    def change(self) -> float:
        return self.present - self.healthy


@dataclass(frozen=True)
class Spectrum:
    lit: bool
    """Whether the rule came on. The present is the windows that held it on, or else the last."""
    windows: int
    """Those of which each present level is the median."""
    bands: list[BandLevel]
