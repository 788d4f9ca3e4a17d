"""Logs as the firmware would have seen them: ADC codes, in time order."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count, pairwise

import numpy as np
from numpy.typing import NDArray

from ..common.arrays import Codes, Floats, Mask
from .signals import Signal

CHUNK = 1 << 16
_WITHIN_CODE = 0.499

Progress = Callable[[str, float, float], None]
"""Told what is being done, how much of it is done, and out of how much."""


def silent(task: str, done: float, total: float) -> None:
    """Shows no progress."""


@dataclass(frozen=True, eq=False)
class Piece:
    """Rows that follow one another in time. `codes` has one row for each sensor."""

    codes: Codes
    fault: Mask
    sound: Mask | None = None
    """False for the rows that are played to the C but enter no fit, if there are any."""
    known: Mask | None = None
    """False for the rows that have no label, and are not counted either."""
    lost: Mask | None = None
    """True for the rows that are played as a failed read."""
    hold: float = 1.0
    """For how many samples each row stands, if the log is slower than the device."""
    name: str = ""
    resumes: bool = False
    """Whether it follows a gap in the file of the piece before."""

    def __len__(self) -> int:
        return len(self.fault)

    def __getitem__(self, span: slice | Mask | NDArray[np.intp]) -> Piece:
        masks = (None if m is None else m[span] for m in (self.sound, self.known, self.lost))
        sound, known, lost = masks
        return Piece(
            self.codes[:, span], self.fault[span], sound, known, lost, self.hold, self.name
        )

    @cached_property
    def fitted(self) -> Piece:
        return self if self.sound is None else self[self.sound]

    @property
    def healthy(self) -> Piece:
        return self.fitted[~self.fitted.fault] if self.faults else self.fitted

    @property
    def normal(self) -> Mask:
        """The rows on which an alarm is known to be false."""
        return ~self.fault if self.known is None else self.known & ~self.fault

    def without_faults(self) -> Piece:
        """Its fault rows are still played, but neither fitted nor counted."""
        if not self.faults:
            return self
        sound = self.normal if self.sound is None else self.sound & self.normal
        return replace(self, fault=np.zeros(len(self), bool), sound=sound, known=self.normal)

    def split(self, count: int) -> list[Piece]:
        cuts = np.linspace(0, len(self), count + 1).astype(int)
        return [self[a:b] for a, b in pairwise(cuts)]

    def chunks(self) -> Iterator[Piece]:
        return (self[start : start + CHUNK] for start in range(0, len(self), CHUNK))

    @cached_property
    def faults(self) -> int:
        return int(np.count_nonzero(self.fault))


@dataclass(frozen=True, eq=False)
class Rows:
    pieces: tuple[Piece, ...]
    labelled: bool

    def __len__(self) -> int:
        return sum(map(len, self.pieces))

    @property
    def faults(self) -> int:
        return sum(piece.faults for piece in self.pieces)

    @property
    def normals(self) -> int:
        return sum(int(np.count_nonzero(piece.normal)) for piece in self.pieces)

    def sampled(self, most: int) -> Rows:
        """Evenly spaced rows, for searches that ignore time. A rare class is thinned less."""
        if (stride := -(-len(self) // most)) == 1:
            return self
        # A prime stride does not fall in step with a log that repeats.
        stride = next(n for n in count(stride) if all(n % k for k in range(2, min(n, 50))))
        rare = self.faults * 2 < len(self)
        scarce = self.faults if rare else len(self) - self.faults

        def some(piece: Piece) -> Piece:
            if scarce * 40 >= len(self):
                return Piece(piece.codes[:, ::stride].copy(), piece.fault[::stride].copy())
            common = np.arange(0, len(piece), stride)
            few = np.flatnonzero(piece.fault == rare)[:: scarce * 10 // most + 1]
            keep = np.union1d(common[piece.fault[common] != rare], few)
            return Piece(piece.codes[:, keep], piece.fault[keep])

        return replace(self, pieces=tuple(map(some, self.pieces)))

    def thinned(self, most: int) -> Piece:
        """The same, as one piece."""
        parts = self.sampled(most).pieces
        return Piece(np.hstack([p.codes for p in parts]), np.concatenate([p.fault for p in parts]))


def values_of(signals: Sequence[Signal], codes: Codes) -> Floats:
    """Physical readings, one to a row."""
    return np.stack([c.value(row) for c, row in zip(signals, codes, strict=True)]).T


def unrounded(signals: Sequence[Signal], codes: Codes, rng: np.random.Generator) -> Floats:
    """Readings that would give these codes, one to a row. If a fault were added to the codes' own
    values, it would be rounded to a whole number of codes."""
    within = codes + rng.uniform(-_WITHIN_CODE, _WITHIN_CODE, codes.shape)
    return np.stack([c.value(row) for c, row in zip(signals, within, strict=True)]).T


def errors_of(alarm: Mask, piece: Piece) -> tuple[int, int]:
    """How many rows are false alarms, and how many are misses."""
    caught = int(np.count_nonzero(alarm & piece.fault))
    return int(np.count_nonzero(alarm & piece.normal)), piece.faults - caught


def codes_of(signals: Sequence[Signal], values: Floats) -> Codes:
    return np.stack([c.code(column) for c, column in zip(signals, values.T, strict=True)])
