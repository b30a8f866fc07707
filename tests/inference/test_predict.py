import numpy as np
import pytest
from hypothesis import given, settings

from netstore import InputError, Interactions, predict
from netstore.models import Markov
from tests import strategies
from tests.laws import assert_frequencies


def test_the_probabilities_are_those_with_which_the_fitted_law_goes_on():
    log = Markov(0.3, 2.0, reciprocity=0.5, reply=0.3, burst=0.3).simulate(60, seed=1)
    made, rng, newcomer = predict(log, top=1000, seed=1), np.random.default_rng(1), str(len(log.vertices))
    firsts = [str(made.model.arrivals(rng, log).draw(1).members[0]) for _ in range(2000)]
    assert_frequencies(firsts, dict(made.predictions.rows()) | {newcomer: made.newcomer})


def test_a_path_goes_on_from_its_last_member():
    log = Interactions.from_lists(["abc", "xyz", "xbc", "ayz"] * 10, kind="path")
    assert [predict(log, start, seed=1).predictions["vertex"][0] for start in (["x", "b"], ["a", "y"])] == [
        "c",
        "z",
    ]


def test_a_round_trip_ends_where_it_began():
    log = Interactions.from_lists([(city, "hub", city) for city in "abcdef"] * 10, kind="path")
    name, chance = predict(log, ["c", "hub"], seed=1).predictions.row(0)
    assert name == "c" and chance > 0.9


def test_a_hyperedge_draws_on_all_its_members_and_repeats_none():
    log = Interactions.from_lists(["abc", "adc", "bec", "ad", "be", "xyz"] * 10, directed=False)
    ranked = predict(log, ["a", "b"], seed=1).predictions["vertex"].to_list()
    assert ranked[0] == "c" and not {"a", "b"} & set(ranked)


def test_the_latest_partner_leads_only_if_the_order_is_known():
    rows = [
        (f"s{i}", f"{era}{i}")
        for era, times in ("a8", "b8", "c4")
        for _ in range(int(times))
        for i in range(20)
    ]
    for ordered, likeliest in ((True, {"c0"}), (False, {"a0", "b0"})):
        assert (
            predict(Interactions.from_lists(rows, ordered=ordered), "s0", seed=1).predictions["vertex"][0]
            in likeliest
        )


@settings(max_examples=15)
@given(strategies.interactions(least=1))
def test_the_chances_add_up_for_any_tiny_log(network):
    made = predict(network, network.vertices.names[0], top=2, seed=1)
    assert made.predictions["probability"].sum() + made.newcomer + made.others == pytest.approx(1)


@pytest.mark.parametrize(
    ("given", "message"), [("zed", "no vertex named 'zed'"), (["a", "b"], "at most one")]
)
def test_mistakes_are_named(given, message):
    with pytest.raises(InputError, match=message):
        predict(Interactions.from_lists(["ab"]), given)
