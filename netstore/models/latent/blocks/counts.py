"""A blockmodel's sufficient statistics: the ties between each two blocks, and their exposures."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy.special import betaln, gammaln

from netstore.core.errors import InputError
from netstore.models.graphs.cells import bernoulli_log_likelihood, pair_table, tie_table
from netstore.networks import Graph, Interactions
from netstore.networks.pairs import PossiblePairs
from netstore.numerics.ragged import key_pairs, pair_keys

if TYPE_CHECKING:
    from scipy.sparse import csr_array


@cache
def cells(count: int, directed: bool) -> tuple[np.ndarray, np.ndarray]:
    """The rows and columns of the distinct pairs of blocks."""
    rows, cols = np.nonzero(np.ones((count, count)) if directed else np.tri(count).T)
    return rows, cols


def table_of(values: np.ndarray, count: int, directed: bool) -> np.ndarray:
    """The square table that has these values in its `cells`."""
    rows, cols = cells(count, directed)
    table = np.empty((count, count))
    table[cols, rows] = values
    table[rows, cols] = values
    return table


def _modes(pairs: PossiblePairs | None, size: int) -> np.ndarray:
    return np.zeros(size, np.uint8) if pairs is None or pairs.modes is None else pairs.modes


def _by_block(pairs: PossiblePairs | None, blocks: np.ndarray, count: int) -> PossiblePairs | None:
    """The possible pairs among one member of each block. No block may hold both modes."""
    if pairs is None:
        return None
    member = np.zeros(count, np.intp)
    member[blocks] = np.arange(len(blocks))
    return pairs.take(member)


class Prior(NamedTuple):
    """Beta(a, b) for each probability of a tie, Jeffreys's by default, and a Dirichlet for the shares."""

    a: float = 0.5
    b: float = 0.5
    concentration: float = 1.0


class BlockCounts(NamedTuple):
    """The sufficient statistics of a partition, called its tally.

    `ties[r, s]` counts ties from r to s; an undirected tie counts both ways. `masses` has a row for each
    direction, with the blocks' total degrees if degrees are corrected for, and their sizes if not.
    """

    ties: np.ndarray
    masses: np.ndarray
    sizes: np.ndarray
    corrected: bool
    #: The part of each block's squared mass that is a vertex with itself, or zero where loops are possible.
    self_pairs: np.ndarray
    #: For two modes, the pairs of blocks that can be tied, as though each block were a vertex.
    two_mode: PossiblePairs | None = None

    @property
    def modes(self) -> np.ndarray:
        """Each block's mode, 0 or 1."""
        return _modes(self.two_mode, len(self.sizes))

    @property
    def possible(self) -> np.ndarray | bool:
        """Whether a tie can go from each block to each."""
        return True if self.two_mode is None else self.two_mode.allowed[np.ix_(self.modes, self.modes)]

    @property
    def directed(self) -> bool:
        return len(self.masses) == 2

    def by_cell(self, table: np.ndarray) -> np.ndarray:
        """The `cells` of a table of ordered pairs, with an undirected pair counted once."""
        rows, cols = cells(len(table), self.directed)
        return table[rows, cols] if self.directed else table[rows, cols] / (1 + (rows == cols))

    @property
    def counts(self) -> np.ndarray:
        """The ties in each cell."""
        return self.by_cell(self.ties)

    @property
    def pairs(self) -> np.ndarray:
        """The possible pairs of different vertices in each cell."""
        return self.by_cell(pair_table(self.sizes) * self.possible)

    @property
    def exposures(self) -> np.ndarray:
        """Each cell's exposure: its pairs or, with degree correction, its products of degrees."""
        products = np.outer(self.masses[0], self.masses[-1]) - np.diag(self.self_pairs)
        return self.by_cell(products.clip(0) * self.possible)

    def regrouped(self, groups: np.ndarray) -> BlockCounts:
        """The tally after block r is renamed `groups[r]`, which may merge blocks."""
        into = np.eye(groups.max() + 1)[groups]
        return BlockCounts(
            into.T @ self.ties @ into,
            self.masses @ into,
            self.sizes @ into,
            self.corrected,
            self.self_pairs @ into,
            _by_block(self.two_mode, groups, into.shape[1]),
        )

    def pooled(self) -> BlockCounts:
        """The tally of one block for each mode."""
        return self.regrouped(self.modes)

    def log_likelihood(self, table: np.ndarray) -> float:
        """The log-probability of a graph whose ties have these probabilities, by their two blocks."""
        probabilities = table[cells(len(table), self.directed)]
        return float(bernoulli_log_likelihood(self.counts, self.pairs, probabilities).sum())

    def profile(self) -> float:
        """The log-likelihood at its maximum given the partition, up to a constant if `corrected`."""
        counts, exposures = self.counts, self.exposures
        rates = counts / np.where(exposures > 0, exposures, 1)
        if self.corrected:
            return float(counts @ np.log(np.where(counts > 0, rates, 1)))
        return float(bernoulli_log_likelihood(counts, exposures, rates).sum())

    def log_icl(self) -> float:
        """The log-probability of the network and the partition, with rates and shares integrated out.

        This is the exact integrated classification likelihood (Côme and Latouche 2015). The rates' prior has
        the network's own mean, so that a sparse network is not charged for ruling out dense ones.
        """
        counts, exposures, count = self.counts, self.exposures, len(self.sizes)
        mean = (counts.sum() + 0.5) / (exposures.sum() + 1)
        if self.corrected:
            ties = gammaln(counts + 1) - (counts + 1) * np.log(exposures + 1 / mean) - math.log(mean)
        else:
            a, b = max(1, mean / (1 - mean)), max(1, (1 - mean) / mean)
            ties = betaln(counts + a, exposures - counts + b) - betaln(a, b)
        partition = gammaln(self.sizes + 1).sum() - gammaln(self.sizes.sum() + count)
        return float(ties.sum() + partition + gammaln(count) + gammaln(count + 1))


@dataclass(frozen=True)
class BlockData:
    """The data of a blockmodel: ties or counted edges, and whether degrees are corrected for."""

    network: Graph | Interactions
    corrected: bool
    #: What each row counts as, in place of its own count.
    values: np.ndarray | None = None
    #: If blocks are to be kept within two modes, the pairs that can be tied.
    two_mode: PossiblePairs | None = None

    @classmethod
    def to_fit(cls, network: Graph | Interactions, corrected: bool) -> BlockData:
        """The data of a fit, which respects any modes."""
        observed = cls(network, corrected)
        if not network.modes:
            return observed
        pairs = PossiblePairs.observed(network.vertices, network.source, network.target, network.directed)
        return replace(observed, two_mode=pairs)

    def __post_init__(self) -> None:
        if self.network.kind not in ("graph", "edge"):
            raise InputError(
                f"A blockmodel needs pairs, and these are {self.network.kind}s. Break them into edges on "
                "purpose with `project`."
            )

    @property
    def size(self) -> int:
        return len(self.network.vertices)

    @cached_property
    def modes(self) -> np.ndarray:
        """Each vertex's mode, 0 or 1. It is also the coarsest partition."""
        return _modes(self.two_mode, self.size).copy()

    @property
    def fewest_blocks(self) -> int:
        return 1 if self.two_mode is None else 2

    @cached_property
    def counts(self) -> np.ndarray:
        """How many ties each row stands for."""
        if self.values is not None:
            return self.values
        return np.ones(self.network.rows) if isinstance(self.network, Graph) else self.network.weights * 1.0

    def logged(self, dispersion: float = 1.0) -> BlockData:
        """Each pair with log2(1 + count), divided by a quasi-likelihood's dispersion."""
        source, target, counts = self.pair_counts
        pairs = Interactions.from_pairs(self.network.vertices, source, target, directed=self.network.directed)
        return replace(self, network=pairs, values=np.log2(1 + counts) / dispersion)

    @cached_property
    def pair_counts(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The two ends of each pair that has a tie, and its total count."""
        keys = pair_keys(self.network.source, self.network.target, self.network.directed)
        keys, rows = np.unique(keys, return_inverse=True)
        return *key_pairs(keys), np.bincount(rows, self.counts, len(keys)).astype(float)

    @cached_property
    def degrees(self) -> np.ndarray:
        """A row of degrees for each direction: out and in, or just one."""
        ends = (self.network.source, self.network.target)
        degrees = np.array([np.bincount(end, self.counts, self.size) for end in ends], float)
        return degrees if self.network.directed else degrees.sum(axis=0, keepdims=True)

    @cached_property
    def weights(self) -> np.ndarray:
        """Each vertex's part in its block's `masses`."""
        return self.degrees if self.corrected else np.ones_like(self.degrees)

    @cached_property
    def loops(self) -> np.ndarray:
        looped = self.network.source == self.network.target
        return np.bincount(self.network.source[looped], self.counts[looped], self.size).astype(float)

    def self_pairs(self, labels: np.ndarray, count: int) -> np.ndarray:
        """See `BlockCounts.self_pairs`. Loops are taken to be impossible in a network that has none."""
        return np.bincount(labels, self._own_products, count)

    @cached_property
    def _own_products(self) -> np.ndarray:
        return self.weights[0] * self.weights[-1] * (not self.loops.any())

    @cached_property
    def matrix(self) -> csr_array:
        """The counts without loops: symmetric or, if directed, the matrix above its transpose."""
        from scipy.sparse import csr_array, vstack

        source, target = self.network.source, self.network.target
        kept: Any = source != target if self.loops.any() else slice(None)
        matrix = csr_array((self.counts[kept], (source[kept], target[kept])), shape=(self.size, self.size))
        return vstack([matrix, matrix.T], format="csr") if self.network.directed else matrix + matrix.T

    def tally(self, labels: np.ndarray, count: int) -> BlockCounts:
        """Count the ties and exposures of a partition into `count` blocks."""
        network, small = self.network, labels.astype(np.min_scalar_type(count * count))
        ends = small.take(network.source), small.take(network.target)
        ties = tie_table(*ends, count, network.directed, self.counts).astype(float)
        masses = np.array([np.bincount(labels, weights, count) for weights in self.weights], float)
        sizes = np.bincount(labels, minlength=count).astype(float)
        self_pairs, two_mode = self.self_pairs(labels, count), _by_block(self.two_mode, labels, count)
        return BlockCounts(ties, masses, sizes, self.corrected, self_pairs, two_mode)

    def design_effects(self, labels: np.ndarray, tally: BlockCounts) -> np.ndarray:
        """The variance of each cell's density over that of independent ties, or 1 if it is less.

        Ties that share a vertex may be dependent, so the variance is that of a U-statistic: it is taken from
        how unevenly the cell's ties fall on its vertices.
        """
        graph, count, sizes = self.network, len(tally.sizes), tally.sizes
        rows, cols = cells(count, graph.directed)
        squares = np.zeros((count, count))

        def ties_by_block(own: np.ndarray, other: np.ndarray) -> np.ndarray:
            places = own * np.int64(count) + labels[other]
            return np.bincount(places, minlength=self.size * count).reshape(-1, count).T

        sent, received = ties_by_block(graph.source, graph.target), ties_by_block(graph.target, graph.source)
        if not graph.directed:
            sent, received = sent + received, np.zeros((count, 1), int)
        for block, (out, into) in enumerate(zip(sent, received, strict=True)):
            inside = labels == block
            squares[:, block] += np.bincount(labels, (out + into * inside) ** 2.0, count)
            squares[block] += np.bincount(labels, (into * ~inside) ** 2.0, count)
        squares = squares if graph.directed else squares + np.tril(squares, -1).T
        even = tally.counts**2 * np.where(rows == cols, 2, 1) * (1 / sizes[rows] + 1 / sizes[cols])
        binomial = tally.counts * (1 - tally.counts / np.maximum(tally.pairs, 1))
        effects = (squares[rows, cols] - even) / np.maximum(binomial, 1e-9) - 1
        return np.where(binomial > 0, effects, 1).clip(1)
