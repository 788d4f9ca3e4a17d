"""Chooses the filter, and corrects its setting against what the compiled C measures."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache

from ..common.errors import GoalError
from ..model.filters import Filter
from ..model.problem import AT_ONCE
from ..spec import units
from ..theory.roots import crossing
from .delays import Detection
from .on_logs import OnLogs
from .over_time import OverTime
from .run_lengths import Estimate, delay, false_alarms, simulated
from .runner import Compile
from .search import Setting, at_stated_threshold, fastest, filter_budget, kinds_allowed

_NEARLY_FASTEST = 1.05
"""A simpler filter is worth this much more delay."""
_PLAINLY_SLOWER = 1.3
"""A filter that the chains find so many times slower than another is not worth measuring."""
_LIMITS_MATTER = 0.95
"""If limits shorten the wait to this share, the whole is simulated."""
_SMOOTH_AIM, _COUNT_AIM, _CURVED_AIM = 1.2, 1.01, 1.45
"""How far inside the budget to aim, so that one measurement is likely to confirm it. For a curved
score under correlation, the chain is rougher and the measurement noisier."""
_WASTEFUL = 1.5
"""Farther inside the budget than this, a quicker setting is tried."""
_UNMEASURED_MARGIN = 2.0
"""Where only the chain has a figure, it must beat the budget by this factor. So does one from logs,
if that costs little delay."""
_WORTH_SAFETY = 1.2
_ATTEMPTS, _FUSSY_ATTEMPTS = 8, 3
_LARGEST_CORRECTION = 1e3
_CAUTIONS = (1.0, 0.5, 0.25, 0.0)
"""Short logs leave their own spread uncertain. These shares of that are allowed for, in turn."""
_IN_TIME = 0.5
"""A fault should be caught within this share of the time that the logged ones last."""
_MOST_SPARE, _WORTH_SPENDING, _SPENDINGS = 10, 1.15, 3
"""Time to spare makes a filter at most so many times slower, which buys nine tenths of the margin
that it ever could. It is spent in a few rounds, while the deadline is that much farther."""


@dataclass(frozen=True)
class Figures:
    filter: Filter
    between: Estimate
    delay: Detection


@dataclass(frozen=True, eq=False)
class Choice:
    figures: Figures
    options: Callable[[], list[Figures]]
    """Those of every filter that was tried. Each takes a compilation, so only if asked for."""
    setting: Setting | None = None
    """With a budget: the chosen filter's."""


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
        return Choice(figures, lambda: [figures])
    between, allowed = filter_budget(model, budget), model.schedule.deadline
    if isinstance(model, OnLogs):
        between, settings = _on_logs(model, between)
    else:
        settings = [fastest(model, kind, between) for kind in kinds_allowed(model)]
    settings = [s for s in settings if model.takes_hysteresis(s.filter)] or settings
    settings = [s for s in settings if s.between_false_alarms() >= between]

    @cache
    def estimated(setting: Setting) -> Figures:
        rate = 1 / setting.between_false_alarms() + model.limit_rate(setting.filter)
        by_chain = Estimate(1 / rate, None, "Markov chain", model.rhos[-1])
        return Figures(setting.filter, by_chain, delay(model, compile(model.timed(setting.filter))))

    while settings:
        first = _preferred(model, settings, lambda setting: estimated(setting).delay)
        if (
            kept := (first, None)
            if isinstance(model, OnLogs)
            else _calibrated(first, between, compile)
        ):
            setting = _unhurried(kept[0], allowed, compile) if allowed else kept[0]
            own = measured(model, compile, setting.filter, kept[1] if setting is kept[0] else None)
            return Choice(
                own,
                lambda: [own if s is first else estimated(s) for s in settings],  # noqa: B023
                setting,
            )
        settings.remove(first)
    raise GoalError(
        "no setting of the filter keeps stream.false_alarms: readings that must alarm, at the end "
        "of the range, past the corner or on triage's first sensor, come too often; allow more "
        "false alarms, or leave filter and on_delay to the solver"
    )


def _preferred(
    model: OverTime, settings: Sequence[Setting], delay_of: Callable[[Setting], Detection]
) -> Setting:
    """The simplest that is nearly the quickest, of those that meet any deadline."""
    allowed = model.schedule.deadline
    # The chains know nothing of limits, or of a fault that grows.
    if not (allowed or model.untimed.limit) and model.problem.course == AT_ONCE:
        soonest = min(s.to_detect() for s in settings)
        settings = [s for s in settings if s.to_detect() <= _PLAINLY_SLOWER * soonest]
    if len(settings) == 1:
        return settings[0]
    timely = [s for s in settings if delay_of(s).p99 <= (allowed or math.inf)]
    timely = timely or [min(settings, key=lambda s: delay_of(s).p99)]
    if allowed and _WORTH_SPENDING * delay_of(timely[-1]).p99 < allowed:
        return timely[-1]  # A sum gains margin without raising its threshold toward the fault.
    quickest = min(delay_of(s).mean for s in timely)
    return next(s for s in timely if delay_of(s).mean <= _NEARLY_FASTEST * quickest)


def _on_logs(model: OnLogs, budget: float) -> tuple[float, list[Setting]]:
    """The settings for the budget; or, if the logs allow none, for the nearest one that they do.

    A filter that takes longer than any log lasted could not be judged, so it does not count.
    """
    healthy = model.healthy
    logged = healthy.envelope.rows * healthy.hold
    patience = max(max(map(len, healthy.runs)) * healthy.hold, model.schedule.on_delay or 0)
    patience += model.problem.course.over
    # A fault that fades is missed for good, so catching each comes before caution.
    fades = model.problem.course.kept < 1
    aims = [(caution, budget, fades) for caution in _CAUTIONS] + (
        [(0.0, budget, False)] if fades else []
    )
    # A fault that ends before it is caught is missed too. Caution gives way to that; the budget
    # does not.
    tries = [(aim, min(patience, _IN_TIME * model.fault_length)) for aim in aims]
    # If no setting is in time, caution could only make the alarm later still.
    aims = aims[-1:]
    while aims[-1][1] > 10 * _SMOOTH_AIM * logged:
        aims.append((0.0, aims[-1][1] / 10, False))
    aims.append((0.0, min(budget, _SMOOTH_AIM * logged), False))

    @cache
    def best(caution: float, between: float, thorough: bool) -> Setting:
        # Of the kinds, only a sum can follow the logs at every window, and it is the last.
        return fastest(model.trusting(caution, thorough), kinds_allowed(model)[-1], between)

    for aim, longest in (*tries, *((aim, patience) for aim in aims)):
        setting, between = best(*aim), aim[1]
        if setting.between_false_alarms() >= between and setting.to_detect() <= longest:
            safer = setting.within(_UNMEASURED_MARGIN * between)
            cheap = safer.to_detect() <= _WORTH_SAFETY * setting.to_detect()
            return between, [
                safer if cheap and safer.between_false_alarms() >= between else setting
            ]
    raise GoalError(
        "the healthy logs wander as far as the stated fault, so no setting both keeps "
        f"stream.false_alarms and catches it; {model.remedy()}. A [[rule]] may also state only a "
        'direction, such as fault = "high"'
    )


def _unhurried(setting: Setting, allowed: int, compile: Compile) -> Setting:
    """The slowest setting that still meets the deadline: time to spare buys margin."""
    model = setting.model

    def p99(of: Setting) -> float:
        return delay(model, compile(model.timed(of.filter))).p99

    slowest, spare = _MOST_SPARE * setting.to_detect(), allowed / p99(setting)
    for _ in range(_SPENDINGS):
        if spare < _WORTH_SPENDING or _WORTH_SPENDING * setting.to_detect() > slowest:
            break
        aim = min(spare * setting.to_detect(), slowest)

        def to_spare(back: float, start: Setting = setting, aim: float = aim) -> float:
            return math.log(aim / start.turned(-back).to_detect())

        slower = setting.turned(
            -crossing(to_spare, -setting.knob, setting.dial.step, 0.05, _ATTEMPTS * 2)
        )
        if slower.knob > setting.knob and (left := allowed / p99(slower)) >= 1:
            setting, spare = slower, left
        else:
            spare **= 0.5
    return setting


def margin(model: OverTime, figures: Figures) -> float:
    """How far every healthy score may rise before the budget breaks."""
    budget, chosen = model.problem.samples_between_false_alarms, figures.filter
    if not budget or figures.between.mean <= budget:
        return 0.0
    # The measured rate is the better one, and the model only says how it would change.
    limits, own = model.limit_rate(chosen), model.between_false_alarms(chosen)
    aim = own * min(max(1 / figures.between.mean - limits, 1 / own / 2) / (1 / budget - limits), 1)

    def kept(lowered: float) -> float:
        return math.log(model.between_false_alarms(chosen, -lowered) / aim)

    return max(0.0, -crossing(kept, 0.0, model.scores.noise / _ATTEMPTS, 0.02, _ATTEMPTS * 2))


def shortfall(model: OverTime, found: Detection) -> str | None:
    """Why `detect_within` is not met, and what could be."""
    stream = model.schedule
    if stream.detect_within is None:
        return None
    if found.p99 <= units.samples(stream.detect_within, stream.sample_rate) * (1 + 1e-9):
        return None
    if found.caught < 1:
        return (
            f"stream.detect_within ({stream.detect_within}) cannot be met: only {found.caught:.0%} "
            "of faults of that size are caught at all; state a larger fault, or allow more false "
            "alarms"
        )
    could = units.spoken(found.p99 / stream.sample_rate)
    at = f"at {stream.budget} false alarms" if stream.between else "at this threshold"
    state = ", state the noise's autocorrelation" if len(model.rhos) > 1 else ""
    state += ", log more units for longer" * isinstance(model, OnLogs)
    return (
        f"stream.detect_within ({stream.detect_within}) cannot be met: {at}, 99% of faults can be "
        f"caught within {could} ({found.p99:.0f} samples); allow that long{state}, allow more "
        "false alarms, or sample faster"
    )


def _calibrated(
    setting: Setting, between: float, compile: Compile
) -> tuple[Setting, Estimate] | None:
    """The C must keep the budget by two standard errors, and by not much more."""
    model, room = setting.model, _SMOOTH_AIM if setting.filter.smooths else _COUNT_AIM
    if setting.filter.smooths and any(model.rhos) and not model.untimed.main.score.straight:
        room = _CURVED_AIM
    aim, kept = between * room, []
    for attempt in range(_ATTEMPTS):
        setting = setting.within(aim)
        found = false_alarms(model, compile(model.timed(setting.filter)), between * room)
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
            correction = min(between * room / sure, _LARGEST_CORRECTION)
            aim = max(aim, setting.between_false_alarms()) * correction ** (
                1 + attempt // _FUSSY_ATTEMPTS
            )
        else:
            aim *= max(between * room / found.mean, 1 / _LARGEST_CORRECTION)
    return min(kept)[2:] if kept else None
