"""The compiled sampler of the predictive rule in `rule.py`.

Each urn is a digital search tree: a vertex's number spells the way to its node, and a node holds the totals
below it, so both adding and drawing take logarithmic time. Urn 0 is the shared one, and urns `1 + 2i` and
`2 + 2i` hold the vertices that came after and before vertex `i`. Ring buffers keep their latest entries. The
urns of contexts are found through one more such tree, by a hash of the context.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from netstore.core.compiling import kernel
from netstore.models.relational.relative import LabelSampler
from netstore.models.relational.samplers import makes_loop
from netstore.models.relational.sequential.rule import MEMBER_WINDOWS, PARTNER_WINDOWS
from netstore.models.sizes import SizedStream
from netstore.models.streams import Block
from netstore.networks import Interactions
from netstore.numerics.ragged import with_room
from netstore.stats.labels import label_column

#: A node's columns. Node 0 is empty, and stands for no child.
VERTEX, COUNT, TOTAL, DISTINCT, CHILD = range(5)
#: An urn's columns.
ROOT, ENTRIES, RING = range(3)
#: The counters. The last is the root of the tree of contexts.
NODES, VERTICES, CONTEXTS = range(3)
#: A level's columns, which are those of its context and then its two parameters.
LAGS, FIRST, LAST, WHOLE_ROW, CONCENTRATION, DISCOUNT = range(6)

_CHUNK = 1 << 15


class RuleStream(SizedStream):
    """Arrivals by a model's rule. The state grows with the vertices, ties and contexts, not the events."""

    def __init__(self, model: Any, rng: np.random.Generator, past: Interactions | None) -> None:
        super().__init__(model, rng, past)
        self.change(model)
        self._counters = np.array([1, self.vertex_count, 0])
        self._nodes = np.zeros((1, CHILD + 2), np.int64)
        self._urns = np.zeros((1, RING + PARTNER_WINDOWS[-1]), np.int64)
        self._latest = np.zeros(MEMBER_WINDOWS[-1], np.int64)
        if past:
            self._run(past.members.copy(), past.offsets.copy(), past.weights.copy(), self._labels_of(past))

    def change(self, model: Any) -> None:
        self._resize(model)
        *numbers, levels = model.rule
        self._model, self._rule = model, tuple(map(float, numbers))
        self._levels = np.array([(*context, *rest) for context, *rest in levels], float).reshape(
            -1, DISCOUNT + 1
        )

    def _labels_of(self, past: Interactions) -> np.ndarray:
        return np.zeros(past.rows, np.int64)

    def _members(self, offsets: np.ndarray, labels: np.ndarray | None = None) -> np.ndarray:
        members, ones = np.full(offsets[-1], -1, np.int32), np.ones(len(offsets) - 1, np.int64)
        self._run(members, offsets, ones, 0 * ones if labels is None else labels, self._lookback(offsets))
        return members

    def _run(
        self,
        members: np.ndarray,
        offsets: np.ndarray,
        weights: np.ndarray,
        labels: np.ndarray,
        lookback: np.ndarray | None = None,
    ) -> None:
        # An empty array stands for None here, so that this long loop is compiled only once.
        lookback = np.zeros(0, np.int64) if lookback is None else lookback
        for first in range(0, len(weights), _CHUNK):
            part = offsets[first : first + _CHUNK + 1]
            room = part[-1] - part[0]
            self._nodes = with_room(self._nodes, self._counters[NODES] + (3 + 2 * len(self._levels)) * room)
            self._urns = with_room(self._urns, 1 + 2 * (self._counters[VERTICES] + room))
            rows = members, part, weights[first:], labels[first:], lookback
            state = self._nodes, self._urns, self._latest, self._counters
            _run(*rows, *state, self._rule, self._levels, self.directed, self._rng)
        self.vertex_count = int(self._counters[VERTICES])


class LabelledRuleStream(RuleStream):
    """Arrivals that each draw a label first."""

    def __init__(self, model: Any, rng: np.random.Generator, past: Interactions | None) -> None:
        label_rng, member_rng = rng.spawn(2)
        self._sampler, self._numbers = LabelSampler(model.attribute, label_rng, past), {}  # type: ignore[var-annotated]
        super().__init__(model, member_rng, past)

    def _numbered(self, labels: Any) -> np.ndarray:
        return np.array([self._numbers.setdefault(label, len(self._numbers)) for label in labels], np.int64)

    def _labels_of(self, past: Interactions) -> np.ndarray:
        return self._numbered(label_column(past, self._model.attribute))

    def draw(self, interactions: int) -> Block:
        labels = self._sampler.draw(self._model.labels, interactions)
        offsets = self._sizes.offsets(interactions, self._size_rng)
        return Block(self._members(offsets, self._numbered(labels)), offsets, labels.to_frame())


@kernel
def _node(nodes: np.ndarray, root: np.ndarray, counters: np.ndarray, key: int) -> int:
    """The node with this key in the tree whose root is `root[0]`. It is added if there is none."""
    node, parent, bits, side = root[0], 0, key, 0
    while node and nodes[node, VERTEX] != key:
        parent, side, bits = node, bits & 1, bits >> 1
        node = nodes[node, CHILD + side]
    if node == 0:
        node = counters[NODES]
        counters[NODES] += 1
        nodes[node, VERTEX] = key
        if parent:
            nodes[parent, CHILD + side] = node
        else:
            root[0] = node
    return node


@kernel
def _add(nodes: np.ndarray, urn: np.ndarray, counters: np.ndarray, vertex: int, weight: int) -> None:
    """Put copies of a vertex in an urn."""
    node = _node(nodes, urn, counters, vertex)
    new = nodes[node, COUNT] == 0
    nodes[node, COUNT] += weight
    above, bits = urn[ROOT], vertex
    while True:
        nodes[above, TOTAL] += weight
        nodes[above, DISTINCT] += new
        if above == node:
            return
        above, bits = nodes[above, CHILD + (bits & 1)], bits >> 1


@kernel
def _find(nodes: np.ndarray, node: int, point: float, discount: float) -> int:
    """The vertex at a point along the weights `count - discount` of a tree."""
    while True:
        point -= nodes[node, COUNT] - discount
        left, right = nodes[node, CHILD], nodes[node, CHILD + 1]
        if point < 0 or not left + right:
            return nodes[node, VERTEX]
        weight = nodes[left, TOTAL] - discount * nodes[left, DISTINCT]
        node, point = (left, point) if point < weight or not right else (right, point - weight)


@kernel
def _recent(ring: np.ndarray, entries: int, windows: tuple[int, ...], rng: np.random.Generator) -> int:
    window = min(windows[int(rng.random() * len(windows))], entries)
    return ring[(entries - 1 - int(rng.random() * window)) % len(ring)]


@kernel
def _context_node(
    nodes: np.ndarray, counters: np.ndarray, level: np.ndarray, row: np.ndarray, position: int, label: int
) -> int:
    """The node of the context at this position of a row. Its `COUNT` column holds the root of its urn."""
    lags = int(level[LAGS])
    key = lags * 2**31 + min(position, max(lags, 1))
    if level[WHOLE_ROW]:
        key = _mixed(_mixed(key, len(row)), label)
    for earlier in range(max(position - lags, 0), position):
        key = _mixed(key, row[earlier])
    return _node(nodes, counters[CONTEXTS:], counters, _mixed(key, 0))


@kernel
def _mixed(key: int, value: int) -> int:
    """One step of a multiplicative hash."""
    product = (key ^ value) * 0x2545F4914F6CDD1D + 1
    return (product ^ (product >> 29)) & (2**63 - 1)


@kernel
def _from_urn(nodes: np.ndarray, root: int, concentration: float, discount: float, u: float) -> int:
    """The vertex that a uniform number picks from an urn, or -1 if it passes on to the next step."""
    point = u * (concentration + nodes[root, TOTAL])
    inside = point < nodes[root, TOTAL] - discount * nodes[root, DISTINCT]
    return _find(nodes, root, point, discount) if inside else -1


@kernel
def _partner(nodes: np.ndarray, urns: np.ndarray, vertex: int, rule: tuple, rng: np.random.Generator) -> int:
    """Step 3 of the rule: a partner of the member before, or -1."""
    concentration, discount, reciprocity, recency, reply = rule[2:7]
    after, before = urns[1 + 2 * vertex], urns[2 + 2 * vertex]
    if after[ENTRIES] and rng.random() < recency:
        return _recent(after[RING:], after[ENTRIES], PARTNER_WINDOWS, rng)
    if before[ENTRIES] and rng.random() < reply:
        return _recent(before[RING:], before[ENTRIES], PARTNER_WINDOWS, rng)
    sent, returned = nodes[after[ROOT], TOTAL], reciprocity * nodes[before[ROOT], TOTAL]
    point = rng.random() * (returned + sent + concentration) - returned
    if point < 0:
        return _find(nodes, before[ROOT], -point / reciprocity, 0.0)
    inside = point < sent - discount * nodes[after[ROOT], DISTINCT]
    return _find(nodes, after[ROOT], point, discount) if inside else -1


@kernel
def _run(
    members: np.ndarray,
    offsets: np.ndarray,
    weights: np.ndarray,
    labels: np.ndarray,
    lookback: np.ndarray,
    nodes: np.ndarray,
    urns: np.ndarray,
    latest: np.ndarray,
    counters: np.ndarray,
    rule: tuple,
    levels: np.ndarray,
    directed: bool,
    rng: np.random.Generator,
) -> None:
    """Enter some rows in the urns, having first drawn each member that is -1."""
    alpha, theta, concentration, _, _, _, _, burst, presence, return_previous, return_first = rule
    shared, uses_hops = urns[0], concentration < np.inf
    for number in range(len(offsets) - 1):
        start, weight, label = offsets[number], weights[number], labels[number]
        row = members[start : offsets[number + 1]]
        for position in range(len(row)):
            tries = 0
            while row[position] < 0:
                vertex = -1
                for index in range(len(levels) - 1, -1, -1):
                    level = levels[index]
                    if vertex < 0 and level[FIRST] <= position <= level[LAST]:
                        root = nodes[_context_node(nodes, counters, level, row, position, label), COUNT]
                        vertex = _from_urn(nodes, root, level[CONCENTRATION], level[DISCOUNT], rng.random())
                if vertex < 0 and return_first and position >= 3 and rng.random() < return_first:
                    vertex = row[0]
                if vertex < 0 and return_previous and position >= 2 and rng.random() < return_previous:
                    vertex = row[position - 2]
                if vertex < 0 and uses_hops and position:
                    vertex = _partner(nodes, urns, row[position - 1], rule, rng)
                if vertex < 0 and shared[ENTRIES] and rng.random() < (presence if position else burst):
                    vertex = _recent(latest, shared[ENTRIES], MEMBER_WINDOWS, rng)
                if vertex < 0:
                    vertex = _from_urn(nodes, shared[ROOT], theta, alpha, rng.random())
                if vertex < 0:
                    vertex = counters[VERTICES]
                    counters[VERTICES] += 1
                if not (len(lookback) and makes_loop(members, start + position, vertex, lookback, tries)):
                    row[position] = vertex
                tries += 1
            _add(nodes, shared, counters, row[position], weight)
        for position in range(len(row)):
            latest[shared[ENTRIES] % len(latest)] = row[position]
            shared[ENTRIES] += 1
            for back in range(2 if uses_hops and position else 0):
                owner, vertex = row[position - 1 + back], row[position - back]
                urn = urns[1 + 2 * owner + (back if directed else 0)]
                urn[RING + urn[ENTRIES] % PARTNER_WINDOWS[-1]] = vertex
                urn[ENTRIES] += 1
                _add(nodes, urn, counters, vertex, weight)
            for level in levels:
                if level[FIRST] <= position <= level[LAST]:
                    urn = nodes[_context_node(nodes, counters, level, row, position, label), COUNT:]
                    _add(nodes, urn, counters, row[position], weight)
