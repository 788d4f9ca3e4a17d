"""`init --from`: a first spec for some logs, and an account of each guess."""

import json
import math
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from idiotlight_generator.common.arrays import Floats
from idiotlight_generator.common.errors import InputError
from idiotlight_generator.logs import MixedError, columns_of, find_logs, read_log
from idiotlight_generator.model.dropouts import strays
from idiotlight_generator.model.logged import read_rows
from idiotlight_generator.model.sensors import sensors_of
from idiotlight_generator.solve.rules.suggestions import Candidate, suggested
from idiotlight_generator.spec import load_spec
from idiotlight_generator.spec.fields import check_name

from ..text.verdict import read_sentences

_COUNTERS = r"(?i)#|id|index|row|n|no|record|samples?|cycle|serial number|entry.id|table"
_LABELS = r"(?i)(?:is.?)?(?:labels?|faults?|faulty|anomal(?:y|ous)|alarm|fail(?:ed|ure)?|class)"
_UNIT = r"[(\[]([^()\[\]]{1,12})[)\]]"
_WHOLE = 0.9
"""A column is compared with others if it has this share of the fullest one's rows."""
_MOST_IN_USE, _MOST_LISTED, _MOST_KINDS = 4, 20, 15
_GUESSED_FAULT = 10
"""Standard deviations."""
_GUESSED_CHANGE = 4
"""Standard deviations of a signal, which is rid of what made its sensor vary."""
_BUDGETS = {"1/month": 3600, "1/year": math.inf}
"""Each is proposed for logs with up to so many seconds between rows."""


@dataclass(frozen=True, eq=False)
class Column(Candidate):
    column: str | int
    missing: list[float]
    files: list[Floats]
    """Its values, file by file."""

    def table(self, fault: float) -> dict[str, Any]:
        """The range leaves room for twice so large a fault."""
        room = max(float(np.ptp(self.values)), 2 * fault)
        size = 10.0 ** math.floor(math.log10(room))
        ends = (self.values.min() - room) // size, -(-(self.values.max() + room) // size)
        span = [float(f"{end * size:.12g}") for end in ends]
        return {
            "name": self.name,
            "column": self.column,
            "unit": next(iter(re.findall(_UNIT, str(self.column))), "").strip(),
            "bits": 12,
            "range": span,
            "missing": self.missing,
        }


def _key(text: str) -> str:
    return text if re.fullmatch("[a-z]+", text) else toml(text)


def toml(value: object) -> str:
    if isinstance(value, dict):
        return f"{{ {', '.join(f'{_key(key)} = {toml(item)}' for key, item in value.items())} }}"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def first_guess(
    patterns: Sequence[str], label: str | None, fault: Sequence[str] | None
) -> tuple[dict[str, Any], list[tuple[str, str]]]:
    """What the starter's template needs, and what to tell the user."""
    paths, guesses, where = find_logs(patterns, Path()), [], {}
    numeric, titles = columns_of(paths[0])
    label_was_given = bool(label)
    named = (name for name in titles if name in numeric and re.fullmatch(_LABELS, name))
    if not label and (label := next(named, None)):
        guesses.append(
            f"By its name, column {label!r} is the label: 1 is a fault and 0 is healthy."
        )
    elif not label:
        guesses.append(
            "Every row is taken as healthy. If there are labels, name them with --label COLUMN, "
            "and --fault LABEL if they are not 0 and 1."
        )
    wanted = [c for c in numeric if c != label and not re.fullmatch(_COUNTERS, str(c))]
    try:
        read_log(paths[0], wanted[:1], time=False)
    except MixedError as mixed:
        where = {mixed.column: mixed.kinds[:1]}
        guesses.append(f"The log mixes {', '.join(mixed.kinds)}; data.where picks the first.")
    columns = _columns(paths[0], wanted[:_MOST_LISTED], where)
    columns.sort(key=lambda each: each.switches)
    if not columns or columns[0].switches:
        raise InputError(
            f"{paths[0]} has no column of readings that vary; start from a preset instead"
        )
    by_name = {each.name: each for each in columns}

    @cache
    def in_all_files(name: str) -> Column:
        if len(paths) == 1:
            return by_name[name]
        return _read(name, by_name[name].column, paths[:_MOST_LISTED], where)

    names, signal = [each.name for each in columns if not each.switches][:_MOST_IN_USE], None
    if not label:
        lined_up = _together(paths[0], columns, where)
        names, signal = suggested(lined_up, names[0], in_all_files(names[0]).files)
        guesses += [signal.why] if signal else []
    used = list(map(in_all_files, names))
    guesses += [
        f"In {each.name}, {' and '.join(f'{value:g}' for value in each.missing)} lies far from all "
        "else, so it is listed as missing."
        for each in used
        if each.missing
    ]
    others = [each.column for each in columns if each.name not in names]
    guesses += (
        [f"To keep it simple, it leaves out {', '.join(map(str, others))}."] if others else []
    )
    kinds = _rule_names(fault or ())
    guesses += ["Each kind of fault has a rule of its own."] if kinds else []
    data = {"files": list(patterns), "label": label, "fault": fault and list(fault), "where": where}
    data = {key: value for key, value in data.items() if value}
    shift = _GUESSED_CHANGE * signal.spread if signal else _GUESSED_FAULT * used[0].values.std()
    tables = [each.table(shift * (each is used[0] and not label)) for each in used]
    trial = {"name": "trial", "sensor": tables, "data": data, "decision": {"max_false_alarm": 0.1}}
    spec = load_spec(trial | ({} if label else {"fault": {"shift": [1] * len(tables)}}))
    logged = read_rows(paths, sensors_of(spec), spec)
    account = logged.account
    found = {each.label.casefold() for each in account.labels if each.meaning == "fault"}
    if label_was_given and len(found) < max(len({kind.casefold() for kind in fault or ()}), 1):
        labels = ", ".join(repr(each.label) for each in account.labels[:_MOST_LISTED])
        what = "a label in --fault is on no row" if found else "no row is labelled a fault"
        raise InputError(
            f"{what}: column {label!r} holds {labels}; name a fault's label with --fault, or leave "
            "--label out if every row is healthy"
        )
    fits = (
        f"{c.name} has mean {c.values.mean():.4g} and sigma {c.values.std():.3g}." for c in used
    )
    interval = account.interval or 1.0
    context = {
        "toml": toml,
        "sensors": tables,
        "others": others,
        "data": data,
        "signal": signal,
        "shift": shift,
        "kinds": kinds,
        "interval": account.interval,
        "budget": next(budget for budget, most in _BUDGETS.items() if interval <= most),
    }
    return context, [
        ("Read", " ".join([*read_sentences(account), *fits])),
        ("Guessed", " ".join(guesses)),
    ]


def _columns(path: Path, wanted: Sequence[str | int], where: dict[str, list[str]]) -> list[Column]:
    """One at a time, so that a column that cannot be read costs no other."""
    found: list[Column] = []
    for title in wanted:
        name = _identifier(title, [each.name for each in found], "sensor")
        with suppress(*([InputError] if len(wanted) > 1 else [])):
            column = _read(name, title, [path], where)
            counts_up = (np.diff(column.values) > 0).all()
            if len(np.unique(column.values[:100_000])) > 1 and not counts_up:
                found.append(column)
    return found


def _read(
    name: str, title: str | int, paths: Sequence[Path], where: dict[str, list[str]]
) -> Column:
    files = [read_log(path, [title], time=False, where=where).values[0] for path in paths]
    missing = strays(np.concatenate(files))
    files = [values[~np.isin(values, missing)] for values in files]
    return Column(name, np.concatenate(files), title, missing, files)


def _together(
    path: Path, columns: Sequence[Column], where: dict[str, list[str]]
) -> list[Candidate]:
    """The rows of the first file in which all have a reading, so that they line up."""
    fullest = max(len(each.values) for each in columns)
    whole = [each for each in columns if len(each.values) >= _WHOLE * fullest]
    log = read_log(path, [each.column for each in whole], time=False, where=where)
    pairs = list(zip(whole, log.values, strict=True))
    kept = ~np.any([np.isin(values, each.missing) for each, values in pairs], axis=0)
    return [Candidate(each.name, values[kept]) for each, values in pairs]


def _rule_names(labels: Sequence[str]) -> dict[str, str]:
    """One for each of several labels. A single rule would look for their average."""
    found: dict[str, str] = {}
    for label in labels if 1 < len(labels) <= _MOST_KINDS else ():
        found[_identifier(label, ["limit", *found], "fault")] = label
    return found


def _identifier(text: str | int, taken: Sequence[str], otherwise: str) -> str:
    words = re.findall(r"[a-z0-9]+", re.split(r"[,(\[]", str(text).lower())[0])
    name = "_".join(words)[:30].strip("_")
    with suppress(ValueError):
        if name not in ("gauge", "reason", "filter", *taken):
            return check_name(name)
    return f"{otherwise}_{len(taken) + 1}"
