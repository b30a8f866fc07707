"""The client's memory while it imports 30M edges that are in no order of time."""

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

from benchmarks.harness import Row, command
from benchmarks.speed.large import write_files
from netstore.store import PrivateServer


def rows() -> Iterator[Row]:
    with (
        tempfile.TemporaryDirectory() as scratch,
        patch.dict(os.environ, NETSTORE_HOME=f"{scratch}/home", NETSTORE_URI=""),
    ):
        folder, server = write_files(Path(scratch, "log"), 6, text=True), PrivateServer(Path(scratch, "home"))
        server.start()  # From this process, so that the command's peak is its own.
        try:
            run = command("import", folder, "--name", "log")
        finally:
            server.stop()
    yield Row(
        "`import` of 30M edges on 2M vertices, the client's memory",
        "a limit",
        run.gigabytes,
        1,
        1,
        "GB",
        f"{run.seconds:.0f} s",
    )
