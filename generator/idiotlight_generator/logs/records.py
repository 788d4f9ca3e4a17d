"""JSON Lines: an object a line, perhaps after a console's time or a topic."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress

lazy import polars as pl

from .pairs import Named

_NOT_JSON = r"([:,\[]\s*)(?:NaN|-?Infinity)\b"
"""Python writes these, and one in any field would cost the whole line."""


def _leaves(value: object, name: str, path: str) -> Iterator[tuple[tuple[str, str], str]]:
    """The name, the JSON path and the text of each."""
    if isinstance(value, dict):
        for key, item in value.items():
            if not {'"', "\\"} & set(key):  # which a JSON path cannot spell
                yield from _leaves(item, f"{name}.{key}" if name else key, f'{path}["{key}"]')
    elif isinstance(value, list):
        for i, item in enumerate(value):
            yield from _leaves(item, f"{name}[{i}]", f"{path}[{i}]")
    else:
        yield (name, path), value if isinstance(value, str) else json.dumps(value)


def find_records(lines: Sequence[str]) -> Named | None:
    """None unless most lines hold an object."""
    rows = {}
    for i, line in enumerate(lines):
        if "{" in line:
            with suppress(ValueError, RecursionError):
                record = json.loads(line[line.index("{") : line.rindex("}") + 1])
                rows[i] = dict(_leaves(record, "", "$"))
    seen = Counter(key for row in rows.values() for key in row)
    if not seen or len(rows) < 2 or 2 * len(rows) <= sum(map(bool, lines)):
        return None
    keys = [key for key, _ in seen.most_common()]
    return Named(
        [name for name, _ in keys],
        [name.rpartition(".")[0] for name, _ in keys],
        [path for _, path in keys],
        [[row.get(key, "") for key in keys] for row in rows.values()],
        list(rows),
        json=True,
    )


def read_records(
    lines: pl.LazyFrame, named: Named, fields: Sequence[int]
) -> tuple[pl.LazyFrame, dict[int, pl.Expr], pl.Expr]:
    """The lines, each field's cell, and whether a line is whole."""
    text = pl.col("text").str.extract(r"\{.*\}", 0).str.replace_all(_NOT_JSON, "${1}null")
    record = pl.col("record")
    cells = {field: record.str.json_path_match(named.finders[field]) for field in fields}
    return lines.with_columns(record=text), cells, record.is_not_null()
