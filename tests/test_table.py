"""Each cell of every example's table, and each slider's words, held to `step` and `lamp`."""

import base64
import re

import numpy as np
import pytest

from idiotlight import Level
from idiotlight.commands.figures import figures
from idiotlight.review.sliders import hold_time, slider_data
from idiotlight.text.table import lamp_cell, sensor_table
from idiotlight_generator.model.rows import values_of
from idiotlight_generator.spec import units
from idiotlight_sim.backends.calls import Op
from problems import EXAMPLES, alarm_of

pytestmark = pytest.mark.slow

TIMED = [path.stem for path in sorted(EXAMPLES.glob("*.toml")) if "[stream]" in path.read_text()]
TIME = r"[\d.e+]+ (?:s|min|h|days|years)"
PLACES = 60


def ramp(readings, name, per_sample):
    readings[name] += per_sample * np.arange(1, len(readings[name]) + 1)


MOVES = {
    "rise": lambda readings, to: ramp(readings, "temperature", to / 10),
    "spread": lambda readings, to: readings["cell1"].__iadd__(2 * to),
    "spare": lambda readings, to: readings["pressure"].fill(0.1),
}
"""How to bring each computed signal of the examples past a value."""


class Bench:
    """One example's C, on healthy readings of the test's own making."""

    def __init__(self, name):
        self.made = made = alarm_of(EXAMPLES / f"{name}.toml")
        self.alarm, self.host, self.rng = made.alarm, made.compiled.host, np.random.default_rng(1)
        self.rate = self.alarm.timers.sample_rate
        self.lead = self.alarm.settling + self.alarm.timers.lamp_test + 600

    def healthy(self, count):
        alarm = self.alarm
        if self.made.logged:
            rows = values_of(alarm.sensors, self.made.logged.rows.pieces[0].codes)
            rows = np.tile(rows, (2 * count // len(rows) + 1, 1))
            rows = rows[self.rng.integers(len(rows) - count) :][:count]
        else:
            noise, rho = self.rng.standard_normal((count, len(alarm.sensors))), self.made.rho
            for t in range(1, count) if rho else ():
                noise[t] = rho * noise[t - 1] + np.sqrt(1 - rho**2) * noise[t]
            rows = alarm.typical.mean + noise @ alarm.typical.root.T
        return {sensor.name: rows[:, i].copy() for i, sensor in enumerate(alarm.sensors)}

    def codes(self, change, seconds, lead=None):
        """A healthy lead, and then so long of readings that are changed."""
        lead = self.lead if lead is None else lead
        readings = self.healthy(lead + int(seconds * self.rate) + 1)
        change({name: values[lead:] for name, values in readings.items()})
        return np.stack([sensor.code(readings[sensor.name]) for sensor in self.alarm.sensors])

    def lamp(self, codes):
        """What the lamp does after these samples, over two seconds."""
        state = self.host.new_state()
        level = self.host.resume(state, Op.SAMPLE, codes).level[-1]
        clock = np.tile(np.arange(0, 2048, 16, dtype=np.int32), (len(codes), 1))
        lit = self.host.resume(state, Op.LAMP, clock).value.mean()
        dark = "dark (WARNING)" if level == Level.WARNING else "dark"
        return {1: "lit", 0.5: "flashes", 0: dark}[lit]

    def shown(self, codes, bit=0, lead=None):
        """The seconds until that rule is on, or else until the lamp shows; and what it does."""
        lead, got = self.lead if lead is None else lead, self.host.run(Op.SAMPLE, codes)
        on = (got.value & bit != 0 if bit else got.level >= Level.ALARM)[lead:]
        if not on.any():
            return None, self.lamp(codes)
        return (on.argmax() + 1) / self.rate, self.lamp(codes[:, : lead + on.argmax() + 1])


def seconds_in(cell):
    return [units.samples(text, 1.0) for text in re.findall(TIME, cell)]


def change_for(bench, row):
    def change(readings):
        for each in row.amounts:
            name = row.expected_of or each.name
            if row.kind in ("step", "from_start", "drift"):
                since = np.arange(1, len(readings[name]) + 1)
                over = row.over * bench.rate or 1
                readings[name] += each.value * np.minimum(since / over, 1)
            elif name in MOVES:
                MOVES[name](readings, row.tried_at or each.value)
            else:
                step = bench.alarm.sources[name].signal.step(each.value)
                way = {"above": 1, "below": -1, "at": 0}[row.kind]
                readings[name][:] = each.value + way * step * (
                    2 + np.arange(len(readings[name])) % 2
                )

    return change


@pytest.fixture(scope="module", params=TIMED)
def bench(request):
    return Bench(request.param)


def test_each_row_of_the_rules(bench):
    alarm, trial = bench.alarm, bench.made.trial
    assert {row.rule for row in trial.responses} == {rule.name for rule in alarm.rules}
    for row in trial.responses:
        known = {*MOVES, *(sensor.name for sensor in alarm.sensors)}
        if row.showing.share < 1 or not (row.expected_of or row.amounts[0].name in known):
            continue
        rule, cell = next(r for r in alarm.rules if r.name == row.rule), lamp_cell(row.showing)
        stated, lead = row.kind in ("above", "below", "at"), 0 if row.kind == "from_start" else None
        longest = 5 * row.showing.worst + 2 * row.over
        runs = (bench.codes(change_for(bench, row), longest, lead) for _ in range(PLACES))
        found = [bench.shown(codes, rule.bit * stated, lead) for codes in runs]
        assert {lamp for _, lamp in found} <= set(cell.split(",")[0].split(" or ")), (row, found)
        times = [seconds for seconds, _ in found]
        if row.kind == "drift":
            assert np.quantile(times, 0.7) <= row.over, row
        else:
            close = pytest.approx(seconds_in(cell)[0], rel=0.25 if seconds_in(cell)[1:] else 0.05)
            assert np.mean(times) == close, row


def test_each_rule_stays_on_or_goes_out_as_it_says(bench):
    trial = bench.made.trial
    for rule in figures(bench.made, brief=True).rules:
        row = next(row for row in trial.responses if row.rule == rule.name and not row.over)
        if row.amounts[0].name not in {*bench.healthy(1)} and not row.expected_of:
            continue
        waits = []
        for _ in range(PLACES // 3):
            lasts, goes = 2 * row.showing.worst + 3 / bench.rate, trial.goes_out.get(rule.name, 0)
            end = int(lasts * bench.rate)

            def change(readings, end=end, row=row):
                change_for(bench, row)({name: values[:end] for name, values in readings.items()})

            codes = bench.codes(change, lasts + 10 * goes + 100 / bench.rate)
            on = bench.host.run(Op.SAMPLE, codes).value[bench.lead + end - 1 :] & rule.bit != 0
            waits += [on.argmin() / bench.rate if not on.all() else np.inf] if on[0] else []
        expected = np.inf if rule.latch else pytest.approx(goes, rel=0.4, abs=1.01 / bench.rate)
        assert np.mean(waits) == expected, rule.name


def test_each_broken_sensor(bench):
    rows = [[each] for each in bench.made.trial.sensors]
    assert len(rows) == len(bench.alarm.sensors)
    for (broken,) in rows[-3:]:
        place, sensor = next(
            p for p in enumerate(bench.alarm.sensors) if p[1].name == broken.sensor
        )
        (cells,) = sensor_table(type("One", (), {"sensors": [broken]})).rows
        showings = broken.open, broken.shorted, broken.frozen
        for cell, showing, code in zip(
            cells[1:], showings, (sensor.highest, sensor.lowest, None), strict=True
        ):
            found = []
            for _ in range(8):
                codes = bench.codes(lambda readings: None, 3 * showing.worst)
                codes[place, bench.lead :] = codes[place, bench.lead] if code is None else code
                found.append(bench.shown(codes))
            times = [seconds or np.inf for seconds, _ in found]
            if cell.startswith("dark"):
                assert np.median(times) == np.inf, (broken.sensor, cell)
            elif cell != "may stay dark":
                assert np.median(times) <= 1.01 * seconds_in(cell)[0], (broken.sensor, cell)
                assert any(lamp in cell for _, lamp in found), (broken.sensor, cell)


def test_each_sliders_stops(bench):
    data, sensors = slider_data(bench.made), bench.alarm.sensors
    levels = np.frombuffer(base64.b64decode(data["table"]), np.uint8)[::2] >> 4
    sliders = data["sliders"]
    if data["moves_signals"]:
        starts = np.cumsum([0, *(len(each["labels"]) for each in sliders)])
        assert all(levels[at + s["start"]] == Level.OK for at, s in zip(starts, sliders))  # noqa: B905
        assert all(own.max() >= Level.WARNING for own in np.split(levels, starts[1:-1]))
        return
    stops = [[int(re.search(r"code (-?\d+)", text)[1]) for text in s["labels"]] for s in sliders]
    healthy = [own[each["start"]] for own, each in zip(stops, sliders, strict=True)]
    alone = [[*healthy[:i], c, *healthy[i + 1 :]] for i, own in enumerate(stops) for c in own]
    words = {Level.ALARM: "lit", Level.SENSOR_FAULT: "flashes", Level.WARNING: "dark (WARNING)"}
    stuck = min((bench.alarm.stuck(s) for s in sensors if bench.alarm.stuck(s)), default=np.inf)
    startup = bench.alarm.timers.startup
    for cell in bench.rng.integers(len(levels), size=60):
        at = np.unravel_index(cell, list(map(len, stops))) if data["grid"] else ()
        codes = [own[i] for own, i in zip(stops, at, strict=True)] if at else alone[cell]
        samples = data["samples"][cell] if levels[cell] in words else hold_time(bench.alarm)
        # A slider stands for a reading with noise, so it is not taken as frozen.
        if bench.alarm.timers.lamp_test < startup + samples < stuck:
            held = np.repeat(np.array(codes, np.int32)[:, None], startup + samples, axis=1)
            assert bench.lamp(held) == words.get(levels[cell], "dark"), codes
