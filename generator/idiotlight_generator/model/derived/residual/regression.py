"""Fits the gains and lags of one form of residual to runs of healthy readings."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce

import numpy as np
from numpy.typing import NDArray
lazy from scipy.optimize import minimize

from ....common.arrays import Floats
from ....theory.envelope import without_glitches
from ....theory.series import leaky_sum
from .terms import LONGEST_LAG, Lags

_GAINS_POWER, _LAGS_POWER = 4, 8
"""A residual that follows is fitted to its worst moments, such as a warm-up. Squares would give
those up for long steady stretches, where a controller hides the gains and, above all, the lags."""
_WILD = 5
"""An error counts as at most so many standard deviations there, or one burst would set the fit."""
_PRICE_OF_DELAY = 0.1
"""A fast lag delays every alarm, and under a controller a longer one fits a little better than the
true one. So the error counts as multiplied by this power of it."""
_LEVELS, _CROWD = 16, 600
"""Of so many levels of the reading, each counts as at most so many rows."""
_FOLDS, _HISTORY_STEPS = 4, 3
_LAGS_IN_RUN = 2
"""A run shows no lag that does not fit into it so many times."""


@dataclass(frozen=True)
class Structure:
    """For each input: whether it acts through the lags, and whether it has a square."""

    lagged: tuple[bool, ...]
    squared: tuple[bool, ...]
    lags: Lags | None = None
    products: tuple[tuple[int, ...], ...] = ()
    """The inputs that are multiplied in each. All of those act through the lags, or none does."""


@dataclass(frozen=True, eq=False)
class Fit:
    form: Structure
    columns: Floats
    target: Floats
    runs: NDArray[np.intp]
    """The run of each row."""
    power: int = 2
    """Of the errors, whose mean is made least."""
    emphasis: Floats | float = 1.0
    """Each row's error counts so many times."""

    @property
    def follow(self) -> float:
        return self.form.lags.follow if self.form.lags else 0.0

    @cached_property
    def _weighted(self) -> tuple[Floats, Floats]:
        return (self.columns.T * self.emphasis).T, self.target * self.emphasis

    @cached_property
    def gains(self) -> Floats:
        """The constant; each input's gain, and its square's if it has one; each product's."""
        return _solved(*self._weighted, self.power)

    @cached_property
    def errors(self) -> Floats:
        return np.asarray(self.target - self.columns @ self.gains)

    @cached_property
    def loss(self) -> float:
        return _size(self.errors * self.emphasis, self.power)

    @cached_property
    def worst(self) -> float:
        """The loss that lags are judged by."""
        return replace(self, power=_LAGS_POWER).loss if self.follow else self.loss

    @cached_property
    def held_out(self) -> float:
        """Blocks are dealt in turn, so that no fold has to predict past the ends of a sweep."""
        fold = np.arange(len(self.target)) * _FOLDS**2 // len(self.target) % _FOLDS
        columns, target = self._weighted
        errors = [
            target[out] - columns[out] @ _solved(columns[~out], target[~out], self.power)
            for out in (fold == i for i in range(_FOLDS))
        ]
        return _size(np.concatenate(errors), self.power)


def _size(errors: Floats, power: int) -> float:
    """On the scale of their square."""
    errors = _tamed(errors) if power > 2 else errors
    return float(np.mean(errors * errors * _weights(errors, power)) ** (2 / power))


def _tamed(errors: Floats) -> Floats:
    most = _WILD * math.sqrt(errors @ errors / len(errors))
    return np.clip(errors, -most, most)


def _weights(errors: Floats, power: int) -> Floats:
    """The errors to that power less two. Multiplying is many times quicker than `**`."""
    return reduce(np.multiply, [errors * errors] * (power // 2 - 1), np.ones(len(errors)))


def _solved(columns: Floats, target: Floats, power: int) -> Floats:
    def step(weighted: Floats, errors: Floats) -> Floats:
        return np.asarray(
            np.linalg.lstsq(weighted.T @ columns, weighted.T @ errors, rcond=1e-12)[0]
        )

    gains = step(columns, target)
    for _ in range(power - 1 if power > 2 else 0):
        errors = _tamed(target - columns @ gains)
        gains = gains + step(columns * _weights(errors, power)[:, None], errors) / (power - 1)
    return gains


class Runs:
    """The reading and its inputs, scaled to -1..1, in unbroken runs one after another."""

    def __init__(self, runs: Sequence[Floats], middle: Floats | None = None) -> None:
        """`middle` is what each input is measured from, if not the middle of its span."""
        sizes, rows = list(map(len, runs)), np.vstack(runs)
        self.reading, inputs = (
            np.concatenate([without_glitches(run[:, 0]) for run in runs]),
            rows[:, 1:],
        )
        self.middle = (inputs.max(0) + inputs.min(0)) / 2 if middle is None else middle
        self.half = np.maximum(np.abs(inputs - self.middle).max(0), 1e-300)
        self.inputs = (inputs - self.middle) / self.half
        self.run, self.longest = np.repeat(np.arange(len(sizes)), sizes), max(sizes)
        self.age = np.concatenate(list(map(np.arange, sizes)))
        self._sizes, self._starts = np.array(sizes), np.flatnonzero(self.age == 0)
        self.longest_lag = max(min(self.longest / _LAGS_IN_RUN, LONGEST_LAG), 2)

    @cached_property
    def curved(self) -> tuple[bool, ...]:
        """For each input, whether it takes enough values to show a square."""
        return tuple(len(np.unique(values.round(2))) > 2 for values in self.inputs.T)

    @cached_property
    def _emphasis(self) -> Floats:
        """Hours at one reading must not outweigh the minutes that it took to get there."""
        counts, edges = np.histogram(self.reading, _LEVELS)
        crowd = np.clip(counts[np.digitize(self.reading, edges[1:-1])] / _CROWD, 1, None)
        return np.asarray(crowd ** (-1 / _GAINS_POWER))

    def within(self, values: Floats) -> Floats:
        """Less each run's own mean."""
        return values - self._spread(self._summed(values) / self._sizes)

    def fit(self, form: Structure) -> Fit:
        terms = [(np.ones(len(self.reading)), True)]
        for values, lagged, squared in zip(self.inputs.T, form.lagged, form.squared, strict=True):
            terms += [(values, lagged), *[(values * values, lagged)] * squared]
        terms += [(self.inputs[:, own].prod(axis=1), form.lagged[own[0]]) for own in form.products]
        if not (lags := form.lags):
            return Fit(form, np.array([values for values, _ in terms]).T, self.reading, self.run)
        shown = [
            self._lagged(values, lags) if late else self._followed(values, lags)
            for values, late in ((self.reading, False), *terms)
        ]
        if lags.fast < 1:
            echo = leaky_sum(lags.slow * self._fading(1 - lags.fast), lags.keep)
            shown.append(echo[self.age])
        table = self._without_start(np.array(shown), lags.keep)
        target, columns = table[0], table[1 : 1 + len(terms)].T
        if lags.fast < 1:
            drives = np.array([values * late for values, late in terms]).T
            target = self._less_history(target, columns, drives, table[-1])
        how = (_GAINS_POWER, self._emphasis) if lags.follow else (2, 1.0)
        return Fit(form, columns, target, self.run, *how)

    def _lagged(self, values: Floats, lags: Lags) -> Floats:
        """What an input adds to the expectation through the lags, if each run starts at rest."""
        if lags.fast < 1:
            fast = leaky_sum(lags.fast * values, 1 - lags.fast)
            left = self._spread((values - fast)[self._starts])
            values = fast + left * self._fading(1 - lags.fast)[self.age]
        return leaky_sum(lags.slow * values, lags.keep)

    def _followed(self, values: Floats, lags: Lags) -> Floats:
        """What stays in the residual of something that enters it at once."""
        if not lags.follow:
            return values
        return values - leaky_sum(np.roll(values, 1) * (1 - lags.slow) * lags.follow, lags.keep)

    def _without_start(self, table: Floats, keep: float) -> Floats:
        """An unknown start leaves an error that fades by `keep`, so each run is rid of that."""
        fading = self._fading(keep)[self.age]
        starts = self._summed(table * fading) / self._summed(fading**2)
        return np.asarray(table - self._spread(starts) * fading)

    def _less_history(
        self, target: Floats, columns: Floats, drives: Floats, echo: Floats
    ) -> Floats:
        """The fast lag starts each run with what it had before, which was no more and no less than
        the inputs can give. To leave those rows out instead would lose a log's one warm-up.

        `echo` is what one unit of that does to the residual.
        """
        size, rest = np.maximum(self._summed(echo**2), 1e-300), target
        for _ in range(_HISTORY_STEPS):
            gains = _solved(columns, rest, 2)
            drive, held = drives @ gains, self._summed(echo * (target - columns @ gains)) / size
            first = drive[self._starts]
            held = np.clip(held, drive.min() - first, drive.max() - first)
            rest = target - self._spread(held) * echo
        return rest

    def _fading(self, keep: float) -> Floats:
        """Its power for each age, short of the tiny numbers that are slow to multiply."""
        return np.asarray(np.exp(np.maximum(np.arange(self.longest) * math.log(keep), -100)))

    def _summed(self, values: Floats) -> Floats:
        """Over each run."""
        return np.add.reduceat(values, self._starts, axis=-1)

    def _spread(self, values: Floats) -> Floats:
        """From each run to its rows."""
        return np.repeat(values, self._sizes, axis=-1)

    def with_best_lags(self, form: Structure) -> Fit:
        lags = form.lags
        assert lags
        start = -np.log([lags.slow, lags.fast][: 1 + (lags.fast < 1)])
        most = math.log(self.longest_lag)

        def fit(logs: Floats) -> Fit:
            slow, fast = sorted([*np.exp(-logs).tolist(), 1.0])[:2]
            return self.fit(replace(form, lags=Lags(fast, slow, lags.follow)))

        def cost(logs: Floats) -> float:
            fast = float(logs.min()) if len(logs) > 1 else 0.0
            return math.log(fit(logs).worst + 1e-300) + _PRICE_OF_DELAY * fast

        start = np.clip(start, 0.1, most - 0.1)
        simplex = [start, *(start + 0.5 * np.eye(len(start)) * np.where(start < most / 2, 1, -1))]
        found = minimize(
            cost,
            start,
            method="Nelder-Mead",
            bounds=[(0.05, most)] * len(start),
            options={
                "initial_simplex": np.clip(simplex, 0.05, most),
                "xatol": 0.04,
                "fatol": 0.002,
            },
        )
        return fit(found.x)
