"""Random-walk sampling."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, ClassVar

import numpy as np
import polars as pl

from netstore.core.errors import InputError
from netstore.models.parameters import Domain, parameter
from netstore.networks import Graph, Interactions
from netstore.numerics import ragged
from netstore.sampling import draws
from netstore.sampling.design import Estimator
from netstore.sampling.population import Population
from netstore.sampling.scheme import Drawn, Scheme, named_vertices

MAX_STEPS = 5_000_000
#: Estimates need this many independent walks, because each sees one component and may be trapped in a part.
MIN_WALKS = 20


class _Moves:
    """The moves that a walk can make from one vertex: one for each of its appearances."""

    def __init__(self, population: Population, vertex: int) -> None:
        self.population, self.partners = population, None
        if population.pairwise:
            numbers, pairs = population.touching(np.array([vertex]))
            own = (pairs.members == vertex).nonzero()[0]
            self.rows, weights = numbers[own // 2], pairs.weights[own // 2]
            self.partners = pairs.members[own ^ 1]
        else:
            # A hub's rows hold much of the network, so only the rows that are crossed are read.
            self.rows, self.positions, weights = population.appearances(vertex)
        self.degree = int(weights.sum())
        self.ends = weights.cumsum() if population.counted else None

    def take(self, first: float, second: float) -> tuple[int, int, int]:
        """Choose a move from two uniform numbers: its row, which of that row's interactions, and its end."""
        choice, copy = int(first * self.degree), 0
        if self.ends is not None:
            appearance, choice = choice, int(self.ends.searchsorted(choice, "right"))
            copy = self.ends.item(choice) - appearance
        if self.partners is not None:
            return self.rows.item(choice), copy, self.partners.item(choice)
        members = self.population.rows(self.rows[choice : choice + 1]).members
        onward = self.positions.item(choice) + 1 + int(second * (len(members) - 1))
        return self.rows.item(choice), copy, members.item(onward % len(members))


@dataclass(frozen=True)
class RandomWalk(Scheme):
    """The interactions crossed by a walk that ignores directions.

    A step takes a uniform appearance of the current vertex, and moves to another member of that interaction,
    uniformly. The walk is reversible and visits a vertex in proportion to its degree. It starts from that
    distribution, unless its start is named. The steps are shared among `walks` independent walks: by
    default one for every ten steps, from 20 to 200, or one from each named start. `visits` lists a vertex's
    positions in the walks, end to end.
    """

    name: ClassVar[str] = "random-walk"
    unit: ClassVar[str] = "step"
    stepwise: ClassVar[bool] = True
    values: ClassVar[tuple[type, ...]] = (Interactions, Graph)

    walks: int = parameter(Domain(1, MAX_STEPS), 1)
    names: Sequence[str] = ()

    @classmethod
    def with_defaults(cls, settings: dict[str, Any]) -> dict[str, Any]:
        if "names" in settings or not isinstance(settings.get("size"), Real):
            return settings
        return {"walks": int(min(200, max(MIN_WALKS, settings["size"] // 10))), **settings}

    def estimator(self, directed: bool) -> Estimator:
        if len(self.names):
            return Estimator("degree", "a walk from a named vertex represents only its surroundings")
        few = f"a walk stays in one component, so it takes `walks={MIN_WALKS}` to represent the whole network"
        return Estimator("degree", few if self.walks < MIN_WALKS else "")

    def draw(self, population: Population, rng: np.random.Generator) -> Drawn:
        size = self.sized(limit=MAX_STEPS)
        if len(self.names):
            starts = np.repeat(named_vertices(population, self.names), self.walks)
        else:
            starts = draws.by_degree(population, self.walks, rng)
        moves: dict[int, _Moves] = {}
        visits: list[int] = []
        crossed: set[tuple[int, int]] = set()

        def visit(vertex: int) -> _Moves:
            visits.append(vertex)
            if vertex not in moves:
                moves[vertex] = _Moves(population, vertex)
            return moves[vertex]

        for start, uniforms in zip(starts, np.array_split(rng.random((size, 2)), len(starts)), strict=True):
            here = visit(int(start))
            if not here.degree:
                raise InputError("A walk cannot start at a vertex of degree 0. Name another in `names`.")
            for first, second in uniforms.tolist():
                row, copy, vertex = here.take(first, second)
                crossed.add((row, copy))
                here = visit(vertex)

        rows, counts = np.unique(np.array([row for row, _ in crossed], np.int64), return_counts=True)
        steps = pl.DataFrame({"vertex": visits}).with_row_index()
        places = steps.group_by("vertex").agg("index").sort("vertex")
        visited = places["vertex"].to_numpy()
        vertices = ragged.distinct(np.append(population.rows(rows).members, visited))
        drawn = Drawn(*population.part(rows, vertices))
        if population.counted:
            drawn.recount(counts)
        drawn.mark("population_degree", visited, [moves[vertex].degree for vertex in visited.tolist()])
        drawn.mark("visits", visited, places["index"].cast(pl.List(pl.String)).list.join(" "))
        return drawn
