"""The tests of vertex exchangeability and of sparsity."""

from dataclasses import replace

import numpy as np
import pytest

from netstore.inference.hypotheses.vertices import exchangeability_test, sparsity_test
from netstore.models import SBM, CaronFox, ErdosRenyi, Graphon, PreferentialAttachment
from tests.laws import assert_rate


@pytest.mark.parametrize("model", [Graphon("u * v"), SBM([[0.1, 0.5], [0.0, 0.3]], directed=True)], ids=repr)
def test_p_values_are_uniform_under_exchangeability(model):
    found = [
        exchangeability_test(model.simulate(25, seed=seed), replicates=19, seed=seed) for seed in range(100)
    ]
    for level in (0.05, 0.5):
        assert_rate([test.p_value <= level for test in found], level)


def test_growth_is_not_exchangeable_and_a_shuffle_of_it_is():
    graph = PreferentialAttachment(2).simulate(200, seed=1)
    assert exchangeability_test(graph, replicates=199, seed=1).p_value == 1 / 200
    shuffled = graph.induced(np.random.default_rng(1).permutation(200))
    assert exchangeability_test(shuffled).p_value is None
    assert exchangeability_test(replace(shuffled, ordered=True), replicates=199, seed=1).p_value > 0.01


def test_an_attribute_can_give_the_order():
    graph = Graphon("u * v").simulate(60, seed=1)
    assert exchangeability_test(graph, order="position", replicates=99, seed=1).p_value == 0.01


def test_sparsity_is_told_from_density():
    assert sparsity_test(CaronFox(0.5).simulate(30, seed=1), draws=199, seed=1).p_value == 1 / 200
    assert sparsity_test(CaronFox(-0.6, 3.0).simulate(150, seed=1), draws=199, seed=1).p_value == 1
    assert sparsity_test(ErdosRenyi(1.0).simulate(3)).p_value is None


def test_a_dense_graph_outside_the_family_gets_no_verdict():
    core = SBM([[0.25, 0.01], [0.01, 0.0004]], shares=[0.04, 0.96])
    found = [sparsity_test(core.simulate(500, seed=seed), draws=100, seed=1) for seed in range(20)]
    assert_rate([result.p_value is not None for result in found], 0.1, side="greater")
    assert all("is sparse" not in str(result) for result in found if result.p_value is None)
