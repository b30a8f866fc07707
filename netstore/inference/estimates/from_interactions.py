"""Estimates from interactions drawn uniformly: edge, hyperedge and path sampling.

Variances are those of a coin for each interaction, less the part that comes from the sample's size, which
here is fixed.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from netstore.core.results import Estimate
from netstore.inference.estimates import findings as methods
from netstore.inference.estimates.figures import Classes, attribute_values
from netstore.inference.estimates.findings import Findings
from netstore.inference.estimates.intervals import exact, quotient, scaled, skew_slope, skewed
from netstore.inference.estimates.unthinning import Unthinned
from netstore.inference.estimates.weighted import Weighted
from netstore.networks import Graph
from netstore.numerics.intervals import critical_value
from netstore.numerics.overdispersion import overdispersion
from netstore.sampling.draws import all_drawn

#: Goodman's estimator is used while one more sighting of one thing could move it by no more than this share.
_STABLE = 0.05
#: An extrapolation whose interval spans more than this factor is no estimate.
_VAGUE = 1000

#: A figure for each link, and its `Figures.triangle_sums`.
_Summed = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True)
class FromInteractions:
    """A sample whose rows are `counts` draws each, out of `total` interactions."""

    findings: Findings
    counts: np.ndarray
    total: int
    replace: bool

    @property
    def n(self) -> int:
        return int(self.counts.sum())

    @property
    def p(self) -> float:
        return self.n / self.total

    @property
    def keep(self) -> float:
        return 1.0 if self.replace else 1 - self.p

    def estimate(self) -> None:
        findings, figures = self.findings, self.findings.figures
        units = Weighted.uniform(self.counts, self.total, findings.level, replace=self.replace)
        findings.add(figures.noun, exact(self.total), methods.KNOWN)
        if figures.pairwise:
            findings.add("total_degree", exact(2 * self.total), methods.KNOWN)
        else:
            findings.add("total_degree", units.total(figures.rows.sizes), methods.HORVITZ_THOMPSON)
            findings.add("mean_size", units.mean(figures.rows.sizes), methods.REWEIGHTED)
        self._vertices()
        if figures.has_ties:
            ties, method = self._distinct(self._redrawn(figures.ties))
            if self._telling(ties, "ties"):
                findings.add("ties", ties, method)
        if figures.has_triangles:
            self._triangles()
        values = attribute_values(figures.network.attributes, findings.skip, of="row ")
        findings.add_means(units, values, figures.rows.numbers, self.counts)

    def _redrawn(self, classes: Classes) -> Classes:
        """Classes that count a graph's tie as often as it was drawn."""
        if self.counts is self.findings.figures.rows.weights:
            return classes
        return classes._replace(held=np.bincount(classes.thing, self.counts[classes.row]))

    def _vertices(self) -> None:
        findings, figures = self.findings, self.findings.figures
        members = self._redrawn(figures.members)
        measure = "degree" if figures.pairwise else "memberships"
        findings.naive["unseen_vertices"] = 0
        if not self.keep:
            vertices, method = exact(len(members.held)), methods.KNOWN
            findings.add_census_shares(measure)
        else:
            fitted = self._unthinned(members)
            vertices, method = self._distinct(members, fitted)
            if not self._telling(
                vertices, "vertices", "unseen_vertices", "mean_degree", "degree_distribution"
            ):
                return
            if figures.pairwise and (figures.network.source == figures.network.target).any():
                measure = "memberships"
            findings.add_distribution(measure, fitted.shares(), methods.SMOOTHED)
        findings.add("vertices", vertices, method)
        findings.add("unseen_vertices", scaled(vertices, 1, -len(members.held)), method)
        findings.add("mean_degree", quotient(findings.estimates["total_degree"], vertices), method)

    def _telling(self, found: Estimate, *names: str) -> bool:
        """Whether a count is worth giving. If not, these figures, which rest on it, are ruled out."""
        if not found.low or not found.high or found.high <= _VAGUE * found.low:
            return True
        self.findings.rule_out(
            f"the sample is too thin to show the rare {names[0]}: there could be anything from "
            f"{found.low:,.0f} to {found.high:,.0f} in all",
            *names,
        )
        return False

    def _unthinned(self, classes: Classes) -> Unthinned:
        together = overdispersion(classes.row[classes.held[classes.thing] == 1])
        return Unthinned(
            classes.held, self.p, self.findings.level, zeros=False, replace=self.replace, clumping=together
        )

    def _goodman(self, seen: np.ndarray | float) -> np.ndarray:
        """The weight of a thing seen so often, whose mean is 1 for anything that exists (Goodman 1949).

        Below a sampling rate of one half it swings ever wider with the count, and is soon of no use.
        """
        with np.errstate(over="ignore", invalid="ignore"):
            return 1 - np.power(1 - 1 / self.p, seen)

    def _stable(self, classes: Classes) -> bool:
        """Whether Goodman's weights are of use for these things."""
        swing = abs(float(self._goodman(classes.held.max(initial=1) + 1)))
        return not self.replace and (self.p >= 0.5 or swing <= _STABLE * len(classes.held) / self.p)

    def _distinct(self, classes: Classes, fitted: Unthinned | None = None) -> tuple[Estimate, str]:
        """The number of different things in the population."""
        seen, z = classes.held, critical_value(self.findings.level)
        if not len(seen):
            return skewed(0.0, 0.0, self.keep / self.p, z), methods.HORVITZ_THOMPSON
        if not self._stable(classes):
            return (fitted or self._unthinned(classes)).things(), methods.SMOOTHED
        weight = self._goodman(seen)
        # What each row adds to the total, for the covariance of things that share rows.
        gain = (weight - self._goodman(seen - 1))[classes.thing]
        added, squares = (np.bincount(classes.row, x, len(self.counts)) for x in (gain, gain**2))
        variance = weight @ (weight - 1) + self.keep * self.counts @ (added**2 - squares)
        variance -= (seen @ (weight - 1)) ** 2 / (self.n * self.keep) if self.keep else 0
        # The weights swing, so even a sample with no repeats leaves room for some in the population.
        variance = max(variance, self._goodman(2.0) ** 2 * self.keep if seen.max() == 1 else 0)
        slope = self.keep * skew_slope(added - self.counts @ added / self.n, self.counts)
        return skewed(weight.sum(), variance, slope, z, least=len(seen)), methods.GOODMAN

    def _triangles(self) -> None:
        findings, figures = self.findings, self.findings.figures
        links = self._redrawn(figures.links)
        simple = isinstance(figures.network, Graph) and not figures.network.directed
        if not simple:
            findings.naive["interaction_triangles"] = figures.interaction_triangles
        if self.n < 3 and self.keep:
            findings.rule_out("a triangle takes three interactions", "triangles", "interaction_triangles")
            return
        weight = links.held / self.p
        square = weight * (weight - self.keep / self.p)
        # Unless a graph's ties were drawn again, the naive figure has already gone through these sums.
        same = links is figures.links
        others = figures.interaction_triangles_at / self.p**2 if same else figures.triangle_sums(weight)
        found = self._triangle_total(
            links, (weight, others), (square, figures.triangle_sums(square)), self.keep * weight
        )
        findings.add("triangles" if simple else "interaction_triangles", found, methods.HORVITZ_THOMPSON)
        if not simple and self._stable(links):
            weight = self._goodman(links.held)
            summed = weight, figures.triangle_sums(weight)
            found = self._triangle_total(links, summed, summed, links.held * (weight - 1))
            findings.add_total("triangles", found, methods.GOODMAN)
        findings.rule_out(
            "a tie's chance of being sampled depends on how often its pair interacts, which the sample does "
            "not show. Flatten first, with --undirected --threshold 1, to sample ties themselves",
            "triangles",
        )

    def _triangle_total(
        self, links: Classes, weights: _Summed, squares: _Summed, covariance: np.ndarray
    ) -> Estimate:
        """The sum over triangles of their links' weights multiplied together.

        `squares` estimates the square of each weight's mean, and `covariance` its covariance with the number
        of times that the link was drawn.
        """
        (weight, others), (square, other_squares) = weights, squares
        squared = self.findings.figures.triangle_sums(weight**2)
        same_triangle = (weight**2 @ squared - square @ other_squares) / 3
        variance = same_triangle + (weight**2 - square) @ (others**2 - squared)
        if self.keep:
            variance -= (others @ covariance) ** 2 / (self.n * self.keep)
        # Three given interactions are drawn together a little less often than three coins would have it.
        together = self.p**3 * (self.n - 1) * (self.n - 2) / self.n**2
        if not self.replace:
            together = all_drawn(self.total, self.n, np.array(3)).item()
        value = weight @ others / 3 * (self.p**3 / together if self.keep else 1)
        each = weight * others / np.maximum(links.held, 1)
        slope = max(
            self.keep * skew_slope(each - 3 * value / self.n, links.held),
            self.keep * (self.p**-3 - 1 + self.replace),
        )
        variance = max(variance, self.keep**3 * (weight**2 @ squared) / 3 * (links.held.max(initial=1) == 1))
        return skewed(value, variance, slope, critical_value(self.findings.level), least=0.0)
