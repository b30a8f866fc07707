from dataclasses import replace

import numpy as np
import pytest

import netstore
from netstore import InputError, Interactions
from netstore.inference.hypotheses import exchangeability
from netstore.inference.hypotheses.exchangeability import order_test
from netstore.models import Hollywood
from tests.laws import assert_frequencies, assert_rate

MODEL = Hollywood(0.5, 10, {2: 0.6, 3: 0.4})


def test_the_statistics_equal_a_slow_count():
    network = MODEL.simulate(50, seed=1)
    last, area, gaps = {}, 0, []
    for place, members in enumerate(network.to_frame()["members"]):
        for member in members:
            if member in last:
                gaps.append(np.log1p(place - last[member]))
            last[member] = place
        area += len(last)
    assert order_test(network, seed=1).statistics["observed"].to_list() == pytest.approx(
        [area / 50 / len(last), np.mean(gaps)]
    )


def test_p_values_are_uniform_under_the_null():
    found = [
        order_test(MODEL.simulate(200, seed=seed), replicates=19, seed=seed + 1).p_value
        for seed in range(500)
    ]
    assert_frequencies([round(20 * p) for p in found], dict.fromkeys(range(1, 21), 1 / 20))


def test_rows_sorted_by_name_within_a_time_do_not_look_like_bursts():
    def p_value(seed):
        network = MODEL.simulate(300, seed=seed)
        day = np.arange(300) // 100
        return order_test(
            network.take(np.lexsort((network.source, day)), time=day), replicates=39, seed=seed
        ).p_value

    assert_rate([p_value(seed) <= 0.05 for seed in range(150)], 0.05)


def test_drift_is_found_even_in_part_of_a_long_log(monkeypatch):
    monkeypatch.setattr(exchangeability, "MAX_APPEARANCES", 2000)
    rng = np.random.default_rng(1)
    rows = (np.arange(10_000)[:, None] // 50 + rng.integers(0, 60, (10_000, 2))).tolist()
    result = order_test(Interactions.from_lists(rows, ordered=True), seed=1)
    assert result.p_value == 0.001 and "arrive later" in result.conclusion and "1,020 rows" in result.method


@pytest.mark.parametrize(
    ("changes", "why"), [({"ordered": False}, "ordered=True"), ({"time": [1] * 30}, "same time")]
)
def test_it_says_when_it_does_not_apply(changes, why):
    result = netstore.test("exchangeability", replace(MODEL.simulate(30, seed=1), **changes))
    assert result.p_value is None and why in result.conclusion


def test_an_unknown_hypothesis_or_option_is_named():
    network = MODEL.simulate(30, seed=1)
    with pytest.raises(InputError, match="Did you mean 'exchangeability'"):
        netstore.test("exchangable", network)
    with pytest.raises(InputError, match="It takes: replicates"):
        netstore.test("exchangeability", network, perms=5)
