"""Fits respect the scheme."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

import netstore
from netstore import InputError, fit, sample
from netstore.inference.fitting.indirect import match
from netstore.models import ErdosRenyi, Hollywood
from tests.laws import assert_mean, assert_rate

CALLS = Hollywood(0.6, 20).simulate(5000, seed=1)
TRIOS = Hollywood(0.2, 20, {3: 1.0}).simulate(500, seed=1)


def test_matching_is_unbiased_and_covers_where_the_answer_is_known():
    def simulate(point, seed):
        noise = np.random.default_rng(seed).normal(0, 0.05, 3)
        return np.array([np.exp(point[0]), point[0] + point[1], point[1] ** 3 + point[1]]) + noise

    truth, wide = np.array([0.7, -0.4]), np.full(2, 5.0)
    found = [
        match(
            simulate,
            simulate(truth, 1000 + seed),
            SimpleNamespace(start=np.zeros(2), radius=np.ones(2), bounds=(-wide, wide)),
            replicates=80,
            seed=seed,
        )
        for seed in range(60)
    ]
    assert_mean([each.point[0] for each in found], truth[0])
    assert_rate([abs(each.point[0] - truth[0]) < 1.96 * each.covariance[0, 0] ** 0.5 for each in found], 0.95)


@pytest.mark.parametrize(
    ("law", "scheme", "size"),
    [
        (Hollywood(0.6, 20), "snowball", 30),
        (Hollywood(0.5, 20, {2: 0.6, 4: 0.4}), "vertices", 400),
        (Hollywood(-0.5, 150), "degree-biased", 40),
    ],
)
def test_a_biased_sample_is_corrected(law, scheme, size):
    drawn = sample(scheme, law.simulate(4000, seed=2), size, seed=3)
    found = fit("hollywood", drawn, seed=1, replicates=80)
    alpha = found.parameters["alpha"]
    assert found.method == "indirect inference" and found.log_likelihood is None
    assert abs(alpha.estimate - law.alpha) < 4 * alpha.se
    assert (
        found.adequate
        and found.naive["alpha"].estimate == Hollywood.estimate(drawn).parameters["alpha"].estimate
    )
    if scheme == "snowball":
        assert abs(alpha.estimate - law.alpha) < abs(found.naive["alpha"].estimate - law.alpha) / 4


def test_a_coherent_scheme_is_fitted_directly():
    for drawn in (
        sample("edges", CALLS, 500),
        sample("selection", CALLS, 500),
        sample("snowball", CALLS, len(CALLS.vertices)),
    ):
        assert fit("hollywood", drawn).parameters == Hollywood.fit(drawn, ignore_scheme=True).parameters
    graph = ErdosRenyi(p=0.2).simulate(40, seed=1)
    assert fit(ErdosRenyi, sample("vertices", graph, 20)).size == 20


def test_a_biased_step_is_remembered_through_later_ones():
    drawn = sample("edges", sample("snowball", sample("edges", CALLS, 3000, seed=1), 30, seed=1), 300, seed=1)
    with pytest.raises(InputError, match="sampled by snowball"):
        Hollywood.fit(drawn)
    assert fit("hollywood", drawn, seed=1, replicates=40).scheme == "snowball then edges"


@pytest.mark.parametrize(
    ("model", "drawn", "words"),
    [
        ("erdos-renyi", lambda: sample("edges", netstore.threshold(CALLS), 50), "unit is the interaction"),
        ("erdos-renyi", lambda: netstore.threshold(sample("snowball", CALLS, 5)), "sampled by snowball"),
        ("hollywood", lambda: sample("snowball", CALLS, names=["7"]), "were named"),
        ("erdos-renyi", lambda: netstore.threshold(sample("vertices", TRIOS, 40)), "sampled by vertices"),
        ("hollywood", lambda: sample("snowball", replace(CALLS, count=[10**6] * 5000), 5), "past the limit"),
        ("hollywood", lambda: sample("traceroute", CALLS, 5), "its paths"),
    ],
)
def test_what_cannot_be_corrected_is_refused_by_name(model, drawn, words):
    network = drawn()
    with pytest.raises(InputError, match=f"{words}.*ignore_scheme=True"):
        fit(model, network)
    assert fit(model, network, ignore_scheme=True).parameters


def test_a_search_that_strays_among_populations_too_small_to_sample_turns_back():
    few = netstore.sample("vertices", Hollywood(0.6, 20).simulate(10_000, seed=0), 80, seed=0)
    assert netstore.fit("hollywood", few, seed=0).parameters["alpha"].covers(0.6)
