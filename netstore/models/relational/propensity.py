"""Interaction propensity processes (sections 9.4, 9.5, 10.3 and 10.4)."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl

from netstore.core.results import counted, format_number
from netstore.models.interactions import RelationalFit, require_rows
from netstore.models.relational.encoding import LabelEncoder
from netstore.models.relational.shares import check_entries, count_tables, share_fit
from netstore.models.relational.tables import TableModel, Tables, checked_table, label_of
from netstore.networks import Interactions, Vertices
from netstore.stats.ties import tie_numbers

BLIP_NOTE = "A vertex that is in only one interaction counts as a blip: 0, -1 and so on."


@dataclass(frozen=True)
class Propensity(TableModel):
    """Edges, hyperedges or paths drawn independently from a table of their probabilities.

    Every edge-exchangeable model is a mixture of these (Theorem 9.2). `log_prob`, `score` and a `past` match
    a network's vertices to the labels by name, and take the rest as blips.

    Args:
        table: The probability of each interaction. A key is a tuple of labels, or text such as "1,2,3". The
            labels 0, -1, -2 and so on are blips: each becomes a vertex that is never seen again, and equal
            ones within an interaction are one vertex. Other labels, and any in double quotes, are names.
        kind: "edge", "hyperedge" or "path". For this and `directed`, see `Hollywood`.

    Examples:
        >>> Propensity({"hub,0": 1.0}).simulate(2, seed=1).to_frame().rows()
        [('hub', '0'), ('hub', '-1')]
    """

    name: ClassVar[str] = "propensity"
    two_mode_version: ClassVar[str | None] = name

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

    @classmethod
    def estimate(cls, network: Interactions, *, level: float = 0.95) -> RelationalFit:
        """Each distinct interaction's share, where a vertex that is in only one interaction is a blip."""
        tables = count_tables(network, "table", table_entries(network))
        entries, counts, _ = tables["table"]
        unlisted = format_number(np.count_nonzero(counts == 1) / counts.sum())
        return share_fit(
            cls(tables["table"].shares, network.kind, network.directed),
            network,
            tables,
            level,
            implications=(f"The next interaction is not in the table with probability {unlisted} (Turing).",),
            notes=(BLIP_NOTE, f"The table lists {counted(len(entries), network.kind)}, and allows no other."),
        )

    @staticmethod
    def resolve(rows: Iterable[Sequence[Any]]) -> Interactions:
        """Give each blip in some rows of labels a name of its own, as in eq. 9.8.

        Examples:
            >>> Propensity.resolve([(1, 0), (0, -1)]).to_frame().rows()
            [('1', '0'), ('-1', '-2')]
        """
        entries, encoder = Tables.of([[(row, 1.0) for row in rows]]), LabelEncoder(None)
        encoder.use_names(entries.names)
        members = encoder.number(entries.codes)
        vertices = encoder.named(Vertices.numbered(encoder.count))
        return Interactions(vertices, members, entries.offsets, kind=entries.sizes.kind(None), ordered=True)


def _with_blips(network: Interactions) -> Interactions:
    """The rows with each vertex that is in no other made a blip. Blips are numbered after the last vertex."""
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


def table_entries(network: Interactions) -> pl.Series:
    """Each row as the key of a propensity table."""
    require_rows(network)
    coded, names = _with_blips(network), network.vertices.names
    _, first_rows, numbers = np.unique(tie_numbers(coded), return_index=True, return_inverse=True)
    check_entries(len(first_rows), "propensity", "smoothed-propensity")
    firsts = coded.take(first_rows, time=None)
    used, places = np.unique(firsts.members, return_inverse=True)
    named = used < len(names)
    labels = [*map(label_of, names.gather(used[named])), *map(str, len(names) - used[~named])]
    members = [labels[place] for place in places.tolist()]
    entries = [",".join(members[start:stop]) for start, stop in pairwise(firsts.offsets.tolist())]
    return pl.Series(entries).gather(numbers)
