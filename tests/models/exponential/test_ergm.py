import json
import math
import signal
import threading
import time
from collections import Counter

import numpy as np
import pytest
from scipy.optimize import minimize

from netstore import FitError, Graph, InputError, Vertices, read
from netstore.models import ERGM, ErdosRenyi, LatentSpace, build
from netstore.models.exponential import estimation
from netstore.models.exponential.chain import Chain
from netstore.models.latent.latent_space_posterior import Sampler
from netstore.networks.pairs import PossiblePairs
from netstore.numerics import mcmc
from netstore.numerics.ragged import key_pairs
from tests.laws import assert_frequencies, assert_mean, assert_rate
from tests.models.exponential import published
from tests.models.exponential.recount import (
    COVARIATE,
    every_graph,
    matrix,
    normalised,
    outcome,
    recount,
    table,
    weight,
)

LAWS = [
    (False, {"edges": -0.5, "triangle": 1.0, "kstar(2)": -0.3}),
    (False, {"edges": 0.2, "gwesp(0.7)": 0.5, "edgecov(x)": -1.0, "absdiff(age)": -0.2, "isolates": 0.7}),
    (False, {"edges": -0.3, "nodematch(group)": 1.0, "edgecov(x)": 0.8}),
    (False, {"edges": 0.3, "gwdsp(0.4)": -0.6, "nsp(0)": -0.4}),
    (True, {"edges": -1.5, "mutual": 1.0, "triangle": 0.3, "istar(2)": -0.4}),
    (True, {"edges": -2.0, "mutual": 1.5, "nodeicov(age)": 0.2, "edgecov(x)": -0.7}),
]


def model_of(directed, coefficients, size=4):
    covariates = {"x": COVARIATE[:size, :size]}
    return ERGM(" + ".join(coefficients), list(coefficients.values()), directed, table(size), covariates)


@pytest.mark.parametrize(("directed", "coefficients"), LAWS)
def test_on_four_vertices_probabilities_draws_and_the_chain_follow_the_enumerated_law(directed, coefficients):
    model, rng, graphs = (
        model_of(directed, coefficients),
        np.random.default_rng(1),
        list(every_graph(4, directed)),
    )
    law = normalised({outcome(graph): weight(graph, coefficients) for graph in graphs})
    for graph in graphs[:: len(graphs) // 32]:
        assert model.log_prob(graph) == pytest.approx(math.log(law[outcome(graph)]))
    assert_frequencies((outcome(model.draw(4, rng)) for _ in range(2500)), law)
    chain, seen = model._sized(4).space.chain(), Counter()
    for _ in range(8000):
        chain.sample(np.array(list(coefficients.values())), 1, 200, rng)
        seen[chain.keys().tobytes()] += 1
    assert_frequencies(seen, law)


def test_draws_by_markov_chain_have_the_enumerated_means():
    model, rng = ERGM("edges + gwesp(0.5)", [-2.5, 1.2]), np.random.default_rng(1)
    every = model._sized(7).space.enumerated
    chances = np.exp(every @ [-2.5, 1.2])
    expected = chances @ every / chances.sum()
    alone = [model.draw(7, rng) for _ in range(400)]
    for graphs in (alone, model.replicates(alone[0], 400, rng)):
        assert_mean([graph.rows for graph in graphs], expected[0])


@pytest.mark.parametrize("directed", [False, True])
def test_large_independent_draws_have_the_exact_means(directed):
    rng = np.random.default_rng(1)
    people = {"group": rng.choice(list("abc"), 150), "age": rng.normal(size=150)}
    terms = "edges + nodematch(group) + nodecov(age) + absdiff(age) + edgecov(x)" + " + mutual" * directed
    values = np.array([-4, 1.5, 0.7, 0.2, 2, 1.5][: 5 + directed])
    near = np.abs(np.subtract.outer(np.arange(150), np.arange(150))) == 1
    model = ERGM(terms, values, directed, people, {"x": near})
    space, (source, target) = model._sized(150).space, key_pairs(PossiblePairs(150, False).keys())
    every = space.dyad_choices(source, target)
    expected = np.einsum("or,orp->p", every.probabilities(values).outcomes, every.statistics)
    totals = np.array([space.totals(model.draw(150, rng)) for _ in range(150)])
    for column, mean in zip(totals.T, expected, strict=True):
        assert_mean(column, mean)


@pytest.mark.parametrize(("directed", "coefficients"), LAWS)
def test_a_tie_probability_is_conditional_on_the_rest(directed, coefficients):
    without, with_tie = (
        Graph(table(4), [1, 0, 2, 0][:k], [2, 2, 3, 1][:k], directed=directed) for k in (3, 4)
    )
    odds = math.exp(weight(with_tie, coefficients) - weight(without, coefficients))
    for graph in (without, with_tie, with_tie.induced(np.array([3, 1, 0, 2]))):
        ends = graph.vertices.numbers("0"), graph.vertices.numbers("1")
        assert model_of(directed, coefficients).tie_probability(graph, *ends) == pytest.approx(
            [odds / (1 + odds)]
        )


def test_exact_fits_maximise_the_enumerated_likelihood():
    graph = Graph(table(4), [0, 1, 1, 2, 3, 3], [1, 0, 2, 0, 1, 2], directed=True)
    counts = [recount(matrix(other), True) for other in (graph, *every_graph(4, True))]
    for terms in (["edges", "mutual", "edgecov(x)", "absdiff(age)"], ["edges", "ttriple"]):
        values = np.array([[count[term] for term in terms] for count in counts], float)
        best = minimize(
            lambda point, v=values: np.logaddexp.reduce((v[1:] - v[0]) @ point), np.zeros(len(terms))
        )
        fit = ERGM.fit(graph, terms=" + ".join(terms), covariates={"x": COVARIATE[:4, :4]})
        assert [found.estimate for found in fit.parameters.values()] == pytest.approx(best.x, abs=1e-3)
        assert fit.log_likelihood == pytest.approx(-best.fun) == fit.model.log_prob(graph)


def test_a_monte_carlo_fit_finds_the_exact_one_within_its_stated_error(monkeypatch):
    graph = Graph(table(6), [0, 0, 1, 2, 3, 3, 0], [1, 2, 2, 3, 4, 5, 3])
    exact = ERGM.fit(graph, terms="edges + gwesp(0.5) + nodecov(age)")
    monkeypatch.setattr(estimation, "FEW_PAIRS", 0)
    sampled = ERGM.fit(graph, terms="edges + gwesp(0.5) + nodecov(age)", seed=1)
    assert exact.diagnostics is None and sampled.seed == 1
    for label, error in sampled.diagnostics.select("parameter", "monte_carlo_se").rows():
        assert abs(sampled.parameters[label].estimate - exact.parameters[label].estimate) < 4 * error
        assert sampled.parameters[label].se == pytest.approx(exact.parameters[label].se, rel=0.1)
    assert abs(sampled.log_likelihood - exact.log_likelihood) < 4 * sampled.log_likelihood_se
    assert sampled.to_dict() == ERGM.fit(graph, terms="edges + gwesp(0.5) + nodecov(age)", seed=1).to_dict()


def test_sampson_reciprocity_is_the_exact_reference(data):
    fit = ERGM.fit(published.load(data, "sampson"), terms="edges + mutual")
    assert published.rounded(fit, "edges", "mutual") == [-1.76, 0.2049, 2.3196, 0.4141]
    assert round(fit.log_likelihood, 4) == -166.1007 and fit.method.startswith("exact")


@pytest.mark.parametrize(("name", "terms", "reference"), published.ERGM_FITS)
def test_monte_carlo_fits_are_within_a_quarter_of_statnets_standard_errors(data, name, terms, reference):
    graph = published.load(data, name)
    fit = ERGM.fit(graph, terms=terms, seed=1)
    assert list(fit.parameters) == list(reference) and published.worst_gap(fit, reference) < 0.25
    assert fit.model.simulate(graph.size, seed=1).vertices == graph.vertices


def test_intervals_cover_simulated_coefficients():
    truth = {"edges": -3.0, "nodematch.group": 1.0, "gwesp.fixed.0.25": 0.4}
    model = ERGM("edges + nodematch(group) + gwesp(0.25)", truth, vertices={"group": ["a", "b"]})
    fits = [
        ERGM.estimate(model.simulate(40, seed=s), terms=model.terms, effective_size=100, seed=s)
        for s in range(25)
    ]
    for label, value in truth.items():
        assert_rate([fit.parameters[label].covers(value) for fit in fits], 0.95)


def test_degeneracy_is_a_failure(data):
    with pytest.raises(FitError, match="degenera"):
        ERGM.fit(published.load(data, "mesa"), terms="edges + triangle", seed=1)


def test_a_fit_that_only_holds_while_the_chain_avoids_the_complete_graph_is_a_failure():
    graph = ERGM("edges + gwesp(0)", [-5, 0.9]).simulate(200, seed=1)
    with pytest.raises(FitError, match="nearly all the probability on the complete graph"):
        ERGM.fit(graph, terms="edges + triangle", effective_size=100, seed=1)


def ring(size, **options):
    return Graph(
        Vertices.numbered(size) if size > 8 else table(size), range(size), np.roll(range(size), 1), **options
    )


def test_an_infinite_estimate_is_named_and_the_rest_are_their_limits():
    fit = ERGM.fit(ring(8, directed=True), terms="edges + mutual")
    assert fit.not_finite == {"mutual": "-infinity"} and "No finite estimate exists for mutual" in str(fit)
    assert fit.parameters["edges"].estimate == pytest.approx(math.log(4 / 20))
    assert json.loads(json.dumps(fit.to_dict(), allow_nan=False))["parameters"]["mutual"]["estimate"] is None
    assert ERGM.statistics(fit.model.simulate(40, seed=1), "mutual") == {"mutual": 0}

    assert ERGM.fit(ring(12), terms="edges + triangle", seed=1).not_finite == {"triangle": "-infinity"}
    within = Graph(table(8), [0, 1], [4, 2])
    assert ERGM.fit(within, terms="edges + nodematch(group)").not_finite == {
        "edges": "-infinity",
        "nodematch.group": "infinity",
    }


@pytest.mark.parametrize(
    ("graph", "terms", "message"),
    [
        (ring(8), "edges + nodefactor(group, levels=TRUE)", "cannot decide"),
        (ring(12), "edges + kstar(1)", "cannot decide"),
        (ring(12), "edges + degree(3)", "No finite estimate exists for degree3"),
        (ring(12), "edges + kstar(2)", "No finite estimate|did not converge"),
        (Graph(Vertices.numbered(12), [], []), "edges + triangle", "No finite estimate exists for edges"),
    ],
)
def test_what_cannot_be_estimated_is_a_failure(graph, terms, message):
    with pytest.raises(FitError, match=message):
        ERGM.fit(graph, terms=terms, effective_size=100, seed=1)


@pytest.mark.parametrize("size", [0, 1, 2])
def test_a_tiny_graph_is_an_answer(size):
    fit = ERGM.fit(Graph(Vertices.numbered(size), [], []), terms="edges")
    assert fit.not_finite == {"edges": "-infinity" if size == 2 else "undetermined"}


def test_a_fitted_law_with_covariates_survives_json():
    fit = ERGM.fit(ring(8), terms="edges + nodecov(age) + edgecov(x)", covariates={"x": COVARIATE})
    again = build(json.loads(json.dumps(fit.model.to_dict())))
    assert again == fit.model and again.simulate(8, seed=1) == fit.model.simulate(8, seed=1)
    with pytest.raises(InputError, match="covers 8 vertices, not 9"):
        again.simulate(9)


def test_a_law_never_scores_a_graph_by_attributes_that_are_not_the_graphs():
    model = ERGM("edges + nodematch(group)", [0, 1], vertices={"group": ["a", "b", "c"]})
    with pytest.raises(InputError, match="attribute 'group' is not that of"):
        model.log_prob(ring(8))
    moved = model.changed(vertices=table(8))
    assert moved.tie_probability(ring(8), np.array([1]), np.array([2])) == pytest.approx(
        [1 / (1 + math.exp(-1))]
    )


def test_wrong_coefficients_and_an_impossible_sum_are_refused():
    with pytest.raises(InputError, match="each of edges, triangle; that is 2, not 1"):
        ERGM("edges + triangle", [1])
    with pytest.raises(InputError, match="Did you mean 'triangle'"):
        ERGM("edges + triangle", {"edges": 1, "triangles": 2})
    with pytest.raises(InputError, match="7 vertices, or 5 if directed"):
        ERGM.example().log_prob(ring(8))


def test_jobs_past_a_limit_are_refused_before_any_chain_runs(monkeypatch):
    monkeypatch.setattr(Chain, "sample", None)
    star = Graph(Vertices.numbered(8001), np.zeros(8000, int), np.arange(1, 8001))
    with pytest.raises(InputError, match=r"squared degrees .* limit of 50,000,000"):
        ERGM.fit(star)
    with pytest.raises(InputError, match=r"vertices and ties .* limit of 500,000"):
        ERGM.fit(ring(250_001))
    with pytest.raises(InputError, match="limit is 2,000,000 vertices"):
        ERGM("edges + triangle", [-20, 0]).simulate(2_000_001)
    with pytest.raises(InputError, match="may be 50,000,000"):
        ERGM("edges", [-30]).simulate(50_000_001)


def test_a_chain_that_outgrows_its_limit_names_it(monkeypatch):
    monkeypatch.setattr("netstore.models.exponential.distribution.MAX_CHAIN_TIES", 100)
    with pytest.raises(InputError, match="limit of 100 ties"):
        ERGM("edges + triangle", [0, 0]).simulate(50)


@pytest.mark.parametrize(
    ("family", "owner", "method"), [(ERGM, Chain, "sample"), (LatentSpace, Sampler, "warm_up")]
)
def test_an_interrupt_stops_the_chains_of_a_fit(monkeypatch, request, family, owner, method):
    work, first, finished = getattr(owner, method), threading.Lock(), []

    def interrupted(*arguments, **options):
        if first.acquire(blocking=False):
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        deadline = time.monotonic() + 20
        while time.monotonic() < deadline:
            work(*arguments, **options)
        finished.append(True)
        raise KeyboardInterrupt

    monkeypatch.setattr(owner, method, interrupted)
    # A process that is started in the background ignores SIGINT, and Python then installs no handler.
    if signal.getsignal(signal.SIGINT) is signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        request.addfinalizer(lambda: signal.signal(signal.SIGINT, signal.SIG_IGN))
    with pytest.raises(KeyboardInterrupt):
        family.fit(ErdosRenyi(0.1).simulate(70, seed=1), seed=1)
    assert not finished


def test_a_fit_with_gwdsp_recovers_its_coefficients():
    model = ERGM("edges + gwesp(0.5) + gwdsp(0.5)", [-2.5, 0.6, -0.15])
    fit = ERGM.estimate(model.simulate(50, seed=1), terms=model.terms, effective_size=100, seed=1)
    assert list(fit.parameters) == ["edges", "gwesp.fixed.0.5", "gwdsp.fixed.0.5"]
    for label, found in fit.parameters.items():
        assert abs(found.estimate - model.coefficients[label]) < 4 * found.se


def test_the_effective_size_of_an_autoregression_is_its_closed_form():
    from scipy.signal import lfilter

    trace = lfilter([1], [1, -0.8], np.random.default_rng(1).normal(size=(2, 20_000, 30)), axis=1)
    assert np.median(mcmc.effective_sizes(trace)) == pytest.approx(40_000 / 9, rel=0.05)
    assert (
        mcmc.scale_reductions(trace).max()
        < 1.01
        < mcmc.scale_reductions(trace + np.arange(2)[:, None, None]).min()
    )


def test_the_command_line_simulates_and_fits(cli, tmp_path):
    file, terms = tmp_path / "drawn.parquet", "edges + mutual"
    cli(
        "simulate",
        "ergm",
        "--size",
        80,
        "--terms",
        terms,
        "--param",
        "coefficients=[-3, 2]",
        "--seed",
        1,
        "-o",
        file,
    )
    found = cli("fit", "ergm", file, "--terms", terms, "--json")["parameters"]["mutual"]
    assert abs(found["estimate"] - 2) < 4 * found["se"]


def test_the_pseudo_likelihood_estimate_solves_the_logistic_equations():
    graph = ERGM("edges + triangle", [-1.5, 0.1]).simulate(20, seed=1)
    fit = ERGM.fit(graph, terms="edges + triangle", method="pseudo")
    ties, pairs = graph.adjacency().toarray(), np.triu_indices(20, 1)
    residuals = ties[pairs] - fit.model.tie_probability(graph, *pairs)
    assert [residuals.sum(), residuals @ (ties @ ties)[pairs]] == pytest.approx([0, 0], abs=1e-6)
    assert fit.method == "maximum pseudo-likelihood" and fit.log_likelihood is None


def test_an_edge_list_with_no_returned_tie_is_asked_about_its_direction(tmp_path):
    (path := tmp_path / "ties.csv").write_text("source,target\na,b\nb,c\na,d\n")
    notes = [
        ERGM.fit(read(path, kind="graph", undirected=flag), terms="edges").notes for flag in (False, True)
    ]
    assert "`undirected=True`" in notes[0][0] and not notes[1]
