"""`verify` fails on headers that were altered."""

import re

import pytest

import idiotlight
from c_programs import write_headers
from problems import (
    EXAMPLES,
    SCREENING,
    alarm_of,
)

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
