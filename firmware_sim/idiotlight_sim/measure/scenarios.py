"""Plays a scenario to the firmware, and says whether it met what the scenario expects."""

import math
import re
from dataclasses import dataclass, replace

import numpy as np

from idiotlight_generator.common.arrays import Bytes, Codes, Mask
from idiotlight_generator.common.errors import InputError
from idiotlight_generator.model.alarm import Alarm
from idiotlight_generator.model.answers import Level
from idiotlight_generator.model.rows import Piece
from idiotlight_generator.solve.runner import Answers
from idiotlight_generator.spec import units
from idiotlight_generator.spec.checks import need, suggestion
from idiotlight_generator.spec.tables import Scenario, Shape

from ..backends.calls import Firmware, Op
from .events import Event, readings_of

MOST_SAMPLES = 10_000_000
_PACES = 10, 50_000
"""The fewest and most samples in a pace, which is about the time that a detection takes."""
_BEFORE, _OVER, _AFTER = 4, {"ramp": 6, "drift": 40}, 8
"""Paces before the event, that it takes, and after it."""

_DEATHS = ("open", "short")
_COURSES: dict[str, Shape] = {
    "healthy": "healthy",
    "healthy, heavy tails": "healthy",
    "sudden fault": "step",
    "growing fault": "ramp",
    "slow drift": "drift",
    "reboot in a fault": "reboot",
}
_BREAKAGES: dict[str, Shape] = {
    "one spike": "spike",
    "open circuit": "open",
    "short circuit": "short",
    "frozen sensor": "frozen",
}


def default_scenarios(alarm: Alarm) -> list[Scenario]:
    """Each sensor is broken in each way."""
    courses = [
        Scenario(name=name, shape=shape, noise="heavy" if "heavy" in name else "gaussian")
        for name, shape in _COURSES.items()
    ]
    if alarm.named_rules:
        courses[1:] = (
            Scenario(name=f"fault for {rule.name}", shape="step", rule=rule.name)
            for rule in alarm.rules
            if rule.optional
        )
    several = len(alarm.sensors) > 1
    return courses + [
        Scenario(name=f"{sensor.name}: " * several + name, shape=shape, sensor=sensor.name)
        for sensor in alarm.sensors
        for name, shape in _BREAKAGES.items()
    ]


@dataclass(frozen=True, eq=False)
class Played:
    scenario: Scenario
    at: int
    ops: Bytes
    codes: Codes
    answers: Answers
    passed: bool | None = None

    def samples_until(self, holds: Mask) -> int | None:
        """From the event to the first such sample, both counted."""
        found = np.flatnonzero(holds[self.at :])
        return int(found[0]) + 1 if found.size else None

    def samples_to(self, level: Level) -> int | None:
        return self.samples_until(self.answers.level == level)


def play_scenario(
    alarm: Alarm,
    firmware: Firmware,
    scenario: Scenario,
    rho: float,
    memory: float,
    seed: int,
    logs: Piece | None = None,
) -> Played:
    """`memory`, about the samples that a detection takes, sets the times not given. Healthy
    readings are those of `logs` if it is given, and else synthetic."""
    rate = alarm.timers.sample_rate if alarm.timers else 1.0
    key, bit = f"scenario.{scenario.name}", 0
    timers = alarm.settling, max(map(alarm.stuck, alarm.sensors))
    if scenario.rule is not None:
        rules = {rule.name: rule for rule in alarm.named_rules}
        need(rules, f"{key}.rule needs a [[rule]] of that name; remove it")
        need(
            scenario.rule in rules,
            f"{key}.rule is {scenario.rule!r}; {suggestion(scenario.rule, rules)}",
        )
        bit, memory = rules[scenario.rule].bit, rules[scenario.rule].checks[0].memory

    def samples(duration: str | float | None, default: float) -> int:
        return math.ceil(default) if duration is None else units.whole_samples(duration, rate)

    wanted, deadline = _expectation(scenario, key, rate)
    pace = float(np.clip(memory, *_PACES))
    at = samples(scenario.at, _BEFORE * pace + timers[0])
    over = max(samples(scenario.over, _OVER.get(scenario.shape, 0) * pace), 1)
    rail = max(guard.patience for guard in alarm.guards) if scenario.shape in _DEATHS else 0
    after = max(
        min(_AFTER * pace + rail, MOST_SAMPLES / 2),
        _AFTER * pace + min(timers[scenario.shape == "frozen"], MOST_SAMPLES / 2),
        deadline if deadline < math.inf else 0,
        min(2 * memory, MOST_SAMPLES / 2) * bool(bit),
    )
    total = samples(scenario.duration, at + over + after)
    need(
        at < total <= MOST_SAMPLES,
        f"{key} lasts {total} samples, with its event at {at}; it must last beyond that, "
        f"and {MOST_SAMPLES} at most (for longer healthy runs, use --long)",
    )
    rho = rho if scenario.autocorrelation is None else scenario.autocorrelation
    codes = readings_of(
        alarm, Event(scenario, at, over, total, logs), rho, np.random.default_rng(seed)
    )
    ops: Bytes = np.full(total, firmware.interface.sample, np.uint8)
    if scenario.shape == "reboot" and alarm.timers:
        ops[at] = Op.INIT
    played = Played(scenario, at, ops, codes, answers := firmware.run(ops, codes))
    if scenario.expect is None:
        return played
    named = answers.value & bit != 0
    if wanted is None:
        return replace(played, passed=not (named if bit else answers.alarm).any())
    met = answers.level == wanted
    if bit:
        # A warning rule has met its part even while another's alarm outranks it.
        met = named & (met | (wanted == Level.WARNING))
    early, took = scenario.shape != "reboot" and answers.alarm[:at].any(), played.samples_until(met)
    return replace(played, passed=not early and took is not None and took <= deadline)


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
