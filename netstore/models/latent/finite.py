"""Finite exchangeable graphs (section 6.3)."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from netstore.core.errors import InputError
from netstore.core.results import Estimate
from netstore.models.contract import MAX_VERTICES, Fit
from netstore.models.graphs.diagnostics import GraphFit, GraphModel
from netstore.models.graphs.tables import check_direction, normalised, tie_list
from netstore.models.latent.densities import TRIADS
from netstore.models.parameters import Domain, parameter
from netstore.networks import Graph, Vertices, columns
from netstore.stats.subgraphs import induced_density, triad_census


@dataclass(frozen=True)
class FiniteExchangeable(GraphModel):
    """One of the `shapes`, drawn in proportion to `weights`, with its vertices labelled uniformly (eq. 6.11).

    A shape is a list of ties between vertex numbers, or a `Graph`. Isolates make it up to the `population`,
    which is at least the largest shape. A smaller draw is a selection from the population (eq. 6.25). In a
    larger one the shapes get more isolates, which is exchangeable at each size but not consistent.

    Args:
        shapes: The unlabelled graphs to choose from.
        weights: Their relative probabilities, which are equal unless given.
        population: The number of vertices that a shape is labelled among.
        directed: Whether ties have a direction.

    Raises:
        InputError: If a parameter is outside its domain, or the parameters do not agree in shape.

    Examples:
        >>> FiniteExchangeable([[[0, 1], [1, 2], [0, 2]]]).simulate(10, seed=1).rows
        3
    """

    name: ClassVar[str] = "finite-exchangeable"

    shapes: list = field(repr=False)
    weights: ArrayLike | None = None
    population: int = parameter(Domain(0, MAX_VERTICES), 0)
    directed: bool = False
    _graphs: list[Graph] = field(default_factory=list, init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        what = f"The {self.name} parameter shapes"
        if not isinstance(self.shapes, list) or not self.shapes:
            raise InputError(f"{what} must be a list of shapes, such as [[[0, 1], [1, 2]], [[0, 1]]].")
        shapes, population = [], self.population
        for shape in self.shapes:
            if isinstance(shape, Graph):
                check_direction(self.directed, shape, self.name)
                ties, size = np.column_stack([shape.source, shape.target]), shape.size
            else:
                ties = tie_list(shape, what)
                size = ties.max(initial=-1) + 1
            shapes.append(ties)
            population = int(max(population, size))
        vertices = Vertices.numbered(population)
        graphs = [Graph(vertices, *ties.T, directed=self.directed) for ties in shapes]
        columns.set_fields(self, shapes=[ties.tolist() for ties in shapes], population=population)
        columns.set_fields(self, _graphs=graphs)
        _ = self._probabilities

    @classmethod
    def example(cls) -> Self:
        ring = [[vertex, (vertex + step) % 30] for vertex in range(30) for step in (1, 2)]
        return cls([ring, [[0, leaf] for leaf in range(1, 30)]], [3, 1])

    @cached_property
    def _probabilities(self) -> np.ndarray:
        return normalised(self.weights, f"The {self.name} parameter weights", len(self.shapes))

    def draw(self, size: int, rng: np.random.Generator) -> Graph:
        shape = self._graphs[rng.choice(len(self._graphs), p=self._probabilities)]
        labels = rng.choice(max(size, self.population), self.population, replace=False)
        source, target = labels[shape.source], labels[shape.target]
        kept = np.maximum(source, target) < size
        vertices = Vertices.numbered(size)
        return Graph(vertices, source[kept], target[kept], directed=self.directed, ordered=True)

    def log_prob(self, network: Graph) -> float:
        """The mean over shapes of the graph's induced density, for a graph of up to eight vertices."""
        check_direction(self.directed, network, self.name)
        padded = [
            replace(shape, vertices=network.vertices) if network.size > shape.size else shape
            for shape in self._graphs
        ]
        probability = self._probabilities @ [induced_density(shape, network) for shape in padded]
        return math.log(probability) if probability else -math.inf

    @classmethod
    def estimate(cls, network: Graph, *, level: float = 0.95) -> Fit:
        """The maximum likelihood, which gives the observed shape all the weight. Its densities are exact."""
        densities = {"density": network.rows / network.pairs if network.pairs else None}
        if triples := math.comb(network.size, 3):
            densities |= dict(zip(TRIADS, (count / triples for count in triad_census(network)), strict=True))
        return GraphFit.of(
            cls,
            network,
            method="maximum likelihood",
            parameters={name: Estimate(value) for name, value in densities.items()},
            level=level,
            notes=(
                "One graph shows one shape, so the fitted model relabels this graph and has no intervals. "
                "The estimates are its distribution on two and three vertices. To infer more, fit graphon.",
            ),
            model=cls([network], directed=network.directed),
        )
