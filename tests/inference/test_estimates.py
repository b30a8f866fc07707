"""Estimates against the truth: exactly, over every possible sample, and by their coverage."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import polars as pl
import pytest

import netstore
from netstore import InputError, estimate, sample
from netstore.inference.estimates.deconvolution import BinomialDeconvolution, count_bounds
from netstore.inference.estimates.statistics import Statistics
from netstore.models import ErdosRenyi, Hollywood, PreferentialAttachment
from netstore.networks import Interactions, Vertices
from netstore.sampling import draws
from tests.laws import assert_mean, assert_rate

EDGES = Interactions.from_lists(["ab", "ba", "ac", "bc", "cd", "bd", "ee"], directed=False)
PATHS = Interactions.from_lists(["aba", "abc", "cd", "bde", "e"], kind="path")
HUBS = Hollywood(0.6, 20).simulate(5000, seed=1)
LADDER = netstore.threshold(
    Interactions.from_lists(
        ["ab", "ac", "bc", "bd", "cd", "ce", "de", "ef", "fg", "fh", "gh"], directed=False
    )
)
CHAIN = Interactions.from_lists(
    ["abc", "cd", "def", "fg", "ghi", "i", "bej"], kind="hyperedge", directed=False
)


def every_estimate(monkeypatch, scheme, network, size, **options):
    """The estimates from every sample, before a total is raised to what its sample holds."""
    monkeypatch.setattr("netstore.inference.estimates.result.clipped", lambda found, least: found)
    total = network.rows if scheme == "edges" else len(network.vertices)
    for chosen in combinations(range(total), size):
        # The first subset is the units. A later one cuts a wave.
        subsets = iter([np.array(chosen)])
        monkeypatch.setattr(draws, "subset", lambda _, n, rng, given=subsets: next(given, np.arange(n)))
        yield estimate(sample(scheme, network, size, **options)).estimates


def test_statistics_are_counted_as_defined():
    stats = Statistics(EDGES, isolates=True)
    assert stats.totals() == {
        "vertices": 5,
        "interactions": 7,
        "ties": 5,
        "triangles": 2,
        "total_degree": 14,
        "mean_degree": 2.8,
    }
    assert stats.interaction_triangles == 3
    assert stats.shares("neighbours") == {"neighbours 0": 0.2, "neighbours 1": 0, "neighbours 2-3": 0.8}
    assert Statistics(PATHS, isolates=True).totals()["ties"] == netstore.threshold(PATHS).rows


@pytest.mark.parametrize(
    ("network", "scheme", "size", "options", "names"),
    [
        (EDGES, "edges", 4, {}, ["interaction_triangles"]),
        (netstore.threshold(EDGES), "edges", 3, {}, ["triangles"]),
        (PATHS, "edges", 2, {}, ["total_degree", "mean_size"]),
        (EDGES, "vertices", 3, {}, ["interactions", "ties", "triangles", "mean_degree"]),
        (PATHS, "vertices", 4, {}, ["interactions", "total_degree"]),
        (EDGES, "vertices", 2, {"incident": True}, ["interactions", "ties", "mean_degree"]),
        (EDGES, "snowball", 2, {}, ["interactions", "ties", "triangles", "mean_degree"]),
        (EDGES, "ego", 2, {}, ["interactions", "ties", "triangles"]),
        (PATHS, "snowball", 2, {}, ["interactions", "ties", "total_degree"]),
        (LADDER, "snowball", 3, {}, ["ties", "triangles"]),
        (LADDER, "snowball", 2, {"waves": 2}, ["ties", "triangles"]),
        (LADDER, "snowball", 2, {"incident": True}, ["ties", "triangles"]),
        (LADDER, "snowball", 1, {"waves": 3, "max_vertices": 6}, ["ties", "triangles"]),
        (LADDER, "snowball", 2, {"radii": [2, 1]}, ["ties", "triangles"]),
        (PATHS, "snowball", 2, {"follow": "out", "incident": True}, ["interactions", "ties"]),
        (CHAIN, "snowball", 2, {"waves": 2}, ["interactions", "ties", "total_degree"]),
        (CHAIN, "snowball", 2, {"incident": True}, ["interactions", "ties", "total_degree"]),
    ],
)
def test_totals_are_exactly_unbiased_over_all_samples(monkeypatch, network, scheme, size, options, names):
    stats = Statistics(network, isolates=True)
    truth = stats.totals() | {"interaction_triangles": stats.interaction_triangles}
    found = list(every_estimate(monkeypatch, scheme, network, size, **options))
    for name in names:
        values = np.array([each[name].estimate for each in found])
        assert values.mean() == pytest.approx(truth[name]), name
        if scheme == "ego" or (scheme, network.kind) == ("edges", "path"):
            assert np.mean([each[name].se ** 2 for each in found]) == pytest.approx(values.var()), name


@pytest.mark.parametrize("scheme", ["edges", "vertices", "snowball"])
@pytest.mark.parametrize("network", [EDGES, PATHS])
def test_a_census_gives_the_truth_with_no_error(scheme, network):
    found = estimate(sample(scheme, network, network.rows if scheme == "edges" else 5, seed=1))
    for statistic in (*found.estimates.values(), *found.degree_distribution.values()):
        assert (statistic.estimate, statistic.low, statistic.high, statistic.se) == pytest.approx(
            (statistic.naive,) * 3 + (0,)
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
    found = [
        estimate(sample("snowball", HUBS, 30, seed=seed)).estimates["interactions"] for seed in range(100)
    ]
    assert_rate([total.covers(5000) for total in found], 0.95, side="less")


def test_counted_rows_give_the_estimates_of_their_expansion():
    counted = Interactions.from_lists(["ab", "bc", "ac", "cd"], count=[3, 2, 4, 1])
    drawn = sample("edges", counted, 7, seed=4)
    expanded = drawn.take(
        np.repeat(np.arange(drawn.rows), drawn.weights), count=None, provenance=drawn.provenance
    )
    assert estimate(drawn).to_frame().drop("method", "statistic").to_numpy() == pytest.approx(
        estimate(expanded).to_frame().drop("method", "statistic").to_numpy(), nan_ok=True
    )


@pytest.mark.parametrize(
    "counts", [lambda rng: rng.zipf(1.8, 5000).clip(1, 10**5), lambda rng: rng.geometric(0.1, 5000)]
)
def test_deconvolution_recovers_the_number_of_items_and_their_classes(counts):
    rng, found = np.random.default_rng(1), []
    for _ in range(12):
        whole = counts(rng)
        seen = rng.binomial(whole, 0.2)
        fitted = BinomialDeconvolution(seen[seen > 0], 0.2, 0.95, zeros=False)
        found.append((fitted.items(), fitted.shares()[4].covers(np.mean((whole >= 8) & (whole < 16)))))
    assert_rate([items.covers(5000) for items, _ in found], 0.95, side="less")
    assert_rate([covered for _, covered in found], 0.95, side="less")
    assert all(items.high < 2 * items.low for items, _ in found)


def test_the_degree_distribution_from_seeds_is_unbiased():
    graph = ErdosRenyi(p=0.03).simulate(200, seed=1)
    shares = [
        estimate(sample("snowball", graph, 20, seed=seed)).degree_distribution["degree 4-7"]
        for seed in range(60)
    ]
    assert_mean(
        [share.estimate for share in shares], Statistics(graph, isolates=True).shares("degree")["degree 4-7"]
    )


def test_two_uniform_steps_speak_for_the_first_population_and_others_are_refused():
    network = population()
    twice = sample("edges", sample("edges", network, 1000, seed=1), 100, seed=2)
    assert estimate(twice).estimates["interactions"].estimate == 3000
    twice = sample("vertices", sample("vertices", network, 100, seed=1), 50, seed=2)
    assert estimate(twice).estimates["vertices"].estimate == len(network.vertices)
    ball = sample("snowball", network, 3, seed=1)
    with pytest.raises(InputError, match=r"edges sample of a snowball sample.*`parent=True`"):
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
        (drawn.take([0]), "converted"),
        (drawn.take([0], provenance=drawn.provenance), "now holds 1"),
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


def test_no_total_is_less_than_what_the_sample_holds():
    found = [estimate(sample("snowball", LADDER, 3, seed=seed)).estimates["ties"] for seed in range(20)]
    assert all(total.naive <= total.low <= total.estimate <= total.high for total in found)
    assert any(total.estimate == total.naive for total in found)


@pytest.mark.parametrize(
    ("file", "columns", "scheme", "size", "name"),
    [
        ("edges/Wiki-Vote.txt", None, "edges", 1000, "vertices"),
        ("edges/USairport_2010.txt", "source,target,count", "random-walk", 600, "vertices"),
        ("edges/USairport_2010.txt", "source,target,count", "degree-biased", 200, "mean_degree"),
        ("edges/soc-sign-bitcoinotc.csv.gz", "source,target,_,time", "edges", 3500, "triangles"),
        ("paths/US_flights_train.ngram.gz", None, "paths", 5000, "ties"),
    ],
)
def test_a_thin_sample_gives_only_bounds_and_they_hold(data, file, columns, scheme, size, name):
    network = netstore.read(data / file, columns=columns)
    truth = Statistics(network, isolates=False).totals()[name]
    found = [estimate(sample(scheme, network, size, seed=seed)).estimates[name] for seed in range(20)]
    assert sum(each.low <= truth <= each.high for each in found) >= 19
    assert all(each.estimate is None and each.method == "bounds only" for each in found)


def test_bounds_on_a_count_hold_at_both_extremes_and_are_nearly_reached():
    rng = np.random.default_rng(1)
    for count, end in ((1, "high"), (40, "low")):
        found = [
            count_bounds(seen[seen > 0], 0.02, 0.95) for seen in rng.binomial(count, 0.02, (200, 20_000))
        ]
        assert_rate([each.low <= 20_000 <= each.high for each in found], 0.975, side="less")
        assert np.mean([getattr(each, end) for each in found]) == pytest.approx(20_000, rel=0.15)


def test_default_walks_represent_a_disconnected_graph_and_one_walk_gives_no_estimate(data):
    graph = netstore.read(data / "graphs/netscience.mtx")
    assert_rate(covered(graph, "random-walk", 400, "mean_degree", 40)[0], 0.95, side="less")
    for settings in ({"walks": 1}, {"names": graph.vertices.names[0], "walks": 20}):
        found = estimate(sample("random-walk", graph, 400, seed=1, **settings))
        assert not found.estimates and "walk" in found.unidentified["mean_degree"]


def test_a_snowball_of_out_ties_misses_its_seeds_in_ties_and_says_so():
    found = estimate(sample("snowball", HUBS, 30, follow="out", seed=1))
    assert not found.estimates and "`incident=True`" in found.unidentified["interactions"]


def test_two_mode_samples_have_no_triangles_and_estimate_the_share_of_each_mode():
    users, items = np.random.default_rng(1).integers([[300], [100]], size=(2, 3000))
    network = netstore.read({"userId": users, "movieId": items})
    assert "one mode" in estimate(sample("vertices", network, 100, seed=1)).unidentified["interactions"]
    assert estimate(sample("edges", network, 300, seed=1)).estimates["vertices"].method == "bounds only"
    found = estimate(sample("vertices", network, 100, incident=True, seed=1))
    assert "triangles" not in found.naive and found.estimates["interactions"].covers(3000)
    assert found.estimates["share(vertex_mode=user)"].covers(0.75)


def covered(network, scheme, size, name, samples=50, **options):
    """Whether each of some samples' intervals holds the truth, and each estimate as a share of it."""
    found = [estimate(sample(scheme, network, size, seed=seed, **options)) for seed in range(samples)]
    stats = Statistics(network, isolates=found[0].counts_isolates)
    truth = (stats.totals() | stats.shares(name.split()[0]))[name]
    stats = [{**each.estimates, **each.degree_distribution}[name] for each in found]
    return [each.covers(truth) for each in stats], np.array([each.estimate for each in stats]) / truth


@pytest.mark.parametrize(
    ("scheme", "size", "name"),
    [
        ("snowball", 15, "triangles"),
        ("snowball", 15, "ties"),
        ("ego", 30, "ties"),
        ("vertices", 90, "triangles"),
        ("vertices", 120, "neighbours 1"),
    ],
)
def test_intervals_cover_where_a_few_hubs_hold_most(scheme, size, name):
    assert_rate(covered(HUBS, scheme, size, name)[0], 0.95, side="less")


def test_a_snowball_counts_what_lies_among_the_hubs_that_it_reaches():
    _, from_waves = covered(HUBS, "snowball", 60, "triangles", 30)
    _, from_seeds = covered(HUBS, "ego", 60, "triangles", 30)
    assert_mean(from_waves, 1)
    assert from_waves.std() < from_seeds.std() / 2


def test_a_sample_with_no_triangle_bounds_them_only_by_its_ties():
    found = estimate(sample("vertices", ErdosRenyi(p=0.02).simulate(300, seed=1), 30, seed=1))
    triangles = found.estimates["triangles"]
    assert triangles.estimate == 0
    assert triangles.high == pytest.approx((2 * found.estimates["ties"].high) ** 1.5 / 6)
    assert any("says little of triangles" in note for note in found.notes)


def test_the_mean_size_is_not_given_where_large_interactions_are_missed():
    network = Hollywood(0.4, 50, {2: 0.7, 8: 0.3}).simulate(2000, seed=1)
    assert "`incident=True`" in estimate(sample("vertices", network, 150, seed=1)).unidentified["mean_size"]


def test_extrapolation_allows_for_a_least_degree():
    graph = PreferentialAttachment(m=5).simulate(2000, seed=1)
    assert_rate(covered(graph, "edges", 1000, "vertices", 20)[0], 0.95, side="less")


def test_extrapolation_carries_a_steady_bend_on():
    rng = np.random.default_rng(1)
    whole = rng.poisson(rng.lognormal(4, 1.6, 1500))
    samples = rng.binomial(whole, 0.02, (20, 1500))
    found = [
        BinomialDeconvolution(seen[seen > 0], 0.02, 0.95, zeros=False).items().estimate for seen in samples
    ]
    assert_mean(found, np.count_nonzero(whole))


def test_shares_from_draws_by_degree_allow_for_the_heavy_units_that_were_missed():
    network = Hollywood(-0.5, 300).simulate(6000, seed=1)
    rare = pl.DataFrame({"rare": network.degrees < 3})
    network = replace(network, vertices=Vertices(network.vertices.names, rare))
    table = netstore.study(
        "degree-biased", network, 60, statistics=["share(rare)"], replicates=60, seed=1, workers=1
    ).bias
    assert_rate(np.arange(60) < table["coverage"].item() * 60, 0.95, side="less")


def test_seeds_bound_the_share_of_degrees_that_only_their_neighbours_show():
    drawn = sample("snowball", HUBS, 15, seed=1)
    last = list(estimate(drawn).degree_distribution.values())[-1]
    assert last.naive > 0 and last.estimate == 0 and last.high > 0.1


def test_long_paths_are_not_totalled_from_a_thin_sample_of_vertices():
    trips = Interactions.from_lists([[str(v % 100), str((v + 1) % 100)] * 6 for v in range(100)], kind="path")
    found = estimate(sample("vertices", trips, 30, seed=1))
    assert found.naive["interactions"] and "nearly always missed" in found.unidentified["interactions"]


def test_ties_past_the_limit_on_pairs_are_said_to_be_left_out(monkeypatch):
    monkeypatch.setattr("netstore.inference.estimates.statistics.MAX_PAIRS", 2)
    assert "pairs" in estimate(sample("edges", PATHS, 4, seed=1)).unidentified["ties"]


def test_extrapolation_covers_where_rare_items_form_a_mode_of_their_own():
    rng = np.random.default_rng(1)
    whole = rng.poisson(np.append(rng.lognormal(2.3, 0.8, 1000), rng.lognormal(5.5, 1.1, 1500)))
    samples = rng.binomial(whole, 0.04, (25, len(whole)))
    found = [BinomialDeconvolution(seen[seen > 0], 0.04, 0.95, zeros=False).items() for seen in samples]
    assert_rate([items.covers(np.count_nonzero(whole)) for items in found], 0.95, side="less")


def test_a_disconnected_graph_of_a_core_and_many_pairs_is_covered():
    core, pairs = ErdosRenyi(p=0.03).simulate(600, seed=7), np.arange(600, 1400)
    ends = np.append(core.source, pairs[::2]), np.append(core.target, pairs[1::2])
    network = Interactions.from_pairs(Vertices.numbered(1400), *ends, directed=False)
    for scheme, size in (("edges", 580), ("random-walk", 700)):
        assert_rate(covered(network, scheme, size, "vertices", 30)[0], 0.95, side="less")


def test_there_are_no_more_ties_than_edges():
    log = Hollywood(0.9, 500).simulate(20_000, seed=1)
    assert estimate(sample("edges", log, 100, seed=1)).estimates["ties"].high == 20_000
