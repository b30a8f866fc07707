"""Explicit moves between the values. Each loses something, so each enters the provenance."""

from dataclasses import replace
from datetime import timedelta

import numpy as np
import polars as pl

from netstore.core.errors import InputError
from netstore.core.results import format_number
from netstore.networks import columns
from netstore.networks.graph import Graph
from netstore.networks.history import History
from netstore.networks.interactions import Interactions
from netstore.networks.kinds import require

MAX_PROJECTED_PAIRS = 200_000_000
MAX_WAVES = 1_000_000


def projected_pairs(network: Interactions) -> np.ndarray:
    """How many edges each row becomes under `project`."""
    sizes = network.sizes
    return sizes - 1 if network.kind == "path" or network.directed else sizes * (sizes - 1) // 2


def project(network: Interactions) -> Interactions:
    """Break interactions into edges that keep their row's time, count and attributes.

    A path becomes its hops. A directed hyperedge becomes an edge from its first member to each other one,
    and an undirected hyperedge an edge for each pair of members.
    """
    if require(network, (Interactions,), "A projection").kind == "edge":
        return network
    pairs = projected_pairs(network)
    if (total := int(pairs.sum())) > MAX_PROJECTED_PAIRS:
        raise InputError(f"The projection has {total:,} edges, past the limit of {MAX_PROJECTED_PAIRS:,}.")
    rows = np.repeat(np.arange(network.rows, dtype=np.uint32), pairs)
    return Interactions.from_pairs(
        network.vertices,
        *_ends(network),
        directed=network.directed,
        ordered=network.ordered,
        time=None if network.time is None else network.time.gather(rows),
        count=None if network.count is None else network.count.gather(rows),
        attributes=columns.take(network.attributes, rows),
        provenance=network.provenance.converted("project"),
    )


def _ends(network: Interactions) -> tuple[np.ndarray, np.ndarray]:
    """The source and target of each edge of the projection, row by row."""
    members, starts = network.members, network.offsets[:-1]
    if network.kind == "path" or network.directed:
        later = np.ones(len(members), bool)
        later[starts] = False
        if network.kind == "path":
            return members[:-1][later[1:]], members[later]
        return np.repeat(network.source, network.sizes - 1), members[later]
    row_start = np.repeat(starts, network.sizes)
    earlier = np.arange(len(members)) - row_start
    return members[columns.runs(row_start, earlier)[0]], np.repeat(members, earlier)


def bare(network: Interactions) -> Interactions:
    """The members and counts alone, which cost far less to project."""
    return replace(network, time=None, attributes=pl.DataFrame(), member_attributes=pl.DataFrame())


def _reaching(pairs: Interactions | History, at_least: int, **groups: np.ndarray) -> pl.DataFrame:
    """The `key` of each pair, and its groups, that occurs often enough. It may be listed repeatedly."""
    if at_least < 1:
        raise InputError(f"The threshold is {at_least}; it must be at least 1.")
    table = pl.DataFrame({"key": columns.pair_keys(pairs.source, pairs.target, pairs.directed), **groups})
    ties = pairs.source != pairs.target
    if at_least == 1 and isinstance(pairs, Interactions):
        return table.filter(ties)
    weights = _sightings(pairs) if isinstance(pairs, History) else pairs.weights
    totals = table.with_columns(count=weights).filter(ties).group_by("key", *groups).sum()
    return totals.filter(pl.col("count") >= at_least)


def _sightings(history: History) -> np.ndarray:
    """The number of waves in each spell. Under continuous observation a spell counts once."""
    if history.continuous:
        return np.ones(history.rows, np.int64)
    return history.waves_before(history.end) - history.waves_before(history.start)


def threshold(network: Interactions | History, at_least: int = 1) -> Graph:
    """The simple graph of the pairs that share at least this many interactions or waves, without loops."""
    require(network, (Interactions, History), "A threshold")
    pairs = network if isinstance(network, History) else project(bare(network))
    provenance = pairs.provenance.converted("threshold", at_least=at_least)
    keys = columns.distinct(_reaching(pairs, at_least)["key"].to_numpy())
    return Graph.from_keys(pairs.vertices, keys, directed=pairs.directed, provenance=provenance)


def bin_waves(network: Interactions, width: float | timedelta, at_least: int = 1) -> History:
    """Cut a timed log into bins from its first time. A wave holds the pairs that met in its bin.

    Bins with no interactions are waves too. For instants a number is a width in seconds, and for numeric
    times a duration is taken in seconds.
    """
    edges = project(require(network, (Interactions,), "Binning"))
    if edges.time is None or not edges.rows:
        raise InputError("Binning needs interactions with times, and this network has none.")
    width = width.total_seconds() if isinstance(width, timedelta) else width
    step = round(width * 1e6) if edges.time.dtype == columns.INSTANT else width
    if not step > 0:
        raise InputError(f"The width of a bin is {width}; it must be positive.")
    clock = edges.time.to_physical().to_numpy()
    step = int(step) if clock.dtype.kind == "i" and step == int(step) else step
    waves = int((clock[-1] - clock[0]) // step) + 1
    if waves > MAX_WAVES:
        raise InputError(
            f"Bins of {format_number(width)} make {waves:,} waves, past the limit of {MAX_WAVES:,}."
        )
    times = pl.Series(clock[0] + step * np.arange(waves))
    times = times.cast(columns.INSTANT) if edges.time.dtype == columns.INSTANT else times
    ties = _reaching(edges, at_least, bin=((clock - clock[0]) // step).astype(np.int64))
    return History.from_waves(
        edges.vertices,
        *columns.key_pairs(ties["key"].to_numpy()),
        times.gather(ties["bin"]),
        times=times,
        directed=edges.directed,
        provenance=edges.provenance.converted("bin", width=width, at_least=at_least),
    )


def as_edges(graph: Graph) -> Interactions:
    """A graph's ties as one edge each, in no known order."""
    require(graph, (Graph,), "Taking ties as edges")
    return Interactions.from_pairs(
        graph.vertices,
        graph.source,
        graph.target,
        directed=graph.directed,
        attributes=graph.attributes,
        provenance=graph.provenance.converted("edges"),
    )


def undirected(graph: Graph) -> Graph:
    """The graph with a tie wherever there is one in either direction."""
    if not graph.directed:
        return graph
    keys = columns.distinct(columns.pair_keys(graph.source, graph.target, False))
    source, target = columns.key_pairs(keys)
    provenance = graph.provenance.converted("undirected")
    return replace(
        graph, source=source, target=target, directed=False, attributes=pl.DataFrame(), provenance=provenance
    )
