"""The jobs whose memory or time is most apt to outgrow their input. `store_growth` walks on 10M edges."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import netstore
from benchmarks.harness import Row, python, race
from benchmarks.logs import hubs, paths
from benchmarks.speed.store import empty_store
from netstore.models import Rewiring
from netstore.networks.conversions import bin_waves

MILLION = 10**6
READ = "import sys, netstore; netstore.read(sys.argv[1], kind=sys.argv[2])"


def reading(job: str, file: Path, kind: str, multiple: float) -> Row:
    """The peak memory of a process that reads a file, against a multiple of the file's size."""
    run, size = python("-c", READ, file, kind), file.stat().st_size / 1e9
    file.unlink()
    against, note = f"{multiple:g} times its {size:.2f} GB", f"{run.seconds:.1f} s"
    return Row(f"Read {job}, peak memory", against, run.gigabytes, multiple * size, 1, "GB", note)


def files() -> Iterator[Row]:
    with TemporaryDirectory() as folder:
        netstore.write(paths(10 * MILLION).to_frame(), file := Path(folder, "paths.csv"))
        yield reading("10M long paths from CSV", file, "path", 3)
        netstore.write(hubs(MILLION), file := Path(folder, "edges.hif"))
        yield reading("1M timed edges from HIF", file, "edge", 5)


def stored_walk() -> Row:
    with empty_store() as (store, _):
        store.save("hubs", hubs(MILLION))
        walk = partial(netstore.sample, "random-walk", "hubs", 1000, seed=1, store=store)
        costs = race(walk, lambda: netstore.sample("random-walk", store.load("hubs"), 1000, seed=1))
    return Row("A walk of 1,000 steps on 1M stored edges with hubs", "loading them first", *costs, 1)


def jobs(size: int) -> dict[str, Callable[[], object]]:
    """Each job on `size` edges, or drawing about `size` spells."""
    log = hubs(size)

    def simulate(vertices: int, until: int, continuous: bool) -> object:
        model = Rewiring(5 / vertices, 0.5, continuous=continuous)
        return model.simulate(vertices, until=until, initial="stationary", seed=1)

    return {
        "Bin 10M edges by day": partial(bin_waves, log, "1d"),
        "Estimates from a snowball of 100 seeds in 10M edges": partial(
            netstore.estimate, netstore.sample("snowball", log, 100, seed=1)
        ),
        "Simulate 10M spells in steps, for ten times as long": partial(
            simulate, 10_000, size // 25_000, False
        ),
        "Simulate 10M spells in steps, on ten times the vertices": partial(simulate, size // 100, 40, False),
        "Simulate 10M spells in continuous time, on ten times the vertices": partial(
            simulate, size // 100, 40, True
        ),
    }


def rows() -> Iterator[Row]:
    yield from files()
    yield stored_walk()
    smaller, larger = jobs(MILLION), jobs(10 * MILLION)
    for job in larger:
        smaller[job]()
        small, large = race(smaller[job], larger[job], warm=False)
        yield Row(job, "12 times that of 1M", large, 12 * small, 1, note=f"1M: {small:.2f} s")
