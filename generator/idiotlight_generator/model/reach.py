"""A quick estimate, with no filter in mind, of when a fault stands out of the logs' noise."""

import numpy as np

from ..common.arrays import Floats
from ..theory.envelope import WINDOWS, Envelope
from .problem import Course

TIMES: Floats = np.unique(np.round(2 ** np.arange(0, 24, 1 / 8)))
"""Rows after the start of a fault."""
_UNLUCKY = 2
"""A fault must be caught on noise that is so many standard deviations against it."""
_LEVELS = np.geomspace(1, 300, 120)
"""In standard deviations: where a threshold is looked for."""


def standing_out(envelope: Envelope, course: Course, shift: float, between: float) -> Floats:
    """At each of `TIMES`: the fault's mean over the best window, as a share of what is needed for
    an alarm that noise gives once in `between` rows."""
    windows, sigma = WINDOWS[1 : len(envelope.sigma)].astype(float), envelope.sigma[1:]
    levels = envelope.centre + sigma[:, None] * _LEVELS
    rare = envelope.crossings(windows[:, None], levels) * between <= 1
    # The solver keeps every threshold at least halfway to the fault.
    needed = np.maximum(np.where(rare, levels, np.inf).min(axis=1), shift * course.peak / 2)
    shown = shift * np.maximum(course.means(TIMES, windows), 0)
    return np.asarray((shown / (needed + _UNLUCKY * sigma)[:, None]).max(axis=0))
