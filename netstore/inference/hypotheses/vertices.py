"""Tests on one graph: whether its vertices are exchangeable, and whether it is sparse."""

import numpy as np

from netstore.core.errors import FitError
from netstore.core.results import TestResult, format_number
from netstore.core.seeds import Seed, resolve_seed
from netstore.models import model_class
from netstore.models.graphs.cells import pair_table, tie_table
from netstore.models.graphs.smoothing import smoother
from netstore.models.graphs.tables import ranking
from netstore.models.registry import SPARSITY_MODEL
from netstore.networks import Graph
from netstore.numerics.monte_carlo import checked_replicates, max_t_test

#: The bandwidths at which the empirical graphon is smoothed, as shares of the vertices.
BANDWIDTHS = (0.03, 0.1, 0.3)
#: The test of exchangeability looks at a uniform sample of this many ties, if there are more.
MAX_TIES = 50_000
#: The empirical graphon is a histogram with this many cells along each side.
_CELLS = 32


def exchangeability_test(
    network: Graph, *, order: str | None = None, replicates: int = 999, seed: Seed = None
) -> TestResult:
    """Test that a vertex's place in the order says nothing about its ties (section 6.6.2).

    Under exchangeability the smoothed empirical graphon is flat but for noise, and every relabelling is
    equally likely. The statistic is its squared distance from flat, standardised at each of `BANDWIDTHS`,
    and the largest of those. Relabelling calibrates it exactly. `order` names a vertex attribute.
    """
    hypothesis, method = "exchangeability", "relabelling the smoothed empirical graphon"
    checked_replicates(replicates)
    reason = "" if 0 < network.rows < network.pairs else "every relabelling is this graph."
    if order is None and not network.ordered:
        reason = "the order of the vertices is unknown. Pass `ordered=True`, or name an attribute in `order`."
    if reason:
        return TestResult(hypothesis, None, f"The test does not apply: {reason}", method)
    seed = resolve_seed(seed)
    rng = np.random.default_rng(seed)
    found = _distances_from_flat(network, _places(network, order, rng), replicates, rng)
    test = max_t_test(found, two_sided=False)
    verdict = "Exchangeability of the vertices is not rejected"
    if test.p_value <= 0.05:
        verdict = "The vertices are not exchangeable: their place in the order bears on their ties"
    expected = found[1:].mean(axis=0)
    table = {"bandwidth": BANDWIDTHS, "distance": found[0], "expected": expected, "score": test.scores}
    return test.result(hypothesis, f"{verdict} (p = {format_number(test.p_value)}).", method, table, seed)


def _places(graph: Graph, order: str | None, rng: np.random.Generator) -> np.ndarray:
    """Each vertex's place in the order. Equal values are shuffled, so as not to keep the order of a file."""
    if order is None:
        return np.arange(graph.size)
    shuffled = rng.permutation(graph.size)
    return np.argsort(shuffled[ranking(graph.vertices.attribute(order).gather(shuffled), "vertex")])


def _distances_from_flat(
    graph: Graph, places: np.ndarray, replicates: int, rng: np.random.Generator
) -> np.ndarray:
    """A column for each bandwidth, and a row for these places and then for each random relabelling."""
    size, count = graph.size, min(_CELLS, graph.size)
    ties = rng.choice(graph.rows, min(graph.rows, MAX_TIES), replace=False)
    touched, ends = np.unique([graph.source[ties], graph.target[ties]], return_inverse=True)
    source, target = ends.reshape(2, -1)
    sizes = np.bincount(np.arange(size) * count // size)
    kernels = np.array([smoother(count, bandwidth) for bandwidth in BANDWIDTHS])
    pairs = pair_table(sizes)
    flat = np.maximum(kernels @ pairs @ kernels, 1e-300) / pairs.sum()

    def distances(touched_places: np.ndarray) -> np.ndarray:
        cells = touched_places * count // size
        table = tie_table(cells[source], cells[target], count, graph.directed)
        excess = kernels @ (table / table.sum() - pairs / pairs.sum()) @ kernels / flat
        return (excess**2).mean(axis=(1, 2))

    relabelled = (rng.choice(size, len(touched), replace=False) for _ in range(replicates))
    return np.array([distances(places[touched]), *map(distances, relabelled)])


def sparsity_test(
    network: Graph, *, draws: int | None = None, ignore_scheme: bool = False, seed: Seed = None
) -> TestResult:
    """Test that the graph is dense, against sparse (section 7.3).

    It is judged within the registered family of graphs that can be either. The null hypothesis is that the
    graph is dense, and the p-value is the posterior probability of that, which in a large graph agrees with a
    one-sided test's. Where the family does not fit the graph, the p-value is None.
    """
    try:
        fit = model_class(SPARSITY_MODEL).fit(network, draws=draws, ignore_scheme=ignore_scheme, seed=seed)
    except FitError as error:
        return TestResult("sparsity", None, f"The test does not apply. {error}", f"a fit of {SPARSITY_MODEL}")
    return fit.sparsity_test()
