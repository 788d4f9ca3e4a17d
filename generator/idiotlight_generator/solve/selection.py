"""`strategy = "auto"`: the simplest rule that is as good as the best."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from ..common.arrays import Floats, Mask
from ..common.errors import InputError
from ..model.folds import Blocks
from ..model.problem import Problem, pose
from ..model.rows import Rows, errors_of, values_of
from ..model.solution import Recipe
from ..spec.tables import Strategy, Tuning
from .strategies import solve

NEARLY_CHEAPEST = 1.01
"""A simpler rule is worth this much more cost."""
FEW_ROWS = 30
"""A class with fewer rows supports neither a curved boundary nor a model's figures."""
_ROWS = 60_000
"""Longer logs are thinned to about so many rows, which tell rules apart well enough."""
_ALL_SUBSETS = 4
"""Up to so many signals, every subset is tried."""
_UNMOVED, _PRICE_OF_BYSTANDER = 0.2, 1.25
"""A signal that logged faults move by less than so many sigmas must make the rule so many times
quicker. A few files always correlate a little by chance, and the field will not repeat that."""
_OVERSPENDING = 1.5
"""A rule that spends so many times its budget is charged, up to the worth of every fault."""


@dataclass(frozen=True)
class Selection:
    recipe: Recipe
    why: str


def recipes(problem: Problem, active: tuple[int, ...]) -> Iterator[Recipe]:
    labelled, stated = bool(problem.rows and problem.rows.labelled), problem.decision.tuning
    strategies: list[Strategy] = ["linear", "quadratic"] if len(active) > 1 else ["threshold"]
    if labelled and problem.rows and problem.rows.faults < FEW_ROWS:
        strategies = strategies[:1]
    if labelled and problem.decision.threshold is None:
        strategies.append("logistic")
    tunings: list[Tuning] = (
        ["model", "empirical"] if labelled and not stated else [default_tuning(problem)]
    )
    return (Recipe(strategy, active, tuning) for strategy in strategies for tuning in tunings)


def default_tuning(problem: Problem) -> Tuning:
    """Healthy logs may only raise a budget's threshold, so by default they get to."""
    healthy = problem.rows and not problem.rows.labelled and problem.decision.max_false_alarm
    return problem.decision.tuning or ("empirical" if healthy else "model")


def named(problem: Problem, recipe: Recipe) -> str:
    sensors = ", ".join(problem.signals[i].name for i in recipe.active)
    tuned = ", tuned on the rows" if recipe.tuning == "empirical" else ""
    return f"{recipe.strategy} on {sensors}{tuned}"


def select(problem: Problem, blocks: Blocks | None) -> Selection:
    strategy, everything = problem.decision.strategy, tuple(range(len(problem.signals)))
    if strategy != "auto":
        return Selection(Recipe(strategy, everything, default_tuning(problem)), "")
    if (
        blocks
        and blocks.rows.labelled
        and (problem.stakes or not problem.samples_between_false_alarms)
    ):
        # A log with a handful of faults has none to hold out, and is judged by its fit.
        with suppress(InputError):
            return _by_validation(problem, blocks)

    bystanders = _bystanders(problem)

    def loss(recipe: Recipe) -> Floats:
        solution = solve(problem, recipe)
        false_alarm, miss = solution.boundary.rates(solution.normal, solution.fault)
        if stakes := problem.stakes:
            return np.array([stakes.expected(false_alarm, miss, problem.fees())])
        if problem.samples_between_false_alarms:
            # Over time, speed goes with the information in a sample, not with one sample's misses.
            price = _PRICE_OF_BYSTANDER ** int(bystanders[list(recipe.active)].sum())
            return np.array([price / max(solution.information, 1e-300)])
        return np.array([miss])

    losses = {recipe: float(total[0]) for recipe, total in _explore(problem, loss).items()}
    best = min(losses, key=lambda recipe: losses[recipe])
    near = losses[best] + (NEARLY_CHEAPEST - 1) * abs(losses[best])
    chosen = min((r for r in losses if losses[r] <= near), key=lambda r: (r.complexity, losses[r]))
    if chosen == best:
        return Selection(
            chosen, "no simpler one-stage rule comes within 1% of it" if len(losses) > 1 else ""
        )
    excess = (losses[chosen] - losses[best]) / (abs(losses[best]) or 1)
    return Selection(
        chosen,
        f"it is the simplest rule within 1% of the best: {excess:.2%} behind "
        f"{named(problem, best)}",
    )


def _bystanders(problem: Problem) -> Mask:
    """The signals that the logged faults do not move."""
    normal, fault = problem.normal, problem.fault
    moves = np.abs([fault.mean - normal.mean, fault.sigma - normal.sigma]).max(axis=0)
    return np.asarray(
        (moves < _UNMOVED * normal.sigma) & bool(problem.rows and problem.rows.labelled)
    )


def _explore(problem: Problem, loss: Callable[[Recipe], Floats]) -> dict[Recipe, Floats]:
    """Every subset of a few sensors. Of many: all pairs, then the best subset grown one by one."""
    everything = tuple(range(len(problem.signals)))
    losses: dict[Recipe, Floats] = {}
    subsets: list[tuple[int, ...]] = []
    for size in range(1, len(everything) + 1):
        if size <= 2 or len(everything) <= _ALL_SUBSETS:
            subsets = list(combinations(everything, size))
        else:
            tried = [r for r in losses if r.active in subsets]
            stem = min(tried, key=lambda r: losses[r].sum()).active if tried else subsets[0]
            subsets = [tuple(sorted((*stem, i))) for i in everything if i not in stem]
        for recipe in (recipe for active in subsets for recipe in recipes(problem, active)):
            # A subset may contradict a stated fault_side by itself; the whole set may not.
            with suppress(*([InputError] if size < len(everything) else [])):
                losses[recipe] = loss(recipe)
    return losses


def row_weights(problem: Problem, rows: Rows) -> tuple[float, float]:
    """What one false alarm and one miss in the logs add to the expected cost."""
    stakes = problem.stakes
    weights = (stakes.false_alarm_weight, stakes.miss_weight) if stakes else (0.0, 1.0)
    return weights[0] / rows.normals, weights[1] / rows.faults


def within_one_error[T](losses: dict[T, Floats]) -> tuple[T, list[T]]:
    """The best by its losses on each block, and all that trail it by no more than chance."""
    best = min(losses, key=lambda key: losses[key].sum())
    gaps = {key: loss - losses[best] for key, loss in losses.items()}
    return best, [
        key for key, gap in gaps.items() if gap.sum() <= gap.std(ddof=1) * len(gap) ** 0.5
    ]


def _by_validation(problem: Problem, blocks: Blocks) -> Selection:
    rows = blocks.rows.sampled(_ROWS)
    sampled = replace(blocks, rows=rows)
    # Sampling changes the classes' shares, so each fold keeps the prior of the whole log.
    folds = {
        fold: replace(pose(problem, sampled.without(fold)), prior=problem.prior)
        for fold in blocks.folds
    }
    readings = [values_of(problem.signals, piece.codes) for piece in rows.pieces]
    weights = row_weights(problem, rows)

    def loss(recipe: Recipe) -> Floats:
        solutions = {fold: solve(posed, recipe) for fold, posed in folds.items()}
        errors = np.array(
            [
                errors_of(solutions[fold].alarms(values), piece)
                for piece, values, fold in zip(rows.pieces, readings, blocks.fold, strict=True)
            ]
        )
        spent = errors[:, 0] / (len(rows) - rows.faults)
        over = max(spent.sum() / problem.budget - _OVERSPENDING, 0) if problem.budget else 0
        return np.asarray(errors @ weights + min(over, 1) / len(errors))

    losses = _explore(problem, loss)
    best, near = within_one_error(losses)
    chosen = min(near, key=lambda recipe: (recipe.complexity, losses[recipe].sum()))
    held = f"held out by {blocks.method}"
    if chosen == best:
        return Selection(chosen, f"it is the best of {len(losses)} rules, {held}")
    return Selection(
        chosen,
        f"it is the simplest of {len(losses)} rules within one standard error of the "
        f"best ({named(problem, best)}), {held}",
    )
