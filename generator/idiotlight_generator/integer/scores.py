"""Searches the integer forms of a score for the cheapest that keeps the accuracy promise."""

import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from ..common.errors import GoalError
from ..model.stages import Distance, Quadratic
from ..spec.tables import Target
from . import forms
from .cost import cost
from .forms import Draft, Feeds
from .geometry import Geometry, Needs
from .graph import Node, Sum, Term, clamp, magnitude, total
from .values import Value, code_input
from .words import I32, Overflow

_FLOAT_ROOM = 0.99
"""Of the tolerance; the rest is for the float arithmetic of this proof, and of the reference."""
_DROPPED_BITS_SHARE, _MOST_SPENT = 0.6, 0.9
"""Of the tolerance: what dropping low bits of the codes aims to take, and may take."""
_SATURATED = 1 << 29


@dataclass(frozen=True, eq=False)
class Score:
    """node = gain * (score - base), as if the reading had moved by `distance` codes at most."""

    node: Node
    shape: str
    gain: float = 1.0
    base: float = 0.0
    distance: float = 0.0

    def whole(self, threshold: float) -> int:
        """The least integer score at or above a real one."""
        return math.ceil(self.gain * (threshold - self.base))

    def real(self, whole: int) -> float:
        return whole / self.gain + self.base


def plan_distance(score: Distance) -> Score:
    node: Node = code_input(score.signal)
    if score.twice_pivot is not None:
        note = "From the middle of the band, in half codes"
        node = magnitude(
            "distance", total("offset", [Term(2, node)], -score.twice_pivot, note=note)
        )
    return Score(total("score", [Term(score.sign, node)], note="In codes"), "distance in codes")


def plan_quadratic(
    score: Quadratic, needs: Needs, target: Target | None, values: Mapping[str, Value]
) -> Score:
    """The cheapest arithmetic that is close enough; or, with no target, the first."""
    whole = score.form
    read = [i for i in range(len(whole.b)) if whole.b[i] or whole.a[i].any()]
    if not read:
        return Score(total("score", []), "a constant", 1 / needs.resolution, whole.c)
    form = whole.substitute(whole.centre, np.diag(score.steps)[:, read])
    exact, tolerance = _exact_feeds(score, values, read), _FLOAT_ROOM * score.tolerance
    choices = list(_feeds(exact, Geometry(form, *exact.box, needs), tolerance))
    usual = (forms.lines, forms.squares, forms.horner)
    # Every core is slower in 64 bits, so those are tried only if 32 will not do.
    for shapes, bits in ((usual, 32), (usual, 64), ((forms.principal_axes,), 64)):
        found: list[Score] = []
        for feeds in choices:
            geometry = Geometry(form, *feeds.box, needs)
            spent = float(np.linalg.norm(feeds.error - exact.error))
            for shape in shapes if spent < _MOST_SPENT * tolerance else ():
                with suppress(Overflow):
                    for draft in shape(feeds, geometry, tolerance - spent, bits):
                        draft = replace(draft, moved=draft.moved + spent)
                        found += _finished(draft, geometry, needs, tolerance, bits)
                        if found and not target:
                            return _with_error(found[0], exact)
            # Cutting the codes down only adds work, once every operand has 16 bits.
            if any(all(n.bits == 16 for n in score.node.steps()[:-1]) for score in found):
                break
        if found and target:
            return _with_error(min(found, key=lambda s: (cost(s.node, target), s.distance)), exact)
    raise GoalError(
        "no arithmetic within 64 bits follows this boundary closely enough; "
        "narrow the sensors' ranges, or use fewer bits"
    )


def _with_error(score: Score, exact: Feeds) -> Score:
    return replace(score, distance=score.distance + float(np.linalg.norm(exact.error)))


def _exact_feeds(score: Quadratic, values: Mapping[str, Value], read: list[int]) -> Feeds:
    nodes: list[Node] = []
    columns = []
    for i in read:
        signal, step, centre = score.signals[i], score.steps[i], score.form.centre[i]
        if signal.linear:
            nodes.append(code_input(signal))
            zero = (signal.bounds[signal.direction < 0] - centre) / step
            columns.append((zero - signal.direction * signal.lowest, signal.direction, 0.0))
        else:
            value = values[signal.name]
            nodes.append(value.node)
            columns.append((-centre / step, 1 / value.scale / step, value.error / step))
    origin, unit, error = np.array(columns).T
    return Feeds(nodes, origin, unit, error)


def _feeds(exact: Feeds, geometry: Geometry, tolerance: float) -> Iterator[Feeds]:
    """The codes as they are; then cut to where the score matters, and to the bits that matter."""
    yield exact
    choices = [exact.nodes]
    if box := geometry.bounding_box():
        margin = np.array([[-2 * tolerance], [2 * tolerance]])
        ends = np.sort((np.array(box) + margin - exact.origin) / exact.unit, axis=0).T
        note = "Farther out, the evidence is past every threshold"
        choices.append(
            [
                clamp(f"{node.stem}_near", node, math.floor(low), math.ceil(high), note)
                for node, (low, high) in zip(exact.nodes, ends, strict=True)
            ]
        )
    spare = _DROPPED_BITS_SHARE * tolerance / math.sqrt(len(exact.nodes)) / np.abs(exact.unit)
    most = np.floor(np.log2(spare + 1)).astype(int)
    seen = {tuple((node.low, node.high) for node in exact.nodes)}
    for nodes in choices:
        for shifts in (most * 0, most // 8 * 8, most, most + 1):
            bases = [
                node.low if node.bits > 16 or shift else 0
                for node, shift in zip(nodes, shifts, strict=True)
            ]
            cut = [
                total(f"{node.stem}_input", [Term(1, node)], -base, int(shift))
                if base or shift
                else node
                for node, base, shift in zip(nodes, bases, shifts, strict=True)
            ]
            if (ranges := tuple((node.low, node.high) for node in cut)) not in seen:
                seen.add(ranges)
                half = (2.0**shifts - 1) / 2
                origin = exact.origin + exact.unit * (half + bases)
                yield Feeds(
                    cut, origin, exact.unit * 2.0**shifts, exact.error + np.abs(exact.unit) * half
                )


def _finished(
    draft: Draft, geometry: Geometry, needs: Needs, tolerance: float, bits: int
) -> list[Score]:
    """The ways to bring a draft's sum into an int32_t that stay within the tolerance."""
    scores: list[Score] = []

    def offer(shift: int, constant: int, saturate: bool) -> None:
        gain = draft.gain / 2**shift
        off = draft.off + (shift > 0) / gain
        distance = draft.moved + geometry.reach(off)
        # Between the levels, the gauge and the filter need the value itself to be close.
        close = max(needs.resolution, (tolerance - draft.moved) * geometry.least_slope)
        if distance > tolerance or 1 / gain > needs.resolution or draft.off > close:
            return
        name = "wide" if saturate else "score"
        node: Node = total(name, draft.terms, constant, shift, error=off * gain)
        if any(isinstance(step, Sum) and step.accumulator.bits > bits for step in node.steps()):
            return
        if saturate:
            node = clamp("score", node, -_SATURATED, _SATURATED, "Saturated past every threshold")
        score = Score(node, draft.shape, gain, draft.base - constant / draft.gain, distance)
        low, high = score.whole(needs.floor), score.whole(needs.ceiling)
        if max(node.size, -low, high, high - low) < I32.high:
            scores.append(score)

    if draft.moved + geometry.reach(draft.off) > tolerance:
        return scores
    with suppress(Overflow):
        offer(0, 0, saturate=False)
        if not scores and bits == 64:
            excess = max(total("", draft.terms).size.bit_length() - 31, 0)
            for shift in {excess, -(-excess // 8) * 8} - {0}:
                offer(shift, 0, saturate=False)
            span = int(draft.gain * (needs.ceiling - needs.floor))
            constant = -round(draft.gain * (needs.floor - draft.base))
            offer(max(span.bit_length() - 28, 0), constant, saturate=True)
    return scores
