"""One writer at a time for each network, and the removal of what an interrupted writer left.

A writer puts a fresh token on the `Network` node, and each of its transactions commits only if the token is
still there (a fencing token). It shows that it is alive by renewing a lease on that node, timed by the
server's clock. On its own machine a file lock shows the same at once, so a kill there costs no wait.
"""

from __future__ import annotations

import math
import threading
import time
import uuid
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack, suppress
from typing import Any, NamedTuple

import neo4j

from netstore.core.errors import InputError, NetstoreError, StoreError
from netstore.core.progress import progress
from netstore.store import schema
from netstore.store.commit.header import Header
from netstore.store.connection import Connection, MemoryLimitError, ReadOnlyError, ServerLostError, warn
from netstore.store.server import writers

#: A lease lasts this long, and is renewed six times in that span.
LEASE_SECONDS = 6.0
#: How long a writer that has just been killed may take to go.
_GRACE_SECONDS = 1.0
#: How long a command spends on removing interrupted writes to networks that it does not use.
CLEAN_UP_SECONDS = 1.0
_DELETED_AT_ONCE = 10_000

# The node is locked before its token is read. Otherwise two writers could both see their own.
_IF_TOKEN = """MATCH (n:Network {name: $network}) SET n.lock = true REMOVE n.lock
WITH n WHERE coalesce(n.token, '') = $token"""
_HOLD = "n.token = $mine, n.purpose = $purpose, n.lease = timestamp() + $milliseconds"
# The first match keeps a writer that is still waiting for its claim from waiting for the lock too.
_RENEW = f"""MATCH (:Network {{name: $network, token: $token}})
{_IF_TOKEN} SET n.lease = timestamp() + $milliseconds"""
#: The fields of a `Holder`, for the `Network` node `n`.
HOLDER = "[n.name, n.token, n.purpose, coalesce(n.lease, 0), coalesce(n.lease, 0) < timestamp(), n.header]"

_BEYOND = "r.number >= $first"
_FIRST_INTERACTIONS = f"{schema.INTERACTION.where(_BEYOND)} WITH r LIMIT $limit"
_DELETE_MEMBERS = f"{_FIRST_INTERACTIONS} MATCH (r)-[m:MEMBER]->() WITH m LIMIT $limit * 4 DELETE m"


class BusyError(StoreError):
    """A live writer holds the network."""


class ClaimLostError(StoreError):
    """The token on the network is no longer this writer's."""


class Holder(NamedTuple):
    """The claim on a `Network` node. `token` is None if there is none; `purpose` is "write" or "clean"."""

    name: str
    token: str | None
    purpose: str | None
    lease: int
    expired: bool
    header: str | None

    @classmethod
    def of(cls, connection: Connection, name: str) -> Holder | None:
        """The claim on a network, or None if the network has no node."""
        rows = connection.fetch(f"MATCH (n:Network {{name: $name}}) RETURN {HOLDER}", name=name)
        return cls(*rows[0][0]) if rows else None

    def is_alive(self, connection: Connection) -> bool | None:
        """Whether the writer is running. None means that it is elsewhere and its lease has yet to run out."""
        alive = writers.is_alive(connection.uri, self.token) if self.token else False
        return False if alive is None and self.expired else alive


def clean_up(connection: Connection, holders: Iterable[Holder], needed: Callable[[str], bool]) -> list[str]:
    """Remove what dead writers had not published, and return the networks that still hold some of it.

    The work is finished for a network that is `needed`. For the others it is shared out over commands.
    """
    deadline, left = time.monotonic() + CLEAN_UP_SECONDS, []
    for holder in holders:
        if holder.is_alive(connection) is not False:
            continue
        try:
            schema.install(connection)
            with Claim(connection, holder.name, "clean") as claim, suppress(BusyError, ClaimLostError):
                claim.deadline = math.inf if needed(holder.name) else deadline
                claim.take()
                claim.release()
        except ServerLostError:
            raise
        except (TimeoutError, ReadOnlyError):
            left.append(holder.name)
        except NetstoreError as error:
            # Readers ignore what is unpublished, so a full disk need not stop them.
            warn(f"An interrupted write to {holder.name!r} could not be removed yet. {error}")
    return left


class Claim:
    """The right to write one network. Closing it without `release` leaves the rest to `clean_up`."""

    def __init__(self, connection: Connection, name: str, purpose: str = "write") -> None:
        self.connection, self.name, self.purpose = connection, name, purpose
        #: Past this time on the monotonic clock, a rollback raises `TimeoutError`.
        self.deadline = math.inf
        self._token, self._deleted_at_once = "", _DELETED_AT_ONCE
        self._held = ExitStack()

    def __enter__(self) -> Claim:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Stop showing that this writer is alive."""
        self._held.close()

    def _begin(self) -> dict[str, Any]:
        """Take a fresh token and keep its lease going. Returns the parameters of `_HOLD`."""
        self.close()
        token = self._token = uuid.uuid4().hex
        closed = threading.Event()

        def extend(seconds: float) -> None:
            lease = int(1000 * seconds)
            with suppress(NetstoreError):
                self.connection.fetch(_RENEW, network=self.name, token=token, milliseconds=lease)

        def renew() -> None:
            while not closed.wait(LEASE_SECONDS / 6):
                extend(LEASE_SECONDS)

        self._held.enter_context(writers.writing(self.connection.uri, token))
        self._held.callback(lambda: extend(-1) if self._token else None)
        renewer = threading.Thread(target=renew, daemon=True)
        renewer.start()
        # A renewal that is under way must end before the lease is given up or the connection is closed.
        self._held.callback(renewer.join)
        self._held.callback(closed.set)
        milliseconds = int(1000 * LEASE_SECONDS)
        return {"network": self.name, "mine": token, "purpose": self.purpose, "milliseconds": milliseconds}

    def _when_free(self) -> Holder | None:
        """Wait until the network has no live holder, unless that is a writer, which raises `BusyError`."""
        first = holder = Holder.of(self.connection, self.name)
        grace = time.monotonic() + _GRACE_SECONDS
        while first and holder and holder.token != self._token:
            if (alive := holder.is_alive(self.connection)) is False:
                break
            proven = time.monotonic() >= grace if alive else holder.lease != first.lease
            if self.purpose == "clean" or (holder.purpose == "write" and proven):
                raise BusyError(
                    f"The network {self.name!r} is being written by a running session or import. "
                    "Stop that first, or wait until it ends. Nothing was changed."
                )
            time.sleep(0.05)
            holder = Holder.of(self.connection, self.name)
        return holder

    def create(self, kind: str) -> None:
        """Claim a name that is not in use, first removing what an interrupted import or drop left of it."""
        holder = Holder.of(self.connection, self.name)
        if holder and holder.token and not holder.header:
            with suppress(BusyError, ClaimLostError):
                self.take()
                self.release()
        # The node is made without a header, so that readers do not see it yet.
        rows = self.connection.fetch(
            f"""OPTIONAL MATCH (v:Vertex {{network: $network}}) WITH v LIMIT 1 WITH v WHERE v IS NULL
            MERGE (n:Network {{name: $network}}) ON CREATE SET n.kind = $kind, n.size = 0, {_HOLD}
            RETURN n.token""",
            kind=kind,
            **self._begin(),
        )
        if not rows or rows[0][0] != self._token:
            raise self._in_use()

    def _in_use(self) -> InputError:
        """The error for a name that could not be claimed, which says what has it."""
        holder = Holder.of(self.connection, self.name)
        if holder and holder.header:
            remedy = "Choose another name, append to it, or drop it first."
            return InputError(f"There is already a stored network named {self.name!r}. {remedy}")
        running = holder and holder.token
        user = "another import that is running now" if running else "nodes made or edited by hand"
        return InputError(f"The name {self.name!r} is already in use by {user}. Choose another name.")

    def take(self, *, roll_back: bool = True) -> str | None:
        """Claim a stored network, roll back an interrupted write, and return the header's text."""
        hold = self._begin()
        swap = f"{_IF_TOKEN} AND coalesce(n.lease, 0) = $lease SET {_HOLD} RETURN n.header"
        while (holder := self._when_free()) and (holder.token or holder.header):
            for (text,) in self.connection.fetch(swap, token=holder.token or "", lease=holder.lease, **hold):
                if holder.token:
                    writers.forget(self.connection.uri, holder.token)
                    if roll_back:
                        self.roll_back(Header.from_json(self.name, text) if text else None)
                return text
        raise ClaimLostError(f"The network {self.name!r} was dropped by another command.")

    def commit(self, cypher: str, parameters: Mapping[str, Any]) -> neo4j.SummaryCounters:
        """Run a statement, and commit it only if the claim still holds."""

        def work(session: neo4j.Session) -> neo4j.SummaryCounters:
            with session.begin_transaction() as transaction:
                # The plans are fixed by hints, so planning again as the store grows would be wasted.
                result = transaction.run(f"CYPHER replan=skip {cypher}", {**parameters}, network=self.name)
                counters = result.consume().counters
                guard = transaction.run(f"{_IF_TOKEN} RETURN 1", network=self.name, token=self._token)
                self._require(list(guard))
                return counters

        try:
            return self.connection.retried(work)
        except InputError:
            self._update("")  # A clash with stored rows may only show that the claim has been lost.
            raise

    def _update(self, clause: str, **parameters: Any) -> None:
        """Apply a Cypher clause to the `Network` node `n`, if the claim still holds."""
        cypher = f"{_IF_TOKEN} {clause} RETURN 1"
        self._require(self.connection.fetch(cypher, network=self.name, token=self._token, **parameters))

    def _require(self, guard: list[neo4j.Record]) -> None:
        if not guard:
            raise ClaimLostError(
                f"Another command took over or removed {self.name!r}, so this write was abandoned."
            )

    def publish(self, header: Header | None, **properties: Any) -> None:
        """Show readers everything that the header counts, or with None, nothing."""
        values = {"size": header.rows, "directed": header.directed} if header else {"size": 0}
        text = header and header.to_json()
        self._update("SET n += $values", values={**values, **properties, "header": text})

    def release(self) -> None:
        """Give up a network that has no unpublished rows. One that was never published goes altogether."""
        self._update(
            "REMOVE n.token, n.purpose, n.lease "
            "WITH n WHERE n.header IS NULL DETACH DELETE n WITH count(*) AS done"
        )
        self._token = ""
        self.close()

    def roll_back(self, header: Header | None) -> None:
        """Delete all that lies beyond a header, or with None, everything."""
        rows, vertices, entries = (header.rows, header.vertices, header.entries) if header else (0, 0, 0)
        with progress(f"Removing rows of {self.name}"):
            for element in (schema.EDGE, schema.TIE):
                self._delete(f"{element.where(_BEYOND)} AND a:Vertex WITH r LIMIT $limit DELETE r", rows)
            # Members go first and in bounded numbers, since interactions may be of any size.
            self._delete(_DELETE_MEMBERS, rows)
            while self._delete_some(f"{_FIRST_INTERACTIONS} DETACH DELETE r", rows):
                self._delete(_DELETE_MEMBERS, rows)
            for element, first in ((schema.VERTEX, vertices), (schema.ENTRY, entries)):
                self._delete(f"{element.where(_BEYOND)} WITH r LIMIT $limit DETACH DELETE r", first)
            if header and header.horizon is not None:
                self._reopen_ties(header, header.horizon.to_physical().item())

    def _delete(self, deletion: str, first: int) -> None:
        while self._delete_some(deletion, first):
            pass

    def _delete_some(self, deletion: str, first: int) -> bool:
        """Run one batch of a deletion, halved until the server has memory for it. Says if any went."""
        try:
            deleted = self.commit(deletion, {"first": first, "limit": self._deleted_at_once}).contains_updates
        except MemoryLimitError:
            if self._deleted_at_once == 1:
                raise
            self._deleted_at_once //= 2
            return self._delete_some(deletion, first)
        if deleted and time.monotonic() > self.deadline:
            raise TimeoutError
        return deleted

    def _reopen_ties(self, header: Header, horizon: float) -> None:
        """Remove the ends that an unpublished write gave to published spells."""
        end = header.own_properties[-1].codec.read.format("r.end")
        cypher = f"{schema.TIE.where(schema.IN_RANGE)} AND {end} > $horizon REMOVE r.end"
        for first in range(0, header.rows, _DELETED_AT_ONCE):
            self.commit(cypher, {"first": first, "stop": first + _DELETED_AT_ONCE, "horizon": horizon})
