"""Synthetic signals and faults, and whether the firmware met what a scenario expects."""

import math
import re
from dataclasses import dataclass

import numpy as np

from idiotlight_generator.common.arrays import Bytes, Codes, Floats
from idiotlight_generator.common.errors import InputError
from idiotlight_generator.model.answers import Level
from idiotlight_generator.model.design import Design
from idiotlight_generator.model.logged import FAR_OUTSIDE
from idiotlight_generator.model.rows import codes_of
from idiotlight_generator.solve.runner import Answers
from idiotlight_generator.spec import units
from idiotlight_generator.spec.checks import suggestion
from idiotlight_generator.spec.tables import Scenario, Shape
from idiotlight_generator.theory.series import leaky_sum

from ..backends.calls import Firmware, Op

MOST_SAMPLES = 10_000_000
_HEAVY = 5  # Student's t with this many degrees of freedom.
_PACES = 10, 50_000
"""The fewest and most samples in a pace, which is about the time that a detection takes."""
_BEFORE, _OVER, _AFTER = 4, {"ramp": 6, "drift": 40}, 8
"""Paces before the event, that it takes, and after it."""

_DEFAULTS: dict[str, Shape] = {
    "healthy": "healthy",
    "healthy, heavy tails": "healthy",
    "sudden fault": "step",
    "growing fault": "ramp",
    "slow drift": "drift",
    "one spike": "spike",
    "open circuit": "open",
    "short circuit": "short",
    "frozen sensor": "frozen",
    "reboot in a fault": "reboot",
}


def default_scenarios() -> list[Scenario]:
    return [
        Scenario(name=name, shape=shape, noise="heavy" if "heavy" in name else "gaussian")
        for name, shape in _DEFAULTS.items()
    ]


@dataclass(frozen=True, eq=False)
class Played:
    scenario: Scenario
    at: int
    codes: Codes
    answers: Answers
    passed: bool | None

    def samples_to(self, level: Level) -> int | None:
        """From the event to the first such level, both counted."""
        found = np.flatnonzero(self.answers.level[self.at :] == level)
        return int(found[0]) + 1 if found.size else None


def play_scenario(
    design: Design, firmware: Firmware, scenario: Scenario, rho: float, memory: float, seed: int
) -> Played:
    """`memory`, about the samples that a detection takes, sets the times not given."""
    rate = design.timers.sample_rate if design.timers else 1.0
    key = f"scenario.{scenario.name}"

    def samples(duration: str | float | None, default: float) -> int:
        return math.ceil(default) if duration is None else units.whole_samples(duration, rate)

    wanted, deadline = _expectation(scenario, key, rate)
    timers = (design.timers.startup, design.timers.stuck) if design.timers else (0, 0)
    pace = float(np.clip(memory, *_PACES))
    at = samples(scenario.at, _BEFORE * pace + timers[0])
    over = max(samples(scenario.over, _OVER.get(scenario.shape, 0) * pace), 1)
    after = max(
        _AFTER * pace + timers[scenario.shape == "frozen"], deadline if deadline < math.inf else 0
    )
    total = samples(scenario.duration, at + over + after)
    if not at < total <= MOST_SAMPLES:
        raise InputError(
            f"{key} lasts {total} samples, with its event at {at}; it must last beyond that, "
            f"and {MOST_SAMPLES} at most (for longer healthy runs, use --long)"
        )
    rho = rho if scenario.autocorrelation is None else scenario.autocorrelation
    codes = _signal(design, scenario, key, (at, over, total), rho, np.random.default_rng(seed))
    ops: Bytes = np.full(total, firmware.interface.sample, np.uint8)
    if scenario.shape == "reboot" and design.timers:
        ops[at] = Op.INIT
    answers = firmware.run(ops, codes)
    played = Played(scenario, at, codes, answers, None)
    if scenario.expect is None:
        return played
    early = scenario.shape != "reboot" and bool(answers.alarm[:at].any())
    took = played.samples_to(wanted) if wanted else None
    passed = (
        not early and took is not None and took <= deadline if wanted else not answers.alarm.any()
    )
    return Played(scenario, at, codes, answers, passed)


def _expectation(scenario: Scenario, key: str, rate: float) -> tuple[Level | None, float]:
    if scenario.expect is None or re.fullmatch(r"never alarms?|no alarms?", scenario.expect):
        return None, math.inf
    match = re.fullmatch(r"(alarm|warning|sensor fault)s?(?: within (.+))?", scenario.expect)
    if not match:
        raise InputError(
            f'{key}.expect is {scenario.expect!r}; write "never alarms", or "alarm", "warning" or '
            '"sensor fault", perhaps followed by "within 30 s"'
        )
    try:
        deadline = units.samples(match[2], rate) * (1 + 1e-9) if match[2] else math.inf
    except ValueError as error:
        raise InputError(f"the time in {key}.expect {error}") from None
    return Level[match[1].upper().replace(" ", "_")], deadline


def _signal(
    design: Design,
    scenario: Scenario,
    key: str,
    times: tuple[int, int, int],
    rho: float,
    rng: np.random.Generator,
) -> Codes:
    (at, over, total), problem, shape = times, design.rule.problem, scenario.shape
    names = [sensor.name for sensor in design.sensors]
    if (name := scenario.sensor or names[0]) not in names:
        raise InputError(f"{key}.sensor is {name!r}; {suggestion(name, names)}")
    if scenario.to and len(scenario.to) != len(names):
        raise InputError(f"{key}.to needs a value for each sensor in use ({', '.join(names)})")
    goal = problem.fault.mean
    if scenario.to:
        goal = np.array(scenario.to)[np.argsort(problem.spec.argument_order)]
        for sensor, value in zip(design.sensors, goal, strict=True):
            low, high = sensor.bounds
            if not abs(value - np.clip(value, low, high)) <= FAR_OUTSIDE * (high - low):
                raise InputError(
                    f"{key}.to puts {sensor.name} at {value:g}, outside its range of {low:g} to "
                    f"{high:g}; values are physical, not codes"
                )
    elapsed = np.arange(total)[:, None] - at
    share = (
        np.clip((elapsed + 1) / over, 0, 1)
        if shape in ("step", "ramp", "drift")
        else float(shape == "reboot")
    )
    noise = _noise(scenario, (total, len(names)), rho, rng)
    # A drift moves the reading but is no fault, so its noise stays that of healthy equipment.
    faulty = 0 if shape == "drift" else share
    spread = (1 - faulty) * (noise @ problem.normal.root.T) + faulty * (
        noise @ problem.fault.root.T
    )
    codes = codes_of(
        design.sensors, problem.normal.mean + share * (goal - problem.normal.mean) + spread
    )
    i = names.index(name)
    sensor, hit = design.sensors[i], codes[i]
    if shape == "spike":
        hit[at : at + over] = sensor.code(
            goal[i] if scenario.to else sensor.bounds[design.rule.solution.sides[i] >= 0]
        )
    elif shape == "frozen":
        hit[at:] = hit[at]
    elif shape in ("open", "short"):
        pulled_up = not sensor.stated.ntc or sensor.stated.ntc.to == "ground"
        hit[at:] = sensor.highest if pulled_up == (shape == "open") else sensor.lowest
    return codes


def _noise(
    scenario: Scenario, shape: tuple[int, int], rho: float, rng: np.random.Generator
) -> Floats:
    if scenario.noise == "heavy":
        noise = rng.standard_t(_HEAVY, shape) * math.sqrt((_HEAVY - 2) / _HEAVY)
    else:
        noise = rng.standard_normal(shape) * (scenario.noise != "none")
    noise[1:] *= math.sqrt(1 - rho * rho)
    return leaky_sum(noise, rho)
