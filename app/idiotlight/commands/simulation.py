"""Scenarios and long runs through the compiled C."""

import math
import time

import numpy as np

from idiotlight_generator.common.errors import InputError
from idiotlight_generator.model.answers import Level
from idiotlight_generator.model.derived import Residual
from idiotlight_generator.model.design import Wiring
from idiotlight_generator.model.dropouts import stays
from idiotlight_generator.model.rows import CHUNK, Progress, codes_of
from idiotlight_generator.model.ruleset import RuleSet
from idiotlight_generator.spec import blaming, units
from idiotlight_generator.spec.checks import need
from idiotlight_generator.theory.intervals import poisson_interval
from idiotlight_sim.backends.calls import Firmware, Op
from idiotlight_sim.measure.scenarios import Played, default_scenarios, play_scenario

from ..results import LongRun, ScenarioResult
from .making import Made, RuleAlarm
from .rule_figures import solved_rules

_MOST_SAMPLES = 1e13


def played_scenarios(alarm: Made, firmware: Firmware, seed: int) -> list[Played]:
    design, memory = alarm.design, 1.0
    if isinstance(alarm, RuleAlarm):
        lags = (
            s.pace / s.lags.slow for s in alarm.design.signals if isinstance(s, Residual) and s.lags
        )
        memory = max([min(check.memory for check in alarm.design.checks), *lags])
    elif alarm.choice or alarm.outline:
        memory = alarm.choice.figures.delay.mean if alarm.choice else alarm.outline.memory[0]  # type: ignore[union-attr]
    with blaming(alarm.spec.path):
        return [
            play_scenario(design, firmware, scenario, alarm.rho, memory, seed + i)
            for i, scenario in enumerate(alarm.spec.scenario or default_scenarios(design))
        ]


def scenario_result(design: Wiring, played: Played) -> ScenarioResult:
    rules = design.rules if isinstance(design, RuleSet) else ()
    firsts = {rule.name: played.answers.value & rule.bit != 0 for rule in rules}
    tripped = sorted((int(on.argmax()), name) for name, on in firsts.items() if on.any())
    scenario, level = played.scenario, played.answers.level
    return ScenarioResult(
        scenario.name,
        scenario.shape,
        len(level),
        len(stays(played.answers.alarm)),
        played.samples_to(Level.WARNING),
        played.samples_to(Level.ALARM),
        played.samples_to(Level.SENSOR_FAULT),
        Level(level[-1]).name,
        scenario.expect,
        played.passed,
        [name for _, name in tripped],
    )


def long_run(
    alarm: Made, duration: str | float | None, seed: int, progress: Progress
) -> LongRun | None:
    """Healthy Gaussian noise on the host, starting afresh after each alarm."""
    stream = alarm.spec.stream
    try:
        default = f"{10**7 if stream else 10**6} samples"
        samples = units.whole_samples(
            default if duration is None else duration, stream.sample_rate if stream else 1
        )
    except ValueError as error:
        raise InputError(f"--long {error}") from None
    if samples > _MOST_SAMPLES:
        raise InputError(f"--long is {samples:.3g} samples; the limit is {_MOST_SAMPLES:g}")
    if not samples:
        return None
    alarms = 0
    if isinstance(alarm, RuleAlarm):
        # Only noise that the spec states can be run; that of logs is for replay.
        if (
            not alarm.solved
            or any(each.blocks for each in alarm.solved.values())
            or alarm.design.signals
        ):
            need(
                duration is None,
                "--long needs solved rules that each state normal for sensors; replay logs instead",
            )
            return None
        predicted, start = solved_rules(alarm).samples_to_false_alarm, time.perf_counter()
        for done, ended in alarm.compiled.waits(
            alarm.design.typical, alarm.rho, Level.ALARM, samples, seed
        ):
            alarms += len(ended)
            progress("healthy noise", done, samples)
    elif alarm.model:
        runs = alarm.compiled.waits(
            alarm.design.rule.worst[0], alarm.rho, Level.ALARM, samples, seed + 1000
        )
        predicted = alarm.choice.figures.between.mean if alarm.choice and not alarm.blocks else None
        start = time.perf_counter()
        for done, ended in runs:
            alarms += len(ended)
            progress("healthy noise", done, samples)
    else:
        compiled, normal = alarm.compiled, alarm.design.rule.worst[0]
        rng, chance = np.random.default_rng(seed), compiled.outcomes[0].of(Level.ALARM)
        predicted, start = 1 / chance if chance else math.inf, time.perf_counter()
        for done in range(0, samples, CHUNK):
            noise = rng.standard_normal((min(CHUNK, samples - done), len(normal.mean)))
            codes = codes_of(alarm.problem.signals, normal.mean + noise @ normal.root.T)
            alarms += int(compiled.host.run(Op.DECIDE, codes).alarm.sum())
            progress("healthy noise", done, samples)
    speed = samples / (time.perf_counter() - start)
    fewest, most = poisson_interval(alarms)
    interval = samples / most, samples / fewest if fewest else math.inf
    return LongRun(
        samples, alarms, samples / alarms if alarms else None, interval, predicted, speed
    )
