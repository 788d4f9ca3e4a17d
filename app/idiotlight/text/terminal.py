"""Prints results and progress. Users' text is never read as markup."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

lazy from rich import box
lazy from rich.console import Console
lazy from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn
lazy from rich.table import Table as Grid

from .cells import Block, TextTable
lazy from .plain import plain


def show(result: object, blocks: Iterable[Block], as_json: bool) -> None:
    if as_json:
        print(json.dumps(plain(result), indent=2))
        return
    for i, block in enumerate(filter(None, blocks)):
        print(("\n" if i > 0 else "") + (block.title if isinstance(block, TextTable) else block))
        if isinstance(block, TextTable):
            _table(block)


def _table(table: TextTable) -> None:
    grid = Grid(box=box.SIMPLE_HEAD, show_edge=False, show_header=any(table.columns))
    for column in table.columns:
        grid.add_column(column, overflow="fold")
    for row in table.rows:
        grid.add_row(*row)
    width = None if sys.stdout.isatty() else 120
    Console(markup=False, highlight=False, emoji=False, width=width).print(grid)


@contextmanager
def progress_bar() -> Iterator[Callable[[str, float, float], None]]:
    """On a terminal only, and on stderr."""
    if not sys.stderr.isatty():
        yield lambda task, done, total: None
        return
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        row = bar.add_task("starting", total=None)
        yield lambda task, done, total: bar.update(
            row, description=task, completed=done, total=total or None
        )
