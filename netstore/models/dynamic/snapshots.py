"""Rates in continuous time from snapshots at any spacing, by the two-state chain's exact likelihood.

Over a gap t, a pair forgets its state with probability 1 - exp(-(a + b) t) and is then a tie with probability
a / (a + b), so that changes between snapshots which undo each other are allowed for.
"""

import math
from collections.abc import Callable

import numpy as np

from netstore.core.results import Estimate
from netstore.models.graphs.counts import StepCounts
from netstore.numerics.intervals import profile_ends
from netstore.numerics.univariate import find_maximum

MEMORYLESS = (
    "A wave says nothing of the next beyond its density, so only a lower bound on the rates is known. "
    "Observe more often, or fit steps with `continuous=False`."
)


class _Likelihood:
    """One cell's log-likelihood as a function of the two log-rates."""

    def __init__(self, tally: StepCounts) -> None:
        self.gaps, self.changed = tally.gaps, tally.formed + tally.dissolved
        self.totals = float(tally.formed.sum()), float(tally.dissolved.sum())
        self.stayed = tally.absent - tally.formed, tally.present - tally.dissolved
        exposure = (tally.absent + tally.present) @ tally.gaps
        #: Log-rates at which the likelihood has reached its limits at zero and at infinity.
        self.low, self.high = -math.log(exposure) - 20, math.log(100 / tally.gaps.min())

    def __call__(self, log_form: float, log_dissolve: float) -> float:
        rates = math.exp(log_form), math.exp(log_dissolve)
        forgotten = -np.expm1(-sum(rates) * self.gaps)
        total = self.changed @ np.log(forgotten)
        for rate, changes, stayed in zip(rates, self.totals, self.stayed, strict=True):
            share = min(rate / sum(rates), 1 - 1e-16)
            total += changes * math.log(share) + stayed @ np.log1p(-share * forgotten)
        return float(total)

    def estimate(self, profile: Callable[[float], float], level: float) -> Estimate:
        """A rate and its likelihood interval, from the profile log-likelihood of its logarithm."""
        # The profile is flat at high rates, so a scan brackets the peak before it is searched for.
        scan = np.append(self.low, np.arange(self.high, self.low + 17, -2.0)[::-1])
        heights = [profile(point) for point in scan]
        best = int(np.argmax(heights))
        at, top = find_maximum(profile, scan[max(best - 1, 0)], scan[min(best + 1, len(scan) - 1)], 1e-6)
        flat = 1e-6 + 1e-12 * abs(top)
        at_zero, at_infinity = top - heights[0] < flat, top - heights[-1] < flat
        if at_zero and at_infinity:
            return Estimate(None, None, 0.0, math.inf)
        lower, upper = profile_ends(profile, at, (self.low, self.high), level, 0.1)
        ends = 0.0 if lower is None else math.exp(lower), math.inf if upper is None else math.exp(upper)
        if at_zero or at_infinity:
            return Estimate(0.0 if at_zero else math.inf, None, *ends)
        step = min(at - (self.low if lower is None else lower), 1.0) / 10
        curvature = (2 * top - profile(at - step) - profile(at + step)) / step**2
        return Estimate(math.exp(at), math.exp(at) / math.sqrt(curvature) if curvature > 0 else None, *ends)


def flip_rate(tally: StepCounts, level: float) -> Estimate:
    """The rate of a pair that flips whatever its state, from one cell's counts."""
    likelihood = _Likelihood(tally)
    return likelihood.estimate(lambda rate: likelihood(rate, rate), level)


def rewiring_rates(tally: StepCounts, level: float) -> tuple[Estimate, Estimate]:
    """The rates of forming and of dissolving, from one cell's counts."""
    likelihood = _Likelihood(tally)
    # The other rate must be free to keep any ratio to the one that is profiled.
    others = likelihood.low, 2 * likelihood.high - likelihood.low

    def form_profile(form: float) -> float:
        return find_maximum(lambda dissolve: likelihood(form, dissolve), *others, 1e-6)[1]

    def dissolve_profile(dissolve: float) -> float:
        return find_maximum(lambda form: likelihood(form, dissolve), *others, 1e-6)[1]

    return likelihood.estimate(form_profile, level), likelihood.estimate(dissolve_profile, level)
