"""Intervals that allow for skew, and totals and means of units with known weights."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri, stdtrit

from netstore.results import Estimate


def quantile(level: float, freedom: float = math.inf) -> float:
    """The half-width of a central interval, in standard errors."""
    return float(ndtri((1 + level) / 2) if freedom == math.inf else stdtrit(freedom, (1 + level) / 2))


def exact(value: float) -> Estimate:
    """A figure that is known."""
    return Estimate(float(value), 0.0, float(value), float(value))


def scaled(estimate: Estimate, factor: float, shift: float = 0.0) -> Estimate:
    """An estimate times a positive number, plus another."""
    value, low, high = (
        None if x is None else x * factor + shift for x in (estimate.estimate, estimate.low, estimate.high)
    )
    return Estimate(value, None if estimate.se is None else estimate.se * factor, low, high)


def skewed(value: float, variance: float, slope: float, z: float, least: float = -math.inf) -> Estimate:
    """The values `x` within `z` standard errors of the estimate, if the variance changes linearly with `x`.

    A sample that misses the hubs gives both a low total and a low variance, so a symmetric interval ends too
    soon. `slope` is the regression of the estimated variance on the estimate, as the sample shows it. The
    long side takes all of it and the short side half. A figure with a `least` value also gains the slope of
    a Poisson count on the way up, for the larger units that the sample does not show.
    """
    value, variance = float(value), max(float(variance), 0.0)

    def end(slope: float, side: int) -> float:
        shift = z * z * float(slope) / 2
        return max(value + shift + side * math.sqrt(z * z * variance + shift * shift), least)

    unseen = variance / value if value > 0 and least > -math.inf else 0.0
    low, high = end(min(slope, slope / 2), -1), end(max(slope, slope / 2) + unseen, 1)
    return Estimate(max(value, least), math.sqrt(variance), low, high)


def skew_slope(deviations: np.ndarray, weights: np.ndarray | float = 1.0) -> float:
    """The slope for `skewed` of a sum of independent terms: their third moment over their second."""
    second = float(np.sum(weights * deviations**2))
    return float(np.sum(weights * deviations**3)) / second if second else 0.0


@dataclass(frozen=True)
class Weighted:
    """Sampled units, each of which stands for `weights` units of the population."""

    weights: np.ndarray
    level: float
    #: The finite population correction: one less the chance of inclusion, or 1 with replacement.
    keep: np.ndarray | float = 1.0
    #: How many of a fixed number of draws each unit is. None if each unit was included independently.
    draws: np.ndarray | None = None
    #: For dependent draws, the batch that each belongs to. Batches are taken as independent.
    batches: np.ndarray | None = None

    def _spread(self, terms: np.ndarray) -> tuple[float, float, float] | None:
        """The variance of a sum of terms, its slope and the quantile to use. None if one unit cannot tell."""
        draws = self.draws
        if self.batches is not None:
            terms = np.bincount(self.batches, terms)
            draws = np.ones(len(terms))
        if draws is None:
            slope = skew_slope(self.keep * terms, 1 / np.maximum(self.keep, 1e-300))
            return float(np.sum(self.keep * terms**2)), slope, quantile(self.level, max(len(terms) - 1, 1))
        n = float(draws.sum())
        if n < 2:
            return None if self.keep else (0.0, 0.0, 0.0)
        deviations = terms / draws - terms.sum() / n
        variance = float(self.keep * n / (n - 1) * (draws @ deviations**2))
        return variance, float(self.keep * skew_slope(deviations, draws)), quantile(self.level, n - 1)

    def total(self, values: np.ndarray) -> Estimate:
        """The Horvitz-Thompson total of values that cannot be negative."""
        terms = self.weights * values
        spread = self._spread(terms)
        if spread and not terms.any():
            spread = 0.0, float(np.mean(self.keep * self.weights)), spread[2]
        return skewed(terms.sum(), *spread, least=0.0) if spread else Estimate(float(terms.sum()))

    def ratio(self, values: np.ndarray, base: np.ndarray) -> Estimate:
        """The ratio of two totals, with its variance by linearisation."""
        scale = float(self.weights @ base)
        if not scale:
            return Estimate(None)
        value = float(self.weights @ values) / scale
        spread = self._spread(self.weights * (values - value * base) / scale)
        least = 0.0 if (values >= 0).all() else -math.inf
        return skewed(value, *spread, least=least) if spread else Estimate(value)

    def mean(self, values: np.ndarray) -> Estimate:
        """The reweighted (Hajek) mean of the values that are known."""
        known = np.isfinite(values)
        return self.ratio(np.where(known, values, 0.0), known.astype(float))

    def share(self, marked: np.ndarray) -> Estimate:
        """The mean of zeros and ones, with Wilson's interval at the effective sample size."""
        found = self.mean(marked.astype(float))
        if found.estimate is None or found.se is None or not np.any(self.keep):
            return found
        share, z = min(found.estimate, 1.0), quantile(self.level)
        kish = self.weights.sum() ** 2 / np.sum(
            self.keep * self.weights**2 / (1 if self.draws is None else self.draws)
        )
        size = share * (1 - share) / found.se**2 if 1e-12 < share < 1 - 1e-12 and found.se else kish
        centre, half = (
            share + z * z / (2 * size),
            z * math.sqrt(share * (1 - share) / size + (z / size) ** 2 / 4),
        )
        low, high = ((centre + side * half) / (1 + z * z / size) for side in (-1, 1))
        return Estimate(share, found.se, min(max(low, 0.0), share), max(min(high, 1.0), share))
