"""The base of the growth models, and reading the order in which a graph grew."""

from typing import ClassVar, NamedTuple

import numpy as np
import polars as pl

from netstore.core.errors import InputError, choose
from netstore.core.results import Estimate
from netstore.models.graphs.diagnostics import GraphModel
from netstore.models.graphs.tables import ranking
from netstore.networks import Graph, History, Vertices, require
from netstore.numerics import ragged
from netstore.numerics.intervals import critical_value

#: Attributes that give the order of arrival without being asked for.
ORDER_ATTRIBUTES = ("step", "time")


class GrowthModel(GraphModel):
    """A model that is drawn by growing a smaller graph, and so is generatively coherent (section 5.4.2)."""

    degree_check: ClassVar[str] = "distribution"
    also_fits: ClassVar[tuple[type, ...]] = (History,)

    def seed_graph(self, past: Graph | None, size: int, directed: bool) -> Graph:
        """The graph to grow to `size` vertices."""
        if past is None:
            return Graph(Vertices.numbered(0), np.empty(0), np.empty(0), directed=directed, ordered=True)
        require(past, (Graph,), f"Growing {self.name}")
        if past.size > size:
            raise InputError(
                f"The size is {size:,}, and the graph to grow has {past.size:,} vertices already."
            )
        return past


def grown(start: Graph, size: int) -> Vertices:
    """The vertex table of a graph that has grown to this size."""
    return start.vertices.grown(size) if start.size else Vertices.numbered(size)


class TieOrder(NamedTuple):
    """Distinct undirected ties in the order of their forming. The first `given` were there at the start."""

    source: np.ndarray
    target: np.ndarray
    given: int = 0

    def vertex_order(self) -> np.ndarray:
        """The vertices that have ties, by first appearance."""
        return ragged.first_seen(np.column_stack([self.source, self.target]).ravel())


def tie_order(network: Graph | History, order: str | None) -> TieOrder | None:
    """The ties by their first spell or by a tie attribute, directions ignored. None if no order is known."""
    if isinstance(network, History):
        rows = np.arange(network.rows)
        initial = int((network.start <= network.times[0]).sum()) if len(network.times) else 0
    else:
        attributes = network.attributes.to_dict()
        order = order or next((name for name in ORDER_ATTRIBUTES if name in attributes), None)
        if order is None:
            return None
        rows, initial = ranking(choose(attributes, order, "tie attribute"), "tie"), 0
    keys = ragged.pair_keys(network.source[rows], network.target[rows], False)
    first = pl.Series(keys).is_first_distinct().to_numpy()
    return TieOrder(*ragged.key_pairs(keys[first]), int(first[:initial].sum()))


def interval(estimate: float, low: float, high: float, level: float) -> Estimate:
    """An estimate with a profile interval, and the standard error that the interval's width implies."""
    se = (high - low) / (2 * critical_value(level))
    return Estimate(estimate, se if np.isfinite(se) else None, low, high)
