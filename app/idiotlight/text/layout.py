"""Tables and headed paragraphs as lines of plain text, for a terminal and a C comment alike."""

import textwrap
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from .cells import TextTable

WIDTH = 100
_GAP = "  "


def _wrapped(text: str, width: int) -> list[str]:
    return textwrap.wrap(text, width, break_on_hyphens=False, break_long_words=False) or [""]


def table_lines(table: TextTable, width: int = WIDTH) -> Iterator[str]:
    """The widest columns are wrapped until all fit."""
    rows = [table.columns, *table.rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    while sum(widths) + len(_GAP) * (len(widths) - 1) > width:
        widths[widths.index(max(widths))] -= 1
    for row in rows:
        cells = map(_wrapped, row, widths, strict=True)
        for line in zip_longest(*cells, fillvalue=""):
            yield _GAP.join(map(str.ljust, line, widths, strict=True)).rstrip()


def paragraph_lines(parts: Sequence[tuple[str, str]], width: int = WIDTH) -> Iterator[str]:
    """A heading that repeats is written once."""
    indent, before = max((len(heading) for heading, _ in parts), default=0) + len(_GAP), None
    for heading, text in parts:
        lines = _wrapped(text, width - indent)
        headings = [heading if heading != before else ""] + [""] * len(lines)
        yield from (own.ljust(indent) + line for own, line in zip(headings, lines, strict=False))
        before = heading


def laid_out(parts: Sequence[tuple[str, str]]) -> str:
    return "\n".join(paragraph_lines(parts))


def sheet_lines(
    opening: str, tables: Sequence[TextTable], parts: Sequence[tuple[str, str]], width: int = WIDTH
) -> Iterator[str]:
    """With a blank line after the opening, and after each table."""
    if opening:
        yield from (*_wrapped(opening, width), "")
    for table in tables:
        yield from (*table_lines(table, width), "")
    yield from paragraph_lines(parts, width)
