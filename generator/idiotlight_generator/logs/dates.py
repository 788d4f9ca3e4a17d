"""Dates and times of day, as text. Each spelling that a column holds gets a format of its own."""

import re

import numpy as np
lazy import polars as pl

from ..common.arrays import Floats

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
_DATE = (
    rf"\d{{1,4}}(?P<mark>[-/]|\. ?)(?:\d\d?|{_MONTH})(?P=mark)\d{{1,4}}\.?"
    rf"|\d\d?\.? {_MONTH},? \d{{2,4}}|{_MONTH} +\d\d?(?:,? \d{{4}})?"
    r"|(?:19|20)\d\d[01]\d[0-3]\d|\d\d?[-/]\d\d?(?= \d\d?:)"
)
_MOMENT = re.compile(
    rf"(?P<weekday>(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +)?(?P<date>{_DATE})"
    r"(?:(?P<between>[T_-]|,? +(?:at |- )?|(?<=\d{8}))"
    r"(?P<clock>\d\d?:\d\d?(?::\d\d?)?|\d\d[-.]\d\d[-.]\d\d|\d{4}(?:\d\d)?)"
    r"(?P<fraction>[.,:]\d+(?:,\d{3})?)?(?P<half>\s?[ap]m\b)?"
    r"(?P<zone> ?(?P<name>[a-z]{1,5})? ?(?:(?P<hours>[-+]\d\d?):?(?P<minutes>\d\d)?)?(?: \(.*\))?)"
    r"(?P<year> \d{4})?)?",
    re.IGNORECASE,
)
_CLOCK = (
    r"(?i)^(?:(?P<days>\d+)(?: days?,? |d ?|\.))?(?P<first>\d+):(?P<second>[0-5]?\d)"
    r"(?::(?P<third>[0-5]?\d))?(?P<fraction>[.,:]\d+(?:,\d{3})?)?\s?(?P<half>[ap]m)?Z?$"
)
"""A time of day, or the time since a start. It suits both `re` and polars."""
_SUMMER = r"[A-Z]+DT|[CEW]EST|MESZ|BST"
"""Names of zones that are an hour ahead of their winter. Only differences in time matter."""
_ORDERS = {"dmy": "day", "mdy": "month", "ymd": "year"}
LEAP_YEAR = "2024"
"""For dates that have no year, so that each of them exists."""
_LEAP_DAYS = 366
_MOST_SPELLINGS = 12
"""Each costs a pass over the cells that are still unread."""
_PROBES = 50
HOUR, DAY = 3600, 86400


def is_date(cell: str) -> bool:
    """With or without a time of day. Digits alone, such as 20260304, are one too."""
    return bool(_MOMENT.fullmatch(cell))


def is_bare_date(cell: str) -> bool:
    return bool((match := _MOMENT.fullmatch(cell)) and not match["clock"])


def is_clock(cell: str) -> bool:
    return bool(re.match(_CLOCK, cell))


def _with_points(cells: pl.Series) -> pl.Series:
    """10:00:00,250 and 10:00:00:250 as 10:00:00.250; and Zephyr's .250,000 as .250000."""
    if not _probes(cells).str.contains(r":\d\d?(?:\.\d{3})?,\d|:\d\d?:\d\d?:\d").any():
        return cells
    cells = cells.str.replace(r"(\.\d{3}),(\d{3})", "${1}${2}")
    return cells.str.replace(r"(:\d\d?:\d\d?):(\d)|(:\d\d?),(\d)", "${1}${3}.${2}${4}")


def _probes(cells: pl.Series) -> pl.Series:
    return cells.gather_every(len(cells) // _PROBES + 1).drop_nulls()


def _spelling(cell: str, order: str) -> tuple[str, int] | None:
    """The cell's format, and by how many seconds its zone is ahead."""
    if not (match := _MOMENT.fullmatch(cell)):
        return None
    part = match.groupdict("")
    if part["date"].isdigit():
        date = "%Y%m%d"
    else:
        date = re.sub(r"\d{4}", "%Y", re.sub(r"[A-Za-z]+", "%B", part["date"]))
        order = "ymd" if date.startswith("%Y") else "dy" if "%B" in date else order
        has_year = "%Y" in date or len(re.findall(r"\w+", date)) < len("ymd")
        for letter in order.replace("y", "") if has_year else order:
            date = re.sub(r"\d+", f"%{letter}", date, count=1)
    clock = re.sub(r"\d\d?", "%", part["clock"])
    letters = iter("IMS" if part["half"] else "HMS")
    form = [
        re.sub(r"\w+", "%A", part["weekday"]),
        date,
        part["between"],
        re.sub("%", lambda _: f"%{next(letters)}", clock),
        "%.f" if part["fraction"] else "",
        re.sub(r"\w+", "%p", part["half"]),
        part["zone"].replace("%", "%%"),
        " %Y" if part["year"] else "",
    ]
    ahead = abs(int(part["hours"] or 0)) * HOUR + int(part["minutes"] or 0) * 60
    if not part["hours"] and re.fullmatch(_SUMMER, part["name"]):
        ahead = HOUR
    return "".join(form), -ahead if part["hours"].startswith("-") else ahead


def _in_order(cells: pl.Series, order: str) -> Floats:
    seconds, unread, tried = np.empty(0), None, set[tuple[str, int]]()
    yearless = False
    while len(tried) < _MOST_SPELLINGS:
        rest = cells if unread is None else cells.gather(unread)
        spellings = (_spelling(cell, order) for cell in _probes(rest))
        if not (new := next((each for each in spellings if each and each not in tried), None)):
            break
        tried.add(new)
        form, ahead = new
        if "%y" not in form.lower():
            form, rest = f"%Y {form}", f"{LEAP_YEAR} " + rest
        parsed = rest.str.to_datetime(form, time_unit="us", strict=False, cache=False)
        found = (parsed.to_physical() - ahead * 10**6).to_numpy() / 1e6
        yearless = yearless or "%y" not in new[0].lower()
        if unread is None:
            seconds = found
        else:
            seconds[unread] = found
        if not parsed.has_nulls():
            break
        unread = np.flatnonzero(np.isnan(seconds) & cells.is_not_null().to_numpy())
    if yearless:  # A log may run through New Year.
        known = ~np.isnan(seconds)
        seconds[known] = np.unwrap(seconds[known], period=_LEAP_DAYS * DAY)
    return seconds if tried else np.full(len(cells), np.nan)


def _travel(seconds: Floats) -> float:
    return float(np.abs(np.diff(seconds[~np.isnan(seconds)])).sum())


def read_dates(cells: pl.Series) -> tuple[Floats, str | None]:
    """Seconds, NaN where unread; and which part of a date comes first, if that is a guess."""
    cells = _with_points(cells)
    probes = _probes(cells)
    orders: dict[object, str] = {}
    for order in _ORDERS:
        orders.setdefault(tuple(_spelling(cell, order) for cell in probes), order)
    readings = _fullest({order: _in_order(probes, order) for order in orders.values()})
    readings = _fullest({order: _in_order(cells, order) for order in readings})
    if len(readings) == 1:
        return readings.popitem()[1], None
    # Where day and month could be either way round, the wrong way spans longer.
    travels = {order: round(_travel(seconds)) for order, seconds in readings.items()}
    best = min(travels, key=travels.__getitem__)
    return readings[best], _ORDERS[best] if len(set(travels.values())) > 1 else None


def _fullest(readings: dict[str, Floats]) -> dict[str, Floats]:
    unread = {order: np.count_nonzero(np.isnan(seconds)) for order, seconds in readings.items()}
    return {order: readings[order] for order in readings if unread[order] == min(unread.values())}


def read_clocks(cells: pl.Series) -> tuple[Floats, bool]:
    """Seconds, NaN where unread; and whether they may be minutes instead, as in 03:15."""
    cells = _with_points(cells)
    usual = cells.str.to_time("%H:%M:%S%.f", strict=False, cache=False)
    if usual.null_count() == cells.null_count():
        return usual.to_physical().to_numpy() / 1e9, False
    parts = cells.str.extract_groups(_CLOCK).struct.unnest()
    days, first, second, third, fraction = (
        parts[name].cast(pl.Float64, strict=False).to_numpy()
        for name in ("days", "first", "second", "third", "fraction")
    )
    halved = parts["half"].is_not_null().to_numpy()
    afternoon = (parts["half"].str.to_lowercase() == "pm").fill_null(False).to_numpy()
    first = np.where(halved, first % 12 + 12 * afternoon, first)
    rest = np.nan_to_num(days) * DAY + np.nan_to_num(fraction)
    long = first * HOUR + second * 60 + np.nan_to_num(third) + rest
    two_parts = np.isnan(third) & np.isnan(days) & ~halved
    short = np.where(two_parts, first * 60 + second + rest, long)
    if two_parts.all():
        return short, bool(np.isnan(fraction).all())
    # A stopwatch goes from 59:59 to 1:00:00, and a clock from 10:00 to 10:00:30.
    return min(long, short, key=_travel), False
