"""Arithmetic on sensors, earlier signals and numbers."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from ...common.arrays import Floats
from ...common.errors import InputError
from ...spec.formulas import Node
from . import steering
from .expressions import Argument, Expr, Polynomial, Share
from .kind import Derived, Scaling
from .lowering import HEADROOM, Lowering, Rounding, Value
from .routine import OWN_STATUS, STATUS, Routine
from .source import SPARE_CODES, Readings

_PROBES = 256
"""Readings at which the effect of the sensors' tolerances is tried."""


@dataclass(frozen=True, eq=False)
class FormulaSignal(Derived):
    kind = "formula"
    runs_when_held = knows_level = narrows_inputs = True
    result: ClassVar[str] = "result"
    """What the C calls it, in the names of its constants too."""

    def __post_init__(self) -> None:
        if not self._value.weights:
            raise InputError(f"{self.tree.text} is always {self._value.constant:g}")

    @property
    def tree(self) -> Node:
        assert self.member.tree
        return self.member.tree

    @cached_property
    def _lowering(self) -> Lowering:
        return Lowering(self.arguments)

    @property
    def _value(self) -> Value:
        return self._lowering.value(self.tree)

    @property
    def _base(self) -> float:
        """Its codes are this times a power of two, so that one term needs only a shift."""
        return self._value.grain

    @cached_property
    def scaling(self) -> Scaling:
        value, base = self._value, abs(self._base)
        reach = min(value.size, HEADROOM * value.usual)
        scaling = Scaling.of(reach / base, value.step / base)
        if not value.less(value.constant).is_whole_in(base):
            return scaling
        # Finer codes would hold nothing more, and would cost a longer shift.
        enough = math.ceil(math.log2(SPARE_CODES * base / value.step) - 1e-9)
        return Scaling(min(scaling.fraction, max(enough, 0)), scaling.bits)

    @property
    def scale(self) -> float:
        return self._base / 2.0**self.scaling.fraction

    @property
    def reach(self) -> tuple[float, float]:
        (low, high), (least, most) = self._value.ends, super().reach
        return min(max(low, least), most), max(min(high, most), least)

    @property
    def codes(self) -> tuple[int, int]:
        return self.codes_of(*self.reach)

    @property
    def tolerance(self) -> tuple[float, float]:
        """The sum of what each input's leeway does to it, at the median of many readings."""
        rng, total = np.random.default_rng(0), np.zeros(_PROBES)
        levels = {s.name: rng.uniform(*steering.room(s), _PROBES) for s in self.inputs}
        for source in self.inputs:
            leeway = source.signal.leeway(max(map(abs, source.signal.bounds)))
            off = levels | {source.name: levels[source.name] + leeway}
            total += np.abs(self._of(off) - self._of(levels))
        return float(np.median(total)), 0.0

    @property
    def identity(self) -> str:
        inputs = {source.name: source.identity for source in self.inputs}
        return f"{self.kind}({_canonical(self.tree, inputs)}) {self.period} {self.scale:.9g}"

    @cached_property
    def routine(self) -> Routine:
        write, (code,) = self.start_routine()
        value, note = self._value, f"{self.describe()}, in codes"
        shares = tuple(
            Share(each.expr, (each.low, each.high), weight / self.scale)
            for each, weight in value.weights.items()
            if isinstance(each.expr, Argument)
        )
        with write.when(self.usable):
            result: Expr
            if len(shares) == len(value.weights):
                result = write.let(
                    self.result, Polynomial(shares, value.constant / self.scale), note
                )
            else:
                result = self._lowering.operand(self.tree, self.result, self.scale)[0].expr
                self._lowering.declare(write, result)
            write.store(code, self.saturated(result))
        write.store(OWN_STATUS, STATUS)
        return write.finish()

    @property
    def roundings(self) -> Mapping[Node, Rounding]:
        _ = self.routine  # The last rounding is made there.
        return self._lowering.roundings

    def describe(self) -> str:
        return self.tree.text

    def _of(self, levels: steering.Levels) -> Floats:
        return steering.evaluate(self.tree, levels)

    def level(self, readings: Readings, part: str) -> Floats:
        values = self._of(steering.levels_of(self.inputs, readings))
        return np.asarray(np.clip(values, *self.outputs[0].signal.bounds))

    def push(self, readings: Readings, amount: Floats, part: str) -> None:
        ends = self.outputs[0].signal.bounds
        steering.steer(self._of, self.inputs, readings, amount, ends)


def _canonical(node: Node, inputs: Mapping[str, str]) -> str:
    """The same however it is spaced or bracketed."""
    if not node.operands:
        return inputs[node.name] if node.name else repr(node.number)
    return f"{node.operator}({', '.join(_canonical(each, inputs) for each in node.operands)})"
