"""The one way in which the solver runs a design: as its compiled C."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from ..common.arrays import Bytes, Codes, Floats, Mask
from ..model.alarm import Alarm
from ..model.answers import Level
from ..model.design import Design
from ..model.filters import Timing
from ..model.rows import Piece
from ..theory.gaussian import Gaussian

Integers = NDArray[np.int64]
OUTCOMES = 32
"""An outcome is level + 8 * flags."""


class Flag(IntEnum):
    RULE = 1
    SECOND = 2


@dataclass(frozen=True, eq=False)
class Answers:
    level: Bytes
    reason: Bytes
    gauge: Bytes
    flags: Bytes
    value: Codes

    @property
    def alarm(self) -> Mask:
        return np.asarray(self.level == Level.ALARM.value)

    @property
    def outcome(self) -> Bytes:
        return np.asarray(self.level + self.flags * np.uint8(8))

    def flag(self, flag: Flag) -> Mask:
        return np.asarray(self.flags & flag.value != 0)

    def differ(self, other: Answers) -> Mask:
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return np.asarray(np.any([a != b for a, b in pairs], axis=0))


@dataclass(frozen=True, eq=False)
class Outcomes:
    chances: Floats
    error: float = 0.0
    """The standard error of the chance of an alarm; 0 where every input was counted."""

    def of(
        self, level: Level | None = None, flag: Flag | None = None, *, but: bool = False
    ) -> float:
        """The chance of a level and a flag; with `but`, of any other level."""
        outcome = np.arange(OUTCOMES)
        pick = np.full(OUTCOMES, True) if level is None else (outcome % 8 == level) != but
        return min(float(self.chances[pick & (flag is None or outcome // 8 & flag != 0)].sum()), 1)


@dataclass(frozen=True, eq=False)
class Ranks:
    """How promising each state is, in doublings. A poor guess costs precision and adds no bias."""

    table: Floats
    rows: tuple[float, float]
    """The evidence of the first and the last row, as shares of the filter's span."""
    columns: tuple[float, float]
    """The score of the first and the last column."""


class Player(Protocol):
    """Any alarm's C."""

    @property
    def alarm(self) -> Alarm: ...

    def play(self, piece: Piece, *, alone: bool = False) -> Answers:
        """As successive samples from a fresh state, or each reading `alone`."""

    def first_alarms(self, codes: Codes, length: int) -> Integers:
        """For each stretch of this length, from a fresh state: the samples to an alarm, or 0."""

    def hold(self, codes: Codes, most: int) -> Integers:
        """For each reading, the samples until it alarms if it stays; 0 if not within `most`."""

    def waits(
        self, population: Gaussian, rho: float, until: Level, samples: int, seed: int
    ) -> Iterator[tuple[int, Integers]]:
        """From a fresh state to each such level. Yields the samples so far, and the new waits."""


class Runner(Player, Protocol):
    """The C of an alarm that has one solved check, and offers it as `read`."""

    @property
    def design(self) -> Design: ...

    @property
    def outcomes(self) -> list[Outcomes]:
        """Of one reading, for the normal population and for the fault."""

    def first_step(self, population: Gaussian) -> Outcomes:
        """Of one sample from a fresh state; Flag.RULE says that it counted toward an alarm."""

    def split(self, rho: float, ranks: Ranks) -> Iterator[Floats]:
        """For batch after batch: the weight of its false alarms, and the samples it stands for."""

    def trials(self, timings: Sequence[Timing], runs: Sequence[Sequence[Piece]]) -> Integers:
        """Plays each run, given as its blocks, with each timing of this design's kind of filter.

        For each timing and block: the rows wrongly lit, the rows missed, and the onsets.
        """


Compile = Callable[[Design], Runner]
