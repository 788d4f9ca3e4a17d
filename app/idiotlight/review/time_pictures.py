"""Pictures of runs of the firmware."""

from collections.abc import Sequence
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from idiotlight_generator.common.arrays import Floats
from idiotlight_generator.model.alarm import Alarm
from idiotlight_generator.model.answers import GAUGE_ALARM, GAUGE_FULL, Level
from idiotlight_generator.model.derived.bands import band_behind
from idiotlight_generator.spec import units

from ..commands.timelines import Timeline
from .canvas import FAULT, INK, LEVEL_COLOURS, NORMAL, axis_label

MOST_TIMELINES = 12
_LEVEL_WORDS = {
    Level.ALARM: "lit",
    Level.SENSOR_FAULT: "flashes",
    Level.WARNING: "warning",
    Level.UNKNOWN: "no verdict",
}
_COLUMNS = 500
_MARGIN = 0.6
"""Inches, for the numbers of a panel."""
_HEADROOM = 0.3
"""Of a panel, for its label."""
_LINES = (NORMAL, "#2e7d32", "#8e5a00", "#6a1b9a", "#00838f", "#555555", "#ad1457", "#827717")


def panels_for(alarm: Alarm) -> int:
    return 1 + sum(not band_behind(source) for source in alarm.sources.values())


def timelines_figure(alarm: Alarm, timelines: Sequence[Timeline], width: float = 10.4) -> Figure:
    """`width` is in inches."""
    shown = timelines[:MOST_TIMELINES]
    rows = panels_for(alarm)
    heights = [0.55 + 0.75 * rows] * len(shown)
    total, left = sum(heights) + 0.3, _MARGIN / width
    figure = Figure(figsize=(width, total))
    for k, run in enumerate(shown):
        top = total - 0.55 - sum(heights[:k])
        panels = [
            figure.add_axes((left, (top - 0.72 * (r + 1)) / total, 0.97 - left, 0.64 / total))
            for r in range(rows)
        ]
        _timeline(alarm, run, panels)
    handles = [
        Patch(color=LEVEL_COLOURS[level], label=words)
        for level, words in _LEVEL_WORDS.items()
        if any(level in run.answers.level for run in shown)
    ]
    if any(run.fault is not None for run in shown):
        handles.append(Patch(color=FAULT, label="labelled fault"))
    more = (
        f"the first {len(shown)} of {len(timelines)} runs" if len(timelines) > len(shown) else None
    )
    figure.legend(handles=handles, loc="upper right", ncols=5, columnspacing=1, title=more)
    return figure


def _timeline(alarm: Alarm, run: Timeline, panels: list[Axes]) -> None:
    count = run.codes.shape[1]
    rate, unit = 1.0, "samples"
    if alarm.timers:
        unit, size = units.fitting(count * run.hold / alarm.timers.sample_rate)
        rate = alarm.timers.sample_rate / run.hold * size
    starts = np.unique(np.linspace(0, count, _COLUMNS, endpoint=False).astype(int))

    def draw(axes: Axes, values: Floats, colour: str, label: str, style: str = "-") -> None:
        # Each column keeps its extremes, so that a spike shows however long the run is.
        both = np.column_stack([np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts)])
        falling = np.diff(values[starts], append=values[-1]) < 0
        both[falling] = both[falling, ::-1]
        axes.plot(np.repeat(starts, 2) / rate, both.ravel(), style, color=colour, linewidth=0.7)
        axes.set(xlim=(0, count / rate))
        axes.text(
            0.004,
            0.97,
            label,
            transform=axes.transAxes,
            va="top",
            fontsize=8,
            bbox={"color": "white", "alpha": 0.75, "pad": 1},
        )
        axes.locator_params(axis="y", nbins=2)

    signals = [signal for signal in alarm.signals if not signal.hidden]
    pairs = zip(alarm.sensors, run.codes, strict=True)
    values = {
        s.name: np.where(np.isin(codes, s.missing), np.nan, s.value(np.clip(codes, *s.rated)))
        for s, codes in pairs
    } | run.signals
    shown = [*alarm.sensors, *(output.signal for signal in signals for output in signal.outputs)]
    shown = [each for each in shown if not band_behind(alarm.sources[each.name])]
    for axes, each, colour in zip(panels[:-1], shown, cycle(_LINES)):
        residuals = [s for s in signals if s.subtracts_expected and s.of.name == each.name]
        label = axis_label(each) + ("; dotted, what was expected" if residuals else "")
        draw(axes, values[each.name], colour, label)
        for signal in residuals:
            excess = values[(signal.lasting or signal).name]
            draw(axes, values[each.name] - excess, INK, "", ":")
        low, high = axes.get_ylim()
        for level in run.levels.get(each.name, ()):
            # One that is far away would flatten the readings.
            if abs(level - np.clip(level, low, high)) <= high - low:
                axes.axhline(level, color=FAULT, linestyle="--", linewidth=0.7)
        axes.set_xticks([])
        low, high = axes.get_ylim()
        axes.set_ylim(low, high + _HEADROOM * (high - low))
    panels[0].set_title(run.title)
    gauge = panels[-1]
    urgency = [Level.OK, Level.UNKNOWN, Level.WARNING, Level.SENSOR_FAULT, Level.ALARM]
    worst = np.maximum.reduceat(np.argsort(urgency).take(run.answers.level, mode="clip"), starts)
    colours = ListedColormap([LEVEL_COLOURS[level] for level in urgency])
    gauge.imshow(
        worst[None],
        colours,
        vmin=0,
        vmax=4,
        extent=(0, count / rate, -40, GAUGE_FULL + 8),
        aspect="auto",
        interpolation="none",
    )
    draw(gauge, run.answers.gauge.astype(float), INK, "gauge")
    if run.fault is not None:
        gauge.fill_between(
            starts / rate,
            -40,
            -15,
            where=np.maximum.reduceat(run.fault, starts),
            color=FAULT,
            linewidth=0.5,
        )
    gauge.set(ylim=(-40, GAUGE_FULL + 8), yticks=[0, GAUGE_ALARM])
    gauge.xaxis.set_major_formatter(lambda at, _: f"{at:g} {unit}" if at else "0")
    gauge.locator_params(axis="x", nbins=5)
    if run.event is not None:
        for axes in panels:
            axes.axvline(run.event / rate, color=INK, linewidth=0.5)
