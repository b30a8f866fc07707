"""What is done to one block, on a thread or a cluster's worker: reading, selecting and summarising it."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import polars as pl

from netstore.core.errors import InputError
from netstore.networks import Interactions
from netstore.networks.selection import NothingLeftError, as_expression
from netstore.scans.merging import Summariser, detached

#: A selection or conversion that treats each row by itself.
Step = Callable[[Interactions], Interactions]


@dataclass(frozen=True)
class Reader:
    """Reads one block and applies the selections. It can be sent to a cluster's worker."""

    read: Callable[[Any], Interactions]
    conditions: tuple[str | pl.Expr, ...]
    steps: tuple[Step, ...]
    declared: bool

    def __call__(self) -> tuple[Interactions | None, tuple[Any, Any] | None]:
        """The chosen rows, or None if there are none; and the range of the whole block's times, if seen."""
        log = self.read(self.conditions)
        times = log.time_range if log.rows and not self.conditions else None
        try:
            for step in self.steps:
                log = step(log) if log.rows else log
        except NothingLeftError:
            return None, times
        if not log.rows:
            return None, times
        return (log.without_isolates() if self.steps and not self.declared else log), times


def summarised(read: Reader, summariser: Summariser, block: int) -> dict[str, Any]:
    """A block's summaries, and under "times" its range of times."""
    log, times = read()
    found = {} if log is None else {name: detached(each) for name, each in summariser(log, block).items()}
    return found | ({"times": [(block, times)]} if times else {})


def together(
    summariser: Summariser, others: dict[str, Callable], log: Interactions, block: int
) -> dict[str, Any]:
    """One summariser's results, and some others by name."""
    return summariser(log, block) | {name: summary(log, block) for name, summary in others.items()}


def whole(log: Interactions, block: int) -> dict[str, Any]:
    """The summary that loses nothing."""
    return {"rows": [log]}


def in_period(since: Any, before: Any, log: Interactions) -> Interactions:
    """The step of `Scan.between`."""
    return log.between(since, before)


def filtered(condition: str | pl.Expr, log: Interactions) -> Interactions:
    """The step of `Scan.filter`."""
    _check_row_by_row(condition, log.take([0]).visible().schema)
    return log.filter(condition)


def among_vertices(condition: str | pl.Expr, log: Interactions) -> Interactions:
    """The step of `Scan.subgraph`."""
    _check_row_by_row(condition, log.vertices.to_frame().schema)
    return log.subgraph(condition)


def _check_row_by_row(condition: str | pl.Expr, columns: pl.Schema) -> None:
    with suppress(pl.exceptions.PolarsError):  # The selection itself will say what is wrong.
        if not as_expression(condition).meta.is_row_separable(schema=columns):
            raise InputError(
                f"The condition {str(condition)!r} looks beyond its own row, which cannot be done in a log "
                "that is read block by block. Put a number in place of the mean or other aggregate."
            )
