import json
import math
from collections import Counter

import numpy as np
import polars as pl
import pytest
from hypothesis import given, strategies as st

import netstore
from netstore import InputError, Interactions
from netstore.models import Hollywood
from netstore.models.relational.hollywood_likelihood import Likelihood
from netstore.stats.degrees import DegreeCounts
from tests.laws import assert_frequencies, assert_mean, assert_rate

REGIMES = [(0.5, 1.0), (0.0, 2.0), (0.7, -0.4), (0.3, 0.0), (-0.5, 1.5), (-2.0, 8.0)]


def sequential_probability(members, alpha, theta):
    """Eq. 9.12, one member at a time."""
    degrees, probability = Counter(members[:1]), 1.0
    for m, member in enumerate(members[1:], 1):
        weight = degrees[member] - alpha if member in degrees else theta + alpha * len(degrees)
        probability *= max(weight, 0) / (theta + m)
        degrees[member] += 1
    return probability


def outcomes(appearances):
    """Every sequence with its vertices numbered by first appearance."""
    found = [(0,)]
    for _ in range(appearances - 1):
        found = [(*members, next_) for members in found for next_ in range(max(members) + 2)]
    return found


def singles(members):
    return Interactions.from_lists([[member] for member in members])


def test_the_books_worked_examples():
    a, t = 0.3, 2.0
    rising = math.prod(t + j for j in range(8))
    edges = Interactions.from_lists([(1, 2), (3, 1), (2, 1), (2, 4)])
    expected = math.prod(t + i * a for i in range(4)) / rising * (1 - a) ** 2 * (2 - a) ** 2
    assert Hollywood(a, t).log_prob(edges) == pytest.approx(math.log(expected))

    hyperedges = Interactions.from_lists([(1, 2, 1), (3, 2), (1, 4, 3, 5)])
    expected = math.prod(t + i * a for i in range(5)) / (rising * (t + 8)) * (1 - a) ** 3 * (2 - a)
    model = Hollywood(a, t, {2: 0.5, 3: 0.3, 4: 0.2})
    assert model.log_prob(hyperedges) == pytest.approx(math.log(0.5 * 0.3 * 0.2 * expected))


@pytest.mark.parametrize(("alpha", "theta"), REGIMES)
def test_probabilities_and_frequencies_of_every_small_outcome(alpha, theta):
    model = Hollywood(alpha, theta, {1: 1.0})
    rng = np.random.default_rng(1)
    drawn = [tuple(model.arrivals(rng).draw(6).members.tolist()) for _ in range(6000)]
    for appearances in range(1, 7):
        law = {members: sequential_probability(members, alpha, theta) for members in outcomes(appearances)}
        exact = [math.exp(model.log_prob(singles(members))) for members in law]
        assert exact == pytest.approx(list(law.values()), abs=1e-12)
        assert_frequencies([members[:appearances] for members in drawn], law)


@pytest.mark.parametrize(("alpha", "theta"), [(0.5, 1.0), (-0.5, 2.0)])
def test_continuing_a_network_follows_the_conditional_law(alpha, theta):
    model, start = Hollywood(alpha, theta, {1: 1.0}), (0, 1, 0)
    past, before = singles(start), sequential_probability(start, alpha, theta)
    law = {x[3:]: sequential_probability(x, alpha, theta) / before for x in outcomes(6) if x[:3] == start}
    rng = np.random.default_rng(2)
    assert_frequencies([tuple(model.arrivals(rng, past).draw(3).members.tolist()) for _ in range(4000)], law)


def test_a_past_with_huge_counts_and_an_isolate_continues_on_its_vertices():
    table = netstore.Vertices(pl.Series(["idle", "a", "b"]))
    past = Interactions.from_pairs(table, [1, 1], [2, 1], count=[10**12, 10**12])
    later = Hollywood(0.5, 1).simulate(4000, seed=1, past=past)
    assert later.vertices == table and later.degrees[0] == 0
    assert_rate(later.members == 1, 0.75)


def test_sizes_follow_their_law():
    sizes = {1: 0.2, 3: 0.5, 7: 0.3}
    network = Hollywood(0.5, 3, sizes, kind="path").simulate(5000, seed=1)
    assert network.kind == "path"
    assert_frequencies(network.sizes.tolist(), sizes)


@pytest.mark.parametrize(("alpha", "theta"), [(0.8, 20.0), (0.0, 30.0), (0.6, -0.3), (-0.2, 60.0)])
def test_vertex_growth_matches_its_exact_mean(alpha, theta):
    model, rng = Hollywood(alpha, theta), np.random.default_rng(3)
    mean = 1.0
    for m in range(1, 4000):
        mean += (theta + alpha * mean) / (theta + m)
    assert model.expected_vertices(4000) == pytest.approx(mean)
    assert_mean([len(model.draw(2000, rng).vertices) for _ in range(300)], mean)


def test_scores_are_the_sequential_probabilities():
    model, members = Hollywood(0.4, 2, {3: 1.0}), [0, 1, 0, 2, 2, 1, 0, 3, 3]
    network = Interactions.from_lists([members[:3], members[3:6], members[6:]])
    expected = np.diff([math.log(sequential_probability(members[:n], 0.4, 2)) for n in range(3, 10)])
    assert model.score(network, 1) == pytest.approx(expected)
    counted = Interactions.from_lists(["ab", "aa", "ab"], count=[3, 2, 1])
    expanded = Interactions.from_lists(["ab"] * 3 + ["aa"] * 2 + ["ab"])
    assert model.score(counted, 1) == pytest.approx(model.score(expanded, 3)[[0, 1, 4, 5]])


def test_the_chance_of_a_newcomer_matches_simulation():
    model = Hollywood(0.5, 3, {1: 0.5, 4: 0.5})
    past, rng = model.simulate(20, seed=1), np.random.default_rng(4)
    hits = [model.arrivals(rng, past).draw(1).members.max() >= len(past.vertices) for _ in range(3000)]
    assert_rate(hits, model.new_vertex_chance(DegreeCounts.of(past.degrees)))


@given(st.lists(st.integers(1, 6) | st.integers(1, 500), min_size=2, max_size=30))
def test_no_point_of_a_grid_beats_the_maximum(degrees):
    counts = DegreeCounts.of(degrees)
    best = Likelihood(counts).maximum()
    alpha = np.linspace(0, 0.99, 40)[:, None]
    unbounded = Likelihood(counts)(alpha, np.geomspace(1e-3, 1e4, 60) - alpha)
    alpha = -np.geomspace(1e-3, 1e3, 60)[:, None]
    finite = Likelihood(counts)(alpha, -alpha * (len(degrees) + np.array([*range(12), 20, 50, 200, 1000])))
    assert best.log_likelihood >= max(unbounded.max(), finite.max()) - 1e-6
    fit = Hollywood.fit_counts(counts)
    assert all(p.estimate is None or p.covers(p.estimate) for p in fit.parameters.values())


@pytest.mark.parametrize(("alpha", "theta"), [(0.6, 20.0), (-0.5, 150.0)])
def test_intervals_cover(alpha, theta):
    fits = [Hollywood.fit(Hollywood(alpha, theta).simulate(2000, seed=seed)) for seed in range(150)]
    assert_rate([fit.parameters["alpha"].covers(alpha) for fit in fits], 0.95)
    assert_rate([fit.parameters["theta"].covers(theta) for fit in fits], 0.95)
    if alpha < 0:
        assert_rate([not fit.parameters["k"].covers(300) for fit in fits], 0.05, side="greater")


@pytest.mark.parametrize(
    ("rows", "exists", "words"),
    [
        (["ab", "cd"], False, "every vertex was seen once"),
        (["a"], False, "Only one vertex"),
        (["aa", "aa"], True, "Only one vertex"),
        (["ab", "bc", "ca"] * 5, False, "minus infinity"),
        (["aa"] * 200 + ["bc", "de", "fg"], True, "unbounded"),
    ],
)
def test_edge_cases_are_answers(rows, exists, words):
    fit = Hollywood.fit(Interactions.from_lists(rows))
    assert fit.maximum_exists == exists == (fit.model is not None) == (fit.log_likelihood is not None)
    assert words in str(fit)
    json.dumps(fit.to_dict(), allow_nan=False)


def test_theta_can_be_negative():
    fit = Hollywood.fit(Interactions.from_lists(["aa"] * 200 + ["bc", "de", "fg"]))
    assert -fit.model.alpha < fit.model.theta < 0


def test_huge_counts_do_not_blur_the_fit():
    degrees = np.random.default_rng(5).gamma(0.7, size=400)
    fits = [Likelihood(DegreeCounts.of(np.ceil(degrees * scale))).maximum() for scale in (1e10, 1e12)]
    assert fits[0].alpha == pytest.approx(fits[1].alpha, abs=1e-3)
    assert fits[1].k == 400


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"alpha": 1.0, "theta": 1}, "alpha is 1"),
        ({"alpha": 0.5, "theta": -0.5}, "above -alpha"),
        ({"alpha": -0.5, "theta": 1.2}, "nearest is theta=1,"),
        ({"alpha": 0.5, "theta": 1, "sizes": {2: 0.5}}, "add up to 0.5"),
        ({"alpha": 0.5, "theta": 1, "sizes": {0: 1}}, "whole sizes"),
        ({"alpha": 0.5, "theta": 1, "sizes": {3: 1}, "kind": "edge"}, "Edges have 2"),
    ],
)
def test_impossible_parameters_are_refused(parameters, cause):
    with pytest.raises(InputError, match=cause):
        Hollywood(**parameters)


def test_a_change_to_too_small_a_population_is_refused():
    stream = Hollywood(0.5, 50).arrivals(np.random.default_rng(1))
    stream.draw(100)
    with pytest.raises(InputError, match="would be negative"):
        stream.change(Hollywood(-1, 5))


def test_the_tomato_table_gives_the_published_values(data):
    table = pl.read_csv(data / "frequencies/tomato_flower.csv")
    counts = DegreeCounts.of(np.repeat(table["frequency"], table["species"]))
    fit = Hollywood.fit_counts(counts)
    assert (round(fit.model.alpha, 3), round(fit.model.theta)) == (0.612, 741)
    chances = 100 * Hollywood(0.612, 741).discovery_chance(counts, [0, 517, 1034, 1552, 2069, 2586])
    assert chances == pytest.approx([55.84, 52.80, 50.28, 48.14, 46.30, 44.68], abs=0.01)


EDGE_COLUMNS = {
    "CollegeMsg.txt.gz": "source,target,time",
    "High-School_data_2013.csv.gz": "time,source,target,_,_",
    "USairport_2010.txt": "source,target,count",
    "Wiki-Vote.txt": "source,target",
    "detailed_list_of_contacts_Hospital.dat.gz": "time,source,target,_,_",
    "email-W3C.txt.gz": "source,target,time",
    "karate_counts.csv": "source,target,count",
    "out.opsahl-ucsocial": "source,target,count,time",
    "soc-sign-bitcoinotc.csv.gz": "source,target,_,time",
    "tij_InVS13.dat.gz": "time,source,target",
    "tube.edges": "source,target",
}


@pytest.mark.parametrize("file", EDGE_COLUMNS)
def test_fits_match_the_independent_reference(data, file):
    reference = json.loads((data / "reference.json").read_text())[f"edges/{file}"]
    network = netstore.read(data / "edges" / file, columns=EDGE_COLUMNS[file])
    summary, fit, expected = netstore.describe(network), Hollywood.fit(network), reference.pop("hollywood")
    assert {name: getattr(summary, name) for name in reference} == reference
    assert fit.maximum_exists == (expected is not None)
    if expected:
        assert fit.log_likelihood == pytest.approx(expected["loglik"], abs=0.01)
        for name in ("alpha", "theta"):
            if f"se_{name}" in expected:
                assert Hollywood.estimate(network).parameters[name].se == pytest.approx(
                    expected[f"se_{name}"], rel=0.01
                )
