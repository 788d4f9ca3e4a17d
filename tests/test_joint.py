"""A rule with fault = "any" on several inputs: their modes, and their relation."""

import numpy as np
import polars as pl
import pytest
from scipy.spatial.distance import cdist

import equipment
import idiotlight
from idiotlight.commands.device import Device
from idiotlight_generator.common.errors import InputError
from idiotlight_generator.theory.modes import distances, fit_modes
from idiotlight_sim.checks.sequences import check_sequences
from problems import alarm_of
from test_bands import WINDOW, recorded
from waveforms import machine


@pytest.mark.parametrize("seed", range(3))
def test_one_bell_gives_mahalanobis_distance(seed):
    rng = np.random.default_rng(seed)
    rows = rng.standard_normal((600, 4)) @ (np.eye(4) + rng.uniform(0.5, 1, (4, 4))) * [1, 5, 90, 2]
    fit = fit_modes(rows, np.full(4, 1e-6))
    expected = cdist(rows, [rows.mean(axis=0)], "mahalanobis", VI=np.linalg.inv(np.cov(rows.T)))
    assert len(fit.modes) == 1
    assert distances(fit.modes, rows) == pytest.approx(expected[:, 0], abs=0.3)
    assert fit.held_out.mean() > distances(fit.modes, rows).mean()


@pytest.mark.parametrize("count", [2, 3, 4])
def test_modes_that_come_one_after_another_are_found(count):
    rng = np.random.default_rng(count)
    centres = 200 * rng.standard_normal((count, 3))
    rows = np.repeat(centres, [40, 200, 90, 60][:count], axis=0)
    fit = fit_modes(rows + rng.standard_normal(rows.shape), np.full(3, 0.01))
    assert len(fit.modes) == count
    assert distances(fit.modes, centres).max() < 1
    assert distances(fit.modes, centres[:2].mean(axis=0)[None]) > 20
    assert fit.held_out.max() < 6


def test_inputs_that_are_constant_or_the_same_can_be_fitted():
    noise = np.random.default_rng(0).standard_normal(100)
    fit = fit_modes(np.c_[noise, noise, np.zeros(100)], np.full(3, 0.01))
    near, apart, moved = distances(fit.modes, np.array([[1, 1, 0], [1, 0.5, 0], [0, 0, 0.5]]))
    assert near < 3 < 20 < min(apart, moved)


def pump(rng, rows, slip=0):
    """Flow follows speed, unless the impeller slips."""
    speed = 50 + 20 * np.sin(np.arange(rows) / 40)
    return np.c_[speed, 100 - speed + slip] + rng.normal(0, 0.3, (rows, 2))


def pump_spec(folder, rows):
    pl.DataFrame(rows, ["speed", "flow"]).write_csv(folder / "pump.csv")
    return {
        "name": "pump",
        "sensor": [
            {"name": "speed", "bits": 12, "range": [-100, 200]},
            {"name": "flow", "bits": 24, "range": [200, -100]},
        ],
        "data": {"files": [str(folder / "pump.csv")]},
        "stream": {"sample_rate": 1, "false_alarms": "1/month", "persist": True},
        "rule": [{"name": "odd", "watch": ["speed", "flow"], "fault": "any"}],
    }


@pytest.mark.slow
def test_a_broken_relation_alarms_though_each_reading_is_usual(tmp_path):
    rng = np.random.default_rng(1)
    made = alarm_of(pump_spec(tmp_path, pump(rng, 5000)))
    device = Device(made)
    assert not equipment.lit(device, pump(rng, 5000)).any()
    assert equipment.lit(device, pump(rng, 20, slip=6))[2:].all()
    assert device.restore(device.save()).trip.sensor is None
    assert equipment.lit(device, np.tile([50, 190], (5, 1)))[-1]
    assert device.restore(device.save()).trip.sensor == "flow"
    assert check_sequences(made.compiled.plan, made.compiled.host, 3000).failure is None


@pytest.mark.slow
def test_logs_too_short_for_a_distance_still_give_each_sensor_its_timers(tmp_path):
    made = alarm_of(pump_spec(tmp_path, pump(np.random.default_rng(2), 15)))
    assert {check.inputs[0].name for check in made.alarm.checks} == {"speed", "flow"}


@pytest.mark.slow
def test_too_few_windows_of_bands_are_refused(tmp_path):
    spec = recorded(tmp_path, [machine(np.random.default_rng(3), 20 * WINDOW)])
    with pytest.raises(InputError, match=r"rule\.odd.*only 20 healthy windows, and it needs 24"):
        idiotlight.solve(spec)


@pytest.mark.slow
def test_a_rule_on_bands_learns_and_judges_only_while_its_when_holds(tmp_path):
    rng = np.random.default_rng(4)

    def life(*rattles):
        running = np.arange(50 * WINDOW * len(rattles)) % (50 * WINDOW) > 10.4 * WINDOW
        wave = np.concatenate([machine(rng, 50 * WINDOW, rattle=each) for each in rattles])
        return np.array([np.where(running, wave, rng.normal(0, 2, len(wave))), running])

    spec = recorded(tmp_path, life(0, 0, 0, 0))
    spec["sensor"][1] = {"name": "runs", "bits": 1}
    spec["signal"][0]["bands"]["of"] = "x"
    spec["rule"][0]["when"] = "runs"
    made = alarm_of(spec)
    lit = equipment.lit(Device(made), life(0, 0, 200).T)
    assert len(made.alarm.signals[-1].modes) == 1
    assert not lit[: 110 * WINDOW].any()
    assert lit[115 * WINDOW :].all()
    assert check_sequences(made.compiled.plan, made.compiled.host, 2000).failure is None


@pytest.mark.slow
def test_skabs_pump_scores_as_required(shared_data):
    f1, lit = equipment.skab(shared_data, equipment.pump_from_its_start, equipment.SKAB_COLUMNS)
    assert f1 >= 0.80
    assert lit <= 0.14
