"""Networks that users have changed with their own Cypher."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from netstore.core.errors import InputError
from netstore.core.results import counted
from netstore.networks import Network, Vertices
from netstore.networks.columns import INSTANT
from netstore.networks.rows import Rows
from netstore.store import schema
from netstore.store.commit.header import Header
from netstore.store.connection import Connection, ReadOnlyError
from netstore.store.io.reading import ChangedError, StoredNetwork
from netstore.store.io.writer import extended

MARK_UNCHECKED = "MATCH (n:Network) WHERE n.header IS NOT NULL SET n.unchecked = randomUUID()"

_EVERY_ROW = {
    schema.EDGE: "MATCH (:Vertex {network: $network})-[r:EDGE]->() RETURN count(r)",
    schema.TIE: "MATCH (:Vertex {network: $network})-[r:TIE]->() RETURN count(r)",
    schema.INTERACTION: "MATCH (:Vertex {network: $network})<-[r:MEMBER]-() RETURN count(r)",
}


def recheck(connection: Connection, node: Mapping[str, Any], *, totals_only: bool = False) -> Header:
    """Return the header of a network that a query may have changed, as its rows now are.

    Changed names, times, counts and attributes are accepted. Added or deleted rows and vertices raise
    `ChangedError`, since readers rely on their numbering. With `totals_only`, a network is not read if the
    server finds its totals unchanged. The outcome is saved where the user may write, and needs no claim.
    """
    header, mark = Header.from_json(node["name"], node["header"]), node["unchecked"]
    if not mark or node["token"] or (totals_only and node["totalled"] == mark):
        return header
    unchanged = "MATCH (n:Network {name: $name}) WHERE n.header = $header AND n.token IS NULL"
    as_read = {"name": header.name, "header": node["header"]}
    try:
        if totals_only and _same_totals(StoredNetwork(connection, header)):
            values = {"totalled": mark}
        else:
            header = _recounted(connection, header)
            values = {"header": header.to_json(), "unchecked": None, "totalled": None}
    except ChangedError:
        if connection.fetch(f"{unchanged} RETURN 1", **as_read):
            raise
        return header  # A writer has begun since, and its unpublished rows were counted.
    # The node is locked before it is compared.
    save = unchanged.replace("WHERE", "SET n.lock = true REMOVE n.lock WITH n WHERE n.unchecked = $mark AND")
    with suppress(ReadOnlyError):
        connection.fetch(f"{save} SET n += $values", **as_read, mark=mark, values=values)
    return header


def _same_totals(stored: StoredNetwork) -> bool:
    """Whether the server's own counts, and first and last times, are those of the header."""
    header, element = stored.header, stored.header.element
    size = "COUNT { (r)-[:MEMBER]->() }" if element.is_node else "2"
    time = header.own_properties[-1].value("r") if header.relational and header.times is not None else "null"
    count = "coalesce(r.count, 1)" if header.relational else "1"
    cypher = f"""{element.where("r.number >= 0")}
        WITH count(r) AS rows, sum({count}) AS total, sum({count} * {size}) AS degree,
            [min({time}), max({time})] AS times
        RETURN rows, total, degree, times, COUNT {{ (:Vertex {{network: $network}}) }}"""
    times = header.times.to_physical().to_list() if header.relational and header.times is not None else []
    expected = (header.rows, header.interactions, header.total_degree, times or [None, None], header.vertices)
    with suppress(InputError):  # A value of the wrong type cannot be added up.
        return tuple(stored.fetch(cypher)[0]) == expected
    return False


def _recounted(connection: Connection, header: Header) -> Header:
    """Load a network, and make its header afresh from the rows."""
    stored = StoredNetwork(connection, replace(header, horizon=None))
    if header.relational and not header.counted:
        first_count = f"{header.element.where('r.number >= 0')} AND r.count IS NOT NULL RETURN 1 LIMIT 1"
        stored = StoredNetwork(connection, replace(header, counted=bool(stored.fetch(first_count))))
    relationships = header.members if header.element.is_node else header.rows
    for cypher, expected, noun in (
        ("MATCH (v:Vertex {network: $network}) RETURN count(v)", header.vertices, "vertex"),
        (_EVERY_ROW[header.element], relationships, "relationship"),
    ):
        if (found := stored.fetch(cypher)[0][0]) != expected:
            raise ChangedError(header.name, f"it has {counted(found, noun)} where {expected:,} were stored")
    vertices, rows = stored.contents()
    loaded = Rows.of(stored.whole(vertices, rows))
    in_order = np.array_equal(rows.members, loaded.members) and rows.own.equals(loaded.own)
    noted = stored.time_order if header.order_in_journal else None
    blank = replace(
        stored.header,
        rows=0,
        members=0,
        observed=0,
        interactions=0,
        total_degree=0,
        times=header.times.clear() if header.relational and header.times is not None else header.times,
        in_order=in_order and header.in_order,
        order_in_journal=noted is not None
        and np.array_equal(noted, np.argsort(rows.own["time"].to_physical(), kind="stable")),
        edited=True,
    )
    observed = np.count_nonzero(np.bincount(rows.members)) if header.relational else 0
    return extended(blank, loaded, newcomers=0, observed=int(observed))


def salvage(connection: Connection, header: Header) -> Network:
    """The numbered rows that are still whole, among the vertices that are still there.

    A hyperedge or path keeps the members that it has left. Rows that were added by hand are left out.
    """
    stored = StoredNetwork(connection, header)
    numbers, _, found = stored.read_vertices(range(header.vertices), " AND r.name IS NOT NULL")
    needed = [] if header.element.is_node else ["a.number IS NOT NULL", "b.number IS NOT NULL"]
    for prop in header.own_properties:
        cypher_type = "ZONED DATETIME" if prop.codec.dtype == INSTANT else "INTEGER | FLOAT"
        needed.append(f"(r.{prop.key} IS :: {cypher_type})")
        needed += [f"r.{prop.key} IS NOT NULL"] if prop.required else []
    rows = stored.read_rows(range(header.rows), "".join(f" AND {condition}" for condition in needed))[1]
    lost_before = np.append(0, np.cumsum(~np.isin(rows.members, numbers)))[rows.offsets]
    rows = rows.take(np.flatnonzero((np.diff(lost_before) == 0) & (rows.sizes > 0))).renumbered(numbers)
    provenance = header.provenance.converted("salvage", stored_rows=header.rows)
    return stored.network(Vertices(found.names, found.attributes), rows, provenance=provenance)
