"""Schemes whose unit is a seed's neighbourhood (sections 3.5 and 3.6.2).

Two vertices are neighbours if they share an interaction or a tie, in either direction, unless a snowball
follows out-ties.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import polars as pl

from netstore.core.errors import InputError, choose
from netstore.core.results import counted
from netstore.models.parameters import NON_NEGATIVE, Domain, parameter
from netstore.networks.rows import Rows
from netstore.numerics import ragged
from netstore.sampling import draws
from netstore.sampling.design import Estimator
from netstore.sampling.population import Population
from netstore.sampling.scheme import Drawn, Scheme, named_vertices
from netstore.sampling.vertices import around


@dataclass(frozen=True)
class Seeded(Scheme):
    """Neighbourhoods of seeds, which are drawn uniformly or else named."""

    unit: ClassVar[str] = "seed"

    names: Sequence[str] = ()
    replace: bool = False

    def estimator(self, directed: bool) -> Estimator:
        named = "seeds that were named, not drawn, have no known probability of inclusion"
        return Estimator("seeds", named if len(self.names) else "", triangles=True)

    def seeds(self, population: Population, rng: np.random.Generator) -> np.ndarray:
        """The seeds: in the order named, or else sorted."""
        total = population.vertex_count
        if len(self.names):
            return named_vertices(population, self.names, self.size)
        if self.replace and total:
            return ragged.distinct(rng.integers(total, size=self.sized()))
        return draws.subset(total, self.sized(total), rng)

    def record_inclusion(self, drawn: Drawn, total: int, seeds: np.ndarray, rows: Rows) -> None:
        """Give each uniform seed its probability of being a seed or the neighbour of one.

        The sample does not show how many neighbours the other vertices have, so theirs is unknown.
        """
        if not len(self.names):
            sizes = np.bincount(np.searchsorted(seeds, rows.neighbours(seeds)[0]), minlength=len(seeds))
            drawn.mark("inclusion", seeds, draws.any_drawn(total, len(seeds), np.maximum(sizes, 1)))


@dataclass(frozen=True)
class Snowball(Seeded):
    """Seeds, their neighbours, those vertices' neighbours and so on, for so many waves.

    With `follow="out"` a wave follows only the ties that leave a vertex, as in section 3.6.2. `radii` gives
    each seed its own number of waves: in the order of `names`, or at random to drawn seeds. The sample keeps
    the rows within the vertices reached, or with `incident` all that touch them. A wave that would pass
    `max_vertices` is cut to a uniform subset. The attribute `wave` says when a vertex was first reached.
    """

    name: ClassVar[str] = "snowball"

    waves: int = parameter(NON_NEGATIVE, 1)
    max_vertices: int | None = parameter(Domain(1), None)
    incident: bool = False
    follow: str = "both"
    radii: Sequence[int] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        choose(dict.fromkeys(("both", "out")), self.follow, "direction to follow")
        if not all(isinstance(radius, int | np.integer) and 0 <= radius < 2**31 for radius in self.radii):
            raise InputError(f"`radii` is {self.radii!r}; a radius is a whole number of waves, from 0.")
        if self.radii and (self.waves != 1 or self.replace):
            raise InputError("`radii` gives each distinct seed its waves. Leave out `waves` and `replace`.")

    @classmethod
    def with_defaults(cls, settings: dict[str, Any]) -> dict[str, Any]:
        unsized = "radii" in settings and "names" not in settings and settings.get("size") is None
        return {**settings, "size": np.size(settings["radii"])} if unsized else settings

    def estimator(self, directed: bool) -> Estimator:
        waves = 0 if directed and self.follow == "out" else min(self.radii, default=self.waves)
        # Whether a limit cuts a later wave depends on the seeds, so only the first can be relied on.
        waves = min(waves, 1) if self.max_vertices else waves
        obstacle = super().estimator(directed).obstacle
        if not (obstacle or waves or self.incident):
            obstacle = "the snowball did not keep all of its seeds' ties, as `incident=True` does"
        return Estimator("seeds", obstacle, waves, self.incident, triangles=waves > 0)

    def draw(self, population: Population, rng: np.random.Generator) -> Drawn:
        return self._grow(population, self.seeds(population, rng), rng)

    def outcomes(self, population: Population) -> Iterator[Drawn] | None:
        if self.replace or self.max_vertices or len(self.names) or self.radii:
            return None
        total, unused = population.vertex_count, np.random.default_rng(0)
        return (self._grow(population, seeds, unused) for seeds in draws.subsets(total, self.sized(total)))

    def _radii(self, seeds: int, rng: np.random.Generator) -> np.ndarray:
        """Each seed's number of waves."""
        if not self.radii:
            return np.full(seeds, min(self.waves, 2**31 - 1))
        if len(self.radii) != seeds:
            values = counted(len(self.radii), "value")
            raise InputError(f"`radii` has {values}, for {counted(seeds, 'seed')}.")
        return np.array(self.radii) if len(self.names) else rng.permutation(self.radii)

    def _grow(self, population: Population, seeds: np.ndarray, rng: np.random.Generator) -> Drawn:
        """Breadth-first search. A vertex is expanded again if a seed of larger radius reaches it later."""
        most, radii = self.max_vertices or population.vertex_count + 1, self._radii(len(seeds), rng)
        if len(seeds) > most:
            raise InputError(f"There are {len(seeds):,} seeds, and `max_vertices` is only {most:,}.")
        outward = self.follow == "out" and population.summary.directed
        # With one wave, the seeds' rows give both their neighbours and their inclusion probabilities.
        first = population.touching(np.sort(seeds))[1] if (radii == 1).all() and not outward else None

        def neighbours(vertices: np.ndarray) -> np.ndarray:
            if first is not None:
                return first.members
            if not outward:
                return population.neighbours(vertices)
            tail, head = population.arcs(vertices)
            return head[np.isin(tail, vertices)]

        # For each vertex, 1 + the wave that first reached it and the largest radius that has. 0 if none has.
        reached, radius_of = np.zeros((2, population.vertex_count), np.int32)
        reached[seeds], radius_of[seeds] = 1, radii
        frontiers = {radius: np.sort(seeds[radii == radius]) for radius in np.unique(radii)[::-1].tolist()}
        found, wave, total, cut = [seeds], 0, len(seeds), False
        notes: list[str] = []
        while not notes and (frontiers := {r: front for r, front in frontiers.items() if r > wave}):
            wave += 1
            for radius, front in frontiers.items():
                near = neighbours(front) if len(front) else front
                frontiers[radius] = ragged.distinct(near.compress(radius_of.take(near) < radius))
                radius_of[frontiers[radius]] = radius
            new = np.sort(np.concatenate([*frontiers.values()]))
            if not len(new):
                notes.append(
                    f"The snowball ended after {counted(wave - 1, 'wave')} with {counted(total, 'vertex')}: "
                    "no more can be reached from its seeds."
                )
            new = new[reached[new] == 0]
            if total + len(new) > most:
                new, first = new[draws.subset(len(new), most - total, rng)], None
                notes.append(f"Wave {wave} was cut short at the limit of {counted(most, 'vertex')}.")
                cut = wave == 1
            reached[new], total = wave + 1, total + len(new)
            found.append(new)
        if self.max_vertices and total < most and not notes:
            notes.append(f"The waves ran out at {total:,} of {counted(most, 'vertex')}; raise `waves`.")
        vertices = np.sort(np.concatenate(found))
        drawn = around(population, vertices, incident=self.incident)
        waves = reached.take(drawn.numbers).astype(np.int64) - 1
        drawn.vertex_columns["wave"] = pl.Series(waves).scatter(np.flatnonzero(waves < 0), None)
        if self.radii:
            drawn.mark("radius", np.sort(seeds), radii[np.argsort(seeds)])
        if first is not None:
            self.record_inclusion(drawn, population.vertex_count, seeds, first)
        drawn.notes, drawn.cut, drawn.size = notes, cut, len(self.names) or None
        return drawn


@dataclass(frozen=True)
class Ego(Seeded):
    """Each seed's ego network: the seed, its neighbours and the rows among them (section 3.5).

    Unlike a one-wave snowball, it leaves out a row that joins the neighbours of different seeds.
    """

    name: ClassVar[str] = "ego"

    def draw(self, population: Population, rng: np.random.Generator) -> Drawn:
        seeds = np.sort(self.seeds(population, rng))
        first = population.touching(seeds)[1]
        seed, neighbour = first.neighbours(seeds)
        vertices = ragged.distinct(np.append(neighbour, seeds))
        numbers = population.within(vertices)
        whole = _in_one_ego_network(population.rows(numbers), seed, neighbour, population.vertex_count)
        drawn = Drawn(*population.part(numbers[whole], vertices))
        drawn.mark("wave", vertices, np.isin(vertices, seeds, invert=True).astype(np.int64))
        self.record_inclusion(drawn, population.vertex_count, seeds, first)
        drawn.size = len(self.names) or None
        return drawn


def _in_one_ego_network(rows: Rows, seed: np.ndarray, neighbour: np.ndarray, vertices: int) -> np.ndarray:
    """Whether some seed is a neighbour of all of each row's members.

    A row tries the seeds of its member that has fewest, one in each round, until one will do. Hubs have
    many seeds each, so comparing their whole lists would cost far more.
    """
    known = np.sort(ragged.pair_keys(neighbour, seed, True))
    seeds_of, sizes = ragged.key_pairs(known)[1], np.bincount(neighbour, minlength=vertices)
    ranked = ragged.pair_keys(sizes[rows.members], rows.members, True)
    tries, rarest = ragged.key_pairs(np.minimum.reduceat(ranked, rows.offsets[:-1]))
    first_seed = ragged.offsets_of(sizes)[rarest]
    whole, waiting, tried = np.zeros(len(tries), bool), np.flatnonzero(tries), 0
    while len(waiting):
        positions, offsets = ragged.spans(rows.offsets, waiting)
        candidates = np.repeat(seeds_of[first_seed[waiting] + tried], np.diff(offsets))
        wanted = ragged.pair_keys(rows.members[positions], candidates, True)
        inside = known.take(known.searchsorted(wanted), mode="clip") == wanted
        whole[waiting] = np.logical_and.reduceat(inside, offsets[:-1])
        tried += 1
        waiting = waiting[~whole[waiting] & (tries[waiting] > tried)]
    return whole
