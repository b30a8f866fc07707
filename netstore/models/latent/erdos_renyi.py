"""The Erdős-Rényi-Gilbert model (eq. 2.10), and its sparse form (eq. 5.2)."""

from collections.abc import Mapping
from dataclasses import astuple, dataclass, field
from typing import Any, ClassVar, Self

import numpy as np

from netstore.core.errors import InputError
from netstore.core.results import Estimate
from netstore.models.contract import Fit
from netstore.models.graphs.cells import bernoulli_log_likelihood
from netstore.models.graphs.diagnostics import GraphFit, GraphModel
from netstore.models.graphs.tables import check_direction, mode_names
from netstore.models.latent.densities import density
from netstore.models.parameters import NON_NEGATIVE, PROBABILITY, parameter
from netstore.networks import Graph, Vertices
from netstore.networks.pairs import PossiblePairs
from netstore.networks.vertices import MODE


@dataclass(frozen=True)
class ErdosRenyi(GraphModel):
    """Every pair is a tie independently, with probability `p`, or with probability `theta / n` on n vertices.

    The first form is consistent under selection. The second is not: the first m of n vertices have the
    probability theta / n, where the model says theta / m. A draw takes time linear in the vertices and ties.

    Args:
        p: The probability of each tie.
        theta: In place of `p`, the number of vertices times that probability.
        directed: Whether ties have a direction.
        modes: For a two-mode graph, each vertex's mode. The list is recycled if it is too short.
        sender: The mode that sends every tie, if only one does.

    Raises:
        InputError: If a parameter is outside its domain, or the parameters do not agree in shape.

    Examples:
        >>> ErdosRenyi(p=1.0).simulate(5).rows
        10
    """

    name: ClassVar[str] = "erdos-renyi"
    two_mode_version: ClassVar[str | None] = name

    p: float | None = parameter(PROBABILITY, None)
    theta: float | None = parameter(NON_NEGATIVE, None)
    directed: bool = False
    modes: list[str] | None = field(default=None, repr=False)
    sender: str | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.p is None) == (self.theta is None):
            raise InputError(
                "erdos-renyi needs one of p (the probability of a tie) and theta (to make it theta/n), "
                "as in `p=0.1`."
            )
        self._possible(0)

    def _possible(self, size: int) -> PossiblePairs:
        """The pairs that can be ties among this many vertices, given any modes."""
        if self.modes is self.sender is None:
            return PossiblePairs(size, self.directed)
        listed = PossiblePairs.among(mode_names(self.modes), self.directed, self.sender)
        return listed.take(np.arange(size) % listed.size)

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
        keys, vertices = self._possible(size).uniform(self.probability(size), rng), Vertices.numbered(size)
        if self.modes:
            modes = mode_names(self.modes).gather(np.arange(size) % len(self.modes))
            vertices = Vertices.numbered(size, modes.to_frame())
        return Graph.from_keys(vertices, keys, directed=self.directed, ordered=True)

    def log_prob(self, network: Graph) -> float:
        check_direction(self.directed, network, self.name)
        possible = self._possible(network.size)
        if self.modes and not possible.contains(network.source, network.target).all():
            return -np.inf
        return float(bernoulli_log_likelihood(network.rows, possible.count, self.probability(network.size)))

    def tie_probability(self, graph: Graph, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        return self.probability(graph.size) * self._possible(graph.size).contains(source, target)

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
            modes = network.vertices.attribute(MODE).to_list() if network.modes else None
            values: dict[str, Any] = {name: found.estimate, "modes": modes, "sender": network.possible.sender}
            model = cls(directed=network.directed, **values)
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
