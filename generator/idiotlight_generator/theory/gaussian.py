"""Gaussian populations, and the quadratic forms that tell two of them apart."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np

from ..common.arrays import Floats

Interval = tuple[float, float]


@dataclass(frozen=True, eq=False)
class Gaussian:
    mean: Floats
    cov: Floats

    @cached_property
    def sigma(self) -> Floats:
        return np.sqrt(np.diag(self.cov))

    @cached_property
    def root(self) -> Floats:
        """Lower triangular; mean + root @ (unit noise) has this distribution."""
        return np.asarray(np.linalg.cholesky(self.cov), dtype=float)

    @cached_property
    def whitener(self) -> Floats:
        return np.asarray(np.linalg.inv(self.root / self.sigma[:, None]) / self.sigma)

    def marginal(self, keep: Sequence[int]) -> Gaussian:
        return Gaussian(self.mean[list(keep)], self.cov[np.ix_(keep, keep)])

    def along(self, weights: Floats, origin: Floats) -> Gaussian:
        """The distribution of weights @ (reading - origin)."""
        variance = np.sum((weights @ self.root) ** 2)
        return Gaussian(np.array([weights @ (self.mean - origin)]), np.array([[variance]]))

    def onto(self, other: Gaussian, readings: Floats) -> Floats:
        """Readings of this population, moved and stretched to be the other's."""
        return np.asarray(other.mean + (readings - self.mean) @ (other.root @ self.whitener).T)

    def log_density(self, readings: Floats) -> Floats:
        white = (readings - self.mean) @ self.whitener.T
        scale = np.log(np.diag(self.root) * math.sqrt(math.tau)).sum()
        return np.asarray(-0.5 * (white**2).sum(axis=-1) - scale)

    def mass(self, intervals: Sequence[Interval]) -> float:
        """For one dimension; accurate in both tails."""
        mean, width = float(self.mean[0]), float(self.sigma[0]) * math.sqrt(2)
        total = 0.0
        for low, high in intervals:
            a, b = (low - mean) / width, (high - mean) / width
            total += math.erfc(a) - math.erfc(b) if a > 0 else math.erfc(-b) - math.erfc(-a)
        return total / 2


@dataclass(frozen=True, eq=False)
class Form:
    """d'Ad + b'd + c, with d = reading - centre. The centre keeps huge offsets from cancelling."""

    centre: Floats
    a: Floats
    b: Floats
    c: float

    @classmethod
    def line(cls, centre: Floats, b: Floats, c: float = 0.0) -> Form:
        return cls(centre, np.zeros((len(b), len(b))), b, c)

    def __call__(self, readings: Floats) -> Floats:
        d = readings - self.centre
        return np.asarray(np.einsum("...i,...i->...", d @ self.a + self.b, d) + self.c)

    def __neg__(self) -> Form:
        return Form(self.centre, -self.a, -self.b, -self.c)

    def gradient(self, readings: Floats) -> Floats:
        return np.asarray(2 * (readings - self.centre) @ self.a + self.b)

    def substitute(self, origin: Floats, axes: Floats) -> Form:
        """The same function of v, where reading = origin + axes @ v."""
        a, b = axes.T @ self.a @ axes, self.gradient(origin) @ axes
        return Form(np.zeros(len(b)), (a + a.T) / 2, b, float(self(origin)))

    def spread(self, keep: Sequence[int], centre: Floats) -> Form:
        """The same function among more sensors, of which it reads those in `keep`."""
        pick = np.eye(len(centre))[list(keep)]
        return replace(self.substitute(pick @ centre, pick), centre=centre)

    def moments(self, population: Gaussian) -> tuple[float, float]:
        """Mean and standard deviation."""
        white = self.substitute(population.mean, population.root)
        variance = 2 * np.sum(white.a**2) + white.b @ white.b
        return white.c + float(np.trace(white.a)), math.sqrt(variance)

    def highest(self, low: Floats, high: Floats) -> float:
        """Its greatest value in a box. That lies at a corner, or where it is flat along a face."""
        cube, best = self.substitute((low + high) / 2, np.diag((high - low) / 2)), -math.inf
        for free in map(np.array, product((False, True), repeat=len(low))):
            bend = cube.a[np.ix_(free, free)]
            size = np.sqrt(np.abs(np.diag(bend)))
            if not size.all() or (np.linalg.eigvalsh(bend / np.outer(size, size)) > -1e-13).any():
                continue
            points = np.array(list(product(*((0.0,) if f else (-1.0, 1.0) for f in free))))
            points[:, free] -= np.linalg.solve(2 * bend, cube.gradient(points)[:, free].T).T
            best = max(best, float(cube(np.clip(points, -1, 1)).max()))
        return best

    def roots(self, threshold: float) -> list[float]:
        """For one dimension: where it crosses the threshold, ascending."""
        a, b, c = float(self.a[0, 0]), float(self.b[0]), self.c - threshold
        if a == 0:
            found = [-c / b] if b else []
        elif (discriminant := b * b - 4 * a * c) <= 0:
            found = []
        else:
            q = -(b + math.copysign(math.sqrt(discriminant), b)) / 2
            found = sorted([q / a, c / q])
        return [float(self.centre[0]) + root for root in found]

    def above(self, threshold: float) -> list[Interval]:
        """For one dimension: the intervals on which it is at or above the threshold."""
        edges = [-math.inf, *self.roots(threshold), math.inf]
        far_left = float(self.a[0, 0]) or -float(self.b[0]) or (1 if self.c >= threshold else -1)
        return [(edges[i], edges[i + 1]) for i in range(int(far_left < 0), len(edges) - 1, 2)]


def complement(intervals: Sequence[Interval]) -> list[Interval]:
    edges = [-math.inf, *(edge for pair in sorted(intervals) for edge in pair), math.inf]
    return [(low, high) for low, high in zip(edges[::2], edges[1::2], strict=True) if low < high]


def overlap(some: Sequence[Interval], others: Sequence[Interval]) -> list[Interval]:
    both = ((max(a, c), min(b, d)) for a, b in some for c, d in others)
    return [(low, high) for low, high in both if low < high]


def edges_of(intervals: Sequence[Interval]) -> list[float]:
    return sorted({edge for pair in intervals for edge in pair if math.isfinite(edge)})


def log_ratio(normal: Gaussian, fault: Gaussian) -> Form:
    """ln f_fault - ln f_normal. Differences are taken first, so that near-equal spreads hold."""
    normal_inverse, fault_inverse = (p.whitener.T @ p.whitener for p in (normal, fault))
    change, shift = fault.cov - normal.cov, fault.mean - normal.mean
    a = fault_inverse @ change @ normal_inverse / 2
    white = fault.whitener @ shift
    log_volume = np.log(np.diag(fault.root) / np.diag(normal.root)).sum()
    c = float(-white @ white / 2 - log_volume)
    return Form(normal.mean, (a + a.T) / 2, fault.whitener.T @ white, c)


def separation(normal: Gaussian, fault: Gaussian) -> tuple[Floats, float]:
    """The weights that maximise d', and that d'."""
    pooled = Gaussian(normal.mean, (normal.cov + fault.cov) / 2)
    white = pooled.whitener @ (fault.mean - normal.mean)
    return pooled.whitener.T @ white, float(np.linalg.norm(white))


def even_reading(normal: Gaussian, fault: Gaussian) -> Floats | None:
    """Where, on the way from normal to the fault, a reading is first as likely under either."""
    ratio, toward = log_ratio(normal, fault), fault.mean - normal.mean
    if not toward.any():
        toward = (
            normal.root @ np.linalg.eigh(ratio.substitute(normal.mean, normal.root).a)[1][:, -1]
        )
    ahead = [t for t in ratio.substitute(normal.mean, toward[:, None]).roots(0) if t > 0]
    return normal.mean + ahead[0] * toward if ahead and ratio.c < 0 else None
