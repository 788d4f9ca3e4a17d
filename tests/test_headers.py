"""The headers as files: their text, their arguments, and compiling them."""

import subprocess
import sys

import pytest
from hypothesis import given, settings

import idiotlight
from c_programs import STRICT, need, run_c, sanitised, write_headers
from idiotlight import Level
from idiotlight_sim.checks.sequences import check_sequences
from problems import (
    EXAMPLES,
    ROOT,
    SCREENING,
    alarm_of,
    lone,
    random_spec,
    random_stream,
    seeds,
)


@pytest.mark.parametrize("name", ["screening", "overheat", "bearing"])
def test_golden_headers(name):
    """`make golden` refreshes them; review the difference as a user would read it."""
    assert (
        idiotlight.build(EXAMPLES / f"{name}.toml", ROOT / "tests" / "golden", check=True).changed
        == []
    )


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
