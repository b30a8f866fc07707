"""Conversions between the kinds of network. Each loses something, so each enters the provenance."""

from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
import polars as pl

from netstore.core.errors import InputError, choose
from netstore.networks import columns, ties, times
from netstore.networks.graph import Graph
from netstore.networks.history import History
from netstore.networks.interactions import Interactions
from netstore.networks.kinds import Network, require
from netstore.networks.vertices import MODE
from netstore.numerics import ragged

N = TypeVar("N", bound=Network)

#: A projection may have this many edges, or `MAX_PROJECTION_GROWTH` for each member if that is more. Pairs
#: grow as the square of a hyperedge's size, so a small file can ask for more memory than any machine has.
MAX_PROJECTED_PAIRS = 20_000_000
MAX_PROJECTION_GROWTH = 10


def projected_pairs(network: Interactions) -> np.ndarray:
    """How many edges each row becomes under `project`."""
    sizes = network.sizes
    return sizes - 1 if network.kind == "path" or network.directed else sizes * (sizes - 1) // 2


def project(network: Interactions) -> Interactions:
    """Break interactions into edges that keep their row's time, count and attributes.

    A path becomes its hops. A directed hyperedge becomes an edge from its first member to each other one,
    and an undirected hyperedge an edge for each pair of members.

    Args:
        network: Hyperedges or paths. Edges are returned as they are.

    Returns:
        The edges, on the same vertex table.

    Raises:
        InputError: If there would be more than 20 million edges, and more than ten for each member.

    Examples:
        >>> project(Interactions.from_lists(["abc"], directed=False))
        <Interactions: 3 edges, 3 vertices>
    """
    if require(network, (Interactions,), "A projection").kind == "edge":
        return network
    pairs = projected_pairs(network)
    limit = max(MAX_PROJECTED_PAIRS, MAX_PROJECTION_GROWTH * len(network.members))
    if (total := int(pairs.sum())) > limit:
        raise InputError(
            f"The projection has {total:,} edges, past the limit of {limit:,}. The largest interaction has "
            f"{network.sizes.max():,} members."
        )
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
    return members[ragged.runs(row_start, earlier)[0]], np.repeat(members, earlier)


def project_mode(network: Interactions | Graph, mode: str) -> Interactions:
    """Project a two-mode network onto one mode: join two of its vertices for each partner that they share.

    Args:
        network: A two-mode log or graph. Its times, counts and row attributes are dropped.
        mode: The name of the mode to keep.

    Returns:
        Undirected edges whose count is the number of shared partners.

    Raises:
        InputError: If the network has one mode, or the projection is past the limit of `project`.

    Examples:
        >>> from netstore import Vertices
        >>> vertices = Vertices(["ann", "bo", "Up"], pl.DataFrame({"vertex_mode": ["user", "user", "film"]}))
        >>> ratings = Interactions.from_pairs(vertices, [0, 1], [2, 2])
        >>> project_mode(ratings, "user").to_frame().rows()
        [('ann', 'bo', 1)]
    """
    require(network, (Interactions, Graph), "Projecting onto a mode")
    edges = as_edges(network) if isinstance(network, Graph) else project(bare(network))
    if edges.modes is None:
        raise InputError("Projecting onto a mode needs a two-mode network. Read it with `two_mode=True`.")
    choose(edges.modes, mode, "mode")
    kept = (edges.vertices.attributes[MODE] == mode).fill_null(False).to_numpy()
    forward = kept[edges.source]
    ends = np.where(forward, edges.target, edges.source), np.where(forward, edges.source, edges.target)
    keys = ragged.pair_keys(*ends, directed=True)[forward != kept[edges.target]]
    partner, member = ragged.key_pairs(ragged.distinct(keys))
    vertices = edges.vertices.take(np.flatnonzero(kept))
    vertices = replace(vertices, attributes=columns.without(vertices.attributes, MODE))
    offsets = ragged.offsets_of(np.unique(partner, return_counts=True)[1])
    groups = Interactions(vertices, (np.cumsum(kept) - 1)[member], offsets, kind="hyperedge", directed=False)
    provenance = network.provenance.converted("project", onto=mode)
    return replace(counted_pairs(project(groups)), provenance=provenance)


def with_time_unit(network: N, unit: str, timezone: str | None = None) -> N:
    """Turn a network's numeric times into instants. Nothing is lost, so the provenance is unchanged.

    Args:
        network: A log or a history. If its times are instants already, it is returned as it is.
        unit: "s", "ms", "us" or "ns" since 1970 in UTC, "excel" for a spreadsheet's days, or "yyyymmdd".
        timezone: The zone of a spreadsheet's days and of YYYYMMDD. The default is UTC.

    Returns:
        The same network, with instants for times.

    Raises:
        InputError: If the network has no times, or one of them is no date in that unit.

    Examples:
        >>> print(with_time_unit(Interactions.from_lists(["ab"], time=[45301.5]), "excel").time[0])
        2024-01-10 12:00:00+00:00
    """
    names = ("start", "end", "times") if isinstance(network, History) else ("time",)
    if getattr(network, names[0], None) is None:
        raise InputError("`time_unit` needs a network with times, and this one has none.")
    changes: dict[str, Any] = {}
    for name in names:
        if (column := getattr(network, name)).dtype == columns.INSTANT:
            return network
        changes[name] = times.as_instants(column, unit)
        if timezone and unit in times.LOCAL_UNITS:
            zone = times.time_zone(timezone).key
            changes[name] = changes[name].dt.replace_time_zone(zone, ambiguous="earliest")
    return replace(network, **changes)


def bare(network: Interactions) -> Interactions:
    """A log without its times and attributes, which costs far less to project."""
    return replace(network, time=None, attributes=pl.DataFrame(), member_attributes=pl.DataFrame())


def counted_pairs(edges: Interactions) -> Interactions:
    """One row for each distinct pair of some edges, with its count. Times and attributes are dropped."""
    keys = ragged.pair_keys(edges.source, edges.target, edges.directed)
    rows = pl.LazyFrame({"key": keys, "count": edges.weights})
    pairs = rows.group_by("key").sum().sort("key").collect(engine="streaming")
    ends = ragged.key_pairs(pairs["key"].to_numpy())
    return Interactions.from_pairs(edges.vertices, *ends, directed=edges.directed, count=pairs["count"])


def _frequent_pairs(pairs: Interactions | History, at_least: int, **groups: np.ndarray) -> pl.DataFrame:
    """The `key` and `groups` of each pair that occurs often enough within a group. Rows may repeat."""
    if at_least < 1:
        raise InputError(f"The threshold is {at_least}; it must be at least 1.")
    table = pl.DataFrame({"key": ragged.pair_keys(pairs.source, pairs.target, pairs.directed), **groups})
    not_loop = pairs.source != pairs.target
    if at_least == 1 and isinstance(pairs, Interactions):
        return table.filter(not_loop)
    weights = _waves_in_spells(pairs) if isinstance(pairs, History) else pairs.weights
    totals = table.with_columns(count=weights).filter(not_loop).group_by("key", *groups).sum()
    return totals.filter(pl.col("count") >= at_least)


def _waves_in_spells(history: History) -> np.ndarray:
    """The number of waves in each spell. Under continuous observation a spell counts once."""
    if history.continuous:
        return np.ones(history.rows, np.int64)
    return history.waves_before(history.end) - history.waves_before(history.start)


def threshold(network: Interactions | History, at_least: int = 1) -> Graph:
    """Keep the simple graph of the pairs that share at least this many interactions or waves, without loops.

    Args:
        network: A log, whose hyperedges and paths are projected first, or a history.
        at_least: The fewest interactions, or waves, that make a tie. A continuous history counts spells.

    Returns:
        The graph, on the same vertex table.

    Raises:
        InputError: If `at_least` is below 1.

    Examples:
        >>> threshold(Interactions.from_lists(["ab", "ab", "bc"]), 2).to_frame().rows()
        [('a', 'b')]
    """
    require(network, (Interactions, History), "A threshold")
    pairs = network if isinstance(network, History) else project(bare(network))
    provenance = pairs.provenance.converted("threshold", at_least=at_least)
    keys = ragged.distinct(_frequent_pairs(pairs, at_least)["key"].to_numpy())
    return Graph.from_keys(pairs.vertices, keys, directed=pairs.directed, provenance=provenance)


def bin_waves(
    network: Interactions,
    width: times.Span,
    at_least: int = 1,
    *,
    timezone: str | None = None,
    aligned: bool = True,
) -> History:
    """Cut a timed log into bins. Each bin, empty or not, is a wave of the pairs that met in it.

    Args:
        network: A log with times.
        width: A duration such as "1d" or "1mo", or a number in the units of the times (seconds for instants).
        at_least: The fewest interactions in a bin that make a tie.
        timezone: The zone whose calendar the bins follow. The default is UTC.
        aligned: Whether bins of dates start on calendar boundaries. Otherwise they start at the first time.

    Returns:
        A history with a wave at the start of each bin.

    Raises:
        InputError: If there are no times, their unit is in doubt, or there would be over a million waves.

    Examples:
        >>> log = Interactions.from_lists(["ab", "ab", "bc"], time=[0, 5, 25])
        >>> [wave.rows for wave in bin_waves(log, 10).waves()]
        [1, 0, 1]
    """
    edges = project(require(network, (Interactions,), "Binning"))
    if edges.time is None or not edges.rows:
        raise InputError("Binning needs interactions with times, and this network has none.")
    starts, bins = times.periods(edges.time, width, timezone, aligned)
    width = times.span_in(width, *edges.time_range)
    pairs = _frequent_pairs(edges, at_least, bin=bins.astype(np.int32))
    keys, steps = pairs["key"].to_numpy(), pairs["bin"].to_numpy()
    provenance = edges.provenance.converted("bin", width=width, at_least=at_least)
    return History.from_steps(
        edges.vertices, keys, steps, starts, directed=edges.directed, provenance=provenance
    )


def as_edges(graph: Graph) -> Interactions:
    """Take a graph's ties as one edge each, in no known order.

    Args:
        graph: A simple graph. Its tie attributes are kept.

    Returns:
        The edges, on the graph's vertex table.

    Raises:
        InputError: If it is not a graph.

    Examples:
        >>> as_edges(threshold(Interactions.from_lists(["ab", "ab"])))
        <Interactions: 1 edge, 2 vertices>
    """
    require(graph, (Graph,), "Taking ties as edges")
    return ties.to_edges(graph, provenance=graph.provenance.converted("edges"))


def undirected(graph: Graph) -> Graph:
    """The graph with a tie wherever there is one in either direction."""
    if not graph.directed:
        return graph
    keys = ragged.distinct(ragged.pair_keys(graph.source, graph.target, False))
    provenance = graph.provenance.converted("undirected")
    return Graph.from_keys(graph.vertices, keys, ordered=graph.ordered, provenance=provenance)
