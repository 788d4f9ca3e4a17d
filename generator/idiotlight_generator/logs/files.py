"""Finding log files, and turning their bytes into UTF-8 lines."""

import glob
import os
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
lazy import fastexcel
lazy import polars as pl

from ..common.errors import InputError
from ..common.text import decoded

MAX_BYTES = 2 * 10**9
HEAD_BYTES = 1 << 18
LINE_BYTES = HEAD_BYTES // 32
"""Room for the longest line of a console, or for the last few rows of a table."""
_CONTROLS = rb"[\x00-\x08\x0e-\x19]"
_SNIFFED, _MOST_CONTROLS = 4096, 0.05
"""A file is no text if over this share of its first bytes are control characters."""
_COLOURS = rb"\x1b\[[0-9;]*[A-Za-z]"
_BLOCK = 1 << 18  # small enough for a comparison's result to stay in the cache


def find_logs(patterns: Sequence[str], base: Path) -> list[Path]:
    """The files that match, pattern by pattern, with run2 before run10."""
    found: dict[Path, Path] = {}
    for pattern in map(os.path.expanduser, patterns):
        literal = os.path.isfile(base / pattern)  # "run [1].csv" is a name before it is a glob
        names = [pattern] if literal else glob.glob(pattern, root_dir=base, recursive=True)
        paths = [base / name for name in sorted(names, key=_natural) if (base / name).is_file()]
        if not paths:
            raise InputError(
                f"{base / pattern}: no file matches; give a file or a pattern such as logs/*.csv, "
                f"relative to {base.resolve()}"
            )
        for path in paths:
            found.setdefault(path.resolve(), path)
    return list(found.values())


def _natural(name: str) -> tuple[list[str | int], str]:
    parts = re.split(r"(\d+)", name.casefold())
    return [int(part) if i % 2 else part for i, part in enumerate(parts)], name


def load(path: Path) -> bytes:
    """The file as UTF-8 with no BOM, its lines ended by LF or CRLF."""
    try:
        if (size := path.stat().st_size) > MAX_BYTES:
            raise InputError(
                f"{path}: {size / 1e9:.2f} GB is past the limit of {MAX_BYTES / 1e9:g} GB a file; "
                "split the log and name the parts with a pattern such as part*.csv"
            )
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}); check the path") from None

    if path.suffix.lower() == ".xlsx":
        return _sheet(path, data)
    if not data.isascii():  # which is UTF-8 already, and worth not copying
        data = decoded(data).encode()
    data = data.rstrip(b"\0")  # an SD card that lost power pads the file
    if len(re.findall(_CONTROLS, data[:_SNIFFED])) > _MOST_CONTROLS * min(len(data), _SNIFFED):
        raise InputError(
            f"{path}: is not UTF-8, UTF-16 (with BOM) or Windows-1252 text; "
            "export it as CSV in UTF-8"
        )
    if b"\x1b" in data:
        data = re.sub(_COLOURS, b"", data)
    if b"\r" in data and _has_bare_return(data):
        # CR CR LF is what println("...\r") and a text-mode csv.writer leave for one line end.
        data = data.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    # polars would take these two bytes for the start of a zlib stream.
    return b" " + data if data.startswith(b"x^") else data


def _sheet(path: Path, data: bytes) -> bytes:
    """The first sheet as tab-separated text, a line for each row."""
    try:
        sheet = pl.read_excel(
            data,
            engine="calamine",
            has_header=False,
            read_options={"skip_rows": 0, "dtypes": "string"},
            drop_empty_rows=False,
            drop_empty_cols=False,
        )
    except (fastexcel.FastExcelError, pl.exceptions.PolarsError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(
            f"{path}: its first sheet cannot be read ({cause}); save it again, or export it as CSV"
        ) from None
    cells = pl.all().cast(pl.String).str.replace_all(r"\s+", " ").replace("", None)
    return sheet.select(cells).write_csv(include_header=False, separator="\t").encode()


def lines_across(data: bytes, probes: int, holding: bytes = b"") -> list[str]:
    """The lines at evenly spaced bytes; or, from each of those, the next that holds a pattern."""
    pattern, stride, starts = re.compile(holding), len(data) // probes + 1, set[int]()
    for at in range(0, len(data), stride):
        if found := pattern.search(data, at, at + min(stride, HEAD_BYTES // 8)):
            starts.add(data.rfind(b"\n", 0, found.start()) + 1)
    lines = (data[start : start + LINE_BYTES].partition(b"\n")[0] for start in sorted(starts))
    return [line.decode(errors="replace") for line in lines]


def _has_bare_return(data: bytes) -> bool:
    codes = np.frombuffer(data, np.uint8)
    blocks = (codes[at : at + _BLOCK + 1] for at in range(0, len(codes), _BLOCK))
    return data.endswith(b"\r") or any(((b[:-1] == 13) & (b[1:] != 10)).any() for b in blocks)


def count(data: bytes, character: str, start: int, end: int) -> int:
    """bytes.count, several times faster."""
    codes = np.frombuffer(data, np.uint8)[start:end]
    blocks = range(0, len(codes), _BLOCK)
    return sum(int(np.count_nonzero(codes[at : at + _BLOCK] == ord(character))) for at in blocks)
