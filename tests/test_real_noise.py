"""Budgets on noise that is not Gaussian, on fleets, and within tolerances."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy import stats

import idiotlight
from idiotlight import Level
from idiotlight.commands.figures import figures
from idiotlight.text import plain_words
from idiotlight_generator.theory.envelope import envelope_of
from noises import BUDGET, KINDS, designed, lagged, onsets, spec_of
from problems import alarm_of, lone, seeds


def test_budgets_hold_on_every_kind_of_noise(tmp_path_factory):
    """A slice of the trial in bench/noise.py."""
    spent = []
    for kind, noise in KINDS.items():
        alarm, rng = designed(kind, 6, 7, tmp_path_factory.mktemp("logs")), np.random.default_rng(8)
        runs = (
            [noise(rng, 3000) for _ in range(1000)] if "fleet" in kind else [noise(rng, 3_000_000)]
        )
        spent.append(onsets(alarm, runs) / 3e6 / BUDGET)
        assert alarm.sole.choice.figures.delay.mean < 60 and not alarm.shortfall
    assert np.mean(spent) <= 2 and max(spent) <= 10


@given(seeds, st.sampled_from([0, 0.5, 0.9]), st.sampled_from([2, 4, 16]))
@settings(max_examples=15)
def test_the_envelope_of_gaussian_noise_is_the_gaussian_tail(seed, rho, window):
    rows = lagged(np.random.default_rng(seed).standard_normal(200_000), rho)
    apart = np.abs(np.subtract.outer(range(window), range(window)))
    level = stats.norm.isf(1e-4) * np.sqrt(np.mean(float(rho) ** apart))
    assert 0.5e-4 < envelope_of([rows], 1e-3).chance(window, level) < 4e-4


@pytest.mark.slow
def test_units_that_differ_make_the_design_stricter_than_the_same_rows_in_one_unit(
    tmp_path_factory,
):
    rng = np.random.default_rng(0)
    runs = [rng.standard_normal(3000) for _ in range(8)]
    offsets = stats.norm.ppf((np.arange(8) + 0.5) / 8, scale=0.5)
    alike, apart = (
        idiotlight.solve(spec_of(logs, 6, tmp_path_factory.mktemp("logs"))).stream
        for logs in (runs, [run + offset for run, offset in zip(runs, offsets, strict=True)])
    )
    assert apart.samples_to_detect > alike.samples_to_detect


@pytest.mark.slow
def test_stationary_noise_with_a_large_fault_gives_a_design(tmp_path):
    for seed, kind in enumerate(("lag-1 0.9", "heavy and slow", "wander")):
        runs = [KINDS[kind](np.random.default_rng(seed), 3000)]
        result = idiotlight.solve(spec_of(runs, 10, tmp_path))
        assert result.shortfall is None and result.stream.samples_to_detect < 100


@pytest.mark.slow
def test_logs_that_come_near_the_fault_are_never_said_to_keep_the_budget(tmp_path):
    runs = [lagged(np.random.default_rng(1).standard_normal(30_000), 0.99)]
    spec = spec_of(runs, 1, tmp_path, false_alarms="1/1e15 samples")
    result = idiotlight.solve(spec)
    assert result.stream.samples_to_false_alarm is None and "too short" in result.notes[0]
    hasty = idiotlight.solve(spec, overrides={"stream.on_delay": "20 samples", "fault.shift": 6})
    assert "cannot be kept" in hasty.shortfall and hasty.stream.samples_to_false_alarm < 1e12
    with pytest.raises(idiotlight.GoalError, match="wander as far"):
        idiotlight.solve(spec_of(runs, 0.05, tmp_path))


def test_an_extrapolated_rate_carries_no_error_bar(tmp_path):
    result = figures(
        alarm_of(spec_of([np.random.default_rng(0).standard_normal(9000)], 2, tmp_path))
    )
    said = dict(plain_words(result))["False alarms"]
    assert (
        result.unnamed.stream.false_alarm_error is None
        and "±" not in said
        and "designed for one false alarm in" in said
    )


def false_alarms(spec, gain=1.0, offset=0.0, samples=4_000_000):
    values = np.random.default_rng(3).normal(60, 2, samples) * gain + offset
    lit = idiotlight.load(spec).run(values).level == Level.ALARM
    return np.count_nonzero(lit[1:] & ~lit[:-1]) / samples


def budgeted(**stream):
    stream = {"sample_rate": 1, "false_alarms": "1/20000 samples", "autocorrelation": 0} | stream
    return lone((60, 2), (63, 2), stream, decision={})


@pytest.mark.slow
@pytest.mark.parametrize("gain", [0.99, 1.01])
def test_a_budget_holds_at_both_ends_of_a_tolerance(gain):
    spec = budgeted()
    assert (false_alarms(spec, gain) > 5 / 20_000) == (gain > 1)
    spec["sensor"][0]["tolerance"] = {"gain": "1%"}
    assert false_alarms(spec, gain) <= 1.1 / 20_000


@pytest.mark.slow
def test_a_tolerance_holds_for_single_readings_and_on_logs(tmp_path):
    spec = lone((60, 2), (66, 2), decision={"max_false_alarm": "1/1000"}, tolerance={"offset": 1})
    values = np.random.default_rng(0).normal(61, 2, 2_000_000)
    assert (idiotlight.load(spec).read(values).level == Level.ALARM).mean() == approx(
        1e-3, rel=0.15
    )
    spec = spec_of([np.random.default_rng(0).standard_normal(30_000)], 4, tmp_path)
    spec["sensor"][0]["tolerance"] = {"offset": 1}
    assert onsets(alarm_of(spec), [np.random.default_rng(1).normal(1, 1, 4_000_000)]) <= 8


@pytest.mark.slow
def test_the_budget_breaks_where_the_margin_says():
    spec = budgeted(detect_within="100 s")
    margin = idiotlight.solve(spec).stream.margin["t"]
    assert false_alarms(spec, offset=margin, samples=8_000_000) == approx(1 / 20_000, rel=0.35)


@pytest.mark.slow
def test_time_to_spare_buys_margin():
    hasty, calm = (
        idiotlight.solve(budgeted(**more)).stream for more in ({}, {"detect_within": 100})
    )
    assert 70 < calm.samples_to_detect_99 <= 100 and calm.margin["t"] > 1 > 10 * hasty.margin["t"]


@pytest.mark.slow
@pytest.mark.parametrize("logged", [False, True])
def test_delays_are_true_of_a_fault_that_develops(logged, tmp_path):
    rng = np.random.default_rng(4)
    spec = lone((0, 1), (4, 1), budgeted()["stream"], decision={})
    spec = spec_of([rng.standard_normal(20_000)], 4, tmp_path) if logged else spec
    spec["fault"]["over"] = "200 s"
    device, delays = idiotlight.load(spec), []
    for _ in range(300):
        device.reset()
        values = rng.standard_normal(400) + 4 * np.minimum(np.arange(1, 401) / 200, 1)
        delays.append(1 + np.argmax(device.run(values).level == Level.ALARM))
    assert idiotlight.solve(spec).stream.samples_to_detect == approx(np.mean(delays), rel=0.05)
