"""The Hollywood model (sections 9.7 and 10.5)."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import betaln, digamma

from netstore.core.errors import InputError
from netstore.models.adequacy import Diagnostic
from netstore.models.interactions import CHECK_REPLICATES, CHECKED_MEMBERS, compare_repetition, require_rows
from netstore.models.parameters import REAL, Domain, parameter
from netstore.models.relational.hollywood_fit import HollywoodFit, degree_diagnostics, late_arrival_diagnostic
from netstore.models.relational.hollywood_likelihood import Likelihood
from netstore.models.relational.hollywood_posterior import HollywoodPosterior
from netstore.models.relational.hollywood_search import HollywoodSearch
from netstore.models.relational.sequential.statistics import Past, Statistics
from netstore.models.relational.shuffling import member_shuffles
from netstore.models.sizes import SizeDistribution, SizedModel, SizedStream
from netstore.networks import Interactions
from netstore.stats.degrees import DegreeCounts
from netstore.stats.occurrences import Occurrences
from netstore.stats.ordering import excerpt, in_event_order


@dataclass(frozen=True)
class Hollywood(SizedModel):
    """Interactions whose members are drawn one at a time, in proportion to their appearances so far.

    After `m` appearances among `v` vertices, the next member is vertex `i` with probability
    `(d_i - alpha) / (theta + m)`, and a newcomer with probability `(theta + alpha v) / (theta + m)`. A member
    takes constant time to draw, and the likelihood needs only the degree counts. There are two regimes:

    - `0 <= alpha < 1` and `theta > -alpha`: an unbounded population, whose degrees follow a power law with
      exponent `1 + alpha` if `alpha` is positive.
    - `alpha < 0` and `theta = -k alpha` for a whole `k`: a population of `k`.

    Args:
        alpha: The discount, below 1.
        theta: The concentration.
        sizes: The probability of each number of members. Sizes are drawn independently.
        kind: "edge", "hyperedge" or "path". By default edges if every size is 2, and otherwise hyperedges.
        directed: Whether the order of members means something. By default it does for all but hyperedges.
        loops: If False, a member that would make a loop is drawn again; `log_prob` and `score` do not allow
            for this. By default there are loops, except after observed data that hold none.

    Raises:
        InputError: If the parameters are in neither regime.

    Examples:
        >>> calls = Hollywood(alpha=0.6, theta=50).simulate(10_000, seed=1)
        >>> Hollywood.fit(calls).parameters["alpha"].covers(0.6)
        True
    """

    name: ClassVar[str] = "hollywood"
    two_mode_version: ClassVar[str | None] = "two-mode-hollywood"
    exchangeable: ClassVar[bool] = True
    fits_scans: ClassVar[bool] = True

    alpha: float = parameter(Domain(high=1, ends="()"))
    theta: float = parameter(REAL)
    sizes: Mapping[int, float] = field(default_factory=lambda: {2: 1.0})
    kind: str | None = None
    directed: bool | None = None
    loops: bool | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.alpha >= 0 and self.theta <= -self.alpha:
            raise InputError(f"theta is {self.theta:g}; with alpha {self.alpha:g} it must be above -alpha.")
        if self.k is not None and (self.k < 1 or not math.isclose(self.k, -self.theta / self.alpha)):
            k = max(self.k, 1)
            raise InputError(
                f"With a negative alpha, theta must be -k alpha for a whole population k, and "
                f"{self.theta:g} is not. The nearest is theta={-k * self.alpha:.12g}, for k = {k:,}."
            )

    @classmethod
    def example(cls) -> Self:
        return cls(alpha=0.5, theta=5.0)

    @property
    def k(self) -> int | None:
        """The population, or None if it is unbounded."""
        return round(-self.theta / self.alpha) if self.alpha < 0 else None

    def arrivals(self, rng: np.random.Generator, past: Interactions | None = None) -> HollywoodStream:
        return HollywoodStream(self, rng, past)

    def log_prob(self, network: Interactions) -> float:
        """Eq. 10.10: the probability of this sequence of ordered members, up to the vertices' names."""
        members = Likelihood(DegreeCounts.of(network.degrees))(self.alpha, self.theta)
        return float(members) + self.size_distribution.log_prob(network)

    def score(self, network: Interactions, first: int) -> np.ndarray:
        """A counted row is scored once, and then enters the degrees with its whole count."""
        degree, appearances, seen = Statistics(Past(network, first)).shared
        weight = np.where(degree == 0, self._unseen_weight(seen), degree - self.alpha)
        with np.errstate(all="ignore"):
            return np.where(appearances == 0, 0.0, np.log(weight / (self.theta + appearances)))

    def next_member(self, past: Interactions, given: np.ndarray) -> np.ndarray:
        degrees = past.degrees + np.bincount(given, minlength=len(past.vertices))
        unseen = self._unseen_weight(np.count_nonzero(degrees))
        weights = np.append(np.where(degrees > 0, degrees - self.alpha, 0), unseen)
        return weights / (self.theta + degrees.sum())

    def _unseen_weight(self, seen: Any) -> Any:
        """The newcomers' weight `theta + alpha v`, once `seen` vertices have appeared."""
        if self.k is None:
            return self.theta + self.alpha * seen
        return -self.alpha * np.maximum(self.k - seen, 0)

    def expected_vertices(self, appearances: Any, past: DegreeCounts | None = None) -> Any:
        """The exact mean number of vertices, the past's included, after this many more appearances."""
        more = np.asarray(appearances, float)
        if past is None or not past.total:
            one = DegreeCounts.of([1])
            return np.where(more > 0, self.expected_vertices(np.maximum(more - 1, 0), one), 0.0)[()]
        start = self.theta + past.total
        if abs(self.alpha) < 1e-6:
            growth = digamma(start + more) - digamma(start)
        else:
            growth = np.expm1(_log_rising_ratio(start, self.alpha, more)) / self.alpha
        return past.vertices + self._unseen_weight(past.vertices) * growth

    def discovery_chance(self, past: DegreeCounts, after: Any = 0) -> Any:
        """The probability that one member is a newcomer, `after` some further, unknown appearances."""
        start = self.theta + past.total
        later = np.exp(_log_rising_ratio(start + 1, self.alpha - 1, np.asarray(after, float)))
        return self._unseen_weight(past.vertices) / start * later

    def new_vertex_chance(self, past: DegreeCounts) -> float:
        """The probability that the next interaction has a newcomer among its members."""
        if not past.total:
            return 1.0
        sizes = self.size_distribution
        newcomer = self._unseen_weight(past.vertices) / (self.theta + past.total + np.arange(sizes.size[-1]))
        return float(sizes.probability @ -np.expm1(np.cumsum(np.log1p(-newcomer))[sizes.size - 1]))

    @classmethod
    def estimate(
        cls, network: Interactions, *, level: float = 0.95, least_population: int | None = None
    ) -> HollywoodFit:
        """Maximum likelihood over both regimes, with profile likelihood intervals.

        With `least_population`, the fitted model has room for that many vertices, and where the likelihood
        has no maximum it is a model close to the limit.
        """
        require_rows(network)
        counts = DegreeCounts.of(network.degrees)
        fit = cls._fit(counts, network.size, cls.shape_of(network), level, least_population)
        return replace(fit, size_log_likelihood=SizeDistribution.fit(network).log_prob(network))

    @classmethod
    def fit_counts(cls, counts: DegreeCounts, *, level: float = 0.95) -> HollywoodFit:
        """Fit degree counts alone, as in a table of species. Each appearance is then one interaction.

        Args:
            counts: How many vertices, or species, were seen each number of times.
            level: The confidence level of the intervals.

        Returns:
            The fit, with its checks of the degrees.

        Examples:
            >>> species = DegreeCounts(np.array([1, 2, 3, 10]), np.array([40, 12, 5, 2]))
            >>> Hollywood.fit_counts(species).adequate
            True
        """
        fit = cls._fit(counts, counts.total, {"sizes": {1: 1.0}}, level, None)
        return fit.judged(degree_diagnostics(counts, fit.best))

    @classmethod
    def _fit(
        cls, counts: DegreeCounts, size: int, shape: dict, level: float, least_population: int | None
    ) -> HollywoodFit:
        likelihood = Likelihood(counts)
        best = likelihood.maximum()
        model = cls(*best.finite_parameters(counts), **shape) if best.exists or least_population else None
        notes = [best.remark(counts)] if best.remark(counts) else []
        if model and model.k and model.k < (least_population or 0):
            notes.append(f"To score every vertex, hollywood is given a population of {least_population:,}.")
            model = replace(model, theta=-model.alpha * (least_population or 0))
        return HollywoodFit(
            name=cls.name,
            unit=cls.unit,
            size=size,
            method="maximum likelihood",
            parameters=likelihood.estimates(best, level),
            log_likelihood=best.log_likelihood if best.exists else None,
            level=level,
            notes=tuple(notes),
            model=model,
            maximum_exists=best.exists,
            regime=None if not best.exists else "unbounded" if best.k is None else "finite",
            sizes=shape["sizes"],
            size_log_likelihood=0.0,
            new_vertex_chance=model.new_vertex_chance(counts) if model else None,
            counts=counts,
            best=best,
        )

    @classmethod
    def diagnose(
        cls, fit: HollywoodFit, network: Interactions, rng: np.random.Generator
    ) -> Sequence[Diagnostic]:
        """Check the degrees in closed form. Given them, every order of the members is equally likely."""
        part = excerpt(network, CHECKED_MEMBERS, rng)
        found = compare_repetition(part, member_shuffles(part, CHECK_REPLICATES, rng), network.size)
        if part.ordered and part.size < network.size:
            # Rare vertices decide the size of the population, and an excerpt holds few of them.
            late = late_arrival_diagnostic(in_event_order(network, rng))
            found = [late, *(each for each in found if each.statistic != late.statistic)]
        return [*found, *degree_diagnostics(fit.counts, fit.best)]

    @classmethod
    def prediction_options(cls, network: Interactions) -> dict[str, Any]:
        """One late newcomer would make held-out data impossible under a smaller finite population."""
        return {"least_population": int(np.count_nonzero(network.degrees))}

    @classmethod
    def vertex_forecast(
        cls, past: Occurrences, replicates: int, rng: np.random.Generator
    ) -> HollywoodPosterior:
        return HollywoodPosterior.fit(past, replicates, rng)

    @classmethod
    def search_space(
        cls, sample: Interactions, vertices: int, size: int, total_degree: int
    ) -> HollywoodSearch:
        return HollywoodSearch(cls, sample, vertices, size, total_degree)


def _log_rising_ratio(start: float, shift: float, factors: np.ndarray) -> np.ndarray:
    """The log of the rising factorial from `start + shift` over the one from `start`."""
    some = np.maximum(factors, 1e-9)
    return np.where(factors > 0, betaln(start, some) - betaln(start + shift, some), 0.0)


class HollywoodStream(SizedStream):
    """Hollywood arrivals, with one weight and one degree for each vertex as their state."""

    def __init__(self, model: Hollywood, rng: np.random.Generator, past: Interactions | None) -> None:
        from netstore.models.relational.samplers import Urn

        super().__init__(model, rng, past)
        self._urn = Urn(model.alpha, model.theta, self._rng, past.degrees if past else None)

    @property
    def degrees(self) -> np.ndarray:
        """Each vertex's appearances so far."""
        return self._urn.degrees

    def _members(self, offsets: np.ndarray) -> np.ndarray:
        members = self._urn.draw(int(offsets[-1]), self._lookback(offsets))
        self.vertex_count = self._urn.vertex_count
        return members

    def change(self, model: Any) -> None:
        # Both checks come before either change, so a refusal leaves the stream as it was.
        model.size_distribution.kind(self.kind)
        self._urn.change(model.alpha, model.theta)
        self._resize(model)
