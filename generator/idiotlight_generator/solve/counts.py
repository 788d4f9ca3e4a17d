"""Logs through the compiled C, and the counts that come of it."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass

import numpy as np

from ..common.arrays import Mask
from ..model.answers import Level
from ..model.rows import Piece, errors_of
from .runner import Answers, Flag, Runner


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
    delay: int = 0
    """Samples from the start of each detected event to its first alarm, summed."""
    second_tests: int = 0
    warnings: int = 0
    sensor_faults: int = 0
    sensor_fault_onsets: int = 0

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(*(a + b for a, b in zip(astuple(self), astuple(other), strict=True)))

    @property
    def normal(self) -> int:
        return self.false_alarms + self.true_quiet

    @property
    def faulty(self) -> int:
        return self.true_alarms + self.misses

    @property
    def samples(self) -> int:
        return self.normal + self.faulty


def count(answers: Answers, fault: Mask) -> Counts:
    return count_rows(answers, fault) + count_runs(answers.alarm, fault)


def count_rows(answers: Answers, fault: Mask) -> Counts:
    false_alarms, misses = errors_of(answers.alarm, fault)
    faults, failed = int(np.count_nonzero(fault)), answers.level == Level.SENSOR_FAULT.value
    return Counts(
        faults - misses,
        false_alarms,
        misses,
        len(fault) - faults - false_alarms,
        second_tests=int(np.count_nonzero(answers.flag(Flag.SECOND))),
        warnings=int(np.count_nonzero(answers.level == Level.WARNING.value)),
        sensor_faults=int(np.count_nonzero(failed)),
        sensor_fault_onsets=int(np.count_nonzero(_starts(failed) & ~fault)),
    )


def count_runs(alarm: Mask, fault: Mask) -> Counts:
    onset = _starts(alarm)
    begins, hits = np.flatnonzero(_starts(fault)), np.flatnonzero(_starts(alarm & fault))
    event, first = np.unique(np.searchsorted(begins, hits, side="right") - 1, return_index=True)
    return Counts(
        onsets=int(np.count_nonzero(onset)),
        false_onsets=int(np.count_nonzero(onset & ~fault)),
        events=len(begins),
        events_detected=len(event),
        delay=int((hits[first] - begins[event]).sum()),
    )


def replay(runner: Runner, pieces: Sequence[Piece]) -> Counts:
    return sum((count(runner.play(piece.codes), piece.fault) for piece in pieces), Counts())


def _starts(mask: Mask) -> Mask:
    starts = mask.copy()
    starts[1:] &= ~mask[:-1]
    return starts
