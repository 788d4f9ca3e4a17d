"""The headers on emulated cores."""

import importlib
import re
import subprocess

import pytest
from hypothesis import given, settings

import idiotlight
from c_programs import STRICT, need, write_headers
from idiotlight.commands.building import function_costs
from idiotlight_sim.backends.cores import CoreFirmware
from idiotlight_sim.backends.images import CORES
from idiotlight_sim.checks.alike import same_as_host
from idiotlight_sim.checks.self_test import self_test_header
from problems import EXAMPLES, ROOT, SCREENING, alarm_of, lone, random_spec, random_stream, seeds

REQUIRED = {
    "avr": (184, 184, 309),
    "cortex-m0": (20, 60, 76),
    "cortex-m4": (16, 56, 64),
    "rv32": (19, 64, 64),
}
"""The bare rule's worst time and flash, and the worst time of `read`: within 5% of 0.1.0's."""


@pytest.mark.slow
@pytest.mark.parametrize("core", REQUIRED)
def test_the_screening_rule_is_within_its_cycles_and_flash(core):
    """Emulators count, so unlike a clock these figures are the same on every run."""
    need(CORES[core].compiler)
    check = idiotlight.verify(SCREENING, on=core, overrides={"target": core})
    rule, read = check.functions[:2]
    assert check.passed and check.identical > 10_000
    assert all(
        10 < found <= most
        for found, most in zip((rule.worst, rule.flash, read.worst), REQUIRED[core], strict=True)
    )


@pytest.mark.parametrize(("core", "most"), [("avr", (65, 140)), ("cortex-m0", (32, 130))])
def test_a_plain_threshold_costs_what_it_would_written_directly(core, most, monkeypatch):
    need(CORES[core].compiler)
    monkeypatch.syspath_prepend(ROOT / "bench")
    (worst, flash), _ = importlib.import_module("routines").costs("overheat", CORES[core])
    assert 10 < worst <= most[0] and 50 < flash <= most[1]


@pytest.mark.slow
def test_the_bearing_step_is_within_its_cycles_and_state():
    need("avr-gcc", "arm-none-eabi-gcc")
    alarm = alarm_of(EXAMPLES / "bearing.toml")
    for core, most in (("avr", 190), ("cortex-m0", 125)):
        assert (
            50 < function_costs(alarm, core, alarm.compiled.interface, ("step",))[0].worst <= most
        )
        assert CoreFirmware(CORES[core], alarm.compiled.interface).state_bytes <= 32


@pytest.mark.slow
@given(seeds)
@settings(max_examples=10)
def test_random_specs_are_bit_identical_on_every_core(seed):
    need(*(core.compiler for core in CORES.values()))
    compiled = alarm_of(random_spec(seed) if seed % 3 else random_stream(seed)).compiled
    for core in CORES.values():
        found = same_as_host(
            compiled.alarm, compiled.host, CoreFirmware(core, compiled.interface), 600
        )
        assert (found.failure, found.inputs > 600) == (None, True)


def test_a_16_bit_overflow_passes_on_the_host_and_fails_on_the_avr(tmp_path):
    need("avr-gcc")
    path = write_headers(alarm_of(lone()), tmp_path) / "oil.h"
    wide, narrow = (
        "((int32_t)code * OIL_T_VALUE_GAIN)",
        "(int32_t)(code * 2U * 16384U / 32768U * OIL_T_VALUE_GAIN)",
    )
    assert wide in path.read_text()
    path.write_text(path.read_text().replace(wide, narrow))
    assert idiotlight.verify(lone(), headers=tmp_path).passed
    assert "but the host gives" in idiotlight.verify(lone(), headers=tmp_path, on="avr").failure


def test_replay_on_a_core_gives_the_hosts_counts():
    need("riscv64-unknown-elf-gcc")
    spec, values = lone(stream={"sample_rate": 1, "filter": "average"}), [60] * 40_000 + [95] * 50
    on_core = idiotlight.replay(spec, values, on="rv32")
    assert on_core == idiotlight.replay(spec, values) and on_core.onsets == 1


def test_a_missing_cross_compiler_names_its_package(monkeypatch):
    monkeypatch.setattr(type(CORES["avr"]), "installed", False)
    with pytest.raises(idiotlight.InputError, match="apt install gcc-avr"):
        idiotlight.verify(lone(), on="avr")


def test_the_self_test_passes_and_can_fail(tmp_path):
    alarm = alarm_of(lone(stream={"sample_rate": 1, "filter": "average"}))
    ((name, text),) = self_test_header(alarm.alarm, alarm.compiled.host).items()
    (write_headers(alarm, tmp_path) / name).write_text(text)
    (tmp_path / "main.c").write_text(
        f'#include "{name}"\nint main(void) {{ return oil_self_test() ? 0 : 7; }}\n'
    )

    def status():
        subprocess.run(
            ["cc", "-std=c99", "-O2", *STRICT, "main.c", "-o", "main"], cwd=tmp_path, check=True
        )
        return subprocess.run([tmp_path / "main"]).returncode

    assert status() == 0
    constants = tmp_path / "oil_constants.h"
    constants.write_text(
        re.sub(
            r"(OIL_T_ALARM_CODE +UINT16_C\()(\d+)",
            lambda m: f"{m[1]}{int(m[2]) + 1}",
            constants.read_text(),
        )
    )
    assert status() == 7


@pytest.mark.parametrize("spec", sorted(EXAMPLES.glob("*.toml")), ids=lambda path: path.stem)
@pytest.mark.slow
def test_the_misra_checker_finds_only_what_the_docs_list(spec, tmp_path):
    need("cppcheck")
    write_headers(alarm_of(spec), tmp_path)
    (tmp_path / "unit.c").write_text(f'#include "{spec.stem}.h"\n')
    command = [
        "cppcheck",
        "--addon=misra",
        "--enable=warning,style,portability",
        "--std=c99",
        "--template={id} {file}:{line}",
        "-q",
        "unit.c",
    ]
    lines = subprocess.run(
        command, cwd=tmp_path, capture_output=True, text=True, check=True
    ).stderr.splitlines()
    listed = re.findall(
        r"^\| `([\w.-]+)` \|",
        (ROOT / "docs" / "c-api.md").read_text().partition("## MISRA")[2],
        re.M,
    )
    assert any(line.startswith("misra") for line in lines), "the addon did not run"
    assert [line for line in lines if line.split()[0] not in listed] == []
