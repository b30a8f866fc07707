"""Interaction propensity processes (sections 9.4, 9.5, 10.3 and 10.4)."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl

from netstore.core.errors import InputError
from netstore.core.results import counted, format_number
from netstore.models.contract import Fit
from netstore.models.interactions import RelationalModel
from netstore.models.relational.roster import Roster
from netstore.models.relational.shares import share_estimates, share_log_likelihood
from netstore.models.relational.tables import Tables, TableStream, checked_table, label_of
from netstore.networks import Interactions, Vertices
from netstore.stats.ties import tie_keys

#: The most distinct interactions that a fitted table may hold.
MAX_ENTRIES = 200_000


@dataclass(frozen=True)
class Propensity(RelationalModel):
    """Edges, hyperedges or paths drawn independently from a `table` of their probabilities.

    A key is a tuple of labels, or text such as "1,2,3". The labels 0, -1, -2 and so on are blips: each
    becomes a vertex that is never seen again, and equal ones within an interaction are one vertex. Other
    labels are the names of vertices, and so is any in double quotes. Every edge-exchangeable law is a
    mixture of these (Theorem 9.2).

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

    @classmethod
    def estimate(cls, network: Interactions, *, level: float = 0.95) -> Fit:
        """Each distinct interaction's share, where a vertex that is in only one interaction is a blip."""
        if not network.rows:
            raise InputError("The network has no interactions, so there is nothing to fit.")
        entries, counts = _distinct_entries(network)
        total, once = counts.sum(), np.count_nonzero(counts == 1)
        return Fit(
            name=cls.name,
            unit=cls.unit,
            size=network.size,
            method="maximum likelihood",
            parameters=share_estimates((f"table[{entry}]" for entry in entries), counts, level),
            log_likelihood=share_log_likelihood(counts),
            level=level,
            notes=(
                "A vertex that is in only one interaction counts as a blip: 0, -1 and so on.",
                f"The table lists {counted(len(entries), network.kind)}, and allows no other. The chance of "
                f"another is about the share that came only once: {format_number(once / total)}.",
            ),
            model=cls(
                dict(zip(entries, (counts / total).tolist(), strict=True)), network.kind, network.directed
            ),
        )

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


def _with_blips(network: Interactions) -> Interactions:
    """The rows with their own vertices made alike: a row's first blip is numbered after the last vertex."""
    members, offsets, known = network.members, network.offsets, len(network.vertices)
    places = np.arange(len(members), dtype=np.int32)
    first, last = np.full(known, len(members), np.int32), np.zeros(known, np.int32)
    np.minimum.at(first, members, places)
    np.maximum.at(last, members, places)
    seen = np.flatnonzero(network.degrees)
    seen = seen[np.argsort(first[seen])]
    rows = np.searchsorted(offsets, first[seen], "right") - 1
    alone = (last[seen] < offsets[rows + 1]) & (network.weights[rows] == 1)
    blips, rows = seen[alone], rows[alone]
    within_row = np.arange(len(blips)) - np.searchsorted(rows, rows)
    numbers = np.arange(known, dtype=np.int32)
    numbers[blips] = known + within_row
    return replace(
        network,
        vertices=network.vertices.grown(known + within_row.max(initial=0) + 1),
        members=numbers[members],
    )


def _distinct_entries(network: Interactions) -> tuple[list[str], np.ndarray]:
    """Each distinct interaction as text, and how often it came, the commonest first."""
    coded, names = _with_blips(network), network.vertices.names
    rows = pl.DataFrame({"key": tie_keys(coded), "count": network.weights}).with_row_index("row")
    if (distinct := rows["key"].n_unique()) > MAX_ENTRIES:
        raise InputError(
            f"A propensity table for these data would list {distinct:,} interactions, and the limit is "
            f"{MAX_ENTRIES:,}. Fit markov or components, which share what they learn among interactions."
        )
    table = rows.group_by("key").agg(pl.min("row"), pl.sum("count"))
    table = table.sort("count", "row", descending=[True, False])
    firsts = coded.take(table["row"].to_numpy(), time=None)
    used, places = np.unique(firsts.members, return_inverse=True)
    named = used < len(names)
    labels = [*map(label_of, names.gather(used[named])), *map(str, len(names) - used[~named])]
    members = [labels[place] for place in places.tolist()]
    entries = [",".join(members[start:stop]) for start, stop in pairwise(firsts.offsets.tolist())]
    return entries, table["count"].to_numpy()
