"""Sensors that are not linear."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

import idiotlight
from idiotlight import Level
from idiotlight_generator.model.sensors import sensors_of
from idiotlight_generator.spec import load_spec
from idiotlight_sim.backends.calls import Op
from problems import alarm_of, lone

BETA = {"r25": 10000, "beta": 3950, "series": 4700}
CURVE = {"steinhart_hart": [1.129148e-3, 2.34125e-4, 8.76741e-8], "series": 4700, "to": "supply"}
CODES = np.arange(4096, dtype=np.int32)[None]


def celsius(ntc):
    share = np.clip(CODES[0] / 4096, 1e-6, 1 - 1e-6)
    ohms = 4700 * ((1 - share) / share if "to" in ntc else share / (1 - share))
    if "beta" in ntc:
        return 1 / (1 / 298.15 + np.log(ohms / 10000) / 3950) - 273.15
    a, b, c = ntc["steinhart_hart"]
    return 1 / (a + b * np.log(ohms) + c * np.log(ohms) ** 3) - 273.15


@pytest.mark.parametrize("ntc", [BETA, CURVE])
def test_an_ntc_has_exact_thresholds_and_sees_opens_and_shorts(ntc):
    alarm = alarm_of(lone((60, 8), (90, 8), range=[-40, 150], ntc=ntc))
    got, true = alarm.compiled.host.run(Op.READ, CODES), celsius(ntc)
    cold_rail = CODES[0] < 41 if "to" in ntc else CODES[0] > 4054
    rated = (true >= -40) & (true <= 150) & ~cold_rail
    assert ((got.level == Level.SENSOR_FAULT) == ~rated).all() and not rated[[0, -1]].any()
    assert (got.alarm == (rated & (true >= 75 + 64 / 30 * np.log(0.999 / 0.2)))).all()
    value = alarm.compiled.plan.values["t"]
    shown = alarm.compiled.host.run(Op.VALUE, CODES).value / value.scale
    assert np.abs(shown - true)[rated].max() <= value.error < 0.25


def test_a_table_is_joined_by_straight_lines():
    spec = lone((60, 8), (90, 8), table=[[100, 0], [1000, 50], [3000, 80], [4000, 130]])
    del spec["sensor"][0]["range"]
    alarm = alarm_of(spec)
    edge = 75 + 64 / 30 * np.log(0.999 / 0.2)
    lit = np.flatnonzero(alarm.compiled.host.run(Op.READ, CODES).alarm)
    assert (lit[0], lit[-1]) == (np.ceil(1000 + (edge - 50) * 2000 / 30), 4000)
    shown = alarm.compiled.host.run(Op.VALUE, CODES).value / alarm.compiled.plan.values["t"].scale
    assert shown[[0, 550, 2000, 3500]] == approx([0, 25, 65, 105], abs=0.01)


@pytest.mark.slow
def test_a_curve_among_two_sensors_follows_the_reference():
    spec = lone(range=[-20, 140], ntc=BETA, bits=10) | {
        "normal": {"mean": [60, 5], "sigma": [8, 1], "correlation": 0.7},
        "fault": {"mean": [85, 5.5], "sigma": [6, 1.5], "correlation": 0.2},
    }
    spec["sensor"].append({"name": "load", "bits": 10, "range": [0, 20]})
    check = idiotlight.verify(spec, overrides={"strategy": "quadratic"})
    assert check.passed and check.tolerance < 2
    result = idiotlight.solve(spec, overrides={"strategy": "quadratic"})
    assert result.shipped.cost == approx(result.optimum.cost, rel=0.02)


@given(st.floats(-400, 400), st.sampled_from([8, 12, 20]), st.booleans(), st.booleans())
@settings(max_examples=40)
def test_one_value_gets_the_code_that_an_array_would(value, bits, curved, falling):
    keys = {"ntc": {"r25": 1e4, "beta": 3950, "series": 1e4}} if curved else {}
    ends = [-40, 125][:: -1 if falling else 1]
    (sensor,) = sensors_of(load_spec(lone(bits=bits, range=ends, **keys)))
    assert abs(sensor.coder(value) - sensor.position(value).clip(0, 2**bits - 1)) <= 0.5 + 1e-6
    for wild in (float("nan"), float("inf")):
        with pytest.raises((ValueError, OverflowError)):
            sensor.coder(wild)
