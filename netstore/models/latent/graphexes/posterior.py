"""The posterior of the Caron-Fox parameters, by data augmentation. Import it late: it loads numba.

A tie stands for a positive Poisson count. Given the counts, the weights integrate out in closed form, but for
a normal approximation to their total. Given the parameters and counts, the weights are gamma variables.
"""

import math

import numpy as np

from netstore.core.progress import tracked
from netstore.models.latent.graphexes.kernels import add_counts, log_posterior, unfold, walk
from netstore.networks import Graph

#: Metropolis steps on the parameters for each draw of the counts.
_STEPS = 20
#: The spacing of the finite differences that give the curvature.
_SPACING = 1e-3


class Posterior:
    """A Markov chain, on a graph that has no isolates."""

    def __init__(self, graph: Graph, rng: np.random.Generator) -> None:
        self._graph, self._rng = graph, rng
        self._x = np.array([0.0, 0.5 * math.log(graph.rows), math.log(graph.size)])
        self._observe(graph.degrees.astype(float))
        self._shape = np.eye(3) / math.sqrt(graph.size)
        for _ in range(30):
            self._move(tune=True)

    def _observe(self, degrees: np.ndarray) -> None:
        values, numbers = np.unique(degrees, return_counts=True)
        self._degrees, self._data = degrees, (values, numbers, len(degrees), float(degrees.sum()))

    def _curvature(self) -> np.ndarray:
        """The second derivatives of the log-posterior, by central differences."""

        def at(shift: np.ndarray) -> float:
            return log_posterior(self._x + shift, *self._data)

        shifts = _SPACING * np.eye(3)
        differences = [[at(a + b) - at(a - b) - at(b - a) + at(-a - b) for a in shifts] for b in shifts]
        return np.array(differences) / (4 * _SPACING**2)

    def _move(self, tune: bool) -> None:
        """Move the parameters, by jumps that have the shape of the posterior's curvature."""
        if tune and np.isfinite(curvature := self._curvature()).all():
            values, axes = np.linalg.eigh(curvature)
            self._shape = (axes / np.sqrt(np.abs(values) + 1)).T
        sizes = self._rng.choice([0.5, 1.4, 1.4, 4.0], (_STEPS, 1))
        jumps = sizes * self._rng.standard_normal((_STEPS, 3)) @ self._shape
        walk(self._x, jumps, self._rng.standard_exponential(_STEPS), *self._data)

    def step(self, tune: bool) -> tuple[float, float, float]:
        """Draw the weights, the counts and the parameters. Returns sigma, and the logs of tau and alpha."""
        graph, rng = self._graph, self._rng
        sigma, _, tilt, hidden = unfold(self._x, *self._data[2:])
        shape, weights = self._data[3] - graph.size * sigma, rng.standard_gamma(self._degrees - sigma)
        # The likelihood's term in the squared total weight narrows that total, and leaves the shares alone.
        narrowed = math.sqrt(1 - shape / (shape + hidden * (1 - sigma) + tilt**2 / 2))
        weights *= (shape + narrowed * (weights.sum() - shape)) / (weights.sum() * tilt)
        degrees = 2.0 * rng.poisson(weights**2)
        add_counts(graph.source, graph.target, 1.0 if graph.directed else 2.0, weights, rng, degrees)
        self._observe(degrees)
        self._move(tune)
        sigma, rate, tilt, hidden = unfold(self._x, *self._data[2:])
        return sigma, math.log(rate) - self._x[1], math.log(hidden) - sigma * math.log(tilt)

    def draws(self, count: int) -> np.ndarray:
        """A row for each draw, after a third as many as burn-in."""
        burn_in = count // 3
        numbers = tracked(range(burn_in + count), "Sampling the posterior", burn_in + count)
        return np.array(
            [self.step(tune=number < burn_in and number % 10 == 0) for number in numbers][burn_in:]
        )
