"""Progress on standard error, and only when that is a terminal."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, TypeVar

Item = TypeVar("Item")


#: The display that is on the terminal now. A job within a job adds a bar to it.
_SHOWN: list[Any] = []


@contextmanager
def progress(description: str, total: float | None = None) -> Iterator[Callable[[float], None]]:
    """Show a bar for the length of the block, and yield the function that advances it."""
    if not sys.stderr.isatty():
        yield lambda amount: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with ExitStack() as stack:
        if not _SHOWN:
            _SHOWN.append(
                stack.enter_context(
                    Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
                )
            )
            stack.callback(_SHOWN.clear)
        display = _SHOWN[0]
        task = display.add_task(escape(description), total=total)
        stack.callback(display.remove_task, task)
        yield lambda amount: display.advance(task, amount)


def tracked(items: Iterable[Item], description: str, total: float | None = None) -> Iterator[Item]:
    """Yield the items under a bar that advances by one for each."""
    with progress(description, total) as advance:
        for item in items:
            yield item
            advance(1)
