"""Printing. Users' text is always printed as text, never as markup or terminal controls."""

import json
import logging
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from netstore.core.text import printable


class _ToStandardError(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print(printable(record.getMessage()), file=sys.stderr)


@contextmanager
def reporting_readings() -> Iterator[None]:
    """Say on standard error how each file was read, for the length of the block."""
    logger, handler = logging.getLogger("netstore.reading"), _ToStandardError()
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)


def show(
    result: Any, as_json: bool, afterwords: Sequence[str] = (), spell: Callable[[str], str] = str
) -> None:
    """Print a `Result` or a Polars frame as JSON alone, or as sentences, a table and the afterwords."""
    from netstore.core.results import plain

    if as_json:
        print(json.dumps(plain(result), indent=2))
        return
    _show_text(result, spell)
    for sentence in filter(None, afterwords):
        print(printable(sentence))


def _show_text(result: Any, spell: Callable[[str], str]) -> None:
    import polars as pl
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    from netstore.core.results import MAX_ROWS, format_number, plain

    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 10_000
    raw = isinstance(result, pl.DataFrame)
    frame = result if raw else result.to_frame()
    for sentence in [] if raw else result.sentences():
        console.print(Text(printable(spell(sentence))))
    if not frame.height:
        if raw:
            console.print("No rows.")
        return
    table = Table(box=box.SIMPLE_HEAD)
    for name, dtype in frame.schema.items():
        table.add_column(
            Text(printable(name)), justify="right" if dtype.is_numeric() else "left", overflow="fold"
        )
    # A frame holds the user's own values, so they are not rounded.
    as_text = (lambda cell: "" if cell is None else str(plain(cell) or cell)) if raw else format_number
    for row in frame.head(MAX_ROWS).iter_rows():
        table.add_row(*(Text(printable(as_text(cell))) for cell in row))
    console.print(table)
    if frame.height > MAX_ROWS:
        console.print(f"The first {MAX_ROWS} of {frame.height:,} rows are shown. --json gives them all.")
