"""What a signal's routine means, said twice without the range analysis: in z3, and in Python."""

import math
import operator

import z3

from idiotlight_generator.model.derived.expressions import HELD, Fixed, Operation, Polynomial
from idiotlight_generator.model.derived.routine import STATUS, Cases, Declare, Seldom, Store

PLAIN = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "negate": operator.neg,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}


class Prover:
    """The routine in z3's whole numbers, with a claim for each value that it computes."""

    def __init__(self, plan):
        self.plan, self.solver, self.claims = plan, z3.Solver(), []
        routine, status = plan.routine, z3.Int("given")
        self.values = {each: z3.Int(each.name) for each in (*routine.fields, *routine.arguments)}
        self.values[STATUS] = status
        self.solver.add(within(status, STATUS))
        usable = z3.Or(status == 0, status == HELD.value)
        for each in routine.arguments:
            self.solver.add(within(self.values[each], plan.word(each)))
            self.solver.add(z3.Implies(usable, within(self.values[each], each)))
        self.solver.add(self.invariants())
        self.run(routine.body, z3.BoolVal(True))
        self.claims += [("an invariant", claim) for claim in self.invariants()]

    def invariants(self):
        routine = self.plan.routine
        ranges = [within(self.values[field], field) for field in routine.fields]
        return ranges + [self.value(claim, None) for claim in routine.invariants]

    def run(self, body, reached):
        for statement in body:
            if isinstance(statement, Store | Declare):
                target, value = statement.target, self.value(statement.value, reached)
                self.claim(target, value, reached)
                self.values[target] = z3.If(reached, value, self.values.get(target, value))
            elif isinstance(statement, Seldom):
                self.run(statement.body, reached)
            elif isinstance(statement, Cases):
                rest = reached
                for condition, branch in statement.branches:
                    holds = z3.BoolVal(True) if condition is None else self.value(condition, rest)
                    self.run(branch, z3.And(rest, holds))
                    rest = z3.And(rest, z3.Not(holds))

    def claim(self, expr, value, reached, word=None):
        if reached is not None and not expr.is_condition:
            (low, high), word = self.plan.span(expr), word or self.plan.word(expr)
            fits = z3.And(low <= value, value <= high, within(value, word))
            self.claims.append((expr, z3.Implies(reached, fits)))

    def value(self, expr, reached):
        if isinstance(expr, Fixed):
            return z3.IntVal(expr.value)
        if isinstance(expr, Polynomial):
            for share in expr.shares:
                given, (low, high) = self.values[share.argument], share.ends
                self.claims.append((expr, z3.Implies(reached, z3.And(low <= given, given <= high))))
            self.solver.add(within(result := z3.FreshInt(), self.plan.polynomials[expr]))
            return result
        if not isinstance(expr, Operation):
            return self.values[expr]
        name, (first, *others) = expr.operator, expr.operands
        a = self.value(first, reached)
        guards = {"?": (a, False), "&&": (a,), "||": (False,)}.get(name, (True, True))
        values = [a] + [
            self.value(each, reached if reached is None else z3.And(reached, negated(guard, a)))
            for each, guard in zip(others, guards, strict=False)
        ]
        if name in ("/", "root"):
            self.claims.append((expr, z3.Implies(reached, values[1] != 0 if others else a >= 0)))
        if name == "log2":
            self.claims.append((expr, z3.Implies(reached, a > 0)))
        if name not in ("?", "root", "log2"):
            for each, value in zip(expr.operands, values, strict=True):
                self.claim(
                    each, value, reached, None if each.is_condition else self.plan.word(expr)
                )
        self.claim(expr, result := self.apply(name, *values), reached)
        return result

    def apply(self, name, a, b=None, c=None):
        if name in PLAIN:
            return PLAIN[name](a) if b is None else PLAIN[name](a, b)
        if name == "root":
            root = z3.FreshInt()
            self.solver.add(root >= 0, z3.Implies(a >= 0, root * root <= a))
            return root
        if name == "log2":
            log, wholes = z3.FreshInt(), [z3.If(a >= 2**n, 1, 0) for n in range(1, 64)]
            self.solver.add(log >= 256 * z3.Sum(wholes), log < 256 * (z3.Sum(wholes) + 1))
            return log
        if name == "&":
            self.solver.add(z3.Or((bit := z3.FreshInt()) == 0, z3.And(bit == b, a >= b)))
            return bit
        if name in ("|", "&~"):
            join = z3.Or if name == "|" else lambda p, q: z3.And(p, z3.Not(q))
            return number(map(join, self.flags(a), self.flags(b), strict=False))
        return {
            ">>": lambda: a / 2 ** b.as_long(),
            "/": lambda: z3.If((a < 0) == (b < 0), 1, -1) * (z3.Abs(a) / z3.Abs(b)),
            "abs": lambda: z3.Abs(a),
            "min": lambda: z3.If(a < b, a, b),
            "max": lambda: z3.If(a < b, b, a),
            "clamp": lambda: z3.If(a > c, c, z3.If(a < b, b, a)),
            "?": lambda: z3.If(a, b, c),
            "&&": lambda: z3.And(a, b),
            "||": lambda: z3.Or(a, b),
        }[name]()

    def flags(self, status):
        """They are unknown, unless it is a status."""
        bits = [z3.FreshBool() for _ in range(STATUS.high.bit_length())]
        self.solver.add(z3.Implies(within(status, STATUS), status == number(bits)))
        return bits

    def unproven(self):
        """Each claim that is proven is then a lemma for the later ones."""
        self.solver.set(timeout=60_000)
        for what, claim in self.claims:
            if self.solver.check(z3.Not(claim)) != z3.unsat:
                yield what
            self.solver.add(claim)


def number(bits):
    return z3.Sum([z3.If(bit, 1 << i, 0) for i, bit in enumerate(bits)])


def negated(guard, condition):
    return z3.Not(condition) if guard is False else guard


def within(value, ends):
    return z3.And(ends.low <= value, value <= ends.high)


def executed(body, values, seen):
    """In Python's whole numbers. `seen` gains each expression with its value."""

    def value(expr):
        if isinstance(expr, Fixed):
            return expr.value
        if not isinstance(expr, Operation):
            return values[expr]
        name, (first, *others) = expr.operator, expr.operands
        a = value(first)
        if name in ("&&", "||"):
            return value(others[0]) if a == (name == "&&") else a
        more = PLAIN | {
            ">>": operator.rshift,
            "/": lambda a, b: abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1),
            "abs": abs,
            "min": min,
            "max": max,
            "clamp": lambda a, low, high: high if a > high else max(a, low),
            "root": math.isqrt,
        }
        result = value(others[not a]) if name == "?" else more[name](a, *map(value, others))
        seen.add((expr, result))
        return result

    for statement in body:
        if isinstance(statement, Cases):
            branch = next((b for test, b in statement.branches if test is None or value(test)), ())
            executed(branch, values, seen)
        else:
            values[statement.target] = value(statement.value)
            seen.add((statement.target, values[statement.target]))
