"""Starting partitions, from a network's leading eigenvectors. Import it late: it loads SciPy."""

from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from netstore.models.latent.blocks.counts import BlockData

#: Matrices up to this order are decomposed whole.
_DENSE = 200
#: Larger ones are applied until the wanted eigenvalues stand clear of the next, between these many times.
_PRODUCTS = (12, 60)
#: k-means finds its centres on this many points.
_SAMPLE = 2000


class Spectrum:
    """The vertices as points, by regularised spectral embedding (Qin and Rohe 2013).

    Eigenvalues are taken by magnitude, so blocks that avoid themselves are seen too. A directed network
    gives its left and right singular vectors side by side.
    """

    def __init__(self, observed: BlockData, rng: np.random.Generator) -> None:
        self._observed, self._rng = observed, rng
        self._vectors = np.empty((observed.size, 0, len(observed.degrees)), np.float32)

    @cached_property
    def _operator(self) -> csr_array:
        """The regularised normalised adjacency matrix. If directed, it is dilated to be symmetric."""
        matrix, size = self._observed.matrix, self._observed.size
        lengths, columns = np.diff(matrix.indptr), matrix.indices
        if self._observed.network.directed:
            columns = columns + np.repeat(np.array([size, 0], columns.dtype), np.diff(matrix.indptr[::size]))
        values = np.sqrt(matrix.data, dtype=np.float32)
        scaled = csr_array((values, columns, matrix.indptr), shape=(len(lengths), len(lengths)))
        degrees = scaled @ np.ones(len(lengths), np.float32)
        scale = 1 / np.sqrt(degrees + degrees.mean())
        scaled.data *= np.repeat(scale, lengths) * scale[columns]
        return scaled

    def points(self, dimensions: int) -> np.ndarray:
        """A row for each vertex."""
        if dimensions > (known := self._vectors.shape[1]):
            self._vectors = self._leading(min(max(dimensions, 2 * known), self._observed.size))
        return self._vectors[:, :dimensions].reshape(self._observed.size, -1)

    def _leading(self, number: int) -> np.ndarray:
        """The leading eigenvectors, scaled by their eigenvalues, by vertex, dimension and side."""
        size, sides = self._observed.size, len(self._observed.degrees)
        if not self._observed.matrix.nnz:
            return np.zeros((size, number, sides), np.float32)
        if size <= max(_DENSE, 2 * number):
            basis = np.eye(size * sides, size, dtype=np.float32)
            image = self._operator @ basis
        else:
            basis = np.zeros((size * sides, number + 1), np.float32)
            basis[:size] = self._rng.random((size, number + 1), np.float32) - 0.5
            basis, image = _filtered(self._operator, basis)
        values, axes = _singular(image)
        vectors = image @ axes[:, :number]
        if sides == 2:
            vectors += basis @ (axes * values)[:, :number]
        return vectors.reshape(sides, size, number).transpose(1, 2, 0)


def _singular(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The singular values of a tall matrix, greatest first, and its right singular vectors."""
    exact = vectors.astype(float)
    squares, axes = np.linalg.eigh(exact.T @ exact)
    values = np.sqrt(squares.clip(1e-12 * squares[-1] + 1e-60))
    return values[::-1].astype(np.float32), axes[:, ::-1].astype(np.float32)


def _filtered(operator: csr_array, basis: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """An orthonormal basis near the leading eigenvectors, and its image, by Chebyshev filtering.

    Equal blocks have equal eigenvalues, of which Lanczos's method would find one; filtering a whole
    subspace finds all (Zhou and Saad 2007). Every polynomial has an even degree, so that a directed
    network's vectors stay on their own side.
    """
    basis, products = operator @ (operator @ basis), 0
    while True:
        values, axes = _singular(basis)
        basis = basis @ (axes / values)
        image = operator @ basis
        values, _ = _singular(image)
        if products >= _PRODUCTS[1] or (products >= _PRODUCTS[0] and values[-2] > 1.12 * values[-1]):
            return basis, image
        # The polynomial stays within 1 below `cut`, and may lift nothing above what single precision holds.
        cut = max(float(values[-1]), 0.03)
        degree = 2 * int(np.clip(4.5 / np.arccosh(max(0.7 / cut, 1.1)), 1, 3))
        before, basis = basis, image / cut
        for _ in range(degree - 1):
            image = operator @ basis
            image *= 2 / cut
            image -= before
            before, basis = basis, image
        products += degree


def directions(points: np.ndarray) -> np.ndarray:
    """Points scaled to length one, which removes the effect of degree."""
    return points / np.maximum(np.linalg.norm(points, axis=1, keepdims=True), 1e-20)


def _nearest(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    return ((centres**2).sum(axis=1) - 2 * points @ centres.T).argmin(axis=1)


def k_means(points: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Each point's cluster, none of them empty. The first centres are chosen by greedy k-means++."""
    sample = points if len(points) <= _SAMPLE else points[rng.choice(len(points), _SAMPLE, replace=False)]
    sample = sample.astype(float)
    chosen: list[int] = []
    lengths = (sample**2).sum(axis=1)
    gaps = np.full(len(sample), 4 * lengths.max() + 1)
    for _ in range(count):
        variates = rng.random(4 if chosen else 1) * gaps.sum()
        tried = np.searchsorted(np.cumsum(gaps), variates).clip(max=len(gaps) - 1)
        after = (lengths[tried, None] + lengths - 2 * sample[tried] @ sample.T).clip(0, gaps)
        best = after.sum(axis=1).argmin()
        gaps = after[best]
        chosen.append(tried[best])
    centres = sample[chosen]
    for _ in range(8):
        members = np.eye(count)[_nearest(sample, centres)]
        centres = (members.T @ sample + 1e-9 * centres) / (members.sum(axis=0) + 1e-9)[:, None]
    return filled(_nearest(points, centres), count, rng.random((len(points), 1)))


def filled(labels: np.ndarray, count: int, affinity: np.ndarray) -> np.ndarray:
    """The labels, after each empty block takes the spare vertex with the greatest affinity for it."""
    sizes, affinity = np.bincount(labels, minlength=count), np.broadcast_to(affinity, (len(labels), count))
    for block in np.flatnonzero(sizes == 0):
        vertex = np.where(sizes[labels] > 1, affinity[:, block], -np.inf).argmax()
        sizes[labels[vertex]] -= 1
        labels[vertex], sizes[block] = block, 1
    return labels
