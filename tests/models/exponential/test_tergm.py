import math
from collections import Counter
from itertools import combinations

import numpy as np
import pytest

from dynamics import Session
from netstore import Graph, History, InputError, Vertices
from netstore.models import TERGM, model_class
from netstore.models.exponential import distribution, estimation
from netstore.networks.pairs import PossiblePairs
from netstore.numerics.ragged import key_pairs
from tests.laws import assert_frequencies, assert_rate
from tests.models.exponential import published
from tests.models.exponential.recount import every_graph, matrix, normalised, outcome, table, weight


def combined(before, after, combine):
    return Graph.from_keys(before.vertices, combine(before.keys, after.keys), directed=before.directed)


def separable(form, persist):
    def log_weight(before, after):
        union, common = (combined(before, after, combine) for combine in (np.union1d, np.intersect1d))
        return weight(union, form) + weight(common, persist)

    terms = f"Form(~{' + '.join(form)}) + Persist(~{' + '.join(persist)})"
    return terms, [*form.values(), *persist.values()], log_weight


def joint(structure, stability, delayed=None):
    def log_weight(before, after):
        old, new = matrix(before), matrix(after)
        same = ((old == new).sum() - len(old)) / (2 - before.directed)
        return weight(after, structure) + stability * same + (delayed or 0) * (old.T * new).sum()

    terms = " + ".join([*structure, "stability", *["delrecip"] * bool(delayed)])
    return terms, [*structure.values(), stability, *[delayed] * bool(delayed)], log_weight


STEPS = [
    (False, separable({"edges": -1.0, "triangle": 0.8}, {"edges": 0.0, "kstar(2)": 0.5})),
    (False, separable({"edges": -1.0, "nodematch(group)": 1.0}, {"edges": 0.5})),
    (False, joint({"edges": -0.5, "gwesp(0.7)": 0.4}, 0.7)),
    (True, separable({"edges": -1.0, "mutual": 1.5}, {"edges": 0.2, "mutual": 1.0})),
    (True, separable({"edges": -1.0, "ttriple": 0.5}, {"edges": 0.2, "ctriple": 1.0})),
    (True, joint({"edges": -0.5, "mutual": 0.6}, 0.5, 1.0)),
]


def first_wave(directed):
    if directed:
        return Graph(table(3), [0, 1, 1, 2], [1, 0, 2, 0], directed=True)
    return Graph(table(4), [0, 0, 1], [1, 2, 3])


@pytest.mark.parametrize(("directed", "step"), STEPS)
def test_a_step_follows_the_enumerated_law(directed, step, monkeypatch):
    (terms, coefficients, log_weight), before, rng = step, first_wave(directed), np.random.default_rng(1)
    model, graphs = (
        TERGM(terms, coefficients, directed, before.vertices),
        list(every_graph(before.size, directed)),
    )
    exact = normalised({outcome(after): log_weight(before, after) for after in graphs})
    for after in graphs[::7]:
        assert model.transition_probability(before, after) == pytest.approx(exact[outcome(after)])
    source, target = key_pairs(PossiblePairs(before.size, directed).keys())
    chances = sum(exact[outcome(after)] * after.has_ties(source, target) for after in graphs)
    assert model.tie_probability(before, source, target) == pytest.approx(chances)

    transition, point = model._on(before), np.array(coefficients)
    assert_frequencies((transition.draws(point, before, 1, rng)[0].tobytes() for _ in range(600)), exact)
    monkeypatch.setattr(distribution, "FEW_PAIRS", 0)
    assert model.tie_probability(before, source, target) == pytest.approx(chances, abs=0.08)


@pytest.mark.parametrize(("directed", "step"), STEPS)
def test_the_constrained_chains_follow_the_enumerated_law(directed, step):
    (terms, coefficients, log_weight), before, rng = step, first_wave(directed), np.random.default_rng(1)
    transition = TERGM(terms, coefficients, directed, before.vertices)._on(before)
    for part, step_law in transition._distributions(np.array(coefficients), before):
        graphs = {
            outcome(g): g
            for after in every_graph(before.size, directed)
            for g in [part.outcome(before, after)]
        }
        chain, seen = step_law.space.chain(before.keys), Counter()
        for _ in range(3000):
            chain.sample(step_law.coefficients, 1, 200, rng)
            seen[chain.keys().tobytes()] += 1
        assert_frequencies(
            seen, normalised({key: log_weight(before, graph) for key, graph in graphs.items()})
        )


def common_triangles(before, after):
    both = before * after
    return math.log1p(
        sum(both[i, j] * both[i, k] * both[j, k] for i, j, k in combinations(range(len(both)), 3))
    )


def test_the_books_example_is_not_projective():
    model, star = TERGM(statistic=common_triangles, coefficients=[1]), Graph(table(3), [0, 0], [1, 2])
    extensions = [graph for graph in every_graph(4, False) if graph.induced(np.arange(3)) == star]
    alone, joined = Graph(table(4), [0, 0], [1, 2]), Graph(table(4), [0, 0, 0, 1, 2], [1, 2, 3, 3, 3])
    assert model.transition_probability(star, star) == pytest.approx(1 / 8)
    assert sum(model.transition_probability(alone, after) for after in extensions) == pytest.approx(1 / 8)
    assert sum(model.transition_probability(joined, after) for after in extensions) == pytest.approx(12 / 80)


def test_a_users_statistic_simulates_and_fits_as_the_same_terms_do():
    def statistic(before, after):
        return after.sum() / 2, ((before == after).sum() - len(after)) / 2

    history = TERGM(statistic=statistic, coefficients=[-0.3, 0.8]).simulate(4, until=60, seed=1)
    own, built_in = TERGM.fit(history, statistic=statistic), TERGM.fit(history, terms="edges + stability")
    assert published.rounded(own, *own.parameters) == published.rounded(built_in, "edges", "stability")
    assert abs(own.parameters["statistic2"].estimate - 0.8) < 4 * own.parameters["statistic2"].se
    pair = history.waves()[-1], np.array([0, 1]), np.array([2, 3])
    assert own.model.tie_probability(*pair) == pytest.approx(built_in.model.tie_probability(*pair))
    with pytest.raises(InputError, match="allows 6 vertices"):
        own.model.simulate(7)


def test_sampson_waves_match_the_references(data):
    waves = published.load(data, "sampson waves")
    fit = TERGM.fit(waves, terms="edges")
    assert published.rounded(fit, "Form~edges", "Persist~edges") == [-2.498, 0.1688, 0.7066, 0.2009]
    assert (
        published.rounded(TERGM.fit(waves, terms="Form(~edges) + Diss(~edges)"), "Diss~edges")[0] == -0.7066
    )
    assert TERGM.fit(waves, terms="Cross(~edges) + Change(~edges)").log_likelihood == pytest.approx(
        fit.log_likelihood
    )
    mutual = TERGM.fit(waves, terms="edges + mutual")
    assert published.worst_gap(mutual, published.TERGM_FIT) < 0.25
    assert mutual.log_likelihood == pytest.approx(mutual.model.log_prob(waves))
    assert mutual.model.simulate(18, initial=waves, until=2, seed=1).vertices == waves.vertices


@pytest.mark.parametrize("terms", ["edges + kstar(2)", "edges + kstar(2) + stability"])
def test_a_monte_carlo_fit_finds_the_exact_one_within_its_stated_error(terms, monkeypatch):
    history = TERGM("edges", [-0.5, 0.5]).simulate(5, until=8, seed=1)
    exact = TERGM.fit(history, terms=terms)
    monkeypatch.setattr(estimation, "FEW_PAIRS", 0)
    sampled = TERGM.fit(history, terms=terms, effective_size=400, seed=1)
    for label, error in sampled.diagnostics.select("parameter", "monte_carlo_se").rows():
        assert abs(sampled.parameters[label].estimate - exact.parameters[label].estimate) < 4 * error
    assert abs(sampled.log_likelihood - exact.log_likelihood) < 4 * sampled.log_likelihood_se


def test_intervals_cover_simulated_coefficients():
    model = TERGM("edges + mutual", [-3.5, 2.0, 0.3, 1.0])
    fits = [TERGM.estimate(model.simulate(70, until=3, seed=seed)) for seed in range(60)]
    for label, value in model.coefficients.items():
        assert_rate([fit.parameters[label].covers(value) for fit in fits], 0.95)


def test_a_stream_can_change_its_coefficients():
    model, rng = TERGM("edges", [-1, 0]), np.random.default_rng(1)
    stream = model.evolve(model.start(20, rng), rng)
    stream.advance(3, 10**6)
    assert stream.graph().rows
    stream.change(model.changed(coefficients=[-40, -40]))
    stream.advance(4, 10**6)
    assert not stream.graph().rows


def test_it_runs_in_a_session():
    session = Session(seed=1)
    session.evolve("friends", TERGM("edges + gwesp(0.25)", [-3, 0.3, 0.5, 0.3]), vertices=30)
    session.change(4.5, "friends", coefficients=[-40, 0, 40, 0])
    session.run(8)
    history = session.network("friends")
    assert history.snapshot(3) != history.snapshot(4) == history.snapshot(8)


def test_ties_that_all_persist_give_an_infinite_estimate():
    waves = [Graph(Vertices.numbered(5), [0, 1, 2][:k], [1, 2, 3][:k]) for k in (1, 3)]
    assert TERGM.fit(History.from_graphs(waves)).not_finite == {"Persist~edges": "infinity"}
    with pytest.raises(InputError, match="at least two waves"):
        TERGM.fit(History.from_graphs(waves[:1]))
    with pytest.raises(InputError, match="A separable model has"):
        TERGM("Form(~edges) + edges", [0, 0])


@pytest.mark.parametrize("name", ["ergm", "tergm", "latent-space"])
def test_example_values_complete_any_terms(name):
    family, given = model_class(name), {"terms": "edges + nodeifactor(team)"}
    law = family.from_parameters(given | family.example_values(given))
    assert law.directed and set(law.coefficients.values()) == {-0.5} and list(law.vertices) == ["team"]
    assert not family.example_values(given | {"coefficients": [0], "vertices": {"team": [1]}})
