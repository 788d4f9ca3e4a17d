"""Proves that a routine keeps its state within the stated ranges, and finds every other range.

It runs the routine once from any state that the claims allow, along each path through its
conditions. A value is a linear sum of symbols, so that `x + ((y - x) >> 4)` is seen to lie between
x and y. What is not linear becomes a new symbol, of which only the range is known.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from ..model.derived.expressions import (
    COMPARISONS,
    HELD,
    LOG_ONE,
    Expr,
    Fixed,
    Local,
    Operation,
    Polynomial,
    StateField,
)
from ..model.derived.routine import STATUS, Body, Cases, Declare, Routine, Seldom, Store
from .facts import Facts, Linear, Span, constant, symbols_in, weighted

_MOST_PATHS = 256
"""More are merged into one, which forgets how values are related but keeps the work bounded."""
_TRUE, _FALSE = constant(1), constant(0)


class Unproven(ArithmeticError):
    """A routine might leave a stated range, or do something that has no value."""


@dataclass(frozen=True)
class _Path:
    facts: Facts
    values: Mapping[Expr, Linear]

    def fresh(self, low: int, high: int) -> tuple[_Path, Linear]:
        facts, symbol = self.facts.with_symbol(low, high)
        return _Path(facts, self.values), symbol

    def storing(self, variable: Expr, value: Linear) -> _Path:
        return _Path(self.facts, {**self.values, variable: value})

    def split(self, margin: Linear) -> Iterator[tuple[_Path, bool]]:
        """The ways in which `margin >= 0` can come out."""
        low, high = self.facts.span(margin)
        if low >= 0 or high < 0:
            yield self, low >= 0
            return
        yield _Path(self.facts.given(margin), self.values), True
        yield _Path(self.facts.given(weighted((-1, margin), (-1, _TRUE))), self.values), False


def _path_within(spans: Mapping[Expr, Span]) -> _Path:
    values = {variable: {symbol: 1} for symbol, variable in enumerate(spans)}
    return _Path(Facts(tuple(spans.values())), values)


def hull(*spans: Span) -> Span:
    return min(low for low, _ in spans), max(high for _, high in spans)


def prove(routine: Routine, outside: Mapping[Expr, Span]) -> dict[Expr, Span]:
    """The range of each expression that can be reached.

    `outside` has the range of each polynomial, and that of each argument's C type.
    """
    related = {leaf for invariant in routine.invariants for leaf in invariant.leaves()}
    claims, walk = _Walk(outside, related), _Walk(outside, related)
    starts: dict[Expr, Span] = {field: (field.start.value,) * 2 for field in routine.fields}
    claims.check(routine, _path_within(starts), "at the start")
    stated: dict[Expr, Span] = {field: (field.low, field.high) for field in routine.fields}
    valid: dict[Expr, Span] = {each: (each.low, each.high) for each in routine.arguments}
    invalid: dict[Expr, Span] = {each: outside[each] for each in routine.arguments}
    paths = [
        _path_within(stated | valid | {STATUS: (0, 0)}),
        _path_within(stated | valid | {STATUS: (HELD.value, HELD.value)}),
        _path_within(stated | invalid | {STATUS: (1, HELD.value - 1)}),
        _path_within(stated | invalid | {STATUS: (HELD.value + 1, STATUS.high)}),
    ]
    for invariant in routine.invariants:
        paths, _ = claims.divide(invariant, paths)
    for path in walk.run(routine.body, paths):
        claims.check(routine, path, "after an update")
    return walk.spans


class _Walk:
    def __init__(self, outside: Mapping[Expr, Span], related: set[Expr]) -> None:
        self._outside, self._related = outside, related
        self.spans: dict[Expr, Span] = {}

    def check(self, routine: Routine, path: _Path, when: str) -> None:
        for field in routine.fields:
            low, high = path.facts.span(path.values[field])
            if low < field.low or high > field.high:
                raise Unproven(
                    f"{field.name} may be {low}..{high} {when}, but its stated range is "
                    f"{field.low}..{field.high}"
                )
        for invariant in routine.invariants:
            if self.divide(invariant, [path])[1]:
                names = [leaf.name for leaf in invariant.leaves() if isinstance(leaf, StateField)]
                raise Unproven(f"the invariant on {' and '.join(names)} may be false {when}")

    def run(self, body: Body, paths: list[_Path]) -> list[_Path]:
        for statement in body:
            if isinstance(statement, Store | Declare):
                paths = [after for path in paths for after in self._store(statement, path)]
            elif isinstance(statement, Seldom):
                paths = self.run(statement.body, paths)
            elif isinstance(statement, Cases):
                done = []
                for condition, branch in statement.branches:
                    taken, paths = (
                        (paths, []) if condition is None else self.divide(condition, paths)
                    )
                    done += self.run(branch, taken)
                paths = done + paths
            if len(paths) > _MOST_PATHS:
                paths = [_merged(paths)]
        return paths

    def divide(self, condition: Expr, paths: list[_Path]) -> tuple[list[_Path], list[_Path]]:
        """Those on which it holds, and those on which it does not."""
        ways = [way for path in paths for way in self._decide(condition, path)]
        return [path for path, holds in ways if holds], [path for path, holds in ways if not holds]

    def _decide(self, condition: Expr, path: _Path) -> Iterator[tuple[_Path, bool]]:
        for after, value, _ in self._evaluate(condition, path):
            yield from after.split(weighted((1, value), (-1, _TRUE)))

    def _store(self, statement: Store | Declare, path: _Path) -> Iterator[_Path]:
        target = statement.target
        if isinstance(target, Local) and target.opaque:
            if spans := [span for _, _, span in self._evaluate(statement.value, path)]:
                self._record(target, hull(*spans))
                after, value = path.fresh(*hull(*spans))
                yield after.storing(target, value)
            return
        for after, value, span in self._evaluate(statement.value, path):
            self._record(target, span)
            # A field's history would only make every later sum longer.
            forgets = isinstance(target, StateField) and target not in self._related
            if forgets and symbols_in(value) > 1:
                after, value = after.fresh(*span)
            yield after.storing(target, value)

    def _record(self, expr: Expr, span: Span) -> None:
        low, high = self.spans.get(expr, span)
        self.spans[expr] = min(low, span[0]), max(high, span[1])

    def _evaluate(self, expr: Expr, path: _Path) -> Iterator[tuple[_Path, Linear, Span]]:
        if isinstance(expr, Fixed):
            yield path, constant(expr.value), (expr.value, expr.value)
            return
        for after, value in self._outcomes(expr, path):
            low, high = after.facts.span(value)
            if low <= high:  # Otherwise the path's conditions contradict one another.
                self._record(expr, (low, high))
                yield after, value, (low, high)

    def _outcomes(self, expr: Expr, path: _Path) -> Iterator[tuple[_Path, Linear]]:
        if isinstance(expr, Polynomial):
            for share in expr.shares:
                if hull(path.facts.span(path.values[share.argument]), share.ends) != share.ends:
                    raise Unproven(f"{share.argument.name} may be outside its polynomial's range")
            yield path.fresh(*self._outside[expr])
        elif not isinstance(expr, Operation):
            yield path, path.values[expr]
        elif expr.operator in ("?", "&&", "||"):
            condition, *arms = expr.operands
            arms = {"?": arms, "&&": [*arms, Fixed(0)], "||": [Fixed(1), *arms]}[expr.operator]
            for way, holds in self._decide(condition, path):
                for after, value, _ in self._evaluate(arms[0 if holds else 1], way):
                    yield after, value
        else:
            ways: list[tuple[_Path, list[Linear], list[Span]]] = [(path, [], [])]
            for operand in expr.operands:
                ways = [
                    (after, [*values, value], [*spans, span])
                    for way, values, spans in ways
                    for after, value, span in self._evaluate(operand, way)
                ]
            for way, values, spans in ways:
                if expr.operator in COMPARISONS:
                    for after, holds in _compare(expr.operator, way, *values):
                        yield after, _TRUE if holds else _FALSE
                else:
                    yield _apply(expr.operator, way, values, spans)


def _merged(paths: Sequence[_Path]) -> _Path:
    shared = [each for each in paths[0].values if all(each in path.values for path in paths)]
    return _path_within(
        {each: hull(*(path.facts.span(path.values[each]) for path in paths)) for each in shared}
    )


def _compare(operator: str, path: _Path, a: Linear, b: Linear) -> Iterator[tuple[_Path, bool]]:
    if operator == "!=":
        yield from ((way, not equal) for way, equal in _compare("==", path, a, b))
        return
    if operator == "==":
        for way, at_least in _compare(">=", path, a, b):
            yield from _compare("<=", way, a, b) if at_least else [(way, False)]
        return
    larger, smaller = (a, b) if operator.startswith(">") else (b, a)
    gap = _FALSE if operator.endswith("=") else _TRUE
    yield from path.split(weighted((1, larger), (-1, smaller), (-1, gap)))


def _apply(
    operator: str, path: _Path, values: Sequence[Linear], spans: Sequence[Span]
) -> tuple[_Path, Linear]:
    a, b = values[0], values[-1]
    if operator in ("+", "-"):
        return path, weighted((1, a), (1 if operator == "+" else -1, b))
    if operator == "negate":
        return path, weighted((-1, a))
    if operator == "*":
        for (low, high), other in zip(spans, (b, a), strict=True):
            if low == high:
                return path, weighted((low, other))
    if operator == ">>":
        (low, high), (bits, _) = spans
        path, result = path.fresh(low >> bits, high >> bits)
        dropped = weighted((1, a), (-(1 << bits), result))
        spare = weighted((1, constant((1 << bits) - 1)), (-1, dropped))
        return _Path(path.facts.given(dropped).given(spare), path.values), result
    return path.fresh(*_span_of("square" if operator == "*" and a == b else operator, spans))


def _span_of(operator: str, spans: Sequence[Span]) -> Span:
    """For the operators that are not linear."""
    (low, high), (least, most) = spans[0], spans[-1]
    if operator in ("abs", "square"):
        power = 1 if operator == "abs" else 2
        return max(low, -high, 0) ** power, max(-low, high) ** power
    if operator == "min":
        return min(low, least), min(high, most)
    if operator == "max":
        return max(low, least), max(high, most)
    if operator == "clamp":
        return min(max(low, spans[1][0]), least), max(min(high, most), spans[1][1])
    if operator == "/" and least <= 0 <= most:
        raise Unproven(f"a divisor may be 0: its range is {least}..{most}")
    if operator in ("*", "/"):
        corners = [
            p * q if operator == "*" else _quotient(p, q) for p in spans[0] for q in spans[1]
        ]
        return min(corners), max(corners)
    if min(low, least) < 0:
        raise Unproven(f"an operand of {operator} may be negative")
    if operator == "root":
        return 0, math.isqrt(high)
    if operator == "log2":
        if not low:
            raise Unproven("the operand of log2 may be 0")
        return (low.bit_length() - 1) * LOG_ONE, high.bit_length() * LOG_ONE - 1
    if operator == "&":
        return 0, min(high, most)
    return (
        (0, high) if operator == "&~" else (max(low, least), (1 << (high | most).bit_length()) - 1)
    )


def _quotient(a: int, b: int) -> int:
    size = abs(a) // abs(b)
    return size if (a < 0) == (b < 0) else -size
