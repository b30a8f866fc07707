"""Sinks that write events as they come: to files, or as lines of JSON."""

import sys
from contextlib import ExitStack
from os import PathLike, fspath
from typing import TextIO

import numpy as np
import polars as pl

from dynamics.batches import Batch, Changed, Interleaver
from dynamics.processes.process import Process
from dynamics.processes.ties import TieProcess
from dynamics.sinks.sink import SessionView, Sink, require_unstarted
from netstore import formats
from netstore.core.errors import InputError

PLACEHOLDER = "{network}"


class FileSink(Sink):
    """Writes each network to a file that `netstore.read` reads back. A history is written as its tie changes.

    Args:
        path: A CSV, TSV, JSON lines or Parquet file. `{network}` in it stands for the network's name.

    Examples:
        >>> import netstore
        >>> from dynamics import Session
        >>> session = Session("demo", seed=1)
        >>> _ = session.replay("log", netstore.Interactions.from_lists(["ab"], time=[5]))
        >>> _ = session.run(None, FileSink("{network}.csv"))
        >>> netstore.read("log.csv").size
        1
    """

    def __init__(self, path: str | PathLike[str]) -> None:
        self._path = fspath(path)

    def open(self, session: SessionView) -> None:
        require_unstarted(session, "A file")
        if len(session.processes) > 1 and PLACEHOLDER not in self._path:
            raise InputError(
                f"The session has {len(session.processes)} networks and {self._path!r} is one file. "
                f"Put {PLACEHOLDER} in the path, as in out/{PLACEHOLDER}.csv."
            )
        super().open(session)
        self._files = {
            name: _File(self._path.replace(PLACEHOLDER, name), process)
            for name, process in session.processes.items()
        }

    def write(self, batch: Batch) -> None:
        self._files[batch.network].write(batch)

    def close(self) -> None:
        # A run that never began, as when another sink refused it, leaves older files as they are.
        if not self.session.env.started:
            return
        with ExitStack() as stack:
            for file in self._files.values():
                stack.callback(file.close)


class _File:
    """One network's file, with the vertices and times of observation that are written when it closes."""

    def __init__(self, path: str, process: Process) -> None:
        self._appender, self._process = formats.Appender(path, like=process.beginning), process
        self._vertices = process.beginning.vertices
        self._observed = [process.beginning.times] if isinstance(process, TieProcess) else []

    def write(self, batch: Batch) -> None:
        self._vertices = batch.vertices
        if isinstance(batch, Changed):
            if isinstance(self._process, TieProcess) and self._process.continuous:
                del self._observed[1:]
            self._observed.append(batch.observed)
        if len(batch):
            self._appender.append(batch.details())

    def close(self) -> None:
        ending = {"vertices": self._vertices, "provenance": self._process.provenance}
        times = {"times": pl.concat(self._observed)} if self._observed else {}
        self._appender.close(self._process.beginning.take(np.empty(0, np.int64), **ending, **times))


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
