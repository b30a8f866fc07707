"""Samples from the store against `ORDER BY rand()`, and snowballs in memory against other packages.

littleballoffur needs NumPy 1, so it is raced only if LITTLEBALLOFFUR_PYTHON names an interpreter that has it.
"""

import os
import subprocess
import tempfile
from collections.abc import Iterator
from functools import partial
from itertools import count, islice

import igraph
import numpy as np

import netstore
from benchmarks.harness import Row, race
from benchmarks.speed.store import empty_store
from netstore.models import ErdosRenyi, Hollywood
from netstore.store import Store

BY_RAND = """MATCH (a)-[e:EDGE {network: $network}]->(b) WHERE e.number >= 0
    RETURN a.name, b.name, e.number ORDER BY rand() LIMIT 1000"""

LITTLE_BALL = """
import sys, time, numpy, networkit, littleballoffur
graph = networkit.Graph()
for source, target in numpy.load(sys.argv[1]).tolist():
    graph.addEdge(source, target, addMissing=True)
costs = []
for seed in range(3):
    start = time.perf_counter()
    littleballoffur.SnowBallSampler(10_000, k=10**6, seed=seed).sample(graph, start_node=0)
    costs.append(time.perf_counter() - start)
print(sorted(costs)[1])
"""


def snowballs() -> Iterator[Row]:
    graphs = {
        "even degrees": ErdosRenyi(theta=10).simulate(200_000, seed=1),
        "hubs": netstore.threshold(Hollywood(0.7, 500, directed=False).simulate(1_050_000, seed=1)),
    }
    for label, whole in graphs.items():
        # littleballoffur refuses a graph that is not connected.
        graph = whole.induced(
            np.array(igraph.Graph(whole.size, np.column_stack([whole.source, whole.target])).subcomponent(0))
        )
        ties = np.column_stack([graph.source, graph.target])
        peer = igraph.Graph(graph.size, ties)
        ours = partial(netstore.sample, "snowball", graph, names=["0"], waves=99, max_vertices=10_000, seed=1)

        def theirs(peer: igraph.Graph = peer) -> igraph.Graph:
            return peer.induced_subgraph([vertex.index for vertex in islice(peer.bfsiter(0), 10_000)])

        job, costs = f"Snowball of 10,000 vertices from 1M ties, {label}", race(ours, theirs, rounds=15)
        yield Row(job, "igraph", *costs, 2)
        if python := os.environ.get("LITTLEBALLOFFUR_PYTHON"):
            with tempfile.NamedTemporaryFile(suffix=".npy") as file:
                np.save(file.name, ties)
                cost = float(subprocess.check_output([python, "-c", LITTLE_BALL, file.name]))
            yield Row(job, "littleballoffur", costs[0], cost, 2)


def from_store(store: Store) -> Iterator[Row]:
    seeds = count()

    def draw(name: str) -> None:
        netstore.sample("edges", name, 1000, seed=next(seeds), store=store)

    for _ in range(100):
        draw("small")
    large, small = race(partial(draw, "large"), partial(draw, "small"), rounds=25)
    yield Row("1,000 random edges of 1M stored", "twice the time from 100,000", large, 2 * small, 1)
    costs = race(partial(draw, "large"), partial(store.query, BY_RAND, {"network": "large"}), rounds=7)
    yield Row("1,000 random edges of 1M stored", "ORDER BY rand()", *costs, 10, note="names included")


def rows() -> Iterator[Row]:
    yield from snowballs()
    with empty_store() as (store, _):
        for name, size in {"small": 100_000, "large": 1_000_000}.items():
            store.save(name, Hollywood(alpha=0.6, theta=50).simulate(size, seed=1))
        yield from from_store(store)
