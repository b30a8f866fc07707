"""Sessions in memory."""

import io
import json
import time
import tracemalloc
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings, strategies as st

from dynamics import Bursts, Density, HollywoodEstimates, JsonLines, Memory, Session
from dynamics.processes.process import Context
from dynamics.sinks.memory import Discard
from netstore import History, InputError, Interactions
from netstore.models import MODELS, Hollywood, Rewiring, model_class
from netstore.models.graphs.process import DynamicModel
from tests import strategies
from tests.laws import assert_mean

CALLS = Hollywood(alpha=0.4, theta=5, sizes={2: 0.8, 3: 0.2})
STREAMING = [name for name in MODELS if any(map(model_class(name).can, ("arrivals", "evolve")))]


def mixed(seed=3, **options):
    session = Session(seed=seed, **options)
    session.arrivals("calls", CALLS, Bursts(20))
    session.evolve("ties", Rewiring(form=0.05, dissolve=0.5, continuous=True), "stationary", vertices=15)
    session.evolve("waves", Rewiring(form=0.05, dissolve=0.3), "stationary", vertices=10, step=0.5)
    session.change(4, "calls", alpha=0.7, rate=40)
    session.change(5, "ties", form=0.2)
    session.change(6, "waves", dissolve=0.6)
    return session


def networks(session):
    return [session.network(name) for name in session.processes]


def finished(session, until=10, **options):
    session.run(until, **options)
    return networks(session)


@settings(max_examples=10)
@given(stops=st.lists(st.floats(0, 10), max_size=4), batch_size=st.integers(20, 500))
def test_the_stream_does_not_depend_on_batches_stops_or_monitors(stops, batch_size):
    session = mixed()
    session.monitor(Density(session.processes["ties"], every=0.37))
    for stop in sorted(stops):
        session.run(stop, batch_size=batch_size)
    for cut, whole in zip(finished(session, batch_size=batch_size), finished(mixed()), strict=True):
        assert cut.to_frame().equals(whole.to_frame())
        assert cut.vertices == whole.vertices


def test_another_seed_gives_another_stream():
    assert all(a != b for a, b in zip(finished(mixed(1)), finished(mixed(2)), strict=True))


@pytest.mark.parametrize("name", STREAMING)
def test_every_law_that_streams_runs_in_a_session(name):
    def run(**options):
        session, model = Session(seed=5), model_class(name).example()
        if model.can("arrivals"):
            process = session.arrivals("net", model, 10)
        else:
            process = session.evolve("net", model, vertices=30 if isinstance(model, DynamicModel) else None)
        session.run(8, **options)
        return process, session.network("net")

    process, network = run()
    assert process.events > 0
    assert len(network.vertices) == process.vertex_count
    assert network == run(batch_size=3)[1]
    if isinstance(network, History):
        assert np.array_equal(network.snapshot(8).keys, process.graph().keys)
    else:
        assert np.array_equal(network.degrees, process.degrees)
        generator = Context("session", "net", 5, 0, None).rng(0)
        assert network.to_frame().drop("time").equals(process.model.draw(network.rows, generator).to_frame())


def test_a_simpy_process_sees_the_exact_state_when_it_wakes():
    session, seen = mixed(), []
    calls, ties, waves = session.processes.values()

    def observer():
        for gap in np.random.default_rng(0).choice([0, 0.25, 0.5, 0.013], 40):
            seen.append((session.env.now, calls.events, calls.degrees, ties.graph(), waves.graph()))
            yield session.env.timeout(gap)

    session.env.process(observer())
    log, continuous, chain = finished(session, 20)
    assert len(seen) == 40
    for now, events, degrees, graph, wave in seen:
        assert events == (log.time <= now).sum()
        assert np.array_equal(degrees, log.take(np.arange(events)).without_isolates().degrees)
        assert (graph, wave) == (continuous.snapshot(now), chain.snapshot(now))


def test_a_simpy_process_can_intervene_and_stop_an_endless_session():
    session = Session(seed=1)
    calls = session.arrivals("calls", CALLS, 100)

    def operator():
        yield session.env.timeout(5)
        calls.change(rate=0)
        yield session.env.timeout(5)
        assert session.network("calls").time.max() <= 5
        session.stop()

    session.env.process(operator())
    status = session.run()
    assert (status.status, status.time) == ("stopped", 10)
    assert session.network("calls").provenance.details["changes"] == [{"at": 5, "rate": 0}]


def test_simpy_can_run_the_environment_itself():
    session = mixed()
    session.env.run(until=10)
    assert networks(session) == finished(mixed())


def test_a_change_acts_on_the_steps_after_it():
    session = Session(seed=1)
    session.evolve("ties", Rewiring(form=1, dissolve=0), vertices=4)
    session.change(1, "ties", form=0, dissolve=1)
    assert [wave.rows for wave in finished(session, 3)[0].waves()] == [0, 6, 0, 0]


def test_degrees_carry_over_a_change():
    newcomers, expected = [], []
    for seed in range(150):
        session = Session(seed=seed)
        calls = session.arrivals("calls", Hollywood(alpha=0.2, theta=5), 100)
        session.change(1, "calls", alpha=0.7)
        session.run(1)
        before, count = calls.degrees, calls.vertex_count
        session.run(2)
        more = calls.degrees.sum() - before.sum()
        growth = np.prod(1 + 0.7 / (5 + before.sum() + np.arange(more)))
        newcomers.append(calls.vertex_count - count)
        expected.append((5 / 0.7 + count) * (growth - 1))
    assert_mean(np.subtract(newcomers, expected), 0)


def test_a_change_to_too_small_a_population_is_refused_and_what_came_before_is_kept():
    session = Session(seed=1)
    session.arrivals("calls", CALLS, 100)
    session.change(5, "calls", alpha=-1, theta=3)
    with pytest.raises(InputError, match="change to 'calls' at time 5 is refused"):
        session.run(10)
    assert session.status().status == "failed"
    assert 4.9 < session.network("calls").time.max() <= 5


@pytest.mark.parametrize("values", [{"alpha": 1.5}, {"alfa": 0.5}, {"rate": -1}, {"clock": {"decay": 2}}])
def test_a_change_that_could_never_apply_is_refused_at_once(values):
    session = Session()
    session.arrivals("calls", CALLS, 1)
    with pytest.raises(InputError, match="refused"):
        session.change(5, "calls", **values)


def test_a_name_in_place_of_a_law_or_a_sink_is_refused():
    with pytest.raises(InputError, match="give a model"):
        Session().arrivals("calls", "hollywood", 1)
    with pytest.raises(InputError, match="FileSink"):
        mixed().run(1, "calls.csv")


def test_every_sink_gets_the_same_events_in_time_order():
    text, memory = io.StringIO(), Memory()
    mixed().run(10, JsonLines(text), memory, batch_size=7)
    events = list(mixed().events(10))
    assert [json.loads(line) for line in text.getvalue().splitlines()] == events
    assert pl.Series([event["time"] for event in events]).is_sorted()
    calls = [event for event in events if event["network"] == "calls"]
    assert [event["number"] for event in calls] == list(range(len(calls)))
    assert [event["members"] for event in calls] == memory.network("calls").to_frame()["members"].to_list()
    live = set()
    for event in (event for event in events if event["network"] == "ties"):
        (live.add if event["formed"] else live.remove)((event["source"], event["target"]))
    assert live == set(memory.network("ties").snapshot(10).to_frame().rows())


def test_an_iterator_draws_no_further_than_it_is_read():
    session = Session(seed=1)
    calls = session.arrivals("calls", CALLS, 1e6)
    batches = session.batches(batch_size=100)
    assert [len(next(batches)) for _ in range(3)] == [100] * 3
    batches.close()
    assert (calls.events, session.status().status) == (300, "stopped")
    with pytest.raises(InputError, match="not in memory"):
        session.network("calls")


def test_a_paced_session_is_never_early_and_gives_the_same_stream():
    session, began = mixed(), time.monotonic()
    for batch in session.batches(10, pace=20):
        assert batch.through <= 20 * (time.monotonic() - began) + 1e-6
    assert list(mixed().events(10, pace=50)) == list(mixed().events(10))


def test_memory_does_not_grow_with_the_events():
    def peak(until):
        session = Session(seed=1)
        session.arrivals("calls", Hollywood(alpha=-1, theta=500), 1000)
        session.evolve("ties", Rewiring(form=1, dissolve=1, continuous=True), vertices=30)
        tracemalloc.start()
        session.run(until, Discard(), batch_size=5000)
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return used

    peak(1)
    assert peak(2000) < 1.5 * peak(200)


@pytest.mark.parametrize(
    "last", [100, 100.5, datetime(2024, 3, 1, tzinfo=UTC)], ids=lambda last: type(last).__name__
)
def test_a_continuation_keeps_the_pasts_vertices_rate_and_type_of_time(last):
    ten = timedelta(seconds=10) if isinstance(last, datetime) else 10
    past = Interactions.from_lists([["ann", "7"], ["ann", "bo"]], time=[last - ten, last])
    session = Session(seed=1)
    process = session.arrivals("next", Hollywood(alpha=0.5, theta=2), past=past, size=200)
    assert session.run().status == "finished"
    after = session.network("next")
    assert (after.rows, process.clock.rate, after.time.dtype) == (200, 0.2, past.time.dtype)
    assert after.time[0] > last
    assert after.vertices.names[:3].to_list() == ["ann", "7", "bo"]
    assert process.degrees.sum() == 404
    assert after.provenance.parent == past.provenance


def test_a_history_goes_on_from_its_last_wave_at_its_own_gap():
    waves = [
        Rewiring(form=0.3, dissolve=0.3).start(8, np.random.default_rng(s), "stationary") for s in (1, 2)
    ]
    session = Session(seed=1)
    session.evolve("next", Rewiring(), History.from_graphs(waves, times=[100, 160]))
    (history,) = finished(session, "3min")
    assert history.times.to_list() == [160, 220, 280, 340]
    assert history.snapshot(160) == waves[1]


@pytest.mark.parametrize("start", [datetime(2024, 3, 1, tzinfo=UTC), 1.7e9, -1.7e9])
def test_ties_briefer_than_the_time_can_tell_still_make_spells(start):
    def run(**options):
        session = Session(seed=1, start=start)
        ties = session.evolve("ties", Rewiring(form=1e6, dissolve=1e7, continuous=True), vertices=3)
        return ties, finished(session, 1e-4, **options)[0]

    ties, history = run()
    assert history.rows == ties.formed > 100
    assert history == run(batch_size=5)[1]


@settings(max_examples=25)
@given(log=strategies.interactions(), batch_size=st.integers(1, 5))
def test_a_replay_gives_its_log_back(log, batch_size):
    session = Session(seed=1)
    session.replay("again", log, 1.0 if log.time is None else None)
    session.monitor(HollywoodEstimates(session.processes["again"], every=1e18))
    assert session.run(batch_size=batch_size).events == log.rows
    again = session.network("again")
    if log.time is None:
        assert again.to_frame().drop("time").rows() == log.to_frame().rows()
    else:
        assert again == log


@settings(max_examples=25)
@given(history=strategies.histories(), batch_size=st.integers(1, 5))
def test_a_replayed_history_has_the_same_graph_at_every_time(history, batch_size):
    session = Session()
    process = session.replay("again", history)
    session.run(batch_size=batch_size)
    again, times = session.network("again"), history.times
    assert again.times.equals(times.gather([0, -1]).unique().sort() if history.continuous else times)
    for moment in pl.concat([times, history.start.alias("time"), history.end.alias("time").drop_nulls()]):
        if times[0] <= moment <= times[-1]:
            assert np.array_equal(again.snapshot(moment).keys, history.snapshot(moment).keys)
    assert process.ties == process.graph().rows == history.snapshot(times[-1]).rows
