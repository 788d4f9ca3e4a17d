"""How far several inputs together lie from the nearest healthy mode, in standard deviations."""

import math
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import add

import numpy as np

from ...common.arrays import Floats
from ...theory.modes import Mode
from .bands import band_behind
from .expressions import VALID, Expr, Fixed, Polynomial, Share
from .kind import Derived, Scaling
from .routine import OWN_STATUS, STATUS, Routine, RoutineWriter
from .source import Readings, Source

CODES_IN_ONE, _BITS = 32, 14
"""So it goes up to 256 standard deviations, and 64 squares of its codes add up in 32 bits."""


@dataclass(frozen=True, eq=False)
class DistanceSignal(Derived):
    """No spec can name one. A rule with fault = "any" gets it, fitted to the logs."""

    modes: tuple[Mode, ...]
    """In the inputs' physical units."""

    kind = "distance"
    is_size = narrows_inputs = True

    @property
    def scaling(self) -> Scaling:
        return Scaling(0, _BITS)

    @property
    def scale(self) -> float:
        return 1 / CODES_IN_ONE

    @property
    def codes(self) -> tuple[int, int]:
        return 0, super().codes[1]

    @property
    def tolerance(self) -> tuple[float, float]:
        """Its modes are already wider by what its inputs' tolerances allow."""
        return 0.0, 0.0

    @cached_property
    def routine(self) -> Routine:
        write, (code,) = self.start_routine()
        with write.when(STATUS.equals(VALID)):
            squares = [self._squared(write, n, mode) for n, mode in enumerate(self.modes, 1)]
            least = squares[0]
            for n, other in enumerate(squares[1:], 2):
                least = write.let(f"nearest_of_{n}", least.at_most(other))
            write.store(code, self.saturated(write.let("root", least.root(), "in codes")))
        write.store(OWN_STATUS, STATUS)
        return write.finish()

    def _squared(self, write: RoutineWriter, number: int, mode: Mode) -> Expr:
        most = self.codes[1]
        ends = (
            Fixed(-most, "off_min", "no input counts for more"),
            Fixed(most, "off_max", "either way"),
        )
        terms = list[Expr]()
        for place, source in enumerate(self.inputs):
            weights, name = mode.weights[place] * CODES_IN_ONE, f"mode{number}_{place + 1}"
            shares = tuple(
                Share(argument, (argument.low, argument.high), float(weight * each.gain))
                for (argument, each), weight in zip(self.arguments.items(), weights, strict=True)
                if weight
            )
            zero = float(weights @ ([each.offset for each in self.inputs] - mode.mean))
            note = f"{source.name}, less what is expected of it in mode {number}, in codes"
            off = write.let(name, Polynomial(shares, zero), note)
            held = write.let(f"{name}_held", off.clamp(*ends))
            terms.append(held * held)
        return write.let(f"mode{number}_squared", reduce(add, terms), "the distance, squared")

    def describe(self) -> str:
        names = dict.fromkeys(
            each.derived.member.table.name if each.derived and band_behind(each) else each.name
            for each in self.inputs
        )
        modes = len(self.modes)
        healthy = f"the nearest of {modes} healthy modes" if modes > 1 else "the healthy logs"
        return (
            f"the distance of {', '.join(names)} from {healthy}, all weighed together, in standard "
            "deviations (sigmas)"
        )

    def level(self, readings: Readings, part: str) -> Floats:
        return super().level(readings, part) + math.sqrt(len(self.inputs))

    def push(self, readings: Readings, amount: Floats, part: str) -> None:
        source, rise = self.pushed(amount, part)
        source.push(readings, rise)

    def pushed(self, amount: Floats, part: str) -> tuple[Source, Floats]:
        """The first input rises, by enough to be at least that much farther from every mode."""
        usual = math.sqrt(len(self.inputs))
        sigmas = np.sqrt((usual + np.maximum(amount, 0)) ** 2 - usual**2)
        spread = max(mode.sigma[0] for mode in self.modes)
        apart = np.ptp([mode.mean[0] for mode in self.modes])
        return self.of, sigmas * spread + apart * np.minimum(sigmas / usual, 1)
