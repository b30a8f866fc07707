"""Graphexes and the Caron-Fox model, against their moments and against each other."""

import math

import numpy as np
import pytest
from scipy import integrate, special, stats

import netstore
from netstore.core.errors import InputError
from netstore.models import CaronFox, Graphex, build
from netstore.models.latent.graphexes.generalised_gamma import total_weight
from netstore.networks.conversions import threshold
from tests.laws import FALSE_ALARM, assert_mean, assert_rate


def drawn(model, size, count=250):
    rng = np.random.default_rng(1)
    return [model.draw(size, rng) for _ in range(count)]


@pytest.mark.parametrize(
    ("model", "ties"),
    [
        (Graphex("exp(-u - v)"), 1 / 2),
        (Graphex("((1 + u) * (1 + v))^-1.5"), 2),
        (Graphex([[0.9, 0.1], [0.1, 0.5]]), 0.2),
        (Graphex(stars="2 / (1 + u)^2", isolated=0.5), 2.5),
    ],
    ids=["light", "heavy", "grid", "stars and dust"],
)
def test_the_mean_number_of_ties_is_the_integral(model, ties):
    assert_mean([graph.rows for graph in drawn(model, 6)], 36 * ties)
    assert model.truncation_error(6) < 1e-3


def test_the_mean_number_of_vertices_counts_those_with_a_tie():
    model = Graphex("1 / ((1 + u) * (1 + v))^2", stars="exp(-u)", isolated=0.1)
    seen, _ = integrate.quad(lambda u: -math.expm1(-5 * ((1 + u) ** -2 + math.exp(-u))), 0, np.inf)
    graphs = drawn(model, 5)
    assert_mean([graph.size for graph in graphs], 5 * seen + 25 + 2 * 2.5)
    assert all(graph.degrees.all() for graph in graphs)


def test_a_warp_sets_the_size_and_the_times_of_birth():
    warped, plain = (
        Graphex("exp(-u - v)", warp="t^2").simulate(7, seed=1),
        Graphex("exp(-u - v)").simulate(49, seed=1),
    )
    assert np.array_equal(warped.keys, plain.keys)
    times = warped.vertices.attribute("time").to_numpy()
    assert times**2 == pytest.approx(plain.vertices.attribute("time").to_numpy())
    assert stats.kstest(times**2 / 49, "uniform").pvalue > FALSE_ALARM


@pytest.mark.parametrize("sigma", [-2.0, 0.0, 0.01, 0.5, 0.9])
def test_the_total_weight_has_its_laplace_transform(sigma):
    rng = np.random.default_rng(1)
    totals = np.array([total_weight(1.7, sigma, 2.0, rng) for _ in range(1500)])
    for s in (0.5, 4.0):
        assert_mean(np.exp(-s * totals), math.exp(-1.7 * special.boxcox1p(s / 2, sigma)))


@pytest.mark.parametrize(("sigma", "directed"), [(-1.0, False), (0.0, True), (0.5, False)])
def test_caron_fox_has_its_mean_ties_and_vertices(sigma, directed):
    alpha, tau = 8.0, 2.0

    def exponent(rate):
        return alpha * tau**sigma * special.boxcox1p(rate / tau, sigma)

    def over_weights(function):
        density = lambda w: alpha * w ** (-1 - sigma) * math.exp(-tau * w) / math.gamma(1 - sigma)  # noqa: E731
        return integrate.quad(lambda w: density(w) * function(w), 0, np.inf)[0]

    graphs = drawn(CaronFox(sigma, tau, rate=2.0, directed=directed), alpha / 2, 400)
    assert_mean(
        [graph.rows for graph in graphs],
        over_weights(exponent if directed else lambda w: exponent(2 * w) / 2),
    )
    assert_mean([graph.size for graph in graphs], over_weights(lambda w: -math.expm1(-exponent(2 * w))))


def test_the_parameters_are_covered():
    truths = [{"sigma": 0.4, "tau": 2.0, "alpha": 40.0}, {"sigma": -0.6, "tau": 3.0, "alpha": 150.0}]
    covered = []
    for seed, truth in enumerate(truths * 10):
        graph = CaronFox(truth["sigma"], truth["tau"], directed=seed % 4 > 1).simulate(
            truth["alpha"], seed=seed
        )
        fit = CaronFox.estimate(graph, draws=150, seed=seed)
        covered.append([fit.parameters[name].covers(value) for name, value in truth.items()])
        assert (fit.sparse_probability > 0.5) == (truth["sigma"] > 0)
    for column in np.transpose(covered):
        assert_rate(column, 0.95)
    assert abs(np.median([each.size for each in drawn(fit.model, fit.size, 20)]) / graph.size - 1) < 0.15


def test_the_political_blogs_have_a_negative_sigma_and_no_verdict(data):
    blogs = netstore.read(data / "graphs" / "polblogs.gml")
    fit = Graphex.estimate(threshold(blogs), draws=200, seed=1)
    assert -0.4 < fit.parameters["sigma"].low < fit.parameters["sigma"].high < -0.15
    assert "no verdict" in Graphex.fit(threshold(blogs), draws=200, seed=1).verdict


def test_sigma_asks_for_the_caron_fox_graphex():
    assert build({"model": "graphex", "sigma": 0.5}) == CaronFox(0.5)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: Graphex("1 / ((1 + u) * (1 + v))").simulate(3), "integrable"),
        (lambda: Graphex("2 * exp(-u - v)"), r"must lie in \[0, 1\]"),
        (lambda: Graphex(), "needs w"),
        (lambda: CaronFox(0.5, warp="t * (2 - t)").simulate(3), "never fall"),
        (lambda: CaronFox(1.0), "sigma"),
        (lambda: CaronFox(0.5).simulate(1e7), "past the limit"),
    ],
)
def test_mistakes_are_named(attempt, message):
    with pytest.raises(InputError, match=message):
        attempt()
