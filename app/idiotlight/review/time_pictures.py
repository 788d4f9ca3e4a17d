"""Pictures over time: runs of the firmware, and the price of a stricter budget."""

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
from idiotlight_generator.solve.calibrate import Choice
from idiotlight_generator.solve.over_time import OverTime
from idiotlight_generator.spec import units
from idiotlight_generator.theory.chain import UNMEASURABLE

from ..commands.timelines import Timeline
from .canvas import FAULT, INK, LEVEL_COLOURS, NORMAL, axis_label, canvas, legend, logarithmic

MOST_TIMELINES = 12
_COLUMNS = 500
_HEADROOM = 0.3
"""Of a panel, for its label."""
_LINES = (NORMAL, "#2e7d32", "#8e5a00", "#6a1b9a", "#00838f", "#555555", "#ad1457", "#827717")


def panels_for(alarm: Alarm) -> int:
    return 1 + sum(not band_behind(source) for source in alarm.sources.values())


def timelines_figure(alarm: Alarm, timelines: Sequence[Timeline]) -> Figure:
    shown = timelines[:MOST_TIMELINES]
    rows = panels_for(alarm)
    heights = [0.55 + 0.75 * rows] * len(shown)
    total = sum(heights) + 0.6
    figure = Figure(figsize=(10.4, total))
    for k, run in enumerate(shown):
        top = total - 0.55 - sum(heights[:k])
        panels = [
            figure.add_axes((0.07, (top - 0.72 * (r + 1)) / total, 0.91, 0.64 / total))
            for r in range(rows)
        ]
        _timeline(alarm, run, panels, last=k == len(shown) - 1)
    levels = (Level.WARNING, Level.ALARM, Level.SENSOR_FAULT, Level.UNKNOWN)
    handles = [
        Patch(color=LEVEL_COLOURS[level], label=level.name.lower().replace("_", " "))
        for level in levels
    ]
    if any(run.fault is not None for run in shown):
        handles.append(Patch(color=FAULT, label="labelled fault"))
    more = (
        f"the first {len(shown)} of {len(timelines)} runs" if len(timelines) > len(shown) else None
    )
    figure.legend(handles=handles, loc="upper right", ncols=5, frameon=False, title=more)
    return figure


def _timeline(alarm: Alarm, run: Timeline, panels: list[Axes], last: bool) -> None:
    count = run.codes.shape[1]
    rate = alarm.timers.sample_rate / run.hold if alarm.timers else 1.0
    starts = np.unique(np.linspace(0, count, _COLUMNS, endpoint=False).astype(int))

    def draw(axes: Axes, values: Floats, colour: str, label: str) -> None:
        # Each column keeps its extremes, so that a spike shows however long the run is.
        both = np.column_stack([np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts)])
        falling = np.diff(values[starts], append=values[-1]) < 0
        both[falling] = both[falling, ::-1]
        axes.plot(np.repeat(starts, 2) / rate, both.ravel(), color=colour, linewidth=0.7)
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
        label = axis_label(each)
        for signal in signals:
            if signal.subtracts_expected and signal.of.name == each.name:
                draw(axes, values[each.name] - values[signal.name], FAULT, "")
                label = f"{axis_label(each)}, and in red what was expected"
        draw(axes, values[each.name], colour, label)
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
    gauge.set(
        ylim=(-40, GAUGE_FULL + 8),
        yticks=[0, GAUGE_ALARM],
        xlabel=("seconds" if alarm.timers else "samples") * last,
    )


def budget_figure(model: OverTime, choice: Choice) -> Figure:
    rate = model.schedule.sample_rate
    figure, axes = canvas(left=0.14)
    for setting, colour in zip(choice.settings, _LINES, strict=False):
        turned = [setting.turned(setting.knob + setting.dial.step * k) for k in (-3, -1.5, 0, 1.5)]
        points = [
            (rate * units.YEAR / s.between_false_alarms(), s.to_detect() / rate) for s in turned
        ]
        x, y = np.array([p for p in points if p[0] > rate * units.YEAR / UNMEASURABLE] or points).T
        axes.plot(x, y, ".-", color=colour, label=setting.filter.kind)
    shipped = choice.figures
    axes.plot(
        rate * units.YEAR / shipped.between.mean,
        shipped.delay.mean / rate,
        "o",
        color=FAULT,
        label="shipped C",
    )
    logarithmic(axes, "x")
    logarithmic(axes, "y")
    axes.set(xlabel="false alarms a year", ylabel="mean delay (s)")
    legend(axes)
    return figure
