"""The guards around the rule, through the compiled C."""

import numpy as np
import pytest
from hypothesis import given, settings
from pytest import approx
from scipy import stats

import idiotlight
from c_programs import every_code, run_c, write_headers
from idiotlight import Level, Reason
from idiotlight_generator.solve.runner import Flag
from problems import (
    EXAMPLES,
    SCREENING,
    alarm_of,
    lone,
    random_spec,
    seeds,
    solved,
)


@given(seeds)
@settings(max_examples=15)
def test_one_sensor_never_goes_quiet_toward_the_fault(seed):
    spec = random_spec(seed, sensors=1, bits=8 + seed % 9)
    side = int(np.sign(spec["fault"]["mean"] - spec["normal"]["mean"])[0]) or 1
    spec["sensor"][0]["fault_side"] = "high" if side > 0 else "low"
    values, got = every_code(alarm_of(spec))
    order = [i for i in np.argsort(side * values) if got.level[i] != Level.SENSOR_FAULT]
    assert (np.diff(got.level[order].astype(int)) >= 0).all() and (
        np.diff(got.gauge[order].astype(int)) >= 0
    ).all()
    assert not got.alarm[side * (values - spec["normal"]["mean"][0]) < 0].any()
    assert got.gauge[order][got.alarm[order]][:1].tolist() in ([], [192])


def test_the_light_stays_on_far_past_a_narrow_fault():
    values, got = every_code(alarm_of(EXAMPLES / "overheat.toml"))
    assert got.alarm[values >= 110].all() and got.gauge[-1] == 255
    assert (got.level[0], got.reason[0]) == (Level.SENSOR_FAULT, Reason.INVALID)
    assert got.gauge[np.abs(values - 60).argmin()] == 0


def test_a_cold_start_is_not_overheating():
    values, got = every_code(alarm_of(lone((60, 3), (90, 10))))
    assert (got.level[41:][values[41:] < 60] == Level.OK).all()


def test_a_fault_that_widens_the_noise_alarms_on_both_sides():
    alarm = alarm_of(lone((40, 2), (40.5, 9)))
    values, got = every_code(alarm)
    ratio = stats.norm(40.5, 9).logpdf(values) - stats.norm(40, 2).logpdf(values)
    assert (got.alarm == (ratio >= np.log(0.999 / 0.2))).all()
    assert (got.flag(Flag.RULE) == got.alarm).all()
    assert ((got.level >= Level.WARNING) == (ratio >= np.log(0.999 / 2))).all()


def test_the_corner_and_the_implausible_reading(screening):
    got = idiotlight.load(SCREENING).read(
        [[60, 100], [100, 60], [40, 70], [1, 1], [40, 36], [40, 0]]
    )
    assert got.level.tolist() == [3, 3, 2, 1, 1, 4]
    assert got.reason.tolist() == [
        Reason.CORNER,
        Reason.CORNER,
        Reason.IMPLAUSIBLE,
        0,
        0,
        Reason.INVALID,
    ]
    assert solved(screening).guard_cost == approx(0.01, abs=0.005)


def test_triage_never_passes_a_reading_far_past_the_fault(tmp_path):
    wide = {"sensor.x.range": [0, 400], "sensor.y.range": [0, 400]}
    got = idiotlight.load(EXAMPLES / "triage.toml", overrides=wide).run(
        [[40, 36], [120, 36], [300, 300]]
    )
    assert got.level.tolist() == [Level.OK, Level.ALARM, Level.ALARM]


def test_a_limit_is_rounded_not_truncated(tmp_path):
    alarm = alarm_of(lone((30, 8), (70, 3), range=[0, 102.375], limit=52.8))
    body = (
        "P(OIL_T_LIMIT_CODE); P(oil_read(2111).reason); P(oil_read(2112).reason); "
        "P(oil_read(2112).gauge); P(oil_t_value(2112) * 100 / OIL_T_VALUE_SCALE);"
    )
    assert run_c(write_headers(alarm, tmp_path), "oil", body) == [
        2112,
        Reason.RULE,
        Reason.LIMIT,
        192,
        5280,
    ]


@pytest.mark.parametrize("bits", [12, 16])
def test_a_signed_sensor_sweeps_through_zero(bits, tmp_path):
    half = 1 << bits - 1
    spec = lone(
        (5, 2),
        (-15, 2),
        signed=True,
        bits=bits,
        range=[-half / 32, (half - 1) / 32],
        valid=[-40, 30],
    )
    body = (
        "for (long c = -32768; c < 32768; c++) { P(oil_read((int16_t)c).level); "
        "P(oil_t_value((int16_t)c)); }"
    )
    level, value = np.reshape(
        run_c(write_headers(alarm_of(spec), tmp_path), "oil", body), (-1, 2)
    ).T
    celsius = np.arange(-32768, 32768) / 32
    assert ((level == Level.SENSOR_FAULT) == ((celsius < -40) | (celsius > 30))).all()
    assert (
        (level == Level.ALARM) == ((celsius >= -40) & (celsius <= -5 - 0.2 * np.log(0.999 / 0.2)))
    ).all()
    assert np.abs(value - 100 * np.clip(celsius, -half / 32, (half - 1) / 32)).max() <= 0.6
