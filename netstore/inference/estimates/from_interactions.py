"""Estimates from interactions drawn uniformly: edge, hyperedge and path sampling.

Variances are those of Bernoulli sampling, less the part that comes from the sample's size, which is fixed.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from netstore.core.results import Estimate
from netstore.inference.estimates import result as methods
from netstore.inference.estimates.deconvolution import BinomialDeconvolution, can_extrapolate, count_bounds
from netstore.inference.estimates.intervals import clipped, exact, quotient, scaled, skew_slope, skewed
from netstore.inference.estimates.result import Estimation
from netstore.inference.estimates.statistics import DistinctItems, attribute_values, max_triangles
from netstore.inference.estimates.weighted import Weighted
from netstore.networks import Graph
from netstore.numerics.intervals import critical_value
from netstore.numerics.overdispersion import overdispersion
from netstore.sampling.draws import all_drawn

#: Goodman's estimator is used while one more occurrence of one item could move it by no more than this share.
_STABLE = 0.05
#: And for triangles while repeated pairs add no more than this to its squared coefficient of variation.
_STABLE_TRIANGLES = 0.25

#: A statistic for each dyad, and its `Statistics.triangle_sums`.
_WithTriangleSums = tuple[np.ndarray, np.ndarray]


@dataclass
class FromInteractions(Estimation):
    """A sample of `n` out of `total` interactions, at the rate `p`. Row `i` was drawn `counts[i]` times."""

    def __post_init__(self) -> None:
        redrawn = "draws" in self.design.row_columns
        self.counts = self.column("draws").astype(np.int64) if redrawn else self.stats.rows.weights
        self.n, self.total = int(self.counts.sum()), self.design.parent.interactions
        self.check_size(self.n)
        self.p, self.with_replacement = self.n / self.total, self.design.with_replacement
        #: The finite population correction, and the probability that a given interaction is in the sample.
        self.fpc = 1.0 if self.with_replacement else 1 - self.p
        self.inclusion = -np.expm1(-self.p) if self.with_replacement else self.p

    def estimate(self) -> None:
        stats = self.stats
        units = Weighted.uniform(self.counts, self.total, self.level, replace=self.with_replacement)
        self.add(stats.noun, exact(self.total), methods.KNOWN)
        if stats.pairwise:
            self.add("total_degree", exact(2 * self.total), methods.KNOWN)
        else:
            self.add("total_degree", units.total(stats.rows.sizes), methods.HORVITZ_THOMPSON)
            self.add("mean_size", units.mean(stats.rows.sizes), methods.REWEIGHTED)
        self._vertices()
        if stats.has_ties:
            ties, method, _ = self._distinct(self._redrawn(stats.ties))
            self.add("ties", clipped(ties, most=self.total) if stats.pairwise else ties, method)
        if stats.has_triangles:
            self._triangles()
        values = attribute_values(stats.network.attributes, self.design.columns, of="row ")
        self.add_means(units, values, np.arange(len(stats.rows)), self.counts)

    def _redrawn(self, items: DistinctItems) -> DistinctItems:
        """The items with frequencies counted in draws, since a graph's tie can be drawn several times."""
        if np.array_equal(self.counts, self.stats.rows.weights):
            return items
        return items._replace(frequency=np.bincount(items.item, self.counts[items.row]))

    def _vertices(self) -> None:
        """Add the number of vertices, seen or not, their mean degree and their degree distribution."""
        stats = self.stats
        members = self._redrawn(stats.members)
        loops = self.fpc and stats.pairwise and (stats.rows.source == stats.rows.target).any()
        measure = "degree" if stats.pairwise and not loops else "memberships"
        self.naive["unseen_vertices"] = 0
        if not self.fpc:
            vertices, method = exact(len(members.frequency)), methods.KNOWN
            self.add_census_shares(measure)
        else:
            vertices, method, fitted = self._distinct(members, shares=True)
            if fitted:
                self.add_distribution(measure, fitted.shares(), methods.SMOOTHED)
            self.rule_out("the sample does not show the low degrees", "degree_distribution")
        self.add("vertices", vertices, method)
        self.add("unseen_vertices", scaled(vertices, 1, -len(members.frequency)), method)
        self.add("mean_degree", quotient(self.estimates["total_degree"], vertices), method)

    def _goodman(self, seen: np.ndarray | float) -> np.ndarray:
        """The weight of an item seen so often, whose mean is 1 for anything that exists (Goodman 1949).

        Below a sampling rate of one half its oscillation grows with the count, and it is soon of no use.
        """
        with np.errstate(over="ignore", invalid="ignore"):
            return 1 - np.power(1 - 1 / self.p, seen)

    def _stable(self, items: DistinctItems) -> bool:
        """Whether Goodman's estimator has a usable variance for these items."""
        swing = abs(float(self._goodman(items.frequency.max(initial=1) + 1)))
        steady = self.p >= 0.5 or swing <= _STABLE * len(items.frequency) / self.p
        return steady and not self.with_replacement

    def _distinct(
        self, items: DistinctItems, *, shares: bool = False
    ) -> tuple[Estimate, str, BinomialDeconvolution | None]:
        """The number of different items in the population, its method, and any deconvolution of them."""
        seen, level, fitted = items.frequency, self.level, None
        if not len(seen):
            return skewed(0.0, 0.0, self.fpc / self.p, critical_value(level)), methods.HORVITZ_THOMPSON, None
        stable = self._stable(items)
        dispersion = overdispersion(items.row[seen[items.item] == 1]) if shares or not stable else 1.0
        # One smooth curve cannot describe the degrees of two modes.
        wanted = not self.stats.network.modes if shares else not stable
        if wanted and can_extrapolate(seen, self.p, level):
            fitted = BinomialDeconvolution(
                seen, self.p, level, zeros=False, replace=self.with_replacement, dispersion=dispersion
            )
        if stable:
            return self._goodman_total(items), methods.GOODMAN, fitted
        if fitted:
            return fitted.items(), methods.SMOOTHED, fitted
        return count_bounds(seen, self.inclusion, level, dispersion), methods.BOUNDS, None

    def _goodman_total(self, items: DistinctItems) -> Estimate:
        """Goodman's unbiased estimate of the number of distinct items."""
        seen, z = items.frequency, critical_value(self.level)
        weight = self._goodman(seen)
        # What each row adds to the total, for the covariance of items that share rows.
        gain = (weight - self._goodman(seen - 1))[items.item]
        added, squares = (np.bincount(items.row, x, len(self.counts)) for x in (gain, gain**2))
        variance = weight @ (weight - 1) + self.fpc * self.counts @ (added**2 - squares)
        variance -= (seen @ (weight - 1)) ** 2 / (self.n * self.fpc) if self.fpc else 0
        # The weights swing, so even a sample with no repeats leaves room for some in the population.
        variance = max(variance, self._goodman(2.0) ** 2 * self.fpc if seen.max() == 1 else 0)
        slope = self.fpc * skew_slope(added - self.counts @ added / self.n, self.counts)
        return skewed(weight.sum(), variance, slope, z, least=len(seen))

    def _triangles(self) -> None:
        """Add the triangles of interactions, and those of distinct ties or else bounds on them."""
        stats = self.stats
        dyads = self._redrawn(stats.dyads)
        simple = isinstance(stats.network, Graph) and not stats.network.directed
        if not simple:
            self.naive["interaction_triangles"] = stats.interaction_triangles
        if self.n < 3 and self.fpc:
            self.rule_out("a triangle takes three interactions", "triangles", "interaction_triangles")
            return
        weight = dyads.frequency / self.p
        square = weight * (weight - self.fpc / self.p)
        # Unless a graph's ties were drawn again, the naive statistic has already gone through these sums.
        same = dyads is stats.dyads
        others = stats.interaction_triangles_at / self.p**2 if same else stats.triangle_sums(weight)
        squares = square, stats.triangle_sums(square)
        found = self._triangle_total(dyads, (weight, others), squares, self.fpc * weight)
        self.add("triangles" if simple else "interaction_triangles", found, methods.HORVITZ_THOMPSON)
        if simple:
            return
        if self._stable(dyads) and self._stable_triangles(weight := self._goodman(dyads.frequency)):
            summed = weight, stats.triangle_sums(weight)
            found = self._triangle_total(dyads, summed, summed, dyads.frequency * (weight - 1))
            self.add_total("triangles", found, methods.GOODMAN)
            return
        # Every tie is seen at least as often as a single interaction, whose weight so gives an upper bound.
        weight = np.full(len(weight), 1 / self.inclusion)
        summed, most = (weight, stats.triangle_sums(weight)), max_triangles(self.estimates["ties"].high or 0)
        high = self._triangle_total(dyads, summed, summed, 0 * weight).high or 0.0
        self.add_total("triangles", Estimate(0.0, None, 0.0, min(high, most)), methods.BOUNDS)

    def _stable_triangles(self, weight: np.ndarray) -> bool:
        """Whether the noise in Goodman's weights, which a triangle takes to the third power, is small."""
        if self.p >= 0.5 or not len(weight):
            return True
        noise = np.mean(weight**2) ** 3 - weight.mean() ** 6
        return noise <= weight.mean() ** 6 * max(1, _STABLE_TRIANGLES * self.naive["triangles"])

    def _triangle_total(
        self,
        dyads: DistinctItems,
        weights: _WithTriangleSums,
        squares: _WithTriangleSums,
        covariance: np.ndarray,
    ) -> Estimate:
        """The sum over triangles of their dyads' weights multiplied together.

        `squares` estimates the square of each weight's mean, and `covariance` its covariance with the number
        of times that the dyad was drawn.
        """
        (weight, others), (square, other_squares) = weights, squares
        squared = self.stats.triangle_sums(weight**2)
        same_triangle = (weight**2 @ squared - square @ other_squares) / 3
        variance = same_triangle + (weight**2 - square) @ (others**2 - squared)
        if self.fpc:
            variance -= (others @ covariance) ** 2 / (self.n * self.fpc)
        # Three given interactions are drawn together a little less often than under Bernoulli sampling.
        together = self.p**3 * (self.n - 1) * (self.n - 2) / self.n**2
        if not self.with_replacement:
            together = all_drawn(self.total, self.n, np.array(3)).item()
        value = weight @ others / 3 * (self.p**3 / together if self.fpc else 1)
        each = weight * others / np.maximum(dyads.frequency, 1)
        slope = max(
            self.fpc * skew_slope(each - 3 * value / self.n, dyads.frequency),
            self.fpc * (self.p**-3 - 1 + self.with_replacement),
        )
        no_repeats = dyads.frequency.max(initial=1) == 1
        variance = max(variance, self.fpc**3 * (weight**2 @ squared) / 3 * no_repeats)
        return skewed(value, variance, slope, critical_value(self.level), least=0.0)
