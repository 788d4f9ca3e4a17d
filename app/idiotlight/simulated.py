"""What `simulate` gives."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class ScenarioResult:
    name: str
    shape: str
    samples: int
    onsets: int
    samples_to_warning: int | None
    samples_to_alarm: int | None
    samples_to_sensor_fault: int | None
    final_level: str
    expect: str | None
    passed: bool | None
    rules: list[str] = field(default_factory=list)
    """Those that came on, in that order."""


@dataclass(frozen=True)
class LongRun:
    samples: int
    false_alarms: int
    samples_to_false_alarm: float | None
    interval: tuple[float, float]
    """95%."""
    predicted: float | None
    samples_per_second: float


@dataclass(frozen=True)
class Simulated:
    passed: bool
    sample_rate: float | None
    scenarios: list[ScenarioResult]
    long_run: LongRun | None
