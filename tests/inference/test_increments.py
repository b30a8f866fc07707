"""The tests on a history hold their level, have power, and say which hypothesis fails."""

from itertools import pairwise

import numpy as np
import pytest

from netstore.inference.hypotheses.increments import exchangeability_test, levy_test
from netstore.inference.hypotheses.registry import test as run_test
from netstore.models import ErdosRenyi, Levy, MarkovGraphon, Rewiring
from tests.laws import assert_rate

HUBS = np.array([[0.3, 0.05], [0.05, 0.01]])
BURSTS = Levy(increment=[ErdosRenyi(p=0.01), ErdosRenyi(p=0.2)])


def results(test, law, runs=60, **options):
    start = ErdosRenyi(p=0.15, directed=law.directed)
    histories = (law.simulate(16, until=6, initial=start, seed=seed) for seed in range(runs))
    return [test(history, replicates=39, seed=seed, **options) for seed, history in enumerate(histories)]


@pytest.mark.parametrize(("law", "blocks"), [(BURSTS, None), (Levy(HUBS, directed=True), "block")])
def test_the_levy_test_holds_its_level(law, blocks):
    found = results(levy_test, law, blocks=blocks)
    assert_rate([result.statistics["p_value"][0] <= 0.25 for result in found], 0.25)


@pytest.mark.parametrize("steps", [3, 6])
def test_unequal_vertex_rates_do_not_reject_a_levy_process(steps):
    histories = [Levy(HUBS).simulate(40, until=steps, seed=seed) for seed in range(40)]
    found = [levy_test(history, replicates=39, seed=1) for history in histories]
    assert np.mean([result.statistics["p_value"][0] <= 0.05 for result in found]) > 0.5
    assert_rate([(result.p_value or 1) <= 0.05 for result in found], 0.05, side="greater")


def test_three_steps_of_rewiring_reject_a_levy_process():
    history = Rewiring(0.05, 0.3).simulate(40, until=3, initial="stationary", seed=1)
    assert levy_test(history, replicates=99, seed=1).p_value == 0.01


@pytest.mark.parametrize(
    ("law", "blocks"),
    [(BURSTS, None), (MarkovGraphon.example(), None), (Rewiring(HUBS, 0.3, directed=True), "block")],
)
def test_the_exchangeability_test_holds_its_level(law, blocks):
    found = results(exchangeability_test, law, blocks=blocks)
    assert_rate([result.p_value <= 0.1 for result in found], 0.1, side="greater")


def test_a_rewiring_chain_is_exchangeable_but_not_levy():
    history = Rewiring(0.02, 0.4).simulate(50, until=12, initial="stationary", seed=1)
    levy, exchangeable = (
        run_test(name, history, seed=1, replicates=199) for name in ("levy", "exchangeability")
    )
    assert levy.p_value == 0.01 and "A Levy process is rejected" in levy.conclusion
    assert exchangeable.p_value > 0.05 and "'Levy and exchangeable' jointly" in exchangeable.conclusion


@pytest.mark.parametrize("flip", [HUBS, np.array([[0.2, 0.01], [0.01, 0.2]])], ids=["hubs", "communities"])
def test_fixed_blocks_are_not_exchangeable(flip):
    history = Levy(flip).simulate(40, until=12, seed=1)
    assert exchangeability_test(history, seed=1, replicates=99).p_value == 0.01


def test_the_statistics_equal_a_recount_from_the_waves():
    history = Rewiring(0.15, 0.4, directed=True).simulate(9, until=7, initial="stationary", seed=1)
    waves = [wave.adjacency().toarray() for wave in history.waves()]
    excess = variance = expected_repeats = 0
    earlier, residuals = np.zeros((9, 9)), []
    for before, after in pairwise(waves):
        flips, density, formed = (before ^ after).sum(), before.sum() / 72, after > before
        excess += (before > after).sum() - flips * density
        variance += flips * density * (1 - density) * (72 - flips) / 71
        absent = 1 - before - np.eye(9)
        residual = formed - absent * formed.sum() / absent.sum()
        residuals.append(np.append(residual.sum(axis=0), residual.sum(axis=1)))
        expected_repeats += (earlier * absent).sum() * formed.sum() / absent.sum()
        earlier += formed
    assert levy_test(history, seed=1).statistics["observed"][0] == pytest.approx(excess / np.sqrt(variance))
    table = exchangeability_test(history, seed=1).statistics
    assert table["observed"][2] == pytest.approx(np.triu(np.inner(residuals, residuals), 1).sum())
    assert table["observed"][3] == (earlier * (earlier - 1)).sum() / 2
    assert table["expected"][3] == pytest.approx(expected_repeats)


def test_an_unbroken_record_is_read_in_steps():
    history = Rewiring(0.02, 0.5, continuous=True).simulate(30, seed=1)
    result = levy_test(history, seed=1, replicates=99)
    assert result.p_value == 0.02 and "100 equal steps" in result.conclusion


def test_too_little_change_is_an_answer():
    assert levy_test(Levy(0.0).simulate(5, seed=1)).p_value is None
    assert levy_test(Levy().simulate(0, until=0, seed=1)).p_value is None
    assert exchangeability_test(Levy(0.3).simulate(9, until=1, seed=1)).p_value is None
