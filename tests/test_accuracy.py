"""The compiled C decides as the float rule does, and `shipped` is true of it."""

import re

import numpy as np
import pytest
from hypothesis import given, settings
from pytest import approx
from scipy import stats

import idiotlight
from c_programs import run_c, sanitised, write_headers
from idiotlight import Level
from idiotlight_generator.model.regions import inside, named
from idiotlight_generator.model.rows import codes_of, values_of
from idiotlight_generator.solve.runner import Flag
from idiotlight_sim.backends.calls import Op
from idiotlight_sim.checks.inputs import aimed, beyond_bits
from problems import (
    EXAMPLES,
    SCREENING,
    alarm_of,
    example,
    lone,
    random_spec,
    seeds,
    solved,
)


def test_the_screening_score_differs_from_float64_only_within_one_code(screening):
    def rule(x, y):
        x, y = x * (100 / 4095), y * (100 / 4095)
        tabled = (-0.0547584575 * x + 0.1506153092 * y - 3.0509654976) * x + (
            5.5245093554 - 0.1102224693 * y
        ) * y
        return tabled - 85.5203886867 >= 2.535738979

    angles = np.linspace(0, 2 * np.pi, 64)[:, None]
    for start in range(0, 4096, 256):
        x, y = np.mgrid[start : start + 256, :4096].reshape(2, -1)
        fires = screening.compiled.host.run(Op.READ, np.array([x, y])).flag(Flag.RULE)
        odd = fires != rule(x, y)
        assert (
            (rule(x[odd] + np.cos(angles), y[odd] + np.sin(angles)) == fires[odd]).any(axis=0).all()
        )


@pytest.mark.slow
@pytest.mark.parametrize("name", ["screening", "triage"])
def test_the_screening_firmware_passes_on_every_input(name, tmp_path):
    check = idiotlight.build(EXAMPLES / f"{name}.toml", tmp_path).verified
    assert (check.passed, check.exhaustive, check.inputs) == (True, True, 16_777_216)
    assert 0 < check.worst_distance <= 1
    text = "".join(path.read_text() for path in tmp_path.glob("*.h"))
    code = re.sub(r"/\*.*?\*/", "", text, flags=re.S)
    assert not re.search(r"int64|long|float|double|/|%|while|for \(", code, re.I)


@pytest.mark.slow
@given(seeds)
@settings(max_examples=30)
def test_random_specs_keep_the_promise_and_the_guards_under_ubsan(seed):
    spec = random_spec(seed)
    alarm = alarm_of(spec)
    design, problem, firmware = alarm.alarm, alarm.sole.problem, sanitised(alarm)
    codes = aimed(design, 4000)
    got, values = firmware.run(Op.READ, codes), values_of(problem.signals, codes)
    assert (
        got.value
        == alarm.compiled.plan.reading.main.score.node.evaluate(named(design.sensors, codes))
    ).all()
    assert ((got.gauge >= 192) == (got.level == Level.ALARM)).all()
    assert (firmware.run(Op.READ, beyond_bits(design, codes)).level == Level.SENSOR_FAULT).all()

    limited, sides = np.zeros(len(values), bool), np.sign(problem.fault.mean - problem.normal.mean)
    for sensor, column, side in zip(spec["sensor"], values.T, sides, strict=True):
        limited |= side * (column - sensor["limit"]) > 0 if "limit" in sensor else False
    assert (got.level[limited] == Level.ALARM).all()
    if alarm.sole.recipe.strategy != "triage":
        for sensor, column in zip(spec["sensor"], values.T, strict=True):
            low, high = sensor.get("valid", (-np.inf, np.inf))
            assert (
                got.level[~limited & ((column < low) | (column > high))] == Level.SENSOR_FAULT
            ).all()
    past = inside(design.reading.main.corner, named(design.sensors, codes))
    if design.reading.solution.sides[0] or not design.reading.screens:
        assert np.isin(got.level[past & (got.level > 0)], (Level.ALARM, Level.SENSOR_FAULT)).all()

    if alarm.sole.recipe.strategy == "quadratic":
        # Where the C and the textbook disagree, the textbook agrees somewhere within the tolerance.
        steps = problem.steps
        normal, fault = (
            stats.multivariate_normal(
                (p.mean - problem.normal.mean) / steps, p.cov / np.outer(steps, steps), True
            )
            for p in (problem.normal, problem.fault)
        )
        precisions = [np.linalg.inv(p.cov) for p in (normal, fault)]
        constant = (
            np.linalg.slogdet(normal.cov)[1] - np.linalg.slogdet(fault.cov)[1]
        ) / 2 - problem.stakes.threshold

        def margin(z):
            pulls = [
                (z - p.mean) @ precision
                for p, precision in zip((normal, fault), precisions, strict=True)
            ]
            value = (
                (pulls[0] * z).sum(axis=1) - (pulls[1] * (z - fault.mean)).sum(axis=1)
            ) / 2 + constant
            return value, pulls[0] - pulls[1]

        z = (values - problem.normal.mean) / steps
        value, slope = margin(z)
        fires = got.flag(Flag.RULE)
        odd = (value >= 0) != fires
        tolerance = max(1, 0.01 * min(np.linalg.eigvalsh(p.cov)[0] for p in (normal, fault)) ** 0.5)
        uphill = (
            slope[odd]
            / np.linalg.norm(slope[odd], axis=1, keepdims=True)
            * np.where(fires[odd], 1, -1)[:, None]
        )
        reached = [
            (margin(z[odd] + share * tolerance * uphill)[0] >= 0) == fires[odd]
            for share in (0.3, 0.6, 1)
        ]
        assert np.any(reached, axis=0).all()


@pytest.mark.slow
@given(seeds)
@settings(max_examples=12)
def test_monte_carlo_through_the_c_agrees_with_shipped(seed):
    alarm = alarm_of(random_spec(seed))
    shipped, problem, count = solved(alarm, brief=True).shipped, alarm.sole.problem, 200_000
    rng = np.random.default_rng(seed)
    claims = (
        (shipped.p_false_alarm, shipped.p_false_alarm_error),
        (1 - shipped.p_miss, shipped.p_miss_error),
    )
    for population, (chance, error) in zip((problem.normal, problem.fault), claims, strict=True):
        readings = (
            population.mean + rng.standard_normal((count, len(population.mean))) @ population.root.T
        )
        seen = alarm.compiled.host.run(Op.DECIDE, codes_of(problem.signals, readings)).alarm.mean()
        assert (
            abs(seen - chance)
            <= 4.5 * np.hypot(np.sqrt(chance * (1 - chance) / count), error or 0) + 2 / count
        )


@pytest.mark.parametrize("bits", [8, 12])
def test_shipped_is_the_sum_over_the_cells_that_alarm(bits):
    """With no correlation, the chance of a cell is the product of its sides'."""
    changes = {
        "normal.correlation": 0.0,
        "sensor.x.bits": bits,
        "sensor.y.bits": 8,
        "sensor.y.range": [100, 0],
    }
    alarm = alarm_of(SCREENING, **changes)
    codes = np.mgrid[: 1 << bits, :256].reshape(2, -1)
    lit = alarm.compiled.host.run(Op.READ, codes).alarm.reshape(-1, 256)
    x, y = (
        np.diff(np.r_[0, stats.norm(mean, sigma).cdf((np.arange(top) + 0.5) * 100 / top), 1])
        for mean, sigma, top in ((40, 5.9, (1 << bits) - 1), (36, 5.2, 255))
    )
    assert solved(alarm, brief=True).shipped.p_false_alarm == approx(x @ lit @ y[::-1], rel=1e-6)


@pytest.mark.slow
def test_the_last_resort_follows_a_parabola_on_narrow_24_bit_populations():
    sensors = [{"name": name, "bits": 24, "range": [0, 2**24 - 1]} for name in "xy"]
    populations = {
        "normal": {"mean": [8e6, 8e6], "covariance": [[4, 0], [0, 4]]},
        "fault": {"mean": [8e6 + 9, 8e6 - 3], "covariance": [[8, 4], [4, 8]]},
    }
    spec = lone() | populations | {"sensor": sensors}
    assert (
        alarm_of(spec, strategy="quadratic").compiled.plan.reading.main.score.shape
        == "principal axes"
    )
    assert idiotlight.verify(spec, overrides={"strategy": "quadratic"}).passed


@pytest.mark.parametrize("factor", [1e-3, 1e6])
def test_other_units_give_the_same_decisions(screening, factor):
    spec = example("screening")
    for table, keys in [(s, ["range"]) for s in spec["sensor"]] + [
        (spec[k], ["mean", "sigma"]) for k in ("normal", "fault")
    ]:
        table |= {key: np.multiply(table[key], factor) for key in keys}
    codes = aimed(screening.alarm, 50_000)
    assert (
        not alarm_of(spec)
        .compiled.host.run(Op.READ, codes)
        .differ(screening.compiled.host.run(Op.READ, codes))
        .any()
    )


def test_the_printed_threshold_is_the_solved_one(tmp_path):
    alarm = alarm_of(lone((60, 8), (90, 8)))
    code = int(np.ceil((75 + 64 / 30 * np.log(0.999 / 0.2) + 40) * 4095 / 165))
    body = (
        f"P(OIL_T_ALARM_CODE); for (int c = {code - 1}; c <= {code + 1}; c++) {{ "
        f"P(oil_read(c).level); P(oil_score(c) >= OIL_ALARM_SCORE); }}"
    )
    assert run_c(write_headers(alarm, tmp_path), "oil", body) == [code, 2, 0, 3, 1, 3, 1]
    edge = (code - 0.5) * 165 / 4095 - 40
    assert solved(alarm).shipped.p_false_alarm == approx(stats.norm(60, 8).sf(edge), rel=1e-10)
