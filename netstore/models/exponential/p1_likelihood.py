"""The p1 likelihood. Vertices with the same degrees have the same estimates, so it works on their classes."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from netstore.core.errors import InputError
from netstore.core.results import Estimate
from netstore.models.exponential import dyads
from netstore.networks import Graph
from netstore.numerics import ragged
from netstore.numerics.newton import LIMITING_ODDS, Derivatives, Probabilities, estimates, maximise

#: The most classes of vertex. Time grows with the cube of their number, and memory with the square.
MAX_CLASSES = 3000


class Effects(NamedTuple):
    """A fit: the model's parameters by name, and each one's estimate by label."""

    base: int
    values: dict[str, Any]
    parameters: dict[str, Estimate]
    log_likelihood: float
    #: The estimate of rho less its bias.
    corrected_rho: float | None


class _Likelihood:
    """The p1 log-likelihood in theta, rho, and the classes' alphas and betas. Undirected: no rho or betas."""

    def __init__(self, graph: Graph, degrees: np.ndarray, sizes: np.ndarray) -> None:
        self.directed, self.sizes, self.count = graph.directed, sizes, len(sizes)
        #: For a vertex of the row's class, the number of other vertices in the column's.
        self.others = sizes - np.eye(self.count)
        self.pairs = sizes[:, None] * self.others
        self.shared = [graph.rows, graph.mutual_count][: 1 + graph.directed]
        self.observed = np.concatenate([self.shared, (degrees * sizes).ravel()])

    def moments(self, point: np.ndarray) -> tuple[float, np.ndarray, np.ndarray, np.ndarray]:
        """The log normaliser and, by two classes, the probabilities of a tie, no tie and a mutual dyad."""
        alpha, beta = point[len(self.shared) :][: self.count], point[-self.count :]
        forward = point[0] + alpha[:, None] + beta
        odds = dyads.states(forward, forward.T, point[1]) if self.directed else forward[None]
        probabilities, null, normaliser = Probabilities.of(odds)
        total = float((self.pairs * normaliser).sum()) / 2
        if not self.directed:
            return total, probabilities[0], null, np.zeros_like(null)
        return total, probabilities[0] + probabilities[2], null + probabilities[1], probabilities[2]

    def __call__(self, point: np.ndarray) -> Derivatives:
        normaliser, tie, absent, both = self.moments(point)
        expected, information = (
            self._directed(tie, absent, both) if self.directed else self._undirected(tie, absent)
        )
        return float(self.observed @ point - normaliser), self.observed - expected, information

    def _undirected(self, tie: np.ndarray, absent: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The means and covariances of the number of ties and of the classes' degrees."""
        ties = self.pairs * tie
        degrees, spread = ties.sum(axis=1), ties * absent
        effects = np.diag(spread.sum(axis=1)) + spread
        edges = effects.sum(axis=0) / 2
        information = np.block([[edges.sum() / 2, edges], [edges[:, None], effects]])
        return np.append(degrees.sum() / 2, degrees), information

    def _directed(
        self, tie: np.ndarray, absent: np.ndarray, both: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The same for the numbers of ties and of mutual dyads, and the classes' out- and in-degrees."""
        ties, mutual = self.pairs * tie, self.pairs * both
        expected = np.concatenate([[ties.sum(), mutual.sum() / 2], ties.sum(axis=1), ties.sum(axis=0)])
        # A tie's covariance with itself, with the tie that would return it, and with its dyad being mutual.
        spread, together, returned = ties * absent, mutual - ties * tie.T, mutual * absent
        sending, receiving = (np.diag(spread.sum(axis=axis)) + together for axis in (1, 0))
        across = spread + np.diag(together.sum(axis=1))
        effects = np.block([[sending, across], [across.T, receiving]])
        edges = effects[: self.count].sum(axis=0)
        shared = np.stack([edges, np.append(returned.sum(axis=1), returned.sum(axis=0))])
        corner = [
            [edges[: self.count].sum(), returned.sum()],
            [returned.sum(), (mutual * (1 - both)).sum() / 2],
        ]
        return expected, np.block([[np.array(corner), shared], [shared.T, effects]])

    def within_classes(self, point: np.ndarray) -> tuple[np.ndarray, float]:
        """The variance that differences within a class add to each effect, and their log information.

        The second is a log-determinant. An infinite effect, which has no information, is left out.
        """
        _, tie, absent, both = self.moments(point)
        spread, together = tie * absent, both - tie * tie.T
        if self.directed:
            own = np.stack([(self.others * s).sum(axis=1) - np.diag(together) for s in (spread, spread.T)])
            across = (self.others * together).sum(axis=1) - np.diag(spread)
        else:
            own, across = ((self.others * spread).sum(axis=1) - np.diag(spread))[None], np.zeros(self.count)
        own = np.where((own > 1e-6) & (self.sizes > 1), own, 1.0)
        determinants = own.prod(axis=0) - across**2 * (self.sizes > 1)
        determinants = np.where(determinants > 1e-6 * own.prod(axis=0), determinants, 1.0)
        variances = (1 - 1 / self.sizes) * own.prod(axis=0) / own / determinants
        return variances.ravel(), float((self.sizes - 1) @ np.log(determinants))

    def bias(self, point: np.ndarray, finite: np.ndarray, covariance: np.ndarray) -> float:
        """The first-order bias of the estimate whose covariances with the `finite` coordinates are given.

        In an exponential family it is minus half the slope of the log-determinant of the information, in the
        direction of those covariances (Firth 1993).
        """
        shift = 1e-3 / np.abs(covariance).max()

        def log_determinant(amount: float) -> float:
            moved = point.copy()
            moved[finite] += amount * covariance
            between = self(moved)[2][np.ix_(finite, finite)]
            return np.linalg.slogdet(between)[1] + self.within_classes(moved)[1]

        return float(log_determinant(-shift) - log_determinant(shift)) / (4 * shift)


def _classes(graph: Graph, degrees: np.ndarray, base: int | None) -> tuple[int, np.ndarray]:
    """The base, and each vertex's class by its degrees. The base is alone in class 0."""
    n = graph.size
    extreme = ((degrees == 0) | (degrees == n - 1)).any(axis=0)
    if base is not None and extreme[base]:
        raise InputError(
            f"The base {graph.vertices.names[base]!r} has a degree of 0 or {n - 1:,}, and so an "
            "infinite effect. Choose another vertex."
        )
    base = int(extreme.argmin()) if base is None else base
    kinds = np.where(np.arange(n) == base, -1, degrees[0] * n + degrees[-1])
    distinct = ragged.distinct(kinds)
    if len(distinct) > MAX_CLASSES:
        raise InputError(
            f"The vertices have {len(distinct):,} different pairs of degrees, past the limit of "
            f"{MAX_CLASSES:,} for a p1 fit. Fit a sample of the vertices: p1 is consistent under selection."
        )
    return base, distinct.searchsorted(kinds)


def fit_effects(graph: Graph, base: int | None, level: float) -> Effects:
    """Fit p1, with the effects of the vertex `base` at zero."""
    n = graph.size
    counts = [np.bincount(end, minlength=n) for end in (graph.source, graph.target)]
    degrees = np.stack(counts) if graph.directed else graph.degrees[None]
    base, classes = _classes(graph, degrees, base)
    _, example, sizes = np.unique(classes, return_index=True, return_counts=True)
    likelihood = _Likelihood(graph, degrees[:, example], sizes)
    shared = len(likelihood.shared)
    point = np.append(np.zeros(shared), _initial_effects(degrees[:, example], n))
    point[0] = _initial_theta(graph, degrees[:, base])
    # The effect of a degree of 0 is known to be minus infinity.
    limits = np.where(np.abs(point) >= LIMITING_ODDS, np.copysign(math.inf, point), 0.0)
    free = limits == 0
    free[shared :: len(sizes)] = False

    def derivatives(values: np.ndarray) -> Derivatives:
        point[free] = values
        value, gradient, information = likelihood(point)
        return value, gradient[free], information[np.ix_(free, free)]

    maximum = maximise(derivatives, point[free], np.ones(free.sum()))
    point[free], limits[free] = maximum.point, maximum.limits
    variances = np.append(np.zeros(shared), likelihood.within_classes(point)[0])
    variances[free] += np.diag(maximum.covariance)
    found = estimates(point, variances, limits, level)
    corrected = None
    if graph.directed and limits[1] == 0:
        covariance = maximum.covariance[1, maximum.finite]
        corrected = point[1] - likelihood.bias(point, free & (limits == 0), covariance)
        around = Estimate.wald(corrected, math.sqrt(variances[1]), level)
        ends = [float(point[1]), around.low or 0.0, around.high or 0.0]
        found[1] = replace(found[1], low=min(ends), high=max(ends))
    values: dict[str, Any] = dict(zip(("theta", "rho"), point[:shared].tolist(), strict=False))
    parameters = dict(zip(values, found, strict=False))
    names = graph.vertices.names.to_list()
    for way, effect in enumerate(("alpha", "beta")[: len(degrees)]):
        places = shared + way * len(sizes) + classes
        values[effect] = point[places]
        parameters |= {
            f"{effect}.{names[v]}": found[place] for v, place in enumerate(places.tolist()) if v != base
        }
    return Effects(base, values, parameters, maximum.log_likelihood, corrected)


def _logit(degrees: np.ndarray, size: int) -> np.ndarray:
    return np.log((degrees + 0.25) / (size - 0.75 - degrees))


def _initial_effects(degrees: np.ndarray, size: int) -> np.ndarray:
    """Starting values: the logits of the degrees, less the base's. A degree of 0 starts at the limit."""
    initial = _logit(degrees, size) - _logit(degrees[:, :1], size)
    initial[:, 1:][degrees[:, 1:] == 0] = -2 * LIMITING_ODDS
    return initial.ravel()


def _initial_theta(graph: Graph, degrees: np.ndarray) -> float:
    """A starting value: the log-odds of a tie between two vertices with the base's degrees."""
    density = math.log((graph.rows + 0.25) / (graph.pairs - graph.rows + 0.25))
    return float(2 * _logit(degrees, graph.size).mean() - density)
