"""The Cortex-M0 examples on QEMU's emulated micro:bit, and `--on serial:PORT` against it."""

import itertools
import json
import os
import random
import select
import shutil
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

import idiotlight
from idiotlight import GoalError, cli
from idiotlight_sim.backends import board

pytestmark = pytest.mark.slow

tty = pytest.importorskip("tty", reason="needs a pty")

EXAMPLES = Path(__file__).parents[1] / "examples"
STATELESS = EXAMPLES / "overheat.toml"
STREAM = EXAMPLES / "embed" / "cortex-m" / "overheat.toml"
GPIO_OUT, GPIO_DIR, LAMP_PIN = 0x50000504, 0x50000514, 13
FRAME_END = b"\x7e"


@pytest.fixture(autouse=True)
def no_bootloader(monkeypatch):
    monkeypatch.setattr(board, "_BOOT", 0.05)


@pytest.fixture(scope="module")
def tools():
    needed = ("make", "arm-none-eabi-gcc", "qemu-system-arm")
    if missing := [tool for tool in needed if not shutil.which(tool)]:
        pytest.skip(f"not installed: {', '.join(missing)}")


def make(example, *arguments):
    # An outer `make test` must not pass its flags and variables on.
    env = {key: value for key, value in os.environ.items() if not key.startswith("MAKE")}
    env["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{env['PATH']}"
    command = ["make", "-C", EXAMPLES / "embed" / example, *arguments]
    done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "warning:" not in done.stderr


def until(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.01)


class Microbit:
    """An emulated board whose UART is the pty `port`."""

    def __init__(self, qemu):
        self._qemu, self._heard = qemu, b""
        self.ask("qmp_capabilities")
        (self.port,) = [
            device["filename"].removeprefix("pty:")
            for device in self.ask("query-chardev")
            if device["label"] == "serial0"
        ]
        # Held open throughout: QEMU takes up to a second to notice each new user of its pty.
        self.line = os.open(self.port, os.O_RDWR | os.O_NOCTTY)
        self.ask("cont")

    def ask(self, command, arguments=None):
        self._qemu.stdin.write(json.dumps({"execute": command, "arguments": arguments or {}}))
        self._qemu.stdin.flush()
        for line in self._qemu.stdout:
            message = json.loads(line) if line.startswith("{") else {}
            assert "error" not in message
            if "return" in message:
                return message["return"]
        raise AssertionError("QEMU has stopped")

    def reset(self):
        self.ask("system_reset")

    def word(self, address):
        said = self.ask("human-monitor-command", {"command-line": f"x /1wx {address:#x}"})
        return int(said.split()[-1], 16)

    def lit(self):
        return bool((self.word(GPIO_OUT) & self.word(GPIO_DIR)) >> LAMP_PIN & 1)

    def heard(self):
        while select.select([self.line], [], [], 0)[0]:
            self._heard += os.read(self.line, 4096)
        return self._heard.decode().splitlines()


@contextmanager
def emulated(image):
    command = "qemu-system-arm -M microbit -display none -serial pty -qmp stdio -S -kernel"
    with subprocess.Popen(
        [*command.split(), image], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as qemu:
        try:
            microbit = Microbit(qemu)
            yield microbit
            os.close(microbit.line)
        finally:
            qemu.kill()


def agent(spec, folder, alter=lambda: None):
    idiotlight.build(spec, folder, agent=True)
    alter()
    make("board", f"HEADERS={folder}", f"BUILD={folder}")
    return emulated(folder / "agent.elf")


def lower_threshold(folder):
    path = folder / "overheat_constants.h"
    text = path.read_text()
    (line,) = [
        x for x in text.splitlines() if x.startswith("#define OVERHEAT_TEMPERATURE_ALARM_CODE ")
    ]
    code = line.split()[2]
    path.write_text(text.replace(line, line.replace(code, f"({code} - 1U)")))


@pytest.fixture(scope="module")
def stream_board(tools, tmp_path_factory):
    with agent(STREAM, tmp_path_factory.mktemp("stream")) as microbit:
        yield microbit


@pytest.fixture
def command(monkeypatch, capsys):
    """Runs the command line in this process, and gives its exit status and its JSON."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["idiotlight", *map(str, arguments), "--json"])
        with pytest.raises(SystemExit) as stop:
            cli.main()
        return stop.value.code or 0, json.loads(capsys.readouterr().out)

    return run


@contextmanager
def relay(microbit, to_board=bytes, to_host=bytes):
    """A second pty. Each frame between it and the board passes through one of the functions."""
    near, far = os.openpty()
    tty.setraw(far)
    routes = {near: (to_board, microbit.line), microbit.line: (to_host, near)}
    pending, stop = dict.fromkeys(routes, b""), threading.Event()

    def carry():
        while not stop.is_set():
            for source in select.select(list(routes), [], [], 0.02)[0]:
                change, sink = routes[source]
                *frames, pending[source] = (pending[source] + os.read(source, 4096)).split(
                    FRAME_END
                )
                for frame in filter(None, frames):
                    os.write(sink, change(FRAME_END + frame + FRAME_END))

    thread = threading.Thread(target=carry)
    thread.start()
    try:
        yield f"serial:{os.ttyname(far)}"
    finally:
        stop.set()
        thread.join()
        os.close(near)
        os.close(far)


def trace(on, folder):
    """Every answer to a signal on which one step lost or repeated would move an onset."""
    temperatures = np.tile([60.0] * 2 + [90.0] * 4 + [60.0] * 2 + [90.0] * 7 + [78.0] * 5, 5)
    result = idiotlight.replay(STREAM, temperatures[:, None], on=on, csv=folder / "trace.csv")
    assert result.onsets == 5
    return (folder / "trace.csv").read_text()


@pytest.fixture(scope="module")
def host_trace(tmp_path_factory):
    return trace("host", tmp_path_factory.mktemp("host"))


def test_sensor_lights_its_lamp_on_an_injected_fault(tools, tmp_path):
    make("cortex-m", f"BUILD={tmp_path}")
    with emulated(tmp_path / "sensor.elf") as microbit:
        until(lambda: microbit.heard() == ["self-test passed", "ok"])
        assert microbit.lit(), "the lamp test"
        until(lambda: not microbit.lit())
        for _ in range(20):
            time.sleep(0.01)
            assert not microbit.lit()
        assert microbit.heard() == ["self-test passed", "ok"]

        os.write(microbit.line, b"f")
        until(lambda: microbit.heard()[-1] == "alarm")
        assert microbit.lit()

        os.write(microbit.line, b"h")
        until(lambda: microbit.heard()[-1] == "ok")
        assert not microbit.lit()

        os.write(microbit.line, b"o")
        until(lambda: microbit.heard()[-1] == "sensor fault")
        until(microbit.lit)
        until(lambda: not microbit.lit())

    lower_threshold(tmp_path)
    (tmp_path / "overheat.d").touch()
    make("cortex-m", f"BUILD={tmp_path}")
    with emulated(tmp_path / "sensor.elf") as microbit:
        until(lambda: microbit.heard() == ["self-test failed"])
        assert microbit.lit()


def test_verify_passes_on_a_stateless_board(tools, tmp_path, command):
    make("board", f"SPEC={STATELESS}", f"BUILD={tmp_path}")
    with emulated(tmp_path / "agent.elf") as microbit:
        status, result = command("verify", STATELESS, "--on", f"serial:{microbit.port}")
    assert (status, result["passed"]) == (0, True)
    assert result["identical"] > 1000


def test_verify_passes_on_a_stream_board(stream_board, command):
    status, result = command("verify", STREAM, "--on", f"serial:{stream_board.port}")
    assert (status, result["passed"]) == (0, True)
    assert result["identical"] > 2000


def test_replay_of_public_logs_gives_the_hosts_counts(tools, shared_data, tmp_path, command):
    spec = shared_data.parent / "specs" / "occupancy.toml"
    logs = [shared_data / "occupancy" / name for name in ("datatest.txt", "datatest2.txt")]
    with agent(spec, tmp_path) as microbit:
        status, result = command("replay", spec, *logs, "--on", f"serial:{microbit.port}")
    assert (status, result["samples"]) == (0, 2665 + 9752)
    assert result == command("replay", spec, *logs)[1]


def test_firmware_from_another_spec_is_refused(stream_board, command):
    status, result = command("verify", STATELESS, "--on", f"serial:{stream_board.port}")
    assert status == 1
    assert "built from another spec" in result["error"]


def test_a_threshold_altered_by_one_code_fails_verify(tools, tmp_path, command):
    with agent(STATELESS, tmp_path, lambda: lower_threshold(tmp_path)) as microbit:
        status, result = command("verify", STATELESS, "--on", f"serial:{microbit.port}")
    assert (status, result["passed"]) == (1, False)
    assert "but the host gives" in result["failure"]


def test_noise_on_the_line_ends_in_the_hosts_answers(stream_board, host_trace, tmp_path):
    rng, done = random.Random(0), []

    def noisy(way):
        frames, kinds = itertools.count(), itertools.cycle(("corrupt", "drop", "insert"))

        def change(frame):
            if next(frames) % 20:
                return frame
            kind, at = next(kinds), rng.randrange(1, len(frame) - 1)
            done.append((way, kind))
            instead = {
                "corrupt": [frame[at] ^ (1 << rng.randrange(8))],
                "drop": [],
                "insert": [rng.randrange(256), frame[at]],
            }
            return frame[:at] + bytes(instead[kind]) + frame[at + 1 :]

        return change

    with relay(stream_board, noisy("request"), noisy("reply")) as on:
        assert trace(on, tmp_path) == host_trace
    assert len(set(done)) == 6


def resetting(microbit, when):
    """Resets the board before those requests whose number satisfies `when`, and lists them."""
    seen, resets = set(), []

    def change(frame):
        if frame not in seen:
            seen.add(frame)
            if when(len(seen)):
                microbit.reset()
                resets.append(len(seen))
        return frame

    return change, resets


def test_a_reset_mid_run_recovers_the_state(stream_board, host_trace, tmp_path):
    # By then the alarm is held on by hysteresis alone, which a fresh state would not give.
    change, resets = resetting(stream_board, lambda request: request == 39)
    with relay(stream_board, change) as on:
        assert trace(on, tmp_path) == host_trace
    assert resets == [39]


def test_endless_resets_end_in_an_error(stream_board, tmp_path):
    change, _ = resetting(stream_board, lambda request: request % 10 == 0)
    with relay(stream_board, change) as on, pytest.raises(GoalError, match="keeps resetting"):
        trace(on, tmp_path)


@pytest.mark.parametrize("replies", [0, 20])
def test_a_silent_line_ends_in_an_error(stream_board, tmp_path, monkeypatch, replies):
    monkeypatch.setattr(board, "_PATIENCE", 0.3)
    count = itertools.count()
    with (
        relay(stream_board, to_host=lambda frame: frame * (next(count) < replies)) as on,
        pytest.raises(GoalError, match=f"no sound reply .* on {on.removeprefix('serial:')}"),
    ):
        trace(on, tmp_path)


def test_a_missing_port_is_bad_input(tmp_path, command):
    status, result = command("verify", STATELESS, "--on", f"serial:{tmp_path / 'ttyUSB0'}")
    assert status == 2
    assert f"cannot open the serial port {tmp_path / 'ttyUSB0'}" in result["error"]


def test_a_rule_set_is_saved_and_restored_on_the_board_as_on_the_host(tools, tmp_path):
    with agent(EXAMPLES / "fridge.toml", tmp_path) as microbit:
        check = idiotlight.verify(EXAMPLES / "fridge.toml", on=f"serial:{microbit.port}")
    assert check.passed and check.identical > 1500
