"""Scenarios and long runs through the compiled C."""

import math
import time

import numpy as np

from idiotlight_generator.common.errors import InputError
from idiotlight_generator.model.answers import Level
from idiotlight_generator.model.dropouts import stays
from idiotlight_generator.model.rows import CHUNK, Progress, codes_of
from idiotlight_generator.spec import blaming, units
from idiotlight_generator.theory.intervals import poisson_interval
from idiotlight_sim.backends.calls import Firmware, Op
from idiotlight_sim.measure.scenarios import Played, default_scenarios, play_scenario

from ..results import LongRun, ScenarioResult
from .making import Alarm

_MOST_SAMPLES = 1e13


def played_scenarios(alarm: Alarm, firmware: Firmware, seed: int) -> list[Played]:
    design = alarm.design
    rho = alarm.rho
    memory = (
        alarm.choice.figures.delay.mean
        if alarm.choice
        else alarm.outline.memory[0]
        if alarm.outline
        else 1
    )
    with blaming(alarm.spec.path):
        return [
            play_scenario(design, firmware, scenario, rho, memory, seed + i)
            for i, scenario in enumerate(alarm.spec.scenario or default_scenarios())
        ]


def scenario_result(played: Played) -> ScenarioResult:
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
    )


def long_run(
    alarm: Alarm, duration: str | float | None, seed: int, progress: Progress
) -> LongRun | None:
    """Healthy Gaussian noise on the host, starting afresh after each alarm."""
    compiled, normal, stream = alarm.compiled, alarm.design.rule.worst[0], alarm.spec.stream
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
    if alarm.model:
        runs = compiled.waits(normal, alarm.rho, Level.ALARM, samples, seed + 1000)
        predicted = alarm.choice.figures.between.mean if alarm.choice and not alarm.blocks else None
        start = time.perf_counter()
        for done, ended in runs:
            alarms += len(ended)
            progress("healthy noise", done, samples)
    else:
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
