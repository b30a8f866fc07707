"""From the vertices and edges of a graph file or object to a network."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from netstore.core.errors import InputError
from netstore.formats import adjusting, cells, roles, shapes
from netstore.formats.documents import frame_of, text_of
from netstore.formats.options import Options
from netstore.formats.table import Table
from netstore.formats.times import times
from netstore.networks import Graph, Interactions, Network, Vertices, ties

Record = Mapping[Any, Any]
Edge = tuple[Any, Any, Record]


def require_pairs(network: Network, holder: str) -> None:
    """Refuse to put hyperedges or paths where only pairs fit."""
    if network.kind in ("hyperedge", "path"):
        raise InputError(
            f"{holder} holds pairs, so it cannot hold these {network.kind}s whole, as HIF and CSV do. "
            "Name the projection: --project (netstore.project) or --threshold N (netstore.threshold)."
        )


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
                rest = pl.DataFrame([column for column in attributes if column.name != label])
                return replace(edges, vertices=Vertices.unchecked(names, rest))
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


def from_networkx(graph: Any) -> Interactions:
    """The edges of a NetworkX graph."""
    return edges_of(dict(graph.nodes(data=True)), list(graph.edges(data=True)), graph.is_directed())


def mixed_edges(
    nodes: Mapping[Any, Record], edges: Sequence[tuple[Edge, bool]], directed: bool
) -> Interactions:
    """Edges that each say whether they are directed. Among directed ones, an undirected one is a pair."""
    directed = directed or any(arrow for _, arrow in edges)
    back = [(b, a, record) for (a, b, record), arrow in edges if directed and not arrow and a != b]
    return edges_of(nodes, [edge for edge, _ in edges] + back, directed)


def graph_or_log(edges: Interactions, name: str, options: Options, multiple: bool = False) -> Network:
    """A graph if the edges are simple, a history if they are spells, and otherwise interactions.

    `multiple` says that the source allows a pair many edges, even if none has more than one.
    """
    if options.kind in (None, "history") and {"start", "end"} <= set(edges.attributes.columns) and multiple:
        table = Table.of(edges.to_frame(), name)
        plain = replace(options, undirected=options.undirected or not edges.directed, columns=None)
        return adjusting.on_vertices(shapes.from_table(table, plain), edges.vertices)
    if options.kind is None and not (options.columns or multiple) and ties.is_simple(edges):
        return Graph(
            edges.vertices, edges.source, edges.target, directed=edges.directed, attributes=edges.attributes
        )
    return edges if options.kind == "graph" else promoted(edges, name, options)


def promoted(network: Interactions, name: str, options: Options) -> Interactions:
    """Take the time and count from the attributes that `--columns` names, or that are plainly those."""
    request, table = roles.requested(options.columns), Table.of(network.attributes, name)
    wanted = dict(request.by_header)
    if request.in_order or not all(role in ("time", "count") or role[0] == roles.KEEP for role in wanted):
        raise InputError(f"For {name}, --columns can only name attributes, as in time=date,count=weight.")
    found, used, present = {}, [], network.attributes.columns
    for role, read, usual in (("time", times, ("time", "timestamp")), ("count", cells.counts, ("count",))):
        if role in wanted:
            index = roles.find(present, wanted[role])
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
    rest = pl.DataFrame([column for column in network.attributes if column.name not in used])
    return shapes.timed(replace(network, attributes=rest), found.get("time"), found.get("count"))
