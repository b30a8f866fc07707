"""Events written to Neo4j, exactly once.

Each batch commits together with a record of how far its network has come. No generator's state is saved. A
session resumes by being drawn again from its seed, which is about a hundred times as fast as writing it, and
the sink skips the events that are stored once a checksum has shown that the events are the same.
"""

import zlib
from collections.abc import Collection, Mapping
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

import numpy as np

from dynamics.batches import Arrived, Batch, Changed
from dynamics.processes.process import Process
from dynamics.sinks.sink import SessionView, Sink, require_unstarted
from netstore.core.errors import InputError, StoreError
from netstore.core.results import format_number, plain
from netstore.store import Store, Writer, check_name

#: How long a lost server is waited for, in seconds.
PATIENCE = 600


class StoreSink(Sink):
    """Stores each network under its name, exactly once. Other processes can read it as it grows.

    Args:
        store: The store. By default `netstore.Store()`.
        resume: The same session has run before, and the sink goes on from what it stored.
        append: The stored networks that their processes continue in place.
        scenario: A scenario to keep for `dynamics.resume`.

    Examples:
        >>> import netstore
        >>> from dynamics import Session
        >>> session = Session("sink-example", seed=1)
        >>> _ = session.replay("sink-example", netstore.Interactions.from_lists(["ab"], time=[5]))
        >>> session.run(None, StoreSink()).events
        1
    """

    def __init__(
        self,
        store: Store | None = None,
        *,
        resume: bool = False,
        append: Collection[str] = (),
        scenario: Mapping[str, Any] | None = None,
    ) -> None:
        self._given, self._resume, self._append, self._scenario = store, resume, append, scenario

    def open(self, session: SessionView) -> None:
        require_unstarted(session, "The store")
        for name in session.processes:
            check_name(name)
        super().open(session)
        with ExitStack() as stack:
            store = self._given or stack.enter_context(Store())
            records = {header.name: header.record or {} for header in store.headers()}
            self._check_names(records)
            self._networks = {}
            for name, process in session.processes.items():
                first = self._record(process, [])
                if name in records:
                    writer = stack.enter_context(store.claim(name, patience=PATIENCE))
                    if records[name].get("session") != session.name:
                        _check_unchanged(writer, process)
                        writer.note(first, process.provenance)
                else:
                    created = store.create(name, process.beginning, record=first, patience=PATIENCE)
                    writer = stack.enter_context(created)
                self._networks[name] = network = _StoredNetwork(writer)
                network.take_over(session, first)
            self._resources = stack.pop_all()

    def _check_names(self, records: Mapping[str, Mapping[str, Any]]) -> None:
        """Refuse names that another stored session or network has, given each stored network's record."""
        name = self.session.name
        if not self._resume and any(record.get("session") == name for record in records.values()):
            raise InputError(
                f"The store already has a session named {name!r}. Go on with it (netstore stream resume "
                f"{name}), give this one another name, or drop that one's networks."
            )
        for network in self.session.processes.keys() & records.keys():
            if records[network].get("session") != name and network not in self._append:
                raise InputError(
                    f"The store already has a network named {network!r}. Choose another name, or drop it."
                )
        for network in set(self._append) - records.keys():
            raise InputError(f"There is no stored network {network!r} to continue.")

    def _record(self, process: Process, checksums: list[int]) -> dict[str, Any]:
        """The record of progress that is committed with a batch. Its keys are part of the stored format."""
        status = self.session.status()
        return {
            "session": status.name,
            "status": "running",
            "seed": status.seed,
            "until": status.until,
            "seconds": status.seconds,
            "events_per_second": status.events_per_second,
            "networks": list(self.session.processes),
            "progress": plain(self.session.network_status(process)),
            "checksums": checksums,
            "alarms": len(process.alarms),
            "scenario": self._scenario,
        }

    def write(self, batch: Batch) -> None:
        network = self._networks[batch.network]
        if batch.first >= 0 and network.is_new(batch):
            process = self.session.processes[batch.network]
            network.add(batch, self._record(process, network.checksums), process.alarms)

    def close(self) -> None:
        with self._resources:
            # After a write has failed, another would only wait for the server again.
            if all(network.writable for network in self._networks.values()):
                for name, network in self._networks.items():
                    network.finish(self.session.state, self.session.processes[name])


def _check_unchanged(writer: Writer, process: Process) -> None:
    """Refuse to continue a stored network in place unless it is the one that the process began from."""
    header, first = writer.header, process.beginning
    if (header.kind, header.directed, header.vertices) != (first.kind, first.directed, len(first.vertices)):
        raise InputError(
            f"The stored network {process.network!r} is not the one that the process continues: its kind, "
            "direction or vertices differ. Write the continuation under a new name."
        )


class _StoredNetwork:
    """One stored network, its writer, and the record that was committed last."""

    def __init__(self, writer: Writer) -> None:
        self.writer = writer
        self.record: dict[str, Any] = dict(writer.header.record or {})
        self.checksums: list[int] = []
        self.writable = True
        self._catching_up = bool(self.record["checksums"])

    def take_over(self, session: SessionView, fresh: Mapping[str, Any]) -> None:
        """Mark the network as running, and have the session end a batch where the stored events end."""
        if not self._catching_up:
            return
        reached = self.record["progress"]["time"]
        if session.env.until < reached:
            raise InputError(
                f"The run ends at {format_number(session.env.until)}, "
                f"and {format_number(reached)} is already stored."
            )
        self.record |= {name: fresh[name] for name in ("status", "until", "scenario")}
        self.writer.note(self.record)
        session.already_stored(reached)

    def is_new(self, batch: Batch) -> bool:
        """Add a batch to the checksums, and say whether it lies past what is stored."""
        arrays = batch.arrays()
        before = self.checksums or [0] * len(arrays)
        self.checksums = [
            zlib.crc32(np.ascontiguousarray(a).data, crc) for a, crc in zip(arrays, before, strict=True)
        ]
        if not self._catching_up:
            return True
        stored = self.record["progress"]
        if batch.through >= stored["time"] or batch.last:
            if (batch.first + len(batch), self.checksums) != (stored["events"], self.record["checksums"]):
                raise StoreError(
                    f"Drawn again, {batch.network!r} does not give the {stored['events']:,} events that are "
                    "stored, so nothing was added. Its seed, its inputs or the version of netstore or NumPy "
                    "has changed since it began."
                )
            self._catching_up = False
        return False

    def add(self, batch: Batch, record: dict[str, Any], alarms: list[dict[str, Any]]) -> None:
        """Commit a batch, its record and the alarms that are not yet stored together."""
        header = self.writer.header
        newcomers = batch.vertices.take(np.arange(header.vertices, len(batch.vertices)))
        self.writable, stored = False, self.record.get("alarms", 0)
        record["alarms"] = max(record["alarms"], stored)
        if isinstance(batch, Changed):
            self.writer.add_changes(batch.changes, times=batch.observed, newcomers=newcomers, record=record)
        elif isinstance(batch, Arrived):
            rows = batch.rows
            self.writer.add_interactions(
                rows.members,
                rows.offsets,
                time=None if header.time_type is None else rows.time,
                count=rows.count,
                attributes=rows.attributes,
                member_attributes=rows.member_attributes,
                newcomers=newcomers,
                record=record,
                entries=[("alarm", alarm) for alarm in alarms[stored:]],
            )
        self.record, self.writable = record, True

    def finish(self, status: str, process: Process) -> None:
        """Record how the run ended, and the changes of parameters that the stored events came under."""
        provenance = self.writer.header.provenance
        if not self._catching_up:
            provenance = replace(provenance, details=process.provenance.details)
        self.writer.note({**self.record, "status": status}, provenance)
