"""From log files to runs of codes at the device's rate, with an account of what was read."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise, repeat
from pathlib import Path

import numpy as np

from ..common.arrays import Codes, Floats, Mask
from ..common.errors import InputError
from ..common.parallel import in_parallel
from ..logs import (
    JITTER,
    LabelCount,
    Log,
    find_logs,
    is_sound,
    read_log,
    read_log_of_windows,
    read_sound,
    steps_of,
)
from ..spec import Spec
from ..spec.checks import check_stream
from ..spec.quantities import contradict, unit_in
from ..spec.rules import check_rules
from ..spec.tables import Data
from .bursts import band_window, joined, refuse_other_rate
from .dropouts import sifted
from .rows import CHUNK, Piece, Progress, Rows, silent
from .sensors import Sensor, sensors_of

FAR_OUTSIDE = 0.1
"""How far past its range, as a share of that range, a logged value may saturate."""
_MOST_OUTSIDE = 0.5
"""If more of a class lies farther out, it is the range or the unit that is wrong."""
_SHUFFLED = 1 / 3
"""Rows are in no order if over this share of their steps run back. Restarts are far fewer."""


@dataclass
class Account:
    """What was read."""

    files: list[str] = field(default_factory=list)
    columns: dict[str, str] = field(default_factory=dict)
    """For each sensor, in the first file."""
    rows: int = 0
    skipped: dict[str, int] = field(default_factory=dict)
    unfitted: dict[str, int] = field(default_factory=dict)
    """Rows that are played, but enter no fit. Both count rows by the reason."""
    labels: list[LabelCount] = field(default_factory=list)
    time: str | None = None
    """Where the times were found."""
    seconds: float = 0.0
    interval: float | None = None
    runs: int = 0
    hold: float = 1.0
    """Samples of the device for each row that is kept."""
    notes: list[str] = field(default_factory=list)
    """What had to be guessed or filled in, as sentences."""
    guessed_time_unit: str | None = None


@dataclass(frozen=True, eq=False)
class Logged:
    spec: Spec
    """With the logs' own sample rate, if it stated none."""
    rows: Rows
    account: Account

    def only(self, spec: Spec, sensors: list[int]) -> Logged:
        """For a spec that uses these of the sensors."""
        pieces = tuple(replace(piece, codes=piece.codes[sensors]) for piece in self.rows.pieces)
        return Logged(spec, replace(self.rows, pieces=pieces), self.account)


def load_logs(spec: Spec, progress: Progress = silent) -> Logged | None:
    """Those that the spec is fitted to."""
    if not spec.logs:
        return None
    paths = find_logs(spec.logs.files or (), spec.path.parent)
    return read_rows(paths, sensors_of(spec), spec, progress, label_optional=not spec.learns_fault)


def read_rows(
    paths: Sequence[Path],
    sensors: Sequence[Sensor],
    spec: Spec,
    progress: Progress = silent,
    *,
    label_optional: bool = False,
) -> Logged:
    data, rate = spec.data or Data(), spec.stream.sample_rate if spec.stream else 0.0
    account, pieces, labelled = Account(), list[Piece](), []
    untimed, timeless = 0, []
    for done, path in enumerate(paths):
        progress(f"reading {path.name}", done, len(paths))
        log = _read(path, sensors, data, rate, account.guessed_time_unit, label_optional)
        _refuse_other_units(log, sensors)
        if spec.stream and not spec.stream.sample_rate:
            spec = _at_own_rate(spec, log)
        _note(account, log, sensors)
        runs = list(_runs(_piece(log, sensors, account), log.seconds, spec, account))
        if runs[1:] and (window := band_window(spec)):
            rows_read, runs = sum(map(len, runs)), [joined(runs, window)]
            _add(account.skipped, "past the last whole window of a burst", rows_read - len(runs[0]))
        pieces += runs
        labelled.append(log.fault is not None)
        untimed += log.untimed
        timeless += [path.name] if log.seconds is None else []
    if untimed:
        account.notes.append(
            f"On {untimed:,} of the rows the time cannot be read, so it is taken from their "
            "neighbours."
        )
    if 0 < len(timeless) < len(paths):
        account.notes.append(
            f"There are no times in {len(timeless)} of the files, such as {timeless[0]}, so their "
            "rows are taken to come at the sample rate."
        )
    if any(labelled) and not all(labelled):
        raise InputError(
            f"{paths[labelled.index(False)]} has no column {data.label!r}, but "
            f"{paths[labelled.index(True)]} has; replay labelled and unlabelled logs apart"
        )
    rows = sifted(Rows(tuple(pieces), all(labelled)), sensors, account.unfitted, spec.context)
    if spec.stream and (startup := spec.stream.samples(spec.stream.startup)):
        pieces = [_after_startup(piece, startup, account) for piece in rows.pieces]
        rows = replace(rows, pieces=tuple(pieces))
    account.rows, account.runs = len(rows), len(pieces)
    return Logged(spec, rows, account)


def _after_startup(piece: Piece, startup: int, account: Account) -> Piece:
    """No rule judges those first samples, so an inrush there must widen no fit."""
    judged = np.arange(len(piece)) * piece.hold >= startup
    _add(account.unfitted, "within stream.startup", int(np.count_nonzero(~judged)))
    return replace(piece, sound=judged if piece.sound is None else piece.sound & judged)


def _read(
    path: Path,
    sensors: Sequence[Sensor],
    data: Data,
    rate: float,
    earlier_unit: str | None,
    label_optional: bool,
) -> Log:
    columns = [s.stated.column or s.name for s in sensors]
    if is_sound(path):
        if data.where or (data.label and not label_optional):
            raise InputError(f"{path}: WAV holds only samples; remove data.where and data.label")
        log = read_sound(path, columns)
        return replace(log, seconds=None) if data.time is False else log
    if data.rows == "windows":
        if data.time or data.where or (data.label and not label_optional):
            raise InputError(
                'with data.rows = "windows", a row holds only samples; remove data.time, '
                "data.where and data.label"
            )
        return read_log_of_windows(path, len(sensors))
    return read_log(
        path,
        columns,
        data.label,
        data.fault,
        label_optional=label_optional,
        time=data.time,
        time_unit=data.time_unit,
        earlier_unit=earlier_unit,
        rate=rate,
        where=data.where,
        switches=[c for c, s in zip(columns, sensors, strict=True) if s.is_switch],
    )


def _refuse_other_units(log: Log, sensors: Sequence[Sensor]) -> None:
    for sensor, title in zip(sensors, log.titles, strict=True):
        if not sensor.stated.raw and contradict(logged := unit_in(title), sensor.unit):
            raise InputError(
                f"{log.path}: {title} is in {logged}, but sensor.{sensor.name} is in "
                f"{sensor.unit}; state the sensor in {logged}, or correct the log"
            )


def _add(counts: dict[str, int], why: str, count: int) -> None:
    if count:
        counts[why] = counts.get(why, 0) + count


def _note(account: Account, log: Log, sensors: Sequence[Sensor]) -> None:
    account.files.append(log.path.name)
    account.columns = account.columns or {
        s.name: t for s, t in zip(sensors, log.titles, strict=True)
    }
    for why, count in log.skipped.items():
        _add(account.skipped, why, count)
    labels: Counter[LabelCount] = Counter()
    for each in (*account.labels, *log.labels):
        labels[replace(each, rows=0)] += each.rows
    account.labels = [replace(each, rows=rows) for each, rows in labels.most_common()]
    if (log.clock or log.rate) and not account.time:
        account.time = log.clock.title if log.clock else "the file's rate"
    account.notes += [note for note in log.notes if note not in account.notes]
    account.guessed_time_unit = account.guessed_time_unit or log.guessed_unit


def _piece(log: Log, sensors: Sequence[Sensor], account: Account) -> Piece:
    codes = np.empty((len(sensors), len(log.values[0])), np.int32)
    fault = np.zeros(codes.shape[1], bool) if log.fault is None else log.fault
    lost, sound = None, log.known
    for sensor, wild in zip(
        sensors, in_parallel(_convert, repeat(log), sensors, log.values, codes), strict=True
    ):
        if wild is not None:
            _add(account.unfitted, f"{sensor.name} is missing or far out of range", int(wild.sum()))
            lost = wild if lost is None else lost | wild
    if lost is not None:
        sound = ~lost if sound is None else sound & ~lost
    return Piece(codes, fault, sound, log.known, lost, name=log.path.name)


def _convert(log: Log, sensor: Sensor, values: Floats, out: Codes) -> Mask | None:
    """Returns the rows that have no code, if there are any."""
    raw = sensor.stated.raw
    low, high = (sensor.lowest, sensor.highest) if raw else sensor.bounds
    slack = 0 if raw else FAR_OUTSIDE * (high - low)
    for start in range(0, len(values), CHUNK):
        part = values[start : start + CHUNK]
        out[start : start + CHUNK] = np.clip(part, low, high) if raw else sensor.code(part)
    missing = [value for value in sensor.stated.missing if not low <= value <= high]
    if not (raw or missing) and low - slack <= values.min() and values.max() <= high + slack:
        return None
    named = np.isin(values, missing)
    wild = ~named & ((values < low - slack) | (values > high + slack) | (raw & (values % 1 != 0)))
    classes = [~named] if log.fault is None else [log.fault, ~log.fault]
    if any(wild[rows].sum() > _MOST_OUTSIDE * rows.sum() for rows in classes):
        cause = (
            f"no code from {low} to {high}; check bits, or remove raw = true"
            if raw
            else f"far outside its range of {low:g} to {high:g}, like most such rows; check the "
            "unit and the range, set raw = true if the log holds ADC codes, or list it in missing"
        )
        row = int(wild.argmax())
        raise InputError(
            f"{log.path}, line {log.line(row)}: {sensor.name} is {values[row]:g}, {cause}"
        )
    return wild | named if (wild | named).any() else None


def _at_own_rate(spec: Spec, log: Log) -> Spec:
    if log.seconds is None:
        raise InputError(
            f"stream.sample_rate is missing, and {log.path.name} has no times to take it from; "
            "give it in Hz, or name the time column in data.time"
        )
    interval = _interval(log.seconds, log.path.name, ordered=True)[0]
    spec = spec.at_rate(log.rate or 1 / float(f"{interval:.3g}"))
    assert spec.stream
    check_stream(spec.stream)
    if band_window(spec):  # Only now is it known how many bands there are.
        check_rules(spec)
    return spec


def _interval(seconds: Floats, name: str, *, ordered: bool) -> tuple[float, Mask]:
    """And the gaps. An alarm that judges each reading alone needs no `ordered` rows."""
    interval, gaps = steps_of(seconds)
    back = np.count_nonzero(np.diff(seconds) < 0) if ordered and gaps.any() else 0
    if interval <= 0 or back > max(_SHUFFLED * len(gaps), 1):
        raise InputError(
            f"the times in {name} are in no order; sort its rows by time, or set data.time = false"
        )
    return interval, gaps


def _runs(piece: Piece, seconds: Floats | None, spec: Spec, account: Account) -> Iterator[Piece]:
    """A gap ends a run. A faster log is thinned, and the rows of a slower one are held."""
    if seconds is None:
        yield piece
        return
    interval, gaps = _interval(seconds, piece.name, ordered=bool(spec.stream))
    account.seconds += interval * len(piece)
    account.interval = account.interval or interval
    if spec.stream and band_window(spec):
        refuse_other_rate(piece.name, interval, spec.stream.sample_rate)
    hold = interval * spec.stream.sample_rate if spec.stream else 1.0
    cuts = np.flatnonzero(gaps) + 1 if spec.stream else ()
    for start, end in pairwise((0, *cuts, len(piece))):
        run = piece[start:end]
        if hold < 1 / JITTER:
            run = run[np.arange(0, len(run) - 1 / 2, 1 / hold).round().astype(np.intp)]
            _add(account.skipped, "between the device's samples", int(end - start) - len(run))
        elif hold > JITTER:
            run, account.hold = replace(run, hold=hold), max(account.hold, hold)
        yield replace(run, resumes=bool(start))
