"""How the time of `estimate` and `study` grows from 1M to 10M edges with hubs."""

from collections.abc import Callable, Iterator
from functools import partial

import netstore
from benchmarks.harness import Row, race
from netstore.models import Hollywood


def jobs(size: int) -> dict[str, Callable[[], object]]:
    network = Hollywood(alpha=0.6, theta=50).simulate(size, seed=1)
    edges = netstore.sample("edges", network, size // 10, seed=1)
    vertices = netstore.sample("vertices", network, len(network.vertices) // 10, seed=1)
    ball = netstore.sample("snowball", network, 100, seed=1)
    study = partial(netstore.study, statistics=["vertices"], replicates=20, seed=1, workers=1)
    return {
        "Estimates from a tenth of 10M edges": partial(netstore.estimate, edges),
        "Estimates from a tenth of the vertices of 10M edges": partial(netstore.estimate, vertices),
        "Estimates from a snowball of 100 seeds in 10M edges": partial(netstore.estimate, ball),
        "A study of 20 samples of 10,000 from 10M edges": partial(study, "edges", network, 10_000),
    }


def rows() -> Iterator[Row]:
    smaller, larger = jobs(10**6), jobs(10**7)
    for job in larger:
        small, large = race(smaller[job], larger[job], rounds=1)
        # Triangles are counted one by one, and a snowball's grow faster than its network.
        target = None if "snowball" in job else 1
        yield Row(job, "12 times that of 1M", large, 12 * small, target, note=f"1M: {small:.2f} s")
