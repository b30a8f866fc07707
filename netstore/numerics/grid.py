"""Draws from a posterior of two parameters."""

from collections.abc import Callable

import numpy as np

POINTS = 28
#: Cells whose log density is this far below the highest are left out.
DEPTH = 10.0


def grid_draws(
    log_density: Callable[[np.ndarray, np.ndarray], np.ndarray],
    bounds: tuple[tuple[float, float], tuple[float, float]],
    replicates: int,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """Draw from a unimodal density within bounds, on a grid that closes in until the mass fills it.

    The density is called with a column of first values and a row of second ones. Each draw is a column entry.
    """
    limits = box = np.array(bounds, float)
    for _ in range(40):
        step = (box[:, 1:] - box[:, :1]) / POINTS
        axes = box[:, :1] + step * (np.arange(POINTS) + 0.5)
        density = log_density(axes[0][:, None], axes[1][None, :])
        kept = density >= density.max() - DEPTH
        extent = np.array([axes[0][kept.any(axis=1)][[0, -1]], axes[1][kept.any(axis=0)][[0, -1]]])
        # The margin lets the box move along a ridge that a coarse grid has cut short.
        wanted = np.clip(extent + step * [-3, 3], limits[:, :1], limits[:, 1:])
        if (np.abs(wanted - box) < 2 * step).all():
            break
        box = wanted
    weights = np.exp(density - density.max()).reshape(-1)
    rows, columns = np.divmod(rng.choice(len(weights), (replicates, 1), p=weights / weights.sum()), POINTS)
    return axes[0][rows], axes[1][columns]
