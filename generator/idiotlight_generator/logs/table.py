"""Cutting a log's body into columns: by polars' typed reader if it is clean, else as text.

Either way the result has a column per requested field, named by its number. It has one row per
data row. Every cell of a cut-off row is null, and if there may be any, the column `cut` marks them.
"""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

lazy import polars as pl

from ..common.errors import InputError
from .cells import is_numeric, looks_cut
from .files import LINE_BYTES, count
from .layout import ONE_COLUMN, PADDING, STAMP, Layout, field_pattern, split, tidy, too_many_fields
from .pairs import read_pairs
from .records import read_records
from .times import PREFIX, PREFIX_PATTERN

_COMMENT = r"^(?:#[#\s]|#?$)"
_SUMMARY = r'(?i)"?(?:totals?|sum|average):?"?[,;\t|]'
_SUMMARY_LINES = 5
_OFTEN = 0.05
"""Rows are not cut off at the same field in over this share of a log."""


def summary_lines(data: bytes, layout: Layout) -> list[int]:
    """The last few lines, if they are what people add in a spreadsheet and the others are not."""
    tail = data[-LINE_BYTES:].decode(errors="replace").rstrip().split("\n")
    found = [back for back, line in enumerate(reversed(tail)) if re.match(_SUMMARY, line)]
    if not found or found != list(range(min(len(found), _SUMMARY_LINES))):
        return []
    return [count(data, "\n", 0, len(data.rstrip())) + 1 - back for back in found]


def cut_lines(data: bytes, layout: Layout, fields: Sequence[int]) -> list[int]:
    """Which of the first and last lines may have lost digits, though no field is missing."""
    cut = [1] if not layout.names and 0 in fields else []
    tail = data[-LINE_BYTES:].decode(errors="replace").split("\n")[1:]
    if not tail or not tidy(tail[-1]) or (layout.named and layout.named.json):
        return cut
    if layout.separator is not None and not layout.capture:
        *above, last = (split(tidy(line), layout.separator) for line in tail)
        at = len(last) - 1
        column = [row[at] for row in above if len(row) > at and at in fields]
        if at not in fields or not last[at] or not looks_cut(last[at], column):
            return cut
    return [*cut, count(data, "\n", 0, len(data)) + 1]


def read_typed(
    data: bytes,
    layout: Layout,
    numbers: Sequence[int],
    label: int | None,
    texts: Sequence[int],
    cut: Sequence[int],
) -> pl.DataFrame | None:
    """The table, one row a line from the end of the preamble; None unless the log is clean."""
    separator, width = layout.separator, layout.fields
    commas = any("," in cell and is_numeric(cell) for row in layout.sample for cell in row)
    if separator is None or len(separator) > 1 or layout.stamped or commas or label in numbers:
        return None
    start, end = 0, len(data)
    for _ in layout.preamble:
        start = data.index(b"\n", start) + 1
    tail = data[-LINE_BYTES:]
    end -= len(tail) - len(tail.rstrip(b"\r\n"))
    rows = count(data, "\n", start, end) + 1
    if count(data, separator, start, end) != rows * (width - 1):
        return None

    schema: dict[str, type[pl.DataType]] = {str(field): pl.String for field in range(width)}
    schema |= {str(field): pl.Float64 for field in numbers}
    wanted = [str(field) for field in dict.fromkeys([*numbers, *texts]) if field != label]
    if label is not None:
        bits = all(row[label : label + 1] in (["0"], ["1"]) for row in layout.sample)
        schema[str(label)] = pl.UInt8 if bits else pl.Categorical
        wanted.append(str(label))
    # With the separators counted, no row can be long unless another is short.
    last = str(width - 1)
    doubts = {} if last in wanted else {"short": pl.col(last).is_null()}
    if 0 not in numbers:
        doubts["comment"] = pl.col("0").cast(pl.String).str.starts_with("#")
    # Looking for NA makes the reader half as slow again, so it is tried without first.
    for missing in (None, ["NA", "N/A", "n/a", "#N/A", "null"]):
        with suppress(pl.exceptions.PolarsError):
            lines = pl.scan_csv(
                data,
                has_header=False,
                separator=separator,
                skip_lines=len(layout.preamble),
                schema=schema,
                null_values=missing,
            )
            table = lines.select(*wanted, **doubts).collect(engine="streaming")
            break
    else:
        return None
    trailing = max(data.count(b"\n", end) - 1, 0)
    if table.height != rows + trailing:
        return None
    table = table.head(rows)
    if any(table[name].any() for name in doubts) or (last in wanted and table[last].has_nulls()):
        return None
    if cut:
        line = pl.int_range(pl.len(), dtype=pl.UInt32) + len(layout.preamble) + 1
        return table.select(pl.when(~line.is_in(cut)).then(pl.col(wanted)), cut=line.is_in(cut))
    return table.select(wanted)


def read_text(
    data: bytes, layout: Layout, fields: Sequence[int], cut: Sequence[int]
) -> pl.DataFrame:
    """The table as trimmed text, with each row's number in the column `line`."""
    text = pl.col("text")
    lines = pl.scan_lines(data, name="text", row_index_name="line", row_index_offset=1)
    lines = lines.filter(pl.col("line") > len(layout.preamble))
    stamp = text.str.extract(PREFIX_PATTERN, 1).fill_null(text.str.extract(PREFIX_PATTERN, 2))
    lines = lines.with_columns(stamp=stamp) if PREFIX in fields else lines
    if layout.stamped:
        lines = lines.with_columns(text.str.replace(STAMP, ""))
    spaced = layout.separator is None or len(layout.separator) > 1
    lines = lines.with_columns(text.str.strip_chars(PADDING + "\t" * spaced))
    quoted = layout.separator is not None and data.find(b'"', len("".join(layout.preamble))) >= 0
    if quoted and not layout.capture:
        lines = _join_quoted(lines, layout)
    # A logger that restarts writes its titles, names and units again.
    lines = lines.filter(~text.is_in(layout.preamble) & ~text.str.contains(_COMMENT))

    extra = pl.lit(False)
    own = [field for field in fields if field != PREFIX]
    if layout.named:
        lines = lines.filter(text.str.contains(r"[\d:={]") | pl.col("line").is_in(cut))
        read = read_records if layout.named.json else read_pairs
        lines, cells, whole = read(lines, layout.named, own)
    else:
        assert layout.separator
        parts = pl.col("parts")
        lines = lines.with_columns(parts=_split(text, layout.separator, quoted))
        cells = {field: parts.list.get(field, null_on_oob=True) for field in own}
        whole = parts.list.len() >= layout.width
        if layout.names and not layout.capture:
            whole |= _ends_early(layout, own)
        extra = parts.list.slice(layout.fields).list.join("").str.strip_chars() != ""
        if layout.capture:  # a reset in mid-line runs two rows together
            whole, extra = whole & ~extra, pl.lit(False)
    whole &= ~pl.col("line").is_in(cut)
    cells |= {PREFIX: pl.col("stamp")} if PREFIX in fields else {}
    table = lines.select(
        "line",
        *(pl.when(whole).then(cell.str.strip_chars()).alias(str(f)) for f, cell in cells.items()),
        extra=extra,
        cut=~whole,
    ).collect(engine="streaming")
    if table["extra"].any():
        line = table.filter("extra")["line"][0]
        raise InputError(too_many_fields(layout.path, line, layout.fields))
    return table.drop("extra")


def _ends_early(layout: Layout, fields: Sequence[int]) -> pl.Expr:
    """Whether a short row only leaves out last fields that are often left out, such as a note."""
    widths = Counter(
        len(row) for row in layout.sample[:-1] if max(fields) < len(row) < layout.width
    )
    often = [width for width, rows in widths.items() if rows > max(_OFTEN * len(layout.sample), 1)]
    return pl.col("parts").list.len().is_in(often)


def _split(text: pl.Expr, separator: str, quoted: bool) -> pl.Expr:
    if len(separator) == 1 and not quoted:
        return text.str.split(separator)
    if not quoted:
        return text.str.replace_all(separator, ONE_COLUMN).str.split(ONE_COLUMN)
    pattern, ending = field_pattern(separator)
    marked = (text + ending).str.replace_all(pattern, "${1}${2}" + ONE_COLUMN)
    return marked.str.strip_suffix(ONE_COLUMN).str.replace_all('""', '"').str.split(ONE_COLUMN)


def _join_quoted(lines: pl.LazyFrame, layout: Layout) -> pl.LazyFrame:
    """Puts together the lines of a row that has a line break inside a quoted cell."""
    text = pl.col("text")
    odd = text.str.count_matches('"', literal=True) % 2
    opens = (odd == 1) & text.str.contains(r'(?:^|[,;\t| ])"(?:[^"]|"")*$')
    if not lines.select(opens.any()).collect(engine="streaming").item():
        return lines
    row = ((odd.cum_sum() - odd) % 2 == 0).cum_sum().alias("row")
    rows = (
        lines.group_by(row, maintain_order=True)
        .agg(pl.col("line").first(), text.str.join(" "), pl.len())
        .collect()
    )
    closed = text.str.contains(r'^(?:(?:"(?:[^"]|"")*"|[^"]*)(?:[,;\t| ]|$))*$')
    broken = rows.filter((pl.col("len") > 1) & ~closed)
    if broken.height:
        raise InputError(
            f"{layout.path}, line {broken['line'][0]}: a quote opens and is not closed; "
            "close it or delete the line"
        )
    return rows.lazy().select(
        "line", pl.when(odd == 0).then(text).otherwise(pl.lit("NA"))
    )  # a last line cut inside its quotes
