"""Logs larger than memory: 100M edges in 20 Parquet files, in no order of time, beside DuckDB."""

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.harness import Row, command, python

VERTICES, FILE_ROWS, FILES = 2_000_000, 5_000_000, 20

_DUCKDB = """
import sys, duckdb
duckdb.sql("SET enable_progress_bar = false")
duckdb.sql('''
    CREATE TABLE degrees AS SELECT vertex, count(*) AS degree, min(time) AS first
    FROM (SELECT unnest([source, target]) AS vertex, time FROM read_parquet($files)) GROUP BY vertex
''', params={"files": sys.argv[1] + "/*.parquet"})
"""
_ON_CLUSTER = """
import sys, time, distributed, netstore
scan = netstore.scan(sys.argv[1], cluster=sys.argv[2])
start, cpu = time.perf_counter(), time.process_time()
netstore.describe(scan)
print(time.perf_counter() - start, time.process_time() - cpu)
"""


def write_files(folder: Path, files: int, text: bool = False) -> Path:
    """Edges whose ends have a heavy tail, at random times within a year. The ids are numbers or text."""
    folder.mkdir()
    for number in range(files):
        rng = np.random.default_rng(number)
        ends = (VERTICES * rng.random((2, FILE_ROWS)) ** 3).astype(np.int64)
        times = 1_700_000_000 + rng.integers(0, 365 * 86_400, FILE_ROWS)
        frame = pl.DataFrame({"source": ends[0], "target": ends[1], "time": times})
        named = frame.with_columns(
            ("u" + pl.col(end).cast(pl.String)).alias(end) for end in ("source", "target")
        )
        (named if text else frame).write_parquet(folder / f"{number:03}.parquet")
    return folder


def on_workers(folder: Path) -> Iterator[Row]:
    """`describe` on local clusters of one-thread workers, and the work that stays with the client."""
    from distributed import LocalCluster

    local = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1, "silence_logs": 50}
    times = {}
    for workers in (1, 2):
        with LocalCluster(n_workers=workers, env={"POLARS_MAX_THREADS": "1"}, **local) as cluster:
            times[workers] = python("-c", _ON_CLUSTER, folder, cluster.scheduler_address).output.split()
    (alone, _), (shared, merging) = (map(float, each) for each in times.values())
    note = f"the client's own CPU time: {merging:.1f} s"
    yield Row("`describe`, 100M edges on 2 Dask workers", "1 worker", shared, alone, None, note=note)


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        for ids in ("number", "text"):
            folder = write_files(Path(scratch, ids), FILES, ids == "text")
            theirs, job = python("-c", _DUCKDB, folder), f"100M edges with {ids} ids"
            for name, target in {"describe": 0.5, "analyze": 0.1}.items():
                ours = command(name, folder)
                against = "DuckDB's degrees and first times"
                yield Row(f"`{name}`, {job}", against, ours.seconds, theirs.seconds, target)
                note = f"DuckDB: {theirs.gigabytes:.2f} GB"
                yield Row(f"`{name}`, {job}: memory", "a limit", ours.gigabytes, 3, 1, "GB", note)
        yield from on_workers(Path(scratch, "number"))
        # Each file is linked ten times over, so a billion rows are read from a tenth of the disk.
        (tenfold := Path(scratch, "tenfold")).mkdir()
        for copy in range(10):
            for file in Path(scratch, "number").iterdir():
                os.link(file, tenfold / f"{copy}-{file.name}")
        small, large = command("describe", Path(scratch, "number")), command("describe", tenfold)
        job = "`describe`, 1 billion edges on the same vertices"
        yield Row(job, "100M edges", large.seconds, small.seconds, 1 / 12)
        yield Row(f"{job}: memory", "100M edges", large.gigabytes, small.gigabytes, 1 / 1.5, "GB")
