"""What is known of some whole numbers, the symbols, and what follows for linear sums of them."""

from collections.abc import Mapping
from dataclasses import dataclass, field

Linear = Mapping[int, int]
"""The weight of each symbol, by its number. None is 0."""
Span = tuple[int, int]
_ONE = -1
"""The symbol whose weight is the constant term."""


def constant(value: int) -> Linear:
    return {_ONE: value} if value else {}


def weighted(*terms: tuple[int, Linear]) -> Linear:
    total: dict[int, int] = {}
    for factor, linear in terms:
        for symbol, weight in linear.items():
            total[symbol] = total.get(symbol, 0) + factor * weight
    return {symbol: weight for symbol, weight in total.items() if weight}


def symbols_in(linear: Linear) -> int:
    return len(linear) - (_ONE in linear)


@dataclass(frozen=True)
class Facts:
    spans: tuple[Span, ...] = ()
    """Of each symbol."""
    relations: Mapping[int, tuple[Linear, ...]] = field(default_factory=dict)
    """Sums that are never negative, by their latest symbol."""

    def with_symbol(self, low: int, high: int) -> tuple[Facts, Linear]:
        return Facts((*self.spans, (low, high)), self.relations), {len(self.spans): 1}

    def most(self, linear: Linear) -> int:
        """An upper bound. The latest symbol is replaced by each of its own bounds in turn."""
        symbol = max(linear, default=_ONE)
        if symbol == _ONE:
            return linear.get(_ONE, 0)
        rest = dict(linear)
        weight = rest.pop(symbol)
        best = weight * self.spans[symbol][weight > 0] + self.most(rest)
        for relation in self.relations.get(symbol, ()):
            if relation[symbol] * weight < 0:
                scale = abs(relation[symbol])
                larger = weighted((scale, linear), (abs(weight), relation))
                best = min(best, self.most(larger) // scale)
        return best

    def span(self, linear: Linear) -> Span:
        return -self.most({symbol: -weight for symbol, weight in linear.items()}), self.most(linear)

    def given(self, linear: Linear) -> Facts:
        """With the fact that a sum, which has a symbol in it, is not negative."""
        spans, relations = list(self.spans), self.relations
        if symbols_in(linear) > 1:
            latest = max(linear)
            relations = {**relations, latest: (*relations.get(latest, ()), linear)}
        # Each symbol can take from the sum no more than the others can give it.
        ends = {s: w * (1 if s == _ONE else spans[s][w > 0]) for s, w in linear.items()}
        for symbol in linear.keys() - {_ONE}:
            (low, high), weight = spans[symbol], linear[symbol]
            room = (sum(ends.values()) - ends[symbol]) // abs(weight)
            spans[symbol] = (max(low, -room), high) if weight > 0 else (low, min(high, room))
        return Facts(tuple(spans), relations)
