"""The base of streams that move in whole steps."""

import math
from abc import abstractmethod

import numpy as np

from netstore.models.streams import TieStream
from netstore.networks import Graph, TieChanges
from netstore.numerics.ragged import key_pairs, pair_keys
from netstore.stats.transitions import flipped

NO_CHANGES = TieChanges(np.empty(0), np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0, bool))


class StepStream(TieStream):
    """A chain that steps at times 1, 2, 3 and so on. A subclass gives `steps`.

    The sorted list of ties is updated only when it is asked for, or the pending changes outnumber it. So a
    step costs in proportion to its changes. A model that adds vertices raises `vertex_count`.

    Args:
        initial: The graph at time 0.

    Examples:
        >>> from netstore import Vertices
        >>> class Emptying(StepStream):
        ...     def steps(self, most, limit):
        ...         return self.moved_to(self.keys[1:])
        >>> Emptying(Graph(Vertices.numbered(3), [0, 1], [1, 2])).advance(5, limit=100).time.tolist()
        [1.0, 2.0]
    """

    continuous = False

    def __init__(self, initial: Graph) -> None:
        self.now = 0.0
        self.directed = initial.directed
        self.vertices = initial.vertices
        self.vertex_count = initial.size
        self._keys = initial.keys
        self._pending: list[np.ndarray] = []
        self._backlog = 0

    @abstractmethod
    def steps(self, most: int, limit: int) -> tuple[int, TieChanges]:
        """Take from 1 to `most` steps after `now`, stopping at about `limit` changes.

        Returns the number taken and their changes. The steps must not depend on `most` or `limit`.
        """

    def moved_to(self, keys: np.ndarray) -> tuple[int, TieChanges]:
        """One step from the present state to the graph with these distinct pair keys."""
        changed = np.setxor1d(self.keys, keys, assume_unique=True)
        formed = np.isin(changed, keys, assume_unique=True)
        return 1, TieChanges(np.full(len(changed), math.floor(self.now) + 1.0), *key_pairs(changed), formed)

    @property
    def keys(self) -> np.ndarray:
        """The live ties as sorted pair keys."""
        self._apply_pending()
        return self._keys

    def _apply_pending(self) -> None:
        if self._pending:
            self._keys = flipped(np.concatenate([self._keys, *self._pending]))
            self._pending, self._backlog = [], 0

    def advance(self, until: float, limit: int) -> TieChanges:
        blocks, latest = [NO_CHANGES], max(self.now, until)
        self.now = float(math.floor(self.now))
        while self.now + 1 <= until:
            taken, changes = self.steps(int(min(until - self.now, 2**62)), limit)
            self.now += taken
            blocks.append(changes)
            self._pending.append(pair_keys(changes.source, changes.target, self.directed))
            self._backlog += len(changes.time) + 1
            if self._backlog > len(self._keys):
                self._apply_pending()
            limit -= len(changes.time)
            if limit <= 0 and self.now + 1 <= until:
                return TieChanges.joined(blocks)
        self.now = float(latest)
        return TieChanges.joined(blocks)

    def graph(self) -> Graph:
        grew = self.vertex_count > len(self.vertices)
        vertices = self.vertices.grown(self.vertex_count) if grew else self.vertices
        return Graph.from_keys(vertices, self.keys, directed=self.directed)
