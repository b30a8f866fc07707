"""The connection to one Neo4j database: opening it, retrying, and explaining its failures."""

from __future__ import annotations

import logging
import os
import re
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeVar

import neo4j
from neo4j.exceptions import AuthError, DriverError, Neo4jError, ServiceUnavailable, SessionExpired

from netstore.core.errors import InputError, NetstoreError, StoreError
from netstore.store.server.private import USER, PrivateServer

T = TypeVar("T")
U = TypeVar("U")

#: Transactions in flight at once: the server works on one while the client packs or unpacks the other.
IN_FLIGHT = 2

#: How long a failure that the driver calls retryable is retried, as while a cluster elects a leader.
_RETRY_SECONDS = 20
_OLDEST = 5, 26

# Every failure reaches the user as one of our errors, so the driver need not print it too.
logging.getLogger("neo4j").addHandler(logging.NullHandler())


class ServerLostError(StoreError):
    """The server is down or restarting. The same request may succeed later."""


class MemoryLimitError(StoreError):
    """A transaction needed more memory than the server allows, and was rolled back. A smaller one may do."""


class ReadOnlyError(InputError):
    """The user, the session or the database does not allow writing."""


class Connection:
    """The server that the arguments or the environment name, or else the private one."""

    def __init__(
        self,
        uri: str | None = None,
        user: str | None = None,
        password: str | None = None,
        database: str | None = None,
        home: str | Path | None = None,
    ) -> None:
        self._driver: neo4j.Driver | None = None
        #: Whether the server has answered, and has not been given up for lost since.
        self._reached = False
        self._bookmarks = neo4j.GraphDatabase.bookmark_manager()
        self.uri = uri or ("" if home else os.environ.get("NETSTORE_URI", ""))
        self.server = None if self.uri else PrivateServer(home)
        if "@" in self.uri:
            raise InputError(
                "The Neo4j address holds a user or password. Use NETSTORE_USER and NETSTORE_PASSWORD."
            )
        if self.server:
            self._user, self._password, self._database = USER, "", "neo4j"
        else:
            self._user = user or os.environ.get("NETSTORE_USER") or USER
            self._password = password or os.environ.get("NETSTORE_PASSWORD", "")
            self._database = database or os.environ.get("NETSTORE_DATABASE", "")

    def connect(self) -> None:
        """Be ready for sessions, starting the private server if it is not running."""
        if self.server and not (self._driver and self.server.still_running):
            self.server.start(keep=False)
            if (self.uri, self._password) != (self.server.uri, self.server.password):
                self.close()
                self.uri, self._password = self.server.uri, self.server.password
        self._driver = self._driver or self._new_driver(self.uri)
        if not (self.server or self._reached):
            self._check_server(self._driver)
            self._reached = True

    def _check_server(self, driver: neo4j.Driver) -> None:
        """Refuse a server that cannot be used, and name the reason."""
        try:
            agent = driver.get_server_info().agent
        except (Neo4jError, DriverError) as error:
            if "routing information" in str(error):  # Routing hides the cause, which a direct attempt shows.
                direct = self.uri.replace("neo4j", "bolt", 1).partition("?")[0]
                with self._new_driver(direct) as unrouted:
                    self._check_server(unrouted)
            raise self._explained(error) from error
        version = re.match(r"Neo4j/(\d+)\.(\d+)", agent)
        if version and tuple(map(int, version.groups())) < _OLDEST:
            raise StoreError(f"Neo4j at {self.uri} is too old ({agent}). netstore needs 5.26 or later.")

    def _new_driver(self, uri: str) -> neo4j.Driver:
        """A driver for an address. Nothing is sent until it is used."""
        try:
            if not self.uri.startswith(("bolt", "neo4j")):
                raise ValueError("netstore needs the Bolt protocol")
            return neo4j.GraphDatabase.driver(
                uri,
                auth=(self._user, self._password) if self._password else None,
                connection_timeout=10,
                liveness_check_timeout=1,  # A connection that has been idle may date from before a restart.
                notifications_min_severity="OFF",
                telemetry_disabled=True,
            )
        except (DriverError, ValueError) as error:
            raise InputError(
                f"{self.uri!r} is not a Neo4j address, such as bolt://localhost:7687 or neo4j+s://HOST. "
                "Check NETSTORE_URI."
            ) from error

    def close(self) -> None:
        if self._driver:
            self._driver.close()
            self._driver = None

    @contextmanager
    def session(self, *, read_only: bool = False) -> Iterator[neo4j.Session]:
        """A session whose failures are our own errors. In a cluster it goes to the leader if it may write."""
        if not (driver := self._driver):
            raise StoreError("The store has been closed. Use this inside its `with` block.")
        try:
            with driver.session(
                database=self._database or None,
                default_access_mode=neo4j.READ_ACCESS if read_only else neo4j.WRITE_ACCESS,
                bookmark_manager=self._bookmarks,
            ) as session:
                yield session
        except (Neo4jError, DriverError) as error:
            raise self._explained(error) from error

    def retried(self, work: Callable[[neo4j.Session], T], *, read_only: bool = False) -> T:
        """Run one transaction's work, again and with growing pauses while the failure is retryable."""
        pause, deadline = 0.01, None
        while True:
            try:
                with self.session(read_only=read_only) as session:
                    return work(session)
            except NetstoreError as error:
                cause, lost = error.__cause__, isinstance(error, ServerLostError)
                retryable = isinstance(cause, Neo4jError | DriverError) and cause.is_retryable()
                # The same request needs the same memory, and a lost private server has to be started.
                hopeless = isinstance(error, MemoryLimitError) or (lost and not self._reached)
                deadline = deadline or time.monotonic() + _RETRY_SECONDS
                if not retryable or hopeless or time.monotonic() > deadline:
                    self._reached &= not lost
                    raise
            time.sleep(pause)
            pause = min(2 * pause, 1.0)

    def fetch(self, cypher: str, /, **parameters: Any) -> list[neo4j.Record]:
        """Run one statement in a transaction of its own. It must be safe to repeat."""
        values = {key: in_utc(value) for key, value in parameters.items()}
        return self.retried(lambda session: list(session.run(cypher, values)))

    def _explained(self, error: Neo4jError | DriverError) -> NetstoreError:
        """A driver's error as one of netstore's, whose message gives the cause and the remedy."""
        where = "The private Neo4j" if self.server else f"Neo4j at {self.uri}"
        code, message = (error.code or "", error.message or "") if isinstance(error, Neo4jError) else ("", "")
        if isinstance(error, AuthError) or code.endswith("AuthenticationRateLimit"):
            remedy = (
                f"Put the right one in {self.server.password_file}. If it is lost, `netstore server backup "
                "FILE` and then `netstore server restore FILE` keep the data and set the password afresh."
                if self.server
                else "Check NETSTORE_USER and NETSTORE_PASSWORD."
            )
            return StoreError(f"{where} refused the password of the user {self._user!r}. {remedy}")
        if code.endswith("DatabaseNotFound"):
            return StoreError(f"{where} has no database {self._database!r}. Check NETSTORE_DATABASE.")
        if "OutOfMemory" in code or code.endswith("MemoryLimit"):
            return MemoryLimitError(
                "The query needs more memory than Neo4j has, and was rolled back. Add a LIMIT, aggregate "
                "sooner, or write in batches with CALL (...) { ... } IN TRANSACTIONS."
            )
        if code.endswith("AccessMode"):
            return ReadOnlyError("This query would change the store. Pass `write=True` to allow that.")
        if "Forbidden" in code or "ReadOnly" in code:
            return ReadOnlyError(f"{where} does not allow the user {self._user!r} to do this: {message}")
        causes = "" if code else " ".join(map(repr, _causes(error)))
        for pattern, explanation in _CONNECTION_FAULTS.items():
            if not (self.server or self._reached) and re.search(pattern, causes):
                return StoreError(f"{where} {explanation}")
        if isinstance(error, _LOST) or code.endswith(_LOST_CODES):
            remedy = (
                f"Run the command again. If that fails too, see {self.server.log_file.parent}."
                if self.server
                else "Check NETSTORE_URI, and that the server is running."
            )
            return ServerLostError(
                f"{where} is not answering: it is down, or stopped during the request. "
                f"Stored networks are unharmed. {remedy}"
            )
        if ".DatabaseError." in code and (code.endswith(_WRITE_FAILURES) or "critical error" in message):
            restart = "run `netstore server stop`" if self.server else "restart the server"
            return StoreError(
                f"{where} could not write to its disk, which is probably full ({message.rstrip('.')}). "
                f"Stored networks are unharmed. Make room, {restart}, and run the command again."
            )
        kind = InputError if ".ClientError." in code else StoreError
        return kind(f"Neo4j refused the request: {message or error}")


_WRITE_FAILURES = ("TransactionCommitFailed", "TransactionLogError", "TransactionStartFailed")
_LOST = (ServiceUnavailable, SessionExpired)
_LOST_CODES = ("DatabaseUnavailable", "Terminated", "NotALeader", "LockClientStopped")

#: Why a first connection failed, by what the driver's error or one of its causes says.
_CONNECTION_FAULTS = {
    "CERTIFICATE_VERIFY_FAILED": "has a TLS certificate that this machine does not trust. If it is "
    "self-signed and you trust the network, begin NETSTORE_URI with bolt+ssc:// or neo4j+ssc://.",
    "SSL|BoltSecurityError": "does not speak TLS on that port. Leave +s or +ssc out of NETSTORE_URI.",
    "looks like HTTP": "is a web port. Give the Bolt port, usually 7687, in NETSTORE_URI.",
    "BoltHandshakeError|UnsupportedServerProduct|ConfigurationError": "is too old, or is not Neo4j. "
    "netstore needs Neo4j 5.26 or later.",
    "handshake response|ConnectionReset": "closed the connection at once, as a server that requires TLS "
    "does. Begin NETSTORE_URI with bolt+s:// or neo4j+s://.",
    "gaierror|DNS resolve": "cannot be found: no host has that name. Check NETSTORE_URI.",
}


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    """An error and all that led to it."""
    if error is not None:
        yield error
        grouped = error.exceptions if isinstance(error, BaseExceptionGroup) else ()
        for cause in (error.__cause__, *grouped):
            yield from _causes(cause)


def warn(message: str) -> None:
    """Tell the user of a fault that does not stop the command."""
    logging.getLogger("netstore").warning("Warning: %s", message)


def in_utc(value: Any) -> Any:
    """An instant in UTC, as stored, since Cypher tells equal instants apart by their zones."""
    return value.astimezone(UTC) if isinstance(value, datetime) and value.tzinfo else value


def overlapped(job: Callable[[T], U], items: Iterable[T]) -> Iterator[U]:
    """Results in order, with `IN_FLIGHT` jobs running. After a failure no further job starts."""
    items = list(items)
    if len(items) < 2:
        yield from map(job, items)
        return
    pool = ThreadPoolExecutor(IN_FLIGHT)
    try:
        yield from pool.map(job, items)
    finally:
        pool.shutdown(cancel_futures=True)
