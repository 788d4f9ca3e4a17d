"""One input less another."""

from dataclasses import dataclass
from functools import cached_property

from ...common.arrays import Floats
from ...common.errors import InputError
from .kind import Derived, Layout, Polynomial, Readings, Scaling, Share


@dataclass(frozen=True, eq=False)
class Difference(Derived):
    kind = "difference"

    def __post_init__(self) -> None:
        a, b = (source.signal for source in self.inputs)
        if a.unit and b.unit and a.unit != b.unit:
            raise InputError(f"{a.name} is in {a.unit}, but {b.name} in {b.unit}; use one unit")

    @cached_property
    def scaling(self) -> Scaling:
        (low, high), (least, most) = (source.signal.bounds for source in self.inputs)
        step = min(abs(source.step * source.gain) for source in self.inputs)
        size = abs(self.of.gain)
        return Scaling.of(max(high - least, most - low) / size, step / size)

    @property
    def tolerance(self) -> tuple[float, float]:
        return sum(s.signal.leeway(max(map(abs, s.signal.bounds))) for s in self.inputs), 0.0

    def layout(self) -> Layout:
        a, b = self.inputs
        shares = Share(a, a.ends, a.gain / self.scale), Share(b, b.ends, -b.gain / self.scale)
        gap = Polynomial(f"{a.name} less {b.name}", shares, (a.offset - b.offset) / self.scale)
        return Layout(polynomials={"gap": gap})

    def describe(self) -> str:
        return " less ".join(source.name for source in self.inputs)

    def level(self, readings: Readings) -> Floats:
        return self.of.level(readings) - self.inputs[1].level(readings)
