"""The Hollywood likelihood (eq. 9.13), its maximum over both regimes, and profile intervals.

It depends on the data only through the degree counts. Searches treat the population `k` as a real number
of at least `v`, which joins the two regimes smoothly at `alpha = 0`; the estimate then gets a whole `k`.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import betaln, gammaln, polygamma

from netstore.core.errors import InputError
from netstore.core.results import Estimate
from netstore.numerics.intervals import critical_value
from netstore.numerics.univariate import find_maximum, find_root
from netstore.stats.degrees import DegreeCounts

#: Searches run over log(1 - alpha), and stop here, where alpha is 1 to within 1e-9.
_NEAR_ONE = -21.0
#: Nearer to 0 than this, alpha is reported as 0.
_ZERO = 1e-7


@dataclass(frozen=True)
class Maximum:
    """Where the likelihood is highest. `k` is the population in the finite regime, and otherwise None.

    Where no maximum exists, `theta` is infinite and `log_likelihood` is the supremum. `alpha` is then 1 if
    every vertex was seen once, and minus infinity if the degrees are as even as equal weights make them.
    """

    alpha: float
    theta: float
    k: int | None
    log_likelihood: float

    @property
    def exists(self) -> bool:
        return math.isfinite(self.theta)

    def finite_parameters(self, counts: DegreeCounts) -> tuple[float, float]:
        """Alpha and theta, or where there is no maximum, values that stand in for the limit."""
        if self.exists:
            return self.alpha, self.theta
        return (0.5, float(counts.total)) if self.k is None else (-1e4, 1e4 * self.k)

    def remark(self, counts: DegreeCounts) -> str:
        """Why the data do not determine alpha and theta, if they do not."""
        if counts.vertices == 1:
            return "Only one vertex was seen. That says nothing of alpha or theta."
        if self.exists:
            return ""
        if self.k is None:
            return (
                "No maximum exists: every vertex was seen once, so the data show no limit to the population."
            )
        return (
            "No maximum exists: the degrees are more even than this model allows, so the likelihood keeps "
            "rising as alpha runs to minus infinity."
        )


class Likelihood:
    """The log-likelihood of some degree counts, without the sizes.

    It is written in log beta functions, less a `constant`, which keeps its precision at 10^15 appearances.
    """

    def __init__(self, counts: DegreeCounts) -> None:
        self.v, self.m = counts.vertices, counts.total
        repeated = counts.degree > 1
        self._repeats = counts.degree[repeated] - 1.0
        self._number = counts.number[repeated].astype(float)
        self.constant = float(self._number @ gammaln(self._repeats)) - math.lgamma(max(self.m - 1, 1))
        #: The search's end in log(1 - alpha). Beyond it the weights are as good as equal.
        self._even = math.log(1e4 * self.m / max(self.v, 1) + 1)

    def _arrivals(self, alpha: Any, theta: Any) -> Any:
        """The terms that hold theta."""
        value = betaln(self.m - 1.0, theta + 1)
        if (later := self.v - 1.0) > 0:
            step = abs(alpha) + 1e-30
            least = theta + alpha + (later - 1) * (alpha - abs(alpha)) / 2
            value = value + later * np.log(step) + math.lgamma(later) - betaln(least / step, later)
        return value

    def _returns(self, alpha: float) -> float:
        """The terms that hold the degrees."""
        return -float(self._number @ betaln(self._repeats, 1 - alpha))

    def _at(self, alpha: float, theta: float) -> float:
        return float(self._arrivals(alpha, theta)) + self._returns(alpha)

    def __call__(self, alpha: Any, theta: Any) -> np.ndarray:
        """The log-likelihood at parameters that broadcast. It is minus infinity where they are impossible."""
        alpha, theta = np.asarray(alpha, float), np.asarray(theta, float)
        possible = (alpha < 1) & (theta + np.where(alpha < 0, (self.v - 1e-6) * alpha, alpha) > 0)
        if self.m < 2:
            return np.where(possible, 0.0, -np.inf)
        levels, where = np.unique(alpha, return_inverse=True)
        with np.errstate(all="ignore"):
            returns = np.array([self._returns(level) for level in levels])[where].reshape(alpha.shape)
            return np.where(possible, self._arrivals(alpha, theta) + returns + self.constant, -np.inf)

    def given_alpha(self, alpha: float) -> tuple[float, float]:
        """The best theta, and alpha's profile log-likelihood. It searches log(min of `theta + i alpha`)."""
        floor = -alpha * (1 if alpha >= 0 else self.v - 1)
        low = math.log(-alpha) if alpha < 0 else -25.0
        high = 2 * math.log(self.m) + math.log1p(abs(alpha)) + 2
        least, value = find_maximum(
            lambda u: float(self._arrivals(alpha, floor + math.exp(u))), low, high, 1e-6
        )
        if alpha < 0 and (edge := float(self._arrivals(alpha, floor - alpha))) >= value:
            least, value = low, edge
        return floor + math.exp(least), value + self._returns(alpha)

    def _given_theta(self, theta: float) -> float:
        """The profile log-likelihood of theta."""
        lowest = -theta / self.v if theta > 0 else -theta
        _, value = find_maximum(
            lambda t: self._at(-math.expm1(t), theta), _NEAR_ONE, math.log1p(-lowest), 1e-6
        )
        return max(value, self._at(lowest, theta)) if theta > 0 else value

    def _given_k(self, k: float) -> tuple[float, float]:
        """The best alpha in a population of `k`, and the value there."""
        scale, value = find_maximum(lambda t: self._at(-math.exp(t), k * math.exp(t)), -45.0, self._even)
        return -math.exp(scale), value

    def _equal_weights(self, k: float) -> float:
        """The limit as alpha runs to minus infinity: uniform draws from `k` vertices."""
        ways = math.lgamma(self.v) - float(betaln(k - self.v + 1, self.v))
        return ways - self.m * math.log(k) - self.constant

    def _neighbours(self, k: float) -> set[int]:
        """The whole populations on either side of `k`, which are at least the vertices seen."""
        return {max(self.v, math.floor(k)), max(self.v, math.ceil(k))}

    def maximum(self) -> Maximum:
        """The maximum over both regimes."""
        if not self.m:
            raise InputError("The network has no interactions, so there is nothing to fit.")
        if self.v == self.m:
            return Maximum(1.0, math.inf, None, 0.0)
        if self.v == 1:
            return Maximum(-1.0, 1.0, 1, 0.0)
        grid = [_NEAR_ONE, -2.0, -0.7, 0.0, *np.geomspace(0.5, self._even, 5).tolist()]
        top = int(np.argmax([self.given_alpha(-math.expm1(t))[1] for t in grid]))
        bracket = grid[max(top - 1, 0)], grid[min(top + 1, len(grid) - 1)]
        alpha = -math.expm1(find_maximum(lambda t: self.given_alpha(-math.expm1(t))[1], *bracket)[0])
        alpha = 0.0 if abs(alpha) < _ZERO else alpha
        theta, value = self.given_alpha(alpha)
        if alpha >= 0:
            return Maximum(alpha, theta, None, value + self.constant)
        fits = {k: self._given_k(k) for k in self._neighbours(-theta / alpha)}
        k = max(fits, key=lambda k: fits[k][1])
        alpha, value = fits[k]
        log_k, _ = find_maximum(
            lambda u: self._equal_weights(math.exp(u)), math.log(self.v), 2 * math.log(self.m) + 1
        )
        even_k = max(self._neighbours(math.exp(log_k)), key=self._equal_weights)
        if self._equal_weights(even_k) >= value:
            return Maximum(-math.inf, math.inf, even_k, self._equal_weights(even_k) + self.constant)
        return Maximum(alpha, -k * alpha, k, value + self.constant)

    def estimates(self, best: Maximum, level: float, dispersion: float = 1.0) -> dict[str, Estimate]:
        """Each parameter with its profile likelihood interval, which may span both regimes or be open.

        As in quasi-likelihood, the log-likelihood is divided by `dispersion`.
        """
        if self.v == self.m or self.v == 1:
            unknown = {"alpha": Estimate(None), "theta": Estimate(None)}
            return unknown if best.k is None else {**unknown, "k": Estimate(1, None, 1, math.inf)}
        cut = best.log_likelihood - self.constant - dispersion * critical_value(level) ** 2 / 2
        start = min(math.log1p(-best.alpha), self._even)
        step = 2 / math.sqrt(self.v)

        def alpha_end(limit: float, otherwise: float) -> float:
            t = find_root(lambda t: self.given_alpha(-math.expm1(t))[1] - cut, start, limit, step)
            return otherwise if t is None else -math.expm1(t)

        def theta_end(limit: float, otherwise: float) -> float:
            u = find_root(
                lambda u: self._given_theta(math.expm1(u)) - cut, math.log1p(best.theta), limit, step
            )
            return otherwise if u is None else math.expm1(u)

        low, high = alpha_end(self._even, -math.inf), alpha_end(_NEAR_ONE, 1.0)
        found = {"alpha": Estimate(None, None, low, high), "theta": Estimate(None)}
        if best.exists:
            se_alpha, se_theta = (se and se * dispersion**0.5 for se in self._standard_errors(best))
            far = math.inf if low == -math.inf else theta_end(2 * math.log(self.m) + self._even, math.inf)
            found = {
                "alpha": Estimate(best.alpha, se_alpha, low, high),
                "theta": Estimate(best.theta, se_theta, theta_end(-15.0, -1.0), far),
            }
        if best.k is not None:
            found["k"] = self._population_interval(best.k, cut, unbounded=high >= 0)
        return found

    def _population_interval(self, k: int, cut: float, unbounded: bool) -> Estimate:
        def height(unseen: float) -> float:
            population = self.v + math.expm1(unseen)
            return max(self._given_k(population)[1], self._equal_weights(population)) - cut

        start = math.log1p(k - self.v)
        low = find_root(height, start, 0.0, 0.3)
        high = None if unbounded else find_root(height, start, 35.0, 0.3)
        return Estimate(
            k,
            None,
            self.v if low is None else min(k, self.v + math.ceil(math.expm1(low))),
            math.inf if high is None else max(k, self.v + math.floor(math.expm1(high))),
        )

    def _standard_errors(self, best: Maximum) -> tuple[float | None, float | None]:
        """From the observed information. Where every vertex has been seen, `k` is held fixed."""
        alpha, theta = best.alpha, best.theta
        i = np.arange(1.0, self.v)
        curve = (theta + i * alpha) ** -2
        returns = self._number @ (polygamma(1, 1 - alpha) - polygamma(1, self._repeats + 1 - alpha))
        aa, at = (i * i) @ curve + returns, i @ curve
        tt = curve.sum() - polygamma(1, theta + 1) + polygamma(1, theta + self.m)
        if best.k == self.v:
            along = aa - 2 * self.v * at + self.v**2 * tt
            return (along**-0.5, self.v * along**-0.5) if along > 0 else (None, None)
        determinant = aa * tt - at**2
        if determinant <= 0:
            return None, None
        return math.sqrt(tt / determinant), math.sqrt(aa / determinant)
