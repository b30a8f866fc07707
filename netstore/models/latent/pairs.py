"""Independent pairs, drawn in time linear in the vertices and the ties. Each sampler gives sorted keys."""

import math
from collections.abc import Iterator

import numpy as np

from netstore.errors import InputError
from netstore.networks import columns

#: The most ties that one draw may expect. Each takes about 40 bytes while it is made.
MAX_TIES = 200_000_000

#: Pairs are made this many at a time, so that the working arrays stay in the processor's cache.
_BATCH = 1 << 16


def check_ties(expected: float) -> None:
    """Refuse a draw that memory would not hold."""
    if not expected <= MAX_TIES:
        raise InputError(
            f"This draw would make about {expected:.3g} ties, past the limit of {MAX_TIES:,}. "
            "Lower the size or the chance of a tie."
        )


def pair_count(size: int, directed: bool) -> int:
    """The number of possible ties among this many vertices."""
    return size * (size - 1) // (1 if directed else 2)


def joined(batches: Iterator[np.ndarray]) -> np.ndarray:
    """Batches of keys, end to end."""
    return np.concatenate([np.empty(0, np.int64), *batches])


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
    """Every pair of `size` vertices, each with chance `p`."""
    check_ties(p * pair_count(size, directed))
    return joined(uniform_batches(size, p, rng, directed))


def cell_batches(counts: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For items that are counted by cell, each item's cell and its place in that cell, a few at a time."""
    offsets = columns.offsets_of(counts)
    for start in range(0, offsets[-1], _BATCH):
        stop = min(start + _BATCH, offsets[-1])
        first, last = np.searchsorted(offsets, [start, stop - 1], "right")
        lengths = np.diff(offsets[first - 1 : last + 1].clip(start, stop))
        cells = np.repeat(np.arange(first - 1, last), lengths)
        yield cells, np.arange(start, stop) - offsets[cells]


def grouped(blocks: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The vertices in order of their block, and where each block starts."""
    members = np.argsort(blocks.astype(np.min_scalar_type(count)), kind="stable").astype(np.int32)
    return members, columns.offsets_of(np.bincount(blocks, minlength=count))


def block_pairs(
    blocks: np.ndarray, probabilities: np.ndarray, rng: np.random.Generator, directed: bool
) -> np.ndarray:
    """Every pair, with the chance that `probabilities` gives to its vertices' blocks.

    Where a chance p is small, a Poisson number of darts falls on uniform pairs at the rate -log(1 - p), so
    that each pair is hit with chance p exactly. Where it is large, each pair gets a coin.
    """
    members, starts = grouped(blocks, len(probabilities))
    sizes = np.diff(starts)
    possible = (probabilities > 0) & np.outer(sizes > 0, sizes > 0)
    rows, cols = np.nonzero(possible if directed else np.triu(possible))
    p, area = probabilities[rows, cols], sizes[rows] * sizes[cols]
    folded = (rows == cols) & (not directed)
    check_ties(float((p * area / (1 + folded)).sum()))
    dense = p > 0.25

    def darts() -> Iterator[np.ndarray]:
        rates = -np.log1p(-np.where(dense, 0, p)) * area / (1 + folded)
        for cells, _ in cell_batches(rng.poisson(rates)):
            source, target = (
                members[(rng.random(len(cells)) * sizes[side][cells]).astype(np.intp) + starts[side][cells]]
                for side in (rows, cols)
            )
            yield columns.pair_keys(source, target, directed)[source != target]

    def coins() -> Iterator[np.ndarray]:
        for cells, places in cell_batches(area * dense):
            heads = rng.random(len(cells)) < p[cells]
            cells = cells[heads]
            down, across = np.divmod(places[heads], sizes[cols[cells]])
            source, target = members[starts[rows[cells]] + down], members[starts[cols[cells]] + across]
            kept = np.where(folded[cells], source < target, source != target)
            yield columns.pair_keys(source, target, directed)[kept]

    return columns.distinct(joined(batch for part in (darts(), coins()) for batch in part))
