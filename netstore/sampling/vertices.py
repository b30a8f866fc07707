"""Schemes that choose vertices and keep what lies within them (sections 3.2, 3.9 and 7.3.7)."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import polars as pl

from netstore.core.errors import InputError
from netstore.models import context
from netstore.models.parameters import NON_NEGATIVE, PROBABILITY, parameter
from netstore.networks import Graph, Interactions, columns
from netstore.networks.rows import Rows
from netstore.numerics import ragged
from netstore.sampling import draws
from netstore.sampling.design import Estimator
from netstore.sampling.interactions import EdgeSelection
from netstore.sampling.population import Population
from netstore.sampling.scheme import Drawn, Scheme, named_vertices


def around(population: Population, vertices: np.ndarray, *, incident: bool = False) -> Drawn:
    """Some vertices and the rows within them, or with `incident` all rows that touch them."""
    if not incident:
        return Drawn(*population.part(population.within(vertices), vertices))
    numbers, rows = population.touching(vertices)
    return Drawn(*population.part(numbers, ragged.distinct(np.append(rows.members, vertices))))


def _distinct_members(drawn: Drawn) -> np.ndarray:
    """The number of different vertices in each row of a sample."""
    return np.bincount(Rows.of(drawn.network).memberships()[0], minlength=drawn.network.rows)


@dataclass(frozen=True)
class UniformVertices(Scheme):
    """Vertices drawn uniformly from the vertex table. Those left without a row stay, as isolates.

    Given the number of different vertices, a sample with replacement is one without, and its inclusion
    probabilities are given that number. `draws` says how often each vertex came up.
    """

    name: ClassVar[str] = "vertices"
    unit: ClassVar[str] = "vertex"

    replace: bool = False
    incident: bool = False

    def context(self, population: Population) -> str | None:
        return context.VERTICES if population.pairwise and not self.incident else None

    def estimator(self, directed: bool) -> Estimator:
        return Estimator("seeds" if self.incident else "vertices", composes=not self.incident)

    def draw(self, population: Population, rng: np.random.Generator) -> Drawn:
        total = population.vertex_count
        if self.replace and total:
            chosen, times = np.unique(rng.integers(total, size=self.sized()), return_counts=True)
        else:
            chosen = draws.subset(total, self.sized(total), rng)
            times = np.ones(len(chosen), np.int64)
        drawn = around(population, chosen, incident=self.incident)
        drawn.mark("inclusion", chosen, np.full(len(chosen), len(chosen) / max(total, 1)))
        if self.replace or self.incident:
            drawn.mark("draws", chosen, times)
        probability = draws.any_drawn if self.incident else draws.all_drawn
        drawn.row_columns["inclusion"] = probability(total, len(chosen), _distinct_members(drawn))
        return drawn

    def outcomes(self, population: Population) -> Iterator[Drawn] | None:
        total = population.vertex_count
        if self.replace:
            return None
        subsets = draws.subsets(total, self.sized(total))
        return (around(population, vertices, incident=self.incident) for vertices in subsets)


@dataclass(frozen=True)
class VertexSelection(Scheme):
    """The first vertices of the table (eq. 3.6)."""

    name: ClassVar[str] = "vertex-selection"
    unit: ClassVar[str] = "vertex"
    deterministic: ClassVar[bool] = True

    def context(self, population: Population) -> str | None:
        # Interactions number their vertices by first appearance, which favours the busy ones.
        return None if population.relational else context.FIRST_VERTICES

    def draw(self, population: Population, rng: np.random.Generator) -> Drawn:
        return around(population, np.arange(self.sized(population.vertex_count)))


@dataclass(frozen=True)
class Selection(VertexSelection):
    """The first units of the network's own kind: interactions, or else vertices."""

    name: ClassVar[str] = "selection"

    def suited(self, value: type) -> Scheme:
        return EdgeSelection(self.size) if value is Interactions else self


@dataclass(frozen=True)
class PsiSelection(Scheme):
    """Named vertices, in the order named (eq. 3.17)."""

    name: ClassVar[str] = "psi-selection"
    unit: ClassVar[str] = "vertex"
    deterministic: ClassVar[bool] = True

    names: Sequence[str] = ()

    def context(self, population: Population) -> str | None:
        return context.VERTICES if population.pairwise else None

    def draw(self, population: Population, rng: np.random.Generator) -> Drawn:
        if not len(self.names):
            raise InputError("The psi-selection scheme needs its vertices by name, in `names`.")
        chosen = named_vertices(population, self.names, self.size)
        drawn = Drawn(*population.part(population.within(np.sort(chosen)), chosen), size=len(chosen))
        if isinstance(drawn.network, Graph) and (np.diff(chosen) < 0).any():
            columns.set_fields(drawn.network, ordered=False)
        return drawn


@dataclass(frozen=True)
class DegreeBiased(Scheme):
    """Vertices drawn one after another, each with a probability in proportion to its degree.

    Without replacement, each vertex gets an exponential key whose rate is its degree, and the smallest keys
    are kept. Given the next smallest key `t`, a vertex is kept with probability `1 - exp(-t degree)`, and
    that is its `inclusion`: weights from it are exactly unbiased (rank conditioning, Cohen and Kaplan 2007).
    """

    name: ClassVar[str] = "degree-biased"
    unit: ClassVar[str] = "vertex"

    replace: bool = False
    incident: bool = False

    def estimator(self, directed: bool) -> Estimator:
        return Estimator("degree")

    def draw(self, population: Population, rng: np.random.Generator) -> Drawn:
        if self.replace:
            size = self.sized()
            chosen, times = np.unique(draws.by_degree(population, size, rng), return_counts=True)
            degrees = population.degrees_of(chosen)
            inclusion = 1 - (1 - degrees / population.summary.total_degree) ** size
        else:
            active = np.flatnonzero(population.degrees)
            size = self.sized(len(active))
            keys = np.append(rng.exponential(size=len(active)) / population.degrees[active], np.inf)
            order = np.argpartition(keys, size)
            chosen, times = np.sort(active[order[:size]]), np.ones(size, np.int64)
            degrees = population.degrees[chosen]
            inclusion = -np.expm1(-keys[order[size]] * degrees)
        drawn = around(population, chosen, incident=self.incident)
        for role, values in {"inclusion": inclusion, "draws": times, "population_degree": degrees}.items():
            drawn.mark(role, chosen, values)
        return drawn


@dataclass(frozen=True)
class PSampling(Scheme):
    """Each vertex is kept with probability `p`. Those left isolated are dropped (section 7.3.7).

    For a simulated graphex, `size` may be given instead: the time to thin it to.
    """

    name: ClassVar[str] = "p-sampling"
    unit: ClassVar[str] = "time"

    size: float | None = parameter(NON_NEGATIVE, None)  # type: ignore[assignment]
    p: float | None = parameter(PROBABILITY, None)

    def context(self, population: Population) -> str | None:
        return context.THINNING if population.pairwise else None

    def estimator(self, directed: bool) -> Estimator:
        return Estimator("vertices", composes=True)

    def draw(self, population: Population, rng: np.random.Generator) -> Drawn:
        details = population.summary.provenance.details
        time = details.get("size") if details.get("unit") == "time" else None
        if self.p is not None and self.size is None:
            p = self.p
        elif self.p is None and self.size is not None and time and self.size <= time:
            p = self.size / time
        else:
            raise InputError(
                "The p-sampling scheme needs `p`, the probability of keeping a vertex. For a simulated "
                "graphex it takes `size` instead, up to the time that was simulated."
            )
        total = population.vertex_count
        kept = draws.subset(total, rng.binomial(total, p), rng)
        drawn = Drawn(*population.part(population.within(kept)), probability=p)
        drawn.size, drawn.unit = (len(kept), "vertex") if time is None else (p * time, self.unit)
        drawn.row_columns["inclusion"] = p ** _distinct_members(drawn).astype(float)
        return drawn


@dataclass(frozen=True)
class TSelection(Scheme):
    """The vertices whose `label`, a numeric attribute, is at most the size, less isolates (eq. 7.14)."""

    name: ClassVar[str] = "t-selection"
    unit: ClassVar[str] = "time"

    size: float | None = parameter(NON_NEGATIVE, None)  # type: ignore[assignment]
    label: str = "time"

    def context(self, population: Population) -> str | None:
        return context.THINNING if population.pairwise else None

    def draw(self, population: Population, rng: np.random.Generator) -> Drawn:
        table = population.part(np.arange(0), np.arange(population.vertex_count))[0].vertices
        if not len(table):
            return Drawn(*population.part(np.arange(0)))
        if not table.attributes.schema.get(self.label, pl.Null).is_numeric():
            raise InputError(
                "The t-selection scheme needs each vertex's time, and there is no numeric vertex attribute "
                f"{self.label!r}. Name one with `label`, or use p-sampling, which needs none."
            )
        kept = (table.attribute(self.label) <= self.sized(limit=np.inf)).arg_true()
        return Drawn(*population.part(population.within(kept.to_numpy().astype(np.int64))))
