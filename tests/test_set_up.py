"""Machines on which the tool once could not start, or could not compile."""

import platform
import sys
from importlib.machinery import ModuleSpec

import pytest

from idiotlight import InputError
from idiotlight.cli import main
from idiotlight_sim.backends import toolchain


def test_a_python_that_cannot_open_its_own_program_starts(monkeypatch, capsys):
    def unreadable(*_):
        raise OSError(22, "Invalid argument", sys.executable)

    monkeypatch.setattr(platform, "libc_ver", unreadable)
    monkeypatch.setattr(sys, "argv", ["idiotlight", "cmake-dir"])
    with pytest.raises(SystemExit) as stop:
        main()
    assert stop.value.code == 0 and "cmake" in capsys.readouterr().out


def test_a_missing_argument_is_a_usage_error(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["idiotlight", "solve"])
    with pytest.raises(SystemExit) as stop:
        main()
    assert stop.value.code == 2 and "SPEC" in capsys.readouterr().err


@pytest.fixture
def stub_cc(tmp_path, monkeypatch):
    (tmp_path / "cc").write_text("#!/bin/sh\necho 'no developer tools were found' >&2\nexit 1\n")
    (tmp_path / "cc").chmod(0o755)
    monkeypatch.delenv("CC", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))


def test_zig_wins_over_a_cc_that_is_only_a_stub(stub_cc, tmp_path, monkeypatch):
    zig = ModuleSpec("ziglang", None, origin=str(tmp_path / "__init__.py"))
    monkeypatch.setattr(toolchain, "find_spec", lambda _: zig)
    assert toolchain.host_compiler() == [str(tmp_path / "zig"), "cc"]


def test_a_stub_alone_is_named_as_the_cause(stub_cc, monkeypatch):
    monkeypatch.setattr(toolchain, "find_spec", lambda _: None)
    with pytest.raises(InputError, match=r"cc does not run; run pip install ziglang"):
        toolchain.host_compiler()
