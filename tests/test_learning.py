"""Designing from logs."""

import numpy as np
import polars as pl
import pytest
from pytest import approx
from scipy import optimize, signal, stats

import idiotlight
from idiotlight.commands.starter import write_starter
from idiotlight_generator.theory import fits
from problems import lone

COST = {"false_alarm": 1, "miss": 10}


def sensor(column, ends, bits=12):
    return {"name": column.split()[0].lower(), "column": column, "bits": bits, "range": ends}


def from_logs(sensors, files, label=None, **rest):
    data = {"files": list(map(str, files))} | ({"label": label} if label else {})
    return (
        {"name": "logged", "sensor": sensors, "data": data}
        | ({"decision": {"cost": COST}} if label else {})
        | rest
    )


def write(path, **columns):
    np.savetxt(
        path,
        np.column_stack(list(columns.values())),
        "%.6g",
        ",",
        header=",".join(columns),
        comments="",
    )
    return path


def synthetic(tmp_path, rows=6000):
    """Gaussian and independent; only `a` carries evidence."""
    rng = np.random.default_rng(1)
    fault = np.arange(rows) % 100 >= 80
    path = write(
        tmp_path / "log.csv",
        a=rng.normal(50, 4, rows) + 12 * fault,
        b=rng.normal(50, 4, rows),
        fault=fault,
    )
    return from_logs([sensor("a", [0, 100]), sensor("b", [0, 100])], [path], "fault")


@pytest.mark.slow
def test_occupancy_on_files_that_the_fit_did_not_see(shared_data):
    folder, light = shared_data / "occupancy", sensor("Light", [0, 2047.5])
    spec = from_logs([light], [folder / "datatraining.txt"], "Occupancy")
    got = idiotlight.replay(spec, folder / "datatest*.txt", overrides={"strategy": "threshold"})
    assert (got.samples, got.false_alarms, got.misses) == (12417, 169, 11)
    spec["sensor"] += [sensor("CO2", [0, 4095]), sensor("Temperature", [0, 40])]
    assert idiotlight.replay(spec, folder / "datatest*.txt").cost <= 0.023
    result = idiotlight.solve(spec)
    assert result.optimum.p_false_alarm is None and result.shipped.basis == "held_out"


def test_plant(shared_data):
    spec = from_logs(
        [sensor("XMV11", [0, 40]), sensor("XMEAS17", [0, 40])],
        [shared_data / "plant/train-*.csv"],
        "fault",
    )
    assert idiotlight.replay(spec, shared_data / "plant/test-*.csv").cost <= 0.030


@pytest.mark.slow
def test_pump(shared_data):
    flow = sensor("Volume Flow RateRMS", [0, 255.9375])
    spec = from_logs([flow], [shared_data / "pump/[0-3].csv"], "anomaly", stream={"sample_rate": 1})
    got = idiotlight.replay(spec, shared_data / "pump/[4-7].csv")
    assert got.cost <= 0.54 and got.events_detected == got.events == 4 and got.onsets <= 40


def test_gas_drifts_and_shows_no_model_rate(shared_data):
    spec = from_logs(
        [sensor(name, [0, 1023], 10) for name in ("MQ2", "MQ7", "MQ135")],
        [shared_data / "gas/*.csv"],
        "Gas",
    )
    result = idiotlight.solve(spec, overrides={"data.fault": ["Smoke", "Mixture"]})
    assert any("drifts" in finding for finding in result.logs.findings)
    assert (result.optimum.basis, result.optimum.cost, result.shipped.basis) == (
        "withheld",
        None,
        "held_out",
    )


@pytest.mark.slow
def test_healthy_pump_logs_keep_their_budget(shared_data):
    log = shared_data / "pump/anomaly-free.csv"
    spec = from_logs(
        [sensor("Volume Flow RateRMS", [0, 255.9375])],
        [log],
        fault={"shift": -8},
        stream={"sample_rate": 1, "false_alarms": "1/week"},
    )
    firmware = idiotlight.load(spec)
    flow = np.loadtxt(log, delimiter=";", skiprows=1, usecols=8)
    assert not (firmware.run(flow).level == idiotlight.Level.ALARM).any()
    assert (firmware.run(flow[:3000] - 8).level == idiotlight.Level.ALARM).any()


def test_the_counted_log(tmp_path):
    counts = [150, 50, 75, 725]
    log = write(
        tmp_path / "log.csv",
        t=np.repeat([100, 60, 100, 60], counts),
        fault=np.repeat([1, 1, 0, 0], counts),
    )
    spec = lone(decision={"prior": 0.05, "cost": {"miss": 10, "false_alarm": 0.5}})
    for got in (
        idiotlight.replay(spec, log, overrides={"data.label": "fault"}),
        idiotlight.replay(
            spec, np.repeat([100, 60, 100, 60], counts), np.repeat([1, 1, 0, 0], counts)
        ),
    ):
        assert [got.true_alarms, got.misses, got.false_alarms, got.true_quiet] == counts
        assert (got.sensitivity, got.specificity, got.accuracy) == (0.75, 0.90625, 0.875)
        assert (got.accuracy_at_prior, got.cost) == approx((0.8984375, 0.16953125))
        assert (got.onsets, got.events, got.events_detected) == (2, 1, 1)


def test_state_restarts_with_each_file(tmp_path):
    logs = [write(tmp_path / f"{i}.csv", t=[100, 100]) for i in range(3)]
    spec = lone(stream={"sample_rate": 1, "on_delay": 2})
    assert (lambda got: (got.onsets, got.alarms, got.false_alarms))(
        idiotlight.replay(spec, logs)
    ) == (3, 3, None)


def test_auto_drops_a_useless_sensor_and_trusts_a_model_that_holds(tmp_path):
    result = idiotlight.solve(synthetic(tmp_path))
    assert (result.reads, result.use, result.shipped.basis) == (["a"], ["a", "b"], "extrapolated")
    edge = 56 + 16 / 12 * np.log(0.8 / 2)
    low, high = result.logs.p_false_alarm_interval
    assert low < stats.norm(50, 4).sf(edge) < high < low + 0.04
    assert result.logs.findings == [] and result.logs.roc_area == approx(
        stats.norm.cdf(3 / 2**0.5), abs=0.01
    )


@pytest.mark.parametrize("prior", [0.2, 0.01])
def test_empirical_tuning_finds_the_cheapest_code(tmp_path, prior):
    spec = synthetic(tmp_path, 1000)
    a, _, fault = np.loadtxt(tmp_path / "log.csv", delimiter=",", skiprows=1).T
    lit = np.rint(a * 40.95) >= np.arange(4096)[:, None]
    costs = (1 - prior) * lit[:, fault == 0].mean(axis=1) + prior * 10 * (~lit[:, fault == 1]).mean(
        axis=1
    )
    changes = {"use": ["a"], "strategy": "threshold", "tuning": "empirical", "prior": prior}
    assert idiotlight.replay(spec, tmp_path / "log.csv", overrides=changes).cost == approx(
        costs.min()
    )


def test_logistic_regression_maximises_the_likelihood():
    rng = np.random.default_rng(2)
    x = rng.normal(size=(3000, 2)) * [1, 50] + [0, 400]
    fault = rng.random(3000) < 1 / (1 + np.exp(2 - x[:, 0] - (x[:, 1] - 400) / 60))

    def loss(w):
        return np.logaddexp(0, np.where(fault, -1, 1) * (w[0] + (x - [0, 400]) @ w[1:])).sum()

    expected = optimize.minimize(
        loss,
        np.zeros(3),
        method="Nelder-Mead",
        options={"xatol": 1e-8, "fatol": 1e-10, "maxiter": 5000},
    ).x
    assert fits.logistic(x, fault).b == approx(expected[1:], rel=1e-3)


def test_correlated_rows_widen_the_interval(tmp_path):
    rng = np.random.default_rng(3)
    noise = signal.lfilter([0.2], [1, -0.98], rng.normal(size=20_000))
    fault = np.arange(20_000) % 1000 >= 800
    spec = from_logs(
        [sensor("a", [0, 100])],
        [write(tmp_path / "log.csv", a=50 + 4 * noise + 12 * fault, fault=fault)],
        "fault",
    )
    logs = idiotlight.solve(spec, overrides={"strategy": "threshold"}).logs
    rate = 1 - logs.counts.specificity
    assert np.ptp(logs.p_false_alarm_interval) > 3 * 4 * np.sqrt(rate * (1 - rate) / 16_000)
    assert any("correlation 0.98" in finding for finding in logs.findings)


def test_heavy_healthy_tails_tighten_a_budget(tmp_path):
    log = write(
        tmp_path / "log.csv",
        a=np.clip(40 + 2 * np.random.default_rng(4).standard_t(3, 50_000), 0, 99),
    )
    spec = from_logs(
        [sensor("a", [0, 100], 10)], [log], fault={"shift": 45}, decision={"max_false_alarm": 1e-3}
    )
    assert idiotlight.replay(spec, log).false_alarms <= 50
    assert any("heavy tails" in finding for finding in idiotlight.solve(spec).logs.findings)


def test_a_filter_stays_dark_through_an_episode_in_the_healthy_log(tmp_path):
    values = np.random.default_rng(5).normal(40, 1, 40_000)
    values[20_000:20_004] += 5
    log = write(tmp_path / "log.csv", a=values)
    spec = from_logs(
        [sensor("a", [0, 100])],
        [log],
        fault={"shift": 4},
        stream={"sample_rate": 1, "false_alarms": "1/year"},
    )
    result = idiotlight.solve(spec)
    assert result.logs.counts.onsets == 0
    assert result.stream.samples_to_detect < 100
    assert "fewer than 2,362 a year" in result.logs.provable


def test_a_stuck_time_shorter_than_a_healthy_flat_run_is_refused(tmp_path):
    log = write(
        tmp_path / "log.csv", a=np.r_[np.arange(100) % 7, [3.5] * 40, np.arange(100) % 7] + 30
    )
    spec = from_logs(
        [sensor("a", [0, 100]) | {"limit": 80}],
        [log],
        stream={"sample_rate": 2, "false_alarms": "1/day", "stuck": "15 s"},
    )
    with pytest.raises(idiotlight.InputError, match="a stays on one code for 40 samples"):
        idiotlight.solve(spec)


@pytest.mark.parametrize(
    ("b", "message"),
    [(lambda a: 0 * a + 7, "'b' is constant"), (lambda a: 99 - a / 2, "'b' only repeats 'a'")],
)
def test_a_constant_or_duplicated_column_is_named(tmp_path, b, message):
    spec = synthetic(tmp_path)
    a, _, fault = np.loadtxt(tmp_path / "log.csv", delimiter=",", skiprows=1).T
    write(tmp_path / "log.csv", a=a, b=b(a), fault=fault)
    with pytest.raises(idiotlight.InputError, match=message):
        idiotlight.build(spec, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_raw_codes_give_the_same_design_and_are_not_mistaken_for_values(tmp_path):
    spec = synthetic(tmp_path) | {"sensor": [sensor("a", [0, 100])]}
    physical = idiotlight.solve(spec).region
    a, _, fault = np.loadtxt(tmp_path / "log.csv", delimiter=",", skiprows=1).T
    write(tmp_path / "log.csv", a=np.rint(a * 40.95), fault=fault)
    assert idiotlight.solve(spec, overrides={"sensor.a.raw": True}).region == physical
    with pytest.raises(idiotlight.InputError, match=r"log.csv, line 2: a is \d+, far outside"):
        idiotlight.solve(spec)


def test_glitches_in_healthy_logs_do_not_slow_the_filter(tmp_path):
    def stream_of(values):
        log = write(tmp_path / "log.csv", a=values)
        spec = from_logs(
            [sensor("a", [0, 100])],
            [log],
            fault={"shift": 12},
            stream={"sample_rate": 1, "false_alarms": "1/year"},
        )
        return idiotlight.solve(spec).stream

    values = np.random.default_rng(6).normal(40, 1, 40_000)
    clean = stream_of(values)
    values[::5000] = 70
    assert clean.samples_to_detect == approx(stream_of(values).samples_to_detect, abs=0.01)
    assert clean.samples_to_detect == approx(2, abs=0.01)


def test_a_handful_of_faults_supports_no_model_figures_and_is_one_event(tmp_path):
    spec = synthetic(tmp_path, 92)
    result = idiotlight.solve(spec)
    assert result.optimum.basis == "withheld" and result.strategy != "quadratic"
    assert result.logs.counts.events == 1 and "only 12 fault rows" in result.notes[0]


@pytest.mark.slow
def test_faults_of_two_kinds_get_a_rule_each(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng, state = (
        np.random.default_rng(1),
        np.tile(np.repeat(["run", "jam", "run", "slip"], [600, 40] * 2), 4),
    )
    noise = rng.normal(0, 0.2, len(state))
    amps = 4 + noise + 1.5 * (state == "jam") - 1.2 * (state == "slip")
    board = rng.normal(30 + noise, 1)  # It correlates a little, but no fault moves it.
    pl.DataFrame({"amps": amps, "board": board, "state": state}).write_csv("belt.csv")
    with pytest.raises(idiotlight.InputError, match=r"on no row: column 'state' holds .*'slip'"):
        write_starter("belt", None, ["belt.csv"], "state", ["jam", "slide"])
    path, _ = write_starter("belt", None, ["belt.csv"], "state", ["jam", "slip"])
    result = idiotlight.solve(path)
    assert not result.shortfall and [rule.name for rule in result.rules] == ["jam", "slip"]
    assert (result.logs.events_detected, result.logs.false_onsets) == (8, 0)
    assert all("amps" in rule.light[0] and "board" not in rule.light[0] for rule in result.rules)


@pytest.mark.slow
def test_an_alarm_that_misses_most_of_the_faults_that_it_learned_from_is_refused(tmp_path):
    rng, fault = np.random.default_rng(2), np.arange(20_000) % 1000 >= 997
    pl.DataFrame({"v": rng.normal(50 + fault, 1), "label": fault * 1}).write_csv(tmp_path / "a.csv")
    spec = {
        "name": "brief",
        "sensor": [{"name": "v", "bits": 12, "range": [0, 100]}],
        "data": {"files": tmp_path / "a.csv", "label": "label"},
        "stream": {"sample_rate": 1, "false_alarms": "1/day"},
    }
    with pytest.raises(idiotlight.GoalError, match="catches only 0 of the 20 logged faults"):
        idiotlight.build(spec, tmp_path)
