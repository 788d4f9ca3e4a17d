"""Random alarms lead random lives in the compiled C, and the light must fail safe throughout."""

import random
from dataclasses import replace
from pprint import pformat

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from fail_safe_lives import Rule, Setup, life, random_setup, reading, spec_of
from fail_safe_oracle import SHOWN, Breach, Oracle
from idiotlight import Level
from idiotlight.commands.device import Device
from idiotlight_sim.backends.calls import Op
from idiotlight_sim.backends.host import ffi
from idiotlight_sim.compiled import Compiled
from problems import alarm_of

SEEDS = st.integers(0, 2**32)
EVERYTHING = Setup(
    (
        Rule("hot", "bounds", ("a", "b"), 30, above=70, has_clear=True, latch=True),
        Rule("dry", "bounds", ("b",), 11, below=30, latch=True, gated=True, settle=6),
        Rule("fuse", "curve", ("a",), 20),
        Rule("drift", "solved", ("a",), shift=3, warns=True),
        Rule("rough", "rms", ("shaker",), 16),
        Rule("fire", "rate", ("riser",), 10),
        Rule("worn", "baseline", ("learner",), 3, latch=True),
    ),
    stuck=100,
    limited=("a",),
    latch_sensor_fault=True,
)
PLAIN = Setup((Rule("hot", "bounds", ("a",), 120, above=70, latch=True),))


class Unit:
    """Gives each call to the firmware and to the oracle. An update swaps the two builds."""

    def __init__(self, builds, seed):
        self.builds = [(setup, Device(made)) for setup, made in builds]
        self.setup, self.device = self.builds[0]
        self.oracle, self.rng, self.tick = Oracle(self.setup), random.Random(seed), 0

    def call(self, what, samples=None):
        device, oracle = self.device, self.oracle
        names = [rule.name for rule in self.setup.rules]
        if what in ("acknowledge", "relearn"):
            getattr(device, what)()
            getattr(oracle, what)()
        elif what == "inhibit":
            oracle.paused = self.rng.choice([0, 1, 4, 30]) if samples is None else samples
            device.inhibit(oracle.paused)
        elif what.startswith("enable"):
            some = [name for name in names if self.rng.random() < 0.5]
            chosen = {"enable": some, "enable_all": names, "enable_same": oracle.enabled}[what]
            device.enable(chosen)
            oracle.enable(chosen)
        elif what in ("reboot", "update"):
            saved = device.save()
            if what == "update" and len(self.builds) > 1:
                self.builds.reverse()
                self.setup, self.device = self.builds[0]
                oracle.update(self.setup)
            oracle.demand(True, self.device.restore(saved), "saved bytes are taken")

    def sample(self, spell, i):
        now = set()
        for habit, (period, long) in spell.habits.items():
            # Each comes at the end of its period, so that the spell starts undisturbed.
            if i % period >= period - long:
                now.add(habit)
            if i % period == period - long:
                self.call(habit, long)
        relay, conditions = "relay_off" not in now, {}
        if "missed" not in now:
            conditions = {
                name: spell.conditions.get(name, "healthy") for name in self.setup.sensors
            }
            if "glitch" in now:
                conditions |= dict.fromkeys(spell.conditions, spell.glitch)
            if self.oracle.may_learn(relay):
                conditions["learner"] = "healthy"
        self.tick += bool(conditions)
        values = {name: reading(condition, self.tick) for name, condition in conditions.items()}
        if values:
            answer = self.device.step(*values.values(), *[relay] * self.setup.has_relay)
        else:
            answer = self.device.missed()
        self.oracle.sample(conditions, values, relay, answer.level, self.device.active())

    def live(self, spells):
        past = []
        for spell in spells:
            past.append(spell)
            i = None
            try:
                for what in spell.first:
                    self.call(what)
                for i in range(spell.length):
                    self.sample(spell, i)
                self.look_at_the_lamp()
            except Breach as breach:
                breach.add_note(f"at sample {i} of the last of\n{pformat(past[-3:], width=150)}")
                breach.add_note(f"with {self.oracle.enabled} enabled, in {spec_of(self.setup)}")
                raise
        return self.oracle.checked

    def look_at_the_lamp(self):
        level, lamp = self.oracle.level, {self.device.lamp(ms) for ms in (200, 450)}
        expected = {Level.ALARM: {True}, Level.SENSOR_FAULT: {True, False}}.get(level, {False})
        self.oracle.demand(True, lamp == expected, "the lamp follows the level")


def check(setup, seed, samples):
    builds = [(each, alarm_of(spec_of(each))) for each in (setup, setup.retuned())]
    check_a_state_of_zeros(builds[0][1])
    return Unit(builds, seed).live(life(setup, seed, samples))


def check_a_state_of_zeros(made):
    host = made.compiled.host
    codes = np.stack([sensor.code(np.repeat([50, 80, 20], 200)) for sensor in made.alarm.sensors])
    state = host.new_state()
    ffi().buffer(state)[:] = bytes(len(ffi().buffer(state)))
    levels = host.resume(state, Op.STEP, codes).level
    assert np.isin(levels, SHOWN).all() or (levels == host.run(Op.STEP, codes).level).all()


@pytest.mark.slow
def test_an_alarm_with_every_kind_of_rule_fails_safe():
    checked = check(EVERYTHING, 0, 20_000)
    shown = {whose for promise, whose in checked if promise == "a lasting fault shows"}
    assert shown >= {rule.name for rule in EVERYTHING.rules}


@settings(max_examples=3, phases=[Phase.generate])
@given(SEEDS)
def test_a_few_random_alarms_fail_safe(seed):
    check(random_setup(random.Random(seed)), seed, 4_000)


@pytest.mark.slow
@settings(max_examples=50, phases=[Phase.generate])
@given(SEEDS)
def test_many_random_alarms_fail_safe(seed):
    check(random_setup(random.Random(seed)), seed, 12_000)


FORGET = "(unit_enable(s, 0U), unit_enable(s, (uint16_t)~off))"
BROKEN = {
    "only acknowledge ends a latch": "unit_enable(s, r) (unit_acknowledge(s), unit_enable(s, r))",
    "a lasting fault shows": (
        f"unit_inhibit(s, n) {{ unsigned off = s->disabled; {FORGET}; unit_inhibit(s, n); }}"
    ),
    "a dead sensor shows": "unit_step(s, a) unit_step(s, (a) ? (a) : 2000U)",
    "failed reads show": "unit_missed(s) unit_latest(s)",
    "acknowledge ends a stopped rule|health is dark": "unit_acknowledge(s) (void)0",
    "one glitch|waits for its time": "unit_step(s, a) (unit_step(s, a), unit_step(s, a))",
}
"""Each is a macro that spoils one function, under the promise that it breaks."""


@pytest.mark.slow
@pytest.mark.parametrize("promise", BROKEN)
def test_a_broken_header_is_caught(promise):
    made = alarm_of(spec_of(PLAIN))
    headers, broken = made.compiled.headers, Compiled(made.alarm)
    text = f"{headers.files['unit.h']}#define {BROKEN[promise]}\n"
    vars(broken)["headers"] = replace(headers, files={**headers.files, "unit.h": text})
    with pytest.raises(Breach, match=promise):
        Unit([(PLAIN, replace(made, compiled=broken))], 0).live(life(PLAIN, 0, 50_000))


def test_the_same_header_passes_when_it_is_whole():
    Unit([(PLAIN, alarm_of(spec_of(PLAIN)))], 0).live(life(PLAIN, 0, 10_000))
