"""Every strategy on one spec."""

import math

from idiotlight_generator.common.errors import GoalError, InputError
from idiotlight_generator.common.parallel import in_parallel
from idiotlight_generator.model.problem import load_blocks
from idiotlight_generator.model.rows import Progress
from idiotlight_generator.spec import Spec, blaming
from idiotlight_generator.spec.checks import need

from ..results import Solved
from .making import make_one
from .solving import solved


def compared(spec: Spec, progress: Progress) -> list[Solved]:
    with blaming(spec.path):
        need(
            not spec.rule,
            "[[rule]] has no strategies to compare; name a second spec to compare it with",
        )
        blocks = load_blocks(spec, progress)
    use = spec.decision.use or [sensor.name for sensor in spec.sensor]
    trials = [("linear", use), ("quadratic", use)] * (len(use) > 1)
    if len(use) > 1 and spec.decision.cost and spec.decision.tuning != "empirical":
        trials.append(("triage", use))
    if blocks and blocks.rows.labelled and spec.decision.threshold is None:
        trials.append(("logistic", use))
    trials += [("threshold", [name]) for name in use]

    def attempt(trial: tuple[str, list[str]]) -> Solved | InputError | GoalError:
        other = spec.with_decision(strategy=trial[0], use=trial[1])
        own = blocks.only([spec.used.index(i) for i in other.used]) if blocks else None
        try:
            return solved(make_one(other, blocks=own), brief=True)
        except (InputError, GoalError) as error:
            return error

    progress("comparing", 0, 0)
    attempts = list(in_parallel(attempt, trials))
    # One sensor by itself may be useless or contradict the spec. All of them together may not.
    if isinstance(attempts[0], InputError) or not any(isinstance(a, Solved) for a in attempts):
        raise next(a for a in attempts if not isinstance(a, Solved))
    results = sorted((a for a in attempts if isinstance(a, Solved)), key=_merit)
    for (strategy, names), failed in zip(trials, attempts, strict=True):
        if not isinstance(failed, Solved):
            results[0].notes.append(f"Left out, {strategy} on {', '.join(names)}: {failed}")
    return results


def _merit(result: Solved) -> float:
    cost = result.logs.counts.cost if result.logs else result.optimum.cost
    delay = result.stream.samples_to_detect if result.stream else None
    return next(
        (figure for figure in (cost, delay, result.shipped.p_miss) if figure is not None), math.inf
    )
