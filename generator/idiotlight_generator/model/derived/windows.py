"""The counting of a signal that answers once a window, from the valid samples in it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from .expressions import ANY_STATUS, HELD, INVALID, WAITING, StateField, choose, count
from .kind import Derived
from .routine import OWN_STATUS, STATUS, Routine, RoutineWriter


def quorum_of(length: int) -> int:
    """A window with fewer valid samples is invalid itself."""
    return max(length // 2, 2)


class Window:
    def __init__(self, write: RoutineWriter, length: int, spoken: str) -> None:
        self._write = write
        self._length = count(length, "window", f"samples in a window: {spoken}")
        self.taken = write.counter("taken", length - 1, "valid samples in this window")
        self._left_out = write.counter("left_out", length - 1, "its other samples")
        self._marks = write.counter("marks", ANY_STATUS, "why it cannot be used, if it cannot")
        write.invariant(self.taken + self._left_out <= length - 1)

    @contextmanager
    def ending(self, note: str, sums: Sequence[StateField]) -> Iterator[None]:
        """Follows the `when` that takes a valid sample. Its body turns the sums into codes."""
        write, left_out, taken, marks = self._write, self._left_out, self.taken, self._marks
        quorum = count(quorum_of(self._length.value), "quorum", "valid samples that a window needs")
        with write.otherwise():
            write.store(marks, marks.with_flags(STATUS.without_flags(INVALID)))
            write.increment(left_out)
        with write.when(taken + left_out >= self._length), write.seldom("finish", note):
            with write.when(taken < quorum):
                write.store(OWN_STATUS, marks.with_flags(INVALID))
            with write.otherwise():
                yield
                write.remark("The samples of a pause are left out, and nothing is judged in one.")
                rest = marks.without_flags(HELD)
                write.store(OWN_STATUS, choose(STATUS >= HELD, rest.with_flags(WAITING), rest))
            for field in (*sums, taken, left_out, marks):
                write.store(field, 0)

    def finish(self) -> Routine:
        return self._write.finish(window=(self.taken, self._left_out, self._length))


@dataclass(frozen=True, eq=False)
class Windowed(Derived):
    """A signal that has a new value at the end of each window."""

    window: int

    answers_late = True

    @property
    def period(self) -> int:
        return self.pace * self.window

    @property
    def warm_up(self) -> int:
        return self.window
