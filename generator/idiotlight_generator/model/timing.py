"""The stateful routine's settings. Levels are in the units of the score, times in samples."""

from dataclasses import dataclass

from ..spec import units
from ..spec.tables import FilterKind, Stream


@dataclass(frozen=True)
class Filter:
    kind: FilterKind
    level: float
    """The threshold on the score or its average; for cusum, what each score is measured from."""
    length: int = 1
    """Samples in a row for delay; for average, its time constant, a power of two."""
    height: float = 0.0
    """The sum at which cusum alarms."""
    floor: float = 0.0
    ceiling: float = 0.0
    """Average and cusum clamp each score to these, so that a glitch neither trips nor blinds."""
    start: float = 0.0
    """A fresh state's average or sum."""

    @property
    def accumulates(self) -> bool:
        return self.kind in ("average", "cusum")

    def describe(self) -> str:
        if self.kind == "delay":
            return f"{self.length} in a row"
        return f"average over {self.length}" if self.kind == "average" else self.kind


@dataclass(frozen=True)
class Timing:
    filter: Filter
    hysteresis: float
    """How much lower the level lies while the alarm is on."""
    off_delay: int
    stream: Stream
    noise: float
    """The score's standard deviation on normal readings."""
    strong: float
    """The least that a reading counts for past the corner, or where triage alarms at once."""
    origin: float
    warning: float
    lit: float
    """Where the gauge starts, warns and alarms: on the score, its average or its sum."""
    warning_run: int
    """For delay: the samples in a row that are a warning by themselves."""

    def samples(self, key: str) -> int:
        """One of the spec's durations; 0 if it is not set."""
        return units.whole_samples(getattr(self.stream, key) or 0, self.stream.sample_rate)
