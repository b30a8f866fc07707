"""Graph generators, subgraph counts and the blockmodel fit, against igraph, NetworKit and graspologic."""

import json
import statistics
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import igraph
import networkit
import numpy as np
from scipy.sparse import save_npz

from benchmarks.harness import Row, race, seconds
from netstore.models import SBM, CaronFox, ErdosRenyi, PreferentialAttachment, RandomWalk
from netstore.stats.distances import distance_counts
from netstore.stats.subgraphs import transitivity

MILLION = 1_000_000
PEER = Path(__file__).parents[1] / "graspologic_peer.py"


def planted(size: int) -> SBM:
    """Four equal blocks, with the mean degree 7 within a vertex's block and 3 outside it."""
    return SBM(np.where(np.eye(4), 28, 4) / size)


def generators() -> Iterator[Row]:
    networkit.setNumberOfThreads(1)
    table = planted(MILLION).table.tolist()
    jobs = {
        ("G(n, p), 1M vertices, 5M edges", "igraph"): (
            ErdosRenyi(10 / MILLION),
            lambda: igraph.Graph.Erdos_Renyi(MILLION, 10 / MILLION),
        ),
        ("Blockmodel, 1M vertices, 5M edges", "igraph"): (
            planted(MILLION),
            lambda: igraph.Graph.SBM(table, [MILLION // 4] * 4),
        ),
        ("Preferential attachment, 1M vertices, m = 5", "NetworKit"): (
            PreferentialAttachment(5),
            lambda: networkit.generators.BarabasiAlbertGenerator(5, MILLION).generate(),
        ),
    }
    for (job, peer), (model, theirs) in jobs.items():
        model.simulate(100)
        times = race(lambda model=model: model.simulate(MILLION), theirs, rounds=5, warm=False)
        yield Row(job, peer, *times, target=3)


def counts() -> Iterator[Row]:
    large, small = (RandomWalk(0.2, 1.0).simulate(size, seed=1) for size in (300_000, 4000))
    peers = [
        igraph.Graph(graph.size, np.column_stack([graph.source, graph.target])) for graph in (large, small)
    ]
    times = race(lambda: transitivity(large), peers[0].transitivity_undirected)
    yield Row(f"Transitivity, {large.rows:,} edges", "igraph", *times, target=2)
    times = race(lambda: distance_counts(small), peers[1].path_length_hist)
    yield Row("All distances, 4,000 vertices", "igraph", *times, target=2)


def blockmodel_fit() -> Iterator[Row]:
    graph = planted(100_000).simulate(100_000, seed=1)
    truth, readings = graph.vertices.attribute("block").to_list(), []
    with tempfile.TemporaryDirectory() as folder:
        save_npz(Path(folder) / "graph.npz", graph.adjacency(), compressed=False)
        command = ["uv", "run", "-q", "--isolated", "--no-project", "--with", "graspologic", "python", "-P"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen([*command, PEER, "graph.npz", "4"], cwd=folder, **pipes) as peer:
            for seed in range(4):
                print(seed, file=peer.stdin, flush=True)
                theirs, fits = json.loads(peer.stdout.readline()), []
                ours = seconds(lambda seed=seed, fits=fits: fits.append(SBM.fit(graph, blocks=4, seed=seed)))
                found = fits[0].memberships["block"].to_list(), theirs["labels"]
                scores = [igraph.compare_communities(truth, labels, "nmi") for labels in found]
                readings.append((ours, theirs["seconds"], *scores))
    ours, theirs, our_score, their_score = map(statistics.median, zip(*readings[1:], strict=True))
    note = f"NMI {our_score:.3f} (the target is 0.84) against {their_score:.3f}"
    yield Row("Blockmodel fit, 100k vertices, 4 blocks", "graspologic", ours, theirs, target=2, note=note)


def growth_with_size() -> Iterator[Row]:
    """The time for each tie, at ten times the size against the smaller size."""
    for job, model, sizes in [
        ("Caron-Fox draw", CaronFox(0.5), (400, 1265)),
        ("Random-walk growth", RandomWalk(), (100_000, MILLION)),
    ]:
        ties = [model.simulate(size, seed=1).rows for size in sizes]
        times = race(
            *(lambda size=size, model=model: model.simulate(size, seed=1) for size in sizes), warm=False
        )
        small, large = (1e9 * time / count for time, count in zip(times, ties, strict=True))
        yield Row(f"{job}, {ties[1]:,} ties", "itself at a tenth", large, small, target=None, unit="ns a tie")


def rows() -> Iterator[Row]:
    yield from generators()
    yield from counts()
    yield from blockmodel_fit()
    yield from growth_with_size()
