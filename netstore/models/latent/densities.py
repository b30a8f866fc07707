"""Densities of a graph as estimates of its graphon's (eq. 6.28), with the variance that vertices add."""

import numpy as np
import polars as pl

from netstore.core.results import Estimate
from netstore.models.latent.blocks.tally import Observed, cells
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


def block_densities(graph: Graph, blocks: np.ndarray, count: int, level: float) -> list[Estimate]:
    """The density in each of the blocks' `cells`.

    Ties that share a vertex are dependent, so the variance is that of a U-statistic: it is taken from how
    unevenly the cell's ties fall on its vertices.
    """
    tally = Observed(graph, False).tally(blocks, count)
    rows, cols = cells(count, graph.directed)
    number = np.zeros((count, count), np.int64)
    number[cols, rows] = np.arange(len(rows))
    number[rows, cols] = np.arange(len(rows))
    cell = number[blocks[graph.source], blocks[graph.target]] << 32
    keys, held = np.unique(np.concatenate([cell | graph.source, cell | graph.target]), return_counts=True)
    ties, pairs, sizes = tally.counts, tally.pairs, tally.sizes
    even = ties**2 * np.where(rows == cols, 2, 1) * (1 / sizes[rows] + 1 / sizes[cols])
    shares = ties / np.maximum(pairs, 1)
    spread = np.bincount(keys >> 32, held**2.0, len(rows)) - even - ties * (1 - shares)
    variances = spread / np.maximum(pairs, 1) ** 2
    return [_proportion(*each, level) for each in zip(shares, variances, pairs, strict=True)]


def subgraph_densities(graph: Graph, level: float) -> dict[str, Estimate]:
    """The density, and the share of sets of three vertices with each shape, directions ignored.

    The shapes' variances are the jackknife's over vertices, which errs on the wide side in a sparse graph.
    """
    found = {"density": block_densities(graph, np.zeros(graph.size, np.int64), 1, level)[0]}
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
