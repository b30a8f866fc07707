"""The labels, indexes and version of the store, and where each kind of network keeps its rows."""

from dataclasses import dataclass

import polars as pl

from netstore.core.errors import InputError, StoreError
from netstore.store.connection import Connection

#: Format 2 adds leases and journals. A store of format 1 is read as it is, and marked 2 by the first write.
FORMAT = 2

MAX_NETWORK_NAME = 100

#: Neo4j indexes keys of up to about 8,000 bytes, and a vertex's key also holds its network's name.
MAX_VERTEX_NAME_BYTES = 4000


@dataclass(frozen=True)
class Element:
    """A label or relationship type whose members are numbered within each network."""

    label: str
    is_node: bool
    #: The schema's own properties besides `network` and `number`. The first of a row's is its time.
    own: tuple[str, ...]

    @property
    def match(self) -> str:
        """Binds `r`, and a relationship's ends `a` and `b`. A WHERE on `network` and `number` must follow.

        Without the hint, the planner scans a young database's whole index for every row.
        """
        pattern = f"(r:{self.label})" if self.is_node else f"(a)-[r:{self.label}]->(b)"
        return f"MATCH {pattern} USING INDEX SEEK r:{self.label}(network, number)"

    @property
    def by_time(self) -> str:
        """Match the rows of `$network` through their index of time. A comparison must follow."""
        pattern, key = f"(r:{self.label})" if self.is_node else f"()-[r:{self.label}]->()", self.own[0]
        match = f"MATCH {pattern} USING INDEX SEEK r:{self.label}(network, {key})"
        return f"{match}\nWHERE r.network = $network AND r.{key}"

    def where(self, condition: str) -> str:
        """Match those of `$network` that meet a condition on `r.number`."""
        return f"{self.match} WHERE r.network = $network AND {condition}"


VERTEX = Element("Vertex", True, ("name",))
EDGE = Element("EDGE", False, ("time", "count"))
INTERACTION = Element("Interaction", True, ("time", "count"))
TIE = Element("TIE", False, ("start", "end"))
#: A network's journal: its files, earlier headers, wave times and the time order of late rows.
ENTRY = Element("NetstoreEntry", True, ("kind", "data"))

ROWS = {"edge": EDGE, "hyperedge": INTERACTION, "path": INTERACTION, "graph": TIE, "history": TIE}

IN_RANGE = "r.number >= $first AND r.number < $stop"


def _definitions() -> dict[str, tuple[str, str]]:
    """Each constraint and index by name: which of the two it is, and its Cypher after FOR."""
    rules = {
        "format": ("CONSTRAINT", "(r:Netstore) REQUIRE r.format IS UNIQUE"),
        "network_name": ("CONSTRAINT", "(r:Network) REQUIRE r.name IS UNIQUE"),
        "vertex_name": ("CONSTRAINT", "(r:Vertex) REQUIRE (r.network, r.name) IS UNIQUE"),
        "vertex_number": ("CONSTRAINT", "(r:Vertex) REQUIRE (r.network, r.number) IS UNIQUE"),
        "vertex_network": ("INDEX", "(r:Vertex) ON (r.network)"),
        "entry_number": ("INDEX", "(r:NetstoreEntry) ON (r.network, r.number)"),
    }
    for element in (EDGE, INTERACTION, TIE):
        pattern = f"(r:{element.label})" if element.is_node else f"()-[r:{element.label}]-()"
        for key in ("number", element.own[0]):
            rules[f"{element.label.lower()}_{key}"] = ("INDEX", f"{pattern} ON (r.network, r.{key})")
    return {f"netstore_{name}": rule for name, rule in rules.items()}


def check(connection: Connection, formats: list[object]) -> None:
    """Refuse a database that is someone else's or a newer netstore's, given its markers' formats."""
    if not formats:
        _check_unused(connection)
    for found in formats:
        if found not in (1, FORMAT):
            raise StoreError(
                f"This store has format {found!r}, and this netstore reads up to {FORMAT}. A newer release "
                "wrote it: upgrade netstore. Nothing was changed."
            )


def _check_unused(connection: Connection) -> None:
    """Refuse a database that has nodes with netstore's labels, and no marker to say that they are its own."""
    # The marker is asked for last, because another command may be making the store at this moment.
    labels = ("Network", "Vertex", "Interaction", "Netstore")
    counts = [f"COUNT {{ (:{label}) }} AS {label}" for label in labels]
    found = connection.fetch("RETURN " + ", ".join(counts))[0]
    used = [label for label, count in found.items() if count]
    if used and not found["Netstore"]:
        raise StoreError(
            f"This database has nodes labelled {' and '.join(used)} but no Netstore node, so it is someone "
            "else's and will not be touched. Choose another with NETSTORE_DATABASE or NETSTORE_URI. "
            "If the nodes are netstore's, put the marker back from another Cypher client: "
            f"CREATE (:Netstore {{format: {FORMAT}}})"
        )


def install(connection: Connection) -> None:
    """Make whichever of the indexes and the marker are missing. Several commands may do so at once."""
    online = connection.fetch("SHOW INDEXES YIELD name, state WHERE state = 'ONLINE' RETURN name")
    present = {row["name"] for row in online}
    missing = [
        f"CREATE {kind} {name} IF NOT EXISTS FOR {rule}"
        for name, (kind, rule) in _definitions().items()
        if name not in present
    ]
    if missing:
        with connection.session() as session:
            session.execute_write(lambda tx: [tx.run(statement).consume() for statement in missing])
            session.run("CALL db.awaitIndexes(3600)").consume()
    connection.fetch(
        "MERGE (:Netstore {format: $format}) WITH 1 AS marked "
        "MATCH (old:Netstore {format: 1}) DETACH DELETE old",
        format=FORMAT,
    )


def check_name(name: str) -> None:
    """Refuse a name that cannot be stored, or that a command would take for a file.

    Args:
        name: The name for a stored network.

    Raises:
        InputError: Unless it has 1 to 100 printable characters, with no dot or slash.

    Examples:
        >>> check_name("calls in March")
    """
    fits = isinstance(name, str) and name.isprintable() and name.strip() and len(name) <= MAX_NETWORK_NAME
    if not fits or name == "-" or any(mark in name for mark in "./\\"):
        raise InputError(
            f"{name!r:.120} cannot name a stored network. Use 1 to {MAX_NETWORK_NAME} printable characters "
            "with no dot or slash, since those mark a file."
        )


def check_vertex_names(names: pl.Series) -> None:
    """Refuse a name that is too long for Neo4j's index."""
    long = names.filter(names.str.len_bytes() > MAX_VERTEX_NAME_BYTES)
    if len(long):
        raise InputError(
            f"The name of the vertex that begins {long[0][:40]!r} takes {len(long[0].encode()):,} bytes. "
            f"The store's limit is {MAX_VERTEX_NAME_BYTES:,}; keep long text in an attribute."
        )
