"""Working out from a log's first lines how it is laid out."""

import difflib
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..common.errors import InputError
from .cells import is_data, is_number, is_numeric, is_value, is_word
from .files import HEAD_BYTES, lines_across
from .pairs import PAIR, Named, find_pairs, mostly_pairs
from .records import find_records

HEAD_LINES = 300
_PROBES = 200
"""Lines from all over a long file, since a console's readings may follow pages of other output."""
_WRAPPED = 40
"""The most lines that a header is wrapped over. A quote that stays open longer is a stray."""
PADDING = " \r\0\x1a\ufeff"
STAMP = r"^\d\d:\d\d:\d\d[.,]\d{3} ->"  # added by the Arduino serial monitor
_COUNTER = r"(?i)(?:[tin#]|no|id|index|row|record|samples?|time\w*|ms|millis|sec\w*)(?![a-z])"
_NOTE = (
    r"\s*[^\w\s.-].*| (?:in )?(?:deg ?)?(?:[cfk%]|[mkuh]?(?:[vawgs]|pa|bar|hz|m)|UNITS)".replace(
        "UNITS", "pct|percent|rpm|psi|ppm|lx|lux|ohms?|raw|avg|mean"
    )
)
"""What may follow a column's name: anything in brackets or after a comma, or a common unit."""
WIDE_SPACES, SPACES = r"\s{2,}", r"\s+"
_SEPARATORS = ("\t", ";", ",", "|", SPACES, WIDE_SPACES)  # the earlier wins a tie
_NEARLY = 0.8  # tabs are meant if they find this share of the digits that any white space does
ONE_COLUMN = "\x1f"  # a separator that no log holds


@dataclass(frozen=True)
class Layout:
    path: Path
    separator: str | None  # None where each value has its name: in pairs, or JSON
    names: list[str]  # by field; empty without a header
    width: int  # a data row with fewer fields is cut off
    preamble: list[str]  # the lines above the data
    sample: list[list[str]]  # the first data rows
    stamped: bool
    lines: list[str]  # the first lines as they are; with no separator, those of the sample
    lost: int = 0  # rows of numbers above the header
    units: Sequence[str] = ()  # by field, from the row below the header
    named: Named | None = None  # with no separator: how to find each field in a line

    @property
    def fields(self) -> int:
        return max(self.width, len(self.names))

    @property
    def capture(self) -> bool:
        """Whether this is serial output, which starts and stops anywhere in a line."""
        return self.stamped or self.separator is None or not self.names

    def name(self, field: int) -> str:
        """Empty if it has none."""
        return self.names[field] if field < len(self.names) else ""

    def title(self, field: int) -> str:
        if field < 0:
            return "the start of the line"
        return f"column {self.name(field) or field + 1!r}"

    def has(self, column: str | int) -> bool:
        if isinstance(column, int):
            return 1 <= column <= self.fields
        return bool(self._matches(column))

    def _matches(self, column: str) -> list[int]:
        """A pair's name may be given with its heading, or without the words before it."""
        found = _matches(column, self.names)
        if found or not self.named:
            return found
        ends = (f" {plain(column)}", f".{plain(column)}")
        headed = map(" ".join, zip(self.named.headings, self.names, strict=True))
        return [i for i, name in enumerate(self.names) if plain(name).endswith(ends)] or _matches(
            column, list(headed)
        )

    def field(self, column: str | int) -> int:
        """The 0-based field of a name or a 1-based position."""
        if isinstance(column, int):
            if self.has(column):
                return column - 1
            raise InputError(
                f"{self.path}: there is no column {column}; give a position from 1 to {self.fields}"
            )
        if not self.names:
            raise InputError(
                f"{self.path}: there is no header to find column {column!r} in; "
                f"add one, or give the column's position, from 1 to {self.fields}"
            )
        found = self._matches(column)
        if len(found) == 1:
            return found[0]
        if found:
            which = " and ".join(f"{i + 1} ({self.names[i]!r})" for i in found)
            raise InputError(
                f"{self.path}: {column!r} could be column {which}; "
                "give the full name or the position, or rename one"
            )
        names = {plain(name): name for name in self.names if name}
        nearest = difflib.get_close_matches(plain(column), names, n=5, cutoff=0)
        raise InputError(
            f"{self.path}: there is no column {column!r}; the nearest are "
            f"{', '.join(repr(names[name]) for name in nearest)}. Correct the name or the header"
        )


def plain(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split())


def _matches(wanted: str, names: Sequence[str]) -> list[int]:
    """The fields with this name; failing that in another case; failing that with a note."""
    key, known = plain(wanted), list(enumerate(map(plain, names)))
    return (
        [i for i, name in enumerate(names) if name == wanted.strip()]
        or [i for i, name in known if name == key]
        or [i for i, name in known if re.fullmatch(f"{re.escape(key)}(?:{_NOTE})", name)]
    )


def field_pattern(separator: str) -> tuple[str, str]:
    """A pattern for a field (group 1 if quoted, else 2), and the ending that a line needs."""
    quoted = '"((?:[^"]|"")*)"'
    if len(separator) > 1:
        return f"(?s)(?:{quoted}|(.+?)){separator}", "  "
    return f"(?: *{quoted} *|([^{separator}]*))[{separator}]", separator


def split(line: str, separator: str) -> list[str]:
    pattern, ending = field_pattern(separator)
    found = re.findall(pattern, (line.strip() if len(separator) > 1 else line) + ending)
    return [(quoted.replace('""', '"') or bare).strip() for quoted, bare in found]


def tidy(line: str) -> str:
    return re.sub(STAMP, "", line.strip(PADDING)).strip(PADDING)


def sniff(path: Path, data: bytes, wanted: Sequence[str]) -> Layout:
    """The layout; the `wanted` names help to tell the header from titles and units."""
    if not data or data.isspace():
        raise InputError(f"{path}: is empty, with no numbers to read; leave it out")
    raw = data[:HEAD_BYTES].decode(errors="replace").split("\n")
    longer = len(raw) > HEAD_LINES or len(data) > HEAD_BYTES
    raw = raw[:HEAD_LINES]
    stamped = any(re.match(STAMP, line) for line in raw)
    across = lines_across(data, _PROBES) if longer else raw

    def by_name(lines: list[str], json: bool) -> Layout | None:
        if not (found := (find_records if json else find_pairs)(list(map(tidy, lines)))):
            return None
        kept = [lines[i] for i in found.rows]
        return Layout(path, None, found.names, 0, [], found.sample, stamped, kept, named=found)

    def as_pairs() -> Layout | None:
        return by_name(lines_across(data, _PROBES, PAIR) if longer else raw, json=False)

    named = by_name([*raw, *across] if longer else raw, json=True)
    if not named and re.match(rb'\s*(?:\[\s*)?\{\s*"', data):
        raise InputError(f"{path}: is one JSON document; save it as JSON Lines, an object a line")
    if not named and mostly_pairs(list(map(tidy, across))):
        named = as_pairs()
    try:
        table = _table(path, raw, wanted, stamped)
    except InputError:
        if named := named or as_pairs():
            return named
        raise
    lacks = not all(map(table.has, wanted))
    if named:  # unless it is only a table's column of notes that holds the pairs
        return table if not lacks and _fills(table, across) else named
    # Among other chatter, a console's pairs may be few, and the chatter may hold numbers.
    chatter = table.separator in (SPACES, WIDE_SPACES, ONE_COLUMN) and not wanted and _wordy(table)
    pairs = as_pairs() if lacks or chatter else None
    return pairs if pairs and (chatter or all(map(pairs.has, wanted))) else table


def _fills(table: Layout, lines: list[str]) -> bool:
    """Whether most lines are rows of numbers under its header."""
    separator = table.separator
    if not separator or len(separator) > 1 or len(table.names) < 2:
        return False
    rows = (split(tidy(line), separator) for line in lines)
    return 2 * sum(len(row) >= table.width and any(map(is_number, row)) for row in rows) > len(
        lines
    )


def _wordy(table: Layout) -> bool:
    cells = [cell for line in table.lines[len(table.preamble) :] for cell in line.split()]
    return 2 * sum(map(is_word, cells)) > len(cells)


def _unwrapped(lines: list[str]) -> list[str]:
    """A row with line breaks inside quotes stands whole on its first line, above blank ones."""
    lines = list(lines)
    for i, line in enumerate(lines):
        if line.count('"') % 2 and re.search(r'(?:^|[,;\t|])"[^"]*$', line):
            for end in range(i + 1, min(i + _WRAPPED, len(lines))):
                if (whole := " ".join(lines[i : end + 1])).count('"') % 2 == 0:
                    lines[i : end + 1] = [whole] + [""] * (end - i)
                    break
    return lines


def _table(path: Path, raw: list[str], wanted: Sequence[str], stamped: bool) -> Layout:
    tidied = [tidy(line) for line in raw]
    lines = _unwrapped(tidied)
    separator = _separator(lines, wanted)
    rows = [split(line, separator) for line in lines]
    numeric = [i for i, row in enumerate(rows) if any(map(is_numeric, row))]
    if not numeric:
        raise InputError(
            f"{path}: there are no numbers in its first {HEAD_LINES} lines; a log has one row a "
            "line, of plain numbers set apart by commas, semicolons, tabs or spaces"
        )
    header = _header(rows, numeric, wanted)
    if header is None:
        sample = [rows[i] for i in numeric]
        return Layout(
            path, separator, [], _usual(sample), tidied[: numeric[0]], sample, stamped, raw
        )

    below = [i for i in numeric if i > header]
    sample = [rows[i] for i in below]
    start = header + 1
    while start < below[0] and _is_units(rows[start], sample):
        start += 1
    # numpy and gnuplot write the header as a comment.
    names = split(re.sub(r"^#\s*(?=[\w\"])", "", lines[header]), separator)
    while len(names) > 1 and not names[-1]:
        names.pop()
    width = _usual(sample)
    body = [lines[i] for i in below if len(rows[i]) == width]
    if width == len(rows[header]) + 1 and _has_index(body, separator, names):
        names.insert(0, "")
    elif width == len(rows[header]) and width > len(names):
        names += [""] * (width - len(names))
    elif len(separator) > 1 and width < len(names):
        raise InputError(
            f"{path}, line {header + 1}: {len(names)} names stand over {width} fields; "
            "quote names that hold spaces, or save the log with commas"
        )
    elif width > len(rows[header]) + 1:
        raise InputError(too_many_fields(path, below[0] + 1, len(names)))
    lost = sum(all(map(is_data, filter(None, rows[i]))) for i in numeric if i < header)
    width = min(width, len(names))
    units = next((row for row in rows[header + 1 : start] if len(row) >= width), [])
    return Layout(path, separator, names, width, tidied[:start], sample, stamped, raw, lost, units)


def too_many_fields(path: Path, line: int, fields: int) -> str:
    return (
        f"{path}, line {line}: there are more fields than the header's {fields}, as decimal commas "
        "without quotes would give; write numbers with a decimal point and no thousands separator, "
        "quote cells that hold the separator, and name every column"
    )


def _separator(lines: list[str], wanted: Sequence[str]) -> str:
    """The one that leaves the most digits in cells that are values, and the names whole."""

    def merit(separator: str) -> tuple[int, int, int]:
        rows = [split(line, separator) for line in lines]
        wide = [row for row in rows if len(row) > 1]
        body = [row for row in wide if any(map(is_numeric, row))]
        width = _usual(body[len(body) // 2 :]) if body else 0
        # Spaces also cut numbers out of titles and notes, so only rows like most others count.
        like = (row for row in body if len(row) == width and 2 * sum(map(is_word, row)) <= width)
        cells = (cell for row in (like if len(separator) > 1 else wide) for cell in row)
        digits = sum(sum(map(str.isdigit, cell)) for cell in cells if is_value(cell))
        heads = (row for row in wide if not any(map(is_data, row)))
        fitting = [row for row in heads if len(row) == _usual(wide[-9:])]
        named = max((_named(row, wanted) for row in fitting), default=0) if digits else 0
        return named, digits, len(fitting)

    merits = {separator: merit(separator) for separator in _SEPARATORS}
    best = max(merits, key=merits.__getitem__)
    named, digits, headed = merits[best]
    alone = [line for line in lines if is_number(line.strip('"'))]
    if best == "," and not headed and not any(_named([line], wanted) for line in lines):
        alone = [line for line in alone if "," not in line]  # 512,300 is two columns
    single = sum(sum(map(str.isdigit, line)) for line in alone)
    best = "\t" if best == SPACES and merits["\t"][1] >= _NEARLY * digits else best
    return ONE_COLUMN if single >= digits and not named and not (headed and best == ",") else best


def _named(row: Sequence[str], wanted: Sequence[str]) -> int:
    cells = [cell.lstrip("# ") for cell in row]
    if not any(map(str.isalpha, "".join(cells))) and all(any(map(str.isalpha, w)) for w in wanted):
        return 0  # As most rows are, and this is many times quicker.
    return sum(bool(_matches(name, cells)) for name in wanted)


def _usual(rows: Sequence[Sequence[str]]) -> int:
    widths = Counter(map(len, rows))
    return max(widths, key=lambda width: (widths[width], width))


def _header(rows: list[list[str]], numeric: list[int], wanted: Sequence[str]) -> int | None:
    body = [rows[i] for i in numeric[len(numeric) // 2 :]]
    width = _usual(body)
    filled = max(at + 1 for row in body if len(row) == width for at, cell in enumerate(row) if cell)

    def merit(i: int) -> tuple[bool, int, bool, int, bool, int]:
        row = rows[i]
        named, words = _named(row, wanted), sum(map(is_word, row))
        fits = len(row) >= max(filled - 1, min(filled, 2))
        early = i < numeric[len(numeric) * 3 // 4]
        plausible = words > 0 and (named > 0 or (fits and early and not any(map(is_data, row))))
        annotation = bool(re.match("#[a-z]", row[0] if row else ""))
        return plausible, named, not annotation, min(words, width), len(row) == width, words

    best = max(range(numeric[-1]), key=merit, default=None)
    return best if best is not None and merit(best)[0] else None


def _is_units(row: list[str], sample: list[list[str]]) -> bool:
    """Words, none of which is a label of the rows below; or a blank line among such rows."""
    words = [(i, cell) for i, cell in enumerate(row) if is_word(cell)]
    recurs = any(other[i : i + 1] == [cell] for i, cell in words for other in sample)
    data = recurs or any(map(is_data, row))
    return row in ([], [""]) or (bool(words) and not data)


def _has_index(lines: list[str], separator: str, names: list[str]) -> bool:
    """Whether the field too many is the first, rather than half of a number or a last note."""
    rows = [split(line, separator) for line in lines]
    if len(separator) > 1 and all(re.match(r"[\d/.-]{8,}\s+\d+:\d\d", line) for line in lines):
        return True  # a date and a time under one name
    first = [row[0] for row in rows]
    if len(set(first)) < len(first) or not any(row[-1] for row in rows):
        return False
    numbered = all(map(str.isdigit, first))
    if all(line.startswith('"') for line in lines):  # R quotes its row names, and no numbers
        return numbered or not lines[0].endswith('"')
    unbroken = separator != "," or any("." in cell for row in rows for cell in row)
    counted = re.match(_COUNTER, names[0]) and is_number(rows[0][1])  # the count has a name
    return numbered and unbroken and not counted
