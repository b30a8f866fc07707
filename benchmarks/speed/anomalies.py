"""Scoring a stream for anomalies."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import polars as pl

import netstore
from benchmarks import logs
from benchmarks.harness import Row, race

#: MIDAS-F, in C++, on DARPA's 4.5M edges. It cannot be installed from an index, so this time is quoted.
MIDAS_SECONDS = 0.75


def rows() -> Iterator[Row]:
    small, large = logs.hubs(450_000), logs.hubs(4_500_000)
    short, long = race(lambda: netstore.anomalies(small), lambda: netstore.anomalies(large), rounds=1)
    yield Row("anomalies, 4.5M edges", "12 times its time on a tenth", long, 12 * short, 1)
    if folder := os.environ.get("NETSTORE_TEST_DATA"):
        darpa = replace(netstore.read(Path(folder, "events/darpa.csv.gz")), attributes=pl.DataFrame())
        (ours,) = race(lambda: netstore.anomalies(darpa, 1))
        note = "every signal, minute by minute; the peer's time is quoted"
        yield Row("anomalies, DARPA", "MIDAS-F", ours, MIDAS_SECONDS, 0.25, note=note)
