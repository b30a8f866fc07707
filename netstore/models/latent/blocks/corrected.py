"""Degree-corrected blockmodels (section 8.2.3), for counts and for simple graphs."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammaln, ndtr, xlogy

from netstore.core.errors import InputError
from netstore.core.results import Estimate
from netstore.models.adequacy import Diagnostic
from netstore.models.graphs.tables import check_direction, number_list, repeated, square
from netstore.models.latent.base import summed_out
from netstore.models.latent.blocks.base import TableModel
from netstore.models.latent.blocks.counts import BlockData, cells, table_of
from netstore.models.latent.blocks.degree_matching import match_degrees
from netstore.models.latent.blocks.fit import BlockFit, Blocks
from netstore.models.latent.blocks.poisson import Means, dispersions, match_counts, ratio
from netstore.models.parameters import NON_NEGATIVE
from netstore.networks import Graph, Interactions
from netstore.numerics import ragged
from netstore.numerics.intervals import poisson_rate


@dataclass(frozen=True)
class CorrectedModel(TableModel):
    """A pair has a Poisson count, whose mean is its blocks' entry of `rates` times its vertices' `weights`.

    The weights are 1 unless given, and are recycled if they are too few. In a directed network a target's
    weight comes from `in_weights`, if they are given. A draw has them as vertex attributes.
    """

    degree_check: ClassVar[str] = "matched"
    degree_corrected: ClassVar[bool] = True

    rates: ArrayLike
    weights: ArrayLike | None = field(default=None, repr=False)
    in_weights: ArrayLike | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self._weights) == 2 and not self.directed:
            raise InputError(f"The {self.name} parameter in_weights needs `directed=True`.")

    @cached_property
    def table(self) -> np.ndarray:
        """The checked `rates`."""
        return square(self.rates, f"The {self.name} parameter rates", self.directed, NON_NEGATIVE)

    @cached_property
    def _weights(self) -> list[np.ndarray]:
        """The checked `weights`, and then any `in_weights`."""
        given = {"weights": [1] if self.weights is None else self.weights, "in_weights": self.in_weights}
        what = f"The {self.name} parameter "
        return [
            number_list(values, what + name, NON_NEGATIVE)
            for name, values in given.items()
            if values is not None
        ]

    def means(self, blocks: np.ndarray) -> Means:
        """The mean counts among the first vertices, given their blocks."""
        weights = np.array([repeated(side, np.arange(len(blocks))) for side in self._weights])
        return Means(blocks, weights, self.table, self.directed)

    def replicates_given_degrees(self, network: Any, count: int, rng: np.random.Generator) -> Iterator[Any]:
        from netstore.models.graphs.swaps import swapped

        means = self.means(self.known_blocks(len(self._named)))
        numbers = self._named.numbers(network.vertices.names)
        odds, loops = (means.weights[:, numbers], means.rates), means.loops and self.value is Interactions
        return swapped(network, count, rng, means.blocks[numbers], means=odds, loops=loops)

    @classmethod
    def estimate_given(cls, found: Blocks, level: float) -> BlockFit:
        """Edges get the model for counts, and a graph the model for graphs.

        Weights have the mean 1 in each block, so a rate is the mean count between two average vertices.
        """
        observed, network, tally = found.observed, found.observed.network, found.tally
        means, distinct = match_counts(observed, found.numbers, tally), cells(found.count, network.directed)
        if isinstance(network, Graph):
            means, information, bias = match_degrees(observed, means, tally)
        else:
            overall, by_cell = dispersions(observed, means)
            # A cell with few counts says little of its own dispersion, so it borrows from the rest.
            borrowed = 1 + (overall - 1) / (1 + tally.counts / (20 * max(overall, 1)))
            effects = np.maximum(by_cell, borrowed).clip(1)
            information, bias = tally.counts / effects, np.zeros(len(effects))
        rates, pairs, between = found.averaged(lambda drawn: (drawn.counts, np.maximum(drawn.pairs, 0.5)))
        # The averages are of counts for each pair, and this factor turns those into rates.
        factor = ratio(means.rates[distinct], tally.counts / np.maximum(tally.pairs, 0.5))
        rates, between = rates * factor, between * factor**2
        exposures = np.divide(information, rates, out=pairs, where=information > 0)
        exposures /= 1 + between * exposures / np.maximum(rates, 1e-300)
        table = table_of(rates, found.count, network.directed)
        estimates = [_rate(*cell, level) for cell in zip(rates, exposures, bias, strict=True)]
        values, fields = [table.tolist(), *means.weights.tolist()], dict[str, Any]()
        if isinstance(network, Graph):
            model: CorrectedModel = DegreeCorrectedSBM(*values, **found.model_fields())
            fields = {"method": "matching degrees and the blocks' ties", "robust": False}
        else:
            model = PoissonSBM(*values, **found.model_fields(), loops=means.loops)
        fields["log_likelihood"] = model.log_prob(network)
        return found.result(model, "rate", estimates, table, level, by_vertex=_attributes(means), **fields)

    @classmethod
    def diagnose(cls, fit: Any, network: Any, rng: np.random.Generator) -> Sequence[Diagnostic]:
        """Counts are also checked for overdispersion, by the normal approximation to Pearson's statistic."""
        found = super().diagnose(fit, network, rng)
        if isinstance(network, Graph) or not network.rows:
            return found
        observed, means = BlockData(network, True), fit.model.means(fit.model.fixed)
        dispersion, _ = dispersions(observed, means)
        total, squares = means.total(), means._replace(weights=means.weights**2, rates=means.rates**2).total()
        p_value = ndtr((1 - dispersion) * total / math.sqrt(total + 2 * squares))
        name = "the variance of a pair's count over its mean"
        return [Diagnostic(name, dispersion, 1, p_value, 1.5), *found]


def _attributes(means: Means) -> dict[str, Any]:
    return dict(zip(("weight", "in_weight"), means.weights, strict=False))


def _rate(rate: float, exposure: float, bias: float, level: float) -> Estimate:
    """A rate, whose interval reaches down to that of the rate less its bias.

    The bias is known only to first order, so the upper end is left where it is.
    """
    low = poisson_rate(rate * exposure, exposure * (1 + bias), level).low
    return replace(poisson_rate(rate * exposure, exposure, level), estimate=float(rate), low=low)


@dataclass(frozen=True)
class PoissonSBM(CorrectedModel):
    """The degree-corrected blockmodel for counts of edges and loops (Karrer and Newman 2011).

    A pair's count is Poisson. Its mean is its blocks' entry of `rates` times its two vertices' `weights`, or
    for a directed pair's target `in_weights`. `blocks` and `shares` are as for sbm. A draw has a counted row
    for each pair that met. Unless `loops`, no vertex meets itself; a fit to data without loops sets that.

    Args:
        rates: The mean between vertices of weight 1, with a row and a column for each block.
        weights: Each vertex's weight.
        in_weights: Each vertex's weight as a target, if that differs.
        blocks: Each vertex's block, numbered from 0.
        loops: Whether a vertex can meet itself.
        shares: The probability of each block, where blocks are random.
        directed: Whether ties have a direction.
        modes: For a two-mode network, the mode of each block.

    Raises:
        InputError: If a parameter is outside its domain, or the parameters do not agree in shape.

    Examples:
        >>> PoissonSBM([[50.0]], loops=False).simulate(4, seed=1).rows
        6
    """

    name: ClassVar[str] = "poisson-sbm"
    two_mode_version: ClassVar[str | None] = name
    value: ClassVar[type] = Interactions

    loops: bool = field(default=True, kw_only=True)

    def means(self, blocks: np.ndarray) -> Means:
        return super().means(blocks)._replace(loops=self.loops)

    @classmethod
    def example(cls) -> Self:
        return cls([[1.5, 0.1], [0.1, 1.0]], weights=[0.5, 0.5, 2.0], blocks=[0, 1])

    def draw(self, size: int, rng: np.random.Generator) -> Interactions:
        means = self.means(self.draw_blocks(size, rng))
        keys, counts = means.draw(rng)
        vertices = self.vertices(size, block=means.blocks, **_attributes(means))
        source, target = ragged.key_pairs(keys)
        return Interactions.from_pairs(vertices, source, target, directed=self.directed, count=counts)

    def log_prob(self, network: Interactions) -> float:
        """The probability of each pair's total count, in no order. The blocks must be fixed."""
        check_direction(self.directed, network, self.name)
        observed = BlockData(network, True)
        if not self.known:
            raise InputError(f"An exact probability under {self.name} needs the parameter blocks.")
        means = self.means(self.known_blocks(observed.size))
        source, target, counts = observed.pair_counts
        return float((xlogy(counts, means.at(source, target)) - gammaln(counts + 1)).sum() - means.total())


@dataclass(frozen=True)
class DegreeCorrectedSBM(CorrectedModel):
    """The degree-corrected blockmodel for simple graphs: a tie has the probability 1 - exp(-mean).

    The mean is the blocks' entry of `rates` times the two vertices' `weights`, or for a directed tie's target
    `in_weights`. `blocks` and `shares` are as for sbm.

    Args:
        rates: The mean between vertices of weight 1, with a row and a column for each block.
        weights: Each vertex's weight.
        in_weights: Each vertex's weight as a target, if that differs.
        blocks: Each vertex's block, numbered from 0.
        shares: The probability of each block, where blocks are random.
        directed: Whether ties have a direction.
        modes: For a two-mode network, the mode of each block.

    Raises:
        InputError: If a parameter is outside its domain, or the parameters do not agree in shape.

    Examples:
        >>> DegreeCorrectedSBM([[50.0]], weights=[1, 1, 0]).simulate(3, seed=1).degrees.tolist()
        [1, 1, 0]
    """

    name: ClassVar[str] = "degree-corrected-sbm"
    two_mode_version: ClassVar[str | None] = name
    also_fits: ClassVar[tuple[type, ...]] = (Interactions,)

    @classmethod
    def example(cls) -> Self:
        return cls([[0.8, 0.05], [0.05, 0.6]], weights=[0.5, 0.5, 2.0])

    def draw(self, size: int, rng: np.random.Generator) -> Graph:
        means = self.means(self.draw_blocks(size, rng))
        keys, _ = means.draw(rng)
        ties = keys[np.not_equal(*ragged.key_pairs(keys))]
        return self.graph(size, ties, block=means.blocks, **_attributes(means))

    def log_prob(self, network: Graph) -> float:
        """Given the blocks if they are fixed. Random ones are summed out, which only a small graph allows."""
        self.check_summable(network, 1 if self.known else self.count)
        means, numbers = self.means(self.known_blocks(network.size)), np.arange(network.size)
        if not self.known:
            products, memberships = np.outer(*means.weights[[0, -1]]), self.memberships(numbers)
            return summed_out(network, memberships, lambda i, j: -np.expm1(-products[i, j] * self.table))
        tied = means.at(network.source, network.target)
        untied = means._replace(loops=False).total() - tied.sum()
        with np.errstate(divide="ignore"):
            return float(np.log(-np.expm1(-tied)).sum() - max(untied, 0.0))

    def tie_probability(self, graph: Graph, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        weights = repeated(self._weights[0], source) * repeated(self._weights[-1], target)
        if self.fixed is not None:
            return -np.expm1(-weights * self.between(source, target))
        shares = np.outer(self.block_probabilities, self.block_probabilities)
        return -np.expm1(-np.outer(weights, self.table)) @ shares.ravel()
