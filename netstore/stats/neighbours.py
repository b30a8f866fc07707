"""Adjacency lists, and the compiled loops that walk them. Import this module late, since it loads numba.

Arrays are made outside the loops, since numba would compile each way of making one.
"""

from typing import NamedTuple

import numba
import numpy as np

from netstore.networks import Graph


class Lists(NamedTuple):
    """Vertex `v` has the neighbours `heads[offsets[v]:offsets[v + 1]]`, through the rows in `ties`."""

    offsets: np.ndarray
    heads: np.ndarray
    ties: np.ndarray


def adjacency_lists(graph: Graph) -> Lists:
    """Each vertex's neighbours, along the ties' directions."""
    return _lists(graph, np.zeros(graph.size, np.int32), both=not graph.directed)


def degree_ordered_lists(graph: Graph) -> Lists:
    """Each tie of an undirected graph once, at its end of lower degree.

    No list is then longer than the root of twice the ties, so a search for triangles costs at worst
    ties ** 1.5, hubs or not (Chiba and Nishizeki 1985).
    """
    return _lists(graph, graph.degrees.astype(np.int32), both=False)


def _lists(graph: Graph, ranks: np.ndarray, both: bool) -> Lists:
    offsets = np.zeros(graph.size + 2, np.int64)
    heads, ties = np.empty((2, graph.rows * (1 + both)), np.uint32)
    _fill(graph.source.view(np.uint32), graph.target.view(np.uint32), ranks, both, offsets, heads, ties)
    return Lists(offsets[:-1], heads, ties)


@numba.njit(cache=True, nogil=True)
def _fill(
    source: np.ndarray,
    target: np.ndarray,
    ranks: np.ndarray,
    both: bool,
    offsets: np.ndarray,
    heads: np.ndarray,
    ties: np.ndarray,
) -> None:
    """List each tie at its end of lower rank, its source if they are equal, and if `both` at the other too.

    This is a counting sort. `offsets[v + 1]` is where v's next entry goes, so it ends as the start of v + 1.
    """
    for tie in range(len(source)):
        s, t = source[tie], target[tie]
        offsets[2 + (t if ranks[t] < ranks[s] else s)] += 1
        if both:
            offsets[2 + (s if ranks[t] < ranks[s] else t)] += 1
    for place in range(1, len(offsets)):
        offsets[place] += offsets[place - 1]
    for tie in range(len(source)):
        s, t = source[tie], target[tie]
        low, high = (t, s) if ranks[t] < ranks[s] else (s, t)
        heads[offsets[1 + low]], ties[offsets[1 + low]] = high, tie
        offsets[1 + low] += 1
        if both:
            heads[offsets[1 + high]], ties[offsets[1 + high]] = low, tie
            offsets[1 + high] += 1


@numba.njit(cache=True, nogil=True)
def count_triangles(offsets: np.ndarray, heads: np.ndarray, marks: np.ndarray) -> int:
    """The triangles of `degree_ordered_lists`. `marks` is False for each vertex, before and after."""
    found = 0
    for low in range(len(offsets) - 1):
        first, last = np.uint64(offsets[low]), np.uint64(offsets[low + 1])
        if last - first < 2:
            continue
        for place in range(first, last):
            marks[heads[place]] = True
        for place in range(first, last):
            middle = heads[place]
            for further in range(np.uint64(offsets[middle]), np.uint64(offsets[middle + 1])):
                found += marks[heads[further]]
        for place in range(first, last):
            marks[heads[place]] = False
    return found


@numba.njit(cache=True, nogil=True)
def close_triangles(
    offsets: np.ndarray, heads: np.ndarray, weights: np.ndarray, direct: np.ndarray, sums: np.ndarray
) -> None:
    """For each tie of `degree_ordered_lists`, sum the products of weights over the two-paths that it closes.

    `weights` and `sums` have a row for each entry, and a column for each direction (to the higher degree,
    then back) or one for both.
    `direct` is -1 for each vertex, before and after.
    """
    ways = weights.shape[1]
    for low in range(len(offsets) - 1):
        if offsets[low + 1] - offsets[low] < 2:
            continue
        for first in range(offsets[low], offsets[low + 1]):
            direct[heads[first]] = first
        for first in range(offsets[low], offsets[low + 1]):
            middle = heads[first]
            for second in range(np.uint64(offsets[middle]), np.uint64(offsets[middle + 1])):
                third = direct[heads[second]]
                if third >= 0:
                    for way in range(ways):
                        back = ways - 1 - way
                        sums[first, way] += weights[third, way] * weights[second, back]
                        sums[second, way] += weights[first, back] * weights[third, way]
                        sums[third, way] += weights[first, way] * weights[second, way]
        for first in range(offsets[low], offsets[low + 1]):
            direct[heads[first]] = -1


@numba.njit(cache=True, nogil=True)
def count_distances(
    offsets: np.ndarray,
    heads: np.ndarray,
    sources: np.ndarray,
    bits: np.ndarray,
    queues: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Add to `counts` by a breadth-first search from up to 64 sources at once (Then and others 2014).

    Each source has one bit. The three rows of `bits` start at zero, and say by vertex which sources have
    reached it, which did so at the last step, and which at this one. `queues` has two rows of scratch.
    """
    seen, fresh, coming, frontier, following = bits[0], bits[1], bits[2], queues[0], queues[1]
    width, distance = len(sources), 0
    for bit in range(width):
        frontier[bit] = source = sources[bit]
        seen[source] |= 1 << bit
        fresh[source] |= 1 << bit
    while width:
        distance, found = distance + 1, 0
        for place in range(width):
            vertex = frontier[place]
            arriving, fresh[vertex] = fresh[vertex], 0
            for entry in range(np.uint64(offsets[vertex]), np.uint64(offsets[vertex + 1])):
                other = heads[entry]
                new = arriving & ~seen[other]
                if new:
                    following[found] = other
                    found += coming[other] == 0
                    coming[other] |= new
                    seen[other] |= new
        reached = 0
        for place in range(found):
            new = coming[following[place]]
            while new:
                new &= new - 1
                reached += 1
        counts[distance] += reached
        fresh, coming, frontier, following, width = coming, fresh, following, frontier, found
