"""The tool among awkward files, terminals, compilers and boards."""

import os
import re
import resource
import select
import subprocess
import sys
import threading
import time
from itertools import pairwise
from pathlib import PureWindowsPath

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import signal, stats

import idiotlight
from c_programs import need
from idiotlight import InputError
from idiotlight.commands.building import for_make
from idiotlight_generator.common.text import decoded
from idiotlight_generator.logs import read_log
from idiotlight_generator.solve.runner import Ranks
from idiotlight_generator.spec import load_spec
from idiotlight_generator.theory.intervals import share_interval
from idiotlight_sim.backends import board
from idiotlight_sim.backends.toolchain import host_compiler, split_command
from problems import EXAMPLES, ROOT, alarm_of, lone

pytestmark = pytest.mark.slow

OVERHEAT = (EXAMPLES / "overheat.toml").read_text("utf-8")


@pytest.mark.parametrize("name", ["crash", "refused-build-1", "refused-build-2"])
def test_a_spec_that_once_failed_builds(name, tmp_path):
    assert idiotlight.build(ROOT / "tests" / "faults" / f"{name}.toml", tmp_path).verified.passed


def test_no_harness_takes_an_index_from_nan():
    compiled = alarm_of(lone(stream={"sample_rate": 1, "filter": "cusum"})).compiled
    for ends in ((np.nan, np.nan), (0, 1e-300), (-np.inf, np.inf)):
        with np.errstate(all="ignore"):
            _, samples = next(compiled.split(0.5, Ranks(np.full((4, 4), np.nan), ends, ends)))
        assert samples > 0


@pytest.mark.parametrize("blocks", [2, 3, 20])
@pytest.mark.parametrize(("rho", "spread"), [(0, 0), (0.9, 0), (0.5, 0.5), (0, 1.5)])
def test_the_interval_covers_the_true_rate_with_few_blocks(blocks, rho, spread):
    """Each block is an event, whose severity varies by `spread`."""
    rng, covered = np.random.default_rng(0), 0
    true = stats.norm.cdf(-1.5 / np.hypot(1, spread))
    for _ in range(400):
        noise = signal.lfilter([(1 - rho**2) ** 0.5], [1, -rho], rng.normal(size=(blocks, 250)))[
            :, 50:
        ]
        missed = (noise + rng.normal(1.5, spread, (blocks, 1)) < 0).sum(axis=1)
        low, high = share_interval(missed * 1.0, np.full(blocks, 200.0), rho, 0.05)
        covered += low <= true <= high
    assert covered / 400 >= 0.93


def test_one_more_miss_moves_the_interval_only_a_little():
    highs = [
        share_interval(np.array([n, 0.0, 0]), np.full(3, 200.0), 0.5, 0.05)[1] for n in range(4)
    ]
    assert all(1 <= later / earlier < 1.3 for earlier, later in pairwise(highs))


@pytest.mark.parametrize("unit", ["ΔP", "Ω", "µm", "°C"])
def test_a_unit_in_utf8_stays_itself(unit, tmp_path):
    (tmp_path / "a.toml").write_text(OVERHEAT.replace("°C", unit), "utf-8")
    assert load_spec(tmp_path / "a.toml").sensor[0].unit == unit


@given(
    st.text(st.characters(codec="utf-8", exclude_characters="\ufeff"), min_size=2),
    st.integers(0, 3),
)
@settings(max_examples=100)
def test_utf8_cut_at_either_end_keeps_every_whole_character(text, cut):
    data, first, last = text.encode(), len(text[0].encode()), len(text[-1].encode())
    assert decoded(data[: len(data) - min(cut, last)]) == (text[:-1] if cut else text)
    assert decoded(data[min(cut, first) :]).endswith(text[1:])


@pytest.mark.parametrize("text", ["ΔP,note\n1,a\n2,°".encode()[:-1], "x^2,ΔP\n5,1\n6,2\n".encode()])
def test_a_log_that_is_cut_or_starts_like_a_zip_is_read(text, tmp_path):
    (tmp_path / "log.csv").write_bytes(text)
    assert read_log(tmp_path / "log.csv", ["ΔP"]).values[0].tolist() == [1, 2]


def test_a_bootloader_that_noise_keeps_awake_gets_its_silence(monkeypatch):
    """A Mega leaves its bootloader only after about a second of quiet."""
    near, far = os.openpty()
    heard = []

    def listen():
        while select.select([near], [], [], 3)[0] and len(heard) < 1:
            heard.append(time.monotonic())

    monkeypatch.setattr(board, "_PATIENCE", 0.2)
    interface, thread = alarm_of(lone()).compiled.interface, threading.Thread(target=listen)
    opened = time.monotonic()
    thread.start()
    with pytest.raises(idiotlight.GoalError, match="no sound reply"):
        board.BoardFirmware(os.ttyname(far), interface)
    thread.join()
    assert heard[0] - opened > 1.5 and os.read(near, 4096).count(b"\x7e") == 2
    os.close(near), os.close(far)


@pytest.mark.parametrize("character", "=;")
def test_a_path_that_make_cannot_follow_is_refused(character, tmp_path):
    with pytest.raises(InputError, match=f"make cannot follow .*'{character}'"):
        idiotlight.build(
            EXAMPLES / "overheat.toml", tmp_path / f"a{character}b", depfile=tmp_path / "a.d"
        )
    assert not list(tmp_path.iterdir())


def solve(tmp_path, env=(), **how):
    (tmp_path / "a.toml").write_text(OVERHEAT.replace("°C", "Ω"), "utf-8")
    command = [sys.executable, "-m", "idiotlight", "solve", tmp_path / "a.toml"]
    how = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | how
    return subprocess.run(command, env=os.environ | dict(env), **how)


@pytest.mark.parametrize(
    "env",
    [
        {"PYTHONIOENCODING": "ascii"},
        {"PYTHONIOENCODING": "cp1252"},
        {"CC": "cc -fvisibility=hidden"},
    ],
)
def test_an_odd_terminal_or_compiler_works(env, tmp_path):
    done = solve(tmp_path, env)
    assert (done.returncode, done.stderr) == (0, b"") and b"3037" in done.stdout


def test_a_full_disk_gets_one_line(tmp_path):
    def no_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    with open("/dev/full", "wb") as full:
        runs = [
            solve(tmp_path, stdout=full),
            solve(tmp_path, {"TMPDIR": str(tmp_path)}, preexec_fn=no_room),
        ]
    for done in runs:
        assert (done.returncode, done.stderr.count(b"\n")) == (
            2,
            1,
        ) and b"cannot write" in done.stderr


def test_worker_processes_run_as_the_manual_says(tmp_path):
    assert '"spawn"' in (ROOT / "docs" / "commands.md").read_text("utf-8")
    (tmp_path / "pool.py").write_text(f"""
import multiprocessing, idiotlight
SPEC = {str(EXAMPLES / "embed" / "pump" / "pump.toml")!r}
def cost(spec):
    return idiotlight.solve(spec).shipped.cost
if __name__ == "__main__":
    own = cost(SPEC)
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.map(cost, [SPEC]) == [own]
""")
    subprocess.run([sys.executable, tmp_path / "pool.py"], check=True, timeout=60)


def test_the_unicorn_that_is_required_needs_no_pkg_resources():
    least = re.search(r'"unicorn>=([\d.]+)', (ROOT / "pyproject.toml").read_text("utf-8"))[1]
    assert list(map(int, least.split("."))) >= [2, 1, 3]


def test_windows_paths_keep_their_backslashes_and_their_drive():
    line = r'"C:\Program Files\LLVM\bin\clang.exe" -m64'
    assert split_command(line, windows=True) == [r"C:\Program Files\LLVM\bin\clang.exe", "-m64"]
    assert split_command(r"C:\msys64\bin\gcc.exe", windows=True) == [r"C:\msys64\bin\gcc.exe"]
    assert for_make(PureWindowsPath(r"C:\my logs\a.csv")) == r"C:/my\ logs/a.csv"


def test_headers_are_not_stale_after_a_checkout_with_crlf(tmp_path):
    for path in idiotlight.build(EXAMPLES / "overheat.toml", tmp_path).files:
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert idiotlight.build(EXAMPLES / "overheat.toml", tmp_path, check=True).changed == []


def test_without_cc_another_compiler_is_found_and_gives_the_same_headers(tmp_path, monkeypatch):
    need("clang")
    (tmp_path / "clang").write_text(f'#!/bin/sh\nPATH="{os.environ["PATH"]}" exec clang "$@"\n')
    (tmp_path / "clang").chmod(0o755)
    monkeypatch.delenv("CC", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert host_compiler() == [str(tmp_path / "clang")]
    assert (
        idiotlight.build(EXAMPLES / "bearing.toml", ROOT / "tests/golden", check=True).changed == []
    )
