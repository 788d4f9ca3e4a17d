"""Reads a synthetic log as `init --from` does, and as `solve` does."""

import tomllib
from pathlib import Path

from idiotlight.commands.starter import write_starter
from idiotlight.text.verdict import read_sentences
from idiotlight_generator.model.logged import load_logs
from idiotlight_generator.spec import load_spec


def temp(row):
    """Neither a count nor a switch."""
    return round(21 + (row * 7 % 11) / 10, 1)


def table(header, times, separator=","):
    rows = (f"{time}{separator}{temp(row)}\n" for row, time in enumerate(times))
    return f"{header}\n{''.join(rows)}"


def save(text, name="log.csv"):
    """In the current folder."""
    Path(name).write_text(text, "utf-8", newline="")
    return name


def started(pattern, watch=None):
    """The spec that `init` writes, and what it says."""
    path, advice = write_starter("probe", None, [pattern], None, None, watch)
    spec = tomllib.loads(path.read_text("utf-8"))
    path.replace("probe.written")
    return spec, " ".join(advice.split())


def read_by(spec):
    return load_logs(load_spec(spec))


def by_hand(name, column="temp", rate=None, **data):
    """The account that `solve` gives for a spec that names only the log and its column."""
    spec = {
        "name": "probe",
        "sensor": [{"name": "x", "column": column, "bits": 12, "range": [-100, 1000]}],
        "data": {"files": [name], **data},
        "stream": {"sample_rate": rate} if rate else {},
        "rule": [{"name": "hot", "watch": "x", "above": 900}],
    }
    return read_by(spec).account


def said(account):
    return " ".join(read_sentences(account))
