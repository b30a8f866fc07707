"""From the vertices and edges of a graph file or object to a network."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
import polars as pl

from netstore.core.errors import InputError
from netstore.formats.documents import frame_of, text_of
from netstore.formats.options import KEEP, Options, Question, find_column
from netstore.formats.tables import cells
from netstore.formats.tables.building import timed
from netstore.formats.tables.table import Table
from netstore.formats.tables.times import read_times
from netstore.networks import Graph, History, Interactions, Network, Provenance, Vertices, columns, ties
from netstore.networks.vertices import MODE

T = TypeVar("T")
Record = Mapping[Any, Any]
Edge = tuple[Any, Any, Record]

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


def _without(frame: pl.DataFrame, *names: str) -> pl.DataFrame:
    return pl.DataFrame([column for column in frame if column.name not in names])


def labelled(edges: Interactions, *labels: str) -> Interactions:
    """Edges whose vertices are named by the first of these attributes that tells them all apart."""
    attributes = edges.vertices.attributes
    for label in labels:
        if label in attributes.columns and not attributes[label].dtype.is_nested():
            names = names_of(attributes[label])
            if names.is_unique().all() and (names != "").fill_null(False).all():
                return replace(edges, vertices=Vertices.unchecked(names, _without(attributes, label)))
    return edges


def edges_of(nodes: Mapping[Any, Record], edges: Sequence[Edge], directed: bool) -> Interactions:
    """Edges from records. An end that was not declared is a vertex without attributes."""
    ends = [end for edge in edges for end in edge[:2]]
    nodes = {**nodes, **{end: {} for end in ends if end not in nodes}}
    number = {node: index for index, node in enumerate(nodes)}
    members = np.array([number[end] for end in ends], np.int32)
    vertices = Vertices(names_of(nodes), frame_of(list(nodes.values())))
    attributes = frame_of([record for _, _, record in edges])
    return Interactions.from_pairs(
        vertices, members[::2], members[1::2], directed=directed, attributes=attributes
    )


def mixed_edges(
    nodes: Mapping[Any, Record], edges: Sequence[tuple[Edge, bool]], directed: bool
) -> Interactions:
    """Edges that each say whether they are directed. Among directed ones, an undirected one is a pair."""
    directed = any(arrow for _, arrow in edges) if edges else directed
    back = [(b, a, record) for (a, b, record), arrow in edges if directed and not arrow and a != b]
    return edges_of(nodes, [edge for edge, _ in edges] + back, directed)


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
                attributes = columns.beside(modes, _without(vertices.attributes, marker.name))
                return replace(edges, vertices=Vertices.unchecked(vertices.names, attributes))
    if options.two_mode and not vertices.modes:
        if not edges.degrees.all():
            raise InputError("`two_mode` cannot tell the mode of a vertex that has no edges.")
        vertices, members = vertices.in_two_modes(
            edges.members, np.tile([0, 1], edges.rows), ("source", "target")
        )
        return replace(edges, vertices=vertices, members=members)
    return edges


def graph_or_log(
    edges: Interactions, name: str, options: Options, multiple: bool = False, unread: Iterable[str] = ()
) -> Network:
    """A graph if the edges are simple, a history if they are spells or waves, and otherwise interactions.

    `multiple` says that the source allows a pair many edges, even if none has more than one. `unread` names
    what the source holds and the network will not.
    """
    edges, held = _with_modes(edges, options), set(edges.attributes.columns)
    network: Network
    if multiple and options.kind in (None, "history") and ({"start", "end"} <= held or "wave" in held):
        network = _history(edges, name, options)
    elif (
        options.kind is None
        and not (options.columns or multiple or options.time_unit)
        and ties.is_simple(edges)
    ):
        network = Graph(
            edges.vertices, edges.source, edges.target, directed=edges.directed, attributes=edges.attributes
        )
    else:
        network = edges if options.kind == "graph" else with_roles(edges, name, options)
    columns.set_fields(network, provenance=Provenance(reading={"unread": dict(Counter(unread))}))
    return network


def _history(edges: Interactions, name: str, options: Options) -> History:
    table, held = Table.of(edges.attributes, name), edges.attributes
    names = ["start", "end"] if "start" in held.columns else ["wave"]
    start, *end = (read_times(held[column], table, options, "end") for column in names)
    ends, rest = (edges.vertices, edges.source, edges.target), _without(held, *names)
    if not end:
        return ties.from_waves(*ends, start, rest, directed=edges.directed)
    dtype = (start if start.count() else end[0]).dtype
    start, stop = (
        column if column.count() else pl.Series(dtype=dtype).clear(len(table)) for column in (start, *end)
    )
    table.refuse(
        stop <= start, stop, "ends at {}, no later than it starts, as only a log can.", {"kind": "edge"}
    )
    return ties.from_spells(*ends, start, stop, rest, directed=edges.directed)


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
    rest = replace(network, attributes=_without(network.attributes, *used))
    return timed(rest, found.get("time"), found.get("count"))
