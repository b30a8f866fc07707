"""A store of 10M edges: how saving, loading and walking grow from 1M, and what is quicker in Cypher."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import netstore
from benchmarks.harness import Row, Run, python, race
from benchmarks.logs import hubs
from netstore import sources
from netstore.store import PrivateServer

SIZES = (10**6, 10**7)

# Each job prints its own time, since start-up and reading the file would flatter the growth.
_JOB = """
import sys, time, netstore
home, name, file = sys.argv[1:]
with netstore.Store(home=home) as store:
    store.list()
    {before}
    start = time.perf_counter()
    {job}
    print(time.perf_counter() - start)
"""
SAVE = _JOB.format(before="network = netstore.read(file)", job="store.save(name, network)")
LOAD = _JOB.format(before="", job="store.load(name)")
WALK = _JOB.format(before="", job="netstore.sample('random-walk', name, 1000, seed=1, store=store)")


def measured(folder: Path, name: str, size: int) -> list[Run]:
    """Save, load and walk on a timed log with heavy hubs, each in a process of its own."""
    file = folder / f"{name}.parquet"
    netstore.write(hubs(size), file)
    return [python("-c", script, folder / "home", name, file) for script in (SAVE, LOAD, WALK)]


def selections(store: netstore.Store, name: str) -> Iterator[Row]:
    """Jobs that the server can do in part, each beside loading the whole log and doing it here."""
    header = store.describe(name)
    span, against = (header.last_time - header.first_time) / 100, "loading them all first"
    pairs = "MATCH (a)-[:EDGE {network: $name}]->(b) WITH a, b, count(*) AS n RETURN max(n)"
    months = "MATCH ()-[r:EDGE {network: $name}]->() RETURN date.truncate('month', r.time) AS month, count(*)"
    loading, window, degrees, by_pair, by_month = race(
        lambda: store.load(name),
        lambda: netstore.describe(sources.load(name, store=store, last=span)),
        lambda: netstore.rank(store.scan(name)),
        lambda: store.query(pairs, {"name": name}),
        lambda: store.query(months, {"name": name}),
        rounds=2,
        warm=False,
    )
    yield Row("The last 1% of 10M stored edges, described", against, window, loading, 10)
    yield Row("Rank 10M stored edges' vertices by degree, in Cypher", against, degrees, loading, None)
    yield Row("Count them by pair in Cypher (not used)", against, by_pair, loading, None)
    yield Row("Count them by month in Cypher (not used)", against, by_month, loading, None)


def rows() -> Iterator[Row]:
    with TemporaryDirectory() as name:
        folder = Path(name)
        server = PrivateServer(folder / "home")
        server.start()
        try:
            measured(folder, "first", SIZES[0])  # A new server is slow, which would flatter the growth too.
            smaller, larger = measured(folder, "small", SIZES[0]), measured(folder, "large", SIZES[1])
            with netstore.Store(home=folder / "home") as store:
                yield from selections(store, "large")
        finally:
            server.stop()
    for verb, small, large in zip(("Save", "Load", "Walk 1,000 steps on"), smaller, larger, strict=True):
        job, against, seconds = f"{verb} 10M edges", "12 times that of 1M", float(small.output)
        yield Row(job, against, float(large.output), 12 * seconds, 1, note=f"1M: {seconds:.2f} s")
        job, note = f"{job}, the client's peak memory", f"1M: {small.gigabytes:.2f} GB"
        yield Row(job, against, large.gigabytes, 12 * small.gigabytes, 1, "GB", note)
