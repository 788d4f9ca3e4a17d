"""From a spec to a compiled alarm: the order in which the generator's stages and searches run."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from idiotlight_generator.model.answers import Level
from idiotlight_generator.model.design import Design
from idiotlight_generator.model.folds import Blocks
from idiotlight_generator.model.noise import Noise, noise_of, widened
from idiotlight_generator.model.problem import Problem, load_blocks, pose
from idiotlight_generator.model.rows import Progress, Rows, errors_of, silent
from idiotlight_generator.solve import log_filters as filters
from idiotlight_generator.solve.budgets import quiet_on_logs, within_budget
from idiotlight_generator.solve.calibrate import Choice, choose_filter, shortfall
from idiotlight_generator.solve.over_time import StreamModel
from idiotlight_generator.solve.selection import FEW_ROWS, select
from idiotlight_generator.solve.sensor_faults import stuck_notes
from idiotlight_generator.solve.strategies import Recipe
from idiotlight_generator.spec import Spec, blaming
from idiotlight_sim.backends.calls import Op
from idiotlight_sim.compiled import Compiled
from idiotlight_sim.measure.replay import replay
from idiotlight_sim.measure.run_lengths import RunLengths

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
    """Whether the healthy logs contradict the stream model, or are too short to support it."""
    shortfall: str | None = None
    """Why `detect_within` is not met, if it is not."""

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
        design, problem = self.compiled.design, self.problem
        if self.choice and problem.samples_between_false_alarms:
            if self.choice.figures.delay.mean * 3 > self.choice.figures.between.mean:
                return "the filter would catch a fault hardly sooner than it gives a false alarm"
            return None
        if self.shape:
            return None
        if (
            self.choice
            and self.choice.figures.filter.kind != "none"
            and self.choice.figures.delay.mean > 1e9
        ):
            return "the filter can never fire in practice: it is too long for this fault"
        false_alarm, miss = design.solution.optimum_rates
        if (sweep := design.solution.sweep) and self.blocks and self.blocks.rows.labelled:
            best = sweep.best(problem.stakes, problem.budget)
            false_alarm, miss = sweep.p_false_alarm[best], sweep.p_miss[best]
        if self.spec.decision.threshold is None:
            if false_alarm > _CERTAIN:
                return "the rule must always fire: at these stakes, no reading is reassuring enough"
            if miss > _CERTAIN and not design.main.guards.limit:
                return "the rule can never fire: at these stakes, no reading is evidence enough"
        normal, fault = (outcomes.of(Level.ALARM) for outcomes in self.compiled.outcomes)
        if fault < max(normal / 10, 1 - _CERTAIN) and not design.main.guards.limit:
            return (
                f"the rule can never fire on the fault (it catches {fault:.2g} of faulty "
                "readings): its region lies past the fault, outside the valid readings or between "
                "two codes"
            )
        return None


def make(spec: Spec, progress: Progress = silent, blocks: Blocks | None = None) -> Alarm:
    with blaming(spec.path):
        alarm = _solved(spec, blocks or load_blocks(spec, progress), progress)
        if spec.stream:
            progress("choosing the filter", 0, 0)
            glitchy = any(alarm.noise[i].glitches for i in alarm.recipe.active if alarm.noise)
            model = StreamModel(alarm.compiled.design, _autocorrelation(alarm), glitchy)
            alarm, blocks = replace(alarm, model=model), alarm.blocks
            alarm.notes.extend(stuck_notes(model, blocks.files if blocks else None))
            by_cost = alarm.problem.stakes and not alarm.problem.samples_between_false_alarms
            if blocks and blocks.rows.labelled and by_cost:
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
        if blocks.rows.labelled and blocks.rows.faults < FEW_ROWS:
            notes.append(
                f"The logs have only {blocks.rows.faults} fault rows, which is too few to fit or "
                "judge a rule on. Log more faults, or fit the healthy rows and state the fault."
            )
        if problem.budget and not blocks.rows.labelled:
            before, problem = problem.normal.sigma, widened(problem, noise)
            if (factor := max(problem.normal.sigma / before)) > 1:
                notes.append(
                    f"The noise is taken as {factor:.2f} times wider than fitted, "
                    "to cover the logs' tails."
                )
    selection = select(problem, blocks)
    alarm = Alarm(stateless(problem, selection.recipe), selection.why, blocks, noise, notes=notes)
    notes += _guard_notes(alarm.compiled.design)
    if alarm.recipe != selection.recipe:
        notes.append("The model's threshold broke the budget on the logs, so the rows set it.")
    return alarm


def _guard_notes(design: Design) -> Iterator[str]:
    """Where a guard gives something that the user would not expect from the optimum."""
    solution = design.solution
    if solution.lone_side and design.problem.spec.decision.threshold is None:
        own, best = solution.rule.rates(solution.normal, solution.fault), solution.optimum_rates
        if any(a > 1.2 * b + 0.01 for a, b in zip(own, best, strict=True)):
            yield (
                "The light stays on past the fault and off on the safe side, which costs much "
                'here. If readings beyond the fault are really healthy, set fault_side = "any".'
            )
    if design.screen and any(box[0].sensor for box in design.main.guards.limit):
        yield (
            "A limit on a later sensor acts only when that sensor is read. The figures are for "
            "firmware that reads it only when it is asked for."
        )


def stateless(problem: Problem, recipe: Recipe) -> Compiled:
    def modelled(compiled: Compiled) -> float:
        return compiled.outcomes[0].of(Level.ALARM) + 2 * compiled.outcomes[0].error

    def logged(compiled: Compiled) -> int:
        pieces = problem.rows.pieces if problem.rows else ()
        return sum(
            errors_of(compiled.host.run(Op.DECIDE, p.codes).alarm, p.fault)[0] for p in pieces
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
        f"The logs' lag-1 correlation is {lag_one:.2f}; {memory:.3f} is used, to cover their "
        "slow wander too."
    )
    return memory


def _filter_from_logs(alarm: Alarm, model: StreamModel, blocks: Blocks) -> Alarm:
    folds = {
        f: StreamModel(refitted(alarm, blocks.without(f)).design, model.rho) for f in blocks.folds
    }
    shape = filters.choose_shape(blocks, folds)
    design, runner = filters.tuned(model, shape, blocks.files.pieces), RunLengths()
    # A few logged events cannot show a 99th percentile, so a deadline is judged on the model.
    late = shortfall(model, runner.delay(model, design)) if model.given("detect_within") else None
    return replace(alarm, compiled=runner.compiled(design), shape=shape, shortfall=late)


def _filter_from_model(alarm: Alarm, model: StreamModel) -> Alarm:
    runner = RunLengths()
    choice, contradicted = choose_filter(model, runner), False
    if blocks := alarm.blocks:

        def onsets(design: Design) -> int:
            return replay(runner.compiled(design).host, blocks.files.pieces).false_onsets

        healthy, seen = len(blocks.files) - blocks.files.faults, onsets(choice.design)
        expected = healthy / choice.figures.between.mean
        contradicted = seen > 1.5 * expected + 3 * math.sqrt(expected)
        if (independent := healthy * (1 - model.rho) / (1 + abs(model.rho))) < FEW_ROWS * 2 / 3:
            contradicted = True
            alarm.notes.append(
                f"The healthy logs amount to about {independent:.0f} independent readings, which "
                "is too few to predict false alarms from; the budget may well be broken. Log "
                "for longer."
            )
        allowed = healthy // (alarm.problem.samples_between_false_alarms or 1)
        if choice.setting and seen > allowed:
            choice = quiet_on_logs(choice, runner, onsets, int(allowed), healthy)
            alarm.notes.append(
                f"The model's setting gave {seen} false alarms on the healthy rows, where the "
                f"budget allows {allowed:.0f}; it was tightened until they agree."
            )
    if choice.figures.filter.kind == "none" and model.stream.filter == "auto":
        alarm.notes.append(
            "With no filter, one glitch can trip the alarm. Where glitches occur, set "
            'stream.filter = "delay" or "cusum", which need two samples or more.'
        )
    return replace(
        alarm,
        compiled=runner.compiled(choice.design),
        choice=choice,
        contradicted=contradicted,
        shortfall=shortfall(model, choice.figures.delay),
    )
