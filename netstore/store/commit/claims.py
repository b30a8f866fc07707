"""One writer at a time for each network, and the removal of what an interrupted writer left.

A writer puts a fresh token on the `Network` node, and each of its transactions commits only if the token is
still there. It shows that it is alive by holding an idle transaction open, labelled with that token. A token
with no such transaction behind it marks an interrupted write.
"""

from __future__ import annotations

import time
import uuid
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from typing import Any

import neo4j

from netstore.core.errors import InputError, NetstoreError, StoreError
from netstore.core.progress import progress
from netstore.store import schema
from netstore.store.commit.header import Header
from netstore.store.connection import Connection, DeadlockError, ServerLostError, warn

#: How long the server may take to notice that a killed writer has gone.
_GRACE_SECONDS = 1.0
_DELETED_AT_ONCE = 10_000

# The node is locked before its token is read. Otherwise two writers could both see their own.
_IF_TOKEN = """MATCH (n:Network {name: $network}) SET n.lock = true REMOVE n.lock
WITH n WHERE coalesce(n.token, '') = $token"""

_BEYOND = "r.number >= $first"
_FIRST_INTERACTIONS = f"{schema.INTERACTION.where(_BEYOND)} WITH r LIMIT $limit"
_DELETE_MEMBERS = f"{_FIRST_INTERACTIONS} MATCH (r)-[m:MEMBER]->() WITH m LIMIT $limit * 4 DELETE m"


class BusyError(StoreError):
    """A live writer holds the network."""


class ClaimLostError(StoreError):
    """The token on the network is no longer this writer's."""


def holders(connection: Connection) -> dict[str, str]:
    """The purpose of each live claim, by its token."""
    rows = connection.fetch(
        "SHOW TRANSACTIONS YIELD metaData, status WHERE metaData.netstore IS NOT NULL "
        "AND NOT status STARTS WITH 'Terminated' RETURN metaData.netstore, metaData.purpose"
    )
    return {row[0]: row[1] for row in rows}


def clean_up(connection: Connection, claimed: list[tuple[str, str]]) -> None:
    """Remove whatever interrupted writers had not published, given each claimed network and its token."""
    live = holders(connection) if claimed else {}
    for name, token in claimed:
        if live.get(token, "clean") == "clean":
            try:
                with Claim(connection, name, "clean") as claim, suppress(BusyError, ClaimLostError):
                    claim.take(grace=0)
                    claim.release()
            except ServerLostError:
                raise
            except NetstoreError as error:
                # Readers ignore what is unpublished, so a full disk or a read-only user need not stop them.
                warn(f"An interrupted write to {name!r} could not be removed yet. {error}")


class Claim:
    """The right to write one network. Closing it without `release` leaves the rest to `clean_up`."""

    def __init__(self, connection: Connection, name: str, purpose: str = "write") -> None:
        self.connection, self.name, self.purpose = connection, name, purpose
        self._token = ""
        self._held = ExitStack()

    def __enter__(self) -> Claim:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Stop showing that this writer is alive."""
        with suppress(NetstoreError):
            self._held.close()

    def _begin(self) -> None:
        self.close()
        self._token = uuid.uuid4().hex
        with ExitStack() as held:
            session = held.enter_context(self.connection.session())
            label = {"netstore": self._token, "purpose": self.purpose}
            session.begin_transaction(metadata=label, timeout=0).run("RETURN 1").consume()
            self._held = held.pop_all()

    def is_live(self) -> bool:
        """Whether others can see that this writer is alive. After a restart of the server they cannot."""
        return self._token in holders(self.connection)

    def create(self, kind: str) -> None:
        """Claim a name that is not in use."""
        self._begin()
        # The node is made without a header, so that readers do not see it yet.
        rows = self.connection.fetch(
            """OPTIONAL MATCH (v:Vertex {network: $network}) WITH v LIMIT 1 WITH v WHERE v IS NULL
            MERGE (n:Network {name: $network}) ON CREATE SET n.kind = $kind, n.size = 0, n.token = $token
            RETURN n.token""",
            network=self.name,
            kind=kind,
            token=self._token,
        )
        if not rows or rows[0][0] != self._token:
            raise self._in_use()

    def _in_use(self) -> InputError:
        node = self._node()
        if node and node["header"]:
            remedy = "Choose another name, add to it with --append, or drop it first."
            return InputError(f"There is already a stored network named {self.name!r}. {remedy}")
        user = (
            "another import that is running now" if node and node["token"] else "nodes made or edited by hand"
        )
        return InputError(f"The name {self.name!r} is already in use by {user}. Choose another name.")

    def _node(self) -> neo4j.Record | None:
        cypher = "MATCH (n:Network {name: $network}) RETURN n.token AS token, n.header AS header"
        return next(iter(self.connection.fetch(cypher, network=self.name)), None)

    def take(self, grace: float = _GRACE_SECONDS, *, roll_back: bool = True) -> str | None:
        """Claim a stored network, roll back an interrupted write, and return the header's text."""
        self._begin()
        deadline = time.monotonic() + grace
        while (node := self._node()) and (node["token"] or node["header"]):
            purpose = holders(self.connection).get(node["token"]) if node["token"] else None
            if purpose is None:
                swap = f"{_IF_TOKEN} SET n.token = $mine RETURN n.header"
                seen = node["token"] or ""
                for (text,) in self.connection.fetch(swap, network=self.name, token=seen, mine=self._token):
                    if seen and roll_back:
                        self.roll_back(Header.from_json(self.name, text) if text else None)
                    return text
            elif purpose == "write" and time.monotonic() >= deadline:
                raise BusyError(
                    f"The network {self.name!r} is being written by a running session or import. "
                    "Stop that first, or wait until it ends. Nothing was changed."
                )
            time.sleep(0.05)
        raise ClaimLostError(f"The network {self.name!r} was dropped by another command.")

    def commit(self, cypher: str, parameters: Mapping[str, Any]) -> neo4j.SummaryCounters:
        """Run a statement, and commit it only if the claim still holds."""
        while True:
            try:
                with self.connection.session() as session, session.begin_transaction() as transaction:
                    # The plans are fixed by hints, so planning again as the store grows would be wasted.
                    result = transaction.run(
                        f"CYPHER replan=skip {cypher}", {**parameters}, network=self.name
                    )
                    counters = result.consume().counters
                    guard = transaction.run(f"{_IF_TOKEN} RETURN 1", network=self.name, token=self._token)
                    self._require(list(guard))
                    return counters
            except DeadlockError:
                continue
            except InputError:
                self._update("")  # A clash with stored rows may only show that the claim has been lost.
                raise

    def _update(self, clause: str, **parameters: Any) -> None:
        cypher = f"{_IF_TOKEN} {clause} RETURN 1"
        self._require(self.connection.fetch(cypher, network=self.name, token=self._token, **parameters))

    def _require(self, guard: list[neo4j.Record]) -> None:
        if not guard:
            raise ClaimLostError(
                f"Another command took over or removed {self.name!r}, so this write was abandoned."
            )

    def publish(self, header: Header | None) -> None:
        """Show readers everything that the header counts, or with None, nothing."""
        values = {"size": header.rows, "directed": header.directed} if header else {"size": 0}
        self._update("SET n += $values", values={**values, "header": header and header.to_json()})

    def mark_checked(self, mark: str) -> None:
        """Clear the mark that a user's writing query left, unless another query has written since."""
        self._update("SET n.unchecked = nullIf(n.unchecked, $mark)", mark=mark)

    def release(self) -> None:
        """Give up a network that has no unpublished rows. One that was never published goes altogether."""
        self._update("REMOVE n.token WITH n WHERE n.header IS NULL DETACH DELETE n WITH count(*) AS done")
        self.close()

    def roll_back(self, header: Header | None) -> None:
        """Delete all that lies beyond a header, or with None, everything."""
        rows = {"first": header.rows if header else 0, "limit": _DELETED_AT_ONCE}
        vertices = {**rows, "first": header.vertices if header else 0}
        with progress(f"Removing rows of {self.name}"):
            for element in (schema.EDGE, schema.TIE):
                ours = f"{element.where(_BEYOND)} AND a:Vertex"
                self._repeat(f"{ours} WITH r LIMIT $limit DELETE r", rows)
            self._delete_interactions(rows)
            self._repeat(f"{schema.VERTEX.where(_BEYOND)} WITH r LIMIT $limit DETACH DELETE r", vertices)
            if header and header.horizon is not None:
                self._reopen_ties(header, header.horizon.to_physical().item())

    def _repeat(self, deletion: str, parameters: Mapping[str, Any]) -> None:
        while self.commit(deletion, parameters).contains_updates:
            pass

    def _delete_interactions(self, parameters: Mapping[str, Any]) -> None:
        """Members go first and in bounded numbers, since interactions may be of any size."""
        while True:
            self._repeat(_DELETE_MEMBERS, parameters)
            if not self.commit(f"{_FIRST_INTERACTIONS} DETACH DELETE r", parameters).contains_updates:
                return

    def _reopen_ties(self, header: Header, horizon: float) -> None:
        end = header.own_properties[-1].codec.read.format("r.end")
        cypher = f"{schema.TIE.where(schema.IN_RANGE)} AND {end} > $horizon REMOVE r.end"
        for first in range(0, header.rows, 10 * _DELETED_AT_ONCE):
            self.commit(cypher, {"first": first, "stop": first + 10 * _DELETED_AT_ONCE, "horizon": horizon})
