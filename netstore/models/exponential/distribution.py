"""An ERGM's distribution on a space of graphs, at given coefficients: draws and probabilities."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import expit

from netstore.core.errors import InputError
from netstore.core.progress import progress
from netstore.models.exponential import dyads
from netstore.models.exponential.space import FEW_PAIRS, Space, subset, subset_marginals
from netstore.networks import Graph
from netstore.networks.pairs import among, joined
from netstore.numerics import mcmc, ragged
from netstore.numerics.newton import Choices, Probabilities

if TYPE_CHECKING:
    from netstore.models.exponential.chain import Chain

#: The most vertices and ties in a chain and, where shared partners count, the most two-paths.
MAX_CHAIN_VERTICES = 2_000_000
MAX_CHAIN_TIES = 5_000_000
MAX_TWO_PATHS = 200_000_000
#: A chain is given up after this many sweeps or, if it has had a thousand sweeps, this many steps.
MAX_SWEEPS = 1 << 15
PATIENCE = 100_000_000


def _too_large(problem: str) -> InputError:
    return InputError(
        f"Under these coefficients the graph {problem}. Unless it is meant to be that large, the model is "
        "probably degenerate: lower the coefficients of triangles, stars or shared partners."
    )


@dataclass(frozen=True, eq=False)
class Distribution:
    """Independent dyads are handled exactly, and so are a few free pairs. The rest takes a Markov chain."""

    space: Space
    coefficients: np.ndarray

    @property
    def exact(self) -> bool:
        """Whether a draw needs no Markov chain."""
        return self.space.design.independent or self.space.free_count <= FEW_PAIRS

    @cached_property
    def odds(self) -> np.ndarray:
        """The design's table, in log-odds."""
        return self.space.design.table @ self.coefficients[:, None]

    @cached_property
    def log_normaliser(self) -> float:
        """The log of the sum in eq. 2.9."""
        if not self.space.design.independent:
            return float(self._every_graph.log_normaliser[0])
        tables = self.space.choices()
        sums = (table.weight @ table.probabilities(self.coefficients).log_normaliser for table in tables)
        return float(sum(sums) + self.space.design.constants @ self.coefficients)

    def log_prob(self, graph: Graph) -> float:
        """The log-probability of a graph of the space."""
        return -self.log_normaliser + float(self.space.totals(graph) @ self.coefficients)

    def draw(self, rng: np.random.Generator, start: Graph | None = None) -> np.ndarray:
        """The ties of one graph. A chain from `start` finds its own length; one from nothing reuses one."""
        if self.space.design.independent:
            return self._independent_draw(rng)
        if self.exact:
            pairs, cumulative = self._enumerated
            number = int(cumulative.searchsorted(rng.random() * cumulative[-1], "right"))
            return np.append(self.space.kept, subset(pairs, number))
        if (size := self.space.design.size) > MAX_CHAIN_VERTICES:
            raise InputError(
                f"Dyad-dependent terms need a Markov chain, whose limit is {MAX_CHAIN_VERTICES:,} vertices, "
                f"not {size:,}."
            )
        chain = self.space.chain() if start is None else self.space.chain(start.keys)
        steps = self._burn_in if start is None else self.burn_in(chain, rng)
        self._run(chain, 1, steps, rng)
        return chain.keys()

    def draws(self, start: Graph, count: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
        """The ties of many graphs. One chain gives them, at least three autocorrelation times apart."""
        if self.exact:
            yield from (self.draw(rng) for _ in range(count))
            return
        chain = self.space.chain(start.keys)
        interval = self.burn_in(chain, rng) // 2
        for _ in range(count):
            self._run(chain, 1, interval, rng)
            yield chain.keys()

    @property
    def _every_graph(self) -> Probabilities:
        return Choices.among(self.space.enumerated).probabilities(self.coefficients)

    @cached_property
    def _enumerated(self) -> tuple[np.ndarray, np.ndarray]:
        """The free pairs, and the cumulative probabilities of their subsets."""
        return self.space.free_pairs(), self._every_graph.outcomes.cumsum()

    @cached_property
    def _burn_in(self) -> int:
        """The burn-in of a chain from the empty graph, found once by a pilot run."""
        # The pilot has a seed of its own, so a draw does not depend on which draws came before it.
        with progress("Finding how long the Markov chain must run"):
            return self.burn_in(self.space.chain(), np.random.default_rng(0), least=500_000)

    def _independent_draw(self, rng: np.random.Generator) -> np.ndarray:
        """Draw the listed dyads one by one, and the others by thinning a blockmodel."""
        space, design = self.space, self.space.design
        keys = []
        if len(space.listed_dyads):
            ends = ragged.key_pairs(space.listed_dyads)
            probabilities = space.dyad_choices(*ends).probabilities(self.coefficients)
            keys.append(dyads.choose_states(*ends, probabilities.outcomes, rng))
        if space.within is None:
            plain = dyads.draw(
                lambda i, j: space.dyad_states(i, j, self.odds, listed=False)[..., 0] + space.offsets(i, j),
                *design.bounds(self.odds),
                float(design.mutual_of(self.odds)[0]) if design.directed else None,
                rng,
                design.possible.modes,
            )
            if len(space.listed_dyads):
                plain = plain[~among(space.listed_dyads, ragged.pair_keys(*ragged.key_pairs(plain), False))]
            keys.append(plain)
        return joined(keys)

    def _run(self, chain: Chain, draws: int, interval: int, rng: np.random.Generator) -> np.ndarray:
        """Sample a chain's statistics, and refuse a graph that grows past the limits."""
        from netstore.models.exponential.chain import TooManyTies

        try:
            trace = chain.sample(self.coefficients, draws, interval, rng, MAX_CHAIN_TIES)
        except TooManyTies:
            raise _too_large(f"passes a Markov chain's limit of {MAX_CHAIN_TIES:,} ties") from None
        design = self.space.design
        if (design.triadic or design.pairwise) and chain.two_paths > MAX_TWO_PATHS:
            raise _too_large(f"passes a Markov chain's limit of {MAX_TWO_PATHS:,} two-paths")
        return trace

    def burn_in(self, chain: Chain, rng: np.random.Generator, least: int = 0) -> int:
        """Run a chain until its later half spans ten autocorrelation times of every statistic.

        Returns a number of steps after which it has forgotten its start: twice those that it took to reach
        the later half's means, and six autocorrelation times.
        """
        rows: list[np.ndarray] = []
        lengths: list[int] = []
        while len(rows) < MAX_SWEEPS and (len(rows) < 1024 or sum(lengths) < PATIENCE):
            ties = chain.ties
            for _ in range(max(64, len(rows)) // 8):
                lengths += [chain.sweep] * 8
                rows.extend(self._run(chain, 8, lengths[-1], rng))
            trace, steps = np.array(rows), np.cumsum(lengths)
            later = trace[len(trace) // 2 :]
            times = mcmc.effective_sizes(later[None]).min()
            if times >= 10 and steps[-1] >= least:
                sides = np.sign(trace - later.mean(axis=0))
                arrival = (sides * sides[0] <= 0).argmax(axis=0).max()
                return int(2 * steps[arrival] + max(6 * len(later) / times, 20) * lengths[-1])
            if len(rows) >= 256 and steps[-1] > PATIENCE / 10 and chain.ties > 1.25 * ties + 1000:
                raise _too_large("keeps filling with ties, and the Markov chain finds no balance")
        raise InputError(
            f"The Markov chain did not converge in {len(rows):,} sweeps, so no draw would follow the model. "
            "These coefficients are at or near degeneracy: weaken the dyad-dependent ones."
        )

    def conditional(self, graph: Graph, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        """The probability of each tie, given the rest of a graph."""
        keys = ragged.pair_keys(np.asarray(source), np.asarray(target), graph.directed)
        possible = self.space.design.possible.contains(source, target)
        return possible * expit(self.space.changes(graph, keys) @ self.coefficients)

    def marginal(self, start: Graph, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        """The probability of the tie of each free pair.

        Where a chain is needed it is the mean of the conditional probability over 64 graphs of one chain.
        """
        if self.space.design.independent:
            probabilities = self.space.dyad_choices(source, target).probabilities(self.coefficients).outcomes
            return probabilities[::2].sum(axis=0)
        keys = ragged.pair_keys(source, target, start.directed)
        if self.exact:
            pairs, cumulative = self._enumerated
            return subset_marginals(pairs, np.diff(cumulative, prepend=0), keys)
        chain, rng, total = self.space.chain(start.keys), np.random.default_rng(0), np.zeros(len(keys))
        interval = math.ceil(self.burn_in(chain, rng) / 6)
        for _ in range(64):
            self._run(chain, 1, interval, rng)
            total += expit(chain.changes(keys) @ self.coefficients)
        return total / 64
