"""Rules that state only a direction, and the quick timer beside one that states a size."""

import numpy as np
import pytest
from hypothesis import given, settings
from scipy.signal import lfilter
from scipy.stats import norm

import idiotlight
from idiotlight import InputError, Level
from idiotlight.commands.device import Device
from idiotlight_generator.model.rows import Piece
from idiotlight_generator.solve.counts import starts
from idiotlight_generator.theory.held_levels import Step, lit, trip_curve
from problems import alarm_of, seeds
from slow_sensors import REQUIRED, Trial
from test_fail_safe import first, logged, sensor, spec_of


def directed(tmp_path, values, budget="1/1e5 samples", probe=None, **rule):
    sensors, rules = [probe or sensor("v", -100, 200)], [{"name": "r", "watch": "v", **rule}]
    return spec_of(sensors, rules, false_alarms=budget) | logged(tmp_path, v=values)


def wandering(rng, count, rho):
    return 50 + lfilter([np.sqrt(1 - rho**2)], [1, -rho], rng.standard_normal(count))


def cycling(rng, count):
    """Off at 0, and on at about 80, each for 20 to 40 samples."""
    on = np.repeat(np.arange(count) % 2, rng.integers(20, 41, count))[:count]
    return on * rng.normal(80, 1, count)


@pytest.mark.slow
@pytest.mark.parametrize("name", REQUIRED)
def test_public_logs_that_the_fit_did_not_see(name, shared_data):
    trial = Trial(shared_data.parent, name)
    trial.assert_as_required()


@pytest.mark.parametrize("rho", [0, 0.9])
@pytest.mark.parametrize("ends", [(-100, 200), (200, -100)])
def test_it_keeps_its_budget_and_worse_is_never_slower(rho, ends, tmp_path):
    rng = np.random.default_rng(1)
    healthy = wandering(rng, 20_000, rho)
    device = idiotlight.load(directed(tmp_path, healthy, probe=sensor("v", *ends), fault="High"))
    assert starts(device.run(wandering(rng, 2_000_000, rho)).level == Level.ALARM).sum() <= 20
    delays, noise = [], wandering(rng, 3000, rho)
    for shift in (2, 3, 5, 2 * (healthy.max() - 50) + 4):
        device.reset()
        delays.append(first(device.run(noise + shift).level == Level.ALARM))
    assert delays == sorted(delays, reverse=True) and delays[-1] == 2
    assert first(device.run(noise).level == Level.OK) <= 10
    assert Level.ALARM not in device.run(noise - 30).level


def test_equipment_that_cycles_may_stay_neither_on_nor_off(tmp_path):
    rng = np.random.default_rng(0)
    spec = directed(tmp_path, cycling(rng, 20_000))
    device = idiotlight.load(spec)
    assert (device.run(cycling(rng, 200_000)).level[1:] == Level.OK).all()
    for level in (0, 80):
        device.reset()
        assert 40 < first(device.run(np.full(999, level)).level == Level.ALARM) <= 60
    healthy, fault = idiotlight.simulate(spec).scenarios[:2]
    assert (healthy.final_level, fault.final_level) == ("OK", "ALARM")
    assert idiotlight.verify(spec).passed


def test_a_slow_log_and_a_tolerance_do_not_trip_it(tmp_path):
    healthy = wandering(np.random.default_rng(0), 3000, 0.5)
    probe = sensor("v", -100, 200, tolerance={"offset": 5})
    spec = directed(tmp_path, healthy, probe=probe, fault="high")
    spec |= logged(tmp_path, time_s=10 * np.arange(3000), v=healthy)
    device = idiotlight.load(spec)
    assert Level.ALARM not in device.run(np.repeat(healthy + 5, 10)).level
    assert first(device.run([90] * 99).level == Level.ALARM) <= 11


@pytest.mark.slow
@given(seeds)
@settings(max_examples=6)
def test_the_held_out_count_runs_the_timers_as_the_c_does(tmp_path_factory, seed):
    rng = np.random.default_rng(seed)
    spec = directed(tmp_path_factory.mktemp("log"), wandering(rng, 5000, 0.7), fault="high")
    spec["stream"] |= {"confirm": int(rng.integers(1, 5)), "stuck": 0}
    made = alarm_of(spec)
    steps = [Step(c.test.past[0][0].code, c.test.samples) for c in made.alarm.checks]
    codes = made.alarm.sensors[0].code(wandering(rng, 9000, 0.9) + rng.uniform(0.5, 2))
    by_c = made.compiled.play(Piece(codes[None], np.zeros(len(codes), bool))).alarm
    assert by_c.any()
    assert (lit(codes, steps, made.curves["r"].watched[0].restart) == by_c).all()


def test_what_the_logs_prove_is_counted_on_rows_that_the_fit_did_not_see(tmp_path):
    healthy = wandering(np.random.default_rng(0), 4000, 0)
    healthy[3500:3510] += 40
    (rule,) = idiotlight.solve(directed(tmp_path, healthy, fault="high")).rules
    assert (rule.proven.onsets, rule.proven.held_out) == (1, 4000)
    assert rule.proven.needed == pytest.approx(3e5, rel=0.01)


@pytest.mark.parametrize(
    ("rows", "rule", "message"),
    [
        (500, {"fault": "hot"}, r"rule\.r\.fault is 'hot', but it should be 'high', 'low' or"),
        (500, {"fault": {"shfit": 1}}, r"unknown key rule\.r\.fault\.shfit"),
        (500, {"fault": "low", "detect_within": 9}, "so detect_within has no effect"),
        (9, {"fault": "low"}, "only 9 healthy samples"),
    ],
)
def test_mistakes_are_named(rows, rule, message, tmp_path):
    with pytest.raises(InputError, match=message):
        alarm_of(directed(tmp_path, wandering(np.random.default_rng(0), rows, 0), **rule))


def test_a_direction_needs_logs():
    rule = {"name": "r", "watch": "v", "fault": "low"}
    with pytest.raises(InputError, match="needs healthy logs"):
        alarm_of(spec_of([sensor("v", 0, 9)], [rule], false_alarms="1/day"))


def test_a_rule_that_is_solved_for_a_small_fault_is_quick_on_a_gross_one(tmp_path):
    rng = np.random.default_rng(0)
    rpm = np.repeat(rng.uniform(20, 80, 300), 100)
    oil = 10 + 0.5 * rpm + rng.normal(0, 1, len(rpm))
    signals = [{"name": "lost", "residual": {"of": "oil", "from": "rpm"}}]
    rule = {"name": "r", "watch": "lost", "fault": {"shift": -1}}
    spec = spec_of([sensor("oil", -50, 99), sensor("rpm", 0, 99)], [rule], signals)
    spec["stream"]["false_alarms"] = "1/year"
    device = Device(alarm_of(spec | logged(tmp_path, oil=oil, rpm=rpm)))
    assert Level.ALARM not in device.run(np.c_[oil, rpm]).level
    assert first(device.run([[0, 50]] * 999).level == Level.ALARM) == 2


def test_the_quickest_step_keeps_the_budget_on_coarse_white_noise():
    sigma, between, rates = 2, 2.6e6, []
    for seed in range(40):
        codes = np.random.default_rng(seed).normal(0, sigma, 18_000).round().astype(np.int32)
        quickest = trip_curve([codes], between, 4, lambda rows: 1)[0]
        rates.append(norm.sf((quickest.level + 0.5) / sigma) ** quickest.rows)
    assert np.mean(rates) < 1 / between
