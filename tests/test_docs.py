"""Runs the commands, and compiles the C, that the manual shows."""

import re
import shlex
import subprocess
import sys

import pytest

import idiotlight
from c_programs import STRICT
from problems import EXAMPLES, ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", ["README.md", "docs/tutorial.md", "docs/commands.md"])
def test_what_a_page_shows_works(page, tmp_path):
    (tmp_path / "examples").symlink_to(EXAMPLES)
    idiotlight.build(EXAMPLES / "overheat.toml", tmp_path / "build")
    blocks = re.findall(r"^```(\w+)\n(.*?)^```", (ROOT / page).read_text("utf-8"), re.M | re.S)
    assert blocks

    def run(*command, text=None):
        done = subprocess.run(command, cwd=tmp_path, input=text, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return " ".join(done.stdout.split())

    for language, text in blocks:
        if language == "toml":
            (tmp_path / text.split()[1]).write_text(text, "utf-8")
        elif language == "c":
            run("cc", "-std=c99", *STRICT, "-Ibuild", "-Iinclude", "-c", "-xc", "-", text=text)
        elif language == "python":
            run(sys.executable, "-c", text)
        elif language == "console":
            for command, *shown in map(str.splitlines, text.split("$ ")[1:]):
                printed = run(sys.executable, "-m", *shlex.split(command))
                assert all(line in printed for line in shown), printed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
