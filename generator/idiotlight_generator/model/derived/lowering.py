"""A formula as whole-number expressions, with a statement of all that their rounding can do.

A value is kept as a sum of whole numbers with real weights for as long as it is linear. It is
rounded to one whole number only where a product, a quotient, a function or a comparison needs that.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from ...common.errors import InputError
from ...spec.formulas import Node
from .expressions import Argument, Expr, Fixed, Local, choose, count
from .routine import RoutineWriter
from .source import Source

HEADROOM = 512
"""A quotient has room for so many times its value at the largest dividend and divisor."""
_MOST = 2**31 - 1
"""Of an intermediate, so that the product of two fits 64 bits."""
_MOST_RIVAL = 2**46
"""Of an operand of min or max, whose large values may never be the result."""
_NARROW = 2**15 - 1
_FINER = 4
"""A rounded intermediate has at least so many codes for the least step that matters."""
_QUOTIENT_CODES = 2**15, 2**20
"""The fewest and most codes in a quotient's value at the largest dividend and divisor."""
_SIZES = 1e-24, 1e24
_EXACT = 1e-7
"""In codes: what floats may leave of a whole number."""


@dataclass(frozen=True)
class Whole:
    """A name in the C, and its range."""

    expr: Expr
    low: int
    high: int

    @property
    def size(self) -> int:
        return max(-self.low, self.high)


@dataclass(frozen=True)
class Value:
    """constant + the sum of weight x whole number, in physical units."""

    weights: Mapping[Whole, float]
    constant: float
    step: float = math.inf
    """The least change that matters."""
    usual: float = math.inf
    """If a divisor in it can come near 0: its size while the divisors are large."""

    @property
    def ends(self) -> tuple[float, float]:
        pairs = [sorted((w * each.low, w * each.high)) for each, w in self.weights.items()]
        return self.constant + sum(p[0] for p in pairs), self.constant + sum(p[1] for p in pairs)

    @property
    def size(self) -> float:
        return max(map(abs, self.ends))

    @property
    def nominal(self) -> float:
        return min(self.size, self.usual)

    @property
    def grain(self) -> float:
        """The smallest weight."""
        return min(map(abs, self.weights.values()), default=math.inf)

    def times(self, factor: float) -> Value:
        if not factor:
            return Value({}, 0.0)
        weights = {each: weight * factor for each, weight in self.weights.items()}
        size = abs(factor)
        return Value(weights, self.constant * factor, self.step * size, self.usual * size)

    def plus(self, other: Value) -> Value:
        weights = dict(self.weights)
        for each, weight in other.weights.items():
            weights[each] = weights.get(each, 0.0) + weight
            if abs(weights[each]) < abs(weight) * 1e-12:
                del weights[each]
        usual = (
            self.nominal + other.nominal if min(self.usual, other.usual) < math.inf else math.inf
        )
        return Value(weights, self.constant + other.constant, min(self.step, other.step), usual)

    def less(self, constant: float) -> Value:
        return replace(self, constant=self.constant - constant)

    def is_whole_in(self, unit: float) -> bool:
        """Whether it is always a whole number of this unit, and one that is not too large."""
        shares = [(weight / unit, each.size) for each, weight in self.weights.items()]
        lost = sum(abs(w - round(w)) * size for w, size in [*shares, (self.constant / unit, 1)])
        return lost < _EXACT and self.size / unit <= _MOST


@dataclass
class Rounding:
    """What the C makes of one node, in physical units."""

    error: float = 0.0
    """Of making it a whole number, as an operand."""
    dropped: float = 0.0
    """What a product or a quotient loses itself."""
    limit: float = math.inf
    """It saturates at this size."""
    unit: float = 0.0
    """For a dividend or a divisor, the size of its code. Less than half of that is 0."""


@dataclass
class Lowering:
    arguments: Mapping[Argument, Source]
    roundings: dict[Node, Rounding] = field(default_factory=dict)
    _values: dict[Node, Value] = field(default_factory=dict)
    _locals: dict[Local, tuple[Sequence[Expr], str]] = field(default_factory=dict)
    """The values that each takes in turn, and its note."""
    _names: set[str] = field(default_factory=set)

    def name(self, stem: str) -> str:
        """One that is new."""
        tried = (stem + f"_{i}" * (i > 1) for i in range(1, len(self._names) + 2))
        self._names.add(name := next(each for each in tried if each not in self._names))
        return name

    def let(self, stem: str, value: Expr, note: str) -> Local:
        local = Local(self.name(stem), value.is_condition, opaque=True)
        self._locals[local] = [value], note
        return local

    def declare(self, write: RoutineWriter, result: Expr) -> None:
        """Writes the intermediates that the result needs."""
        needed = set(result.leaves())
        for local, (values, _) in reversed(self._locals.items()):
            if local in needed:
                needed.update(leaf for value in values for leaf in value.leaves())
        for local, ((first, *later), note) in self._locals.items():
            if local in needed:
                write.declare(local, first, note)
                for value in later:
                    write.store(local, value)

    def rounding(self, node: Node) -> Rounding:
        return self.roundings.setdefault(node, Rounding())

    def value(self, node: Node) -> Value:
        if node not in self._values:
            self._values[node] = value = self._lowered(node)
            if value.size and not _SIZES[0] < value.size < _SIZES[1]:
                raise InputError(f"{node.text} can reach {value.size:.3g}; scale it nearer to 1")
        return self._values[node]

    def _lowered(self, node: Node) -> Value:
        if node.operator == "number":
            return Value({}, node.number)
        if node.name:
            return next(
                value_of(argument, source)
                for argument, source in self.arguments.items()
                if source.name == node.name and not argument.raw
            )
        if node.operator in ("min", "max"):
            return self._extreme(node)
        if node.operator == "abs":
            return self._magnitude(node)
        a, b = map(self.value, node.operands)
        if node.operator in ("+", "-"):
            return a.plus(b.times(1 if node.operator == "+" else -1))
        if node.operator == "/" and not b.size:
            raise InputError(f"{node.text} always divides by 0")
        if not b.weights:
            return a.times(b.constant if node.operator == "*" else 1 / b.constant)
        if not a.weights and (node.operator == "*" or not a.constant):
            return b.times(a.constant)
        return self._product(node, a, b) if node.operator == "*" else self._quotient(node, a, b)

    def unit_for(self, values: Sequence[Value], kept: float = math.inf) -> float:
        """The size of a code in which these are exact, or else fine enough up to `kept`."""
        grain = min(value.grain for value in values)
        if all(value.is_whole_in(grain) for value in values):
            return grain
        size, step = max(v.size for v in values), min(value.step for value in values)
        kept = min(kept, size)
        wanted = max(min(kept / _NARROW, step / _FINER), kept / (_MOST / 2), size / _MOST_RIVAL)
        return grain * 2.0 ** math.ceil(math.log2(wanted / grain))

    def rounded(self, value: Value, unit: float, stem: str, note: str) -> tuple[Whole, float]:
        """As a whole number of that unit, and how many of them it can be off."""
        shares = {each: weight / unit for each, weight in value.weights.items()}
        shift, gains, offset, error = _fixed_point(shares, value.constant / unit)
        if not gains:
            return Whole(Fixed(offset, self.name(stem), note), offset, offset), error
        if not (shift or offset) and list(gains.values()) == [1]:
            return next(iter(gains)), error
        name, parts = self.name(stem), list[tuple[bool, Expr]]()
        places = f", times 2^{shift}" if shift else ""
        for each, gain in sorted(gains.items(), key=lambda pair: pair[1] < 0):
            assert isinstance(each.expr, Argument | Local)
            own = f"{name}_gain" + f"_{len(parts) + 1}" * (len(gains) > 1)
            factor = Fixed(abs(gain), own, f"the weight of {each.expr.name} in {name}{places}")
            parts.append((gain > 0, each.expr if abs(gain) == 1 else each.expr * factor))
        if offset:
            constant = Fixed(abs(offset), f"{name}_offset", f"the offset of {name}{places}")
            parts.insert(len(parts) if parts[0][0] or offset < 0 else 0, (offset > 0, constant))
        total = parts[0][1] if parts[0][0] else -parts[0][1]
        for adds, part in parts[1:]:
            total = total + part if adds else total - part
        local = Local(name, opaque=True)
        self._locals[local] = (
            [total >> shift if shift else total],
            f"{note}, in steps of {unit:.6g}",
        )
        ends = [sorted((gain * each.low, gain * each.high)) for each, gain in gains.items()]
        low, high = (offset + sum(pair[side] for pair in ends) >> shift for side in (0, 1))
        return Whole(local, low, high), error

    def operand(
        self, node: Node, stem: str, unit: float = 0, less: float = 0
    ) -> tuple[Whole, float]:
        """As a whole number, with the size of its code."""
        value = self.value(node).less(less)
        unit = unit or self.unit_for([value])
        whole, error = self.rounded(value, unit, stem, node.text)
        own = self.rounding(node)
        own.error = max(own.error, (error + _EXACT) * unit)
        return whole, unit

    def _magnitude(self, node: Node) -> Value:
        value = self.value(node.operands[0])
        low, high = value.ends
        if low >= 0 or high <= 0:
            return value.times(1 if low >= 0 else -1)
        inner, unit = self.operand(node.operands[0], "either_way")
        size = Whole(self.let("size", abs(inner.expr), node.text), 0, inner.size)
        return Value({size: unit}, 0.0, value.step, value.usual)

    def _extreme(self, node: Node) -> Value:
        sign = 1 if node.operator == "max" else -1
        ends = {each: sorted(sign * end for end in self.value(each).ends) for each in node.operands}
        surest = max(ends, key=lambda each: ends[each][0])
        rivals = [each for each in ends if each == surest or ends[each][1] > ends[surest][0]]
        rivals.sort(key=lambda each: not self.value(each).weights)
        values = [self.value(each) for each in rivals]
        if len(rivals) == 1:
            return values[0]
        # Like sensors share an offset, so their codes are compared as they are.
        offset = values[0].constant
        reach = ends[surest][0], max(high for _, high in ends.values())
        kept = max(abs(sign * end - offset) for end in reach)
        unit = self.unit_for([value.less(offset) for value in values], kept)
        wholes = list(dict.fromkeys(self.operand(n, "rival", unit, offset)[0] for n in rivals))
        if len(wholes) == 1:
            return values[0]
        first, second, *others = wholes
        pick, held = (max, Expr.at_least) if sign > 0 else (min, Expr.at_most)
        local = Local(self.name("most" if sign > 0 else "least"), False, bool(others), opaque=True)
        steps = [held(first.expr, second.expr), *(held(local, each.expr) for each in others)]
        self._locals[local] = steps, node.text
        result = Whole(local, pick(w.low for w in wholes), pick(w.high for w in wholes))
        near_zero = any(value.usual < math.inf for value in values)
        usual = max(value.nominal for value in values) if near_zero else math.inf
        return Value({result: unit}, offset, min(value.step for value in values), usual)

    def _product(self, node: Node, a: Value, b: Value) -> Value:
        p, p_unit = self.operand(node.operands[0], "factor")
        same = node.operands[0] == node.operands[1]
        q, q_unit = (p, p_unit) if same else self.operand(node.operands[1], "factor")
        corners = [x * y for x in (p.low, p.high) for y in (q.low, q.high)]
        low, high = max(min(corners), 0) if same else min(corners), max(corners)
        product, unit = p.expr * q.expr, p_unit * q_unit
        usual = a.nominal * b.nominal if min(a.usual, b.usual) < math.inf else math.inf
        kept = min(max(-low, high), _FINER * HEADROOM * usual / unit)
        if (shift := int(kept).bit_length() - _MOST.bit_length()) > 0:
            product >>= count(shift, self.name("dropped_bits"), f"of {node.text}, to fit 32 bits")
            low, high, unit = low >> shift, high >> shift, unit * 2**shift
        result = self._held(node, Whole(product, low, high), unit, "product", shift > 0)
        step = min(a.step * b.nominal, b.step * a.nominal) / _FINER
        return Value({result: unit}, 0.0, max(step, unit), usual)

    def _quotient(self, node: Node, a: Value, b: Value) -> Value:
        q, q_unit = self.operand(node.operands[1], "divisor")
        if not q.size:
            raise InputError(f"{node.text} always divides by 0")
        nearest, nominal = max(q.low, -q.high, 0), a.nominal / b.nominal
        finest = max(a.nominal / a.step, b.nominal / b.step)
        codes = min(max(_FINER * finest, _QUOTIENT_CODES[0]), _QUOTIENT_CODES[1])
        wanted = max(nominal / codes * q_unit, a.size / 2**60)
        p_unit = self.unit_for([a]) if a.weights else a.size
        p, p_unit = self.operand(node.operands[0], "dividend", p_unit)
        self.rounding(node.operands[0]).unit = p_unit
        self.rounding(node.operands[1]).unit = q_unit
        up = 2 ** max(math.floor(math.log2(p_unit / wanted)), 0)
        unit, most = p_unit / up / q_unit, p.size * up // max(nearest, 1)
        scaled = p.expr * Fixed(up, self.name("dividend_up"), "gives the quotient its resolution")
        if isinstance(p.expr, Fixed):
            scaled = replace(p.expr, value=p.low * up)
        quotient = (scaled if up > 1 else p.expr) / q.expr
        low, high = -most, most
        if nearest:
            corners = [x * up / y for x in (p.low, p.high) for y in (q.low, q.high)]
            low, high = math.floor(min(corners)), math.ceil(max(corners))
        else:
            most = min(max(most, math.ceil(_FINER * HEADROOM * nominal / unit)), _MOST)
            full = Fixed(most, self.name("by_zero"), f"what {node.text} gives if it divides by 0")
            by_sign: Expr = Fixed(0) if p.low <= 0 <= p.high else full if p.low > 0 else -full
            by_sign = choose(p.expr < 0, -full, by_sign) if p.low < 0 <= p.high else by_sign
            by_sign = choose(p.expr > 0, full, by_sign) if p.low <= 0 < p.high else by_sign
            quotient = choose(q.expr.equals(0), by_sign, quotient)
            high = max(high, most)
            low = 0 if min(p.low, q.low) >= 0 else -high
            self.rounding(node).limit = most * unit
        result = self._held(node, Whole(quotient, low, high), unit, "quotient", True)
        usual = nominal if max(-low, high) * unit > HEADROOM * nominal else math.inf
        return Value({result: unit}, 0.0, max(nominal / finest / _FINER, unit), usual)

    def _held(self, node: Node, whole: Whole, unit: float, stem: str, rounds: bool) -> Whole:
        """Named, and saturated to 32 bits."""
        local = self.let(stem, whole.expr, f"{node.text}, in steps of {unit:.6g}")
        self.rounding(node).dropped = unit * rounds
        if whole.size > _MOST:
            most = Fixed(_MOST, "part_max", "a part of the formula saturates here")
            least = Fixed(-_MOST, "part_min", "and here")
            local = self.let(f"{stem}_held", local.clamp(least, most), "saturated")
            self.rounding(node).limit = _MOST * unit
        return Whole(local, *(min(max(end, -_MOST), _MOST) for end in (whole.low, whole.high)))


def value_of(argument: Argument, source: Source) -> Value:
    whole = Whole(argument, argument.low, argument.high)
    return Value({whole: source.gain}, source.offset, abs(source.step * source.gain))


def _fixed_point(
    shares: Mapping[Whole, float], constant: float
) -> tuple[int, dict[Whole, int], int, float]:
    """The shift, gains and offset of a rounded sum, and its error in codes."""
    size = abs(constant) + sum(abs(share) * each.size for each, share in shares.items()) + 1
    narrow, wide = (max(bits - 2 - int(size).bit_length(), 0) for bits in (32, 64))
    lone = next(iter(shares.values())) if len(shares) == 1 else 0
    halvings = [max(-round(math.log2(abs(lone))), 0)] if lone else []
    # An 8-bit core shifts by whole bytes for nothing.
    shifts = [
        0,
        *halvings,
        *range(8, narrow, 8),
        narrow,
        *range(narrow // 8 * 8 + 8, wide, 8),
        wide,
    ]
    for shift in (each for each in shifts if each <= wide):
        one = 1 << shift
        gains = {each: round(share * one) for each, share in shares.items()}
        lost = {each: share * one - gains[each] for each, share in shares.items()}
        offset = constant * one + (one - 1) / 2
        offset += sum(x * (w.low + w.high) / 2 for w, x in lost.items())
        error = sum(abs(x) * (w.high - w.low) / 2 for w, x in lost.items())
        error = (error + (one - 1) / 2 + abs(offset - round(offset))) / one
        if error <= 1:
            break
    return shift, {each: gain for each, gain in gains.items() if gain}, round(offset), error
