"""Densities of a graph as estimates of its graphon's (eq. 6.28), with the variance that vertices add."""

import numpy as np
import polars as pl

from netstore.core.results import Estimate
from netstore.networks import Graph
from netstore.numerics.intervals import proportion
from netstore.stats.subgraphs import vertex_triads

#: The shapes of three vertices, by their number of ties.
TRIADS = ("empty_triples", "one_tie_triples", "two_stars", "triangles")


def _proportion(share: float, variance: float, trials: float, level: float) -> Estimate:
    """Wilson's interval at the number of independent trials that has this variance, if that is fewer."""
    if variance > 0 and 0 < share < 1:
        trials = min(trials, share * (1 - share) / variance)
    return proportion(share * trials, trials, level)


def clustered_share(counts: np.ndarray, level: float) -> tuple[Estimate, np.ndarray]:
    """The share of some pairs that are ties, from two rows that count those ties and pairs at each vertex.

    Returns it with a vertex-clustered interval, and each vertex's influence on it.
    """
    ties, pairs = counts
    trials = pairs.sum() / 2
    share = ties.sum() / max(pairs.sum(), 1)
    influence = (ties - share * pairs) / max(trials, 1)
    variance = influence @ influence - share * (1 - share) / max(trials, 1)
    return _proportion(share, variance, trials, level), influence


def density(graph: Graph, level: float) -> Estimate:
    """A graph's density, with an interval that holds under any graphon."""
    return clustered_share(np.array([graph.degrees, graph.possible.degrees]), level)[0]


def subgraph_densities(graph: Graph, level: float) -> dict[str, Estimate]:
    """The density, and the share of sets of three vertices with each shape, directions ignored.

    The shapes' variances are the jackknife's over vertices, which errs on the wide side in a sparse graph.
    """
    found = {"density": density(graph, level)}
    if (size := graph.size) > 3:
        triples = (size - 1) * (size - 2) / 2
        shares = vertex_triads(graph) / triples
        variances = 9 * shares.var(axis=0) * (size - 1) / (size - 3) ** 2
        for name, share, variance in zip(TRIADS, shares.mean(axis=0), variances, strict=True):
            found[name] = _proportion(share, variance, triples * size / 3, level)
    return found


def equal_cells(score: np.ndarray, groups: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Cut each group into `count` equal cells by rank of score. Equal scores are put in random order."""
    frame = pl.DataFrame({"score": score, "group": groups})
    rank = pl.col("score").rank("random", seed=int(rng.integers(2**32))).cast(pl.Int64) - 1
    return frame.select((rank * count // pl.len()).over("group")).to_series().to_numpy()
