"""Schemes whose unit is a seed's neighbourhood (sections 3.5 and 3.6.2).

Two vertices are neighbours if they share an interaction or a tie, in either direction.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import polars as pl

from netstore.core.errors import InputError
from netstore.core.results import counted, format_number
from netstore.models.parameters import NON_NEGATIVE, Domain, parameter
from netstore.networks import columns
from netstore.sampling import draws
from netstore.sampling.population import Population, Rows
from netstore.sampling.scheme import Drawn, Scheme, named_vertices
from netstore.sampling.vertices import around


@dataclass(frozen=True)
class Seeded(Scheme):
    """Neighbourhoods of seeds, which are drawn uniformly or else named."""

    unit: ClassVar[str] = "seed"

    names: Sequence[str] = ()
    replace: bool = False

    def seeds(self, population: Population, rng: np.random.Generator) -> np.ndarray:
        total = population.vertex_count
        if len(self.names):
            return np.sort(named_vertices(population, self.names, self.size))
        if self.replace and total:
            return columns.distinct(rng.integers(total, size=self.sized()))
        return draws.subset(total, self.sized(total), rng)

    def record_first_wave(self, drawn: Drawn, population: Population, seeds: np.ndarray, rows: Rows) -> None:
        """Give each uniform seed its chance of being a seed or the neighbour of one.

        The sample does not show how many neighbours the other vertices have, so their chances are unknown.
        """
        if not len(self.names):
            chosen = np.zeros(population.vertex_count, bool)
            chosen[seeds] = True
            circles = np.bincount(np.searchsorted(seeds, rows.companions(chosen)[0]), minlength=len(seeds))
            drawn.mark("inclusion", seeds, draws.any_drawn(len(chosen), len(seeds), np.maximum(circles, 1)))


@dataclass(frozen=True)
class Snowball(Seeded):
    """Seeds, their neighbours, those vertices' neighbours and so on, for so many waves.

    The sample keeps the rows within the vertices reached, or with `incident` all that touch them. A wave
    that would pass `max_vertices` is cut to a uniform subset. `wave` says when a vertex was reached.
    """

    name: ClassVar[str] = "snowball"

    waves: int = parameter(NON_NEGATIVE, 1)
    max_vertices: int | None = parameter(Domain(1), None)
    incident: bool = False

    def draw(self, population: Population, rng: np.random.Generator) -> Drawn:
        return self._roll(population, self.seeds(population, rng), rng)

    def outcomes(self, population: Population) -> Iterator[Drawn] | None:
        if self.replace or self.max_vertices or len(self.names):
            return None
        total, unused = population.vertex_count, np.random.default_rng(0)
        return (self._roll(population, seeds, unused) for seeds in draws.subsets(total, self.sized(total)))

    def _roll(self, population: Population, seeds: np.ndarray, rng: np.random.Generator) -> Drawn:
        most = self.max_vertices or population.vertex_count + 1
        if len(seeds) > most:
            raise InputError(f"There are {len(seeds):,} seeds, and --max-vertices is only {most:,}.")
        waves, total, notes = [seeds], len(seeds), []
        # One more than the wave in which each vertex was reached, or 0.
        wave_of = np.zeros(population.vertex_count, np.int32)
        wave_of[seeds] = 1
        first = population.touching(seeds) if self.waves == 1 else None
        cut_at = None
        while len(waves) <= self.waves and cut_at is None:
            near = first.members if first else population.neighbours(waves[-1])
            new = columns.distinct(near.compress(wave_of.take(near) == 0))
            if not len(new):
                notes.append(
                    f"The snowball ended after {counted(len(waves) - 1, 'wave')} with "
                    f"{counted(total, 'vertex')}: no more can be reached from its seeds."
                )
                break
            if total + len(new) > most:
                cut_at, new = len(waves), new[draws.subset(len(new), most - total, rng)]
                notes.append(f"Wave {cut_at} was cut short at the limit of {counted(most, 'vertex')}.")
            wave_of[new] = len(waves) + 1
            waves.append(new)
            total += len(new)
        if self.max_vertices and total < most and not notes:
            notes.append(
                f"The waves ran out at {format_number(total)} of {counted(most, 'vertex')}; raise --waves."
            )
        drawn = around(population, np.sort(np.concatenate(waves)), incident=self.incident)
        wave = wave_of[drawn.numbers] - 1
        drawn.vertex_columns["wave"] = pl.Series(wave, dtype=pl.Int64).scatter(np.flatnonzero(wave < 0), None)
        if first and cut_at is None:
            self.record_first_wave(drawn, population, seeds, first)
        drawn.notes, drawn.cut, drawn.size = notes, cut_at == 1, len(self.names) or None
        return drawn


@dataclass(frozen=True)
class Ego(Seeded):
    """Each seed's ego network: the seed, its neighbours and the rows among them (section 3.5).

    Unlike a one-wave snowball, it leaves out a row that joins the neighbours of different seeds.
    """

    name: ClassVar[str] = "ego"

    def draw(self, population: Population, rng: np.random.Generator) -> Drawn:
        seeds = self.seeds(population, rng)
        first = population.touching(seeds)
        chosen = np.zeros(population.vertex_count, bool)
        chosen[seeds] = True
        seed, neighbour = first.companions(chosen)
        vertices = columns.distinct(np.append(neighbour, seeds))
        rows = population.rows(population.within(vertices))
        whole = _in_one_circle(rows, seed, neighbour, population.vertex_count)
        drawn = Drawn(*population.part(rows.numbers[whole], vertices))
        drawn.mark("wave", vertices, (~chosen[vertices]).astype(np.int64))
        self.record_first_wave(drawn, population, seeds, first)
        drawn.size = len(self.names) or None
        return drawn


def _in_one_circle(rows: Rows, seed: np.ndarray, neighbour: np.ndarray, vertices: int) -> np.ndarray:
    """Whether some seed is a neighbour of all of each row's members.

    A row tries the seeds of its member that has fewest, one in each round, until one will do. Hubs have
    many seeds each, so comparing their whole lists would cost far more.
    """
    circles = np.sort(columns.pair_keys(neighbour, seed, True))
    seeds_of, sizes = columns.key_pairs(circles)[1], np.bincount(neighbour, minlength=vertices)
    ranked = columns.pair_keys(sizes[rows.members], rows.members, True)
    tries, rarest = columns.key_pairs(np.minimum.reduceat(ranked, rows.offsets[:-1]))
    first_seed = columns.offsets_of(sizes)[rarest]
    whole, waiting, tried = np.zeros(len(tries), bool), np.flatnonzero(tries), 0
    while len(waiting):
        positions, offsets = columns.spans(rows.offsets, waiting)
        candidates = np.repeat(seeds_of[first_seed[waiting] + tried], np.diff(offsets))
        wanted = columns.pair_keys(rows.members[positions], candidates, True)
        inside = circles.take(circles.searchsorted(wanted), mode="clip") == wanted
        whole[waiting] = np.logical_and.reduceat(inside, offsets[:-1])
        tried += 1
        waiting = waiting[~whole[waiting] & (tries[waiting] > tried)]
    return whole
