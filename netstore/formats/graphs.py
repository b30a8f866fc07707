"""From the vertices and edges of a graph file or object to a network."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from netstore.errors import InputError
from netstore.formats import adjusting, cells, limits, roles, shapes, ties
from netstore.formats.documents import frame_of, text_of
from netstore.formats.options import Options
from netstore.formats.table import Table
from netstore.formats.times import times
from netstore.networks import Graph, Interactions, Network, Vertices, columns

Record = Mapping[Any, Any]
Edge = tuple[Any, Any, Record]


def check_declared(size: float, name: str) -> None:
    """Refuse a number of vertices that a few bytes claim and no memory could hold."""
    if size > limits.DECLARED_VERTICES:
        raise InputError(f"{name} declares {size:,.0f} vertices; the limit is {limits.DECLARED_VERTICES:,}.")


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


def labelled(vertices: Vertices, *labels: str) -> Vertices:
    """Vertices named by the first of these attributes that tells them all apart."""
    for label in labels:
        if label in vertices.attributes.columns and not vertices.attributes[label].dtype.is_nested():
            names = names_of(vertices.attributes[label])
            if names.is_unique().all() and (names != "").fill_null(False).all():
                rest = [column for column in vertices.attributes if column.name != label]
                return Vertices.unchecked(names, pl.DataFrame(rest))
    return vertices


def edges_of(nodes: Mapping[Any, Record], edges: Sequence[Edge], directed: bool) -> Interactions:
    """Edges from records. An end that was not declared is a vertex without attributes."""
    nodes = {**nodes, **{end: {} for edge in edges for end in edge[:2] if end not in nodes}}
    number = {node: index for index, node in enumerate(nodes)}
    ends = np.array([(number[source], number[target]) for source, target, _ in edges], np.int32).reshape(
        -1, 2
    )
    vertices = Vertices(names_of(nodes), frame_of(list(nodes.values())))
    return Interactions.from_pairs(
        vertices, *ends.T, directed=directed, attributes=frame_of([e[2] for e in edges])
    )


def both_ways(edges: Iterable[tuple[Edge, bool]]) -> tuple[list[Edge], bool]:
    """Edges that each say whether they are directed. Among directed ones, an undirected one is a pair."""
    edges = list(edges)
    directed = any(arrow for _, arrow in edges)
    back = [(b, a, record) for (a, b, record), arrow in edges if directed and not arrow and a != b]
    return [edge for edge, _ in edges] + back, directed


def graph_or_log(edges: Interactions, name: str, options: Options, multiple: bool = False) -> Network:
    """A graph if the edges are simple, a history if they are spells, and otherwise interactions."""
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


def from_matrix(matrix: Any, name: str, options: Options, first: int, directed: bool) -> Network:
    """An adjacency matrix or, for `--kind hyperedge`, an incidence matrix with a row for each vertex."""
    from scipy import sparse

    if len(matrix.shape) != 2 or matrix.dtype.kind not in "biuf":
        raise InputError(f"{name} must have two dimensions and real entries.")
    check_declared(max(matrix.shape), name)
    entries = sparse.csr_array(matrix, copy=True)
    entries.sum_duplicates()
    entries.eliminate_zeros()
    vertices = Vertices.unchecked(pl.Series(np.arange(matrix.shape[0]) + first).cast(pl.String))
    rows = np.repeat(np.arange(matrix.shape[0], dtype=np.int32), np.diff(entries.indptr))
    across, values = entries.indices, entries.data
    if options.kind == "hyperedge":
        order = np.argsort(across, kind="stable")
        sizes = np.unique(across, return_counts=True)[1]
        return Interactions(
            vertices,
            rows[order],
            columns.offsets_of(sizes),
            kind="hyperedge",
            directed=False,
            member_attributes=_weights(values[order]),
        )
    if matrix.shape[0] != matrix.shape[1]:
        raise InputError(
            f"{name} is {matrix.shape[0]:,} by {matrix.shape[1]:,}, so it is no adjacency matrix. If its "
            "rows are vertices and its columns are interactions, pass --kind hyperedge."
        )
    kept = slice(None) if directed else rows <= across
    edges = Interactions.from_pairs(
        vertices, rows[kept], across[kept], directed=directed, attributes=_weights(values[kept])
    )
    return graph_or_log(edges, name, options if edges.attributes.width else replace(options, columns=None))


def _weights(values: np.ndarray) -> pl.DataFrame:
    return pl.DataFrame({"weight": values} if (values != 1).any() else None)
