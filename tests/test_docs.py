"""Runs the commands, and compiles the C, that the manual shows."""

import re

import pytest

from manual import follow
from problems import EXAMPLES, ROOT

pytestmark = pytest.mark.slow

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize(
    "page",
    [
        "README.md",
        *(f"docs/{name}.md" for name in ("tutorial", "table", "commands", "rules", "recipes")),
    ],
)
def test_what_a_page_shows_works(page, tmp_path):
    (tmp_path / "examples").symlink_to(EXAMPLES)
    assert follow((ROOT / page).read_text("utf-8"), tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
