"""A population's questions, answered by Cypher. Each query starts from an index and returns whole columns."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from netstore.errors import InputError
from netstore.networks import Network, columns
from netstore.sampling.population import InMemory, Population, Rows
from netstore.store import schema
from netstore.store.reading import PAIR_KEY, StoredNetwork

#: Vertices are asked about this many at a time, which bounds the size of an answer.
_BATCH = 20_000

_CHOSEN = """UNWIND $chosen AS x
MATCH (v:Vertex {network: $network, number: x}) USING INDEX SEEK v:Vertex(network, number)"""


def stored_population(stored: StoredNetwork) -> Population:
    """A stored network as a population. One whose rows are no longer numbered in order has to be loaded."""
    return Stored(stored) if stored.header.in_order else InMemory(stored.load())


class Stored(Population):
    """A network in Neo4j, of which only the sample and the numbers that lead to it are moved."""

    def __init__(self, stored: StoredNetwork) -> None:
        self._stored, self._element = stored, stored.header.element
        self.summary = stored.header.summary()
        self._count = "coalesce(r.count, 1)" if self.counted else "1"

    def _about(self, vertices: np.ndarray, cypher: str, **parameters: Any) -> list[np.ndarray]:
        """Go on from each vertex `v` to some lists of whole numbers."""
        batches = np.array_split(vertices, len(vertices) // _BATCH + 1)
        records = [
            self._stored.fetch(f"{_CHOSEN}\n{cypher}", chosen=b.tolist(), **parameters)[0] for b in batches
        ]
        return [
            np.concatenate([np.array(part, np.int64) for part in parts])
            for parts in zip(*records, strict=True)
        ]

    @cached_property
    def counts(self) -> np.ndarray:
        return self._stored.scan(self._element, range(self.summary.rows), ["r.number", self._count])[0][1]

    @cached_property
    def degrees(self) -> np.ndarray:
        return self.degrees_of(np.arange(self.vertex_count))

    def degrees_of(self, vertices: np.ndarray) -> np.ndarray:
        label = self._element.label
        ways = (
            ["(v)<-[:MEMBER]-(r)"]
            if self._element.is_node
            else [f"(v)-[r:{label}]->()", f"(v)<-[r:{label}]-()"]
        )
        counts = " + ".join(f"[{way} WHERE r.number < $size | {self._count}]" for way in ways)
        numbers, degrees = self._about(
            vertices, f"RETURN collect(x), collect(reduce(degree = 0, count IN {counts} | degree + count))"
        )
        return degrees[np.argsort(numbers)]

    def numbers(self, names: Sequence[str]) -> np.ndarray:
        found = self._stored.numbers(pl.Series(names, dtype=pl.String))
        if (found < 0).any():
            raise InputError(f"There is no vertex named {names[int(found.argmin())]!r}.")
        return found

    def rows(self, numbers: np.ndarray) -> Rows:
        rows = self._stored.rows(numbers)
        weights = rows.own["count"].to_numpy() if self.counted else np.ones(len(numbers), np.int64)
        return Rows(numbers, rows.members.astype(np.int32), rows.offsets, weights)

    def touching(self, vertices: np.ndarray) -> Rows:
        if self._element.is_node:
            cypher = "MATCH (v)<-[:MEMBER]-(r) WHERE r.number < $size\nRETURN collect(DISTINCT r.number)"
            return self.rows(columns.distinct(self._about(vertices, cypher)[0]))
        numbers, pairs, weights = self._about(
            vertices,
            f"MATCH (v)-[r:{self._element.label}]-() WHERE r.number < $size\n"
            "WITH r, startNode(r) AS a, endNode(r) AS b\n"
            f"RETURN collect(r.number), collect({PAIR_KEY}), collect({self._count})",
        )
        numbers, once = np.unique(numbers, return_index=True)
        members = np.column_stack(columns.key_pairs(pairs[once])).reshape(-1)
        return Rows(numbers, members, np.arange(0, len(members) + 1, 2), weights[once])

    def within(self, vertices: np.ndarray) -> np.ndarray:
        if self._element.is_node:
            inside = (
                "MATCH (v)<-[:MEMBER {position: 0}]-(r)\n"
                "WHERE NOT EXISTS { (r)-[:MEMBER]->(b) WHERE NOT b.number IN $among }"
            )
        else:
            inside = f"MATCH (v)-[r:{self._element.label}]->(b) WHERE b.number IN $among"
        cypher = f"{inside} AND r.number < $size\nRETURN collect(r.number)"
        return np.sort(self._about(vertices, cypher, among=vertices.tolist())[0])

    def _rows_before(self, time: Any) -> int:
        """Rows are numbered in time order, so the first at or after a time says how many come before it."""
        label, key = self._element.label, self._element.own[0]
        pattern = f"(r:{label})" if self._element.is_node else f"()-[r:{label}]->()"
        match = f"MATCH {pattern} USING INDEX SEEK r:{label}(network, {key})\n"
        match += f"WHERE r.network = $network AND r.{key}"
        earliest = self._stored.fetch(
            f"{match} >= $time\nRETURN r.{key} ORDER BY r.network, r.{key} LIMIT 1", time=time
        )
        if not earliest:
            return self.summary.rows
        first = self._stored.fetch(f"{match} = $time\nRETURN min(r.number)", time=earliest[0][0])[0][0]
        return min(first, self.summary.rows)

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
        run = len(rows) > 1 and (np.diff(rows) == 1).all()
        found = self._stored.rows(range(int(rows[0]), int(rows[-1]) + 1) if run else rows)
        numbers = columns.distinct(found.members) if vertices is None else vertices
        return self._stored.assemble(found, numbers), numbers
