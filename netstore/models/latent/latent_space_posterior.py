"""The posterior of the latent space model, its sampler, and the mean positions."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from netstore.core.errors import FitError
from netstore.core.progress import progress
from netstore.core.threads import in_threads, raise_if_interrupted
from netstore.models.latent.latent_space_kernel import leapfrog
from netstore.models.terms.design import Design, not_identifiable
from netstore.networks import Graph
from netstore.numerics import mcmc
from netstore.numerics.newton import Choices, likelihood, maximise

WARM_UP = 300
CHAINS = 2
MAX_R_HAT = 1.05

#: Chains are lengthened until they have this many draws each for every effective draw that is wanted.
_PATIENCE = 20
_ACCEPTANCE = 0.75
_MAX_STEPS = 200


class Draws(NamedTuple):
    """A chain's coefficients and the variance of positions, by draw; and some of its whole points."""

    trace: np.ndarray
    points: np.ndarray


class Posterior:
    """A point is the coefficients, in a basis that about decorrelates them, then the positions by axis.

    The priors are those of Krivitsky and Handcock's latentnet. A coefficient is normal with variance 9 over
    its covariate's mean square. Positions are normal around 0, with a variance that is scaled inverse
    chi-squared on sqrt(n) degrees of freedom with scale n^(2/d) / 8; it is integrated out.

    Pairs are the lower triangle by rows. Their two ties are two trials of one layer if all covariates are
    symmetric, and otherwise make two layers.
    """

    def __init__(self, graph: Graph, design: Design, dimensions: int) -> None:
        self.graph, self.dimensions, n = graph, dimensions, graph.size
        self.ends = first, second = np.tril_indices(n, -1)
        layers = [(first, second), (second, first)][: 1 + graph.directed]
        values = np.stack([design.pair_values(*ends).T for ends in layers])
        ties = np.stack([graph.has_ties(*ends) for ends in layers]).astype(np.float32)
        self.trials = 1.0
        if graph.directed and np.array_equal(*values):
            values, ties, self.trials = values[:1], ties.sum(axis=0, keepdims=True), 2.0
        moments = np.mean([layer @ layer.T for layer in values], axis=0) / len(first)
        scale = np.sqrt(np.diag(moments))
        if not scale.all() or np.linalg.eigvalsh(moments / np.outer(scale, scale))[0] < 1e-10:
            raise not_identifiable(", ".join(design.labels))
        #: The coefficients are this matrix times the first entries of a point.
        self.basis = np.linalg.inv(np.linalg.cholesky(moments)).T
        self.width, self.ties = len(moments), ties
        self.covariates = np.ascontiguousarray(self.basis.T @ values, np.float32)
        self.precision = self.basis.T @ np.diag(scale**2 / 9) @ self.basis
        #: The positions' log prior is `-power / 2 * log(spread + their sum of squares)`.
        self.spread = math.sqrt(n) * n ** (2 / dimensions) / 8
        self.power = math.sqrt(n) + n * dimensions

    def positions(self, point: np.ndarray) -> np.ndarray:
        """The positions in a point, by vertex and axis."""
        return point[self.width :].reshape(self.dimensions, -1).T

    def parameters(self, point: np.ndarray) -> dict[str, np.ndarray]:
        """The model's parameters at a point."""
        return {"coefficients": self.basis @ point[: self.width], "positions": self.positions(point)}

    def distances(self, positions: np.ndarray) -> np.ndarray:
        """The distance between the ends of each pair."""
        first, second = self.ends
        return np.sqrt(sum((axis[first] - axis[second]) ** 2 for axis in positions.T))

    def odds(self, point: np.ndarray, distances: np.ndarray) -> np.ndarray:
        """The log-odds of a tie, by layer and pair."""
        return np.einsum("k,lkp->lp", point[: self.width].astype(np.float32), self.covariates) - distances

    def log_density(self, point: np.ndarray, distances: np.ndarray) -> float:
        """The log posterior density, up to a constant."""
        odds, coefficients, places = self.odds(point, distances), point[: self.width], point[self.width :]
        terms = self.ties * odds - self.trials * (np.maximum(odds, 0) + np.log1p(np.exp(-np.abs(odds))))
        prior = coefficients @ self.precision @ coefficients
        prior += self.power * math.log(self.spread + places @ places)
        return float(terms.sum(dtype=float) - prior / 2)

    def start(self) -> np.ndarray:
        """Positions by classical scaling of the graph's distances, and coefficients of 0."""
        from scipy.sparse.csgraph import shortest_path

        steps = shortest_path(self.graph.adjacency(), directed=False, unweighted=True)
        squares = np.minimum(steps, steps[np.isfinite(steps)].max() + 1) ** 2
        squares -= squares.mean(axis=0)
        values, vectors = np.linalg.eigh((squares.mean(axis=1, keepdims=True) - squares) / 2)
        positions = (vectors * np.sqrt(values.clip(0)))[:, -self.dimensions :]
        return np.append(np.zeros(self.width), positions.T)


class Sampler:
    """Hamiltonian Monte Carlo. Its warm-up sets the step length, and then it is a fixed, exact chain."""

    def __init__(self, posterior: Posterior, start: np.ndarray, rng: np.random.Generator) -> None:
        self.posterior, self.rng, graph = posterior, rng, posterior.graph
        self.point = start + rng.normal(0, 0.3, len(start))
        pairs, layout = posterior.ties.shape[1], (posterior.dimensions, graph.size)
        self.distances = np.empty(pairs, np.float32)
        self.scratch = *np.empty((2, *layout), np.float32), self.distances, np.empty((2, pairs), np.float32)
        #: Roughly each coordinate's standard deviation with the others held still.
        self.scales = np.append(
            np.full(posterior.width, 1 / math.sqrt(1 + graph.rows / 2)),
            np.tile(1 / np.sqrt(0.2 + graph.degrees / 4), posterior.dimensions),
        )
        self.step_size = 0.1
        #: The length of a trajectory, in those deviations: the scale of the whole map moves slowest.
        self.length = 8.0
        self.density = -math.inf

    def _move(self) -> float:
        """One trajectory. Returns the probability that it had of being accepted."""
        raise_if_interrupted()
        p, point = self.posterior, self.point.copy()
        momentum = self.rng.standard_normal(len(point))
        energy, (jitter, extent, uniform) = float(momentum @ momentum) / 2 - self.density, self.rng.random(3)
        steps = min(_MAX_STEPS, math.ceil((0.5 + extent) * self.length / self.step_size))
        data = p.ties, p.covariates, p.trials, p.precision, p.spread, p.power
        step_sizes = self.scales * (self.step_size * (0.7 + 0.6 * jitter))
        leapfrog(steps, step_sizes, point, momentum, np.empty_like(point), *data, *self.scratch)
        density = p.log_density(point, self.distances)
        log_ratio = energy - float(momentum @ momentum) / 2 + density
        probability = math.exp(min(0.0, log_ratio)) if math.isfinite(density) else 0.0
        if uniform < probability:
            self.point, self.density = point, density
        return probability

    def warm_up(self, advance: Callable[[float], None]) -> None:
        """Burn in, and tune the step length so that three trajectories in four are accepted."""
        for done in range(WARM_UP):
            self.step_size *= math.exp((self._move() - _ACCEPTANCE) / math.sqrt(1 + done / 4))
            advance(1)

    def run(self, draws: int, advance: Callable[[float], None]) -> Draws:
        """The next draws. About a hundred whole points are kept."""
        p, trace, points = self.posterior, np.empty((draws, self.posterior.width + 1)), []
        for draw in range(draws):
            self._move()
            places = self.point[p.width :]
            trace[draw, :-1], trace[draw, -1] = self.point[: p.width], p.spread + places @ places
            if draw % max(1, draws // 100) == 0:
                points.append(self.point)
            advance(1)
        trace[:, :-1] = trace[:, :-1] @ p.basis.T
        trace[:, -1] /= self.rng.chisquare(p.power, draws)
        return Draws(trace, np.array(points))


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


def mean_map(posterior: Posterior, points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Average the draws after Procrustes alignment, since the likelihood ignores rigid motions.

    Averaging draws vertices together. The mean map is therefore stretched, and given coefficients, to come as
    close as it can (in Kullback-Leibler divergence) to the posterior mean probability of every tie.

    Returns the positions, each vertex's root mean square distance from its own, and the coefficients.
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
    probabilities = np.ravel(sum(map(expit, odds))) / len(some)
    apart = posterior.distances(mean)
    values = np.concatenate([np.column_stack([layer.T, -apart]) for layer in posterior.covariates])
    table = Choices(values[None], np.ones(len(values)))
    start = np.append(points[:, : posterior.width].mean(axis=0), 1.0)
    closest = maximise(likelihood(lambda: [table], probabilities @ values), start, np.ones(len(start))).point
    stretch = max(closest[-1], 0.0)
    return stretch * mean, radius, posterior.basis @ closest[:-1]
