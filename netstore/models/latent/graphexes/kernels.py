"""The compiled sampler of the Caron-Fox posterior. Import it late: it loads numba.

The parameters move as x = (log(1 - sigma), log(rate / tau), log(expected vertices)). `rate` is twice the
total weight, at which the likelihood's one integral has its saddle point.
"""

import math

import numba
import numpy as np


@numba.njit(cache=True, nogil=True)
def unfold(x: np.ndarray, vertices: int, ends: float) -> tuple[float, float, float, float]:
    """Sigma, the rate, tau + rate, and alpha * (tau + rate) ** sigma."""
    sigma, cutoff = -math.expm1(x[0]) or 1e-100, math.log1p(math.exp(x[1]))
    hidden = math.exp(x[2]) * sigma / -math.expm1(-sigma * cutoff)
    rate = math.sqrt(2 * (ends - vertices * sigma + hidden) / (1 + math.exp(-x[1])))
    return sigma, rate, rate * (1 + math.exp(-x[1])), hidden


@numba.njit(cache=True, nogil=True)
def log_posterior(
    x: np.ndarray, degrees: np.ndarray, numbers: np.ndarray, vertices: int, ends: float
) -> float:
    """With every weight integrated out, given how many vertices have each degree in the multigraph."""
    if not (-7 < x[0] < 3.4 and -15 < x[1] < 30):
        return -math.inf
    sigma, rate, tilt, hidden = unfold(x, vertices, ends)
    found = vertices * (math.log(hidden) - math.lgamma(1 - sigma)) - ends * math.log(tilt) - math.exp(x[2])
    for place in range(len(degrees)):
        found += numbers[place] * math.lgamma(degrees[place] - sigma)
    variance = (ends - vertices * sigma + hidden * (1 - sigma)) / tilt**2
    return found + rate**2 / 4 - math.log1p(2 * variance) / 2 - (x[0] / 2) ** 2 / 2 - (x[1] / 10) ** 2 / 2


@numba.njit(cache=True, nogil=True)
def add_counts(
    source: np.ndarray,
    target: np.ndarray,
    factor: float,
    weights: np.ndarray,
    rng: np.random.Generator,
    degrees: np.ndarray,
) -> None:
    """Add each tie's hidden count, which is Poisson and positive, to the degrees of its ends."""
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
def walk(
    x: np.ndarray,
    jumps: np.ndarray,
    variates: np.ndarray,
    degrees: np.ndarray,
    numbers: np.ndarray,
    vertices: int,
    ends: float,
) -> int:
    """Metropolis steps by these jumps. Returns how many were taken."""
    here, taken, there = log_posterior(x, degrees, numbers, vertices, ends), 0, np.empty(3)
    for step in range(len(variates)):
        for axis in range(3):
            there[axis] = x[axis] + jumps[step, axis]
        proposed = log_posterior(there, degrees, numbers, vertices, ends)
        if proposed + variates[step] > here:
            here, taken = proposed, taken + 1
            for axis in range(3):
                x[axis] = there[axis]
    return taken
