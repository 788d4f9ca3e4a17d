"""Weighted samples of a Gaussian that reach far into its tails."""

import math
from collections.abc import Sequence

import numpy as np
lazy from scipy.special import ndtr, ndtri

from ..common.arrays import Floats
from .gaussian import Form, Gaussian
from .tails import saddle

_PRIMES = np.array([2, 3, 5, 7, 11, 13, 17, 19])


def orthant(
    population: Gaussian, sensors: Sequence[int], sides: Floats, edges: Floats, count: int = 4096
) -> tuple[Floats, Floats]:
    """Readings at or past every edge, with weights that sum to the probability of being there.

    Each sensor in turn is drawn from its tail given those before (Genz's method), on a lattice.
    """
    n = len(population.mean)
    depth = sides * (edges - population.mean[sensors]) / population.sigma[sensors]
    rank = np.argsort(-depth)
    order = [sensors[i] for i in rank] + [i for i in range(n) if i not in sensors]
    arranged = population.marginal(order)
    uniform = (np.arange(1, count + 1)[:, None] * np.sqrt(_PRIMES[:n])) % 1
    noise, weights = ndtri(uniform), np.full(count, 1 / count)
    for k, i in enumerate(rank):
        given = arranged.mean[k] + noise[:, :k] @ arranged.root[k, :k]
        tail = ndtr(-sides[i] * (edges[i] - given) / arranged.root[k, k])
        noise[:, k] = -sides[i] * ndtri(np.maximum(tail * uniform[:, k], 1e-300))
        weights *= tail
    return (arranged.mean + noise @ arranged.root.T)[:, np.argsort(order)], weights


def tilted(population: Gaussian, form: Form, threshold: float) -> Gaussian:
    """The population, tilted by the form until the threshold is commonplace."""
    if form.moments(population)[0] > threshold:
        form, threshold = -form, -threshold
    white = form.substitute(population.mean, population.root)
    a, axes = np.linalg.eigh(white.a)
    b, size = white.b @ axes, form.moments(population)[1] or 1.0
    s = (
        saddle(a[None] / size, (b[None] / size) ** 2, np.array([white.c - threshold]) / size)[0]
        / size
    )
    variance = np.clip(1 / (1 - 2 * s * a), 1e-8, 1e4)
    if (centre := s * b * variance) @ centre > 40**2:
        return population
    basis = population.root @ axes
    return Gaussian(population.mean + basis @ centre, (basis * variance) @ basis.T)


def moved(population: Gaussian, sensor: int, value: float) -> Gaussian:
    """The population, shifted the likeliest way that puts one sensor's mean at a value."""
    pull = population.cov[sensor] / population.cov[sensor, sensor]
    return Gaussian(population.mean + pull * (value - population.mean[sensor]), population.cov)


def mixture(
    population: Gaussian, proposals: Sequence[Gaussian], count: int, seed: int = 0
) -> tuple[Floats, Floats]:
    """Readings from the population and each proposal in equal parts, weighted to be the former."""
    rng = np.random.default_rng(seed)
    parts = [population, *proposals]
    shape = (count // len(parts), len(population.mean))
    readings = np.vstack([p.mean + rng.standard_normal(shape) @ p.root.T for p in parts])
    densities = np.array([part.log_density(readings) for part in parts])
    densities -= densities.max(axis=0)
    return readings, np.exp(densities[0] - math.log(shape[0])) / np.exp(densities).sum(axis=0)
