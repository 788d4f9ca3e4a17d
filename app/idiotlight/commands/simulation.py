"""Scenarios and long runs through the compiled C."""

import math
import time
from collections.abc import Iterator

import numpy as np

from idiotlight_generator.common.errors import InputError
from idiotlight_generator.model.alarm import Alarm
from idiotlight_generator.model.answers import Level
from idiotlight_generator.model.dropouts import stays
from idiotlight_generator.model.rows import CHUNK, Progress, codes_of
from idiotlight_generator.spec import blaming, units
from idiotlight_generator.spec.checks import need
from idiotlight_generator.theory.gaussian import Gaussian
from idiotlight_generator.theory.intervals import poisson_interval
from idiotlight_sim.backends.calls import Firmware, Op
from idiotlight_sim.compiled import Compiled
from idiotlight_sim.measure.scenarios import Played, default_scenarios, play_scenario

from ..simulated import LongRun, ScenarioResult
from .figures import figures
from .making import Made

_MOST_SAMPLES = 1e13
_OTHER_NOISE = 1000
"""Added to the seed, so that a long run is not on the noise that the solver measured with."""


def played_scenarios(made: Made, firmware: Firmware, seed: int) -> list[Played]:
    alarm, sole = made.alarm, made.sole
    lags = (signal.slowest_lag for signal in alarm.signals)
    memory = max([min(check.memory for check in alarm.checks if check.inputs), *lags])
    if sole and sole.choice:
        memory = sole.choice.figures.delay.mean
    # A trip curve may rightly alarm on any steady reading, so healthy ones come from the logs.
    logs = None
    if made.curves and made.logged:
        logs = max((piece.healthy for piece in made.logged.rows.pieces), key=len)
    with blaming(made.spec.path):
        return [
            play_scenario(alarm, firmware, scenario, made.rho, memory, seed + i, logs)
            for i, scenario in enumerate(made.spec.scenario or default_scenarios(alarm))
        ]


def scenario_result(alarm: Alarm, played: Played) -> ScenarioResult:
    rules = alarm.named_rules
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
    made: Made, duration: str | float | None, seed: int, progress: Progress
) -> LongRun | None:
    """Healthy Gaussian noise on the host, starting afresh after each alarm."""
    stream = made.spec.stream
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
    sole, alarm, alarms = made.sole, made.alarm, 0
    # Only noise that the spec states can be run; that of logs is for replay.
    stated = made.solved and not any(each.blocks for each in made.solved.values())
    if not (sole or (stated and not alarm.signals)):
        why = "--long needs solved rules that each state normal for sensors; replay logs instead"
        need(duration is None, why)
        return None
    normal = sole.design.worst[0] if sole else alarm.typical
    if sole and not alarm.timers:
        chance = sole.compiled.outcomes[0].of(Level.ALARM)
        predicted: float | None = 1 / chance if chance else math.inf
        runs = _single_readings(made.compiled, normal, samples, seed)
    else:
        predicted = figures(made, brief=True).samples_to_false_alarm if stated else None
        waits = made.compiled.waits(normal, made.rho, Level.ALARM, samples, seed + _OTHER_NOISE)
        runs = ((done, len(ended)) for done, ended in waits)
    start = time.perf_counter()
    for done, found in runs:
        alarms += found
        progress("healthy noise", done, samples)
    speed = samples / (time.perf_counter() - start)
    fewest, most = poisson_interval(alarms)
    interval = samples / most, samples / fewest if fewest else math.inf
    return LongRun(
        samples, alarms, samples / alarms if alarms else None, interval, predicted, speed
    )


def _single_readings(
    compiled: Compiled, normal: Gaussian, samples: int, seed: int
) -> Iterator[tuple[int, int]]:
    """Yields the readings so far, and the new alarms among them."""
    rng = np.random.default_rng(seed)
    for done in range(0, samples, CHUNK):
        noise = rng.standard_normal((min(CHUNK, samples - done), len(normal.mean)))
        codes = codes_of(compiled.alarm.sensors, normal.mean + noise @ normal.root.T)
        yield done, int(compiled.host.run(Op.DECIDE, codes).alarm.sum())
