"""Vertex components with random weights, broken off a stick as the vertices arrive (section 9.6.1)."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, NoReturn, Self

import numpy as np
import polars as pl
from scipy.special import betaln

from netstore.core.errors import InputError
from netstore.models.context import FIRST_INTERACTIONS
from netstore.models.parameters import NON_NEGATIVE, POSITIVE, parameter
from netstore.models.relational.sized import SizedModel
from netstore.models.streams import InteractionStream
from netstore.networks import Interactions, Network


@dataclass(frozen=True)
class StickBreaking(SizedModel):
    """Members drawn by weight, where the `j`th vertex to arrive breaks its weight off what is left.

    Its share of the rest is Beta with `a` and `b + j step` (eq. 9.10). With `a = 1 - alpha`, `b = theta`
    and `step = alpha` this is the Hollywood model, and only then is it exactly edge exchangeable.

    With a `concentration`, first and later members have weights of their own. Each set is a Dirichlet
    process around the broken weights, so a small concentration sets senders apart from receivers. There is
    then no closed form for probabilities, nor for going on from a past.

    >>> StickBreaking(a=0.5, b=10, step=0.5, concentration=5).simulate(100, seed=1).size
    100
    """

    name: ClassVar[str] = "stick-breaking"

    a: float = parameter(POSITIVE)
    b: float = parameter(POSITIVE)
    step: float = parameter(NON_NEGATIVE, 0.0)
    concentration: float | None = parameter(POSITIVE, None)
    sizes: Mapping[int, float] = field(default_factory=lambda: {2: 1.0})
    kind: str | None = None
    directed: bool | None = None

    @classmethod
    def example(cls) -> Self:
        return cls(a=0.7, b=5.0, step=0.3)

    @classmethod
    def contexts(cls, options: Mapping[str, Any]) -> frozenset[str]:
        return frozenset({FIRST_INTERACTIONS})

    @classmethod
    def fit(cls, network: Network, *, ignore_scheme: bool = False, **options: Any) -> NoReturn:
        raise InputError(
            "The stick-breaking model cannot be fitted. Fit hollywood, which is its exchangeable case "
            "(a = 1 - alpha, b = theta, step = alpha), or components for each vertex's own weights."
        )

    def arrivals(self, rng: np.random.Generator, past: Interactions | None = None) -> InteractionStream:
        from netstore.models.relational.stick_stream import StickStream

        return StickStream(self, rng, past)

    def shares_given(self, degrees: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The Beta laws of the shares, given the degrees of the vertices in order of arrival."""
        if self.concentration is not None:
            raise InputError(
                "With a concentration, stick-breaking has no closed form given the past: it can only be "
                "simulated from the start."
            )
        arrival = np.arange(1, len(degrees) + 1)
        return self.a + degrees - 1, self.b + self.step * arrival + degrees.sum() - np.cumsum(degrees)

    def log_prob(self, network: Interactions) -> float:
        """Eq. 9.11 with the weights integrated out: the sequence's probability, up to vertex names."""
        degrees = network.degrees[arrival_order(network)]
        before = self.a, self.b + self.step * np.arange(1, len(degrees) + 1)
        members = betaln(*self.shares_given(degrees)) - betaln(*before)
        return float(members.sum()) + self.size_law.log_prob(network)

    def score(self, network: Interactions, first: int) -> np.ndarray:
        """A member costs time in the number of vertices. A counted row is scored once."""
        order = arrival_order(network)
        rank = np.zeros(len(network.vertices), np.int64)
        rank[order] = np.arange(len(order))
        start, ranks = network.offsets[first], rank[network.members]
        degrees = np.bincount(ranks[:start], np.repeat(network.weights, network.sizes)[:start], len(order))
        seen, scores = np.count_nonzero(degrees), []
        for row in range(first, network.rows):
            members = ranks[network.offsets[row] : network.offsets[row + 1]]
            for vertex in members:
                taken, left = self.shares_given(degrees[:seen])
                chosen = np.arange(seen) == vertex
                scores.append(np.log(np.where(chosen, taken, left) / (taken + left))[: vertex + 1].sum())
                degrees[vertex] += 1
                seen = max(seen, vertex + 1)
            np.add.at(degrees, members, 0 if network.count is None else network.count[row] - 1)
        return np.array(scores)


def arrival_order(network: Interactions) -> np.ndarray:
    """The vertices that appear, in order of first appearance."""
    return pl.Series(network.members).unique(maintain_order=True).to_numpy()
