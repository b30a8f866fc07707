"""The smoothed empirical graphon (eq. 6.41), on a grid of equal cells."""

import numpy as np

from netstore.models.graphs.cells import pair_table, tie_table
from netstore.networks import Graph

#: The rows of the grid, unless there are fewer vertices.
RESOLUTION = 50
_BANDWIDTHS = (0.005, 0.01, 0.015, 0.02, 0.03, 0.045, 0.07, 0.1, 0.15, 0.25, 0.5, 2.0)


def smoother(count: int, bandwidth: float) -> np.ndarray:
    """The Gaussian kernel between the centres of `count` equal cells of [0, 1]."""
    centres = np.arange(count) / count
    return np.exp(-0.5 * ((centres[:, None] - centres) / bandwidth) ** 2)


def smoothed(graph: Graph, cells: np.ndarray, bandwidth: float | None) -> tuple[np.ndarray, float]:
    """The kernel-weighted density around each pair of cells, and the bandwidth.

    Unless it is given, the bandwidth is the one that best predicts each pair of vertices from the others.
    """
    sizes = np.bincount(cells).astype(float)
    ties = tie_table(cells[graph.source], cells[graph.target], len(sizes), graph.directed)
    pairs = pair_table(sizes)

    def sums(width: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        kernel = smoother(len(ties), width)
        own = np.ones_like(kernel) if graph.directed else 1 + kernel**2
        return kernel @ ties @ kernel, kernel @ pairs @ kernel, own

    def error(width: float) -> float:
        tied, all_pairs, own = sums(width)
        others = np.maximum(all_pairs - own, 1e-12)
        return float((ties * (1 - (tied - own) / others) ** 2 + (pairs - ties) * (tied / others) ** 2).sum())

    bandwidth = bandwidth or min(_BANDWIDTHS[::-1], key=error)
    tied, all_pairs, _ = sums(bandwidth)
    grid = (tied / np.maximum(all_pairs, 1e-300)).clip(0, 1)
    return grid if graph.directed else (grid + grid.T) / 2, bandwidth
