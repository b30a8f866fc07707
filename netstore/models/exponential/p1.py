"""Holland and Leinhardt's p1 model (eq. 2.6), and its undirected form, the beta model."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import expit

from netstore.core.errors import InputError
from netstore.models.exponential import dyads
from netstore.models.exponential.p1_likelihood import fit_effects
from netstore.models.exponential.solution import ExponentialFit
from netstore.models.graphs.diagnostics import GraphModel
from netstore.models.parameters import REAL, parameter
from netstore.models.terms.specification import OnVertices
from netstore.networks import Graph, Vertices, columns
from netstore.numerics import ragged

Effects = Sequence[float] | np.ndarray | float


@dataclass(frozen=True, eq=False)
class P1(OnVertices, GraphModel):
    """Dyads are independent. A tie i, j has the log-odds `theta + alpha[i] + beta[j]`, and `rho` more if it
    is returned. Undirected, it has `theta + alpha[i] + alpha[j]`.

    The effects are in the order of `vertices` (see `ERGM`), and a larger graph repeats them. The model is
    consistent under selection. A draw takes time linear in the vertices and ties.

    Args:
        theta: The baseline log-odds of a tie.
        rho: The effect of reciprocity.
        alpha: Each vertex's effect as a source.
        beta: Each vertex's effect as a target.
        directed: Whether ties have a direction.
        vertices: Columns of vertex attributes, with any names under `vertex`.

    Raises:
        InputError: If a parameter is outside its domain, or the parameters do not agree in shape.

    Examples:
        >>> graph = P1(theta=-2, rho=2, alpha=[0, 1]).simulate(40, seed=1)
        >>> P1.fit(graph).parameters["rho"].covers(2)
        True
    """

    name: ClassVar[str] = "p1"
    degree_check: ClassVar[str] = "matched"

    theta: float = parameter(REAL)
    rho: float = parameter(REAL, 0.0)
    alpha: Effects = parameter(REAL, 0.0)
    beta: Effects = parameter(REAL, 0.0)
    directed: bool = True
    vertices: Mapping[str, Any] | Vertices | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        alpha, beta = (np.atleast_1d(np.asarray(effects, float)) for effects in (self.alpha, self.beta))
        if alpha.ndim > 1 or beta.ndim > 1 or not (len(alpha) and len(beta)):
            raise InputError("The p1 parameters alpha and beta must each be a number or a list of numbers.")
        if not self.directed and (self.rho or beta.any()):
            raise InputError("An undirected p1 model has only theta and alpha. Leave rho and beta out.")
        columns.set_fields(self, alpha=alpha, beta=beta)
        self._normalise_setting()

    @classmethod
    def example(cls) -> Self:
        return cls(theta=-2.0, rho=2.0, alpha=[0.5, 0.0, -0.5], beta=[1.0, -0.5, 0.0, -0.5])

    @classmethod
    def quick(cls, network: Graph, options: Mapping[str, Any]) -> bool:
        """Whether a fit takes a few seconds. Its cost is the cube of the number of different effects."""
        sent = np.bincount(network.source, minlength=network.size) * network.directed
        classes = len(ragged.distinct(sent * 2 * network.size + network.degrees))
        return classes * (1 + network.directed) <= 1400

    def _effects(self, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The log-odds that each vertex adds as a source, and as a target."""
        alpha, beta = (np.asarray(e)[places % np.size(e)] for e in (self.alpha, self.beta))
        return self.theta + alpha, beta if self.directed else alpha

    def _on(self, graph: Graph) -> tuple[np.ndarray, np.ndarray]:
        self._check_graph(graph)
        return self._effects(self._setting.places(graph.vertices))

    def _odds(
        self, send: np.ndarray, receive: np.ndarray, first: np.ndarray, second: np.ndarray
    ) -> np.ndarray:
        """The log-odds of each state of these dyads, as `dyads.Odds` describes."""
        forward = send[first] + receive[second]
        if not self.directed:
            return forward[None]
        return dyads.states(forward, send[second] + receive[first], self.rho)

    def draw(self, size: int, rng: np.random.Generator) -> Graph:
        effects = self._effects(np.arange(size))
        keys = dyads.draw(partial(self._odds, *effects), *effects, self.rho if self.directed else None, rng)
        return Graph.from_keys(self._setting.resized(size).vertices, keys, directed=self.directed)

    def replicates_given_degrees(self, network: Graph, count: int, rng: np.random.Generator) -> Iterator[Any]:
        from netstore.models.graphs.swaps import swapped

        return swapped(network, count, rng, np.zeros(network.size, np.int64), reciprocity=self.rho)

    def log_prob(self, network: Graph) -> float:
        send, receive = self._on(network)
        weight = send[network.source].sum() + receive[network.target].sum() + self.rho * network.mutual_count
        classes = np.unique(send + 1j * receive, return_inverse=True)[1]
        return float(weight - dyads.log_normaliser(partial(self._odds, send, receive), classes))

    def tie_probability(self, graph: Graph, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        send, receive = self._on(graph)
        return expit(send[source] + receive[target] + self.rho * graph.has_ties(target, source))

    @classmethod
    def estimate(cls, network: Graph, *, base: str | None = None, level: float = 0.95) -> ExponentialFit:
        """Exact maximum likelihood. Effects are relative to those of the vertex named `base`.

        Unless given, it is the first vertex whose degrees are not at an extreme.

        Args:
            network: The data.
            base: The name of the vertex whose effects are 0.
            level: The confidence level of the intervals.

        Returns:
            `theta`, `rho` and each vertex's effects.

        Raises:
            InputError: If the base has an infinite effect, or there are over 3,000 different degrees.
        """
        if network.size < 2:
            raise InputError(f"Fitting p1 needs at least 2 vertices, and this graph has {network.size}.")
        number = None if base is None else int(network.vertices.numbers([base])[0])
        found = fit_effects(network, number, level)
        name = network.vertices.names[found.base]
        notes = [f"Effects are relative to vertex {name!r}, whose own are 0."]
        if found.corrected_rho is not None:
            notes.append(
                "Estimating two effects for each vertex biases rho. Less its first-order bias it is "
                f"{found.corrected_rho:.4g}, and its interval is centred there."
            )
        model = cls(**found.values, directed=network.directed, vertices=network.vertices)
        fields = {"level": level, "log_likelihood": found.log_likelihood, "notes": tuple(notes)}
        return ExponentialFit.from_estimates(model, network, found.parameters, network.pairs, **fields)
