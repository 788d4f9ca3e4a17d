"""Signals that the device computes, against what numpy makes of the same readings."""

import re
from itertools import product

import numpy as np
import polars as pl
import pytest
from pytest import approx

import equipment
import idiotlight
from c_programs import need, sanitised
from idiotlight import InputError, Level, Reason
from idiotlight.commands.device import Device
from idiotlight.commands.starter import write_starter
from idiotlight_sim.backends.images import CORES
from idiotlight_sim.checks.sequences import check_sequences
from problems import EXAMPLES, alarm_of, example, lone

DRIVE, HOT_END = EXAMPLES / "drive.toml", EXAMPLES / "hotend.toml"


def watching(signal, sensors="v", rate=1, above=20, bits=12, **more):
    return {
        "name": "rig",
        "sensor": [{"name": name, "bits": bits, "range": [-100, 300]} for name in sensors],
        "signal": [{"name": "out", **signal}],
        "stream": {"sample_rate": rate},
        "rule": [{"name": "high", "watch": "out", "above": above}],
    } | more


def values(spec, rows):
    return idiotlight.load(spec).run(rows).signals["out"]


def test_a_difference_takes_sensors_of_any_kind():
    spec = watching({"difference": ["a", "b"]}, "ab")
    spec["sensor"][1] |= {"range": [0, 100], "ntc": {"r25": 1e4, "beta": 3950, "series": 1e4}}
    rows = np.random.default_rng(0).uniform(5, 95, (500, 2))
    assert values(spec, rows) == approx(rows[:, 0] - rows[:, 1], abs=0.3)


@pytest.mark.parametrize(("rate", "over"), [(10, "2 s"), (0.1, "10 min"), (1000, "5 s")])
def test_a_rate_is_per_second_and_no_glitch_or_gap_moves_it(rate, over):
    spec = watching({"rate": {"of": "v", "over": over}}, rate=rate, bits=16, above=0.001)
    count = 5 * alarm_of(spec).alarm.settling
    ramp, slope = np.linspace(0, 200, count), 200 / (count - 1) * rate
    assert values(spec, ramp)[count // 2 :] == approx(slope, rel=0.02)
    ramp[count // 2], ramp[::7] = 290, -100
    found = values(spec, ramp)[count // 2 :]
    assert found[~np.isnan(found)] == approx(slope, rel=0.35) and np.isnan(found).mean() < 0.2


def test_one_glitch_does_not_trip_the_runaway_rule():
    rows = np.tile([3.7, 25.0], (200, 1))
    rows[100, 1] = 140
    assert not idiotlight.load(EXAMPLES / "pack.toml").run(rows).active.any()


def test_an_rms_is_about_each_windows_own_mean_and_leaves_out_invalid_samples():
    spec = watching({"rms": {"of": ["x", "y"], "over": 50}}, "xy")
    spec["sensor"][0]["missing"] = [250]
    rows = np.random.default_rng(1).normal([200, 20], [3, 4], (1000, 2))
    rows[5::10, 0] = 250
    windows = rows[np.arange(1000) % 10 != 5].reshape(-1, 45, 2)
    found = values(spec, rows)
    assert np.isnan(found[:49]).all() and found[49::50] == approx(
        np.sqrt(windows.var(axis=1).sum(axis=1)), abs=0.05
    )


@pytest.mark.parametrize(
    ("form", "expected"), [("difference", 30), ("ratio", 1.25), ("sigmas", 15)]
)
def test_a_baseline_learns_despite_a_glitch_and_relearns(form, expected):
    device = idiotlight.load(
        watching({"baseline": {"of": "v", "learn": 200, "as": form}}, above=1.2)
    )
    learning = np.resize([118.0, 122.0], 200)
    learning[50] = 280
    assert set(device.run(learning).level[:-1]) == {Level.UNKNOWN}
    assert device.run([150] * 3).level[-1] == Level.ALARM
    assert device.signals()["out"] == approx(expected, rel=0.02)
    device.relearn()
    assert device.run([150] * 300).level[[0, -1]].tolist() == [Level.UNKNOWN, Level.OK]


@pytest.mark.slow
def test_the_budget_covers_a_baseline_learned_from_a_short_stretch():
    spec = watching({"baseline": {"of": "v", "learn": 12}})
    spec["stream"] |= {"false_alarms": "1/3000 samples", "autocorrelation": 0}
    spec["rule"] = [
        {"name": "up", "watch": "out", "normal": {"mean": 0, "sigma": 2}, "fault": {"shift": 3}}
    ]
    device, rng = idiotlight.load(spec), np.random.default_rng(2)
    lit = np.array(
        [equipment.lit(device, rng.normal(rng.uniform(0, 200), 2, 3000)) for _ in range(600)]
    )
    assert 0 < np.count_nonzero(lit[:, 1:] & ~lit[:, :-1]) <= 600


def test_a_unit_that_learns_a_level_far_from_all_logged_ones_warns(tmp_path):
    rng = np.random.default_rng(3)
    for unit in range(6):
        pl.DataFrame({"v": rng.normal(rng.normal(50, 3), 1, 500)}).write_csv(
            tmp_path / f"{unit}.csv"
        )
    device = idiotlight.load(
        watching({"baseline": {"of": "v", "learn": 20}}, data={"files": [tmp_path / "*.csv"]})
    )
    for level, answer in (
        (55, (Level.OK, Reason.NONE)),
        (150, (Level.WARNING, Reason.IMPLAUSIBLE)),
    ):
        equipment.lit(device, [level] * 30)
        assert (device.latest().level, device.latest().reason) == answer


@pytest.fixture(scope="module")
def motor(tmp_path_factory):
    rng, log = np.random.default_rng(5), tmp_path_factory.mktemp("motor") / "log.csv"
    rows = equipment.motor_rows(rng, equipment.motor_duty(rng, 86_400))
    pl.DataFrame(rows, ["winding_C", "current_A", "ambient_C"]).write_csv(log)
    return alarm_of(DRIVE, **{"data.files": [log], "stream.sample_period": 1})


@pytest.mark.slow
def test_a_residual_finds_the_motors_own_law(motor):
    (residual,) = motor.alarm.signals
    current, ambient = residual.influences
    assert current.square == approx(0.55, rel=0.02) and current.lagged
    assert (ambient.linear, ambient.square) == (approx(1, rel=0.03), 0)
    assert (1 / residual.lags.slow, residual.lags.fast) == (approx(300, rel=0.05), 1)


def test_the_motor_trial(motor):
    device = Device(motor)
    onsets, delays = equipment.motor(lambda rows: equipment.lit(device, rows))
    assert onsets == 0 and all(0 < delay <= 300 for delay in delays)
    rows = equipment.motor_rows(np.random.default_rng(0), np.full(3000, 15.0), heat=0)
    assert (
        not equipment.lit(device, rows[:300]).any() and device.latest().reason == Reason.IMPLAUSIBLE
    )


@pytest.mark.slow
def test_invalid_samples_poison_no_residual(motor):
    device, rng = Device(motor), np.random.default_rng(6)
    rows = equipment.motor_rows(rng, equipment.motor_duty(rng, 60_000))
    rows[rng.random(60_000) < 0.2, 0] = -40
    rows[30_000:31_000, 0] = -40
    assert not equipment.lit(device, rows).any()
    assert check_sequences(motor.compiled.plan, sanitised(motor)).failure is None


@pytest.mark.slow
def test_a_hot_end_is_shut_off_in_half_the_time_of_klippers_rule():
    device = idiotlight.load(HOT_END)
    for seed in range(3):
        ours, klipper = equipment.shut_off(device, "fallen", seed)
        assert 0 < 2 * ours <= klipper
    log = equipment.hot_end_log(np.random.default_rng(9), 30_000)
    assert not any(equipment.lit(device, log[start:]).any() for start in range(0, 3000, 130))


@pytest.fixture(scope="module")
def printer(tmp_path_factory):
    rng = np.random.default_rng(1)
    jobs = [equipment.print_job(rng) for _ in range(2)]
    return alarm_of(equipment.printer(tmp_path_factory.mktemp("jobs"), jobs))


@pytest.mark.slow
def test_a_fan_that_is_not_logged_hides_neither_the_heaters_gain_nor_its_lags(printer):
    (residual,) = printer.alarm.signals
    (pwm,), lags = residual.influences, residual.lags
    assert 100 * pwm.linear * lags.slow == approx(40 / 14, rel=0.3) and 3 < 1 / lags.fast < 10
    assert check_sequences(printer.compiled.plan, sanitised(printer), 3000).failure is None


@pytest.mark.slow
def test_a_heater_that_is_dead_at_power_on_is_caught_before_the_signal_has_settled(printer):
    device, rng = Device(printer), np.random.default_rng(2)
    rows = equipment.first(equipment.lit(device, equipment.print_job(rng, 60, dead=True))) + 1
    assert not printer.shortfall and 2 * rows <= equipment.KLIPPER_WARM_UP < printer.alarm.settling


def test_no_other_job_restart_or_glitch_trips_a_hot_end(printer):
    device, rng = Device(printer), np.random.default_rng(3)
    for job in (equipment.print_job(rng) for _ in range(4)):
        assert not equipment.lit(device, job).any()
        for start in (*range(0, 150, 7), *range(2190, 2230, 7)):
            assert not equipment.lit(device, job[start : start + 80]).any()
    for at, size in product((0, 1, 2, 9, 70), (-80, 35)):
        glitched = job[1000:1100] + size * np.outer(np.arange(100) == at, [1, 0])
        assert not equipment.lit(device, glitched).any(), (at, size)


def test_logs_of_nothing_but_holding_a_temperature_are_refused(tmp_path):
    rng = np.random.default_rng(4)
    spec = equipment.printer(tmp_path, [equipment.print_job(rng)[400:2100] for _ in range(3)])
    with pytest.raises(InputError, match="nozzle does not follow pwm"):
        idiotlight.solve(spec)


@pytest.mark.slow
def test_one_warm_up_in_a_long_print_still_shows_the_heaters_gain(tmp_path):
    spec = equipment.printer(tmp_path, [equipment.print_job(np.random.default_rng(1), 15_000)])
    (residual,) = alarm_of(spec).alarm.signals
    assert 100 * residual.influences[0].linear * residual.lags.slow == approx(40 / 14, rel=0.3)


@pytest.mark.slow
def test_a_fault_that_the_logs_hide_is_refused_with_a_size_that_can_be_caught(tmp_path):
    wander = np.cumsum(np.random.default_rng(5).normal(0, 0.05, 5000))
    pl.DataFrame({"v": 100 + wander}).write_csv(tmp_path / "log.csv")
    spec = lone(stream={"sample_rate": 1, "false_alarms": "1/year"}, decision={}, name="v")
    spec |= {"data": {"files": [tmp_path / "log.csv"]}, "fault": {"shift": 0.5}}
    del spec["normal"], spec["decision"]
    with pytest.raises(idiotlight.GoalError, match="times as large") as refusal:
        idiotlight.solve(spec)
    times = float(re.search(r"about ([\d.]+) times", str(refusal.value))[1])
    assert not idiotlight.solve(spec | {"fault": {"shift": 0.5 * times}}).shortfall


def test_a_residual_refuses_logs_in_which_the_heater_never_ran(tmp_path):
    rng = np.random.default_rng(7)
    for pwm, words in (
        (np.zeros(900), "pwm hardly varies .* log healthy"),
        (rng.uniform(0, 99, 900), "does not follow"),
    ):
        pl.DataFrame({"nozzle_C": rng.normal(25, 0.2, 900), "pwm_percent": pwm}).write_csv(
            tmp_path / "log.csv"
        )
        with pytest.raises(InputError, match=f"signal.excess: .*{words}"):
            idiotlight.solve(equipment.without_fan(str(tmp_path / "log.csv")))


@pytest.mark.slow
def test_scenarios_drive_the_context_and_plots_show_the_signals(tmp_path):
    result = idiotlight.simulate(DRIVE, plot=tmp_path / "runs.svg", csv=tmp_path / "runs.csv")
    assert [s.passed for s in result.scenarios] == [True, True]
    loaded = pl.read_csv(tmp_path / "runs.csv").filter(run="full load")
    assert loaded["winding [°C]"][-1] - loaded["ambient [°C]"][-1] == approx(55, abs=2)
    assert "what was expected" in (tmp_path / "runs.svg").read_text("utf-8")


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        (
            watching({"rms": {"of": "v", "over": 2}}),
            "signal.out: rms.over is 2 samples of v; it must be 4 to",
        ),
        (watching({"rms": {"of": "v", "over": 999}}, bits=24), "it must be 4 to 181"),
        (watching({"rate": {"of": "out", "over": 2}}), "no sensor or earlier signal"),
        (watching({"residual": {"of": "a", "from": "b"}}, "ab"), "fitted to healthy logs"),
        (watching({}), "signal.out needs exactly one of"),
        (
            watching({"baseline": {"of": "v", "learn": 9, "as": "percent"}}),
            "baseline.as is 'percent'",
        ),
        (example("pack") | {"rule": example("pack")["rule"][:1]}, "no rule watches signal.rise"),
    ],
)
def test_bad_signals_are_refused(spec, words):
    with pytest.raises(InputError, match=words):
        idiotlight.solve(spec)


@pytest.mark.parametrize(
    ("name", "core"), list(zip(("heater", "pack", "engine", "fan"), CORES, strict=True))
)
@pytest.mark.slow
def test_the_shared_specs_verify_on_emulated_cores(name, core, shared_data):
    """`make bench` runs each on all four."""
    need(CORES[core].compiler)
    check = idiotlight.verify(shared_data.parent / "specs" / f"{name}.toml", on=core)
    assert check.passed and check.identical > 10_000
    assert name != "heater" or (check.state_bytes <= 72 and check.functions[0].flash <= 2200)


@pytest.mark.slow
def test_the_trials_on_public_logs(shared_data):
    heater, engine, fan = (
        equipment.device_of(shared_data.parent / "specs" / f"{name}.toml")
        for name in ("heater", "engine", "fan")
    )
    onsets, delays = equipment.heater(shared_data, heater)
    assert onsets == 0 and None not in delays and np.mean(delays) <= 50
    left = equipment.engine(shared_data, engine)
    assert np.median(left) >= 50 and np.quantile(left, 0.05) >= 30 and (left > 125).sum() <= 2
    wrongly, rightly = equipment.fan(shared_data, fan)
    assert wrongly == 0 and rightly >= 10


@pytest.mark.slow
def test_init_offers_a_residual_or_a_baseline_where_the_logs_call_for_one(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(8)
    rows = equipment.motor_rows(rng, equipment.motor_duty(rng, 9000))
    pl.DataFrame(
        {"amps": rows[:, 1], "other": rng.normal(size=9000), "temp": rows[:, 0]}
    ).write_csv("motor.csv")
    for unit in range(5):
        pl.DataFrame({"shake": rng.normal(10 + 3 * unit, 1, 900)}).write_csv(f"unit{unit}.csv")
    for name, logs, words in (
        ("a", "motor.csv", "temp less what is expected"),
        ("b", "unit*.csv", "shake less its level"),
    ):
        result = idiotlight.solve(write_starter(name, None, [logs], None, None)[0])
        assert words in "".join(result.signals.values()) and not result.shortfall


def test_init_keeps_an_ambient_that_changes_only_slowly(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(8)
    rows = equipment.motor_rows(rng, equipment.motor_duty(rng, 60_000))[::5]
    pl.DataFrame(rows, ["temp", "amps", "room"]).write_csv("motor.csv")
    advice = write_starter("m", None, ["motor.csv"], None, None)[1]
    assert "temp follows amps and room" in " ".join(advice.split())


@pytest.mark.parametrize("order", [["speed", "head"], ["head", "speed"]])
def test_init_finds_the_effect_whatever_the_order_of_the_columns(tmp_path, monkeypatch, order):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(2)
    speed = np.repeat(rng.choice([0, 1200, 1800, 2400, 2900], 40), 200)
    head = rng.normal(0.4 + 6 * (speed / 2900) ** 2, 0.04)
    head[[500, 900]] = np.nan, -999  # Dropouts must not put the columns out of step.
    pl.DataFrame({"speed": rng.normal(speed, 3), "head": head})[order].write_csv("pump.csv")
    assert "head follows speed" in " ".join(
        write_starter("p", None, ["pump.csv"], None, None)[1].split()
    )


def test_a_sensor_that_dies_where_it_also_rests_warns_while_more_is_expected(tmp_path):
    rng = np.random.default_rng(4)
    flow = np.repeat(rng.choice([0, 0, 40, 70, 100], 30), 100)
    drop = np.maximum(rng.normal(0.004 * flow**2, 0.2), 0) * (flow > 0)
    pl.DataFrame({"a": drop, "b": flow}).write_csv(tmp_path / "log.csv")
    spec = watching({"residual": {"of": "a", "from": "b"}}, "ab", above=5)
    spec["sensor"] = [{"name": name, "bits": 12, "range": [0, 120]} for name in "ab"]
    device = idiotlight.load(spec | {"data": {"files": tmp_path / "log.csv"}})
    levels = [device.run([at] * 9).level[-1] for at in ([0, 0], [40, 100], [0, 100])]
    assert levels == [Level.OK, Level.OK, Level.WARNING]


def test_a_rate_may_be_stated_for_each_minute():
    spec = watching({"rate": {"of": "v", "over": 8}}, above="30 °C/min")
    spec["sensor"][0]["unit"] = "°C"
    device = idiotlight.load(spec)
    lit = [equipment.lit(device, 20 + slope * np.arange(60)).any() for slope in (0.45, 0.55)]
    assert lit == [False, True]


def test_a_ratio_to_a_level_that_was_learned_at_rest_warns(tmp_path):
    rng = np.random.default_rng(3)
    for unit, level in enumerate((20, 35, 50, 70)):
        pl.DataFrame({"v": rng.normal(level, 1, 600)}).write_csv(tmp_path / f"{unit}.csv")
    spec = watching({"baseline": {"of": "v", "learn": "30 s", "as": "ratio"}}, above=2)
    spec["data"] = {"files": str(tmp_path / "*.csv")}
    assert idiotlight.explain(spec, {"v": 1}).steady_level == "WARNING"
    assert idiotlight.explain(spec, {"v": 25}).steady_level == "OK"
