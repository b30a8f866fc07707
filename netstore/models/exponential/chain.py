"""A graph that changes one tie at a time and keeps its statistics: the Markov chain of an ERGM."""

import numpy as np

from netstore.core.threads import raise_if_interrupted
from netstore.models.exponential import kernel
from netstore.models.terms.design import INTO, OUT, SINGLE, TIED, Design
from netstore.networks.pairs import joined
from netstore.numerics import ragged

_NONE = np.empty(0, np.int64)
_NO_LIMIT = 2**29

#: The most steps in one call of the kernel, so that Ctrl-C can interrupt it.
_STRETCH = 2**16


class TooManyTies(Exception):
    """The chain reached its limit of ties."""


def _flattened(design: Design, listed: np.ndarray) -> kernel.Terms:
    """A design as the plain arrays that the compiled loop takes."""
    n, lists = design.size, design.lists
    offsets = ragged.offsets_of(np.array([len(pairs.keys) for pairs in lists], np.int64))
    starts = [offsets[k] + pairs.keys.searchsorted(np.arange(n + 1) << 32) for k, pairs in enumerate(lists)]
    modes = np.empty(0, np.uint8) if design.possible.modes is None else design.possible.modes.copy()
    return kernel.Terms(
        table=design.table.reshape(-1, len(design.labels)),
        width=design.table.shape[1],
        triadic=design.triadic,
        pairwise=design.pairwise,
        degrees=bool(design.table[[OUT, INTO]].any() or design.table[SINGLE, TIED].any()),
        reciprocal=design.reciprocal,
        factors=np.array(design.factors, np.int32).reshape(len(design.factors), n),
        gaps=np.array([values for values, _ in design.gaps], float).reshape(len(design.gaps), n),
        powers=np.array([power for _, power in design.gaps], float),
        list_starts=np.array(starts, np.int64).reshape(len(lists), n + 1),
        list_targets=listed.astype(np.int32),
        list_values=np.concatenate([np.empty(0), *(pairs.values for pairs in lists)]),
        modes=modes,
        first_mode=np.flatnonzero(modes == 0),
        second_mode=np.flatnonzero(modes == 1),
        both_ways=design.directed and design.possible.sender is None,
    )


def _moves(design: Design) -> np.ndarray:
    """The cycle of proposals. Each leaves the distribution unchanged, so they can take turns."""
    moves = np.full(kernel.CYCLE_LENGTH, kernel.ANY_PAIR)
    moves[1::2] = kernel.TWO_PATH if design.triadic else kernel.ANY_PAIR
    moves[3] = kernel.REVERSE if design.reciprocal else moves[3]
    moves[[2, 7]] = kernel.LISTED if design.lists else moves[[2, 7]]
    return moves


class Chain:
    """A Metropolis-Hastings chain on graphs. A step costs about the degrees of its two ends.

    A step makes one of four Metropolis-Hastings moves: toggle a uniform pair or drop a uniform tie; toggle
    the reverse of a tie; toggle the pair that closes a two-path; toggle a pair that a covariate lists. The
    last three reach the few pairs that matter in a large sparse graph. The chain starts at the ties `locked`,
    which stay, and `start`. If `within` is given, only those pairs are ever toggled.
    """

    def __init__(
        self, design: Design, start: np.ndarray, locked: np.ndarray = _NONE, within: np.ndarray | None = None
    ) -> None:
        self.design, n = design, design.size
        listed = joined(pairs.keys for pairs in design.lists)
        self._terms, self._confined = _flattened(design, listed), within is not None
        self._pairs = listed if within is None else within.copy()
        self._moves = np.full(kernel.CYCLE_LENGTH, kernel.LISTED) if self._confined else _moves(design)
        first = np.append(locked, start)
        room = len(first) + n + 16
        self._counts = np.zeros(1, kernel.COUNTS)
        self._state = kernel.State(
            counts=self._counts,
            shift=n * design.directed,
            rows=np.zeros(n * (1 + design.directed), kernel.ROW),
            pool=np.zeros(8 * room, kernel.LINK),
            ties=np.zeros(2 * room, kernel.TIE),
            totals=design.constants.copy(),
            marks=np.zeros(n, kernel.MARK),
            touched=np.zeros(2 * n + 2, np.uint32),
            events=np.zeros(4 * n + 8 + len(design.labels) + len(design.factors), kernel.EVENT),
        )
        self._advance(kernel.TOGGLE, len(first), len(first) + 1, first)
        self._counts["locked"] = len(locked)

    @property
    def totals(self) -> np.ndarray:
        """The statistics of the present graph."""
        return self._state.totals.copy()

    @property
    def ties(self) -> int:
        """The present number of ties."""
        return int(self._counts["ties"][0])

    @property
    def two_paths(self) -> float:
        """The sum of the squared degrees."""
        return float(np.square(self._state.rows["degree"], dtype=float).sum())

    @property
    def sweep(self) -> int:
        """A number of steps in which most of the graph can change."""
        return max(256, len(self._pairs) if self._confined else self.ties + self.design.size)

    @property
    def proposals(self) -> int:
        """The number of proposals so far. A step whose move finds no pair makes none."""
        return int(self._counts["proposed"][0])

    def keys(self) -> np.ndarray:
        """The present ties."""
        ties = self._state.ties[: self.ties]
        return np.sort(ragged.pair_keys(ties["source"], ties["target"], self.design.directed))

    def toggle(self, keys: np.ndarray) -> np.ndarray:
        """Toggle these pairs in turn, and give the statistics after each."""
        return self._advance(kernel.TOGGLE, len(keys), 1, keys)

    def changes(self, keys: np.ndarray) -> np.ndarray:
        """For each pair, the statistics with its tie less those without it."""
        totals = self.totals
        changes = self._advance(kernel.PROBE, len(keys), 1, keys)
        self._state.totals[:] = totals
        return changes

    def sample(
        self,
        coefficients: np.ndarray,
        draws: int,
        interval: int,
        rng: np.random.Generator,
        limit: int = _NO_LIMIT,
    ) -> np.ndarray:
        """Run the chain, and give its statistics after every `interval` steps."""
        self._counts["random"] = rng.integers(2**62)
        weights = self._terms.table @ coefficients
        return self._advance(kernel.SAMPLE, draws * interval, interval, self._pairs, weights, limit)

    def _advance(
        self,
        mode: int,
        steps: int,
        interval: int,
        pairs: np.ndarray,
        weights: np.ndarray | None = None,
        limit: int = _NO_LIMIT,
    ) -> np.ndarray:
        """Call the compiled loop until it has taken these steps, enlarging its arrays as they fill."""
        out, done = np.empty((steps // interval, len(self.design.labels))), 0
        pairs = np.require(pairs, np.int64, ["C", "W"])
        task = pairs, self._moves, np.empty(0) if weights is None else weights, out
        while done < steps:
            raise_if_interrupted()
            if self.ties >= limit:
                raise TooManyTies
            if self.ties == len(self._state.ties):
                self._state = self._state._replace(ties=np.tile(self._state.ties, 2))
            if self._counts["pooled"][0] + 4 * self.design.size + 16 >= len(self._state.pool):
                self._state = self._state._replace(pool=np.tile(self._state.pool, 2))
            until, most = min(steps, done + _STRETCH), min(limit, len(self._state.ties))
            done = kernel.advance(self._terms, self._state, mode, done, until, int(interval), most, *task)
        return out
