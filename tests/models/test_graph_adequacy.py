"""Fits to graphs and histories judge themselves, and their intervals hold outside the model."""

import numpy as np
import pytest

from benchmarks.accuracy.misspecification import graphs, histories
from netstore import Graph, History, Vertices
from netstore.models import (
    ERGM,
    MODELS,
    SBM,
    CaronFox,
    ErdosRenyi,
    Levy,
    MarkovGraphon,
    PoissonSBM,
    PreferentialAttachment,
    Relative,
    Rewiring,
    model_class,
)
from netstore.models.graphs.diagnostics import closure_counts
from netstore.stats.subgraphs import triangles
from tests.laws import assert_rate
from tests.models.latent.enumeration import assert_sampler_follows_law

FAMILIES = [
    family for family in map(model_class, MODELS) if family.can("fit") and family.value in (Graph, History)
]
CASES = {case.name: case for case in graphs.CASES + histories.CASES[:18]}
CLIQUES = Graph(Vertices.numbered(60), *np.nonzero(np.triu(np.kron(np.eye(10), np.ones((6, 6))), 1)))


@pytest.mark.parametrize("family", [*FAMILIES, PoissonSBM], ids=lambda family: family.name)
def test_a_fit_to_its_own_draw_is_adequate(family):
    fit = family.fit(family.example().simulate(30, seed=2), seed=1)
    assert fit.adequate is True and fit.checks


@pytest.mark.parametrize(
    ("model", "options"),
    [(ErdosRenyi(0.05), {}), (PreferentialAttachment(2), {}), (Rewiring(0.05, 0.3), {"until": 4})],
)
def test_true_models_are_seldom_called_inadequate(model, options):
    fits = [type(model).fit(model.simulate(60, seed=seed, **options)) for seed in range(40)]
    assert_rate([not fit.adequate for fit in fits], 0.02, side="greater")


@pytest.mark.parametrize("family", [PreferentialAttachment, CaronFox, SBM])
def test_an_inadequate_fit_says_so_first_and_concludes_nothing(family):
    fit = family.fit(CLIQUES, seed=1, **({"blocks": 2} if family is SBM else {}))
    assert fit.adequate is False and "does not fit" in fit.sentences()[0] and not fit.implications
    assert not any(words in str(fit) for words in ("power law", "is dense", "is sparse", "right block"))
    assert fit.to_dict().get("sparse_probability") is None
    assert all((each.low is None) != fit.robust for each in fit.parameters.values())


def test_a_pseudo_likelihood_fit_gives_no_intervals():
    fit = ERGM.fit(ERGM.example().simulate(30, seed=1), terms="edges + gwesp(0.25)", method="pseudo")
    assert fit.adequate is None and all(each.se is None for each in fit.parameters.values())


@pytest.mark.parametrize("size", [100, 400, 3000])
def test_triangles_are_counted_or_sampled(size):
    graph = SBM(np.eye(20) * min(0.5, 200 / size) + 0.001, directed=True).simulate(size, seed=1)
    found = closure_counts(graph, np.random.default_rng(1))["the number of triangles"]
    assert found.value * found.scale == pytest.approx(triangles(graph), rel=0.05 if size > 400 else 1e-9)


@pytest.mark.parametrize(
    ("name", "runs"),
    [
        ("erdos-renyi, unequal vertices", 25),
        ("sbm, unequal vertices", 25),
        ("sbm, near the limit of detection", 20),
        ("relative, unequal vertices", 20),
        ("relative, with classes", 15),
        ("poisson-sbm, no loops", 15),
        ("poisson-sbm, geometric counts", 15),
        ("degree-corrected-sbm, dense with hubs", 40),
        ("rewiring, drift", 15),
        ("rewiring, unbroken with vertex jumps", 15),
        ("levy, unequal vertices", 20),
    ],
)
def test_intervals_cover(name, runs):
    outcomes = [each for seed in range(runs) for each in CASES[name].run(seed).values()]
    assert_rate([not each.found.covers(each.truth) for each in outcomes], 0.05, side="greater")


@pytest.mark.parametrize("geometric", [False, True])
def test_two_blocks_of_counts_without_loops_are_two(geometric):
    fits = [SBM.fit(graphs.counts(seed, geometric), seed=1) for seed in range(3)]
    assert [(fit.blocks, fit.adequate) for fit in fits] == [(2, not geometric)] * 3
    twin = fits[0].model.simulate(60, seed=1)
    assert (twin.source != twin.target).all()


def test_the_school_has_nine_classes_and_none_by_coin(data):
    fit = SBM.fit(graphs.school(), seed=1)
    assert fit.blocks == 9 and "right block" not in str(fit)
    assert all(graphs.coin_flips(seed)["disjoint intervals"].p_value for seed in range(3))


def test_each_school_day_agrees_with_the_week(data):
    days = [histories.school_day(day)["form_probability"] for day in range(5)]
    assert sum(each.found.covers(each.truth) for each in days) >= 4 and not any(
        each.adequate for each in days
    )


def test_ties_that_end_faster_than_they_form_are_no_levy_process():
    history = Rewiring(0.02, 0.4).simulate(40, until=6, initial="stationary", seed=1)
    assert "the number dissolved" in Levy.fit(history).sentences()[0]


def test_a_markov_graphon_recovers_its_exponents():
    history = MarkovGraphon("u * v", 0.3, form_scale=0.1).simulate(150, until=30, seed=1)
    fit = MarkovGraphon.fit(history)
    found = [fit.parameters[f"{kind}_exponent"].estimate for kind in ("form", "dissolve")]
    assert found == pytest.approx([1, 0], abs=0.15) and fit.adequate
    assert fit.model.form_scale == pytest.approx(0.1, rel=0.15)


@pytest.mark.parametrize("tied", [[[0.9, 0.2], [0.2, 0.5]], "u * v"])
def test_a_graph_relative_to_a_network_and_classes_follows_its_probabilities(tied):
    model = Relative([[0, 1], [1, 2], [0, 2]], tied, [[0.1, 0.6], [0.6, 0.3]], blocks=[0, 1, 0])
    assert_sampler_follows_law(model, draws=600)
    assert model.tie_probability(None, np.array([1, 1]), np.array([3, 4])) == pytest.approx([0.6, 0.3])


def test_a_directed_fit_by_class_counts_every_pair_once():
    reference = ErdosRenyi(0.3, directed=True).simulate(20, seed=1)
    graph = Relative(reference, 0.6, 0.2, blocks=[0, 1, 1], directed=True).simulate(20, seed=1)
    fit, block = Relative.fit(graph, blocks="block"), graph.vertices.attribute("block").to_numpy()
    known, ties = reference.adjacency().toarray(), graph.adjacency().toarray()
    chosen = (known + known.T == 0) & np.outer(block == 1, block == 0)
    assert fit.parameters["untied[1, 0]"].estimate == pytest.approx(ties[chosen].mean())


def test_a_misfit_is_seen_where_each_step_has_few_changes():
    quiet, busy = (Rewiring(form, 0.5).simulate(20, until=1000, seed=1) for form in (0.0005, 0.002))
    assert Rewiring.fit(History.from_graphs(quiet.waves() + busy.waves())).adequate is False
    assert Rewiring.fit(busy).adequate
