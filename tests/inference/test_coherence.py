"""The verdicts of chapters 3, 5, 7, 9 and 11."""

import numpy as np
import pytest

from netstore import InputError, coherence
from netstore.inference.coherence.simulated import Pair, compare
from netstore.models import MODELS, context, model_class
from tests.laws import assert_rate

EXACT, SIMULATED, FAILS = "consistent", "not_rejected", "not_consistent"
TINY = {"size": 2, "from_size": 3}


@pytest.mark.parametrize(
    ("model", "scheme", "options", "verdict"),
    [
        ("erdos-renyi", "selection", {}, EXACT),
        ("erdos-renyi", "vertices", {"size": 3}, EXACT),
        ("p1", "selection", TINY, EXACT),
        ("graphon", "selection", {"size": 3}, EXACT),
        ("sbm", "selection", {"size": 3}, EXACT),
        ("hollywood", "edge-selection", TINY, EXACT),
        ("hollywood", "edges", TINY, EXACT),
        ("hollywood", "paths", TINY, EXACT),
        ("hollywood", "hyperedges", {**TINY, "parameters": {"sizes": {1: 0.5, 2: 0.5}}}, EXACT),
        ("propensity", "edge-selection", {"size": 30}, SIMULATED),
        ("propensity", "edges", {"size": 30}, SIMULATED),
        ("graphex", "p-sampling", {"p": 0.5}, SIMULATED),
        ("graphex", "t-selection", {}, SIMULATED),
        ("rewiring", "vertex-selection", TINY, EXACT),
        ("levy", "vertex-selection", TINY, EXACT),
        ("rewiring", "vertices-times", {"times": 3}, SIMULATED),
        ("erdos-renyi", "selection", {"parameters": {"theta": 1}}, FAILS),
        ("sparse-graphon", "selection", {}, FAILS),
        ("ergm", "selection", {}, FAILS),
        ("tergm", "selection", {}, FAILS),
        ("hollywood", "snowball", {}, FAILS),
        ("hollywood", "snowball", {"size": 1, "from_size": 3}, FAILS),
        ("hollywood", "edges", {"replace": True}, FAILS),
        ("preferential-attachment", "growth", {}, EXACT),
        ("random-walk", "growth", {"size": 15}, SIMULATED),
        ("hollywood", "growth", {"size": 30}, SIMULATED),
        ("erdos-renyi", "edges", {}, "units_differ"),
        ("erdos-renyi", "vertices-times", {}, "units_differ"),
        ("levy", "vertices-times", {"size": 5}, SIMULATED),
    ],
)
def test_verdict(model, scheme, options, verdict):
    found = coherence(model, scheme, replicates=60, seed=1, workers=1, **options)
    assert found.verdict == verdict, found
    assert (found.statistic is not None) == (verdict == FAILS)
    assert (found.p_value is not None) == (found.method == "monte_carlo")


def test_the_exact_distance_is_that_of_the_closed_form():
    found = coherence("erdos-renyi", "selection", parameters={"theta": 1}, size=2, from_size=4)
    assert found.distance == pytest.approx(1 / 2 - 1 / 4)


def test_dependence_that_tiny_graphs_cannot_hold_is_still_found():
    stars = {"terms": "edges + kstar(4)", "coefficients": [0, -0.5]}
    assert coherence("ergm", "selection", parameters=stars, size=3).verdict == EXACT
    assert coherence("ergm", "selection", parameters=stars, replicates=30, seed=1, workers=1).verdict == FAILS


@pytest.mark.parametrize("name", MODELS)
def test_the_contexts_that_a_model_declares_are_not_rejected(name):
    model = model_class(name).example()
    declared = model.contexts(model.parameters)
    schemes = {
        context.INTERACTIONS: "edges",
        context.FIRST_VERTICES: "selection",
        context.THINNING: "p-sampling",
    }
    fallback = "selection" if model.unit != "time" else "p-sampling"
    scheme = next((schemes[held] for held in schemes if held in declared), None)
    found = coherence(model, scheme or fallback, size=12, replicates=25, seed=2, workers=1)
    assert found.verdict in ((SIMULATED,) if scheme and model.can("fit") else (SIMULATED, FAILS)), found


def test_the_monte_carlo_test_has_its_size_and_sees_a_change_of_spread():
    rng = np.random.default_rng(1)

    def p_value(spread, count):
        pairs = [
            Pair({"a": rng.poisson(3), "b": rng.normal(0, spread)}, {"a": rng.poisson(3), "b": rng.normal()})
            for _ in range(count)
        ]
        return compare(pairs, 1).row(0, named=True)

    assert_rate([p_value(1, 20)["p_value"] < 0.25 for _ in range(100)], 0.25)
    found = p_value(3, 100)
    assert found["statistic"] == "b" and found["p_value"] < 0.001


def test_the_command_says_which_parameters_the_example_supplied(cli):
    found = cli("coherence", "hollywood", "edges", "--param", "alpha=0.2", "--size", 2, "--json")
    assert (found["verdict"], found["method"], found["p_value"]) == (EXACT, "exact", None)
    assert found["model"]["alpha"] == 0.2 and found["from_example"] == ["theta", "sizes"]


def test_mistakes_are_named():
    with pytest.raises(InputError, match="at most `from_size`"):
        coherence("erdos-renyi", "selection", size=9, from_size=5)
    with pytest.raises(InputError, match="no rule for growing"):
        coherence("erdos-renyi", "growth")


def test_draws_that_the_scheme_cannot_sample_are_left_out_and_counted():
    found = coherence("erdos-renyi", "random-walk", parameters={"p": 0.003}, replicates=40, seed=1, workers=1)
    assert found.verdict == FAILS and "could not sample" in found.notes[0]
    with pytest.raises(InputError, match="degree 0"):
        coherence("erdos-renyi", "random-walk", parameters={"p": 0}, replicates=19, workers=1)


def test_samples_that_are_the_whole_network_are_said_to_test_nothing():
    found = coherence("erdos-renyi", "snowball", parameters={"p": 0.99}, replicates=19, seed=1, workers=1)
    assert found.verdict == SIMULATED and "tests nothing" in found.notes[0]


@pytest.mark.parametrize(
    ("model", "terms", "verdict"),
    [
        ("ergm", "edges + mutual", EXACT),
        ("ergm", "edges + nodematch(group)", EXACT),
        ("ergm", "edges + gwesp(0.5)", FAILS),
        ("tergm", "edges", EXACT),
    ],
)
def test_terms_alone_get_an_answer(cli, model, terms, verdict):
    size = 3 if verdict == FAILS else 2
    found = cli("coherence", model, "selection", "--terms", terms, "--size", size, "--json")
    assert found["verdict"] == verdict and "coefficients" in found["from_example"]
