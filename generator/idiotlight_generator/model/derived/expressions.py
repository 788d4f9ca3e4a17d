"""Expressions on whole numbers of any size. `integer/` finds their ranges, and so their C types."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from ..answers import Status

COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
LOG_ONE = 256
"""What `log2` gives for a factor of 2."""


class Expr:
    """`&` and `|` join conditions. `==` compares two expressions as data, so a test is `equals`."""

    def __add__(self, other: Operand) -> Expr:
        return operation("+", self, other)

    def __sub__(self, other: Operand) -> Expr:
        return operation("-", self, other)

    def __mul__(self, other: Operand) -> Expr:
        return operation("*", self, other)

    def __truediv__(self, other: Operand) -> Expr:
        """Rounds toward zero."""
        return operation("/", self, other)

    def __rshift__(self, bits: Fixed | int) -> Expr:
        """Rounds down."""
        return operation(">>", self, bits)

    def __neg__(self) -> Expr:
        return operation("negate", self)

    def __abs__(self) -> Expr:
        return operation("abs", self)

    def __lt__(self, other: Operand) -> Expr:
        return operation("<", self, other)

    def __le__(self, other: Operand) -> Expr:
        return operation("<=", self, other)

    def __gt__(self, other: Operand) -> Expr:
        return operation(">", self, other)

    def __ge__(self, other: Operand) -> Expr:
        return operation(">=", self, other)

    def __and__(self, other: Expr) -> Expr:
        return operation("&&", self, other)

    def __or__(self, other: Expr) -> Expr:
        return operation("||", self, other)

    def __bool__(self) -> bool:
        raise TypeError("only the device knows an expression's value; use choose() or when()")

    def equals(self, other: Operand) -> Expr:
        return operation("==", self, other)

    def at_least(self, other: Operand) -> Expr:
        return operation("max", self, other)

    def at_most(self, other: Operand) -> Expr:
        return operation("min", self, other)

    def clamp(self, low: Operand, high: Operand) -> Expr:
        """The C leaves out an end that cannot be passed, so saturating costs only where it acts."""
        return operation("clamp", self, low, high)

    def root(self) -> Expr:
        """The square root, rounded down to 16 significant bits."""
        return operation("root", self)

    def log2(self) -> Expr:
        """Of a number above 0, times `LOG_ONE`, to within 3.5."""
        return operation("log2", self)

    def lacks_bit(self, bit: int) -> Expr:
        """`bit` is a power of two."""
        return operation("&", self, bit).equals(0)

    def with_flags(self, flags: Expr) -> Expr:
        return operation("|", self, flags)

    def without_flags(self, flags: Expr) -> Expr:
        return operation("&~", self, flags)

    @property
    def is_condition(self) -> bool:
        return False

    def leaves(self) -> Iterator[Expr]:
        yield self


Operand = Expr | int


@dataclass(frozen=True)
class Fixed(Expr):
    """A constant. With a name it is a macro; without, a literal."""

    value: int
    name: str = ""
    note: str = field(default="", compare=False)
    unsigned: bool = False
    """For counts and shifts."""


class StatusFlag(Fixed):
    """A constant that the whole header shares."""


VALID, INVALID, WAITING, HELD = (
    StatusFlag(flag.value, f"status_{flag.name}", unsigned=True)
    for flag in (Status.VALID, Status.INVALID, Status.WAITING, Status.HELD)
)
ANY_STATUS = int(sum(Status))


@dataclass(frozen=True)
class Argument(Expr):
    """An input's whole number. Unless the status is VALID or HELD, it may be any of its C type."""

    name: str
    low: int
    high: int
    unsigned: bool = False
    raw: bool = False
    """Whether it is the code of a sensor on a curve, instead of its whole value."""


@dataclass(frozen=True)
class StateField(Expr):
    """Its range is a claim about the time between two updates, and has to be proven."""

    name: str
    low: int
    high: int
    note: str = field(compare=False)
    unsigned: bool = False
    start: Fixed = field(default=Fixed(0))


@dataclass(frozen=True)
class Local(Expr):
    """A named intermediate."""

    name: str
    condition: bool = False
    changes: bool = False
    opaque: bool = False
    """Whether the proof keeps only its range. That keeps the work small for any formula."""
    least_bits: int = 0
    """With 32, a 32-bit core need not narrow it."""

    @property
    def is_condition(self) -> bool:
        return self.condition


@dataclass(frozen=True)
class Operation(Expr):
    operator: str
    operands: tuple[Expr, ...]

    @property
    def is_condition(self) -> bool:
        return self.operator in (*COMPARISONS, "&&", "||")

    def leaves(self) -> Iterator[Expr]:
        for operand in self.operands:
            yield from operand.leaves()


@dataclass(frozen=True)
class Share:
    """linear * d + square * d^2, where d is the argument less `middle`."""

    argument: Argument | Local
    ends: tuple[int, int]
    """The argument must be proven to lie within these."""
    linear: float
    square: float = 0.0
    middle: int = 0


@dataclass(frozen=True)
class Polynomial(Expr):
    """With real weights, which `integer/` rounds. It can only be the whole value of a `let`."""

    shares: tuple[Share, ...]
    constant: float

    def leaves(self) -> Iterator[Expr]:
        return (share.argument for share in self.shares)


def expression(operand: Operand) -> Expr:
    return Fixed(operand) if isinstance(operand, int) else operand


def operation(operator: str, *operands: Operand) -> Expr:
    return Operation(operator, tuple(map(expression, operands)))


def choose(condition: Expr, if_true: Operand, if_false: Operand) -> Expr:
    return operation("?", condition, if_true, if_false)


def count(value: int, name: str, note: str) -> Fixed:
    return Fixed(value, name, note, unsigned=True)
