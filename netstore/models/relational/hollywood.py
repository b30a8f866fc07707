"""The Hollywood model (sections 9.7 and 10.5)."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl
from scipy.special import betaln, digamma

from netstore.core.errors import InputError
from netstore.core.results import Estimate, format_number
from netstore.models.contract import Fit
from netstore.models.parameters import REAL, Domain, parameter
from netstore.models.relational.hollywood_likelihood import Likelihood, Maximum
from netstore.models.relational.sized import SizedModel, SizedStream
from netstore.models.relational.sizes import SizeLaw
from netstore.networks import Interactions
from netstore.stats.degrees import DegreeCounts


@dataclass(frozen=True)
class Hollywood(SizedModel):
    """Interactions whose members are drawn one at a time, in proportion to their appearances so far.

    After `m` appearances among `v` vertices, the next member is vertex `i` with probability
    `(d_i - alpha) / (theta + m)`, and a newcomer with probability `(theta + alpha v) / (theta + m)`. Sizes
    are independent draws from `sizes`. There are two regimes:

    - `0 <= alpha < 1` and `theta > -alpha`: an unbounded population, whose degrees follow a power law with
      exponent `1 + alpha` if `alpha` is positive.
    - `alpha < 0` and `theta = -k alpha` for a whole `k`: a population of `k`.

    A member costs constant time to draw, and a fit costs time in the number of distinct degrees. `kind` is
    edges if every size is 2 and otherwise hyperedges, and all but hyperedges are `directed`, unless given.

    >>> calls = Hollywood(alpha=0.6, theta=50).simulate(10_000, seed=1)
    >>> Hollywood.fit(calls).parameters["alpha"].covers(0.6)
    True
    """

    name: ClassVar[str] = "hollywood"

    alpha: float = parameter(Domain(high=1, ends="()"))
    theta: float = parameter(REAL)
    sizes: Mapping[int, float] = field(default_factory=lambda: {2: 1.0})
    kind: str | None = None
    directed: bool | None = None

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
        return float(members) + self.size_law.log_prob(network)

    def score(self, network: Interactions, first: int) -> np.ndarray:
        """A counted row is scored once, and then enters the degrees with its whole count."""
        start = network.offsets[first]
        weights = np.repeat(network.weights, network.sizes)
        past = np.bincount(network.members[:start], weights[:start], len(network.vertices))
        members, rows = network.members[start:], network.member_rows[start:]
        later = pl.DataFrame({"vertex": members, "row": rows, "weight": weights[start:]})
        before, copies = pl.col("weight").cum_sum() - pl.col("weight"), pl.col("weight") - 1
        # Within a row only one copy has been seen so far.
        earlier, total = later.select(
            earlier=before.over("vertex") - (copies.cum_sum() - copies).over("vertex", "row"),
            total=before - (copies.cum_sum() - copies).over("row"),
        )
        degree, m = past[members] + earlier.to_numpy(), past.sum() + total.to_numpy()
        new = degree == 0
        seen = np.count_nonzero(past) + np.cumsum(new) - new
        weight = np.where(new, self._unseen_weight(seen), degree - self.alpha)
        with np.errstate(all="ignore"):
            return np.where(m == 0, 0.0, np.log(weight / (self.theta + m)))

    def _unseen_weight(self, seen: Any) -> Any:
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
        """The chance that one member is a newcomer, `after` some further appearances that are not known."""
        start = self.theta + past.total
        later = np.exp(_log_rising_ratio(start + 1, self.alpha - 1, np.asarray(after, float)))
        return self._unseen_weight(past.vertices) / start * later

    def new_vertex_chance(self, past: DegreeCounts) -> float:
        """The chance that the next interaction has a newcomer among its members."""
        if not past.total:
            return 1.0
        law = self.size_law
        newcomer = self._unseen_weight(past.vertices) / (self.theta + past.total + np.arange(law.size[-1]))
        return float(law.chance @ -np.expm1(np.cumsum(np.log1p(-newcomer))[law.size - 1]))

    @classmethod
    def estimate(cls, network: Interactions, *, level: float = 0.95) -> HollywoodFit:
        """Maximum likelihood over both regimes, with profile likelihood intervals."""
        counts = DegreeCounts.of(network.degrees)
        return cls._fit(
            counts, network.size, SizeLaw.fit(network).log_prob(network), cls.shape_of(network), level
        )

    @classmethod
    def fit_counts(cls, counts: DegreeCounts, *, level: float = 0.95) -> HollywoodFit:
        """Fit degree counts alone, as in a table of species. Each appearance is then one interaction."""
        return cls._fit(counts, counts.total, 0.0, {"sizes": {1: 1.0}}, level)

    @classmethod
    def _fit(
        cls, counts: DegreeCounts, size: int, size_term: float, shape: dict, level: float
    ) -> HollywoodFit:
        likelihood = Likelihood(counts)
        best = likelihood.maximum()
        parameters = likelihood.estimates(best, level)
        model = cls(best.alpha, best.theta, **shape) if best.exists else None
        chance = model.new_vertex_chance(counts) if model else None
        mean_size = counts.total / size
        notes = implications(best, parameters, counts, mean_size)
        if chance is not None:
            notes.append(
                f"Under this fit, the next interaction brings a newcomer with chance {format_number(chance)}."
            )
        return HollywoodFit(
            name=cls.name,
            unit=cls.unit,
            size=size,
            method="maximum likelihood",
            parameters=parameters,
            log_likelihood=best.log_likelihood if model else None,
            level=level,
            notes=tuple(notes),
            model=model,
            maximum_exists=best.exists,
            regime=None if model is None else "unbounded" if best.k is None else "finite",
            sizes=shape["sizes"],
            size_log_likelihood=size_term,
            sparse=best.alpha > 1 / mean_size if model else None,
            new_vertex_chance=chance,
        )


def _log_rising_ratio(start: float, shift: float, factors: np.ndarray) -> np.ndarray:
    """The log of the rising factorial from `start + shift` over the one from `start`."""
    some = np.maximum(factors, 1e-9)
    return np.where(factors > 0, betaln(start, some) - betaln(start + shift, some), 0.0)


@dataclass(frozen=True, kw_only=True)
class HollywoodFit(Fit):
    """`log_likelihood` covers the members given the sizes. Add `size_log_likelihood` for `log_prob`."""

    maximum_exists: bool
    regime: str | None
    sizes: Mapping[int, float]
    size_log_likelihood: float
    sparse: bool | None
    new_vertex_chance: float | None


def implications(
    best: Maximum, parameters: Mapping[str, Estimate], counts: DegreeCounts, mean_size: float
) -> list[str]:
    """What a fit says about the population, in plain words."""
    if counts.vertices == counts.total:
        return ["No maximum exists: every vertex was seen once, so the data show no limit to the population."]
    if counts.vertices == 1:
        return [
            "Only one vertex was seen. A population of 1 fits exactly, and says nothing of alpha or theta."
        ]
    alpha = parameters["alpha"]
    assert alpha.low is not None and alpha.high is not None
    if best.k is not None:
        k = parameters["k"]
        span = (
            f"at least {format_number(k.low)}"
            if k.high == math.inf
            else f"{format_number(k.low)} to {format_number(k.high)}"
        )
        about = f"about {best.k:,} vertices ({span}), of which {counts.vertices:,} were seen"
        if not best.exists:
            return [
                "No maximum exists: the degrees are more even than this model allows, so the likelihood "
                f"keeps rising as alpha runs to minus infinity. That limit is uniform choice among {about}."
            ]
        doubt = " An unbounded population fits almost as well." if alpha.high >= 0 else ""
        return [
            f"The fit implies a finite population of {about}, so the network is dense in the limit.{doubt}"
        ]
    if best.alpha == 0:
        return [
            "The maximum is at alpha = 0: new vertices keep coming, but only logarithmically. No power law."
        ]
    exponent = Estimate(1 + best.alpha, alpha.se, 1 + alpha.low, 1 + alpha.high)
    doubt = " A large finite population fits almost as well." if alpha.low < 0 else ""
    bar = f"1 / mean size = {format_number(1 / mean_size)}"
    if alpha.low > 1 / mean_size:
        sparsity = f"The network is sparse: alpha is above {bar}."
    elif alpha.high <= 1 / mean_size:
        sparsity = f"With its repeats the network is not sparse: alpha is below {bar}."
    else:
        sparsity = f"Whether the network is sparse is not settled: the interval for alpha holds {bar}."
    return [
        f"The fit implies an unbounded population, with a power law of exponent {exponent}.{doubt}",
        sparsity,
    ]


class HollywoodStream(SizedStream):
    """Hollywood arrivals, with one weight and one degree for each vertex as their state."""

    def __init__(self, model: Hollywood, rng: np.random.Generator, past: Interactions | None) -> None:
        from netstore.models.relational.urn import Urn

        super().__init__(model, rng, past)
        self._urn = Urn(model.alpha, model.theta, self._rng, past.degrees if past else None)

    @property
    def degrees(self) -> np.ndarray:
        """Each vertex's appearances so far."""
        return self._urn.degrees

    def _members(self, offsets: np.ndarray) -> np.ndarray:
        members = self._urn.draw(int(offsets[-1]))
        self.vertex_count = self._urn.vertex_count
        return members

    def change(self, model: Any) -> None:
        # Both checks come before either change, so a refusal leaves the stream as it was.
        model.size_law.kind(self.kind)
        self._urn.change(model.alpha, model.theta)
        self._resize(model)
