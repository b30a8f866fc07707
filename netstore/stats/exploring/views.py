"""What the exploratory statistics share: any network as a log or as counted pairs, and its calendar."""

from dataclasses import dataclass
from datetime import date
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from netstore.core.errors import InputError
from netstore.networks import Graph, History, Interactions, Network, columns, require_network, times
from netstore.networks.conversions import as_edges, bare, project
from netstore.networks.vertices import MODE
from netstore.numerics import ragged
from netstore.scans import Log, Scan
from netstore.stats.modes import in_mode


def as_interactions(network: Network, who: str) -> Interactions:
    """Take a graph's ties as edges, a history's spells as edges at their starts, and a log as it is.

    `who` names the caller in the error that is raised if the network is empty.
    """
    if not require_network(network, who).rows:
        raise InputError(f"{who} needs at least one interaction or tie, and the network has none.")
    if isinstance(network, History):
        fields = {"directed": network.directed, "time": network.start, "attributes": network.attributes}
        return Interactions.from_pairs(network.vertices, network.source, network.target, **fields)
    return as_edges(network) if isinstance(network, Graph) else network


def as_log_or_scan(network: Network | Scan, who: str) -> Log:
    """Return a scan as it is, and any other network as `as_interactions` does."""
    return network if isinstance(network, Scan) else as_interactions(network, who)


def row_noun(network: Network | Scan) -> str:
    """What one row of a network is called."""
    return {"graph": "tie", "history": "spell"}.get(network.kind, "interaction")


def observed_vertices(network: Network | Scan) -> np.ndarray:
    """The numbers of the vertices that appear in a log, or of all those of a graph or history."""
    return np.flatnonzero(network.degrees) if network.unit == Interactions.unit else np.arange(network.size)


def vertex_frame(log: Log, numbers: np.ndarray | pl.Series, **values: Any) -> pl.DataFrame:
    """A table of some vertices' names, then these values, then their modes if the network has two."""
    modes = {"mode": log.vertices.attributes[MODE].gather(numbers)} if log.modes else {}
    return pl.DataFrame({"vertex": log.vertices.names.gather(numbers), **values, **modes})


def in_second_mode(network: Network) -> np.ndarray | None:
    """Whether each vertex is of the second mode, or None if the network has one mode."""
    return None if network.modes is None else in_mode(network, list(network.modes)[1])


def categories(values: pl.Series) -> tuple[pl.Series, np.ndarray]:
    """An attribute's distinct values in order, and each entry's place among them, or -1 if it is missing."""
    if values.dtype.is_nested():
        raise InputError(f"The attribute {values.name!r} holds lists or records, which are not categories.")
    values = values.fill_nan(None) if values.dtype.is_float() else values
    places = values.rank("dense").cast(pl.Int64).fill_null(0).to_numpy() - 1
    return values.drop_nulls().unique().sort(), places


def elapsed_seconds(first: Any, last: Any) -> float | None:
    """The seconds between two times, or None unless they are dates or plainly Unix seconds."""
    if isinstance(first, date):
        return (last - first).total_seconds()
    return last - first if times.is_unix_seconds(first, last) else None


class Pairs(NamedTuple):
    """Distinct pairs of vertices, sorted by source and target, and how many interactions each shares."""

    source: np.ndarray
    target: np.ndarray
    count: np.ndarray  # type: ignore[assignment]

    @classmethod
    def of(cls, log: Interactions, directed: bool = True) -> "Pairs":
        """The pairs of the projection, loops included. Without `directed`, directions are merged."""
        edges = log if log.kind == "edge" else project(bare(log))
        keys = ragged.pair_keys(edges.source, edges.target, directed and log.directed)
        if edges.count is None:
            keys, counts = np.unique(keys, return_counts=True)
        else:
            keys, places = np.unique(keys, return_inverse=True)
            counts = np.bincount(places, edges.weights).astype(np.int64)
        return cls(*ragged.key_pairs(keys), counts)

    def without_loops(self) -> "Pairs":
        """The pairs of two different vertices."""
        proper = self.source != self.target
        return Pairs(*(column[proper] for column in self))


@dataclass(frozen=True)
class Calendar:
    """How to show a network's times: Unix seconds as instants, in a zone, and midnights as dates."""

    unix: bool
    timezone: str = "UTC"

    @classmethod
    def of(cls, network: Network | Scan, timezone: str | None = None) -> "Calendar":
        """The calendar of a network's times, in this zone or else in UTC."""
        zone = times.time_zone(timezone).key if timezone else "UTC"
        return cls(times.is_unix_seconds(*network.time_range), zone)

    def local(self, column: pl.Series) -> pl.Series:
        """Times as instants in the calendar's zone. Numbers of no known unit are left as they are."""
        column = times.as_instants(column, "s") if self.unix else column
        return column.dt.convert_time_zone(self.timezone) if column.dtype == columns.INSTANT else column

    def local_seconds(self, column: pl.Series) -> np.ndarray:
        """Times as seconds from 1970 on the local clock, from which hours and weekdays follow."""
        if (column := self.local(column)).dtype.is_numeric():
            return column.to_numpy()
        return column.dt.replace_time_zone(None).dt.epoch("s").to_numpy()

    def readable(self, column: pl.Series) -> pl.Series:
        """Local times, as dates if all of them are midnights."""
        if (column := self.local(column)).dtype != pl.Datetime:
            return column
        return column.dt.date() if (column.dt.time().to_physical() == 0).all() else column

    def as_text(self, column: pl.Series) -> list[str]:
        """Readable times as text for a sentence, to the minute."""
        column = self.readable(column)
        if isinstance(column.dtype, pl.Datetime):
            return column.dt.to_string("%Y-%m-%d %H:%M").to_list()
        return [f"time {time:.15g}" if column.dtype.is_numeric() else str(time) for time in column]
