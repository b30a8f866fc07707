"""From thinned counts back to the distribution of whole ones.

A thing that the population holds `d` times is seen a binomial number of times. Undoing that is ill-posed
below `d = 1 / p`, so some assumption must carry the answer there. Here it is that the log frequency of `d`
is a smooth curve against `log d` (g-modelling: Efron 2016). A straight line is a power law, and a steady
bend a lognormal one. The curve may also stop at a floor, as it does if every vertex has some least degree.
The bends have a normal prior, whose uncertainty enters by Laplace's approximation. The estimate is that of
the curve with the most evidence, and an interval spans every curve that the sample leaves plausible.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import betainc, expit, gammaincc, logit

from netstore.core.results import Estimate
from netstore.inference.estimates.figures import degree_class
from netstore.inference.estimates.intervals import spanning
from netstore.numerics.intervals import critical_value

_KNOT_SPACING = 0.5
#: Prior standard deviations of the second differences at the knots, from smooth to rough.
_BENDS = (0.1, 0.3, 1.0, 3.0)
#: The prior correlation of one bend with the next, which carries a bend on among the counts not shown.
_PERSISTENCE = 0.8
#: Prior standard deviations of the departures from the curve at 0 and at 1.
_AT_ZERO, _AT_ONE = 1.5, 0.5
#: The prior standard deviation of the first step between knots.
_SLOPE = 1.0
#: The log evidence by which one curve rules out another for the estimate.
_DECISIVE = 3.0


def _edges(first: int, top: float, steps: int, unit: float = 1.0) -> np.ndarray:
    """Bins of whole numbers from `first` to past `top`, so many `steps` to a doubling of the `unit`."""
    powers = np.arange(math.ceil(steps * math.log2((top + 1) / unit)) + 1) / steps
    return np.unique(np.append(np.ceil(unit * 2**powers), first))


def _seen_less_than(limits: np.ndarray, whole: np.ndarray, p: float, replace: bool) -> np.ndarray:
    """The chance, for each limit and each whole count, of being seen fewer times than the limit."""
    limits = limits[:, None]
    if replace:
        chance = gammaincc(np.maximum(limits, 1), whole * p)
    else:
        chance = betainc(np.maximum(whole - limits + 1, 1e-9), np.maximum(limits, 1), 1 - p)
        chance[limits > whole] = 1.0
    return np.where(limits == 0, 0.0, chance)


@dataclass(frozen=True, eq=False)
class _Curve:
    """Log frequencies at the knots and the departures at 0 and 1, with no whole count below `floor`."""

    heights: np.ndarray
    bend: float
    floor: int
    evidence: float
    information: np.ndarray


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
        self._z, self._seen, self._clumping = critical_value(level), len(seen), clumping
        cells = _edges(first, (most + 4 * math.sqrt(most) + 4) / p, 12)
        #: The count at the middle of each cell, and the factor from the curve to the cell's frequency.
        self._whole, self._scale = (cells[:-1] + cells[1:] - 1) / 2, np.diff(cells)
        bins = _edges(first, most + 8 * math.sqrt(most) + 12, 3, p)
        self._observed = np.histogram(seen, bins)[0].astype(float)
        under = _seen_less_than(bins[:-1], self._whole, p, replace)
        #: The chance that a whole count is never seen, and that it is seen in each bin.
        self._missed, self._kernel = under[0], np.diff(under, axis=0, append=1.0).clip(0)
        place = np.log(np.maximum(self._whole, 1)) / _KNOT_SPACING
        self._knots = max(math.ceil(place[-1]) + 1, 3)
        tents = np.maximum(1 - abs(place[:, None] - np.arange(self._knots)), 0)
        self._basis = np.column_stack([tents, self._whole == 0, self._whole == 1])
        start = self._first_heights()
        if not zeros:
            # Counts scatter about their rates as Poisson's do, which lifts a steep power law at its low end.
            middle = self._knots // 2
            slope = np.clip((start[middle] - start[0]) / (middle * _KNOT_SPACING), -2, -1)
            self._scale = self._scale * np.exp(slope * (slope + 1) / (2 * self._whole))
        self._curves = self._candidates(start)
        #: Each thing seen once stands for at most so many unseen ones, whatever the distribution.
        ones = np.count_nonzero(seen == 1)
        most_ones = ones + self._z * math.sqrt(clumping * ones) + clumping * self._z**2
        self._most_unseen = float(most_ones * (1 if replace else 1 - p) / p)
        #: Whether the counts that the sample cannot show span over twice as many doublings as those it can.
        self._far = 1 / p > (most + 1) ** 2

    def _frequencies(self, heights: np.ndarray, floor: int) -> np.ndarray:
        return np.exp(np.clip(self._basis @ heights, -200, 80)) * self._scale * (self._whole >= floor)

    def _unseen(self, curve: _Curve) -> float:
        return float(self._missed @ self._frequencies(curve.heights, curve.floor))

    def _first_heights(self) -> np.ndarray:
        """The smoothest curve, fitted from a power law of the right level."""
        start = np.append(-1.5 * _KNOT_SPACING * np.arange(self._knots), [0.0, 0.0])
        start[:-2] += math.log(self._seen / (self._kernel @ self._frequencies(start, 0)).sum())
        return self._fit(start, _BENDS[0]).heights

    def _candidates(self, start: np.ndarray) -> list[_Curve]:
        """The curves that were tried, the one that gives the estimate first."""
        curves = [self._fit(start, _BENDS[0])]
        best = smoother = curves[0]
        for bend in _BENDS[1:]:
            curves.append(self._fit(best.heights, bend))
            if curves[-1].evidence < best.evidence:
                break
            best, smoother = curves[-1], best
        straight = self._fit(best.heights, best.bend, persistence=0.0)
        # A rough curve may only be imitating a floor, so floors are also tried with the next smoother one.
        hopeless = best.evidence - self._z**2
        floors = [cut for curve in dict.fromkeys((best, smoother)) for cut in self._floors(curve, hopeless)]
        cut = max(floors, key=lambda curve: curve.evidence)
        if cut.evidence > max(best.evidence, straight.evidence) + _DECISIVE:
            best = cut
        elif straight.evidence > best.evidence - _DECISIVE:
            # A bend is carried on only where it thins the unseen out: an upward one would soon explode.
            best = min(best, straight, key=self._unseen)
        return [best, *(curve for curve in (*curves, straight, *floors) if curve is not best)]

    def _floors(self, curve: _Curve, hopeless: float) -> list[_Curve]:
        """The curve cut off at ever higher floors, until its evidence is falling and `hopeless`."""
        curves = [curve]
        for floor in _edges(1, self._whole[-1] / 2, 4)[int(self._whole[0]) :].tolist():
            curves.append(self._fit(curves[-1].heights, curve.bend, floor=int(floor)))
            if curves[-1].evidence < min(hopeless, curves[-2].evidence):
                break
        return curves[1:]

    def _fit(
        self, heights: np.ndarray, bend: float, *, floor: int = 0, persistence: float = _PERSISTENCE
    ) -> _Curve:
        """Fisher scoring on the bins' counts."""
        steps = np.diff(np.eye(self._knots), axis=0)
        bends = np.diff(steps, axis=0) / bend
        bends[1:] = (bends[1:] - persistence * bends[:-1]) / math.sqrt(1 - persistence**2)
        prior = np.diag(np.append(np.full(self._knots, 1e-6), [_AT_ZERO**-2, _AT_ONE**-2]))
        prior[:-2, :-2] += bends.T @ bends + np.outer(steps[0], steps[0]) / _SLOPE**2

        def posterior(heights: np.ndarray) -> float:
            expected = self._kernel @ self._frequencies(heights, floor) + 1e-100
            likelihood = (self._observed @ np.log(expected) - expected.sum()) / self._clumping
            return float(likelihood - heights @ prior @ heights / 2)

        best = posterior(heights)
        for _ in range(100):
            frequencies = self._frequencies(heights, floor)
            expected = self._kernel @ frequencies + 1e-100
            slopes = (self._kernel * frequencies) @ self._basis
            information = slopes.T @ (slopes / expected[:, None]) / self._clumping + prior
            score = slopes.T @ (self._observed / expected - 1) / self._clumping - prior @ heights
            step = np.linalg.solve(information, score)
            step *= min(1.0, 5 / max(abs(step).max(), 1e-12))
            while (new := posterior(heights + step)) < best and abs(step).max() > 1e-6:
                step /= 2
            heights, gain, best = heights + step, new - best, new
            if gain < 1e-4:
                break
        evidence = best + (np.linalg.slogdet(prior)[1] - np.linalg.slogdet(information)[1]) / 2
        return _Curve(heights, bend, floor, evidence, information)

    def _plausible(self) -> Iterator[tuple[_Curve, float]]:
        """The best curve first, each with the standard errors that its lack of evidence leaves it."""
        for curve in self._curves:
            if (left := self._z**2 - 2 * max(self._curves[0].evidence - curve.evidence, 0)) > 0:
                yield curve, math.sqrt(left)

    def _variance(self, curve: _Curve, function: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """The posterior variance of a function of the frequencies, by the delta method."""
        values, vectors = np.linalg.eigh(curve.information)
        ways = (vectors / np.sqrt(np.maximum(values, 1e-8))).T
        here = function(self._frequencies(curve.heights, curve.floor))
        moved = [function(self._frequencies(curve.heights + 1e-4 * way, curve.floor)) for way in ways]
        return np.square((np.array(moved) - here) / 1e-4).sum(axis=0)

    def things(self) -> Estimate:
        """The number of things, seen or not. A curve that is carried too far does not bound it."""
        found = spanning([self._things(curve, z) for curve, z in self._plausible()])
        return replace(found, high=self._seen + self._most_unseen) if self._far else found

    def _things(self, curve: _Curve, z: float) -> Estimate:
        unseen = self._unseen(curve)
        se = math.sqrt(self._variance(curve, self._missed.dot) + self._clumping * unseen)
        reach = math.exp(min(z * se / max(unseen, 1e-9), 50))
        high = min(max(unseen, 1e-9) * reach, self._most_unseen)
        unseen = min(unseen, high)
        return Estimate(self._seen + unseen, se, self._seen + math.floor(unseen / reach), self._seen + high)

    def shares(self, sampled: float = 1.0) -> list[Estimate]:
        """The share of the things in each degree class, if these things are the fraction `sampled` of all."""
        each = [self._shares(curve, z, sampled) for curve, z in self._plausible()]
        found = [spanning(share) for share in zip(*each, strict=True)]
        while len(found) > 2 and (found[-1].estimate or 0) * self._seen < 0.1:
            found.pop()
        return found

    def _shares(self, curve: _Curve, z: float, sampled: float) -> list[Estimate]:
        classes = np.eye(degree_class(self._whole).max() + 1)[degree_class(self._whole)]

        def split(frequencies: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            """The classes' chances for a thing in each bin, and their expected unseen things."""
            joint = (self._kernel * frequencies) @ classes
            return joint / (joint.sum(axis=1, keepdims=True) + 1e-100), (self._missed * frequencies) @ classes

        def share(frequencies: np.ndarray) -> np.ndarray:
            chances, unseen = split(frequencies)
            counts = self._observed @ chances + unseen
            return counts / counts.sum()

        fitted = self._frequencies(curve.heights, curve.floor)
        value, (chances, unseen) = share(fitted), split(fitted)
        total = self._seen + unseen.sum()
        noise = self._clumping * (self._observed @ (chances * (1 - chances)) + unseen) / total**2
        se = np.sqrt(self._variance(curve, share) + noise + (1 - sampled) * value * (1 - value) / total)
        inner = value.clip(1e-9, 1 - 1e-9)
        reach = z * se / (inner * (1 - inner))
        low = np.where(value * total < 1, 0.0, expit(logit(inner) - reach))
        high = np.minimum(expit(logit(inner) + reach), value + 2 * z * se + z**2 / total)
        return [Estimate(*map(float, row)) for row in zip(value, se, low, high, strict=True)]
