"""Run lengths: the chains against published figures, and the solver against the compiled C."""

import math
import re

import numpy as np
import pytest
from pytest import approx
from scipy import optimize, signal, stats

import idiotlight
from idiotlight_generator.model.rows import codes_of
from idiotlight_generator.theory import chain
from idiotlight_sim.backends.calls import Op
from problems import EXAMPLES, SCREENING, alarm_of, lone, solved

BEARING = EXAMPLES / "bearing.toml"


@pytest.mark.parametrize(
    ("k", "h", "shift", "published", "within"),
    [(0.5, 3, 0, 117.59, 0.015), (0.5, 3, 1.5, 3.75, 0.005), (0.25, 8, 2.5, 4.150084, 1e-4)],
)
def test_published_cusum_run_lengths(k, h, shift, published, within):
    """Brook and Evans 1972 for h = 3, and SAS/QC 1999 for h = 8, as R's spc quotes them."""
    found = chain.accumulated(lambda total, z, _: total + z + shift - k, 0, (0, h), 0)
    assert found.mean == approx(published, abs=within)


@pytest.mark.parametrize(("shift", "published"), [(0, 515.44), (1, 61.85), (2, 9.19)])
def test_published_run_lengths_under_correlation(shift, published):
    """Kramer and Schmid 2000, as R's spc quotes them."""
    outside = [(-math.inf, -3.09023 - shift), (3.09023 - shift, math.inf)]
    assert chain.in_a_row(outside, 1, 0.4).mean == approx(published, abs=0.02)


@pytest.mark.parametrize(("shift", "closed_form"), [(1, 415), (2, 30.9), (2.67, 12.7)])
def test_the_best_debounce_at_one_false_alarm_a_year(shift, closed_form):
    def delay(count):
        def margin(p):
            return math.log((p**-count - 1) / (1 - p) / (10 * 365 * 86400))

        edge = stats.norm.isf(optimize.brentq(margin, 1e-10 ** (1 / count), 0.99))
        return chain.in_a_row([(edge - shift, math.inf)], count, 0).mean

    assert min(map(delay, range(2, 200))) == approx(closed_form, rel=0.005)


@pytest.mark.parametrize("count", [1, 2, 7, 40])
def test_n_in_a_row_has_its_closed_form(count):
    p = 1e-13 ** (1 / count)
    found = chain.in_a_row([(stats.norm.isf(p), math.inf)], count, 0).mean
    assert found == approx((p**-count - 1) / (1 - p), rel=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fault", "most", "ideal"),
    [(5.0, 10.7, [14253, 10.9, 9.74]), (4.5, 39.4, [1309278, 39.4, 35.8])],
)
def test_bearing_is_within_a_tenth_of_ideal(fault, most, ideal):
    stream = idiotlight.solve(BEARING, overrides={"fault.mean": fault}).stream
    assert stream.filter == "cusum" and stream.samples_to_detect <= most
    assert 1 <= stream.samples_to_false_alarm / (10 * 365 * 86400) < 1.7
    assert [option.samples_to_detect for option in stream.options][1:] == approx(
        ideal[1:], rel=0.06
    )
    unfiltered = idiotlight.solve(BEARING, overrides={"fault.mean": fault, "filter": "none"}).stream
    assert unfiltered.samples_to_detect == approx(ideal[0], rel=0.3)


def mean_run(alarm, population, rho, runs):
    """Noise of the test's own making, through `step`, from a fresh state to each alarm."""
    rng, lengths, noise = np.random.default_rng(5), [], np.empty((0, 0))
    host, sensors = alarm.compiled.host, alarm.sole.problem.signals
    state, length, memory = host.new_state(), 0, rng.normal(size=(1, len(sensors))) * rho
    while len(lengths) < runs:
        draws = rng.standard_normal((1 << 18, len(sensors)), np.float32)
        noise, memory = signal.lfilter([math.sqrt(1 - rho**2)], [1, -rho], draws, axis=0, zi=memory)
        codes, at = codes_of(sensors, population.mean + noise @ population.root.T), 0
        while at < codes.shape[1] and len(lengths) < runs:
            lit = host.resume(state, Op.SAMPLE, codes[:, at : at + 4096]).alarm
            used = int(lit.argmax()) + 1 if lit.any() else len(lit)
            at, length = at + used, length + used
            if lit.any():
                lengths.append(length)
                # Skip on until the noise has forgotten the excursion.
                state, length, at = host.new_state(), 0, at + 60
    return np.mean(lengths)


@pytest.mark.parametrize("rho", [0, 0.5, 0.9])
@pytest.mark.parametrize("sensors", [1, 2])
@pytest.mark.slow
def test_long_runs_keep_the_budget_and_the_prediction(sensors, rho):
    stream = {"sample_rate": 1, "false_alarms": "1/2e4 s", "autocorrelation": rho}
    weak = {"fault.mean": [44, 42], "cost": None, "stream": stream}
    alarm = alarm_of(BEARING, stream=stream) if sensors == 1 else alarm_of(SCREENING, **weak)
    figures = solved(alarm).stream
    runs = 600
    measured = mean_run(alarm, alarm.sole.problem.normal, rho, runs)
    # The mean of so many exponential waits is good to 4%, and the prediction to about the same.
    assert measured == approx(figures.samples_to_false_alarm, rel=4 / runs**0.5)
    assert min(measured, figures.samples_to_false_alarm) >= 2e4
    assert mean_run(alarm, alarm.sole.problem.fault, rho, 1500) == approx(
        figures.samples_to_detect, rel=0.1
    )


def test_one_false_alarm_in_1e10_agrees_with_an_exact_chain_on_the_emitted_integers():
    alarm = alarm_of(BEARING, false_alarms="1/1e10 samples", **{"sensor.vibration.bits": 11})
    text = alarm.compiled.headers.files["bearing_constants.h"]
    floor, ceiling, drain, height = (
        int(re.search(rf"define BEARING_RULE_MAIN_{name} +\S+?\((\d+)", text)[1])
        for name in ("SCORE_FLOOR", "SCORE_CEILING", "DRAIN", "ALARM_EVIDENCE")
    )
    shift = re.search(r"define BEARING_RULE_MAIN_INPUT_UP +\S+?\((\d+)", text)
    steps = (np.arange(ceiling - floor + 1) << int(shift[1] if shift else 0)) - drain
    tail = np.r_[1, stats.norm(4, 0.5).sf((np.arange(floor, ceiling) + 0.5) * 20 / 2047), 0]
    # From each sum: the chance of alarming before it is next 0, and the samples until either.
    moves, alarms = np.zeros((height, height)), np.zeros(height)
    for step, chance in zip(steps, -np.diff(tail), strict=True):
        to = np.arange(height) + step
        alarms += chance * (to >= height)
        on = (to > 0) & (to < height)
        moves[on, to[on]] += chance
    chance, samples = np.linalg.solve(np.eye(height) - moves, np.c_[alarms, np.ones(height)])[0]
    assert solved(alarm).stream.samples_to_false_alarm == approx(samples / chance, rel=0.15)
    assert samples / chance >= 1e10


def test_without_a_budget_the_cost_threshold_stays_and_its_alarms_are_counted():
    stream = {"sample_rate": 1, "filter": "none"}
    result = idiotlight.solve(
        SCREENING, overrides={"use": ["x"], "strategy": "threshold", "stream": stream}
    )
    assert result.stream.false_alarms_per_day == approx(1110, rel=0.01)


def test_correlation_voids_a_debounce_and_the_figures_say_so():
    edge = 60 + 8 * stats.norm.isf((365 * 86400) ** -0.2 * 1.0065)
    spec = lone(bits=16, decision={"threshold": edge}, stream={"sample_rate": 1, "on_delay": 5})
    yearly = [
        idiotlight.solve(spec, overrides={"autocorrelation": rho}).stream.false_alarms_per_year
        for rho in (0, 0.5, 0.9)
    ]
    assert yearly == approx([1, 1800, 52000], rel=0.12)


def test_a_deadline_that_cannot_be_met_says_what_could(tmp_path):
    with pytest.raises(
        idiotlight.GoalError, match=r"99% of faults can be caught within (1\.9|2) s"
    ):
        idiotlight.build(BEARING, tmp_path, overrides={"detect_within": "1 s"})
    assert not list(tmp_path.iterdir())


def test_a_limit_that_breaks_the_budget_is_refused():
    with pytest.raises(idiotlight.GoalError, match="limits alone"):
        idiotlight.solve(BEARING, overrides={"sensor.vibration.limit": 5.5})


def test_readings_that_are_sensor_faults_do_not_count_as_detections():
    spec = lone(
        (60, 8),
        (90, 8),
        valid=[0, 80],
        decision={"threshold": 78},
        stream={"sample_rate": 1, "filter": "none", "autocorrelation": 0},
    )
    caught = np.diff(stats.norm(90, 8).cdf([78, 80]))[0]
    assert idiotlight.solve(spec).stream.samples_to_detect == approx(1 / caught, rel=0.05)


def test_a_limit_at_the_threshold_is_not_counted_twice():
    spec = lone(
        bits=16,
        limit=82,
        decision={"threshold": 82},
        stream={"sample_rate": 1, "on_delay": 2, "autocorrelation": 0},
    )
    p = stats.norm(60, 8).sf(82)
    assert idiotlight.solve(spec).stream.samples_to_false_alarm == approx((1 + p) / p**2, rel=0.01)


def test_a_filter_too_long_for_the_fault_does_not_build(tmp_path):
    with pytest.raises(idiotlight.GoalError, match="too long for this fault"):
        idiotlight.build(
            lone((60, 8), (85, 8), stream={"sample_rate": 10, "on_delay": 500}), tmp_path
        )


def test_a_stuck_time_that_quiet_noise_would_reach_is_refused():
    with pytest.raises(idiotlight.InputError, match="noise is too small"):
        idiotlight.solve(lone((60, 0.01), (61, 0.01), stream={"sample_rate": 10, "stuck": 1}))


@pytest.mark.slow
def test_an_average_cannot_meet_its_budget_by_starting_far_from_rest():
    """A two-sided score's mean lies above its typical value, so the steady state must be quiet
    too."""
    stream = {"sample_rate": 1, "false_alarms": "1/1000 s", "filter": "average"}
    firmware = idiotlight.load(lone((40, 2), (40, 3), decision={}, stream=stream))
    healthy = np.random.default_rng(0).normal(40, 2, 200_000)
    assert (firmware.run(healthy).level == idiotlight.Level.ALARM).mean() < 0.05
