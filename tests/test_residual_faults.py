"""Faults that a residual was not solved for: slow ones, and those outside the logged conditions."""

import re

import numpy as np
import pytest
from scipy.signal import lfilter

import idiotlight
from equipment import HOT_END, HotEnd, motor_rows
from idiotlight import Level
from idiotlight.commands.device import Device
from idiotlight_sim.checks.sequences import check_sequences
from problems import EXAMPLES, alarm_of
from test_fail_safe import first, logged, sensor, spec_of

SUPPLY = (12, 24, 500), (0, 100, 120)
"""The span of the volts and of the duty, and the samples for which each is held."""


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


@pytest.mark.slow
def test_one_wild_current_neither_hides_a_fault_nor_clears_it():
    device, rng = idiotlight.load(EXAMPLES / "drive.toml"), np.random.default_rng(0)
    rows = motor_rows(rng, np.full(20_000, 4.0))[::5]
    rows[1000:, 0] += 3
    rows[::20, 1] = 15
    lit = device.run(rows).level == Level.ALARM
    assert 1000 < first(lit) <= 1005 and lit[1005:].all()


def supplied(rng, volts, duty):
    """A block whose heat is duty times volts squared, with a lag of 100 samples."""
    heat = lfilter([0.01], [1, -0.99], 0.004 * duty * volts**2)
    return {"t": 20 + heat + rng.normal(0, 0.2, len(duty)), "duty": duty, "volts": volts}


@pytest.mark.slow
@pytest.mark.parametrize("fault", [{"shift": -10}, "low"])
def test_heat_that_is_a_product_of_its_inputs_is_fitted_as_one(fault, tmp_path):
    rng = np.random.default_rng(0)

    def run():
        steps = (np.repeat(rng.uniform(*span, 6000 // n), n) for *span, n in SUPPLY)
        return supplied(rng, *steps)

    sensors = [sensor("t", -40, 400), sensor("duty", -50, 150), sensor("volts", 0, 30)]
    signals = [{"name": "excess", "residual": {"of": "t", "from": ["duty", "volts"]}}]
    rule = {"name": "cold", "watch": "excess", "fault": fault}
    spec = spec_of(sensors, [rule], signals, false_alarms="1/month", stuck=0)
    made = alarm_of(spec | logged(tmp_path, **run()))
    (residual,) = made.alarm.signals
    gain = re.search(r"([\d.]+) duty x volts\^2", residual.describe())[1]
    assert float(gain) == pytest.approx(0.004, rel=0.05) and residual.error < 0.25
    assert check_sequences(made.compiled.plan, made.compiled.host).failure is None
    device, fresh = Device(made), np.column_stack(list(run().values()))
    assert Level.ALARM not in device.run(fresh).level
    # At the lowest voltage, the heater dies while it is driven hard.
    dead = supplied(rng, np.full(2000, 12.0), 90.0 * (np.arange(2000) < 1000))
    device.reset()
    at = first(device.run(np.c_[dead["t"], [90] * 2000, dead["volts"]]).level == Level.ALARM)
    assert at > 1000 and dead["t"][at] > dead["t"][999] - 15
