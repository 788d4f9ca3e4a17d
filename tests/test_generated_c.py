"""The headers: their accuracy, their guards, their text, and faults seen in other generators."""

import re
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from pytest import approx
from scipy import stats

import idiotlight
from c_programs import STRICT, UBSAN, need, run_c, write_headers
from idiotlight import Level, Reason
from idiotlight.figures import solved
from idiotlight_generator.rows import codes_of, values_of
from idiotlight_sim.firmware import Flag, Op, harness
from idiotlight_sim.host import HostFirmware, load
from idiotlight_sim.inputs import aimed, beyond_bits
from idiotlight_sim.sequences import check_sequences
from problems import (
    EXAMPLES,
    ROOT,
    SCREENING,
    alarm_of,
    example,
    lone,
    random_spec,
    random_stream,
    seeds,
)


@pytest.fixture(scope="module")
def screening():
    return alarm_of(SCREENING)


def sanitised(alarm):
    firmware = HostFirmware.__new__(HostFirmware)
    firmware.interface = alarm.compiled.headers.interface
    source = harness("harness/host.c.j2", firmware.interface)
    firmware._library = load(alarm.compiled.headers.files, source, ["-O0", *UBSAN])
    return firmware


def every_code(alarm):
    (channel,) = alarm.problem.channels
    codes = np.arange(channel.lowest, channel.highest + 1, dtype=np.int32)[None]
    return values_of([channel], codes)[:, 0], alarm.compiled.host.run(Op.READ, codes)


def test_the_screening_score_differs_from_float64_only_within_one_code(screening):
    def rule(x, y):
        x, y = x * (100 / 4095), y * (100 / 4095)
        published = (-0.0547584575 * x + 0.1506153092 * y - 3.0509654976) * x + (
            5.5245093554 - 0.1102224693 * y
        ) * y
        return published - 85.5203886867 >= 2.535738979

    angles = np.linspace(0, 2 * np.pi, 64)[:, None]
    for start in range(0, 4096, 256):
        x, y = np.mgrid[start : start + 256, :4096].reshape(2, -1)
        fires = screening.compiled.host.run(Op.READ, np.array([x, y])).flag(Flag.RULE)
        odd = fires != rule(x, y)
        assert (
            (rule(x[odd] + np.cos(angles), y[odd] + np.sin(angles)) == fires[odd]).any(axis=0).all()
        )


@pytest.mark.parametrize("name", ["screening", "triage"])
def test_the_screening_firmware_passes_on_every_input(name, tmp_path):
    check = idiotlight.build(EXAMPLES / f"{name}.toml", tmp_path).verified
    assert (check.passed, check.exhaustive, check.inputs) == (True, True, 16_777_216)
    assert 0 < check.worst_distance <= 1
    text = "".join(path.read_text() for path in tmp_path.glob("*.h"))
    code = re.sub(r"/\*.*?\*/", "", text, flags=re.S)
    assert not re.search(r"int64|long|float|double|/|%|while|for \(", code, re.I)


@pytest.mark.parametrize("name", ["screening", "overheat", "bearing"])
def test_golden_headers(name):
    """`make golden` refreshes them; review the difference as a user would read it."""
    assert (
        idiotlight.build(EXAMPLES / f"{name}.toml", ROOT / "tests" / "golden", check=True).changed
        == []
    )


@given(seeds)
@settings(max_examples=30)
def test_random_specs_keep_the_promise_and_the_guards_under_ubsan(seed):
    spec = random_spec(seed)
    alarm = alarm_of(spec)
    design, problem, firmware = alarm.compiled.design, alarm.problem, sanitised(alarm)
    codes = aimed(design, 4000)
    got, values = firmware.run(Op.READ, codes), values_of(problem.channels, codes)
    assert (got.value == alarm.compiled.plan.main.score.node.evaluate(list(codes))).all()
    assert ((got.gauge >= 192) == (got.level == Level.ALARM)).all()
    assert (firmware.run(Op.READ, beyond_bits(design, codes)).level == Level.SENSOR_FAULT).all()

    limited, sides = np.zeros(len(values), bool), np.sign(problem.fault.mean - problem.normal.mean)
    for sensor, column, side in zip(spec["sensor"], values.T, sides, strict=True):
        limited |= side * (column - sensor["limit"]) > 0 if "limit" in sensor else False
    assert (got.level[limited] == Level.ALARM).all()
    if alarm.recipe.strategy != "triage":
        for sensor, column in zip(spec["sensor"], values.T, strict=True):
            low, high = sensor.get("valid", (-np.inf, np.inf))
            assert (
                got.level[~limited & ((column < low) | (column > high))] == Level.SENSOR_FAULT
            ).all()
    if design.corner is not None:
        past = (sides * (values - design.corner) >= 0).all(axis=1)
        assert np.isin(got.level[past], (Level.ALARM, Level.SENSOR_FAULT)).all()

    if alarm.recipe.strategy == "quadratic":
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
        ) / 2 - problem.stakes.level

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


@given(seeds)
@settings(max_examples=12)
def test_monte_carlo_through_the_c_agrees_with_shipped(seed):
    alarm = alarm_of(random_spec(seed))
    shipped, problem, count = solved(alarm, brief=True).shipped, alarm.problem, 200_000
    rng = np.random.default_rng(seed)
    claims = (
        (shipped.p_false_alarm, shipped.p_false_alarm_error),
        (1 - shipped.p_miss, shipped.p_miss_error),
    )
    for population, (chance, error) in zip((problem.normal, problem.fault), claims, strict=True):
        readings = (
            population.mean + rng.standard_normal((count, len(population.mean))) @ population.root.T
        )
        seen = alarm.compiled.host.run(Op.DECIDE, codes_of(problem.channels, readings)).alarm.mean()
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
    assert (got.level[1:][values[1:] < 60] == Level.OK).all()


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


def test_triage_on_the_second_sensor_keeps_the_order_of_the_arguments(tmp_path):
    write_headers(
        alarm_of(EXAMPLES / "triage.toml", use=["y", "x"], **{"sensor.x.fee": 3}), tmp_path
    )
    body = (
        "P(triage_screen(1474).level); P(triage_read(2252, 2334).level); P(triage_read(2334, "
        "1474).level);"
    )
    assert run_c(tmp_path, "triage", body) == [Level.OK, Level.ALARM, Level.OK]


def test_auto_keeps_the_arguments_that_it_ignores(tmp_path):
    alarm = alarm_of(
        SCREENING,
        strategy="auto",
        **{"fault.mean": [40, 57], "normal.correlation": 0.0, "fault.correlation": 0.0},
    )
    assert alarm.recipe.active == (1,)
    assert run_c(
        write_headers(alarm, tmp_path), "screening", "P(screening_read(1638, 2400).level);"
    ) == [Level.ALARM]


@given(seeds)
@settings(max_examples=7)
def test_random_headers_compile_clean_two_to_a_file(tmp_path_factory, seed):
    need("gcc", "g++", "clang")
    folder = tmp_path_factory.mktemp("strict")
    write_headers(alarm_of(random_spec(seed), name="other"), folder)
    stream = alarm_of(random_stream(seed))
    assert check_sequences(stream.compiled.plan, sanitised(stream), 4000).failure is None
    write_headers(stream, folder)
    (folder / "both.c").write_text('#include "fuzz.h"\n#include "other.h"\n#include "fuzz.h"\n')
    for compiler in ("gcc", "clang"):
        for language in (["-std=c99"], ["-xc++", "-std=c++11"]):
            subprocess.run(
                [compiler, *language, *STRICT, "-O1", "-c", "both.c"], cwd=folder, check=True
            )


def test_headers_of_different_builds_do_not_compile_together(tmp_path):
    write_headers(alarm_of(lone()), tmp_path)
    (tmp_path / "oil.h").write_text(alarm_of(lone(fault=(91, 3))).compiled.headers.files["oil.h"])
    done = subprocess.run(
        ["cc", "-fsyntax-only", "-xc", "oil.h"], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode and "different builds" in done.stderr


TAMPERING = [
    ("screening", "ALARM_SCORE", 1.03),
    ("screening", "AXIS_1_X_GAIN", 1.01),
    ("screening", "WARNING_SCORE", 1.03),
    ("screening", "Y_CORNER", 1.001),
    ("screening", "X_CODE_MAX", 1.001),
    ("screening", "Y_PLAUSIBLE_MAX", 1.001),
    ("screening", "GAUGE_GAIN", 0.95),
    ("screening", "X_VALUE_GAIN", 1.001),
    ("overheat", "TEMPERATURE_ALARM", 1.0005),
    ("triage", "X_SECOND_1", 1.001),
]


@pytest.mark.parametrize(("name", "constant", "factor"), TAMPERING)
def test_verify_fails_on_an_altered_header(name, constant, factor, tmp_path):
    path = write_headers(alarm_of(EXAMPLES / f"{name}.toml"), tmp_path) / f"{name}_constants.h"
    pattern = rf"({name.upper()}_{constant} +\S*?_C\()(\d+)"
    text, count = re.subn(pattern, lambda m: f"{m[1]}{int(int(m[2]) * factor)}", path.read_text())
    assert count == 1 and text != path.read_text()
    path.write_text(text)
    check = idiotlight.verify(EXAMPLES / f"{name}.toml", headers=tmp_path)
    assert not check.passed and "gives" in check.failure


@pytest.mark.parametrize("constant", ["ALARM_SCORE", "X_CORNER"])
def test_aimed_inputs_find_an_altered_header_too(constant, tmp_path):
    wide = {"sensor.x.bits": 20, "sensor.y.bits": 20}
    path = write_headers(alarm_of(SCREENING, **wide), tmp_path) / "screening_constants.h"
    path.write_text(
        re.sub(
            rf"(_{constant} +\S*?_C\()(\d+)",
            lambda m: f"{m[1]}{int(int(m[2]) * 1.02)}",
            path.read_text(),
        )
    )
    check = idiotlight.verify(SCREENING, headers=tmp_path, overrides=wide)
    assert not check.passed and not check.exhaustive


def test_the_last_resort_follows_a_parabola_on_narrow_24_bit_populations():
    sensors = [{"name": name, "bits": 24, "range": [0, 2**24 - 1]} for name in "xy"]
    populations = {
        "normal": {"mean": [8e6, 8e6], "covariance": [[4, 0], [0, 4]]},
        "fault": {"mean": [8e6 + 9, 8e6 - 3], "covariance": [[8, 4], [4, 8]]},
    }
    spec = lone() | populations | {"sensor": sensors}
    assert alarm_of(spec, strategy="quadratic").compiled.plan.main.score.shape == "principal axes"
    assert idiotlight.verify(spec, overrides={"strategy": "quadratic"}).passed


@pytest.mark.parametrize("factor", [1e-3, 1e6])
def test_other_units_give_the_same_decisions(screening, factor):
    spec = example("screening")
    for table, keys in [(s, ["range"]) for s in spec["sensor"]] + [
        (spec[k], ["mean", "sigma"]) for k in ("normal", "fault")
    ]:
        table |= {key: np.multiply(table[key], factor) for key in keys}
    codes = aimed(screening.compiled.design, 50_000)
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
        f"P(OIL_T_ALARM); for (int c = {code - 1}; c <= {code + 1}; c++) {{ "
        f"P(oil_read(c).level); P(oil_score(c) >= OIL_ALARM_SCORE); }}"
    )
    assert run_c(write_headers(alarm, tmp_path), "oil", body) == [code, 2, 0, 3, 1, 3, 1]
    edge = (code - 0.5) * 165 / 4095 - 40
    assert solved(alarm).shipped.p_false_alarm == approx(stats.norm(60, 8).sf(edge), rel=1e-10)


def test_a_limit_is_rounded_not_truncated(tmp_path):
    alarm = alarm_of(lone((30, 8), (70, 3), range=[0, 102.375], limit=52.8))
    body = (
        "P(OIL_T_LIMIT); P(oil_read(2111).reason); P(oil_read(2112).reason); "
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


def test_builds_in_two_folders_are_identical(tmp_path):
    for name in ("a", "deeper/b"):
        (tmp_path / name).mkdir(parents=True)
        (tmp_path / name / "spec.toml").write_bytes((EXAMPLES / "overheat.toml").read_bytes())
        subprocess.run(
            [sys.executable, "-m", "idiotlight", "build", "spec.toml", "-o", "."],
            cwd=tmp_path / name,
            check=True,
        )
    for header in ("overheat.h", "overheat_constants.h"):
        assert (tmp_path / "a" / header).read_bytes() == (
            tmp_path / "deeper/b" / header
        ).read_bytes()
