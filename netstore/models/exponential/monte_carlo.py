"""Monte Carlo maximum likelihood: the coefficients under which simulated statistics average the observed."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from netstore.core.errors import FitError
from netstore.core.progress import progress
from netstore.core.threads import in_threads
from netstore.models.exponential.chain import TooManyTies
from netstore.models.exponential.exact import Observation, enumerated_maximum, pseudo_maximum
from netstore.models.exponential.solution import Solution, named
from netstore.models.terms.design import not_identifiable
from netstore.numerics import mcmc
from netstore.numerics.newton import Maximum

CHAINS = 2
MAX_ROUNDS = 60

_SEARCH_DRAWS = 256
_NODES = 8
#: The most ties of a complete two-mode graph that is built to check for degeneracy.
_MAX_COMPLETE = 20_000
_ADVICE = (
    "No estimate is reported. Replace triangles and stars with gwesp and gwdegree, lower a decay, or add "
    "terms for the vertex attributes that explain the clustering."
)


class _Round(NamedTuple):
    """A run of the chains at one point.

    Attributes:
        step: Newton's step from the point.
        distance: That step's length, in standard errors.
        size: The least effective sample size of any statistic.
    """

    point: np.ndarray
    trace: np.ndarray
    gradient: np.ndarray
    step: np.ndarray
    distance: float
    size: float

    def within(self, distance: float) -> bool:
        """Whether the maximum is this near, allowing for the noise of the run."""
        return self.distance**2 < distance**2 + 2.5 * len(self.step) / self.size


class MonteCarlo:
    """Damped Newton steps from the pseudo-likelihood estimate, then importance sampling (Geyer and
    Thompson 1992) from a long run. `base` is the fit of the dyadic terms; its infinite coefficients stay put.
    """

    def __init__(self, observations: Sequence[Observation], base: Maximum, rng: np.random.Generator) -> None:
        self.observations, self.base, self.rng = observations, base, rng
        self.design, self.free = observations[0].space.design, base.finite
        self.units = self.design.units[self.free]
        self.streams = rng.spawn(CHAINS)
        self._restart()
        self.observed = np.sum([chain.totals for chain in self.chains[0]], axis=0)
        #: The steps in a sweep of each observation's chain, and of all together.
        self.sweeps = [chain.sweep for chain in self.chains[0]]
        self.sweep = sum(self.sweeps)
        #: Sweeps between draws. It grows until the draws are informative.
        self.spacing = 0.5

    def _restart(self) -> None:
        self.chains = [[space.chain(graph.keys) for space, graph in self.observations] for _ in self.streams]

    def _sample(self, point: np.ndarray, draws: int, burn_in: int = 0) -> np.ndarray:
        """The free statistics less their observed values, by chain, draw and statistic."""

        def run(number: int) -> np.ndarray:
            total = np.zeros((burn_in + draws, len(point)))
            for chain, sweep, each in zip(self.chains[number], self.sweeps, self.observations, strict=True):
                interval, most_ties = math.ceil(self.spacing * sweep), 3 * each.graph.rows + 200
                total += chain.sample(point, len(total), interval, self.streams[number], most_ties)
            return (total - self.observed)[burn_in:, self.free]

        return np.stack(in_threads(run, range(CHAINS), CHAINS)).round(7)

    def _moved(self, point: np.ndarray, step: np.ndarray) -> np.ndarray:
        """A point after a step in its free coefficients."""
        moved = point.copy()
        moved[self.free] += step
        return moved

    def _named(self, which: np.ndarray) -> str:
        return named(np.array(self.design.labels)[self.free], which)

    def _round(self, point: np.ndarray, draws: int, burn_in: int, earlier: _Round | None = None) -> _Round:
        """Run the chains at a point, continuing any `earlier` round there, and find Newton's step."""
        trace = self._sample(point, draws, burn_in)
        trace = trace if earlier is None else np.concatenate([earlier.trace, trace], axis=1)
        pooled = trace.reshape(-1, trace.shape[2])
        gradient = -pooled.mean(axis=0)
        step = np.linalg.solve(np.cov(pooled.T) + np.diag(self.units**2 * 1e-3 / len(pooled)), gradient)
        distance, size = math.sqrt(gradient @ step), mcmc.effective_sizes(trace).min()
        return _Round(point, trace, gradient, step, distance, size)

    def solve(self, effective_size: int | None) -> Solution:
        """The estimate, or a FitError that says why there is none."""
        if not self.free.any():
            raise FitError(
                f"No finite estimate exists for {', '.join(self.design.labels)}: the observed count is 0."
            )
        with progress("Fitting by Markov chain Monte Carlo"):
            point, trace = self._search(effective_size)
            pooled = trace.reshape(-1, trace.shape[2])
            final = enumerated_maximum([pooled], [np.zeros(len(self.units))], self.units)
            self._check(trace, final)
            point = self._moved(point, final.point)
            value, error = math.nan, 0.0
            if not math.isnan(self.base.log_likelihood):
                value, error = self._log_likelihood(point, max(64, trace.shape[1] // 8))
                self._check_complete_graph(point, value - 4 * error)
        covariance = np.zeros((len(point), len(point)))
        covariance[np.ix_(self.free, self.free)] = final.covariance
        influence = trace @ final.covariance
        errors, whole = np.zeros(len(point)), np.zeros((*trace.shape[:2], len(point)))
        errors[self.free] = influence.std(axis=(0, 1)) / np.sqrt(mcmc.effective_sizes(influence))
        whole[..., self.free] = trace
        maximum = Maximum(point, covariance, value, self.base.limits)
        return Solution(self.design.labels, self.observed, maximum, whole, errors, error)

    def _start(self) -> np.ndarray:
        """The pseudo-likelihood estimate, if it is finite."""
        initial = pseudo_maximum(self.observations, self.rng)
        if np.isnan(initial.limits[self.free]).any() and not np.isinf(initial.limits).any():
            raise not_identifiable(self._named(~initial.finite[self.free]))
        return np.where(self.free & initial.finite[self.free].all(), initial.point, self.base.point)

    def _search(self, effective_size: int | None) -> tuple[np.ndarray, np.ndarray]:
        """A point within about a third of a standard error of the maximum, and a long run at it.

        `anchor` is the last good round. A step from it that goes wrong is halved.
        """
        point = self._start()
        anchor = self._round(self.base.point, 64, 32)
        self._restart()
        radius, collapses, stalls = 3.0, 0, 0
        enough = min(30 + 2 * len(self.units), 100)
        widest = np.clip(1e6 / self.sweep, 16, 64)
        for _ in range(MAX_ROUNDS):
            try:
                found = self._round(point, _SEARCH_DRAWS, _SEARCH_DRAWS // 4)
                if found.distance > 100 * (1 + anchor.distance):
                    raise TooManyTies
                if found.size >= enough / 2 and found.within(0.7):
                    wanted = effective_size or self._target_size(found.size)
                    found = self._long_run(self._moved(point, self._bounded(found.step)), wanted, found.size)
                    if found.size >= 0.8 * wanted and found.within(0.3):
                        return found.point, found.trace
                    stalls += 1
                worse = self._worse(anchor, found)
            except TooManyTies:
                collapses, worse = collapses + 1, True
            if collapses > 10:
                raise FitError(
                    "The model is degenerate on these data: as the coefficients approach values that could "
                    f"match the observed statistics, simulated graphs fill with ties or empty. {_ADVICE}"
                )
            if worse:
                point, radius = (anchor.point + point) / 2, max(radius / 2, 0.5)
                self._restart()
                continue
            if found.size < enough and found.distance < 2 * radius:
                stalls += self.spacing >= widest
                self.spacing = min(2 * self.spacing, widest)
            if stalls > 4:
                break
            anchor = found
            point = self._moved(found.point, self._bounded(found.step / max(1, found.distance / radius)))
            radius *= 2 if found.distance > radius else 1
        cause = "mix" if stalls > 4 else f"match the observed statistics in {MAX_ROUNDS} rounds"
        problem = f"the chains did not {cause}, a sign of near degeneracy"
        raise FitError(f"The fit did not converge: {problem}. {_ADVICE}")

    def _worse(self, start: _Round, end: _Round) -> bool:
        """Whether the likelihood fell, by the trapezoid rule, or the data were left much further behind."""
        gain = (start.gradient + end.gradient) @ (end.point - start.point)[self.free] / 2
        return gain < -1 - min(start.distance, end.distance) / 2 or end.distance > 3 * start.distance + 5

    def _bounded(self, step: np.ndarray) -> np.ndarray:
        """Cap a Newton step, which is huge where a statistic hardly varied."""
        return step / max(1, np.abs(step * self.units).max() / 3)

    def _target_size(self, size: float) -> int:
        """The target effective sample size, which is greater if the last round's draws were cheap."""
        steps = CHAINS * _SEARCH_DRAWS * self.spacing * self.sweep / size
        return int(np.clip(5e6 / steps, np.clip(3e7 / steps, 100, 400), 2000))

    def _long_run(self, point: np.ndarray, wanted: int, size: float) -> _Round:
        """Run the chains towards a `wanted` effective sample size, given that of the last round."""
        draws = math.ceil(_SEARCH_DRAWS * max(1, 1.1 * wanted / size))
        found = self._round(point, draws, _SEARCH_DRAWS // 8)
        for _ in range(2):
            if found.size < wanted and found.distance < 1:
                more = math.ceil(found.trace.shape[1] * min(1.1 * wanted / found.size - 1, 2))
                found = self._round(point, more, 0, found)
        return found

    def _check(self, trace: np.ndarray, final: Maximum) -> None:
        """Refuse an infinite estimate, or a fit whose simulated statistics are bimodal around the data's."""
        if not final.finite.all():
            raise FitError(
                f"No finite estimate exists for {self._named(~final.finite)}: the observed statistics are at "
                "the edge of those that the model can give. Drop a term."
            )
        near = (np.abs(trace) <= 0.5 * trace.std(axis=(0, 1))).mean(axis=(0, 1))
        if (split := near < 0.05).any():
            raise FitError(
                f"The model is degenerate on these data: it matches {self._named(split)} only on average, by "
                f"mixing graphs that lie far to either side of the observed one. {_ADVICE}"
            )

    def _log_likelihood(self, point: np.ndarray, draws: int) -> tuple[float, float]:
        """The integral of the gradient on the line from the dyadic fit, and its Monte Carlo error."""
        nodes, weights = np.polynomial.legendre.leggauss(_NODES)
        direction = point - self.base.point
        value, variance = self.base.log_likelihood, 0.0
        for node, weight in zip((1 - nodes) / 2, weights / 2, strict=True):
            try:
                trace = self._sample(self.base.point + node * direction, draws, max(32, draws // 8))
            except TooManyTies:
                return math.nan, 0.0
            slopes = trace @ direction[self.free, None]
            value -= weight * slopes.mean()
            size = mcmc.effective_sizes(slopes)[0]
            variance += weight**2 * slopes.var() / size
            # Nearer to independence the chain mixes faster.
            self.spacing = max(0.5, self.spacing * min(1, slopes.size / size / 8))
        return float(value), math.sqrt(variance)

    def _check_complete_graph(self, point: np.ndarray, log_likelihood: float) -> None:
        """Refuse a metastable fit, whose chain stays near the data though the complete graph dominates."""
        if self.observations[0].space.within is not None:
            return
        complete = np.zeros(len(point))
        for space, _ in self.observations:
            if space.design.possible.modes is not None:
                if space.free_count > _MAX_COMPLETE:
                    return
                complete += space.chain(space.free_pairs()).totals
                continue
            complete += space.design.complete_structure()
            if self.design.dyadic.any():
                dyadic = replace(space, design=space.design.dyadic_part)
                full = sum(table.weight @ table.statistics[-1] for table in dyadic.choices())
                complete[self.design.dyadic] += dyadic.design.constants + full
        if log_likelihood + point @ (complete - self.observed) > 0:
            raise FitError(
                "The model is degenerate on these data: a chain that starts at the observed graph can "
                "match its statistics, but those coefficients put nearly all the probability on the complete "
                f"graph. {_ADVICE}"
            )
