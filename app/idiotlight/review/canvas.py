"""One look for every picture, and their export."""

import io
import warnings
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, cast

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from idiotlight_generator.model.answers import Level
from idiotlight_generator.model.signals import Signal
from idiotlight_generator.spec import units

NORMAL, FAULT, INK = "#1f6fb2", "#b3261e", "#222222"
LEVEL_COLOURS = {
    Level.UNKNOWN: "#cccccc",
    Level.OK: "#ffffff",
    Level.WARNING: "#ffe9b0",
    Level.ALARM: "#f08c84",
    Level.SENSOR_FAULT: "#8a70c9",
    Level.NEED_SECOND: "#cfe6f7",
}
"""They differ in lightness too, for a page that is printed in grey."""
WIDTH = 5.2
"""Inches. Its text is still readable on a phone."""
_TIME_TICKS = {
    "1 ms": 0.001,
    "10 ms": 0.01,
    "0.1 s": 0.1,
    "1 s": 1,
    "10 s": 10,
    "1 min": 60,
    "10 min": 600,
    "1 h": 3600,
    "6 h": 6 * 3600,
    "1 day": units.DAY,
    "1 week": 7 * units.DAY,
    "1 month": 30 * units.DAY,
    "1 year": units.YEAR,
}
_LEGEND_ROW = 0.17
"""Inches."""
STYLE = {
    "text.parse_math": False,  # Users' units are text, never mathematics.
    "svg.fonttype": "none",
    "svg.hashsalt": "idiotlight",
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 9.5,
    "legend.frameon": False,
    "legend.fontsize": 8,
    "lines.linewidth": 1.3,
}


@dataclass(frozen=True)
class Picture:
    caption: str
    figure: Figure


def styled() -> AbstractContextManager[None]:
    return matplotlib.rc_context(cast(Any, STYLE))


def canvas(height: float = 3.6, left: float = 0.12, above: float = 0.45) -> tuple[Figure, Axes]:
    """`above` is the room for the legend, in inches."""
    figure = Figure(figsize=(WIDTH, height))
    return figure, figure.add_axes((left, 0.5 / height, 0.97 - left, 1 - (0.5 + above) / height))


def logarithmic(axes: Axes, which: str) -> None:
    """With plain tick labels, since mathematical text is off."""
    getattr(axes, f"set_{which}scale")("log")
    axis = axes.xaxis if which == "x" else axes.yaxis
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter("")
    if np.ptp(np.log10(axis.get_view_interval())) < 2:
        axis.set_major_locator(LogLocator(subs=(1, 2, 5)))


def time_axis(axes: Axes, label: str) -> None:
    """For seconds, on a logarithmic scale."""
    logarithmic(axes, "x")
    low, high = axes.get_xlim()
    ticks = {text: at for text, at in _TIME_TICKS.items() if low <= at <= high}
    if len(ticks) > 1:
        axes.set_xticks(list(ticks.values()), list(ticks))
    else:
        axes.xaxis.set_major_formatter(lambda seconds, _: units.spoken(seconds, 2))
    axes.set(xlabel=label)


def legend(axes: Axes, more: Sequence[Artist] = ()) -> None:
    """Above the picture, where it hides nothing."""
    handles = [*axes.get_legend_handles_labels()[0], *more]
    axes.legend(
        handles=handles, loc="lower left", bbox_to_anchor=(-0.06, 1), ncols=3, columnspacing=1
    )
    box, rows = axes.get_position(), -(-len(handles) // 3)
    top = min(box.y1, 1 - _LEGEND_ROW * (rows + 1) / axes.figure.bbox.height * axes.figure.dpi)
    axes.set_position((box.x0, box.y0, box.width, top - box.y0))


def axis_label(sensor: Signal) -> str:
    return f"{sensor.name} ({sensor.unit})" if sensor.unit else sensor.name


def exported(figure: Figure, kind: str) -> bytes:
    out = io.BytesIO()
    blank = {
        "svg": dict.fromkeys(("Date", "Creator", "Format", "Type")),
        "pdf": {"CreationDate": None},
    }
    with styled(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")
        figure.savefig(out, format=kind, dpi=110, metadata=blank.get(kind))
    return out.getvalue()
