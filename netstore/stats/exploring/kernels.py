"""The compiled loops of `groups` and `reach`. Import this module late, since it loads numba.

A weighted graph is a tuple of `offsets`, `heads` and `weights`, with each tie listed at both of its ends.
"""

import numba
import numpy as np

Adjacency = tuple[np.ndarray, np.ndarray, np.ndarray]


@numba.njit(cache=True, nogil=True)
def move_vertices(
    graph: Adjacency,
    strengths: np.ndarray,
    totals: np.ndarray,
    penalty: float,
    queue: np.ndarray,
    groups: np.ndarray,
    parents: np.ndarray,
    refining: bool,
) -> None:
    """Move each queued vertex to the neighbouring group that raises modularity most (Traag and others 2019).

    `strengths` has a column for each mode, and `totals` their sums by group. The neighbours of a vertex that
    moves are queued again. When `refining`, only a vertex that is still alone moves, within its parent group.
    """
    offsets, heads, weights = graph
    size = len(queue)
    waiting, links, touched = np.ones(size, np.bool_), np.zeros(size), np.empty(size + 1, np.int32)
    front, length = 0, size
    while length:
        vertex = queue[front]
        front, length = (front + 1 if front + 1 < size else 0), length - 1
        if not waiting[vertex]:
            continue
        waiting[vertex], own, found = False, groups[vertex], 0
        for entry in range(np.uint64(offsets[vertex]), np.uint64(offsets[vertex + 1])):
            other = heads[entry]
            if not refining or parents[other] == parents[vertex]:
                group = np.uint32(groups[other])
                touched[found] = group
                found += links[group] == 0
                links[group] += weights[entry]
        first, second = strengths[vertex, 0], strengths[vertex, 1]
        totals[own, 0] -= first
        totals[own, 1] -= second
        best, best_gain = (
            own,
            links[own] - penalty * (first * totals[own, 1] + second * totals[own, 0]) + 1e-9,
        )
        for place in range(found):
            candidate = touched[place]
            gain = links[candidate] - penalty * (first * totals[candidate, 1] + second * totals[candidate, 0])
            links[candidate] = 0
            if gain > best_gain:
                best, best_gain = candidate, gain
        totals[best, 0] += first
        totals[best, 1] += second
        groups[vertex] = best
        if best != own and refining:
            waiting[best] = False
        elif best != own:
            for entry in range(np.uint64(offsets[vertex]), np.uint64(offsets[vertex + 1])):
                other = heads[entry]
                if not waiting[other] and groups[other] != best:
                    waiting[other], queue[(front + length) % size] = True, other
                    length += 1


@numba.njit(cache=True, nogil=True)
def contract(graph: Adjacency, groups: np.ndarray, order: np.ndarray, contracted: Adjacency) -> None:
    """Fill in the graph whose vertices are the groups, without loops. `order` sorts the vertices by group."""
    (offsets, heads, weights), (new_offsets, new_heads, new_weights) = graph, contracted
    places, filled = np.zeros(len(new_offsets), np.int64), 0
    for vertex in order:
        own = groups[vertex]
        for entry in range(np.uint64(offsets[vertex]), np.uint64(offsets[vertex + 1])):
            other = groups[heads[entry]]
            if other == own:
                continue
            if places[other] <= new_offsets[own]:  # Places count from 1, so this one is an earlier group's.
                new_heads[filled], new_weights[filled] = other, 0
                places[other] = filled = filled + 1
            new_weights[places[other] - 1] += weights[entry]
        new_offsets[own + 1] = filled


@numba.njit(cache=True, nogil=True)
def spread(
    members: np.ndarray,
    offsets: np.ndarray,
    moments: np.ndarray,
    directed: bool,
    relays: bool,
    arrivals: np.ndarray,
    via: np.ndarray,
    steps: np.ndarray,
) -> None:
    """Find earliest arrivals in one pass over the rows (Wu and others 2014). Equal times share a moment.

    `arrivals` starts as -1 for the origins and as the largest number for the rest. With `relays`, any member
    can pass on, and otherwise only the first. If `directed`, it passes only to the members after it.
    """
    for row in range(len(moments)):
        first, stop, now = offsets[row], offsets[row + 1], moments[row]
        for place in range(first, stop if relays else first + 1):
            carrier = members[place]
            if arrivals[carrier] < now:
                for later in range(place if directed else first, stop):
                    other = members[later]
                    if arrivals[other] > now:
                        arrivals[other], via[other], steps[other] = now, carrier, steps[carrier] + 1
                break
