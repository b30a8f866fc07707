"""Vertex components with random weights, broken off a stick as the vertices arrive (section 9.6.1)."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import betaln, digamma, polygamma

from netstore.core.errors import InputError
from netstore.core.seeds import Seed, resolve_seed
from netstore.models.context import FIRST_INTERACTIONS
from netstore.models.interactions import require_rows
from netstore.models.parameters import NON_NEGATIVE, POSITIVE, parameter
from netstore.models.relational.sequential.likelihood import SequentialFit, maximise_on_logs
from netstore.models.sizes import SizedModel, SizedStream
from netstore.networks import Interactions
from netstore.numerics.newton import Derivatives
from netstore.numerics.ragged import first_seen
from netstore.stats.ordering import as_sequence, follows_another, has_order


@dataclass(frozen=True)
class StickBreaking(SizedModel):
    """Members drawn by weight, where the `j`th vertex to arrive breaks its weight off what is left.

    Its share of the rest is Beta with `a` and `b + j step` (eq. 9.10). With `a = 1 - alpha`, `b = theta`
    and `step = alpha` this is the Hollywood model, and only then is it exactly edge exchangeable.

    Args:
        a: The first shape of each share.
        b: The second shape of each share, before the steps.
        step: What each further vertex adds to the second shape.
        concentration: If given, first and later members have weights of their own. Each set is a Dirichlet
            process around the broken weights, so a small value sets senders apart from receivers. There is
            then no closed form for probabilities, so the model can only be simulated, from the start.
        sizes: The probability of each number of members. For this, `kind`, `directed` and `loops`, see
            `Hollywood`.

    Examples:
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
    loops: bool | None = None

    @classmethod
    def example(cls) -> Self:
        return cls(a=0.7, b=5.0, step=0.3)

    @classmethod
    def contexts(cls, options: Mapping[str, Any]) -> frozenset[str]:
        return frozenset({FIRST_INTERACTIONS})

    @classmethod
    def compared_by_default(cls, network: Interactions) -> bool:
        """Scoring a member takes time in the number of vertices."""
        return False

    @classmethod
    def estimate(cls, network: Interactions, *, level: float = 0.95, seed: Seed = None) -> SequentialFit:
        """Maximum likelihood for `a`, `b` and `step`, from the degrees in order of arrival."""
        require_rows(network)
        if not has_order(network):
            raise InputError(
                "Stick-breaking differs from hollywood only through the order in which vertices arrive, and "
                "that is not known. Fit hollywood, or give times, or pass `ordered=True` when reading."
            )
        seed = resolve_seed(seed)
        degrees = network.degrees[first_seen(as_sequence(network, 0, np.random.default_rng(seed)).members)]
        returns, later, arrival = degrees - 1, degrees.sum() - np.cumsum(degrees), np.arange(len(degrees)) + 1
        slopes = np.zeros((2, len(degrees), 3))
        slopes[0, :, 0], slopes[1, :, 1], slopes[1, :, 2] = 1, 1, arrival

        def derivatives(values: np.ndarray) -> Derivatives:
            # The log-likelihood is a signed sum of log gamma functions of these linear forms.
            first, second = slopes @ values
            terms = [(slopes[0], first, returns, 1), (slopes[1], second, later, 1)]
            terms.append((slopes.sum(axis=0), first + second, returns + later, -1))
            gradient = sum(sign * (digamma(at + n) - digamma(at)) @ x for x, at, n, sign in terms)
            hessian = sum(
                sign * (polygamma(1, at + n) - polygamma(1, at)) * x.T @ x for x, at, n, sign in terms
            )
            value = (betaln(first + returns, second + later) - betaln(first, second)).sum()
            return float(value), np.asarray(gradient), -np.asarray(hessian)

        best = maximise_on_logs(derivatives, {"a": 0.7, "b": 1 + len(degrees) / 10, "step": 0.3})
        model = cls.from_parameters(best.values | cls.shape_of(network))
        return SequentialFit.at(best, model, network, level, seed=seed)

    def arrivals(self, rng: np.random.Generator, past: Interactions | None = None) -> StickStream:
        return StickStream(self, rng, past)

    def shares_given(self, degrees: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The two shapes of each share's Beta posterior, given the degrees in order of arrival."""
        if self.concentration is not None:
            raise InputError(
                "With a concentration, stick-breaking has no closed form given the past: it can only be "
                "simulated from the start."
            )
        arrival = np.arange(1, len(degrees) + 1)
        return self.a + degrees - 1, self.b + self.step * arrival + degrees.sum() - np.cumsum(degrees)

    def log_prob(self, network: Interactions) -> float:
        """Eq. 9.11 with the weights integrated out: the sequence's probability, up to vertex names."""
        degrees = network.degrees[first_seen(network.members)]
        before = self.a, self.b + self.step * np.arange(1, len(degrees) + 1)
        members = betaln(*self.shares_given(degrees)) - betaln(*before)
        return float(members.sum()) + self.size_distribution.log_prob(network)

    def score(self, network: Interactions, first: int) -> np.ndarray:
        """A member costs time in the number of vertices. A counted row is scored once."""
        order = first_seen(network.members)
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


class StickStream(SizedStream):
    """Column `j` of the weights is their total over the first `j` vertices to arrive."""

    def __init__(self, model: StickBreaking, rng: np.random.Generator, past: Interactions | None) -> None:
        super().__init__(model, rng, past)
        a, b, step, concentration = map(float, (model.a, model.b, model.step, model.concentration or np.inf))
        self._parameters = a, b, step, concentration
        self._earlier = first_seen(past.members) if past else np.zeros(0, np.int32)
        self._arrived, self._isolates = len(self._earlier), self.vertex_count - len(self._earlier)
        self._weights = np.zeros((3, self._arrived + 1))
        if past and past.rows:
            shares = self._rng.beta(*model.shares_given(past.degrees[self._earlier]))
            self._weights[:, 1:] = 1 - np.cumprod(1 - shares)

    def _members(self, offsets: np.ndarray) -> np.ndarray:
        from netstore.models.relational.samplers import from_stick

        members, done = np.empty(offsets[-1], np.int32), 0
        later, lookback = follows_another(offsets), self._lookback(offsets)
        while done < len(members):
            if self._arrived + 1 == self._weights.shape[1]:
                self._weights = np.pad(self._weights, ((0, 0), (0, self._arrived + 64)))
            state = self._weights, self._arrived, self._parameters
            done, self._arrived = from_stick(members, done, later, lookback, *state, self._rng)
        old = members < len(self._earlier)
        members[old] = self._earlier[members[old]]
        members[~old] += self._isolates
        self.vertex_count = self._arrived + self._isolates
        return members
