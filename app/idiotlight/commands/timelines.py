"""Runs of the firmware sample by sample, as a CSV file or a picture."""

import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

lazy import polars as pl

from idiotlight_generator.common.arrays import Bytes, Codes, Floats, Mask
from idiotlight_generator.common.errors import InputError
from idiotlight_generator.model.alarm import Alarm
from idiotlight_generator.model.answers import Level, Reason
from idiotlight_generator.model.rows import Piece
from idiotlight_generator.solve.runner import Answers
from idiotlight_sim.backends.calls import Op
from idiotlight_sim.compiled import ops_of
from idiotlight_sim.measure.scenarios import Played

from ..heard import Spectrum
from . import files
from .making import Made
lazy from ..review.canvas import exported, styled
lazy from ..review.spectrum import spectrum_figure
lazy from ..review.time_pictures import timelines_figure

PICTURE_FORMATS = (".png", ".svg", ".pdf")


@dataclass(frozen=True, eq=False)
class Timeline:
    title: str
    codes: Codes
    answers: Answers
    fault: Mask | None = None
    hold: float = 1.0
    """Samples for each row."""
    signals: dict[str, Floats] = field(default_factory=dict)
    """Each one's physical values, which are NaN where it has none."""
    event: int | None = None
    """The row at which a scenario's event starts."""
    levels: Mapping[str, Sequence[float]] = field(default_factory=dict)
    """By sensor or signal: where a reading that stays trips a rule."""


def of_log(made: Made, piece: Piece, answers: Answers, labelled: bool) -> Timeline:
    fault, signals = (
        piece.fault if labelled else None,
        _signals(made, ops_of(Op.SAMPLE, piece), piece.codes, piece.hold),
    )
    return Timeline(piece.name, piece.codes, answers, fault, piece.hold, signals)


def of_scenario(made: Made, played: Played) -> Timeline:
    signals = _signals(made, played.ops, played.codes, 1.0)
    event = None if played.scenario.shape == "healthy" else played.at
    return Timeline(
        played.scenario.name, played.codes, played.answers, signals=signals, event=event
    )


def _signals(made: Made, ops: Op | Bytes, codes: Codes, hold: float) -> dict[str, Floats]:
    if not made.alarm.signals:
        return {}
    return made.compiled.values(made.compiled.host.tapped(ops, codes, hold).taps)


def check_plot(plot: Path | None) -> None:
    if plot and plot.suffix.lower() not in PICTURE_FORMATS:
        raise InputError(f"{plot}: a plot's name must end in {', '.join(PICTURE_FORMATS)}")


def save(
    alarm: Alarm,
    timelines: Sequence[Timeline],
    csv: Path | None,
    plot: Path | None,
    spectra: Mapping[str, Spectrum] | None = None,
) -> None:
    contents = {}
    if csv:
        contents[csv] = _csv(alarm, timelines)
    if plot:
        with styled():
            figure = timelines_figure(alarm, timelines)
            figure = spectrum_figure(spectra, figure) if spectra else figure
            contents[plot] = exported(figure, plot.suffix[1:].lower())
    files.write(contents)


def _csv(alarm: Alarm, timelines: Sequence[Timeline]) -> bytes:
    out = io.BytesIO()
    for run in timelines:
        # A spreadsheet would run a cell that starts like a formula.
        title = ("'" if run.title.lstrip()[:1] in tuple("=+-@") else "") + run.title
        sample = pl.int_range(run.codes.shape[1], eager=True)
        columns = {"run": pl.repeat(title, len(sample), eager=True), "sample": sample}
        if alarm.timers:
            columns["seconds"] = sample * run.hold / alarm.timers.sample_rate
        for sensor, codes in zip(alarm.sensors, run.codes, strict=True):
            unit = " ".join(sensor.unit.split()) or "value"
            columns[f"{sensor.name} [{unit}]"] = pl.Series(sensor.value(codes)).round_sig_figs(12)
            columns[f"{sensor.name}_code"] = pl.Series(codes)
        for name, values in run.signals.items():
            unit = " ".join(alarm.sources[name].signal.unit.split()) or "value"
            columns[f"{name} [{unit}]"] = pl.Series(values, nan_to_null=True).round_sig_figs(7)
        for name, kind, column in (
            ("level", Level, run.answers.level),
            ("reason", Reason, run.answers.reason),
        ):
            columns[name] = pl.Series([member.name for member in kind]).gather(column)
        columns["gauge"] = pl.Series(run.answers.gauge)
        for rule in alarm.named_rules:
            columns[f"rule_{rule.name}"] = pl.Series(run.answers.value & rule.bit != 0).cast(
                pl.UInt8
            )
        if run.fault is not None:
            columns["fault"] = pl.Series(run.fault).cast(pl.UInt8)
        pl.DataFrame(columns).write_csv(out, include_header=not out.tell())
    return out.getvalue()
