"""What the light does when a spec says no more than it must."""

import math
import re

import numpy as np
import pytest
from pytest import approx
from scipy import signal, stats

import idiotlight
from c_programs import run_c, write_headers
from idiotlight import GoalError, Level, Reason
from problems import EXAMPLES, alarm_of, lone
from sweep_rules import judged

YEARLY = {"sample_rate": 10, "false_alarms": "1/year"}
DEAD = -40


def engine(correlation, fault, **rest):
    return lone() | {
        "sensor": [{"name": name, "bits": 12, "range": [0, 150]} for name in ("water", "oil")],
        "normal": {"mean": [85, 95], "sigma": [3, 4], "correlation": correlation},
        "fault": fault,
        **rest,
    }


def onsets(levels, level):
    return int((np.diff(levels == level, prepend=False) & (levels == level)).sum())


def steady(firmware, value, samples=5000):
    firmware.reset()
    return firmware.run([value] * samples).level[-1]


@pytest.mark.parametrize("seed", range(16))
@pytest.mark.slow
def test_a_slice_of_the_sweep_breaks_no_rule(seed):
    assert judged(seed) == ("built", [])


def test_a_wide_fault_does_not_light_the_lamp_when_cold():
    cold = np.linspace(-38, 60, 500)
    assert (idiotlight.load(lone((60, 3), (90, 15))).read(cold).level == Level.OK).all()
    assert (
        idiotlight.load(lone((60, 3), (90, 15), fault_side="any")).read([20]).level == Level.ALARM
    )


@pytest.mark.slow
@pytest.mark.parametrize("strategy", ["auto", "quadratic", "triage"])
@pytest.mark.parametrize("stream", [{}, {"stream": {"sample_rate": 1, "filter": "cusum"}}])
def test_a_cold_start_on_two_sensors_is_ok(strategy, stream):
    spec = engine(0.6, {"mean": [105, 118], "sigma": [6, 7], "correlation": 0.6}, **stream)
    firmware = idiotlight.load(spec, overrides={"strategy": strategy, "sensor.oil.fee": 1e-3})
    assert firmware.read([[20, 20]]).level == steady(firmware, [20, 20]) == Level.OK


def test_a_cold_start_beside_a_sensor_with_no_side_is_ok():
    spec = engine(0.0, {"mean": [115, 95], "sigma": [15, 12]})
    got = idiotlight.load(spec, overrides={"strategy": "quadratic"}).read(
        [[20, 95], [70, 95], [70, 60]]
    )
    assert got.level.tolist() == [Level.OK, Level.OK, Level.ALARM]


@pytest.mark.slow
@pytest.mark.parametrize("stream", [{}, {"stream": YEARLY | {"autocorrelation": 0}}])
@pytest.mark.parametrize(("correlation", "oil"), [(0.9, 125), (0.995, 103)])
def test_worse_than_the_fault_alarms(correlation, oil, stream):
    """At 0.995 each reading is plausible by itself, and only the pair is not."""
    shift = [15, 5] if correlation == 0.9 else [3.3, 1]
    firmware = idiotlight.load(engine(correlation, {"shift": shift}, **stream))
    reading = [85.1 + shift[0], oil + 3 * (correlation > 0.9)]
    assert firmware.read([reading]).level == steady(firmware, reading) == Level.ALARM


@pytest.mark.slow
@pytest.mark.parametrize("glitch", [125, 85])
@pytest.mark.parametrize("first", [0, 9])
def test_one_sample_does_not_latch_the_alarm(glitch, first):
    firmware = idiotlight.load(
        lone(decision={"threshold": 80}, stream={"sample_rate": 1, "latch": True})
    )
    assert Level.ALARM not in firmware.run([60] * first + [glitch] + [60] * 9).level
    assert firmware.run([glitch] * 2).level[-1] == Level.ALARM


def test_one_sample_at_a_limit_does_not_trip_even_with_no_filter():
    firmware = idiotlight.load(lone(limit=110, stream={"sample_rate": 1, "filter": "none"}))
    assert (firmware.run([60, 120, 60, 120, 120]).level == Level.ALARM).tolist() == [0, 0, 0, 0, 1]


def test_a_long_delay_keeps_its_margin():
    spec = lone((3.8, 0.08), (3.3, 0.08), YEARLY | {"on_delay": "4 s"}, {}, range=[0, 5])
    firmware = idiotlight.load(spec)
    assert [steady(firmware, volts) == Level.ALARM for volts in (3.79, 3.56, 3.54)] == [0, 0, 1]


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["auto", "delay", "average", "cusum"])
def test_a_very_large_fault_takes_two_samples_and_trips_no_nearer_than_halfway(kind):
    firmware = idiotlight.load(
        lone((60, 2), (80, 2), YEARLY | {"filter": kind, "autocorrelation": 0}, {})
    )
    assert firmware.run([125, 125, 125]).level.tolist()[::2] == [Level.WARNING, Level.ALARM]
    assert [steady(firmware, value) == Level.ALARM for value in (69.95, 71)] == [0, 1]


def test_a_budget_for_one_reading_keeps_its_margin_too():
    got = idiotlight.load(lone((60, 2), (80, 2), None, {"max_false_alarm": 1e-3})).read(
        [69.9, 70.1]
    )
    assert (got.level == Level.ALARM).tolist() == [0, 1]


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["auto", "none", "delay"])
def test_the_budget_holds_whatever_the_correlation(kind):
    spec = lone(
        (60, 4), (72, 4), {"sample_rate": 1, "false_alarms": "1/5000 s", "filter": kind}, {}
    )
    result, firmware, rng = idiotlight.solve(spec), idiotlight.load(spec), np.random.default_rng(0)
    counts = []
    for rho in (0, 0.5, 0.8, 0.9):
        noise = signal.lfilter([math.sqrt(1 - rho**2)], [1, -rho], rng.normal(size=3_000_000))
        counts.append(onsets(firmware.run(60 + 4 * noise).level, Level.ALARM))
    assert max(counts) <= stats.poisson(3e6 / 5000).isf(0.001)
    assert max(counts) == approx(3e6 / result.stream.samples_to_false_alarm, rel=0.2)
    assert result.stream.autocorrelation_range == (0, 0.9)


@pytest.mark.slow
def test_the_output_says_what_stating_the_correlation_would_gain():
    (note,) = idiotlight.solve(EXAMPLES / "bearing.toml", overrides={"autocorrelation": None}).notes
    stated = idiotlight.solve(EXAMPLES / "bearing.toml").stream
    sooner, later = map(float, re.search(r"about (\S+) s instead of (\S+) s", note).groups())
    assert sooner == approx(stated.samples_to_detect / 10, rel=0.05) and later > 5 * sooner


@pytest.mark.parametrize("ends", [[-40, 125], [125, -40]])
def test_the_outer_hundredth_on_the_safe_side_is_a_sensor_fault(ends):
    values = -40 + np.arange(60) * 165 / 4095
    got = idiotlight.load(lone((60, 2), (90, 2), range=ends)).read(values)
    assert np.flatnonzero(got.level == Level.SENSOR_FAULT).tolist() == list(range(41))
    stated = idiotlight.load(lone((60, 2), (90, 2), range=ends, valid=[-40, 125])).read(values)
    assert (stated.level == Level.OK).all()


def test_a_rail_that_healthy_readings_visit_is_a_fault_only_after_a_stay():
    firmware = idiotlight.load(lone((2, 0.4), (4, 0.4), {"sample_rate": 1}, range=[0, 10]))
    assert firmware.read([0]).level == Level.OK
    assert (firmware.run([2, 0, 0, 0, 2] * 50).level == Level.OK).all()
    dead = firmware.run([0] * 60)
    assert (dead.level[-1], dead.reason[-1]) == (Level.SENSOR_FAULT, Reason.INVALID)


def logged(tmp_path, values):
    np.savetxt(tmp_path / "log.csv", values, header="t", comments="")
    spec = lone(stream={"sample_rate": 1, "false_alarms": "1/year"}, decision={}, range=[0, 100])
    del spec["normal"]
    return spec | {"data": {"files": str(tmp_path / "log.csv")}, "fault": {"shift": 6}}


@pytest.mark.slow
@pytest.mark.parametrize("rows", [slice(100, 3000, 400), slice(500, 508), slice(0, 3000, 40)])
def test_dropouts_in_the_logs_change_nothing(tmp_path, rows):
    values = np.random.default_rng(0).normal(60, 2, 3000)
    clean = idiotlight.solve(logged(tmp_path, values)).stream.samples_to_detect
    values[rows] = 0
    assert idiotlight.solve(logged(tmp_path, values)).stream.samples_to_detect == approx(
        clean, rel=0.1
    )
    assert (
        idiotlight.load(logged(tmp_path, values)).read([0, 0.5]).level.tolist()
        == [Level.SENSOR_FAULT] * 2
    )


def test_logs_that_rest_at_the_rail_remove_the_guard(tmp_path):
    values = np.random.default_rng(0).normal(5, 0.3, 30_000) * (np.arange(30_000) % 100 < 60)
    firmware = idiotlight.load(logged(tmp_path, values) | {"fault": {"shift": 40}})
    assert steady(firmware, 0, 100_000) == Level.OK


@pytest.fixture(scope="module")
def ten_hours():
    stream = {"sample_rate": 1 / 300, "on_delay": "10 h"}
    return idiotlight.load(lone((60, 2), (90, 2), stream, {"threshold": 80}))


def test_a_loose_wire_is_one_steady_fault_and_timers_keep_time(ten_hours):
    ten_hours.reset()
    levels = ten_hours.run([60, DEAD] * 500).level
    assert onsets(levels, Level.SENSOR_FAULT) == 1 and (levels[10:] == Level.SENSOR_FAULT).all()
    assert (ten_hours.run([90, DEAD] * 100).level == Level.ALARM).argmax() + 1 in (120, 121)


@pytest.mark.parametrize("share", [0.11, 0.5, 0.9])
def test_a_wire_that_fails_at_random_is_one_fault_that_ends_after_good_samples(ten_hours, share):
    ten_hours.reset()
    levels = ten_hours.run(
        np.where(np.random.default_rng(1).random(36_000) < share, DEAD, 60)
    ).level
    assert onsets(levels, Level.SENSOR_FAULT) == 1 and levels[-1] == Level.SENSOR_FAULT
    assert ten_hours.run([DEAD] + [60] * 130).level[[20, -1]].tolist() == [
        Level.SENSOR_FAULT,
        Level.OK,
    ]


def test_one_bad_sample_in_a_thousand_shows_nothing(ten_hours):
    ten_hours.reset()
    assert (ten_hours.run(([60] * 999 + [DEAD]) * 100).level == Level.OK).all()


def test_a_dead_wire_does_not_finish_a_timer(ten_hours):
    ten_hours.reset()
    assert Level.ALARM not in ten_hours.run([90] * 5 + [DEAD] * 1000 + [60]).level


def test_a_missed_read_is_an_invalid_sample(ten_hours):
    ten_hours.reset()
    ten_hours.step(60)
    assert [ten_hours.missed().level for _ in range(2)] == [Level.OK, Level.SENSOR_FAULT]
    assert (ten_hours.latest().level, ten_hours.latest().reason) == (
        Level.SENSOR_FAULT,
        Reason.INVALID,
    )


@pytest.mark.slow
def test_a_wire_past_the_limit_alarms_and_names_the_sensor(tmp_path):
    body = """tyre_state_t s; tyre_init(&s); P(tyre_read(0).level); P(tyre_read(0).reason);
        P(tyre_step(&s, 2).level); P(tyre_step(&s, 3).level); P(tyre_latest(&s).reason);
        for (int i = 0; i < 500; i++) tyre_step(&s, 490);
        P(s.trip_reason); P(s.fault_reason); P(s.fault_pressure_code); P(tyre_read(200).reason);"""
    invalid = Reason.INVALID
    assert run_c(write_headers(alarm_of(EXAMPLES / "tyre.toml"), tmp_path), "tyre", body) == [
        *(Level.ALARM, invalid, Level.UNKNOWN, Level.ALARM, invalid),
        *(invalid, invalid, 3, Reason.LIMIT),
    ]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("valid", "words"), [([55, 120], "too close"), ([0, 66], "leaves out the fault")]
)
@pytest.mark.parametrize(
    "goal", [{"stream": YEARLY, "decision": {}}, {"decision": {"max_false_alarm": 1e-4}}]
)
def test_a_valid_range_that_defeats_the_alarm_is_refused(valid, words, goal, tmp_path):
    spec = lone((60, 2), (70, 2), valid=valid, **goal)
    with pytest.raises(GoalError, match=rf"sensor\.t\.valid (is )?{words}"):
        idiotlight.build(spec, tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
@pytest.mark.parametrize(("low", "rho", "within"), [(55, 0, 0.15), (53.5, 0.9, 0.15), (54, 0, 0.5)])
def test_the_rate_of_sensor_faults_is_that_of_the_c(low, rho, within):
    spec = lone((60, 2), (70, 2), {"sample_rate": 1, "autocorrelation": rho}, valid=[low, 120])
    noise = signal.lfilter(
        [math.sqrt(1 - rho**2)], [1, -rho], np.random.default_rng(0).normal(size=15_000_000)
    )
    seen = onsets(idiotlight.load(spec).run(60 + 2 * noise).level, Level.SENSOR_FAULT)
    assert 15e6 / seen == approx(idiotlight.solve(spec).stream.samples_to_sensor_fault, rel=within)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["auto", "average", "cusum"])
def test_evidence_does_not_cross_an_inhibit(kind):
    firmware = idiotlight.load(lone((60, 2), (90, 2), YEARLY | {"filter": kind}, {}))
    needed = int((firmware.run([125] * 20).level == Level.ALARM).argmax())
    firmware.reset()
    firmware.run([125] * needed)
    firmware.inhibit(288_000)
    assert Level.ALARM not in firmware.run([60] * 288_000 + [125] * needed).level


@pytest.mark.slow
@pytest.mark.parametrize(("rate", "steps"), [(1 / 300, 1), (10, 20), (1000, 2000)])
def test_the_lamp_test_lasts_its_time_after_the_first_sample(rate, steps):
    firmware = idiotlight.load(lone(stream={"sample_rate": rate}))
    firmware.run([60] * steps)
    assert firmware.lamp(300)
    firmware.step(60)
    assert not firmware.lamp(300)
