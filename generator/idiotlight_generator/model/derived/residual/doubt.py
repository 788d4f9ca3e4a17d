"""How much an input could explain by being outside the span of the logs.

The model is given the nearest value within that span. What lies beyond it widens a band in which
the residual counts as 0, and only on the side toward which that input pushes.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add, or_

from ..expressions import Argument, Expr, Fixed, Local, Polynomial, Share, choose
from ..routine import RoutineWriter
from .terms import Influence, Product, multiplied

_STEEPER = 2
"""Beyond the logs, an input may act up to so many times as strongly as the fit would have it."""
SETTLED = 3
"""Samples outside are counted up to here. The lags pass over the first, which may be a glitch, and
make up for it at the second."""
_SIDES = {1: "above", -1: "below"}


@dataclass(frozen=True)
class Edge:
    """One end of an input's trusted span, where its sensor can read further."""

    influence: Influence
    outward: int
    """1 at its highest whole numbers, and -1 at its lowest."""
    joint: float
    """The most that its products add for each unit of it."""

    @property
    def at(self) -> int:
        return self.influence.ends[self.outward > 0]

    @property
    def room(self) -> int:
        return abs(self.influence.source.proven[self.outward > 0] - self.at)

    def pushes(self, side: int) -> tuple[float, float]:
        """So many whole numbers past it move the reading up (1) or down (-1) by at most the first
        times that number, plus the second times its square."""
        own, source = self.influence, self.influence.source
        far = source.offset + source.gain * self.at - own.middle
        slope = side * (own.linear + 2 * own.square * far) * source.gain * self.outward
        slope += self.joint * abs(source.gain)
        return _STEEPER * max(slope, 0), _STEEPER * max(side * own.square, 0) * source.gain**2


def edges_of(influences: Sequence[Influence], products: Sequence[Product]) -> list[Edge]:
    every = (
        Edge(each, outward, sum(product.steepest(each) for product in products))
        for each in influences
        for outward in (-1, 1)
    )
    return [edge for edge in every if edge.room]


class DoubtWriter:
    """Writes the part of a routine that holds the inputs to their spans."""

    def __init__(
        self,
        write: RoutineWriter,
        influences: Sequence[Influence],
        edges: Sequence[Edge],
        scale: float,
    ) -> None:
        self._write, self._influences, self._edges, self._scale = write, influences, edges, scale
        self._past: list[tuple[Edge, Local]] = []
        self.outside = None
        if edges:
            self.outside = write.counter("outside", SETTLED, "samples in a row outside the fit")

    @property
    def lone(self) -> Expr | None:
        """Whether this is the first sample outside, if the lags could remember a wild one."""
        remembers = any(edge.influence.lagged for edge in self._edges)
        return self.outside.equals(1) if self.outside is not None and remembers else None

    def held_inputs(self) -> dict[Influence, Argument | Local]:
        """For a valid sample."""
        pairs = zip(self._influences, self._write.arguments[1:], strict=True)
        held = {each: self._held(each, sample) for each, sample in pairs}
        if self.outside is not None:
            outside = reduce(or_, (past > 0 for _, past in self._past))
            run = choose(outside, (self.outside + 1).at_most(SETTLED), 0)
            self._write.store(self.outside, self._write.declare(Local("run", opaque=True), run))
        return held

    def _held(self, each: Influence, sample: Argument) -> Argument | Local:
        name, declare = each.source.name, self._write.declare
        held: Expr = sample
        for edge in (edge for edge in self._edges if edge.influence is each):
            role, note = "max" if edge.outward > 0 else "min", each.source.show_whole(edge.at)
            end = Fixed(edge.at, f"{name}_fit_{role}", f"{note}: the fit ends here")
            held = held.at_most(end) if edge.outward > 0 else held.at_least(end)
            past = (sample - end if edge.outward > 0 else end - sample).at_least(0)
            self._past.append((edge, declare(Local(f"{name}_{role}_excess", opaque=True), past)))
        return sample if held is sample else declare(Local(f"{name}_held", opaque=True), held)

    def declare_band(self) -> list[Local | None]:
        """For a model with lags: the band's width above and below, where it can have one."""
        return [
            self._write.let(name, 0, "the band in which nothing counts", changes=True)
            if any(any(edge.pushes(side if self._scale > 0 else -side)) for edge in self._edges)
            else None
            for side, name in _SIDES.items()
        ]

    def widen(self, band: Sequence[Local | None], slow: Fixed, places: Fixed, most: Fixed) -> None:
        """What acts through the lags widens the band through the slow one."""
        write = self._write
        for (side, name), width in zip(_SIDES.items(), band, strict=True):
            parts = list[Expr]()
            if (late := self.reach(side, lagged=True)) is not None:
                top = (most.value + 1 << places.value) - 1
                lag = write.field(f"doubt_{name}", 0, top, f"the band {name} 0, through the lag")
                assert self.lone is not None
                width_now = choose(self.lone, 0, late.clamp(0, most))
                aim = write.declare(Local(f"{name}_aim", opaque=True), width_now)
                write.store(lag, lag + (aim - (lag >> places)) * slow)
                parts.append(lag >> places)
            if (direct := self.reach(side, lagged=False)) is not None:
                parts.append(direct.clamp(0, most))
            if width is not None:
                write.store(
                    width, write.declare(Local(f"{name}_now", opaque=True), reduce(add, parts))
                )

    def reach(self, side: int, *, lagged: bool) -> Local | None:
        """In codes: how far those inputs, or the others, could raise (1) or lower (-1) the code."""
        toward = side if self._scale > 0 else -side
        shares = tuple(
            share
            for edge, past in self._past
            if edge.influence.lagged == lagged
            for share in self._shares(edge, past, toward)
        )
        name = f"{'late' if lagged else 'direct'}_{_SIDES[side]}"
        note = "what the inputs past the fit could explain"
        return self._write.let(name, Polynomial(shares, 0), note) if shares else None

    def _shares(self, edge: Edge, past: Local, toward: int) -> Iterator[Share]:
        linear, square = (gain / abs(self._scale) for gain in edge.pushes(toward))
        if linear:
            yield Share(past, (0, edge.room), linear)
        if square:
            name, span = f"{past.name}_squared", [0, edge.room]
            local, ends, shift = multiplied(self._write, name, (past, past), (span, span), square)
            yield Share(local, (ends[0], ends[1]), square * 2**shift)


def outside_band(value: Expr, above: Expr | None, below: Expr | None) -> Expr:
    """What is left of a value after a band about 0."""
    if above is None and below is None:
        return value
    high, low = Fixed(0) if above is None else above, Fixed(0) if below is None else -below
    return (value - high).at_least(0) + (value - low).at_most(0)
