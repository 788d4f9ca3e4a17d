"""The ways to compute a quadratic form in integers, each with a proof of its accuracy.

The proof is a distance in codes: the integer score is the exact score of a reading at most that far
away. Squares of rounded linear forms have this property directly; for the other shapes, `Geometry`
converts the error of the value.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from ..common.arrays import Floats
from .geometry import Geometry
from .graph import Node, Term, affine, clamp, finest_shift, magnitude, split_affine, total
from .words import Overflow

_AXIS = "Distance from the centre of the boundary, along one of its axes"
_ROOT_OF_32_BITS = 46341
_SHIFTS = {32: (8, 16, -32), 64: (8, 16, -32, -64)}


@dataclass(frozen=True, eq=False)
class Feeds:
    """The integers that stand for the sensors: position = origin + unit * node, within `error`."""

    nodes: list[Node]
    origin: Floats
    unit: Floats
    error: Floats

    @property
    def box(self) -> tuple[Floats, Floats]:
        ends = self.origin + self.unit * np.array([(n.low, n.high) for n in self.nodes]).T
        return ends.min(axis=0), ends.max(axis=0)

    def linear(
        self,
        name: str,
        row: Floats,
        at: Floats,
        plus: float,
        shift: int,
        note: str,
        split: bool = False,
    ) -> Node:
        """row @ (position - at) + plus. A shift of -32 or -64 asks for the finest that fits."""
        weights, constant = (row * self.unit).tolist(), float(row @ (self.origin - at)) + plus
        if shift < 0:
            shift = min(finest_shift(self.nodes, weights, constant, -shift), 32)
        return (split_affine if split else affine)(name, self.nodes, weights, constant, shift, note)


@dataclass(frozen=True, eq=False)
class Draft:
    """sum(terms) = gain * (score - base), with two kinds of error."""

    shape: str
    terms: list[Term]
    gain: float
    base: float
    moved: float = 0.0
    """In codes: as if the reading had moved this far."""
    off: float = 0.0
    """In units of the score."""


def lines(feeds: Feeds, geometry: Geometry, tolerance: float, bits: int) -> Iterator[Draft]:
    form, middle = geometry.form, geometry.middle
    bent = float(geometry.half @ np.abs(form.a) @ geometry.half)
    weights = form.gradient(middle) * feeds.unit
    if geometry.reach(bent) > tolerance or not weights.any():
        return
    half = geometry.half / np.abs(feeds.unit)
    centre = (middle - feeds.origin) / feeds.unit
    pivots = sorted({abs(w) for w in weights.tolist() if w}, reverse=True)[:2]
    for pivot, power in product(pivots, [*range(17), 20, 24, 32]):
        gain = 2**power / pivot
        whole = np.rint(weights * gain)
        terms = [Term(int(w), node) for w, node in zip(whole, feeds.nodes, strict=True)]
        lost = float(np.abs(weights - whole / gain) @ half)
        yield Draft(
            "line", terms, gain, float(form(middle) - whole @ centre / gain), 0, lost + bent
        )


def horner(feeds: Feeds, geometry: Geometry, tolerance: float, bits: int) -> Iterator[Draft]:
    """Each centred sensor, times a linear form in itself and the sensors after it."""
    middles = [(node.low + node.high) // 2 for node in feeds.nodes]
    at = feeds.origin + feeds.unit * middles
    centred = [
        total(f"centred_{i + 1}", [Term(1, node)], -middle, note="From the middle of its range")
        for i, (node, middle) in enumerate(zip(feeds.nodes, middles, strict=True))
    ]
    sizes = np.array([node.size for node in centred])
    a = geometry.form.a
    rows = (np.triu(a) + np.triu(a, 1)) * feeds.unit[:, None]
    slopes = geometry.form.gradient(at) * feeds.unit
    peaks = np.abs(rows * feeds.unit) @ sizes + np.abs(slopes)
    if not (span := float(peaks @ sizes)):
        return
    fit32 = 0.99 * 2**31 / span
    narrow = min(fit32, 0.99 * 2**15 / peaks.max())
    gains = {
        fit32,
        fit32 / 4,
        narrow,
        0.99 * 2**31 / peaks.max(),
        2**20 / peaks.max(),
        fit32 * 2**31,
    }
    gains = {gain for gain in gains if bits == 64 or gain <= fit32}
    for gain, shift in product(sorted(gains), _SHIFTS[bits]):
        with suppress(Overflow):
            factors = [
                feeds.linear(f"slope_{i + 1}", gain * row, at, gain * slope, shift, "Its factor")
                for i, (row, slope) in enumerate(zip(rows, slopes, strict=True))
            ]
            terms = [Term(1, p, u) for p, u in zip(factors, centred, strict=True) if p.size]
            off = float(sizes @ [p.error for p in factors]) / gain
            yield Draft("Horner form", terms, gain, float(geometry.form(at)), 0, off)


def squares(feeds: Feeds, geometry: Geometry, tolerance: float, bits: int) -> Iterator[Draft]:
    """Sums and differences of squares about the vertex, or one product for a plane hyperbola."""
    if geometry.flat_slope or not geometry.curved.any():
        return
    radius = math.inf if geometry.depth is None else math.sqrt(geometry.depth)
    for rows, signs in _bases(geometry):
        corners = np.array([(1, *rest) for rest in product((1, -1), repeat=len(rows) - 1)])
        # Rounding each axis is the same as moving the reading by one of these, times its error.
        moves = corners[:, :, None] * np.linalg.pinv(rows).T
        whole = np.abs(rows @ (geometry.middle - geometry.vertex)) + np.abs(rows) @ geometry.half
        peaks = np.minimum(whole, radius + 1e-9 * whole)
        least = _longest(np.full(len(rows), 0.5) @ moves) / tolerance
        pivots = np.abs(rows * feeds.unit)
        gains = {*_gains(least, whole, pivots), *_gains(least, peaks, pivots)}
        gains = {gain for gain in gains if bits == 64 or gain * peaks.max() < _ROOT_OF_32_BITS}
        for gain, shift, split in product(sorted(gains), _SHIFTS[bits], (False, True)):
            if split and (shift < 0 or gain * whole.max() >= 2**15):
                continue
            with suppress(Overflow):
                axes = [
                    feeds.linear(
                        f"axis_{i + 1}", gain * row, geometry.vertex, 0, shift, _AXIS, split
                    )
                    for i, row in enumerate(rows)
                ]
                distance = _longest(np.array([axis.error for axis in axes]) @ moves) / gain
                if distance <= tolerance:
                    draft = Draft(
                        "squares" if signs else "product", [], gain**2, geometry.apex, distance
                    )
                    yield from _products(draft, axes, signs, gain * radius + 2)


def _longest(vectors: Floats) -> float:
    return math.sqrt(float((vectors * vectors).sum(axis=1).max()))


def _products(draft: Draft, axes: list[Node], signs: list[int], radius: float) -> Iterator[Draft]:
    if not signs:
        yield replace(draft, terms=[Term(1, *axes)])
        return
    choices = [axes]
    if any(axis.size > max(radius, 2**14) for axis in axes):
        note, most = "Farther out, the evidence is past every threshold", math.ceil(radius)
        choices.append([clamp(f"held_{i + 1}", a, -most, most, note) for i, a in enumerate(axes)])
    for nodes in choices:
        # An 8-bit core squares an unsigned number faster, by more than dropping the sign costs.
        sizes = [magnitude(f"size_{i + 1}", a) if a.low < 0 else a for i, a in enumerate(nodes)]
        for factors in (nodes, sizes):
            terms = [Term(sign, node, node) for sign, node in zip(signs, factors, strict=True)]
            yield replace(draft, terms=terms)
            if max(n.size for n in nodes) < _ROOT_OF_32_BITS < math.hypot(*(n.size for n in nodes)):
                coarser = draft.gain / 256, draft.base, draft.moved
                yield _shifted(draft.shape, terms, [8] * len(terms), *coarser)


def _shifted(
    shape: str, terms: Sequence[Term], shifts: Sequence[int], gain: float, base: float, moved: float
) -> Draft:
    """Each product is scaled down by itself, and loses less than one unit by it."""
    parts = [
        Term(term.weight, total(f"part_{i + 1}", [Term(1, term.a, term.b)], 0, shift, error=1))
        for i, (term, shift) in enumerate(zip(terms, shifts, strict=True))
    ]
    return Draft(shape, parts, gain, base, moved, len(parts) / gain)


def _gains(least: float, peaks: Floats, pivots: Floats) -> list[float]:
    """Scales worth trying: the finest for each word size, and those that make a weight a shift."""
    fits = [0.999 * 2**15 / peaks.max(), 0.999 * 2**15.5 / float(np.linalg.norm(peaks))]
    gains = {*fits, min(fits), 1.5 * least, 4 * least, 16 * least}
    if len(peaks) <= 3 and least < min(fits):
        gains |= set(np.geomspace(max(least, min(fits) / 4), min(fits), 8).tolist())
    for pivot in pivots[pivots > 0] if len(peaks) <= 2 else pivots.max(axis=1)[-1:]:
        lowest = max(math.floor(math.log2(least * pivot)), -8)
        gains |= {2.0**power / pivot for power in range(lowest, lowest + 4)}
    return sorted(gain for gain in gains if gain > least / 2)


def _bases(geometry: Geometry) -> Iterator[tuple[Floats, list[int]]]:
    """Rows t with score = apex + sum(sign * t^2); or, with no signs, apex + t1 * t2."""
    bend = geometry.curvature[geometry.curved]
    principal = (geometry.axes[:, geometry.curved] * np.sqrt(np.abs(bend))).T
    yield principal, np.sign(bend).astype(int).tolist()
    if len(bend) == 2 and bend[0] < 0 < bend[1]:
        yield np.array([principal[1] + principal[0], principal[1] - principal[0]]), []
    if not geometry.curved.all():
        return
    # Completing the square sensor by sensor leaves half of the weights zero.
    for first in range(2) if len(bend) == 2 else [None]:
        a, rows, signs = geometry.form.a.copy(), list[Floats](), list[int]()
        for _ in bend:
            i = first if first is not None and not rows else int(np.abs(np.diag(a)).argmax())
            if abs(a[i, i]) < 1e-6 * np.abs(a).max():
                break
            rows.append(a[i] / math.sqrt(abs(a[i, i])))
            signs.append(1 if a[i, i] > 0 else -1)
            a = a - signs[-1] * np.outer(rows[-1], rows[-1])
            a[i] = a[:, i] = 0
        else:
            yield np.array(rows), signs


def principal_axes(
    feeds: Feeds, geometry: Geometry, tolerance: float, bits: int
) -> Iterator[Draft]:
    """The last resort, in 64 bits: a parabola along each principal axis, whatever their shapes."""
    form, count = geometry.form, len(feeds.nodes)
    per_code = 4 * math.sqrt(count) / tolerance
    slopes = form.gradient(geometry.middle) @ geometry.axes
    radii = geometry.half @ np.abs(geometry.axes) + 1
    bends = np.einsum("ji,jk,ki->i", geometry.axes, form.a, geometry.axes)
    near = np.abs(slopes) < 4 * np.abs(bends) * radii
    offsets = np.where(near, -slopes / (2 * np.where(near, bends, 1)), 0)
    at = geometry.middle + geometry.axes @ offsets
    slopes, radii = np.where(near, 0, slopes), radii + np.abs(offsets)
    peaks = (np.abs(bends) * radii + np.abs(slopes)) * radii
    gain = 2.0**60 / peaks.sum()
    terms, shifts, moves = [], [], []
    for i in np.flatnonzero(peaks * gain > 1e-3):
        note = "Distance along a principal axis"
        axis = feeds.linear(f"axis_{i + 1}", per_code * geometry.axes[:, i], at, 0, -64, note)
        shifts.append(min(int(math.log2(2.0**61 / (peaks[i] * gain))), 62))
        scale = gain * 2.0 ** shifts[-1] / per_code
        weight, plus = [scale * bends[i] / per_code], scale * slopes[i]
        factor = affine(
            f"slope_{i + 1}", [axis], weight, plus, finest_shift([axis], weight, plus, 64)
        )
        least = abs(bends[i]) if near[i] else abs(slopes[i]) / radii[i] - 2 * abs(bends[i])
        moves.append(axis.error / per_code + factor.error / scale / least)
        terms.append(Term(1, factor, axis))
    yield _shifted("principal axes", terms, shifts, gain, float(form(at)), math.hypot(*moves))
