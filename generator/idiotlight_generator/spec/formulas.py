"""Formulas and conditions as trees. Python's `ast` parses the text, and nothing evaluates it."""

import ast
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from ..common.errors import InputError

MAX_CHARACTERS, MAX_TOKENS, MAX_DEPTH = 1000, 200, 16
MAX_INPUTS, MAX_COMPARISONS = 16, 16
SMALLEST, LARGEST = 1e-15, 1e15
"""The sizes of a number other than 0."""
OPPOSITES = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "!=", "!=": "=="}
MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}
"""With the sides exchanged."""
_FUNCTIONS, _LOGIC = ("abs", "min", "max"), ("and", "or", "not")
_OPERATORS: dict[type[ast.AST], str] = {
    **{ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.And: "and", ast.Or: "or"},
    **{ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!="},
}
_TOKEN = re.compile(
    r"(?P<number>(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)|(?P<name>[A-Za-z_]\w*)"
    r"|\*\*|//|<<|>>|&&|\|\||<>|=[<>]|[<>=!]=|\S",
    re.ASCII,
)
_SIGNS = {"+", "-", "*", "/", "(", ")", ",", *OPPOSITES}
_REMEDIES = {
    wrong: remedy
    for wrongs, remedy in {
        "** ^": "write a power as a product, such as x * x",
        "&& &": "write and",
        "|| |": "write or",
        "! ~": "write not",
        "=": "write == to compare",
        "<> ≠": "write !=",
        "=> ≥": "write >=",
        "=< ≤": "write <=",
        "\u00d7 ·": "write *",
        "// ÷": "write /",
    }.items()
    for wrong in wrongs.split()
}
_QUOTED = 30
"""Characters that an error quotes on either side of the place."""

Resolve = Callable[[Sequence[str], str], tuple[str, ...]]
"""Puts the members of each group in its place, and blames a key for a wrong name."""


@dataclass(frozen=True)
class Node:
    """A number, a name, or an operator on operands.

    The operators are + - * /, the functions, the comparisons, `and` and `or`. A negation is a
    product with -1, and `not` is folded into the comparisons.
    """

    operator: str
    operands: tuple[Node, ...] = ()
    name: str = ""
    number: float = 0.0
    text: str = field(default="", compare=False)
    """As it was written."""

    def walk(self) -> Iterator[Node]:
        yield self
        for operand in self.operands:
            yield from operand.walk()

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(node.name for node in self.walk() if node.name))

    @property
    def comparisons(self) -> list[Node]:
        return [node for node in self.walk() if node.operator in OPPOSITES]

    @property
    def bound(self) -> tuple[str, str, float] | None:
        """If it compares one name with a number: the name, the operator and the number."""
        if self.operator in OPPOSITES:
            left, right = self.operands
            if left.name and right.operator == "number":
                return left.name, self.operator, right.number
            if right.name and left.operator == "number":
                return right.name, MIRRORED[self.operator], left.number
        return None

    def negated(self) -> Node:
        """Of a condition."""
        if self.operator in OPPOSITES:
            return Node(OPPOSITES[self.operator], self.operands, text=self.text)
        operands = tuple(each.negated() for each in self.operands)
        return Node("or" if self.operator == "and" else "and", operands, text=self.text)


def parse(text: str, key: str, resolve: Resolve, *, condition: bool) -> Node:
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"{key} has {len(text)} characters; the limit is {MAX_CHARACTERS}")
    parser = _Parser(" ".join(text.replace("\u2212", "-").split()), key, resolve)
    root = parser.syntax()
    tree = parser.condition(root, 0) if condition else parser.formula(root, 0)
    if not tree.names:
        raise InputError(f"{key} is {parser.text!r}, which names no sensor or signal")
    for count, most, noun in (
        (len(tree.names), MAX_INPUTS, "inputs"),
        (len(tree.comparisons), MAX_COMPARISONS, "comparisons"),
    ):
        if count > most:
            raise InputError(f"{key} has {count} {noun}; the limit is {most}")
    return Node(tree.operator, tree.operands, tree.name, text=parser.text)


@dataclass(frozen=True)
class _Parser:
    text: str
    key: str
    resolve: Resolve

    def place(self, at: int) -> str:
        start, end = max(at - _QUOTED, 0), at + _QUOTED
        quoted = "..." * bool(start) + self.text[start:end] + "..." * (end < len(self.text))
        return f"{self.key}, at character {at + 1} of {quoted!r},"

    def error(self, at: int | ast.expr, problem: str) -> InputError:
        return InputError(f"{self.place(at if isinstance(at, int) else at.col_offset)} {problem}")

    def written(self, node: ast.expr) -> str:
        return self.text[node.col_offset : node.end_col_offset]

    def syntax(self) -> ast.expr:
        """Names and numbers are masked, so that a sensor may be called `in` or `pass`."""
        tokens, masked, opened = list(_TOKEN.finditer(self.text)), list(self.text), []
        if not tokens:
            raise InputError(f"{self.key} is empty")
        if len(tokens) > MAX_TOKENS:
            problem = f"is past the limit of {MAX_TOKENS} names, numbers and signs; split it"
            raise self.error(tokens[MAX_TOKENS].start(), problem)
        for before, token in zip([None, *tokens], tokens, strict=False):
            self._check(before, token)
            if token[0] == "(":
                opened.append(token.start())
                self._limit(token.start(), len(opened))
            elif token[0] == ")":
                if not opened:
                    raise self.error(token.start(), "closes a bracket that is not open")
                opened.pop()
            elif _is_value(token):
                masked[token.start() : token.end()] = ("x" if token["name"] else "1") * len(
                    token[0]
                )
        if opened:
            raise self.error(opened[-1], "opens a bracket that is never closed")
        try:
            return ast.parse("".join(masked), mode="eval").body
        except SyntaxError as error:
            at = min((error.offset or len(self.text) + 1) - 1, len(self.text))
            raise self.error(at, "needs a name, a number or a bracket") from None

    def _check(self, before: re.Match[str] | None, token: re.Match[str]) -> None:
        at, word = token.start(), token[0]
        unit = before and before["number"] and (word not in _LOGIC or before.end() == at)
        if unit and (token["name"] or word[0] in "%°µμΩ"):
            remedy = "a number takes the unit of the sensors, and a product needs *"
            raise self.error(at, f"has {word!r} after a number; {remedy}")
        if not (token.lastgroup or word in _SIGNS):
            remedy = _REMEDIES.get(word, "use names, numbers, + - * /, comparisons and brackets")
            raise self.error(at, f"has {word!r}; {remedy}")
        if before and (_is_value(before) or before[0] == ")") and _is_value(token):
            remedy = f"write {word.lower()}" if word.lower() in _LOGIC else "put a sign before it"
            raise self.error(at, f"has {word!r} straight after {before[0]!r}; {remedy}")
        if before and before[0] not in _FUNCTIONS and _is_value(before) and word == "(":
            remedy = "the functions are abs, min and max, and a product needs *"
            raise self.error(before.start(), f"has {before[0]!r} before a bracket; {remedy}")
        if token["number"] and float(word) and not SMALLEST <= float(word) <= LARGEST:
            raise self.error(at, f"has a number outside {SMALLEST:g} to {LARGEST:g}")

    def _limit(self, at: int | ast.expr, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise self.error(at, f"is nested over {MAX_DEPTH} deep; make a part of it a signal")

    def condition(self, node: ast.expr, depth: int) -> Node:
        self._limit(node, depth)
        text = self.written(node)
        if isinstance(node, ast.BoolOp):
            parts = tuple(self.condition(each, depth + 1) for each in node.values)
            return Node(_OPERATORS[type(node.op)], parts, text=text)
        if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
            return self.condition(node.operand, depth + 1).negated()
        if isinstance(node, ast.Compare):
            sides = [self.formula(each, depth + 1) for each in (node.left, *node.comparators)]
            links = tuple(
                Node(sign, pair, text=f"{pair[0].text} {sign} {pair[1].text}")
                for operator, pair in zip(node.ops, pairwise(sides), strict=True)
                for sign in [_OPERATORS[type(operator)]]
            )
            return Node("and", links, text=text) if links[1:] else links[0]
        if isinstance(node, ast.Name):
            return Node("!=", (self.formula(node, depth), Node("number")), text=text)
        self.formula(node, depth)
        raise self.error(node, f"has a value where a condition belongs; compare it: {text} > 0")

    def formula(self, node: ast.expr, depth: int) -> Node:
        self._limit(node, depth)
        text = self.written(node)
        if isinstance(node, ast.Constant) and isinstance(node.value, int):
            return Node("number", number=float(text), text=text)
        if isinstance(node, ast.Name):
            first, *others = self._members(node)
            if others:
                raise self.error(node, f"names the group {text}; only min and max take a group")
            return first
        if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub | ast.UAdd):
            inner, sign = self.formula(node.operand, depth + 1), -1.0 if text[0] == "-" else 1.0
            if inner.operator == "number":
                return Node("number", number=sign * inner.number, text=text)
            return Node("*", (Node("number", number=sign), inner), text=text)
        if isinstance(node, ast.BinOp):
            # A long sum leans to the left, but nobody would call it nested.
            sums = isinstance(node.op, ast.Add | ast.Sub)
            sides = self.formula(node.left, depth + (not sums)), self.formula(node.right, depth + 1)
            return Node(_OPERATORS[type(node.op)], sides, text=text)
        if isinstance(node, ast.Call) and self.written(node.func) in _FUNCTIONS:
            return self._call(node, depth)
        if isinstance(node, ast.Compare | ast.BoolOp | ast.UnaryOp):
            raise self.error(node, "has a condition where a value belongs")
        raise self.error(node, "is no formula; check its signs, commas and brackets")

    def _call(self, node: ast.Call, depth: int) -> Node:
        function, operands = self.written(node.func), []
        for each in node.args:
            spreads = isinstance(each, ast.Name) and function != "abs"
            operands += self._members(each) if spreads else [self.formula(each, depth + 1)]
        if not operands or (function == "abs" and operands[1:]):
            wanted = "one" if function == "abs" else "at least one"
            raise self.error(node, f"gives {function} {len(operands)} values; it takes {wanted}")
        return Node(function, tuple(operands), text=self.written(node))

    def _members(self, node: ast.expr) -> list[Node]:
        names = self.resolve([self.written(node)], self.place(node.col_offset))
        return [Node("name", name=name, text=name) for name in names]


def _is_value(token: re.Match[str]) -> bool:
    return bool(token.lastgroup) and token[0] not in _LOGIC
