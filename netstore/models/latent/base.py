"""The base of models whose ties are independent given latent values of the vertices."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from netstore.core.errors import InputError
from netstore.models.graphs.diagnostics import GraphModel
from netstore.models.graphs.tables import check_direction
from netstore.networks import Graph, Vertices

#: The most ways of giving classes to vertices that an exact probability adds up.
MAX_ASSIGNMENTS = 5_000_000


@dataclass(frozen=True, kw_only=True)
class VertexModel(GraphModel):
    """A model with latent vertex values. A fitted one holds the observed `names`, and draws on those."""

    directed: bool = False
    names: list[str] | None = field(default=None, repr=False)

    @cached_property
    def _named(self) -> Vertices:
        if not isinstance(self.names, list | None):
            raise InputError(f"The {self.name} parameter names is {self.names!r}; it must be a list.")
        return Vertices(pl.Series(self.names or [], dtype=pl.String, strict=False))

    def vertices(self, size: int, **attributes: np.ndarray) -> Vertices:
        """The first vertices, with their latent values as attributes."""
        if self.names is None:
            return Vertices.numbered(size, pl.DataFrame(attributes))
        names = self._named.grown(max(size, len(self._named))).names.head(size)
        return Vertices.unchecked(names, pl.DataFrame(attributes))

    def graph(self, size: int, keys: np.ndarray, **attributes: np.ndarray) -> Graph:
        """Build a drawn graph from its pair keys and its vertices' latent values."""
        return Graph.from_keys(self.vertices(size, **attributes), keys, directed=self.directed, ordered=True)

    def check_summable(self, graph: Graph, classes: int) -> None:
        """Refuse a graph of the wrong direction, or whose vertices' classes are too many to sum over."""
        check_direction(self.directed, graph, self.name)
        if graph.size * math.log(classes) > math.log(MAX_ASSIGNMENTS):
            most = int(math.log(MAX_ASSIGNMENTS) / math.log(classes))
            raise InputError(
                f"An exact probability under this {self.name} model sums over the vertices' hidden values, "
                f"which is possible up to {most} vertices; the graph has {graph.size:,}."
            )


def summed_out(graph: Graph, weights: np.ndarray, probabilities: Any) -> float:
    """The log-probability of a small graph whose vertices have independent hidden classes (eq. 6.14).

    Vertex i has class c with probability `weights[i, c]`, and `probabilities(i, j)` is the table, by the two
    classes, of the probability of the tie from i to j.
    """
    present = set(zip(graph.source.tolist(), graph.target.tolist(), strict=True))

    def term(i: int, j: int) -> np.ndarray:
        return np.log(probabilities(i, j)) if (i, j) in present else np.log1p(-probabilities(i, j))

    logs = np.zeros(1)
    with np.errstate(divide="ignore"):
        for j in range(graph.size):
            classes = weights.shape[1]
            newcomer = np.log(weights[j : j + 1])
            for i in range(j):
                both = term(i, j) + term(j, i).T if graph.directed else term(i, j)
                newcomer = (newcomer[:, None] + both).reshape(-1, classes)
            logs = (logs[:, None] + newcomer).ravel()
    return float(np.logaddexp.reduce(logs))
