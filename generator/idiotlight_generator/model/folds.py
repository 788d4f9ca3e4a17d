"""Cuts logs into blocks of time, and deals them into folds. Rows are never shuffled."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from .rows import Piece, Rows

_FOLDS, _FOLDS_IF_LONG, _LONG = 5, 3, 500_000
"""Each fold is refitted and compiled, so logs of this many rows get fewer."""
_BLOCKS = 20
"""Enough for the spread between them to be a fair estimate, and each still long."""
_LARGEST_SHARE = 0.6
"""The most of either class that one fold may take away."""
_MOST_STRETCHES = 200


@dataclass(frozen=True, eq=False)
class Blocks:
    files: Rows
    """One piece for each file, or for each run between its gaps."""
    rows: Rows
    """Those of the rows that are fitted, one piece for each block."""
    runs: tuple[tuple[Piece, int], ...]
    """The unbroken stretches that are held out, each with its fold."""
    fold: tuple[int, ...]
    """The fold of each block."""
    method: str
    hold: float
    """Samples of the device for each row."""

    @property
    def folds(self) -> list[int]:
        return sorted(set(self.fold))

    def without(self, fold: int) -> Rows:
        kept = (p for p, other in zip(self.rows.pieces, self.fold, strict=True) if other != fold)
        return Rows(tuple(kept), self.rows.labelled)

    def held_out(self, fold: int) -> list[Piece]:
        return [run for run, other in self.runs if other == fold]

    def trained_on(self, fold: int) -> list[Piece]:
        return [run for run, other in self.runs if other != fold]


def blocks_in(run: Piece, total: int) -> int:
    """Into how many blocks a stretch is cut. Blocks are the units that standard errors count."""
    return min(len(run), max(1, round(_BLOCKS * len(run) / total)))


def cut_into_blocks(files: Rows, hold: float, *, learns_fault: bool) -> Blocks:
    """Whole files where there are enough, else stretches of each file, else of each class.

    Where the fault is stated, the labels only keep fault rows out of the fit.
    """
    if not learns_fault:
        files = Rows(tuple(piece.without_faults() for piece in files.pieces), False)
    pieces, folds = files.pieces, _FOLDS if len(files) < _LONG else _FOLDS_IF_LONG
    method = "whole files"
    runs = [(piece, i * min(folds, len(pieces)) // len(pieces)) for i, piece in enumerate(pieces)]
    if len(pieces) < 3 or not _balanced(runs):
        method = "blocks of time"
        runs = [(run, i) for piece in pieces for i, run in enumerate(piece.split(folds))]
    if not _balanced(runs):
        runs = [(run, i) for piece in pieces for i, run in _by_class(piece, folds)]
    runs = [(run, fold) for run, fold in runs if len(run)]
    blocks = [
        (block.fitted, fold)
        for run, fold in runs
        for block in run.split(blocks_in(run, len(files)))
        if len(block.fitted)
    ]
    rows = Rows(tuple(block for block, _ in blocks), files.labelled)
    return Blocks(files, rows, tuple(runs), tuple(fold for _, fold in blocks), method, hold)


def _balanced(runs: list[tuple[Piece, int]]) -> bool:
    """Whether no fold takes away too much of either class."""
    counts = np.zeros((_FOLDS, 2))
    for run, fold in runs:
        counts[fold] += len(run) - run.faults, run.faults
    return bool((counts <= _LARGEST_SHARE * counts.sum(axis=0)).all())


def _by_class(piece: Piece, folds: int) -> list[tuple[int, Piece]]:
    rank = np.where(piece.fault, np.cumsum(piece.fault), np.cumsum(~piece.fault)) - 1
    fold = rank * folds // np.where(piece.fault, piece.faults, len(piece) - piece.faults)
    cuts = np.r_[0, np.flatnonzero(np.diff(fold)) + 1, len(piece)]
    if len(cuts) > _MOST_STRETCHES:
        # Labels that alternate this often leave no stretches to keep; regroup the rows by fold.
        masks = [fold == i for i in range(folds)]
        return [(i, piece[m]) for i, m in enumerate(masks)]
    return [(int(fold[a]), piece[a:b]) for a, b in pairwise(cuts)]
