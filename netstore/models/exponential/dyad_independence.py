"""The dyad independence model (eq. 2.4), in its natural parameters (eq. 2.5)."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import expit

from netstore.core.errors import InputError
from netstore.models.exponential import dyads
from netstore.models.exponential.solution import ExponentialFit
from netstore.models.graphs.diagnostics import GraphModel
from netstore.models.parameters import REAL, parameter
from netstore.models.terms.specification import OnVertices
from netstore.networks import Graph, Vertices
from netstore.numerics.newton import Choices, estimates, likelihood, maximise


@dataclass(frozen=True, eq=False)
class DyadIndependence(OnVertices, GraphModel):
    """Dyads are independent. A tie i, j has the log-odds `theta[i, j]`, and `rho[i, j]` more if returned.

    Each is one number for all dyads, or a square matrix, whose rows and columns a larger graph repeats.
    `rho` is symmetric, and so is `theta` if the graph is undirected. `vertices` is as in `ERGM`.

    Args:
        theta: The log-odds of a tie that is not returned.
        rho: What being returned adds to them.
        directed: Whether ties have a direction.
        vertices: Columns of vertex attributes, with any names under `vertex`.

    Raises:
        InputError: If a parameter is outside its domain, or the parameters do not agree in shape.

    Examples:
        >>> graph = DyadIndependence(theta=-2.5, rho=2.5).simulate(60, seed=1)
        >>> DyadIndependence.fit(graph).parameters["rho"].covers(2.5)
        True
    """

    name: ClassVar[str] = "dyad-independence"

    theta: float | np.ndarray = parameter(REAL)
    rho: float | np.ndarray = parameter(REAL, 0.0)
    directed: bool = True
    vertices: Mapping[str, Any] | Vertices | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, matrix in zip(("theta", "rho"), self._matrices, strict=True):
            if matrix.shape != (len(matrix),) * 2:
                raise InputError(f"The {self.name} parameter {name} must be a number or a square matrix.")
            if (name == "rho" or not self.directed) and not np.allclose(matrix, matrix.T):
                raise InputError(f"The {self.name} parameter {name} must be symmetric: it belongs to a dyad.")
        if not self.directed and np.any(self.rho):
            raise InputError("An undirected dyad has one tie, so there is no reciprocity. Leave rho out.")
        self._normalise_setting()

    @classmethod
    def example(cls) -> Self:
        return cls(theta=-2.5, rho=2.5)

    @classmethod
    def compared_by_default(cls, network: Graph) -> bool:
        """On an undirected graph the fit is that of erdos-renyi."""
        return network.directed

    @property
    def _matrices(self) -> tuple[np.ndarray, np.ndarray]:
        return np.atleast_2d(np.asarray(self.theta, float)), np.atleast_2d(np.asarray(self.rho, float))

    def _at(self, source: np.ndarray, target: np.ndarray) -> list[np.ndarray]:
        return [matrix[source % len(matrix), target % len(matrix)] for matrix in self._matrices]

    def _odds(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        forward, rho = self._at(first, second)
        return dyads.states(forward, self._at(second, first)[0], rho) if self.directed else forward[None]

    def draw(self, size: int, rng: np.random.Generator) -> Graph:
        theta, rho = self._matrices
        send = np.resize(theta.max(axis=1), size)
        keys = dyads.draw(self._odds, send, np.zeros(size), rho.max() if self.directed else None, rng)
        return Graph.from_keys(self._setting.resized(size).vertices, keys, directed=self.directed)

    def log_prob(self, network: Graph) -> float:
        self._check_graph(network)
        theta, rho = self._at(network.source, network.target)
        weight = theta.sum() + rho @ network.has_ties(network.target, network.source) / 2
        classes = np.arange(network.size) % math.lcm(*map(len, self._matrices))
        return float(weight - dyads.log_normaliser(self._odds, classes))

    def tie_probability(self, graph: Graph, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        theta, rho = self._at(source, target)
        return expit(theta + rho * graph.has_ties(target, source))

    @classmethod
    def estimate(cls, network: Graph, *, level: float = 0.95) -> ExponentialFit:
        """Exact maximum likelihood for one `theta` and one `rho`, since a graph shows each dyad once."""
        names = ["theta", "rho"][: 1 + network.directed]
        observed = np.array([network.rows, network.mutual_count][: len(names)], float)
        states = np.array([[[1.0, 0]], [[1, 0]], [[2, 1]]] if network.directed else [[[1.0]]])
        table = Choices(states, np.array([math.comb(network.size, 2)], float))
        found = maximise(likelihood(lambda: [table], observed), np.zeros(len(names)), np.ones(len(names)))
        intervals = estimates(found.point, np.diag(found.covariance), found.limits, level)
        values = dict(zip(names, found.point.tolist(), strict=True))
        return ExponentialFit.from_estimates(
            cls(**values, directed=network.directed, vertices=network.vertices),
            network,
            dict(zip(names, intervals, strict=True)),
            network.pairs,
            level=level,
            log_likelihood=found.log_likelihood,
            statistics=dict(zip(("edges", "mutual"), observed.tolist(), strict=False)),
            covariance=found.covariance,
        )
