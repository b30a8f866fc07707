import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy import optimize, special

from netstore import InputError
from netstore.numerics.univariate import find_maximum, find_root
from netstore.stats.power_law import fit_power_law
from tests.laws import assert_rate


def slow_fit(degrees, start):
    tail = np.array([degree for degree in degrees if degree >= start])
    exponent = optimize.minimize_scalar(
        lambda s: s * np.log(tail).mean() + np.log(special.zeta(s, start)),
        bounds=(1.001, 100),
        options={"xatol": 1e-8},
    ).x
    support = np.arange(start, tail.max() + 2)
    model = special.zeta(exponent, support) / special.zeta(exponent, start)
    return exponent, np.abs(model - (tail[:, None] >= support).mean(axis=0)).max()


def test_the_exact_fit_is_not_the_continuous_approximation():
    assert fit_power_law([1, 1, 1, 2], 1).exponent == pytest.approx(2.952, abs=5e-4)


@given(st.integers(0, 10**6), st.floats(1.9, 3))
def test_the_chosen_tail_is_the_best_of_a_slow_search(seed, exponent):
    rng = np.random.default_rng(seed)
    degrees = np.minimum(rng.zipf(exponent, 300), 500) + rng.poisson(1, 300)
    starts = [start for start in np.unique(degrees)[:-1] if (degrees >= start).sum() >= 10]
    best = min((slow_fit(degrees, start) for start in starts), key=lambda fit: fit[1])
    law = fit_power_law(degrees)
    assert (law.exponent, law.distance) == pytest.approx(best, abs=1e-4)


def test_standard_errors_cover():
    rng = np.random.default_rng(1)
    laws = [fit_power_law(rng.zipf(2.3, 2000), 2) for _ in range(400)]
    assert_rate([abs(law.exponent - 2.3) <= 1.96 * law.se for law in laws], 0.95)


@pytest.mark.parametrize(
    ("degrees", "start"), [([3, 3, 3], None), ([], None), ([1, 2], 2), ([1, 2], 0), ([-1, 2], 1)]
)
def test_a_tail_with_no_spread_is_refused(degrees, start):
    with pytest.raises(InputError):
        fit_power_law(degrees, start)


@given(st.floats(-9, 9), st.floats(1, 4))
def test_the_searches_find_a_known_peak_and_crossing(top, power):
    assert find_maximum(lambda x: -(abs(x - top) ** power), -10, 10)[0] == pytest.approx(top, abs=1e-5)
    assert find_root(lambda x: 1 - abs(x - top) ** power, top, -20, 0.01) == pytest.approx(top - 1, abs=1e-4)
    assert find_root(lambda x: 1.0, top, 20, 0.01) is None
