"""Every strategy on one spec."""

import math

from idiotlight_generator.common.errors import GoalError, InputError
from idiotlight_generator.common.parallel import in_parallel
from idiotlight_generator.model.logged import load_logs
from idiotlight_generator.model.rows import Progress
from idiotlight_generator.spec import Spec, blaming
from idiotlight_generator.spec.alarm import MAIN_RULE
from idiotlight_generator.spec.checks import need

from ..results import Solved
from .figures import figures
from .making import make


def compared(spec: Spec, progress: Progress) -> list[Solved]:
    with blaming(spec.path):
        need(
            not spec.rule,
            "[[rule]] has no strategies to compare; name a second spec to compare it with",
        )
        logged = load_logs(spec, progress)
    spec = logged.spec if logged else spec
    use = spec.decision.use or [sensor.name for sensor in spec.sensor]
    trials = [("linear", use), ("quadratic", use)] if len(use) > 1 else []
    if len(use) > 1 and spec.decision.cost and spec.decision.tuning != "empirical":
        trials.append(("triage", use))
    if spec.learns_fault and spec.decision.threshold is None:
        trials.append(("logistic", use))
    trials += [("threshold", [name]) for name in use]

    def attempt(trial: tuple[str, list[str]]) -> Solved | InputError | GoalError:
        other = spec.with_decision(strategy=trial[0], use=trial[1])
        own = logged and logged.only(other, [spec.used.index(i) for i in other.used])
        try:
            return figures(make(other, logged=own), brief=True).rules[0].checks[MAIN_RULE]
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
