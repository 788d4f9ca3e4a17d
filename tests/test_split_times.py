"""Synthetic logs whose time is spread over columns. Each passes the end of a month."""

from datetime import datetime, timedelta

import pytest

from idiotlight import InputError
from saved_logs import by_hand, read_by, save, started, table

ROWS = 400


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(header, form, step):
    times = (datetime(2026, 3, 31, 23, 50) + timedelta(seconds=step * i) for i in range(ROWS))
    return save(
        table(f"{header},temp", (form.format(t=t, ms=t.microsecond // 1000) for t in times))
    )


@pytest.mark.parametrize(
    ("header", "form", "step"),
    [
        ("hour,minute,second", "{t.hour},{t.minute},{t.second}", 5),
        ("Hour,Min,Sec", "{t:%H,%M,%S}", 7),
        ("h,m,s", "{t.hour}.0,{t.minute}.0,{t.second}.0", 5),
        ("hour,minute,second", "{t:%H,%M,%S.%f}", 0.25),
        ("hour,minute,second,ms", "{t:%H,%M,%S},{ms}", 0.1),
        ("hour,minute", "{t.hour},{t.minute}", 300),
        ("minute,second", "{t.minute},{t.second}", 5),
        ("date,hour,minute,second", "{t:%Y-%m-%d},{t.hour},{t.minute},{t.second}", 5),
        ("year,month,day,hour,minute,second", "{t:%Y},{t.month},{t.day},{t:%H,%M},{t.second}", 5),
        ("day,month,year,hour,minute", "{t:%d,%m,%y,%H,%M}", 600),
        ("month,day,hour,minute", "{t:%m,%d,%H,%M}", 600),
        ("year,month,day,hour", "{t:%Y,%m,%d},{t.hour}", 3600),
        ("day,hour,minute", "{t:%j,%H,%M}", 600),
    ],
)
def test_the_parts_are_put_together(header, form, step):
    spec, _ = started(saved(header, form, step))
    assert [sensor["name"] for sensor in spec["sensor"]] == ["temp"]
    for account in read_by(spec).account, by_hand("log.csv"):
        assert account.interval == pytest.approx(step, rel=0.03 if "ms" in header else 1e-6)
        assert (account.rows, account.runs) == (ROWS, 1)


def test_naming_one_part_takes_them_all():
    assert by_hand(saved("hour,minute,second", "{t:%H,%M,%S}", 5), time="second").interval == 5


def test_a_whole_time_beside_the_parts_is_preferred():
    account = by_hand(saved("hour,minute,time", "{t:%H,%M},{t}", 5))
    assert (account.time, account.interval) == ("column 'time'", 5)


@pytest.mark.parametrize(
    ("header", "form", "interval"),
    [("hour,min,max", "{0},{2},59", 3600), ("minutes,seconds", "{1},{0}", 1)],
)
def test_columns_that_only_have_such_names_are_no_parts(header, form, interval):
    rows = (form.format(i, i // 60, i * 7 % 30) for i in range(ROWS))
    name = save(table(f"{header},temp", rows))
    assert by_hand(name, time="hour" if "hour" in header else "seconds").interval == interval


def test_an_empty_file_is_called_so():
    with pytest.raises(InputError, match="is empty"):
        by_hand(save("\n"))
