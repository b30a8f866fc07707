import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings, strategies as st

from netstore import InputError, Interactions, predict
from netstore.models import Components, Markov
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


def test_a_round_trip_that_was_never_made_ends_where_it_began():
    rng = np.random.default_rng(1)
    trips = [(f"from{a}", f"via{b}", f"to{c}", f"from{a}") for a, b, c in rng.integers(30, size=(300, 3))]
    log = Interactions.from_lists([*trips, ("from0", "elsewhere")], kind="path")
    made = predict(log, ["from0", "elsewhere", "to1"], seed=1)
    name, chance = made.predictions.row(0)
    assert name == "from0" and chance > 0.9 and made.notes == ("No path in the data begins so.",)


def test_the_last_two_members_count_under_a_new_beginning():
    trips = [(start, a, "hub", b) for start in range(40) for a, b in ("ab", "cd")]
    log = Interactions.from_lists([*trips, ("new", "a")], kind="path")
    for before, after in ("ab", "cd"):
        name, chance = predict(log, ["new", before, "hub"], seed=1).predictions.row(0)
        assert name == after and chance > 0.9


def test_those_who_only_receive_are_not_ranked_as_first_members():
    log = Components([1] * 10, {"shop": 1}).simulate(500, seed=1)
    assert dict(predict(log, top=11, seed=1).predictions.rows())["shop"] < 0.01


def test_the_paths_that_end_at_the_beginning_are_counted():
    log = Interactions.from_lists(["ab", "abc", "bab"], kind="path", count=pl.Series([3, 2, 9]))
    assert "5 paths with this beginning, and 3 went no further" in str(predict(log, ["a", "b"], seed=1))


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


@settings(max_examples=40)
@given(strategies.interactions(least=1), st.integers(0, 3))
def test_the_chances_add_up_for_any_tiny_log(network, length):
    start = network.vertices.names.to_list()[: min(length, 1) if network.kind == "edge" else length]
    made = predict(network, start, top=2, seed=1)
    assert made.predictions["probability"].sum() + made.newcomer + made.others == pytest.approx(1)


@pytest.mark.parametrize(
    ("given", "message"),
    [("zed", "no vertex named 'zed'"), (["a", "b"], "at most one"), ("a,b", "by itself in `given`")],
)
def test_mistakes_are_named(given, message):
    with pytest.raises(InputError, match=message):
        predict(Interactions.from_lists(["ab"]), given)
