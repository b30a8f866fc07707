"""Pairs whose Poisson counts have the mean: a weight for each end, times a rate for the two blocks."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from netstore.models.latent.blocks.tally import Observed, Tally, cells
from netstore.models.latent.pairs import (
    cell_batches,
    check_ties,
    grouped,
    joined,
    pair_count,
    uniform_batches,
)
from netstore.networks import columns

#: The most classes of vertices, by block and degree, on each side of the equations of `match_degrees`.
_CLASSES = 1000
#: The bias of a rate is worked out to first order, which says little past this share.
_MOST_BIAS = 0.25


class Means(NamedTuple):
    """`weights` has a row for sending and one for receiving. An undirected loop has half the mean."""

    blocks: np.ndarray
    weights: np.ndarray
    rates: np.ndarray
    directed: bool

    def at(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        """The mean count of each pair."""
        means = (
            self.weights[0, source]
            * self.weights[-1, target]
            * self.rates[self.blocks[source], self.blocks[target]]
        )
        return means if self.directed else means / (1 + (source == target))

    def totals(self) -> np.ndarray:
        """The mean count from each block to each. Between two undirected blocks, each way has half."""
        masses = [np.bincount(self.blocks, weights, len(self.rates)) for weights in self.weights]
        return self.rates * np.outer(masses[0], masses[-1]) / (1 if self.directed else 2)

    def draw(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """The sorted keys of the pairs and loops whose count is positive, and those counts.

        The cost follows the total count or the number of pairs, whichever is less.
        """
        size, totals = len(self.blocks), self.totals()
        check_ties(min(totals.sum(), pair_count(size, self.directed)))
        if totals.sum() < pair_count(size, self.directed):
            return np.unique(joined(self._darts(totals, rng)), return_counts=True)
        loops = columns.pair_keys(np.arange(size), np.arange(size), True)
        keys = np.sort(joined([loops, *uniform_batches(size, 1.0, rng, self.directed)]))
        counts = rng.poisson(np.minimum(self.at(*columns.key_pairs(keys)), 1e18))
        return keys[counts > 0], counts[counts > 0]

    def _darts(self, totals: np.ndarray, rng: np.random.Generator) -> Iterator[np.ndarray]:
        members, starts = grouped(self.blocks, len(self.rates))
        ladders = [np.append(0, np.cumsum(weights[members])) for weights in self.weights]

        def ends(ladder: np.ndarray, blocks: np.ndarray) -> np.ndarray:
            first, last = starts[blocks], starts[blocks + 1]
            darts = ladder[first] + rng.random(len(blocks)) * (ladder[last] - ladder[first])
            return members[np.minimum(np.searchsorted(ladder, darts, "right"), last) - 1]

        for batch in cell_batches(rng.poisson(totals).ravel()):
            rows, cols = np.divmod(np.repeat(*batch), len(totals))
            yield columns.pair_keys(ends(ladders[0], rows), ends(ladders[-1], cols), self.directed)


def block_means(blocks: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each row of weights, its mean in each block."""
    return np.array([np.bincount(blocks, row) for row in weights]) / np.bincount(blocks)


def match_counts(observed: Observed, blocks: np.ndarray, tally: Tally) -> Means:
    """The maximum likelihood for counts (Karrer and Newman 2011), with weights of mean 1 in each block."""
    means = block_means(blocks, observed.degrees)[:, blocks]
    weights = np.divide(observed.degrees, means, out=np.ones_like(means), where=means > 0)
    return Means(blocks, weights, tally.ties / np.outer(tally.sizes, tally.sizes), tally.directed)


def _classes(blocks: np.ndarray, degrees: np.ndarray) -> np.ndarray:
    """Number the vertices by block and degree, pooling nearby degrees if that makes too many classes."""
    for width in 0.02 * 2.0 ** np.arange(12):
        steps = np.ceil(np.log1p(degrees) / width).astype(np.int64)
        kinds, classes = np.unique(blocks << 32 | steps, return_inverse=True)
        if len(kinds) <= _CLASSES:
            break
    return classes


def match_degrees(observed: Observed, start: Means, tally: Tally) -> tuple[Means, np.ndarray, np.ndarray]:
    """For a graph that shows only which counts are positive: the weights and rates at which each vertex and
    each pair of blocks expects its own number of ties. Also each cell's information on the log of its rate,
    and the share by which noise in the weights raises that rate.

    Vertices of one block and degree share a weight, so the equations are solved on classes, by scaling.
    """
    blocks, rates = start.blocks, start.rates.copy()
    degrees = observed.degrees[[0, -1]]
    classes = [_classes(blocks, side) for side in degrees]
    sizes = [np.bincount(side) for side in classes]
    pairs = np.outer(*sizes).astype(float)
    np.subtract.at(pairs, tuple(classes), 1)
    wanted = [np.bincount(side, values) for side, values in zip(classes, degrees, strict=True)]
    homes = [
        (np.bincount(side, blocks) // size).astype(int) for side, size in zip(classes, sizes, strict=True)
    ]
    senders, receivers = (np.eye(len(rates))[home] for home in homes)
    scales = [np.bincount(classes[side], start.weights[-side]) / sizes[side] for side in (0, 1)]

    def means() -> np.ndarray:
        return np.outer(*scales) * rates[np.ix_(*homes)]

    def by_blocks(values: np.ndarray) -> np.ndarray:
        return senders.T @ (pairs * values) @ receivers

    def ratio(target: np.ndarray, expected: np.ndarray) -> np.ndarray:
        return np.divide(target, expected, out=np.ones_like(expected), where=expected > 0)

    for _ in range(int(np.clip(2e7 / pairs.size, 20, 200))):
        for side in (0, 1):
            scales[side] *= ratio(wanted[side], (pairs * -np.expm1(-means())).sum(axis=1 - side))
        factors = ratio(tally.ties, by_blocks(-np.expm1(-means())))
        rates *= factors
        if np.abs(factors - 1).max() < 1e-7:
            break
    absent = np.exp(-means())
    slopes, variances = absent * means(), absent * (1 - absent)
    # A tie's chance is concave in its mean, so noisy weights need higher means to give the same ties.
    sending, receiving = (
        ratio(sizes[side] * (pairs * variances).sum(1 - side), (pairs * slopes).sum(1 - side) ** 2).clip(
            max=1
        )
        for side in (0, 1)
    )
    bias = ratio(by_blocks(means() ** 2 * (sending[:, None] + receiving) / 2), by_blocks(means()))
    weights = np.array(
        [scales[i][classes[i]] * ratio(degrees[i], (wanted[i] / sizes[i])[classes[i]]) for i in (0, 1)]
    )
    centres = block_means(blocks, weights)
    weights, rates = weights / centres[:, blocks], rates * np.outer(*centres)
    if not start.directed:
        weights, rates = np.sqrt(weights.prod(axis=0, keepdims=True)), np.sqrt(rates * rates.T)
    information = tally.by_cell(by_blocks(slopes) ** 2 / np.maximum(by_blocks(variances), 1e-300))
    bias = np.where(tally.ties > 0, bias, 0)[cells(len(rates), start.directed)]
    return Means(blocks, weights, rates, start.directed), information, bias.clip(max=_MOST_BIAS)
