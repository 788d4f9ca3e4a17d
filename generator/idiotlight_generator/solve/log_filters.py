"""Chooses filter, hysteresis and hold time on labelled logs, counting chatter as a cost."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from ..common.arrays import Floats, Mask
from ..model.design import Design
from ..model.folds import Blocks
from ..model.rows import Piece, Rows
from ..reference.readings import evidence
from ..spec.tables import FilterKind
from ..theory.series import leaky_sum
from .over_time import StreamModel
from .search import kinds_allowed
from .selection import row_weights, within_one_error

CHATTER = 10
"""Each onset costs as much as this many rows of false alarm: it takes someone's attention."""
_LENGTHS: dict[FilterKind, Sequence[int]] = {
    "none": [1],
    "delay": [2, 4, 8],
    "average": [4, 8, 16, 32, 64, 128],
    "cusum": [4, 16, 64],
}
_HYSTERESES = (0.0, 0.5)
_HOLDS = (1, 4, 16, 64)
_THRESHOLDS = 24
_ROWS = 20_000


@dataclass(frozen=True)
class Shape:
    """A filter without its threshold."""

    kind: FilterKind
    length: int
    hysteresis: float
    """As a share of the way from the threshold back to a typical normal reading."""
    hold: int

    @property
    def memory(self) -> tuple[int, float]:
        return self.length + self.hold, self.hysteresis


@dataclass(frozen=True, eq=False)
class _Series:
    """Stretches of log laid end to end; the state restarts with each."""

    model: StreamModel
    scores: list[Floats]
    fault: Mask

    @classmethod
    def of(cls, model: StreamModel, runs: Sequence[Piece]) -> "_Series":
        design = model.design
        scores = [evidence(design, run.codes, design.main.full) for run in runs]
        return cls(model, scores, np.concatenate([run.fault for run in runs]))

    def thresholds(self, shape: Shape) -> Floats:
        stage = self.model.design.main
        fixed = self.model.design.problem.spec.decision.threshold is not None
        if fixed or (self.model.design.solution.recipe.tuning == "model" and shape.length == 1):
            return np.array([stage.alarm])
        length = shape.length if shape.kind == "average" else 1
        smooth = np.concatenate([_average(s, length, self.model.rest) for s in self.scores])
        origin = self.model.origin(shape.kind)
        above = smooth[smooth > origin]
        shares = (np.arange(_THRESHOLDS) + 0.5) / _THRESHOLDS
        tails = [above, smooth[~self.fault & (smooth > origin)]]
        found = [
            np.quantile(t, s)
            for t, s in zip(tails, (shares, 1 - 0.3 ** np.arange(1, 7)), strict=True)
            if t.size
        ]
        return np.unique(np.concatenate([[stage.alarm], *found]))

    def losses(self, shape: Shape, levels: Floats, weights: tuple[float, float]) -> Floats:
        """What each row adds to the cost, for each threshold."""
        lit = [self._light(shape, levels[:, None], scores) for scores in self.scores]
        onsets = np.hstack([np.diff(on, prepend=False) & on for on in lit])
        wrong = np.hstack(lit) != self.fault
        return np.asarray(
            wrong * np.where(self.fault, weights[1], weights[0]) + onsets * (CHATTER * weights[0])
        )

    def _light(self, shape: Shape, levels: Floats, scores: Floats) -> Mask:
        """A quick likeness of `step` for the search; the figures come from the compiled C."""
        clear = levels - shape.hysteresis * (levels - self.model.origin(shape.kind))
        if shape.kind == "cusum":
            total = np.cumsum(scores - levels, axis=1)
            total -= np.minimum(np.minimum.accumulate(total, axis=1), 0)
            high, low = total >= shape.length * self.model.noise / 4, total == 0
        else:
            smooth = _average(
                scores, shape.length if shape.kind == "average" else 1, self.model.rest
            )
            high, low = smooth >= levels, smooth < clear
        high = _lasting(high, shape.length) if shape.kind == "delay" else high
        return np.asarray(_latest(high) > _latest(_lasting(low, shape.hold)))


def _average(scores: Floats, length: int, start: float) -> Floats:
    return leaky_sum((scores - start) / length, 1 - 1 / length) + start


def _latest(events: Mask) -> Floats:
    """For each sample, the position of the latest event, counting from 1."""
    return np.asarray(
        np.maximum.accumulate(events * np.arange(1, events.shape[1] + 1, dtype=np.int32), axis=1)
    )


def _lasting(holds: Mask, count: int) -> Mask:
    return holds if count == 1 else np.arange(1, holds.shape[1] + 1) - _latest(~holds) >= count


def _excerpts(runs: Sequence[Piece], total: int) -> list[Piece]:
    """Long logs are searched on evenly spread stretches."""
    if total <= _ROWS:
        return list(runs)
    stretches = [part for run in runs for part in run.split(-(-len(run) // 1000))]
    stride = -(-total // _ROWS)
    mixed = [[s for s in stretches if (s.faults > 0) == faulty] for faulty in (False, True)]
    return [s for group in mixed for s in group[::stride]]


def _shapes(model: StreamModel) -> list[Shape]:
    kinds = [k for k in kinds_allowed(model) if k != "cusum" or model.stream.filter == "cusum"]
    on_delay, off_delay = model.given("on_delay"), model.given("off_delay")
    return [
        Shape(kind, length, hysteresis, hold)
        for kind in kinds
        for length in ([on_delay] if on_delay and kind == "delay" else _LENGTHS[kind])
        for hysteresis, hold in product(
            _HYSTERESES[: 1 if kind == "cusum" or model.stream.hysteresis is not None else None],
            [off_delay] if off_delay else _HOLDS,
        )
    ]


def _weights(model: StreamModel, runs: Sequence[Piece]) -> tuple[float, float]:
    return row_weights(model.design.problem, Rows(tuple(runs), True))


def _best_level(series: _Series, shape: Shape, weights: tuple[float, float]) -> float:
    levels = series.thresholds(shape)
    return float(levels[series.losses(shape, levels, weights).sum(axis=1).argmin()])


def choose_shape(blocks: Blocks, folds: Mapping[int, StreamModel]) -> Shape:
    """The shortest memory within one standard error of the best, on held-out stretches."""
    some = next(iter(folds.values()))
    runs = {fold: _excerpts(blocks.held_out(fold), len(blocks.rows)) for fold in folds}
    everything = [run for held in runs.values() for run in held]
    weights, total = _weights(some, everything), sum(map(len, everything))
    losses: dict[Shape, list[float]] = {shape: [] for shape in _shapes(some)}
    for fold, model in folds.items():
        others = [run for other in folds if other != fold for run in runs[other]]
        train, test = _Series.of(model, others), _Series.of(model, runs[fold])
        parts = max(1, round(len(blocks.fold) * len(test.fault) / total))
        for shape, found in losses.items():
            level = np.array([_best_level(train, shape, weights)])
            rows = test.losses(shape, level, weights)[0]
            found += [part.sum() for part in np.array_split(rows, parts)]
    arrays = {shape: np.array(found) for shape, found in losses.items()}
    return min(within_one_error(arrays)[1], key=lambda shape: (shape.memory, arrays[shape].sum()))


def tuned(model: StreamModel, shape: Shape, runs: Sequence[Piece]) -> Design:
    runs = _excerpts(runs, sum(map(len, runs)))
    level = _best_level(_Series.of(model, runs), shape, _weights(model, runs))
    if shape.kind == "cusum":
        chosen = model.filter("cusum", level, 1, shape.length * model.noise / 4)
    else:
        chosen = model.filter(shape.kind, level, shape.length)
    hysteresis = shape.hysteresis * (chosen.level - model.origin(shape.kind))
    return model.timed(chosen, hysteresis, shape.hold)
