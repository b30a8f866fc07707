"""The compiled leapfrog steps of Hamiltonian Monte Carlo for the latent space model."""

import numpy as np
from numba import njit

from netstore.core.compiling import UNCHECKED


@njit(cache=True, nogil=True, fastmath=True, **UNCHECKED)
def leapfrog(
    steps: int,
    step_sizes: np.ndarray,
    point: np.ndarray,
    momentum: np.ndarray,
    force: np.ndarray,
    ties: np.ndarray,
    covariates: np.ndarray,
    trials: float,
    precision: np.ndarray,
    spread: float,
    power: float,
    positions: np.ndarray,
    gradients: np.ndarray,
    distances: np.ndarray,
    work: np.ndarray,
) -> None:
    """Move `point` and `momentum` in place, and leave the last point's distances in `distances`.

    The forces are in single precision, with a polynomial for the exponential, so that the processor handles
    many pairs at once. Leapfrog is reversible and keeps volume under any force, and the caller accepts or
    rejects by the density itself, so this costs no accuracy. See `latent_space_posterior.Posterior`.
    """
    width, (dimensions, n) = len(precision), positions.shape
    zero, one = np.float32(0), np.float32(1)
    odds, slopes = work[0], work[1]
    for step in range(steps + 1):
        squares = spread
        for axis in range(dimensions):
            for i in range(n):
                positions[axis, i], gradients[axis, i] = point[width + axis * n + i], 0
                squares += point[width + axis * n + i] ** 2
        for pair in range(len(distances)):
            distances[pair], slopes[pair] = 1e-12, 0
        for axis in range(dimensions):
            first = 0
            for i in range(1, n):
                row, others = distances[first : first + i], positions[axis]
                here = others[i]
                for j in range(i):
                    row[j] += (here - others[j]) ** 2
                first += i
        for pair in range(len(distances)):
            distances[pair] = np.sqrt(distances[pair])

        for k in range(width):
            force[k] = 0.0
            for other in range(width):
                force[k] -= precision[k, other] * point[other]
        for layer in range(len(ties)):
            for pair in range(len(distances)):
                odds[pair] = -distances[pair]
            for k in range(width):
                values, coefficient = covariates[layer, k], np.float32(point[k])
                for pair in range(len(distances)):
                    odds[pair] += coefficient * values[pair]
            seen, count = ties[layer], np.float32(trials)
            for pair in range(len(distances)):
                small = min(max(odds[pair], np.float32(-30)), np.float32(30)) * np.float32(-1 / 64)
                against = one + small * (one + small * (np.float32(1 / 2) + small * np.float32(1 / 6)))
                for _ in range(6):
                    against *= against
                odds[pair] = seen[pair] - count / (one + against)
                slopes[pair] += odds[pair] / distances[pair]
            for k in range(width):
                values, total = covariates[layer, k], zero
                for pair in range(len(distances)):
                    total += odds[pair] * values[pair]
                force[k] += total
        for axis in range(dimensions):
            first, others, gradient = 0, positions[axis], gradients[axis]
            for i in range(1, n):
                row, here, total = slopes[first : first + i], others[i], zero
                for j in range(i):
                    force_on_pair = row[j] * (here - others[j])
                    gradient[j] += force_on_pair
                    total += force_on_pair
                gradient[i] -= total
                first += i
            for i in range(n):
                force[width + axis * n + i] = gradient[i] - power * point[width + axis * n + i] / squares

        kick = 0.5 if step == 0 or step == steps else 1.0
        for k in range(len(point)):
            momentum[k] += kick * step_sizes[k] * force[k]
            if step < steps:
                point[k] += step_sizes[k] * momentum[k]
