"""How far out the mean of so many logged rows goes, for every window from one row to a whole log.

Heavy tails, bursts, slow wander and units that differ all show in those means, so one fit covers
them. Each window gets the tail that its means show, or else Student's, which is wider than a
Gaussian's where the logs hold too few independent stretches to pin the spread down.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import repeat

import numpy as np
from numpy.typing import ArrayLike, NDArray
lazy from scipy.special import ndtr, stdtr

from ..common.arrays import Floats

WINDOWS = np.unique(np.round(2 ** np.arange(0, 40, 0.5))).astype(np.int64)
"""Means over nearer lengths than these hardly differ."""
_MOST_PLACES = 200_000
"""A window is laid over long logs at about so many places."""
_KNEE = 2.6
"""The tail is fitted to the means beyond so many standard deviations: a Gaussian's last 0.5%."""
_HEAVINESS = np.linspace(1e-6, 0.36, 13)
"""From an exponential tail to one that has barely a variance."""
_WIDTHS = np.geomspace(0.4, 1.2, 16)
"""Multiples of the mean distance past the knee."""
_TELLING = 6
"""The first so many windows tell how heavy a tail can be."""
_MOST_PAST = 1000
_FINE = 8
"""The highest mean is looked for at so many places within each window."""
_PLAINLY, _CAUTION = 1.0, 0.15
"""Gains in log-likelihood: that show a tail to be no Gaussian's, and that it is made heavier by."""
_CLEARANCE = 1.1
"""A level that is not this much farther out than the logs went counts as reached by them."""
_FEWEST_FREEDOM = 6
"""Two or three stretches say almost nothing of their spread. With fewer degrees of freedom than
this, the tail would reach any fault and rule out every design."""
_WIDEST = 2.6
"""At that freedom, the spread is over so many times what it seems only once in a hundred. Allowing
for more would make an alarm minutes late for a fault that lies twenty sigmas out."""
_FEWEST_BLOCKS = 3
"""The error of the logs' own mean is judged from at least so many stretches."""
_FLAT, _FARTHEST_PLATEAU = 1.3, 0.95
"""Standard errors of kurtosis below a Gaussian's, which Gaussian means show under one time in ten;
and the standard deviations out that leave some of the spread to noise."""
_GLITCH = 6
"""A lone row this many typical steps beyond both neighbours says nothing of lasting excursions."""


@dataclass(frozen=True, eq=False)
class Envelope:
    """Each array has an entry for each of the first few `WINDOWS`."""

    centre: float
    sigma: Floats
    doubt: Floats
    """One over the degrees of freedom with which sigma is known."""
    share: Floats
    width: Floats
    heaviness: Floats
    """Of the tail beyond the knee, where it is not a Gaussian's."""
    pace: Floats
    """How far the mean moves from one row to the next, in its own standard deviations."""
    highest: Floats
    """The farthest that the logs went above the centre."""
    plateau: Floats
    """Where the logs plainly dwell either side of the centre, as under a load that comes and goes:
    how many standard deviations out. Else 0."""
    rows: int
    runs: int
    caution: float = 1.0

    def trusting(self, caution: float) -> Envelope:
        """With this share of the doubt. At 0, the logs have shown their spread exactly, and only
        the noise on a plateau has a tail."""
        return replace(self, caution=caution)

    def level(self, chance: Floats) -> Floats:
        """That one row exceeds with each chance."""
        tried = self.centre + self.sigma[0] * np.geomspace(0.1, 1e9, 2000)
        rarity = -np.log(self.chance(1, tried) + 1e-300)
        return np.asarray(np.interp(-np.log(chance), rarity, tried))

    def at(self, windows: ArrayLike) -> NDArray[np.intp]:
        """The entry of the longest window that is no longer."""
        fitted = WINDOWS[: len(self.sigma)]
        return np.maximum(np.searchsorted(fitted, windows, side="right") - 1, 0)

    def chance(self, windows: ArrayLike, levels: ArrayLike) -> Floats:
        """That the mean over each window is at or above its level."""
        i = self.at(windows)
        z = (np.asarray(levels) - self.centre) / self.sigma[i]
        heavy, past = self.heaviness[i], np.maximum(z - _KNEE, 0) / self.width[i]
        fitted = self.share[i] * (1 + heavy * past) ** (-1 / heavy) * (z > 0)
        plateau = self.plateau[i] * (not self.caution)
        z = (z - plateau) / np.sqrt(1 - plateau**2)
        return np.asarray(np.maximum(fitted, _beyond(z, self.doubt[i] * self.caution)))

    def crossings(self, windows: ArrayLike, levels: ArrayLike) -> Floats:
        """How often a row each mean rises through its level (Rice's formula)."""
        chance, i = self.chance(windows, levels), self.at(windows)
        depth = np.sqrt(1 - 2 * np.log(chance + 1e-300))
        pace = self.pace[i] * np.minimum(WINDOWS[i] / np.asarray(windows), 1)
        fresh = 1 / np.maximum(self.rows / self.runs, windows)
        reached = np.asarray(levels) <= self.centre + _CLEARANCE * self.highest[i]
        rate = chance * np.clip(depth * pace / math.sqrt(math.tau), fresh, 1)
        return np.asarray(np.maximum(rate, reached / self.rows))


def _beyond(z: ArrayLike, heaviness: ArrayLike) -> Floats:
    depth: Floats = np.asarray(z, float)
    freedom: Floats = 1 / np.maximum(np.asarray(heaviness, float), 1e-6)
    width: Floats = np.where(depth < 0, 1.0, _WIDEST)
    student: Floats = stdtr(freedom, -depth)
    widened: Floats = ndtr(-depth / width)
    return np.minimum(student, widened)


def envelope_of(runs: Sequence[Floats], least_sigma: float) -> Envelope:
    """The first entry is of the rows as they are, and the others of the rows without glitches."""
    sizes = np.array([len(run) for run in runs])
    ends, rows = np.cumsum(sizes), np.concatenate(runs)
    lasting = np.concatenate([without_glitches(run) for run in runs])
    centre = float(lasting.mean())
    sums = np.r_[0, np.cumsum(lasting - centre)]
    windows = WINDOWS[: np.searchsorted(WINDOWS, sizes.max()) + 1]
    means, steps, strides, highest = [], [], [], []
    for window in windows.tolist():
        # An odd stride seldom falls in step with a log that repeats.
        stride = int(max(min(window // 4, len(rows) // 1000), len(rows) // _MOST_PLACES) | 1)
        at = np.arange(0, len(rows), stride)
        run = np.searchsorted(ends, at, side="right")
        length = np.minimum(sizes[run], window)
        first = np.minimum(at, ends[run] - length)
        means.append((sums[first + length] - sums[first]) / length)
        moves = first[first + length < ends[run]]
        change = (lasting[moves + window] - lasting[moves]) / window
        steps.append(math.sqrt(change @ change / max(len(change), 1)))
        strides.append(stride)
        fine = sums[:: max(window // _FINE, 1)]
        reach = max(window // max(window // _FINE, 1), 1)
        highest.append(max((fine[reach:] - fine[:-reach]).max(initial=0) / window, means[-1].max()))
    means[0], highest[0] = rows[:: strides[0]] - centre, rows.max() - centre
    blocks = np.maximum(sizes / windows[:, None], 1).sum(axis=1)
    variance, freedom = _variances(np.array([np.mean(m * m) for m in means]), blocks)
    sigma = np.sqrt(np.maximum(variance, least_sigma**2 / windows))
    apart = np.maximum(4 * windows, len(rows) / freedom) / strides
    tails = list(map(_tail, means[:_TELLING], sigma, apart, strict=False))
    # A longer mean has no heavier tail than a short one, and few excursions to show it by.
    heaviest = max((heavy for *_, heavy in tails[1:]), default=math.inf)
    tails += map(_tail, means[_TELLING:], sigma[_TELLING:], apart[_TELLING:], repeat(heaviest))
    share, width, heaviness = np.array(tails).T
    doubt = 1 / np.maximum(freedom, _FEWEST_FREEDOM)
    tail, pace = (share, width, heaviness), steps / sigma
    plateau = np.array(list(map(_plateau, means, doubt, strict=False)))
    return Envelope(
        centre, sigma, doubt, *tail, pace, np.array(highest), plateau, len(rows), len(runs)
    )


def _plateau(means: Floats, doubt: float) -> float:
    """Two levels at +-a, with Gaussian noise, have an excess kurtosis of -2 a^4."""
    squares = means * means
    excess = squares @ squares / len(means) / max(squares.mean() ** 2, 1e-300) - 3
    plain = excess < -_FLAT * math.sqrt(24 * doubt)
    return min((-excess / 2) ** 0.25, _FARTHEST_PLATEAU) if plain else 0.0


def without_glitches(run: Floats) -> Floats:
    if len(run) < 3:
        return run
    before, after = np.r_[run[1], run[:-1]], np.r_[run[1:], run[-2]]
    middle = np.clip(run, np.minimum(before, after), np.maximum(before, after))
    step = np.abs(np.diff(run[:_MOST_PLACES])).mean()
    return np.where(np.abs(run - middle) > _GLITCH * step, middle, run)


def _variances(seen: Floats, blocks: Floats) -> tuple[Floats, Floats]:
    """What a fresh mean will show, and its degrees of freedom (Satterthwaite's).

    The variance that is lost from one window to the next is known from as many contrasts as the
    number of blocks falls by. What the longest window keeps is the spread between the runs.
    """
    parts = np.maximum(-np.diff(seen, append=0), 0)
    contrasts = np.maximum(-np.diff(blocks, append=1), 1 / 2)
    total, noise = (np.cumsum(terms[::-1])[::-1] for terms in (parts, parts**2 / contrasts))
    enough = max(int(np.count_nonzero(blocks >= _FEWEST_BLOCKS)) - 1, 0)
    # The logs' own mean is off by this, which both hides some variance and adds as much.
    off = seen[enough] / max(blocks[enough] - 1, 1)
    return seen + 2 * off, np.maximum(total**2 / np.maximum(noise, 1e-300), 1)


def _tail(
    means: Floats, sigma: float, apart: float, heaviest: float = math.inf
) -> tuple[float, float, float]:
    """The share beyond the knee, and the width and heaviness of their tail (generalised Pareto).

    The share is 0 if a Gaussian explains them. Each excursion counts once, however long it lasts.
    """
    at = np.flatnonzero(means > _KNEE * sigma)
    if not at.size:
        return 0.0, 1.0, _HEAVINESS[0]
    past, excursions = means[at] / sigma - _KNEE, len(np.unique(at // apart))
    width, heavy = past.mean() * _WIDTHS[:, None], _HEAVINESS[heaviest >= _HEAVINESS]
    stretched = np.log1p(np.multiply.outer(heavy / width, past[:: -(-len(past) // _MOST_PAST)]))
    fit = -excursions * (np.log(width) + (1 / heavy + 1) * stretched.mean(axis=-1))
    normal = -np.mean((past + _KNEE) ** 2) / 2 - np.log(math.tau**0.5 * _beyond(_KNEE, 0))
    if fit.max() - excursions * normal < _PLAINLY:
        return 0.0, 1.0, _HEAVINESS[0]
    cautious = np.flatnonzero(fit.max(axis=0) > fit.max() - _CAUTION)[-1]
    return len(at) / len(means), width[fit[:, cautious].argmax(), 0], heavy[cautious]
