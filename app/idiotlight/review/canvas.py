"""One look for every picture, and their export."""

import io
import warnings
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any, cast

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from idiotlight_generator.model.answers import Level
from idiotlight_generator.model.signals import Signal

NORMAL, FAULT, INK = "#1f6fb2", "#b3261e", "#222222"
LEVEL_COLOURS = {
    Level.UNKNOWN: "#e6e6e6",
    Level.OK: "#ffffff",
    Level.WARNING: "#ffe3a3",
    Level.ALARM: "#f6b3ad",
    Level.SENSOR_FAULT: "#c9b8e8",
    Level.NEED_SECOND: "#cfe6f7",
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


def styled() -> AbstractContextManager[None]:
    return matplotlib.rc_context(cast(Any, STYLE))


def canvas(height: float = 3.6, left: float = 0.12, above: float = 0.45) -> tuple[Figure, Axes]:
    """`above` is the room for the legend, in inches."""
    figure = Figure(figsize=(5.2, height))
    return figure, figure.add_axes((left, 0.5 / height, 0.97 - left, 1 - (0.5 + above) / height))


def logarithmic(axes: Axes, which: str) -> None:
    """With plain tick labels, since mathematical text is off."""
    getattr(axes, f"set_{which}scale")("log")
    axis = axes.xaxis if which == "x" else axes.yaxis
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter("")
    if np.ptp(np.log10(axis.get_view_interval())) < 2:
        axis.set_major_locator(LogLocator(subs=(1, 2, 5)))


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
