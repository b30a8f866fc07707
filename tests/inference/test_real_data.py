"""No default concludes anything from a model that the data reject."""

import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import netstore
from netstore import InputError, Interactions
from netstore.models import Components, Hollywood, Markov, MarkovComponents, Propensity, StickBreaking
from netstore.models.adequacy import Diagnostic, misfits
from netstore.stats.ordering import may_be_in_event_order
from tests.drifting import repeated, toss_by_period, turnover, zipf
from tests.forecasts import timed_logs
from tests.laws import assert_rate

CONCLUSIONS = ("population", "exponent", "sparse", "dense", "newcomer")


@pytest.fixture(scope="module")
def logs(data):
    return {name.split("/")[1][:6]: log for name, log in timed_logs(data).items()}


def test_the_start_of_every_real_log_rejects_hollywood_and_nothing_is_concluded(logs):
    for log in logs.values():
        fit = Hollywood.fit(log.take(np.arange(log.rows // 5)))
        assert fit.adequate is False and str(fit).startswith("The hollywood model does not fit")
        assert not any(word in str(fit) for word in CONCLUSIONS)
        record = json.loads(json.dumps(fit.to_dict()))
        assert record["regime"] is record["sparse"] is record["new_vertex_chance"] is None
        assert (
            list(record["parameters"]) == ["alpha", "theta"] and record["parameters"]["alpha"]["se"] is None
        )


def test_a_random_tenth_of_a_real_log_is_not_offered_as_an_estimate_for_the_whole(logs):
    for seed in range(10):
        fit = netstore.fit("hollywood", netstore.sample("edges", logs["soc-si"], 3559, seed=seed))
        assert fit.adequate is False and fit.parameters["alpha"].low is None


@pytest.mark.parametrize(
    "model",
    [Hollywood(0.6, 50), Hollywood(-0.5, 100, {2: 0.5, 4: 0.5}), Markov(0.5, 20, recency=0.3)],
    ids=["unbounded", "finite", "markov"],
)
def test_a_models_own_draws_are_adequate(model):
    assert sum(type(model).fit(model.simulate(1500, seed=seed), seed=1).adequate for seed in range(20)) >= 19


def test_a_misfit_must_be_both_large_and_significant():
    slight, noisy, both = (Diagnostic("x", *rest) for rest in ((105, 100, 0), (3, 1, 0.2), (200, 100, 0)))
    assert misfits([slight, noisy, both]) == [both]


def test_late_arrivals_of_rare_vertices_are_found_in_a_long_log():
    core = Components([1] * 50).simulate(200_000, seed=1).to_frame().rows()
    core[-5000::100] = [("1", f"late{number}") for number in range(50)]
    assert (
        "first seen in the second half is 50"
        in Hollywood.fit(Interactions.from_lists(core, ordered=True)).misfit
    )


@pytest.mark.parametrize(("size", "opening"), [(2_000, "the"), (20_000, "in an excerpt of 15,000")])
def test_a_misfit_says_if_its_counts_come_from_an_excerpt(size, opening):
    pairs = [(f"a{row % 50}", f"b{row % 50}") for row in range(size)]
    misfit = Hollywood.fit(Interactions.from_lists(pairs, ordered=True)).misfit
    assert misfit.startswith(opening) and "distinct edges is 50 " in misfit


def test_intervals_of_shares_allow_for_bursts():
    model, rng = Components([5, 3, 2], [1, 1, 2]), np.random.default_rng(1)
    fits = [Components.estimate(repeated(model.simulate(400, seed=seed), rng, 3)) for seed in range(150)]
    assert_rate([fit.parameters["out[1]"].covers(0.5) for fit in fits], 0.95)


def test_a_label_tossed_once_a_day_does_not_matter(logs):
    log, rng = logs["Colleg"].take(np.arange(4000)), np.random.default_rng(1)
    found = [netstore.test("label", toss_by_period(log, 40, rng), replicates=39, seed=rng) for _ in range(30)]
    assert sum(test.p_value <= 0.05 for test in found) <= 4


def test_a_label_that_matters_is_found_although_it_comes_in_runs():
    rng = np.random.default_rng(1)
    shift = np.repeat(np.arange(40) % 2, rng.integers(10, 60, 40))
    rows = [
        (f"staff{s}{a}", f"patient{b}")
        for s, (a, b) in zip(shift, rng.integers(5, size=(len(shift), 2)), strict=True)
    ]
    log = Interactions.from_lists(rows, ordered=True, attributes=pl.DataFrame({"shift": shift}))
    assert netstore.test("label", log, replicates=199, seed=1).p_value <= 0.01


def test_a_label_that_changes_once_gets_no_verdict():
    log = replace(
        Hollywood(0.5, 5).simulate(200, seed=1), attributes=pl.DataFrame({"era": np.arange(200) // 100})
    )
    assert netstore.test("label", log, seed=1).p_value is None


@pytest.mark.parametrize(("vertices", "exponent"), [(2000, 1.0), (20_000, 1.0), (3000, 1.3)])
def test_a_finite_zipf_population_is_not_called_sparse(vertices, exponent):
    rng = np.random.default_rng(1)
    found = [netstore.test("sparsity", zipf(rng, 5000, vertices, exponent)) for _ in range(20)]
    assert sum((test.p_value or 1) <= 0.05 for test in found) <= 2


def test_a_log_without_times_is_asked_about_unless_it_is_sorted_by_name():
    log = replace(turnover(np.random.default_rng(3), 4000), ordered=False)
    with pytest.raises(InputError, match=r"Is it the order of events.*ordered=True"):
        netstore.forecast(log, seed=1)
    assert "order of events" in netstore.analyze(log, seed=1).left_out["forecast"]
    names = log.vertices.names
    for key in (names.gather(log.source), names.gather(log.target).cast(pl.Int64)):
        by_name = log.take(key.arg_sort().to_numpy())
        assert not may_be_in_event_order(by_name)
        assert str(netstore.forecast(by_name, seed=1)).startswith("Further random sampling of 4,000")


@pytest.mark.parametrize(
    "family", [Hollywood, Markov, Components, MarkovComponents, StickBreaking, Propensity]
)
@pytest.mark.parametrize("kind", ["edge", "hyperedge", "path"])
def test_data_without_loops_are_continued_without_them(family, kind):
    rng = np.random.default_rng(1)
    rows = [rng.choice(8, 2 if kind == "edge" else 4, replace=False) for _ in range(300)]
    past = Interactions.from_lists(rows, kind=kind, ordered=True)
    model = family.fit(past, seed=1).model or Hollywood(-5, 40, {len(rows[0]): 1})
    assert not model.simulate(2000, past=past, seed=1).has_loops
    if family is not Propensity:
        assert (
            model.changed(loops=True).simulate(2000, past=past, seed=1).has_loops
            or family is MarkovComponents
        )


def test_given_parameters_follow_the_past_in_having_no_loops():
    past = Interactions.from_lists(["ab", "bc", "ca"] * 10)
    assert not Hollywood(0.1, 1).simulate(500, past=past, seed=1).has_loops
    drawn = Hollywood(0.1, 20).simulate(1, seed=1)
    assert not drawn.has_loops and Hollywood(0.1, 1).simulate(500, past=drawn, seed=1).has_loops


def test_loops_that_cannot_be_avoided_are_refused():
    with pytest.raises(InputError, match="too few likely vertices"):
        Components([1], loops=False).simulate(5, seed=1)


def test_a_fit_stands_for_its_data_and_is_not_fitted_again(monkeypatch):
    log = Hollywood(0.5, 20).simulate(2000, seed=1)
    markov, hollywood = Markov.fit(log, seed=1), Hollywood.fit(log)
    for family in (Markov, Hollywood):
        monkeypatch.setattr(family, "estimate", None)
    assert netstore.predict(markov, "1", seed=1).model is markov.model
    assert netstore.predict(log.take(np.arange(500)), "1", model=hollywood, seed=1).model is hollywood.model
    assert netstore.forecast(hollywood, 100, seed=1).method == "hollywood"
    assert netstore.check(hollywood, replicates=19, seed=1).p_value > 0.05


def test_an_inadequate_fit_does_not_make_the_forecast():
    made = netstore.forecast(Hollywood.fit(turnover(np.random.default_rng(3), 4000)), seed=1)
    assert made.method == "drift" and made.reason.startswith("The hollywood model does not fit")
