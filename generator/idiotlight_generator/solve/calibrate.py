"""Chooses the filter, and corrects its setting against what the compiled C measures."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..common.errors import GoalError
from ..model.filters import Filter
from ..spec import units
from .over_time import OverTime
from .run_lengths import Delay, Estimate, delay, false_alarms, simulated
from .runner import Compile
from .search import Setting, at_stated_threshold, fastest, filter_budget, kinds_allowed

_NEARLY_FASTEST = 1.05
"""A simpler filter is worth this much more delay."""
_LIMITS_MATTER = 0.95
"""If limits shorten the wait to this share, the whole is simulated."""
_SMOOTH_AIM, _COUNT_AIM = 1.2, 1.01
"""How far inside the budget to aim, so that one measurement is likely to confirm it."""
_WASTEFUL = 1.5
"""Farther inside the budget than this, a quicker setting is tried."""
_UNMEASURED_MARGIN = 2.0
"""Where only the chain has a figure, it must beat the budget by this factor."""
_ATTEMPTS, _FUSSY_ATTEMPTS = 8, 3
_LARGEST_CORRECTION = 1e3


@dataclass(frozen=True)
class Figures:
    filter: Filter
    between: Estimate
    delay: Delay


@dataclass(frozen=True, eq=False)
class Choice:
    figures: Figures
    options: list[Figures]
    setting: Setting | None = None
    settings: Sequence[Setting] = ()
    """With a budget: the chosen filter's setting, and those of all the options."""


def measured(
    model: OverTime, compile: Compile, chosen: Filter, own: Estimate | None = None
) -> Figures:
    runner = compile(model.timed(chosen))
    own = own or false_alarms(model, runner)
    mean = 1 / (1 / own.mean + model.limit_rate(chosen))
    between = replace(own, mean=mean, error=own.error and own.error * mean / own.mean)
    if mean < _LIMITS_MATTER * own.mean:
        # Where a limit and the filter trip on the same readings, their sum counts those twice.
        bound = Estimate(mean, None, "a bound: filter and limits summed", own.rho)
        counted = [simulated(model, runner, replace(bound, rho=rho)) for rho in model.rhos]
        between = min(filter(None, counted), key=lambda each: each.mean, default=bound)
    return Figures(chosen, between, delay(model, runner))


def choose_filter(model: OverTime, compile: Compile) -> Choice:
    if not (budget := model.problem.samples_between_false_alarms):
        figures = measured(model, compile, at_stated_threshold(model))
        return Choice(figures, [figures])
    between, allowed = filter_budget(model, budget), model.given(model.stream.detect_within)
    settings = [fastest(model, kind, between) for kind in kinds_allowed(model)]
    settings = [s for s in settings if model.takes_hysteresis(s.filter)] or settings
    options = {
        s: Figures(
            s.filter,
            Estimate(
                1 / (1 / mean + model.limit_rate(s.filter)), None, "Markov chain", model.rhos[-1]
            ),
            delay(model, compile(model.timed(s.filter))),
        )
        for s in settings
        if (mean := s.between_false_alarms()) >= between
    }
    while options:
        timely = [s for s in options if options[s].delay.p99 <= (allowed or math.inf)]
        timely = timely or [min(options, key=lambda s: options[s].delay.p99)]
        quickest = min(options[s].delay.mean for s in timely)
        first = next(s for s in timely if options[s].delay.mean <= _NEARLY_FASTEST * quickest)
        if kept := _calibrated(first, between, compile):
            options[first] = measured(model, compile, kept[0].filter, kept[1])
            return Choice(options[first], list(options.values()), kept[0], list(options))
        del options[first]
    raise GoalError(
        "no setting of the filter keeps stream.false_alarms: readings that must alarm, at the end "
        "of the range, past the corner or on triage's first sensor, come too often; allow more "
        "false alarms, or leave filter and on_delay to the solver"
    )


def shortfall(model: OverTime, found: Delay) -> str | None:
    """Why `detect_within` is not met, and what could be."""
    stream = model.stream
    if stream.detect_within is None:
        return None
    if found.p99 <= units.samples(stream.detect_within, stream.sample_rate) * (1 + 1e-9):
        return None
    could = units.spoken(found.p99 / stream.sample_rate)
    at = f"at {stream.false_alarms} false alarms" if stream.false_alarms else "at this threshold"
    state = ", state the noise's autocorrelation" * (len(model.rhos) > 1)
    return (
        f"stream.detect_within ({stream.detect_within}) cannot be met: {at}, 99% of faults can be "
        f"caught within {could} ({found.p99:.0f} samples); allow that long{state}, allow more "
        "false alarms, or sample faster"
    )


def _calibrated(
    setting: Setting, between: float, compile: Compile
) -> tuple[Setting, Estimate] | None:
    """The C must keep the budget by two standard errors, and by not much more."""
    model, margin = setting.model, _SMOOTH_AIM if setting.filter.smooths else _COUNT_AIM
    aim, kept = between * margin, []
    for attempt in range(_ATTEMPTS):
        setting = setting.within(aim)
        found = false_alarms(model, compile(model.timed(setting.filter)), between * margin)
        sure = found.mean / (
            _UNMEASURED_MARGIN if found.error is None else math.exp(2 * found.error)
        )
        if sure >= between:
            kept.append((found.mean, attempt, setting, found))
        close = sure >= between and (sure <= _WASTEFUL * between or setting.lowest)
        if close or (kept and attempt >= _FUSSY_ATTEMPTS):
            break
        if sure < between:
            # Whole codes can swallow a small correction, so later ones are bolder.
            correction = min(between * margin / sure, _LARGEST_CORRECTION)
            aim = max(aim, setting.between_false_alarms()) * correction ** (
                1 + attempt // _FUSSY_ATTEMPTS
            )
        else:
            aim *= max(between * margin / found.mean, 1 / _LARGEST_CORRECTION)
    return min(kept)[2:] if kept else None
