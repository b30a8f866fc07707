"""Streams keep a true state, do not depend on how they are cut, and refuse what they cannot do."""

from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from hypothesis import given, strategies as st

from netstore.core.errors import InputError
from netstore.models import ErdosRenyi, Levy, MarkovGraphon, Rewiring, RewiringMaps, build
from netstore.models.dynamic.live import LiveTies
from netstore.models.graphs.process import record
from netstore.models.graphs.steps import StepStream
from netstore.networks import Graph, TieChanges, Vertices
from netstore.numerics.ragged import pair_keys
from tests.laws import assert_mean

JUMPS = {"continuous": True, "vertex_rate": 0.1, "vertex_form": 0.2, "vertex_dissolve": 0.7}
LAWS = [
    Rewiring(0.05, 0.2),
    Rewiring([[0.2, 0.0], [0.01, 0.1]], 0.3, directed=True, labels=["a", "b"]),
    Rewiring(0.05, 0.2, **JUMPS, graph_rate=0.8, graph_jump=MarkovGraphon.example()),
    Rewiring([[0.2, 0.0], [0.01, 0.1]], 0.3, **JUMPS, directed=True),
    MarkovGraphon.example(),
    RewiringMaps.example(),
    Levy(increment=ErdosRenyi(p=0.1, directed=True)),
    Levy(increment=ErdosRenyi(p=0.1), continuous=True, graph_rate=2.0),
]


def started(law, size=25, seed=1):
    rng = np.random.default_rng(seed)
    return law.evolve(law.start(size, rng), rng)


def drained(stream, stops, limit):
    blocks = []
    for stop in stops:
        while stream.now < stop:
            blocks.append(stream.advance(stop, limit))
            assert (blocks[-1].time <= stream.now).all()
    times = [block.time for block in blocks if len(block.time)]
    assert all(a[-1] < b[0] for a, b in pairwise(times)), "a time was split"
    return TieChanges.joined(blocks)


@pytest.mark.parametrize("law", LAWS, ids=lambda law: law.name)
def test_a_stream_is_the_same_however_it_is_cut_and_its_changes_give_its_state(law):
    whole, cut = started(law), started(law)
    changes = drained(whole, [8.0], 10**9)
    pieces = drained(cut, [0.3, 1, 2.5, 2.75, 6, 8.0], 3)
    assert all(map(np.array_equal, changes, pieces)) and len(changes.time)
    ties = set()
    for source, target, formed in zip(*changes[1:], strict=True):
        assert ((source, target) in ties) != formed
        ties ^= {(source, target)}
    assert ties == set(zip(whole.graph().source, whole.graph().target, strict=True))
    assert whole.graph() == cut.graph()


@pytest.mark.parametrize("law", LAWS, ids=lambda law: law.name)
def test_a_law_survives_its_own_record(law):
    assert build(law.to_dict()).simulate(12, seed=1) == law.simulate(12, seed=1)


@given(st.lists(st.sets(st.tuples(st.integers(0, 14), st.integers(15, 29)), max_size=60), max_size=8))
def test_live_ties_behave_as_a_set(batches):
    ties, expected = LiveTies(np.empty(0, np.int64), np.arange(30) % 2, 2, listed=True), set()
    for batch in batches:
        keys = pair_keys(*np.array(list(batch), int).reshape(-1, 2).T, True)
        assert ties.has(keys).tolist() == [key in expected for key in keys]
        ties.flip(keys)
        expected ^= set(keys)
        assert sorted(ties.keys()) == sorted(expected)


@pytest.mark.parametrize("continuous", [False, True])
def test_parameters_change_in_mid_run(continuous):
    law, runs = Rewiring(0.1, 0.4, continuous=continuous), []
    for limit in (50, 10**9):
        stream = started(law, 60)
        drained(stream, [20.5], limit)
        before = stream.graph()
        stream.change(law.changed(form=0.6))
        assert stream.graph() == before
        runs.append(drained(stream, [40], limit))
        assert_mean(stream.graph().has_ties(*np.triu_indices(60, 1)), 0.6)
    assert all(map(np.array_equal, *runs)) and runs[0].time[0] > 20.5


def test_a_refused_change_leaves_the_stream_as_it_was():
    law = Rewiring()
    stream, untouched = started(law), started(law)
    for other in (law.changed(continuous=True), law.changed(form=[[0.1, 0], [0, 0.1]]), ErdosRenyi(p=0.1)):
        with pytest.raises(InputError):
            stream.change(other)
    assert all(map(np.array_equal, stream.advance(5, 10**6), untouched.advance(5, 10**6)))


def test_a_run_starts_from_a_graph_a_history_or_a_model():
    law = Rewiring(0.1, 0.2)
    first = law.simulate(20, seed=1, initial={"model": "erdos-renyi", "p": 1.0})
    assert first.snapshot(0).rows == 190 and first.times.to_list() == list(range(11))
    second = law.simulate(20, seed=2, initial=first, until=3)
    assert second.snapshot(0) == first.snapshot(10)
    assert second.provenance.parent == first.provenance


def test_a_huge_sparse_graph_costs_only_its_changes():
    history = Rewiring(1e-8, 1.0, continuous=True).simulate(300_000, until=2.0, seed=1)
    assert abs(history.rows - 900) < 4 * 30 and history.continuous


def test_maps_written_as_arrays_act_as_in_equation_11_9():
    rng = np.random.default_rng(1)
    before, w0, w1 = rng.integers(2, size=(3, 6, 6)) * (1 - np.eye(6, dtype=int))
    law = RewiringMaps.from_arrays([(w0, w1)], directed=True)
    initial = Graph(Vertices.numbered(6), *np.nonzero(before), directed=True)
    after = law.simulate(6, until=1, initial=initial, seed=1).snapshot(1)
    assert np.array_equal(after.adjacency().toarray(), np.where(before, w1, w0))


def test_named_maps_follow_their_vertices():
    law = RewiringMaps([{"form": [[0, 1], [1, 2]]}], vertices=["a", "b", "c"])
    after = law.simulate(3, until=1, initial=Graph(Vertices(pl.Series(["c", "x", "b"])), [], []), seed=1)
    assert after.snapshot(1).to_frame().rows() == [("c", "b")]


class Star(StepStream):
    """Each step ties a newcomer to the first vertex."""

    def steps(self, most, limit):
        self.vertex_count += 1
        return self.moved_to(np.append(self.keys, self.vertex_count - 1))


def test_a_stepping_stream_waits_for_whole_times_and_can_grow():
    stream = Star(Graph(Vertices.numbered(1), [], []))
    assert drained(stream, [0.5, 2.5, 2.75, 5], 1).time.tolist() == [1, 2, 3, 4, 5]
    history = record(Star(Graph(Vertices.numbered(1), [], [])), 5)
    assert history.snapshot(5) == stream.graph() and history.size == 6


TWO = [[0.1, 0.2], [0.2, 0.1]]


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: Rewiring(1.5), "form is 1.5"),
        (lambda: Rewiring([[0.1, 0.2], [0.3, 0.1]]), "not symmetric"),
        (lambda: Rewiring(TWO, np.eye(3)), "must agree"),
        (lambda: Rewiring(TWO, shares=np.ones(3)), "each of 2 blocks"),
        (lambda: Rewiring(vertex_rate=1, vertex_form=1), "continuous=True"),
        (lambda: Rewiring(continuous=True, graph_rate=1), "needs a graph_jump"),
        (lambda: Levy(0.1, ErdosRenyi(p=0.1)), "not both"),
        (lambda: Levy(increment=Rewiring()), "simple graphs"),
        (lambda: RewiringMaps([{"form": [[1, 1]]}]), "different vertex numbers"),
        (lambda: RewiringMaps([{"add": []}]), "form, dissolve, flip"),
        (lambda: Rewiring().simulate(5, until=-1), "not negative"),
        (lambda: Rewiring().simulate(5, times=[2, 1]), "increasing"),
        (lambda: Rewiring().simulate(5, initial="full"), "'stationary'"),
        (lambda: Rewiring().simulate(200_000), "past the limit"),
        (lambda: Rewiring(1e300, continuous=True).simulate(5), "past the limit"),
        (lambda: Rewiring(0, 0).simulate(5, initial="stationary"), "never change"),
        (lambda: MarkovGraphon.example().simulate(5, initial="stationary"), "No stationary graph"),
        (
            lambda: Rewiring().simulate(2, initial=Graph(Vertices.numbered(2), [], [], directed=True)),
            "directed",
        ),
        (lambda: Rewiring(TWO).simulate(2, initial=Graph(Vertices.numbered(2), [], [])), "no 'block'"),
    ],
)
def test_mistakes_are_named(attempt, message):
    with pytest.raises(InputError, match=message):
        attempt()


def test_the_command_line_simulates_a_history(cli):
    for name in ("rewiring", "levy"):
        assert cli("simulate", name, "--size", 30, "--until", 5, "--seed", 1, "--json")["kind"] == "history"
