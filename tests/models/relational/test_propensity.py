import math
from collections import Counter
from itertools import product

import numpy as np
import polars as pl
import pytest

import netstore
from netstore import InputError, Interactions
from netstore.models import Components, Propensity, RelativePropensity
from tests.laws import assert_frequencies, assert_rate
from tests.sequences import draws

PATHS = {(1, 2): 0.3, (2, 0, 2): 0.25, (0, 0): 0.15, (0, -1, 0): 0.2, (1,): 0.1}


def shape(rows):
    """Members numbered by first appearance, where a blip belongs to its row alone."""
    numbers = {}
    keys = [label if label > 0 else (row, label) for row, labels in enumerate(rows) for label in labels]
    return tuple(numbers.setdefault(key, len(numbers)) for key in keys)


def law_of_shapes(tables):
    law = Counter()
    for outcome in product(*(table.items() for table in tables)):
        law[shape([row for row, _ in outcome])] += math.prod(chance for _, chance in outcome)
    return law


def test_the_worked_example_of_equation_9_8():
    resolved = Propensity.resolve([(3, 1), (1, 0), (2, 3), (0, -1), (0, 2)])
    assert resolved.to_frame().cast(pl.Int64).rows() == [(3, 1), (1, 0), (2, 3), (-1, -2), (-3, 2)]


def test_equal_blips_in_one_interaction_are_one_vertex():
    loops = Propensity({(0, 0): 1.0}).simulate(5, seed=1)
    assert loops.to_frame().rows() == [(str(-i), str(-i)) for i in range(5)]


def test_small_draws_follow_the_exact_law():
    assert_frequencies(draws(Propensity(PATHS, kind="path"), 3, 3000), law_of_shapes([PATHS] * 3))


def test_probabilities_match_vertices_by_name():
    model = Propensity({"ann,bo": 0.5, "ann,0": 0.3, "ann,-4": 0.1, "0,0": 0.1})
    counted = Interactions.from_lists([("ann", "bo"), ("ann", "x"), ("y", "y")], count=pl.Series([3, 1, 1]))
    assert model.log_prob(counted) == pytest.approx(math.log(0.5**3 * 0.4 * 0.1))
    for impossible in ([("bo", "ann")], [("ann", "x"), ("ann", "x")]):
        assert model.log_prob(Interactions.from_lists(impossible)) == -math.inf


def test_scores_pool_the_newcomers():
    model = Propensity({"a,b": 0.5, "a,0": 0.3, "c,a": 0.1, "0,0": 0.1})
    network = Interactions.from_lists(["ax", "ab", "ab", "yy", "ay"])
    expected = [1, 1, 0.8, 1, 0.8, 0.5 / 0.8, 0.2, 1, 0.8, 0]
    assert np.exp(model.score(network, 0)) == pytest.approx(expected)


def test_a_past_keeps_its_vertices_and_blips_get_fresh_names():
    model = Propensity({"hub,0": 1.0})
    later = model.simulate(2, seed=1, past=model.simulate(3, seed=1))
    assert later.to_frame().rows() == [("hub", "-3"), ("hub", "-4")] and len(later.vertices) == 6


def test_a_change_of_table_keeps_the_vertices():
    stream = Propensity({"a,b": 1.0}).arrivals(np.random.default_rng(1))
    stream.draw(1)
    stream.change(Propensity({"c,a": 1.0}))
    assert stream.draw(1).members.tolist() == [2, 0]
    with pytest.raises(InputError, match="Edges have 2"):
        stream.change(Propensity({"a,b,c": 1.0}))


@pytest.mark.parametrize(
    ("table", "message"),
    [({"1,2": 0.5}, "add up to 0.5"), ({"1,": 1}, "commas"), ({"1,2": -1}, "'1,2' is -1"), (3, "is 3")],
)
def test_a_wrong_table_is_refused(table, message):
    with pytest.raises(InputError, match=message):
        Propensity(table)


def test_each_label_draws_from_its_own_table():
    other = {(2, 1): 0.5, (1, 0): 0.5}
    model = RelativePropensity({"x": PATHS, "y": other}, labels=["x", "y"], kind="path")
    assert_frequencies(draws(model, 3, 2000), law_of_shapes([PATHS, other, PATHS]))


def test_labels_follow_their_weights_and_condition_the_probability():
    model = RelativePropensity(
        {"x": {"a,b": 0.25, "b,a": 0.75}, "y": {"a,b": 1.0}}, {"x": 3, "y": 1}, "shift"
    )
    network = model.simulate(2000, seed=1)
    rows = Counter(network.to_frame().select("source", "shift").rows())
    assert_frequencies(rows, {("a", "x"): 3 / 16, ("b", "x"): 9 / 16, ("a", "y"): 1 / 4})
    expected = rows["a", "x"] * math.log(0.25) + rows["b", "x"] * math.log(0.75)
    assert model.log_prob(network) == pytest.approx(expected)
    with pytest.raises(InputError, match="no table for the label 'z'"):
        model.changed(labels=["z"])


def test_a_fit_recovers_the_table_and_its_blips():
    table = {"a,b": 0.3, "b,0,b": 0.25, "0,0": 0.15, "0,-1,0": 0.2, "a": 0.1}
    model = Propensity(table, kind="path")
    logs = [model.simulate(300, seed=seed) for seed in range(30)]
    fits = [Propensity.fit(log) for log in logs]
    assert_rate([fit.parameters[f"table[{row}]"].covers(p) for fit in fits for row, p in table.items()], 0.95)
    assert fits[0].log_likelihood == pytest.approx(fits[0].model.log_prob(logs[0]))
    assert fits[0].log_likelihood > model.log_prob(logs[0])


def test_a_fit_keeps_names_that_look_like_blips_or_lists():
    rows = [("0", "Smith, J"), ('say "hi"', " pad"), ("0", "once")]
    log = Interactions.from_lists(rows, count=pl.Series([6, 3, 1]))
    fit = Propensity.fit(log)
    assert fit.model.table == {'"0","Smith, J"': 0.6, '"say ""hi"""," pad"': 0.3, '"0",0': 0.1}
    assert fit.log_likelihood == pytest.approx(fit.model.log_prob(log))
    drawn = Counter(fit.model.simulate(100, seed=1).to_frame().rows())
    assert {row for row, times in drawn.items() if times > 1} == set(rows[:2]) and ("0", "0") not in drawn


def test_an_undirected_fit_pools_the_orders():
    fit = Propensity.fit(Interactions.from_lists(["ab", "ba", "xa", "ay"], directed=False))
    assert fit.model.table == {"a,b": 0.5, "0,a": 0.5}


def test_a_refused_fit_says_what_to_use(monkeypatch):
    monkeypatch.setattr("netstore.models.relational.shares.MAX_ENTRIES", 2)
    log = Interactions.from_lists(["ab", "ba", "aa"])
    for name, advice in (
        ("propensity", "limit is 2. Fit smoothed-propensity"),
        ("stick-breaking", "Fit hollywood"),
        ("relative-propensity", "no attributes"),
    ):
        with pytest.raises(InputError, match=advice):
            netstore.fit(name, log)


@pytest.mark.parametrize("law", [Propensity, RelativePropensity, Components])
def test_a_draw_in_parts_is_the_whole_draw(monkeypatch, law):
    whole = law.example().simulate(50, seed=1)
    monkeypatch.setattr("netstore.models.relational.encoding._PART", 7)
    assert law.example().simulate(50, seed=1) == whole
