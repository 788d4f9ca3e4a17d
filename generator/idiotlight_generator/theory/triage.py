"""Two stages: read the first sensor, and pay for the others only where that is worth the fee."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Literal

import numpy as np

from ..common.arrays import Floats
from .gaussian import Form, Gaussian, Interval, complement, edges_of, log_ratio, overlap
from .roots import between
from .stakes import Stakes
from .tails import many_tails

Action = Literal["quiet", "second_test", "alarm"]
_REACH = 38.0  # Standard deviations, past which a density underflows.


@dataclass(frozen=True)
class Zone:
    low: float
    high: float
    action: Action


@dataclass(frozen=True, eq=False)
class Triage:
    normal: Gaussian
    fault: Gaussian
    stakes: Stakes
    fee: float

    @cached_property
    def first_score(self) -> Form:
        return log_ratio(self.normal.marginal([0]), self.fault.marginal([0]))

    @cached_property
    def score(self) -> Form:
        return log_ratio(self.normal, self.fault)

    def second_stage(self, population: Gaussian, x: Floats) -> tuple[Floats, Floats]:
        """P(alarm) and P(quiet) after the second test, given each first reading."""
        white = self.score.substitute(population.mean, population.root)
        u = (x - population.mean[0]) / population.sigma[0]
        a, axes = np.linalg.eigh(white.a[1:, 1:])
        b = (white.b[1:] + 2 * np.outer(u, white.a[0, 1:])) @ axes
        return many_tails(
            a, b, (white.a[0, 0] * u + white.b[0]) * u + white.c - self.stakes.threshold
        )

    def worth(self, x: Floats) -> tuple[Floats, Floats]:
        """What the second test saves over its fee: against staying quiet, and against alarming."""
        prior = self.stakes.prior
        log_odds = self.first_score(x[:, None]) + math.log(prior / (1 - prior))
        miss = np.exp(-np.logaddexp(0, -log_odds)) * self.stakes.miss_weight / prior
        false = np.exp(-np.logaddexp(0, log_odds)) * self.stakes.false_alarm_weight / (1 - prior)
        (raised, cleared), (caught, missed) = (
            self.second_stage(population, x) for population in (self.normal, self.fault)
        )
        return miss * caught - false * raised - self.fee, false * cleared - miss * missed - self.fee

    def intervals(self, action: Action) -> list[Interval]:
        return [(band.low, band.high) for band in self.bands if band.action == action]

    @cached_property
    def bands(self) -> list[Zone]:
        tested = self._tested()
        alarm = self.first_score.above(self.stakes.threshold)
        bands: list[Zone] = []
        for low, high in pairwise([-math.inf, *edges_of(tested + alarm), math.inf]):
            asks, alarms = (any(a <= low and high <= b for a, b in s) for s in (tested, alarm))
            action: Action = "second_test" if asks else "alarm" if alarms else "quiet"
            if bands and bands[-1].action == action:
                low = bands.pop().low
            bands.append(Zone(low, high, action))
        return bands

    @cached_property
    def normal_outcomes(self) -> list[float]:
        return self._outcomes(self.normal)

    @cached_property
    def fault_outcomes(self) -> list[float]:
        return self._outcomes(self.fault)

    def second_tests(self, prior: float) -> float:
        """The share of readings that take the second test."""
        return (1 - prior) * sum(self.normal_outcomes[1:3]) + prior * sum(self.fault_outcomes[1:3])

    def _outcomes(self, population: Gaussian) -> list[float]:
        """Quiet on the first sensor, quiet after the second, alarm after it, alarm on the first."""
        first = population.marginal([0])
        raised, cleared = sum(
            (self._integral(population, *pair) for pair in self.intervals("second_test")),
            np.zeros(2),
        )
        quiet, alarm = (first.mass(self.intervals(action)) for action in ("quiet", "alarm"))
        return [quiet, float(cleared), float(raised), alarm]

    def _tested(self) -> list[Interval]:
        if self.fee == 0:
            return [(-math.inf, math.inf)]

        def gain(x: Floats) -> Floats:
            return np.asarray(np.minimum(*self.worth(x)))

        def edge(outside: float, inside: float) -> float:
            return between(
                lambda x: float(gain(np.array([x]))[0]), outside, inside, 1e-11 * self.fee
            )

        found = []
        for low, high in self._candidates():
            x = self._grid(low, high)
            y = gain(x)
            # An interval narrower than the grid shows as a peak or a dip that stops short of zero.
            size: Floats = np.abs(y)
            beside: Floats = np.minimum(size[:-2], size[2:])
            bend: Floats = np.abs(np.diff(y, 2))
            near = (size[1:-1] < beside) & (size[1:-1] < bend)
            finer = [np.linspace(x[i], x[i + 2], 66)[1:-1] for i in np.flatnonzero(near)[:8]]
            if finer:
                extra = np.concatenate(finer)
                x, order = np.unique(np.r_[x, extra], return_index=True)
                y = np.r_[y, gain(extra)][order]
            changes = np.flatnonzero(np.diff(np.r_[False, y >= 0, False]))
            for start, stop in changes.reshape(-1, 2):
                left = edge(x[start - 1], x[start]) if start else low
                found.append((left, edge(x[stop], x[stop - 1]) if stop < len(x) else high))
        return found

    def _candidates(self) -> list[Interval]:
        """Where even a perfect test could repay the fee: both errors are likely enough."""
        prior = self.stakes.prior
        miss = self.stakes.miss_weight / prior / self.fee
        false = self.stakes.false_alarm_weight / (1 - prior) / self.fee
        if min(miss, false) <= 1:
            return []
        base = math.log(prior / (1 - prior))
        enough = self.first_score.above(-math.log(miss - 1) - base)
        sure = complement(self.first_score.above(math.log(false - 1) - base))
        return overlap(enough, sure)

    def _grid(self, low: float, high: float) -> Floats:
        far = np.sinh(np.linspace(-1, 1, 121) * math.asinh(_REACH / 4)) * 4
        parts = [p.mean[0] + p.sigma[0] * far for p in (self.normal, self.fault)]
        parts.append(np.array(self.first_score.roots(self.stakes.threshold)))
        if math.isfinite(high - low):
            parts.append(np.linspace(low, high, 129))
        x = np.unique(np.concatenate(parts))
        return x[(x >= low) & (x <= high)]

    def _integral(self, population: Gaussian, low: float, high: float) -> Floats:
        """Both second-stage outcomes over an interval, by adaptive Gauss-Legendre panels."""
        mean, sigma = population.mean[0], population.sigma[0]
        start, stop = np.clip([(low - mean) / sigma, (high - mean) / sigma], -_REACH, _REACH)
        nodes, weights = np.polynomial.legendre.leggauss(8)

        def panels(left: Floats, width: Floats) -> Floats:
            u = left[:, None] + width[:, None] * (nodes + 1) / 2
            given = np.reshape(self.second_stage(population, mean + sigma * u.ravel()), (2, -1, 8))
            return np.asarray(
                (given * np.exp(-u * u / 2)) @ weights * width / math.sqrt(8 * math.pi)
            )

        cuts = np.linspace(start, stop, 2 + int((stop - start) / 1.5))
        left, width = cuts[:-1], np.diff(cuts)
        rough, total = panels(left, width), np.zeros(2)
        for _ in range(30):
            count = len(left)
            left, width = np.r_[left, left + width / 2], np.r_[width, width] / 2
            halves = panels(left, width)
            fine = halves[:, :count] + halves[:, count:]
            bound = 1e-11 * (total + fine.sum(axis=1))[:, None]
            again = (np.abs(fine - rough) > bound).any(axis=0) & (count < 2000)
            total += fine[:, ~again].sum(axis=1)
            keep = np.r_[again, again]
            left, width, rough = left[keep], width[keep], halves[:, keep]
            if not again.any():
                break
        return np.asarray(total + rough.sum(axis=1))
