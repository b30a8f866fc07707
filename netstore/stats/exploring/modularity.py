"""Dividing a weighted graph into groups: Leiden's method, at a resolution that is estimated from the data."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from netstore.numerics import ragged
from netstore.stats.exploring import kernels

#: Groups are reported if their modularity exceeds that found in every shuffled copy by this much.
_MARGIN = 0.01
#: The copies number at most `_MOST_SHUFFLES`, and hold about `_SHUFFLED_TIES` ties in all.
_MOST_SHUFFLES, _SHUFFLED_TIES = 19, 50_000
#: A graph is divided afresh up to `_MOST_STARTS` times at each resolution, to cover about so many ties.
_MOST_STARTS, _STARTED_TIES = 5, 30_000
#: The most resolutions that are tried, and the most rounds that rid a shuffled copy of loops and repeats.
_MOST_RESOLUTIONS = 6
_MOST_REWIRINGS = 8


class Partition(NamedTuple):
    """Each vertex's group, from 0. If shuffled ties do as well, all are in one group."""

    groups: np.ndarray
    resolution: float
    #: The highest modularity found at resolution 1, in the graph and in its shuffled copies.
    modularity: float
    shuffled_modularity: float


@dataclass(frozen=True)
class WeightedTies:
    """Undirected ties among `size` vertices. In two-mode data each runs from the first mode to the second."""

    size: int
    source: np.ndarray
    target: np.ndarray
    weights: np.ndarray
    two_mode: bool

    @cached_property
    def strengths(self) -> np.ndarray:
        """Each vertex's weight as a source and as a target. With one mode, half of it is each."""
        sums = [np.bincount(end, self.weights, self.size) for end in (self.source, self.target)]
        ends = np.column_stack(sums)
        return ends if self.two_mode else (ends + ends[:, ::-1]) / 2

    @cached_property
    def adjacency(self) -> kernels.Adjacency:
        """The adjacency lists that the kernels read, without loops."""
        proper = self.source != self.target
        source, target = self.source[proper], self.target[proper]
        tails = np.append(source, target)
        order = ragged.stable_order(tails)
        offsets = ragged.offsets_of(np.bincount(tails, minlength=self.size))
        heads, weights = np.append(target, source), np.tile(self.weights[proper].astype(np.float32), 2)
        return offsets, heads.astype(np.uint32)[order], weights[order]

    def shares_within(self, groups: np.ndarray) -> tuple[float, float]:
        """The share of the weight that lies within groups, and what the strengths alone would give."""
        total, (sent, received) = self.weights.sum(), _totals(self.strengths, groups).T
        return self.weights @ (groups[self.source] == groups[self.target]) / total, sent @ received / total**2

    def modularity(self, groups: np.ndarray, resolution: float = 1.0) -> float:
        """Newman's modularity, or Barber's for two modes."""
        within, expected = self.shares_within(groups)
        return float(within - resolution * expected)

    def shuffled(self, rng: np.random.Generator) -> WeightedTies:
        """Rejoin the ends of ties of similar weight at random, which keeps degrees and nearly strengths.

        Loops and repeats would pass for groups, so they are then exchanged with other ties where that helps.
        """
        classes, order = (3 * np.log2(self.weights)).astype(np.int32), rng.permutation(len(self.source))
        order = order[ragged.stable_order(classes[order])]
        ends, classes = np.stack([self.source[order], self.target[order]]), classes[order]
        source, target = np.where(rng.random(len(order)) < (0 if self.two_mode else 0.5), ends[::-1], ends)
        bounds = ragged.offsets_of(np.bincount(classes))
        for first, stop in pairwise(bounds):
            rng.shuffle(target[first:stop])
        for _ in range(_MOST_REWIRINGS):
            keys = pl.Series(ragged.pair_keys(source, target, False))
            faulty = np.flatnonzero(~keys.is_first_distinct().to_numpy() | (source == target))
            if len(faulty) <= len(order) // 200:
                break
            swaps = np.stack([faulty, rng.integers(bounds[classes[faulty]], bounds[classes[faulty] + 1])])
            rejoined = source[swaps], target[swaps[::-1]]
            present = pl.Series(ragged.pair_keys(*rejoined, False).ravel()).is_in(keys.implode())
            unfit = present.to_numpy().reshape(2, -1) | (rejoined[0] == rejoined[1])
            swaps = swaps[:, ~unfit.any(axis=0)]
            swaps = swaps[:, (np.bincount(swaps.ravel())[swaps] == 1).all(axis=0)]
            target[swaps] = target[swaps[::-1]]
        return replace(self, source=source, target=target, weights=self.weights[order])


def find_partition(
    ties: WeightedTies,
    shuffles: Sequence[Callable[[], WeightedTies]],
    resolution: float | None,
    rng: np.random.Generator,
) -> Partition:
    """Find groups at a given resolution, or else those that the planted partition model supports best.

    Maximising modularity fits that model, at a resolution which its two rates determine (Newman 2016). So
    the groups and the resolution are estimated in turn, for as long as the description length falls.
    Each of `shuffles` draws a copy of the network that has no groups.
    """
    starts = min(_MOST_STARTS, 1 + _STARTED_TIES // len(ties.source))

    def best(resolution: float) -> np.ndarray:
        found = (_leiden(ties, resolution, rng) for _ in range(starts))
        return max(found, key=lambda groups: ties.modularity(groups, resolution))

    groups = best(1.0)
    modularity, shuffled = ties.modularity(groups), 0.0
    for copies in range(min(_MOST_SHUFFLES, 1 + _SHUFFLED_TIES // len(ties.source))):
        if shuffled + _MARGIN >= modularity or (copies >= 3 and modularity > 1.5 * shuffled + 0.1):
            break
        for copy in (shuffle() for shuffle in shuffles):
            shuffled = max(shuffled, copy.modularity(_leiden(copy, 1.0, rng)))
    if resolution is not None:
        return Partition(best(resolution), resolution, modularity, shuffled)
    if shuffled + _MARGIN >= modularity:
        return Partition(np.zeros(ties.size, np.int32), 1.0, modularity, shuffled)
    resolution, (saving, proposed) = 1.0, _planted_partition(ties, groups)
    for _ in range(_MOST_RESOLUTIONS):
        if abs(math.log(proposed / resolution)) < (0.05 if starts > 1 else 0.25):
            break
        candidate = best(proposed)
        new_saving, following = _planted_partition(ties, candidate)
        if new_saving <= saving or not candidate.any():
            break
        groups, resolution, saving, proposed = candidate, proposed, new_saving, following
    return Partition(groups, resolution, modularity, shuffled)


def _planted_partition(ties: WeightedTies, groups: np.ndarray) -> tuple[float, float]:
    """The fall in description length that groups bring, in nats, and the resolution that they imply."""
    count = len(ties.source)
    within, expected = np.clip(ties.shares_within(groups), 0.5 / count, 1 - 0.5 / count)
    inside, outside = within / expected, (1 - within) / (1 - expected)
    if inside <= outside:
        return -math.inf, 1.0
    sizes = np.bincount(groups)
    cost = -sizes @ np.log(sizes / ties.size) + len(sizes) * math.log(ties.size) / 2
    gain = count * (within * math.log(inside) + (1 - within) * math.log(outside))
    return gain - cost, (inside - outside) / math.log(inside / outside)


def _leiden(ties: WeightedTies, resolution: float, rng: np.random.Generator) -> np.ndarray:
    """Move vertices, refine each group into connected parts, contract the parts, and repeat on the result."""
    penalty = resolution / ties.weights.sum()

    def moved(
        graph: kernels.Adjacency, strengths: np.ndarray, groups: np.ndarray, refining: bool
    ) -> np.ndarray:
        found = np.arange(len(groups), dtype=np.int32) if refining else groups.copy()
        queue, totals = _visiting_order(len(groups), rng), _totals(strengths, found)
        kernels.move_vertices(graph, strengths, totals, penalty, queue, found, groups, refining)
        return _renumbered(found)

    graph, strengths = ties.adjacency, ties.strengths
    groups = nodes = np.arange(ties.size, dtype=np.int32)
    while True:
        groups = moved(graph, strengths, groups, False)
        parts = moved(graph, strengths, groups, True)
        if (size := parts.max() + 1) == len(parts):
            return moved(ties.adjacency, ties.strengths, groups[nodes], False)
        smaller = np.zeros(size + 1, np.int64), np.empty_like(graph[1]), np.empty_like(graph[2])
        kernels.contract(graph, parts, ragged.stable_order(parts), smaller)
        parents = np.empty(size, np.int32)
        parents[parts] = groups
        graph, strengths, groups, nodes = smaller, _totals(strengths, parts)[:size], parents, parts[nodes]


def _visiting_order(size: int, rng: np.random.Generator) -> np.ndarray:
    """A random order. In a large graph it keeps runs of consecutive vertices, to stay in the cache."""
    run = 1 + size // 2000
    order = (rng.permutation(-(-size // run))[:, None] * run + np.arange(run)).ravel()
    return order[order < size].astype(np.uint32)


def _totals(strengths: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The sums of the vertices' strengths in each group."""
    return np.column_stack([np.bincount(groups, column, len(groups)) for column in strengths.T])


def _renumbered(groups: np.ndarray) -> np.ndarray:
    """The same groups, numbered from 0 with no gaps."""
    return (np.cumsum(np.bincount(groups) > 0, dtype=np.int32) - 1)[groups]
