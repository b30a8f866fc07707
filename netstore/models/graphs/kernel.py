"""A graphon: the probability of a tie, as a function of two positions in [0, 1] (section 6.4.1)."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import Any, TypeAlias

import numpy as np

from netstore.core.errors import InputError
from netstore.models.graphs.expressions import function_of
from netstore.models.graphs.tables import normalised, square
from netstore.models.parameters import PROBABILITY
from netstore.networks.pairs import block_pairs, check_ties, joined, pair_count, uniform_batches
from netstore.numerics import ragged

#: A number, a square grid of equal cells, a formula in u and v, or a function of two arrays.
KernelLike: TypeAlias = float | str | np.ndarray | list | Callable[..., Any]

#: The most pairs at which one draw evaluates a function.
MAX_EVALUATIONS = 2_000_000_000
#: The nodes for each vertex when a graph's probability is integrated over a function.
NODES = 12


@cache
def gauss_legendre(count: int) -> tuple[np.ndarray, np.ndarray]:
    """Points in [0, 1] and their weights, which integrate polynomials below the degree 2 * count exactly."""
    points, weights = np.polynomial.legendre.leggauss(count)
    return (points + 1) / 2, weights / 2


def quadrature(kernels: Iterable["Kernel"]) -> tuple[np.ndarray, np.ndarray]:
    """Points and weights that serve several kernels, and are exact if all of them are grids."""
    grids = [kernel.grid for kernel in kernels]
    if any(grid is None for grid in grids):
        return gauss_legendre(NODES)
    fractions = [np.arange(len(grid) + 1) / len(grid) for grid in grids if grid is not None]
    edges = np.unique(np.concatenate(fractions))
    return (edges[1:] + edges[:-1]) / 2, np.diff(edges)


class Kernel:
    """A checked `KernelLike`. `what` names it in messages. A grid's cells may have `widths`."""

    def __init__(
        self, value: KernelLike, what: str = "The graphon", directed: bool = False, widths: Any = None
    ) -> None:
        self.what, self.directed = what, directed
        #: The table of a number or a grid, and None for a function.
        self.grid: np.ndarray | None = None
        if isinstance(value, str) or callable(value):
            self._function = function_of(value, ("u", "v"), what)
            square(self.nodes(32)[1], what, directed)
        else:
            self.grid = square(value, what, directed)
        if self.grid is None and widths is not None:
            raise InputError(f"{what} is a function, and only a grid's cells have widths.")
        cells = 1 if self.grid is None else len(self.grid)
        self._widths = normalised(widths, f"{what}'s list of widths", cells)

    def cells(self, positions: Any) -> np.ndarray:
        """The row of the grid that holds each position."""
        return np.searchsorted(np.cumsum(self._widths[:-1]), positions, "right")

    def __call__(self, u: Any, v: Any) -> np.ndarray:
        if self.grid is not None:
            return self.grid[self.cells(u), self.cells(v)]
        probabilities = self._function(u, v)
        PROBABILITY.check(probabilities, f"{self.what}, at one point,")
        return probabilities

    def nodes(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Weights and the table of values for integrating: a grid's own cells, or Gauss-Legendre nodes."""
        if self.grid is not None:
            return self._widths, self.grid
        points, weights = gauss_legendre(count)
        return weights, self(points[:, None], points)

    def mean(self) -> float:
        """The probability of a tie between two uniform positions."""
        weights, table = self.nodes(128)
        return float(weights @ table @ weights)

    def pairs(self, positions: np.ndarray, rng: np.random.Generator, scale: float = 1.0) -> np.ndarray:
        """Sorted keys of independent pairs, each with probability min(1, scale * W(u, v)).

        A grid takes time linear in the ties. A function is evaluated at a share `scale` of all pairs.
        """
        if self.grid is not None:
            return block_pairs(self.cells(positions), np.minimum(1, scale * self.grid), rng, self.directed)
        share = min(1.0, scale)
        candidates = share * pair_count(len(positions), self.directed)
        if candidates > MAX_EVALUATIONS:
            raise InputError(
                f"{self.what} would be evaluated at {candidates:.3g} pairs, past the limit of "
                f"{MAX_EVALUATIONS:,}. Give it as a grid, or use sparse-graphon with a small factor of it "
                "as the scale."
            )
        if candidates > 1e6:
            check_ties(candidates * min(1, max(1, scale) * self.mean()))

        def thinned() -> Iterator[np.ndarray]:
            for keys in uniform_batches(len(positions), share, rng, self.directed):
                source, target = ragged.key_pairs(keys)
                probabilities = self(positions[source], positions[target]) * max(1.0, scale)
                yield keys[rng.random(len(keys)) < probabilities]

        return joined(thinned())
