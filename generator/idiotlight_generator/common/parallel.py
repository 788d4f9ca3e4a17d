"""Two threads, for work that is spent in numpy, the compiler or the compiled C."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

T = TypeVar("T")


def in_parallel(work: Callable[..., T], *arguments: Iterable[Any]) -> Iterator[T]:
    """As `map`."""
    with ThreadPoolExecutor(2) as pool:
        yield from pool.map(work, *arguments)
