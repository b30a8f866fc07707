"""Totals, means and shares of sampled units with known weights."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import gammaincinv

from netstore.core.results import Estimate
from netstore.inference.estimates.intervals import next_largest, skewed, t_quantile
from netstore.numerics.intervals import wilson


@dataclass(frozen=True)
class Weighted:
    """Sampled units, each of which stands for `weights` units of the population."""

    weights: np.ndarray
    level: float
    #: The finite population correction: one less the probability of inclusion, or 1 with replacement.
    fpc: np.ndarray | float = 1.0
    #: How many of a fixed number of draws each unit is. None if each unit was included independently.
    draws: np.ndarray | None = None
    #: For dependent draws, the batch that each belongs to. Batches are taken as independent.
    batches: np.ndarray | None = None
    #: For dependent draws, the total weight of all the visits to each one's vertex.
    cluster_weights: np.ndarray | None = None

    @classmethod
    def uniform(cls, draws: np.ndarray, total: int, level: float, *, replace: bool = False) -> Weighted:
        """Units that are so many uniform `draws` each, out of `total`."""
        rate = draws.sum() / total
        return cls(draws / rate, level, 1.0 if replace else 1 - rate, draws)

    @property
    def excess_weights(self) -> np.ndarray:
        """How many units outside the sample one draw of each unit stands for."""
        if self.cluster_weights is not None:
            return self.cluster_weights
        return self.fpc * self.weights / (1 if self.draws is None else self.draws)

    def _variance(self, terms: np.ndarray, *, kurtosis: bool = False) -> tuple[float, float, float] | None:
        """The variance of a sum of terms, and the slope and quantile for `skewed`. None for a single draw.

        With `kurtosis`, a variance that a few terms dominate has few degrees of freedom (Satterthwaite).
        """
        draws = self.draws
        if self.batches is not None:
            terms = np.bincount(self.batches, terms)
            draws = np.ones(len(terms))
        if draws is None:
            n, deviations, squares = float(len(terms)), terms, self.fpc * terms**2
        else:
            n = float(draws.sum())
            if n < 2:
                return None if self.fpc else (0.0, 0.0, 0.0)
            deviations = terms / draws - terms.sum() / n
            squares = self.fpc * n / (n - 1) * draws * deviations**2
        variance, freedom = float(squares.sum()), n - 1
        if not variance:
            return 0.0, 0.0, t_quantile(self.level, freedom)
        if kurtosis:
            parts = squares / variance
            freedom = min(freedom, 3 / np.sum(parts**2 / (1 if draws is None else draws)))
        return variance, float(squares @ (self.fpc * deviations)) / variance, t_quantile(self.level, freedom)

    def total(self, values: np.ndarray) -> Estimate:
        """The Horvitz-Thompson total of values that cannot be negative."""
        terms = self.weights * values
        spread = self._variance(terms)
        if spread and not terms.any():
            spread = 0.0, float(self.excess_weights.mean()), spread[2]
        return skewed(terms.sum(), *spread, least=0.0) if spread else Estimate(float(terms.sum()))

    def ratio(self, values: np.ndarray, base: np.ndarray) -> Estimate:
        """The ratio of two totals, with its variance by linearisation.

        Where weights differ, the heaviest units are the likeliest to be missed, so the interval allows for
        one heavier than any seen, as far from the ratio as units usually are.
        """
        scale = float(self.weights @ base)
        if not scale:
            return Estimate(None)
        value = float(self.weights @ values) / scale
        residuals = (values - value * base) / scale
        spread = self._variance(self.weights * residuals, kurtosis=True)
        if not spread:
            return Estimate(value)
        heavier = next_largest(self.excess_weights) - self.excess_weights.mean()
        missed = heavier * np.average(abs(residuals), weights=self.weights * self.excess_weights + 1e-300)
        return skewed(value, *spread, least=0.0 if (values >= 0).all() else -math.inf, missed=missed)

    def mean(self, values: np.ndarray) -> Estimate:
        """The reweighted (Hajek) mean of the values that are known."""
        known = np.isfinite(values)
        return self.ratio(np.where(known, values, 0.0), known.astype(float))

    def share(self, marked: np.ndarray, heaviest: float | None = None) -> Estimate:
        """The mean of zeros and ones, with Wilson's interval at the effective sample size.

        That size is no more than if every unit were a little heavier than any seen, for the sample may have
        missed the heavy ones that are marked. `heaviest` is the most that one can stand for, if known.
        """
        known = np.isfinite(marked)
        weights, total = self.weights * known, self.weights @ known
        if not total:
            return Estimate(None)
        share = min(float(weights @ (marked == 1) / total), 1.0)
        spread = self._variance(weights * ((marked == 1) - share) / total)
        if not spread or not np.any(self.fpc):
            return Estimate(share, 0.0, share, share) if spread else Estimate(share)
        variance, _, z = spread
        usual = total / next_largest(self.excess_weights * known + 1e-12)
        size = share * (1 - share) / variance if 1e-12 < share < 1 - 1e-12 and variance else usual
        size = min(size, usual) if heaviest is None else size
        found = replace(wilson(share, size, z), se=math.sqrt(variance))
        if 0 < share * size < 3.5:
            # Wilson's lower end is too high for a count of a few (Brown, Cai and DasGupta 2001).
            poisson_low = gammaincinv(share * size, (1 - self.level) / 2) / size
            found = replace(found, low=min(found.low or 0.0, poisson_low))
        if heaviest is None:
            return found
        return replace(found, high=wilson(share, min(size if share else math.inf, total / heaviest), z).high)
