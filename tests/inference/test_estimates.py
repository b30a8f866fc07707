"""Estimates against the truth: exactly, over every possible sample, and by their coverage."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import polars as pl
import pytest

import netstore
from netstore import InputError, estimate, sample
from netstore.inference.estimates.figures import Figures
from netstore.inference.estimates.unthinning import Unthinned
from netstore.models import ErdosRenyi, Hollywood
from netstore.networks import Interactions, Vertices
from netstore.sampling import draws
from tests.laws import assert_mean, assert_rate

EDGES = Interactions.from_lists(["ab", "ba", "ac", "bc", "cd", "bd", "ee"], directed=False)
PATHS = Interactions.from_lists(["aba", "abc", "cd", "bde", "e"], kind="path")


def every_estimate(monkeypatch, scheme, network, size, **options):
    total = network.rows if scheme == "edges" else len(network.vertices)
    for chosen in combinations(range(total), size):
        monkeypatch.setattr(draws, "subset", lambda *_, chosen=chosen: np.array(chosen))
        yield estimate(sample(scheme, network, size, **options)).estimates


def test_figures_are_counted_as_defined():
    figures = Figures(EDGES, isolates=True)
    assert figures.totals() == {
        "vertices": 5,
        "interactions": 7,
        "ties": 5,
        "triangles": 2,
        "total_degree": 14,
        "mean_degree": 2.8,
    }
    assert figures.interaction_triangles == 3
    assert figures.shares("neighbours") == {"neighbours 0": 0.2, "neighbours 1": 0, "neighbours 2-3": 0.8}
    assert Figures(PATHS, isolates=True).totals()["ties"] == netstore.threshold(PATHS).rows


@pytest.mark.parametrize(
    ("network", "scheme", "size", "options", "names"),
    [
        (EDGES, "edges", 4, {}, ["interaction_triangles"]),
        (netstore.threshold(EDGES), "edges", 3, {}, ["triangles"]),
        (PATHS, "edges", 2, {}, ["total_degree", "mean_size"]),
        (EDGES, "vertices", 3, {}, ["interactions", "ties", "triangles", "mean_degree"]),
        (PATHS, "vertices", 3, {}, ["interactions", "total_degree"]),
        (EDGES, "vertices", 2, {"incident": True}, ["interactions", "ties", "mean_degree"]),
        (EDGES, "snowball", 2, {}, ["interactions", "ties", "triangles", "mean_degree"]),
        (EDGES, "ego", 2, {}, ["interactions", "ties", "triangles"]),
        (PATHS, "snowball", 2, {}, ["interactions", "ties", "total_degree"]),
    ],
)
def test_totals_are_exactly_unbiased_over_all_samples(monkeypatch, network, scheme, size, options, names):
    figures = Figures(network, isolates=True)
    truth = figures.totals() | {"interaction_triangles": figures.interaction_triangles}
    found = list(every_estimate(monkeypatch, scheme, network, size, **options))
    for name in names:
        values = np.array([each[name].estimate for each in found])
        assert values.mean() == pytest.approx(truth[name]), name
        if scheme in ("snowball", "ego") or (scheme, network.kind) == ("edges", "path"):
            assert np.mean([each[name].se ** 2 for each in found]) == pytest.approx(values.var()), name


@pytest.mark.parametrize("scheme", ["edges", "vertices", "snowball"])
@pytest.mark.parametrize("network", [EDGES, PATHS])
def test_a_census_gives_the_truth_with_no_error(scheme, network):
    found = estimate(sample(scheme, network, network.rows if scheme == "edges" else 5, seed=1))
    for figure in (*found.estimates.values(), *found.degree_distribution.values()):
        assert (figure.estimate, figure.low, figure.high, figure.se) == pytest.approx(
            (figure.naive,) * 3 + (0,)
        )


def population():
    network = Hollywood(-1.0, 300.0).simulate(3000, seed=1)
    busy = pl.DataFrame({"busy": network.degrees > 20, "age": np.sqrt(network.degrees)})
    return replace(network, vertices=Vertices(network.vertices.names, busy))


@pytest.mark.parametrize(
    ("scheme", "size", "options", "names"),
    [
        ("edges", 1800, {}, ["vertices", "ties", "triangles", "interaction_triangles"]),
        ("edges", 1000, {"replace": True}, ["interaction_triangles"]),
        ("vertices", 90, {}, ["interactions", "ties", "triangles", "mean(age)", "share(busy)"]),
        ("p-sampling", (), {"p": 0.3}, ["interactions", "triangles"]),
        ("snowball", 60, {}, ["interactions", "triangles", "mean_degree"]),
        ("degree-biased", 150, {}, ["mean(age)"]),
        ("degree-biased", 800, {"replace": True}, ["mean_degree", "share(busy)"]),
        ("random-walk", 800, {}, ["mean_degree", "mean(age)"]),
    ],
)
def test_estimates_are_centred_and_their_intervals_cover(scheme, size, options, names):
    table = netstore.study(
        scheme, population(), size, statistics=names, replicates=60, seed=1, workers=1, **options
    ).bias
    assert sorted(table["statistic"]) == sorted(names)
    for row in table.iter_rows(named=True):
        assert abs(row["bias"]) < 4 * row["bias_se"], row
        assert 0.6 < row["mean_se"] / row["sd"] < 1.5, row
        assert_rate(np.arange(60) < row["coverage"] * 60, 0.95, side="less")


def test_intervals_from_seeds_allow_for_the_hubs_that_the_seeds_miss():
    hubs = Hollywood(0.6, 20).simulate(5000, seed=1)
    found = [
        estimate(sample("snowball", hubs, 30, seed=seed)).estimates["interactions"] for seed in range(100)
    ]
    assert_rate([total.covers(5000) for total in found], 0.95, side="less")


def test_counted_rows_give_the_estimates_of_their_expansion():
    counted = Interactions.from_lists(["ab", "bc", "ac", "cd"], count=[3, 2, 4, 1])
    drawn = sample("edges", counted, 7, seed=4)
    expanded = drawn.take(np.repeat(np.arange(drawn.rows), drawn.weights), count=None)
    assert estimate(drawn).to_frame().drop("method", "figure").to_numpy() == pytest.approx(
        estimate(expanded).to_frame().drop("method", "figure").to_numpy(), nan_ok=True
    )


@pytest.mark.parametrize(
    "law", [lambda rng: rng.zipf(1.8, 5000).clip(1, 10**5), lambda rng: rng.geometric(0.1, 5000)]
)
def test_unthinning_recovers_the_number_of_things_and_their_classes(law):
    rng, found = np.random.default_rng(1), []
    for _ in range(12):
        whole = law(rng)
        seen = rng.binomial(whole, 0.2)
        fitted = Unthinned(seen[seen > 0], 0.2, 0.95, zeros=False)
        found.append((fitted.things(), fitted.shares()[4].covers(np.mean((whole >= 8) & (whole < 16)))))
    assert_rate([things.covers(5000) for things, _ in found], 0.95, side="less")
    assert_rate([covered for _, covered in found], 0.95, side="less")
    assert all(things.high < 2 * things.low for things, _ in found)


def test_the_degree_distribution_from_seeds_is_unbiased():
    graph = ErdosRenyi(p=0.03).simulate(200, seed=1)
    shares = [
        estimate(sample("snowball", graph, 20, seed=seed)).degree_distribution["degree 4-7"]
        for seed in range(60)
    ]
    assert_mean(
        [share.estimate for share in shares], Figures(graph, isolates=True).shares("degree")["degree 4-7"]
    )


def test_two_uniform_steps_speak_for_the_first_population_and_others_are_refused():
    network = population()
    twice = sample("edges", sample("edges", network, 1000, seed=1), 100, seed=2)
    assert estimate(twice).estimates["interactions"].estimate == 3000
    twice = sample("vertices", sample("vertices", network, 100, seed=1), 50, seed=2)
    assert estimate(twice).estimates["vertices"].estimate == len(network.vertices)
    ball = sample("snowball", network, 3, seed=1)
    with pytest.raises(InputError, match=r"edges sample of a snowball sample.*--parent"):
        estimate(sample("edges", ball, 50))
    assert estimate(sample("edges", ball, 50), parent=True).estimates["interactions"].estimate == ball.size


def test_what_a_scheme_cannot_identify_is_said():
    network = population()
    for scheme, options in {
        "selection": {"size": 100},
        "traceroute": {"size": 5},
        "snowball": {"size": 3, "max_vertices": 4},
        "ego": {"names": ["1"]},
    }.items():
        found = estimate(sample(scheme, network, seed=1, **options))
        assert not found.estimates and "mean_degree" in found.unidentified
        assert "Not identified" in str(found)
    assert "triangles" in estimate(sample("vertices", network, 30, incident=True)).unidentified


def test_networks_that_are_not_samples_as_drawn_are_refused():
    drawn = sample("edges", EDGES, 4)
    for network, words in [
        (EDGES, "no record"),
        (netstore.threshold(drawn), "converted"),
        (drawn.take([0]), "now holds 1"),
    ]:
        with pytest.raises(InputError, match=words):
            estimate(network)


@pytest.mark.parametrize("suffix", ["parquet", "csv"])
@pytest.mark.parametrize("scheme", ["edges", "vertices", "snowball", "degree-biased", "random-walk"])
def test_a_sample_in_a_file_gives_the_same_estimates(cli, tmp_path, scheme, suffix):
    source, file = tmp_path / "all.parquet", tmp_path / f"sample.{suffix}"
    netstore.write(population(), source)
    told = cli("sample", scheme, source, "--size", 40, "--seed", 5, "-o", file, "--json")
    assert (told["scheme"], told["seed"]) == (scheme, 5)
    expected = estimate(sample(scheme, population(), 40, seed=5)).to_dict()["estimates"]
    found = cli("estimate", file, "--json")["estimates"]
    assert found.keys() == expected.keys()
    assert all(found[name] == pytest.approx(expected[name]) for name in found)


def test_intervals_for_ties_allow_for_pairs_that_come_in_one_hyperedge():
    network = Hollywood(0.5, 20, {2: 0.7, 3: 0.25, 15: 0.05}).simulate(4000, seed=1)
    truth = netstore.threshold(network).rows
    found = [estimate(sample("edges", network, 400, seed=seed)).estimates["ties"] for seed in range(40)]
    assert sum(ties.covers(truth) for ties in found) >= 35


@pytest.mark.parametrize("scheme", ["snowball", "vertices"])
def test_an_interval_starts_no_lower_than_what_the_sample_holds(scheme):
    network = Hollywood(0.6, 10).simulate(3000, seed=1)
    for seed in range(10):
        found = estimate(sample(scheme, network, 30, seed=seed))
        for name in ("interactions", "ties", "triangles"):
            total = found.estimates[name]
            assert min(total.naive, total.estimate) <= total.low <= total.estimate <= total.high
            assert total.naive <= total.high
            assert (total.estimate < total.naive - 0.5) == any(f"of {name} is" in n for n in found.notes)


def test_a_count_that_a_thin_sample_cannot_bound_is_not_given(data):
    passengers = netstore.read(data / "edges/USairport_2010.txt", columns="source,target,count")
    found = estimate(sample("edges", passengers, 2000, seed=1))
    assert "ties" not in found.estimates and "too thin" in found.unidentified["ties"]
