"""Runs of the firmware sample by sample, as a CSV file or a picture."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from idiotlight_generator.common.arrays import Codes, Mask
from idiotlight_generator.common.errors import InputError
from idiotlight_generator.model.answers import Level, Reason
from idiotlight_generator.model.design import Design
from idiotlight_generator.model.rows import Piece
from idiotlight_generator.solve.runner import Answers

from . import files

PICTURE_FORMATS = (".png", ".svg", ".pdf")


@dataclass(frozen=True, eq=False)
class Timeline:
    title: str
    codes: Codes
    answers: Answers
    fault: Mask | None = None
    hold: float = 1.0
    """Samples for each row."""

    @classmethod
    def of(cls, piece: Piece, answers: Answers, labelled: bool) -> "Timeline":
        return cls(piece.name, piece.codes, answers, piece.fault if labelled else None, piece.hold)


def check_plot(plot: Path | None) -> None:
    if plot and plot.suffix.lower() not in PICTURE_FORMATS:
        raise InputError(f"{plot}: a plot's name must end in {', '.join(PICTURE_FORMATS)}")


def save(
    design: Design, timelines: Sequence[Timeline], csv: Path | None, plot: Path | None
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


def _csv(design: Design, timelines: Sequence[Timeline]) -> bytes:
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
        for name, kind, column in (
            ("level", Level, run.answers.level),
            ("reason", Reason, run.answers.reason),
        ):
            columns[name] = pl.Series([member.name for member in kind]).gather(column)
        columns["gauge"] = pl.Series(run.answers.gauge)
        if run.fault is not None:
            columns["fault"] = pl.Series(run.fault).cast(pl.UInt8)
        pl.DataFrame(columns).write_csv(out, include_header=not out.tell())
    return out.getvalue()
