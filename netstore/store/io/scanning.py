"""A stored log as a scan: blocks of row numbers, and the summaries that the server can give more quickly.

A node knows how many relationships it has, so degrees cost one look at each vertex. Counts by pair or by
period make the server visit every row, which takes it longer than sending the rows does.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from netstore.core.errors import InputError
from netstore.core.options import whole_number
from netstore.scans import Block, Scan, overview
from netstore.store.connection import Connection
from netstore.store.io.reading import StoredNetwork


def stored_scan(connection: Connection, stored: StoredNetwork, block_rows: int) -> Scan:
    """The rows that are published now. The scan connects again if its store has been closed."""
    whole_number(block_rows, "block_rows", 1)
    header = stored.header
    if not (header.relational and header.rows):
        raise InputError(f"Only a log with rows can be scanned, and {header.name!r} is not one. Load it.")

    def connected() -> StoredNetwork:
        connection.connect()
        return stored

    def blocks() -> Iterator[Block]:
        sorted_by_time = header.in_order and header.times is not None
        for first in range(0, header.rows, block_rows):
            numbers = range(first, min(first + block_rows, header.rows))
            ends = partial(time_range, numbers) if sorted_by_time else None
            yield Block(partial(read, numbers), len(numbers) / header.rows, ends)

    def read(numbers: range, conditions: Sequence[Any]) -> Any:
        where = " AND ".join(f"({each})" for each in conditions if isinstance(each, str))
        return connected().among(numbers, where=where or None)

    def time_range(numbers: range) -> tuple[Any, Any]:
        times = connected().rows(np.array([numbers[0], numbers[-1]])).own["time"]
        return times[0], times[1]

    def totals() -> pl.DataFrame:
        sizes = {"rows": header.rows, "size": header.interactions, "members": header.members}
        times = {} if header.times is None else {"first": header.times[:1], "last": header.times[-1:]}
        return pl.DataFrame({**sizes, **times})

    def vertices() -> pl.DataFrame | None:
        counts = connected().relationship_counts
        return overview.vertex_frame(stored.vertex_table[0], np.sum(counts, axis=0)) if counts else None

    shortcuts: dict[str, Callable] = {"example": lambda: connected().part(range(1))[0], "totals": totals}
    if not header.counted:
        shortcuts["vertices"] = vertices
    if not (header.counted or header.element.is_node):
        shortcuts["source"] = lambda: counts[0] if (counts := connected().relationship_counts) else None
    return Scan(blocks, header.provenance, declared=True, shortcuts=shortcuts, threads=1)
