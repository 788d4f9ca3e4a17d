"""Chooses filter, hysteresis and hold time on labelled logs, counting chatter as a cost."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from ..common.arrays import Floats
from ..model.filters import Filter, Timing
from ..model.folds import Blocks, blocks_in
from ..model.regions import named
from ..model.rows import Piece, Rows
from ..model.stages import evidence
from ..theory.series import leaky_sum
from .over_time import OverTime
from .runner import Compile
from .search import kinds_allowed, lengths_allowed
from .selection import row_weights, within_one_error

CHATTER = 10
"""Each onset costs as much as this many rows of false alarm: it takes someone's attention."""
_LENGTHS = (1, 2, 4, 8, 16, 32, 64, 128)
_HOLDS = (1, 4, 16, 64)
_SHARES = (np.arange(24) + 0.5) / 24
"""Thresholds are tried at these quantiles of the scores."""
_HEALTHY_SHARES = 1 - 0.3 ** np.arange(1, 7)
"""And at these of the healthy scores, whose top end is where the best often lies."""
_ROWS, _STRETCH = 20_000, 1000
"""Longer logs are searched on so many rows, in evenly spread stretches."""


@dataclass(frozen=True)
class Outline:
    """A timing without its threshold."""

    kind: type[Filter]
    length: int
    hysteresis: float
    """As a share of the way from the threshold back to a typical normal reading."""
    hold: int

    @property
    def memory(self) -> tuple[int, float]:
        return self.length + self.hold, self.hysteresis


def _outlines(model: OverTime) -> list[Outline]:
    off_delay, stated = model.schedule.off_delay, model.schedule.hysteresis is not None
    return [
        Outline(kind, *choice)
        for kind in kinds_allowed(model)
        for lengths in [lengths_allowed(model, kind)]
        for choice in product(
            [n for n in lengths if n in _LENGTHS] or lengths,
            sorted({0.0, 0.0 if stated else kind.hysteresis}),
            [off_delay] if off_delay else _HOLDS,
        )
    ]


def _excerpts(runs: Sequence[Piece], total: int) -> list[Piece]:
    if total <= _ROWS:
        return list(runs)
    stretches = [part for run in runs for part in run.split(-(-len(run) // _STRETCH))]
    stride = -(-total // _ROWS)
    mixed = [[s for s in stretches if (s.faults > 0) == faulty] for faulty in (False, True)]
    return [s for group in mixed for s in group[::stride]]


def _filters(
    model: OverTime, kind: type[Filter], length: int, runs: Sequence[Piece]
) -> list[Filter]:
    design, rest = model.untimed, model.scores.rest
    thresholds = [design.main.alarm]
    if model.untimed.problem.decision.threshold is None:
        scores = [
            evidence(design.stages, named(design.problem.signals, run.codes), design.main.full)
            for run in runs
        ]
        smooth = np.concatenate(
            [leaky_sum((s - rest) / length, 1 - 1 / length) + rest for s in scores]
        )
        above, healthy = (
            smooth > kind.origin(model.scores),
            np.concatenate([run.normal for run in runs]),
        )
        for pick, shares in ((above, _SHARES), (above & healthy, _HEALTHY_SHARES)):
            thresholds += np.quantile(smooth[pick], shares).tolist() if pick.any() else []
    filters = dict.fromkeys(kind.of(model.scores, at, length) for at in thresholds)
    return [each for each in filters if model.takes_hysteresis(each)] or list(filters)


def _losses(
    model: OverTime, compile: Compile, outlines: Sequence[Outline], runs: Sequence[Piece]
) -> dict[Outline, tuple[list[Timing], Floats]]:
    """For each outline: its timings, and what each block of the runs costs with each of them."""
    rows = Rows(tuple(runs), labelled=True)
    false_alarm, miss = row_weights(model.problem, rows)
    blocks = [run.split(blocks_in(run, len(rows))) for run in runs]
    sizes = dict.fromkeys((outline.kind, outline.length) for outline in outlines)
    filters = {size: _filters(model, *size, runs) for size in sizes}
    found: dict[Outline, tuple[list[Timing], Floats]] = {}
    for kind in dict.fromkeys(outline.kind for outline in outlines):
        own = {
            o: [model.timing(each, o.hysteresis, o.hold) for each in filters[kind, o.length]]
            for o in outlines
            if o.kind is kind
        }
        timings = [timing for group in own.values() for timing in group]
        counts = compile(model.with_timing(timings[0])).trials(timings, blocks)
        losses = counts @ np.array([false_alarm, miss, CHATTER * false_alarm])
        parts = np.split(losses, np.cumsum([len(group) for group in own.values()])[:-1])
        found |= {o: (group, part) for (o, group), part in zip(own.items(), parts, strict=True)}
    return found


def choose_outline(model: OverTime, compile: Compile, blocks: Blocks) -> Outline:
    """The shortest memory within one standard error of the best, on held-out stretches."""
    runs = {run: f for f in blocks.folds for run in _excerpts(blocks.held_out(f), len(blocks.rows))}
    total = sum(map(len, runs))
    fold = np.repeat(list(runs.values()), [blocks_in(run, total) for run in runs])
    held_out = {}
    for outline, (_, losses) in _losses(model, compile, _outlines(model), list(runs)).items():
        best = [losses[:, fold != own].sum(axis=1).argmin() for own in fold]
        held_out[outline] = losses[best, np.arange(len(fold))]
    return min(within_one_error(held_out)[1], key=lambda o: (o.memory, held_out[o].sum()))


def tuned(model: OverTime, compile: Compile, outline: Outline, runs: Sequence[Piece]) -> Timing:
    timings, losses = _losses(model, compile, [outline], _excerpts(runs, sum(map(len, runs))))[
        outline
    ]
    return timings[int(losses.sum(axis=1).argmin())]
