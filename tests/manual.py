"""Does what a page of the manual shows: writes its specs, compiles its C, runs the rest."""

import re
import shlex
import subprocess
import sys

import idiotlight
from c_programs import STRICT


def follow(page, folder, check_output=True):
    """`folder` has the examples. Returns how many blocks there were."""
    idiotlight.build(folder / "examples" / "overheat.toml", folder / "build")
    blocks = re.findall(r"^```(\w+)\n(.*?)^```", page, re.M | re.S)

    def run(*command, text=None):
        done = subprocess.run(command, cwd=folder, input=text, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return " ".join(done.stdout.split())

    for language, text in blocks:
        if language == "toml":
            (folder / text.split()[1]).write_text(text, "utf-8")
        elif language == "c":
            run("cc", "-std=c99", *STRICT, "-Ibuild", "-Iinclude", "-c", "-xc", "-", text=text)
        elif language == "python":
            run(sys.executable, "-c", text)
        elif language == "console":
            for command, *shown in map(str.splitlines, text.split("$ ")[1:]):
                printed = run(sys.executable, "-m", *shlex.split(command))
                assert not check_output or all(
                    " ".join(line.split()) in printed for line in shown
                ), printed
    return len(blocks)
