"""Two threads, for work that is spent in numpy, the compiler or the compiled C."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

T = TypeVar("T")
U = TypeVar("U")

if TYPE_CHECKING:
    cached = cached_property
else:

    def cached(function):
        """Before Python 3.12, `cached_property` holds one lock for all the objects of a class, so
        that two threads could not compile or fit at once."""
        unlocked = cached_property(function)
        unlocked.lock = nullcontext()
        return unlocked


def in_parallel(work: Callable[..., T], *arguments: Iterable[Any]) -> Iterator[T]:
    """As `map`."""
    with ThreadPoolExecutor(2) as pool:
        yield from pool.map(work, *arguments)


def side_by_side(first: Callable[[], T], second: Callable[[], U]) -> tuple[T, U]:
    with ThreadPoolExecutor(1) as pool:
        later = pool.submit(second)
        return first(), later.result()
