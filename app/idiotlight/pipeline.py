"""From a spec to a compiled alarm: the order in which the generator's stages and searches run."""

import math
from dataclasses import dataclass, field, replace

from idiotlight_generator.budgets import quiet_on_logs, within_budget
from idiotlight_generator.errors import GoalError
from idiotlight_generator.learn import filters
from idiotlight_generator.learn.folds import Blocks
from idiotlight_generator.learn.noise import Noise, noise_of, refuse_short_stuck_time, widened
from idiotlight_generator.learn.selection import select
from idiotlight_generator.problem import Problem, load_blocks, pose
from idiotlight_generator.rows import Progress, Rows, silent
from idiotlight_generator.signals import Level
from idiotlight_generator.solution import Recipe
from idiotlight_generator.spec import Spec, blaming
from idiotlight_generator.stream.calibrate import Choice, choose_filter, measured, shortfall
from idiotlight_generator.stream.model import StreamModel
from idiotlight_generator.stream.search import Setting
from idiotlight_sim.compiled import Compiled
from idiotlight_sim.firmware import Op
from idiotlight_sim.replay import count, replay
from idiotlight_sim.run_lengths import RunLengths

_CERTAIN = 1 - 1e-9


@dataclass(frozen=True, eq=False)
class Alarm:
    compiled: Compiled
    why: str
    blocks: Blocks | None
    noise: list[Noise]
    model: StreamModel | None = None
    choice: Choice | None = None
    """For a filter that was solved on the model."""
    shape: filters.Shape | None = None
    """For a filter that was chosen on labelled logs."""
    notes: list[str] = field(default_factory=list)
    contradicted: bool = False
    """Whether the healthy logs gave far more false alarms than the stream model."""

    @property
    def problem(self) -> Problem:
        return self.compiled.design.problem

    @property
    def spec(self) -> Spec:
        return self.problem.spec

    @property
    def recipe(self) -> Recipe:
        return self.compiled.design.solution.recipe

    @property
    def defect(self) -> str | None:
        """Why this alarm is not worth building, if it is not."""
        solution = self.compiled.design.solution
        if self.choice and self.problem.samples_between_false_alarms:
            never = self.choice.figures.delay.mean * 3 > self.choice.figures.between.mean
            return (
                "the filter would catch a fault hardly sooner than it gives a false alarm"
                if never
                else None
            )
        if self.shape:
            return None
        false_alarm, miss = solution.optimum_rates
        if solution.sweep and self.blocks and self.blocks.rows.labelled:
            best = solution.sweep.best(self.problem.stakes, self.problem.budget)
            false_alarm, miss = solution.sweep.p_false_alarm[best], solution.sweep.p_miss[best]
        fixed = self.spec.decision.threshold is not None
        if false_alarm > _CERTAIN and not fixed:
            return (
                "the rule must always fire: at these stakes, no reading is worth staying quiet for"
            )
        limited = self.compiled.design.main.guards.limit
        if miss > _CERTAIN and not (fixed or limited):
            return "the rule can never fire: at these stakes, no reading is evidence enough"
        if not self.blocks and self.compiled.outcomes[1].of(Level.ALARM) < 1 - _CERTAIN:
            return "the rule can never fire: its threshold lies outside the valid readings"
        return None

    @property
    def shortfall(self) -> str | None:
        return shortfall(self.model, self.choice.figures) if self.model and self.choice else None


def make(spec: Spec, progress: Progress = silent, blocks: Blocks | None = None) -> Alarm:
    with blaming(spec.path):
        alarm = _solved(spec, blocks or load_blocks(spec, progress), progress)
        if spec.stream:
            progress("choosing the filter", 0, 0)
            model = StreamModel(alarm.compiled.design, _autocorrelation(alarm))
            alarm, blocks = replace(alarm, model=model), alarm.blocks
            if blocks and blocks.rows.labelled and not alarm.problem.samples_between_false_alarms:
                alarm = _filter_from_logs(alarm, model, blocks)
            else:
                alarm = _filter_from_model(alarm, model)
        # Planning and rendering can still find fault with the spec.
        _ = alarm.compiled.headers
        return alarm


def _solved(spec: Spec, blocks: Blocks | None, progress: Progress) -> Alarm:
    progress("solving", 0, 0)
    problem, noise, notes = pose(spec, blocks.rows if blocks else None), [], []
    if blocks:
        noise = noise_of(problem)
        refuse_short_stuck_time(problem, blocks.files)
        if problem.budget and not blocks.rows.labelled:
            before, problem = problem.normal.sigma, widened(problem, noise)
            if (factor := max(problem.normal.sigma / before)) > 1:
                notes.append(
                    f"The noise is taken as {factor:.2f} times wider than fitted, "
                    "to cover the logs' tails."
                )
    selection = select(problem, blocks)
    alarm = Alarm(stateless(problem, selection.recipe), selection.why, blocks, noise, notes=notes)
    if alarm.recipe != selection.recipe:
        notes.append("The model's threshold broke the budget on the logs, so the rows set it.")
    return alarm


def stateless(problem: Problem, recipe: Recipe) -> Compiled:
    def modelled(compiled: Compiled) -> float:
        return compiled.outcomes[0].of(Level.ALARM) + 2 * compiled.outcomes[0].error

    def logged(compiled: Compiled) -> int:
        pieces = problem.rows.pieces if problem.rows else ()
        return sum(
            count(compiled.host.run(Op.DECIDE, p.codes), p.fault).false_alarms for p in pieces
        )

    return within_budget(problem, recipe, Compiled, modelled, logged)


def refitted(alarm: Alarm, rows: Rows) -> Compiled:
    """The same recipe on other rows, before any filter."""
    return stateless(pose(alarm.spec, rows), alarm.recipe)


def _autocorrelation(alarm: Alarm) -> float:
    assert alarm.spec.stream
    if (stated := alarm.spec.stream.autocorrelation) is not None:
        return stated
    if not alarm.noise:
        alarm.notes.append(
            "Samples are taken as independent (autocorrelation 0). Real noise often has 0.8 or "
            "more, and then false alarms are far more frequent: set stream.autocorrelation."
        )
        return 0.0
    read = [alarm.noise[i] for i in alarm.recipe.active]
    lag_one, memory = max(each.lag_one for each in read), max(each.memory for each in read)
    if not alarm.problem.samples_between_false_alarms or memory == lag_one:
        return lag_one
    alarm.notes.append(
        f"The logs' lag-1 correlation is {lag_one:.2f}; {memory:.3f} is used, to cover their slow wander too."
    )
    return memory


def _filter_from_logs(alarm: Alarm, model: StreamModel, blocks: Blocks) -> Alarm:
    folds = {
        f: StreamModel(refitted(alarm, blocks.without(f)).design, model.rho) for f in blocks.folds
    }
    shape = filters.choose_shape(blocks, folds)
    return replace(
        alarm, compiled=Compiled(filters.tuned(model, shape, blocks.files.pieces)), shape=shape
    )


def _filter_from_model(alarm: Alarm, model: StreamModel) -> Alarm:
    runner = RunLengths()
    choice, between = choose_filter(model, runner), alarm.problem.samples_between_false_alarms
    if alarm.blocks and between and choice.setting:
        files = alarm.blocks.files

        def onsets(setting: Setting) -> int:
            return replay(
                runner.compiled(model.timed(setting.filter)).host, files.pieces
            ).false_onsets

        expected, seen = (len(files) - files.faults) / between, onsets(choice.setting)
        if seen > expected:
            setting = quiet_on_logs(choice.setting, onsets, int(expected))
            design = model.timed(setting.filter)
            figures = measured(model, design, runner)
            options = [figures if option is choice.figures else option for option in choice.options]
            choice = Choice(design, figures, options, setting, choice.settings)
            alarm.notes.append(
                f"The model's setting gave {seen} false alarms on the healthy rows, where the "
                f"budget allows {int(expected)}; it was tightened until they agree."
            )
            alarm = replace(alarm, contradicted=seen > expected + 3 * math.sqrt(expected))
            if figures.delay.mean > max(between, len(files)):
                raise GoalError(
                    "the healthy logs wander as far as the stated fault, so no setting both keeps "
                    "stream.false_alarms and catches it; state a larger fault, or allow more"
                )
    return replace(alarm, compiled=runner.compiled(choice.design), choice=choice)
