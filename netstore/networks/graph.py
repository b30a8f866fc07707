"""A simple graph on a fixed vertex set, and what it shares with a history."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import polars as pl

from netstore.core.errors import InputError
from netstore.core.results import counted
from netstore.networks import columns
from netstore.networks.pairs import PossiblePairs
from netstore.networks.selection import Selectable
from netstore.networks.vertices import Vertices
from netstore.numerics import ragged

if TYPE_CHECKING:
    from scipy.sparse import csr_array


def checked_ends(vertices: Vertices, source: Any, target: Any) -> tuple[np.ndarray, np.ndarray]:
    """The two ends of ties, which must be different vertices of the table."""
    source, target = (columns.vertex_numbers(end, len(vertices)) for end in (source, target))
    if len(source) != len(target):
        raise InputError(f"There are {len(source):,} sources and {len(target):,} targets.")
    loops = source == target
    if loops.any():
        name = vertices.names[int(source[loops.argmax()])]
        raise InputError(f"Vertex {name!r} has a tie to itself, which a simple graph cannot hold.")
    return source, target


@dataclass(frozen=True, eq=False, repr=False)
class Ties(Selectable):
    """Base of `Graph` and `History`, in which each row ties two different vertices."""

    unit: ClassVar[str] = "vertex"

    source: np.ndarray
    target: np.ndarray
    _: KW_ONLY
    directed: bool = False

    @property
    def size(self) -> int:
        """The number of vertices, isolates included."""
        return len(self.vertices)

    @property
    def rows(self) -> int:
        """The number of ties, or in a history of spells."""
        return len(self.source)

    @cached_property
    def degrees(self) -> np.ndarray:
        """Each vertex's number of ties or spells, out plus in."""
        out, into = (np.bincount(end, minlength=self.size) for end in (self.source, self.target))
        return columns.frozen(out + into, np.int64)

    @property
    def spell_times(self) -> list[pl.Series]:
        """A history's columns `start` and `end`. A graph has neither."""
        return []

    def to_frame(self) -> pl.DataFrame:
        """Give the ties or spells as a table.

        Returns:
            One row each: `source` and `target` by name, a spell's `start` and `end`, then the attributes.

        Examples:
            >>> Graph(Vertices.numbered(2), [0], [1]).to_frame().rows()
            [('0', '1')]
        """
        ends = self.vertices.named_ends(self.source, self.target)
        return columns.beside([*ends, *self.spell_times], self.attributes)

    def induced(self, numbers: np.ndarray, **changes: Any) -> Self:
        """The ties or spells within some distinct vertices, which are renumbered in the order given."""
        place = self._places(numbers)
        source, target = place[self.source], place[self.target]
        kept = np.flatnonzero((source >= 0) & (target >= 0))
        renumbered = {"vertices": self.vertices.take(numbers), "source": source[kept], "target": target[kept]}
        changes.setdefault("provenance", self._provenance_of_part(len(numbers) == self.size))
        return replace(self, **self._gather_values(kept) | renumbered | changes)

    def _gather(self, rows: np.ndarray) -> dict[str, Any]:
        return {"source": self.source[rows], "target": self.target[rows], **self._gather_values(rows)}

    def _gather_values(self, rows: np.ndarray) -> dict[str, Any]:
        """The attributes of some rows, and the start and end of their spells."""
        times = {column.name: column.gather(rows) for column in self.spell_times}
        return {"attributes": columns.take(self.attributes, rows), **times}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Graph(Ties):
    """Ties with no loops and no repeats, sorted by source and then target.

    Args:
        vertices: The vertex table, isolates included.
        source, target: The vertex numbers at the two ends of each tie. An undirected tie is held with the
            lower number as its source.
        directed: Whether a tie runs from its source to its target.
        ordered: Whether the vertices are numbered in the order in which they arrived.
        attributes: A row for each tie.
        provenance: Where the graph came from.

    Raises:
        InputError: If a tie is a loop or is repeated.

    Examples:
        >>> Graph(Vertices.numbered(3), [0, 1], [1, 2]).degrees.tolist()
        [1, 2, 1]
    """

    kind: ClassVar[str] = "graph"

    ordered: bool = False

    def __post_init__(self) -> None:
        keys = ragged.pair_keys(*checked_ends(self.vertices, self.source, self.target), self.directed)
        columns.check_height(self.attributes, len(keys), "rows of tie attributes")
        if not (keys[1:] > keys[:-1]).all():
            if self.attributes.width:
                columns.set_fields(self, attributes=self.attributes[ragged.stable_order(keys)])
            keys.sort()
            repeats = keys[1:][keys[1:] == keys[:-1]]
            if len(repeats):
                ends = [self.vertices.names[int(end[0])] for end in ragged.key_pairs(repeats)]
                raise InputError(f"The tie {ends[0]!r}, {ends[1]!r} is repeated; a simple graph has it once.")
        source, target = (columns.frozen(end, np.int32) for end in ragged.key_pairs(keys))
        columns.set_fields(self, source=source, target=target)

    @classmethod
    def from_keys(cls, vertices: Vertices, keys: np.ndarray, **fields: Any) -> Graph:
        """A graph from distinct `ragged.pair_keys`."""
        return cls(vertices, *ragged.key_pairs(keys), **fields)

    @cached_property
    def possible(self) -> PossiblePairs:
        """The pairs that could be ties, which in a two-mode graph are those across the modes."""
        return PossiblePairs.observed(self.vertices, self.source, self.target, self.directed)

    @property
    def pairs(self) -> int:
        """The number of possible ties."""
        return self.possible.count

    @property
    def mutual_count(self) -> int:
        """The number of dyads that are tied both ways."""
        return int(self.has_ties(self.target, self.source).sum()) // 2 if self.directed else 0

    @cached_property
    def keys(self) -> np.ndarray:
        """The ties as sorted `ragged.pair_keys`."""
        return columns.frozen(ragged.pair_keys(self.source, self.target, True), np.int64)

    def has_ties(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        """Whether each of these pairs is a tie.

        Args:
            source, target: The vertex numbers at the two ends of each pair.

        Returns:
            A Boolean for each pair.

        Examples:
            >>> Graph(Vertices.numbered(3), [0], [1]).has_ties(np.array([1, 2]), np.array([0, 0])).tolist()
            [True, False]
        """
        wanted = ragged.pair_keys(source, target, self.directed)
        return np.searchsorted(self.keys, wanted, "right") > np.searchsorted(self.keys, wanted)

    def adjacency(self) -> csr_array:
        """The adjacency matrix, symmetric for an undirected graph.

        Returns:
            A sparse matrix with a row and a column for each vertex.

        Examples:
            >>> Graph(Vertices.numbered(2), [0], [1]).adjacency().nnz
            2
        """
        from scipy.sparse import csr_array

        entries = np.ones(self.rows, np.int32), (self.source, self.target)
        matrix = csr_array(entries, shape=(self.size, self.size))
        return matrix if self.directed else matrix + matrix.T

    def induced(self, numbers: np.ndarray, **changes: Any) -> Self:
        """The ties within some distinct vertices, which are renumbered in the order given."""
        changes.setdefault("ordered", self.ordered and bool((np.diff(numbers) > 0).all()))
        return super().induced(numbers, **changes)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Graph):
            return NotImplemented
        numbers = other.vertices.matching(self.vertices)
        if numbers is None or self.directed != other.directed:
            return False
        aligned = other.induced(numbers)
        same_ties = np.array_equal(self.keys, aligned.keys)
        return same_ties and columns.same_attributes(self.attributes, aligned.attributes)

    def __repr__(self) -> str:
        return f"<Graph: {counted(self.size, 'vertex')}, {counted(self.rows, 'tie')}>"
