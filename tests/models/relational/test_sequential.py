"""The models that add urns of contexts to the rule, and the chain with given weights."""

import math
from collections import Counter, defaultdict
from itertools import product

import numpy as np
import pytest

import netstore
from netstore import Interactions
from netstore.models import (
    Hollywood,
    Markov,
    MarkovComponents,
    SmoothedComponents,
    SmoothedPropensity,
    SmoothedRelativePropensity,
    StickBreaking,
    VariableOrderMarkov,
)
from netstore.models.relational.sequential import variable_order
from tests.laws import assert_frequencies, assert_mean, assert_rate
from tests.sequences import draws, exact_law

ORDERS = {"order_concentration": {1: 2.0, 2: 0.7, 3: 1.5}, "order_discount": {1: 0.1, 2: 0.3, 3: 0.6}}
TRIPS = VariableOrderMarkov(0.3, 1.5, 1.2, 0.4, kind="path", return_previous=0.2, return_first=0.3, **ORDERS)


def backed_off(network, probabilities, context_of, concentration, discount):
    """One level of urns, a member at a time. `context_of` gives None where the level is not used."""
    urns, result, given = defaultdict(Counter), [], iter(probabilities)
    for row in np.split(network.members, network.offsets[1:-1]):
        contexts = [context_of(tuple(row[:place]), len(row)) for place in range(len(row))]
        for context, member in zip(contexts, row, strict=True):
            urn = Counter() if context is None else urns[context]
            passed = (concentration + discount * len(urn)) * next(given)
            result.append((max(urn[member] - discount, 0) + passed) / (concentration + urn.total()))
        for context, member in zip(contexts, row, strict=True):
            urns[context][member] += 1
    return np.array(result)


@pytest.mark.parametrize(
    ("family", "context_of"),
    [(SmoothedComponents, lambda before, _: bool(before)), (SmoothedPropensity, lambda *both: both)],
)
def test_smoothed_scores_equal_the_slow_rule(family, context_of, monkeypatch):
    monkeypatch.setattr("netstore.models.relational.sequential.statistics._CHUNK", 50)
    model = family(0.3, 2, 1.5, 0.4, {1: 0.2, 2: 0.4, 4: 0.4})
    log = model.simulate(300, seed=1)
    slow = backed_off(log, np.exp(Hollywood(0.3, 2).score(log, 0)), context_of, 1.5, 0.4)
    assert np.exp(model.score(log, 200)) == pytest.approx(slow[log.offsets[200] :])


def test_variable_order_scores_equal_the_slow_rule():
    log = TRIPS.changed(sizes={2: 0.3, 6: 0.7}).simulate(200, seed=1)
    slow = np.exp(Markov(0.3, 1.5, 1.2, 0.4).score(log, 0))
    for place, row in enumerate(log.member_rows):
        start, member = log.offsets[row], log.members[place]
        for least, share, earlier in ((2, 0.2, place - 2), (3, 0.3, start)):
            if place - start >= least:
                slow[place] += share * ((member == log.members[earlier]) - slow[place])
    for k in (1, 2, 3):

        def context_of(before, _, k=k):
            padded = ("start", *before)
            return padded[-k:] if len(padded) >= k and (k > 1 or not before) else None

        slow = backed_off(log, slow, context_of, *(table[k] for table in ORDERS.values()))
    assert np.exp(TRIPS.score(log, 0)) == pytest.approx(slow)


@pytest.mark.parametrize(
    ("model", "rows", "size"),
    [(TRIPS, 2, 4), (SmoothedComponents(0.3, 1, 1, 0.3), 3, 2), (SmoothedPropensity(0.3, 1, 1, 0.3), 2, 3)],
    ids=["variable-order", "components", "propensity"],
)
def test_small_draws_follow_the_exact_probabilities(model, rows, size):
    model = model.changed(sizes={size: 1.0})
    law = exact_law(model, rows, size) if size < 4 else None
    if law:
        assert_frequencies(draws(model, rows, 4000), law)
    # Over the outcomes that were possible, the mean ratio of two models' probabilities is 1.
    log = model.changed(theta=50.0).simulate(5000, seed=1)
    assert_mean(
        np.exp(
            model.changed(theta=30.0, discount=0.5).score(log, 0) - model.changed(theta=50.0).score(log, 0)
        ),
        1,
    )


def test_long_variable_order_draws_follow_their_scores():
    model = TRIPS.changed(theta=20.0, sizes={5: 1.0})
    log = model.simulate(4000, seed=1)
    for change in (
        {"return_first": 0.2},
        {"return_previous": 0.1},
        {"order_concentration": {1: 2.0, 2: 2.0, 3: 1.0}},
    ):
        assert_mean(np.exp(model.changed(**change).score(log, 0) - model.score(log, 0)), 1)


def test_labelled_draws_follow_their_scores_and_are_told_from_unlabelled_ones():
    model = SmoothedRelativePropensity(0.3, 20, 2, 0.3, labels={"a": 1, "b": 3})
    log = model.simulate(4000, seed=1)
    assert_mean(np.exp(model.changed(concentration=3.0).score(log, 0) - model.score(log, 0)), 1)
    assert netstore.compare(log, label="label", seed=1).models[0].name == model.name


def paths_with_memory(order):
    rng = np.random.default_rng(order)
    table = {
        before: rng.dirichlet(np.full(5, 0.5))
        for k in range(order + 1)
        for before in product(range(5), repeat=k)
    }
    rows = [[] for _ in range(1500)]
    for row in rows:
        for _ in range(6):
            row.append(rng.choice(5, p=table[tuple(row[max(len(row) - order, 0) :])]))
    return Interactions.from_lists(rows, kind="path")


@pytest.mark.parametrize("order", [0, 1, 2, 3])
def test_the_fit_finds_the_order_of_memory(order):
    assert VariableOrderMarkov.fit(paths_with_memory(order), seed=1).order == order


@pytest.mark.parametrize("order", [0, 2])
def test_an_order_chosen_on_part_of_a_long_log_gives_the_fit_of_the_whole(order, monkeypatch):
    log = paths_with_memory(order)
    whole = VariableOrderMarkov.fit(log, seed=1)
    monkeypatch.setattr(variable_order, "MAX_SELECTING", len(log.members) // 3)
    fit = VariableOrderMarkov.fit(log, seed=1)
    assert fit.order == order and fit.losses != whole.losses
    assert fit.log_likelihood == pytest.approx(whole.log_likelihood, abs=1)


def test_the_chain_with_given_weights_is_exchangeable_and_follows_its_formula():
    first, after = {"a": 0.75, "b": 0.25}, {"a": {"a": 0.1, "b": 0.9}, "b": {"a": 0.6, "b": 0.4}}
    model = MarkovComponents(first, after, sizes={3: 1.0}, kind="path")
    law = {(x, y, z): first[x] * after[x][y] * after[y][z] for x, y, z in product("ab", repeat=3)}
    log = model.simulate(5000, seed=1)
    assert_frequencies(map(tuple, log.to_frame()["members"].to_list()), law)
    for rows in (["aba", "bba"], ["bba", "aba"]):
        found = model.log_prob(Interactions.from_lists(rows, kind="path"))
        assert found == pytest.approx(math.log(law["a", "b", "a"] * law["b", "b", "a"]))
    fit = netstore.fit("markov-components", netstore.sample("paths", log, 2000, seed=1))
    assert fit.adequate and fit.parameters["after[a][b]"].covers(0.9)


def test_the_chain_is_inadequate_for_round_trips():
    trips = [(a, "hub", a) for a in np.random.default_rng(1).integers(10, size=500)]
    assert "steps straight back" in MarkovComponents.fit(Interactions.from_lists(trips, kind="path")).misfit


def test_stick_breaking_intervals_cover():
    model = StickBreaking(0.7, 20, 0.3)
    fits = [StickBreaking.estimate(model.simulate(2000, seed=seed), seed=1) for seed in range(60)]
    assert_rate(
        [fit.parameters[name].covers(model.parameters[name]) for fit in fits for name in ("a", "step")], 0.95
    )
    log = model.simulate(500, seed=1)
    fit = StickBreaking.fit(log, seed=1)
    assert fit.log_likelihood == pytest.approx(fit.model.log_prob(log))
