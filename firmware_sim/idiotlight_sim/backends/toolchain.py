"""Runs C compilers, and words their failures."""

import atexit
import os
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

from idiotlight_generator.common.errors import InputError


@cache
def _scratch() -> Path:
    folder = tempfile.mkdtemp(prefix="idiotlight-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)


def workspace(files: Mapping[str, str]) -> Path:
    """A new folder with these files. Rebuilding a library that is loaded would run the old code."""
    try:
        folder = Path(tempfile.mkdtemp(dir=_scratch()))
        for name, text in files.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text(text, encoding="utf-8")
    except OSError as error:
        raise InputError(
            f"cannot write temporary files: {error.strerror}; free some room, or set TMPDIR"
        ) from None
    return folder


def host_compiler() -> list[str]:
    try:
        command = shlex.split(os.environ.get("CC") or "cc")
    except ValueError as error:
        raise InputError(f"CC is not a command line: {error}") from None
    if not command or not shutil.which(command[0]):
        raise InputError(
            f"no C compiler: {' '.join(command)} was not found; install one "
            "(apt install gcc, or xcode-select --install) or name it in CC"
        )
    return [os.path.abspath(shutil.which(command[0]) or ""), *command[1:]]


def run_compiler(command: Sequence[str], folder: Path, remedy: str = "") -> None:
    try:
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    except OSError as error:
        raise InputError(f"cannot run {command[0]}: {error.strerror}{remedy}") from None
    if done.returncode or not (folder / command[command.index("-o") + 1]).exists():
        lines = done.stderr.splitlines()
        cause = next(
            (line for line in lines if "error" in line), lines[0] if lines else "no output"
        )
        raise InputError(f"the C compiler {Path(command[0]).name} failed: {cause.strip()}{remedy}")
