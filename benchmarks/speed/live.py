"""Daily files and followed feeds."""

import subprocess
import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread

import polars as pl

import dynamics
from benchmarks.harness import Row, seconds
from benchmarks.logs import hubs
from benchmarks.speed.store import empty_store
from netstore.store import Store


def second_import(store: Store, folder: Path, log: pl.DataFrame) -> float:
    """The time of the whole command, when it finds 365 files that are already stored."""
    folder.mkdir()
    for day, rows in enumerate(log.iter_slices(-(-log.height // 365))):
        rows.write_csv(folder / f"{day:03}.csv")
    assert store.import_files("daily", folder, append=True).summary.rows == log.height
    home = ["env", f"NETSTORE_HOME={store._connection.server.home}", "NETSTORE_URI="]
    command = [*home, sys.executable, "-m", "cli", "import", folder, "--name", "daily", "--append"]
    cost = seconds(partial(subprocess.run, command, check=True, capture_output=True))
    assert store.describe("daily").rows == log.height
    return cost


def delay(store: Store, file: Path, log: pl.DataFrame) -> float:
    """The longest wait of ten rows, from being written to a followed file to being published."""
    log.head(1).write_csv(file)
    follower = Thread(target=partial(dynamics.follow, file, "live", idle=3, store=store))
    follower.start()
    waits = []
    for row in range(1, 12):
        start = time.perf_counter()
        while "live" not in store or store.describe("live").rows < row:
            time.sleep(0.01)
        waits.append(time.perf_counter() - start)
        with file.open("ab") as growing:
            log[row].write_csv(growing, include_header=False)
    follower.join()
    return max(waits[1:])


def rows(size: int = 1_000_000) -> Iterator[Row]:
    network = hubs(size)
    log = network.to_frame()
    with empty_store() as (store, _), TemporaryDirectory() as name:
        folder = Path(name)
        yield Row(
            "Import 365 daily files again", "the limit", second_import(store, folder / "days", log), 3, 1
        )
        log.write_csv(folder / "feed.csv")
        theirs = seconds(partial(store.save, "save", network))
        ours = seconds(partial(dynamics.follow, folder / "feed.csv", "feed", idle=0, store=store))
        yield Row("Follow a file into the store", "saving the same rows", ours, theirs, 0.7)
        yield Row("A followed row becomes visible", "the limit", delay(store, folder / "live.csv", log), 2, 1)
