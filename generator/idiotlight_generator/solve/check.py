"""From a problem to a finished check: the order in which the searches run."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache, cached_property

from ..model.answers import Level
from ..model.design import Design
from ..model.folds import Blocks
from ..model.noise import Noise, noise_of
from ..model.problem import Problem
from ..model.rows import Progress, silent
from ..model.solution import Recipe
from ..spec import units
from . import log_filters
from .budgets import within_budget
from .calibrate import Choice, choose_filter, shortfall
from .counts import replay
from .delays import Detection
from .on_logs import OnLogs
from .over_time import UNKNOWN_NOISE, OverTime
from .run_lengths import delay
from .runner import Runner
from .search import fastest, filter_budget, kinds_allowed
from .selection import FEW_ROWS, select
from .sensor_faults import Nuisance, nuisance, refuse_hasty_stuck

_CERTAIN = 1 - 1e-9
_LEAST_LEAD = 3
"""A light is useless unless it catches a fault so many times sooner than it errs."""
_NEVER = 1e9
"""Samples."""
_RARER_ON_FAULT = 10
"""A rule is broken if it fires so many times less often on the fault than on healthy readings."""
_LEAST_CAUGHT = 0.5
"""Of the logged faults, under a budget."""
_COSTLY_RATIO, _COSTLY_GAP = 1.2, 0.01
"""An error rate this far above the optimum's is worth a word."""


@dataclass(frozen=True, eq=False)
class SolvedCheck[R: Runner]:
    compiled: R
    compile: Callable[[Design], R]
    why: str
    blocks: Blocks | None
    noise: list[Noise]
    notes: list[str] = field(default_factory=list)
    model: OverTime | None = None
    choice: Choice | None = None
    """For a filter that was solved on the model."""
    outline: log_filters.Outline | None = None
    """For a filter that was chosen on labelled logs."""
    unproven: bool = False
    """Whether the healthy logs are too short to show that the budget is kept."""
    late: str | None = None
    """Why `detect_within` or the budget is not met, if one is not."""

    @property
    def design(self) -> Design:
        return self.compiled.design

    @property
    def problem(self) -> Problem:
        return self.design.problem

    @property
    def recipe(self) -> Recipe:
        return self.design.solution.recipe

    @property
    def rho(self) -> float:
        """The noise's lag-1 correlation that the false-alarm figure is for."""
        return (
            self.choice.figures.between.rho
            if self.choice
            else self.model.rhos[0]
            if self.model
            else 0.0
        )

    def with_delay(self, delay: Detection) -> SolvedCheck[R]:
        """With a truer measure of its delay, by which `detect_within` is judged again."""
        assert self.choice and self.model
        choice = replace(self.choice, figures=replace(self.choice.figures, delay=delay))
        return replace(self, choice=choice, late=shortfall(self.model, delay) or self.late)

    @cached_property
    def nuisance(self) -> Nuisance:
        logged = None
        if self.blocks and (
            self.model or any(sensor.stated.valid for sensor in self.design.sensors)
        ):
            counts = replay(self.compiled, self.blocks.files.pieces)
            logged = counts.sensor_fault_onsets, counts.normal * self.blocks.hold
        return nuisance(self.compiled, self.model, logged)

    @property
    def shortfall(self) -> str | None:
        """Which of the spec's own goals is not met."""
        return self.nuisance.refusal or self.late

    @property
    def defect(self) -> str | None:
        """Why this alarm is not worth building, if it is not."""
        solution, problem, limited = self.design.solution, self.problem, self.design.limit
        figures = self.choice and self.choice.figures
        if self.outline or self.nuisance.refusal:
            return None
        if figures and problem.samples_between_false_alarms:
            useless = (
                figures.delay.mean * _LEAST_LEAD > figures.between.mean
                or figures.delay.mean > _NEVER
            )
            return (
                "the filter would catch a fault hardly sooner than it gives a false alarm"
                if useless
                else None
            )
        if figures and figures.delay.mean > _NEVER and figures.filter.memory(0) > 2:
            return "the filter can never fire in practice: it is too long for this fault"
        false_alarm, miss = solution.optimum_rates
        if (sweep := solution.sweep) and self.blocks and self.blocks.rows.labelled:
            best = sweep.best(problem.stakes, problem.budget)
            false_alarm, miss = sweep.p_false_alarm[best], sweep.p_miss[best]
        if problem.decision.threshold is None:
            if false_alarm > _CERTAIN:
                return "the rule must always fire: at these stakes, no reading is reassuring enough"
            if miss > _CERTAIN and not limited:
                return "the rule can never fire: at these stakes, no reading is evidence enough"
        normal, fault = (outcomes.of(Level.ALARM) for outcomes in self.compiled.outcomes)
        if fault < max(normal / _RARER_ON_FAULT, 1 - _CERTAIN) and not limited:
            return (
                f"the rule can never fire on the fault (it catches {fault:.2g} of faulty "
                "readings): its region lies past the fault, outside the valid readings or between "
                "two codes"
            )
        return None


def solve_check[R: Runner](
    problem: Problem,
    blocks: Blocks | None,
    compile: Callable[[Design], R],
    progress: Progress = silent,
) -> SolvedCheck[R]:
    check = _one_reading(problem, cache(compile), blocks)
    if not problem.schedule:
        return check
    progress("choosing the filter", 0, 0)
    model = _over_time(check, problem.schedule.autocorrelation)
    if not blocks:
        refuse_hasty_stuck(model)
    elif blocks.rows.labelled and problem.stakes and not problem.samples_between_false_alarms:
        return _filter_from_logs(check, model, blocks)
    return _filter_from_model(check, model)


def _one_reading[R: Runner](
    problem: Problem, compile: Callable[[Design], R], blocks: Blocks | None
) -> SolvedCheck[R]:
    noise, notes = [], []
    if blocks:
        noise = noise_of(problem)
        if blocks.rows.labelled and blocks.rows.faults < FEW_ROWS:
            notes.append(
                f"The logs have only {blocks.rows.faults} fault rows, which is too few to fit or "
                "judge a rule on. Log more faults, or fit the healthy rows and state the fault."
            )
    selection = select(problem, blocks)
    design = within_budget(problem, selection.recipe, compile, blocks.files if blocks else None)
    notes += _surprises(design)
    if design.solution.recipe != selection.recipe:
        notes.append("The model's threshold broke the budget on the logs, so the rows set it.")
    return SolvedCheck(compile(design), compile, selection.why, blocks, noise, notes)


def _surprises(design: Design) -> Iterator[str]:
    """Where a guard gives something that the user would not expect from the optimum."""
    solution = design.solution
    if solution.lone_side and design.problem.decision.threshold is None and design.problem.stakes:
        own, best = solution.boundary.rates(solution.normal, solution.fault), solution.optimum_rates
        if own[0] > _COSTLY_RATIO * best[0] + _COSTLY_GAP:
            yield (
                "The light stays on past the fault, which costs much here. If readings beyond the "
                'fault are really healthy, set fault_side = "any".'
            )
    if any(
        design.first_to_read(guard.sensor) is not design.stages[0]
        for guard in design.guards
        if guard.limit
    ):
        yield (
            "A limit on a later sensor acts only when that sensor is read. The figures are for "
            "firmware that reads it only when it is asked for."
        )


def _over_time[R: Runner](check: SolvedCheck[R], stated: float | None) -> OverTime:
    """`stated` is the spec's autocorrelation."""
    if not check.blocks:
        return OverTime(check.design, UNKNOWN_NOISE if stated is None else (stated,))
    lag_one = max(check.noise[i].lag_one for i in check.recipe.active)
    return OnLogs(check.design, (lag_one if stated is None else stated,), files=check.blocks.files)


def _filter_from_logs[R: Runner](
    check: SolvedCheck[R], model: OverTime, blocks: Blocks
) -> SolvedCheck[R]:
    outline = log_filters.choose_outline(model, check.compile, blocks)
    timing = log_filters.tuned(model, check.compile, outline, blocks.files.pieces)
    compiled = check.compile(model.with_timing(timing))
    # A few logged events cannot show a 99th percentile, so the fault is added at many places.
    late = shortfall(model, delay(model, compiled)) if model.schedule.detect_within else None
    return replace(check, compiled=compiled, model=model, outline=outline, late=late)


def _filter_from_model[R: Runner](check: SolvedCheck[R], model: OverTime) -> SolvedCheck[R]:
    choice, budget = choose_filter(model, check.compile), model.problem.samples_between_false_alarms
    late, unproven = shortfall(model, choice.figures.delay), False
    if len(model.rhos) > 1:
        check.notes.append(_worth_of_knowing(model, choice))
    if (
        choice.setting
        and budget
        and choice.figures.between.mean < budget
        and isinstance(model, OnLogs)
    ):
        every = units.spoken(choice.figures.between.mean / model.schedule.sample_rate)
        if unproven := choice.setting.between_false_alarms() >= budget:
            check.notes.append(
                "The false-alarm budget is not proven: the logs are too short or too few. If "
                "equipment in the field varies more than they show, a false alarm could come "
                f"every {every}. Log for longer, or more units."
            )
        else:
            late = (
                f"stream.false_alarms ({model.schedule.budget}) cannot be kept: the healthy "
                f"logs come so near the fault that a false alarm would come about every {every}; "
                + model.remedy()
            )
    compiled = check.compile(model.timed(choice.figures.filter))
    late = late or (_blindness(check, compiled) if budget else None)
    return replace(
        check, compiled=compiled, model=model, choice=choice, unproven=unproven, late=late
    )


def _blindness[R: Runner](check: SolvedCheck[R], compiled: Runner) -> str | None:
    """An alarm that was learned from logged faults must at least catch those."""
    if not (check.blocks and check.blocks.rows.labelled) or check.problem.stated_fault:
        return None
    counts = replay(compiled, check.blocks.files.pieces)
    if counts.events_detected >= _LEAST_CAUGHT * counts.events:
        return None
    return (
        f"within stream.false_alarms, the light catches only {counts.events_detected} of the "
        f"{counts.events} logged faults; if they are of several kinds, give each kind a [[rule]] "
        "of its own with labels, or else allow more false alarms"
    )


def _worth_of_knowing(model: OverTime, choice: Choice) -> str:
    white, budget = OverTime(model.untimed, (0.0,)), model.problem.samples_between_false_alarms
    filters = [choice.figures.filter]
    if budget:
        filters = [
            fastest(white, kind, filter_budget(white, budget)).filter
            for kind in kinds_allowed(white)
        ]
    now, then = (
        units.spoken(samples / model.schedule.sample_rate)
        for samples in (
            choice.figures.delay.mean,
            min(*map(white.to_detect, filters), choice.figures.delay.mean),
        )
    )
    gain = "no sooner" if now == then else f"in about {then} instead of {now}"
    return (
        "The spec does not say how much each sample's noise follows the one before, so these "
        f"figures are the worst for any correlation from 0 to {model.rhos[-1]:g}. If the samples "
        f"are independent, state stream.autocorrelation = 0: a fault is then caught {gain}."
    )
