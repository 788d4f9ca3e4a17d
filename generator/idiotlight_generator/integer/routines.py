"""A signal's routine with its proven ranges, and the C types that follow from them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache

from ..model.derived.expressions import (
    Argument,
    Expr,
    Fixed,
    Local,
    Operation,
    Polynomial,
    StateField,
)
from ..model.derived.routine import Declare, Routine, statements
from . import words
from .facts import Span
from .graph import Node
from .induction import hull, prove
from .polynomials import factor_word, plan_polynomial
from .words import I16, I32, U32, Word

_CACHED = 64
"""Routines: more than one alarm has."""
_DIVIDER_BITS = 32
"""A narrower division would only bring a second library routine into the flash."""


@dataclass(frozen=True, eq=False)
class RoutinePlan:
    routine: Routine
    spans: Mapping[Expr, Span]
    polynomials: Mapping[Expr, Node]
    definitions: Mapping[Expr, Expr]
    """The first value of each local."""

    @property
    def error(self) -> float:
        """How far rounding can move its polynomials in all, in codes."""
        return sum(node.error for node in self.polynomials.values())

    def span(self, expr: Expr) -> Span:
        """Over every place where it is evaluated; (0, 0) if no path reaches one."""
        if isinstance(expr, Fixed):
            return expr.value, expr.value
        if isinstance(expr, StateField):
            return hull((expr.low, expr.high), self.spans.get(expr, (expr.low, expr.high)))
        return self.spans.get(expr, (0, 0))

    def word(self, expr: Expr) -> Word:
        """The type of a name, or that in which an operation is done."""
        if isinstance(expr, Operation):
            return self._working_word(expr)
        if isinstance(expr, Argument):
            if any(expr in polynomial.leaves() for polynomial in self.polynomials):
                return factor_word(expr)
            return words.narrowest(expr.low, expr.high, expr.unsigned)
        low, high = self.span(expr)
        if isinstance(expr, Fixed | StateField):
            return words.narrowest(low, high, expr.unsigned)
        if isinstance(value := self.definitions.get(expr, expr), Polynomial):
            return I32
        assert isinstance(expr, Local)
        unsigned = expr.changes or not self.word(value).signed
        return words.narrowest(low, high, unsigned, expr.least_bits)

    def _working_word(self, operation: Operation) -> Word:
        """It holds the operands and the result, and is unsigned only if every name in it is."""
        operator, operands = operation.operator, operation.operands
        if operator == "root":
            return U32
        if operator == "log2":
            return I16
        spans = [self.span(operation)]
        if operator == ">>":
            spans.append((0, 1 << self.span(operands[1])[1]))
        values = operands[1:] if operator == "?" else operands[:1] if operator == ">>" else operands
        low, high = hull(*spans, *map(self.span, values))
        typed = [each for each in values if not isinstance(each, Fixed) or each.name]
        unsigned = bool(typed) and not any(self.word(each).signed for each in typed)
        bits = [self.word(each).bits for each in typed if not isinstance(each, Operation)]
        if operator == "/":  # The signed division takes the size of each operand.
            return words.narrowest(low, max(high, -low), True, _DIVIDER_BITS)
        return words.narrowest(low, high, unsigned, max(bits, default=0))


def plan_routine(routine: Routine) -> RoutinePlan:
    """Raises `Unproven`, or `Overflow` if a value needs more than 64 bits."""
    update = _planned(routine)
    queries = tuple(Declare(Local(name, True), test, "") for name, test in routine.queries.items())
    spans = dict(update.spans)
    for expr, span in _planned(replace(routine, body=queries)).spans.items():
        spans[expr] = hull(span, spans.get(expr, span))
    return replace(update, routine=routine, spans=spans)


@lru_cache(_CACHED)
def _planned(routine: Routine) -> RoutinePlan:
    declared = [each for each in statements(routine.body) if isinstance(each, Declare)]
    polynomials: dict[Expr, Node] = {
        each.value: plan_polynomial(each.target.name, each.value, each.note)
        for each in declared
        if isinstance(each.value, Polynomial)
    }
    plan = RoutinePlan(routine, {}, polynomials, {each.target: each.value for each in declared})
    outside = {polynomial: (node.low, node.high) for polynomial, node in polynomials.items()}
    for argument in routine.arguments:
        outside[argument] = plan.word(argument).low, plan.word(argument).high
    spans = prove(routine, outside)
    for expr, span in spans.items():
        words.narrowest(*span)
        if expr in polynomials and hull(span, (I32.low, I32.high)) != (I32.low, I32.high):
            raise words.Overflow("a polynomial's result must fit 32 bits")
    return replace(plan, spans=spans)
