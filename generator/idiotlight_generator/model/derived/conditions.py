"""What the signals that follow a condition share."""

import math
import operator
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import islice, product

from ...common.arrays import Mask
from ...common.errors import InputError
from ...spec.formulas import MIRRORED, OPPOSITES, Node
from . import steering
from .expressions import Argument, Expr, Fixed, operation
from .kind import Derived
from .lowering import Lowering, Rounding, Whole
from .routine import RoutineWriter
from .source import Readings, Source

_INLINE = 3
"""With more comparisons than this, each gets a name."""
_MOST_CASES = 4096
"""That are tried, to see that a condition can be both true and false."""
_SNAP = 1e-7
_TESTS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_TESTS |= {"==": operator.eq, "!=": operator.ne}


@dataclass(frozen=True)
class _Test:
    whole: Whole
    operator: str
    edge: Fixed

    def holds(self, code: int) -> bool:
        return bool(_TESTS[self.operator](code, self.edge.value))


@dataclass(frozen=True, eq=False)
class ConditionSignal(Derived):
    signed = False
    runs_when_held = True

    def __post_init__(self) -> None:
        _ = self._lowered  # Here, so that a condition that cannot change is blamed on its key.

    @property
    def tree(self) -> Node:
        assert self.member.tree
        return self.member.tree

    @property
    def scale(self) -> float:
        return 1.0

    @property
    def tolerance(self) -> tuple[float, float]:
        return 0.0, 0.0

    @property
    def arguments(self) -> dict[Argument, Source]:
        """A sensor on a curve is compared with a number by its code, which is exact and cheap."""
        bounded = {each.bound[0] for each in self.tree.comparisons if each.bound}
        computed = {name for each in self.tree.comparisons if not each.bound for name in each.names}
        found = {}
        for argument, source in super().arguments.items():
            signal = source.signal
            if signal.linear or source.name in computed:
                found[argument] = source
            if not signal.linear and source.name in bounded:
                name = argument.name.removesuffix("input") + "input_code"
                found[Argument(name, signal.lowest, signal.highest, raw=True)] = source
        return found

    @cached_property
    def _lowered(self) -> tuple[Lowering, Expr]:
        lowering = Lowering(self.arguments)
        tests = {node: self._test(lowering, node) for node in self.tree.comparisons}
        outcomes = set(islice(_outcomes(self.tree, tests), _MOST_CASES + 1))
        if len(outcomes) == 1 and math.prod(map(len, _cases(tests).values())) <= _MOST_CASES:
            raise InputError(
                f"{self.tree.text} is {'always' if True in outcomes else 'never'} true"
            )
        exprs = {}
        for node, test in tests.items():
            exprs[node] = operation(test.operator, test.whole.expr, test.edge)
            if len(tests) > _INLINE:
                exprs[node] = lowering.let("test", exprs[node], _spelled(node))
        return lowering, _joined(self.tree, exprs)

    @property
    def roundings(self) -> Mapping[Node, Rounding]:
        return self._lowered[0].roundings

    def holds(self, write: RoutineWriter) -> Expr:
        """Writes what the condition needs, and gives the condition."""
        lowering, condition = self._lowered
        lowering.declare(write, condition)
        return condition

    def _test(self, lowering: Lowering, node: Node) -> _Test:
        if node.bound:
            name, sign, number = node.bound
            argument, source = [pair for pair in self.arguments.items() if pair[1].name == name][-1]
            signal = source.signal
            whole, (low, high) = Whole(argument, *signal.valid), signal.bounds
            far = min(max(number, 2 * low - high), 2 * high - low)
            position = float(signal.position(far))
            sign = sign if signal.direction > 0 else MIRRORED[sign]
            first, last = sorted(signal.value(signal.valid))
            reach = f"; {name} goes from {signal.show(first)} to {signal.show(last)}"
            if sign in ("==", "!=") and first < number < last:
                reach = f"; no code of {name} is exactly {number:g}, so compare it with < or >"
        else:
            (whole, position), sign, reach = _gap(lowering, node), node.operator, ""
        code = math.ceil(position) if sign in ("<", ">=") else math.floor(position)
        test = _Test(whole, sign, Fixed(code))
        outcomes = {test.holds(each) for each in (whole.low, whole.high, *_near(whole, code))}
        if sign in ("==", "!=") and code != position:
            outcomes = {sign == "!="}
        if len(outcomes) == 1:
            how = "always" if True in outcomes else "never"
            raise InputError(f"{_spelled(node)} is {how} true{reach}")
        if whole.low == 0 and whole.high == 1:
            return _Test(whole, "!=" if test.holds(1) else "==", Fixed(0))
        return _Test(whole, sign, Fixed(code, lowering.name("edge"), f"for {_spelled(node)}"))

    def force(self, readings: Readings, holds: Mask) -> None:
        """Changes synthetic readings, so that the condition is true in just these samples."""
        steering.force(self.tree, self.inputs, readings, holds)


def _spelled(node: Node) -> str:
    left, right = node.operands
    return f"{left.text} {node.operator} {right.text or 0}"


def _gap(lowering: Lowering, node: Node) -> tuple[Whole, float]:
    """One side less the other as a whole number, and where in that they are equal."""
    gap = lowering.value(Node("-", node.operands, text=node.text))
    if not gap.weights:
        return Whole(Fixed(0), 0, 0), -math.copysign(1, gap.constant) * bool(gap.constant)
    varying = gap.less(gap.constant)
    unit = lowering.unit_for([varying])
    left, right = node.operands
    whole, error = lowering.rounded(varying, unit, "gap", f"{left.text} against {right.text}")
    if error > _SNAP and node.operator in ("==", "!="):
        raise InputError(f"rounding would decide {_spelled(node)}; compare them with < or >")
    lowering.rounding(node).error = (error + 2 * _SNAP) * unit
    position = min(max(-gap.constant / unit, whole.low - 1), whole.high + 1)
    return whole, round(position) if abs(position - round(position)) < _SNAP else position


def _near(whole: Whole, code: int) -> list[int]:
    return [each for each in (code - 1, code, code + 1) if whole.low <= each <= whole.high]


def _cases(tests: Mapping[Node, _Test]) -> dict[Whole, list[int]]:
    """For each whole number, a code for each way in which its tests can come out."""
    cases = {}
    for whole in dict.fromkeys(test.whole for test in tests.values()):
        own = [test for test in tests.values() if test.whole == whole]
        codes = (code for test in own for code in _near(whole, test.edge.value))
        cases[whole] = list({tuple(t.holds(code) for t in own): code for code in codes}.values())
    return cases


def _outcomes(tree: Node, tests: Mapping[Node, _Test]) -> Iterator[bool]:
    def holds(node: Node, codes: Mapping[Whole, int]) -> bool:
        if node.operator in OPPOSITES:
            return tests[node].holds(codes[tests[node].whole])
        return (all if node.operator == "and" else any)(
            holds(each, codes) for each in node.operands
        )

    cases = _cases(tests)
    return (holds(tree, dict(zip(cases, codes, strict=True))) for codes in product(*cases.values()))


def _joined(node: Node, exprs: Mapping[Node, Expr]) -> Expr:
    if node.operator in OPPOSITES:
        return exprs[node]
    parts = dict.fromkeys(_joined(each, exprs) for each in node.operands)
    return reduce(Expr.__and__ if node.operator == "and" else Expr.__or__, parts)
