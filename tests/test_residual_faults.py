"""Faults that a residual was not solved for: slow ones, and those outside the logged conditions."""

import numpy as np
import pytest

import idiotlight
from equipment import HOT_END, HotEnd, motor_rows
from idiotlight import Level
from idiotlight.commands.device import Device
from idiotlight_sim.checks.sequences import check_sequences
from problems import alarm_of
from test_fail_safe import first, logged, sensor, spec_of


def heated(rng, targets, loose):
    """Reading, duty and true temperature. From a time on, the reading slips by 0.5 °C a second."""
    plant, rows = HotEnd(rng), []
    for t, target in enumerate(targets):
        slipped = 0.5 * max(t - loose, 0)
        plant.target = target + slipped
        reading, duty, _ = plant.second()
        rows.append([reading - slipped, duty, plant.block])
    return np.array(rows)


@pytest.mark.slow
def test_a_thermistor_that_works_loose_over_minutes_is_caught(tmp_path):
    rng = np.random.default_rng(0)
    nozzle, duty, _ = heated(rng, np.repeat([210, 0, 240, 190, 0], 700), loose=10**6).T
    sensors = [sensor("t", -40, 500), sensor("duty", 0, 100)]
    signals = [{"name": "excess", "residual": {"of": "t", "from": "duty"}}]
    rule = {"name": "cold", "watch": "excess", "fault": {"shift": -25, "over": 10}}
    spec = spec_of(sensors, [rule], signals, false_alarms="1/month")
    made = alarm_of(spec | logged(tmp_path, t=nozzle, duty=duty))
    assert made.alarm.signals[0].lags.follow
    rows, device = heated(rng, [210] * 1500, loose=600), Device(made)
    lit = first(device.run(rows[:, :2]).level == Level.ALARM)
    assert lit > 600 and rows[lit, 2] < 250


@pytest.mark.slow
def test_the_example_shuts_off_at_any_speed_of_slipping():
    device = idiotlight.load(HOT_END)
    for seconds in (30, 300, 3000):
        plant = HotEnd(np.random.default_rng(1))
        device.reset()
        for t in range(-900, seconds):
            slipped = 150 * max(t, 0) / seconds
            plant.target = 210 + slipped
            reading, duty, fan = plant.second()
            if device.step(reading - slipped, duty, fan).level == Level.ALARM:
                break
        assert t > 0 and plant.block < 245


@pytest.mark.slow
def test_outside_the_logs_a_fault_alarms_and_health_does_not(tmp_path):
    rng = np.random.default_rng(0)
    load = np.repeat(rng.uniform(2, 5, 60), 600)
    winding, current, ambient = motor_rows(rng, load).T
    sensors = [sensor("t", -40, 400), sensor("i", 0, 20), sensor("air", -40, 125)]
    signals = [{"name": "excess", "residual": {"of": "t", "from": ["i", "air"]}}]
    rules = [
        {"name": name, "watch": "excess", "fault": {"shift": shift}}
        for name, shift in (("hot", 5), ("cold", -5))
    ]
    spec = spec_of(sensors, rules, signals, false_alarms="1/year")
    made = alarm_of(spec | logged(tmp_path, t=winding, i=current, air=ambient))
    assert check_sequences(made.compiled.plan, made.compiled.host).failure is None

    device = Device(made)
    heavy = motor_rows(rng, np.repeat([4.0, 12, 4, 0.2, 4], 3000))
    level = device.run(heavy).level
    assert Level.ALARM not in level and level[5000] == Level.WARNING and level[-1] == Level.OK
    device.reset()
    heavy[4000:, 0] -= 90
    assert 4000 < first(device.run(heavy).level == Level.ALARM) <= 4010
    # One wild current in each 100 samples must not hide a blocked fan.
    device.reset()
    blocked = motor_rows(rng, np.full(6000, 4.0), blocked_from=3000)
    blocked[::100, 1] = 15
    assert 3000 < first(device.run(blocked).level == Level.ALARM) < 4000
