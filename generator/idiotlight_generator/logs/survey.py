"""What a log's columns hold, judged by a sample of its rows."""

from dataclasses import dataclass
from pathlib import Path

from .cells import SWITCH_WORDS, is_number, is_word
from .files import load
from .layout import sniff
from .times import find_clock
from .windows import interleaved

_SPARSEST = 10
"""A column of numbers has one in at least every so many rows."""


@dataclass(frozen=True)
class Offered:
    """A column that holds numbers, or words such as on and off."""

    column: str | int
    """Its name; or its position, if it has no name of its own."""
    heading: str
    unit: str
    """From the row below the header."""


@dataclass(frozen=True)
class Survey:
    columns: list[Offered]
    """Without the time. The one that was asked for comes first."""
    interleaved: int | None
    """If each row seems to be a window, of how many sensors."""


def survey(path: Path, first: str | int | None = None) -> Survey:
    layout = sniff(path, load(path), [first] if isinstance(first, str) else [])
    rows = [row for row in layout.sample if len(row) >= layout.width]
    asked = [] if first is None else [layout.field(first)]
    clock, names = find_clock(layout, None, asked), layout.names

    def readable(at: int) -> bool:
        cells = [row[at] for row in rows if at < len(row)]
        switching = sum(cell.lower() in SWITCH_WORDS for cell in cells)
        numbers, words = (
            sum(map(is_number, cells)) + switching,
            sum(map(is_word, cells)) - switching,
        )
        timed = clock and at in clock.fields
        return numbers > max(words, len(rows) // _SPARSEST) and not timed

    def offered(at: int) -> Offered:
        own = layout.name(at) and names.count(names[at]) == 1
        heading = layout.named.headings[at] if layout.named else ""
        return Offered(names[at] if own else at + 1, heading, "".join(layout.units[at : at + 1]))

    others = (at for at in range(layout.fields) if at not in asked and (not names or names[at]))
    return Survey([*map(offered, [*asked, *filter(readable, others)])], interleaved(layout))
