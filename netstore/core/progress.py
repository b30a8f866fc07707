"""Progress on standard error, and only when that is a terminal."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

Item = TypeVar("Item")


@contextmanager
def progress(description: str, total: float | None = None) -> Iterator[Callable[[float], None]]:
    """Show a bar for the length of the block, and yield the function that advances it."""
    if not sys.stderr.isatty():
        yield lambda amount: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(escape(description), total=total)
        yield lambda amount: bar.advance(task, amount)


def tracked(items: Iterable[Item], description: str, total: float | None = None) -> Iterator[Item]:
    """Yield the items under a bar that advances by one for each."""
    with progress(description, total) as advance:
        for item in items:
            yield item
            advance(1)
