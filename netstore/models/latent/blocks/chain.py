"""A Gibbs sampler over a blockmodel's partition, rates and shares. Import it late: it loads numba."""

import numpy as np

from netstore.models.latent.blocks.counts import BlockData, Prior, table_of
from netstore.models.latent.blocks.sweep import Terms, sweep


class Chain:
    """A Gibbs sampler's state. Each pass costs the ties plus the vertices times the blocks."""

    def __init__(self, observed: BlockData, labels: np.ndarray, count: int, prior: Prior) -> None:
        self.observed, self.count, self.prior = observed, count, prior
        self.labels = labels.astype(np.uint8)
        self.tally = observed.tally(self.labels, count)
        #: Each vertex's probability of each block at its latest visit.
        self.probabilities = np.empty((observed.size, count))

    def step(self, rng: np.random.Generator | None) -> None:
        """Draw the parameters and then each block. With no generator, take means and the likeliest blocks."""
        observed, tally, terms = self.observed, self.tally, self._terms(rng)
        matrix = observed.matrix.indptr, observed.matrix.indices, observed.matrix.data
        kept = tally.ties, tally.masses, tally.sizes
        variates = np.empty(0) if rng is None else rng.random(observed.size)
        scratch = np.empty_like(tally.masses), np.empty(self.count)
        data = matrix, observed.loops, observed.weights, observed.modes
        sweep(*data, kept, terms, variates, self.labels, self.probabilities, *scratch)
        tally.self_pairs[:] = observed.self_pairs(self.labels, self.count)

    def _terms(self, rng: np.random.Generator | None) -> Terms:
        """Draw the rates and shares from their conjugate posteriors, in the form that a sweep takes."""

        def gamma(shape: np.ndarray) -> np.ndarray:
            return shape if rng is None else np.maximum(rng.standard_gamma(shape), 1e-100)

        def by_side(values: np.ndarray) -> np.ndarray:
            table = table_of(values, self.count, tally.directed) * tally.possible
            return np.array([table.T, table] if tally.directed else [table])

        tally, counts, exposures = self.tally, self.tally.counts, self.tally.exposures
        present = gamma(counts + self.prior.a)
        if tally.corrected:
            rates = present / (exposures + 0.01 * (exposures.sum() + 1) / (counts.sum() + 1))
            gain, cost = by_side(np.log(rates)), by_side(rates)
        else:
            odds = present / gamma(exposures - counts + self.prior.b)
            gain, cost = by_side(np.log(odds)), by_side(np.log1p(odds))
        shares = np.log(gamma(tally.sizes + self.prior.concentration))
        return Terms(
            gain,
            cost,
            own=cost[0].diagonal() * (self.observed.loops.any() * len(cost) / 2),
            prior=np.where(tally.modes == [[0], [1]], shares, -1e30),
            field=np.einsum("dsr,ds->dr", cost, tally.masses[::-1], order="C"),
        )
