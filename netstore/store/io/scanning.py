"""A stored log as a scan: blocks of row numbers, and the summaries that the server can give more quickly.

A node knows how many relationships it has, so degrees cost one look at each vertex. Counts by pair or by
period make the server visit every row, which takes it longer than sending the rows does.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from typing import Any

import numpy as np
import polars as pl

from netstore.core.errors import InputError
from netstore.scans import Block, Scan, overview
from netstore.store import schema
from netstore.store.connection import Connection
from netstore.store.io.reading import StoredNetwork


def stored_scan(connection: Connection, stored: StoredNetwork, block_rows: int) -> Scan:
    """The rows that are published now. The scan connects again if its store has been closed."""
    header = stored.header
    if not (header.relational and header.rows):
        raise InputError(f"Only a log with rows can be scanned, and {header.name!r} is not one. Load it.")

    def connected(job: Callable[..., Any]) -> Callable[..., Any]:
        def run(*arguments: Any) -> Any:
            connection.connect()
            return job(*arguments)

        return run

    def blocks() -> Iterator[Block]:
        for first in range(0, header.rows, block_rows):
            numbers = range(first, min(first + block_rows, header.rows))
            ends = connected(partial(_time_range, stored, numbers))
            sorted_by_time = header.in_order and header.times is not None
            yield Block(partial(read, numbers), len(numbers) / header.rows, ends if sorted_by_time else None)

    @connected
    def read(numbers: range, conditions: Sequence[Any]) -> Any:
        where = " AND ".join(f"({each})" for each in conditions if isinstance(each, str))
        return stored.among(numbers, where=where or None)

    @cache
    def counts() -> list[np.ndarray] | None:
        """Each vertex's relationships, by type. They include those of a write that is not yet published."""
        patterns = ["(r)<-[:MEMBER]-()"] if header.element.is_node else ["(r)-[:EDGE]->()", "(r)<-[:EDGE]-()"]
        keys = ["r.number", *(f"COUNT {{ {each} }}" for each in patterns)]
        found = stored.scan(schema.VERTEX, range(header.vertices), keys)[0][1:]
        return found if sum(each.sum() for each in found) == header.total_degree else None

    def vertices() -> pl.DataFrame | None:
        found = counts()
        return None if found is None else overview.vertex_frame(stored.vertex_table[0], np.sum(found, axis=0))

    shortcuts: dict[str, Callable[[], Any]] = {
        "example": lambda: stored.part(range(1))[0],
        "totals": partial(_totals, stored),
    }
    if not header.counted:
        shortcuts["vertices"] = vertices
    if not (header.counted or header.element.is_node):
        shortcuts["source"] = lambda: found[0] if (found := counts()) else None
    shortcuts = {name: connected(each) for name, each in shortcuts.items()}
    return Scan(blocks, header.provenance, declared=True, shortcuts=shortcuts, threads=1)


def _time_range(stored: StoredNetwork, numbers: range) -> tuple[Any, Any]:
    times = stored.rows(np.array([numbers[0], numbers[-1]])).own["time"]
    return times[0], times[1]


def _totals(stored: StoredNetwork) -> pl.DataFrame:
    header = stored.header
    totals = pl.DataFrame({"rows": header.rows, "size": header.interactions, "members": header.members})
    return (
        totals
        if header.times is None
        else totals.with_columns(first=header.times[:1], last=header.times[-1:])
    )
