"""Equipment that switches on and off, and rules with a curve: the examples, with no glue."""

import numpy as np
import pytest
from hypothesis import given, settings
from pytest import approx

import idiotlight
from c_programs import run_c, write_headers
from idiotlight import Level
from idiotlight.commands.device import Device
from idiotlight_generator.common.errors import InputError
from problems import EXAMPLES, alarm_of, seeds, stated
from test_fail_safe import first, logged, sensor, spec_of


def load(name):
    return idiotlight.load(EXAMPLES / f"{name}.toml")


def test_the_oil_light_is_dark_through_a_start_and_a_stop_and_follows_the_speed():
    oil = load("oil")
    start = [[0, 0]] * 900 + [[0, 250]] * 20 + [[0.1, 900]] * 15 + [[1, 900]] * 50
    assert (oil.run(start + [[0, 0]] * 900 + start).level == Level.OK).all()
    assert first(oil.run([[1.9, 3000]] * 50).level == Level.ALARM) == 10
    assert (oil.run([[0, 0]] * 900).level == Level.ALARM).all()
    oil.acknowledge()
    assert oil.step(0, 0).level == Level.OK
    assert oil.run([[11.25, 900]] * 600).level[-1] == Level.SENSOR_FAULT


def test_a_dry_pump_is_locked_out_once():
    pump, relay, starts = load("pump"), 1, 1
    for _ in range(6000):
        closed = pump.step(2 * relay, relay).level != Level.ALARM
        starts, relay = starts + (closed and not relay), int(closed)
    assert starts == 1 and "dry" in pump.active()
    pump.acknowledge()
    assert (pump.run([[0, 0]] + [[1, 1]] * 15 + [[6, 1]] * 999).level == Level.OK).all()
    cycle = [[0, 0]] * 500 + [[6, 1]] * 500
    assert first(pump.run(cycle * 30).level == Level.WARNING) == approx(19_000, abs=1000)


@pytest.mark.slow
def test_the_battery_cuts_a_cold_charge_off_once_and_sees_its_spread():
    battery, charger, cut_offs = load("battery"), 1, 0
    for _ in range(6000):
        allowed = battery.step(*[3.7] * 12, -8, charger).level != Level.ALARM
        cut_offs, charger = cut_offs + (charger and not allowed), int(allowed)
    assert cut_offs == 1
    assert battery.run([[3.7] * 12 + [6, 0]] * 3).level[-1] == Level.OK
    assert (battery.run([[3.7] * 12 + [-8, 0]] * 999).level == Level.OK).all()
    got = battery.run([[3.7] * 7 + [3.45] + [3.7] * 4 + [20, 0]] * 700)
    assert got.signals["spread"][-1] == approx(0.25, abs=0.002)
    assert first(got.level == Level.WARNING) == 600


def test_trip_sensor_says_which_cell(tmp_path):
    write_headers(alarm_of(EXAMPLES / "battery.toml"), tmp_path)
    cells = ", ".join(f"bad == {i} ? code : 12000" for i in range(12))
    body = f"""battery_state_t s;
    for (int code = 8000; code < 15000; code += 6500) for (int bad = 0; bad < 12; bad++) {{
        battery_init(&s);
        for (int i = 0; i < 30; i++) battery_step(&s, {cells}, 1500, 0);
        P(s.trip_sensor);
    }}"""
    assert run_c(tmp_path, "battery", body) == [*range(12)] * 2


@pytest.mark.parametrize(("ppm", "soonest", "latest"), [(70, 60, 240), (150, 10, 50), (400, 4, 15)])
@pytest.mark.parametrize("noise", [0, 0.15])
def test_the_co_alarm_keeps_its_times(ppm, soonest, latest, noise):
    readings = ppm * (1 + noise * np.random.default_rng(0).standard_normal(6 * latest))
    assert 6 * soonest <= first(load("co").run(readings).level == Level.ALARM)


def test_the_co_alarm_ignores_30_ppm_and_catches_a_furnace_that_cycles():
    assert (load("co").run([30] * 6 * 60 * 24 * 30).level == Level.OK).all()
    cycle = [300] * 6 * 5 + [10] * 6 * 15
    assert first(load("co").run(cycle * 9).level == Level.ALARM) <= 6 * 60


@pytest.mark.slow
@given(seeds)
@settings(max_examples=15)
def test_a_curve_trips_in_its_times_and_cools(seed):
    rng = np.random.default_rng(seed)
    count, bits, side = rng.integers(2, 17), int(rng.choice([10, 16, 24])), rng.choice([1, -1])
    step = 100 / (2**bits - 1)
    readings = (np.sort(rng.choice(np.arange(20, 80), count, replace=False)) // step * step)[::side]
    times = np.sort(rng.choice(np.unique(np.geomspace(2, 2e5, 99).astype(int)), count, False))[::-1]
    curve = [[float(reading), int(time)] for reading, time in zip(readings, times, strict=True)]
    probe = {
        "name": "v",
        "bits": bits,
        "range": [0, 100][:: rng.choice([1, -1])],
        "valid": [0, 100],
    }
    rule = {"name": "r", "watch": "v", "curve": curve, "cool": 1000}
    device = idiotlight.load(spec_of([probe], [rule]))
    between = rng.uniform(15, 85, 6) // step * step
    for reading in (*readings, *between[side * (between - readings[0]) > 0]):
        expected = np.exp(np.interp(side * reading, side * readings, np.log(times)))
        device.reset()
        took = first(device.run(np.full(int(expected * 1.02) + 2, reading)).level == Level.ALARM)
        assert expected * 0.99 <= took < expected * 1.01 + 1
    safe = readings[0] - side * 2 * step
    assert first(device.run([safe] * 200).level == Level.OK) == approx(100, abs=1)
    assert device.run([safe] * 2000).gauge[-1] == 0


def test_exposures_add_up_and_a_pause_costs_only_its_length():
    device = idiotlight.load(stated(curve=[[100, 1000], [500, 100]], cool=10))
    device.run([100] * 500)
    device.inhibit(100)
    assert first(device.run([0] * 100 + [900] * 99).level == Level.ALARM) == approx(160, abs=1)


@pytest.mark.parametrize(
    ("curve", "message"),
    [
        ([[100, 9], [2000, 2]], "a reading of rule.high.curve is 2000"),
        ([[100, 9], [100.2, 2]], "same code"),
        ([[100, 9e6], [200, 2]], "the limit is 8388608"),
    ],
)
def test_a_curve_that_the_c_cannot_follow_is_refused(curve, message):
    with pytest.raises(InputError, match=message):
        alarm_of(stated(curve=curve))


def test_a_timer_stands_still_while_its_when_is_false():
    rule = {"name": "r", "watch": "v", "above": 50, "for": 20, "when": "on", "settle": 3}
    device = idiotlight.load(spec_of([sensor("v", 0, 100), {"name": "on", "bits": 1}], [rule]))
    level = device.run([[70, 1]] * 13 + [[20, 0]] * 500 + [[70, 1]] * 99).level
    assert first(level == Level.ALARM) == 513 + 3 + 10 and (level[:513] == Level.OK).all()


def test_a_window_holds_no_sample_from_before_its_rule_ran():
    signals = [{"name": "s", "rms": {"of": "v", "over": 50}}]
    rule = {"name": "r", "watch": "s", "below": 25, "for": 1, "when": "on"}
    sensors, time = [sensor("v", 0, 100), {"name": "on", "bits": 1}], np.arange(3000)
    device, on = idiotlight.load(spec_of(sensors, [rule], signals)), time % 300 >= 140
    assert Level.ALARM not in device.run(np.c_[50 + 30 * on * (-1) ** time, on]).level
    assert first(device.run(np.c_[50 + 20 * on * (-1) ** time, on]).level == Level.ALARM) == 200


@pytest.mark.slow
@pytest.mark.parametrize("words", [("0", "1"), ("OFF", "ON"), ("False", "True")])
def test_what_logs_show_while_a_machine_is_off_says_nothing_of_it_running(words, tmp_path):
    on = np.arange(12_000) % 1000 < 400
    amps = np.random.default_rng(0).normal(8, 0.3, len(on)) * on
    rows = (f"{value:.3f},{words[int(runs)]}\n" for value, runs in zip(amps, on, strict=True))
    (tmp_path / "log.csv").write_text("amps,on\n" + "".join(rows))
    rule = {"name": "r", "watch": "amps", "fault": {"shift": 1}, "when": "on", "settle": 3}
    spec = spec_of(
        [sensor("amps", 0, 30), {"name": "on", "bits": 1}], [rule], false_alarms="1/year"
    )
    spec["data"] = {"files": [str(tmp_path / "log.csv")]}
    device = idiotlight.load(spec)
    assert (device.run([[0, 0]] * 50_000).level == Level.OK).all()
    assert first(device.run([[0, 1]] * 99).level == Level.SENSOR_FAULT) <= 60
    device.reset()
    assert first(device.run([[8, 1]] * 999).level == Level.SENSOR_FAULT) < 110
    assert idiotlight.solve(spec).logs.samples == 12 * (400 - 3)
    assert alarm_of(spec).alarm.typical.mean == approx([8, 1], abs=0.1)


def test_a_when_that_rules_out_the_bound_is_refused():
    alarm_of(stated(below=400, when="v > 300"))
    with pytest.raises(InputError, match="can never trip"):
        alarm_of(stated(below=400, when="v > 500 and v < 900"))


def test_the_default_scenarios_last_until_a_dead_sensor_shows():
    scenarios = idiotlight.simulate(EXAMPLES / "oil.toml").scenarios
    ends = [each.final_level.lower() for each in scenarios if "open circuit" in each.name]
    assert [end.replace("_", " ") for end in ends] == ["sensor fault"] * 2


@pytest.mark.slow
def test_a_fit_uses_only_the_rows_on_which_the_when_holds(tmp_path):
    rng, time = np.random.default_rng(0), np.arange(20_000)
    on, age = time % 500 < 300, time % 500
    load_ = np.where(on, rng.uniform(20, 80, 200)[time // 100], 0)
    amps = np.where(on, 3 + 0.1 * load_ + 20 * (age < 4), 0) + rng.normal(0, 0.2, len(time)) * on
    sensors = [sensor("amps", 0, 40), sensor("load", 0, 100), {"name": "on", "bits": 1}]
    signals = [{"name": "extra", "residual": {"of": "amps", "from": "load"}}]
    rule = {"name": "r", "watch": "extra", "fault": {"shift": 2}, "when": "on", "settle": 5}
    spec = spec_of(sensors, [rule], signals, false_alarms="1/year")
    made = alarm_of(spec | logged(tmp_path, amps=amps, load=load_, on=on))
    assert made.solved["r"].problem.normal.sigma[0] == approx(0.2, rel=0.15)
    device = Device(made)
    assert (device.run(np.c_[amps, load_, on]).level <= Level.WARNING).all()
    assert first(device.run(np.c_[amps + 2 * on, load_, on]).level == Level.ALARM) < 20


def test_a_flow_that_must_be_on_and_then_off_has_healthy_readings_for_both():
    rules = [
        {"name": "dry", "watch": "v", "below": 4, "for": 3, "when": "run"},
        {"name": "leak", "watch": "v", "above": 1, "for": 30, "when": "not run"},
    ]
    spec = spec_of([sensor("v", 0, 20), {"name": "run", "bits": 1}], rules)
    rows = idiotlight.solve(spec).trial.responses
    assert [(row.rule, row.showing.mean) for row in rows] == [("dry", 3), ("leak", 30)]
    assert idiotlight.simulate(spec).scenarios[0].onsets == 0
