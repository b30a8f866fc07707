"""The rows of any kind of network in one ragged layout, without the vertex table."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from netstore.networks import Graph, History, Interactions, Network, Vertices, columns
from netstore.numerics import ragged

#: Shared, because a random walk makes a `Rows` at each vertex.
_NO_COLUMNS = pl.DataFrame()


@dataclass(frozen=True)
class Rows:
    """Row `i` has the vertex numbers `members[offsets[i]:offsets[i + 1]]`. A tie has two members.

    `own` holds whichever of the columns `time`, `count`, `start` and `end` the network has.
    """

    members: np.ndarray
    offsets: np.ndarray
    own: pl.DataFrame = field(default_factory=lambda: _NO_COLUMNS)
    attributes: pl.DataFrame = field(default_factory=lambda: _NO_COLUMNS)
    member_attributes: pl.DataFrame = field(default_factory=lambda: _NO_COLUMNS)

    @classmethod
    def of(cls, network: Network) -> Rows:
        """Every row of a network."""
        if isinstance(network, Interactions):
            own = pl.DataFrame([column for column in (network.time, network.count) if column is not None])
            return cls(network.members, network.offsets, own, network.attributes, network.member_attributes)
        own = pl.DataFrame(network.spell_times)
        return cls(*ragged.paired(network.source, network.target), own, network.attributes)

    def to_network(self, kind: str, vertices: Vertices, **fields: Any) -> Any:
        """The inverse of `of`: a network of some kind, with any further fields of its class."""
        fields = {**self.own.to_dict(), "attributes": self.attributes, **fields}
        if kind in ("graph", "history"):
            build = Graph if kind == "graph" else History
            return build(vertices, self.members[::2], self.members[1::2], **fields)
        fields |= {"kind": kind, "member_attributes": self.member_attributes}
        return Interactions(vertices, self.members, self.offsets, **fields)

    @classmethod
    def concat(cls, parts: Sequence[Rows]) -> Rows:
        """Join rows that use one numbering of the vertices, end to end."""
        offsets, row = np.zeros(1 + sum(map(len, parts)), np.int64), 0
        for part in parts:
            np.add(part.offsets, offsets[row], out=offsets[row : row + len(part.offsets)])
            row += len(part)
        return cls(
            np.concatenate([part.members for part in parts], dtype=np.int32),
            offsets,
            _stacked(part.own for part in parts),
            _stacked(part.attributes for part in parts),
            _stacked(part.member_attributes for part in parts),
        )

    @property
    def sizes(self) -> np.ndarray:
        """The number of members in each row."""
        return np.diff(self.offsets)

    @property
    def weights(self) -> np.ndarray:
        """The number of interactions that each row stands for."""
        return self.own["count"].to_numpy() if "count" in self.own else np.ones(len(self), np.int64)

    @property
    def member_rows(self) -> np.ndarray:
        """The row of each entry of `members`."""
        return np.repeat(np.arange(len(self)), self.sizes)

    @property
    def source(self) -> np.ndarray:
        return self.members[self.offsets[:-1]]

    @property
    def target(self) -> np.ndarray:
        return self.members[self.offsets[1:] - 1]

    def memberships(self) -> tuple[np.ndarray, np.ndarray]:
        """Each distinct pair of a row and one of its members, in order of row."""
        return ragged.key_pairs(ragged.distinct(ragged.pair_keys(self.member_rows, self.members, True)))

    def neighbours(self, vertices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each distinct pair of one of these vertices and a member of one of its rows, itself included."""
        at = np.isin(self.members, vertices, kind="table")
        positions, offsets = ragged.spans(self.offsets, self.member_rows[at])
        keys = ragged.pair_keys(np.repeat(self.members[at], np.diff(offsets)), self.members[positions], True)
        return ragged.key_pairs(ragged.distinct(keys))

    def take(self, rows: np.ndarray) -> Rows:
        """The rows with these numbers, in the order given."""
        positions, offsets = ragged.spans(self.offsets, rows)
        return Rows(
            self.members[positions],
            offsets,
            columns.take(self.own, rows),
            columns.take(self.attributes, rows),
            columns.take(self.member_attributes, positions),
        )

    def renumbered(self, vertices: np.ndarray) -> Rows:
        """The rows with each member replaced by its place among distinct vertices that include them all."""
        order = np.argsort(vertices)
        return replace(self, members=order[np.searchsorted(vertices[order], self.members)])

    def __len__(self) -> int:
        return len(self.offsets) - 1


def _stacked(frames: Iterable[pl.DataFrame]) -> pl.DataFrame:
    filled = [frame for frame in frames if frame.width]
    return pl.concat(filled, how="vertical_relaxed") if filled else pl.DataFrame()
