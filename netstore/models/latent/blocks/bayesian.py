"""The Bayesian blockmodel (section 8.2.2)."""

import itertools
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaincinv, betaln, gammaln

from netstore.core.errors import InputError
from netstore.core.results import Estimate
from netstore.core.seeds import Seed
from netstore.models.graphs.tables import square
from netstore.models.latent.blocks.base import NEGLIGIBLE, TableModel
from netstore.models.latent.blocks.counts import BlockCounts, BlockData, Prior, cells, table_of
from netstore.models.latent.blocks.fit import MAX_BLOCKS, BlockFit, Blocks
from netstore.models.parameters import POSITIVE, Domain, parameter
from netstore.networks import Graph
from netstore.networks.pairs import block_pairs


@dataclass(frozen=True)
class BayesianSBM(TableModel):
    """A blockmodel with `k` blocks, whose probabilities of a tie are drawn from Beta(`a`, `b`).

    `a` and `b` are numbers or tables by blocks. Unless the blocks are fixed, their shares are drawn from a
    Dirichlet distribution whose mean is `shares` and whose parameters average `concentration`. The graph is
    then exchangeable, and not dissociated. A fitted model is the posterior predictive one, given the blocks.

    Args:
        k: The number of blocks.
        a: The first shape of each probability's Beta prior.
        b: The second shape.
        concentration: The mean parameter of the shares' Dirichlet prior.
        blocks: Each vertex's block, numbered from 0.
        shares: The probability of each block, where blocks are random.
        directed: Whether ties have a direction.
        modes: For a two-mode network, the mode of each block.

    Raises:
        InputError: If a parameter is outside its domain, or the parameters do not agree in shape.

    Examples:
        >>> BayesianSBM(k=2, a=1.0, b=9.0).simulate(30, seed=1).size
        30
    """

    name: ClassVar[str] = "bayesian-sbm"
    two_mode_version: ClassVar[str | None] = name

    k: int = parameter(Domain(1, MAX_BLOCKS), 2)
    a: ArrayLike = 1.0
    b: ArrayLike = 1.0
    concentration: float = parameter(POSITIVE, 1.0)

    def __post_init__(self) -> None:
        super().__post_init__()
        _ = self._shapes

    @classmethod
    def example(cls) -> Self:
        return cls(2, a=[[6, 1], [1, 4]], b=[[4, 19], [19, 6]], concentration=5.0)

    @property
    def count(self) -> int:
        return int(self.k)

    @cached_property
    def _shapes(self) -> list[np.ndarray]:
        """`a` and `b` for each of the `cells`."""
        shapes = []
        for name, value in (("a", self.a), ("b", self.b)):
            what = f"The {self.name} parameter {name}"
            table = square(value, what, self.directed, POSITIVE)
            if len(table) not in (1, self.count):
                raise InputError(f"{what} has {len(table)} rows, and k is {self.k}.")
            shapes.append(np.broadcast_to(table, (self.count, self.count))[cells(self.count, self.directed)])
        return shapes

    @property
    def table(self) -> np.ndarray:
        a, b = self._shapes
        return table_of(a / (a + b), self.count, self.directed)

    @property
    def _dirichlet(self) -> np.ndarray:
        return np.maximum(self.concentration * self.count * self.block_probabilities, 1e-300)

    def draw(self, size: int, rng: np.random.Generator) -> Graph:
        table = table_of(rng.beta(*self._shapes), self.count, self.directed)
        blocks = self.draw_blocks(size, rng, rng.dirichlet(self._dirichlet))
        return self.graph(size, block_pairs(blocks, table, rng, self.directed), block=blocks)

    def log_prob(self, network: Graph) -> float:
        """The marginal likelihood. Random blocks are summed out, which only a tiny graph allows."""
        known = self.known
        self.check_summable(network, 1 if known else self.count**2)
        every = itertools.product(range(self.count), repeat=0 if known else network.size)
        partitions = [self.known_blocks(network.size)] if known else np.array(list(every), int)
        observed, (a, b), shapes = BlockData(network, False), self._shapes, self._dirichlet
        ties, pairs, sizes = _stacked([observed.tally(blocks, self.count) for blocks in partitions])
        logs = (betaln(a + ties, b + pairs - ties) - betaln(a, b)).sum(axis=1)
        if not known:
            logs += (gammaln(shapes + sizes) - gammaln(shapes)).sum(axis=1)
            logs += gammaln(shapes.sum()) - gammaln(shapes.sum() + network.size)
        return float(np.logaddexp.reduce(logs))

    def tie_probability(self, graph: Graph, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        return self.between(source, target)

    @classmethod
    def estimate(
        cls,
        network: Any,
        *,
        blocks: int | str | None = None,
        a: float = 1.0,
        b: float = 1.0,
        concentration: float = 1.0,
        starts: int | None = None,
        sweeps: int | None = None,
        level: float = 0.95,
        seed: Seed = None,
    ) -> BlockFit:
        """Posterior means and equal-tailed intervals under these priors.

        Args:
            network: A graph.
            blocks: The number of blocks, or the vertex attribute that holds them. By default it is chosen.
            a: The first shape of each probability's Beta prior.
            b: The second shape.
            concentration: The parameter of the shares' symmetric Dirichlet prior.
            starts: How many partitions the search starts from.
            sweeps: How many passes the Gibbs sampler makes over the vertices.
            level: The level of the intervals.
            seed: A whole number or a NumPy generator. Drawn and recorded unless given.

        Returns:
            The estimates for each pair of blocks, and the memberships.

        Raises:
            InputError: If an option is not valid.
            FitError: If there are no vertices.
        """
        POSITIVE.check([a, b, concentration], "One of the options a, b and concentration")
        prior = Prior(a, b, concentration)
        found = Blocks.of(BlockData.to_fit(network, False), blocks, seed, starts, sweeps, prior)
        ties, pairs, sizes = _stacked(found.tallies)
        shapes = a + ties, b + pairs - ties
        # Clear clustering of ties at vertices tempers the likelihood.
        effects = np.where(found.design_effects > 1.5, found.design_effects, 1.0)
        tempered = a + ties / effects, b + (pairs - ties) / effects
        others = (network.size - sizes) + (found.count - 1) * concentration
        present, absent = (table_of(shape.mean(axis=0), found.count, network.directed) for shape in shapes)
        present = np.where(found.tally.possible, present, NEGLIGIBLE * absent / 2)
        model = cls(found.count, present.tolist(), absent.tolist(), concentration, **found.model_fields())
        estimates, means = _beta_mixture(*tempered, level), present / (present + absent)
        shares = _beta_mixture(sizes + concentration, np.maximum(others, 1e-12), level)
        how = "given the blocks" if found.probabilities is None else "from Gibbs sampling"
        method = f"the posterior {how}"
        return found.result(model, "p", estimates, means, level, shares=shares, method=method)


def _stacked(tallies: list[BlockCounts]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The ties and pairs by cell, and the sizes by block, with a row for each tally."""
    ties = np.array([tally.counts for tally in tallies])
    return ties, np.array([tally.pairs for tally in tallies]), np.array([tally.sizes for tally in tallies])


def _beta_mixture(a: np.ndarray, b: np.ndarray, level: float) -> list[Estimate]:
    """Approximate each column's mixture of Beta distributions by one with the same two moments."""
    means = a / (a + b)
    mean = means.mean(axis=0)
    variance = (means * (b / (a + b)) / (a + b + 1)).mean(axis=0) + means.var(axis=0)
    rest = (b / (a + b)).mean(axis=0)
    total = mean * rest / variance - 1
    ends = [betaincinv(mean * total, rest * total, tail) for tail in ((1 - level) / 2, (1 + level) / 2)]
    return [Estimate(*row) for row in np.column_stack([mean, np.sqrt(variance), *ends]).tolist()]
