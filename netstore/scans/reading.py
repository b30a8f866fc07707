"""What is done to one block, on a thread or a cluster's worker: reading, selecting and summarising it."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from netstore.core.errors import InputError
from netstore.networks import Interactions
from netstore.networks.selection import NothingLeftError, as_expression
from netstore.scans.merging import Summariser

#: A selection or conversion that treats each row by itself.
Step = Callable[[Interactions], Interactions]


@dataclass(frozen=True)
class Selection:
    """The steps that are applied to each block of a scan. It can be sent to a cluster's worker.

    Attributes:
        steps: The selections and conversions, in order.
        conditions: Those of the steps that are filters, which a block's reader may apply sooner.
        since, before: The period that the steps keep. None is an open end.
        converted: Whether some step may change rows. A later selection then says nothing about what is read.
    """

    steps: tuple[Step, ...] = ()
    conditions: tuple[str | pl.Expr, ...] = ()
    since: Any = None
    before: Any = None
    converted: bool = False

    def then(self, step: Step, **limits: Any) -> "Selection":
        """This selection with a further step, which enforces some `conditions`, `since` or `before`."""
        return replace(self, steps=(*self.steps, step), **({} if self.converted else limits))

    def misses(self, first: Any, last: Any) -> bool:
        """Whether a block with these first and last times lies wholly outside the period."""
        too_early = self.since is not None and last < self.since
        return too_early or (self.before is not None and first >= self.before)

    def summarise(
        self, summarisers: Sequence[Summariser], read: Callable, block: int, keep_isolates: bool
    ) -> dict[str, Any]:
        """Read a block, and summarise its chosen rows. "times" has the whole block's range, if known."""
        log = read(self.conditions)
        found = {"times": [(block, log.time_range)]} if log.rows and not self.conditions else {}
        try:
            for step in self.steps:
                log = step(log) if log.rows else log
        except NothingLeftError:
            return found
        if log.rows:
            log = log if keep_isolates or not self.steps else log.without_isolates()
            for summariser in summarisers:
                found |= summariser(log, block)
        return found


def filtered(condition: str | pl.Expr, log: Interactions) -> Interactions:
    """The step of `Scan.filter`."""
    _check_row_by_row(condition, log.take([0]).condition_frame().schema)
    return log.filter(condition)


def among_vertices(condition: str | pl.Expr, log: Interactions) -> Interactions:
    """The step of `Scan.subgraph`."""
    _check_row_by_row(condition, log.vertices.to_frame().schema)
    return log.subgraph(condition)


def _check_row_by_row(condition: str | pl.Expr, columns: pl.Schema) -> None:
    """Refuse a condition with an aggregate, whose value would differ from block to block."""
    with suppress(pl.exceptions.PolarsError):  # The selection itself will say what is wrong.
        if not as_expression(condition).meta.is_row_separable(schema=columns):
            raise InputError(
                f"The condition {str(condition)!r} looks beyond its own row, which cannot be done in a log "
                "that is read block by block. Put a number in place of the mean or other aggregate."
            )
