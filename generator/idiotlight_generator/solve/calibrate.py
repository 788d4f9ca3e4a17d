"""Chooses the filter, and corrects its setting against what the compiled C measures."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from ..common.errors import GoalError
from ..model.design import Design
from ..model.timing import Filter
from ..spec import units
from ..theory.chain import UNMEASURABLE
from .over_time import StreamModel
from .search import Setting, at_cost_threshold, fastest, filter_budget, kinds_allowed

NEARLY_FASTEST = 1.05


@dataclass(frozen=True)
class Estimate:
    mean: float
    error: float
    """One standard error, as a share of the mean."""
    method: str


@dataclass(frozen=True)
class Delay:
    mean: float
    p99: float


@dataclass(frozen=True)
class Figures:
    filter: Filter
    between: Estimate
    delay: Delay


class Runner(Protocol):
    """Compiles a design that has a filter, and runs it on synthetic noise."""

    def false_alarms(self, model: StreamModel, design: Design, goal: float = 0) -> Estimate:
        """Samples between the filter's own false alarms; those of the limits are left out.

        The measurement may be rough if it is plainly far from the goal.
        """

    def simulated(self, model: StreamModel, design: Design, expected: float) -> Estimate | None:
        """Samples between false alarms of any cause, if they are frequent enough to count."""

    def delay(self, model: StreamModel, design: Design) -> Delay: ...


@dataclass(frozen=True, eq=False)
class Choice:
    design: Design
    figures: Figures
    options: list[Figures]
    setting: Setting | None = None
    settings: Sequence[Setting] = ()
    """With a budget: the chosen filter's setting, and those of all the options."""


def measured(
    model: StreamModel, design: Design, runner: Runner, own: Estimate | None = None
) -> Figures:
    assert design.timing
    own = own or runner.false_alarms(model, design)
    mean = 1 / (1 / own.mean + model.limit_rate(design.timing.filter))
    between = Estimate(mean, own.error * mean / own.mean, own.method)
    if mean < 0.95 * own.mean:
        # Where a limit and the filter trip on the same readings, their sum counts those twice.
        bound = Estimate(mean, max(between.error, 1e-3), "a bound: filter and limits summed")
        between = runner.simulated(model, design, mean) or bound
    return Figures(design.timing.filter, between, runner.delay(model, design))


def choose_filter(model: StreamModel, runner: Runner) -> Choice:
    budget, allowed = (
        model.design.problem.samples_between_false_alarms,
        model.given("detect_within"),
    )
    if not budget:
        design = model.timed(at_cost_threshold(model))
        figures = measured(model, design, runner)
        return Choice(design, figures, [figures])
    between = filter_budget(model, budget)
    settings = [fastest(model, kind, between) for kind in kinds_allowed(model)]
    settings = [s for s in settings if model.takes_hysteresis(s.filter)] or settings
    options = {
        setting: Figures(
            setting.filter,
            Estimate(1 / (1 / mean + model.limit_rate(setting.filter)), 0.0, "Markov chain"),
            runner.delay(model, model.timed(setting.filter)),
        )
        for setting in settings
        if (mean := setting.between_false_alarms()) >= between
    }
    while options:
        timely = [s for s in options if options[s].delay.p99 <= (allowed or math.inf)]
        timely = timely or [min(options, key=lambda s: options[s].delay.p99)]
        quickest = min(options[s].delay.mean for s in timely)
        first = next(s for s in timely if options[s].delay.mean <= NEARLY_FASTEST * quickest)
        if kept := _calibrated(first, between, lambda d: runner.false_alarms(model, d, between)):
            design = model.timed(kept[0].filter)
            options[first] = measured(model, design, runner, kept[1])
            return Choice(design, options[first], list(options.values()), kept[0], list(options))
        del options[first]
    raise GoalError(
        "no setting of the filter keeps stream.false_alarms: readings that must alarm, at the end "
        "of the range, past the corner or on triage's first sensor, come too often; allow more "
        "false alarms, or leave filter and on_delay to the solver"
    )


def shortfall(model: StreamModel, delay: Delay) -> str | None:
    """Why `detect_within` is not met, and what could be."""
    stream = model.stream
    if stream.detect_within is None:
        return None
    if delay.p99 <= units.samples(stream.detect_within, stream.sample_rate) * (1 + 1e-9):
        return None
    could = units.spoken(delay.p99 / stream.sample_rate)
    at = f"at {stream.false_alarms} false alarms" if stream.false_alarms else "at this threshold"
    return (
        f"stream.detect_within ({stream.detect_within}) cannot be met: {at}, 99% of faults can be "
        f"caught within {could} ({delay.p99:.0f} samples); allow that long, allow more "
        "false alarms, or sample faster"
    )


def _calibrated(
    setting: Setting, between: float, measure: Callable[[Design], Estimate]
) -> tuple[Setting, Estimate] | None:
    """The C must keep the budget by two standard errors, and by not much more."""
    margin = 1.2 if setting.filter.accumulates else 1.01
    aim, kept = between * margin, []
    for attempt in range(8):
        setting = setting.within(aim, 0.04 if setting.filter.accumulates else 0.005)
        found = measure(setting.model.timed(setting.filter))
        if found.error and found.mean > UNMEASURABLE:
            break
        sure = found.mean * math.exp(-2 * found.error)
        if sure >= between:
            kept.append((found.mean, attempt, setting, found))
        if kept and (between <= sure <= 1.5 * between or attempt >= 3):
            return min(kept)[2:]
        correction = min(
            max(between * margin / (sure if sure < between else found.mean), 1e-3), 1e3
        )
        aim = (
            max(aim, setting.between_false_alarms()) * correction ** (1 + attempt // 3)
            if correction > 1
            else aim * correction
        )
    return min(kept)[2:] if kept else None
