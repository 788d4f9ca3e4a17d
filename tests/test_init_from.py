"""What `init --from` makes of a log's columns."""

import tomllib
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import idiotlight
from idiotlight import InputError
from idiotlight.commands.starter import write_starter
from saved_logs import read_by, save, started, table, temp


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def names(spec):
    return [sensor["name"] for sensor in spec["sensor"]]


@pytest.fixture
def pump():
    rng = np.random.default_rng(0)
    speed = np.repeat(rng.choice([0, 1200, 1800, 2900], 20), 50)
    columns = {"speed": rng.normal(speed, 3), "head": rng.normal(speed / 500, 0.04)}
    pl.DataFrame(columns | {"Oil (°C)": rng.normal(60, 1, 1000)}).write_csv("log.csv")


def test_a_guessed_column_is_called_so(pump):
    spec, advice = started("log.csv")
    assert f"Which column to watch is a guess: {names(spec)[0]!r}" in advice


@pytest.mark.parametrize(
    ("watch", "sensors"), [("oil", ["oil"]), ("3", ["oil"]), ("head", ["head", "speed"])]
)
def test_watch_names_the_column_and_the_others_are_its_context(pump, watch, sensors):
    spec, advice = started("log.csv", watch)
    assert names(spec) == sensors and "Which column" not in advice


def test_a_column_that_cannot_be_watched_is_refused_with_its_cause():
    save('a,b,c\n1,5,987\n4,5,"1,234"\n2,5,990\n')
    for watch, cause in ("d", "no column 'd'"), ("b", "never changes"), ("c", "thousands"):
        with pytest.raises(InputError, match=cause):
            started("log.csv", watch)
    assert names(started("log.csv")[0]) == ["a"]
    with pytest.raises(InputError, match="--from"):
        write_starter("probe", None, [], None, None, "a")


def test_an_index_in_brackets_is_no_unit():
    (sensor,) = started(save(table("seconds,motor[0]", range(30))))[0]["sensor"]
    assert sensor["name"] == "motor_0" and "unit" not in sensor


def test_three_rising_readings_are_no_counter():
    assert names(started(save("tick,temp\n1,21.1\n2,21.3\n3,21.4\n"))[0]) == ["temp"]


@pytest.fixture
def rooms():
    rng = np.random.default_rng(1)
    for room in 5, 15, 25, 35:
        amps = np.repeat(rng.uniform(0, 9, 12), 50)
        columns = {"winding": rng.normal(room + 3 * amps, 0.2), "amps": amps, "t_air": room}
        pl.DataFrame(columns | {"gain": 2}).write_csv(f"day{room}.csv")


def test_an_ambient_that_is_constant_within_each_file_is_kept(rooms):
    spec, advice = started("day*.csv", "winding")
    assert spec["signal"][0]["residual"] == {"of": "winding", "from": ["amps", "t_air"]}
    assert "t_air is constant within each file" in advice


@pytest.mark.slow
def test_such_an_ambient_can_be_fitted(rooms):
    assert not idiotlight.solve(started("day*.csv", "winding")[0]).shortfall


def switched(words, form="{},{}"):
    rows = (form.format(temp(i), words[i // 50 % 2]) for i in range(400))
    return save("temp,relay\n" * ("=" not in form) + "\n".join(rows) + "\n")


def with_when():
    return tomllib.loads(Path("probe.written").read_text("utf-8").replace("# when", "when"))


@pytest.mark.parametrize(
    ("words", "form"),
    [("01", "{},{}"), (["OFF", "ON"], "{},{}"), (["off", "on"], "temp={} relay={}")],
)
def test_a_column_that_switches_is_offered_as_a_when(words, form):
    spec, advice = started(switched(words, form))
    assert spec["sensor"][1] == {"name": "relay", "column": "relay", "bits": 1}
    assert "relay is a switch" in advice and with_when()["rule"][0]["when"] == "relay"
    assert read_by(with_when()).rows.pieces[0].codes[1].sum() == 200


@pytest.mark.slow
def test_a_spec_with_a_switch_solves_with_and_without_its_when():
    spec, _ = started(switched(["off", "on"]))
    assert not idiotlight.solve(spec).shortfall and not idiotlight.solve(with_when()).shortfall
