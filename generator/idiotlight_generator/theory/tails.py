"""Both tails of a quadratic form in Gaussian noise: the generalised chi-square distribution.

The smaller tail is the inverse Laplace transform of exp(K(s)) / s, K being the cumulant generating
function. Along a hyperbola through the real saddle the integrand barely oscillates, so the
trapezoid rule converges geometrically and the error is relative, however small the tail is.
"""

import math

import numpy as np
from numpy.typing import NDArray

from ..common.arrays import Floats
from ..common.errors import GoalError
from .gaussian import Form, Gaussian, complement

_UNDERFLOW = -700.0
_TOLERANCE = 1e-11


def tails(form: Form, threshold: float, population: Gaussian) -> tuple[float, float]:
    """P(form >= threshold) and P(form < threshold)."""
    if len(form.b) == 1:
        above = form.above(threshold)
        return population.mass(above), population.mass(complement(above))
    white = form.substitute(population.mean, population.root)
    a, axes = np.linalg.eigh(white.a)
    upper, lower = many_tails(a, (white.b @ axes)[None], np.array([white.c - threshold]))
    return float(upper[0]), float(lower[0])


def many_tails(a: Floats, b: Floats, c: Floats) -> tuple[Floats, Floats]:
    """P(sum(a z^2 + b z) + c >= 0) and its complement, z unit normal, for each row of b and c."""
    size = np.sqrt(2 * a @ a + (b * b).sum(axis=1))
    flip = np.where(c + a.sum() >= 0, -1.0, 1.0)
    small = np.zeros(len(c))
    live = size > 0
    scale = flip[live] / size[live]
    rows = scale[:, None] * a, (scale[:, None] * b[live]) ** 2, scale * c[live]
    small[live] = _one_term(*rows) if len(a) == 1 else _upper(*rows)
    return np.where(flip > 0, small, 1 - small), np.where(flip > 0, 1 - small, small)


def _one_term(a: Floats, b2: Floats, c: Floats) -> Floats:
    unit = Gaussian(np.zeros(1), np.eye(1))
    forms = (Form(unit.mean, p[None], np.sqrt(q), r) for p, q, r in zip(a, b2, c, strict=True))
    return np.array([unit.mass(form.above(0.0)) for form in forms])


def saddle(a: Floats, b2: Floats, c: Floats) -> tuple[Floats, Floats]:
    """For each row, the s > 0 that minimises K(s) - ln s, and the curvature there."""
    low = np.full(len(c), 1e-3)
    high = 0.5 / np.maximum(a.max(axis=1), 1e-30)
    s = np.minimum(1.0, high / 2)
    for _ in range(200):
        t = s[:, None]
        r = 1 / (1 - 2 * a * t)
        slope = c + (r * (a + b2 * t * (1 - a * t) * r)).sum(axis=1) - 1 / s
        curvature = (r * r * (2 * a * a + b2 * r)).sum(axis=1) + 1 / (s * s)
        moving = (slope * slope > 1e-3 * curvature) & (high > low * (1 + 1e-9))
        if not moving.any():
            break
        low, high = np.where(slope < 0, s, low), np.where(slope < 0, high, s)
        newton = s - slope / curvature
        inside = (newton > low) & (newton < high)
        s = np.where(moving, np.where(inside, newton, np.sqrt(low * high)), s)
    return s, curvature


def _upper(a: Floats, b2: Floats, c: Floats) -> Floats:
    """The upper tail for rows of unit variance whose mean is not above zero."""
    result = np.zeros(len(c))
    a = np.where(np.abs(a) < 1e-15, 0.0, a)
    b2 = np.where((a == 0) & (b2 < 1e-28), 0.0, b2)
    vertex = c - (b2 / (4 * np.where(a == 0, np.inf, a))).sum(axis=1)
    bounded = ((a < 0) | ((a == 0) & (b2 == 0))).all(axis=1)
    todo = np.flatnonzero(~(bounded & (vertex <= 1e-14 * np.abs(c))))
    a, b2, c = a[todo], b2[todo], c[todo]
    s, curvature = saddle(a, b2, c)
    r = 1 / (1 - 2 * a * s[:, None])
    peak = c * s + (np.log(r) + b2 * r * s[:, None] ** 2).sum(axis=1) / 2
    # Tilted to the saddle, it is a form of the same kind, with these terms and this mean.
    mean = c + (b2 * s[:, None] * (1 - a * s[:, None]) * r * r).sum(axis=1)
    width = 1 / np.sqrt(curvature)
    w = width[:, None]
    rows = (a * r * w, b2 * r**3 * w * w, mean * width, s / width)
    left = np.flatnonzero(peak > _UNDERFLOW)
    lean = np.where(vertex[todo] > 0, -1.0, 1.0)
    # Far out the integrand decays on the side that the vertex sets. If a term is almost linear,
    # it can grow on the way there, and then it is negligible long before that side matters.
    for bend in (0.5, -0.5, 0.1, -0.1, 0.0):
        if left.size:
            value = _contour(bend * lean[left], *(row[left] for row in rows))
            done = np.isfinite(value)
            ended: NDArray[np.intp] = left[done]
            scale: Floats = np.exp(peak[ended])
            result[todo[ended]] = value[done] * scale
            left = left[~done]
    if left.size:
        raise GoalError("an error rate did not converge; the populations are too degenerate")
    return result


def _contour(bend: Floats, a: Floats, b2: Floats, c: Floats, pole: Floats) -> Floats:
    """The integral from the saddle, in units of its width. NaN where it did not converge."""

    def integrand(t: Floats) -> tuple[Floats, Floats]:
        sinh, cosh = np.sinh(t), np.cosh(t)
        s = bend[:, None] * (cosh - 1) + 1j * sinh
        u = 1 - 2 * a[:, :, None] * s[:, None]
        k = c[:, None] * s + (b2[:, :, None] * (s * s)[:, None] / u - np.log(u)).sum(axis=1) / 2
        f = np.exp(k) * (bend[:, None] * sinh + 1j * cosh) / (s + pole[:, None])
        return f.imag, np.abs(f)

    with np.errstate(all="ignore"):
        step = 0.125
        for reach in (12, 80):
            t = np.arange(0, reach, step)
            value, size = integrand(t)
            negligible = size < 1e-17 * size[:, :1]
            if negligible.any(axis=1).all():
                break
        last = negligible.argmax(axis=1)
        end = t[last][:, None]
        sound = negligible.any(axis=1) & ((size < 30 * size[:, :1]) | (t > end)).all(axis=1)
        total = step * (np.where(t < end, value, 0).sum(axis=1) - value[:, 0] / 2)
        settled = ~sound
        while not settled.all() and step > 1e-3:
            t = np.arange(step / 2, end[sound].max(), step)
            step /= 2
            finer = total / 2 + step * np.where(t < end, integrand(t)[0], 0).sum(axis=1)
            settled |= np.abs(finer - total) <= _TOLERANCE * np.abs(finer)
            total = finer
    return np.asarray(np.where(sound & settled, total / math.pi, np.nan))
