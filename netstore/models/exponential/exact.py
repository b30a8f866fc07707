"""Estimates that need no Markov chain: for independent dyads, by enumeration, and by pseudo-likelihood."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from netstore.core.errors import InputError
from netstore.models.exponential.space import Space
from netstore.networks import Graph
from netstore.numerics import ragged
from netstore.numerics.newton import Choices, Maximum, likelihood, maximise

#: The most rows of dyads in an exact likelihood. Each pass over them takes about 50 ns a row.
MAX_ROWS = 500_000_000

#: Up to this many numbers, tables of dyads are kept between passes.
_KEPT = 20_000_000
_SAMPLED_PAIRS = 100_000


class Observation(NamedTuple):
    """A graph, and the space from which it was drawn."""

    space: Space
    graph: Graph

    def dyadic_part(self) -> Observation:
        """The same, with only the statistics that are sums over dyads."""
        return Observation(replace(self.space, design=self.space.design.dyadic_part), self.graph)


def independent_maximum(observations: Sequence[Observation]) -> Maximum:
    """The maximum where every statistic is a sum over dyads. Its cost is the number of unlike dyads."""
    spaces = [space for space, _ in observations]
    design = spaces[0].design
    observed = np.sum([space.totals(graph) - space.design.constants for space, graph in observations], axis=0)
    classes = [int(s.design.classes.max()) + 1 for s in spaces if s.within is None and design.size > 1]
    rows = sum(count**2 // 2 for count in classes) + sum(len(space.listed_dyads) for space in spaces)
    if rows > MAX_ROWS:
        raise InputError(
            f"The attributes make {max(classes):,} kinds of vertex, and so {rows:,} kinds of dyad, past "
            f"the limit of {MAX_ROWS:,} for an exact likelihood. Round the numeric attributes."
        )

    def tables() -> Iterator[Choices]:
        return (table for space in spaces for table in space.choices())

    start = np.zeros(len(observed))
    if rows > 4 * _SAMPLED_PAIRS:
        initial = pseudo_maximum(observations, np.random.default_rng(0))
        start = np.where(initial.finite.all(), initial.point, 0.0)
    kept = list(tables()) if rows * len(observed) * (3 if design.directed else 1) <= _KEPT else None
    return maximise(likelihood(lambda: kept or tables(), observed), start, design.units)


def enumerated_maximum(
    statistics: Sequence[np.ndarray], observed: Sequence[np.ndarray], units: np.ndarray
) -> Maximum:
    """The maximum, given for each observation the statistics of every graph that it could have been."""
    tables = [Choices.among(every - seen) for every, seen in zip(statistics, observed, strict=True)]
    return maximise(likelihood(lambda: tables, np.zeros(len(units))), np.zeros(len(units)), units)


def pseudo_maximum(observations: Sequence[Observation], rng: np.random.Generator) -> Maximum:
    """The logistic regression of ties on their change statistics.

    In a large graph, a weighted sample stands for the pairs that are not ties.
    """
    tables, observed = [], []
    for space, graph in observations:
        ties = np.setdiff1d(graph.keys, space.kept, assume_unique=True)
        if space.within is not None or space.free_count <= _SAMPLED_PAIRS:
            others = space.free_pairs()
        elif space.design.possible.modes is not None:
            others = space.design.possible.uniform(_SAMPLED_PAIRS / space.free_count, rng)
        else:
            source, target = rng.integers(graph.size, size=(2, _SAMPLED_PAIRS))
            others = ragged.pair_keys(source, target, graph.directed)[source != target]
        others = others[~graph.has_ties(*ragged.key_pairs(others))]
        changes = space.changes(graph, np.append(ties, others))
        weights = [1.0, (space.free_count - len(ties)) / max(len(others), 1)]
        tables.append(Choices(changes[None], np.repeat(weights, [len(ties), len(others)])))
        observed.append(changes[: len(ties)].sum(axis=0))
    units = observations[0].space.design.units
    return maximise(likelihood(lambda: tables, np.sum(observed, axis=0)), np.zeros(len(units)), units)
