"""A signal's routine as C statements. Its types all come from its plan."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from ..integer.routines import RoutinePlan
from ..integer.words import U8, Word, counter
from ..model.derived.expressions import (
    COMPARISONS,
    Argument,
    Expr,
    Fixed,
    Local,
    Operation,
    Polynomial,
    StateField,
    StatusFlag,
)
from ..model.derived.routine import Body, Cases, Declare, Remark, Seldom, Store, Take, statements
from .arithmetic import Arithmetic, CExpression
from .scope import Scope
from .text import comment, literal

_INDENT = " " * 4
_INT_BITS, _PLAIN_LITERAL = 32, 32767
"""Arithmetic in fewer bits may be done in an int; and every core's int holds a literal so large."""
_U64 = Word(64, False)


@dataclass(frozen=True)
class CFunction:
    """It takes the signal's state, and then its parameters."""

    suffix: str
    note: str
    parameters: list[str]
    lines: list[str]
    inlined: bool = False
    """Whether the compiler is to copy it into each call."""


@dataclass
class RoutinePrinter:
    scope: Scope
    plan: RoutinePlan
    state: str = "state->"
    """Goes before a field's name."""
    macros: dict[Fixed, str] = field(default_factory=dict)
    seldom: list[CFunction] = field(default_factory=list)
    radicand: int = 0
    divides: bool = False
    logarithm: int = 0
    read: set[Expr] = field(default_factory=set)
    """Those six are what the statements printed so far have needed."""

    def parameters(self, names: Sequence[Argument | Local]) -> list[str]:
        return [f"{self._type(each)} {each.name}" for each in names]

    def lines(self, body: Body) -> Iterator[str]:
        for statement in body:
            if isinstance(statement, Remark):
                yield f"/* {comment(statement.text)} */"
            elif isinstance(statement, Declare):
                yield from self._declare(statement)
            elif isinstance(statement, Store):
                yield self._store(statement.target, statement.value)
            elif isinstance(statement, Seldom):
                yield self._call(statement)
            else:
                for i, (condition, branch) in enumerate(statement.branches):
                    test = "" if condition is None else f"if ({self.text(condition)}) "
                    yield f"}} else {test}{{" if i else f"{test}{{"
                    yield from (_INDENT + line for line in self.lines(branch))
                if len(statement.branches) > 1 and statement.branches[-1][0] is not None:
                    yield from ("} else {", f"{_INDENT}/* Nothing changes. */")
                yield "}"

    def text(self, expr: Expr) -> str:
        return self._print(expr).text

    def _type(self, name: Expr) -> str:
        return "bool" if name.is_condition else str(self.plan.word(name))

    def _declare(self, statement: Declare) -> Iterator[str]:
        target, value = statement.target, statement.value
        if isinstance(value, Polynomial):
            inputs = {node.name for node in self.plan.polynomials[value].steps()}
            self.read.update(each.argument for each in value.shares if each.argument.name in inputs)
            for step in Arithmetic(self.scope.constants, "").steps(self.plan.polynomials[value]):
                yield f"const {step.word} {step.name} = {step.expression}; /* {step.note} */"
            return
        note = comment(statement.note)
        if not target.is_condition:
            low, high = self.plan.span(target)
            note = f"{note or 'its range'}: {low}..{high}"
        declared = self._type(target) if target.changes else f"const {self._type(target)}"
        line = f"{declared} {target.name} = {self._assigned(target, value)};"
        yield f"{line} /* {note} */" if note else line

    def _store(self, target: Expr, value: Expr) -> str:
        name = self.text(target)
        if isinstance(value, Operation) and _is(value, "+", "-") and value.operands[0] == target:
            word, sign, change = self.plan.word(target), value.operator, value.operands[1]
            if change == Fixed(1):
                return f"{name}{sign}{sign};"
            if word == self.plan.word(value) and word.bits >= _INT_BITS:
                return f"{name} {sign}= {self._operands([target, change], word)[1].text};"
        return f"{name} = {self._assigned(target, value)};"

    def _assigned(self, target: Expr, value: Expr) -> str:
        if target.is_condition:
            return self.text(value)
        word = self.plan.word(target)
        printed = self._converted(value, word)
        promoted = not printed.simple and word.bits < _INT_BITS
        return f"({word}){printed.operand}" if promoted else printed.text

    def _call(self, part: Seldom) -> str:
        inner = list(statements(part.body))
        read = [each.value for each in inner if isinstance(each, Store | Declare)] + [
            condition
            for each in inner
            if isinstance(each, Cases)
            for condition, _ in each.branches
            if condition is not None
        ]
        own = {each.target for each in inner if isinstance(each, Declare)}
        stored = {each.target for each in inner if isinstance(each, Store)}
        assert all(isinstance(each, StateField) for each in stored - own), "it gets only copies"
        leaves = dict.fromkeys(leaf for expr in read for leaf in expr.leaves() if leaf not in own)
        passed = [leaf for leaf in leaves if isinstance(leaf, Argument | Local)]
        lines = list(self.lines(part.body))
        parameters, inlined = self.parameters(passed), isinstance(part, Take)
        self.seldom.append(CFunction(part.name, part.note, parameters, lines, inlined))
        arguments = ", ".join(["state", *(each.name for each in passed)])
        return f"{self.scope.constants.name(part.name)}({arguments});"

    def _print(self, expr: Expr) -> CExpression:
        if isinstance(expr, Operation):
            return self._operation(expr)
        word = None if expr.is_condition else self.plan.word(expr)
        if isinstance(expr, StatusFlag):
            return CExpression(self.scope.macro(expr.name), U8)
        if isinstance(expr, Fixed):
            assert word
            if expr.name and expr not in self.macros:
                constants = self.scope.constants
                self.macros[expr] = constants.number("", expr.name, expr.value, word, expr.note)
            return CExpression(self.macros[expr], word) if expr.name else _literal(expr.value, word)
        assert isinstance(expr, StateField | Argument | Local)
        self.read.add(expr)
        return CExpression(
            self.state + expr.name if isinstance(expr, StateField) else expr.name, word
        )

    def _converted(self, expr: Expr, word: Word) -> CExpression:
        """C widens a name by itself, if the sign stays. Every other conversion is written out."""
        if isinstance(expr, Fixed) and not expr.name:
            return _literal(expr.value, word)
        printed = self._print(expr)
        own = printed.word
        widens = own and printed.simple and own.signed == word.signed and own.bits < word.bits
        return printed if widens else printed.to(word)

    def _operands(self, operands: Sequence[Expr], word: Word) -> list[CExpression]:
        """At least one has the word itself, so that C works in it."""
        printed = [self._converted(each, word) for each in operands]
        if not any(each.word == word for each in printed):
            printed[0] = printed[0].to(word)
        return printed

    def _operation(self, operation: Operation) -> CExpression:
        operator, operands = operation.operator, operation.operands
        if operator in ("&&", "||"):
            first, second = map(self._print, operands)
            left = first.text if _is(operands[0], operator) else first.operand
            return CExpression(f"{left} {operator} {second.operand}", None, simple=False)
        word = self.plan.word(operation)
        if operator in ("min", "max", "clamp"):
            return self._held(operation, word)
        if operator == "root":
            self.radicand = max(self.radicand, self.plan.span(operands[0])[1], 1)
            radicand = self._converted(operands[0], _U64).text
            return CExpression(f"{self.scope.name('root')}({radicand})", word)
        if operator == "log2":
            most = max(self.plan.span(operands[0])[1], 1)
            self.logarithm = max(self.logarithm, most)
            number = self._converted(operands[0], counter(most, _INT_BITS)).text
            return CExpression(f"{self.scope.name('log2')}({number})", word)
        if operator == "?":
            a, b = self._operands(operands[1:], word)
            text = f"{self._print(operands[0]).operand} ? {a.operand} : {b.operand}"
        elif operator == ">>":
            (a,) = self._operands(operands[:1], word)
            text = f"{a.operand} >> {self._converted(operands[1], U8).text}"
        elif operator in ("negate", "abs"):
            (a,) = self._operands(operands, word)
            minus = f"-{a.operand}" if word.signed else a.operand
            tested = operator == "abs" and word.signed
            text = f"({a.operand} < 0) ? {minus} : {a.operand}" if tested else minus
        else:
            a, b = self._operands(operands, word)
            if operator == "/" and word.signed and word.bits == _INT_BITS:
                self.divides = True
                return CExpression(f"{self.scope.name('quotient')}({a.text}, {b.text})", word)
            chained = operator in ("+", "-") and _is(operands[0], "+", "-")
            text = f"{a.text if chained else a.operand} {operator} {b.operand}"
            if operator == "&~":
                text = f"{a.operand} & ({word})~{b.operand}"
        return CExpression(text, None if operator in COMPARISONS else word, simple=False)

    def _held(self, operation: Operation, word: Word) -> CExpression:
        """A bound that the value is proven never to pass is left out, unless that would leave a
        formula's intermediate unused."""
        value, *bounds = operation.operands
        tests = {"max": "<", "min": ">", "clamp": "<>"}[operation.operator]
        low, high = self.plan.span(value)
        acting = {
            test: bound
            for test, bound in zip(tests, bounds, strict=True)
            if (low < self.plan.span(bound)[1] if test == "<" else high > self.plan.span(bound)[0])
            or (isinstance(bound, Local) and bound.opaque)
        }
        if not acting:
            return self._print(value)
        held, *ends = self._operands([value, *acting.values()], word)
        tested = held.operand
        for test, end in zip(acting, ends, strict=True):
            text = f"({tested} {test} {end.operand}) ? {end.operand} : {held.operand}"
            held = CExpression(text, word, simple=False)
        return held


def _is(expr: Expr, *operators: str) -> bool:
    return isinstance(expr, Operation) and expr.operator in operators


def _literal(value: int, word: Word) -> CExpression:
    if abs(value) > _PLAIN_LITERAL:
        return CExpression(literal(value, word), word)
    text = f"{value}U" if not word.signed else f"({value})" if value < 0 else str(value)
    return CExpression(text, word if word.bits < _INT_BITS else Word(16, word.signed))
