"""From thinned counts back to the distribution of whole ones.

A thing that the population holds `d` times is seen a binomial number of times. Undoing that is ill-posed
below `d = 1 / p`, so some assumption must carry the answer there. Here it is that the log frequency of `d`
bends slowly against `log d`, a straight line being a power law (g-modelling: Efron 2016). The bends have a
normal prior, whose uncertainty enters the intervals by Laplace's approximation.
"""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np
from scipy.special import betainc, expit, gammaincc, logit

from netstore.inference.estimates.figures import degree_class
from netstore.inference.estimates.intervals import quantile
from netstore.results import Estimate

_KNOT_SPACING = 0.5
#: Prior standard deviations of the second differences at the knots. The one with the most evidence is used.
_BENDS = (0.1, 0.3, 1.0, 3.0)
#: Prior standard deviations of the departures from the curve at 0 and at 1.
_AT_ZERO, _AT_ONE = 1.5, 0.3


def _edges(top: float, ratio: float, first: int) -> np.ndarray:
    """Bins of whole numbers from `first` to past `top`, which widen by a ratio and break at powers of 2."""
    steps = np.arange(math.ceil(math.log(top + 1, ratio)) + 2)
    return np.unique(
        np.concatenate(([first], np.ceil(ratio**steps), 2.0 ** np.arange(math.ceil(math.log2(top + 1)))))
    )


class Unthinned:
    """The fitted frequencies of whole counts, given how often each thing was `seen` at the rate `p`.

    With `zeros`, the things that were never seen are in `seen` too, and a whole count may be 0. Where things
    come together, as a hyperedge's pairs do, their numbers vary `clumping` times as much as Poisson counts.
    """

    def __init__(
        self,
        seen: np.ndarray,
        p: float,
        level: float,
        *,
        zeros: bool,
        replace: bool = False,
        clumping: float = 1.0,
    ) -> None:
        first, most = int(not zeros), float(seen.max())
        self._z, self._seen, self._clumping = quantile(level), len(seen), clumping
        cells = _edges((most + 4 * math.sqrt(most) + 4) / p, 1.06, first)
        self._whole, self._log_width = (cells[:-1] + cells[1:] - 1) / 2, np.log(np.diff(cells))
        bins = _edges(most + 8 * math.sqrt(most) + 12, 1.3, first)
        self._observed = np.histogram(seen, bins)[0].astype(float)
        below, whole = bins[:, None], self._whole
        if replace:
            under = gammaincc(np.maximum(below, 1), whole * p)
        else:
            under = np.where(
                below > whole, 1.0, betainc(np.maximum(whole - below + 1, 1e-9), np.maximum(below, 1), 1 - p)
            )
        under = np.where(below == 0, 0.0, under)
        #: The chance that a whole count is never seen, and that it is seen in each bin.
        self._missed, self._kernel = (
            under[0],
            np.diff(np.vstack([under[:-1], np.ones(len(whole))]), axis=0).clip(0),
        )
        place = np.log(np.maximum(whole, 1)) / _KNOT_SPACING
        self._knots = max(math.ceil(place[-1]) + 1, 3)
        tents = np.maximum(1 - abs(place[:, None] - np.arange(self._knots)), 0)
        self._basis = np.column_stack([tents, whole == 0, whole == 1])
        start = np.append(-1.5 * _KNOT_SPACING * np.arange(self._knots), [0.0, 0.0])
        start[:-2] += math.log(len(seen) / (self._kernel @ self._frequencies(start)).sum())
        fits = []
        for bend in _BENDS:
            fits.append(self._fit(start, bend))
            start = fits[-1][1]
            if len(fits) > 1 and fits[-1][0] < fits[-2][0]:
                break
        _, self._curve, information = max(fits, key=lambda fit: fit[0])
        values, vectors = np.linalg.eigh(information)
        self._directions = (vectors / np.sqrt(np.maximum(values, 1e-8))).T
        #: Each thing seen once stands for at most so many unseen ones, whatever the distribution.
        ones = np.count_nonzero(seen == 1)
        most_ones = ones + self._z * math.sqrt(clumping * ones) + clumping * self._z**2
        self._most_unseen = most_ones * (1 if replace else 1 - p) / p

    def _frequencies(self, curve: np.ndarray) -> np.ndarray:
        return np.exp(np.clip(self._basis @ curve + self._log_width, -200, 80))

    def _fit(self, curve: np.ndarray, bend: float) -> tuple[float, np.ndarray, np.ndarray]:
        """Fisher scoring on the bins' counts. Returns the log evidence, the curve and its information."""
        bends = np.diff(np.eye(self._knots), 2, axis=0) / bend
        prior = np.diag(np.append(np.full(self._knots, 1e-6), [_AT_ZERO**-2, _AT_ONE**-2]))
        prior[:-2, :-2] += bends.T @ bends

        def height(curve: np.ndarray) -> float:
            expected = self._kernel @ self._frequencies(curve) + 1e-100
            likelihood = (self._observed @ np.log(expected) - expected.sum()) / self._clumping
            return float(likelihood - curve @ prior @ curve / 2)

        best = height(curve)
        for _ in range(100):
            frequencies = self._frequencies(curve)
            expected = self._kernel @ frequencies + 1e-100
            slopes = (self._kernel * frequencies) @ self._basis
            information = slopes.T @ (slopes / expected[:, None]) / self._clumping + prior
            score = slopes.T @ (self._observed / expected - 1) / self._clumping - prior @ curve
            step = np.linalg.lstsq(information, score)[0]
            step *= min(1.0, 5 / max(abs(step).max(), 1e-12))
            while (new := height(curve + step)) < best and abs(step).max() > 1e-6:
                step /= 2
            curve, gain, best = curve + step, new - best, new
            if gain < 1e-4:
                break
        evidence = best - np.linalg.slogdet(information)[1] / 2 - len(bends) * math.log(bend)
        return evidence, curve, information

    def _variance(self, function: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """The posterior variance of a function of the curve, by the delta method."""
        moved = np.array([function(self._curve + 1e-4 * way) for way in self._directions])
        return np.square((moved - function(self._curve)) / 1e-4).sum(axis=0)

    def things(self) -> Estimate:
        """The number of things, seen or not."""
        unseen = float(self._missed @ self._frequencies(self._curve))
        variance = float(self._variance(lambda curve: self._missed @ self._frequencies(curve)))
        variance += self._clumping * unseen
        reach = math.exp(min(self._z * math.sqrt(variance) / max(unseen, 1e-9), 50))
        high = min(max(unseen, 1e-9) * reach, self._most_unseen)
        unseen = min(unseen, high)
        low = math.floor(unseen / reach)
        return Estimate(self._seen + unseen, math.sqrt(variance), self._seen + low, self._seen + high)

    def shares(self, sampled: float = 1.0) -> list[Estimate]:
        """The share of the things in each degree class, if these things are the fraction `sampled` of all."""
        classes = np.eye(degree_class(self._whole).max() + 1)[degree_class(self._whole)]

        def split(curve: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            """The classes' chances for a thing in each bin, and their expected unseen things."""
            frequencies = self._frequencies(curve)
            joint = (self._kernel * frequencies) @ classes
            return joint / (joint.sum(axis=1, keepdims=True) + 1e-100), (self._missed * frequencies) @ classes

        def share(curve: np.ndarray) -> np.ndarray:
            chances, unseen = split(curve)
            counts = self._observed @ chances + unseen
            return counts / counts.sum()

        value, (chances, unseen) = share(self._curve), split(self._curve)
        total = self._seen + unseen.sum()
        noise = self._clumping * (self._observed @ (chances * (1 - chances)) + unseen) / total**2
        se = np.sqrt(self._variance(share) + noise + (1 - sampled) * value * (1 - value) / total)
        inner = value.clip(1e-9, 1 - 1e-9)
        reach = self._z * se / (inner * (1 - inner))
        low = np.where(value * total < 1, 0.0, expit(logit(inner) - reach))
        high = np.minimum(expit(logit(inner) + reach), value + 2 * self._z * se + self._z**2 / total)
        last = np.flatnonzero(value * total >= 0.5).max(initial=0)
        return [Estimate(*map(float, row)) for row in zip(value, se, low, high, strict=True)][: last + 1]
