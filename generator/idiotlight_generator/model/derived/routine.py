"""One update of a signal, as data: `integer/` proves it, and `c/` prints it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from .expressions import (
    ANY_STATUS,
    WAITING,
    Argument,
    Expr,
    Fixed,
    Local,
    Operand,
    StateField,
    expression,
)

STATUS = Argument("status", 0, ANY_STATUS, unsigned=True)
"""Of all the inputs together."""
OWN_STATUS = StateField(
    "status", 0, ANY_STATUS, "what is amiss with it, if anything", unsigned=True, start=WAITING
)


@dataclass(frozen=True)
class Store:
    target: StateField | Local
    value: Expr


@dataclass(frozen=True)
class Declare:
    target: Local
    value: Expr
    note: str


@dataclass(frozen=True)
class Remark:
    text: str


@dataclass(frozen=True)
class Cases:
    """if, else if and else. The last has no condition."""

    branches: tuple[tuple[Expr | None, Body], ...]


@dataclass(frozen=True)
class Seldom:
    """A function of its own, so that the other calls do not pay for its stack."""

    name: str
    note: str
    body: Body


class Take(Seldom):
    """All that a valid sample does, unless it ends a window. `step` may call it by itself."""


WindowCounts = tuple[StateField, StateField, Fixed]
"""Of a signal that answers once a window: its valid samples so far, its others, and its length."""
Statement = Store | Declare | Remark | Cases | Seldom
Body = tuple[Statement, ...]


@dataclass(frozen=True)
class Lesson:
    """What a signal learns: `save` keeps it through a retuning, and `relearn` forgets it."""

    progress: StateField
    complete: Fixed
    """It has learned once `progress` equals this."""
    saved: tuple[StateField | None, ...]
    """Four bytes each, in the order of the released record. None is saved as 0."""


@dataclass(frozen=True)
class Routine:
    """Like signals have equal routines. What may differ among them is left out of `==`."""

    arguments: tuple[Argument, ...]
    fields: tuple[StateField, ...]
    invariants: tuple[Expr, ...]
    body: Body
    lesson: Lesson | None = None
    window: WindowCounts | None = None
    unusual: Expr | None = field(default=None, compare=False)
    """When its state is so unlike the logs that its rules warn."""

    @property
    def queries(self) -> dict[str, Expr]:
        """The conditions on its state that the rest of the header tests between updates."""
        found = {} if self.unusual is None else {"unusual": self.unusual}
        if self.lesson:
            found["learned"] = self.lesson.progress >= self.lesson.complete
        if self.window:
            taken, left_out, length = self.window
            age = taken + left_out
            found |= {"window_ended": age.equals(0), "window_goes_on": age < length - 1}
            if any(isinstance(each, Take) for each in statements(self.body)):
                found |= {"window_whole": left_out.equals(0), "takes_more": taken < length - 1}
        return found


def statements(body: Body) -> Iterator[Statement]:
    """All of them, however deep."""
    for statement in body:
        yield statement
        if isinstance(statement, Seldom):
            yield from statements(statement.body)
        elif isinstance(statement, Cases):
            for _, branch in statement.branches:
                yield from statements(branch)


class RoutineWriter:
    """Takes down a routine, statement by statement."""

    def __init__(self, arguments: Sequence[Argument]) -> None:
        self.arguments = tuple(arguments)
        self._fields: list[StateField] = []
        self._invariants: list[Expr] = []
        self._body: list[Statement] = []
        self._names = {argument.name for argument in (STATUS, *arguments)}

    def field(
        self, name: str, low: int, high: int, note: str, unsigned: bool = False
    ) -> StateField:
        """It starts at 0, so its range takes that in."""
        self._fields.append(StateField(name, min(low, 0), max(high, 0), note, unsigned))
        return self._fields[-1]

    def counter(self, name: str, most: int, note: str) -> StateField:
        return self.field(name, 0, most, note, unsigned=True)

    def invariant(self, *conditions: Expr) -> None:
        """Linear claims that hold between updates. Each bounds a field by those made before it."""
        self._invariants += conditions

    def let(self, name: str, value: Operand, note: str = "", changes: bool = False) -> Local:
        """Only one that `changes` can be stored to."""
        return self.declare(Local(name, expression(value).is_condition, changes), value, note)

    def declare(self, local: Local, value: Operand, note: str = "") -> Local:
        assert local.name not in self._names, f"{local.name} is named twice"
        self._names.add(local.name)
        self._body.append(Declare(local, expression(value), note))
        return local

    def store(self, target: StateField | Local, value: Operand) -> None:
        self._body.append(Store(target, expression(value)))

    def increment(self, target: StateField) -> None:
        self.store(target, target + 1)

    def remark(self, text: str) -> None:
        self._body.append(Remark(text))

    @contextmanager
    def when(self, condition: Expr) -> Iterator[None]:
        self._body.append(Cases(()))
        with self.otherwise(condition):
            yield

    @contextmanager
    def otherwise(self, condition: Expr | None = None) -> Iterator[None]:
        """`else`; with a condition, `else if`."""
        outer, self._body = self._body, []
        yield
        cases = outer.pop()
        assert isinstance(cases, Cases), "otherwise() must follow when()"
        branches = (*cases.branches, (condition, tuple(self._body)))
        self._body = [*outer, replace(cases, branches=branches)]

    @contextmanager
    def seldom(self, name: str, note: str, kind: type[Seldom] = Seldom) -> Iterator[None]:
        outer, self._body = self._body, []
        yield
        self._body = [*outer, kind(name, note, tuple(self._body))]

    def finish(
        self,
        lesson: Lesson | None = None,
        window: WindowCounts | None = None,
        unusual: Expr | None = None,
        status: StateField = OWN_STATUS,
    ) -> Routine:
        fields, invariants = (*self._fields, status), tuple(self._invariants)
        return Routine(
            self.arguments, fields, invariants, tuple(self._body), lesson, window, unusual
        )
