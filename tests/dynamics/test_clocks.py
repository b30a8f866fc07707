"""Clocks against their closed forms."""

import math

import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy import stats

from dynamics.processes.ticker import Ticker
from netstore import InputError
from netstore.models.clocks import Bursts, Cycle, Poisson, Profile, Varying, build_clock
from tests.laws import FALSE_ALARM, assert_mean

CLOCKS = [
    Poisson(20),
    Cycle(20, period=7, amplitude=0.9, peak=2),
    Profile(20, weights=[0, 1, 3], period=6),
    Varying(40, function=lambda t: np.exp(-t / 500)),
    Bursts(20, branching=0.7, decay=0.5),
]


def ticks(ticker, until, limit=10**9):
    found, reached = [], -1.0
    while reached < until:
        times, reached = ticker.take(until, limit)
        found.append(times)
    return np.concatenate(found)


def started(clock, seed=1):
    return Ticker(clock, np.random.default_rng(seed))


def assert_unit_poisson(rescaled):
    assert stats.kstest(np.diff(rescaled), "expon").pvalue > FALSE_ALARM


@pytest.mark.parametrize(
    ("clock", "integral"),
    [
        (CLOCKS[0], lambda t: 20 * t),
        (CLOCKS[1], lambda t: 20 * (t + 0.9 * 7 / (2 * math.pi) * np.sin(2 * math.pi * (t - 2) / 7))),
        (CLOCKS[2], lambda t: 120 * (t // 6) + np.interp(t % 6, [0, 2, 4, 6], [0, 0, 30, 120])),
        (CLOCKS[3], lambda t: -40 * 500 * np.exp(-t / 500)),
    ],
)
def test_times_rescaled_by_the_integrated_rate_are_a_unit_poisson_process(clock, integral):
    assert_unit_poisson(integral(ticks(started(clock), 1000)))


def hawkes_integral(times, background, branching, decay):
    """The integrated rate at each tick, summed over every earlier tick."""
    ago = np.maximum(times[:, None] - times[None, :], 0)
    return background * times + branching * (1 - np.exp(-ago / decay)).sum(axis=1)


def test_bursts_rescale_to_a_unit_poisson_process_even_when_restarted_often():
    ticker, found = started(CLOCKS[4]), []
    for time in np.arange(0.25, 150, 0.25):
        found.append(ticks(ticker, time))
        ticker.change(ticker.clock, time)
    assert_unit_poisson(hawkes_integral(np.concatenate(found), 6, 0.7, 0.5))
    assert_unit_poisson(hawkes_integral(ticks(started(CLOCKS[4]), 150), 6, 0.7, 0.5))


def test_bursts_have_the_stated_mean_rate_and_overdispersion():
    counts = np.bincount((ticks(started(CLOCKS[4]), 40_000) // 100).astype(int))[1:]
    assert_mean(counts, 2000)
    # Over a long window the variance is the mean over (1 - branching) squared, less a term for the ends.
    assert_mean((counts - 2000.0) ** 2, 2000 * (1 / 0.09 - (1 / 0.09 - 1) * 0.5 / 0.3 / 100))


@pytest.mark.parametrize("clock", CLOCKS, ids=lambda clock: clock.name)
@given(stops=st.lists(st.floats(0, 30)), limit=st.integers(5, 300))
def test_times_do_not_depend_on_how_they_are_asked_for(clock, stops, limit):
    def run(stops, limit):
        ticker, found = started(clock), []
        for stop in sorted({*stops, 10.0, 30.0}):
            found.append(ticks(ticker, stop, limit))
            if stop == 10:
                ticker.change(clock.changed(rate=5), 10.0)
        return np.concatenate(found)

    assert np.array_equal(run(stops, limit), run([], 10**9))


@pytest.mark.parametrize("clock", CLOCKS, ids=lambda clock: clock.name)
def test_a_clock_at_rate_zero_is_silent_until_it_is_changed(clock):
    ticker = started(clock.changed(rate=0))
    assert not len(ticks(ticker, 100))
    ticker.change(clock, 100)
    assert ticks(ticker, 110).min() > 100


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"rate": -1}, "rate is -1"),
        ({"kind": "burst", "rate": 1}, "Did you mean 'bursts'"),
        ({"kind": "bursts", "rate": 1, "branching": 1}, "branching is 1"),
        ({"kind": "profile", "rate": 1, "weights": [0, 0]}, "some of them positive"),
        ({"kind": "cycle", "rate": 1, "phase": 2}, "no parameter 'phase'"),
    ],
)
def test_a_bad_clock_is_refused(values, message):
    with pytest.raises(InputError, match=message):
        build_clock(values)


def test_durations_are_seconds():
    assert build_clock({"kind": "cycle", "rate": 1, "period": "1d", "peak": "14h"}) == Cycle(1, peak=50_400)


def test_a_function_above_its_bound_is_refused():
    with pytest.raises(InputError, match="clock's function"):
        ticks(started(Varying(1, function=lambda t: t)), 10)
