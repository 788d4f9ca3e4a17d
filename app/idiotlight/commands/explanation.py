"""One reading, from the densities to the light."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from idiotlight_generator.common.arrays import Codes
from idiotlight_generator.common.errors import InputError
from idiotlight_generator.model.answers import Level, Reason
from idiotlight_generator.solve.steady import patience
from idiotlight_generator.theory.gaussian import log_ratio
from idiotlight_generator.theory.stakes import posterior
from idiotlight_sim.backends.calls import Op

from ..results import Explained
from .device import to_codes
from .making import CompiledCheck, Made


def explained(made: Made, values: Mapping[str, float]) -> Explained:
    alarm = made.alarm
    codes = to_codes(made.spec, alarm.sensors, values)
    for sensor in made.alarm.sensors:
        low, high = sensor.bounds
        if not low - (high - low) <= values[sensor.name] <= high + (high - low):
            raise InputError(
                f"{sensor.name}={values[sensor.name]:g} is far outside its range of {low:g} "
                f"to {high:g}; values are physical, not codes"
            )
    by_name = {
        sensor.name: int(code) for sensor, code in zip(alarm.sensors, codes[:, 0], strict=True)
    }
    single = (
        _one_reading(made.sole, values, codes, by_name) if made.sole and alarm.has_read else None
    )
    if not alarm.timers:
        assert single
        return single
    (samples,), got = made.compiled.host.hold(codes, patience(alarm))
    level, rules = Level(got.level[0]).name, alarm.names(got.value[0])
    answer = level, Reason(got.reason[0]).name, int(got.gauge[0])
    result = single or Explained(by_name, None, None, None, None, None, None, *answer, None, None)
    return replace(
        result,
        samples_to_alarm=int(samples) or None,
        seconds_to_alarm=int(samples) / alarm.timers.sample_rate or None,
        steady_level=level,
        rules=rules,
    )


def _one_reading(
    check: CompiledCheck, values: Mapping[str, float], codes: Codes, by_name: dict[str, int]
) -> Explained:
    problem, solution, host = check.problem, check.design.solution, check.compiled.host
    reading = np.array(
        [values[check.design.sensors[i].name] for i in check.recipe.active], dtype=float
    )
    logistic = check.recipe.strategy == "logistic" and not solution.lone_side
    evidence = float(
        (solution.optimum.score if logistic else log_ratio(solution.normal, solution.fault))(
            reading
        )
    )
    chance = posterior(evidence, problem.prior) if problem.prior else None
    if_alarm = if_quiet = None
    if (costs := problem.decision.cost) and chance is not None:
        if_alarm = chance * costs.true_alarm + (1 - chance) * costs.false_alarm
        if_quiet = chance * costs.miss + (1 - chance) * costs.true_quiet
    got = host.run(Op.READ, codes)
    normal, fault = (
        math.exp(min(float(p.log_density(reading)), 700)) for p in (solution.normal, solution.fault)
    )
    return Explained(
        by_name,
        normal,
        fault,
        evidence / math.log(10),
        chance,
        if_alarm,
        if_quiet,
        Level(got.level[0]).name,
        Reason(got.reason[0]).name,
        int(got.gauge[0]),
        Level(host.run(Op.SCREEN, codes).level[0]).name if solution.triage else None,
        None,
    )
