"""The queries that a scheme may make of a network, and their implementation in memory."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from netstore.networks import History, Interactions, Network, columns
from netstore.networks.rows import Rows
from netstore.networks.selection import within
from netstore.numerics import ragged
from netstore.sampling.incidence import Incidence
from netstore.stats.summary import Summary, describe


@dataclass(frozen=True, kw_only=True)
class CountedRows(Rows):
    """Rows whose counts are an array. A walk asks for rows at every vertex, and a frame costs far more."""

    counts: np.ndarray

    @property
    def weights(self) -> np.ndarray:
        return self.counts


class Population(ABC):
    """A network that is being sampled. Sets of vertices and rows are sorted arrays of distinct numbers."""

    summary: Summary
    #: Whether timed rows are numbered in time order.
    in_time_order = True

    @property
    def vertex_count(self) -> int:
        """The length of the vertex table."""
        return self.summary.declared_vertices

    @property
    def counted(self) -> bool:
        """Whether some row stands for more than one interaction."""
        return self.summary.interactions != self.summary.rows

    @property
    def pairwise(self) -> bool:
        """Whether every row is a pair. If not, the rows within some vertices miss some of their ties."""
        return self.summary.kind not in ("hyperedge", "path")

    @property
    def relational(self) -> bool:
        """Whether the network is a sequence of interactions."""
        return self.summary.unit == Interactions.unit

    @property
    @abstractmethod
    def counts(self) -> np.ndarray:
        """Every row's count."""

    @property
    @abstractmethod
    def degrees(self) -> np.ndarray:
        """Every vertex's degree."""

    def degrees_of(self, vertices: np.ndarray) -> np.ndarray:
        """Some vertices' degrees."""
        return self.degrees[vertices]

    @abstractmethod
    def numbers(self, names: Sequence[str]) -> np.ndarray:
        """The numbers of named vertices, in the order given."""

    @abstractmethod
    def rows(self, numbers: np.ndarray) -> Rows:
        """Rows by number, in the order given."""

    @abstractmethod
    def touching(self, vertices: np.ndarray) -> tuple[np.ndarray, Rows]:
        """The rows with a member among these vertices: their numbers, and their members and counts."""

    @abstractmethod
    def appearances(self, vertex: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The row, position and count of each appearance of a vertex in hyperedges or paths, in order."""

    def neighbours(self, vertices: np.ndarray) -> np.ndarray:
        """The vertices that share a row with these, with repeats. These may be among them."""
        return self.touching(vertices)[1].members

    def arcs(self, vertices: np.ndarray, *, backward: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """The tail and head of each arc in the rows at these vertices, or with `backward` the reverse.

        Arcs are the edges of `netstore.project`: a path's hops, or from a hyperedge's sender to the rest.
        """
        rows, summary = self.touching(vertices)[1], self.summary
        if summary.kind == "hyperedge" and not summary.directed:
            return rows.neighbours(vertices)
        later = np.delete(np.arange(len(rows.members)), rows.offsets[:-1])
        earlier = np.repeat(rows.offsets[:-1], rows.sizes - 1) if summary.kind == "hyperedge" else later - 1
        tail, head = rows.members[earlier], rows.members[later]
        if not summary.directed:
            tail, head = np.append(tail, head), np.append(head, tail)
        return (head, tail) if backward else (tail, head)

    @abstractmethod
    def within(self, vertices: np.ndarray) -> np.ndarray:
        """The rows with every member among these vertices."""

    @abstractmethod
    def during(self, start: Any, end: Any) -> np.ndarray:
        """The rows timed from `start` up to but not including `end`, or the spells that reach into that time.

        A bound is of the network's own type of time, or None.
        """

    @abstractmethod
    def part(self, rows: np.ndarray, vertices: np.ndarray | None = None) -> tuple[Network, np.ndarray]:
        """A new network of some rows, and each of its vertices' number in the population.

        Its vertex table is `vertices` in the order given, or else the rows' members in order of number.
        """


class InMemory(Population):
    """A network held in columns."""

    def __init__(self, network: Network) -> None:
        self.network = network
        self.summary = describe(network)
        self._incidence = Incidence.of(network)

    @property
    def counts(self) -> np.ndarray:
        assert isinstance(self.network, Interactions)
        return self.network.weights

    @property
    def degrees(self) -> np.ndarray:
        return self.network.degrees

    def numbers(self, names: Sequence[str]) -> np.ndarray:
        return self.network.vertices.numbers(names)

    def rows(self, numbers: np.ndarray) -> Rows:
        layout = self._incidence.layout(numbers)
        return CountedRows(*layout, counts=self.counts[numbers]) if self.counted else Rows(*layout)

    def appearances(self, vertex: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        rows, positions = self._incidence.appearances(vertex)
        return rows, positions, self.counts[rows] if self.counted else np.ones(len(rows), np.int64)

    def touching(self, vertices: np.ndarray) -> tuple[np.ndarray, Rows]:
        numbers = self._incidence.touching(vertices)
        return numbers, self.rows(numbers)

    def neighbours(self, vertices: np.ndarray) -> np.ndarray:
        return self._incidence.neighbours(vertices)

    def within(self, vertices: np.ndarray) -> np.ndarray:
        return self._incidence.within(vertices)

    def during(self, start: Any, end: Any) -> np.ndarray:
        network = self.network
        if isinstance(network, History):
            kept = within(network.start, None, end) & (start is None or (network.end > start).fill_null(True))
        else:
            assert isinstance(network, Interactions) and network.time is not None
            kept = within(network.time, start, end)
        return kept.arg_true().to_numpy().astype(np.int64)

    def part(self, rows: np.ndarray, vertices: np.ndarray | None = None) -> tuple[Network, np.ndarray]:
        network = self.network
        part = network.take(rows) if isinstance(network, Interactions) else None
        members = self._incidence.layout(rows)[0] if part is None else part.members
        if vertices is None:
            vertices = ragged.distinct(members)
        place = np.empty(self.vertex_count, np.int32)
        place[vertices] = np.arange(len(vertices))
        members, table = place.take(members), network.vertices.take(vertices)
        if part is None:
            return network.take(rows, vertices=table, source=members[::2], target=members[1::2]), vertices
        # Renumbering leaves the new rows valid, so they need not be checked again.
        columns.set_fields(part, vertices=table, members=columns.frozen(members, np.int32))
        return part, vertices
