"""The commands as functions. Each takes a spec's path or its parsed tables, and `overrides`."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from idiotlight_generator.common.errors import InputError
from idiotlight_generator.common.parallel import side_by_side
from idiotlight_generator.logs import find_logs
from idiotlight_generator.model.logged import Account, Logged, load_logs, read_rows
from idiotlight_generator.model.rows import Piece, Progress, Rows, silent
from idiotlight_generator.model.sensors import sensors_of
from idiotlight_generator.spec import Spec, blaming, load_spec
from idiotlight_generator.spec.checks import need
lazy from idiotlight_generator.c.text import templates
lazy from idiotlight_sim.backends.host import ffi
lazy from idiotlight_sim.backends.places import check_place, open_firmware
lazy from idiotlight_sim.compiled import play

lazy from .commands import files, timelines
lazy from .commands.building import built, inputs_of, verified
lazy from .commands.comparison import compared
lazy from .commands.device import Device, Values, to_codes
lazy from .commands.evidence import first_alarms, replayed
lazy from .commands.explanation import explained
lazy from .commands.figures import figures
lazy from .commands.making import Made, make
lazy from .commands.saved_bytes import read_saved, why_refused
lazy from .commands.simulation import long_run, played_scenarios, scenario_result
lazy from .commands.spectra import spectra
lazy from .commands.versus import versus
lazy from .decoded import Decoded
lazy from .results import AlarmFigures, Built, Explained, Replayed, Solved, Verified, Versus
lazy from .review.page import page
lazy from .simulated import Simulated

File = str | PathLike[str]
Source = File | Mapping[str, object]
Overrides = Mapping[str, object] | None


_own_errstate = np.errstate(all="warn", under="ignore")
"""Far tails underflow by design, and some libraries tell numpy to raise on that."""


def _spec(source: Source, overrides: Overrides) -> Spec:
    return load_spec(source if isinstance(source, Mapping) else Path(source), overrides)


def _made(spec: Spec, progress: Progress) -> Made:
    if not spec.logs:
        return make(spec, progress)
    # Importing the solver takes as long as reading millions of rows, so both are done at once.
    with blaming(spec.path):
        _, logged = side_by_side(_import_solver, lambda: load_logs(spec, progress))
    return make(spec, progress, logged)


def _import_solver() -> None:
    """The reader needs the first of these as soon as it has its file."""
    for module in ("polars", "idiotlight.commands.figures", "scipy.special"):
        import_module(module)
    templates().get_template("header/alarm.h.j2")
    ffi()


def _path(file: File | None) -> Path | None:
    return None if file is None else Path(file)


def solve(
    spec: Source, *, overrides: Overrides = None, progress: Progress = silent
) -> Solved | AlarmFigures:
    """When the light comes on, and how often wrongly."""
    result = alarm_figures(spec, overrides=overrides, progress=progress)
    return result.unnamed or result


@_own_errstate
def alarm_figures(spec: Source, *, overrides: Overrides, progress: Progress) -> AlarmFigures:
    """The same, in one form however the spec is written."""
    return figures(_made(_spec(spec, overrides), progress))


@_own_errstate
def compare(
    spec: Source,
    other: Source | None = None,
    logs: File | Sequence[File] = (),
    *,
    overrides: Overrides = None,
    progress: Progress = silent,
) -> list[Solved] | Versus:
    """Every strategy, cheapest first; or two specs side by side. `overrides` are the last one's."""
    if other is not None:
        patterns = [str(log) for log in ([logs] if isinstance(logs, str | PathLike) else logs)]
        return versus([_spec(spec, None), _spec(other, overrides)], patterns, progress)
    return compared(_spec(spec, overrides), progress)


@_own_errstate
def explain(
    spec: Source,
    values: Mapping[str, float],
    *,
    overrides: Overrides = None,
    progress: Progress = silent,
) -> Explained:
    """One reading, given as a physical value for each sensor's name."""
    return explained(_made(_spec(spec, overrides), progress), values)


@_own_errstate
def build(
    spec: Source,
    out: File,
    *,
    check: bool = False,
    agent: bool = False,
    self_test: bool = False,
    depfile: File | None = None,
    overrides: Overrides = None,
    progress: Progress = silent,
) -> Built:
    """Cross-checks the headers and writes those that changed; `check` only lists those."""
    made = _made(_spec(spec, overrides), progress)
    progress("cross-checking", 0, 0)
    return built(
        made, Path(out), check=check, agent=agent, self_test=self_test, depfile=_path(depfile)
    )


@_own_errstate
def verify(
    spec: Source,
    *,
    headers: File | None = None,
    on: str = "host",
    overrides: Overrides = None,
    progress: Progress = silent,
) -> Verified:
    """The compiled C against the float reference; then, `on` a core or board, against the host."""
    check_place(on)
    made = _made(_spec(spec, overrides), progress)
    progress("cross-checking", 0, 0)
    return verified(made, _path(headers), on)


@_own_errstate
def replay(
    spec: Source,
    logs: File | Sequence[File] | Values,
    labels: ArrayLike | None = None,
    *,
    on: str = "host",
    csv: File | None = None,
    plot: File | None = None,
    overrides: Overrides = None,
    progress: Progress = silent,
) -> Replayed:
    """Log files, or an array of physical values with `labels`, through the compiled C."""
    check_place(on)
    timelines.check_plot(_path(plot))
    parsed = _spec(spec, overrides)
    made = _made(parsed, progress)
    paths, logged = _rows(made.spec, logs, labels, progress)
    rows = logged.rows
    with blaming(parsed.path):
        inputs = inputs_of(parsed)
    files.refuse_to_overwrite(map(_path, (csv, plot)), [*paths, *inputs])
    progress("replaying", 0, 0)
    with closing(open_firmware(on, made.compiled.host)) as firmware:
        answers = [play(firmware, piece) for piece in rows.pieces]
    heard = spectra(made.compiled, rows.pieces, answers)
    if csv or plot:
        pairs = zip(rows.pieces, answers, strict=True)
        runs = [timelines.of_log(made, *pair, rows.labelled) for pair in pairs]
        timelines.save(made.alarm, runs, _path(csv), _path(plot), heard)
    healthy = bool(parsed.logs and not parsed.learns_fault)
    result = replayed(made, answers, logged, healthy=healthy)
    return replace(result, first_alarms=first_alarms(made.alarm, answers, rows), spectra=heard)


def _rows(
    spec: Spec, logs: object, labels: ArrayLike | None, progress: Progress
) -> tuple[list[Path], Logged]:
    with blaming(spec.path):
        sensors = sensors_of(spec)
    given = [logs] if isinstance(logs, str | PathLike) else logs
    if (
        isinstance(given, Sequence)
        and given
        and all(isinstance(log, str | PathLike) for log in given)
    ):
        paths = find_logs([str(log) for log in given], Path())
        return paths, read_rows(paths, sensors, spec, progress, label_optional=True)
    codes = to_codes(spec, sensors, cast(Values, logs))
    fault = np.zeros(codes.shape[1]) if labels is None else np.asarray(labels)
    if fault.shape != codes.shape[1:] or not np.isin(fault, (0, 1)).all():
        raise InputError(f"labels must be {codes.shape[1]} values, one for each row, each 0 or 1")
    piece = Piece(codes, fault.astype(bool), name="array")
    return [], Logged(spec, Rows((piece,), labels is not None), Account())


@_own_errstate
def simulate(
    spec: Source,
    *,
    on: str = "host",
    long: str | float | None = None,
    seed: int = 0,
    csv: File | None = None,
    plot: File | None = None,
    overrides: Overrides = None,
    progress: Progress = silent,
) -> Simulated:
    """The spec's scenarios, or a default set; then `long` of healthy noise, on the host."""
    check_place(on)
    timelines.check_plot(_path(plot))
    made = _made(_spec(spec, overrides), progress)
    files.refuse_to_overwrite(map(_path, (csv, plot)), inputs_of(made.spec))
    with closing(open_firmware(on, made.compiled.host)) as firmware:
        played = played_scenarios(made, firmware, seed)
    healthy = long_run(made, long, seed, progress)
    runs = [timelines.of_scenario(made, each) for each in played]
    timelines.save(made.alarm, runs, _path(csv), _path(plot))
    rate = made.spec.stream.sample_rate if made.spec.stream else None
    return Simulated(
        all(p.passed is not False for p in played),
        rate,
        [scenario_result(made.alarm, each) for each in played],
        healthy,
    )


@_own_errstate
def report(
    spec: Source, out: File, *, overrides: Overrides = None, progress: Progress = silent
) -> Verified:
    """Writes one HTML file for a design review, and returns the cross-check that it shows."""
    made = _made(_spec(spec, overrides), progress)
    files.refuse_to_overwrite([Path(out)], inputs_of(made.spec))
    progress("drawing", 0, 0)
    text, check = page(made)
    files.write({Path(out): text.encode()})
    return check


@_own_errstate
def decode(
    spec: Source, saved: File | bytes, *, overrides: Overrides = None, progress: Progress = silent
) -> Decoded:
    """A unit's saved bytes, or a file of them in binary or hex, through the C's `restore`."""
    parsed = _spec(spec, overrides)
    with blaming(parsed.path):
        need(parsed.persists, "it saves no bytes, having no stream.persist = true and no baseline")
    if isinstance(saved, str | PathLike):
        data, source = read_saved(Path(saved)), f"{saved}: "
    else:
        data, source = bytes(saved), ""
    made = _made(parsed, progress)
    if not (state := Device(made).restore(data)):
        raise InputError(source + why_refused(data, made.compiled.headers))
    return state


@_own_errstate
def load(spec: Source, *, overrides: Overrides = None) -> Device:
    """The compiled firmware, to read arrays with or to step inside a plant model."""
    return Device(_made(_spec(spec, overrides), silent))
