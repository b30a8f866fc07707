"""The statistics that are estimated, as counted on one network.

On a population they are the truth, and on a sample the naive values.
"""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from netstore.networks import Graph, Interactions, Network, conversions
from netstore.networks.rows import Rows
from netstore.numerics import ragged
from netstore.stats import subgraphs

#: Ties are not counted in hyperedges that project to more pairs than this.
MAX_PAIRS = 20_000_000

#: Text attributes with up to this many values have the share of each estimated.
MAX_LEVELS = 8


class DistinctItems(NamedTuple):
    """Items that rows can share, such as vertices or ties: each distinct pair of a `row` and an `item`."""

    row: np.ndarray
    item: np.ndarray
    #: For each item, its key and the number of interactions in which it occurs.
    key: np.ndarray
    frequency: np.ndarray

    @classmethod
    def of(cls, row: np.ndarray, key: np.ndarray, weights: np.ndarray) -> DistinctItems:
        """From the key of each item in each row, in order of row."""
        order = ragged.stable_order(key)
        row, key = row[order], key[order]
        opens, kept = np.ones(len(key), bool), np.ones(len(key), bool)
        opens[1:] = key[1:] != key[:-1]
        kept[1:] = opens[1:] | (row[1:] != row[:-1])
        row, item = row[kept], np.cumsum(opens[kept]) - 1
        return cls(row, item, key[opens], np.bincount(item, weights[row]))


class VertexSets(NamedTuple):
    """Rows or ties as sets of vertices, each with a value: an incidence list, in order of `item`."""

    item: np.ndarray
    vertex: np.ndarray
    offsets: np.ndarray
    values: np.ndarray
    #: The number of vertices in the network.
    size: int

    def reduce(self, combine: np.ufunc, of_vertices: np.ndarray) -> np.ndarray:
        """For each item, the least, greatest or sum of a statistic over its vertices."""
        return combine.reduceat(of_vertices[self.vertex], self.offsets[:-1])

    def shares(self) -> np.ndarray:
        """Each vertex's part in the total, if an item's value is shared equally among its vertices."""
        return np.bincount(self.vertex, (self.values / np.diff(self.offsets))[self.item], self.size)


class Statistics:
    """A network's statistics by name. Vertices of degree 0 count as vertices only if `isolates` is true.

    Counting `ties` takes a sort of the rows, and counting `triangles` more still, so either can be left out.
    Two-mode networks have no triangles.
    """

    def __init__(
        self, network: Network, *, isolates: bool, ties: bool = True, triangles: bool = True
    ) -> None:
        self.network, self.isolates, self._wants_ties = network, isolates, ties
        self.rows = Rows.of(network)
        self.size = len(network.vertices)
        self.pairwise = network.kind not in ("hyperedge", "path")
        self.has_triangles = triangles and self.pairwise and not network.vertices.modes
        #: The name of the total of the rows' counts.
        self.noun = {"graph": "ties", "history": "spells"}.get(network.kind, "interactions")
        self.counted_vertices = np.ones(self.size, bool) if isolates else network.degrees > 0

    @cached_property
    def has_ties(self) -> bool:
        """Whether distinct ties are counted as well as rows. A graph's rows are its ties."""
        if isinstance(self.network, Interactions) and not self.pairwise:
            return self._wants_ties and conversions.projected_pairs(self.network).sum() <= MAX_PAIRS
        return self._wants_ties and not isinstance(self.network, Graph)

    @cached_property
    def _projected_edges(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The row, source and target of each edge of the projection, loops aside."""
        edges, row = self.network, np.arange(len(self.rows))
        if isinstance(edges, Interactions) and not self.pairwise:
            numbered = replace(conversions.bare(edges), attributes=pl.DataFrame({"row": row}))
            edges = conversions.project(numbered)
            row = edges.attributes["row"].to_numpy()
        kept = edges.source != edges.target
        return row[kept], edges.source[kept], edges.target[kept]

    def _pairs(self, directed: bool) -> DistinctItems:
        row, source, target = self._projected_edges
        return DistinctItems.of(row, ragged.pair_keys(source, target, directed), self.rows.weights)

    @cached_property
    def ties(self) -> DistinctItems:
        """The ties of `netstore.threshold`, which keep their direction."""
        return self._pairs(True) if self.network.directed else self.dyads

    @cached_property
    def dyads(self) -> DistinctItems:
        """The pairs of vertices that are tied in either direction."""
        return self._pairs(False)

    @cached_property
    def graph(self) -> Graph:
        """The simple undirected graph, whose ties are the `dyads` in order."""
        return Graph.from_keys(self.network.vertices, self.dyads.key)

    @cached_property
    def members(self) -> DistinctItems:
        """The vertices that appear."""
        return DistinctItems.of(self.rows.member_rows, self.rows.members, self.rows.weights)

    @cached_property
    def row_members(self) -> VertexSets:
        """The rows, valued at their counts."""
        row, vertex = self.rows.memberships()
        return VertexSets(row, vertex, ragged.offsets_of(np.bincount(row)), self.rows.weights, self.size)

    def pair_ends(self, pairs: DistinctItems) -> VertexSets:
        """The ties or the dyads, valued at one each."""
        ends, offsets = ragged.paired(*ragged.key_pairs(pairs.key))
        item = np.arange(len(ends), dtype=np.int32) // 2
        return VertexSets(item, ends, offsets, np.ones(len(pairs.key)), self.size)

    def triangle_sums(self, weights: np.ndarray) -> np.ndarray:
        """For each dyad, the sum over its triangles of the product of the other two dyads' weights."""
        if len(weights) and weights.min() == weights.max():
            return float(weights[0]) ** 2 * self.triangles
        return subgraphs.triangle_sums(self.graph, weights.astype(float))

    @cached_property
    def triangles(self) -> np.ndarray:
        """The triangles through each dyad."""
        return subgraphs.triangle_sums(self.graph)

    def triangles_among(self, chosen: np.ndarray) -> np.ndarray:
        """The triangles through each dyad that are made of `chosen` dyads only."""
        if chosen.all():
            return self.triangles
        found, part = np.zeros(len(chosen)), Graph.from_keys(self.network.vertices, self.dyads.key[chosen])
        found[chosen] = subgraphs.triangle_sums(part)
        return found

    @cached_property
    def interaction_triangles_at(self) -> np.ndarray:
        """For each dyad, the triples of edges that make a triangle with one given edge of it."""
        return self.triangle_sums(self.dyads.frequency)

    @property
    def interaction_triangles(self) -> float:
        """The triples of edges that make a triangle. A pair that interacts twice is in twice as many."""
        return float(self.dyads.frequency @ self.interaction_triangles_at / 3)

    def totals(self) -> dict[str, float]:
        """The counts and the means of counts."""
        vertices, total_degree = int(self.counted_vertices.sum()), int(self.network.degrees.sum())
        rows = self.network.size if isinstance(self.network, Interactions) else self.network.rows
        found: dict[str, float] = {"vertices": vertices, self.noun: rows}
        if self.has_ties:
            found["ties"] = len(self.ties.key)
        if self.has_triangles:
            found["triangles"] = int(self.triangles.sum()) // 3
        found["total_degree"] = total_degree
        found["mean_degree"] = total_degree / vertices if vertices else np.nan
        if not self.pairwise:
            found["mean_size"] = total_degree / rows if rows else np.nan
        return found

    def degrees_by(self, measure: str) -> np.ndarray:
        """Each vertex's `degree`, `neighbours`, or `memberships`: the interactions that it is in."""
        if measure == "memberships":
            return np.bincount(self.members.key, self.members.frequency, self.size).astype(np.int64)
        return self.graph.degrees if measure == "neighbours" else self.network.degrees

    def shares(self, measure: str) -> dict[str, float]:
        """The share of the vertices in each class of a measure."""
        counts = np.bincount(degree_class(self.degrees_by(measure)[self.counted_vertices]))
        return {class_name(measure, rank): count / counts.sum() for rank, count in enumerate(counts)}


def max_triangles(ties: float) -> float:
    """An upper bound on the triangles of a graph with so many ties: those of a complete one."""
    return (2 * ties) ** 1.5 / 6


def degree_class(degrees: np.ndarray) -> np.ndarray:
    """Degrees fall in the classes 0, 1, 2-3, 4-7 and so on."""
    return np.frexp(degrees)[1].astype(np.int64)


def class_name(measure: str, rank: int) -> str:
    """The label of a class of `degree_class`, such as "degree 4-7"."""
    return f"{measure} {rank}" if rank < 2 else f"{measure} {2 ** (rank - 1)}-{2**rank - 1}"


def attribute_values(attributes: pl.DataFrame, skip: Collection[str], of: str = "") -> dict[str, np.ndarray]:
    """Numbers to average, with NaN where one is missing. Text gives an indicator for each of its values."""
    found = {}
    for column in attributes:
        if column.name in skip:
            continue
        if column.dtype.is_numeric():
            found[f"{of}mean({column.name})"] = column
        elif column.dtype == pl.Boolean:
            found[f"{of}share({column.name})"] = column
        elif column.dtype == pl.String and column.n_unique() <= min(MAX_LEVELS, len(column) - 1):
            values = column.drop_nulls().unique().sort()
            found |= {f"{of}share({column.name}={value})": column == value for value in values}
    return {name: column.cast(pl.Float64).to_numpy() for name, column in found.items()}


def plain_mean(values: np.ndarray, weights: np.ndarray) -> float:
    """The weighted mean of the values that are not missing."""
    known = np.isfinite(values) & (weights > 0)
    return float(np.average(values[known], weights=weights[known])) if known.any() else np.nan
