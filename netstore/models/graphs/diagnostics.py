"""How a fit to a graph checks itself: by a few statistics of a few graphs drawn from the fitted model."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from scipy.special import chdtrc

from netstore.core.errors import InputError
from netstore.core.results import NOT_IN_JSON, Estimate
from netstore.models.adequacy import Diagnostic
from netstore.models.contract import Fit, Model
from netstore.networks import Graph, Interactions, Network
from netstore.networks.conversions import threshold, undirected

#: The vertices and ties over all the simulations of one diagnosis. A larger graph is simulated once.
WORK = 500_000
MAX_DRAWS = 19
#: Triangles and returned ties are counted on a uniform sample of at most this many ties.
SAMPLED_TIES = 4000
#: The lower ends of the classes in which degree distributions are compared.
_DEGREE_CLASSES = np.array([1, 2, 3, 6, 16, 64, 256])


@dataclass(frozen=True, kw_only=True)
class GraphFit(Fit):
    """A fit to a graph or a history.

    Attributes:
        robust: Whether the intervals allow for dependence and overdispersion that the model lacks. If they
            do not, an inadequate fit withholds them.
        posterior: Draws of some of the model's parameters. If there are any, checks simulate from them in
            place of the estimates, which are shrunk and so give graphs that are too even.
    """

    robust: bool = False
    posterior: Sequence[Mapping[str, Any]] = field(
        default=(), repr=False, compare=False, metadata=NOT_IN_JSON
    )

    def without_implications(self) -> Self:
        fit = super().without_implications()
        if self.robust or all(each.low is None for each in self.parameters.values()):
            return fit
        points = {name: self._without_interval(each) for name, each in self.parameters.items()}
        note = "No intervals are given, because they would hold only if the model did."
        return replace(fit, parameters=points, notes=(note, *fit.notes))

    def _without_interval(self, estimate: Estimate) -> Estimate:
        return Estimate(estimate.estimate)


class Count(NamedTuple):
    """A statistic that is `value * scale`, where `value` is a count whose variance is at least Poisson's.

    Attributes:
        tolerance: The ratio of observed to expected, or its inverse, above which a misfit matters.
        excess_only: Whether only an excess is a misfit, as where simulations of the true model overstate it.
    """

    value: float
    scale: float = 1.0
    tolerance: float = 1.25
    excess_only: bool = False


def compare_counts(
    observed: Mapping[str, Count], simulated: Sequence[Mapping[str, Count]]
) -> list[Diagnostic]:
    """Judge each count against its simulations.

    Fewer than four simulations are repeated to make four, which understates their variance. That is harmless:
    it happens only in graphs so large that any difference beyond the tolerance is far beyond sampling error.
    """
    diagnostics = []
    for name, (value, scale, tolerance, excess_only) in observed.items():
        draws = np.array([each[name].value * each[name].scale / scale for each in simulated])
        draws = np.resize(draws, max(4, len(draws)))
        found = Diagnostic.from_draws(name, value, draws, tolerance, count=True)
        p_value = 1.0 if excess_only and value < found.expected else found.p_value
        diagnostics.append(Diagnostic(name, value * scale, found.expected * scale, p_value, tolerance))
    return diagnostics


def variance(values: np.ndarray, tolerance: float = 1.25, *, excess_only: bool = False) -> Count:
    """The variance of some counts, which is judged by its sum of squares."""
    return Count(float(values.var() * len(values)), 1 / len(values), tolerance, excess_only)


def closure_counts(graph: Graph, rng: np.random.Generator) -> dict[str, Count]:
    """Count a graph's triangles, directions ignored, and its returned ties if it is directed."""
    size, mutual, triangles = graph.size, "the number of mutual pairs", "the number of triangles"
    if size <= 150:
        matrix = np.zeros((size, size), np.float32)
        matrix[graph.source, graph.target] = 1
        tied = np.maximum(matrix, matrix.T)
        counts = {mutual: Count(graph.rows - float(tied.sum()) / 2, 1, 1.5)} if graph.directed else {}
        return counts | {triangles: Count(float((tied @ tied * tied).sum()) / 6, 1, 1.5)}
    from scipy.sparse import csr_array

    skeleton = undirected(graph)
    counts = {mutual: Count(graph.rows - skeleton.rows, 1, 1.5)} if graph.directed else {}
    source, target = skeleton.source, skeleton.target
    neighbours_of_a_tie = (skeleton.degrees @ skeleton.degrees + 1) / (skeleton.rows + 1)
    number = min(skeleton.rows, SAMPLED_TIES, int(2e6 / neighbours_of_a_tie) + 1)
    ties = rng.choice(skeleton.rows, number, replace=False)
    wanted = np.zeros(size, bool)
    wanted[source[ties]] = wanted[target[ties]] = True
    forward, backward = wanted[source], wanted[target]
    ends = np.append(source[forward], target[backward]), np.append(target[forward], source[backward])
    lists = csr_array((np.ones(len(ends[0]), bool), ends), shape=(size, size))
    partners = lists[source[ties]].multiply(lists[target[ties]]).nnz
    return counts | {triangles: Count(partners / 3, max(skeleton.rows, 1) / max(number, 1), 1.5)}


def _degree_distribution(degrees: np.ndarray, draws: Sequence[np.ndarray]) -> Diagnostic:
    """Freeman and Tukey's chi-squared test on classes of degree, shown by the class that departs most.

    The fit has matched the mean degree, so only the half of the draws that come nearest to it are used.
    """
    nearest = sorted(draws, key=lambda each: abs(each.sum() / max(len(each), 1) - degrees.mean()))
    compared = [degrees, *nearest[: len(draws) // 2 + 1]]
    classes = (np.searchsorted(_DEGREE_CLASSES, each, "right") for each in compared)
    counts = np.array([np.bincount(each, minlength=len(_DEGREE_CLASSES) + 1)[1:] for each in classes])
    observed, simulated = counts[0], counts[1:]
    shares = simulated / np.maximum(simulated.sum(axis=1, keepdims=True), 1)
    expected = shares.mean(axis=0) * observed.sum()
    residuals = np.sqrt(observed) + np.sqrt(observed + 1) - np.sqrt(4 * expected + 1)
    # The total is matched, and so is one parameter at least.
    freedom = max(np.count_nonzero(expected >= 1) - 2, 1)
    p_value = chdtrc(freedom, residuals @ residuals / (1 + 1 / len(simulated)))
    # Among many vertices the largest residual may be a small relative difference.
    large = np.maximum(observed, expected) > 1.25 * np.minimum(observed, expected)
    worst = np.abs(residuals * (large if (large & (np.abs(residuals) > 2.5)).any() else 1)).argmax()
    low, high = _DEGREE_CLASSES[worst], np.append(_DEGREE_CLASSES[1:] - 1, 0)[worst]
    span = low if low == high else f"{low} to {high}" if high else f"{low} or more"
    name = f"the number of vertices of degree {span}"
    return Diagnostic(name, float(observed[worst]), float(expected[worst]), float(p_value))


def simulated_graphs(fit: Fit, graph: Graph, count: int, rng: np.random.Generator) -> Iterator[Graph]:
    """Draw graphs from a fitted model at the size of the data. Counted edges are thresholded."""
    model = fit.model
    assert model is not None
    draws: Iterator[Network]
    if isinstance(fit, GraphFit) and fit.posterior:
        chosen = np.resize(rng.permutation(len(fit.posterior)), count).tolist()
        draws = (model.changed(**fit.posterior[number]).draw(graph.size, rng) for number in chosen)
    elif model.unit == graph.unit:
        draws = model.replicates(graph, count, rng)
    else:
        draws = (model.draw(fit.size, rng) for _ in range(count))
    for draw in draws:
        assert isinstance(draw, Graph | Interactions)
        yield threshold(draw) if isinstance(draw, Interactions) else draw


class GraphModel(Model):
    """A model for graphs, whose fit is checked on degrees, triangles and mutual pairs."""

    unit: ClassVar[str] = "vertex"
    value: ClassVar[type] = Graph
    #: What is checked of the degrees: their "variance"; their whole "distribution"; or only an "excess" of
    #: variance, where the fit has parameters for each vertex, whose noise adds variance to its simulations.
    #: If those parameters have "matched" every degree, their noise adds triangles and mutual pairs too.
    degree_check: ClassVar[str] = "variance"
    #: The most vertices plus ties for which a fit takes a few seconds.
    quick_size: ClassVar[float] = math.inf

    @classmethod
    def quick(cls, network: Any, options: Mapping[str, Any]) -> bool:
        return network.size + network.rows <= cls.quick_size

    @classmethod
    def diagnose(cls, fit: Any, network: Any, rng: np.random.Generator) -> Sequence[Diagnostic]:
        """Compare the graph with up to 19 simulations. Interactions and histories are thresholded."""
        graph = network if isinstance(network, Graph) else threshold(network)
        if fit.model is None or not graph.rows:
            return ()
        graph = graph if fit.model.parameters.get("directed") else undirected(graph)
        check, spread = fit.model.degree_check, "the variance of the degrees"

        def statistics(graph: Graph) -> dict[str, Count]:
            degrees, modes = graph.degrees, graph.possible.modes
            if modes is not None:
                # The two modes' mean degrees are matched by any fit, and there can be no triangles.
                degrees = degrees - (np.bincount(modes, degrees) / np.bincount(modes))[modes]
            counts = closure_counts(graph, rng) if modes is None else {}
            if check == "matched":
                counts = {name: each._replace(excess_only=True) for name, each in counts.items()}
            if check == "distribution":
                return counts
            return {spread: variance(degrees, excess_only=check != "variance")} | counts

        count = int(np.clip(WORK // (graph.size + graph.rows), 1, MAX_DRAWS))
        observed, simulated, degrees = statistics(graph), [], []
        try:
            for draw in simulated_graphs(fit, graph, count, rng):
                simulated.append(statistics(draw))
                degrees.append(draw.degrees)
                # Stop early where more draws could hardly turn the verdict (as in Besag and Clifford 1991).
                if len(simulated) == 4 and check != "distribution":
                    found = compare_counts(observed, simulated)
                    if not any(each.large and each.p_value < 0.2 for each in found):
                        return found
        except InputError:  # The fitted model is past a limit on simulation.
            return ()
        found = compare_counts(observed, simulated)
        if check != "distribution":
            return found
        # These models show only the vertices that have ties.
        return [_degree_distribution(graph.degrees[graph.degrees > 0], degrees), *found]
