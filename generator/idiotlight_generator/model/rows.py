"""Logs as the firmware would have seen them: ADC codes, in time order."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count, pairwise, repeat
from pathlib import Path

import numpy as np

from ..common.arrays import Codes, Floats, Mask
from ..common.errors import InputError
from ..common.parallel import in_parallel
from ..logs import Log, read_log
from ..spec.tables import Data
from .sensors import Sensor
from .signals import Signal

CHUNK = 1 << 16
FAR_OUTSIDE = 0.1
"""How far past its range, as a share of that range, a logged value may saturate."""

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

    def __len__(self) -> int:
        return len(self.fault)

    def __getitem__(self, span: slice | Mask) -> "Piece":
        sound = None if self.sound is None else self.sound[span]
        return Piece(self.codes[:, span], self.fault[span], sound)

    @cached_property
    def fitted(self) -> "Piece":
        keep = self.sound
        return self if keep is None else Piece(self.codes[:, keep], self.fault[keep])

    def split(self, count: int) -> list["Piece"]:
        cuts = np.linspace(0, len(self), count + 1).astype(int)
        return [self[a:b] for a, b in pairwise(cuts)]

    def chunks(self) -> Iterator["Piece"]:
        return (self[start : start + CHUNK] for start in range(0, len(self), CHUNK))

    @cached_property
    def faults(self) -> int:
        return int(np.count_nonzero(self.fault))


@dataclass(frozen=True, eq=False)
class Rows:
    pieces: tuple[Piece, ...]
    labelled: bool
    skipped: int = 0

    def __len__(self) -> int:
        return sum(map(len, self.pieces))

    @property
    def faults(self) -> int:
        return sum(piece.faults for piece in self.pieces)

    def sampled(self, most: int) -> "Rows":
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


def errors_of(alarm: Mask, fault: Mask) -> tuple[int, int]:
    """How many rows are false alarms, and how many are misses."""
    caught = int(np.count_nonzero(alarm & fault))
    return int(np.count_nonzero(alarm)) - caught, int(np.count_nonzero(fault)) - caught


def codes_of(signals: Sequence[Signal], values: Floats) -> Codes:
    return np.stack([c.code(column) for c, column in zip(signals, values.T, strict=True)])


def read_rows(
    paths: Sequence[Path],
    sensors: Sequence[Sensor],
    data: Data | None,
    progress: Progress = silent,
    *,
    label_optional: bool = False,
) -> Rows:
    columns = [sensor.stated.column or sensor.name for sensor in sensors]
    label, fault_labels = (data.label, data.fault) if data else (None, None)
    pieces, labelled, skipped = [], [], 0
    for done, path in enumerate(paths):
        progress(f"reading {path.name}", done, len(paths))
        log = read_log(path, columns, label, fault_labels, label_optional=label_optional)
        codes = np.empty((len(sensors), len(log.values[0])), np.int32)
        list(in_parallel(_convert, repeat(log), sensors, log.values, codes))
        fault = np.zeros(codes.shape[1], bool) if log.fault is None else log.fault
        pieces.append(Piece(codes, fault))
        labelled.append(log.fault is not None)
        skipped += log.skipped
    if any(labelled) and not all(labelled):
        raise InputError(
            f"{paths[labelled.index(False)]} has no column {label!r}, but "
            f"{paths[labelled.index(True)]} has; replay labelled and unlabelled logs apart"
        )
    return Rows(tuple(pieces), all(labelled), skipped)


def _convert(log: Log, sensor: Sensor, values: Floats, out: Codes) -> None:
    raw = sensor.stated.raw
    low, high = (sensor.lowest, sensor.highest) if raw else sensor.bounds
    slack = 0 if raw else FAR_OUTSIDE * (high - low)
    for start in range(0, len(values), CHUNK):
        part = values[start : start + CHUNK]
        if part.min() < low - slack or part.max() > high + slack or (raw and (part % 1).any()):
            wrong = (part < low - slack) | (part > high + slack) | (raw & (part % 1 != 0))
            row = start + int(wrong.argmax())
            cause = (
                f"no code from {low} to {high}; check bits, or remove raw = true"
                if raw
                else f"far outside its range of {low:g} to {high:g}; check the unit and the range, "
                "set raw = true if the log holds ADC codes, or empty the cell if it is a glitch"
            )
            raise InputError(
                f"{log.path}, line {log.line(row)}: {sensor.name} is {values[row]:g}, {cause}"
            )
        out[start : start + CHUNK] = part if raw else sensor.code(part)
