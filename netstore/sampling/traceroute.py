"""Traceroute sampling: one shortest path for each pair of a source and a target (section 3.6.1.3)."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, product
from typing import ClassVar

import numpy as np

from netstore.core.results import counted
from netstore.networks import Graph, Interactions, Network, columns
from netstore.sampling.population import Population
from netstore.sampling.scheme import Drawn, Scheme, named_vertices

MAX_PATHS = 1_000_000

#: Random pairs are drawn until there are enough paths, or until this many have been tried for each.
_TRIES = 20


class _Router:
    """Breadth-first search from both ends. Among equally short routes, lower-numbered vertices win."""

    def __init__(self, population: Population) -> None:
        self.population = population
        #: For the search from the source and that from the target: where each vertex was reached from.
        self.back = np.full((2, population.vertex_count), -1, np.int32)

    def _hops(self, frontier: np.ndarray, backward: bool) -> tuple[np.ndarray, np.ndarray]:
        """The starts and ends of the hops in the rows at some vertices, as `netstore.project` has them."""
        rows, summary = self.population.touching(frontier), self.population.summary
        if summary.kind == "hyperedge" and not summary.directed:
            return rows.companions(np.isin(np.arange(summary.declared_vertices), frontier))
        later = np.delete(np.arange(len(rows.members)), rows.offsets[:-1])
        earlier = np.repeat(rows.offsets[:-1], rows.sizes - 1) if summary.kind == "hyperedge" else later - 1
        start, end = rows.members[earlier], rows.members[later]
        if not summary.directed:
            return np.append(start, end), np.append(end, start)
        return (end, start) if backward else (start, end)

    def route(self, source: int, target: int) -> list[int] | None:
        """A shortest path between two different vertices, if there is one."""
        seen = [[np.array([source])], [np.array([target])]]
        self.back[0, source], self.back[1, target] = source, target
        path = None
        while path is None and len(seen[0][-1]) and len(seen[1][-1]):
            side = int(len(seen[1][-1]) < len(seen[0][-1]))
            back = self.back[side]
            start, end = self._hops(seen[side][-1], bool(side))
            fresh = (back[start] >= 0) & (back[end] < 0)
            end, start = columns.key_pairs(np.sort(columns.pair_keys(end[fresh], start[fresh], True)))
            lowest = np.diff(end, prepend=-1) > 0
            new = end[lowest]
            back[new] = start[lowest]
            seen[side].append(new)
            met = new[self.back[1 - side, new] >= 0]
            if len(met):
                path = self._trail(0, int(met[0]))[::-1] + self._trail(1, int(met[0]))[1:]
        for back, waves in zip(self.back, seen, strict=True):
            back[np.concatenate(waves)] = -1
        return path

    def _trail(self, side: int, vertex: int) -> list[int]:
        trail = [vertex]
        while (before := self.back.item(side, trail[-1])) != trail[-1]:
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
    values: ClassVar[tuple[type, ...]] = (Interactions, Graph)

    sources: Sequence[str] = ()
    targets: Sequence[str] = ()

    def holds_all(self, sample: Network, population: Population) -> bool:
        return False

    def _pairs(self, population: Population, rng: np.random.Generator) -> Iterator[tuple[int, int]]:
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
        table, numbers = population.part(members[:0], columns.distinct(members))
        offsets = columns.offsets_of(np.array([len(path) for path in paths], np.int64))
        network = Interactions(table.vertices, np.searchsorted(numbers, members), offsets, kind="path")
        drawn = Drawn(network, numbers, size=len(paths))
        if failures:
            drawn.notes.append(f"There was no route for {counted(failures, 'pair')} of source and target.")
        if len(paths) < (self.size or 0):
            drawn.notes.append(
                f"The search gave up with {len(paths):,} of {counted(self.size or 0, 'path')}."
            )
        return drawn
