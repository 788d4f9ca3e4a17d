"""One input less another: a formula that keeps its released codes and identity."""

from dataclasses import dataclass
from functools import cached_property

from ...common.arrays import Floats
from ...common.errors import InputError
from ...spec.formulas import Node
from .formula import FormulaSignal
from .kind import Scaling
from .source import Readings


@dataclass(frozen=True, eq=False)
class DifferenceSignal(FormulaSignal):
    kind = "difference"
    result = "gap"

    def __post_init__(self) -> None:
        a, b = (source.signal for source in self.inputs)
        if a.unit and b.unit and a.unit != b.unit:
            raise InputError(f"{a.name} is in {a.unit}, but {b.name} in {b.unit}; use one unit")

    @property
    def tree(self) -> Node:
        a, b = (Node("name", name=source.name, text=source.name) for source in self.inputs)
        return Node("-", (a, b), text=f"{a.name} less {b.name}")

    @property
    def _base(self) -> float:
        return self.of.gain

    @cached_property
    def scaling(self) -> Scaling:
        (low, high), (least, most) = (source.signal.bounds for source in self.inputs)
        step = min(abs(source.step * source.gain) for source in self.inputs)
        size = abs(self.of.gain)
        return Scaling.of(max(high - least, most - low) / size, step / size)

    @property
    def identity(self) -> str:
        return super(FormulaSignal, self).identity

    def push(self, readings: Readings, amount: Floats, part: str) -> None:
        self.of.push(readings, amount)
