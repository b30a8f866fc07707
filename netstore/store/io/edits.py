"""Networks that users have changed with their own Cypher."""

from dataclasses import replace

import numpy as np

from netstore.core.results import counted
from netstore.networks import Network, Vertices
from netstore.networks.columns import INSTANT
from netstore.networks.rows import Rows
from netstore.store import schema
from netstore.store.commit.claims import Claim
from netstore.store.commit.header import Header
from netstore.store.connection import Connection
from netstore.store.io.reading import ChangedError, StoredNetwork, value_of
from netstore.store.io.writer import extended

MARK_UNCHECKED = "MATCH (n:Network) WHERE n.header IS NOT NULL SET n.unchecked = randomUUID()"

_EVERY_ROW = {
    schema.EDGE: "MATCH (:Vertex {network: $network})-[r:EDGE]->() RETURN count(r)",
    schema.TIE: "MATCH (:Vertex {network: $network})-[r:TIE]->() RETURN count(r)",
    schema.INTERACTION: "MATCH (:Vertex {network: $network})<-[r:MEMBER]-() RETURN count(r)",
}


def recheck(connection: Connection, name: str, mark: str) -> Header:
    """Read a network that a query may have changed, and bring its header up to date.

    Changed names, times, counts and attributes are taken as they now are. Added or deleted rows and
    vertices raise `ChangedError`, since the numbering that readers rely on is then broken.
    """
    with Claim(connection, name, "clean") as claim:
        text = claim.take(grace=0)
        try:
            header = _recounted(connection, Header.from_json(name, text or ""))
            claim.publish(header)
            claim.mark_checked(mark)
        finally:
            claim.release()
    return header


def _recounted(connection: Connection, header: Header) -> Header:
    stored = StoredNetwork(connection, replace(header, horizon=None))
    if header.relational and not header.counted:
        first_count = f"{header.element.where('r.number >= 0')} AND r.count IS NOT NULL RETURN 1 LIMIT 1"
        stored = StoredNetwork(connection, replace(header, counted=bool(stored.fetch(first_count))))
    for cypher, expected, noun in (
        ("MATCH (v:Vertex {network: $network}) RETURN count(v)", header.vertices, "vertex"),
        (
            _EVERY_ROW[header.element],
            header.members if header.element.is_node else header.rows,
            "relationship",
        ),
    ):
        if (found := stored.fetch(cypher)[0][0]) != expected:
            raise ChangedError(header.name, f"it has {counted(found, noun)} where {expected:,} were stored")
    vertices, rows = stored.contents()
    loaded = Rows.of(stored.whole(vertices, rows))
    blank = replace(
        stored.header,
        rows=0,
        members=0,
        observed=0,
        interactions=0,
        total_degree=0,
        times=header.times.clear() if header.relational and header.times is not None else header.times,
        in_order=np.array_equal(rows.members, loaded.members) and rows.own.equals(loaded.own),
    )
    observed = np.count_nonzero(np.bincount(rows.members)) if header.relational else 0
    return extended(blank, loaded, newcomers=0, observed=int(observed))


def salvage(connection: Connection, header: Header) -> Network:
    """The numbered rows that are still whole, among the vertices that are still there.

    A hyperedge or path keeps the members that it has left. Rows that were added by hand are left out.
    """
    stored = StoredNetwork(connection, header)
    (numbers, _), names, attributes = stored.read_vertices(range(header.vertices), " AND r.name IS NOT NULL")
    needed = [] if header.element.is_node else ["a.number IS NOT NULL", "b.number IS NOT NULL"]
    for held in header.own_properties:
        cypher_type = "ZONED DATETIME" if held.codec.dtype == INSTANT else "INTEGER | FLOAT"
        needed.append(f"(r.{held.key} IS :: {cypher_type})")
        needed += [f"r.{held.key} IS NOT NULL"] if held.required else []
    rows = stored.read_rows(range(header.rows), "".join(f" AND {condition}" for condition in needed))[1]
    strangers = np.append(0, np.cumsum(~np.isin(rows.members, numbers)))[rows.offsets]
    rows = rows.take(np.flatnonzero((np.diff(strangers) == 0) & (np.diff(rows.offsets) > 0)))
    rows = replace(rows, members=np.searchsorted(numbers, rows.members))
    provenance = header.provenance.converted("salvage", stored_rows=header.rows)
    return value_of(header, Vertices(names["name"], attributes), rows, provenance=provenance)
