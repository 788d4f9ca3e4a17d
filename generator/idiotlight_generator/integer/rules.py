"""A rule set as the integers that the C holds."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

from ..model.derived.kind import Polynomial, Share
from ..model.design import Design
from ..model.ruleset import RuleSet
from .graph import Node, Term, affine, finest_shift, total
from .plan import Plan, plan
from .values import Value, code_input, plan_value

_MOST_ERROR = 1.5
"""In a signal's codes. Beyond it, 64-bit arithmetic is worth its cost."""
_SQUARE_ERROR = 0.5
"""What a square may lose by dropping its lowest bits, in the same codes."""
_MOST_SHIFT = 40


@dataclass(frozen=True, eq=False)
class RuleSetPlan:
    design: RuleSet
    values: Mapping[str, Value]
    polynomials: Mapping[str, Mapping[str, Node]]
    """By signal and role."""
    solved: Mapping[str, Plan]
    """By check."""


def plan_rules(design: RuleSet) -> RuleSetPlan:
    values = {sensor.name: plan_value(sensor) for sensor in design.sensors}
    polynomials = {
        signal.name: {
            role: _polynomial(role, each, values)
            for role, each in signal.layout().polynomials.items()
        }
        for signal in design.signals
    }
    solved = {c.name: plan(c.test) for c in design.checks if isinstance(c.test, Design)}
    return RuleSetPlan(design, values, polynomials, solved)


def _terms(share: Share, values: Mapping[str, Value]) -> list[tuple[Node, float]]:
    """Its caller has seen to it that the input lies within the share's ends."""
    signal, (low, high) = share.source.signal, share.ends
    node = replace(
        code_input(signal) if signal.linear else values[signal.name].node, low=low, high=high
    )
    if share.middle:
        note = f"{signal.name}, from the middle of the fit"
        node = total(f"{signal.name}_offset", [Term(1, node)], -share.middle, note=note)
    if not share.square:
        return [(node, share.linear)]
    shift = max(math.floor(math.log2(_SQUARE_ERROR / abs(share.square))), 0)
    shift = min(shift, (node.size**2).bit_length() - 1)
    square = total(f"{signal.name}_squared_term", [Term(1, node, node)], 0, shift, "Its square")
    return [(node, share.linear), (square, share.square * 2**shift)]


def _polynomial(name: str, polynomial: Polynomial, values: Mapping[str, Value]) -> Node:
    terms = [term for share in polynomial.shares for term in _terms(share, values)]
    nodes, weights = [node for node, _ in terms], [weight for _, weight in terms]
    for bits in (32, 64):
        shift = min(finest_shift(nodes, weights, polynomial.constant, bits), _MOST_SHIFT)
        # An 8-bit core shifts by whole bytes for nothing.
        for tried in (shift // 8 * 8, shift):
            if (
                node := affine(name, nodes, weights, polynomial.constant, tried)
            ).error <= _MOST_ERROR:
                break
        if node.error <= _MOST_ERROR:
            break
    squares = sum(bool(share.square) for share in polynomial.shares)
    return replace(node, error=node.error + _SQUARE_ERROR * squares)
