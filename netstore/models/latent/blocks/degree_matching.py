"""Degree correction for a graph, which shows only which of the pairs' counts are positive.

Weights and rates are scaled in turn until each vertex and each pair of blocks expects its own number of
ties. Vertices of one block and degree share a weight, so the equations are solved on those classes.
"""

import numpy as np

from netstore.models.latent.blocks.counts import BlockCounts, BlockData, cells
from netstore.models.latent.blocks.poisson import Means, block_means, ratio

#: The most classes of vertices on each side of the equations.
_CLASSES = 1000
#: The bias of a rate is worked out to first order, which says little past this share.
_MOST_BIAS = 0.25


class _Side:
    """The vertices as senders or receivers, in classes. Nearby degrees are pooled if those are too many."""

    def __init__(self, blocks: np.ndarray, degrees: np.ndarray, weights: np.ndarray) -> None:
        for width in 0.02 * 2.0 ** np.arange(12):
            steps = np.ceil(np.log1p(degrees) / width).astype(np.int64)
            kinds, self.classes = np.unique(blocks << 32 | steps, return_inverse=True)
            if len(kinds) <= _CLASSES:
                break
        self.degrees = degrees
        #: By class: its block, its number of vertices, their total degree and their weight.
        self.blocks = kinds >> 32
        self.sizes = np.bincount(self.classes)
        self.ties = np.bincount(self.classes, degrees)
        self.weights = np.bincount(self.classes, weights) / self.sizes

    def vertex_weights(self) -> np.ndarray:
        """Each vertex's weight: that of its class, in proportion to its own degree."""
        return self.weights[self.classes] * ratio(self.degrees, (self.ties / self.sizes)[self.classes])


class _Equations:
    """The moment equations. Tables have a row for each class of senders and a column for receivers."""

    def __init__(self, observed: BlockData, start: Means) -> None:
        self.senders, self.receivers = (
            _Side(start.blocks, observed.degrees[side], start.weights[side]) for side in (0, -1)
        )
        self.rates = start.rates.copy()
        self.pairs = np.outer(self.senders.sizes, self.receivers.sizes).astype(float)
        np.subtract.at(self.pairs, (self.senders.classes, self.receivers.classes), 1)

    def means(self) -> np.ndarray:
        rates = self.rates[np.ix_(self.senders.blocks, self.receivers.blocks)]
        return np.outer(self.senders.weights, self.receivers.weights) * rates

    def probabilities(self) -> np.ndarray:
        return -np.expm1(-self.means())

    def by_blocks(self, values: np.ndarray) -> np.ndarray:
        """The sum of a value over the pairs from each block to each."""
        member = np.eye(len(self.rates))
        return member[self.senders.blocks].T @ (self.pairs * values) @ member[self.receivers.blocks]

    def solve(self, ties: np.ndarray) -> None:
        for _ in range(int(np.clip(2e7 / self.pairs.size, 20, 200))):
            for side, axis in ((self.senders, 1), (self.receivers, 0)):
                side.weights *= ratio(side.ties, (self.pairs * self.probabilities()).sum(axis=axis))
            factors = ratio(ties, self.by_blocks(self.probabilities()))
            self.rates *= factors
            if np.abs(factors - 1).max() < 1e-7:
                return

    def precision(self) -> tuple[np.ndarray, np.ndarray]:
        """By blocks: the information on the log of the rate, and the share by which it is too high.

        A tie's probability is concave in its mean, so noisy weights need higher means to give the same ties.
        """
        means = self.means()
        absent = np.exp(-means)
        slopes, variances = absent * means, absent * (1 - absent)

        def noise(side: _Side, axis: int) -> np.ndarray:
            variance, slope = ((self.pairs * values).sum(axis) for values in (variances, slopes))
            return ratio(side.sizes * variance, slope**2).clip(max=1)

        noises = noise(self.senders, 1)[:, None] + noise(self.receivers, 0)
        information = self.by_blocks(slopes) ** 2 / np.maximum(self.by_blocks(variances), 1e-300)
        return information, ratio(self.by_blocks(means**2 * noises / 2), self.by_blocks(means))


def match_degrees(
    observed: BlockData, start: Means, tally: BlockCounts
) -> tuple[Means, np.ndarray, np.ndarray]:
    """The matching means, and for each cell the information on the log of its rate and that rate's bias."""
    equations = _Equations(observed, start)
    equations.solve(tally.ties)
    weights = np.array([equations.senders.vertex_weights(), equations.receivers.vertex_weights()])
    centres = block_means(start.blocks, weights)
    weights, rates = weights / centres[:, start.blocks], equations.rates * np.outer(*centres)
    if not start.directed:
        weights, rates = np.sqrt(weights.prod(axis=0, keepdims=True)), np.sqrt(rates * rates.T)
    information, bias = equations.precision()
    bias = np.where(tally.ties > 0, bias, 0)[cells(len(rates), start.directed)].clip(max=_MOST_BIAS)
    return Means(start.blocks, weights, rates, start.directed), tally.by_cell(information), bias
