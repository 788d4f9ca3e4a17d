"""What a trial found. Times are in seconds."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self

from .attempts import Attempt

Kind = Literal["step", "from_start", "drift", "above", "below", "at"]


@dataclass(frozen=True)
class Showing:
    """What one fault did, over all the places where it was tried."""

    share: float
    """Of those at which it showed."""
    levels: list[str]
    """At the moment that it showed; or in the end, if it never did."""
    mean: float
    worst: float
    """Until it showed; or for how long it was followed, if it never did."""
    later: str | None = None
    """For a broken sensor: the level that it ends on, if that is another one."""

    @classmethod
    def of(cls, found: Sequence[Attempt], sample_rate: float) -> Self:
        shown = [each for each in found if each.shown]
        missed = [each for each in found if not (each.shown or each.cut_short)]
        times = [each.samples / sample_rate for each in shown or found]
        return cls(
            len(shown) / max(len(shown) + len(missed), 1),
            [level.name for level in sorted({each.level for each in shown or found})],
            sum(times) / len(times),
            max(times),
        )


@dataclass(frozen=True)
class Amount:
    """Of one sensor or signal."""

    name: str
    value: float
    unit: str


@dataclass(frozen=True)
class Response:
    """One row of the table."""

    rule: str
    kind: Kind
    """For a solved rule: readings that move by the amounts, that have done so before `init`, or
    that drift and have got so far when it shows. For a stated one: readings past the amount, or
    at it."""
    amounts: list[Amount]
    showing: Showing
    over: float = 0.0
    """In which the fault develops."""
    tried_at: float | None = None
    """For a bound on a signal that answers late, and so sooner to a larger fault."""
    expected_of: str | None = None
    """For a residual: the reading whose expectation it is the excess over."""


@dataclass(frozen=True)
class BrokenSensor:
    sensor: str
    open: Showing
    shorted: Showing
    frozen: Showing


@dataclass(frozen=True)
class Trial:
    responses: list[Response]
    goes_out: dict[str, float]
    """By rule, for those that do not latch: how long after the readings are healthy again."""
    sensors: list[BrokenSensor]
    on_logs: bool
    """Whether the faults were added to the healthy logs, or else to synthetic noise."""
    breach: str | None
    """How a solved rule fails what every one must do."""
