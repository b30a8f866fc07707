"""The options that mean the same for every source: kind, direction, order, units and vertices."""

from dataclasses import replace

import numpy as np
import polars as pl

from netstore.core.errors import InputError
from netstore.formats.options import Options
from netstore.networks import Graph, History, Interactions, Network, Vertices, columns, conversions, ties
from netstore.networks.vertices import MODE
from netstore.numerics import ragged


def adjusted(network: Network, options: Options) -> Network:
    """A network as its source holds it, made into the one that the user asked for."""
    kind = options.kind
    if options.of_ends:
        network = _with_attributes_of_ends(network, options.of_ends)
    if options.time_unit:
        network = conversions.with_time_unit(network, options.time_unit, options.timezone)
    if options.two_mode and network.rows and not network.modes:
        raise InputError("`two_mode` needs a table or a graph file whose rows have a source and a target.")
    if isinstance(network, History):
        if kind not in (None, "graph", "history") or options.messages:
            raise InputError(
                "This is a history of ties, not a log. Take its graph at one time with `snapshot`."
            )
        return ties.undirected(network) if options.undirected and network.directed else network
    if kind == "history":
        raise InputError(
            "A history needs a wave column, or start and end. To cut a timed log up, pass `bin`."
        )
    if isinstance(network, Graph):
        if kind in (None, "graph") and not (options.undirected and network.directed) and not options.messages:
            return replace(network, ordered=True) if options.ordered else network
        network, kind = conversions.as_edges(network), kind or "graph"
    if options.messages:
        network = messages(network)
    wanted = "edge" if kind == "graph" else kind or network.kind
    if wanted == "edge" and network.kind != "edge" and (network.sizes != 2).any():
        raise InputError(
            f"`kind={kind!r}` needs two members a row, and one has {network.sizes[network.sizes != 2][0]}. "
            "Leave it out, and pass `project` or `threshold=1` to break them into pairs."
        )
    directed = (network.directed or wanted == "path" != network.kind) and not options.undirected
    ordered = network.ordered or options.ordered
    if (network.kind, network.directed, network.ordered) != (wanted, directed, ordered):
        network = replace(network, kind=wanted, directed=directed, ordered=ordered)
    if kind != "graph":
        return network
    graph = ties.simple_graph(network)
    return replace(graph, ordered=True) if options.ordered else graph


def _with_attributes_of_ends(network: Network, names: list[str]) -> Network:
    """Move row attributes such as `source.role` and `target.role` to the vertex table, as `role`."""
    if network.kind in ("hyperedge", "path") or not {*names} <= {*network.attributes.columns}:
        raise InputError(f"The role {names[0]} needs a table whose rows have one source and one target.")
    parts: dict[str, list[pl.DataFrame]] = {}
    for name in names:
        end, _, attribute = name.partition(".")
        known = pl.DataFrame({"vertex": getattr(network, end), "value": network.attributes[name]})
        parts.setdefault(attribute, []).append(known.drop_nulls().unique(maintain_order=True))
    table = network.vertices.attributes.to_dict()
    for attribute, ends in parts.items():
        known = pl.concat(ends, how="vertical_relaxed").unique(maintain_order=True)
        for vertex in known["vertex"].filter(known["vertex"].is_duplicated()):
            first, second = known.filter(vertex=vertex)["value"][:2]
            raise InputError(
                f"The {attribute!r} of {network.vertices.names[vertex]!r} is both {first!r} and {second!r}, "
                "and a vertex has one value. Keep it with the rows, as +NAME."
            )
        blank = known["value"].clear(len(network.vertices))
        table[attribute] = blank.scatter(known["vertex"], known["value"])
    vertices = Vertices.unchecked(network.vertices.names, pl.DataFrame(table))
    return replace(network, vertices=vertices, attributes=network.attributes.drop(names))


def messages(log: Interactions) -> Interactions:
    """Rows that share a sender and a time, as one interaction: the sender and then the recipients.

    An attribute that differs between a message's rows passes to its recipients.
    """
    if log.time is None or log.kind != "edge":
        raise InputError("`messages` groups edges by sender and time, so it needs a source, target and time.")
    if (log.weights != 1).any():
        raise InputError(
            "`messages` cannot group rows that have counts. Skip that column with _ in `columns`."
        )
    rows = pl.DataFrame({"time": log.time, "sender": log.source}).with_row_index()
    first = rows.select(pl.col("index").first().over("time", "sender")).to_series().to_numpy()
    leaders = np.flatnonzero(first == np.arange(log.rows))
    row = np.append(leaders, np.arange(log.rows))
    order = np.argsort(first[row], kind="stable")
    entry = pl.Series(row[order]).set(pl.Series(order < len(leaders)), None)
    shared = [column.name for column in log.attributes if column.equals(column.gather(first))]
    return Interactions(
        log.vertices,
        np.append(log.source[leaders], log.target)[order],
        ragged.offsets_of(np.bincount(first)[leaders] + 1),
        kind="hyperedge",
        time=log.time.gather(leaders),
        attributes=columns.take(log.attributes.select(shared), leaders),
        member_attributes=pl.DataFrame([c.gather(entry) for c in log.attributes if c.name not in shared]),
        provenance=log.provenance.converted("messages"),
    )


def on_vertices(network: Network, declared: Vertices) -> Network:
    """The network on a declared table, in its order. Vertices that the table lacks follow it."""
    own = network.vertices
    names = pl.concat([declared.names, own.names]).unique(maintain_order=True)
    numbers = Vertices.unchecked(names).numbers(own.names)
    attributes = columns.last_values(own.attributes, numbers, len(names)).to_dict()
    for column in declared.attributes:
        column = column.extend_constant(None, len(names) - len(declared))
        keeps_own = column.name == MODE and own.modes
        attributes[column.name] = attributes[MODE].fill_null(column) if keeps_own else column
    vertices = Vertices.unchecked(names, pl.DataFrame(attributes))
    if isinstance(network, Interactions):
        return replace(network, vertices=vertices, members=numbers[network.members])
    return replace(network, vertices=vertices, source=numbers[network.source], target=numbers[network.target])
