"""The store, as users meet it."""

from __future__ import annotations

import builtins
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import polars as pl

from netstore.core.errors import InputError, StoreError
from netstore.networks import Network, require_network
from netstore.networks.rows import Rows
from netstore.stats.summary import Summary
from netstore.store import schema
from netstore.store.commit import claims
from netstore.store.commit.claims import BusyError, Claim
from netstore.store.commit.header import Header
from netstore.store.connection import Connection, ServerLostError, warn
from netstore.store.io import appending, edits, queries
from netstore.store.io.reading import StoredNetwork
from netstore.store.io.writer import Writer
from netstore.store.schema import check_name, check_vertex_names
from netstore.store.server.private import PrivateServer

# What every command needs to know first, in one round trip.
_SURVEY = """RETURN COLLECT { MATCH (n:Netstore) RETURN n.format } AS formats,
COLLECT { MATCH (n:Network) WHERE n.token IS NOT NULL RETURN [n.name, n.token] } AS claimed,
COLLECT {
    MATCH (n:Network) WHERE n.header IS NOT NULL AND ($names IS NULL OR n.name IN $names)
    RETURN n {.name, .header, .unchecked} ORDER BY n.name
} AS published"""


class Store:
    """Named networks in Neo4j.

    With no arguments this is the server that NETSTORE_URI names, or else the private one, which is started
    on first use. `home` chooses a private server's folder. A save or append is all or nothing.

    >>> with Store() as store:
    ...     store.save("mail", mail)
    ...     store.query("MATCH (v:Vertex {network: $name}) RETURN count(v) AS vertices", {"name": "mail"})
    """

    def __init__(
        self,
        uri: str | None = None,
        user: str | None = None,
        password: str | None = None,
        database: str | None = None,
        *,
        home: str | Path | None = None,
    ) -> None:
        self._connection = Connection(uri, user, password, database, home)

    def __enter__(self) -> Store:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the connections. The private server keeps running."""
        self._connection.close()

    def save(self, name: str, network: Network) -> Summary:
        """Store a network under a name that is not in use."""
        with self.create(name, network) as writer:
            return writer.header.summary()

    def append(self, name: str, network: Network) -> Summary:
        """Add to a stored network of the same kind, matching vertices by name."""
        check_vertex_names(require_network(network, "The store").vertices.names)
        with self.claim(name) as writer:
            appending.append(writer, network)
            return writer.header.summary()

    def load(self, name: str, *, salvage: bool = False) -> Network:
        """The whole network. With `salvage`, what is still whole of one that a query has damaged."""
        if salvage:
            return edits.salvage(self._connection, Header.from_json(name, self._node(name)["header"]))
        return self.open(name).load()

    def describe(self, name: str) -> Summary:
        """Summarise a network without loading it."""
        return self.header(name).summary()

    def list(self) -> builtins.list[Summary]:
        """A summary of every network, by name."""
        return [header.summary() for header in self.headers()]

    def drop(self, name: str) -> None:
        """Delete a network. It disappears at once; if this is interrupted, the next command finishes it."""
        self._node(name)
        with Claim(self._connection, name) as claim:
            claim.take(roll_back=False)
            claim.publish(None)
            claim.roll_back(None)
            claim.release()

    def query(
        self,
        cypher: str,
        parameters: Mapping[str, Any] | None = None,
        *,
        write: bool = False,
        max_rows: int = queries.MAX_ROWS,
    ) -> pl.DataFrame:
        """Run Cypher, which may change the store only if `write` is true."""
        connection = self._ready()
        if write:
            schema.install(connection)
            connection.fetch(edits.MARK_UNCHECKED)
        frame = queries.run(connection, cypher, parameters or {}, write, max_rows)
        if write:
            # Another command may have checked the networks while the query ran.
            with suppress(ServerLostError):
                connection.fetch(edits.MARK_UNCHECKED)
        return frame

    def __contains__(self, name: str) -> bool:
        return not self._unused() and bool(self._named(name))

    def header(self, name: str) -> Header:
        """What is published about a network."""
        return self._checked(self._node(name))

    def headers(self) -> builtins.list[Header]:
        """Every network's header. A damaged network is reported on standard error, and hides no other."""
        headers: builtins.list[Header] = []
        if self._unused():
            return headers
        for node in self._published():
            try:
                headers.append(self._checked(node))
            except ServerLostError:
                raise
            except StoreError as error:
                warn(str(error))
                with suppress(StoreError):
                    headers.append(Header.from_json(node["name"], node["header"]))
        return headers

    def open(self, name: str) -> StoredNetwork:
        """A network as it is published now, for reading in parts."""
        return StoredNetwork(self._connection, self.header(name))

    def create(
        self, name: str, network: Network, *, record: dict[str, Any] | None = None, patience: float = 0
    ) -> Writer:
        """Store a network and go on writing to it. Close the writer when done."""
        check_name(name)
        check_vertex_names(require_network(network, "The store").vertices.names)
        header = Header.before(name, network)
        schema.install(self._ready())
        with ExitStack() as on_failure:
            claim = on_failure.enter_context(Claim(self._connection, name))
            claim.create(network.kind)
            writer = on_failure.enter_context(Writer(claim, header, patience))
            writer.add(Rows.of(network), network.vertices, record)
            on_failure.pop_all()
        return writer

    def claim(self, name: str, *, patience: float = 0) -> Writer:
        """Become the one writer of a stored network. Close the writer when done."""
        self.header(name)
        schema.install(self._connection)
        with ExitStack() as on_failure:
            claim = on_failure.enter_context(Claim(self._connection, name))
            header = Header.from_json(name, claim.take() or "")
            on_failure.pop_all()
        return Writer(claim, header, patience)

    def is_being_written(self, name: str) -> bool:
        """Whether a live import or session holds the network."""
        rows = self._ready().fetch("MATCH (n:Network {name: $name}) RETURN n.token", name=name)
        return any(claims.holders(self._connection).get(token) == "write" for (token,) in rows if token)

    def _published(self, names: Sequence[str] | None = None) -> Sequence[Mapping[str, Any]]:
        """The nodes of the networks with these names, or of all.

        Every command begins here, so none touches a foreign store or sees what an interrupted one left.
        """
        self._connection.connect()
        survey = self._connection.fetch(_SURVEY, names=names)[0]
        schema.check(self._connection, survey["formats"])
        claims.clean_up(self._connection, survey["claimed"])
        return survey["published"]

    def _ready(self) -> Connection:
        self._published([])
        return self._connection

    def _unused(self) -> PrivateServer | None:
        """The private server if it has never run. Finding nothing should not cost a download and a start."""
        server = self._connection.server
        return server if server and not server.exists else None

    def _named(self, name: str) -> Sequence[Mapping[str, Any]]:
        """The published node of this name, if there is one. Only printable text can be a name."""
        return self._published([name] if isinstance(name, str) and name.isprintable() else [])

    def _node(self, name: str) -> Mapping[str, Any]:
        if server := self._unused():
            raise InputError(
                f"There is no stored network named {name!r}: nothing has been stored in {server.home}. "
                f"For a file of that name, write ./{name}."
            )
        for node in self._named(name):
            return node
        close = get_close_matches(str(name), [node["name"] for node in self._published()], n=1)
        hint = f"Did you mean {close[0]!r}?" if close else "`netstore list` shows those that there are."
        raise InputError(f"There is no stored network named {name!r}. {hint}")

    def _checked(self, node: Mapping[str, Any]) -> Header:
        if node["unchecked"]:
            with suppress(BusyError):
                return edits.recheck(self._connection, node["name"], node["unchecked"])
        return Header.from_json(node["name"], node["header"])
