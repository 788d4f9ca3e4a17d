"""`verify` fails on headers that were altered, and the cross-check on C that is wrong."""

import re
from dataclasses import replace
from functools import cache

import pytest

import idiotlight
from c_programs import write_headers
from idiotlight_sim.backends.calls import Interface
from idiotlight_sim.backends.host import HostFirmware
from idiotlight_sim.checks.alike import first_difference, same_as_host
from idiotlight_sim.checks.readings import check_readings
from idiotlight_sim.checks.sequences import check_sequences
from mutants import mutants
from problems import EXAMPLES, SCREENING, alarm_of, lone

TIMED = lone(
    (60, 8), (90, 8), limit=115, stream={"sample_rate": 1, "filter": "cusum", "off_delay": 3}
)
WIDE = {"sensor.x.bits": 20, "sensor.y.bits": 20}
ALARMS = {
    "timed": lambda: alarm_of(TIMED),
    "wide": lambda: alarm_of(SCREENING, **WIDE),
    "ten hours": lambda: alarm_of(
        lone((60, 1), (90, 1), stream={"sample_rate": 100, "on_delay": "10 h"})
    ),
}


@cache
def compiled(name):
    return (ALARMS[name]() if name in ALARMS else alarm_of(EXAMPLES / f"{name}.toml")).compiled


def altered(name, old, new):
    files = {file: re.sub(old, new, text) for file, text in compiled(name).headers.files.items()}
    assert files != compiled(name).headers.files
    return files


def scaled(name, constant, factor):
    return altered(
        name,
        rf"(define \w+_{constant} +\S*?_C\()(\d+)",
        lambda m: f"{m[1]}{int(int(m[2]) * factor) + 1}",
    )


def loaded(name, files):
    return HostFirmware(
        Interface(replace(compiled(name).headers, files=files), compiled(name).alarm.sensors)
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "constant", "factor"),
    [
        ("screening", "ALARM_SCORE", 1.03),
        ("screening", "AXIS_1_X_GAIN", 1.01),
        ("screening", "WARNING_SCORE", 1.03),
        ("screening", "Y_CORNER_CODE", 1),
        ("screening", "X_CODE_MAX", 1),
        ("screening", "Y_PLAUSIBLE_MAX", 1),
        ("screening", "SCORE_SLOPE", 1.05),
        ("screening", "X_VALUE_GAIN", 1.001),
        ("overheat", "TEMPERATURE_ALARM_CODE", 1),
        ("triage", "X_SECOND_1_CODE", 1),
        ("wide", "ALARM_SCORE", 1.03),
        ("wide", "X_CORNER_CODE", 1),
    ],
)
def test_the_float_reference_finds_a_wrong_constant(name, constant, factor):
    found = check_readings(compiled(name).plan, loaded(name, scaled(name, constant, factor)))
    assert "gives" in found.failure


@pytest.mark.slow
@pytest.mark.parametrize(
    "constant",
    ["ALARM_EVIDENCE", "DRAIN", "CONFIRM", "OFF_DELAY", "LAMP_TEST", "PENALTY_STEP", "FLASH_MASK"],
)
def test_the_float_machine_finds_a_wrong_constant(constant):
    found = check_sequences(compiled("timed").plan, loaded("timed", scaled("timed", constant, 1.1)))
    assert "of the test sequence" in found.failure


@pytest.mark.slow
@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        (r"\(level == OIL_ALARM\) \|\| ", "", "lamp"),
        (r"state->trip_t_code = t_code;", "", "trip_t_code"),
        (r"state->fault_reason = fault;", "", "reason"),
    ],
)
def test_verify_fails_on_a_lamp_or_a_field_that_is_wrong(old, new, named, tmp_path):
    files = altered("timed", old, new)
    assert named in check_sequences(compiled("timed").plan, loaded("timed", files)).failure
    for name, text in files.items():
        (tmp_path / name).write_text(text, "utf-8")
    check = idiotlight.verify(TIMED, headers=tmp_path)
    assert not check.passed and "gives" in check.failure


def test_a_timer_too_long_to_run_is_still_checked_at_its_end():
    files, own = (
        altered("ten hours", ">= OIL_RULE_MAIN_ON_DELAY", "> OIL_RULE_MAIN_ON_DELAY"),
        compiled("ten hours"),
    )
    assert "gives" in first_difference(own.alarm, own.interface, files)


@pytest.mark.slow
def test_an_edit_that_changes_no_answer_passes(tmp_path):
    path = write_headers(alarm_of(TIMED), tmp_path) / "oil.h"
    text = path.read_text().replace(
        "(gauge < mark) ? mark : gauge", "(mark >= gauge) ? mark : gauge"
    )
    assert text != path.read_text()
    path.write_text(f"/* Reviewed. */\n{text}", newline="\r\n")
    assert idiotlight.verify(TIMED, headers=tmp_path).passed


def test_headers_that_crash_or_are_anothers_fail(tmp_path):
    crashing = altered("timed", r"state->evidence = sum;", "*(volatile int *)0 = 1;")
    assert (
        first_difference(compiled("timed").alarm, compiled("timed").interface, crashing)
        == "a function crashes"
    )
    write_headers(alarm_of(lone()), tmp_path)
    assert "not this spec's" in idiotlight.verify(TIMED, headers=tmp_path).failure


@pytest.mark.slow
@pytest.mark.parametrize("name", ["overheat", "tyre"])
def test_a_mutant_that_passes_changes_no_answer(name):
    """A slice; `make bench ONLY=mutation` runs every mutant of every example."""
    own, every = compiled(name), list(mutants(compiled(name).headers.files))
    some = every[:: len(every) // 15]
    passing = [files for _, files in some if not first_difference(own.alarm, own.interface, files)]
    assert len(passing) < len(some) / 3
    for files in passing:
        assert same_as_host(own.alarm, own.host, loaded(name, files), 50_000).failure is None
