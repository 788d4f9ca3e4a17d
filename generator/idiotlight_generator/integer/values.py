"""From a code to its physical value times a power of ten."""

import math
from dataclasses import dataclass, replace

import numpy as np

from ..model.signals import Channel
from .graph import Input, Lookup, Node, affine, clamp, finest_shift

_SEGMENTS = 32
_MOST_POINTS = 64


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


def code_input(sensor: int, channel: Channel) -> Input:
    return Input(f"{channel.name}_code", channel.lowest, channel.highest, sensor=sensor)


def plan_value(sensor: int, channel: Channel) -> Value:
    low, high = channel.bounds
    fitting = math.floor(math.log10(2e9 / max(-low, high)))
    if not channel.linear:
        decimals = min(math.floor(math.log10(3e5 / (high - low))), fitting)
        return Value(_table(code_input(sensor, channel), channel, 10.0**decimals), decimals)
    decimals = min(max(math.ceil(-math.log10(channel.step(low)) - 1e-9), 0), fitting)
    # A display may be handed any argument, so the code is held to the sensor's bits first.
    source = code_input(sensor, channel)
    most = 1 << source.bits
    argument = (
        replace(source, low=-most // 2, high=most // 2 - 1)
        if source.low
        else replace(source, high=most - 1)
    )
    code = clamp("held", argument, source.low, source.high)
    gain = channel.direction * channel.step(low) * 10.0**decimals
    offset = float(channel.value(0)) * 10.0**decimals
    node = affine("value", [code], [gain], offset, finest_shift([code], [gain], offset, 32))
    if node.error > 0.6:
        node = affine(
            "value", [code], [gain], offset, min(finest_shift([code], [gain], offset, 64), 32)
        )
    return Value(node, decimals)


def _table(code: Input, channel: Channel, scale: float) -> Lookup:
    first, last = channel.rated
    grid = np.unique(np.linspace(first, last, 1 << 16).round()).astype(np.int64)
    points = channel.sensor.table
    if points and len(points) <= _MOST_POINTS:
        cuts = np.array([point[0] for point in points])
    else:
        # A chord's error goes with the curvature times the square of its length.
        coarse = np.linspace(first, last, 2049)
        need = np.sqrt(np.abs(np.diff(channel.value(coarse), 2)))
        share = np.cumsum(need + need.mean() / 20 + 1e-300)
        cuts = np.interp(np.linspace(0, share[-1], _SEGMENTS + 1), share, coarse[1:-1])[1:-1]
    knots = np.unique(np.r_[first, np.clip(cuts.round(), first, last), last]).astype(np.int64)
    values = np.rint(channel.value(knots) * scale).astype(np.int64)
    shift = 30 - int(np.abs(np.diff(values)).max() + 1).bit_length()
    slopes = np.trunc(np.diff(values) * 2.0**shift / np.diff(knots)).astype(np.int64)
    table = Lookup(
        f"{channel.name}_physical",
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
    error = np.abs(table.evaluate([grid] * (code.sensor + 1)) - channel.value(grid) * scale).max()
    return replace(table, error=float(error) + 1)
