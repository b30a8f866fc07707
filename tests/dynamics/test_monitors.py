"""Monitors against direct fits, and the alarms' error rates."""

import math
from itertools import pairwise

import numpy as np
import pytest

from dynamics import Density, HollywoodAlarm, HollywoodEstimates, Session, TieAlarm, TieRates
from dynamics.monitors import hollywood_ratio as grid
from dynamics.monitors.refitting import refit
from dynamics.sinks.memory import Discard
from netstore import InputError
from netstore.models import Hollywood, Rewiring
from netstore.models.relational.hollywood_likelihood import Likelihood
from netstore.stats.degrees import DegreeCounts
from tests.laws import assert_mean, assert_rate

CALLS = Hollywood(alpha=0.4, theta=50, sizes={2: 0.8, 3: 0.2})


def watched(seed, model=CALLS, change=None, past=None, until=1000, rate=100, **options):
    session = Session(seed=seed)
    calls = session.arrivals("calls", model, rate, past=past)
    alarm = session.monitor(HollywoodAlarm(calls, **options))
    if change:
        session.change(until / 2, "calls", **change)
    alarm.fired.callbacks.append(lambda _: session.stop())
    session.run(until, Discard())
    return alarm


def watched_ties(seed, continuous, change=None, **options):
    session = Session(seed=seed)
    model = Rewiring(form=0.02, dissolve=0.3, continuous=continuous)
    alarm = session.monitor(TieAlarm(session.evolve("ties", model, vertices=40), every=4, **options))
    if change:
        session.change(60, "ties", **change)
    session.run(120, Discard())
    return alarm


def test_running_estimates_are_the_fit_to_what_has_come():
    session = Session(seed=1)
    monitor = session.monitor(HollywoodEstimates(session.arrivals("calls", CALLS, 100), every=10))
    session.run(25)
    log, readings = session.network("calls"), monitor.to_frame()
    assert readings["time"].to_list() == [10, 20, 25]
    for row in readings.iter_rows(named=True):
        fit = Hollywood.fit(log.take(np.arange(row["events"])))
        assert (row["alpha"], row["theta"]) == pytest.approx((fit.model.alpha, fit.model.theta), rel=1e-4)


@pytest.mark.parametrize(
    ("alpha", "theta"), [(0.4, 50), (0.95, -0.9), (0.01, 3), (0.0, 500), (-0.5, 40), (0.3, 1e6)]
)
@pytest.mark.parametrize("size", [1, 3, 50, 50_000])
def test_the_quick_likelihoods_and_refits_are_the_plain_ones(alpha, theta, size):
    counts = DegreeCounts.of(Hollywood(alpha=alpha, theta=theta).simulate(size, seed=1).degrees)
    likelihood = Likelihood(counts)
    assert grid.grid_log_likelihoods(counts) == pytest.approx(likelihood(grid.ALPHA, grid.THETA), abs=1e-6)
    highest = likelihood.maximum().log_likelihood
    for earlier in (0.5, 1.0), (min(max(alpha, 0.02), 0.9), abs(theta)):
        assert refit(likelihood, *earlier).log_likelihood == pytest.approx(highest, abs=1e-4)


def test_density_follows_its_closed_form():
    densities = []
    for seed in range(60):
        session = Session(seed=seed)
        ties = session.evolve("ties", Rewiring(form=0.3, dissolve=0.7, continuous=True), vertices=30)
        density = session.monitor(Density(ties, every=1))
        session.run(1, Discard())
        densities.append(density.latest["density"])
    assert_mean(densities, 0.3 * (1 - math.exp(-1)))


def test_tie_rates_are_the_counts_over_the_exposures():
    session = Session(seed=1)
    rates = session.monitor(TieRates(session.evolve("ties", Rewiring(form=0.1, dissolve=0.4), vertices=12)))
    session.run(30, batch_size=11)
    waves = [set(wave.keys) for wave in session.network("ties").waves()]
    steps = list(pairwise(waves))
    form = sum(len(b - a) for a, b in steps) / sum(66 - len(a) for a, _ in steps)
    dissolve = sum(len(a - b) for a, b in steps) / sum(len(a) for a, _ in steps)
    assert rates.latest == pytest.approx({"form": form, "dissolve": dissolve})


@pytest.mark.parametrize("model", [CALLS, Hollywood(alpha=-0.5, theta=40), Hollywood(alpha=0.93, theta=-0.5)])
def test_the_alarm_holds_its_rate_with_no_change(model):
    # A threshold of 2 promises one half, which few runs can test.
    alarms = [watched(seed, model, until=30, every=2, threshold=2) for seed in range(20)]
    assert_rate([alarm.time is not None for alarm in alarms], 0.5, side="greater")


def test_the_evidence_against_a_known_law_is_a_martingale():
    past = CALLS.simulate(20_000, seed=1)
    alarms = [watched(seed, past=past, until=1, every=1, threshold=1e9) for seed in range(60)]
    # One look has the prior 1/101. Some of the grid is impossible for this past, and loses its weight.
    evidence = [101 * math.exp(alarm.latest["log_evidence"]) for alarm in alarms]
    assert 0.2 < np.mean(evidence) < 1 + 4 * np.std(evidence) / math.sqrt(len(evidence))


@pytest.mark.parametrize("change", [{"alpha": 0.6}, {"theta": 1500}])
def test_the_alarm_fires_after_a_change_and_dates_it(change):
    for seed in range(3):
        alarm = watched(seed, change=change)
        assert 500 < alarm.time < 800
        assert abs(alarm.latest["change_time"] - 500) < 120


def test_the_alarm_ignores_the_rate_and_the_sizes():
    assert watched(1, change={"rate": 400, "sizes": {5: 1.0}}, until=100).time is None


def test_the_alarm_sees_a_finite_population_open_up():
    closed = Hollywood(alpha=-1, theta=50)
    assert 10 < watched(1, closed, {"alpha": 0.5, "theta": 100}, until=20).time <= 20
    assert 10 < watched(1, closed, {"alpha": 0.5}, closed.simulate(1000, seed=1), until=20).time <= 20


@pytest.mark.parametrize("continuous", [False, True])
def test_the_tie_alarm_holds_its_rate_and_fires_after_a_change(continuous):
    quiet = [watched_ties(seed, continuous, threshold=2).time for seed in range(30)]
    assert_rate([time is not None for time in quiet], 0.5, side="greater")
    for seed in range(3):
        alarm = watched_ties(seed, continuous, {"dissolve": 0.6})
        assert 60 < alarm.time < 100
        assert abs(alarm.latest["change_time"] - 60) <= 8


def test_a_monitor_refuses_the_wrong_kind_of_process():
    with pytest.raises(InputError, match="Density cannot read 'calls'"):
        Density(Session().arrivals("calls", CALLS, 1))
