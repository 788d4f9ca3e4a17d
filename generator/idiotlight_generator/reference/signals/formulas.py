"""The twins of the signals that have a formula, a condition or a table.

A formula is worked out on intervals, each widened by the rounding that the signal states for it.
So a condition can be surely true, surely false, or left to the rounding.
"""

import operator
from collections import deque
from collections.abc import Mapping, Sequence
from itertools import pairwise

from ...model.answers import Status
from ...model.derived.conditions import ConditionSignal
from ...model.derived.count import CountSignal
from ...model.derived.formula import FormulaSignal
from ...model.derived.gate import GateSignal
from ...model.derived.lookup import LookupSignal
from ...model.derived.lowering import Rounding
from ...model.timers import SHORT_TIMER
from ...spec.formulas import MIRRORED, Node
from .twin import INVALID, VALID, SignalTwin

Interval = tuple[float, float]
_HELD = int(Status.HELD)
_EXACT = Rounding()
_FLOAT_ERROR = 1e-12
"""As a share of a value."""
_LOOKUP_SLACK = 1.5
"""Half a code each for a piece's start, its slope and the shift."""
_TESTS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_TESTS |= {"==": operator.eq, "!=": operator.ne}


class _Formula:
    """A tree with its roundings looked up once, since hashing one for each sample is slow."""

    def __init__(self, node: Node, roundings: Mapping[Node, Rounding]) -> None:
        self.node, self.rounding = node, roundings.get(node, _EXACT)
        self.operands = [_Formula(each, roundings) for each in node.operands]

    def interval(self, values: Mapping[str, float]) -> Interval:
        (low, high), own = self._unrounded(values), self.rounding
        error = own.error + own.dropped + _FLOAT_ERROR * min(max(-low, high), own.limit)
        low, high = (min(max(end, -own.limit), own.limit) for end in (low, high))
        return low - error, high + error

    def _unrounded(self, values: Mapping[str, float]) -> Interval:
        node, sign = self.node, self.node.operator
        if not self.operands:
            return (values[node.name] if node.name else node.number,) * 2
        parts = [each.interval(values) for each in self.operands]
        if sign in ("min", "max"):
            pick = min if sign == "min" else max
            return pick(low for low, _ in parts), pick(high for _, high in parts)
        (low, high), (least, most) = parts[0], parts[-1]
        if sign == "abs":
            return max(low, -high, 0), max(-low, high)
        if sign in ("+", "-"):
            return (low + least, high + most) if sign == "+" else (low - most, high - least)
        if sign == "/" and least <= 0 <= most:
            return self._by_zero(parts[0], parts[1])
        corners = [p * q if sign == "*" else p / q for p in parts[0] for q in parts[1]]
        return min(corners), max(corners)

    def _by_zero(self, dividend: Interval, divisor: Interval) -> Interval:
        full = min(self.rounding.limit, 1 / _FLOAT_ERROR**3)
        top, bottom = (each.rounding.unit / 2 for each in self.operands)
        if max(map(abs, divisor)) >= bottom:
            return -full, full
        low, high = (full * ((end > top) - (end < -top)) for end in dividend)
        return low, high


class _ConditionTwin[C: ConditionSignal](SignalTwin[C]):
    def start(self) -> None:
        signal = self.signal
        self._condition = _Formula(signal.tree, signal.roundings)
        self._sources = {source.name: source for source in signal.inputs}
        self._usable = {VALID, _HELD} if signal.live_when_held else {VALID}
        self._bounds = {
            id(node): (name, sign if own.direction > 0 else MIRRORED[sign], float(own.position(at)))
            for node in signal.tree.comparisons
            if node.bound
            for name, sign, at in [node.bound]
            for own in [self._sources[name].signal]
        }
        self._lines = {n: (s.offset, s.gain) for n, s in self._sources.items() if s.signal.linear}

    def truth(self, values: Sequence[float]) -> tuple[bool, bool]:
        """Whether it surely holds, and whether it may."""
        return self._truth(self._condition, dict(zip(self._sources, values, strict=True)))

    def _truth(self, part: _Formula, values: Mapping[str, float]) -> tuple[bool, bool]:
        sign = part.node.operator
        if sign in ("and", "or"):
            join, truths = (
                all if sign == "and" else any,
                [self._truth(p, values) for p in part.operands],
            )
            return join(sure for sure, _ in truths), join(may for _, may in truths)
        if bound := self._bounds.get(id(part.node)):
            name, sign, position = bound
            line = self._lines.get(name)
            code = round((values[name] - line[0]) / line[1]) if line else self.codes[name]
            return (_TESTS[sign](code, position),) * 2
        (low, high), (least, most) = (each.interval(values) for each in part.operands)
        low, high = low - most - part.rounding.error, high - least + part.rounding.error
        outcomes = [_TESTS[sign](gap, 0) for gap in (low, high, min(max(low, 0), high))]
        return all(outcomes), any(outcomes)


class _Wait:
    """A gate on one reading of its condition."""

    def __init__(self, settle: int, confirm: int) -> None:
        self._settle, self._confirm = settle, confirm if settle > SHORT_TIMER else 1
        self._trues = self._falses = 0

    def feed(self, holds: bool) -> bool:
        self._falses = 0 if holds else self._falses + 1
        self._trues = 0 if self._falses >= self._confirm else self._trues + holds
        return holds and self._trues > self._settle


class GateTwin(_ConditionTwin[GateSignal]):
    kind = "gate"

    def start(self) -> None:
        super().start()
        self.status = VALID
        self._waits = [_Wait(self.signal.settle, self.signal.confirm) for _ in range(2)]

    def feed(self, status: int, values: Sequence[float]) -> None:
        if status in self._usable:
            surely, perhaps = map(_Wait.feed, self._waits, self.truth(values), strict=True)
            self.value, self.slack = (surely + perhaps) / 2, (perhaps - surely) / 2


class CountTwin(_ConditionTwin[CountSignal]):
    kind = "count"

    def start(self) -> None:
        super().start()
        self._before, self._rises = (False, False), (deque[int](), deque[int]())
        """The samples on which it surely became true, and those on which it may have."""

    def feed(self, status: int, values: Sequence[float]) -> None:
        (slices, length), (sure_before, maybe_before) = self.signal.slices, self._before
        if status in self._usable:
            self._before = sure, maybe = self.truth(values)
            rose = sure and not maybe_before, maybe and not sure_before
            for times, counts in zip(self._rises, rose, strict=True):
                times.extend([self.age] * counts)
        oldest = (self.age // length - slices + 1) * length
        for times in self._rises:
            while times and times[0] < oldest:
                times.popleft()
        least, most = map(len, self._rises)
        self.value, self.slack = (least + most) / 2, (most - least) / 2
        self.status, self.age = status & ~INVALID, self.age + 1


class FormulaTwin(SignalTwin[FormulaSignal]):
    kind = "formula"

    def start(self) -> None:
        signal = self.signal
        self._formula, self._error = _Formula(signal.tree, signal.roundings), self.slack
        self._names = [source.name for source in signal.inputs]
        self._scale, self._ends = abs(signal.scale), signal.outputs[0].signal.bounds

    def feed(self, status: int, values: Sequence[float]) -> None:
        self.status = status
        if status == VALID:
            interval = self._formula.interval(dict(zip(self._names, values, strict=True)))
            low, high = (min(max(end, self._ends[0]), self._ends[1]) for end in interval)
            self.value, self.slack = (low + high) / 2, (high - low) / 2 / self._scale + self._error


class DifferenceTwin(FormulaTwin):
    kind = "difference"


class LookupTwin(SignalTwin[LookupSignal]):
    kind = "lookup"

    def start(self) -> None:
        self.slack = _LOOKUP_SLACK

    def feed(self, status: int, values: Sequence[float]) -> None:
        points = self.signal.points
        x = min(max(values[0], points[0][0]), points[-1][0])
        (x0, y0), (x1, y1) = next(pair for pair in pairwise(points) if x <= pair[1][0])
        self.value, self.status = y0 + (y1 - y0) * (x - x0) / (x1 - x0), status
