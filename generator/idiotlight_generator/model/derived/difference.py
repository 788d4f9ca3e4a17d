"""One input less another."""

from dataclasses import dataclass
from functools import cached_property

from ...common.arrays import Floats
from ...common.errors import InputError
from .expressions import VALID, Polynomial, Share
from .kind import Derived, Scaling
from .routine import OWN_STATUS, STATUS, Routine
from .source import Readings


@dataclass(frozen=True, eq=False)
class DifferenceSignal(Derived):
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

    @cached_property
    def routine(self) -> Routine:
        write, (code,) = self.start_routine()
        (a, b), (first, second) = self.inputs, write.arguments
        shares = (
            Share(first, a.ends, a.gain / self.scale),
            Share(second, b.ends, -b.gain / self.scale),
        )
        with write.when(STATUS.equals(VALID)):
            polynomial = Polynomial(shares, (a.offset - b.offset) / self.scale)
            gap = write.let("gap", polynomial, f"{self.describe()}, in codes")
            write.store(code, self.saturated(gap))
        write.store(OWN_STATUS, STATUS)
        return write.finish()

    def describe(self) -> str:
        return " less ".join(source.name for source in self.inputs)

    def level(self, readings: Readings, part: str) -> Floats:
        return self.of.level(readings) - self.inputs[1].level(readings)
