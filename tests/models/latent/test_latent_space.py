import math

import numpy as np
import pytest
from scipy.special import expit

from netstore import FitError, Graph, InputError, Vertices, check
from netstore.models import DegreeCorrectedSBM
from netstore.models.latent import latent_space_posterior
from netstore.models.latent.latent_space import LatentSpace
from tests.laws import assert_frequencies, assert_rate
from tests.models.exponential import published
from tests.models.exponential.recount import AGE, every_graph, matrix, outcome, table


def test_on_four_vertices_draws_follow_the_law_given_the_positions():
    positions, rng = np.array([[0, 0], [1, 0], [0, 2], [0.5, 0.5]]), np.random.default_rng(1)
    model = LatentSpace([1.0, -0.3], "edges + absdiff(age)", positions=positions, vertices=table(4))
    distance = np.linalg.norm(positions[:, None] - positions, axis=2)
    chance = expit(1 - 0.3 * np.abs(AGE[:4, None] - AGE[:4]) - distance)
    graphs, upper = list(every_graph(4, False)), np.triu_indices(4, 1)
    law = {outcome(graph): np.where(matrix(graph), chance, 1 - chance)[upper].prod() for graph in graphs}
    assert_frequencies((outcome(model.draw(4, rng)) for _ in range(1500)), law)
    assert model.tie_probability(graphs[0], *upper) == pytest.approx(chance[upper])


def test_the_posterior_mean_is_that_of_importance_sampling_from_the_prior():
    graph = Graph(table(4), [0, 1, 1, 2, 3], [1, 0, 2, 0, 1], directed=True)
    fit = LatentSpace.fit(graph, terms="nodeocov(age)", dimensions=1, effective_size=2000, seed=1)
    rng, draws, (source, target) = np.random.default_rng(1), 200_000, np.nonzero(1 - np.eye(4))
    variance = 2 * (4**2 / 8) / rng.chisquare(2, (draws, 1))
    positions = rng.normal(size=(draws, 4)) * np.sqrt(variance)
    coefficients = rng.normal(size=(draws, 2)) * [3, 3 / math.sqrt(np.mean(AGE[:4] ** 2))]
    odds = coefficients @ [np.ones(12), AGE[source]] - np.abs(positions[:, source] - positions[:, target])
    weights = np.exp((graph.has_ties(source, target) * odds - np.logaddexp(0, odds)).sum(axis=1))
    weights /= weights.sum()
    for values, (label, error) in zip(
        coefficients.T, fit.diagnostics.select("parameter", "monte_carlo_se").rows(), strict=False
    ):
        mean = weights @ values
        theirs = np.linalg.norm(weights * (values - mean))
        assert abs(fit.parameters[label].estimate - mean) < 4 * math.hypot(error, theirs)


def test_sampson_is_within_a_quarter_of_latentnets_standard_deviation(data):
    graph = published.load(data, "sampson")
    fit = LatentSpace.fit(graph, seed=1)
    assert published.worst_gap(fit, published.LATENT_FIT) < 0.25
    assert fit.parameters["intercept"].se == pytest.approx(0.447, rel=0.1)
    assert fit.model.tie_probability(graph, *np.nonzero(1 - np.eye(18))).sum() == pytest.approx(88, abs=3)
    assert fit.model.simulate(18, seed=1).vertices.names.equals(graph.vertices.names)


def test_intervals_cover_and_positions_are_recovered():
    model = LatentSpace(
        [1.5, 1.0], "edges + nodematch(side)", variance=4, directed=True, vertices={"side": [0, 1]}
    )
    graphs = [model.simulate(30, seed=seed) for seed in range(15)]
    fits = [
        LatentSpace.estimate(graph, terms="nodematch(side)", effective_size=100, seed=1) for graph in graphs
    ]
    for label, value in {"intercept": 1.5, "nodematch.side": 1.0, "variance": 4}.items():
        assert_rate([fit.parameters[label].covers(value) for fit in fits], 0.95)
    maps = [
        frame.select("z1", "z2").to_numpy() for frame in (graphs[0].vertices.attributes, fits[0].positions)
    ]
    assert np.corrcoef([np.linalg.norm(z[:, None] - z, axis=2).ravel() for z in maps])[0, 1] > 0.8


@pytest.mark.parametrize("ties", [0, 1])
def test_a_nearly_empty_graph_is_an_answer(ties):
    fit = LatentSpace.fit(Graph(Vertices.numbered(6), [0][:ties], [1][:ties]), effective_size=100, seed=1)
    assert fit.parameters["intercept"].estimate < 0 and np.isfinite(fit.model.positions).all()


def test_failures_are_named(monkeypatch):
    graph = Graph(table(6), [0, 1], [1, 2], directed=True)
    with pytest.raises(InputError, match="mutual cannot be a term"):
        LatentSpace.fit(graph, terms="mutual")
    with pytest.raises(InputError, match="from 3 to 2,000 vertices"):
        LatentSpace.fit(Graph(Vertices.numbered(2001), [], []))
    with pytest.raises(FitError, match="combination of the others"):
        LatentSpace.fit(graph, terms="nodefactor(group, levels=TRUE)")
    monkeypatch.setattr(latent_space_posterior, "MAX_R_HAT", 0.5)
    with pytest.raises(FitError, match="did not converge"):
        LatentSpace.fit(graph, effective_size=100, seed=1)


def test_checks_pass_the_true_model_and_catch_hubs():
    graphs = (LatentSpace.example().simulate(40, seed=seed) for seed in range(12))
    fits = [LatentSpace.fit(graph, effective_size=100, seed=1) for graph in graphs]
    assert all(fit.adequate for fit in fits)
    assert_rate([check(fit, replicates=19, seed=1).p_value <= 0.1 for fit in fits], 0.1, side="greater")
    hubs = DegreeCorrectedSBM([[0.05]], weights=[15, *[1] * 9]).simulate(60, seed=1)
    assert LatentSpace.fit(hubs, effective_size=100, seed=1).adequate is False
