"""The columns of some logs, and what each seems to be, for `init --from`."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from idiotlight_generator.common.arrays import Floats, Mask
from idiotlight_generator.common.errors import InputError
from idiotlight_generator.logs import (
    Log,
    MixedError,
    Offered,
    is_sound,
    read_log,
    read_log_of_windows,
    read_sound,
    steps_of,
    survey,
)
from idiotlight_generator.model.dropouts import strays
from idiotlight_generator.spec.fields import check_name

_COUNTERS = (
    r"(?i)#|id|index|row|n|no|record|samples?|cycle|serial number|entry.id|table"
    r"|year|month|day|hour|minute|sec(?:ond)?|ms|milli(?:s|seconds?)"
)
_LABELS = r"(?i)(?:is.?)?(?:labels?|faults?|faulty|anomal(?:y|ous)|alarm|fail(?:ed|ure)?|class)"
_SETTINGS = r"(?i)target|set.?point"
"""A controller's aim goes with its reading, but does not cause it."""
_MEASURED = r"(?i)temp|press|current|amps|volt|power|pwm|duty|speed|rpm|flow|level|humid|vibr"
"""Of more columns than can be compared, those with such a name are tried first."""
_UNIT = r"[(\[]((?=[^()\[\]]*(?:[^\W\d]|[%°]))[^()\[\]]{1,12})[)\]]"
"""In brackets. Digits alone, as in motor[0], are an index."""
_MOST_COLUMNS, _MOST_FILES = 20, 20
"""Enough to guess from. Comparing columns takes time with the square of their number."""
_COUNTS_UP, _FEWEST_COUNTED = 0.99, 20
"""A counter rises in this share of its changes, and restarts in the rest. A few prove nothing."""
_LONGEST_NAME = 30


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    column: str | int
    heading: str
    unit: str
    missing: list[float]
    rows: list[Floats]
    """File by file, in step with the other columns. NaN where it has no reading."""

    @cached_property
    def files(self) -> list[Floats]:
        return [run[~np.isnan(run)] for run in self.rows]

    @cached_property
    def values(self) -> Floats:
        return np.concatenate(self.files)

    @cached_property
    def filled(self) -> Mask:
        return np.asarray(~np.isnan(np.concatenate(self.rows)))

    @cached_property
    def varies(self) -> bool:
        """Within some file."""
        return any(len(run) and np.ptp(run) for run in self.files)

    @cached_property
    def switches(self) -> bool:
        """Between two values."""
        values = self.values
        return bool(((values == values.min()) | (values == values.max())).all())

    @property
    def is_switch(self) -> bool:
        return bool(self.switches and self.values.min() == 0 and self.values.max() == 1)

    @property
    def is_setting(self) -> bool:
        return bool(re.search(_SETTINGS, str(self.column)))

    @cached_property
    def counts(self) -> bool:
        """Whether it only goes up, as a clock or a count of bytes does."""
        steps = np.concatenate([np.diff(run) for run in self.files])
        changes = steps[steps != 0]
        if len(changes) < _FEWEST_COUNTED:
            return bool(len(steps) > 1 and steps[0] > 0 and not np.ptp(steps))
        return bool(np.mean(changes > 0) >= _COUNTS_UP)


@dataclass
class Found:
    label: str | None
    interleaved: int | None
    """Where each row is a window, of how many sensors."""
    columns: list[Column] = field(default_factory=list)
    """The likeliest to be watched comes first."""
    where: dict[str, list[str]] = field(default_factory=dict)
    timed: bool = False
    rate: float = 0.0
    """Rows a second in the first file; 0 if that is not known."""
    states_rate: bool = False
    """Whether that is exact, as a WAV file's is."""
    burst: int = 0
    """If the first file's rows come in bursts or windows, the usual rows in one."""
    guesses: list[str] = field(default_factory=list)


def read_columns(
    paths: Sequence[Path], watch: str | None, label: str | None, fault: Sequence[str] | None
) -> Found:
    asked = int(watch) if watch and watch.isdecimal() else watch
    if is_sound(paths[0]):
        return _channels(paths, asked, label)
    seen = survey(paths[0], asked)
    windows = seen.interleaved and not label and (not watch or int(watch) <= seen.interleaved)
    found = Found(label, seen.interleaved if windows else None)
    offered = _worth_reading(seen.columns, found, watched=bool(watch))
    if found.interleaved:
        count = found.interleaved
        places = sorted(range(1, count + 1), key=lambda place: place != asked)
        offered = [Offered(place, "", "") for place in places]
        logs = [read_log_of_windows(path, count) for path in paths[:_MOST_FILES]]
        table = [[log.values[place - 1] for log in logs] for place in places]
        found.burst = int(np.count_nonzero(np.asarray(logs[0].lines) == logs[0].lines[0]))
        found.guesses.append(
            f"Each row seems to be a window of samples. That it holds {count} "
            f"{'sensors' if count > 1 else 'sensor'} is a guess; the spec must list each."
        )
    elif offered:
        logs = [_read(path, offered, found, fault) for path in paths[:_MOST_FILES]]
        table = [[log.values[i] for log in logs] for i in range(len(offered))]
        found.timed = logs[0].seconds is not None
        if logs[0].seconds is not None and len(logs[0].seconds) > 1:
            interval, gaps = steps_of(logs[0].seconds)
            found.rate = 1 / interval if interval > 0 else 0.0
            ends = np.flatnonzero(np.r_[True, gaps, True])
            found.burst = int(np.median(np.diff(ends))) if gaps.any() else 0
    else:
        return found
    for each, rows in zip(offered, table, strict=True):
        values = np.concatenate(rows)
        values = values[~np.isnan(values)]
        if watch and each is offered[0] and not (len(values) and np.ptp(values)):
            read_log(paths[0], [each.column], where=found.where, time=False)  # names a bad cell
            raise InputError(f"{paths[0]}: column {each.column!r} never changes; watch another")
        if len(values):
            missing = strays(values)
            name = identifier(each.column, [c.name for c in found.columns], "sensor")
            unit = next(iter(re.findall(_UNIT, f"{each.column} ({each.unit.strip('()[]')})")), "")
            rows = [np.where(np.isin(run, missing), np.nan, run) for run in rows]
            found.columns.append(
                Column(name, each.column, each.heading, unit.strip(), missing, rows)
            )
    if not watch:
        found.columns.sort(key=lambda each: (each.counts, each.is_setting))
    return found


def _channels(paths: Sequence[Path], asked: str | int | None, label: str | None) -> Found:
    if label or isinstance(asked, str):
        raise InputError(
            f"{paths[0]}: a WAV file has no labels or names; leave out --label, and give --watch "
            "the number of a channel"
        )
    first = read_sound(paths[0], [asked] if asked else None)
    places = [asked] if asked else list(range(1, len(first.values) + 1))
    logs = [first, *(read_sound(path, places) for path in paths[1:_MOST_FILES])]
    columns = [
        Column(f"channel_{place}", place, "", "", [], [log.values[i] for log in logs])
        for i, place in enumerate(places)
    ]
    guesses = ["Every sample is taken as healthy."]
    return Found(None, None, columns, {}, True, first.rate or 0.0, True, guesses=guesses)


def _worth_reading(columns: Sequence[Offered], found: Found, *, watched: bool) -> list[Offered]:
    """Without counters and the label, which is guessed if it was not named."""
    asked, others = (columns[:1], columns[1:]) if watched else ([], columns)
    if not found.label:
        names = (str(each.column) for each in others)
        found.label = next((name for name in names if re.fullmatch(_LABELS, name)), None)
        found.guesses.append(
            f"By its name, column {found.label!r} is the label: 1 is a fault and 0 is healthy."
            if found.label
            else "Every row is taken as healthy. If there are labels, name them with --label "
            "COLUMN, and --fault LABEL if they are not 0 and 1."
        )
    rest = [
        each
        for each in others
        if str(each.column).casefold() != (found.label or "").casefold()
        and not re.fullmatch(_COUNTERS, str(each.column))
    ]
    if len(rest) > _MOST_COLUMNS:
        heading = asked[0].heading if asked else ""
        near = [each for each in rest if each.heading == heading != ""]
        measured = [each for each in rest if re.search(_MEASURED, str(each.column))]
        # In a console's dozens of pairs, the rest are about the program and not the equipment.
        console = measured and any(each.heading for each in rest)
        rest = list(dict.fromkeys([*near, *measured, *([] if console else rest)]))
    return [*asked, *rest[:_MOST_COLUMNS]]


def _read(path: Path, offered: Sequence[Offered], found: Found, fault: Sequence[str] | None) -> Log:
    """Where the log mixes several sensors, only the first one's rows."""
    columns = [each.column for each in offered]
    while True:
        try:
            return read_log(
                path,
                columns,
                found.label,
                fault or None,
                label_optional=True,
                where=found.where,
                switches=columns,
                sparse=True,
            )
        except MixedError as mixed:
            found.where[mixed.column] = mixed.kinds[:1]
            found.guesses.append(
                f"The log mixes {', '.join(mixed.kinds)}; data.where picks the first."
            )


def identifier(text: str | int, taken: Sequence[str], otherwise: str) -> str:
    """A name for C: without a unit or a note, but with an index."""
    indexed = re.sub(r"\[(\d+)\]", r"_\1", str(text).lower())
    words = re.findall(r"[a-z0-9]+", re.split(r"[,(\[]", indexed)[0])
    name = "_".join(words)[:_LONGEST_NAME].strip("_")
    with suppress(ValueError):
        if name not in ("gauge", "reason", "filter", *taken):
            return check_name(name)
    return f"{otherwise}_{len(taken) + 1}"
