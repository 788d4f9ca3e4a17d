"""What a kind of signal is made from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ...common.errors import InputError
from ...spec import units
from ...spec.signals import Member
from ..rows import Piece
from .source import Source


@dataclass(frozen=True)
class Wanted:
    """A fault that a rule is to catch in a signal. Times are in its samples."""

    shift: float
    over: int
    """0 if the rule states only a direction, which is then the sign of `shift`."""
    between: float
    """False alarms may come once in so long."""


@dataclass(frozen=True, eq=False)
class Request:
    """All that a kind may use to make a signal."""

    member: Member
    inputs: tuple[Source, ...]
    sample_rate: float
    logs: Callable[[], Sequence[Piece]] | None = None
    """Gives the logs as its inputs see them, which may take a compilation."""
    samples_per_row: float = 1
    wanted: Callable[[], Sequence[Wanted]] = tuple
    """Gives the faults to be caught in it; none if some use needs it as it is, not tuned."""
    confirm: int = 1
    """`stream.confirm`, in samples."""
    sensors: Sequence[Source] = ()
    """All of the alarm's."""

    def updates(self, duration: str | float) -> int:
        pace = max(source.period for source in self.inputs)
        return units.whole_samples(duration, self.sample_rate / pace)

    def refuse_sparse_logs(self) -> None:
        """For a kind that depends on what happens from one sample to the next."""
        if self.samples_per_row > 1:
            raise InputError(
                f"the logs have one row for every {self.samples_per_row:.3g} samples, so they "
                "cannot show what the device would compute; log at its rate, or lower "
                "stream.sample_rate to theirs"
            )
