"""Console output, in which each value follows its name: `I (300) probe: temp=21.1 C`."""

import re
from collections import Counter
from collections.abc import Iterator

from .cells import DIGITS, is_numeric

_VALUE = rf" *[:=] *({DIGITS}[^\s,;|]*)"
_BEFORE = r"(?:^|[^\w\s]|\d\S*\s|\t)\s*"
_NAME = re.compile(r"(?<![\w.])([^\W\d]\w*(?: [^\W\d]\w*)*(?: ?[(\[][^()\[\]]*[)\]])?) *[:=] *")
"""Words, and perhaps a unit in brackets. If no number follows, they head the pairs after them."""


def _names(line: str) -> Iterator[tuple[str, str]]:
    """Each pair's heading and name."""
    heading = ""
    for match in _NAME.finditer(line):
        if re.match(DIGITS + r"(?![\d:])", line[match.end() :]):
            yield heading, match[1]
        else:
            heading = match[1]


def find_pairs(lines: list[str]) -> tuple[list[str], int, list[list[str]], list[str]] | None:
    """The names, how many of them most lines have, the first rows, and a pattern for each value.

    None unless most lines with a digit have pairs. A name that repeats takes its heading.
    """
    rows = [list(_names(line)) for line in lines]
    repeated = {name for row in rows for name, n in Counter(k for _, k in row).items() if n > 1}
    rows = [[(head * (name in repeated), name) for head, name in row] for row in rows]
    seen = Counter(key for row in rows for key in row)
    most = max(seen.values(), default=0)
    if 2 * sum(map(bool, rows)) <= sum(bool(re.search(r"\d", line)) for line in lines[1:-1]):
        return None
    usual = [key for key in dict.fromkeys(sorted(rows, key=len)[-1]) if 2 * seen[key] > most]
    keys = usual + [key for key in seen if key not in usual]
    patterns = [
        rf"\b{_literal(head)} *:(?:.*?\W)??{_literal(name)}{_VALUE}"
        if head
        else _BEFORE + _literal(name) + _VALUE
        for head, name in keys
    ]
    found = ([re.search(pattern, line) for pattern in patterns] for line in lines)
    sample = [[match[1] if match else "" for match in row] for row in found]
    sample = [row for row in sample if any(map(is_numeric, row))]
    return (
        ([" ".join(key).strip() for key in keys], len(usual), sample, patterns) if sample else None
    )


def _literal(text: str) -> str:
    """Escaped in a way that both `re` and polars take."""
    return re.sub(r"([\\.+*?()|\[\]{}^$])", r"\\\1", text)
