"""How far apart a graph's vertices are."""

from typing import NamedTuple

import numpy as np

from netstore.networks import Graph, columns


class Distances(NamedTuple):
    """`counts[d]` is the number of ordered pairs at distance d. A vertex is not paired with itself."""

    counts: np.ndarray
    unreachable: int

    @property
    def mean(self) -> float:
        """The mean distance between the pairs that a path joins, or NaN if there are none."""
        joined = int(self.counts.sum())
        return float(self.counts @ np.arange(len(self.counts)) / joined) if joined else np.nan


def distance_counts(graph: Graph, sources: np.ndarray | None = None) -> Distances:
    """Count the shortest paths' lengths from every vertex, or from some, along the ties' directions.

    It is a breadth-first search in which 64 sources share each pass over the ties.

    Args:
        graph: A simple graph.
        sources: The numbers of the vertices to start from. On a large graph, give a uniform sample.

    Returns:
        The number of ordered pairs at each distance, and the number that no path joins.

    Raises:
        InputError: If a source is not the number of a vertex.

    Examples:
        >>> from netstore import Vertices
        >>> distance_counts(Graph(Vertices.numbered(3), [0, 1], [1, 2])).counts.tolist()
        [0, 4, 2]
    """
    from netstore.stats import neighbours

    sources = columns.vertex_numbers(np.arange(graph.size) if sources is None else sources, graph.size)
    offsets, heads, _ = neighbours.adjacency_lists(graph)
    counts, queues = np.zeros(graph.size + 2, np.int64), np.empty((2, graph.size + 64), np.uint32)
    for start in range(0, len(sources), 64):
        bits = np.zeros((3, graph.size), np.int64)
        neighbours.count_distances(offsets, heads, sources[start : start + 64], bits, queues, counts)
    counts = counts[: np.count_nonzero(counts) + 1].copy()
    return Distances(counts, len(sources) * (graph.size - 1) - int(counts.sum()))
