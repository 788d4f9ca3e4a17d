"""The Make, CMake and Arduino examples, built as a user would. Those for QEMU: test_board.py."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import idiotlight

pytestmark = pytest.mark.slow

EMBED = Path(__file__).parents[1] / "examples" / "embed"
# A log of pumps that are worn at 350 kPa, where the example's own log has them healthy.
MORE_WORN = "pressure,worn\n" + "340,1\n350,1\n360,1\n" * 10


def need(*tools):
    if missing := [tool for tool in tools if not shutil.which(tool)]:
        pytest.skip(f"not installed: {', '.join(missing)}")


def run(*command, succeeds=True, stdin=None):
    # An outer `make test` must not pass its flags and variables on.
    env = {key: value for key, value in os.environ.items() if not key.startswith("MAKE")}
    env["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{env['PATH']}"
    done = subprocess.run(
        command, env=env, input=stdin, capture_output=True, text=True, timeout=120
    )
    assert (done.returncode == 0) == succeeds, done.stdout + done.stderr
    return done.stdout + done.stderr


def lamps(program):
    return run(program, stdin="250 360 450").split()


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def check_regeneration(pump, out, build):
    """`build` has run once, and has left the program in `out`."""
    (stamp,) = [*out.glob("pump.d"), *out.glob("idiotlight/*/headers.d")]

    def times():
        return stamp.stat().st_mtime_ns, (out / "pump").stat().st_mtime_ns

    assert lamps(out / "pump") == ["lit", "dark", "dark"]
    before = times()
    build()
    assert times() == before

    (pump / "logs" / "new run.csv").write_text(MORE_WORN)
    build()
    assert lamps(out / "pump") == ["lit", "lit", "dark"]

    edit(pump / "logs" / "new run.csv", ",1", ",0")
    build()
    assert lamps(out / "pump") == ["lit", "dark", "dark"]

    before = times()
    build()
    assert times() == before

    edit(pump / "pump.toml", "bits =", "bitz =")
    for _ in range(2):
        assert "bitz" in build(succeeds=False)


def test_make_regenerates_when_the_spec_or_its_logs_change(tmp_path):
    need("make", "cc")
    copy, out = shutil.copytree(EMBED, tmp_path / "embed"), tmp_path / "out"

    def make(*goals, succeeds=True):
        return run("make", "-C", copy / "make", f"BUILD={out}", *goals, succeeds=succeeds)

    make()
    check_regeneration(copy / "pump", out, make)

    make("clean")
    assert not list(out.iterdir())


def test_cmake_regenerates_when_the_spec_or_its_logs_change(tmp_path):
    need("cmake", "make", "cc")
    copy, out = shutil.copytree(EMBED, tmp_path / "my pümp"), tmp_path / "my build"
    package = run("idiotlight", "cmake-dir").strip()
    configure = ("cmake", "-S", copy / "cmake", "-B", out, f"-Didiotlight_DIR={package}")

    assert "Generating pump_alarm" in run(*configure)
    assert "Generating pump_alarm" not in run(*configure)
    run("cmake", "--build", out)
    check_regeneration(copy / "pump", out, lambda **how: run("cmake", "--build", out, **how))


def test_cmake_passes_options_on_in_a_cross_build(tmp_path):
    need("cmake", "make", "cc", "arm-none-eabi-gcc")
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.16)
        set(CMAKE_SYSTEM_NAME Generic)
        set(CMAKE_C_COMPILER arm-none-eabi-gcc)
        set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
        project(cross C)
        find_package(idiotlight CONFIG REQUIRED)
        idiotlight_add_alarm(alarm SPEC "{EMBED.parent.as_posix()}/overheat.toml"
            AGENT SELF_TEST SET name=oven)
        add_library(firmware firmware.c)
        target_link_libraries(firmware PRIVATE alarm)
    """)
    (tmp_path / "firmware.c").write_text(
        '#include "oven_agent.h"\n#include "oven_self_test.h"\n'
        "bool power_up(void) { return oven_self_test(); }\n"
    )
    package = Path(idiotlight.__file__).parent / "cmake"
    run("cmake", "-S", tmp_path, "-B", tmp_path / "out", f"-Didiotlight_DIR={package}")
    run("cmake", "--build", tmp_path / "out")
    assert "T power_up" in run("arm-none-eabi-nm", tmp_path / "out" / "libfirmware.a")


def test_arduino_sketches_build_without_floats(tmp_path):
    need("arduino-builder", "avr-gcc", "avr-nm")
    if not Path("/usr/share/arduino/hardware/arduino/avr").is_dir():
        pytest.skip("not installed: arduino-core-avr")
    headers, cache = tmp_path / "headers", tmp_path / "cache"
    cache.mkdir()
    idiotlight.build(EMBED / "arduino" / "overheat.toml", headers, agent=True)
    for name, kept in (("lamp", "state"), ("agent", "agent")):
        sketch = shutil.copytree(EMBED / "arduino" / name, tmp_path / name)
        shutil.copytree(headers, sketch, dirs_exist_ok=True)
        out = tmp_path / f"{name}-build"
        out.mkdir()
        said = run(
            *("arduino-builder", "-compile", "-fqbn", "arduino:avr:uno", "-warnings", "all"),
            *("-hardware", "/usr/share/arduino/hardware", "-tools", "/usr/bin"),
            *("-hardware", "/usr/share/arduino-builder"),
            # Debian's core does not compile without this.
            *("-prefs", "compiler.cpp.extra_flags=-DDECIMAL_DIG=9"),
            *("-build-cache", cache, "-build-path", out, sketch / f"{name}.ino"),
        )
        warnings = [line for line in said.splitlines() if "warning:" in line]
        assert not [line for line in warnings if str(tmp_path) in line]
        symbols = run("avr-nm", "--demangle", out / f"{name}.ino.elf").split()
        assert kept in symbols
        assert not {"__addsf3", "__mulsf3", "__floatunsisf", "malloc"} & set(symbols)
        assert (out / f"{name}.ino.hex").stat().st_size
