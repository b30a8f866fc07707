"""Preferential attachment (section 4.2)."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np

from netstore.core.errors import FitError, InputError
from netstore.core.results import Estimate, format_number
from netstore.models.context import FIRST_VERTICES
from netstore.models.contract import Fit
from netstore.models.graphs.diagnostics import GraphFit
from netstore.models.graphs.steps import StepStream
from netstore.models.graphs.tables import check_direction
from netstore.models.growth.attachment_likelihood import Attachments, in_arrival_order, in_peeling_order
from netstore.models.growth.base import GrowthModel, grown, interval
from netstore.models.parameters import REAL, Domain, parameter
from netstore.networks import Graph, History, TieChanges
from netstore.networks.conversions import undirected
from netstore.networks.pairs import check_ties
from netstore.numerics.intervals import profile_ends
from netstore.numerics.ragged import with_room
from netstore.numerics.univariate import find_maximum

#: The range searched for the log of the least weight. At its top, attachment is uniform in all but name.
_LOG_WEIGHTS = (-14.0, 14.0)


@dataclass(frozen=True)
class PreferentialAttachment(GrowthModel):
    """Each newcomer ties to `m` earlier vertices, drawn one by one without replacement by degree + `delta`.

    The first m + 1 vertices form a clique. Degrees follow a power law with exponent 3 + delta / m. If
    `directed`, ties point from the newcomer. A tie costs constant time. In a session one vertex arrives at
    each whole time.

    Args:
        m: The number of ties that each newcomer brings.
        delta: What is added to each vertex's degree, above `-m`.
        directed: Whether ties have a direction.

    Raises:
        InputError: If a parameter is outside its domain, or the parameters do not agree in shape.

    Examples:
        >>> PreferentialAttachment(m=2).simulate(100, seed=1).rows
        197
    """

    name: ClassVar[str] = "preferential-attachment"

    m: int = parameter(Domain(1, 10_000), 1)
    delta: float = parameter(REAL, 0.0)
    directed: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.m, Integral):
            raise InputError(f"The {self.name} parameter m is {self.m!r}; it must be a whole number.")
        if self.delta <= -self.m:
            raise InputError(
                f"The {self.name} parameter delta is {self.delta:g}; it must exceed -m, {-self.m}."
            )

    @classmethod
    def example(cls) -> Self:
        return cls(m=2, delta=0.5)

    @classmethod
    def contexts(cls, options: Mapping[str, Any]) -> frozenset[str]:
        return frozenset({FIRST_VERTICES})

    def draw(self, size: int, rng: np.random.Generator, *, past: Graph | None = None) -> Graph:
        """A graph of `size` vertices, from nothing or grown from `past`."""
        start = self.seed_graph(past, size, self.directed)
        check_ties(self.m * (size - start.size))
        source, target = self.evolve(start, rng).grow(size - start.size)
        if start.rows:
            source, target = np.append(start.source, source), np.append(start.target, target)
        return Graph(grown(start, size), source, target, directed=self.directed, ordered=start.ordered)

    def evolve(self, initial: Graph, rng: np.random.Generator) -> AttachmentStream:
        return AttachmentStream(self, initial, rng)

    def log_prob(self, network: Graph) -> float:
        """The vertices are taken to be numbered in order of arrival."""
        check_direction(self.directed, network, self.name)
        choices = Attachments.of(undirected(network))
        possible = np.array_equal(choices.brought, np.minimum(np.arange(network.size), self.m))
        if not possible or (self.directed and (network.source < network.target).any()):
            return -math.inf
        return choices.log_likelihood(self.delta)

    @classmethod
    def estimate(cls, network: Graph | History, *, order: str | None = None, level: float = 0.95) -> Fit:
        """Maximum likelihood for `delta`, given each newcomer's number of ties, with a profile interval.

        `order` names a vertex or tie attribute that gives the order of arrival.

        Args:
            network: The data.
            order: The attribute that gives the order of arrival.
            level: The confidence level of the intervals.

        Returns:
            The estimates of `m` and `delta`.

        Raises:
            FitError: If no newcomer had a choice.
        """
        arranged, notes = in_arrival_order(network, order), []
        if arranged is None:
            assert isinstance(network, Graph)
            graph, given = in_peeling_order(network), 0
            notes.append(
                "The order of arrival is unknown, so it was rebuilt by peeling off least degrees. That is "
                "sound if the model is true, and no evidence that it is. To give the order, pass "
                "`ordered=True` when reading, or name an attribute in `order`."
            )
        else:
            graph, given = arranged
        choices = Attachments.of(graph, given)
        if not len(choices.counts):
            raise FitError("No vertex chose among earlier ones, so the graph says nothing of delta.")
        brought = choices.brought[max(given, choices.counts[0]) :]
        m, steady = max(1, round(brought.mean())), np.ptp(brought) == 0
        delta, fitted = _estimate_delta(choices, level)
        fitted = max(fitted, math.exp(_LOG_WEIGHTS[0]) - m)
        if not steady:
            notes.append(
                f"Newcomers brought from {brought.min()} to {brought.max()} ties, where the model fixes one "
                f"number: delta is estimated given those numbers, and the fitted model has m = {m}."
            )
        implication = f"Degrees tend to a power law with exponent {format_number(3 + fitted / m)}."
        if delta.estimate == math.inf:
            notes.append("The estimate of delta is infinite.")
            implication = "Newcomers show no preference for high degrees."
        mean_brought = Estimate.wald(brought.mean(), brought.std() / math.sqrt(len(brought)), level)
        complete = arranged is not None and steady and not given
        return GraphFit.of(
            cls,
            network,
            method="maximum likelihood from the order of arrival",
            parameters={"m": mean_brought, "delta": delta},
            log_likelihood=choices.log_likelihood(fitted) if complete else None,
            level=level,
            implications=(implication,),
            notes=tuple(notes),
            model=cls(m, fitted, network.directed),
        )


def _estimate_delta(choices: Attachments, level: float) -> tuple[Estimate, float]:
    """The estimate, which may be infinite or on the boundary, and the nearest value that is a model."""

    def delta(log_weight: float) -> float:
        return math.exp(log_weight) - choices.least

    def profile(log_weight: float) -> float:
        return choices.log_likelihood(delta(log_weight))

    best, _ = find_maximum(profile, *_LOG_WEIGHTS, tolerance=1e-6)
    low, high = profile_ends(profile, best, _LOG_WEIGHTS, level)
    ends = float(-choices.least) if low is None else delta(low), math.inf if high is None else delta(high)
    found = math.inf if best > _LOG_WEIGHTS[1] - 2 else delta(best)
    return interval(found, *ends, level), delta(best)


class AttachmentStream(StepStream):
    """One newcomer a step. The state is a pool that holds each vertex once for each tie above a floor."""

    def __init__(self, model: PreferentialAttachment, initial: Graph, rng: np.random.Generator) -> None:
        super().__init__(initial)
        self._rng = rng
        self._adopt(model, initial)

    def change(self, model: PreferentialAttachment) -> None:
        self._adopt(model, self.graph())

    def _adopt(self, model: PreferentialAttachment, graph: Graph) -> None:
        """Rebuild the pool for a model and the graph so far, with any of the first clique still to come."""
        if graph.size:
            check_direction(model.directed, graph, model.name)
        founders = max(0, model.m + 1 - graph.size)
        degrees = np.append(graph.degrees + founders, np.full(founders, model.m))
        floor, weights = min(model.m, int(degrees.min())), degrees + model.delta
        if weights.min() < 0 or np.count_nonzero(weights) < model.m:
            raise InputError(
                f"With delta = {model.delta:g}, a vertex of degree {degrees.min()} in the graph so far has "
                f"the weight {weights.min():g}. Raise delta above {-degrees.min()}, or start afresh."
            )
        self._pool = np.repeat(np.arange(len(degrees), dtype=np.int32), degrees - floor)
        self._used, self._model, self._floor = len(self._pool), model, floor
        self.directed = model.directed

    def grow(self, steps: int) -> tuple[np.ndarray, np.ndarray]:
        """The ties of the next newcomers: from each, to the earlier vertices."""
        from netstore.models.growth.attachment_kernels import attach

        m, own, first = self._model.m, self._model.m - self._floor, self.vertex_count
        self.vertex_count += steps
        choosing = min(max(first, m + 1), self.vertex_count)
        steps, used = self.vertex_count - choosing, self._used
        self._used += steps * (m + own)
        self._pool = with_room(self._pool, self._used)
        attach(self._pool, used, choosing, steps, m, own, float(self._floor + self._model.delta), self._rng)
        source = np.repeat(np.arange(choosing, self.vertex_count, dtype=np.int32), m)
        target = self._pool[used : self._used].reshape(steps, m + own)[:, :m].ravel()
        if choosing == first:
            return source, target
        founder, earlier = np.nonzero(np.tri(choosing - first, choosing, first - 1, bool))
        source = np.concatenate([founder + first, source], dtype=np.int32)
        return source, np.concatenate([earlier, target], dtype=np.int32)

    def steps(self, most: int, limit: int) -> tuple[int, TieChanges]:
        taken, first = min(most, max(1, limit // self._model.m)), self.vertex_count
        source, target = self.grow(taken)
        ends = (source, target) if self.directed else (target, source)
        return taken, TieChanges(self.now + 1.0 + (source - first), *ends, np.ones(len(source), bool))
