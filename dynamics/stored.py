"""The status of the sessions in a store, from the records in their networks' headers."""

import time
from collections import defaultdict
from collections.abc import Generator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from dynamics.status import NetworkStatus, SessionStatus, how_to_resume
from netstore.core.errors import InputError, choose
from netstore.core.results import counted
from netstore.networks.columns import seconds
from netstore.store import Header, Store

#: A session has the first of these that any of its networks has.
_PRECEDENCE = ("running", "failed", "stopped", "finished")


class StoredSession(NamedTuple):
    """A stored session's status, and its resolved scenario if it came from one."""

    status: SessionStatus
    scenario: Mapping[str, Any] | None


def opened(store: Store | None) -> AbstractContextManager[Store]:
    """The caller's store, left open, or else the usual one for the length of a block."""
    return Store() if store is None else nullcontext(store)


def _headers(store: Store) -> dict[str, list[Header]]:
    """The headers of each session's networks."""
    found = defaultdict(list)
    for header in store.headers():
        if header.record and "session" in header.record:
            found[header.record["session"]].append(header)
    return dict(sorted(found.items()))


def _network_status(header: Header, record: Mapping[str, Any]) -> NetworkStatus:
    """A stored network's status: from its record if it is simulated, and its header if followed."""
    if "feed" not in record:
        return NetworkStatus(**record["progress"])
    elapsed = 0.0 if header.times is None or header.times.is_empty() else float(np.ptp(seconds(header.times)))
    return NetworkStatus(
        network=header.name,
        kind=header.kind,
        model="follow",
        time=elapsed,
        events=header.rows,
        vertices=header.observed,
        readings=record["feed"].get("readings", {}),
    )


def stored_status(headers: Sequence[Header], alive: bool) -> SessionStatus:
    """A session's status, from its networks' headers and whether its writer is alive."""
    parts = [(each, each.record, _network_status(each, each.record)) for each in headers if each.record]
    header, latest, furthest = max(parts, key=lambda part: part[2].time)
    names, found = latest["networks"], {network.network: network for _, _, network in parts}
    state = min((record["status"] for _, record, _ in parts), key=_PRECEDENCE.index)
    status = "running" if alive else "interrupted" if state == "running" else state
    notes = [f"Its network {name!r} is not in the store." for name in names if name not in found]
    if rejected := latest.get("feed", {}).get("rejected", 0):
        file = latest["feed"]["rejected_file"]
        notes.append(f"{counted(rejected, 'bad row')} set aside, with reasons, in {file!r}.")
    if status in ("stopped", "interrupted") and latest["scenario"]:
        notes.append(how_to_resume(latest["session"]))
    return SessionStatus(
        name=latest["session"],
        status=status,
        events=sum(network.events for network in found.values()),
        time=furthest.time,
        last_time=header.summary().last_time,
        rejected=rejected,
        networks=tuple(found[name] for name in names if name in found),
        notes=tuple(notes),
        **{key: latest[key] for key in ("until", "seed", "seconds", "events_per_second")},
    )


def _stored(store: Store, name: str, headers: Sequence[Header]) -> StoredSession:
    """A session from its networks' headers, after asking the store whether its writer is alive."""
    running = [header.name for header in headers if (header.record or {})["status"] == "running"]
    alive = any(map(store.is_being_written, running))
    if running and not alive:
        # The writer may have finished since the headers were read.
        headers = _headers(store).get(name, headers)
    return StoredSession(stored_status(headers, alive), (headers[0].record or {})["scenario"])


def stored_session(store: Store, name: str) -> StoredSession:
    """One session by its name."""
    headers = _headers(store)
    if not headers:
        raise InputError(
            f"There is no session {name!r}: the store holds none. Start one with `netstore stream run`."
        )
    return _stored(store, name, choose(headers, name, "session"))


def sessions(store: Store | None = None) -> pl.DataFrame:
    """List the stored sessions.

    Args:
        store: The store. By default `netstore.Store()`.

    Returns:
        A row for each session, in order of name.

    Examples:
        >>> sessions().columns
        ['name', 'status', 'events', 'time', 'until', 'seed', 'networks']
    """
    with opened(store) as store:
        found = [_stored(store, name, headers).status for name, headers in _headers(store).items()]
    schema = {"name": str, "status": str, "events": int, "time": float, "until": float, "seed": int}
    rows = [[*(getattr(s, key) for key in schema), [n.network for n in s.networks]] for s in found]
    return pl.DataFrame(rows, {**schema, "networks": pl.List(pl.String)}, orient="row")


def watch(
    name: str, *, store: Store | None = None, every: float = 0.5, patient: bool = False
) -> Generator[SessionStatus, None, None]:
    """Yield a stored session's status now, and again and again for as long as it runs.

    Args:
        name: The session's name.
        store: The store. By default `netstore.Store()`.
        every: The seconds between readings.
        patient: Also wait for an interrupted session to be resumed.

    Yields:
        The session's status at each reading.

    Raises:
        InputError: If there is no such session.

    Examples:
        >>> import dynamics
        >>> _ = dynamics.follow([[("a", "b")]], "watch-example")
        >>> [status.status for status in watch("watch-example")]
        ['finished']
    """
    if not every > 0:
        raise InputError(f"`every` is {every}; give a number of seconds above 0.")
    with opened(store) as store:
        while True:
            status = stored_session(store, name).status
            yield status
            if status.status != "running" and not (patient and status.status == "interrupted"):
                return
            time.sleep(every)
