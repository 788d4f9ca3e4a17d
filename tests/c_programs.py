"""Runs the shipped text: in the tests' own C programs, under UBSan, or on every code."""

import ctypes.util
import shutil
import subprocess

import numpy as np
import pytest

from idiotlight_generator.model.rows import values_of
from idiotlight_sim.backends.calls import Op
from idiotlight_sim.backends.host import HostFirmware

STRICT = ["-Wall", "-Wextra", "-Wconversion", "-Wshadow", "-pedantic", "-Werror"]
UBSAN = ["-fsanitize=undefined", "-fsanitize-undefined-trap-on-error"]


def need(*tools):
    for tool in tools:
        if not shutil.which(tool):
            pytest.skip(f"{tool} is not installed")
    if "avr-gcc" in tools and not ctypes.util.find_library("simavr"):
        pytest.skip("simavr is not installed")


def write_headers(alarm, folder):
    for name, text in alarm.compiled.headers.files.items():
        (folder / name).write_text(text, "utf-8")
    return folder


def run_c(folder, name, body):
    """Runs `body` as main() under UBSan, and returns the whole numbers that it prints."""
    source = (
        f'#include <stdio.h>\n#include "{name}.h"\n#define P(x) printf("%ld ", '
        f"(long)(x))\nint main(void) {{ {body} return 0; }}"
    )
    (folder / "main.c").write_text(source)
    subprocess.run(["cc", "-std=c99", *UBSAN, "main.c", "-o", "main"], cwd=folder, check=True)
    return list(
        map(int, subprocess.run([folder / "main"], check=True, capture_output=True).stdout.split())
    )


def sanitised(alarm):
    return HostFirmware(alarm.compiled.interface, ["-O0", *UBSAN])


def every_code(alarm):
    (sensor,) = alarm.sole.problem.signals
    codes = np.arange(sensor.lowest, sensor.highest + 1, dtype=np.int32)[None]
    return values_of([sensor], codes)[:, 0], alarm.compiled.host.run(Op.READ, codes)
