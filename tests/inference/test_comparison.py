import json
import math
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings

import netstore
from netstore import InputError, Interactions, compare
from netstore.inference import comparison
from netstore.inference.selection.ranking import Comparison
from netstore.models import Components, Hollywood, Markov, Propensity, RelativePropensity
from tests import strategies
from tests.laws import assert_rate

RANKS = 1 / np.arange(1, 51)
SOURCES = [
    Hollywood(0.6, 30),
    Markov(0.5, 30, concentration=10),
    Components(RANKS, RANKS[::-1]),
    Propensity.example(),
    RelativePropensity.example(),
]


@pytest.mark.parametrize("model", SOURCES, ids=lambda model: model.name)
def test_the_generating_model_comes_first(model):
    label = "label" if model.name == "relative-propensity" else None
    ranked = [compare(model.simulate(1500, seed=seed), label=label, seed=1).models for seed in range(20)]
    # With terms for the degrees, the event model all but contains the components model, so it may tie with
    # it.
    tied = [m[0].name == "relational-event" and m[1].behind < 2 * m[1].behind_se for m in ranked]
    first = [models[tie].name.removeprefix("smoothed-") for models, tie in zip(ranked, tied, strict=True)]
    assert first.count(model.name) >= 18
    assert all([m.log_loss for m in models] == sorted(m.log_loss for m in models) for models in ranked)


def test_the_loss_is_that_of_the_fit_to_the_first_four_fifths():
    log = Hollywood(0.6, 30).simulate(1000, seed=1)
    scores = -Hollywood.fit(log.take(np.arange(800))).model.score(log, 800) / math.log(2)
    (found,) = compare(log, ["hollywood"], seed=1).models
    assert found.log_loss == pytest.approx(scores.sum() / 200)
    assert found.parts["later_member"] == pytest.approx(scores[1::2].mean())


@pytest.mark.parametrize(
    ("row", "kind", "orders"),
    [("ab", "edge", 2), ("aabc", "hyperedge", 12), ("aba", "path", 1), ("abc", "path", 2)],
)
def test_an_undirected_loss_sums_over_the_orders_of_the_members(row, kind, orders):
    log = Interactions.from_lists([row] * 50, kind=kind, ordered=True)
    one, every = (compare(replace(log, directed=d), ["hollywood"], seed=1).models[0] for d in (True, False))
    assert one.log_loss - every.log_loss == pytest.approx(math.log2(orders))


def test_nothing_is_learnt_from_the_way_a_file_is_sorted():
    log = Hollywood(0.5, 20).simulate(3000, seed=1)
    pairs = np.sort(log.members.reshape(-1, 2), axis=1)
    tidy = replace(log, members=pairs[np.lexsort(pairs.T)].reshape(-1), ordered=False, directed=False)
    assert compare(tidy, seed=1).models[0].name == "hollywood"


def test_counted_rows_are_held_out_by_the_interaction():
    log = Interactions.from_lists(["ab", "cd"], count=pl.Series([10**12, 10**12]))
    best = compare(log, seed=1).models[0]
    assert best.log_loss == pytest.approx(1, abs=0.01) and best.name == "smoothed-propensity"


def test_a_late_newcomer_to_a_closed_population_has_a_finite_loss():
    rows = Components(RANKS[:8]).simulate(500, seed=1).to_frame().rows()
    found = compare(Interactions.from_lists([*rows, ("1", "late")], ordered=True), seed=1)
    assert (
        all(math.isfinite(model.log_loss) for model in found.models)
        and "given a population of" in found.notes[0]
    )


@pytest.mark.parametrize("ordered", [True, False])
def test_a_long_log_is_read_in_part_and_says_so(monkeypatch, ordered):
    monkeypatch.setattr(comparison, "MAX_READ", 2000)
    found = compare(replace(SOURCES[1].simulate(3000, seed=1), ordered=ordered), seed=1)
    assert found.held_out == 200 and "1,000 rows" in found.notes[-1]


def test_standard_errors_allow_for_dependence_within_groups():
    rng, groups, held = np.random.default_rng(1), np.arange(600) // 10, []
    for _ in range(300):
        losses = {"a": rng.normal(5, 1, 60)[groups], "b": rng.normal(9, 1, 600)}
        best, other = Comparison.of(losses, unit="pair", method="", groups=groups).models
        held += [abs(best.log_loss - 5) < 1.96 * best.se, abs(other.behind - 4) < 1.96 * other.behind_se]
    assert_rate(held[::2], 0.95)
    assert_rate(held[1::2], 0.95)


@settings(max_examples=25)
@given(strategies.interactions(least=2))
def test_any_tiny_log_gets_finite_losses(network):
    found = compare(network, seed=1)
    json.dumps(found.to_dict(), allow_nan=False)
    assert all(math.isfinite(model.log_loss) for model in found.models) and found.models[0].name in str(found)


def test_a_model_that_does_not_apply_is_named():
    with pytest.raises(InputError, match=r"ergm model cannot score these interactions.*hollywood"):
        compare(SOURCES[0].simulate(20, seed=1), ["ergm"])


def test_a_biased_sample_of_a_graph_is_refused_once():
    ball = netstore.sample("snowball", netstore.models.ErdosRenyi(0.1).simulate(60, seed=1), 3, seed=1)
    with pytest.raises(InputError, match="ignore_scheme=True") as refusal:
        netstore.compare(ball)
    assert str(refusal.value).count("sampled by snowball") == 1
