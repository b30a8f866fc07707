"""Events as JSON lines."""

from __future__ import annotations

import sys
from typing import TextIO

from dynamics.batches import Batch, Interleaver
from dynamics.sinks.sink import SessionView, Sink


class JsonLines(Sink):
    """Prints one JSON object for each event, in time order across the networks.

    Args:
        file: An open text file. By default, standard output.

    Examples:
        >>> import netstore
        >>> from dynamics import Session
        >>> session = Session("demo", seed=1)
        >>> _ = session.replay("log", netstore.Interactions.from_lists(["ab"], time=[5]))
        >>> _ = session.run(None, JsonLines())
        {"network":"log","number":0,"source":"a","target":"b","time":5}
    """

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
