"""`Store`: saving, loading, appending to and querying named networks."""

from __future__ import annotations

import builtins
import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack, suppress
from difflib import get_close_matches
from itertools import starmap
from pathlib import Path
from typing import Any

import polars as pl

from netstore.core.errors import InputError, StoreError
from netstore.networks import Network, Vertices
from netstore.networks.rows import Rows
from netstore.scans import Scan, network_or_scan
from netstore.scans.rows import empty_log
from netstore.scans.scan import BLOCK_ROWS
from netstore.stats.summary import Summary
from netstore.store import schema
from netstore.store.commit import claims
from netstore.store.commit.claims import Claim, Holder
from netstore.store.commit.header import Header
from netstore.store.connection import Connection, ServerLostError, warn
from netstore.store.io import appending, edits, queries
from netstore.store.io.files import Imported, NewFiles, find_files
from netstore.store.io.reading import StoredNetwork
from netstore.store.io.scanning import stored_scan
from netstore.store.io.writer import Entry, Writer
from netstore.store.schema import check_name, check_vertex_names
from netstore.store.server import writers
from netstore.store.server.private import PrivateServer

# What every command needs to know first, in one round trip.
_SURVEY = f"""RETURN COLLECT {{ MATCH (n:Netstore) RETURN n.format }} AS formats,
COLLECT {{ MATCH (n:Network) WHERE n.token IS NOT NULL RETURN {claims.HOLDER} }} AS claimed,
COLLECT {{
    MATCH (n:Network) WHERE n.header IS NOT NULL AND ($names IS NULL OR n.name IN $names)
    RETURN n {{.name, .header, .token, .unchecked, .totalled}} ORDER BY n.name
}} AS published"""


class Store:
    """Named networks in Neo4j. Every write is all or nothing.

    With no arguments this is the server that NETSTORE_URI names, or else the private one, which is started
    on first use. Every method raises `StoreError` if the server cannot be reached or refuses the request.

    Args:
        uri: A server's Bolt address, such as "neo4j+s://HOST". By default NETSTORE_URI.
        user: The user on that server. By default NETSTORE_USER, or else "neo4j".
        password: That user's password. By default NETSTORE_PASSWORD.
        database: The database on that server. By default NETSTORE_DATABASE, or else the user's home database.
        home: The folder of a private server, to use in place of any other.

    Examples:
        >>> from netstore import Interactions
        >>> with Store() as store:
        ...     _ = store.save("letters", Interactions.from_lists(["ab", "bc"]))
        ...     _ = store.append("letters", Interactions.from_lists(["cd"]))
        ...     store.load("letters"), store.undo("letters").interactions
        ...     store.drop("letters")
        (<Interactions: 3 edges, 4 vertices>, 2)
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

    def save(self, name: str, network: Network | Scan) -> Summary:
        """Store a network.

        Args:
            name: A name that is not in use, of up to 100 characters with no dot or slash.
            network: `Interactions`, a `Graph`, a `History` or a scan.

        Returns:
            The summary of what was stored.

        Raises:
            InputError: If the name is taken or not allowed, or an attribute's type cannot be stored.

        Examples:
            >>> from netstore import Interactions
            >>> with Store() as store:
            ...     store.save("saved-example", Interactions.from_lists(["ab", "bc"])).interactions
            2
        """
        with self.create(name, network) as writer:
            return writer.header.summary()

    def append(self, name: str, network: Network | Scan) -> Summary:
        """Add to a stored network, matching vertices by name.

        Args:
            name: The stored network.
            network: Rows of the same kind, direction and type of time. They may be earlier than those stored.

        Returns:
            The summary of the whole network.

        Raises:
            InputError: If the two do not match, or the stored network belongs to a session.

        Examples:
            >>> from netstore import Interactions
            >>> with Store() as store:
            ...     _ = store.save("appended-example", Interactions.from_lists(["ab", "bc"]))
            ...     store.append("appended-example", Interactions.from_lists(["cd"])).vertices
            4
        """
        network = network_or_scan(network, "The store")
        with self.claim(name) as writer:
            appending.append(writer, network)
            return writer.header.summary()

    def import_files(
        self,
        name: str,
        files: Iterable[str | Path] | str | Path,
        *,
        append: bool = False,
        again: bool = False,
        convert: Callable[[Any], Any] = lambda network: network,
        **options: Any,
    ) -> Imported:
        """Store files so that none is stored twice. With `append` this is safe to repeat on a whole folder.

        A file is recognised by its content, under any name. One that has grown adds only its new rows.

        Args:
            name: The stored network.
            files: Files, folders and globs.
            append: Add to the network if it exists.
            again: Store every file whole, even if it was stored before.
            convert: A function to apply to the new rows before they are stored. If they are many, it is
                given a `Scan` of them.
            **options: The options of `netstore.read`.

        Returns:
            The network's summary, and the files that were added and skipped.

        Raises:
            InputError: If a file cannot be read, does not match the network, or has changed since it was
                stored. Nothing is then added.

        Examples:
            >>> _ = Path("monday.csv").write_text("source,target\\nann,bo\\n")
            >>> with Store() as store:
            ...     [store.import_files("daily-example", "*.csv", append=True).added for _ in range(2)]
            [['monday.csv'], []]
        """
        check_name(name)
        paths = find_files([files] if isinstance(files, str | Path) else files, options)
        if (stored := name in self) and not append:
            raise InputError(
                f"There is already a stored network named {name!r}. Choose another name, add to it with "
                "`append=True`, or drop it first."
            )
        with ExitStack() as stack:
            writer = stack.enter_context(self.claim(name)) if stored else None
            new = NewFiles(writer.stored.journal("file") if writer else [], options, again)
            rows, entries = new.read(paths)
            if not writer and rows is None:
                raise InputError(f"There are no files to make {name!r} from: the folder is empty.")
            if not writer:
                writer = stack.enter_context(self.create(name, convert(rows), entries=entries))
            elif rows is not None:
                appending.append(writer, convert(rows), entries)
            return Imported(writer.header.summary(), new.added, new.skipped)

    def undo(self, name: str) -> Summary:
        """Take back the last append. Repeat it to go further back.

        Args:
            name: The stored network.

        Returns:
            The summary of what is left.

        Raises:
            InputError: If the network has had no append, or belongs to a session.

        Examples:
            >>> from netstore import Interactions
            >>> with Store() as store:
            ...     _ = store.save("undone-example", Interactions.from_lists(["ab", "bc"]))
            ...     _ = store.append("undone-example", Interactions.from_lists(["cd"]))
            ...     store.undo("undone-example").interactions
            2
        """
        with self.claim(name) as writer:
            writer.undo()
        return self.describe(name)

    def load(self, name: str, *, salvage: bool = False) -> Network:
        """Read a stored network into memory.

        Args:
            name: The stored network.
            salvage: Return what is still whole of a network that a query has damaged.

        Returns:
            A network equal to what was saved.

        Raises:
            InputError: If there is no such network.

        Examples:
            >>> from netstore import Interactions
            >>> with Store() as store:
            ...     _ = store.save("loaded-example", Interactions.from_lists(["ab", "bc"]))
            ...     store.load("loaded-example")
            <Interactions: 2 edges, 3 vertices>
        """
        if salvage:
            return edits.salvage(self._connection, Header.from_json(name, self._node(name)["header"]))
        return self.open(name).load()

    def scan(self, name: str, *, block_rows: int = BLOCK_ROWS) -> Scan:
        """Open a stored log to be read block by block, as `netstore.scan` opens files.

        Its degrees are counted by the server, so a ranking by degree moves no rows.

        Args:
            name: The stored log.
            block_rows: How many rows to read at once.

        Returns:
            A scan of the rows that are published now.

        Raises:
            InputError: If there is no such network, or it is a graph or a history.

        Examples:
            >>> import netstore
            >>> with Store() as store:
            ...     _ = store.save("scanned-example", netstore.Interactions.from_lists(["ab", "bc"]))
            ...     netstore.rank(store.scan("scanned-example")).rows.row(0)
            ('b', 2)
        """
        return stored_scan(self._connection, self.open(name), block_rows)

    def describe(self, name: str) -> Summary:
        """Summarise a stored network without loading it.

        Args:
            name: The stored network.

        Returns:
            What `netstore.describe` gives.

        Raises:
            InputError: If there is no such network.

        Examples:
            >>> from netstore import Interactions
            >>> with Store() as store:
            ...     _ = store.save("described-example", Interactions.from_lists(["ab", "bc"]))
            ...     store.describe("described-example").vertices
            3
        """
        return self.header(name).summary()

    def list(self) -> builtins.list[Summary]:
        """List the stored networks. A damaged one is reported on standard error.

        Returns:
            Each network's summary, in order of name.

        Examples:
            >>> from netstore import Interactions
            >>> with Store() as store:
            ...     _ = store.save("listed-example", Interactions.from_lists(["ab", "bc"]))
            ...     "listed-example" in [summary.name for summary in store.list()]
            True
        """
        return [header.summary() for header in self.headers(recheck=True)]

    def drop(self, name: str) -> None:
        """Delete a network for good. It disappears at once, and later commands finish an interrupted drop.

        Args:
            name: The stored network.

        Raises:
            InputError: If there is no such network.
            StoreError: If an import or session is writing it.

        Examples:
            >>> from netstore import Interactions
            >>> with Store() as store:
            ...     _ = store.save("dropped-example", Interactions.from_lists(["ab", "bc"]))
            ...     store.drop("dropped-example")
            ...     "dropped-example" in store
            False
        """
        self._node(name)
        schema.install(self._connection)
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
        """Run one Cypher statement.

        Args:
            cypher: The statement.
            parameters: The values of its `$names`. A date that is compared with instants is midnight UTC.
            write: Allow it to change the store.
            max_rows: The most rows that it may return.

        Returns:
            Its rows, with a column for each value that it returns.

        Raises:
            InputError: If the statement is wrong, or would write without `write`.
            StoreError: If it returns too much, in which case it is rolled back.

        Examples:
            >>> with Store() as store:
            ...     store.query("RETURN $x + 1 AS y", {"x": 1})["y"].to_list()
            [2]
        """
        connection = self._connection
        parameters = queries.with_instants(cypher, parameters or {}, self._instant_properties)
        mentioned = "\n".join([cypher, *(value for value in parameters.values() if isinstance(value, str))])
        for name in self._survey([], mentioned.__contains__)[1]:
            warn(f"Cypher can still see rows that an interrupted command left in {name!r}.")
        if not write:
            return queries.run(connection, cypher, parameters, write, max_rows)
        with writers.writing(connection.uri, uuid.uuid4().hex):
            schema.install(connection)
            connection.fetch(edits.MARK_UNCHECKED)
            frame = queries.run(connection, cypher, parameters, write, max_rows)
            # Another command may have checked the networks while the query ran.
            with suppress(ServerLostError):
                connection.fetch(edits.MARK_UNCHECKED)
        return frame

    def _instant_properties(self) -> set[str]:
        """The keys of the properties that hold instants in some stored network."""
        return {
            prop.key
            for header in self.headers()
            for prop in (*header.own_properties, *header.row_properties, *header.vertex_properties)
            if isinstance(prop.codec.dtype, pl.Datetime) and prop.codec.dtype.time_zone
        }

    def __contains__(self, name: str) -> bool:
        return not self._unused() and bool(self._named(name))

    def header(self, name: str) -> Header:
        """A stored network's kind, columns and totals at its last commit."""
        return edits.recheck(self._connection, self._node(name))

    def headers(self, *, recheck: bool = False) -> builtins.list[Header]:
        """Every readable header. With `recheck`, totals that a user's query may have changed are checked."""
        headers: builtins.list[Header] = []
        for node in [] if self._unused() else self._published():
            try:
                headers.append(Header.from_json(node["name"], node["header"]))
                if recheck:
                    headers[-1] = edits.recheck(self._connection, node, totals_only=True)
            except ServerLostError:
                raise
            except StoreError as error:
                warn(str(error))
        return headers

    def open(self, name: str | Header) -> StoredNetwork:
        """A network as it is published now, or as a header gives it, for reading in parts."""
        return StoredNetwork(self._connection, name if isinstance(name, Header) else self.header(name))

    def create(
        self,
        name: str,
        network: Network | Scan,
        *,
        record: dict[str, Any] | None = None,
        entries: Sequence[Entry] = (),
        patience: float = 0,
    ) -> Writer:
        """Store a network and go on writing to it. Close the writer when done."""
        check_name(name)
        network = network_or_scan(network, "The store")
        check_vertex_names(network.vertices.names)
        header = Header.before(name, empty_log(network) if isinstance(network, Scan) else network)
        schema.install(self._ready())
        with ExitStack() as on_failure:
            claim = on_failure.enter_context(Claim(self._connection, name))
            claim.create(network.kind)
            writer = on_failure.enter_context(Writer(claim, header, patience))
            with writer.parts_of(network) as parts:
                newcomers: Vertices | None = network.vertices
                for part in parts:
                    writer.add(Rows.of(part), newcomers, record, entries=entries)
                    newcomers, entries = None, ()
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
        holder = Holder.of(self._ready(), name)
        return bool(holder and holder.purpose == "write" and holder.is_alive(self._connection) is not False)

    def _survey(
        self, names: Sequence[str] | None, needed: Callable[[str], bool]
    ) -> tuple[Sequence[Mapping[str, Any]], Sequence[str]]:
        """The nodes of the named networks, or of all; and the networks where an interrupted write is left.

        Every command begins here, so none touches a foreign store, and each helps to remove such writes.
        """
        self._connection.connect()
        survey = self._connection.fetch(_SURVEY, names=names)[0]
        schema.check(self._connection, survey["formats"])
        left = claims.clean_up(self._connection, starmap(Holder, survey["claimed"]), needed)
        if survey["claimed"]:
            survey = self._connection.fetch(_SURVEY, names=names)[0]
        return survey["published"], left

    def _published(self, names: Sequence[str] | None = None) -> Sequence[Mapping[str, Any]]:
        return self._survey(names, lambda name: False)[0]

    def _ready(self) -> Connection:
        """The connection, once the database is known to be netstore's."""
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
        """The properties of a network's `Network` node. An unknown name raises `InputError`."""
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
