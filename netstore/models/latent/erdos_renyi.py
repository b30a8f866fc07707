"""The Erdős-Rényi-Gilbert model (eq. 2.10), and its sparse form (eq. 5.2)."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import astuple, dataclass
from typing import Any, ClassVar, Self

import numpy as np

from netstore.core.errors import InputError
from netstore.core.results import Estimate
from netstore.models.contract import Fit
from netstore.models.graphs import bernoulli
from netstore.models.graphs.diagnostics import GraphFit, GraphModel
from netstore.models.latent.densities import density
from netstore.models.parameters import NON_NEGATIVE, PROBABILITY, parameter
from netstore.networks import Graph, Vertices
from netstore.networks.pairs import uniform_pairs


@dataclass(frozen=True)
class ErdosRenyi(GraphModel):
    """Every pair is a tie independently, with probability `p`, or with probability `theta / n` on n vertices.

    The first form is consistent under selection. The second is not: the first m of n vertices have the
    probability theta / n, where the model says theta / m. A draw takes time linear in the vertices and ties.

    Args:
        p: The probability of each tie.
        theta: In place of `p`, the number of vertices times that probability.
        directed: Whether ties have a direction.

    Raises:
        InputError: If a parameter is outside its domain, or the parameters do not agree in shape.

    Examples:
        >>> ErdosRenyi(p=1.0).simulate(5).rows
        10
    """

    name: ClassVar[str] = "erdos-renyi"

    p: float | None = parameter(PROBABILITY, None)
    theta: float | None = parameter(NON_NEGATIVE, None)
    directed: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.p is None) == (self.theta is None):
            raise InputError(
                "erdos-renyi needs one of p (the probability of a tie) and theta (to make it theta/n), "
                "as in `p=0.1`."
            )

    @classmethod
    def example(cls) -> Self:
        return cls(p=0.15)

    @classmethod
    def contexts(cls, options: Mapping[str, Any]) -> frozenset[str]:
        return frozenset() if options.get("sparse") else super().contexts(options)

    def probability(self, size: int) -> float:
        """The probability of each tie among this many vertices."""
        return (self.p or 0.0) if self.theta is None else min(1.0, self.theta / max(size, 1))

    def draw(self, size: int, rng: np.random.Generator) -> Graph:
        keys = uniform_pairs(size, self.probability(size), rng, self.directed)
        return Graph.from_keys(Vertices.numbered(size), keys, directed=self.directed, ordered=True)

    def log_prob(self, network: Graph) -> float:
        bernoulli.check_direction(self.directed, network, self.name)
        return float(bernoulli.log_likelihood(network.rows, network.pairs, self.probability(network.size)))

    def tie_probability(self, graph: Graph, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        return np.full(len(source), self.probability(graph.size))

    @classmethod
    def estimate(cls, network: Graph, *, sparse: bool = False, level: float = 0.95) -> Fit:
        """The density, with a vertex-clustered interval. With `sparse`, the same on the scale of theta = n p.

        Args:
            network: The data.
            sparse: Whether to estimate `theta`.
            level: The confidence level of the intervals.

        Returns:
            The estimate of `p` or of `theta`.
        """
        found = density(network, level)
        name, model, notes = "theta" if sparse else "p", None, ("There are no pairs, so no estimate.",)
        if sparse:
            found = Estimate(*(None if part is None else part * network.size for part in astuple(found)))
        if found.estimate is not None:
            model = cls(directed=network.directed, **{name: found.estimate})
        return GraphFit.of(
            cls,
            network,
            method="exact maximum likelihood",
            parameters={name: found},
            log_likelihood=None if model is None else model.log_prob(network),
            level=level,
            robust=True,
            notes=notes if model is None else (),
            model=model,
        )
