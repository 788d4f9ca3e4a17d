"""Ways in which alarm firmware fails in the field, through the compiled `step`."""

from functools import cache

import numpy as np
import pytest

import idiotlight
from c_programs import run_c, write_headers
from idiotlight import Level, Reason
from idiotlight.commands.device import Device
from problems import EXAMPLES, alarm_of, lone

FILTERS = ["none", "delay", "average", "cusum"]
HEALTHY, HOT, DEAD = 60, 100, -40


@cache
def compiled(limit=None, **stream):
    sensor = {"limit": limit} if limit else {}
    return alarm_of(lone((60, 8), (90, 8), stream={"sample_rate": 10, **stream}, **sensor))


def device(**settings):
    return Device(compiled(**settings))


def onsets(levels):
    return int((np.diff(levels == Level.ALARM, prepend=False) & (levels == Level.ALARM)).sum())


def test_unknown_until_the_first_sample(tmp_path):
    write_headers(alarm_of(lone(stream={"sample_rate": 1})), tmp_path)
    body = (
        "oil_state_t s; oil_init(&s); P(s.reading.level); P(oil_step(&s, 0).level); "
        "P(oil_step(&s, 2400).level);"
    )
    assert run_c(tmp_path, "oil", body) == [Level.UNKNOWN, Level.UNKNOWN, Level.OK]


@pytest.mark.parametrize("kind", FILTERS)
class TestEveryFilter:
    def test_booting_into_a_fault_alarms(self, kind):
        assert device(filter=kind).run([HOT] * 30).level[-1] == Level.ALARM

    def test_a_dead_sensor_is_a_fault_and_clears_no_alarm(self, kind):
        got = device(filter=kind).run([HEALTHY] * 5 + [DEAD] * 3 + [HOT] * 30 + [DEAD] * 200)
        assert got.level[4:8].tolist() == [
            Level.OK,
            Level.OK,
            Level.SENSOR_FAULT,
            Level.SENSOR_FAULT,
        ]
        assert (got.level[38:] == Level.ALARM).all() and (got.reason[38:] == Reason.INVALID).all()

    def test_the_second_fault_is_not_silent(self, kind):
        assert onsets(device(filter=kind).run(([HOT] * 50 + [HEALTHY] * 100) * 2).level) == 2

    def test_clearing_does_not_slow_with_the_length_of_the_fault(self, kind):
        def clearing(length):
            return int(
                (
                    device(filter=kind).run([HOT] * length + [HEALTHY] * 200).level[length:]
                    == Level.ALARM
                ).sum()
            )

        assert clearing(1_000_000) == clearing(200) < 30

    @pytest.mark.slow
    @pytest.mark.parametrize(("fault", "ends"), [(90, [-40, 125]), (30, [125, -40])])
    def test_a_constant_input_never_flaps(self, kind, fault, ends):
        spec = lone(
            (60, 8), (fault, 8), stream={"sample_rate": 1, "filter": kind}, range=ends, bits=9
        )
        firmware, lit = idiotlight.load(spec), 0
        for value in np.linspace(-40, 125, 512):
            firmware.reset()
            on = firmware.run([value] * 600).level == Level.ALARM
            assert not (on[:-1] & ~on[1:]).any()
            lit += on[-1]
        assert 100 < lit < 300


@pytest.mark.parametrize("kind", FILTERS[1:])
@pytest.mark.parametrize("glitch", [125, DEAD, -39])
def test_one_glitch_neither_trips_nor_poisons(kind, glitch):
    runs = [
        device(filter=kind, limit=110).run([HEALTHY] * 50 + [g] + [HEALTHY] * 80 + [85] * 60)
        for g in (glitch, HEALTHY)
    ]
    assert (runs[0].level[:131] <= Level.WARNING).all()
    assert (runs[0].level[131:] == runs[1].level[131:]).all() and runs[0].level[-1] == Level.ALARM


def test_a_limit_needs_two_samples_and_bypasses_the_filter():
    got = device(on_delay="10 s", limit=110).run([HEALTHY, 115, HEALTHY, 115, 115])
    assert (got.level == Level.ALARM).tolist() == [False] * 4 + [True] and got.reason[
        -1
    ] == Reason.LIMIT


def test_a_frozen_sensor_is_a_fault_only_if_asked():
    signal = [59, 61] * 20 + [60] * 40 + [61, 59] * 100
    got = device(stuck="3 s").run(signal)
    assert np.flatnonzero(got.level == Level.SENSOR_FAULT).tolist() == list(range(70, 80 + 7))
    assert got.reason[70] == Reason.STUCK and (device().run(signal).level == Level.OK).all()


@pytest.mark.parametrize("ends", [[-40, 125], [125, -40]])
def test_set_and_clear_points_cannot_be_swapped(ends):
    for hysteresis in (-1, 40):
        with pytest.raises(idiotlight.InputError, match="hysteresis"):
            idiotlight.solve(lone(range=ends, stream={"sample_rate": 1, "hysteresis": hysteresis}))


@pytest.mark.parametrize(("bits", "rate", "ends"), [(10, 2, [-40, 125]), (16, 50, [125, -40])])
def test_limits_and_times_keep_their_physical_meaning(bits, rate, ends):
    stream = {"sample_rate": rate, "on_delay": "3 s", "off_delay": "2 s", "hysteresis": 5}
    firmware = idiotlight.load(
        lone(bits=bits, range=ends, decision={"threshold": 80}, stream=stream)
    )
    on = firmware.run(np.repeat([79.7, 80.3, 75.3, 74.7], 10 * rate)).level == Level.ALARM
    assert (np.flatnonzero(np.diff(on)) + 2).tolist() == [13 * rate, 32 * rate]


def test_the_state_tells_why_it_tripped(tmp_path):
    write_headers(alarm_of(lone(stream={"sample_rate": 1, "on_delay": 2})), tmp_path)
    body = """oil_state_t s, other; oil_init(&s); oil_init(&other);
        oil_step(&s, 3500); oil_step(&other, 2400); oil_step(&s, 3501); oil_step(&s, 3502);
        for (int i = 0; i < 70000; i++) oil_step(&s, 2400);
        P(s.reading.level); P(s.trip_reason); P(s.trip_t_code); P(other.trip_reason);"""
    assert run_c(tmp_path, "oil", body) == [Level.OK, Reason.RULE, 3501, Reason.NONE]


def test_a_latch_holds_until_it_is_acknowledged_and_the_cause_has_gone():
    firmware = device(latch=True)
    firmware.acknowledge()
    assert firmware.run([HOT] * 2 + [HEALTHY] * 50).level[-1] == Level.ALARM
    firmware.run([HOT] * 2)
    firmware.acknowledge()
    assert firmware.step(HOT).level == Level.ALARM
    assert firmware.run([HEALTHY] * 20).level[-1] == Level.OK
    assert firmware.run([HOT] * 2 + [HEALTHY] * 50).level[-1] == Level.ALARM


def test_an_inhibit_hides_the_statistics_but_not_a_limit():
    firmware = device(startup="1 s", limit=110)
    levels = firmware.run([HOT] * 12).level.tolist()
    assert levels == [Level.UNKNOWN] * 10 + [Level.WARNING, Level.ALARM]
    firmware.inhibit(30)
    assert (firmware.run([HEALTHY] * 30).level == Level.ALARM).all()
    firmware.reset()
    assert firmware.run([115, 115]).level[-1] == Level.ALARM


def test_the_lamp():
    firmware = device()

    def share():
        return np.mean([firmware.lamp(ms) for ms in range(0, 2048, 16)])

    shares = [share()]
    for value in (HEALTHY, DEAD, HOT):
        firmware.run([value] * 25)
        shares.append(share())
    assert shares == [1, 0, 0.5, 1]


def test_the_gauge_and_a_warning_come_before_the_alarm():
    got = device(filter="average").run([HEALTHY] * 5 + [82] * 40)
    assert got.gauge[4] == 0 and (np.diff(got.gauge.astype(int)) >= 0).all()
    assert list(dict.fromkeys(got.level)) == [Level.OK, Level.WARNING, Level.ALARM]


def test_a_second_reading_that_never_comes_is_a_sensor_fault(tmp_path):
    stream = {"sample_rate": 1, "second_within": 3, "filter": "none"}
    write_headers(alarm_of(EXAMPLES / "triage.toml", stream=stream), tmp_path)
    body = """triage_state_t s; triage_init(&s); P(triage_step_screen(&s, 1638).level);
        for (int i = 0; i < 4; i++) { P(triage_step_screen(&s, 2252).level); P(s.reading.level); }
        P(triage_step(&s, 2252, 2334).level);"""
    asks, ok = Level.NEED_SECOND, Level.OK
    assert run_c(tmp_path, "triage", body) == [
        ok,
        *[asks, ok] * 3,
        asks,
        Level.SENSOR_FAULT,
        Level.ALARM,
    ]
