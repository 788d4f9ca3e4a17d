"""The filter's constants in integers."""

import math
from dataclasses import dataclass

from ..model.design import Design
from .ramp import Ramp
from .scores import Score

_NOISE_UNITS = 64
"""How many units of the filter's input should span the noise that is left after it."""


@dataclass(frozen=True)
class FilterPlan:
    """Average and cusum run on input = (clamp(score, floor, ceiling) - floor) * 2^scale.

    `alarm`, `warning` and `ramp` are on the score for none and delay, else on the filter's state.
    """

    alarm: int
    warning: int
    clear: int
    """On the same scale as `alarm`; for cusum, the drain while the alarm is on."""
    ramp: Ramp
    strong: int
    weak: int
    """The score of a reading that triage passes on its first sensor."""
    floor: int = 0
    ceiling: int = 0
    scale: int = 0
    drain: int = 0
    """What cusum takes off its sum at each sample."""
    largest: int = 0
    """The most that the state can be, in the middle of an update too."""
    clamp_error: int = 0
    """1 if the floor and the ceiling had to be rounded."""
    start: int = 0

    @property
    def scores(self) -> tuple[int, ...]:
        """The constants that are on the scale of the score."""
        if self.largest:
            return self.strong, self.weak, self.floor, self.ceiling
        return self.strong, self.weak, self.alarm, self.clear, self.ramp.full

    @property
    def rounding(self) -> float:
        """The most that the filter's own rounding adds to one score, in units of the score."""
        return 2 * 2.0**-self.scale + self.clamp_error if self.largest else 0.0

    @property
    def bits(self) -> int:
        return 16 if self.largest < 1 << 16 else 32


def plan_filter(design: Design, score: Score) -> FilterPlan:
    timing = design.timing
    assert timing
    chosen, zero = timing.filter, design.main.zero
    levels = chosen.level, timing.warning, chosen.level - timing.hysteresis
    shaped = score.level(timing.strong), score.level(zero) - 1
    if not chosen.accumulates:
        alarm, warning, clear = map(score.level, levels)
        ramp = Ramp.through(score.level(zero), score.level(timing.lit))
        return FilterPlan(alarm, warning, clear, ramp, *shaped)

    floor, ceiling = score.level(chosen.floor), score.level(chosen.ceiling)
    inexact = int(score.distance > 0)
    scale = _scale(
        (ceiling - floor + 1) * chosen.length + 1.4 * score.gain * chosen.height,
        score.gain * timing.noise / math.sqrt(chosen.length),
    )
    top = int((ceiling - floor) * 2.0**scale)

    def as_input(at: float) -> float:
        # A right shift lowers the input by half a unit on average.
        return (score.gain * (at - score.base) - floor) * 2.0**scale - (scale < 0) / 2

    if chosen.kind == "cusum":
        height, warning = (
            math.ceil(at * score.gain * 2.0**scale) for at in (chosen.height, timing.warning)
        )
        drain, clear = (max(round(as_input(at)), 1) for at in levels[::2])
        height = max(height, top - drain + 1)
        ramp = Ramp.through(0, height)
        largest = ramp.full + top
        return FilterPlan(
            height, warning, clear, ramp, *shaped, floor, ceiling, scale, drain, largest, inexact
        )
    # Flooring the decay holds the state half a unit of input above the true average.
    start, typical, alarm, warning, clear = (
        max(round((as_input(at) + 0.5) * chosen.length), 0)
        for at in (chosen.start, timing.origin, *levels)
    )
    ramp = Ramp.through(typical, alarm)
    largest = max((top + 1) * chosen.length, ramp.full)
    return FilterPlan(
        alarm, warning, clear, ramp, *shaped, floor, ceiling, scale, 0, largest, inexact, start
    )


def _scale(largest: float, noise: float) -> int:
    """The input's binary exponent: fine enough for the noise, in 16 bits if that can be."""
    wanted = math.ceil(math.log2(_NOISE_UNITS / noise))
    short, long = (math.floor(math.log2(0.98 * 2**bits / largest)) for bits in (16, 31))
    room = short if short >= wanted - 1 else long
    scale = min(max(wanted, 0), room)
    whole_bytes = scale // 8 * 8
    return whole_bytes if wanted <= whole_bytes < 0 else scale
