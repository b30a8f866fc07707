"""A graph that changes one tie at a time and keeps its statistics: the Markov chain of an ERGM."""

from __future__ import annotations

import numpy as np

from netstore.models.exponential import kernel
from netstore.models.exponential.design import COVARIATE, INTO, OUT, SINGLE, TIED, Design
from netstore.networks import columns

_NONE = np.empty(0, np.int64)


class Runaway(Exception):
    """The chain passed its limit of ties."""


class Chain:
    """Memory is linear in the vertices and ties, and a step costs about the degrees of its two ends.

    A step makes one of four Metropolis-Hastings moves: add a uniform pair or drop a uniform tie; toggle the
    reverse of a tie; toggle the pair that closes a two-path; toggle a pair that a covariate lists. The last
    three reach the few pairs that matter in a large sparse graph. The chain starts at the ties `locked`,
    which stay, and `start`. If `within` is given, only those pairs are ever toggled.
    """

    def __init__(
        self, design: Design, start: np.ndarray, locked: np.ndarray = _NONE, within: np.ndarray | None = None
    ) -> None:
        self.design, n = design, design.size
        self._within = within
        listed = np.concatenate([_NONE, *(pairs.keys for pairs in design.lists)])
        self._pairs = np.array(listed if within is None else within)
        shares = [1, 1, 0.5 * design.reciprocal, 2 * design.triadic, len(listed) > 0]
        self._moves = np.cumsum(shares)[:4] / sum(shares) * (within is None)
        offsets = columns.offsets_of(np.array([len(pairs.keys) for pairs in design.lists], np.int64))
        firsts = np.arange(n + 1) << 32
        starts = [
            at + np.searchsorted(pairs.keys, firsts) for pairs, at in zip(design.lists, offsets, strict=False)
        ]
        self._model = (
            design.table.reshape(-1, len(design.labels)),
            design.table.shape[1],
            n * design.directed,
            design.triadic,
            bool(design.table[[OUT, INTO]].any() or design.table[SINGLE, TIED].any()),
            np.array(design.factors, np.int32).reshape(len(design.factors), n),
            np.array([values for values, _ in design.gaps], float).reshape(len(design.gaps), n),
            np.array([power for _, power in design.gaps], float),
            np.array(starts, np.int64).reshape(len(starts), n + 1),
            listed.astype(np.int32),
            np.concatenate([np.empty(0), *(pairs.values for pairs in design.lists)]),
        )
        room = len(start) + len(locked) + n + 16
        self._counters = np.zeros(7, np.int64)
        # A row lists a vertex's neighbours. A directed graph has n rows of targets, then n of sources.
        self._rows = np.zeros((max(n, 1) * (1 + design.directed), 3), np.int32)
        self._pool = np.zeros((8 * room, 2), np.int32)
        self._ties = np.zeros((2 * room, 3), np.int32)
        #: The statistics of the present graph.
        self.totals = design.constants.copy()
        most = 2 * n + 2 * COVARIATE + 4 + len(design.labels)
        self._scratch = (
            np.zeros((n, 2), np.int64),
            np.zeros(most, np.int32),
            np.zeros(most, np.int64),
            np.zeros(most),
        )
        first = np.append(locked, start)
        self._advance(kernel.TOGGLE, len(first), len(first) + 1, first)
        self._counters[kernel.LOCKED] = len(locked)

    @property
    def ties(self) -> int:
        """The present number of ties."""
        return int(self._counters[kernel.TIES])

    @property
    def two_paths(self) -> float:
        """The sum of the squared degrees."""
        return float(np.square(self._rows[:, kernel.DEGREE], dtype=float).sum())

    @property
    def sweep(self) -> int:
        """A number of steps in which most of the graph gets a chance to change."""
        return max(256, self.ties + self.design.size if self._within is None else len(self._within))

    @property
    def proposals(self) -> tuple[int, int]:
        """How many toggles have been weighed, and how many of them accepted."""
        return int(self._counters[kernel.PROPOSED]), int(self._counters[kernel.ACCEPTED])

    def keys(self) -> np.ndarray:
        """The present ties."""
        source, target, _ = self._ties[: self.ties].T
        return np.sort(columns.pair_keys(source, target, self.design.directed))

    def toggle(self, keys: np.ndarray) -> np.ndarray:
        """Toggle these pairs in turn, and give the statistics after each."""
        return self._advance(kernel.TOGGLE, len(keys), 1, keys)

    def changes(self, keys: np.ndarray) -> np.ndarray:
        """For each pair, the statistics with its tie less those without it."""
        totals = self.totals.copy()
        changes = self._advance(kernel.PROBE, len(keys), 1, keys)
        self.totals = totals
        return changes

    def sample(
        self,
        coefficients: np.ndarray,
        draws: int,
        interval: int,
        rng: np.random.Generator,
        limit: int = 2**29,
    ) -> np.ndarray:
        """Run the chain, and give its statistics after every `interval` steps."""
        self._counters[kernel.RANDOM] = rng.integers(2**62)
        weights = self._model[0] @ coefficients
        return self._advance(kernel.SAMPLE, draws * interval, interval, self._pairs, weights, limit)

    def _advance(
        self,
        mode: int,
        steps: int,
        interval: int,
        pairs: np.ndarray,
        weights: np.ndarray | None = None,
        limit: int = 2**29,
    ) -> np.ndarray:
        out, done = np.empty((steps // interval, len(self.totals))), 0
        task = (
            np.require(pairs, np.int64, "CW"),
            self._moves,
            out,
            np.empty(0) if weights is None else weights,
        )
        while done < steps:
            if self.ties >= limit:
                raise Runaway
            if self.ties == len(self._ties):
                self._ties = np.vstack([self._ties, self._ties])
            if self._counters[kernel.POOL_USED] + 4 * self.design.size + 16 >= len(self._pool):
                self._pool = np.vstack([self._pool, self._pool])
            state = self._counters, self._rows, self._pool, self._ties, self.totals
            # A few million steps at a time, so that an interrupt is heard.
            until, most = min(steps, done + 2**22), min(limit, len(self._ties))
            done = kernel.advance(
                mode, done, until, int(interval), most, *task, *self._model, *state, *self._scratch
            )
        return out
