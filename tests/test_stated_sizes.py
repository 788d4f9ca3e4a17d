"""Rules that state the size of a fault and are fitted to logs: never blind, and true in print."""

import numpy as np
import pytest

import idiotlight
from idiotlight import InputError, Level
from idiotlight.commands.device import Device
from idiotlight.commands.figures import figures
from idiotlight_generator.solve.counts import starts
from problems import alarm_of
from slow_sensors import SIZES, Trial
from test_directions import cycling, directed, wandering
from test_fail_safe import first, logged, sensor, spec_of


def taps(rng, count):
    """Mostly zero, with draws of a few samples."""
    return np.repeat(rng.random(count // 4) < 0.05, 4) * rng.uniform(2, 30, count)


def top_level(spec):
    (rule,) = spec["rule"]
    return {key: value for key, value in spec.items() if key != "rule"} | {"fault": rule["fault"]}


@pytest.mark.slow
@pytest.mark.parametrize("name", SIZES)
def test_public_logs(name, shared_data):
    trial = Trial(shared_data.parent, name, SIZES[name])
    trial.assert_as_required()


@pytest.mark.slow
@pytest.mark.parametrize("form", [dict, top_level])
def test_a_trickle_among_draws_is_caught_as_soon_as_a_timer_would(form, tmp_path):
    rng = np.random.default_rng(0)
    made = alarm_of(form(directed(tmp_path, taps(rng, 20_000), fault={"shift": 0.5})))
    device = Device(made)
    # The budget is ten in so many samples.
    assert starts(device.run(taps(rng, 1_000_000)).level != Level.OK).sum() <= 20
    delays = []
    for _ in range(20):
        device.reset()
        delays.append(first(device.run(taps(rng, 400) + 0.5).level == Level.ALARM) + 1)
    # Four draws in a row come once in 640,000 samples, so a timer of 16 or so would do.
    assert max(delays) <= 30
    assert figures(made).rules[0].proven.samples_to_detect == pytest.approx(np.mean(delays), 0.2)


@pytest.mark.slow
def test_equipment_that_cycles_is_not_refused(tmp_path):
    rng = np.random.default_rng(0)
    device = idiotlight.load(directed(tmp_path, cycling(rng, 20_000), fault={"change": 20}))
    assert first(device.run(cycling(rng, 500) + 20).level == Level.ALARM) <= 60


@pytest.mark.slow
@pytest.mark.parametrize("form", [dict, top_level])
def test_a_filter_stays_for_a_small_shift_and_a_gross_one_is_quick(form, tmp_path):
    healthy = wandering(np.random.default_rng(0), 20_000, 0.5)
    made = alarm_of(form(directed(tmp_path, healthy, fault={"shift": 1})))
    assert made.sole and made.alarm.has_read == (form is top_level)
    assert first(Device(made).run([60] * 99).level == Level.ALARM) <= 2
    assert idiotlight.verify(form(directed(tmp_path, healthy, fault={"shift": 1}))).passed


@pytest.mark.slow
def test_the_delay_of_a_rate_counts_the_time_that_it_takes_to_rise(tmp_path):
    rng = np.random.default_rng(0)
    signals = [{"name": "rise", "rate": {"of": "v", "over": 32}}]
    rule = {"name": "r", "watch": "rise", "fault": {"shift": 0.3}}
    spec = spec_of([sensor("v", -100, 200)], [rule], signals, false_alarms="1/day")
    spec |= logged(tmp_path, v=wandering(rng, 20_000, 0))
    made, ramp, delays = alarm_of(spec), 0.3 * np.maximum(np.arange(-99, 200), 0), []
    device = Device(made)
    for _ in range(40):
        device.reset()
        delays.append(first(device.run(wandering(rng, 299, 0) + ramp).level == Level.ALARM) - 99)
    printed = figures(made).rules[0].checks["r"].stream.samples_to_detect
    assert printed == pytest.approx(np.mean(delays), rel=0.2)
    assert (
        "detect_within" in idiotlight.solve(spec, overrides={"stream.detect_within": 5}).shortfall
    )


def test_an_inrush_within_startup_widens_no_fit(tmp_path):
    amps = 5 + 0.2 * np.random.default_rng(0).standard_normal(3000)
    amps[:20] = 25
    spec = directed(tmp_path, amps, probe=sensor("v", 0, 40), fault={"shift": 2})
    spec["stream"]["startup"] = 20
    device = idiotlight.load(spec)
    assert not {Level.ALARM, Level.SENSOR_FAULT} & set(device.run(amps).level)
    assert first(device.run(amps[20:] + 2).level == Level.ALARM) <= 3


def test_a_setting_may_stay_put_but_a_sensor_may_not(tmp_path):
    rng = np.random.default_rng(0)
    speed = np.repeat(rng.choice([20, 50, 80], 100), 30)
    noise = rng.standard_normal(5000)
    signals = [{"name": "excess", "residual": {"of": "v", "from": "speed"}}]
    rule = {"name": "r", "watch": "excess", "above": 10}
    spec = spec_of([sensor("v", -100, 200), sensor("speed", 0, 100)], [rule], signals)
    device = idiotlight.load(spec | logged(tmp_path, v=speed + noise[:3000], speed=speed))
    assert Level.SENSOR_FAULT not in device.run(np.c_[50 + noise, [50] * 5000]).level
    assert device.run([[50, 50]] * 200).level[-1] == Level.SENSOR_FAULT


def test_a_baseline_too_short_for_the_budget_is_refused():
    signals = [{"name": "b", "baseline": {"of": "v", "learn": 30, "as": "sigmas"}}]
    rule = {"name": "r", "watch": "b", "normal": {"mean": 0, "sigma": 1}, "fault": {"shift": 2}}
    spec = spec_of([sensor("v", 0, 100)], [rule], signals, false_alarms="1/year", autocorrelation=0)
    assert "learn for longer" in alarm_of(spec).defect


def test_two_specs_in_other_units_are_not_compared():
    rule = {"name": "r", "watch": "v", "normal": {"mean": 4, "sigma": 1}, "fault": {"shift": 5}}
    old, new = (
        spec_of([sensor("v", 0, 20, unit=unit)], [rule], false_alarms="1/day")
        for unit in ("in/s", "mm/s")
    )
    with pytest.raises(InputError, match="state both in one unit"):
        idiotlight.compare(old, new)
