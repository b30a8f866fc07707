"""Pairs whose Poisson counts have the mean: a weight for each end, times a rate for the two blocks."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from netstore.models.graphs.cells import tie_table
from netstore.models.latent.blocks.counts import BlockCounts, BlockData, cells
from netstore.networks import pairs
from netstore.numerics import ragged


class Means(NamedTuple):
    """The mean count of every pair.

    `weights` has a row for sending and one for receiving. An undirected loop has half the mean.
    """

    blocks: np.ndarray
    weights: np.ndarray
    rates: np.ndarray
    directed: bool
    loops: bool = True

    def at(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        """The mean count of each pair."""
        rates = self.rates[self.blocks[source], self.blocks[target]]
        means = self.weights[0, source] * self.weights[-1, target] * rates
        return means * np.where(source == target, self.loops / (2 - self.directed), 1.0)

    def total(self) -> float:
        """The sum of the means over all possible pairs."""
        own = np.arange(len(self.blocks))
        return float(self.totals().sum() - (not self.loops) * self._replace(loops=True).at(own, own).sum())

    def totals(self) -> np.ndarray:
        """The mean count between blocks, were loops possible. If undirected, each way has half."""
        masses = [np.bincount(self.blocks, weights, len(self.rates)) for weights in self.weights]
        return self.rates * np.outer(masses[0], masses[-1]) / (1 if self.directed else 2)

    def draw(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """The sorted keys of the pairs and loops whose count is positive, and those counts.

        The cost follows the total count or the number of pairs, whichever is less.
        """
        size, totals = len(self.blocks), self.totals()
        pairs.check_ties(min(totals.sum(), pairs.pair_count(size, self.directed)))
        if totals.sum() < pairs.pair_count(size, self.directed):
            keys = pairs.joined(self._pairs_by_weight(totals, rng))
            kept = keys if self.loops else keys[np.not_equal(*ragged.key_pairs(keys))]
            return np.unique(kept, return_counts=True)
        loops = ragged.pair_keys(np.arange(size), np.arange(size), True)
        keys = np.sort(pairs.joined([loops, *pairs.uniform_batches(size, 1.0, rng, self.directed)]))
        counts = rng.poisson(np.minimum(self.at(*ragged.key_pairs(keys)), 1e18))
        return keys[counts > 0], counts[counts > 0]

    def _pairs_by_weight(self, totals: np.ndarray, rng: np.random.Generator) -> Iterator[np.ndarray]:
        """Draw a Poisson number of edges between each two blocks, with ends in proportion to weight."""
        members, starts = pairs.grouped(self.blocks, len(self.rates))
        cumulatives = [np.append(0, np.cumsum(weights[members])) for weights in self.weights]

        def ends(cumulative: np.ndarray, blocks: np.ndarray) -> np.ndarray:
            first, last = starts[blocks], starts[blocks + 1]
            variates = cumulative[first] + rng.random(len(blocks)) * (cumulative[last] - cumulative[first])
            return members[np.minimum(np.searchsorted(cumulative, variates, "right"), last) - 1]

        for batch in pairs.cell_batches(rng.poisson(totals).ravel()):
            rows, cols = np.divmod(np.repeat(*batch), len(totals))
            yield ragged.pair_keys(ends(cumulatives[0], rows), ends(cumulatives[-1], cols), self.directed)


def ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    """The quotient, taken as 1 where there is nothing to divide by."""
    return np.divide(above, below, out=np.ones_like(below), where=below > 0)


def block_means(blocks: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each row of weights, its mean in each block."""
    return np.array([np.bincount(blocks, row) for row in weights]) / np.bincount(blocks)


def match_counts(observed: BlockData, blocks: np.ndarray, tally: BlockCounts) -> Means:
    """The maximum likelihood for counts (Karrer and Newman 2011), with weights of mean 1 in each block.

    It has a closed form where loops are possible. Without them it is found by proportional fitting.
    """
    degrees, loops, area = observed.degrees, bool(observed.loops.any()), np.outer(tally.sizes, tally.sizes)
    weights, rates = ratio(degrees, block_means(blocks, degrees)[:, blocks]), tally.ties / area
    for _ in range(0 if loops else 50):
        totals = np.array([rates @ tally.sizes, tally.sizes @ rates])[: len(weights), blocks]
        step = ratio(degrees, weights * (totals - rates.diagonal()[blocks] * weights[::-1])) ** 0.7
        weights = weights * step
        weights = ratio(weights, block_means(blocks, weights)[:, blocks])
        exposures = area - np.diag(np.bincount(blocks, weights[0] * weights[-1]))
        rates, before = tally.ties / np.maximum(exposures, 1e-9), rates
        if np.allclose(rates, before, rtol=1e-7) and np.allclose(step, 1, rtol=1e-4):
            break
    return Means(blocks, weights, rates, tally.directed, loops)


def dispersions(observed: BlockData, means: Means) -> tuple[float, np.ndarray]:
    """The squared residuals of the pairs' counts over their means: in all, and in each of the `cells`.

    It is 1 for Poisson counts. In a cell it is the factor by which the sandwich variance exceeds Poisson's.
    """
    source, target, counts = observed.pair_counts
    count, own = len(means.rates), np.arange(len(means.blocks))
    by_blocks = partial(tie_table, means.blocks[source], means.blocks[target], count, True)
    squared = means._replace(weights=means.weights**2, rates=means.rates**2, loops=True)
    absent_loops = np.bincount(means.blocks, means.at(own, own) ** 2 - squared.at(own, own), count)
    squares = by_blocks(counts * (counts - 2 * means.at(source, target))) + squared.totals()
    squares, totals = squares + np.diag(absent_loops), by_blocks(counts).astype(float)
    overall = float(squares.sum() / max(totals.sum(), 1))
    if not means.directed:
        squares, totals = squares + squares.T, totals + totals.T
    return overall, ratio(squares, totals)[cells(count, means.directed)]
