"""Two threads, for work that is spent in numpy, the compiler or the compiled C."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any


def in_parallel[T](work: Callable[..., T], *arguments: Iterable[Any]) -> Iterator[T]:
    """As `map`."""
    with ThreadPoolExecutor(2) as pool:
        yield from pool.map(work, *arguments)


def side_by_side[T, U](first: Callable[[], T], second: Callable[[], U]) -> tuple[T, U]:
    with ThreadPoolExecutor(1) as pool:
        later = pool.submit(second)
        return first(), later.result()
