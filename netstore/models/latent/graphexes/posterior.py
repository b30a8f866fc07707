"""The posterior of the Caron-Fox parameters, by data augmentation. Import it late: it loads numba.

A tie stands for a positive Poisson count. Given the counts, the weights integrate out in closed form, but for
a normal approximation to their total. Given the parameters and counts, the weights are gamma variables.

The parameters move as x = (log(1 - sigma), log(rate / tau), log(expected vertices)). `rate` is twice the
total weight, at which the likelihood's one integral has its saddle point.
"""

import math

import numba
import numpy as np

from netstore.core.progress import tracked
from netstore.networks import Graph

#: Metropolis steps on the parameters for each draw of the counts.
_STEPS = 20
#: The spacing of the finite differences that give the curvature.
_SPACING = 1e-3


@numba.njit(cache=True, nogil=True)
def _natural_parameters(x: np.ndarray, vertices: int, ends: float) -> tuple[float, float, float, float]:
    """Sigma, the rate, the tilt (tau + rate), and the mass (alpha * tilt ** sigma)."""
    sigma, cutoff = -math.expm1(x[0]) or 1e-100, math.log1p(math.exp(x[1]))
    mass = math.exp(x[2]) * sigma / -math.expm1(-sigma * cutoff)
    rate = math.sqrt(2 * (ends - vertices * sigma + mass) / (1 + math.exp(-x[1])))
    return sigma, rate, rate * (1 + math.exp(-x[1])), mass


@numba.njit(cache=True, nogil=True)
def _log_posterior(
    x: np.ndarray, degrees: np.ndarray, numbers: np.ndarray, vertices: int, ends: float
) -> float:
    """With every weight integrated out, given how many vertices have each degree in the multigraph."""
    if not (-7 < x[0] < 3.4 and -15 < x[1] < 30):
        return -math.inf
    sigma, rate, tilt, mass = _natural_parameters(x, vertices, ends)
    found = vertices * (math.log(mass) - math.lgamma(1 - sigma)) - ends * math.log(tilt) - math.exp(x[2])
    for place in range(len(degrees)):
        found += numbers[place] * math.lgamma(degrees[place] - sigma)
    variance = (ends - vertices * sigma + mass * (1 - sigma)) / tilt**2
    return found + rate**2 / 4 - math.log1p(2 * variance) / 2 - (x[0] / 2) ** 2 / 2 - (x[1] / 10) ** 2 / 2


@numba.njit(cache=True, nogil=True)
def _add_counts(
    source: np.ndarray,
    target: np.ndarray,
    factor: float,
    weights: np.ndarray,
    rng: np.random.Generator,
    degrees: np.ndarray,
) -> None:
    """Add each tie's latent count, which is Poisson and positive, to the degrees of its ends."""
    for tie in range(len(source)):
        mean, count = factor * weights[source[tie]] * weights[target[tie]], 1.0
        if mean > 50:
            count = max(1.0, np.rint(mean + math.sqrt(mean) * rng.standard_normal()))
        else:
            term = mean
            left = rng.random() * math.expm1(mean) - term
            while left > 0 and count < 150:
                count += 1
                term *= mean / count
                left -= term
        degrees[source[tie]] += count
        degrees[target[tie]] += count


@numba.njit(cache=True, nogil=True)
def _metropolis(
    x: np.ndarray,
    jumps: np.ndarray,
    variates: np.ndarray,
    degrees: np.ndarray,
    numbers: np.ndarray,
    vertices: int,
    ends: float,
) -> None:
    """Move `x` in place by Metropolis steps, given their jumps and an exponential variate for each."""
    here, there = _log_posterior(x, degrees, numbers, vertices, ends), np.empty(3)
    for step in range(len(variates)):
        for axis in range(3):
            there[axis] = x[axis] + jumps[step, axis]
        proposed = _log_posterior(there, degrees, numbers, vertices, ends)
        if proposed + variates[step] > here:
            here = proposed
            for axis in range(3):
                x[axis] = there[axis]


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
            return _log_posterior(self._x + shift, *self._data)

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
        _metropolis(self._x, jumps, self._rng.standard_exponential(_STEPS), *self._data)

    def step(self, tune: bool) -> tuple[float, float, float]:
        """Draw the weights, the counts and the parameters. Returns sigma, and the logs of tau and alpha."""
        graph, rng = self._graph, self._rng
        sigma, _, tilt, mass = _natural_parameters(self._x, *self._data[2:])
        shape, weights = self._data[3] - graph.size * sigma, rng.standard_gamma(self._degrees - sigma)
        # The likelihood's term in the squared total weight narrows that total, and leaves the shares alone.
        narrowed = math.sqrt(1 - shape / (shape + mass * (1 - sigma) + tilt**2 / 2))
        weights *= (shape + narrowed * (weights.sum() - shape)) / (weights.sum() * tilt)
        degrees = 2.0 * rng.poisson(weights**2)
        _add_counts(graph.source, graph.target, 1.0 if graph.directed else 2.0, weights, rng, degrees)
        self._observe(degrees)
        self._move(tune)
        sigma, rate, tilt, mass = _natural_parameters(self._x, *self._data[2:])
        return sigma, math.log(rate) - self._x[1], math.log(mass) - sigma * math.log(tilt)

    def draws(self, count: int) -> np.ndarray:
        """A row for each draw, after a third as many as burn-in."""
        burn_in = count // 3
        numbers = tracked(range(burn_in + count), "Sampling the posterior", burn_in + count)
        chain = [self.step(tune=number < burn_in and number % 10 == 0) for number in numbers]
        return np.array(chain[burn_in:])
