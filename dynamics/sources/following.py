"""A session whose events are real. Each block of rows is committed with the position that it reaches."""

import json
import math
import sys
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import netstore
from dynamics.monitors.anomalies import alarm_readings, announce
from dynamics.pacing import on_interrupt
from dynamics.sinks.store import PATIENCE
from dynamics.sources.feeds import Files, Position, StandardInput
from dynamics.sources.lines import Rejected, Sample
from dynamics.status import SessionStatus
from dynamics.stored import opened, stored_status
from netstore.core.errors import InputError
from netstore.core.outputs import check_output, note_written
from netstore.core.results import plain
from netstore.core.text import printable
from netstore.inference.anomalies.watch import Watch
from netstore.models.clocks import Span
from netstore.networks import Interactions, Provenance, concat, require
from netstore.store import Store, Writer, check_name
from netstore.store.io import appending
from netstore.store.io.files import saying_each_reading_once

_POLL_SECONDS = 0.1
_PAGE_ROWS = 500_000


class Follower:
    """Feeds one source into one stored network, going on from what an earlier run of the session stored.

    `options` are those of `netstore.read`. The anomaly `alarm` scores periods of the length `every`.
    """

    def __init__(
        self,
        session: str,
        network: str,
        options: dict[str, Any],
        scenario: dict[str, Any] | None = None,
        every: Span | None = None,
        alarm: bool = True,
    ) -> None:
        check_name(network)
        self._session, self._network, self._options, self._scenario = session, network, options, scenario
        self._watch = Watch(every, options.get("timezone")) if alarm else None
        self._writer: Writer | None = None
        self._resources, self._stopping = ExitStack(), threading.Event()
        rejected_file = Path((scenario or {}).get("folder", ""), f"{network}.rejected.jsonl")
        #: What is committed with the rows: the latest file's `Position`, and the rows set aside so far.
        self._state: dict[str, Any] = {
            "position": None,
            "commits": 0,
            "rejected": 0,
            "rejected_file": str(rejected_file.absolute()),
            "rejected_bytes": 0,
        }
        self._sample: Sample | None = None
        self._store: Store
        self._began, self._rows_before = time.monotonic(), 0

    def run(
        self, source: Path | Iterable[Any], store: Store | None, idle: float | None = None
    ) -> SessionStatus:
        """Follow a path, "-" or frames, until it ends, is `idle` for so many seconds or is interrupted."""
        notes: list[str] = []
        with (
            opened(store) as self._store,
            self._resources,
            saying_each_reading_once(),
            on_interrupt(self._stopping.set),
        ):
            self._open(source if isinstance(source, Path | str) else "frames")
            try:
                if isinstance(source, Path | str):
                    feed = StandardInput() if source == "-" else Files(Path(source), self._positions())
                    self._follow(feed, math.inf if idle is None else idle)
                    notes = [
                        f"The end of {path!r} is not yet a whole row, and is not stored."
                        for path in sorted(feed.unfinished)
                    ]
                else:
                    self._take_frames(iter(source))
            except InputError:
                self._note("failed")
                raise
            status = "stopped" if self._stopping.is_set() else "finished"
            self._note(status)
        if not self._writer:
            nothing = ("No row came, so nothing is stored.", *notes)
            return SessionStatus(name=self._session, status=status, events=0, time=0.0, notes=nothing)
        stored = stored_status([self._writer.header], alive=False)
        return replace(stored, notes=(*notes, *stored.notes))

    def _open(self, source: Path | str) -> None:
        """Claim the stored network if there is one, and restore what an earlier run had reached."""
        self._state["source"] = str(source)
        if self._network not in self._store:
            if isinstance(source, Path) and not source.exists():
                raise InputError(f"There is no file or folder {str(source)!r} to follow.")
            check_output(self._state["rejected_file"])
            return
        self._writer = self._resources.enter_context(self._store.claim(self._network, patience=PATIENCE))
        record = self._writer.header.record or {}
        if (record.get("session"), record.get("feed", {}).get("source")) != (self._session, str(source)):
            raise InputError(
                f"The store already has a network named {self._network!r}, which does not follow "
                f"{str(source)!r}. Choose another name, or drop it."
            )
        self._state, self._rows_before = dict(record["feed"]), self._writer.header.rows
        self._set_aside([], "")
        self._note("running")
        if self._watch:
            # The detector's state is not stored. It is learnt again from the stored rows, a page at a time.
            self._watch.every = self._watch.every or self._state.get("every")
            for first in range(0, self._rows_before, _PAGE_ROWS):
                page, _ = self._writer.stored.part(range(first, min(first + _PAGE_ROWS, self._rows_before)))
                self._raise_alarms(require(page, (Interactions,), "Following"))

    def _raise_alarms(self, log: Interactions) -> None:
        """Score the periods that these stored rows end, and store and print the alarms that are new."""
        if not self._watch:
            return
        readings = self._state.get("readings", alarm_readings(0, None))
        last = readings["last_alarm"]
        try:
            alarms = [alarm for alarm in self._watch.add(log) if not last or alarm["start"] > last["start"]]
        except InputError as error:
            reason = printable(str(error))
            print(f"The anomaly alarm on {self._network!r} has stopped. {reason}", file=sys.stderr)
            self._watch = None
            return
        if log.time is not None:
            readings = alarm_readings(readings["alarms"] + len(alarms), [last, *alarms][-1])
            self._state |= {"readings": readings, "every": plain(self._watch.every)}
        if alarms:
            self._note("running", [("alarm", alarm) for alarm in alarms])
            announce(self._network, alarms)

    def _positions(self) -> list[Position]:
        """The latest position in each file. The header has the current one, and the journal the others."""
        if not self._writer:
            return []
        noted = [*self._writer.stored.journal("position"), self._state["position"]]
        self._sample = Sample(*noted[-1]["sample"])
        return list({each["key"]: Position(**each) for each in noted}.values())

    def _follow(self, feed: Files | StandardInput, idle: float) -> None:
        """Poll a feed until it ends, is idle for so many seconds, or is interrupted."""
        active = time.monotonic()
        while not feed.ended:
            before = self._state["commits"]
            for position, lines in feed.blocks():
                self._take_lines(feed, position, lines)
                if self._stopping.is_set():
                    return
            if self._state["commits"] > before:
                active = time.monotonic()
            elif time.monotonic() - active >= idle:
                return
            if self._stopping.wait(_POLL_SECONDS):
                return

    def _take_lines(self, feed: Files | StandardInput, position: Position, lines: list[bytes]) -> None:
        """Store a block's good lines with the position that it reaches, and set its bad ones aside."""
        header, name = 0, Path(position.path).name
        if position.sample is None:
            if (found := self._first_sample(lines, name)) is None:
                return
            position.sample, header = list(found[0]), found[1]
        self._sample = Sample(*position.sample)
        logs, rejected = self._sample.read(lines[header:], name, self._options, self._check)
        self._set_aside(rejected, position.path)
        feed.advance(position, lines)
        earlier, self._state["position"] = self._state["position"], asdict(position)
        self._commit(logs, [("position", earlier)] if earlier and earlier["key"] != position.key else [])

    def _first_sample(self, lines: list[bytes], name: str) -> tuple[Sample, int] | None:
        """A new file is read as the one before it was, unless it brings a header of its own."""
        earlier = self._sample
        if earlier and earlier.header:
            header = earlier.header.encode("latin-1").splitlines()
            if b"".join(lines[: len(header)]).splitlines() == header:
                return earlier, len(header)
        try:
            found = Sample.of(lines, name, self._options)
        except InputError:
            if not earlier:
                raise
            return earlier, 0
        return (earlier, 0) if earlier and found and not found[1] else found

    def _take_frames(self, frames: Iterator[Any]) -> None:
        while not self._stopping.is_set() and (frame := next(frames, None)) is not None:
            self._commit([require(netstore.read(frame, **self._options), (Interactions,), "Following")], [])

    def _check(self, log: Interactions) -> None:
        appending.check(self._writer.header if self._writer else None, log)

    def _set_aside(self, rejected: list[Rejected], source: str) -> None:
        """Write bad rows before the commit that counts them, replacing those of a block that was cut off."""
        path, kept = Path(self._state["rejected_file"]), self._state["rejected_bytes"]
        if not rejected and not (path.exists() and path.stat().st_size > kept):
            return
        with path.open("ab") as file:
            file.truncate(min(kept, file.tell()))
            for row in rejected:
                file.write(json.dumps({"source": source, **row._asdict()}).encode() + b"\n")
        note_written(path)
        self._state["rejected_bytes"] = path.stat().st_size
        self._state["rejected"] += len(rejected)

    def _commit(self, logs: list[Interactions], entries: list[tuple[str, Any]]) -> None:
        """Store rows together with the record and some journal entries. The first rows create the network."""
        self._state["commits"] += 1
        if not logs:
            self._note("running", entries)
            return
        log, writer = logs[0] if len(logs) == 1 else concat(logs), self._writer
        record = self._record("running", log.rows + (writer.header.rows if writer else 0))
        if writer:

            def append() -> None:
                if writer.header.record != record:  # An attempt whose reply was lost may have committed.
                    appending.append(writer, log, entries, record)

            writer.patiently(append)
        else:
            origin = Provenance("session", self._session, {"model": "follow"}, parent=log.provenance)
            first = replace(log, provenance=origin)
            created = self._store.create(self._network, first, record=record, patience=PATIENCE)
            self._writer = self._resources.enter_context(created)
        self._raise_alarms(log)

    def _note(self, status: str, entries: Iterable[tuple[str, Any]] = ()) -> None:
        if self._writer:
            self._writer.note(self._record(status, self._writer.header.rows), entries=list(entries))

    def _record(self, status: str, rows: int) -> dict[str, Any]:
        """The record of progress that is committed with the rows. Its keys are part of the stored format."""
        seconds = time.monotonic() - self._began
        return {
            "session": self._session,
            "status": status,
            "seed": None,
            "until": None,
            "seconds": seconds,
            "events_per_second": (rows - self._rows_before) / seconds,
            "networks": [self._network],
            "scenario": self._scenario,
            "feed": dict(self._state),
        }
