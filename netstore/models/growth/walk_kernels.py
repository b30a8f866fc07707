"""The compiled loops of random-walk growth. Import it late: it loads numba.

The graph is held as a list of neighbours for each vertex. `lists[v]` is its start in `store` and its length,
and a full list moves to the end of `store` with twice the room.
"""

import numba
import numpy as np


@numba.njit(cache=True, nogil=True)
def link(lists: np.ndarray, store: np.ndarray, used: int, ties: np.ndarray, first: int, last: int) -> int:
    """Enter some rows of `ties`, and return how much of `store` is then used."""
    for tie in range(first, last):
        for end in range(2):
            vertex = ties[tie, end]
            start, degree = lists[vertex, 0], lists[vertex, 1]
            if degree & (degree - 1) == 0:
                for place in range(degree):
                    store[used + place] = store[start + place]
                lists[vertex, 0] = start = used
                used += max(1, 2 * degree)
            store[start + degree] = ties[tie, 1 - end]
            lists[vertex, 1] += 1
    return used


@numba.njit(cache=True, nogil=True)
def grow(
    lists: np.ndarray,
    store: np.ndarray,
    ties: np.ndarray,
    state: tuple[int, int, int],
    stops: tuple[int, int],
    parameters: tuple[float, float, bool],
    rng: np.random.Generator,
) -> tuple[int, int, int]:
    """Add ties until the vertices or the ties reach `stops`. `state` is vertices, ties and `store` used."""
    (count, made, used), (alpha, length, by_degree) = state, parameters
    while count < stops[0] and made < stops[1]:
        if by_degree and made:
            end = int(rng.random() * 2 * made)
            origin = int(ties[end >> 1, end & 1])
        else:
            origin = int(rng.random() * count)
        here = origin
        if rng.random() >= alpha and lists[origin, 1]:
            clock = 0.0  # One hop, and one more for each event of a Poisson process up to `length`.
            while clock <= length:
                here = store[lists[here, 0] + int(rng.random() * lists[here, 1])]
                clock += rng.standard_exponential()
            fewer, more = (origin, here) if lists[origin, 1] < lists[here, 1] else (here, origin)
            for place in range(lists[fewer, 0], lists[fewer, 0] + lists[fewer, 1]):
                if store[place] == more:
                    here = origin
        if here == origin:
            here = count
            count += 1
        ties[made, 0], ties[made, 1] = min(origin, here), max(origin, here)
        used = link(lists, store, used, ties, made, made + 1)
        made += 1
    return count, made, used


@numba.njit(cache=True, nogil=True)
def walk_probabilities(ties: np.ndarray, first: int, size: int, hops: int) -> tuple[np.ndarray, np.ndarray]:
    """For each tie from `first` on, the walk probabilities in the graph of the earlier ties.

    Returns the probability that a walk of 1 to `hops` hops from the older vertex ends where the tie needs: at
    the other vertex or, if that is new, at or beside the origin. Also the two degrees before the tie.
    """
    probabilities, degrees_before = np.zeros((len(ties) - first, hops)), np.zeros((len(ties) - first, 2))
    degrees, mass, share = np.zeros(size), np.zeros(size), np.zeros(size)
    seen = 0
    for step in range(len(ties)):
        origin, other = ties[step, 0], ties[step, 1]
        seen = max(seen, origin + 1, other + 1)
        if step >= first:
            degrees_before[step - first, 0], degrees_before[step - first, 1] = degrees[origin], degrees[other]
            for vertex in range(seen):
                mass[vertex] = vertex == origin
            for hop in range(hops):
                for vertex in range(seen):
                    share[vertex], mass[vertex] = mass[vertex] / max(degrees[vertex], 1.0), 0.0
                for tie in range(step):
                    mass[ties[tie, 0]] += share[ties[tie, 1]]
                    mass[ties[tie, 1]] += share[ties[tie, 0]]
                found = mass[other] if degrees[other] else mass[origin]
                for tie in range(0 if degrees[other] else step):
                    if origin == ties[tie, 0] or origin == ties[tie, 1]:
                        found += mass[ties[tie, 0] + ties[tie, 1] - origin]
                probabilities[step - first, hop] = found
        degrees[origin] += 1
        degrees[other] += 1
    return probabilities, degrees_before
