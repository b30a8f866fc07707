"""The graphs over which an exponential family ranges, and the sums over them that can be done exactly."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from netstore.core.errors import InputError
from netstore.models.exponential import dyads
from netstore.models.terms.design import Design
from netstore.networks import Graph
from netstore.numerics import ragged
from netstore.numerics.newton import Choices

if TYPE_CHECKING:
    from netstore.models.exponential.chain import Chain

#: With up to this many free pairs, a fit or a draw goes through every graph.
FEW_PAIRS = 15
#: The most free pairs for which an exact probability is worked out: 7 vertices, or 5 if directed.
MAX_PAIRS = 21

_NONE = np.empty(0, np.int64)


def subset(pairs: np.ndarray, number: int) -> np.ndarray:
    """The pairs at the set bits of a number."""
    return pairs[number >> np.arange(len(pairs)) & 1 == 1]


def subset_marginals(pairs: np.ndarray, probabilities: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Each wanted pair's marginal probability, from that of each `subset` of the sorted pairs."""
    holds = np.arange(len(probabilities))[:, None] >> np.arange(len(pairs)) & 1
    return (probabilities @ holds)[pairs.searchsorted(wanted)]


def _state_offsets(forward: np.ndarray, backward: np.ndarray, directed: bool) -> np.ndarray:
    """By state and dyad, 0 where the state's ties are all possible, and otherwise minus infinity."""
    return np.where([forward, backward, forward & backward] if directed else [forward], 0.0, -math.inf)


@dataclass(frozen=True, eq=False)
class Space:
    """All graphs on a design's vertices, or those that hold the graph `keep`, or those `within` a graph.

    The last two are where ties form, and where they persist, in a step of a temporal model.
    """

    design: Design
    keep: Graph | None = None
    within: Graph | None = None

    @property
    def kept(self) -> np.ndarray:
        """The ties that every graph of the space has."""
        return _NONE if self.keep is None else self.keep.keys

    @property
    def free_count(self) -> int:
        """The number of pairs that may or may not be ties."""
        if self.within is not None:
            return self.within.rows
        return self.design.possible.count - len(self.kept)

    def free_pairs(self) -> np.ndarray:
        """Those pairs, as sorted keys."""
        if self.within is not None:
            return self.within.keys
        return np.setdiff1d(self.design.possible.keys(), self.kept, assume_unique=True)

    def chain(self, keys: np.ndarray = _NONE) -> Chain:
        """A Markov chain on the space, which starts at these ties and those that are kept."""
        from netstore.models.exponential.chain import Chain

        start = np.setdiff1d(keys, self.kept, assume_unique=True)
        return Chain(self.design, start, self.kept, None if self.within is None else self.within.keys)

    def totals(self, graph: Graph) -> np.ndarray:
        """The statistics of a graph."""
        return self.design.dyadic_totals(graph) if self.design.independent else self.chain(graph.keys).totals

    def changes(self, graph: Graph, keys: np.ndarray) -> np.ndarray:
        """For each pair, the statistics of the graph with its tie less those without it."""
        if not self.design.independent:
            return self.chain(graph.keys).changes(keys)
        source, target = ragged.key_pairs(keys)
        returned = np.outer(graph.has_ties(target, source), self.design.mutual_of())
        return self.design.pair_values(source, target) + returned

    @cached_property
    def enumerated(self) -> np.ndarray:
        """The statistics of every graph. Row k is the one with the ties `subset(free_pairs(), k)`."""
        if self.free_count > MAX_PAIRS:
            raise InputError(
                f"An exact probability under dyad-dependent terms sums over all 2^{self.free_count:,} "
                f"graphs, and the limit is 2^{MAX_PAIRS} (7 vertices, or 5 if directed). A fit gives a Monte "
                "Carlo log-likelihood."
            )
        chain, counter = self.chain(), np.arange(1, 2**self.free_count)
        statistics = np.tile(chain.totals, (2**self.free_count, 1))
        # A Gray code visits every graph by one toggle at a time.
        lowest_bits = np.log2(counter & -counter).astype(int)
        statistics[counter ^ (counter >> 1)] = chain.toggle(self.free_pairs()[lowest_bits])
        return statistics

    @cached_property
    def listed_dyads(self) -> np.ndarray:
        """The dyads that a covariate lists or the space constrains. The rest are counted by class."""
        if self.within is not None:
            keys = self.within.keys
        else:
            keys = np.concatenate([self.kept, *(pairs.keys for pairs in self.design.lists)])
        return ragged.distinct(ragged.pair_keys(*ragged.key_pairs(keys), False))

    def dyad_states(
        self, first: np.ndarray, second: np.ndarray, table: np.ndarray | None = None, *, listed: bool = True
    ) -> np.ndarray:
        """What each state of these dyads adds, by state and dyad. The rest is as in `Design.pair_values`."""
        forward = self.design.pair_values(first, second, table, listed=listed)
        if not self.design.directed:
            return forward[None]
        backward = self.design.pair_values(second, first, table, listed=listed)
        return dyads.states(forward, backward, self.design.mutual_of(table))

    def offsets(self, first: np.ndarray, second: np.ndarray) -> np.ndarray | float:
        """By state and dyad, minus infinity where the modes rule the state out, and otherwise 0."""
        possible = self.design.possible
        if possible.modes is None:
            return 0.0
        forward, backward = possible.contains(first, second), possible.contains(second, first)
        return _state_offsets(forward, backward, possible.directed)

    def dyad_choices(self, first: np.ndarray, second: np.ndarray) -> Choices:
        """The states that are open to each of these dyads."""
        statistics, weight = self.dyad_states(first, second), np.ones(len(first))
        bound = self.keep or self.within
        if bound is None:
            return Choices(statistics, weight, self.offsets(first, second))
        forward, backward = bound.has_ties(first, second), bound.has_ties(second, first)
        if self.within is not None:
            return Choices(statistics, weight, _state_offsets(forward, backward, bound.directed))
        # A state is ruled out if it lacks a tie that is kept.
        lacking = [backward, forward, np.zeros_like(forward)]
        offsets = np.where(lacking, -math.inf, 0.0) if bound.directed else 0.0
        return Choices(statistics, weight, offsets, np.where(forward | backward, -math.inf, 0.0))

    def choices(self) -> Iterator[Choices]:
        """Every dyad, where all statistics are sums over dyads. Dyads that are alike share a row."""
        for start in range(0, len(self.listed_dyads), dyads.BATCH):
            yield self.dyad_choices(*ragged.key_pairs(self.listed_dyads[start : start + dyads.BATCH]))
        if self.within is not None or self.design.size < 2:
            return
        classes = self.design.classes
        first, second = ragged.key_pairs(self.listed_dyads)
        taken = np.sort(ragged.pair_keys(classes[first], classes[second], False))
        for first, second, number in dyads.class_pairs(classes):
            if len(taken):
                cells = ragged.pair_keys(classes[first], classes[second], False)
                number = number - (np.searchsorted(taken, cells, "right") - np.searchsorted(taken, cells))
            yield Choices(self.dyad_states(first, second, listed=False), number, self.offsets(first, second))
