"""`init --from`: a first spec for some logs, and an account of each guess."""

import json
import math
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from idiotlight_generator.common.errors import InputError
from idiotlight_generator.logs import find_logs
from idiotlight_generator.model.logged import Account, read_rows
from idiotlight_generator.model.sensors import sensors_of
from idiotlight_generator.solve.rules.suggestions import Candidate, Suggestion, suggested
from idiotlight_generator.spec import load_spec

from ..text.verdict import read_sentences
from .log_columns import Column, Found, identifier, read_columns
from .waveforms import waveform_signal

_AMBIENT = r"(?i)ambient|amb(?![a-z])|room|outside|outdoor"
_EXPLAINS = 0.8
"""A column that is constant in each file explains their levels if it correlates so well."""
_FEWEST_TO_CORRELATE = 3
_WHOLE = 0.9
"""A column is compared with others if it is filled in this share of the watched one's rows."""
_MOST_IN_USE, _MOST_LISTED, _MOST_KINDS, _MOST_SWITCHES = 4, 20, 15, 3
_ROOM = 20
"""Standard deviations that a guessed range leaves on either side of the logs, for a fault."""
_WAVE_BITS = 16
_BUDGETS = {"1/month": 3600, "1/year": math.inf}
"""Each is proposed for logs with up to so many seconds between rows."""


def _key(text: str) -> str:
    return text if re.fullmatch("[a-z]+", text) else toml(text)


def toml(value: object) -> str:
    if isinstance(value, dict):
        return f"{{ {', '.join(f'{_key(key)} = {toml(item)}' for key, item in value.items())} }}"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def first_guess(
    patterns: Sequence[str], label: str | None, fault: Sequence[str] | None, watch: str | None
) -> tuple[dict[str, Any], list[tuple[str, str]]]:
    """What the starter's template needs, and what to tell the user."""
    paths = find_logs(patterns, Path())
    found = read_columns(paths, watch, label, fault)
    guesses, labelled = list(found.guesses), bool(found.label)
    readings = [
        each
        for each in found.columns
        if (watch and each is found.columns[0]) or (each.varies and not each.switches)
    ]
    if not readings:
        raise InputError(
            f"{paths[0]} has no column of readings that vary; name one with --watch, or start "
            "from a preset instead"
        )
    signal, switches = None, list[Column]()
    if labelled:
        used = [c for c in readings if c is readings[0] or not c.counts][:_MOST_IN_USE]
    else:
        waves = waveform_signal(found, readings, chosen=bool(watch))
        used, signal = waves or _watched(found.columns, readings[0], chosen=bool(watch))
        if not watch and sum(not each.counts for each in readings) > (len(used) if waves else 1):
            guesses.append(
                f"Which column to watch is a guess: {used[0].column!r}. Name another with "
                "--watch COLUMN."
            )
        guesses += [signal.why] if signal else []
        switches = [
            each
            for each in found.columns
            if each.is_switch and (each in used or each.filled[used[0].filled].all())
        ][:_MOST_SWITCHES]
        guesses += [
            f"{each.name} is a switch; to judge only while it is on, enable the rule's `when`."
            for each in switches
        ]
    sensors = [*used, *(each for each in switches if each not in used)]
    if found.interleaved:  # The spec must list each, in the order of the rows.
        sensors = sorted(found.columns, key=lambda each: each.column)
    guesses += [
        f"In {each.name}, {' and '.join(f'{value:g}' for value in each.missing)} lies far from all "
        "else, so it is listed as missing."
        for each in used
        if each.missing
    ]
    others = [each.column for each in found.columns if each.varies and each not in sensors]
    if others:
        guesses.append(f"To keep it simple, it leaves out {', '.join(map(str, others))}.")
        if signal and signal.kind == "residual":
            guesses.append("Any that moves the reading will make it quicker, if added to from.")
    kinds = _rule_names(fault or ())
    guesses += ["Each kind of fault has a rule of its own."] if kinds else []

    room = 0.0 if labelled else _ROOM * (signal.spread if signal else used[0].values.std())
    tables = [
        _table(each, room if each is used[0] else 0.0, found, switch=each in switches)
        for each in sensors
    ]
    if signal and signal.kind == "bands":
        axes = [each.name for each in used]
        # One scale for all axes, as an RMS needs; and fine codes, so that quiet bands show.
        ends = [end for own in tables for end in own.get("range", ()) if own["name"] in axes]
        wave = {"bits": _WAVE_BITS, "range": [min(ends), max(ends)]}
        tables = [own | wave if own["name"] in axes else own for own in tables]
    data: dict[str, Any] = {
        "files": list(patterns),
        "label": found.label,
        "fault": fault and list(fault),
        "where": found.where,
        "rows": found.interleaved and "windows",
    }
    data = {key: value for key, value in data.items() if value}
    account = _tried(paths, tables, data, used[0], timed=found.timed and not labelled)
    if label:
        _refuse_absent_faults(account, label, fault)
    data |= {"time_unit": account.guessed_time_unit} if account.guessed_time_unit else {}
    if not (account.interval or labelled):
        guesses.append("There are no times, so the sample rate of 1 Hz is a guess.")
    fits = (
        f"{c.name} has a mean of {c.values.mean():.4g} and a standard deviation of "
        f"{c.values.std():.3g}."
        for c in used
    )
    interval = account.interval or 1.0
    context = {
        "toml": toml,
        "sensors": tables,
        "watched": used[0].name,
        "switches": [each.name for each in switches],
        "others": others,
        "data": data,
        "guessed": ("where", "rows", "time_unit"),
        "signal": signal,
        "kinds": kinds,
        "interval": account.interval,
        "rate": found.rate if found.states_rate else None,
        "budget": next(budget for budget, most in _BUDGETS.items() if interval <= most),
    }
    return context, [
        ("Read", " ".join([*read_sentences(account), *fits])),
        ("Guessed", " ".join(guesses)),
    ]


def _watched(
    columns: Sequence[Column], first: Column, *, chosen: bool
) -> tuple[list[Column], Suggestion | None]:
    """The watched column and then its context, and the signal that joins them."""
    causes = [
        each
        for each in columns
        if each is not first
        and each.varies
        and not (each.counts or each.is_setting)
        and each.filled[first.filled].mean() >= _WHOLE
    ]
    # Under its heading, as in `extruder: temp=… pwm=…`, a reading has its own drive beside it.
    near = [each for each in causes if each.heading == first.heading != ""]
    alike = [first, *(near if near and chosen else causes)]
    # Lags are judged in the one file that shows the most of the watched column's range.
    file = int(np.argmax([run.std() * len(run) if len(run) else 0 for run in first.files]))
    kept = np.all([~np.isnan(each.rows[file]) for each in alike], axis=0)
    lined_up = [Candidate(each.name, each.rows[file][kept]) for each in alike]
    lined_up = [each for each in lined_up if len(each.values) and np.ptp(each.values)]
    names, signal = suggested(lined_up, first.name, first.files, chosen=chosen)
    used = [next(each for each in alike if each.name == name) for name in names]
    steady = [each for each in columns if each not in used and _explains_levels(each, used[0])]
    if not steady:
        return used, signal
    used = [*used, *steady][: _MOST_IN_USE + 1]
    of, *context = (each.name for each in used)
    why = (
        f"{' and '.join(each.name for each in steady if each in used)} is constant within each "
        f"file and differs between them, so it is kept to say what to expect of {of}."
    )
    keys: dict[str, object] = {"of": of, "from": context}
    if signal and signal.kind == "residual":
        return used, replace(signal, keys=keys, why=f"{signal.why} {why}")
    spread = float(np.mean([run.std() for run in used[0].files if len(run)]))
    return used, Suggestion(f"{of}_excess", "residual", keys, spread, why)


def _explains_levels(column: Column, watched: Column) -> bool:
    """Whether it is constant within each file, as an ambient may be, and goes with their levels."""
    if column.varies or not all(map(len, (*column.files, *watched.files))):
        return False
    constants, levels = ([run.mean() for run in each.files] for each in (column, watched))
    if not np.ptp(column.values) or not np.ptp(levels):
        return False
    if re.search(_AMBIENT, str(column.column)):
        return True
    enough = len(levels) >= _FEWEST_TO_CORRELATE
    return enough and abs(float(np.corrcoef(constants, levels)[0, 1])) > _EXPLAINS


def _table(column: Column, room: float, found: Found, *, switch: bool) -> dict[str, Any]:
    """The range leaves at least that room on either side of the logs."""
    table: dict[str, Any] = {"name": column.name, "unit": column.unit, "missing": column.missing}
    table |= {} if found.interleaved else {"column": column.column}
    if switch:
        return table | {"bits": 1}
    values = column.values
    room = max(float(np.ptp(values)), room) or 1.0
    size = 10.0 ** math.floor(math.log10(room))
    ends = (values.min() - room) // size, -(-(values.max() + room) // size)
    return table | {"bits": 12, "range": [float(f"{end * size:.12g}") for end in ends]}


def _tried(
    paths: Sequence[Path],
    sensors: list[dict[str, Any]],
    data: dict[str, Any],
    watched: Column,
    *,
    timed: bool,
) -> Account:
    """Reads the logs as `solve` will."""
    trial: dict[str, Any] = {"name": "trial", "sensor": sensors, "data": data}
    if "label" in data:
        trial["decision"] = {"max_false_alarm": 0.1}
    else:
        trial["stream"] = {} if timed else {"sample_rate": 1}
        trial["rule"] = [{"name": "rule_0", "watch": watched.name, "above": watched.values.max()}]
    spec = load_spec(trial)
    return read_rows(paths, sensors_of(spec), spec).account


def _refuse_absent_faults(account: Account, label: str, fault: Sequence[str] | None) -> None:
    found = {each.label.casefold() for each in account.labels if each.meaning == "fault"}
    if len(found) < max(len({kind.casefold() for kind in fault or ()}), 1):
        labels = ", ".join(repr(each.label) for each in account.labels[:_MOST_LISTED])
        what = "a label in --fault is on no row" if found else "no row is labelled a fault"
        raise InputError(
            f"{what}: column {label!r} holds {labels}; name a fault's label with --fault, or leave "
            "--label out if every row is healthy"
        )


def _rule_names(labels: Sequence[str]) -> dict[str, str]:
    """One for each of several labels. A single rule would look for their average."""
    found: dict[str, str] = {}
    for label in labels if 1 < len(labels) <= _MOST_KINDS else ():
        found[identifier(label, ["limit", *found], "fault")] = label
    return found
