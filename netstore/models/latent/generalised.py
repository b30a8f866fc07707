"""The generalised blockmodel: a graphon for each pair of blocks (eq. 8.4)."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from netstore.core.errors import InputError
from netstore.core.results import counted
from netstore.models.graphs.kernel import Kernel, quadrature
from netstore.models.graphs.tables import number_list, repeated
from netstore.models.latent.base import summed_out
from netstore.models.latent.blocks.base import BlockModel
from netstore.models.latent.blocks.counts import BlockCounts, BlockData, table_of
from netstore.models.latent.blocks.fit import MAX_BLOCKS, BlockFit, Blocks
from netstore.models.latent.densities import equal_cells
from netstore.models.latent.graphon import Graphon
from netstore.models.parameters import PROBABILITY
from netstore.networks import Graph

#: The most cells into which a fit cuts each block.
_MOST_CELLS = 8


@dataclass(frozen=True)
class GeneralisedSBM(BlockModel):
    """Each vertex has a block and a uniform position. `graphons[r][s]` gives the probability of a tie from
    position u of block r to position v of block s, as a number, a grid, a formula or a function.

    In an undirected graph `graphons[s][r]` is the same with u and v exchanged. `blocks` and `shares` are
    as for sbm, and `positions` fixes the positions, as in a fitted model. Its fit has the options of sbm.

    Args:
        graphons: A square list of lists, with a graphon for each pair of blocks.
        positions: Each vertex's position, if it is not to be drawn.
        blocks: Each vertex's block, numbered from 0.
        shares: The probability of each block, where blocks are random.
        directed: Whether ties have a direction.

    Raises:
        InputError: If a parameter is outside its domain, or the parameters do not agree in shape.

    Examples:
        >>> GeneralisedSBM([[1.0, 0.0], [0.0, 1.0]], blocks=[0, 1]).simulate(6, seed=1).rows
        6
    """

    name: ClassVar[str] = "generalised-sbm"
    degree_corrected: ClassVar[bool] = True

    graphons: list
    positions: ArrayLike | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.positions is not None and self.blocks is None:
            raise InputError(f"The {self.name} parameter positions needs the parameter blocks.")
        _ = self._combined, self._given_positions

    @classmethod
    def example(cls) -> Self:
        return cls([["0.9 * u * v", 0.03], [0.03, 0.4]])

    @cached_property
    def _kernels(self) -> list[list[Kernel]]:
        """The checked `graphons`."""
        what, rows = f"The {self.name} parameter graphons", self.graphons
        nested = isinstance(rows, list) and all(isinstance(row, list) for row in rows)
        if not nested or {len(row) for row in rows} != {len(rows)}:
            raise InputError(f'{what} must be a square list of lists, such as [["u * v", 0.1], [0.1, 0.5]].')
        return [
            [Kernel(w, f"{what}[{r}][{s}]", True) for s, w in enumerate(row)] for r, row in enumerate(rows)
        ]

    @property
    def count(self) -> int:
        return len(self._kernels)

    @property
    def table(self) -> np.ndarray:
        return np.array([[kernel.mean() for kernel in row] for row in self._kernels])

    def _values_at(self, points: np.ndarray) -> np.ndarray:
        """The probabilities between these positions of every block."""
        return np.block([[kernel(points[:, None], points) for kernel in row] for row in self._kernels])

    def _side_by_side(self, u: np.ndarray, v: np.ndarray) -> np.ndarray:
        """The `_combined` graphon as a function."""
        (rows, u), (cols, v) = np.divmod(u * self.count, 1), np.divmod(v * self.count, 1)
        probabilities = np.empty(u.shape)
        for r, s in np.ndindex(self.count, self.count):
            inside = (rows == r) & (cols == s)
            probabilities[inside] = self._kernels[r][s](u[inside], v[inside])
        return probabilities

    @cached_property
    def _combined(self) -> Graphon:
        """All the graphons as one, in which block r holds the r-th part of [0, 1]."""
        kernels = [kernel for row in self._kernels for kernel in row]
        points, widths = quadrature(kernels)
        table = self._values_at(points)
        if not self.directed and not np.allclose(table, table.T):
            raise InputError(
                f"The {self.name} parameter graphons is not symmetric: entry [s][r] must be entry [r][s] "
                "with u and v exchanged. Make it so, or set `directed=True`."
            )
        if any(kernel.grid is None for kernel in kernels):
            return Graphon(self._side_by_side, directed=self.directed)
        return Graphon(table, widths=np.tile(widths, self.count), directed=self.directed)

    @cached_property
    def _positions(self) -> np.ndarray | None:
        """The checked `positions`, kept off the edges of their blocks."""
        what = f"The {self.name} parameter positions"
        if self.positions is None:
            return None
        return number_list(self.positions, what, PROBABILITY).clip(1e-9, 1 - 1e-9)

    @cached_property
    def _given_positions(self) -> Graphon | None:
        """The model given fixed blocks and positions."""
        if self._positions is None or self.fixed is None:
            return None
        if len(self._positions) != len(self.fixed):
            raise InputError(f"The {self.name} parameters blocks and positions must have one length.")
        return replace(self._combined, positions=(self.fixed + self._positions) / self.count)

    def draw(self, size: int, rng: np.random.Generator) -> Graph:
        blocks = self.draw_blocks(size, rng)
        positions = (
            rng.random(size) if self._positions is None else repeated(self._positions, np.arange(size))
        )
        keys = self._combined.kernel.pairs((blocks + positions) / self.count, rng)
        return self.graph(size, keys, block=blocks, position=positions)

    def log_prob(self, network: Any) -> float:
        """Eq. 8.5, for a small graph, as for `Graphon`. With fixed positions it is given those."""
        if self._given_positions is not None:
            return self._given_positions.log_prob(network)
        points, weights = quadrature(kernel for row in self._kernels for kernel in row)
        table, size, each = self._values_at(points), network.size, len(points)
        self.check_summable(network, len(table) if self.fixed is None else each)
        if self.fixed is None:
            weights = np.kron(self.memberships(np.arange(size)), weights)
            return summed_out(network, weights, lambda i, j: table)
        blocks, by_blocks = self.known_blocks(size), table.reshape(self.count, each, self.count, each)
        weights = np.tile(weights, (size, 1))
        return summed_out(network, weights, lambda i, j: by_blocks[blocks[i], :, blocks[j]])

    def tie_probability(self, graph: Graph, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        if self._given_positions is not None:
            return self._given_positions.tie_probability(graph, source, target)
        return self.between(source, target)

    def replicates_given_degrees(self, network: Graph, count: int, rng: np.random.Generator) -> Iterator[Any]:
        assert self._given_positions is not None, "Only a fitted model is checked."
        return replace(self._given_positions, names=self.names).replicates_given_degrees(network, count, rng)

    @classmethod
    def estimate_given(cls, found: Blocks, level: float) -> BlockFit:
        """The mean probability for each pair of blocks, and a grid for each, on cells of similar degree.

        Unknown blocks are found with degree correction, since degrees may vary within a block. The number
        of cells is chosen by the integrated likelihood.
        """
        network, seed = found.observed.network, found.seed
        plain = BlockData(network, False)
        members, count = found.numbers, found.count
        most = max(1, min(_MOST_CELLS, MAX_BLOCKS // count, np.bincount(members).min() // 2))

        def cut(each: int) -> tuple[np.ndarray, BlockCounts]:
            within = equal_cells(network.degrees, members, each, np.random.default_rng(seed))
            return within, plain.tally(members * each + within, count * each)

        within, tally = max(map(cut, range(1, most + 1)), key=lambda found: found[1].log_icl())
        each = len(tally.sizes) // count
        table = table_of(tally.counts / np.maximum(tally.pairs, 1), count * each, network.directed)
        grids = table.reshape(count, each, count, each).transpose(0, 2, 1, 3)
        positions = (within + 0.5) / each
        model = cls(grids.tolist(), positions.tolist(), **found.model_fields())
        return found.result(
            model,
            "p",
            found.densities(level),
            grids.mean(axis=(2, 3)),
            level,
            by_vertex={"position": positions},
            notes=["Each p is the mean of that pair's graphon."],
            method=f"a grid of {counted(each, 'cell')} in each block",
            log_likelihood=model.log_prob(network),
            seed=seed,
        )
