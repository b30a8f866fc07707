"""The one commit protocol, for imports, appends and sessions.

A write commits its vertices, then its rows, in many transactions that readers ignore, and then publishes
them all by replacing the header. If it is cut short, whatever lies beyond the header is rolled back.
"""

from __future__ import annotations

import shutil
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext, suppress
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from netstore.core.errors import InputError, NetstoreError, StoreError
from netstore.core.progress import progress
from netstore.networks import Network, Provenance, TieChanges, Vertices, columns
from netstore.networks.interactions import MAX_TOTAL_DEGREE
from netstore.networks.rows import Rows
from netstore.numerics import ragged
from netstore.scans import Scan
from netstore.scans.rows import in_time_order
from netstore.store import schema
from netstore.store.commit.claims import Claim, ClaimLostError
from netstore.store.commit.header import Header
from netstore.store.connection import MemoryLimitError, ServerLostError, overlapped
from netstore.store.io import statements
from netstore.store.io.reading import ChangedError, StoredNetwork
from netstore.store.io.ties import OpenTies, spells_and_closings
from netstore.store.schema import check_vertex_names
from netstore.store.server.installation import ANOTHER_NEO4J

#: A generous estimate of the disk that one member or vertex takes, with its indexes and its log.
_BYTES_EACH = 300
_SPARE_BYTES = 64 << 20

#: An entry of a network's journal: its kind, and data that JSON can hold.
Entry = tuple[str, Any]

_NO_VERTICES = Vertices.numbered(0)
_NO_ROWS = Rows(np.zeros(0, np.int32), np.zeros(1, np.int64))


def extended(header: Header, rows: Rows, newcomers: int, observed: int) -> Header:
    """The header after these rows, `newcomers` more vertices, and `observed` more that appear."""
    count = rows.own.get_column("count", default=None)
    total_degree = len(rows.members) if count is None else int(count.to_numpy() @ np.diff(rows.offsets))
    if header.total_degree + total_degree >= MAX_TOTAL_DEGREE:
        raise InputError(f"The counts add up to more than the limit of {MAX_TOTAL_DEGREE:,} appearances.")
    times, horizon, in_order = header.times, header.horizon, header.in_order
    if times is not None and header.relational and len(rows):
        together = pl.concat([times, rows.own["time"]])
        in_order = in_order and together.is_sorted()
        ticks = together.to_physical().to_numpy()
        times = together.gather([int(ticks.argmin()), int(ticks.argmax())])
    elif times is not None and not header.relational:
        parts = [times, *rows.own, *([] if horizon is None else [horizon])]
        horizon = pl.concat([part.alias("time") for part in parts]).drop_nulls().top_k(1)
    return replace(
        header,
        rows=header.rows + len(rows),
        members=header.members + len(rows.members),
        vertices=header.vertices + newcomers,
        observed=header.observed + observed,
        interactions=header.interactions + (len(rows) if count is None else int(count.sum())),
        total_degree=header.total_degree + total_degree,
        times=times,
        horizon=horizon,
        in_order=in_order,
    )


class Writer:
    """Adds to one network. Each call is all or nothing, and is published when it returns.

    `Store.create` and `Store.claim` give one. A call raises `StoreError` if it cannot be committed.

    Args:
        claim: The right to write the network.
        header: What has been published. The attribute of that name follows each call.
        patience: How many seconds to wait for a server that is lost during a call. The call then takes effect
            exactly once.

    Examples:
        >>> from netstore import Interactions, Store
        >>> with Store() as store:
        ...     with store.create("written-example", Interactions.from_lists(["ab"])) as writer:
        ...         writer.add_interactions(np.array([1, 0]), np.array([0, 2]))
        ...     store.load("written-example").to_frame().rows()
        ...     store.drop("written-example")
        [('a', 'b'), ('b', 'a')]
    """

    def __init__(self, claim: Claim, header: Header, patience: float = 0) -> None:
        self.header, self._claim, self._patience = header, claim, patience
        #: The revision of a write that began and is not known to have been published.
        self._pending: str | None = None
        #: Whether calls are being held back, to be published together.
        self._holding = False
        self._seen: np.ndarray | None = None
        self._open_ties: OpenTies | None = None

    def __enter__(self) -> Writer:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Give up the claim. The next command removes anything that an interrupted call left."""
        with self._claim, suppress(NetstoreError):
            if self._pending is None:
                self._claim.release()

    @property
    def stored(self) -> StoredNetwork:
        """What has been published, for reading."""
        return StoredNetwork(self._claim.connection, self.header)

    @contextmanager
    def parts_of(self, network: Network | Scan) -> Iterator[Iterable[Network]]:
        """A network in parts on one vertex table. All that is added of a scan's is published at once."""
        if not isinstance(network, Scan):
            yield [network]
            return
        self._check_room(int(network.summary("totals")["members"].item()) + len(network.vertices))
        self._holding = True
        try:
            with closing(in_time_order(network)) as parts:
                yield parts
        finally:
            self._holding = False
        self._claim.publish(self.header)
        self._pending = None

    def add_interactions(
        self,
        members: np.ndarray,
        offsets: np.ndarray,
        *,
        time: Any = None,
        count: Any = None,
        attributes: pl.DataFrame | None = None,
        member_attributes: pl.DataFrame | None = None,
        newcomers: Vertices | None = None,
        record: dict[str, Any] | None = None,
        entries: Sequence[Entry] = (),
    ) -> None:
        """Add interactions among stored vertex numbers. `newcomers` take the next numbers."""
        if (time is None) != (self.header.times is None):
            name = self.header.name
            raise InputError(f"The interactions of {name!r} must all have times, or none of them.")
        own = [] if count is None else [pl.Series("count", count, pl.Int64)]
        if self.header.time_type is not None:
            own.append(columns.time_column(time).cast(self.header.time_type))
        frames = (pl.DataFrame() if frame is None else frame for frame in (attributes, member_attributes))
        rows = Rows(np.asarray(members), np.asarray(offsets), pl.DataFrame(own), *frames)
        self.add(rows, newcomers, record, entries=entries)

    def add_changes(
        self,
        changes: TieChanges,
        *,
        times: Sequence[Any] | pl.Series = (),
        newcomers: Vertices | None = None,
        record: dict[str, Any] | None = None,
    ) -> None:
        """Form and dissolve ties of a history, all later than anything published.

        `times` are new times of observation. A continuous history keeps only its first and last.
        """
        header = self.header
        if header.times is None or header.horizon is None:
            raise InputError(f"The network {header.name!r} is not a history, so its ties cannot change.")
        when = columns.time_column(changes.time).cast(header.times.dtype)
        if (when <= header.horizon).any():
            first = when.min()
            raise InputError(f"A change at {first!s} is not later than what {header.name!r} already holds.")
        observed = header.observed_at(columns.time_column(times).cast(header.times.dtype))
        vertices = header.vertices + len(newcomers or _NO_VERTICES)
        rows, closings = spells_and_closings(changes, when, vertices, header.directed)
        self.add(rows, newcomers, record, closings=closings, times=observed)

    def note(
        self, record: dict[str, Any], provenance: Provenance | None = None, entries: Sequence[Entry] = ()
    ) -> None:
        """Publish a new record, and perhaps a new provenance and journal entries, but no rows."""
        self.add(_NO_ROWS, record=record, entries=entries, provenance=provenance or self.header.provenance)

    def add(
        self,
        rows: Rows,
        newcomers: Vertices | None = None,
        record: dict[str, Any] | None = None,
        *,
        closings: pl.DataFrame | None = None,
        entries: Sequence[Entry] = (),
        **changes: Any,
    ) -> None:
        """Add rows and journal entries, end the ties whose `key` is in `closings`, and change the header."""
        newcomers = newcomers or _NO_VERTICES
        check_vertex_names(newcomers.names)
        columns.vertex_numbers(rows.members, self.header.vertices + len(newcomers))
        self._check_room(len(rows.members) + len(newcomers))
        if record is not None:
            changes["record"] = record
        revision = uuid.uuid4().hex

        def write() -> None:
            if self.header.revision != revision:
                shape = _with_columns(replace(self.header, revision=revision, **changes), rows, newcomers)
                self._write(shape, rows, newcomers, closings, [*entries])

        self.patiently(write)

    def patiently(self, work: Callable[[], None]) -> None:
        """Do some work, and if the server is lost meanwhile, claim the network again and repeat the work."""
        deadline = None
        while True:
            try:
                if self._pending and not self._holding:
                    self._recover()
                return work()
            except (ServerLostError, ClaimLostError):
                self._pending = self._pending or "unknown"
                deadline = deadline or time.monotonic() + self._patience
                if time.monotonic() >= deadline:
                    raise
                time.sleep(0.25)

    def _write(
        self,
        shape: Header,
        rows: Rows,
        newcomers: Vertices,
        closings: pl.DataFrame | None,
        entries: list[Entry],
    ) -> None:
        """Commit the journal entries, the vertices, the rows and the closings in turn, and then publish."""
        before = self.header
        seen = self._seen_after(rows, len(newcomers))
        after = extended(shape, rows, len(newcomers), int(np.count_nonzero(seen)) - before.observed)
        if after.kind == "history" and not after.continuous and after.times is not None:
            in_journal = len(before.times) if before.times is not None and before.waves else 0
            waves = after.times[in_journal:]
            entries += [("waves", waves.to_physical().to_list())] if len(waves) else []
            ends = after.times.gather([0, -1]).unique(maintain_order=True)
            after = replace(after, times=ends, waves=before.waves + len(waves))
        # Finding the order of a scan's late rows would read the later ones again for each part.
        ordering = after.relational and not after.in_order
        late = self._late_order(rows) if ordering and not self._holding else None
        if late:
            entries.append(("order", late))
        known = (after.order_in_journal or bool(late)) and not (self._holding and self._is_late(rows))
        after = replace(after, entries=before.entries + len(entries), order_in_journal=known)
        phases = [
            statements.entry_batches(entries, before.entries),
            statements.vertex_batches(after, newcomers, before.vertices),
            statements.row_batches(after, rows, before.rows),
        ]
        ties = None
        if closings is not None and after.horizon is not None:
            ties, closed = self.open_ties().changed(closings, rows, before.rows)
            phases.append(statements.closing_batches(after, closed))
            after = replace(after, horizon=pl.concat([after.horizon, closed["end"].alias("time")]).top_k(1))
        self._pending = after.revision
        bar = progress(f"Storing {after.name}", sum(map(len, phases)))
        # A session shows its own progress.
        with bar if after.record is None else nullcontext(lambda amount: None) as advance:
            for phase in phases:
                for _ in overlapped(self._commit, phase):
                    advance(1)
        if not self._holding:
            self._claim.publish(after)
            self._pending = None
        self.header, self._seen, self._open_ties = after, seen, ties

    def _commit(self, batch: statements.Batch) -> None:
        """Commit a batch, in halves if it passes the server's limit on a transaction's memory."""
        cypher, parameters, counter, expected = batch.statement()
        try:
            counters = self._claim.commit(cypher, parameters)
        except MemoryLimitError as error:
            if batch.stop - batch.start == 1:
                raise StoreError(
                    f"One row or vertex of {self.header.name!r} needs more memory than Neo4j allows a "
                    "transaction, so nothing was added. Shorten it, or raise the server's limit."
                ) from error
            for half in batch.halves():
                self._commit(half)
            return
        finally:
            # The driver's result holds these in a reference cycle, which a long import would never collect.
            for values in parameters.values():
                if isinstance(values, list):
                    values.clear()
        if getattr(counters, counter) != expected:
            raise ChangedError(self.header.name, "a vertex or tie that this write needs is missing")

    def _is_late(self, rows: Rows) -> bool:
        """Whether some sorted rows begin before the stored ones end."""
        times = self.header.times
        return bool(len(rows) and times is not None and len(times) and rows.own["time"][0] < times[-1])

    def _late_order(self, rows: Rows) -> dict[str, Any] | None:
        """Merge new rows with the stored rows that are later than some of them, as `time_order` reads it."""
        stored, header = self.stored, self.header
        if "time" not in rows.own or not len(rows) or not (header.in_order or header.order_in_journal):
            return None
        added, time = rows.own["time"], header.own_properties[-1]
        cypher = f"{header.element.by_time} > $time AND r.number < $size RETURN count(r), min(r.number)"
        later, lowest = stored.fetch(cypher, time=added.min())[0]
        if not later and added.is_sorted():
            return None
        since = range(lowest if later else header.rows, header.rows)
        (numbers,), (own,) = stored.scan(header.element, since, ["r.number"], [("r", [time])])
        times = pl.concat([own["time"].cast(added.dtype), added])
        numbers = np.append(numbers, header.rows + np.arange(len(rows)))
        numbers = numbers[ragged.stable_order(times.to_physical().to_numpy())][-later - len(rows) :]
        runs = np.flatnonzero(np.diff(numbers, prepend=-2) != 1)
        lengths = np.diff(runs, append=len(numbers))
        return {"first": header.rows - later, "starts": numbers[runs].tolist(), "lengths": lengths.tolist()}

    def undo(self) -> None:
        """Publish the header from before the last append, and delete what lies beyond it."""
        header, earlier = self.header, self.stored.journal("append", last=True)
        if header.record is not None or not earlier:
            in_session = header.record is not None
            reason = "belongs to a session" if in_session else "has had no append since it was stored"
            raise InputError(
                f"{header.name!r} {reason}, so there is nothing to undo. `netstore drop` deletes it."
            )
        restored = replace(Header.from_json(header.name, earlier[0]), edited=header.edited)
        self._pending = restored.revision or uuid.uuid4().hex
        self._claim.publish(restored, **({"unchecked": uuid.uuid4().hex} if header.edited else {}))
        self._claim.roll_back(restored)
        self.header, self._seen, self._open_ties, self._pending = restored, None, None, None

    def open_ties(self) -> OpenTies:
        """The published spells that have no end."""
        if self._open_ties is None:
            self._open_ties = OpenTies.of(self.stored)
        return self._open_ties

    def _seen_after(self, rows: Rows, newcomers: int) -> np.ndarray:
        """Which vertices appear in an interaction, once these rows are added."""
        header = self.header
        if not header.relational:
            return np.zeros(0, bool)
        if self._seen is None:
            seen = np.ones(header.vertices, bool)
            if header.observed < header.vertices:
                everyone, alone = range(header.vertices), " AND NOT (r)-[:EDGE|MEMBER]-()"
                (isolates,), _ = self.stored.scan(schema.VERTEX, everyone, ["r.number"], more=alone)
                seen[isolates] = False
            self._seen = seen
        seen = np.append(self._seen, np.zeros(newcomers, bool))
        seen[rows.members] = True
        return seen

    def _recover(self) -> None:
        """Claim the network again, roll back what is unpublished, and learn whether the last write was."""
        connection = self._claim.connection
        if not (connection.server and connection.server.stopped_on_purpose):
            connection.connect()
        try:
            text = self._claim.take()
        except ClaimLostError as error:
            raise StoreError(str(error)) from error
        header = Header.from_json(self.header.name, text) if text else self.header
        if header.revision not in (self.header.revision, self._pending):
            self._claim.release()
            raise StoreError(f"Another command wrote to {header.name!r} while this one had lost the server.")
        self.header, self._seen, self._open_ties, self._pending = header, None, None, None

    def _check_room(self, elements: int) -> None:
        """Refuse a write of this many members and vertices, if the private server's disk is too full."""
        server = self._claim.connection.server
        needed = elements * _BYTES_EACH + _SPARE_BYTES
        if server and elements and (free := shutil.disk_usage(server.home).free) < needed:
            raise StoreError(
                f"The disk is too full: this write needs about {needed >> 20:,} MB, and {server.home} has "
                f"{free >> 20:,} MB free. Nothing was changed. Make room there. {ANOTHER_NEO4J}"
            )


def _with_columns(header: Header, rows: Rows, newcomers: Vertices) -> Header:
    """The header with any attributes that these rows and vertices are the first to have."""
    header = replace(
        header,
        counted=header.counted or "count" in rows.own,
        attributes={**header.attributes, **rows.attributes.schema},
        member_attributes={**header.member_attributes, **rows.member_attributes.schema},
        vertex_attributes={**header.vertex_attributes, **newcomers.attributes.schema},
    )
    header.check_types()
    return header
