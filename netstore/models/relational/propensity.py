"""Interaction propensity processes (sections 9.4, 9.5, 10.3 and 10.4)."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from netstore.models.contract import RelationalModel
from netstore.models.relational.roster import Roster
from netstore.models.relational.tables import Tables, TableStream, checked_table
from netstore.networks import Interactions, Vertices


@dataclass(frozen=True)
class Propensity(RelationalModel):
    """Edges, hyperedges or paths drawn independently from a `table` of their probabilities.

    A key is a tuple of labels, or text such as "1,2,3". The labels 0, -1, -2 and so on are blips: each
    becomes a vertex that is never seen again, and equal ones within an interaction are one vertex. Other
    labels are the names of vertices. Every edge-exchangeable law is a mixture of these (Theorem 9.2).

    `log_prob` and `score` match a network's vertices to the labels by name, and take the rest as blips.

    >>> Propensity({"hub,0": 1.0}).simulate(2, seed=1).to_frame().rows()
    [('hub', '0'), ('hub', '-1')]
    """

    name: ClassVar[str] = "propensity"

    table: Mapping[Any, float]
    kind: str | None = None
    directed: bool | None = None

    def __post_init__(self) -> None:
        vars(self)["table"] = checked_table(self.table, "The propensity table")
        self.propensities.sizes.kind(self.kind)

    @classmethod
    def example(cls) -> Self:
        return cls({"1,2": 0.3, "2,1": 0.2, "2,3": 0.2, "1,0": 0.2, "0,-1": 0.1})

    @cached_property
    def propensities(self) -> Tables:
        return Tables.of([self.table.items()])

    def arrivals(self, rng: np.random.Generator, past: Interactions | None = None) -> TableStream:
        return TableStream(self, rng, past)

    def log_prob(self, network: Interactions) -> float:
        return self.propensities.log_prob(network, np.zeros(network.rows, np.int64))

    def score(self, network: Interactions, first: int) -> np.ndarray:
        return self.propensities.score(network, first, np.zeros(network.rows, np.int64))

    @staticmethod
    def resolve(rows: Iterable[Sequence[Any]]) -> Interactions:
        """Rows of labels with each blip given a name of its own, as in eq. 9.8.

        >>> Propensity.resolve([(1, 0), (0, -1)]).to_frame().rows()
        [('1', '0'), ('-1', '-2')]
        """
        entries, roster = Tables.of([[(row, 1.0) for row in rows]]), Roster(None)
        roster.cast(entries.cast)
        members = roster.number(entries.codes)
        vertices = roster.named(Vertices.numbered(roster.count))
        return Interactions(vertices, members, entries.offsets, kind=entries.sizes.kind(None), ordered=True)
