"""Events as JSON lines."""

from __future__ import annotations

import sys
from typing import TextIO

from dynamics.batches import Batch, Interleaver
from dynamics.sinks.sink import SessionView, Sink


class JsonLines(Sink):
    """One JSON object for each event, in time order across the networks, on standard output unless given."""

    def __init__(self, file: TextIO | None = None) -> None:
        self._file = file or sys.stdout

    def open(self, session: SessionView) -> None:
        super().open(session)
        self._interleaver = Interleaver(list(session.processes))

    def write(self, batch: Batch) -> None:
        text = batch.to_frame().write_ndjson()
        self._print(self._interleaver.add(batch, text.split("\n")[:-1]))

    def close(self) -> None:
        self._print(self._interleaver.release())

    def _print(self, lines: list[str]) -> None:
        if lines:
            print("\n".join(lines), file=self._file, flush=True)
