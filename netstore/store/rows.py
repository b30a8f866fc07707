"""Rows of any kind of network in one layout, as they pass to and from Neo4j."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from netstore.networks import Graph, Interactions, Network, columns


@dataclass(frozen=True)
class Rows:
    """Members by stored vertex number, laid out as in `Interactions`. A tie has two members.

    `own` holds whichever of `time`, `count`, `start` and `end` the network has.
    """

    members: np.ndarray
    offsets: np.ndarray
    own: pl.DataFrame = field(default_factory=pl.DataFrame)
    attributes: pl.DataFrame = field(default_factory=pl.DataFrame)
    member_attributes: pl.DataFrame = field(default_factory=pl.DataFrame)

    @classmethod
    def of(cls, network: Network) -> Rows:
        if isinstance(network, Interactions):
            own = pl.DataFrame([column for column in (network.time, network.count) if column is not None])
            return cls(network.members, network.offsets, own, network.attributes, network.member_attributes)
        own = pl.DataFrame([] if isinstance(network, Graph) else [network.start, network.end])
        return cls(*columns.paired(network.source, network.target), own, network.attributes)

    @property
    def source(self) -> np.ndarray:
        return self.members[self.offsets[:-1]]

    @property
    def target(self) -> np.ndarray:
        return self.members[self.offsets[1:] - 1]

    def take(self, rows: np.ndarray) -> Rows:
        positions, offsets = columns.spans(self.offsets, rows)
        return Rows(
            self.members[positions],
            offsets,
            columns.take(self.own, rows),
            columns.take(self.attributes, rows),
            columns.take(self.member_attributes, positions),
        )

    def __len__(self) -> int:
        return len(self.offsets) - 1
