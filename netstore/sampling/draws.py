"""Random draws and their inclusion probabilities. Nothing here expands a counted row."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from netstore.core.errors import InputError
from netstore.sampling.population import Population

#: Up to this many interactions of counted rows are drawn one by one.
_SINGLY = 10_000


def subset(total: int, size: int, rng: np.random.Generator) -> np.ndarray:
    """`size` distinct numbers below `total`, uniformly, in order."""
    return np.sort(rng.choice(total, size, replace=False, shuffle=False))


def subsets(total: int, size: int) -> Iterator[np.ndarray]:
    """Every outcome of `subset`."""
    return (np.array(chosen, np.int64) for chosen in combinations(range(total), size))


def rows_of(counts: np.ndarray, interactions: np.ndarray) -> np.ndarray:
    """The counted row that holds each numbered interaction."""
    return np.searchsorted(np.cumsum(counts), interactions, "right")


def thin(counts: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    """How many of each row's interactions fall in a uniform sample without replacement.

    A Bernoulli trial for each interaction gives a uniform sample of about the right size. It stays uniform
    when the difference is made up, or taken out, by a further uniform sample, which is far smaller.
    """
    total = int(counts.sum())
    if size <= _SINGLY:
        return np.bincount(rows_of(counts, subset(total, size, rng)), minlength=len(counts))
    kept = rng.binomial(counts, size / total)
    short = size - int(kept.sum())
    return kept + thin(counts - kept, short, rng) if short > 0 else kept - thin(kept, -short, rng)


def by_degree(population: Population, size: int, rng: np.random.Generator) -> np.ndarray:
    """Independent draws of a vertex, each with a probability in proportion to its degree."""
    summary = population.summary
    if not summary.total_degree:
        raise InputError("Every vertex of this network has degree 0, so none can be drawn by degree.")
    appearances = rng.integers(summary.total_degree, size=size)
    if population.counted or not population.pairwise:
        return rows_of(population.degrees, appearances)
    ends = population.rows(appearances // 2).members
    return ends[2 * np.arange(size) + appearances % 2].astype(np.int64)


def all_drawn(total: int, size: int, wanted: np.ndarray) -> np.ndarray:
    """The probability that a uniform subset of `size` out of `total` holds all of so many given units."""
    steps = np.arange(wanted.max(initial=0))
    ratios = np.maximum(size - steps, 0) / np.maximum(total - steps, 1)
    return np.concatenate(([1.0], np.cumprod(ratios)))[wanted]


def any_drawn(total: int, size: int, wanted: np.ndarray) -> np.ndarray:
    """The probability that it holds at least one of them."""
    return 1 - all_drawn(total, total - size, wanted)
