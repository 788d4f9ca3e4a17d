"""Runs C compilers, and words their failures."""

import atexit
import os
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from idiotlight_generator.common.errors import InputError

WINDOWS = os.name == "nt"
_USUAL = ("cc", "gcc", "clang")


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
            (folder / name).write_text(text, encoding="utf-8", newline="")
    except OSError as error:
        raise InputError(
            f"cannot write temporary files: {error.strerror}; free some room, or set TMPDIR"
        ) from None
    return folder


def split_command(text: str, windows: bool = WINDOWS) -> list[str]:
    """On Windows, a backslash is part of a path. A path with spaces needs no quotes."""
    if shutil.which(text):
        return [text]
    return shlex.split(text.replace("\\", "\\\\") if windows else text)


@cache
def _answers(compiler: str) -> bool:
    """Without its developer tools, macOS has a `cc` that only offers to install them."""
    try:
        return subprocess.run([compiler, "--version"], capture_output=True).returncode == 0
    except OSError:
        return False


def host_compiler() -> list[str]:
    """That of CC; or else the first usual one on PATH that works; or else Zig's, from its wheel."""
    if named := os.environ.get("CC", "").strip():
        try:
            first, *flags = split_command(named)
        except ValueError as error:
            raise InputError(f"CC is not a command line: {error}") from None
        if not (found := shutil.which(first)):
            raise InputError(
                f"no C compiler: CC names {named}, which was not found; correct or unset it"
            )
        return [os.path.abspath(found), *flags]
    on_path = [os.path.abspath(path) for path in map(shutil.which, _USUAL) if path]
    if found := next(filter(_answers, on_path), None):
        return [found]
    if (zig := find_spec("ziglang")) and zig.origin:
        return [str(Path(zig.origin).with_name("zig.exe" if WINDOWS else "zig")), "cc"]
    cause = f"{on_path[0]} does not run" if on_path else "none of cc, gcc and clang is on PATH"
    raise InputError(
        f"no C compiler: {cause}; run pip install ziglang, or install "
        "one (apt install gcc, xcode-select --install, or MSYS2's gcc) or name it in CC"
    )


def shared_library(
    sources: Sequence[str], folder: Path, flags: Sequence[str], remedy: str = ""
) -> Path:
    """Fused multiply-adds are off, so that every compiler simulates the same noise."""
    name, own = ("harness.dll", []) if WINDOWS else ("harness.so", ["-fPIC"])
    options = ["-std=c99", "-O1", "-pipe", "-ffp-contract=off", "-shared", *own]
    run_compiler([*host_compiler(), *options, *sources, "-o", name, *flags], folder, remedy)
    return folder / name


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
