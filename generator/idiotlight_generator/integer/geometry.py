"""Turns an error in a score's value into a distance from the score's level sets."""

import math
from dataclasses import dataclass

import numpy as np

from ..common.arrays import Floats
from ..theory.gaussian import Form


@dataclass(frozen=True)
class Needs:
    thresholds: tuple[float, ...]
    """Those that decide something."""
    floor: float
    ceiling: float
    """Beyond these, the score may saturate."""
    resolution: float
    """One unit of the integer score must be no coarser than this."""


class Geometry:
    """A form over a box of readings, in units of codes, and the thresholds that matter on it."""

    def __init__(self, form: Form, low: Floats, high: Floats, needs: Needs) -> None:
        self.form, self.needs = form, needs
        self.middle, self.half = (low + high) / 2, (high - low) / 2
        curvature, self.axes = np.linalg.eigh(form.a)
        self.curvature = np.where(abs(curvature) > 1e-13 * abs(curvature).max(), curvature, 0.0)
        self.curved = self.curvature != 0
        slope = form.b @ self.axes
        self.flat_slope = float(np.linalg.norm(slope[~self.curved]))
        if self.curved.any() and self.flat_slope < 1e-12 * np.linalg.norm(slope):
            self.flat_slope = 0.0
        bend = self.curvature[self.curved]
        self.vertex = form.centre - self.axes[:, self.curved] @ (slope[self.curved] / (2 * bend))
        self.apex = form.c - float(np.sum(slope[self.curved] ** 2 / (4 * bend)))
        # The gradient's least size in the box, along its direction at the middle.
        middle = form.gradient(self.middle)
        unit = middle / (np.linalg.norm(middle) or 1.0)
        self.least_slope = float(unit @ middle - np.abs(2 * form.a @ unit) @ (self.half * 1.02 + 1))

    def reach(self, error: float) -> float:
        """How far a reading can be from a threshold, if its score is within `error` of it."""
        return (
            max(self._reach(error, threshold) for threshold in self.needs.thresholds)
            if error
            else 0.0
        )

    def _reach(self, error: float, threshold: float) -> float:
        slope, gap = max(self.flat_slope, self.least_slope), threshold - self.apex
        bends = np.abs(self.curvature[self.curvature * gap > 0])
        if self.flat_slope == 0 and abs(gap) > error:
            if not bends.size:
                return 0.0
            slope = max(slope, 2 * math.sqrt(bends.min() * (abs(gap) - error)))
        reach = error / slope if slope > 0 else math.inf
        either_way = min(self.curvature.max(), -self.curvature.min())
        return min(reach, math.sqrt(error / either_way)) if either_way > 0 else reach

    @property
    def depth(self) -> float | None:
        """For an ellipse: how far from the apex the score passes the floor or the ceiling."""
        if (self.curvature > 0).all():
            return max(self.needs.ceiling - self.apex, 0.0)
        return max(self.apex - self.needs.floor, 0.0) if (self.curvature < 0).all() else None

    def bounding_box(self) -> tuple[Floats, Floats] | None:
        """A box outside which the score no longer matters, if there is one."""
        if (depth := self.depth) is None:
            return None
        radius = np.sqrt(depth * (self.axes**2 @ (1 / np.abs(self.curvature))))
        return self.vertex - radius, self.vertex + radius
