"""Logs through the compiled C, and the counts that come of it."""

from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass
from itertools import pairwise

import numpy as np

from ..common.arrays import Mask
from ..model.answers import Level
from ..model.rows import Piece, errors_of
from .runner import Answers, Flag, Player


@dataclass(frozen=True)
class Counts:
    true_alarms: int = 0
    false_alarms: int = 0
    misses: int = 0
    true_quiet: int = 0
    onsets: int = 0
    false_onsets: int = 0
    """Those on a row that is not labelled a fault."""
    events: int = 0
    events_detected: int = 0
    events_already_lit: int = 0
    """Those of the detected that began while the light was on, and so have no delay to measure."""
    delay: int = 0
    """Samples from the start of each other detected event to its first alarm, summed."""
    second_tests: int = 0
    warnings: int = 0
    sensor_faults: int = 0
    sensor_fault_onsets: int = 0

    def __add__(self, other: Counts) -> Counts:
        return Counts(*(a + b for a, b in zip(astuple(self), astuple(other), strict=True)))

    @property
    def normal(self) -> int:
        return self.false_alarms + self.true_quiet

    @property
    def faulty(self) -> int:
        return self.true_alarms + self.misses

    @property
    def mean_delay(self) -> float | None:
        timed = self.events_detected - self.events_already_lit
        return self.delay / timed if timed else None

    @property
    def samples(self) -> int:
        return self.normal + self.faulty


def count_rows(answers: Answers, piece: Piece) -> Counts:
    (false_alarms, misses), normal = errors_of(answers.alarm, piece), piece.normal
    failed = answers.level == Level.SENSOR_FAULT.value
    return Counts(
        piece.faults - misses,
        false_alarms,
        misses,
        int(np.count_nonzero(normal)) - false_alarms,
        second_tests=int(np.count_nonzero(answers.flag(Flag.SECOND))),
        warnings=int(np.count_nonzero(answers.level == Level.WARNING.value)),
        sensor_faults=int(np.count_nonzero(failed)),
        sensor_fault_onsets=int(np.count_nonzero(starts(failed) & normal)),
    )


def count_runs(alarms: Sequence[Mask], pieces: Sequence[Piece]) -> Counts:
    """A fault that lasts through a gap in its file is one event."""
    firsts = [i for i, piece in enumerate(pieces) if not (i and piece.resumes)]
    files = (slice(*ends) for ends in pairwise([*firsts, len(pieces)]))
    return sum((_runs(alarms[file], pieces[file]) for file in files), Counts())


def _runs(alarms: Sequence[Mask], pieces: Sequence[Piece]) -> Counts:
    rows = [(a, starts(a), p.fault, p.normal) for a, p in zip(alarms, pieces, strict=True)]
    alarm, onset, fault, normal = (
        map(np.concatenate, zip(*rows, strict=True)) if rows[1:] else rows[0]
    )
    begins, hits = np.flatnonzero(starts(fault)), np.flatnonzero(starts(alarm & fault))
    event, first = np.unique(np.searchsorted(begins, hits, side="right") - 1, return_index=True)
    return Counts(
        onsets=int(np.count_nonzero(onset)),
        false_onsets=int(np.count_nonzero(onset & normal)),
        events=len(begins),
        events_detected=len(event),
        events_already_lit=int(np.count_nonzero(alarm[begins] & ~onset[begins])),
        delay=round((hits[first] - begins[event]).sum() * pieces[0].hold),
    )


def replay(runner: Player, pieces: Sequence[Piece]) -> Counts:
    return count(map(runner.play, pieces), pieces)


def count(answers: Iterable[Answers], pieces: Sequence[Piece]) -> Counts:
    rows, alarms = zip(
        *((count_rows(a, p), a.alarm) for a, p in zip(answers, pieces, strict=True)), strict=True
    )
    return sum(rows, count_runs(alarms, pieces))


def starts(mask: Mask) -> Mask:
    first = np.empty_like(mask)
    first[:1] = mask[:1]
    np.greater(mask[1:], mask[:-1], out=first[1:])
    return first
