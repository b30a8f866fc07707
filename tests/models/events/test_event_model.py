import math
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import netstore
from netstore import InputError, Interactions, Vertices
from netstore.models import RelationalEvent
from netstore.models.events import scoring
from netstore.models.events.layout import Sampling
from tests.laws import assert_frequencies, assert_mean, assert_rate

TERMS = "inertia(scale=log) + reciprocity(half_life=20, scale=log) + outdegree_sender(scale=log)"
MODEL = RelationalEvent(TERMS, [0.7, 1.0, 0.4], vertices=40)

#: Fits by remstimate 3.1, relevent 1.2 and goldfish: options, (estimate, standard error), log-likelihood.
PUBLISHED = [
    (
        {
            "risk": "receiver",
            "terms": "inertia + reciprocity + indegree_receiver + otp + rrank_send + rrank_receive",
        },
        [
            (0.055542, 0.0165),
            (-0.006089, 0.010308),
            (-0.013798, 0.012276),
            (0.399271, 0.247092),
            (4.775301, 0.162143),
            (1.811128, 0.264069),
        ],
        -636.248895,
    ),
    (
        {
            "risk": "dyad",
            "timing": "exact",
            "terms": "inertia + reciprocity + indegree_receiver + outdegree_sender + otp + ps_abba",
        },
        [
            (-18.388161, 0.062051),
            (0.000107, 0.006831),
            (0.009868, 0.003158),
            (0.013604, 0.005509),
            (0.02297, 0.003428),
            (0.56608, 0.125629),
            (6.980795, 0.166773),
        ],
        -6951.377492,
    ),
    (
        {
            "risk": "dyad",
            "terms": "indegree_receiver(scale=proportion) + outdegree_sender(scale=proportion) + "
            "rrank_receive + rrank_send + otp + ps_abba",
        },
        [
            (2.929459, 0.707203),
            (3.607016, 0.559203),
            (0.432213, 0.166972),
            (5.699101, 0.154935),
            (0.387437, 0.167645),
            (3.729429, 0.177683),
        ],
        -1711.555071,
    ),
    (
        {
            "risk": "receiver",
            "terms": "inertia(scale=binary) + reciprocity(scale=binary) + otp(scale=binary)",
        },
        [(5.1969, 0.17397), (1.39802, 0.173), (-0.23036, 0.21554)],
        -696.72,
    ),
]


@pytest.mark.parametrize(("options", "published", "log_likelihood"), PUBLISHED)
def test_fits_agree_with_the_r_packages(data, options, published, log_likelihood):
    actors = data / "events/social_evolution_actors.csv"
    fit = RelationalEvent.estimate(
        netstore.read(data / "events/social_evolution_calls.csv", vertices=actors), **options
    )
    found = [(each.estimate, each.model_se) for each in fit.parameters.values()]
    np.testing.assert_allclose(found, published, atol=1e-4)
    assert fit.log_likelihood == pytest.approx(log_likelihood, abs=0.005)


@pytest.mark.parametrize("controls", ["all", 4])
def test_intervals_cover_on_the_models_own_simulations(controls):
    covered, errors = [], []
    for seed in range(60):
        fit = RelationalEvent.estimate(
            MODEL.simulate(600, seed=seed), terms=TERMS, controls=controls, seed=seed
        )
        covered += [fit.parameters[term].covers(truth) for term, truth in MODEL.coefficients.items()]
        errors += [
            (fit.parameters[t].estimate - x) / fit.parameters[t].model_se
            for t, x in MODEL.coefficients.items()
        ]
    assert_rate(covered, 0.96)
    assert_mean(np.square(errors), 1)


@pytest.mark.parametrize("timing", ["order", "exact"])
def test_sampled_pairs_give_the_estimates_of_all_pairs(timing):
    log = replace(MODEL.simulate(700, seed=1), time=pl.Series(np.arange(1, 701)))
    options = {"terms": TERMS, "risk": "dyad", "timing": timing}
    whole, part = (RelationalEvent.estimate(log, controls=n, **options).parameters for n in ("all", 100))
    assert all(abs(part[t].estimate - each.estimate) < 1.5 * each.model_se for t, each in whole.items())


def test_a_coin_flip_is_seldom_significant_where_vertices_differ():
    robust, naive = [], []
    for seed in range(40):
        rng = np.random.default_rng(seed)
        appeal = rng.lognormal(0, 1, 60)
        pairs = rng.choice(60, (1500, 2), p=appeal / appeal.sum())
        table = Vertices.numbered(60, pl.DataFrame({"coin": rng.integers(2, size=60)}))
        log = Interactions.from_pairs(table, *pairs[pairs[:, 0] != pairs[:, 1]].T, ordered=True)
        found = RelationalEvent.estimate(log, terms="receiver(coin)").parameters["receiver(coin)"]
        robust.append(not found.covers(0))
        naive.append(abs(found.estimate) > 1.96 * found.model_se)
    assert_rate(robust, 0.1, side="greater")
    assert np.mean(naive) > 0.5


def test_the_order_of_undirected_columns_changes_nothing():
    rows = MODEL.simulate(400, seed=1).to_frame().rows()
    logs = (
        Interactions.from_lists(each, directed=False, ordered=True)
        for each in (rows, [r[::-1] for r in rows])
    )
    one, other = (RelationalEvent.estimate(log, controls=4).to_frame().drop("term") for log in logs)
    np.testing.assert_allclose(one, other, rtol=1e-4)


def test_draws_follow_the_scores_which_add_up_to_one():
    model = RelationalEvent.example()
    past = model.simulate(12, seed=2)
    size, rows = len(past.vertices), past.to_frame().rows()
    pairs = [(i, j) for i in range(size + 1) for j in range(size + 1 + (i == size)) if i != j]
    logs = (Interactions.from_lists([*rows, pair], ordered=True) for pair in pairs)
    law = {pair: math.exp(model.score(log, 12).sum()) for pair, log in zip(pairs, logs, strict=True)}
    rng = np.random.default_rng(1)
    assert sum(law.values()) == pytest.approx(1)
    assert_frequencies([tuple(model.arrivals(rng, past).draw(1).members.tolist()) for _ in range(2000)], law)


def test_sampled_scores_are_near_the_exact_ones_however_the_log_is_cut(monkeypatch):
    model = RelationalEvent.example().changed(newcomer_sender=3.5)
    log = model.simulate(4000, seed=1)
    scores = model.score(log, 0)
    np.testing.assert_allclose(model.score(log.take(np.arange(3000)), 1000), scores[2000:6000])
    monkeypatch.setattr(scoring, "SAMPLING", Sampling(10**6, draws=2))
    exact = model.score(log, 0)
    assert len(log.vertices) > 200 and (scores != exact).any() and abs(np.mean(scores - exact)) < 0.01


def test_the_check_passes_the_true_terms_and_a_misfit_keeps_its_intervals():
    log = MODEL.changed(**{"reciprocity(half_life=20,scale=log)": 4}).simulate(1500, seed=1)
    right, wrong = (
        RelationalEvent.fit(log, terms=terms) for terms in (TERMS, "indegree_receiver(scale=log)")
    )
    assert right.adequate and wrong.adequate is False
    assert wrong.parameters["indegree_receiver(scale=log)"].low is not None and "rate" in str(
        wrong.effects[0]
    )


def test_separation_is_named():
    rows = [(i, j) for i in range(12) for j in range(12) if i != j]
    log = Interactions.from_lists(np.random.default_rng(1).permutation(rows)[:80], ordered=True)
    fit = RelationalEvent.fit(log, terms="inertia + reciprocity")
    assert fit.parameters["inertia"].estimate == -math.inf and "separated by inertia" in str(fit)
    assert fit.parameters["reciprocity"].se > 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            {"terms": "inertia + indegree_receiver + outdegree_receiver + degree_receiver"},
            "degree_receiver is collinear with indegree_receiver and",
        ),
        ({"terms": "same(class)"}, r"In the term same\(class\)"),
        ({"terms": "inertia + loop"}, "loop is the same for every candidate"),
        ({"terms": "inertai"}, "Did you mean 'inertia'"),
        ({"terms": "inertia(half_life=1d)"}, "has no times"),
        ({"terms": "otp(3)"}, "otp takes half_life="),
        ({"terms": "outdegree_sender", "risk": "receiver"}, "same for every receiver"),
        ({"controls": 0}, "`controls` is 0"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(InputError, match=message):
        RelationalEvent.fit(MODEL.simulate(200, seed=1), **options)


@pytest.mark.parametrize(
    "shape", [{"sizes": {1: 0.1, 2: 0.4, 4: 0.5}}, {"sizes": 4, "kind": "path"}, {"modes": ["user", "item"]}]
)
@pytest.mark.parametrize("directed", [True, False])
def test_every_shape_of_log_is_fitted_scored_predicted_and_imitated(shape, directed):
    terms = "inertia(scale=log) + newcomer_sender + newcomer_receiver"
    log = RelationalEvent(terms, [1, 0.5, 0.5], directed=directed, **shape).simulate(300, seed=1)
    fit, twin = RelationalEvent.fit(log), netstore.simulate("relational-event", like=log, seed=1)
    assert np.isfinite(fit.model.score(log, 200)).all()
    assert (twin.size, twin.kind, twin.vertices) == (300, log.kind, log.vertices) and twin != log
    made = netstore.predict(fit, "0", top=1000)
    assert made.predictions["probability"].sum() + made.newcomer == pytest.approx(1)
    if log.modes:
        mode = log.vertices.attribute("vertex_mode")
        assert {*mode.gather(log.vertices.numbers(made.predictions["vertex"]))} == {"item"}
        assert (mode.gather(twin.source) != mode.gather(twin.target)).all()


def test_the_command_reads_a_tie_and_writes_the_statistics_and_a_plot(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    netstore.write(MODEL.simulate(300, seed=1), "log.csv")
    (tmp_path / "friends.csv").write_text("source,target\n" + "".join(f"{k},{k + 1}\n" for k in range(39)))
    words = ["--terms", "tie(friends.csv) + inertia", "--statistics", "rows.csv", "--plot", "fit.png"]
    printed = cli("fit", "relational-event", "log.csv", *words, "--json")
    assert list(printed["parameters"]) == ["tie(friends.csv)", "inertia"] and (tmp_path / "fit.png").exists()
    assert pl.read_csv("rows.csv")["chosen"].sum() == 300
