"""Healthy readings as a few bells, and how far any reading lies from the nearest.

With nothing known of the fault, the likelihood ratio depends on that distance alone. Rows are
readings in time order, and columns are inputs.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..common.arrays import Floats

MOST_MODES = 4
FEWEST_ROWS = 12
"""Of a mode. Fewer would say nothing of its spread once a quarter is held out."""
_FOLDS = 4
_MOST_GUIDES = 4
"""Each input is compared with what so many others lead one to expect. That keeps the C's work in
proportion to the inputs, and lets short logs fit many of them."""
_WORTH_A_MODE = 100
"""Each further mode must halve the healthy region along every input, or else make it so many times
smaller in all. Modes that are drawn too finely alarm at every load between the logged ones."""
_COVERED = 0.95
"""Regions are compared at the size that holds this share of the held-out rows."""
_MOST_ROWS = 4000
"""The search for modes takes so many evenly spaced rows, so that long logs do not slow it."""
_STARTS, _ROUNDS = 4, 20
"""Of the search for clusters."""

Labels = NDArray[np.intp]


@dataclass(frozen=True, eq=False)
class Mode:
    mean: Floats
    sigma: Floats
    weights: Floats
    """Row i gives input i less what earlier inputs lead one to expect, in standard deviations."""

    def distances(self, rows: Floats) -> Floats:
        return np.asarray(np.linalg.norm((rows - self.mean) @ self.weights.T, axis=1))

    @property
    def log_volume(self) -> float:
        return -float(np.log(np.diag(self.weights)).sum())


@dataclass(frozen=True, eq=False)
class Fit:
    modes: tuple[Mode, ...]
    held_out: Floats
    """Each row's distance from modes that were fitted without its stretch of the logs."""


def distances(modes: Sequence[Mode], rows: Floats) -> Floats:
    return np.asarray(np.min([mode.distances(rows) for mode in modes], axis=0))


def nearest(modes: Sequence[Mode], rows: Floats) -> Labels:
    return np.asarray(np.argmin([mode.distances(rows) for mode in modes], axis=0))


def fit_modes(rows: Floats, least: Floats) -> Fit:
    """`least` is a standard deviation that is added to each input's own, as its rounding is."""
    some = rows[_spaced(len(rows))]
    noise = np.median(np.abs(np.diff(rows, axis=0)), axis=0) + least
    price = math.log(min(2 ** len(least), _WORTH_A_MODE))

    def labels_of(these: Floats, centres: Floats) -> Labels:
        return _closest(these / noise, centres)

    def demerit(centres: Floats) -> float:
        labels = labels_of(some, centres)
        if len(centres) > 1 and np.bincount(labels, minlength=len(centres)).min() < FEWEST_ROWS:
            return math.inf
        fit = _fitted(some, labels, least)
        reach = max(float(np.quantile(fit.held_out, _COVERED)), 1)
        volume = float(np.logaddexp.reduce([mode.log_volume for mode in fit.modes]))
        return volume + len(least) * math.log(reach) + len(centres) * price

    best = min((_clusters(some / noise, count) for count in range(1, MOST_MODES + 1)), key=demerit)
    return _fitted(rows, labels_of(rows, best), least)


def _spaced(count: int) -> Labels:
    return np.linspace(0, count - 1, min(count, _MOST_ROWS)).astype(np.intp)


def _closest(rows: Floats, centres: Floats) -> Labels:
    return np.asarray(np.argmin([np.sum((rows - each) ** 2, axis=1) for each in centres], axis=0))


def _clusters(rows: Floats, count: int) -> Floats:
    """The centres by k-means, from starts that are spread along the logs and along their range."""
    shares = (np.arange(count) + np.linspace(0.2, 0.8, _STARTS)[:, None]) / count
    widest = np.argsort(rows[:, rows.std(axis=0).argmax()], kind="stable")
    places = (shares * len(rows)).astype(np.intp)

    def settled(centres: Floats) -> Floats:
        for _ in range(_ROUNDS):
            labels = _closest(rows, centres)
            for i in np.unique(labels):
                centres[i] = rows[labels == i].mean(axis=0)
        return centres

    def scatter(centres: Floats) -> float:
        return float(np.sum((rows - centres[_closest(rows, centres)]) ** 2))

    return min((settled(rows[start]) for start in (*places, *widest[places])), key=scatter)


def _fitted(rows: Floats, labels: Labels, least: Floats) -> Fit:
    def modes(these: Floats, own: Labels) -> tuple[Mode, ...]:
        return tuple(_mode(these[own == label], least) for label in np.unique(own))

    held_out = np.empty(len(rows))
    for fold in folds(labels):
        rest = modes(np.delete(rows, fold, axis=0), np.delete(labels, fold))
        held_out[fold] = distances(rest, rows[fold])
    return Fit(modes(rows, labels), held_out)


def folds(labels: Labels) -> list[Labels]:
    """The rows of each: one stretch of every mode's own, so that no fold takes a whole mode."""
    stretches = [np.array_split(np.flatnonzero(labels == own), _FOLDS) for own in np.unique(labels)]
    return [np.sort(np.concatenate(fold)) for fold in zip(*stretches, strict=True)]


def _mode(rows: Floats, least: Floats) -> Mode:
    cov = np.cov(rows.T) + np.diag(least**2)
    sigma = np.sqrt(np.diag(cov))
    correlation = cov / np.outer(sigma, sigma)
    weights = [_unexplained(correlation, i, len(rows)) for i in range(len(sigma))]
    return Mode(rows.mean(axis=0), sigma, np.array(weights) / sigma)


def _unexplained(correlation: Floats, i: int, rows: int) -> Floats:
    """The weights of input i less its regression on the earlier inputs that say most of it."""
    rest, guides = correlation[: i + 1, : i + 1].copy(), list[int]()
    # Schwarz's criterion, with the price of having searched among the earlier inputs.
    worth = math.exp(-math.log(rows * max(i, 1) ** 2) / rows)
    while len(guides) < min(i, _MOST_GUIDES):
        others = [j for j in range(i) if j not in guides]
        left = rest[i, i] - rest[i, others] ** 2 / rest[others, others]
        if left.min() > worth * rest[i, i]:
            break
        guides.append(best := others[int(left.argmin())])
        rest -= np.outer(rest[best], rest[best]) / rest[best, best]
    weights = np.zeros(len(correlation))
    weights[i] = 1
    weights[guides] = -np.linalg.solve(correlation[np.ix_(guides, guides)], correlation[guides, i])
    return weights / math.sqrt(rest[i, i])
