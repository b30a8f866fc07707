"""The likelihood of preferential attachment, from the degrees of the vertices that each newcomer chose."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import polars as pl

from netstore.models.graphs.tables import ranking
from netstore.models.growth.base import ORDER_ATTRIBUTES, tie_order
from netstore.networks import Graph, History
from netstore.networks.conversions import undirected
from netstore.numerics import ragged

#: Up to this many targets, summing over their subsets is quicker than integrating.
_MOST_SUMMED = 9


class Attachments(NamedTuple):
    """The steps at which a newcomer had a choice: it took some of the earlier vertices, but not all."""

    #: Step i chose vertices of the degrees `chosen[offsets[i]:offsets[i + 1]]`, among `counts[i]` whose
    #: degrees add up to `totals[i]`.
    offsets: np.ndarray
    chosen: np.ndarray
    totals: np.ndarray
    counts: np.ndarray
    #: The least degree of any vertex at any of these steps. `delta` must exceed minus this.
    least: int
    #: Each vertex's number of ties to earlier ones.
    brought: np.ndarray

    @classmethod
    def of(cls, graph: Graph, given: int = 0) -> Attachments:
        """From an undirected graph that is numbered in order of arrival. The first `given` did not choose."""
        size, numbers = graph.size, np.arange(graph.size)
        brought = np.bincount(graph.target, minlength=size)
        choosing = (brought > 0) & (brought < numbers) & (numbers >= given)
        steps = np.flatnonzero(choosing)
        # Ties are sorted by their earlier end, so a tie's place in its run counts the ties taken before it.
        starts = ragged.offsets_of(np.bincount(graph.source, minlength=size))
        degrees = (brought - starts[:-1])[graph.source] + np.arange(graph.rows)
        by_chooser = np.sort(ragged.pair_keys(graph.target, degrees, True)[choosing[graph.target]])
        least = 0
        if len(steps):
            early = np.bincount(graph.source[graph.target < steps[0]], minlength=size)
            least = int((brought + early)[: steps[-1]].min())
        totals = 2.0 * ragged.offsets_of(brought)[steps]
        offsets = ragged.offsets_of(brought[steps])
        return cls(offsets, by_chooser.astype(np.int32), totals, steps, least, brought)

    def log_likelihood(self, delta: float) -> float:
        """The log-probability of the choices, given how many each newcomer made."""
        from netstore.models.growth.attachment_kernels import log_probability

        weights, totals = self.chosen + float(delta), self.totals + self.counts * delta
        return log_probability(self.offsets, weights, totals, np.empty(2**_MOST_SUMMED))


def in_arrival_order(network: Graph | History, order: str | None) -> tuple[Graph, int] | None:
    """The undirected graph renumbered by arrival, and how many vertices were there at the start, if known."""
    attributes = network.vertices.attributes
    if order is None and isinstance(network, Graph) and network.ordered:
        return undirected(network), 0
    named = order or next((name for name in ORDER_ATTRIBUTES if name in attributes.columns), None)
    if named is not None and named not in network.attributes.columns:
        numbers, given = ranking(network.vertices.attribute(named), "vertex"), 0
    elif (ties := tie_order(network, order)) is not None:
        numbers = ties.vertex_order()
        given = len(np.union1d(ties.source[: ties.given], ties.target[: ties.given]))
    else:
        return None
    keys = ragged.distinct(ragged.pair_keys(network.source, network.target, False))
    return Graph.from_keys(network.vertices, keys).induced(numbers, attributes=pl.DataFrame()), given


def in_peeling_order(graph: Graph) -> Graph:
    """The undirected graph, renumbered in the reverse of the order in which least degrees peel off.

    The latest vertex of a preferential attachment graph has the least degree, so this recovers which end
    of each tie came first, except among the first few vertices.
    """
    from netstore.models.growth.attachment_kernels import peel
    from netstore.stats.neighbours import adjacency_lists

    graph = undirected(graph)
    order = np.argsort(graph.degrees, kind="stable")
    offsets, heads, _ = adjacency_lists(graph)
    peel(offsets, heads, graph.degrees.copy(), order)
    return graph.induced(order[::-1])
