"""The blockmodels: their laws, the compiled sweep against a recount, and their fits."""

import itertools
import json
import math

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from scipy import stats

from netstore.core.errors import InputError
from netstore.models import SBM, BayesianSBM, DegreeCorrectedSBM, ErdosRenyi, GeneralisedSBM, PoissonSBM
from netstore.models.latent.blocks.chain import Chain
from netstore.models.latent.blocks.counts import BlockData, Prior, table_of
from netstore.networks import Graph, Interactions, Vertices
from netstore.networks.conversions import threshold
from tests import strategies
from tests.laws import assert_mean, assert_rate
from tests.models.latent.enumeration import assert_sampler_follows_law

TABLE = [[0.7, 0.1], [0.1, 0.24]]
ONE_WAY = [[0.2, 0.8], [0.05, 0.5]]
LAWS = {
    "fixed": SBM(TABLE, blocks=[0, 1, 1]),
    "shares": SBM(TABLE, shares=[0.3, 0.7]),
    "corrected": DegreeCorrectedSBM(TABLE, [0.5, 2, 1], shares=[1, 2]),
    "corrected and dense": DegreeCorrectedSBM([[2, 0.5], [0.5, 1]], [0.5, 2, 1], blocks=[0, 1]),
    "bayesian": BayesianSBM(2, a=[[3, 1], [1, 1]], b=2, concentration=0.7),
    "generalised": GeneralisedSBM([["u * v", "u / 2"], ["v / 2", 0.8]], blocks=[0, 0, 1]),
    "generalised grids": GeneralisedSBM([[TABLE, 0.5], [0.5, 0.1]]),
}
DIRECTED = {
    "plain": SBM(ONE_WAY, directed=True),
    "corrected": DegreeCorrectedSBM(ONE_WAY, [0.5, 2], [2, 1, 0.5], blocks=[0, 1], directed=True),
    "bayesian": BayesianSBM(2, a=ONE_WAY, blocks=[0, 1], directed=True),
}


def misplaced(fit, truth):
    """The vertices that are in the wrong block, under the best naming of the blocks."""
    found, truth = fit.memberships["block"].to_numpy(), np.asarray(truth)
    namings = itertools.permutations(np.unique(truth))
    return min((np.flatnonzero(np.array(names)[found] != truth) for names in namings), key=len)


def planted(size, count, within, between, **fields):
    return SBM(np.where(np.eye(count), within, between / (count - 1)) * count / size, **fields)


@pytest.mark.parametrize("name", LAWS)
def test_frequencies_on_four_vertices(name):
    assert_sampler_follows_law(LAWS[name], draws=600)


@pytest.mark.parametrize("name", DIRECTED)
def test_directed_frequencies_on_three_vertices(name):
    assert_sampler_follows_law(DIRECTED[name], size=3, draws=600)


@pytest.mark.parametrize(("directed", "scale"), [(False, 0.3), (True, 0.3), (False, 1e9)])
def test_counts_are_poisson_and_never_expanded(directed, scale):
    rates, weights, blocks = (
        scale * np.array(ONE_WAY if directed else TABLE),
        np.array([1, 2, 0.5]),
        [0, 1, 0],
    )
    model = PoissonSBM(rates, weights, blocks=blocks, directed=directed)
    means = rates[np.ix_(blocks, blocks)] * np.outer(weights, weights)
    means = means if directed else np.triu(means) - np.diag(means.diagonal()) / 2
    rng, counts = np.random.default_rng(1), np.zeros((300, 3, 3))
    for table in counts:
        network = model.draw(3, rng)
        table[network.source, network.target] = network.weights
    for pair in np.ndindex(3, 3):
        assert abs(counts.mean(axis=0)[pair] - means[pair]) <= 4 * math.sqrt(means[pair] / 300)
    assert model.log_prob(network) == pytest.approx(stats.poisson.logpmf(table, means).sum(), abs=1e-3)


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("corrected", [False, True])
def test_a_sweep_matches_a_recount(corrected, directed):
    network = PoissonSBM([[0.8]], directed=directed).simulate(12, seed=1)
    observed = BlockData(network if corrected else threshold(network), corrected)
    labels = np.arange(12) % 3
    before = observed.tally(labels, 3)
    present, exposures = before.counts + 0.5, before.exposures
    if corrected:
        rates = present / (exposures + 0.01 * (exposures.sum() + 1) / (before.counts.sum() + 1))
    else:
        rates = present / (exposures + 1)

    def likelihood(block):
        tally = observed.tally(np.append(block, labels[1:]), 3)
        absent = -rates * tally.exposures if corrected else (tally.pairs - tally.counts) * np.log1p(-rates)
        return np.exp((tally.counts * np.log(rates) + absent).sum())

    chain, chances = Chain(observed, labels, 3, Prior()), np.array([likelihood(block) for block in range(3)])
    chain.step(None)
    assert chain.probabilities[0] == pytest.approx(chances / chances.sum())
    for _ in range(5):
        chain.step(np.random.default_rng(1))
    assert all(map(np.allclose, chain.tally[:-1], observed.tally(chain.labels, 3)))


@pytest.mark.parametrize("seed", range(3))
def test_karate_from_the_counts_and_after_thresholding(data, seed):
    rows, members = (pl.read_csv(data / "edges" / f"karate_{name}.csv") for name in ("counts", "members"))
    ends = rows["source"] - 1, rows["target"] - 1
    club = Interactions.from_pairs(Vertices(members["id"]), *ends, count=rows["count"], directed=False)
    assert not len(misplaced(SBM.fit(club, blocks=2, seed=seed), members["faction"]))
    flattened = DegreeCorrectedSBM.fit(threshold(club), blocks=2, seed=seed)
    assert members["id"][misplaced(flattened, members["faction"])].to_list() == [10]


def test_known_blocks_give_exact_shares_under_their_own_names():
    vertices = Vertices(list("abcde"), pl.DataFrame({"side": ["y", "y", "y", "x", "x"]}))
    fit = SBM.fit(Graph(vertices, [0, 1, 2], [1, 2, 3]), blocks="side")
    found = {name: each.estimate for name, each in fit.parameters.items()}
    assert found == pytest.approx(
        {"p[x,x]": 0, "p[x,y]": 1 / 6, "p[y,y]": 2 / 3, "share[x]": 0.4, "share[y]": 0.6}
    )
    assert fit.log_likelihood == pytest.approx(math.log(1 / 6 * (5 / 6) ** 5 * (2 / 3) ** 2 / 3))
    assert json.loads(json.dumps(fit.to_dict()))["memberships"][0] == {"vertex": "a", "block": "y"}
    assert fit.model.simulate(5).vertices.names.to_list() == list("abcde")
    assert fit.model.tie_probability(None, np.array([0, 4]), np.array([2, 1])) == pytest.approx(
        [2 / 3, 1 / 6]
    )


@pytest.mark.parametrize(
    "model",
    [
        planted(300, 3, 14, 3),
        SBM([[0.01, 0.1], [0.1, 0.01]], shares=[1, 2]),
        SBM(0.01 + 0.15 * np.roll(np.eye(3), 1, axis=1), directed=True),
        SBM([[0.9, 0.6], [0.6, 0.85]]),
    ],
    ids=["communities", "two sides", "a cycle", "dense"],
)
def test_the_blocks_and_their_number_are_found(model):
    graph = model.simulate(300, seed=1)
    fit = SBM.fit(graph, seed=1)
    assert fit.blocks == model.count == fit.selection["evidence"].arg_max() + 1
    assert len(misplaced(fit, graph.vertices.attribute("block"))) <= 3


def test_noise_has_one_block_and_uneven_degrees_need_no_more():
    assert SBM.fit(ErdosRenyi(0.05).simulate(200, seed=1), seed=1).blocks == 1
    graph = DegreeCorrectedSBM([[0.15, 0.01], [0.01, 0.15]], [0.3, 0.5, 1, 3]).simulate(200, seed=1)
    assert DegreeCorrectedSBM.fit(graph, seed=1).blocks == 2
    assert any("degree-corrected-sbm" in note for note in SBM.fit(graph, blocks=2, seed=1).notes)


def test_membership_probabilities_are_calibrated_on_a_sparse_graph():
    graph = planted(6000, 4, 7, 3).simulate(6000, seed=1)
    fit = SBM.fit(graph, blocks=4, sweeps=40, seed=1)
    right = np.ones(6000)
    right[misplaced(fit, graph.vertices.attribute("block"))] = 0
    assert right.mean() > 0.95
    assert_mean(right - fit.memberships["probability"].to_numpy(), 0)


@pytest.mark.parametrize("law", [SBM, BayesianSBM])
def test_chances_are_covered_when_the_blocks_are_in_doubt(law):
    table, covered = np.array([[0.16, 0.04], [0.04, 0.12]]), []
    for seed in range(15):
        graph = SBM(table).simulate(160, seed=seed)
        fit = law.estimate(graph, blocks=2, starts=2, sweeps=60, seed=seed)
        same = np.mean(fit.memberships["block"].to_numpy() == graph.vertices.attribute("block").to_numpy())
        truth = table if same > 0.5 else table[::-1, ::-1]
        covered += [fit.parameters[f"p[{r},{s}]"].covers(truth[r, s]) for r, s in [(0, 0), (0, 1), (1, 1)]]
    assert_rate(covered, 0.95)


@pytest.mark.parametrize("law", [PoissonSBM, DegreeCorrectedSBM])
@pytest.mark.parametrize("directed", [False, True])
def test_rates_are_covered(law, directed):
    rates = np.array(ONE_WAY if directed else TABLE) / 2
    model = law(rates, [0.4, 1, 1.6], blocks=[0, 1], directed=directed)
    fits = [law.estimate(model.simulate(90, seed=seed), blocks="block") for seed in range(20)]
    cells = [(0, 0), (0, 1), (1, 1)]
    assert_rate(
        [fit.parameters[f"rate[{r},{s}]"].covers(rates[r, s]) for fit in fits for r, s in cells], 0.95
    )


def test_a_corrected_graph_expects_its_own_degrees():
    graph = DegreeCorrectedSBM.example().simulate(40, seed=1)
    source, target = np.nonzero(~np.eye(40, dtype=bool))
    chances = DegreeCorrectedSBM.fit(graph, blocks="block").model.tie_probability(graph, source, target)
    assert np.bincount(source, chances) == pytest.approx(graph.degrees, abs=0.01)


def test_the_posterior_given_the_blocks_is_the_beta_law():
    graph = SBM(TABLE, blocks=[0, 1]).simulate(12, seed=1)
    tally = BlockData(graph, False).tally(np.arange(12) % 2, 2)
    fit, exact = (
        BayesianSBM.fit(graph, blocks="block", a=2, b=3),
        stats.beta(2 + tally.counts, 3 + tally.pairs - tally.counts),
    )
    assert fit.matrix == pytest.approx(table_of(exact.mean(), 2, False))
    assert fit.parameters["p[0,1]"].low == pytest.approx(exact.ppf(0.025)[1])


def test_a_generalised_fit_finds_the_gradient_within_a_block():
    model = GeneralisedSBM([["u * v", 0.05], [0.05, 0.3]], blocks=[0, 1])
    fits = [GeneralisedSBM.fit(model.simulate(160, seed=seed), blocks="block", seed=1) for seed in range(15)]
    truth = {"p[0,0]": 0.25, "p[0,1]": 0.05, "p[1,1]": 0.3}
    assert_rate([fit.parameters[name].covers(p) for fit in fits for name, p in truth.items()], 0.95)
    grid = np.array(fits[0].model.graphons[0][0])
    assert len(grid) > 1 and (np.diff(grid.diagonal()) > 0).all()


@settings(max_examples=8)
@given(strategies.graphs())
def test_any_small_graph_has_a_fit(graph):
    for law in (SBM, DegreeCorrectedSBM, BayesianSBM):
        fit = law.fit(graph, blocks=2, starts=4, sweeps=5, seed=1)
        assert fit.memberships["block"].n_unique() == 2 and str(fit)
        assert fit.model.simulate(graph.size, seed=1).vertices.names.equals(graph.vertices.names)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: SBM([[0.1, 0.2], [0.3, 0.1]]), "not symmetric"),
        (lambda: SBM(TABLE, blocks=[0, 2]), r"must lie in \[0, 1\]"),
        (lambda: SBM(TABLE, shares=[1, 2, 3]), "list of 2 numbers"),
        (lambda: SBM(TABLE).log_prob(ErdosRenyi(0.1).simulate(40)), "up to 22 vertices"),
        (lambda: GeneralisedSBM([[0.1, "u"], ["u", 0.1]]), "u and v exchanged"),
        (lambda: SBM.fit(ErdosRenyi(0.5).simulate(5), blocks=6), "from 1 to 5"),
        (lambda: SBM.fit(ErdosRenyi(0.5).simulate(5), blocks="class"), "no 'class'"),
        (lambda: SBM.fit(Interactions.from_lists(["abc"])), "`project`"),
    ],
)
def test_mistakes_are_named(attempt, message):
    with pytest.raises(InputError, match=message):
        attempt()


def test_a_search_whose_memberships_would_not_fit_in_memory_is_refused():
    graph = SBM([[0.0]]).simulate(1_000_000, seed=1)
    with pytest.raises(InputError, match="from 1 to 100"):
        SBM.fit(graph, blocks=200)
