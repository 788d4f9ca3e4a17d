"""Runs of the firmware sample by sample, as a CSV file or a picture."""

import io
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from idiotlight_generator.common.arrays import Bytes, Codes, Floats, Mask
from idiotlight_generator.common.errors import InputError
from idiotlight_generator.model.answers import Level, Reason
from idiotlight_generator.model.design import Wiring
from idiotlight_generator.model.rows import Piece
from idiotlight_generator.model.ruleset import RuleSet
from idiotlight_generator.solve.runner import Answers
from idiotlight_sim.backends.calls import Op
from idiotlight_sim.compiled import ops_of
from idiotlight_sim.measure.scenarios import Played

from . import files
from .making import Made, RuleAlarm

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


def of_log(alarm: Made, piece: Piece, answers: Answers, labelled: bool) -> Timeline:
    fault, signals = (
        piece.fault if labelled else None,
        _signals(alarm, ops_of(Op.SAMPLE, piece), piece.codes, piece.hold),
    )
    return Timeline(piece.name, piece.codes, answers, fault, piece.hold, signals)


def of_scenario(alarm: Made, played: Played) -> Timeline:
    signals = _signals(alarm, played.ops, played.codes, 1.0)
    return Timeline(played.scenario.name, played.codes, played.answers, signals=signals)


def _signals(alarm: Made, ops: Op | Bytes, codes: Codes, hold: float) -> dict[str, Floats]:
    if not (isinstance(alarm, RuleAlarm) and alarm.design.signals):
        return {}
    return alarm.compiled.values(alarm.compiled.host.tapped(ops, codes, hold).taps)


def check_plot(plot: Path | None) -> None:
    if plot and plot.suffix.lower() not in PICTURE_FORMATS:
        raise InputError(f"{plot}: a plot's name must end in {', '.join(PICTURE_FORMATS)}")


def save(
    design: Wiring, timelines: Sequence[Timeline], csv: Path | None, plot: Path | None
) -> None:
    contents = {}
    if csv:
        contents[csv] = _csv(design, timelines)
    if plot:
        from ..review.canvas import exported, styled
        from ..review.time_pictures import timelines_figure

        with styled():
            contents[plot] = exported(timelines_figure(design, timelines), plot.suffix[1:].lower())
    files.write(contents)


def _csv(design: Wiring, timelines: Sequence[Timeline]) -> bytes:
    import polars as pl

    out = io.BytesIO()
    for run in timelines:
        # A spreadsheet would run a cell that starts like a formula.
        title = "'" * (run.title.lstrip()[:1] in tuple("=+-@")) + run.title
        sample = pl.int_range(run.codes.shape[1], eager=True)
        columns = {"run": pl.repeat(title, len(sample), eager=True), "sample": sample}
        if design.timers:
            columns["seconds"] = sample * run.hold / design.timers.sample_rate
        for sensor, codes in zip(design.sensors, run.codes, strict=True):
            unit = " ".join(sensor.unit.split()) or "value"
            columns[f"{sensor.name} [{unit}]"] = pl.Series(sensor.value(codes)).round_sig_figs(12)
            columns[f"{sensor.name}_code"] = pl.Series(codes)
        for name, values in run.signals.items():
            assert isinstance(design, RuleSet)
            unit = " ".join(design.sources[name].signal.unit.split()) or "value"
            columns[f"{name} [{unit}]"] = pl.Series(values, nan_to_null=True).round_sig_figs(7)
        for name, kind, column in (
            ("level", Level, run.answers.level),
            ("reason", Reason, run.answers.reason),
        ):
            columns[name] = pl.Series([member.name for member in kind]).gather(column)
        columns["gauge"] = pl.Series(run.answers.gauge)
        for rule in design.rules if isinstance(design, RuleSet) else ():
            columns[f"rule_{rule.name}"] = pl.Series(run.answers.value & rule.bit != 0).cast(
                pl.UInt8
            )
        if run.fault is not None:
            columns["fault"] = pl.Series(run.fault).cast(pl.UInt8)
        pl.DataFrame(columns).write_csv(out, include_header=not out.tell())
    return out.getvalue()
