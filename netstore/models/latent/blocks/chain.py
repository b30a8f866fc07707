"""A Gibbs sampler over a blockmodel's partition, rates and shares."""

from typing import NamedTuple

import numpy as np

from netstore.models.latent.blocks.tally import Observed, table_of


class Prior(NamedTuple):
    """Beta(a, b) for each chance of a tie, Jeffreys's by default, and a Dirichlet for the shares."""

    a: float = 0.5
    b: float = 0.5
    concentration: float = 1.0


class Chain:
    """A partition that moves. Each pass costs the ties plus the vertices times the blocks."""

    def __init__(self, observed: Observed, labels: np.ndarray, count: int, prior: Prior) -> None:
        self.observed, self.count, self.prior = observed, count, prior
        self.labels = labels.astype(np.uint8)
        self.tally = observed.tally(self.labels, count)
        #: Each vertex's chance of each block at its latest visit.
        self.chances = np.empty((observed.size, count))

    def step(self, rng: np.random.Generator | None) -> None:
        """Draw the parameters and then each block. With no generator, take means and the likeliest blocks."""
        from netstore.models.latent.blocks.sweep import sweep

        def gamma(shape: np.ndarray) -> np.ndarray:
            return shape if rng is None else np.maximum(rng.standard_gamma(shape), 1e-100)

        tally, observed = self.tally, self.observed
        counts, exposures = tally.counts, tally.exposures
        present = gamma(counts + self.prior.a)
        if tally.corrected:
            costs = present / (exposures + 0.01 * (exposures.sum() + 1) / (counts.sum() + 1))
            gains = np.log(costs)
        else:
            odds = present / gamma(exposures - counts + self.prior.b)
            gains, costs = np.log(odds), np.log1p(odds)
        sides = len(tally.masses)
        gain, cost = (table_of(values, self.count, tally.directed) for values in (gains, costs))
        terms = (
            np.array([gain.T, gain][:sides]),
            np.array([cost.T, cost][:sides]),
            cost.diagonal() * (tally.corrected * sides / 2),
            np.log(gamma(tally.sizes + self.prior.concentration)),
        )
        matrix = observed.matrix.indptr, observed.matrix.indices, observed.matrix.data
        darts = np.empty(0) if rng is None else rng.random(observed.size)
        sweep(matrix, observed.loops, observed.weights, tally[:3], terms, darts, self.labels, self.chances)
