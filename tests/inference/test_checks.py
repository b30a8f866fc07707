from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

import netstore
from netstore import FitError, Interactions
from netstore.inference.hypotheses.power_law import power_law_test
from netstore.models import Hollywood
from tests.laws import assert_rate


def curve(check, statistic):
    return dict(check.bands.filter(statistic=statistic).select("value", "observed").iter_rows())


def test_observed_curves_are_plain_counts():
    network = Interactions.from_lists(
        ["ab", "ba", "ab", "ac", "aa", "ad"], count=[2, 1, 1, 1, 9, 1], ordered=True
    )
    check = netstore.check(Hollywood.fit(network), network, seed=1)
    assert [curve(check, "degrees")[degree] for degree in (1, 2, 5)] == [4, 2, 1]
    assert [curve(check, "multiplicities")[times] for times in (1, 3, 4)] == [5, 2, 1]
    assert [curve(check, "vertex growth")[size] for size in (1, 4, 5, 14, 15)] == [2, 2, 3, 3, 4]
    assert curve(check, "reciprocity") == {0: 0.5}


@pytest.mark.parametrize(("directed", "distinct"), [(True, 4), (False, 3)])
def test_member_order_tells_hyperedges_apart_only_if_directed(directed, distinct):
    network = Interactions.from_lists(["abc", "cba", "abc", "aaaaaaaaaab", "d"], directed=directed)
    check = netstore.check(Hollywood.fit(network), network, seed=1)
    assert curve(check, "multiplicities")[1] == distinct
    assert curve(check, "sizes")[2] == 4


def test_the_true_law_is_rejected_at_the_stated_level():
    model = Hollywood(0.5, 10)
    truth = replace(Hollywood.fit(model.simulate(200, seed=0)), model=model)
    found = [
        netstore.check(truth, model.simulate(200, seed=s), replicates=19, seed=s + 999) for s in range(100)
    ]
    assert_rate([check.p_value <= 0.05 for check in found], 0.05)


def test_replies_are_missed_by_hollywood():
    calls = Hollywood(0.5, 30).simulate(1500, seed=1)
    both = np.append(calls.source, calls.target), np.append(calls.target, calls.source)
    network = Interactions.from_pairs(calls.vertices, *both)
    check = netstore.check(Hollywood.fit(network), network, seed=1)
    assert check.p_value <= 0.02 and "reciprocity" in str(check).split("misses")[1]


def test_huge_counts_are_checked_on_a_sample():
    network = Hollywood(0.3, 5).simulate(300, seed=1)
    network = replace(network, count=np.full(300, 10**9))
    assert "a part of the data, with 1" in str(
        netstore.check(Hollywood.fit(network), network, replicates=19, seed=1)
    )


def test_a_fit_with_no_maximum_has_nothing_to_check():
    network = Interactions.from_lists(["ab", "cd"])
    with pytest.raises(FitError, match="no maximum"):
        netstore.check(Hollywood.fit(network), network)


def test_the_power_law_test_holds_its_level():
    rng = np.random.default_rng(1)
    found = [
        power_law_test(SimpleNamespace(degrees=rng.zipf(2.2, 500)), replicates=19, seed=s) for s in range(60)
    ]
    found = [result for result in found if result.p_value is not None]
    assert len(found) >= 55
    assert_rate([result.p_value <= 0.25 for result in found], 0.25)
    assert_rate([not result.exponent.covers(2.2) for result in found], 0.05, side="greater")


def test_poisson_degrees_are_not_called_a_power_law_on_a_handful_of_vertices():
    draws = [np.random.default_rng(seed).poisson(6, 300) for seed in range(20)]
    found = [power_law_test(SimpleNamespace(degrees=each), replicates=39, seed=1) for each in draws]
    short = [result for result in found if result.tail_vertices < 50]
    assert len(short) >= 5 and any(result.p_value is None for result in short)
    assert not any("plausible" in result.conclusion or result.exponent.low for result in short)


def test_the_power_law_test_names_a_better_alternative():
    degrees = np.random.default_rng(1).lognormal(2, 1, 5000).round()
    result = power_law_test(SimpleNamespace(degrees=degrees), tail_from=3, seed=1)
    assert result.p_value < 0.01 and "lognormal or a truncated power law fits better" in result.conclusion


@pytest.mark.parametrize(("alpha", "rate"), [(0.7, 1.0), (0.3, 0.0)])
def test_sparsity_is_found_above_one_over_the_mean_size(alpha, rate):
    found = [netstore.test("sparsity", Hollywood(alpha, 20).simulate(5000, seed=seed)) for seed in range(60)]
    found = [result for result in found if result.p_value is not None]
    assert len(found) >= 55
    assert_rate([result.p_value <= 0.05 for result in found], rate)
    assert_rate([result.index.covers(2 * alpha) for result in found], 0.95)


def test_on_the_edge_of_sparsity_the_test_keeps_its_level():
    found = [netstore.test("sparsity", Hollywood(0.5, 20).simulate(3000, seed=seed)) for seed in range(100)]
    assert_rate([(result.p_value or 1) <= 0.05 for result in found], 0.05, side="greater")


def test_flattening_shows_the_three_versions():
    cost = netstore.flattening(Interactions.from_lists(["abc", "abc", "cd"], directed=False), at_least=2)
    table = {name: values for name, *values in cost.to_frame().iter_rows()}
    assert (table["interactions"], table["vertices"], table["maximum degree"]) == (
        [3, 7, 3],
        [4, 4, 3],
        [3, 5, 2],
    )


def test_the_power_law_test_takes_a_scan():
    log = Hollywood(0.6, 20).simulate(2000, seed=1)
    whole, scanned = (
        netstore.test("power-law", data, replicates=19, seed=1)
        for data in (log, netstore.scan(log.to_frame().lazy()))
    )
    assert scanned.to_dict() == whole.to_dict()
