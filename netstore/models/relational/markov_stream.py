"""The compiled sampler of the Markov model.

Each urn is a digital search tree: a vertex's number spells the way to its node, and a node holds the totals
below it, so both adding and drawing take logarithmic time. Urn 0 is the shared one, and urns `1 + 2i` and
`2 + 2i` hold the vertices that came after and before vertex `i`. Rings keep their latest entries.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numba import njit

from netstore.models.relational.markov import Markov
from netstore.models.relational.markov_evidence import MEMBER_WINDOWS, PARTNER_WINDOWS
from netstore.models.relational.sized import SizedStream
from netstore.networks import Interactions

#: A node's columns. Node 0 is empty, and stands for no child.
VERTEX, COUNT, TOTAL, DISTINCT, CHILD = range(5)
#: An urn's columns.
ROOT, ENTRIES, RING = range(3)
#: The counters.
NODES, VERTICES = range(2)

_CHUNK = 1 << 15


class MarkovStream(SizedStream):
    """Markov arrivals, whose state grows with the vertices and the distinct ties."""

    def __init__(self, model: Markov, rng: np.random.Generator, past: Interactions | None) -> None:
        super().__init__(model, rng, past)
        self.change(model)
        self._counters = np.array([1, self.vertex_count])
        self._nodes = np.zeros((1, CHILD + 2), np.int64)
        self._urns = np.zeros((1, RING + PARTNER_WINDOWS[-1]), np.int64)
        self._latest = np.zeros(MEMBER_WINDOWS[-1], np.int64)
        if past:
            self._run(past.members.copy(), past.offsets.copy(), past.weights.copy(), draw=False)

    def change(self, model: Any) -> None:
        self._resize(model)
        self._rule = tuple(map(float, model.rule.values()))

    def _members(self, offsets: np.ndarray) -> np.ndarray:
        members = np.empty(offsets[-1], np.int32)
        self._run(members, offsets, np.ones(len(offsets) - 1, np.int64), draw=True)
        return members

    def _run(self, members: np.ndarray, offsets: np.ndarray, weights: np.ndarray, draw: bool) -> None:
        for first in range(0, len(weights), _CHUNK):
            part = offsets[first : first + _CHUNK + 1]
            room = part[-1] - part[0]
            self._nodes = _with_room(self._nodes, self._counters[NODES] + 3 * room)
            self._urns = _with_room(self._urns, 1 + 2 * (self._counters[VERTICES] + room))
            state = self._nodes, self._urns, self._latest, self._counters
            _run(members, part, weights[first:], *state, self._rule, self.directed, draw, self._rng)
        self.vertex_count = int(self._counters[VERTICES])


def _with_room(table: np.ndarray, rows: int) -> np.ndarray:
    if rows <= len(table):
        return table
    larger = np.zeros((rows * 3 // 2, table.shape[1]), table.dtype)
    larger[: len(table)] = table
    return larger


@njit(cache=True, nogil=True)
def _add(nodes: np.ndarray, urn: np.ndarray, counters: np.ndarray, vertex: int, weight: int) -> None:
    node, parent, bits, side = urn[ROOT], 0, vertex, 0
    while node and nodes[node, VERTEX] != vertex:
        parent, side, bits = node, bits & 1, bits >> 1
        node = nodes[node, CHILD + side]
    new = node == 0
    if new:
        node = counters[NODES]
        counters[NODES] += 1
        nodes[node, VERTEX] = vertex
        if parent:
            nodes[parent, CHILD + side] = node
        else:
            urn[ROOT] = node
    nodes[node, COUNT] += weight
    above, bits = urn[ROOT], vertex
    while True:
        nodes[above, TOTAL] += weight
        nodes[above, DISTINCT] += new
        if above == node:
            return
        above, bits = nodes[above, CHILD + (bits & 1)], bits >> 1


@njit(cache=True, nogil=True)
def _find(nodes: np.ndarray, node: int, point: float, discount: float) -> int:
    """The vertex at a point along the weights `count - discount` of a tree."""
    while True:
        point -= nodes[node, COUNT] - discount
        left, right = nodes[node, CHILD], nodes[node, CHILD + 1]
        if point < 0 or not left + right:
            return nodes[node, VERTEX]
        weight = nodes[left, TOTAL] - discount * nodes[left, DISTINCT]
        node, point = (left, point) if point < weight or not right else (right, point - weight)


@njit(cache=True, nogil=True)
def _recent(ring: np.ndarray, entries: int, windows: tuple[int, ...], rng: np.random.Generator) -> int:
    window = min(windows[int(rng.random() * len(windows))], entries)
    return ring[(entries - 1 - int(rng.random() * window)) % len(ring)]


@njit(cache=True, nogil=True)
def _run(
    members: np.ndarray,
    offsets: np.ndarray,
    weights: np.ndarray,
    nodes: np.ndarray,
    urns: np.ndarray,
    latest: np.ndarray,
    counters: np.ndarray,
    rule: tuple[float, ...],
    directed: bool,
    draw: bool,
    rng: np.random.Generator,
) -> None:
    """Enter some rows in the urns, having first drawn their members if they are not given."""
    alpha, theta, concentration, discount, reciprocity, recency, reply, burst, presence = rule
    shared = urns[0]
    for row in range(len(offsets) - 1):
        start, stop = offsets[row], offsets[row + 1]
        for place in range(start, stop):
            vertex = -1 if draw else members[place]
            if vertex < 0 and place > start:
                after, before = urns[1 + 2 * members[place - 1]], urns[2 + 2 * members[place - 1]]
                if after[ENTRIES] and rng.random() < recency:
                    vertex = _recent(after[RING:], after[ENTRIES], PARTNER_WINDOWS, rng)
                elif before[ENTRIES] and rng.random() < reply:
                    vertex = _recent(before[RING:], before[ENTRIES], PARTNER_WINDOWS, rng)
                else:
                    sent, returned = nodes[after[ROOT], TOTAL], reciprocity * nodes[before[ROOT], TOTAL]
                    point = rng.random() * (returned + sent + concentration) - returned
                    if point < 0:
                        vertex = _find(nodes, before[ROOT], -point / reciprocity, 0.0)
                    elif point < sent - discount * nodes[after[ROOT], DISTINCT]:
                        vertex = _find(nodes, after[ROOT], point, discount)
            if vertex < 0 and shared[ENTRIES] and rng.random() < (presence if place > start else burst):
                vertex = _recent(latest, shared[ENTRIES], MEMBER_WINDOWS, rng)
            if vertex < 0:
                total = nodes[shared[ROOT], TOTAL]
                point = rng.random() * (theta + total)
                if point < total - alpha * nodes[shared[ROOT], DISTINCT]:
                    vertex = _find(nodes, shared[ROOT], point, alpha)
                else:
                    vertex = counters[VERTICES]
                    counters[VERTICES] += 1
            members[place] = vertex
            _add(nodes, shared, counters, vertex, weights[row])
        for place in range(start, stop):
            latest[shared[ENTRIES] % len(latest)] = members[place]
            shared[ENTRIES] += 1
            for back in range(2 if place > start else 0):
                owner, vertex = members[place - 1 + back], members[place - back]
                urn = urns[1 + 2 * owner + (back if directed else 0)]
                urn[RING + urn[ENTRIES] % PARTNER_WINDOWS[-1]] = vertex
                urn[ENTRIES] += 1
                _add(nodes, urn, counters, vertex, weights[row])
