"""For synthetic readings: a formula's value, and the readings that would give it another."""

from collections.abc import Callable, Mapping, Sequence
from functools import reduce

import numpy as np

from ...common.arrays import Floats, Mask
from ...spec.formulas import OPPOSITES, Node
from ..sensors import RAIL_SHARE
from .source import Readings, Source

Levels = Mapping[str, Floats]
_AMOUNTS, _GRID, _ZOOMS = 33, 33, 4
"""A push is solved for so many sizes. Each search tries so many moves, and narrows so often."""
_MARGINS = (0.05, 0.01, 1e-3, 1e-4)
"""A comparison is made to hold by the first of these shares of its range that suits the rest."""
_NEAR_ZERO = 1e-30
_OPERATIONS: dict[str, np.ufunc] = {
    **{"+": np.add, "-": np.subtract, "*": np.multiply, "min": np.minimum, "max": np.maximum},
    **{"<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal},
    **{"==": np.equal, "!=": np.not_equal, "and": np.logical_and, "or": np.logical_or},
}


def evaluate(node: Node, levels: Levels) -> Floats:
    if not node.operands:
        return levels[node.name] if node.name else np.asarray(node.number)
    values = [evaluate(each, levels) for each in node.operands]
    if node.operator == "abs":
        return np.abs(values[0])
    if node.operator == "/":
        with np.errstate(over="ignore"):
            quotient = values[0] / np.where(values[1] == 0, _NEAR_ZERO, values[1])
        return np.asarray(np.clip(quotient, -1 / _NEAR_ZERO, 1 / _NEAR_ZERO))
    return np.asarray(reduce(_OPERATIONS[node.operator], values))


def levels_of(inputs: Sequence[Source], readings: Readings) -> dict[str, Floats]:
    return {
        source.name: np.clip(np.rint(level), 0, 1) if source.signal.is_switch else level
        for source in inputs
        for level in [source.level(readings)]
    }


def room(source: Source) -> tuple[float, float]:
    """The values that it can be given without looking like a dead sensor."""
    signal = source.signal
    if source.derived:
        return source.derived.reach
    low, high = sorted(signal.value(signal.valid).tolist())
    margin = 0 if signal.is_switch else 2 * RAIL_SHARE * (high - low)
    return low + margin, high - margin


def moves(
    function: Callable[[Levels], Floats], inputs: Sequence[Source], start: Levels, goals: Floats
) -> dict[str, Floats]:
    """For each goal, the inputs' values that come nearest to it. The first input moves most."""
    at = {name: np.broadcast_to(value, goals.shape)[:, None] for name, value in start.items()}
    rows, grid = np.arange(len(goals)), np.linspace(-1, 1, _GRID)
    grid = grid[np.argsort(np.abs(grid), kind="stable")]
    rooms = {source.name: room(source) for source in inputs}

    def moved(source: Source, share: Floats) -> Floats:
        (low, high), own = rooms[source.name], at[source.name]
        value = np.clip(own + share * (high - low), np.minimum(low, own), np.maximum(high, own))
        return np.rint(value) if source.signal.is_switch else value

    # No lone input can raise the least of several, so they are also tried together.
    for movers in (*([source] for source in inputs), inputs):
        for zoom in range(_ZOOMS):
            tried = {each.name: moved(each, grid * (2 / _GRID) ** zoom) for each in movers}
            miss = np.abs(function({**at, **tried}) - goals[:, None]) + 0 * grid
            best = miss.argmin(axis=1)
            at |= {name: values[rows, best][:, None] for name, values in tried.items()}
    return {name: values[:, 0] for name, values in at.items()}


def steer(
    function: Callable[[Levels], Floats],
    inputs: Sequence[Source],
    readings: Readings,
    amount: Floats,
    ends: tuple[float, float],
) -> None:
    """Changes the readings so that a function of the inputs moves by about so much, between
    the ends at which it saturates."""
    if not amount.any():
        return
    start = {name: np.median(each) for name, each in levels_of(inputs, readings).items()}
    first = {name: np.asarray(value) for name, value in start.items()}
    sizes = np.union1d(np.linspace(amount.min(), amount.max(), _AMOUNTS), [0.0])
    found = moves(function, inputs, first, np.clip(function(first), *ends) + sizes)
    found = {name: np.where(sizes == 0, first[name], values) for name, values in found.items()}
    for source in inputs:
        source.push(readings, np.interp(amount, sizes, found[source.name] - start[source.name]))


def force(condition: Node, inputs: Sequence[Source], readings: Readings, holds: Mask) -> None:
    """Changes the readings so that the condition is true in some samples, and false in the rest."""
    start = {
        name: np.array([np.median(each)]) for name, each in levels_of(inputs, readings).items()
    }
    ways = [_satisfying(wanted, inputs, start) for wanted in (condition, condition.negated())]
    for source in inputs:
        true, false = (way[source.name] - start[source.name] for way in ways)
        if source.signal.is_switch and not source.derived:
            readings[source.name] = start[source.name] + np.where(holds, true, false)
        else:
            source.push(readings, np.where(holds, true, false))


def _satisfying(condition: Node, inputs: Sequence[Source], start: Levels) -> Levels:
    for margin in _MARGINS:
        if evaluate(condition, found := _toward(condition, inputs, start, margin)).all():
            return found
    return start


def _toward(condition: Node, inputs: Sequence[Source], at: Levels, margin: float) -> Levels:
    if condition.operator == "and":
        for part in condition.operands:
            at = _toward(part, inputs, at, margin)
        return at
    if condition.operator not in OPPOSITES:
        parts = sorted(condition.operands, key=lambda part: not evaluate(part, at).all())
        ways = (_toward(part, inputs, at, margin) for part in parts)
        return next((way for way in ways if evaluate(condition, way).all()), at)
    gap, own = Node("-", condition.operands), [s for s in inputs if s.name in condition.names]
    now, swing = evaluate(gap, at), 0.0
    for source in own:
        ends = evaluate(gap, {**at, source.name: np.array(room(source))})
        swing = max(swing, float(np.ptp(ends)), float(np.abs(ends - now).max()))
    clear = swing * (1 if all(source.signal.is_switch for source in own) else margin)
    sides = {"==": [0], "!=": [1, -1]}.get(
        condition.operator, [1 if ">" in condition.operator else -1]
    )
    if any(side * now[0] >= clear * abs(side) for side in sides if side):
        return at
    ways = (moves(lambda x: evaluate(gap, x), own, at, np.array([s * clear])) for s in sides)
    return next((way for way in ways if evaluate(condition, way).all()), at)
