"""PageRank, windows and reachability against Raphtory, groups against igraph, and a stored window."""

import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import igraph
import numpy as np
import polars as pl
import raphtory
from raphtory import algorithms

import netstore
from benchmarks.harness import Row, race
from benchmarks.logs import hubs
from netstore import Interactions, Vertices
from netstore.stats.exploring.communities import adjusted_rand_index


def against_raphtory(size: int) -> Iterator[Row]:
    log = hubs(size)
    first, last = (int(time.timestamp()) for time in log.time_range)
    log = replace(log, time=log.time.dt.epoch("s"))
    middle, step = (first + last) // 2, (last - first) // 36 + 1
    with tempfile.TemporaryDirectory() as folder:
        log.to_frame().write_parquet(file := Path(folder, "log.parquet"))

        def load() -> raphtory.Graph:
            graph = raphtory.Graph()
            graph.load_edges(str(file), time="time", src="source", dst="target")
            return graph

        ours, theirs = race(
            lambda: netstore.rank(netstore.read(file).between(middle), "pagerank"),
            lambda: algorithms.pagerank(load().window(middle, last + 1)).top_k(
                {"pagerank_score": "desc"}, 10
            ),
        )
        yield Row(f"Parquet file to PageRank of a window, {size:,} edges", "Raphtory", ours, theirs, 4)
        graph = load()
    ours, theirs = race(
        lambda: netstore.timeline(log, step),
        lambda: [(part.count_temporal_edges(), part.count_nodes()) for part in graph.rolling(step)],
    )
    yield Row("Interactions and vertices in 36 windows", "Raphtory", ours, theirs, 10)
    hub = netstore.rank(log, top=1).rows["vertex"][0]
    netstore.reach(log, hub)
    ours, theirs = race(
        lambda: netstore.reach(log, hub),
        lambda: algorithms.temporally_reachable_nodes(graph, 100, first, [hub]),
        rounds=1,
        warm=False,
    )
    yield Row("Time-respecting reachability from a hub", "Raphtory", ours, theirs, 100)


def against_igraph(size: int) -> Iterator[Row]:
    """Groups of 1,000 vertices with a mean degree of 20, where 30% of the edges go anywhere."""
    rng, vertices = np.random.default_rng(1), size // 10
    source, anywhere = rng.integers(vertices, size=(2, size))
    target = np.where(rng.random(size) < 0.3, anywhere, source // 1000 * 1000 + anywhere % 1000)
    numbers = rng.permutation(vertices)
    source, target, truth = numbers[source], numbers[target], numbers.argsort() // 1000
    log = Interactions.from_pairs(Vertices.numbered(vertices, pl.DataFrame({"truth": truth})), source, target)
    graph, found = igraph.Graph(vertices, np.column_stack([source, target])), {}
    ours, theirs = race(
        lambda: found.update(ours=netstore.groups(log, seed=1)),
        lambda: found.update(theirs=graph.community_leiden("modularity")),
    )
    agreement = (
        found["ours"].agreement["truth"],
        adjusted_rand_index(truth, np.array(found["theirs"].membership)),
    )
    note = "adjusted Rand index {:.3f} against {:.3f}".format(*agreement)
    yield Row(f"Groups in {size:,} edges", "igraph's Leiden", ours, theirs, 1, note=note)


def rows() -> Iterator[Row]:
    yield from against_raphtory(10**6)
    yield from against_igraph(10**6)
