"""Schemes whose unit is the interaction: edge, hyperedge and path sampling (section 3.6.1, eq. 9.16)."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from netstore.core.errors import InputError
from netstore.models import context
from netstore.networks import Graph, Interactions
from netstore.networks.interactions import MAX_TOTAL_DEGREE
from netstore.numerics import ragged
from netstore.sampling import draws
from netstore.sampling.design import Estimator
from netstore.sampling.population import Population
from netstore.sampling.scheme import MAX_DRAWS, Drawn, Scheme


def consecutive(population: Population, first: int, size: int) -> Drawn:
    """`size` interactions from number `first` on. A counted row at either end is split."""
    if not population.in_time_order:
        raise InputError(
            "The log is read in blocks that overlap in time, so it cannot be cut by a number of "
            "interactions. Cut it at a time instead, or put it in order first with `netstore export`."
        )
    if not population.counted:
        return Drawn(*population.part(np.arange(first, first + size)))
    counts = np.diff(np.clip(ragged.offsets_of(population.counts), first, first + size))
    return _of_counts(population, counts)


def _of_counts(population: Population, counts: np.ndarray) -> Drawn:
    """The sample that keeps so many interactions of each counted row."""
    rows = np.flatnonzero(counts)
    drawn = Drawn(*population.part(rows))
    drawn.recount(counts[rows])
    return drawn


@dataclass(frozen=True)
class UniformInteractions(Scheme):
    """Interactions, or a graph's ties, drawn uniformly. They keep their order.

    A counted row is so many interactions, and its count in the sample is the number of them drawn. With
    replacement an uncounted row is repeated, and a graph's tie says in `draws` how often it came up.
    """

    name: ClassVar[str] = "edges"
    unit: ClassVar[str] = "interaction"
    values: ClassVar[tuple[type, ...]] = (Interactions, Graph)

    replace: bool = False

    def context(self, population: Population) -> str | None:
        return None if self.replace else context.INTERACTIONS

    @property
    def keeps_rows(self) -> bool:  # type: ignore[override]
        return not self.replace

    def estimator(self, directed: bool) -> Estimator:
        return Estimator("interactions", composes=not self.replace)

    def draw(self, population: Population, rng: np.random.Generator) -> Drawn:
        total = population.summary.interactions
        if self.replace:
            drawn = self._with_replacement(population, rng)
            probability = 1 - (1 - 1 / total) ** (self.size or 0)
        else:
            size = self.sized(total)
            probability = size / max(total, 1)
            if population.counted:
                drawn = _of_counts(population, draws.thin(population.counts, size, rng))
            else:
                drawn = Drawn(*population.part(draws.subset(total, size, rng)))
        drawn.row_columns["inclusion"] = np.full(drawn.network.rows, probability)
        return drawn

    def _with_replacement(self, population: Population, rng: np.random.Generator) -> Drawn:
        total = population.summary.interactions
        if not total:
            raise InputError("This network has no interactions to draw from.")
        size = self.sized(limit=MAX_TOTAL_DEGREE if population.counted else MAX_DRAWS)
        if population.counted:
            return _of_counts(population, rng.multinomial(size, population.counts / total))
        rows = np.sort(rng.integers(total, size=size))
        if population.relational:
            return Drawn(*population.part(rows))
        rows, times = np.unique(rows, return_counts=True)
        return Drawn(*population.part(rows), row_columns={"draws": times})

    def outcomes(self, population: Population) -> Iterator[Drawn] | None:
        if self.replace or population.counted:
            return None
        total = population.summary.rows
        return (Drawn(*population.part(rows)) for rows in draws.subsets(total, self.sized(total)))


@dataclass(frozen=True)
class UniformHyperedges(UniformInteractions):
    """Edge sampling, by the name that it has when interactions have any number of members."""

    name: ClassVar[str] = "hyperedges"


@dataclass(frozen=True)
class UniformPaths(UniformInteractions):
    """Edge sampling, by the name that it has when interactions are paths."""

    name: ClassVar[str] = "paths"

    def draw(self, population: Population, rng: np.random.Generator) -> Drawn:
        if population.summary.kind != "path":
            raise InputError(
                f"The paths scheme draws recorded paths, and this is of the kind {population.summary.kind}. "
                "Use edges to draw its rows, or traceroute to find paths through it."
            )
        return super().draw(population, rng)


@dataclass(frozen=True)
class EdgeSelection(Scheme):
    """The first interactions (eq. 9.16)."""

    name: ClassVar[str] = "edge-selection"
    unit: ClassVar[str] = "interaction"
    values: ClassVar[tuple[type, ...]] = (Interactions, Graph)
    deterministic: ClassVar[bool] = True

    def context(self, population: Population) -> str | None:
        # The head of a file that is sorted by source is no smaller draw from the same model.
        return context.FIRST_INTERACTIONS if population.summary.ordered else None

    def draw(self, population: Population, rng: np.random.Generator) -> Drawn:
        drawn = consecutive(population, 0, self.sized(population.summary.interactions))
        if not population.summary.ordered:
            drawn.notes.append("The rows are not known to be in the order in which they happened.")
        return drawn
