import json
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings, strategies as st

import netstore
from netstore import InputError, Interactions, forecast
from netstore.inference.forecasting.drift import Drift, novelty_trends
from netstore.inference.forecasting.good_toulmin import Frequencies
from netstore.models import Components, Hollywood, Propensity
from netstore.models.relational.hollywood_posterior import HollywoodPosterior
from netstore.numerics.grid import grid_draws
from netstore.stats.degrees import DegreeCounts
from netstore.stats.occurrences import Occurrences
from tests import strategies
from tests.drifting import DRIFTS, turnover
from tests.forecasts import case, scores, timed_logs
from tests.laws import assert_mean, assert_rate

MODEL = Hollywood(0.5, 20)


def unordered(model, size, seed):
    return replace(model.simulate(size, seed=seed), ordered=False)


def test_forecasts_hold_on_real_logs(data):
    cuts = [(log, int(share * log.rows)) for log in timed_logs(data).values() for share in (0.2, 0.35, 0.5)]
    found = scores([case(log, rows, rows) for log, rows in cuts])
    assert found.error <= 0.45 and found.held.sum() >= 19 and found.width <= 5


def test_forecasts_hold_under_each_kind_of_drift():
    """With 270 cases, an interval that held only 80% of the time would fail nine times in ten."""
    rng = np.random.default_rng(7)
    logs = [drift(rng, 3000) for drift in DRIFTS for _ in range(30)]
    cases = [case(log, 1500, 1500) for log in logs]
    assert scores(cases).held.mean() >= 0.83 and scores(cases, "new_ties").held.mean() >= 0.83
    textbook = [case(log, 1500, 1500, method="hollywood") for log in logs[::10]]
    assert scores(cases[::10]).error < scores(textbook).error / 2


def test_on_hollywood_data_intervals_cover_and_the_error_is_the_plug_in_forecasts():
    cases, plug_in, chances = [], [], []
    for seed in range(120):
        model = (MODEL, Hollywood(-0.5, 400), Hollywood(0.7, 5, {1: 0.5, 5: 0.5}))[seed % 3]
        log = unordered(model, 1500, seed)
        cases.append(case(log, 500, 1000, seed))
        counts = DegreeCounts.of(log.take(np.arange(500)).degrees)
        fitted = Hollywood.fit_counts(counts).model
        plug_in.append(fitted.expected_vertices(2 * counts.total, counts) - counts.vertices)
        chances.append(cases[-1].forecast.newcomer_chance.covers(model.new_vertex_chance(counts)))
    for held in (scores(cases).held, scores(cases, "new_ties").held, chances):
        assert_rate(held, 0.9)
    assert (
        scores(cases).error
        <= 1.25 * np.abs(np.log1p(plug_in) - np.log1p([c.new_vertices for c in cases])).mean()
    )


@pytest.mark.parametrize("model", [Hollywood(0.6, 5), Hollywood(1e-9, 30), Hollywood(-2, 120)], ids=str)
def test_given_the_parameters_draws_have_the_urns_mean_and_variance(model):
    past, rng = model.simulate(30, seed=1), np.random.default_rng(1)
    seen, column = len(past.vertices), np.ones((20_000, 1))
    parameters = (
        model.alpha * column,
        (model.theta + model.alpha * seen) * column,
        (model.theta + 60) * column,
    )
    drawn = HollywoodPosterior(*parameters, np.array([2]), np.ones(1), 30).draw(50 * column, rng)[:, 0]
    law, new = np.eye(101)[0], np.arange(101)
    for appearances in range(60, 160):
        arriving = law * np.maximum(model.theta + model.alpha * (seen + new), 0) / (model.theta + appearances)
        law += np.roll(arriving, 1) - arriving
    assert_mean(drawn, law @ new)
    assert_mean((drawn - law @ new) ** 2, law @ (new - law @ new) ** 2)


def test_the_grid_finds_a_thin_ridge_far_from_where_it_starts():
    def density(x, y):
        return -0.5 * ((x - 3) / 0.01) ** 2 - 0.5 * ((y + 5 - 2 * (x - 3)) / 0.004) ** 2

    x, y = grid_draws(density, ((-20, 20), (-30, 30)), 4000, np.random.default_rng(1))
    assert_mean(x[:, 0], 3)
    assert_mean((y[:, 0] + 5) ** 2, 0.02**2 + 0.004**2)


def test_windowed_richness_is_the_mean_number_of_vertices_in_a_window():
    log = Hollywood(0.5, 5, {2: 0.5, 3: 0.5}).simulate(200, seed=1)
    starts = log.offsets[:161:10]
    slow = [
        np.mean([len(set(log.members[starts[i] : starts[i + n]])) for i in range(17 - n)]) for n in (1, 4, 16)
    ]
    assert Occurrences.of(log).windowed_richness(160, (1, 4, 16)) == pytest.approx(slow)


def test_frequencies_count_interactions_and_not_appearances():
    log = Interactions.from_lists(["aba", "cd", "de", "fg"], kind="path", count=pl.Series([1, 1, 2, 50]))
    found = Frequencies.of(Occurrences.of(log))
    assert found.seen[:4].tolist() == [3, 1, 1, 0] and found.with_singleton == 2
    assert found.good_toulmin(0.5)[0] == 3 * 0.5 - 0.25 + 0.125


def test_the_method_follows_the_data():
    hubs_and_blips = Propensity({**{f"{i},{i + 1}": 0.9 / 300 for i in range(1, 301)}, "1,0": 0.1})
    drifting = turnover(np.random.default_rng(3), 4000)
    assert forecast(MODEL.simulate(2000, seed=1), seed=1).method == "hollywood"
    assert forecast(drifting, seed=1).method == "drift"
    assert forecast(drifting, method="hollywood", seed=1).reason.startswith("As asked")
    misfit = forecast(hubs_and_blips.simulate(5000, seed=1), 10_000, seed=1)
    assert misfit.method == "good-toulmin" and misfit.new_vertices.covers(1000) and misfit.hollywood is None
    assert misfit.newcomer_chance.covers(0.1)


def test_intervals_hold_on_exchangeable_data_that_are_not_quite_hollywood():
    rng = np.random.default_rng(1)
    logs = [unordered(Components(rng.lognormal(0, 1.5, 1500)), 2000, seed) for seed in range(40)]
    cases = [case(log, 1000, 1000, seed) for seed, log in enumerate(logs)]
    assert_rate(scores(cases).held, 0.9)
    assert scores(cases).error < scores([case(log, 1000, 1000, method="hollywood") for log in logs]).error


def test_the_chance_of_a_newcomer_is_checked_too():
    made = forecast(Propensity({"hub,0": 1.0}).simulate(500, seed=1), seed=1)
    assert made.method == "good-toulmin" and made.newcomer_chance.low > 0.99 and made.new_vertices.covers(500)


def test_a_closed_population_brings_no_one():
    made = forecast(Components([1] * 20).simulate(3000, seed=1), seed=1)
    assert made.new_vertices.estimate == made.new_vertices.high == 0


def test_counted_rows_give_the_forecast_of_their_interactions():
    log = unordered(MODEL, 2000, 1)
    rows = log.to_frame().group_by("source", "target", maintain_order=True).len("count")
    expanded, counted = forecast(log, seed=1), forecast(netstore.read(rows), seed=1)
    assert (counted.new_vertices, counted.new_ties) == (expanded.new_vertices, expanded.new_ties)


def test_rows_sorted_within_a_tied_time_are_no_drift():
    log, day = MODEL.simulate(3000, seed=1), np.arange(3000) // 1000
    assert (
        forecast(log.take(np.lexsort((log.source, day)), time=pl.Series(day)), seed=1).method == "hollywood"
    )


def test_a_backtest_knows_nothing_after_its_origin():
    log = turnover(np.random.default_rng(3), 4000)
    changed = log.take(np.append(np.arange(2000), np.zeros(2000, int)))
    ours, theirs = (forecast(one, method="drift", seed=1).backtest for one in (log, changed))
    assert ours["origin"].max() == 2000 and ours["actual"][-1] > theirs["actual"][-1] == 0
    assert ours["estimate"].to_list() == pytest.approx(theirs["estimate"].to_list(), rel=0.05, abs=1)


def test_newcomers_who_come_in_clumps_widen_the_interval():
    def width(firsts):
        log = Interactions.from_lists([("hub", np.sum(firsts <= row)) for row in range(4000)], ordered=True)
        trends = novelty_trends(Occurrences.of(log), 4000)
        low, high = np.quantile(Drift.learn(trends, []).means(np.ones((4000, 1)), rng), [0.05, 0.95])
        return high / low

    rng = np.random.default_rng(1)
    assert width((np.arange(100, 4000, 1000)[:, None] + np.arange(100)).ravel()) > 1.5 * width(
        np.arange(0, 4000, 10)
    )


def test_a_late_change_in_the_rate_is_pointed_out():
    rows = [("hub", row // 100 if row < 2000 else row // 5) for row in range(4000)]
    assert "seems to have risen" in str(forecast(Interactions.from_lists(rows, ordered=True), seed=1))


@pytest.mark.parametrize(("kind", "name"), [("edge", "new ties"), ("path", "new distinct paths")])
def test_only_edges_are_called_ties(kind, name):
    made = forecast(MODEL.changed(kind=kind).simulate(50, seed=1), seed=1)
    assert made.to_frame()["quantity"][1] == name and "new_ties" in made.to_dict()


@pytest.mark.parametrize("method", ["drift", "hollywood"])
def test_a_sample_of_the_ties_gives_the_forecast_of_them_all(monkeypatch, method):
    log = MODEL.simulate(20_000, seed=1)
    whole = forecast(log, method=method, seed=1)
    monkeypatch.setattr("netstore.stats.occurrences.MAX_TIES", 2000)
    sampled = forecast(log, method=method, seed=1)
    assert sampled.ties == whole.ties > 6000 and sampled.new_ties.covers(whole.new_ties.estimate)
    assert sampled.new_ties.estimate == pytest.approx(whole.new_ties.estimate, rel=0.1)


def test_a_duration_forecasts_its_interactions_too():
    rng, held = np.random.default_rng(1), []
    for seed in range(12):
        seconds = rng.exponential(60, 3000).cumsum()
        log, past = MODEL.simulate(3000, seed=seed), np.flatnonzero(seconds < 86_400)
        made = forecast(log.take(past, time=pl.Series(seconds[past])), "12h", seed=1)
        later = np.count_nonzero(seconds < seconds[past[-1]] + 43_200)
        held.append(made.interactions.covers(later - len(past)))
        held.append(made.new_vertices.covers(log.members[: 2 * later].max() + 1 - made.vertices))
        assert made.duration == 43_200 and made.interactions.high < 3 * made.interactions.low
    assert_rate(held, 0.9, side="less")


def test_every_way_to_give_a_duration_agrees():
    start = datetime(2024, 1, 1, tzinfo=UTC)
    log = replace(
        MODEL.simulate(300, seed=1), time=pl.Series([start + timedelta(hours=h) for h in range(300)])
    )
    made = [
        forecast(log, **span, seed=1)
        for span in ({"horizon": "2d"}, {"horizon": timedelta(2)}, {"duration": 172_800})
    ]
    assert made[0].to_dict() == made[1].to_dict() == made[2].to_dict() and made[0].interactions.covers(48)


@settings(max_examples=25)
@given(strategies.interactions(least=1), st.sampled_from([1, 7, 10**4, 10**15]))
def test_any_tiny_log_gets_a_coherent_answer(network, horizon):
    made = forecast(network, horizon, seed=1)
    json.dumps(made.to_dict(), allow_nan=False)
    for figure in (made.new_vertices, made.new_ties, made.newcomer_chance):
        assert 0 <= figure.low <= figure.estimate <= figure.high
    assert made.new_ties.high <= horizon and made.newcomer_chance.high <= 1
    assert made.path.row(0) == (0, 0, 0, 0) and all(column.is_sorted() for column in made.path)
    assert made.path.row(-1) == (
        horizon,
        made.new_vertices.estimate,
        made.new_vertices.low,
        made.new_vertices.high,
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"horizon": 0}, "horizon is 0"),
        ({"horizon": 2.5}, "whole number"),
        ({"horizon": "soon"}, "'soon'"),
        ({"horizon": "7d"}, "two or more times"),
        ({"horizon": 5, "duration": 5}, "not both"),
        ({"level": 90}, "`level` is 90"),
        ({"method": "magic"}, "no forecast method 'magic'"),
        ({"method": "drift"}, "ordered=True"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(InputError, match=message):
        forecast(unordered(MODEL, 20, 1), **options)


@pytest.mark.parametrize("analysis", [forecast, netstore.compare, netstore.predict])
def test_a_biased_sample_is_refused_and_a_uniform_one_is_not(analysis):
    log = unordered(MODEL, 500, 1)
    snowball = netstore.sample("snowball", log, size=3, seed=1)
    with pytest.raises(InputError, match="sampled by snowball"):
        analysis(snowball)
    assert analysis(snowball, ignore_scheme=True, seed=1).seed == 1
    assert analysis(netstore.sample("edges", log, size=100, seed=1), seed=1).seed == 1
    with pytest.raises(InputError, match="interactions"):
        analysis(MODEL.simulate(0, seed=1))
