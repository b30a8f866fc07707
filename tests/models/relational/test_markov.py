import math
from collections import Counter, defaultdict
from dataclasses import replace
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from hypothesis import given

from netstore import InputError, Interactions
from netstore.models import Hollywood, Markov
from netstore.models.relational.sequential.rule import MEMBER_WINDOWS, PARTNER_WINDOWS
from netstore.stats.ordering import as_sequence
from tests import strategies
from tests.forecasts import oriented_at_random, timed_logs
from tests.laws import assert_frequencies, assert_mean, assert_rate
from tests.sequences import as_network, draws, exact_law, sequences

FULL = Markov(0.3, 1.5, 1.2, 0.4, reciprocity=0.7, recency=0.2, reply=0.3, burst=0.25, presence=0.15)


def slow_scores(law, network):
    """The rule in the model's docstring, one member at a time."""

    def mixed(chance, weight, history, windows, member):
        recent = np.mean([history[-w:].count(member) / len(history[-w:]) for w in windows]) if history else 0
        return chance + weight * (recent - chance) * bool(history)

    degrees, latest, chances = Counter(), [], []
    after, before = defaultdict(Counter), defaultdict(Counter)
    last_after, last_before = defaultdict(list), defaultdict(list)
    for row, count in zip(np.split(network.members, network.offsets[1:-1]), network.weights, strict=False):
        row = row.tolist()
        for place, j in enumerate(row):
            chance = degrees[j] - law.alpha if j in degrees else law.theta + law.alpha * len(degrees)
            chance /= law.theta + degrees.total()
            chance = mixed(chance, law.presence if place else law.burst, latest, MEMBER_WINDOWS, j)
            if place:
                i = row[place - 1]
                chance *= law.concentration + law.discount * len(after[i])
                chance += max(after[i][j] - law.discount, 0) + law.reciprocity * before[i][j]
                chance /= law.concentration + after[i].total() + law.reciprocity * before[i].total()
                chance = mixed(chance, law.reply, last_before[i], PARTNER_WINDOWS, j)
                chance = mixed(chance, law.recency, last_after[i], PARTNER_WINDOWS, j)
            chances.append(chance)
            degrees[j] += 1
        for j in row:
            degrees[j] += count - 1
        latest += row
        for i, j in pairwise(row):
            back, last_back = (before, last_before) if network.directed else (after, last_after)
            after[i][j] += count
            back[j][i] += count
            last_after[i].append(j)
            last_back[j].append(i)
    return np.log(chances)


@given(strategies.interactions(least=1))
def test_scores_equal_the_slow_rule(network):
    first = network.rows // 3
    assert FULL.score(network, first) == pytest.approx(slow_scores(FULL, network)[network.offsets[first] :])


@pytest.mark.parametrize("directed", [True, False])
def test_scores_equal_the_slow_rule_once_the_windows_are_full(monkeypatch, directed):
    monkeypatch.setattr("netstore.models.relational.sequential.hops._CHUNK", 7)
    network = FULL.changed(directed=directed).simulate(2200, seed=1)
    slow = slow_scores(FULL, network)
    for first in (0, 2100):
        assert FULL.score(network, first) == pytest.approx(slow[2 * first :])


@pytest.mark.parametrize(("rows", "size", "directed"), [(3, 2, True), (2, 3, False)])
def test_small_draws_follow_the_exact_law(rows, size, directed):
    model = FULL.changed(sizes={size: 1.0}, directed=directed)
    assert_frequencies(draws(model, rows, 5000), exact_law(model, rows, size, directed=directed))


def test_a_stream_goes_on_from_a_counted_past_by_the_same_rule():
    members = FULL.simulate(40, seed=2).members.tolist()
    counts = [3, 1] * 20
    past = as_network(members, [2] * 40, count=pl.Series(counts))
    law = {
        row: math.exp(
            FULL.score(as_network([*members, *row], [2] * 41, count=pl.Series([*counts, 1])), 40).sum()
        )
        for row in sequences(2, len(past.vertices))
    }
    assert_frequencies(draws(FULL, 1, 4000, past), law)


def test_long_draws_follow_their_scores():
    network = FULL.changed(theta=300.0).simulate(20_000, seed=1)
    # Over the outcomes that were possible, the mean ratio of two laws' chances is 1.
    ratios = np.exp(
        FULL.changed(theta=200.0, burst=0.3).score(network, 0) - FULL.changed(theta=300.0).score(network, 0)
    )
    assert_mean(ratios, 1)


def test_a_huge_concentration_gives_the_hollywood_model():
    network = Hollywood(0.4, 3, {2: 0.5, 3: 0.5}).simulate(200, seed=1)
    nested = Markov(0.4, 3.0, concentration=1e12).score(network, 0)
    assert nested == pytest.approx(Hollywood(0.4, 3).score(network, 0), abs=1e-6)


def test_intervals_cover_the_parameters():
    model = FULL.changed(alpha=0.5, theta=30.0, concentration=5.0)
    fits = [Markov.fit(model.simulate(2500, seed=seed), seed=1) for seed in range(20)]
    assert_rate(
        [found.covers(model.parameters[name]) for fit in fits for name, found in fit.parameters.items()], 0.95
    )


def test_the_fit_reports_the_likelihood_of_its_law():
    network = FULL.simulate(500, seed=1)
    fit = Markov.fit(network, seed=1)
    assert fit.log_likelihood == pytest.approx(fit.model.log_prob(network))
    assert fit.log_likelihood > FULL.log_prob(network)


def test_a_long_log_in_which_all_have_met_still_tells_theta():
    fit = Markov.fit(Markov(0.0, 20.0).simulate(50_000, seed=1), recency=False, latest=10_000, seed=1)
    assert fit.adequate
    theta = fit.parameters["theta"]
    assert theta.covers(20) and theta.high < 3 * theta.low and "5,500 rows" in fit.method


def test_theta_is_covered_when_alpha_is_at_the_end_of_its_range():
    logs = (Markov(0.0, 20.0).simulate(1500, seed=seed) for seed in range(40))
    thetas = [Markov.estimate(log, recency=False, seed=1).parameters["theta"] for log in logs]
    assert_rate([not theta.covers(20) for theta in thetas], 0.05, side="greater")


def test_a_sorted_file_is_not_mistaken_for_recency():
    network = Hollywood(0.5, 20).simulate(3000, seed=1)
    by_source = network.take(np.argsort(network.source, kind="stable"), ordered=False)
    fit = Markov.fit(by_source, seed=1)
    assert "recency" not in fit.parameters and fit.parameters["alpha"].covers(0.5)
    with pytest.raises(InputError, match="ordered=True"):
        Markov.fit(by_source, recency=True)


@given(strategies.interactions(least=1))
def test_a_sequence_keeps_every_degree(network):
    sequence = as_sequence(network, 5, np.random.default_rng(1))
    assert sequence.degrees.tolist() == network.degrees.tolist() and sequence.rows <= network.rows + 5


def test_huge_counts_are_fitted_without_being_expanded():
    network = Interactions.from_lists(["ab", "ba", "bc"], count=pl.Series([10**12, 10**11, 5]))
    fit = Markov.fit(network, latest=2000, seed=1)
    assert fit.size == network.size and fit.log_likelihood is None and "given the rest" in fit.method
    with pytest.raises(InputError, match="counted rows"):
        fit.model.log_prob(network)


def test_the_second_member_of_real_logs_costs_fewer_bits_than_under_hollywood(data):
    for name, log in timed_logs(data).items():
        log = (
            oriented_at_random(log)
            if log.kind == "edge" and not log.directed
            else replace(log, directed=True)
        )
        log = as_sequence(log.take(np.arange(min(log.rows, 60_000))), 0, np.random.default_rng(1))
        first = int(0.8 * log.rows)
        second = (log.offsets[first:-1] + 1 - log.offsets[first])[log.sizes[first:] > 1]
        markov = Markov.fit(log.take(np.arange(first)), seed=1).model
        gain = (markov.score(log, first) - Hollywood.fit(log).model.score(log, first))[
            second
        ].mean() / math.log(2)
        assert gain > (3 if "CollegeMsg" in name else 1), name
