"""Logs as people really save them: their times, their gaps, and their bad rows."""

import json
import shutil
import tomllib
from datetime import datetime, timedelta

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

import idiotlight
from idiotlight import InputError, Level
from idiotlight.commands.figures import figures
from idiotlight.commands.starter import write_starter
from idiotlight.text import plain_words
from idiotlight.text.plain import plain
from idiotlight_generator.logs import read_log
from problems import ROOT, alarm_of

pytestmark = pytest.mark.slow

FAULTS = ROOT / "tests" / "faults"
LOGS = sorted(path.name for path in FAULTS.iterdir() if path.suffix != ".toml")
YEARLY = {"sample_rate": 1, "false_alarms": "1/year"}


def healthy(path, column="temp", ends=(-55, 125), shift=4, stream=YEARLY, data=(), **sensor):
    return {
        "name": "probe",
        "sensor": [{"name": "t", "column": column, "bits": 12, "range": ends, **sensor}],
        "data": {"files": str(path), **dict(data)},
        "fault": {"shift": shift},
        "stream": stream,
    }


def saved(folder, header, rows):
    path = folder / "log.csv"
    path.write_text("\n".join([header, *(",".join(map(str, row)) for row in rows)]) + "\n", "utf-8")
    return path


def noise(count, seed=0):
    return np.random.default_rng(seed).normal(20, 0.3, count).round(2)


def started(log, folder, monkeypatch):
    monkeypatch.chdir(folder)
    shutil.copy(log, folder)
    path, advice = write_starter("probe", None, [log.name], None, None)
    return tomllib.loads(path.read_text("utf-8")), " ".join(advice.split())


@pytest.mark.parametrize("name", [name for name in LOGS if name != "extra-fields.csv"])
def test_init_and_then_solve_work_on_each_log(name, tmp_path, monkeypatch):
    spec, advice = started(FAULTS / name, tmp_path, monkeypatch)
    result = idiotlight.solve(spec)
    counts = result.logs if "rule" in spec else result.logs.counts
    assert (result.shortfall, result.defect, counts.onsets) == (None, None, 0)
    assert f"{result.read.rows:,} rows of {name}" in advice and "mean" in advice


@pytest.mark.parametrize("name", ["HOBO_RH_logger.csv", "test_raw_SlimTableMem1.txt"])
def test_init_and_then_solve_work_on_public_loggers(name, shared_data, tmp_path, monkeypatch):
    spec, _ = started(shared_data / "loggers" / name, tmp_path, monkeypatch)
    result = idiotlight.solve(spec)
    assert (result.shortfall, result.read.interval) == (None, 3600)


@pytest.mark.parametrize("guard", [{"valid": [-50, 100]}, {"missing": -127}, {}])
def test_read_errors_enter_no_fit_and_are_played_as_invalid(guard, tmp_path):
    log = FAULTS / "read-errors.csv"
    clean = saved(tmp_path, "temp", ([v] for v in np.loadtxt(log, skiprows=1) if v > -100))
    dirty, good = (
        idiotlight.solve(healthy(path, ends=(-128, 127.9375), **guard)) for path in (log, clean)
    )
    assert (dirty.light, dirty.assumes) == (good.light, good.assumes)
    assert sum(dirty.read.unfitted.values()) == 3 and dirty.stream.samples_to_detect < 3


def test_a_missing_value_is_invalid_in_the_c_and_trips_no_limit():
    spec = healthy(FAULTS / "read-errors.csv", ends=(-128, 127.9375), missing=[85, -127], limit=80)
    device = idiotlight.load(spec)
    assert device.read([85, -127, 84.9375]).level.tolist() == [4, 4, Level.ALARM]
    assert device.run([4, 85, 85, 85]).level.tolist() == [1, 1, 4, 4]
    assert idiotlight.verify(spec).passed


@pytest.mark.parametrize("code", [-200, 9999, -1])
def test_a_code_for_no_reading_is_proposed_and_never_fitted(code, tmp_path, monkeypatch):
    text = (FAULTS / "missing-code.csv").read_text().replace("-200", str(code * 50 ** (code == -1)))
    (log := tmp_path / "in" / "co.csv").parent.mkdir()
    log.write_text(text)
    spec, advice = started(log, tmp_path, monkeypatch)
    assert spec["sensor"][0]["missing"] == [code * 50 ** (code == -1)] and "missing" in advice
    for ends in ([0, 20], [-300, 10_000]):
        bare = healthy(log, "co", ends, 5, {"false_alarms": "1/year"}, bits=20)
        result = idiotlight.solve(bare)
        assert sum(result.read.unfitted.values()) == 60
        assert idiotlight.load(bare).run([7] * 20).level[-1] == Level.ALARM
    assert (
        idiotlight.replay(healthy(log, "co", [0, 20], 5, {"false_alarms": "1/year"}), log).invalid
        == 60
    )


def test_a_slow_log_keeps_its_real_span_and_its_gap_ends_a_run():
    result = idiotlight.solve(healthy(FAULTS / "slow-with-gap.csv"))
    assert (result.read.interval, result.read.hold, result.read.runs) == (900, 900, 2)
    assert "6.25 days of healthy logs" in result.logs.provable


@pytest.mark.parametrize("frozen", [False, True])
def test_a_budget_from_a_slow_log_holds_for_fresh_or_frozen_noise(frozen, tmp_path):
    log = saved(tmp_path, "seconds,temp", zip(range(0, 180_000, 60), noise(3000), strict=True))
    device = idiotlight.load(healthy(log, shift=1.8, stream=YEARLY | {"false_alarms": "1/day"}))
    values = np.repeat(noise(72_000, 1), 60) if frozen else noise(50 * 86400, 1)
    lit = device.run(values).level == Level.ALARM
    assert np.count_nonzero(lit[1:] & ~lit[:-1]) <= 50 * 1.4
    assert device.run(values[:2000] + 1.8).level[-1] == Level.ALARM


def test_a_faster_log_is_thinned_and_jitter_is_no_gap(tmp_path):
    times = np.arange(5000) / 10 + np.random.default_rng(0).uniform(0, 0.04, 5000)
    log = saved(tmp_path, "time (s),temp", zip(times.round(3), noise(5000), strict=True))
    read = idiotlight.solve(healthy(log)).read
    assert read.rows == approx(500, abs=5) and (read.runs, read.hold) == (1, 1)
    assert idiotlight.solve(healthy(log, data={"time": False})).read.rows == 5000
    own = idiotlight.solve(healthy(log, stream={"false_alarms": "1/year"}))
    assert own.stream.sample_rate == approx(10, rel=0.01)


def test_timers_keep_real_time_on_a_slow_log(tmp_path):
    values = np.r_[noise(100), [30] * 3, noise(10), [30] * 5, noise(10)]
    log = saved(tmp_path, "minutes,temp", enumerate(values))
    spec = healthy(log, stream={"sample_period": "100 ms", "on_delay": "4 min"}, data={})
    spec |= {"normal": {"mean": 20, "sigma": 0.3}, "decision": {"threshold": 25}, "data": {}}
    assert idiotlight.replay(spec, log).onsets == 1


@given(
    st.sampled_from(
        [
            "%Y-%m-%d %H:%M:%S",
            "%Y-%m-%dT%H:%M:%S+01:00",
            "%Y/%m/%d %H:%M",
            "%d.%m.%Y %H:%M:%S",
            "%m/%d/%Y %I:%M:%S %p",
            "%m/%d/%y %H:%M",
            "%d/%m/%Y %H:%M",
            "%d-%b-%Y %H:%M:%S",
            "%H:%M:%S",
            "%s",
        ]
    ),
    st.datetimes(datetime(2015, 1, 1), datetime(2030, 1, 1)),
    st.sampled_from([60, 900, 3600]),
)
@settings(max_examples=60)
def test_any_spelling_of_the_time_gives_the_same_steps(tmp_path_factory, form, start, step):
    times = (start + timedelta(seconds=step * i) for i in range(80))
    log = saved(tmp_path_factory.getbasetemp(), "Time,temp", ([t.strftime(form), 1] for t in times))
    assert set(np.diff(read_log(log, ["temp"]).seconds)) == {step}


def test_unquoted_decimal_commas_are_named():
    with pytest.raises(InputError, match=r"line 2: there are more fields .* decimal commas"):
        read_log(FAULTS / "extra-fields.csv", ["field1"])


def test_two_entities_are_not_pooled(tmp_path, monkeypatch):
    log = FAULTS / "two-entities.csv"
    with pytest.raises(InputError, match=r"mixes the rows of .* data\.where"):
        idiotlight.solve(healthy(log, "state"))
    spec, _ = started(log, tmp_path, monkeypatch)
    assert spec["data"]["where"] == {"entity_id": ["sensor.shed_temperature"]}
    assert idiotlight.solve(spec).read.rows == 100


def test_a_prefix_may_drop_only_a_unit_or_a_note(tmp_path):
    with pytest.raises(InputError, match="there is no column 't'"):
        read_log(saved(tmp_path, "t_setpoint,oil t", [[1, 2]]), ["t"])
    assert read_log(saved(tmp_path, "t_setpoint,t [K]", [[1, 2]]), ["t"]).values[0] == [2]


def test_rows_that_start_with_average_are_kept(tmp_path):
    rows = [[grade, i] for i, grade in enumerate(["good", "average", "bad", "average"] * 5)]
    assert read_log(saved(tmp_path, "grade,x", rows), ["x"]).values[0].tolist() == list(range(20))


def labelled(folder, labels, **data):
    shifted = noise(len(labels)) + 3 * np.array([label.startswith("fault") for label in labels])
    log = saved(folder, "temp,state", zip(shifted, labels, strict=True))
    spec = healthy(log, data={"label": "state", "fault": "fault"} | data)
    return {key: spec[key] for key in ("name", "sensor", "data")}, log


def test_every_label_is_listed_and_an_empty_one_is_played_but_not_counted(tmp_path):
    spec, _ = labelled(tmp_path, (["ok"] * 50 + ["fault"] * 10 + ["faulty"] * 3 + [""] * 7) * 10)
    result = figures(alarm_of(spec, cost={"false_alarm": 1, "miss": 10}))
    said = dict(plain_words(result))["Read"]
    assert (
        "'ok' 500 (normal), 'fault' 100 (fault), '' 70 (not counted), 'faulty' 30 (normal)" in said
    )
    counts = result.unnamed.logs.counts
    assert (counts.samples, counts.unlabelled) == (630, 70)
    assert json.dumps(plain(result))


def test_labels_serve_the_replay_of_a_spec_that_states_its_fault(tmp_path):
    spec, log = labelled(tmp_path, ["ok"] * 400 + ["fault"] * 50 + ["ok"] * 100)
    spec |= {"fault": {"shift": 3}, "stream": YEARLY}
    got = idiotlight.replay(spec, log)
    assert (got.events_detected, got.false_onsets) == (1, 0)
    (other := tmp_path / "healthy.csv").write_text("temp\n" + "\n".join(map(str, noise(500))))
    got = idiotlight.replay(spec, log, overrides={"data.files": str(other)})
    assert (got.events_detected, got.false_onsets) == (1, 0)


def test_a_label_is_guessed_only_from_its_name(tmp_path, monkeypatch):
    spec, advice = started(FAULTS / "relay-column.csv", tmp_path, monkeypatch)
    assert "label" not in spec["data"] and "Every row is taken as healthy" in advice
    (folder := tmp_path / "other").mkdir()
    (log := tmp_path / "a.csv").write_text(
        (FAULTS / "relay-column.csv").read_text().replace("heater", "Fault")
    )
    spec, advice = started(log, folder, monkeypatch)
    assert spec["data"]["label"] == "Fault" and "By its name" in advice


@pytest.mark.parametrize(
    ("name", "column", "first", "rows", "skipped"),
    [
        ("esp-idf.txt", "temp", 21.11, 40, 0),
        ("zephyr.txt", "temp", 21.11, 40, 0),
        ("values-with-units.txt", "temperature", 21.11, 40, 0),
        ("repeated-names.txt", "extruder temp", 200.1, 40, 1),
        ("repeated-names.txt", "bed temp", 60.1, 40, 1),
        ("reboot-lines.txt", "temp", 21.11, 79, 1),
        ("marker-line.msl", "CLT", 21.11, 79, 1),
        ("unavailable.csv", "state", 21.11, 199, 1),
        ("labview-decimal-comma.lvm", "force", 21.11, 10, 0),
    ],
)
def test_consoles_and_exports_are_read(name, column, first, rows, skipped):
    log = read_log(FAULTS / name, [column])
    assert (log.values[0][0], len(log.values[0]), sum(log.skipped.values())) == (
        first,
        rows,
        skipped,
    )


def test_a_repeated_name_alone_is_ambiguous():
    with pytest.raises(InputError, match=r"could be column .*bed temp.* and .*extruder temp"):
        read_log(FAULTS / "repeated-names.txt", ["temp"])


def test_a_limit_beyond_the_logs_is_built_and_its_rate_is_shown_apart(tmp_path):
    load = 70 + 24 * np.sin(np.arange(20_000) / 500) + noise(20_000) - 20
    spec = healthy(saved(tmp_path, "temp", zip(load.round(2))), ends=(0, 200), shift=70, limit=120)
    spec["stream"]["filter"] = "cusum"
    result = idiotlight.solve(spec)
    (limit,) = result.stream.limits
    assert (limit.sensor, limit.basis, result.shortfall) == ("t", "extrapolated", None)
    assert idiotlight.build(spec, tmp_path).verified.passed


@pytest.mark.parametrize(
    ("title", "unit", "refused"),
    [
        ("p (bar)", "kPa", True),
        ("p [°F]", "°C", True),
        ("p (mV)", "V", True),
        ("p (degC)", "°C", False),
        ("p (hPa)", "mbar", False),
        ("p (A)", "°C", False),
        ("p (mean)", "bar", False),
    ],
)
def test_a_title_in_another_unit_than_the_sensors_is_refused(tmp_path, title, unit, refused):
    spec = healthy(saved(tmp_path, title, zip(noise(600))), "p", unit=unit)
    if refused:
        with pytest.raises(InputError, match=f"but sensor.t is in {unit}"):
            idiotlight.solve(spec)
    else:
        assert idiotlight.solve(spec).read.rows == 600


def test_doubt_about_a_small_fleet_does_not_make_the_alarm_slower_than_its_faults(tmp_path):
    rng, fault = np.random.default_rng(1), np.arange(12_000) // 2000 == 3
    for unit in range(6):
        amps = rng.normal(1.5 + rng.normal(0, 0.02) - 0.12 * fault, 0.06)
        drop = rng.normal(120 + rng.normal(0, 2.5) + 25 * fault, 5)
        table = np.column_stack([amps, drop, fault])
        np.savetxt(tmp_path / f"{unit}.csv", table, "%.4g", ",", header="a,b,bad", comments="")
    spec = {
        "name": "filter",
        "sensor": [
            {"name": "a", "bits": 12, "range": [-1, 4]},
            {"name": "b", "bits": 12, "range": [-200, 400]},
        ],
        "data": {"files": str(tmp_path / "*.csv"), "label": "bad"},
        "stream": {"sample_rate": 2, "false_alarms": "1/month"},
    }
    counts = idiotlight.solve(spec).logs.counts
    assert (counts.events_detected, counts.false_onsets) == (6, 0)


def test_replay_says_when_the_light_first_came_on_and_what_it_assumed(tmp_path):
    spec = healthy(saved(tmp_path, "temp", zip(noise(3000))))
    (tmp_path / "later").mkdir()
    log = saved(tmp_path / "later", "temp", zip(noise(900, 1) + 30 * (np.arange(900) >= 600)))
    result = idiotlight.replay(spec, log)
    minutes = float(result.first_alarms["log.csv"].removesuffix(" min"))
    assert result.assumed_healthy and 10 <= minutes < 10.5
