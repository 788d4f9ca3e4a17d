"""The distance from readings to a level set of a quadratic form."""

import numpy as np

from idiotlight_generator.common.arrays import Floats
from idiotlight_generator.theory.gaussian import Form


def distance_to(form: Form, threshold: float, points: Floats) -> Floats:
    """Euclidean; infinite if the form never reaches the threshold."""
    curvature, axes = np.linalg.eigh(form.a)
    gap = threshold - form(points)
    toward = np.where(gap < 0, -1.0, 1.0)[:, None]
    # Along the principal axes, and with signs such that the form has to rise by `gap`.
    a, g, gap = curvature * toward, form.gradient(points) @ axes * toward, np.abs(gap)
    with np.errstate(all="ignore"):
        # The nearest point is at mu * g / (1 - 2 * mu * a), for a multiplier mu below the first
        # pole.
        pole = 0.5 / np.maximum(a.max(axis=1), 1e-300)
        guess = gap / (g * g).sum(axis=1)
        low, high = np.minimum(guess, pole) / 64, np.minimum(guess * 1e12, pole * (1 - 1e-12))
        for _ in range(48):
            mu = np.sqrt(low * high)[:, None]
            step = mu * g / (1 - 2 * mu * a)
            short = ((g + a * step) * step).sum(axis=1) < gap
            low, high = np.where(short, mu[:, 0], low), np.where(short, high, mu[:, 0])
        step = low[:, None] * g / (1 - 2 * low[:, None] * a)
        left = np.maximum(gap - ((g + a * step) * step).sum(axis=1), 0)
        # On an axis of symmetry the multiplier stops at the pole; the rest is along that axis.
        rest = np.where(left > 1e-6 * gap, left / np.maximum(a.max(axis=1), 0), 0)
        distance = np.sqrt((step * step).sum(axis=1) + rest)
    return np.asarray(np.where(gap == 0, 0.0, np.nan_to_num(distance, nan=np.inf, posinf=np.inf)))
