"""Each filter's fastest setting within a false-alarm budget, by the Markov chains."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

from ..common.errors import GoalError
from ..model.timing import Filter
from ..spec.tables import FilterKind
from ..theory.roots import crossing
from .over_time import StreamModel

KINDS: tuple[FilterKind, ...] = ("none", "delay", "average", "cusum")
"""Simplest first."""
_DELAYS = sorted({round(1.25**k) for k in range(3, 63)} | {3, 8})
_AVERAGES = [1 << k for k in range(2, 17)]
_DRAINS = [0.03, 0.06, 0.12, 0.22, 0.35, 0.5, 0.65]
"""Where cusum's level may lie, as a share of the way from the normal mean to the fault's."""


@dataclass(frozen=True, eq=False)
class Setting:
    """A filter with one knob, in standard deviations, that trades delay for false alarms."""

    model: StreamModel
    make: Callable[[float], Filter]
    knob: float
    step: float

    @property
    def filter(self) -> Filter:
        return self.make(self.knob)

    def between_false_alarms(self) -> float:
        return self.model.run_length(self.filter, self.model.normal).mean

    def to_detect(self) -> float:
        return self.model.run_length(self.filter, self.model.fault).mean

    def turned(self, knob: float) -> "Setting":
        return Setting(self.model, self.make, knob, self.step)

    def within(self, between: float, slack: float = 0.04) -> "Setting":
        """The lowest knob that keeps false alarms this many samples apart."""

        def margin(knob: float) -> float:
            return math.log(self.turned(knob).between_false_alarms() / between)

        return self.turned(crossing(margin, self.knob, self.step, slack, 12))


def kinds_allowed(model: StreamModel) -> Sequence[FilterKind]:
    on_delay = model.given("on_delay")
    if model.stream.filter != "auto":
        return [model.stream.filter]
    if on_delay is not None:
        return ["delay" if on_delay > 1 else "none"]
    # Without a filter one glitch alarms, and a latch would make that last.
    wary = model.stream.false_alarms and (model.glitchy or model.stream.latch)
    return KINDS[1:] if wary else KINDS


def filter_budget(model: StreamModel, between: float) -> float:
    """The samples between the filter's own false alarms, once the limits have had their share."""
    if (rate := 1 / between - model.limit_rate()) <= 0.02 / between:
        raise GoalError(
            f"the limits alone give a false alarm every {1 / model.limit_rate():.3g} samples, and "
            f"the budget is one in {between:.3g}; move them out, or raise stream.confirm"
        )
    return 1 / rate


def fastest(model: StreamModel, kind: FilterKind, between: float) -> Setting:
    normal, depth = model.normal, math.sqrt(2 * math.log(between)) - 0.6
    slowness = max((1 + model.rho) / (1 - model.rho), 1)
    shift = max(model.fault.mean - normal.mean, model.noise / 30)
    memory = 2 * math.log(between) * slowness * (model.noise / shift) ** 2

    def delay(count: float) -> Setting:
        def make(z: float) -> Filter:
            return model.filter("delay", normal.level_at(z), int(count))

        return Setting(model, make, depth * min(1, (slowness / count) ** 0.6), 0.3)

    def average(count: float) -> Setting:
        size = model.noise * min(1, math.sqrt(slowness / (2 * count)))
        return Setting(
            model, lambda z: model.filter("average", normal.mean + z * size, int(count)), depth, 0.4
        )

    def cusum(share: float) -> Setting:
        level = min(normal.mean + share * shift, float(normal(depth * 0.8)))
        size = model.noise * slowness
        guess = (
            0.85
            * math.log(between / slowness + 3)
            * model.noise
            / (2 * max(level - normal.mean, 1e-3 * shift))
        )
        return Setting(
            model,
            lambda h: model.filter("cusum", level, 1, max(h * size, model.noise / 2)),
            guess,
            guess / 6,
        )

    if kind == "none" or (kind == "delay" and model.given("on_delay")):
        return delay(model.given("on_delay") or 1 if kind == "delay" else 1).within(between, 0.005)
    if kind == "cusum":
        return _downhill(cusum, _DRAINS, 0.5, between)
    family, lengths = (delay, _DELAYS) if kind == "delay" else (average, _AVERAGES)
    # A filter as long as the budget would meet it from a fresh state merely by being slow.
    lengths = [length for length in lengths if length <= max(between / 20, 4)]
    return _downhill(family, lengths, memory / 1.2, between)


def _downhill(
    family: Callable[[float], Setting], options: Sequence[float], start: float, between: float
) -> Setting:
    @cache
    def tried(i: int) -> tuple[float, Setting]:
        setting = family(options[i]).within(between)
        kept = setting.between_false_alarms() >= between
        return setting.to_detect() if kept else math.inf, setting

    best = min(range(len(options)), key=lambda i: abs(math.log(options[i] / start)))
    for direction in (-1, 1):
        while 0 <= best + direction < len(options):
            here, there = tried(best)[0], tried(best + direction)[0]
            if there >= here and not (math.isinf(here) and direction > 0):
                break
            best += direction
    return tried(best)[1]


def at_cost_threshold(model: StreamModel) -> Filter:
    """With no budget, the threshold stays where the costs put it.

    A filter asked for by name is as long as `detect_within` allows, or else a few samples.
    """
    kind, stage = kinds_allowed(model)[0], model.design.main
    if kind == "none" or (model.given("on_delay") and kind == "delay"):
        return model.filter(
            "delay", stage.alarm, model.given("on_delay") or 1 if kind == "delay" else 1
        )

    def make(length: int) -> Filter:
        if kind == "cusum":
            return model.filter(kind, stage.alarm, 1, length * model.noise / 4)
        return model.filter(kind, stage.alarm, length)

    lengths = _DELAYS if kind == "delay" else _AVERAGES
    allowed, chosen = (
        model.given("detect_within"),
        make(lengths[0 if model.given("detect_within") else 1]),
    )
    for length in lengths if allowed else ():
        # For a wait with no memory, the 99th percentile is 4.6 means; a filter's is nearer.
        if 4.6 * model.run_length(make(length), model.fault).mean > (allowed or 0):
            break
        chosen = make(length)
    return chosen
