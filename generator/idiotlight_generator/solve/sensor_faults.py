"""How often healthy equipment shows a sensor fault, and the settings that make it too often."""

import math
from dataclasses import dataclass

import numpy as np

from ..common.errors import InputError
from ..model.answers import Level
from ..model.design import Design
from ..model.guards import Guard
from ..model.regions import inside
from ..model.timers import MOST_PENALTY, PENALTY_PER_DROPOUT, restart_after
from ..spec import units
from ..theory.chain import LONGEST
from .guards import run_rate
from .over_time import OverTime
from .run_lengths import Estimate, simulated
from .runner import Runner

_INTOLERABLE, _INTOLERABLE_IN_STAYS = 1e4, 10
"""A stuck time is refused if healthy noise reaches it within so many samples or times itself."""
_BURST = MOST_PENALTY // PENALTY_PER_DROPOUT
"""So many invalid samples and one more are a sensor fault, if they come close together."""
_SCATTERINGS = math.comb(PENALTY_PER_DROPOUT + _BURST, _BURST)
"""About in how many ways they can."""


@dataclass(frozen=True)
class Nuisance:
    between: float
    """Samples between sensor faults on healthy equipment. With logs it is counted, or infinite."""
    refusal: str | None


def refuse_hasty_stuck(model: OverTime) -> None:
    """On the noise that the spec states."""
    signals, allowed = model.problem.signals, model.schedule.stuck
    for i, signal in enumerate(signals if allowed else ()):
        between = 1 / _stuck_rate(model, i)
        if between < max(_INTOLERABLE, _INTOLERABLE_IN_STAYS * allowed):
            raise InputError(
                f"stream.stuck is {allowed} samples, but {signal.name} stays on one code that long "
                "up to every "
                f"{units.spoken(between / model.schedule.sample_rate)} when healthy; its noise is "
                "too small for this check at that time"
            )


def _stuck_rate(model: OverTime, i: int) -> float:
    """At worst, each sample is centred on the code of the one before."""
    normal, allowed = model.problem.normal, model.schedule.stuck
    fresh = normal.sigma[i] * math.sqrt(2 * (1 - model.rhos[-1] ** 2))
    same = math.erf(model.problem.signals[i].step(normal.mean[i]) / 2 / fresh)
    return max(min(float(same**allowed), 1 / allowed), 1 / LONGEST) if allowed else 0.0


def nuisance(runner: Runner, model: OverTime | None, logged: tuple[int, float] | None) -> Nuisance:
    """`logged` is the count of sensor faults on the healthy logs, and of their samples."""
    design, problem = runner.design, runner.design.problem
    rates = {guard.sensor: _invalid_rate(design, guard, model) for guard in design.guards}
    if model:
        total = sum(rates.values()) + sum(_stuck_rate(model, i) for i in range(len(rates)))
        for guard in design.guards:
            count = guard.patience + model.schedule.confirm
            restart = restart_after(guard.patience, model.schedule.confirm)
            for (bound,) in guard.rail:
                total += run_rate(problem, bound, count, model.rhos, restart)
        guesses = (Estimate(1 / total, None, "", rho) for rho in model.rhos)
        found = filter(
            None, (simulated(model, runner, g, Level.SENSOR_FAULT) for g in guesses if not logged)
        )
        between = min((each.mean for each in found), default=min(1 / total, LONGEST))
    else:
        between = 1 / max(runner.outcomes[0].of(Level.SENSOR_FAULT), 1 / LONGEST)
    worst, refusal = max(rates, key=lambda sensor: rates[sensor]), _fault_left_out(design)
    chance = problem.decision.max_false_alarm
    budget = problem.samples_between_false_alarms or (1 / chance if chance else 0)
    # A Gaussian's tail is no ground for a refusal where there are logs that do not show it.
    shown = logged is None or logged[0] * budget > logged[1]
    if (
        not refusal
        and worst.stated.valid
        and shown
        and max(between, 1 / (len(rates) * rates[worst])) < budget
    ):
        refusal = (
            f"sensor.{worst.name}.valid is too close to normal: healthy equipment shows a sensor "
            f"fault every {between:.3g} samples, and the budget is one in {budget:.3g}; widen it"
        )
    if logged:
        between = logged[1] / logged[0] if logged[0] else math.inf
    return Nuisance(between, refusal)


def _invalid_rate(design: Design, guard: Guard, model: OverTime | None) -> float:
    sensor, problem, rate = guard.sensor, design.problem, 1 / LONGEST
    for (bound,) in guard.invalid:
        at_limit = inside(guard.limit, {sensor.name: np.array(bound.first, np.int32)})
        if sensor.lowest <= bound.first <= sensor.highest and not at_limit:
            chance = run_rate(problem, bound, 1, (0.0,))
            if model:
                in_a_row = run_rate(problem, bound, min(model.schedule.confirm, _BURST), model.rhos)
                chance = min(in_a_row + _SCATTERINGS * chance ** (_BURST + 1), chance)
            rate += chance
    return rate


def _fault_left_out(design: Design) -> str | None:
    for guard, mean in zip(design.guards, design.problem.fault.mean, strict=True):
        sensor, valid = guard.sensor, guard.sensor.stated.valid
        at_limit = inside(guard.limit, {sensor.name: sensor.code(mean)})
        if valid and not valid[0] <= mean <= valid[1] and not at_limit:
            return (
                f"sensor.{sensor.name}.valid leaves out the fault: at {sensor.show(mean)} the "
                "light shows a sensor fault, not an alarm; widen it, or add a limit"
            )
    return None
