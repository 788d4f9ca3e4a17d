"""Consoles, JSON Lines, workbooks, windows, and logs of several sensors."""

import json
from datetime import datetime, time, timedelta
from pathlib import Path

import numpy as np
import pytest
import xlsxwriter
from pytest import approx

from idiotlight import InputError
from idiotlight_generator.logs import read_log
from saved_logs import by_hand, read_by, said, save, started, temp


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def lines(line, rows=60):
    return "".join(f"{line(i)}\n" for i in range(rows))


def stats(between=lambda i: ""):
    return lines(
        lambda i: (
            f"Stats {100.1 + i}: heater_bed: target=60 temp=60.{i % 3} {between(i)}"
            f"extruder: target=205 temp={temp(i)} pwm=0.{400 + i % 7}"
        )
    )


CONFIG = lines(lambda i: f"[stepper_{i}]\nmicrosteps = 16\npin = PB{i}\n0.1, 0.2, 0.{i}", 100)
HOST = (
    "2026-03-01 10:{0:02}:00,100 - Send: G1 X{0}.5 Y20\n2026-03-01 10:{0:02}:00,120 - Recv: ok\n"
    "2026-03-01 10:{0:02}:00,400 - Recv: {2} T:{1} /205.00 B:55.09 /55.00 @:59 B@:12"
)
CONSOLES = {
    "optional pair": (stats(lambda i: f"sd_pos={i} " * (10 <= i < 50)), "extruder temp", 1),
    "print time": (stats(lambda i: f"print_time={50 + i / 2} "), "extruder temp", 1),
    "after a config": (CONFIG + stats(), "extruder temp", 1),
    "host's serial log": (lines(lambda i: HOST.format(i, temp(i), "ok" * (i % 2))), "T", 60),
    "colours": (
        lines(lambda i: f"\x1b[0;32mI ({300 + 5000 * i}) probe: temp={temp(i)}\x1b[0m"),
        "temp",
        5,
    ),
    "an unused pair that fails": (
        lines(lambda i: f"[{i}.0] hum: {'nan' if i % 5 else 40} temp: {temp(i)}"),
        "temp",
        1,
    ),
    "an unused note that is left out": (
        "seconds,temp,note\n" + lines(lambda i: f"{i},{temp(i)}" + ",fine" * (i % 4 > 0)),
        "temp",
        1,
    ),
    "pairs and JSON in a table's notes": (
        "seconds;temp;note\n" + lines(lambda i: f'{i};{temp(i)};x=1 {{"a": 1}}'),
        "temp",
        1,
    ),
    "JSON Lines": (lines(lambda i: json.dumps({"t": i, "temp": temp(i)})), "temp", 1),
    "nested JSON with NaN": (
        lines(lambda i: json.dumps({"ms": 20 * i, "a b": {"temp": [temp(i)]}, "x": np.nan})),
        "a b.temp[0]",
        0.02,
    ),
    "JSON after a time": (lines(lambda i: f'10:{i:02}:00 a/b {{"temp": {temp(i)}}}'), "temp", 60),
}


@pytest.mark.parametrize(("text", "column", "interval"), CONSOLES.values(), ids=CONSOLES)
def test_every_row_is_read_with_its_time(text, column, interval):
    name = save(text)
    for account in read_by(started(name, column)[0]).account, by_hand(name, column):
        assert (account.rows, account.runs, account.interval) == (60, 1, approx(interval))
    assert read_log(Path(name), [column]).values[0].tolist() == list(map(temp, range(60)))
    assert read_by(started(name)[0]).account.rows == 60


def test_a_name_is_never_taken_from_under_the_next_heading():
    text = stats().replace("temp=60.0 ", "")
    assert set(read_log(Path(save(text)), ["heater_bed temp"]).values[0]) == {60.1, 60.2}


def test_a_line_that_stops_within_a_value_in_use_is_skipped():
    text = lines(lambda i: f"temp={temp(i)} hum=40" if i != 9 else "temp=2")
    log = read_log(Path(save(text)), ["temp"])
    assert log.values[0].min() > 20 and list(log.skipped.values()) == [1]


def test_a_cut_json_line_is_counted_and_a_document_is_refused():
    text = lines(lambda i: json.dumps({"temp": temp(i)})) + '{"temp": 2'
    log = read_log(Path(save(text)), ["temp"])
    assert (len(log.values[0]), sum(log.skipped.values())) == (60, 1)
    with pytest.raises(InputError, match="one JSON document"):
        by_hand(save(json.dumps([{"temp": 1}, {"temp": 2}], indent=2)))


@pytest.mark.parametrize(
    ("form", "cell", "interval"),
    [
        ("dd/mm/yyyy hh:mm", lambda i: datetime(2026, 3, 4, 23, 59) + timedelta(seconds=7 * i), 7),
        ("hh:mm:ss.0", lambda i: datetime(2026, 3, 4) + timedelta(seconds=i / 10), 0.1),
        ("hh:mm:ss", lambda i: time(10, i), 60),
        ("[h]:mm:ss", lambda i: timedelta(hours=i), 3600),
    ],
)
def test_a_workbook(form, cell, interval):
    with xlsxwriter.Workbook("log.xlsx") as book:
        sheet, style = book.add_worksheet(), book.add_format({"num_format": form})
        sheet.write_row(1, 1, ["Rig 4"])
        sheet.write_row(3, 1, ["Time", "Temp\n(°C)", "note"])
        for i in range(60):
            sheet.write_datetime(4 + i, 1, cell(i), style)
            sheet.write(4 + i, 2, temp(i))
    for account in read_by(started("log.xlsx")[0]).account, by_hand("log.xlsx"):
        assert (account.rows, account.runs, account.interval) == (60, 1, approx(interval, 1e-3))
    log = read_log(Path("log.xlsx"), ["temp"])
    assert (log.values[0].tolist(), log.line(0)) == (list(map(temp, range(60))), 5)


def test_a_broken_workbook_is_named():
    with pytest.raises(InputError, match=r"log\.xlsx: its first sheet cannot be read"):
        by_hand(save("temp\n1\n", "log.xlsx"))


def at(second):
    return f"2026-03-01T10:00:{second:02}+01:00"


MIXED = {
    "one after the other": lambda i: (["tank", "room"][i // 30], at(i % 30)),
    "at the same times": lambda i: (["tank", "room"][i % 2], i // 2),
    "in turns": lambda i: (["tank", "room"][i % 2], at(i)),
}


@pytest.mark.parametrize("row", MIXED.values(), ids=MIXED)
def test_series_are_never_pooled_whatever_their_column_is_called(row):
    name = save("Ort;Time;temp\n" + lines(lambda i: "{};{};{}".format(*row(i), temp(i))))
    with pytest.raises(InputError, match=r'data\.where = \{ "Ort" = "tank" \}'):
        by_hand(name)
    spec, _ = started(name)
    assert spec["data"]["where"] == {"Ort": ["tank"]} and read_by(spec).account.rows == 30


@pytest.mark.parametrize(
    "row",
    [lambda i: ("ab"[i // 30], i % 30), lambda i: (["idle", "busy"][i // 7 % 2], at(i // 2))],
    ids=["runs that each start at 0", "states under a coarse clock"],
)
def test_runs_and_states_are_no_series(row):
    name = save("what,seconds,temp\n" + lines(lambda i: "{},{},{}".format(*row(i), temp(i))))
    assert by_hand(name).rows == 60


@pytest.mark.parametrize("sensors", [1, 3])
def test_a_window_in_each_row(sensors):
    wave = np.round(100 * np.sin(np.arange(5 * 32) / 3))
    samples = np.column_stack([wave + 300 * i for i in range(sensors)])
    np.savetxt("log.csv", samples.reshape(5, -1), "%d", " ")
    spec, advice = started("log.csv")
    assert spec["data"]["rows"] == "windows" and "is a guess" in advice
    codes = read_by(spec).rows.pieces[0].codes
    assert codes.shape == (sensors, 160) and all(np.corrcoef(c, wave)[0, 1] > 0.999 for c in codes)
    assert 'data.rows = "windows"' in said(by_hand("log.csv", 1, rate=1))


def test_windows_that_do_not_divide_among_the_sensors_are_refused():
    np.savetxt("log.csv", np.arange(96).reshape(3, 32) % 9, "%d", ",")
    spec, _ = started("log.csv")
    spec["sensor"] = [spec["sensor"][0] | {"name": f"sensor_{i}"} for i in (1, 2, 3)]
    spec["rule"][0]["watch"] = [sensor["name"] for sensor in spec["sensor"]]
    with pytest.raises(InputError, match="32 values is no window of 3 sensors"):
        read_by(spec)
