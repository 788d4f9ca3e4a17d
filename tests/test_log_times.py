"""A wrong time is a wrong result: each is read rightly, called a guess, or refused."""

from datetime import UTC, datetime, timedelta, timezone

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

import idiotlight
from idiotlight import InputError
from idiotlight_generator.logs import read_log
from saved_logs import by_hand, read_by, said, save, started, table, temp

START = datetime(2026, 3, 4, 20)


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def counting(step, first=0, rows=30):
    return [f"{first + step * row:.13g}" for row in range(rows)]


def dated(form, step, start=START, rows=30):
    return [(start + timedelta(seconds=step * row)).strftime(form) for row in range(rows)]


def both(text, rows=30, column="temp"):
    """What `init` says and `solve` says; and their interval, on which they must agree."""
    name = save(text)
    spec, advice = started(name)
    accounts = read_by(spec).account, by_hand(name, column)
    assert [(each.rows, each.runs) for each in accounts] == [(rows, 1)] * 2
    assert accounts[0].interval == approx(accounts[1].interval)
    return advice, said(accounts[1]), accounts[1].interval


SPRING = dated("%Y-%m-%dT%H:%M:%SZ", 30, datetime(2025, 3, 30, 0, 55), 10)
AUTUMN = dated("%F %T CEST", 30, datetime(2025, 10, 26, 2, 55), 10)
CERTAIN = {
    "millis()": (table("millis(),temp", counting(1000)), 1),
    "TimeUS": (table("TimeUS,temp", counting(100_000, 52e6)), 0.1),
    "unit below the name": (table("Time,temp\nmin,C", counting(2)), 120),
    "unit in the cells": (table("time,temp", [f"{t} ms" for t in counting(5)]), 0.005),
    "another language": (table("Zeit [ms];temp", counting(5), ";"), 0.005),
    "summer time": (
        table("time,temp", SPRING + dated("%FT%T+01:00", 30, datetime(2025, 3, 30, 2), 20)),
        30,
    ),
    "zone name": (table("created_at,temp", dated("%F %T CET", 20)), 20),
    "zone name that changes": (
        table("at,temp", AUTUMN + dated("%F %T CET", 30, datetime(2025, 10, 26, 2), 20)),
        30,
    ),
    "dotted dates": (table("timestamp,temp", dated("%d.%m.%Y %T", 60)), 60),
    "month names": (table("timestamp,temp", dated("%-d %b %Y %T", 60)), 60),
    "newest first": (table("timestamp,temp", counting(-1, 1_770_000_000)), 1),
    "wrapped header": (table('"Time\n(s)","Temp\n(C)"', counting(5)), 5),
    "time before date": (table("time,date,temp", dated("%T,%F", 86400)), 86400),
    "beside the session's start": (
        table("began,lap,seconds,temp", [f"{START},1:3{i % 7},{2 * i}" for i in range(30)]),
        2,
    ),
    "hours past 23": (
        "".join(f"[{3 * i:02}:00:00.000,000] <inf> app: temp: {temp(i)}\n" for i in range(30)),
        3 * 3600,
    ),
    "stopwatch past an hour": (
        table("time,temp", dated("%M:%S", 1, datetime(2026, 1, 1, 0, 59, 50), 10))
        + "".join(f"1:00:{i:02},{temp(i)}\n" for i in range(20)),
        1,
    ),
}
GUESSED = {
    "milliseconds": (table("timestamp,temp", counting(16)), 0.016, "ms"),
    "microseconds": (table("timestamp,temp", counting(200_000, 1.5e6)), 0.2, "us"),
    "a row a minute": (table("time,temp", counting(60)), 60, "s"),
    "serial dates": (table("timestamp,temp", counting(1 / 1440, 46085.8333333)), 60, "days"),
    "minutes and seconds": (table("time,temp", [f"00:{i:02}" for i in range(30)]), 1, "s"),
    "hours and minutes": (table("time,temp", dated("%H:%M", 900)), 900, "min"),
    "scope's increment": (
        "temp,Start,Increment,\nVolt,-2.0e-03,2.0e-05\n"
        + "".join(f"{temp(i)},\n" for i in range(30)),
        2e-5,
        "s",
    ),
}


@pytest.mark.parametrize(("text", "interval"), CERTAIN.values(), ids=CERTAIN)
def test_times_that_say_what_they_are(text, interval):
    advice, solved, found = both(text)
    assert found == approx(interval) and "guess" not in advice + solved


@pytest.mark.parametrize(("text", "interval", "unit"), GUESSED.values(), ids=GUESSED)
def test_a_guessed_unit_is_called_so_until_it_is_stated(text, interval, unit):
    advice, solved, found = both(text)
    assert found == approx(interval, rel=1e-4) and "is a guess" in advice and "is a guess" in solved
    assert started("log.csv")[0]["data"]["time_unit"] == unit
    assert "guess" not in said(by_hand("log.csv", time_unit=unit))


def test_a_scope_with_notes_beside_its_samples():
    notes = ["Points,30", "Interval,4.0e-03", "Source,CH1", *[","] * 27]
    text = "".join(f"{note},,{0.004 * i:.6f},{temp(i)},\n" for i, note in enumerate(notes))
    assert both(text, column=5)[2] == approx(0.004)


def test_a_row_a_minute_on_a_fast_device_keeps_its_excursion():
    rows = (f"{60 * i},{temp(i) + 9 * (20 <= i < 40)}\n" for i in range(60))
    spec = {
        "name": "cooler",
        "sensor": [{"name": "temp", "bits": 12, "range": [-40, 125]}],
        "stream": {"sample_rate": "10 Hz"},
        "rule": [{"name": "warm", "watch": "temp", "above": 26, "for": "10 min"}],
    }
    assert idiotlight.replay(spec, save("time,temp\n" + "".join(rows))).onsets == 1
    assert by_hand("log.csv", rate=10).seconds == 3600


@pytest.mark.parametrize(("step", "rate"), [(16, 1), (120, 10)])
def test_a_unit_that_could_be_either_is_asked_for(step, rate):
    name = save(table("time,temp", counting(step)))
    with pytest.raises(InputError, match=f"steps by {step} .* set data.time_unit"):
        by_hand(name, rate=rate)
    assert by_hand(name, rate=rate, time_unit="h").interval == step * 3600


@pytest.mark.parametrize(("step", "rate", "interval"), [(10, 100, 0.01), (113, 10, 0.113)])
def test_the_devices_rate_speaks_for_a_unit(step, rate, interval):
    account = by_hand(save(table("time,temp", counting(step))), rate=rate)
    assert account.interval == approx(interval) and "is a guess" in said(account)


def test_steps_of_one_are_said_to_count_rows():
    account = by_hand(save(table("time,temp", counting(1))), rate=10)
    assert account.interval is None and "only counts the rows" in said(account)


def test_times_that_cannot_be_read_are_counted_or_refused():
    times = dated("%F %T", 10)
    times[0] = times[7] = "2026-13-45 99:00:00"
    account = by_hand(save(table("time,temp", times)))
    assert (account.rows, account.interval) == (30, 10) and "On 2 of the rows" in said(account)
    with pytest.raises(InputError, match=r"line 402: 'day 4' in column 'time' is no time"):
        by_hand(save(table("time,temp", dated("%F %T", 10, rows=400) + ["day 4"] * 200)))
    account = by_hand(save(table("time,temp", dated("%Hh%Mm%Ss", 10))), rate=1)
    assert "No times could be read from column 'time'" in said(account)


def test_newest_first_turns_readings_labels_and_lines_round(tmp_path):
    save("time,temp,bad\n10:00:02,3,1\n10:00:01,2,0\n10:00:00,1,0\n")
    log = read_log(tmp_path / "log.csv", ["temp"], "bad")
    assert (log.values[0].tolist(), log.fault.tolist(), log.line(0)) == ([1, 2, 3], [0, 0, 1], 4)


def test_a_countdown_is_no_clock_that_runs_back(tmp_path):
    save(table("time left (s),temp", counting(-1, 100)))
    log = read_log(tmp_path / "log.csv", ["temp"])
    assert log.seconds is None and log.values[0][0] == temp(0)


def test_rows_in_no_order_are_refused():
    times = np.random.default_rng(0).permutation(dated("%F %T", 10))
    with pytest.raises(InputError, match="in no order"):
        by_hand(save(table("time,temp", times)), rate=1)


def written(form):
    return lambda moment, _: moment.strftime(form)


def since(scale, form="{:.0f}"):
    return lambda moment, start: form.format((moment - start).total_seconds() * scale)


def epoch(origin, scale, form="{:.0f}"):
    return lambda moment, _: since(scale, form)(moment, origin)


def in_zone(minutes):
    zone = timezone(timedelta(minutes=minutes))
    return lambda moment, _: moment.replace(tzinfo=UTC).astimezone(zone).isoformat()


def stopwatch(moment, start):
    return "{:02}:{:02}".format(*divmod(int((moment - start).total_seconds()), 60))


UNIX = datetime(1970, 1, 1)
DAYS = ["%F", "%Y/%m/%d", "%d.%m.%Y", "%d.%m.%y", "%-m/%-d/%Y", "%m/%d/%y", "%d/%m/%Y", "%y-%m-%d"]
DAYS += ["%d-%b-%y", "%-d %B %Y", "%b %-d, %Y", "%a, %d %b %Y", "%d. %m. %Y", "%b %e", "%Y%m%d"]
HOURS = ["%T", "%T.%f", "%T,250", "%-I:%M:%S %p", "%T CET", "%T +0100", "%T GMT-5", "%H.%M.%S"]
SPELLINGS = st.one_of(
    st.builds(
        lambda day, hour: ("Time", written(f"{day} {hour}")),
        st.sampled_from(DAYS),
        st.sampled_from(HOURS),
    ),
    st.sampled_from(
        [
            *(("Time", written(f)) for f in ("%c", "%FT%TZ", "%Y%m%d%H%M%S", "%T", "%r")),
            *(("timestamp", in_zone(minutes)) for minutes in (60, -210)),
            *(("timestamp", epoch(UNIX, scale)) for scale in (1, 1e3, 1e6, 1e9)),
            ("date", epoch(datetime(1899, 12, 30), 1 / 86400, "{:.10f}")),
            ("time", epoch(datetime(1899, 12, 30), 1 / 86400, "{:.10f}")),
            *(("time", since(scale)) for scale in (1, 1e3, 1e6)),
            ("elapsed_ms", since(1e3)),
            ("Time [min]", since(1 / 60, "{:.8f}")),
            ("t (h)", since(1 / 3600, "{:.6e}")),
            ("elapsed", lambda moment, start: str(moment - start)),
            ("time", stopwatch),
        ]
    ),
)


SAVINGS = given(
    spelling=SPELLINGS,
    start=st.datetimes(datetime(2015, 1, 1), datetime(2035, 1, 1)),
    midnight=st.booleans(),
    step=st.sampled_from([1, 7, 30, 60, 900, 3600]),
    separator=st.sampled_from(",;\t"),
    decimal_comma=st.booleans(),
    quoted=st.booleans(),
    newest_first=st.booleans(),
    time_last=st.booleans(),
    ending=st.sampled_from(["\n", "\r\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)


@pytest.mark.parametrize("examples", [40, pytest.param(600, marks=pytest.mark.slow)])
def test_three_timed_samples_are_never_misread_in_silence(tmp_path, examples):
    settings(max_examples=examples)(SAVINGS(read_three_samples))(tmp_path)


def test_dates_without_a_year_run_through_new_year(tmp_path):
    times = ["Dec 31 23:59:58", "Dec 31 23:59:59", "Jan  1 00:00:00", "Jan  1 00:00:01"]
    (tmp_path / "log.csv").write_text("Time,temp\n" + "".join(f"{at},21.5\n" for at in times))
    assert np.diff(read_log(tmp_path / "log.csv", ["temp"]).seconds).tolist() == [1, 1, 1]


def read_three_samples(
    tmp_path,
    spelling,
    start,
    midnight,
    step,
    separator,
    decimal_comma,
    quoted,
    newest_first,
    time_last,
    ending,
    encoding,
):
    title, write = spelling
    start = start.replace(microsecond=0)
    if midnight:
        start = start.replace(hour=0, minute=0, second=0) - timedelta(seconds=step)
    values = [21.5, 23.25, 22.75]
    rows = [[write(start + timedelta(seconds=step * i), start), str(values[i])] for i in range(3)]
    if decimal_comma:
        rows = [[c.replace(".", ",") if c.count(".") == 1 else c for c in row] for row in rows]
    rows = [[title, "temp"], *(rows[::-1] if newest_first else rows)]
    rows = [[f'"{c}"' if quoted or separator in c else c for c in row] for row in rows]
    text = "".join(separator.join(row[::-1] if time_last else row) + ending for row in rows)
    (tmp_path / "log.csv").write_bytes(text.encode(encoding))

    spec, advice = started("log.csv")
    solved = by_hand("log.csv")
    for account, words in ((read_by(spec).account, advice), (solved, said(solved))):
        assert account.rows == 3 and account.interval, text
        assert account.interval == approx(step, rel=1e-3) or "is a guess" in words, text
    assert read_log(tmp_path / "log.csv", ["temp"]).values[0].tolist() == values, text
