"""Sampling a stored network without loading it. Each query starts from an index and returns whole columns."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from netstore.core.errors import InputError
from netstore.networks import Interactions, Network, Vertices
from netstore.networks.rows import Rows
from netstore.numerics import ragged
from netstore.sampling.population import CountedRows, InMemory, Population
from netstore.store import schema
from netstore.store.connection import overlapped
from netstore.store.io.reading import PAIR_KEY, ChangedError, StoredNetwork
from netstore.store.properties import NodeId, NodeIds, Property

#: Vertices are queried this many at a time, which bounds the size of a response.
_BATCH = 20_000
#: Following one relationship from its vertex takes about as long as scanning this many.
_FOLLOWING_COST = 8
#: So few relationships are followed in any network, however small.
_ALWAYS_FOLLOWED = 20_000

_CHOSEN = """UNWIND $chosen AS x
MATCH (v:Vertex {network: $network, number: x}) USING INDEX SEEK v:Vertex(network, number)"""


def stored_population(stored: StoredNetwork) -> Population:
    """A stored network as a population. One whose rows are in no known order has to be loaded."""
    ordered = stored.header.in_order or stored.header.order_in_journal
    return Stored(stored) if ordered else InMemory(stored.load())


class Stored(Population):
    """A network in Neo4j, of which only the sample and the numbers that lead to it are moved.

    Neo4j can list a vertex's rows only by following each of its relationships, and a few hubs can hold most
    of them. Once that would cost more than a scan, every row's members are scanned, and answer from then on.
    """

    def __init__(self, stored: StoredNetwork) -> None:
        self._stored, self._element = stored, stored.header.element
        self.summary = stored.header.summary()
        self._count = "coalesce(r.count, 1)" if self.counted else "1"

        #: The stored number of each row in time order, where late rows have made the two differ.
        self._order = None if stored.header.in_order else stored.time_order
        #: How many more relationships may be followed.
        self._budget = max(_ALWAYS_FOLLOWED, (self._stored_links + self.vertex_count) // _FOLLOWING_COST)

    @property
    def _stored_links(self) -> int:
        """The number of relationships that hold the rows: one for each row, or for each member of a node."""
        return self._stored.header.members if self._element.is_node else self.summary.rows

    def _should_scan(self, vertices: np.ndarray) -> bool:
        """Charge the budget for following these vertices' relationships, and say whether it is spent.

        Counting them takes a query, so for a single vertex the caller charges afterwards instead.
        """
        if len(vertices) > 1 and 0 <= self._budget < 2 * self._stored_links:
            self._budget -= int(self._relationships(vertices).sum())
        return self._budget < 0

    @cached_property
    def _scanned(self) -> InMemory:
        """The members and counts of every row, with no names, times or attributes."""
        stored, rows = self._stored, range(self.summary.rows)
        (_, ids), _ = stored.scan(schema.VERTEX, range(self.vertex_count), ["r.number", "id(r)"])
        by_id: list[Property] = [NodeId("vertex", "", NodeIds(ids), required=True)]
        if self._element.is_node:
            key, expand = "r.number * 4294967296 + m.position", "\nMATCH (r)-[m:MEMBER]->(v)"
            (keys,), (found,) = stored.scan(
                self._element, rows, [key], [("v", by_id)], expand, self._stored_links / len(rows)
            )
            layout = found["vertex"].to_numpy(), keys.searchsorted(np.arange(len(rows) + 1) << 32)
        else:
            (keys,), ends = stored.scan(self._element, rows, ["r.number"], [("a", by_id), ("b", by_id)])
            layout = ragged.paired(*(end["vertex"] for end in ends))
        if (len(ids), len(keys)) != (self.vertex_count, self._stored_links):
            raise ChangedError(stored.header.name, "some of its rows or vertices cannot be found")
        bare = Rows(*layout) if self._order is None else Rows(*layout).take(self._order)
        vertices, kind = Vertices.numbered(self.vertex_count), "edge" if self.pairwise else "path"
        count = pl.Series(self.counts) if self.counted else None
        return InMemory(Interactions(vertices, bare.members, bare.offsets, kind=kind, count=count))

    @cached_property
    def _ranks(self) -> np.ndarray:
        """The inverse of `_order`."""
        return np.argsort(np.asarray(self._order), kind="stable")

    def _numbers(self, positions: np.ndarray) -> np.ndarray:
        """Rows' stored numbers, from their positions in time order."""
        return positions if self._order is None else self._order[positions]

    def _positions(self, numbers: np.ndarray) -> np.ndarray:
        """Rows' positions in time order, from their stored numbers."""
        return numbers if self._order is None else self._ranks[numbers]

    def _query_from(self, vertices: np.ndarray, cypher: str, **parameters: Any) -> list[np.ndarray]:
        """Run Cypher that starts at each vertex `v` and returns lists of integers, in batches."""

        def ask(batch: np.ndarray) -> Sequence[list[int]]:
            return self._stored.fetch(f"{_CHOSEN}\n{cypher}", chosen=batch.tolist(), **parameters)[0]

        records = overlapped(ask, np.array_split(vertices, len(vertices) // _BATCH + 1))
        columns = zip(*records, strict=True)
        return [np.concatenate([np.array(part, np.int64) for part in parts]) for parts in columns]

    @cached_property
    def counts(self) -> np.ndarray:
        rows = range(self.summary.rows)
        (numbers, counts), _ = self._stored.scan(self._element, rows, ["r.number", self._count])
        return counts[self._numbers(numbers)]

    @cached_property
    def degrees(self) -> np.ndarray:
        if not self.counted and (counts := self._stored.relationship_counts):
            return np.sum(counts, axis=0)
        return self.degrees_of(np.arange(self.vertex_count))

    def _relationships(self, vertices: np.ndarray) -> np.ndarray:
        """Each vertex's number of relationships, as its node stores it. Unpublished writes count too."""
        return self._evaluate(vertices, " + ".join(f"COUNT {{ {each} }}" for each in self._patterns(row="")))

    def degrees_of(self, vertices: np.ndarray) -> np.ndarray:
        if self._budget < 0:
            return self._scanned.degrees_of(vertices)
        counts = " + ".join(
            f"COLLECT {{ MATCH {pattern} WHERE r.number < $size RETURN {self._count} }}"
            for pattern in self._patterns(row="r")
        )
        return self._evaluate(vertices, f"reduce(degree = 0, count IN {counts} | degree + count)")

    def _patterns(self, row: str) -> list[str]:
        """The patterns by which a vertex `v` appears in a row. A loop matches both of an edge's."""
        if self._element.is_node:
            return [f"(v)<-[:MEMBER]-({row})"]
        return [f"(v)-[{row}:{self._element.label}]->()", f"(v)<-[{row}:{self._element.label}]-()"]

    def _evaluate(self, vertices: np.ndarray, expression: str) -> np.ndarray:
        """The value of a Cypher expression in `v` for each of some vertices."""
        numbers, values = self._query_from(vertices, f"RETURN collect(x), collect({expression})")
        return values[np.argsort(numbers)]

    def appearances(self, vertex: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        if self._budget < 0:
            return self._scanned.appearances(vertex)
        rows, positions, weights = self._query_from(
            np.array([vertex]),
            "MATCH (v)<-[m:MEMBER]-(r) WHERE r.number < $size\n"
            f"RETURN collect(r.number), collect(m.position), collect({self._count})",
        )
        self._budget -= len(rows)
        rows = self._positions(rows)
        order = np.lexsort((positions, rows))
        return rows[order], positions[order], weights[order]

    def numbers(self, names: Sequence[str]) -> np.ndarray:
        found = self._stored.numbers(pl.Series(names, dtype=pl.String))
        if (found < 0).any():
            raise InputError(f"There is no vertex named {names[int(found.argmin())]!r}.")
        return found

    def rows(self, numbers: np.ndarray) -> Rows:
        if self._budget < 0:
            return self._scanned.rows(numbers)
        return self._stored.rows(self._numbers(numbers))

    def touching(self, vertices: np.ndarray) -> tuple[np.ndarray, Rows]:
        if self._should_scan(vertices):
            return self._scanned.touching(vertices)
        numbers, rows = self._followed_rows(vertices)
        self._budget -= len(numbers) * (len(vertices) == 1)
        return numbers, rows

    def _followed_rows(self, vertices: np.ndarray) -> tuple[np.ndarray, Rows]:
        """As `touching`, by following each vertex's relationships."""
        if self._element.is_node:
            cypher = "MATCH (v)<-[:MEMBER]-(r) WHERE r.number < $size\nRETURN collect(DISTINCT r.number)"
            numbers = ragged.distinct(self._positions(self._query_from(vertices, cypher)[0]))
            return numbers, self.rows(numbers)
        numbers, pairs, weights = self._query_from(
            vertices,
            f"MATCH (v)-[r:{self._element.label}]-() WHERE r.number < $size\n"
            "WITH r, startNode(r) AS a, endNode(r) AS b\n"
            f"RETURN collect(r.number), collect({PAIR_KEY}), collect({self._count})",
        )
        numbers, once = np.unique(self._positions(numbers), return_index=True)
        return numbers, CountedRows(*ragged.paired(*ragged.key_pairs(pairs[once])), counts=weights[once])

    def within(self, vertices: np.ndarray) -> np.ndarray:
        if self._should_scan(vertices):
            return self._scanned.within(vertices)
        if self._element.is_node:
            inside = (
                "MATCH (v)<-[:MEMBER {position: 0}]-(r)\n"
                "WHERE NOT EXISTS { (r)-[:MEMBER]->(b) WHERE NOT b.number IN $among }"
            )
        else:
            inside = f"MATCH (v)-[r:{self._element.label}]->(b) WHERE b.number IN $among"
        cypher = f"{inside} AND r.number < $size\nRETURN collect(r.number)"
        return np.sort(self._positions(self._query_from(vertices, cypher, among=vertices.tolist())[0]))

    def _rows_before(self, time: Any) -> int:
        """The position in time order of the first row at or after a time, by the index of times."""
        rows, key = self._element.by_time, self._element.own[0]
        first = self._stored.fetch(
            f"{rows} >= $time AND r.number < $size\n"
            f"WITH r.{key} AS earliest ORDER BY r.network, r.{key} LIMIT 1\n"
            f"{rows} = earliest\nRETURN min(r.number)",
            time=time,
        )[0][0]
        return self.summary.rows if first is None else int(self._positions(np.array(first)))

    def during(self, start: Any, end: Any) -> np.ndarray:
        stop = self.summary.rows if end is None else self._rows_before(end)
        if start is None:
            return np.arange(stop)
        if self.relational:
            return np.arange(self._rows_before(start), stop)
        # An end past the published time belongs to a write in progress, and reads as open.
        horizon = self._stored.header.horizon
        cypher = (
            f"{self._element.where(schema.IN_RANGE)} AND (r.end IS NULL OR r.end > $time)\n"
            "RETURN collect(r.number)"
        )
        time = start if horizon is None else min(start, horizon[0])
        return np.sort(np.array(self._stored.fetch(cypher, first=0, stop=stop, time=time)[0][0], np.int64))

    def part(self, rows: np.ndarray, vertices: np.ndarray | None = None) -> tuple[Network, np.ndarray]:
        rows = self._numbers(rows)
        run = len(rows) > 1 and (np.diff(rows) == 1).all()
        return self._stored.part(range(int(rows[0]), int(rows[-1]) + 1) if run else rows, vertices)
