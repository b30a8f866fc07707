"""Traceroute sampling: one shortest path for each pair of a source and a target (section 3.6.1.3)."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, product
from typing import ClassVar

import numpy as np

from netstore.core.results import counted
from netstore.networks import Graph, Interactions
from netstore.numerics import ragged
from netstore.sampling.population import Population
from netstore.sampling.scheme import Drawn, Scheme, named_vertices

MAX_PATHS = 1_000_000

#: Random pairs are drawn until there are enough paths, or until this many have been tried for each.
_TRIES = 20


class _Router:
    """Breadth-first search from both ends. Among equally short routes, lower-numbered vertices win."""

    def __init__(self, population: Population) -> None:
        self.population = population
        #: For the search from the source and that from the target: each vertex's parent in its tree.
        self.parents = np.full((2, population.vertex_count), -1, np.int32)

    def route(self, source: int, target: int) -> list[int] | None:
        """A shortest path between two different vertices, if there is one."""
        seen = [[np.array([source])], [np.array([target])]]
        self.parents[0, source], self.parents[1, target] = source, target
        path = None
        while path is None and len(seen[0][-1]) and len(seen[1][-1]):
            side = int(len(seen[1][-1]) < len(seen[0][-1]))
            parents = self.parents[side]
            start, end = self.population.arcs(seen[side][-1], backward=bool(side))
            fresh = (parents[start] >= 0) & (parents[end] < 0)
            end, start = ragged.key_pairs(np.sort(ragged.pair_keys(end[fresh], start[fresh], True)))
            lowest = np.diff(end, prepend=-1) > 0
            new = end[lowest]
            parents[new] = start[lowest]
            seen[side].append(new)
            met = new[self.parents[1 - side, new] >= 0]
            if len(met):
                path = self._to_root(0, int(met[0]))[::-1] + self._to_root(1, int(met[0]))[1:]
        for parents, waves in zip(self.parents, seen, strict=True):
            parents[np.concatenate(waves)] = -1
        return path

    def _to_root(self, side: int, vertex: int) -> list[int]:
        """The path from a vertex back to the source (side 0) or the target (side 1)."""
        trail = [vertex]
        while (before := self.parents.item(side, trail[-1])) != trail[-1]:
            trail.append(before)
        return trail


@dataclass(frozen=True)
class Traceroute(Scheme):
    """Shortest paths, which follow directions, from sources to targets. The sample is a network of paths.

    Pairs are drawn uniformly and independently, from `sources` and `targets` where those are named. With
    both named and no size, every pair is traced. A pair with no route gives no path.
    """

    name: ClassVar[str] = "traceroute"
    unit: ClassVar[str] = "path"
    stepwise: ClassVar[bool] = True
    values: ClassVar[tuple[type, ...]] = (Interactions, Graph)
    keeps_rows: ClassVar[bool] = False

    sources: Sequence[str] = ()
    targets: Sequence[str] = ()

    def _pairs(self, population: Population, rng: np.random.Generator) -> Iterator[tuple[int, int]]:
        """The sources and targets to try, in order."""
        ends = [
            named_vertices(population, names) if len(names) else np.arange(population.vertex_count)
            for names in (self.sources, self.targets)
        ]
        if self.size is None and len(self.sources) and len(self.targets):
            yield from product(*(end.tolist() for end in ends))
            return
        batch = max(self.sized(limit=MAX_PATHS), 50)
        for _ in range(_TRIES if population.vertex_count else 0):
            yield from zip(*(rng.choice(end, batch).tolist() for end in ends), strict=True)

    def draw(self, population: Population, rng: np.random.Generator) -> Drawn:
        router, failures = _Router(population), 0
        paths: list[list[int]] = []
        for source, target in self._pairs(population, rng):
            if len(paths) == self.size:
                break
            if source != target:
                path = router.route(source, target)
                paths += [path] if path else []
                failures += path is None
        members = np.fromiter(chain.from_iterable(paths), np.int64)
        table, numbers = population.part(members[:0], ragged.distinct(members))
        offsets = ragged.offsets_of(np.array([len(path) for path in paths], np.int64))
        network = Interactions(table.vertices, np.searchsorted(numbers, members), offsets, kind="path")
        drawn = Drawn(network, numbers, size=len(paths))
        if failures:
            drawn.notes.append(f"There was no route for {counted(failures, 'pair')} of source and target.")
        if self.size and len(paths) < self.size:
            drawn.notes.append(f"The search gave up with {len(paths):,} of {counted(self.size, 'path')}.")
        return drawn
