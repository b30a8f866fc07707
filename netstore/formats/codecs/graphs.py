"""From the vertices and edges of a graph file or object to a network."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
import polars as pl

from netstore.core.errors import InputError
from netstore.formats.account import note_reading
from netstore.formats.documents import frame_of, text_of
from netstore.formats.options import KEEP, Options, Question, find_column
from netstore.formats.tables import cells
from netstore.formats.tables.building import timed
from netstore.formats.tables.table import Table
from netstore.formats.tables.times import read_times
from netstore.networks import History, Interactions, Network, Vertices, columns, ties
from netstore.networks.vertices import MODE

T = TypeVar("T")
Record = Mapping[Any, Any]
#: The ids of an edge's source and target, its attributes, and whether it is directed.
Edge = tuple[Any, Any, Record, bool]

#: What two modes are called where the format only numbers them.
SIDES = ("left", "right")


def require_pairs(network: Network, holder: str) -> None:
    """Refuse to put hyperedges or paths where only pairs fit."""
    if network.kind in ("hyperedge", "path"):
        raise InputError(
            f"{holder} holds pairs, so it cannot hold these {network.kind}s whole, as HIF and CSV do. "
            "Name the projection: `project` (netstore.project) or `threshold` (netstore.threshold)."
        )


def chosen(graphs: Sequence[tuple[str, T]], name: str, options: Options) -> T:
    """The one graph in a file, or the one that the user chose by its title or its number from 1."""
    for number, (title, graph) in enumerate(graphs, 1):
        if options.network in (title, str(number), number) or (len(graphs) == 1 and options.network is None):
            return graph
    titles = "".join(f"\n  {number}. {title!r}" for number, (title, _) in enumerate(graphs[:30], 1))
    answers = ({"network": str(number)} for number in range(1, min(len(graphs), 3) + 1))
    raise Question(f"{name} holds {len(graphs)} networks, and one must be chosen.", *answers, shown=titles)


def names_of(ids: Iterable[Any]) -> pl.Series:
    """Any ids as names."""
    ids = ids if isinstance(ids, list) else list(ids)
    types = set(map(type, ids))
    if types == {int}:
        with suppress(OverflowError, TypeError):
            return pl.Series("vertex", ids, pl.Int64).cast(pl.String)
    texts = ids if types == {str} else [None if id_ is None else text_of(id_) for id_ in ids]
    return pl.Series("vertex", texts, pl.String)


def labelled(edges: Interactions, *labels: str) -> Interactions:
    """Edges whose vertices are named by the first of these attributes that tells them all apart."""
    attributes = edges.vertices.attributes
    for label in labels:
        if label in attributes.columns and not attributes[label].dtype.is_nested():
            names = names_of(attributes[label])
            if names.is_unique().all() and (names != "").fill_null(False).all():
                return replace(edges, vertices=Vertices.unchecked(names, columns.without(attributes, label)))
    return edges


def edges_of(nodes: Mapping[Any, Record], edges: Sequence[tuple], directed: bool) -> Interactions:
    """Edges from their two ends and their attributes. An undeclared end is a vertex without attributes."""
    ends = [end for edge in edges for end in edge[:2]]
    nodes = {**nodes, **{end: {} for end in ends if end not in nodes}}
    number = {node: index for index, node in enumerate(nodes)}
    members = np.array([number[end] for end in ends], np.int32)
    vertices = Vertices(names_of(nodes), frame_of(list(nodes.values())))
    offsets, attributes = np.arange(0, len(members) + 1, 2), frame_of([edge[2] for edge in edges])
    return Interactions(vertices, members, offsets, directed=directed, attributes=attributes)


def mixed_edges(nodes: Mapping[Any, Record], edges: Sequence[Edge], directed: bool) -> Interactions:
    """Edges that each say whether they are directed. Among directed ones, an undirected one is a pair.

    `directed` matters only if there are no edges.
    """
    directed = any(arrow for _, _, _, arrow in edges) if edges else directed
    back = [(b, a, record) for a, b, record, arrow in edges if directed and not arrow and a != b]
    return edges_of(nodes, [*edges, *back], directed)


def second_mode(network: Network) -> list[bool] | None:
    """Whether each vertex is of the second mode, as NetworkX and igraph mark it. None for one mode."""
    if network.modes is None:
        return None
    second = SIDES[1] if SIDES[1] in network.modes else list(network.modes)[1]
    return network.vertices.attributes[MODE].eq_missing(second).to_list()


def _with_modes(edges: Interactions, options: Options) -> Interactions:
    """Take the modes from NetworkX's `bipartite` or igraph's `type`, if every edge runs between them."""
    vertices = edges.vertices
    for marker in vertices.attributes if options.two_mode is not False else ():
        if marker.name in ("bipartite", "type") and not marker.dtype.is_nested():
            values = marker.to_list()
            second = np.array([value == 1 for value in values])
            if set(values) == {0, 1} and (second[edges.source] != second[edges.target]).all():
                modes = [] if vertices.modes else [pl.Series(MODE, SIDES).gather(second.astype(int))]
                attributes = columns.beside(modes, columns.without(vertices.attributes, marker.name))
                return replace(edges, vertices=Vertices.unchecked(vertices.names, attributes))
    if options.two_mode and not vertices.modes:
        if not edges.degrees.all():
            raise InputError("`two_mode` cannot tell the mode of a vertex that has no edges.")
        is_target = np.tile([0, 1], edges.rows)
        vertices, members = vertices.in_two_modes(edges.members, is_target, ("source", "target"))
        return replace(edges, vertices=vertices, members=members)
    return edges


def graph_or_log(
    edges: Interactions, name: str, options: Options, multiple: bool = False, unread: Iterable[str] = ()
) -> Network:
    """A graph if the edges are simple, a history if they are spells or waves, and otherwise interactions.

    `multiple` says that the source allows a pair many edges, even if none has more than one. `unread` names
    what the source holds and the network will not.
    """
    edges, present = _with_modes(edges, options), set(edges.attributes.columns)
    network: Network
    if multiple and options.kind in (None, "history") and ({"start", "end"} <= present or "wave" in present):
        network = _history(edges, name, options)
    elif options.kind == "graph":
        network = edges
    else:
        may_be_graph = not (options.kind or options.columns or options.time_unit or multiple)
        network = (may_be_graph and ties.graph_if_simple(edges)) or with_roles(edges, name, options)
    note_reading(network, unread=dict(Counter(unread)))
    return network


def _history(edges: Interactions, name: str, options: Options) -> History:
    """The history of edges that have the attributes `start` and `end`, or else `wave`."""
    table = Table.of(edges.attributes, name)
    names = ["start", "end"] if "start" in edges.attributes else ["wave"]
    times = [read_times(edges.attributes[column], table, options, "end") for column in names]
    edges = replace(edges, attributes=columns.without(edges.attributes, *names))
    if names == ["wave"]:
        return ties.from_waves(edges, times[0])
    blank = (times[0] if times[0].count() else times[1]).clear(len(table))
    start, end = (column if column.count() else blank for column in times)
    table.refuse(
        end <= start, end, "ends at {}, no later than it starts, as only a log can.", {"kind": "edge"}
    )
    return ties.from_spells(edges, start, end)


def with_roles(network: Interactions, name: str, options: Options) -> Interactions:
    """Take the time and count from the attributes that `columns` names, or that are plainly those."""
    wanted, table = dict(options.by_header), Table.of(network.attributes, name)
    if options.in_order or not all(role in ("time", "count") or role[0] == KEEP for role in wanted):
        raise InputError(f"For {name}, `columns` can only name attributes, as in time=date,count=weight.")
    found, used, present = {}, [], network.attributes.columns
    times = ("time", "timestamp", *(("start", "wave") if options.kind == "edge" else ()))
    for role, read, usual in (("time", read_times, times), ("count", cells.counts, ("count",))):
        if role in wanted:
            index = find_column(present, wanted[role])
            if index is None:
                raise InputError(f"{name} has no attribute {wanted[role]!r}. It has: {', '.join(present)}.")
            found[role] = read(table.column(index), table, options)
            used.append(present[index])
        for label in usual:
            if role not in found and label in present and label not in wanted.values():
                with suppress(InputError):  # What is not plainly a time or a count stays an attribute.
                    found[role] = read(network.attributes[label], table, options)
                    used.append(label)
    if not used:
        return network
    rest = replace(network, attributes=columns.without(network.attributes, *used))
    return timed(rest, found.get("time"), found.get("count"))
