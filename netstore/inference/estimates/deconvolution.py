"""Binomial deconvolution: from the counts in a sample back to the distribution of those in the population.

An item that the population holds `d` times is seen a binomial number of times. Inverting that is ill-posed
below `d = 1 / p`, so it needs an assumption: that the log frequency of `d` is a smooth curve against `log d`
(g-modelling: Efron 2016). A straight line is a power law, and constant curvature a lognormal. The curve may
be truncated below, as it is if every vertex has some least degree. Curvatures have a normal prior, and the
posterior is taken by Laplace's approximation. The estimate is from the curve of greatest marginal likelihood,
and an interval spans every curve that a likelihood-ratio test would not reject.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from operator import itemgetter

import numpy as np
from scipy.special import betainc, expit, gammaincc, logit

from netstore.core.errors import FitError
from netstore.core.results import Estimate
from netstore.inference.estimates.intervals import exact, spanning
from netstore.inference.estimates.statistics import degree_class
from netstore.numerics.intervals import critical_value
from netstore.numerics.newton import Derivatives, maximise

_KNOT_SPACING = 0.5
#: Prior standard deviations of the second differences at the knots, from smooth to rough.
_CURVATURES = (0.1, 0.3, 1.0, 3.0)
#: The prior correlation of one curvature with the next, which continues it to the counts not shown.
_CORRELATION = 0.8
#: Prior standard deviations of the departures from the curve at 0 and at 1.
_AT_ZERO, _AT_ONE = 1.5, 0.5
#: The prior standard deviation of the first step between knots.
_SLOPE = 1.0
#: The log Bayes factor by which one curve rules out another for the estimate.
_DECISIVE = 3.0
#: The least sampling rate to extrapolate from. On real networks the bias was up to 15% at a rate of a tenth,
#: and up to 35% at a twentieth.
_MIN_RATE = 0.09


def count_bounds(seen: np.ndarray, p: float, level: float, dispersion: float = 1.0) -> Estimate:
    """Confidence bounds on the number of items, seen or not, that hold for any distribution of their counts.

    At most, each item seen once stands for `1 / p` that the population holds once. The lower bound is Chao
    and Lin's (2012), which is reached if all unseen items are equally common.
    """
    z2, odds = dispersion * critical_value(level) ** 2, (1 - p) / p
    once, twice = (np.count_nonzero(seen == times) for times in (1, 2))
    fewest, pairs = max(once - math.sqrt(z2 * once), 0.0), twice + math.sqrt(z2 * twice) + z2
    low = len(seen) + math.floor(fewest**2 / (2 * pairs + fewest / odds)) if odds else len(seen)
    return Estimate(float(low), None, float(low), len(seen) + odds * (once + math.sqrt(z2 * once) + z2))


def can_extrapolate(seen: np.ndarray, p: float, level: float) -> bool:
    """Whether the rate is high enough, or so few items are rare that the assumption hardly matters."""
    return p >= _MIN_RATE or (count_bounds(seen, p, level).high or 0) < 1.25 * len(seen)


def _excess_singletons(seen: np.ndarray, z: float) -> float:
    """An upper confidence limit on the items seen once, beyond those that the counts of 2 and 3 imply.

    In any mixture of Poisson counts `f1 >= 2 f2^2 / (3 f3)`, with equality if there is one rate.
    """
    once, twice, thrice = (np.count_nonzero(seen == times) + 1.0 for times in (1, 2, 3))
    implied = min(2 * twice**2 / (3 * thrice), once)
    return min(once - 1, once - implied + z * math.sqrt(once + implied**2 * (4 / twice + 1 / thrice)))


def _bin_edges(first: int, top: float, steps: int, unit: float = 1.0) -> np.ndarray:
    """Bins of whole numbers from `first` to past `top`, so many `steps` to a doubling of the `unit`."""
    powers = np.arange(math.ceil(steps * math.log2((top + 1) / unit)) + 1) / steps
    return np.unique(np.append(np.ceil(unit * 2**powers), first))


def _seen_less_than(limits: np.ndarray, true_counts: np.ndarray, p: float, replace: bool) -> np.ndarray:
    """The probability, for each limit and each true count, of being seen fewer times than the limit."""
    limits = limits[:, None]
    if replace:
        probability = gammaincc(np.maximum(limits, 1), true_counts * p)
    else:
        probability = betainc(np.maximum(true_counts - limits + 1, 1e-9), np.maximum(limits, 1), 1 - p)
        probability[limits > true_counts] = 1.0
    return np.where(limits == 0, 0.0, probability)


@dataclass(frozen=True, eq=False)
class _Curve:
    """A fitted curve: log frequencies at the knots, then the departures at 0 and 1. It is 0 below `floor`."""

    heights: np.ndarray
    curvature: float
    floor: int
    log_marginal: float
    information: np.ndarray


class BinomialDeconvolution:
    """The fitted frequencies of true counts, given how often each item was `seen` at the rate `p`.

    With `zeros`, the items that were never seen are in `seen` too, and a true count may be 0. Where items
    come together, as a hyperedge's pairs do, their numbers vary `dispersion` times as much as Poisson counts.
    """

    def __init__(
        self,
        seen: np.ndarray,
        p: float,
        level: float,
        *,
        zeros: bool,
        replace: bool = False,
        dispersion: float = 1.0,
    ) -> None:
        first, most = int(not zeros), float(seen.max())
        self._z, self._seen, self._dispersion = critical_value(level), len(seen), dispersion
        cells = _bin_edges(first, (most + 4 * math.sqrt(most) + 4) / p, 12)
        #: The count at the middle of each cell, and the factor from the curve to the cell's frequency.
        self._true_counts, self._scale = (cells[:-1] + cells[1:] - 1) / 2, np.diff(cells)
        bins = _bin_edges(first, most + 8 * math.sqrt(most) + 12, 3, p)
        self._observed = np.histogram(seen, bins)[0].astype(float)
        under = _seen_less_than(bins[:-1], self._true_counts, p, replace)
        #: The probability that a true count is never seen, and that it is seen in each bin.
        self._missed, self._kernel = under[0], np.diff(under, axis=0, append=1.0).clip(0)
        place = np.log(np.maximum(self._true_counts, 1)) / _KNOT_SPACING
        self._knots = max(math.ceil(place[-1]) + 1, 3)
        tents = np.maximum(1 - abs(place[:, None] - np.arange(self._knots)), 0)
        self._basis = np.column_stack([tents, self._true_counts == 0, self._true_counts == 1])
        start = self._first_heights()
        if not zeros:
            # Poisson noise about the items' rates raises a steep power law at its low end.
            middle = self._knots // 2
            slope = np.clip((start[middle] - start[0]) / (middle * _KNOT_SPACING), -2, -1)
            self._scale = self._scale * np.exp(slope * (slope + 1) / (2 * self._true_counts))
        self._curves = self._candidates(start)
        most_items = count_bounds(seen, p / (1 + p) if replace else p, level, dispersion).high
        self._most_unseen = (most_items or 0) - len(seen)
        # A sharply peaked curve may be one of two classes of items, the other of which occurs only once.
        peaked = self._curves[0].curvature >= 1 or self._curves[0].floor > 1
        self._zeros, self._singletons = zeros, peaked * _excess_singletons(seen, self._z) * (1 - p) / p

    def _frequencies(self, heights: np.ndarray, floor: int) -> np.ndarray:
        """The expected number of items in each cell of true counts."""
        return np.exp(np.clip(self._basis @ heights, -200, 80)) * self._scale * (self._true_counts >= floor)

    def _unseen(self, curve: _Curve) -> float:
        """The expected number of items that the sample missed."""
        return float(self._missed @ self._frequencies(curve.heights, curve.floor))

    def _first_heights(self) -> np.ndarray:
        """The smoothest curve, fitted from a power law of the right level."""
        start = np.append(-1.5 * _KNOT_SPACING * np.arange(self._knots), [0.0, 0.0])
        start[:-2] += math.log(self._seen / (self._kernel @ self._frequencies(start, 0)).sum())
        return self._fit(start, _CURVATURES[0]).heights

    def _candidates(self, start: np.ndarray) -> list[_Curve]:
        """The curves that were tried, the one that gives the estimate first."""
        curves = [self._fit(start, _CURVATURES[0])]
        best = smoother = curves[0]
        for curvature in _CURVATURES[1:]:
            curves.append(self._fit(best.heights, curvature))
            if curves[-1].log_marginal < best.log_marginal:
                break
            best, smoother = curves[-1], best
        straight = self._fit(best.heights, best.curvature, correlation=0.0)
        # A rough curve may only be imitating a floor, so floors are also tried with the next smoother one.
        rejected = best.log_marginal - self._z**2
        floors = [cut for curve in dict.fromkeys((best, smoother)) for cut in self._floors(curve, rejected)]
        cut = max(floors, key=lambda curve: curve.log_marginal)
        if cut.log_marginal > max(best.log_marginal, straight.log_marginal) + _DECISIVE:
            best = cut
        elif straight.log_marginal > best.log_marginal - _DECISIVE:
            # Curvature is extrapolated only if it lowers the unseen count: upward, it would soon diverge.
            best = min(best, straight, key=self._unseen)
        return [best, *(curve for curve in (*curves, straight, *floors) if curve is not best)]

    def _floors(self, curve: _Curve, rejected: float) -> list[_Curve]:
        """The curve cut off at ever higher floors, until its marginal likelihood falls below `rejected`."""
        curves = [curve]
        for floor in _bin_edges(1, self._true_counts[-1] / 2, 4)[int(self._true_counts[0]) :].tolist():
            curves.append(self._fit(curves[-1].heights, curve.curvature, floor=int(floor)))
            if curves[-1].log_marginal < min(rejected, curves[-2].log_marginal):
                break
        return curves[1:]

    def _fit(
        self, heights: np.ndarray, curvature: float, *, floor: int = 0, correlation: float = _CORRELATION
    ) -> _Curve:
        """The posterior mode, by Fisher scoring on the bins' counts."""
        steps = np.diff(np.eye(self._knots), axis=0)
        curvatures = np.diff(steps, axis=0) / curvature
        curvatures[1:] = (curvatures[1:] - correlation * curvatures[:-1]) / math.sqrt(1 - correlation**2)
        prior = np.diag(np.append(np.full(self._knots, 1e-6), [_AT_ZERO**-2, _AT_ONE**-2]))
        prior[:-2, :-2] += curvatures.T @ curvatures + np.outer(steps[0], steps[0]) / _SLOPE**2

        def derivatives(heights: np.ndarray) -> Derivatives:
            frequencies = self._frequencies(heights, floor)
            expected = self._kernel @ frequencies + 1e-100
            slopes = (self._kernel * frequencies) @ self._basis
            likelihood = (self._observed @ np.log(expected) - expected.sum()) / self._dispersion
            score = slopes.T @ (self._observed / expected - 1) / self._dispersion - prior @ heights
            information = slopes.T @ (slopes / expected[:, None]) / self._dispersion + prior
            visited.append((float(likelihood - heights @ prior @ heights / 2), heights, information))
            return visited[-1][0], score, information

        visited: list[tuple[float, np.ndarray, np.ndarray]] = []
        # Scoring can circle the mode without converging. The best point that it visited is then as good.
        with suppress(FitError):
            maximise(derivatives, heights, np.ones(len(heights)), tolerance=0.01)
        best, heights, information = max(visited, key=itemgetter(0))
        log_marginal = best + (np.linalg.slogdet(prior)[1] - np.linalg.slogdet(information)[1]) / 2
        return _Curve(heights, curvature, floor, log_marginal, information)

    def _plausible(self) -> Iterator[tuple[_Curve, float]]:
        """Each curve that is not rejected, the best first, with a critical value that shrinks with its fit.

        Its square is `z^2` less the curve's likelihood-ratio statistic, as in a profile interval.
        """
        for curve in self._curves:
            if (left := self._z**2 - 2 * max(self._curves[0].log_marginal - curve.log_marginal, 0)) > 0:
                yield curve, math.sqrt(left)

    def _variance(self, curve: _Curve, function: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """The posterior variance of a function of the frequencies, by the delta method."""
        values, vectors = np.linalg.eigh(curve.information)
        directions = (vectors / np.sqrt(np.maximum(values, 1e-8))).T
        here = function(self._frequencies(curve.heights, curve.floor))
        moved = [function(self._frequencies(curve.heights + 1e-4 * step, curve.floor)) for step in directions]
        return np.square((np.array(moved) - here) / 1e-4).sum(axis=0)

    def items(self) -> Estimate:
        """The number of items, seen or not."""
        found = spanning([self._item_count(curve, z) for curve, z in self._plausible()])
        return spanning([found, exact((found.estimate or 0) + self._singletons)])

    def _item_count(self, curve: _Curve, z: float) -> Estimate:
        """The number of items under one curve, with an interval on the log scale for the unseen ones."""
        unseen = self._unseen(curve)
        se = math.sqrt(self._variance(curve, self._missed.dot) + self._dispersion * unseen)
        margin = math.exp(min(z * se / max(unseen, 1e-9), 50))
        high = min(max(unseen, 1e-9) * margin, self._most_unseen)
        unseen = min(unseen, high)
        return Estimate(self._seen + unseen, se, self._seen + math.floor(unseen / margin), self._seen + high)

    def shares(self, sampled: float = 1.0) -> list[Estimate]:
        """The share of the items in each degree class, if these items are the fraction `sampled` of all."""
        each = [self._shares(curve, z, sampled) for curve, z in self._plausible()]
        shares = np.array([share.estimate for share in each[0]], float)
        # The same with the singletons added. Where unseen items are listed, they had been taken for zeros.
        moved = self._singletons / (self._seen + self._unseen(self._curves[0]))
        shares[0], shares[1] = max(shares[0] - moved * self._zeros, 0), shares[1] + moved
        each.append([exact(share) for share in shares / shares.sum()])
        found = [spanning(share) for share in zip(*each, strict=True)]
        # Among few listed items, classes that are mostly seen 0 times cannot be told from one another.
        unresolved = math.ceil(-math.log2(sampled)) if sampled < 0.5 else 0
        found[:unresolved] = [spanning([share, exact(0)]) for share in found[:unresolved]]
        while len(found) > 2 and (found[-1].estimate or 0) * self._seen < 0.1:
            found.pop()
        return found

    def _shares(self, curve: _Curve, z: float, sampled: float) -> list[Estimate]:
        """The shares under one curve, with intervals on the log-odds scale."""
        classes = np.eye(degree_class(self._true_counts[-1]) + 1)[degree_class(self._true_counts)]

        def split(frequencies: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            """The classes' probabilities for an item in each bin, and their expected unseen items."""
            joint = (self._kernel * frequencies) @ classes
            return joint / (joint.sum(axis=1, keepdims=True) + 1e-100), (self._missed * frequencies) @ classes

        def share(frequencies: np.ndarray) -> np.ndarray:
            probabilities, unseen = split(frequencies)
            counts = self._observed @ probabilities + unseen
            return counts / counts.sum()

        fitted = self._frequencies(curve.heights, curve.floor)
        value, (probabilities, unseen) = share(fitted), split(fitted)
        total = self._seen + unseen.sum()
        noise = self._dispersion * (self._observed @ (probabilities * (1 - probabilities)) + unseen)
        of_sampling = (1 - sampled) * value * (1 - value) / total
        se = np.sqrt(self._variance(curve, share) + noise / total**2 + of_sampling)
        inner = value.clip(1e-9, 1 - 1e-9)
        margin = z * se / (inner * (1 - inner))
        low = np.where(value * total < 1, 0.0, expit(logit(inner) - margin))
        high = np.minimum(expit(logit(inner) + margin), value + 2 * z * se + z**2 / total)
        return [Estimate(*map(float, row)) for row in zip(value, se, low, high, strict=True)]
