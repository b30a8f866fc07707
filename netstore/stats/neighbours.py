"""Adjacency lists, and the compiled loops that walk them. Import it late: it loads numba."""

import numba
import numpy as np


@numba.njit(cache=True, nogil=True)
def lists(size: int, source: np.ndarray, target: np.ndarray, both: bool) -> tuple[np.ndarray, np.ndarray]:
    """Offsets and neighbours: each source lists its targets and, if `both`, each target its sources too."""
    offsets = np.zeros(size + 2, np.int64)
    for tie in range(len(source)):
        offsets[source[tie] + 2] += 1
        if both:
            offsets[target[tie] + 2] += 1
    for vertex in range(size):
        offsets[vertex + 2] += offsets[vertex + 1]
    neighbours = np.empty(offsets[-1], np.int32)
    for tie in range(len(source)):
        s, t = source[tie], target[tie]
        neighbours[offsets[s + 1]] = t
        offsets[s + 1] += 1
        if both:
            neighbours[offsets[t + 1]] = s
            offsets[t + 1] += 1
    return offsets[:-1], neighbours


@numba.njit(cache=True, nogil=True)
def close_triangles(
    offsets: np.ndarray, ties: np.ndarray, head: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """For each pair, upward and downward, the sum over the two-paths beside it of their weights' product.

    Pairs point up a ranking, so that each triangle is found once. `ties` lists each vertex's upward pairs,
    `head` is where each leads, and `weights` has a row for each pair: upward, then downward.
    """
    sums = np.zeros(weights.shape)
    direct = np.full(len(offsets), -1, np.int32)
    for low in range(len(offsets) - 1):
        for place in range(offsets[low], offsets[low + 1]):
            direct[head[place]] = ties[place]
        for place in range(offsets[low], offsets[low + 1]):
            first, middle = ties[place], head[place]
            for onward in range(offsets[middle], offsets[middle + 1]):
                third = direct[head[onward]]
                if third >= 0:
                    second = ties[onward]
                    for way in range(2):
                        sums[first, way] += weights[third, way] * weights[second, 1 - way]
                        sums[second, way] += weights[first, 1 - way] * weights[third, way]
                        sums[third, way] += weights[first, way] * weights[second, way]
        for place in range(offsets[low], offsets[low + 1]):
            direct[head[place]] = -1
    return sums


@numba.njit(cache=True, nogil=True)
def count_distances(offsets: np.ndarray, neighbours: np.ndarray, sources: np.ndarray) -> np.ndarray:
    """Breadth-first search from 64 sources at once, one bit each (Then and others 2014)."""
    size = len(offsets) - 1
    counts = np.zeros(size + 1, np.int64)
    seen, fresh, coming = np.zeros(size, np.int64), np.zeros(size, np.int64), np.zeros(size, np.int64)
    frontier, following = np.empty(size + 64, np.int32), np.empty(size + 64, np.int32)
    for start in range(0, len(sources), 64):
        seen[:] = 0
        width = min(64, len(sources) - start)
        for bit in range(width):
            frontier[bit] = source = sources[start + bit]
            seen[source] |= 1 << bit
            fresh[source] |= 1 << bit
        distance = 0
        while width:
            distance += 1
            found = 0
            for vertex in frontier[:width]:
                bits = fresh[vertex]
                for other in neighbours[offsets[vertex] : offsets[vertex + 1]]:
                    new = bits & ~seen[other]
                    if new:
                        if not coming[other]:
                            following[found] = other
                            found += 1
                        coming[other] |= new
                        seen[other] |= new
            for vertex in frontier[:width]:
                fresh[vertex] = 0
            reached = 0
            for vertex in following[:found]:
                bits = coming[vertex]
                while bits:
                    bits &= bits - 1
                    reached += 1
            counts[distance] += reached
            fresh, coming, frontier, following, width = coming, fresh, following, frontier, found
    return counts
