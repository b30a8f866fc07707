"""Graphons (section 6.4.1) and sparse graphons (section 7.2)."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from netstore.core.errors import FitError, choose
from netstore.core.results import counted
from netstore.core.seeds import Seed, resolve_seed
from netstore.models.graphs.cells import bernoulli_log_likelihood
from netstore.models.graphs.diagnostics import GraphFit
from netstore.models.graphs.kernel import NODES, Kernel, KernelLike
from netstore.models.graphs.smoothing import RESOLUTION, smoothed
from netstore.models.graphs.tables import number_list, repeated
from netstore.models.latent.base import VertexModel, summed_out
from netstore.models.latent.blocks.counts import BlockData
from netstore.models.latent.blocks.plain import SBM
from netstore.models.latent.densities import equal_cells, subgraph_densities
from netstore.models.parameters import NON_NEGATIVE, POSITIVE, PROBABILITY, parameter
from netstore.networks import Graph, columns


@dataclass(frozen=True, kw_only=True)
class GraphonFit(GraphFit):
    """Subgraph densities, and two estimates of the probability of a tie by position.

    Attributes:
        block_estimate: A blockmodel's probabilities, as a grid.
        widths: The widths of its cells.
        smoothed_estimate: The kernel-smoothed densities, as a grid of equal cells.
        bandwidth: The bandwidth of that Gaussian kernel.
        positions: Each vertex's block, and its position under the fitted model.
    """

    block_estimate: np.ndarray = field(repr=False)
    widths: np.ndarray = field(repr=False)
    smoothed_estimate: np.ndarray = field(repr=False)
    bandwidth: float
    positions: pl.DataFrame = field(repr=False)
    seed: int


@dataclass(frozen=True)
class Graphon(VertexModel):
    """Each vertex has a uniform position in [0, 1], and `w` gives each pair's probability of a tie.

    `w` is a number, a square grid (whose cells may have `widths`), a formula in u and v, or a function. A
    draw has the vertex attribute `position`. `positions` fixes them, as in a fitted model. A grid is drawn in
    time linear in the ties, and a function in time linear in the pairs.

    Args:
        w: The probability of a tie between two positions.
        widths: The widths of a grid's cells, which are equal unless given.
        positions: Each vertex's position, if it is not to be drawn.
        directed: Whether ties have a direction.

    Raises:
        InputError: If a parameter is outside its domain, or the parameters do not agree in shape.

    Examples:
        >>> graph = Graphon("u * v").simulate(60, seed=1)
        >>> Graphon.fit(graph, seed=1).parameters["density"].covers(0.25)
        True
    """

    name: ClassVar[str] = "graphon"
    degree_check: ClassVar[str] = "excess"
    quick_size: ClassVar[float] = 100_000

    w: KernelLike
    widths: ArrayLike | None = field(default=None, kw_only=True)
    positions: ArrayLike | None = field(default=None, repr=False, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        _ = self.kernel, self._fixed

    @classmethod
    def example(cls) -> Self:
        return cls("0.8 * u * v")

    @classmethod
    def prediction_options(cls, network: Graph) -> dict[str, Any]:
        """In a comparison the block estimate would repeat the blockmodel."""
        return {"method": "smoothed", **SBM.prediction_options(network)}

    @cached_property
    def kernel(self) -> Kernel:
        """The checked `w`."""
        return Kernel(self.w, f"The {self.name} parameter w", self.directed, self.widths)

    @cached_property
    def _fixed(self) -> np.ndarray | None:
        what = f"The {self.name} parameter positions"
        return None if self.positions is None else number_list(self.positions, what, PROBABILITY)

    @cached_property
    def _blocks(self) -> np.ndarray:
        """Each fixed position's cell. A fit sets its own blocks, since a smoothed grid's cells are tiny."""
        return self.kernel.cells(self._fixed)

    def factor(self, size: int) -> float:
        """The factor on `w` in a graph of this many vertices."""
        return 1.0

    def draw(self, size: int, rng: np.random.Generator) -> Graph:
        positions = rng.random(size) if self._fixed is None else repeated(self._fixed, np.arange(size))
        return self.graph(size, self.kernel.pairs(positions, rng, self.factor(size)), position=positions)

    def log_prob(self, network: Graph) -> float:
        """Eq. 6.14, for a small graph: exact for a grid or a low polynomial, and otherwise by quadrature.

        With fixed positions it is the probability given those, at any size for a grid.
        """
        size, (weights, table) = network.size, self.kernel.nodes(NODES)
        known = self._fixed is not None or len(weights) == 1
        self.check_summable(network, 1 if known else len(weights))
        positions = repeated(np.zeros(1) if self._fixed is None else self._fixed, np.arange(size))
        table = np.minimum(1, self.factor(size) * table)
        if not known:
            return summed_out(network, np.broadcast_to(weights, (size, len(weights))), lambda i, j: table)
        if self.kernel.grid is None:
            probabilities = np.minimum(1, self.factor(size) * self.kernel(positions[:, None], positions))
            terms = bernoulli_log_likelihood(network.adjacency().toarray(), 1, probabilities)
            return float(terms[~np.eye(size, dtype=bool)].sum()) / (1 if self.directed else 2)
        return BlockData(network, False).tally(self.kernel.cells(positions), len(table)).log_likelihood(table)

    def tie_probability(self, graph: Graph, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        if self._fixed is None:
            weights, table = self.kernel.nodes(64)
            return np.full(len(source), weights @ np.minimum(1, self.factor(graph.size) * table) @ weights)
        probabilities = self.kernel(repeated(self._fixed, source), repeated(self._fixed, target))
        return np.minimum(1, self.factor(graph.size) * probabilities)

    def replicates_given_degrees(self, network: Graph, count: int, rng: np.random.Generator) -> Iterator[Any]:
        """Draw graphs with this one's degrees, and its numbers of ties between classes of vertices.

        A fitted grid is flat within each cell, so a check by plain draws would reject a smooth graphon. The
        classes are the fitted blocks, cut by degree until there are about sqrt(n) of them.
        """
        from netstore.models.graphs.swaps import swapped

        blocks = self._blocks[self._named.numbers(network.vertices.names)]
        strata = math.ceil(math.sqrt(network.size) / (blocks.max() + 1))
        classes = blocks * strata + equal_cells(network.degrees, blocks, strata, rng)
        return swapped(network, count, rng, classes)

    @classmethod
    def from_grid(cls, probabilities: np.ndarray, size: int, **fields: Any) -> Self:
        """The model of this family that has this grid of probabilities at this size."""
        return cls(probabilities.tolist(), **fields)

    @classmethod
    def estimate(
        cls,
        network: Graph,
        *,
        method: str = "blocks",
        blocks: int | str | None = None,
        starts: int | None = None,
        sweeps: int | None = None,
        bandwidth: float | None = None,
        level: float = 0.95,
        seed: Seed = None,
    ) -> GraphonFit:
        """Both estimates. The fitted model is the one that `method` names: "blocks" or "smoothed".

        The block estimate is a blockmodel's fit. For the smoothed one, vertices are sorted by block and by
        their ties along the direction in which blocks differ most. A graphon is known only up to a
        rearrangement of positions, so it is the subgraph densities that have intervals.

        Args:
            network: The data.
            method: "blocks" or "smoothed".
            blocks: The number of blocks, or the vertex attribute that holds them.
            bandwidth: The Gaussian kernel's, chosen by cross-validation unless given.
            starts: How many partitions the search starts from.
            sweeps: How many passes the Gibbs sampler makes over the vertices.
            level: The confidence level of the intervals.
            seed: A whole number or a NumPy generator. Drawn and recorded unless given.

        Returns:
            The subgraph densities, and both estimates of the graphon.

        Raises:
            InputError: If an option is not valid.
            FitError: If there are fewer than two vertices.
        """
        smooth = choose({"blocks": False, "smoothed": True}, str(method), "method")
        if bandwidth is not None:
            POSITIVE.check(bandwidth, "The bandwidth")
        if network.size < 2:
            raise FitError("There are no pairs of vertices, so there is no graphon to estimate.")
        seed = resolve_seed(seed)
        found = SBM.estimate(network, blocks=blocks, starts=starts, sweeps=sweeps, seed=seed)
        assert isinstance(found.model, SBM)
        members, table, score = _principal_order(
            network, found.model.known_blocks(network.size), found.matrix
        )
        widths = np.bincount(members) / network.size
        rng, resolution = np.random.default_rng(seed), min(RESOLUTION, network.size)
        ranks = equal_cells(members + score, np.zeros_like(members), network.size, rng)
        grid, bandwidth = smoothed(network, ranks * resolution // network.size, bandwidth)
        positions = (ranks + 1e-3) / network.size
        fields = {"directed": network.directed, "names": found.model.names, "positions": positions.tolist()}
        fields["widths"] = None if smooth else widths.tolist()
        model = cls.from_grid(grid if smooth else table, network.size, **fields)
        columns.set_fields(model, _blocks=members)
        by_vertex = {"vertex": network.vertices.names, "block": members, "position": positions}
        return GraphonFit.of(
            cls,
            network,
            method="sorting and smoothing" if smooth else f"a grid of {counted(len(table), 'block')}",
            parameters=subgraph_densities(network, level),
            log_likelihood=model.log_prob(network),
            level=level,
            robust=True,
            notes=(
                "The estimates are the graphon's densities of ties and of shapes of three vertices. The JSON "
                "has the block estimate, the smoothed estimate and each vertex's position.",
            ),
            model=model,
            block_estimate=table,
            widths=widths,
            smoothed_estimate=grid,
            bandwidth=bandwidth,
            positions=pl.DataFrame(by_vertex),
            seed=seed,
        )


def _principal_order(
    graph: Graph, blocks: np.ndarray, table: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Blocks and table renumbered along the first principal axis of the blocks' rows, with degree rising,
    and each vertex's place in [0, 1) along the same axis."""
    shares, rows = np.bincount(blocks) / graph.size, table + table.T
    centred = (rows - shares @ rows) * np.sqrt(np.outer(shares, shares))
    left, strengths, right = np.linalg.svd(centred)
    sign = (1 if left[:, 0] @ centred @ np.sqrt(shares) >= 0 else -1) * (strengths[0] > 0)
    order = np.argsort(sign * left[:, 0] / np.sqrt(shares))
    adjacency = graph.adjacency()
    score = (adjacency + adjacency.T) @ (sign * right[0] / np.sqrt(shares))[blocks]
    return np.argsort(order)[blocks], table[np.ix_(order, order)], (score - score.min()) / (np.ptp(score) + 1)


@dataclass(frozen=True)
class SparseGraphon(Graphon):
    """A graphon whose probabilities among n vertices are multiplied by `scale` / n ** `sparsity` (eq. 7.2).

    They are capped at 1. A function is evaluated only at that share of the pairs. The model is not consistent
    under selection. One graph cannot show the rate, so a fit takes `sparsity` as 1, a steady mean degree.

    Args:
        w: As in `Graphon`.
        scale: The numerator of the factor.
        sparsity: The power of the number of vertices in its denominator.

    Raises:
        InputError: If a parameter is outside its domain, or the parameters do not agree in shape.

    Examples:
        >>> SparseGraphon(1.0, scale=4).factor(100)
        0.04
    """

    name: ClassVar[str] = "sparse-graphon"

    scale: float = parameter(NON_NEGATIVE, 1.0)
    sparsity: float = parameter(NON_NEGATIVE, 1.0)

    @classmethod
    def example(cls) -> Self:
        return cls("(u + v) / 2", scale=3.0)

    @classmethod
    def contexts(cls, options: Mapping[str, Any]) -> frozenset[str]:
        return frozenset()

    @classmethod
    def compared_by_default(cls, network: Graph) -> bool:
        """At one size the fit is that of graphon."""
        return False

    def factor(self, size: int) -> float:
        return self.scale * max(size, 1) ** -self.sparsity

    @classmethod
    def from_grid(cls, probabilities: np.ndarray, size: int, **fields: Any) -> Self:
        top = float(probabilities.max()) or 1.0
        return cls((probabilities / top).tolist(), scale=top * size, **fields)
