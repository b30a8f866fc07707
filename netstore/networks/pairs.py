"""Which pairs of vertices can be ties, and samplers of independent pairs.

A sampler takes time linear in the vertices and the ties, and gives sorted `ragged.pair_keys`.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from netstore.core.errors import InputError
from netstore.networks.vertices import MODE, Vertices
from netstore.numerics import ragged

#: The most ties that one draw may expect. Each takes about 40 bytes while it is made.
MAX_TIES = 200_000_000

#: Pairs are made this many at a time, so that the working arrays stay in the processor's cache.
_BATCH = 1 << 16


def check_ties(expected: float) -> None:
    """Refuse a draw that memory would not hold."""
    if not expected <= MAX_TIES:
        raise InputError(
            f"This draw would make about {expected:.3g} ties, past the limit of {MAX_TIES:,}. "
            "Lower the size or the probability of a tie."
        )


def pair_count(size: int, directed: bool) -> int:
    """The number of possible ties among this many vertices."""
    return size * (size - 1) // (1 if directed else 2)


def joined(batches: Iterable[np.ndarray]) -> np.ndarray:
    """Batches of keys, end to end."""
    return np.concatenate([np.empty(0, np.int64), *batches])


def look_up(keys: np.ndarray, values: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Each wanted key's value, or zero if it is not among the sorted `keys`."""
    if not len(keys):
        return np.zeros(len(wanted), values.dtype)
    place = keys.searchsorted(wanted).clip(max=len(keys) - 1)
    return np.where(keys[place] == wanted, values[place], values.dtype.type(0))


def among(keys: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Whether each wanted key is one of the sorted `keys`."""
    return look_up(keys, np.ones(len(keys), bool), wanted)


def _successes(trials: int, p: float, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Which Bernoulli trials succeed, found by skipping geometric runs of failures."""
    hazard = -math.log1p(-p) if p < 1 else math.inf
    last = -1
    while p > 0 and last < trials - 1:
        gaps = rng.standard_exponential(min(_BATCH, int(1.2 * p * (trials - last)) + 16))
        places = (np.minimum(gaps, hazard * (trials + 1)) / hazard).astype(np.int64)
        places += 1
        places[0] += last
        np.cumsum(places, out=places)
        beyond = places >= trials
        last = trials if beyond.any() else int(places[-1])
        places = places[: beyond.argmax()] if last == trials else places
        if len(places):
            yield places


def uniform_batches(size: int, p: float, rng: np.random.Generator, directed: bool) -> Iterator[np.ndarray]:
    """The keys of `uniform_pairs`, a few at a time (Batagelj and Brandes 2005)."""
    rows = np.arange(size + 1)
    starts = rows * (size - 1) if directed else rows * (2 * size - 1 - rows) // 2
    for places in _successes(pair_count(size, directed), p, rng):
        first, last = np.searchsorted(starts, places[[0, -1]], "right")
        source = rows[first - 1 : last]
        lengths = np.diff(np.searchsorted(places, starts[first - 1 : last + 1]))
        keys = places + np.repeat((source << 32) + (0 if directed else source + 1) - starts[source], lengths)
        if directed:
            keys += (keys & 0xFFFFFFFF) >= (keys >> 32)
        yield keys


def uniform_pairs(size: int, p: float, rng: np.random.Generator, directed: bool) -> np.ndarray:
    """Every pair of `size` vertices, each with probability `p`."""
    check_ties(p * pair_count(size, directed))
    return joined(uniform_batches(size, p, rng, directed))


def cell_batches(counts: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Cut items that are counted by cell into batches. Yields each one's cells, and its items in each."""
    offsets = ragged.offsets_of(counts)
    for start in range(0, offsets[-1], _BATCH):
        stop = min(start + _BATCH, offsets[-1])
        first, last = np.searchsorted(offsets, [start, stop - 1], "right")
        lengths = np.diff(offsets[first - 1 : last + 1].clip(start, stop))
        yield np.arange(first - 1, last), lengths


def grouped(blocks: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The vertices in order of their block, and where each block starts."""
    members = np.argsort(blocks.astype(np.min_scalar_type(count)), kind="stable").astype(np.int32)
    return members, ragged.offsets_of(np.bincount(blocks, minlength=count))


def cell_pairs(
    sizes: np.ndarray, probabilities: np.ndarray, rng: np.random.Generator, directed: bool
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Independent pairs among consecutive blocks of these sizes, in batches that may repeat a pair.

    Where a probability p is small, a Poisson number of uniform variates falls on uniform pairs at the rate
    -log(1 - p), so that each pair is hit with probability p exactly. Where it is large, each pair gets a
    Bernoulli trial. No vertex is listed, so the blocks may be of any size.
    """
    starts = ragged.offsets_of(sizes)
    possible = (probabilities > 0) & np.outer(sizes > 0, sizes > 0)
    rows, cols = np.nonzero(possible if directed else np.triu(possible))
    p, area = probabilities[rows, cols], sizes[rows] * sizes[cols].astype(float)
    folded, dense = (rows == cols) & (not directed), p > 0.25
    check_ties(float((p * area / (1 + folded)).sum()))
    for cells, lengths in cell_batches(rng.poisson(-np.log1p(-p * ~dense) * area / (1 + folded))):
        source, target = (
            (rng.random(lengths.sum()) * np.repeat(sizes[side].astype(float), lengths)).astype(np.int64)
            + np.repeat(starts[side], lengths)
            for side in (rows[cells], cols[cells])
        )
        apart = source != target
        yield (source, target) if apart.all() else (source[apart], target[apart])
    trials, done = (area * dense).astype(np.int64), 0
    firsts = ragged.offsets_of(trials)
    for cells, lengths in cell_batches(trials):
        cell = np.repeat(cells, lengths)
        successes = np.flatnonzero(rng.random(len(cell)) < p[cell])
        cell = cell[successes]
        down, across = np.divmod(successes + done - firsts[cell], sizes[cols[cell]])
        source, target = starts[rows[cell]] + down, starts[cols[cell]] + across
        kept = np.where(folded[cell], source < target, source != target)
        done += lengths.sum()
        yield source[kept], target[kept]


def block_pairs(
    blocks: np.ndarray, probabilities: np.ndarray, rng: np.random.Generator, directed: bool
) -> np.ndarray:
    """Every pair, with the probability that `probabilities` gives to its vertices' blocks."""
    members, starts = grouped(blocks, len(probabilities))
    batches = cell_pairs(np.diff(starts), probabilities, rng, directed)
    keys = (ragged.pair_keys(members.take(one), members.take(other), directed) for one, other in batches)
    return ragged.distinct(joined(keys))


@dataclass(frozen=True, eq=False)
class PossiblePairs:
    """The pairs that can be ties: any two different vertices or, with two modes, one vertex of each.

    Attributes:
        modes: 0 or 1 for each vertex, or None if there is one mode.
        sender: The name of mode 0, if it sends every tie, as users do to items.

    Examples:
        >>> PossiblePairs.among(pl.Series(["user", "user", "item"]), directed=True, sender="user").count
        2
    """

    size: int
    directed: bool
    modes: np.ndarray | None = None
    sender: str | None = None

    @classmethod
    def among(cls, modes: pl.Series, directed: bool, sender: str | None = None) -> PossiblePairs:
        """The possible pairs among vertices of two modes, given the name of each one's mode."""
        names = modes.unique(maintain_order=True).to_list()
        if len(names) != 2 or None in names:
            raise InputError(f"Every vertex must be of one of two modes, and these are of {names[:5]!r}.")
        if sender is not None and not (directed and sender in names):
            raise InputError(f"`sender` is {sender!r}; it must be one of {names!r}, with `directed=True`.")
        return cls(len(modes), directed, (modes != (sender or names[0])).cast(pl.UInt8).to_numpy(), sender)

    @classmethod
    def observed(
        cls, vertices: Vertices, source: np.ndarray, target: np.ndarray, directed: bool
    ) -> PossiblePairs:
        """The possible pairs of a network. If one mode sends all its ties, only that one can send."""
        if not vertices.modes:
            return cls(len(vertices), directed)
        modes = vertices.attribute(MODE)
        senders = modes.gather(source).unique()
        pairs = cls.among(modes, directed, senders[0] if directed and len(senders) == 1 else None)
        for row in np.flatnonzero(~pairs.contains(source, target))[:1]:
            ends = vertices.names.gather([source[row], target[row]]).to_list()
            raise InputError(f"The tie {ends!r} lies within one mode. Remove it, or the attribute {MODE!r}.")
        return pairs

    def take(self, vertices: np.ndarray) -> PossiblePairs:
        """The pairs among these vertices, which may repeat."""
        return replace(self, size=len(vertices), modes=None if self.modes is None else self.modes[vertices])

    @property
    def allowed(self) -> np.ndarray:
        """With two modes, whether a tie can go from each to each."""
        return np.array([[False, True], [self.sender is None, False]])

    @property
    def degrees(self) -> np.ndarray:
        """The number of possible ties at each vertex, out plus in."""
        others = self.size - 1 if self.modes is None else np.bincount(self.modes, minlength=2)[1 - self.modes]
        return np.broadcast_to(others * (1 + (self.directed and self.sender is None)), self.size)

    @property
    def count(self) -> int:
        """The number of possible ties."""
        return pair_count(self.size, self.directed) if self.modes is None else int(self.degrees.sum()) // 2

    def contains(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        """Whether each of these pairs can be a tie."""
        if self.modes is None:
            return np.not_equal(source, target)
        return self.allowed[self.modes[source], self.modes[target]]

    def uniform(self, p: float, rng: np.random.Generator) -> np.ndarray:
        """The keys of a draw that holds each pair independently with probability `p`."""
        if self.modes is None:
            return uniform_pairs(self.size, p, rng, self.directed)
        return block_pairs(self.modes, p * self.allowed, rng, self.directed)

    def keys(self) -> np.ndarray:
        """The sorted keys of every pair."""
        return self.uniform(1.0, np.random.default_rng(0))
