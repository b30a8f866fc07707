"""The sessions that a store holds, as their networks' records tell of them."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Generator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple

import polars as pl

from dynamics.status import NetworkStatus, SessionStatus, how_to_resume
from netstore.core.errors import InputError, choose
from netstore.store import Store

#: A session has the first of these that any of its networks has.
_PRECEDENCE = ("running", "failed", "stopped", "finished")


class StoredSession(NamedTuple):
    """A stored session's status, and its settled scenario if it came from one."""

    status: SessionStatus
    scenario: Mapping[str, Any] | None


def opened(store: Store | None) -> AbstractContextManager[Store]:
    """The caller's store, left open, or else the usual one for the length of a block."""
    return Store() if store is None else nullcontext(store)


def _records(store: Store) -> dict[str, list[Mapping[str, Any]]]:
    found = defaultdict(list)
    for header in store.headers():
        if header.record and "session" in header.record:
            found[header.record["session"]].append(header.record)
    return dict(sorted(found.items()))


def _status(records: Sequence[Mapping[str, Any]], alive: bool) -> SessionStatus:
    latest = max(records, key=lambda record: record["progress"]["time"])
    names = latest["networks"]
    held = {record["progress"]["network"]: NetworkStatus(**record["progress"]) for record in records}
    state = min((record["status"] for record in records), key=_PRECEDENCE.index)
    status = "running" if alive else "interrupted" if state == "running" else state
    notes = [f"Its network {name!r} is not in the store." for name in names if name not in held]
    if status in ("stopped", "interrupted") and latest["scenario"]:
        notes.append(how_to_resume(latest["session"]))
    return SessionStatus(
        name=latest["session"],
        status=status,
        events=sum(network.events for network in held.values()),
        time=latest["progress"]["time"],
        networks=tuple(held[name] for name in names if name in held),
        notes=tuple(notes),
        **{key: latest[key] for key in ("until", "seed", "seconds", "events_per_second")},
    )


def _stored(store: Store, name: str, records: Sequence[Mapping[str, Any]]) -> StoredSession:
    running = [record["progress"]["network"] for record in records if record["status"] == "running"]
    alive = any(map(store.is_being_written, running))
    if running and not alive:
        # The writer may have finished since the records were read.
        records = _records(store).get(name, records)
    return StoredSession(_status(records, alive), records[0]["scenario"])


def stored_session(store: Store, name: str) -> StoredSession:
    """One session by its name."""
    records = _records(store)
    if not records:
        raise InputError(
            f"There is no session {name!r}: the store holds none. Start one with `netstore stream run`."
        )
    return _stored(store, name, choose(records, name, "session"))


def sessions(store: Store | None = None) -> pl.DataFrame:
    """A row for each stored session."""
    with opened(store) as held:
        found = [_stored(held, name, records).status for name, records in _records(held).items()]
    schema = {"name": str, "status": str, "events": int, "time": float, "until": float, "seed": int}
    rows = [[*(getattr(s, key) for key in schema), [n.network for n in s.networks]] for s in found]
    return pl.DataFrame(rows, {**schema, "networks": pl.List(pl.String)}, orient="row")


def watch(
    name: str, *, store: Store | None = None, every: float = 0.5, patient: bool = False
) -> Generator[SessionStatus, None, None]:
    """A stored session's status now, and `every` so many seconds for as long as it runs.

    A `patient` watch also waits for an interrupted session to be resumed.
    """
    if not every > 0:
        raise InputError(f"The time between looks is {every}; give a number of seconds above 0.")
    with opened(store) as held:
        while True:
            status = stored_session(held, name).status
            yield status
            if status.status != "running" and not (patient and status.status == "interrupted"):
                return
            time.sleep(every)
