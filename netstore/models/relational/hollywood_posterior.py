"""The Hollywood model's posterior predictive distribution of new vertices, over both regimes."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from netstore.models.relational.hollywood_likelihood import Likelihood
from netstore.numerics.grid import grid_draws
from netstore.stats.degrees import DegreeCounts
from netstore.stats.occurrences import Occurrences


@dataclass(frozen=True, eq=False)
class HollywoodPosterior:
    """Posterior draws of the parameters, after `m` appearances among `v` vertices.

    Attributes:
        alpha: A column with a row for each draw, as are the next two.
        unseen: The newcomers' weight, `theta + alpha v`.
        total: The weight of all vertices, `theta + m`.
        size: The observed sizes of interactions.
        size_share: The share of each size.
        interactions: The number of observed interactions.
    """

    alpha: np.ndarray
    unseen: np.ndarray
    total: np.ndarray
    size: np.ndarray
    size_share: np.ndarray
    interactions: int

    @classmethod
    def fit(cls, log: Occurrences, replicates: int, rng: np.random.Generator) -> HollywoodPosterior:
        """The prior gives each regime half, with alpha uniform in the unbounded one.

        The second parameter is the weight `theta + alpha` of the second vertex or, in a finite population,
        about that of the unseen ones. Its prior falls like its square root, as Jeffreys' does, up to the
        number of appearances.
        """
        counts = DegreeCounts.of(log.counts)
        likelihood, v, m = Likelihood(counts), counts.vertices, counts.total

        def parameters(log_gap: np.ndarray, log_weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            alpha = -np.expm1(log_gap)
            alpha = np.where(np.abs(alpha) < 1e-9, 1e-9, alpha)
            weight = np.exp(log_weight)
            return alpha, np.where(alpha > 0, weight + alpha * (v - 1), -alpha * np.floor(weight / -alpha))

        def log_density(log_gap: np.ndarray, log_weight: np.ndarray) -> np.ndarray:
            alpha, unseen = parameters(log_gap, log_weight)
            prior = -np.abs(log_gap) + log_weight / 2 - np.logaddexp(log_weight, np.log(m))
            return likelihood(alpha, unseen - alpha * v) + prior

        bounds = (-np.log(m) - 5, np.log(m) + 5), (-12.0, 2 * np.log(m) + 8)
        alpha, unseen = parameters(*grid_draws(log_density, bounds, replicates, rng))
        tally = log.size_counts
        size = np.flatnonzero(tally)
        return cls(alpha, unseen, unseen - alpha * v + m, size, tally[size] / log.size, log.size)

    def _log_growth(self, order: int, appearances: np.ndarray) -> np.ndarray:
        """The log of the factor by which a rising moment of `theta / alpha + v` grows.

        It is the sum of `log(1 + order alpha / (theta + m + j))` over the appearances, as an integral.
        """
        shift = order * self.alpha
        return shift * np.log1p(appearances / np.maximum(self.total + (shift - 1) / 2, 0.25))

    def expected(self, ahead: np.ndarray) -> np.ndarray:
        """Each draw's mean number of new vertices in the next `ahead` interactions."""
        return self.unseen / self.alpha * np.expm1(self._log_growth(1, ahead * (self.size @ self.size_share)))

    def draw(self, ahead: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """New vertices, binomial or negative binomial with the urn's mean and variance."""
        mean_size = self.size @ self.size_share
        variance = (self.size - mean_size) ** 2 @ self.size_share * ahead * (1 + ahead / self.interactions)
        appearances = np.maximum(
            ahead * mean_size + np.sqrt(variance) * rng.normal(size=(len(ahead), 1)), ahead
        )
        first, second = self._log_growth(1, appearances), self._log_growth(2, appearances)
        start = self.unseen / self.alpha
        mean = start * np.expm1(first)
        spread = (start * np.exp(first)) ** 2 * np.expm1(second - 2 * first)
        spread += start * np.exp(first) * np.expm1(second - first)
        excess = spread / (mean + 1e-300) - 1
        trials = np.ceil(np.minimum(mean / np.clip(-excess, 1e-6, 1), 1e18) - 1e-6).astype(np.int64)
        narrow = rng.binomial(trials, np.minimum(mean / np.maximum(trials, 1), 1))
        scale = np.maximum(excess, 1e-9)
        return np.where(excess < 0, narrow, rng.poisson(np.minimum(rng.gamma(mean / scale, scale), 1e18)))

    def newcomer_probabilities(self, rng: np.random.Generator) -> np.ndarray:
        """Each draw's probability that the next interaction has a newcomer (section 9.7.4)."""
        known = np.log1p(-self.unseen / (self.total + (self.size - 1) / 2)) * self.size
        shares = rng.dirichlet(self.size_share * self.interactions, len(known))
        return (-np.expm1(known) * shares).sum(axis=1)
