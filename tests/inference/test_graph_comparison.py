"""Held-out losses have their known values, and rank the law that made the data first."""

import numpy as np
import pytest

from netstore.core.errors import FitError, InputError
from netstore.inference.graph_comparison import compare_graphs, fit_best
from netstore.inference.selection.graph_splits import HIDDEN
from netstore.inference.selection.ranking import Comparison
from netstore.models import SBM, ErdosRenyi, Levy, Rewiring
from netstore.networks import History

BLOCKS = np.array([[0.3, 0.02], [0.02, 0.3]])


def entropy(p):
    return -p * np.log2(p) - (1 - p) * np.log2(1 - p)


@pytest.mark.parametrize(("size", "p"), [(150, 0.5), (1500, 0.01)], ids=["every pair", "sampled pairs"])
def test_the_true_law_loses_the_entropy_of_a_hidden_tie(size, p):
    (score,) = compare_graphs(ErdosRenyi(p=p).simulate(size, seed=1), ["erdos-renyi"], seed=1).models
    assert abs(score.log_loss - entropy(HIDDEN * p / (1 - (1 - HIDDEN) * p))) < 4 * score.se


def test_blocks_win_where_there_are_blocks():
    models = {"erdos-renyi": {}, "known blocks": {"model": "sbm", "blocks": "block"}}
    best, other = compare_graphs(SBM(BLOCKS).simulate(120, seed=1), models, seed=1).models
    assert best.name == "known blocks" and other.clearly_behind


@pytest.mark.parametrize(
    ("continuous", "run", "gap"),
    [
        (False, {"until": 4}, None),
        (False, {"until": 1}, None),
        (False, {"until": 600}, None),
        (True, {"times": [*range(13), 20, 22, 24]}, 2),
        (True, {"until": 20}, 2),
        (True, {"times": [0, 1, 4]}, 3),
    ],
)
def test_a_history_is_scored_on_its_last_transitions(continuous, run, gap):
    history = Rewiring(0.05, 0.45, continuous=continuous).simulate(120, initial="stationary", seed=1, **run)
    best, other = compare_graphs(history, ["levy", "rewiring"], seed=1).models
    forgotten = 0.5 if gap is None else 1 - np.exp(-0.5 * gap)
    assert best.name == "rewiring" and other.clearly_behind
    assert abs(best.log_loss - 0.9 * entropy(0.1 * forgotten) - 0.1 * entropy(0.9 * forgotten)) < 4 * best.se


def test_a_quiet_last_step_does_not_decide_the_comparison():
    waves = Rewiring(0.01, 0.5).simulate(60, initial="stationary", until=49, seed=1).waves()
    comparison = compare_graphs(History.from_graphs([*waves, waves[-1]]), ["levy", "rewiring"], seed=1)
    assert comparison.models[0].name == "rewiring" and comparison.models[1].clearly_behind
    assert comparison.method == "each of the last 10 transitions" and comparison.held_out == 10 * 1770


def test_the_default_models_are_those_for_this_kind_of_value():
    comparison = compare_graphs(Levy(0.1).simulate(20, until=3, seed=1), seed=1).to_dict()
    assert {score["name"] for score in comparison["models"]} == {"rewiring", "levy", "tergm"}


def test_a_model_that_fails_or_does_not_apply_is_listed_with_its_reason():
    graph = ErdosRenyi(p=0.2).simulate(30, seed=1)
    models = {"erdos-renyi": {}, "rewiring": {}, "sbm": {"blocks": "colour"}}
    notes = " ".join(compare_graphs(graph, models, seed=1).notes)
    assert "Left out rewiring" in notes and "no 'colour'" in notes
    with pytest.raises(FitError, match="No model could be scored"):
        compare_graphs(graph, ["levy"])
    with pytest.raises(InputError, match="needs ties"):
        compare_graphs(ErdosRenyi(p=0.0).simulate(5, seed=1))


def test_the_default_comparison_of_a_graph_repeats_no_law_and_leaves_none_out():
    comparison = compare_graphs(SBM(BLOCKS).simulate(20, seed=1), seed=1)
    names = {score.name for score in comparison.models}
    assert {"erdos-renyi", "graphon", "ergm"} <= names and not comparison.notes
    assert not names & {"dyad-independence", "sparse-graphon"}


@pytest.mark.parametrize(("size", "p", "why"), [(8, 1.0, "fails"), (200, 0.2, "is slow")])
def test_the_best_model_gives_way_if_its_full_fit_fails_or_is_slow(size, p, why):
    ranked = Comparison.of({"ergm": np.zeros(2), "erdos-renyi": np.ones(2)}, unit="pair", method="")
    fit = fit_best(ranked, ErdosRenyi(p=p).simulate(size, seed=1), seed=1)
    assert fit.name == "erdos-renyi" and f"ergm ranks higher, but its full fit {why}" in fit.notes[0]
