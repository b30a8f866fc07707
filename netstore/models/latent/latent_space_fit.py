"""From chains of the latent space posterior to estimates, positions and a fitted law."""

from __future__ import annotations

import math
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from netstore.core.errors import FitError
from netstore.core.progress import progress
from netstore.core.threads import in_threads
from netstore.models.latent.latent_space_posterior import WARM_UP, Posterior, Sampler
from netstore.numerics import mcmc
from netstore.numerics.newton import Choices, likelihood, maximise

CHAINS = 2
MAX_R_HAT = 1.05

#: Chains are lengthened until they have this many draws each for every effective draw that is wanted.
_PATIENCE = 20


class Map(NamedTuple):
    """One set of positions, how far each vertex strays from its own, and coefficients to go with them."""

    positions: np.ndarray
    radius: np.ndarray
    coefficients: np.ndarray


def sample(
    posterior: Posterior, effective_size: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """A trace with this many effective draws of every quantity, and some whole points."""
    start = posterior.start()
    samplers = [Sampler(posterior, start, stream) for stream in rng.spawn(CHAINS)]
    # On a small graph a trajectory is over before a second thread could take the interpreter's lock.
    threads = CHAINS if posterior.graph.size > 60 else 1
    trace, points, draws = np.empty((CHAINS, 0, posterior.width + 1)), [], effective_size
    with progress("Sampling positions", CHAINS * (WARM_UP + draws)) as advance:
        in_threads(partial(Sampler.warm_up, advance=advance), samplers, threads)
        while trace.shape[1] < _PATIENCE * effective_size:
            runs = in_threads(partial(Sampler.run, draws=draws, advance=advance), samplers, threads)
            trace = np.concatenate([trace, [run.trace for run in runs]], axis=1)
            points += [run.points for run in runs]
            size, r_hat = mcmc.effective_sizes(trace).min(), mcmc.scale_reductions(trace).max()
            if size >= effective_size and r_hat <= MAX_R_HAT:
                return trace, np.concatenate(points)
            draws = math.ceil(trace.shape[1] * np.clip(1.1 * effective_size / size - 1, 0.25, 2))
    raise FitError(
        f"The fit did not converge: after {trace.shape[1]:,} draws a chain there are {size:,.0f} effective "
        f"draws, and R-hat is {r_hat:.2f}. The chains may have found different maps. Try one more dimension."
    )


def mean_map(posterior: Posterior, points: np.ndarray) -> Map:
    """The likelihood ignores shifts, turns and reflections, so draws are aligned before they are averaged.

    Averaging draws vertices together. The mean map is therefore stretched, and given coefficients, to come as
    close as it can (in Kullback-Leibler divergence) to the posterior mean chance of every tie.
    """
    maps = np.array([posterior.positions(point) for point in points])
    maps -= maps.mean(axis=1, keepdims=True)
    mean = maps[-1]
    for _ in range(5):
        left, _, right = np.linalg.svd(maps.transpose(0, 2, 1) @ mean)
        maps = maps @ left @ right
        mean = maps.mean(axis=0)
    radius = np.sqrt(((maps - mean) ** 2).sum(axis=2).mean(axis=0))
    axes = np.linalg.svd(mean, full_matrices=False)[2]
    mean = mean @ axes.T

    some = points[:: math.ceil(len(points) / 100)]
    odds = (posterior.odds(point, posterior.distances(posterior.positions(point))) for point in some)
    chances = np.ravel(sum(map(expit, odds))) / len(some)
    apart = posterior.distances(mean)
    values = np.concatenate([np.column_stack([layer.T, -apart]) for layer in posterior.covariates])
    table = Choices(values[None], np.ones(len(values)))
    start = np.append(points[:, : posterior.width].mean(axis=0), 1.0)
    closest = maximise(likelihood(lambda: [table], chances @ values), start, np.ones(len(start))).point
    stretch = max(closest[-1], 0.0)
    return Map(stretch * mean, radius, posterior.basis @ closest[:-1])
