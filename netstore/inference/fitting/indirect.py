"""Indirect inference: the parameters whose simulations look like the data (Gourieroux and others 1993).

Statistics are simulated at points scattered about the current estimate and regressed on the parameters.
The estimate moves to the generalised least squares match, and the scatter narrows, until it converges. A
last, larger regression is quadratic, so that curvature does not bias the answer.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.optimize import least_squares
from scipy.special import fdtrc

from netstore.core.errors import FitError
from netstore.inference.replicates import replicate
from netstore.models.adequacy import Diagnostic
from netstore.models.protocols import SearchSpace
from netstore.numerics.monte_carlo import sampled_p_value

#: Statistics at a point of the parameter space, given a seed. None where no such sample could be drawn.
Simulator = Callable[[np.ndarray, int], np.ndarray | None]

_SEARCH_DRAWS = 40
#: The most rounds of search, and the most times that the last regression is moved to where it points.
_ROUNDS, _LAST_TRIES = 10, 3
#: How many boxes are tried in a round before it is given up.
_RETREATS = 3
#: Points are scattered this many standard errors about the estimate.
_RADIUS = 3.0


@dataclass(frozen=True)
class Match:
    """The matching point, and how well the statistics could all be matched at once."""

    point: np.ndarray
    covariance: np.ndarray
    p_value: float
    replicates: int
    #: The misfit as a multiple of a simulation's, and its degrees of freedom.
    dispersion: float
    freedom: tuple[int, int]

    @property
    def diagnostic(self) -> Diagnostic:
        """The misfit, judged by the F distribution, whose p-value can be smaller than a sampled one."""
        p_value = float(fdtrc(*self.freedom, self.dispersion)) if self.freedom[0] else 1.0
        name = "the relative misfit of the sample's degrees"
        return Diagnostic(name, max(self.dispersion, 1), 1, p_value, 2)


def _simulate_in_box(
    simulate: Simulator, low: np.ndarray, high: np.ndarray, seed: int
) -> tuple[np.ndarray, np.ndarray | None]:
    """A uniform point of a box, and the statistics that are simulated there."""
    point = np.random.default_rng([seed, 1]).uniform(low, high)
    return point, simulate(point, seed)


class _Search:
    """A box of some `radius` about a `point`. `last` is the centre of the latest box that gave samples."""

    def __init__(self, simulate: Simulator, observed: np.ndarray, space: SearchSpace, seed: int) -> None:
        self.simulate, self.observed, self.bounds, self.seed = simulate, observed, space.bounds, seed
        self.point = self.last = np.clip(space.start, *space.bounds)
        self.radius, self.used = space.radius, 0

    def regress_in_box(self, count: int, round_number: int) -> Match:
        """Simulate in the box and find the match. The box shrinks towards `last` if too few give a sample."""
        for _ in range(_RETREATS):
            ends = (np.clip(self.point + side * self.radius, *self.bounds) for side in (-1, 1))
            scatter = partial(_simulate_in_box, self.simulate, *ends)
            draws = replicate(scatter, count, [self.seed, round_number], description="Simulating the scheme")
            self.used += count
            kept = [(point, values) for point, values in draws if values is not None]
            if len(kept) >= len(self.observed) + 12:
                self.last, found = self.point, _regress(kept, self.observed, round_number >= _ROUNDS)
                return replace(found, point=np.clip(found.point, *self.bounds), replicates=self.used)
            self.point, self.radius = (self.point + self.last) / 2, self.radius / 2
        raise FitError("Too few simulated populations were large enough to be sampled as this one was.")

    def move(self, step: np.ndarray) -> None:
        self.point = self.point + step.clip(-1.5 * self.radius, 1.5 * self.radius)


def match(
    simulate: Simulator, observed: np.ndarray, space: SearchSpace, *, replicates: int, seed: int
) -> Match:
    """Search the space from its start, and then spend `replicates` simulations on the answer."""
    search = _Search(simulate, observed, space, seed)
    for round_number in range(_ROUNDS):
        found = search.regress_in_box(_SEARCH_DRAWS, round_number)
        step, radius = found.point - search.point, search.radius
        wanted = _RADIUS * np.diag(found.covariance) ** 0.5
        search.move(step)
        search.radius = np.maximum(wanted, abs(step) / 3).clip(radius / 4, 1.5 * radius)
        if (abs(step) < radius).all() and (wanted > radius / 3).all():
            break
    for round_number in range(_ROUNDS, _ROUNDS + _LAST_TRIES):
        found = search.regress_in_box(replicates, round_number)
        if (abs(found.point - search.point) <= 2 * search.radius).all():
            return found
        search.move(found.point - search.point)
    raise FitError("The search by simulation did not converge: no parameters give samples like this one.")


def _terms(offsets: np.ndarray, quadratic: bool) -> np.ndarray:
    """The regressors at some points: a constant, the offsets and, if `quadratic`, their products."""
    first, second = np.triu_indices(offsets.shape[1])
    products = [offsets[:, first] * offsets[:, second]] if quadratic else []
    return np.hstack([np.ones((len(offsets), 1)), offsets, *products])


def _regress(kept: list[tuple[np.ndarray, np.ndarray]], observed: np.ndarray, quadratic: bool) -> Match:
    """Regress the statistics on the parameters, and find the generalised least squares match to the data."""
    points, values = map(np.array, zip(*kept, strict=True))
    varied, centre, unknowns = values.std(axis=0) > 1e-9, points.mean(axis=0), points.shape[1]
    scale = values[:, varied].std(axis=0)
    values, observed = values[:, varied] / scale, observed[varied] / scale
    terms = _terms(points - centre, quadratic)
    surface = np.linalg.lstsq(terms, values)[0]
    residuals = values - terms @ surface
    # The surplus of statistics over parameters is the degrees of freedom of the test of the match.
    freedom, surplus = len(terms) - len(surface), len(observed) - unknowns
    if surplus < 0:
        raise FitError("The sample is too small to say anything of the parameters.")
    weight = np.linalg.inv(residuals.T @ residuals / freedom + 1e-6 * np.eye(len(observed)))
    root, edge = np.linalg.cholesky(weight), abs(points - centre).max(axis=0)

    def gap_at(shift: np.ndarray) -> np.ndarray:
        return observed - _terms(shift[None], quadratic)[0] @ surface

    # The surface is trusted only among the points, and is taken to go on straight beyond them.
    bounds = -edge, edge + 1e-12
    inside = least_squares(lambda shift: gap_at(shift) @ root, np.zeros(unknowns), bounds=bounds)
    gap, slopes = gap_at(inside.x), -np.linalg.solve(root.T, inside.jac).T
    covariance = np.linalg.pinv(slopes @ weight @ slopes.T)
    shift = inside.x + covariance @ slopes @ weight @ gap
    # The misfit is compared with the simulations' own, each as if it had been left out of the weights.
    unexplained = weight - weight @ slopes.T @ covariance @ slopes @ weight
    own = np.einsum("ij,jk,ik->i", residuals, unexplained, residuals)
    own /= np.maximum(1 - own / freedom, 1e-6)
    misfit = float(gap @ unexplained @ gap)
    p_value = sampled_p_value(misfit, own) if surplus else 1.0
    # The weights are themselves estimated, and a poor match widens the error as overdispersion does.
    dispersion = misfit / own.mean() if surplus else 1.0
    covariance *= (freedom / (freedom - surplus)) ** 2 * max(dispersion, 1)
    return Match(centre + shift, covariance, p_value, len(kept), dispersion, (surplus, freedom - surplus))
