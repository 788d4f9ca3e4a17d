"""For each thing that a rule watches: how long a reading may last, and what healthy logs did."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes

from idiotlight_generator.common.arrays import Floats
from idiotlight_generator.model.alarm import Check, Rule
from idiotlight_generator.model.derived import Source
from idiotlight_generator.model.regions import Bound
from idiotlight_generator.model.stated import Bounds, Curve
from idiotlight_generator.solve.rules.trip_curves import HealthyRuns
from idiotlight_generator.solve.steady import onsets, patience
from idiotlight_generator.theory.held_levels import highest_held

from ..commands.making import Made
from .canvas import FAULT, NORMAL, Picture, axis_label, canvas, legend, time_axis

_MOST_PICTURES, _STOPS = 4, 40
_FARTHER = 4
"""A filter's curve is drawn to so many times the distance at which it first trips."""
_LONGER = 10
"""Time is drawn to so many times the longest that a rule takes."""
_STYLES = ("-", "--", "-.", ":")
"""Rules differ by these, which print in grey too."""


@dataclass(frozen=True, eq=False)
class Edge:
    """One side of one rule: a steady reading at or past a level trips it in that many calls."""

    rule: Rule
    side: int
    levels: Floats
    calls: Floats
    """Ascending, so that the levels come ever nearer to healthy readings."""
    stepped: bool = True


def edges(made: Made, source: Source) -> list[Edge]:
    found = []
    for rule in made.alarm.rules:
        points = [point for check in rule.checks for point in _points(made, check, source)]
        for side in (1, -1):
            own = sorted((calls, side * level) for way, level, calls in points if way == side)
            if own:
                calls, levels = np.array(own).T
                smooth = any(isinstance(check.test, Curve) for check in rule.checks)
                found.append(
                    Edge(rule, side, side * np.minimum.accumulate(levels), calls, not smooth)
                )
    return found


def _side(bound: Bound) -> int:
    return bound.outward * bound.signal.direction


def _points(made: Made, check: Check, source: Source) -> Iterator[tuple[int, float, float]]:
    """A side, a level and the calls of `step` that it takes."""
    test = check.test
    if isinstance(test, Bounds) and not check.inputs:
        limits = (bound for (bound,) in made.alarm.limit if bound.signal.name == source.name)
        yield from ((_side(bound), bound.edge, test.samples) for bound in limits)
    elif [each.name for each in check.inputs] != [source.name]:
        return
    elif isinstance(test, Curve):
        for whole, samples in test.points:
            level = source.offset + source.gain * whole
            yield _side(test.past[0][0]), level, samples * check.period
    elif isinstance(test, Bounds):
        yield from ((_side(b), b.edge, test.samples * check.period) for (b,) in test.past)
    else:
        compiled, usual = made.solved[check.name].compiled, float(test.problem.normal.mean[0])
        (signal,) = compiled.alarm.sensors
        for onset in onsets(compiled):
            first = float(onset.reading[0])
            beyond = (first - usual) * np.geomspace(1 / _STOPS, _FARTHER - 1, _STOPS)
            codes = signal.code(np.clip(first + beyond, *signal.bounds))
            waits = compiled.hold(codes[None], patience(compiled.alarm))
            for level, wait in zip(signal.value(codes[waits > 0]), waits[waits > 0], strict=True):
                yield 1 if onset.toward[0] > 0 else -1, level, wait * check.period


def trip_pictures(made: Made) -> Iterator[Picture]:
    """Of a list, its first member stands for all."""
    lone = (c.inputs[0] for c in made.alarm.checks if len(c.inputs) == 1 and not c.place)
    for source in list({each.name: each for each in lone}.values())[:_MOST_PICTURES]:
        if not (found := edges(made, source)):
            continue
        figure, axes = canvas(left=0.14)
        longest = _LONGER * max(edge.calls[-1] for edge in found)
        if made.logged:
            _draw_healthy(axes, made, source, found[0].rule, longest)
        _draw_edges(axes, made, found, longest)
        axes.set(ylabel=axis_label(source.signal))
        time_axis(axes, "for how long it stays")
        legend(axes)
        healthy = " The healthy logs never left the shaded area." if made.logged else ""
        yield Picture(f"Where {source.name} trips a rule: beyond a line.{healthy}", figure)


def _draw_edges(axes: Axes, made: Made, found: list[Edge], longest: float) -> None:
    assert made.alarm.timers
    styles = dict(zip(dict.fromkeys(edge.rule.name for edge in found), cycle(_STYLES)))
    named = set[str]()
    for edge in found:
        axes.plot(
            np.r_[edge.calls, longest] / made.alarm.timers.sample_rate,
            np.r_[edge.levels, edge.levels[-1]],
            styles[edge.rule.name],
            color=FAULT,
            marker="o",
            markersize=4,
            markevery=[0],
            drawstyle="steps-post" if edge.stepped else "default",
            label=None if edge.rule.name in named else edge.rule.name,
        )
        named.add(edge.rule.name)


def _draw_healthy(axes: Axes, made: Made, source: Source, rule: Rule, longest: float) -> None:
    """From the usual reading out to the farthest that was held for each time."""
    assert made.alarm.timers
    healthy = HealthyRuns.of(source, made.tester.traces, rule.gate or None, 1)
    if not healthy.runs:
        return
    signal, ends = source.signal, []
    usual = float(signal.value(np.median(np.concatenate(healthy.runs))))
    for side, farther in ((-1, np.minimum), (1, np.maximum)):
        rows, codes = highest_held(healthy.toward(side))
        ends.append(farther(signal.value(side * signal.direction * codes), usual))
    calls = rows * healthy.hold * source.period
    seconds = np.minimum(calls, longest) / made.alarm.timers.sample_rate
    low, high = ends
    axes.fill_between(
        seconds, low, high, step="post", color=NORMAL, alpha=0.3, label="healthy logs"
    )
