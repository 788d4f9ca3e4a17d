"""Each filter's fastest setting within a false-alarm budget, by the Markov chains."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

from ..common.errors import GoalError
from ..model.filters import KINDS, Delay, Filter, NoFilter
from ..model.filters.kind import Budget, Dial
from ..theory.roots import crossing
from .on_logs import OnLogs
from .over_time import OverTime

_LEAST_LEFT = 0.02
"""The share of the budget that the limits must leave to the filter."""
_SMOOTH_SLACK, _COUNT_SLACK = 0.04, 0.005
"""By how much a setting may beat its aim; a count's chain is cheap, and its delay is sensitive."""
_TURNS = 12
_P99_IN_MEANS = math.log(100)
"""For a wait with no memory. A filter's 99th percentile is nearer."""


@dataclass(frozen=True, eq=False)
class Setting:
    model: OverTime
    dial: Dial
    knob: float

    @property
    def filter(self) -> Filter:
        return self.dial.make(self.knob)

    @property
    def lowest(self) -> bool:
        """Whether it can be no quicker, because it would give up its margin."""
        return self.filter == self.dial.make(-math.inf)

    def between_false_alarms(self) -> float:
        return self.model.between_false_alarms(self.filter)

    def to_detect(self) -> float:
        return self.model.to_detect(self.filter)

    def turned(self, knob: float) -> Setting:
        return replace(self, knob=knob)

    def within(self, between: float) -> Setting:
        """The lowest knob that keeps false alarms this many samples apart."""

        def margin(knob: float) -> float:
            setting = self.turned(knob)
            spare = math.log(setting.between_false_alarms() / between)
            return min(spare, 0.0) if setting.lowest else spare

        slack = _SMOOTH_SLACK if self.filter.smooths else _COUNT_SLACK
        return self.turned(crossing(margin, self.knob, self.dial.step, slack, _TURNS))


def kinds_allowed(model: OverTime) -> Sequence[type[Filter]]:
    """Without a filter one glitch alarms, so that is only ever the user's choice."""
    on_delay = model.schedule.on_delay
    if on_delay is not None and model.schedule.filter in ("auto", Delay.kind):
        return [Delay if on_delay > 1 else NoFilter]
    if model.schedule.filter != "auto":
        return [KINDS[model.schedule.filter]]
    return [kind for kind in KINDS.values() if kind is not NoFilter]


def lengths_allowed(model: OverTime, kind: type[Filter]) -> Sequence[int]:
    on_delay = model.schedule.on_delay
    return [on_delay] if on_delay and kind is Delay else kind.lengths


def filter_budget(model: OverTime, between: float) -> float:
    """The samples between the filter's own false alarms, once the limits have had their share."""
    if (rate := 1 / between - model.limit_rate()) <= _LEAST_LEFT / between:
        raise GoalError(
            f"the limits alone give a false alarm every {1 / model.limit_rate():.3g} samples, and "
            f"the budget is one in {between:.3g}; move them out, or raise stream.confirm"
        )
    return 1 / rate


def fastest(model: OverTime, kind: type[Filter], between: float) -> Setting:
    rho = model.rhos[-1]
    budget = Budget(between, max((1 + rho) / (1 - rho), 1))
    dials, best = kind.dials(model.scores, budget)
    if (lengths := lengths_allowed(model, kind)) is not kind.lengths:
        dials, best = [Delay.dial(model.scores, budget, *lengths)], 0

    @cache
    def tried(i: int) -> tuple[float, Setting]:
        setting = Setting(model, dials[i], dials[i].guess).within(between)
        kept = setting.between_false_alarms() >= between
        return setting.to_detect() if kept else math.inf, setting

    if isinstance(model, OnLogs):
        # Its figures are quick, and a log's wander can leave more than one valley among them.
        best = min(range(len(dials)), key=lambda i: tried(i)[0])
    for direction in (-1, 1):
        while 0 <= best + direction < len(dials):
            here, there = tried(best)[0], tried(best + direction)[0]
            if there >= here and not (math.isinf(here) and direction > 0):
                break
            best += direction
    return tried(best)[1]


def at_stated_threshold(model: OverTime) -> Filter:
    """With no budget, the threshold stays where `[decision]` puts it.

    A filter asked for by name is as long as `detect_within` allows, or else a few samples.
    """
    kind, allowed = kinds_allowed(model)[0], model.schedule.deadline
    lengths = lengths_allowed(model, kind)
    if model.schedule.filter == "auto" or not allowed:
        lengths = lengths[: 1 if model.schedule.filter == "auto" else 2][-1:]
    chosen, *longer = (kind.of(model.scores, model.untimed.main.alarm, n) for n in lengths)
    for other in longer:
        if _P99_IN_MEANS * model.to_detect(other) > (allowed or 0):
            break
        chosen = other
    return chosen
