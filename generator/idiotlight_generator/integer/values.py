"""From a code to its physical value times a power of ten."""

from dataclasses import dataclass, replace

import numpy as np

from ..model.signals import Polyline, Signal
from . import words
from .graph import Input, Lookup, Node, affine, clamp, finest_shift

_SEGMENTS = 32
"""A curve is cut into so many, which follow a thermistor to about 0.2 degrees."""
_MOST_POINTS = 64
"""A table with no more points is kept as it is."""
_MOST_ERROR = 0.6
"""In whole values. Beyond it, 64-bit arithmetic is worth its cost."""


@dataclass(frozen=True, eq=False)
class Value:
    node: Node
    decimals: int

    @property
    def scale(self) -> float:
        return 10.0**self.decimals

    @property
    def error(self) -> float:
        """In physical units."""
        return self.node.error / self.scale


def code_input(signal: Signal) -> Input:
    name = signal.name
    return Input(
        f"{name}_code", signal.lowest, signal.highest, signal=name, argument=words.argument(signal)
    )


def plan_value(signal: Signal) -> Value:
    low, decimals = signal.bounds[0], signal.decimals
    if not signal.linear:
        return Value(_table(code_input(signal), signal, 10.0**decimals), decimals)
    # A display may be handed any argument, so the code is held to the sensor's bits first.
    source = code_input(signal)
    argument = replace(source, low=source.word.low, high=source.word.high)
    code = clamp("code", argument, source.low, source.high, "Held to the sensor's bits")
    gain = signal.direction * signal.step(low) * 10.0**decimals
    offset = float(signal.value(0)) * 10.0**decimals
    node = affine("value", [code], [gain], offset, finest_shift([code], [gain], offset, 32))
    if node.error > _MOST_ERROR:
        node = affine(
            "value", [code], [gain], offset, min(finest_shift([code], [gain], offset, 64), 32)
        )
    return Value(node, decimals)


def _table(code: Input, signal: Signal, scale: float) -> Lookup:
    first, last = signal.rated
    grid = np.unique(np.linspace(first, last, 1 << 16).round()).astype(np.int64)
    if isinstance(signal.curve, Polyline) and len(signal.curve.positions) <= _MOST_POINTS:
        cuts = signal.curve.positions
    else:
        # A chord's error goes with the curvature times the square of its length.
        coarse = np.linspace(first, last, 2049)
        need = np.sqrt(np.abs(np.diff(signal.value(coarse), 2)))
        share = np.cumsum(need + need.mean() / 20 + 1e-300)
        cuts = np.interp(np.linspace(0, share[-1], _SEGMENTS + 1), share, coarse[1:-1])[1:-1]
    knots = np.unique(np.r_[first, np.clip(cuts.round(), first, last), last]).astype(np.int64)
    values = np.rint(signal.value(knots) * scale).astype(np.int64)
    shift = 30 - int(np.abs(np.diff(values)).max() + 1).bit_length()
    slopes = np.trunc(np.diff(values) * 2.0**shift / np.diff(knots)).astype(np.int64)
    table = Lookup(
        f"{signal.name}_physical",
        int(values.min()) - 1,
        int(values.max()) + 1,
        source=code,
        knots=tuple(knots[:-1].tolist()),
        values=tuple(values[:-1].tolist()),
        slopes=tuple(slopes.tolist()),
        shift=shift,
        last=last,
    )
    grid = np.r_[grid, knots, np.maximum(knots - 1, first)]
    error = np.abs(table.evaluate({signal.name: grid}) - signal.value(grid) * scale).max()
    return replace(table, error=float(error) + 1)
