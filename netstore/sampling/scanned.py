"""Sampling a log that is larger than memory. Each query is one pass over the blocks that it needs."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
import polars as pl

from netstore.core.errors import InputError
from netstore.core.memory import check_need
from netstore.networks import Interactions, Network
from netstore.networks.rows import Rows
from netstore.networks.selection import within
from netstore.numerics import ragged
from netstore.sampling.population import Population
from netstore.scans import Scan
from netstore.scans.merging import joined_lists
from netstore.scans.rows import gather, is_in_time_order, log_of_rows, numbered_rows
from netstore.stats.summary import describe


class Scanned(Population):
    """A scan. Its rows are numbered block by block, which is time order only if its blocks do not overlap."""

    def __init__(self, scan: Scan) -> None:
        self._scan, self.summary = scan, describe(scan)
        self.in_time_order = is_in_time_order(scan)
        #: The rows of the latest query, which a scheme often asks for next.
        self._latest: tuple[np.ndarray, Rows] | None = None

    @cached_property
    def counts(self) -> np.ndarray:
        check_need(40 * self.summary.rows, "Drawing from so many counted rows")
        return np.concatenate(self._scan.summarise(_counts, {"counts": joined_lists})["counts"])

    @property
    def degrees(self) -> np.ndarray:
        return self._scan.degrees

    def numbers(self, names: Sequence[str]) -> np.ndarray:
        return self._scan.vertices.numbers(names)

    def rows(self, numbers: np.ndarray) -> Rows:
        if self._latest and np.isin(numbers, self._latest[0]).all():
            return self._latest[1].take(np.searchsorted(self._latest[0], numbers))
        return numbered_rows(self._scan, numbers)

    def _query(self, choose: partial[np.ndarray]) -> tuple[np.ndarray, Rows]:
        """The rows that a function chooses from each block, and their numbers."""
        self._latest = gather(self._scan, choose)
        return self._latest

    def _with_members(self, some_or_all: np.ufunc, vertices: np.ndarray) -> tuple[np.ndarray, Rows]:
        return self._query(partial(_with_members, some_or_all, self._scan.vertices.names.gather(vertices)))

    def touching(self, vertices: np.ndarray) -> tuple[np.ndarray, Rows]:
        return self._with_members(np.logical_or, vertices)

    def within(self, vertices: np.ndarray) -> np.ndarray:
        return self._with_members(np.logical_and, vertices)[0]

    def during(self, start: Any, end: Any) -> np.ndarray:
        return self._query(partial(_during, start, end))[0]

    def appearances(self, vertex: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        raise InputError(
            "A walk would read the whole log at each step. Load it, or import it and sample there."
        )

    def part(self, rows: np.ndarray, vertices: np.ndarray | None = None) -> tuple[Network, np.ndarray]:
        found = self.rows(rows)
        vertices = ragged.distinct(found.members) if vertices is None else vertices
        table = self._scan.vertices.take(vertices)
        return log_of_rows(self._scan, found.renumbered(vertices), table), vertices


def _counts(log: Interactions, block: int) -> dict[str, Any]:
    return {"counts": [log.weights]}


def _with_members(some_or_all: np.ufunc, names: pl.Series, log: Interactions, first: int) -> np.ndarray:
    """A block's rows with some, or with all, of their members among these names."""
    named = log.vertices.names.is_in(names.implode()).to_numpy()
    return np.flatnonzero(some_or_all.reduceat(named[log.members], log.offsets[:-1]))


def _during(start: Any, end: Any, log: Interactions, first: int) -> np.ndarray:
    assert log.time is not None
    return np.flatnonzero(within(log.time, start, end).to_numpy())
