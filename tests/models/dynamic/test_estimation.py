"""Fits to histories, against published values, recounts, a general optimiser and known parameters."""

from collections import Counter
from itertools import combinations, pairwise, permutations

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from scipy.linalg import expm
from scipy.optimize import minimize

from netstore.core.errors import InputError
from netstore.core.results import format_number
from netstore.models import ErdosRenyi, Levy, Rewiring
from netstore.models.graphs.cells import Cells
from netstore.models.graphs.counts import Flows
from netstore.networks import Graph, History, Vertices
from netstore.stats.transitions import Transitions
from tests import strategies
from tests.laws import assert_rate

UNEVEN = [0, 0.4, 1.5, 2, 4.5]
FORM = np.array([[0.2, 0.05], [0.05, 0.1]])


def test_the_sampson_waves_give_the_exact_estimates(data):
    ties = pl.read_csv(data / "panels/sampson_liking_edges.csv")
    waves = History.from_waves(
        Vertices.numbered(18), ties["source"] - 1, ties["target"] - 1, ties["wave"], directed=True
    )
    fit = Rewiring.fit(waves)
    found = [
        part
        for name in ("form", "persist")
        for part in (fit.parameters[name].estimate, fit.parameters[name].se)
    ]
    assert found == pytest.approx([-2.4980, 0.1688, 0.7066, 0.2009], abs=5e-5)
    assert fit.log_likelihood == pytest.approx(fit.model.log_prob(waves))


@given(strategies.histories())
def test_transitions_are_the_differences_between_waves(history):
    changes, waves = Transitions.of(history), history.waves()
    assert all(np.array_equal(changes.wave(k), wave.keys) for k, wave in enumerate(waves))
    for step, (before, after) in enumerate(pairwise(waves)):
        assert set(changes.keys[(changes.step == step) & changes.formed]) == set(after.keys) - set(
            before.keys
        )


@given(strategies.histories())
def test_any_history_gives_a_fit_or_says_why_not(history):
    for law in (Rewiring, Levy):
        if len(history.times) < 2:
            with pytest.raises(InputError, match="two or more"):
                law.fit(history)
        else:
            fit = law.fit(history)
            assert fit.to_dict()["parameters"] and (fit.model is not None or fit.notes)


RECOVERIES = {
    "steps": (
        Rewiring(0.05, 0.3),
        {"until": 3},
        {},
        {"form": np.log(0.05 / 0.95), "persist_probability": 0.7},
    ),
    "blocks": (
        Rewiring(FORM, 0.3, labels=["a", "b"]),
        {"until": 3},
        {"blocks": "block"},
        {"form_probability[a, b]": 0.05, "dissolve_probability[a, a]": 0.3},
    ),
    "unbroken": (
        Rewiring(0.05, 0.3, continuous=True),
        {"until": 3},
        {},
        {"form_rate": 0.05, "dissolve_rate": 0.3},
    ),
    "uneven": (
        Rewiring(0.1, 0.5, continuous=True),
        {"times": UNEVEN},
        {},
        {"form_rate": 0.1, "dissolve_rate": 0.5},
    ),
    "flips": (Levy(0.1), {"until": 3}, {}, {"flip": 0.1}),
    "uneven flips": (Levy(0.2, continuous=True), {"times": UNEVEN}, {}, {"flip_rate": 0.2}),
}


@pytest.mark.parametrize("case", RECOVERIES)
def test_intervals_cover_at_their_level(case):
    law, run, options, truth = RECOVERIES[case]
    histories = (law.simulate(40, seed=seed, initial="stationary", **run) for seed in range(50))
    fits = [type(law).estimate(history, level=0.8, **options) for history in histories]
    for name, value in truth.items():
        assert_rate([fit.parameters[name].covers(value) for fit in fits], 0.8)


def test_rates_from_uneven_snapshots_maximise_the_matrix_exponential_likelihood():
    history = Rewiring(0.1, 0.5, continuous=True).simulate(30, times=UNEVEN, seed=2)
    states = [wave.has_ties(*np.triu_indices(30, 1)).astype(int) for wave in history.waves()]

    def loss(logs):
        a, b = np.exp(logs)
        steps = zip(np.diff(UNEVEN), pairwise(states), strict=True)
        return -sum(np.log(expm(gap * np.array([[-a, a], [b, -b]]))[pair]).sum() for gap, pair in steps)

    best, fit = minimize(loss, [-1.0, -1.0]), Rewiring.fit(history)
    assert [fit.model.form, fit.model.dissolve] == pytest.approx(np.exp(best.x), rel=1e-4)
    assert fit.log_likelihood == pytest.approx(-best.fun)
    end = np.log(fit.parameters["form_rate"].high)
    assert minimize(lambda b: loss([end, b[0]]), [-1.0]).fun - best.fun == pytest.approx(
        1.96**2 / 2, abs=1e-3
    )


def waves_of(*ties, times=None):
    return History.from_graphs(
        [Graph(Vertices.numbered(4), *np.array(t, int).reshape(-1, 2).T) for t in ties], times
    )


def test_estimates_on_the_boundary_are_named():
    still = Rewiring.fit(waves_of([(0, 1)], [(0, 1)]))
    assert still.parameters["form"].estimate == -np.inf and "infinite: form, persist" in str(still)
    assert Rewiring.fit(waves_of([], [])).model is None
    growing = Rewiring.fit(waves_of([(0, 1)], [(0, 1)], [(0, 1), (1, 2)], times=[0, 1, 3]))
    assert growing.parameters["dissolve_rate"].estimate == growing.parameters["dissolve_rate"].low == 0
    every = list(combinations(range(4), 2))
    restless = Rewiring.fit(waves_of(every[:3], every[3:], every[:3], times=[0, 1, 3]))
    assert restless.parameters["form_rate"].high == np.inf and restless.model is None


def test_spells_that_touch_or_overhang_the_record_are_no_changes():
    spells = [0, 0, 1], [1, 1, 2], pl.Series([-5, 4, 2]), pl.Series([4, 30, 8])
    fit = Rewiring.fit(History(Vertices.numbered(3), *spells, times=pl.Series([0, 10]), continuous=True))
    assert (fit.model.form, fit.model.dissolve, fit.changes) == (1 / 14, 1 / 16, 2)


@pytest.mark.parametrize("continuous", [False, True])
@pytest.mark.parametrize("family", [Rewiring, Levy])
def test_spells_that_are_recorded_in_pieces_give_the_same_intervals_and_checks(family, continuous):
    whole = Rewiring(0.02, 0.1, continuous=continuous).simulate(40, until=10, initial="stationary", seed=1)
    pieces = (
        whole.to_frame()
        .join(pl.DataFrame({"cut": range(11)}), how="cross")
        .with_columns(
            start=pl.max_horizontal("start", "cut"),
            end=pl.when(pl.col("cut") < 10).then(pl.min_horizontal("end", pl.col("cut") + 1)),
            lasts=(pl.col("start") < pl.col("cut") + 1) & (pl.col("end") > pl.col("cut")).fill_null(True),
        )
        .filter("lasts")
    )
    ends = (whole.vertices.numbers(pieces[end]) for end in ("source", "target"))
    cut = History(whole.vertices, *ends, *pieces["start", "end"], times=whole.times, continuous=continuous)
    assert cut.rows > 4 * whole.rows and cut.merged == whole
    found, expected = family.fit(cut), family.fit(whole)
    assert found.sentences() == expected.sentences() and found.adequate == expected.adequate
    for name, each in expected.parameters.items():
        assert vars(found.parameters[name]) == pytest.approx(vars(each))


@pytest.mark.parametrize("directed", [False, True])
def test_the_increment_laws_are_equations_11_19_and_11_20(directed):
    history = Levy(0.12, directed=directed).simulate(4, until=60, seed=1)
    matrices = [wave.adjacency().toarray() for wave in history.waves()]
    increments = [before ^ after for before, after in pairwise(matrices)]
    seen, law = Counter(z.tobytes() for z in increments), Levy.fit(history).law
    for z in increments[:25]:
        relabelled = {z[np.ix_(order, order)].tobytes() for order in permutations(range(4))}
        graph = Graph(history.vertices, *np.nonzero(z if directed else np.triu(z)), directed=directed)
        assert law.empirical(graph) == seen[z.tobytes()] / 60
        assert law.exchangeable(graph) == pytest.approx(np.mean([seen[x] / 60 for x in relabelled]))


@pytest.mark.parametrize(
    ("law", "options"),
    [
        (Rewiring, {"blocks": "block"}),
        (Rewiring, {"continuous": True}),
        (Levy, {"blocks": "block"}),
        (Levy, {"increment": "exchangeable"}),
        (Levy, {"increment": "erdos-renyi"}),
    ],
)
def test_a_fitted_law_runs_on_from_the_last_wave(law, options):
    history = Rewiring(FORM, 0.3, labels=["x", "y"]).simulate(20, until=4, seed=1)
    future = law.fit(history, **options).model.simulate(20, initial=history, until=2, seed=1)
    assert future.snapshot(0) == history.snapshot(4) != future.snapshot(2)


def test_the_empirical_process_repeats_only_what_was_seen():
    history = Levy(0.2).simulate(10, until=3, seed=1)
    future = Levy.fit(history, increment="empirical").model.simulate(10, until=30, seed=1)
    seen, drawn = ({keys.tobytes() for keys in Transitions.of(h).increments()} for h in (history, future))
    assert seen == drawn


def test_a_model_for_the_increments_recovers_its_parameter():
    history = Levy(increment=ErdosRenyi(p=0.07)).simulate(60, until=12, seed=1)
    found = Levy.estimate(history, increment="erdos-renyi").parameters["p"]
    assert abs(found.estimate - 0.07) < 4 * found.se


def test_changes_are_the_same_in_chunks_and_with_the_pairs_renumbered(monkeypatch):
    history = Rewiring(0.1, 0.3, directed=True).simulate(20, initial="stationary", seed=1)
    plain, fit = Transitions.of(history), Rewiring.fit(history)
    monkeypatch.setattr("netstore.stats.transitions._CODE_BITS", 0)
    monkeypatch.setattr("netstore.stats.transitions._CHUNK", 7)
    renumbered = Transitions.of(history)
    for column in ("first", "step", "keys", "formed"):
        assert np.array_equal(getattr(plain, column), getattr(renumbered, column))
    assert Rewiring.fit(history).to_dict() == fit.to_dict()


def test_a_fit_by_block_says_how_ties_differ_within_and_between():
    fit = Rewiring.fit(Rewiring(FORM, 0.5).simulate(40, until=20, seed=1), blocks="block")
    form, dissolve = fit.model.form[0, 1], fit.model.dissolve[0, 1]
    lasts, density = format_number(1 / dissolve), format_number(form / (form + dissolve))
    assert f"Between blocks a tie lasts {lasts} steps on average, and the density tends to {density}." in str(
        fit
    )


def test_many_steps_and_many_blocks_are_fitted_together():
    law = Rewiring(np.full((40, 40), 1e-4), 0.5)
    history = law.simulate(80, until=20_000, seed=1)
    fit, pooled = Rewiring.fit(history, blocks="block"), Rewiring.fit(history)
    assert fit.changes == pooled.changes
    assert law.log_prob(history) == pytest.approx(Rewiring(1e-4, 0.5).log_prob(history))


@given(strategies.histories())
def test_pooled_counts_are_the_sums_of_each_steps(history):
    flows = Flows(Transitions.of(history), Cells(np.arange(history.size) % 2, (0, 1), history.directed))
    each, pooled = flows.by_step(), flows.tally(rates=False)
    for count in ("absent", "present", "formed", "dissolved"):
        assert np.array_equal(getattr(each, count).sum(axis=0), getattr(pooled, count).sum(axis=0))
