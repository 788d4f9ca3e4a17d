"""A signal's polynomial as a graph of integer operations."""

import math
from dataclasses import replace

from ..model.derived.expressions import Argument, Polynomial, Share
from .graph import Input, Node, Term, affine, finest_shift, total
from .words import U16, Word, narrowest

_MOST_ERROR = 1.5
"""In a signal's codes. Beyond it, 64-bit arithmetic is worth its cost."""
_SQUARE_ERROR = 0.5
"""What a square may lose by dropping its lowest bits, in the same codes."""
_MOST_SHIFT = 40


def factor_word(argument: Argument) -> Word:
    """For an argument of a polynomial. An 8-bit core multiplies a uint16_t fastest."""
    fits = argument.low >= 0 and argument.high <= U16.high
    return U16 if fits else narrowest(argument.low, argument.high)


def _terms(share: Share) -> list[tuple[Node, float]]:
    name, given = share.argument.name, share.argument
    word = factor_word(given) if isinstance(given, Argument) else narrowest(*share.ends)
    node: Node = Input(name, *share.ends, signal=name, argument=word)
    stem = node.stem
    if share.middle:
        note = f"{stem}, from the middle of the fit"
        node = total(f"{stem}_centred", [Term(1, node)], -share.middle, note=note)
    if not share.square:
        return [(node, share.linear)]
    shift = max(math.floor(math.log2(_SQUARE_ERROR / abs(share.square))), 0)
    shift = min(shift, (node.size**2).bit_length() - 1)
    square = total(f"{stem}_squared_term", [Term(1, node, node)], 0, shift, f"{stem}, squared")
    return [(node, share.linear), (square, share.square * 2**shift)]


def plan_polynomial(name: str, polynomial: Polynomial, note: str) -> Node:
    terms = [term for share in polynomial.shares for term in _terms(share)]
    nodes, weights = [node for node, _ in terms], [weight for _, weight in terms]
    for bits in (32, 64):
        shift = min(finest_shift(nodes, weights, polynomial.constant, bits), _MOST_SHIFT)
        # An 8-bit core shifts by whole bytes for nothing.
        for tried in (shift // 8 * 8, shift):
            node = affine(name, nodes, weights, polynomial.constant, tried, note)
            if node.error <= _MOST_ERROR:
                break
        if node.error <= _MOST_ERROR:
            break
    squares = sum(bool(share.square) for share in polynomial.shares)
    return replace(node, error=node.error + _SQUARE_ERROR * squares)
