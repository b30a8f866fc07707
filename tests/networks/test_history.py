"""A history's waves, snapshots and times."""

from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from hypothesis import given

from netstore import History, InputError, Vertices
from netstore.models import Rewiring
from netstore.networks import TieChanges
from tests import strategies

PAIR = Vertices.numbered(2)
NOON = datetime(2025, 3, 3, 12, tzinfo=UTC)


@given(strategies.histories())
def test_the_waves_are_the_snapshots_at_the_times_of_observation(history):
    assert history.waves() == [history.snapshot(time) for time in history.times]


def test_waves_are_told_apart_however_close_they_are():
    history = History(PAIR, [0], [1], [0.0], [1e-300], times=[-1.0, 0.0, 1e-300])
    assert [wave.rows for wave in history.waves()] == [0, 1, 0]
    assert Rewiring.fit(history, continuous=False).changes == 2


def test_a_snapshot_takes_text_and_refuses_a_time_before_the_history():
    history = History(PAIR, [0], [1], [NOON], [None], times=[NOON, NOON + timedelta(hours=1)])
    assert history.snapshot("2025-03-03T12:30Z").rows == 1
    with pytest.raises(InputError, match="before this history, which runs from 2025-03-03 12:00"):
        history.snapshot("2025-03-03")


@pytest.mark.parametrize(("first", "gap"), [(17 * 10**17, 1), (NOON, timedelta(milliseconds=1))])
def test_close_waves_far_from_time_0_are_evenly_spaced(first, gap):
    history = Rewiring(0.2, 0.3).simulate(10, seed=1)
    late = History.from_graphs(history.waves(), [first + wave * gap for wave in range(11)])
    assert Rewiring.fit(late).parameters == Rewiring.fit(history).parameters


def test_changes_out_of_time_order_are_refused():
    changes = TieChanges(np.array([2, 1]), np.array([0, 0]), np.array([1, 1]), np.array([True, False]))
    with pytest.raises(InputError, match="time order"):
        History.from_changes(PAIR, changes, times=[0, 2])


@pytest.mark.parametrize("part", [1, 7, 1000])
def test_spells_do_not_depend_on_the_parts_that_are_sorted(monkeypatch, part):
    monkeypatch.setattr("netstore.networks.history._PART_ROWS", part)
    present = np.random.default_rng(1).random((12, 5)) < 0.7
    present[4] = False
    flips = np.diff(present, axis=0, prepend=False, append=False)
    bounds = [np.flatnonzero(column).reshape(-1, 2).tolist() for column in flips.T]
    spells = sorted((start, pair + 1, end) for pair, runs in enumerate(bounds) for start, end in runs)
    wave, pair = (np.repeat(each, 2) for each in np.nonzero(present))
    time, flipped = np.nonzero(flips[:-1])
    changes = TieChanges(time, 0 * flipped, flipped + 1, present[time, flipped])
    for history in (
        History.from_waves(Vertices.numbered(6), pair + 1, 0 * pair, wave, times=range(12)),
        History.from_changes(Vertices.numbered(6), changes, times=range(12)),
    ):
        assert list(zip(history.start, history.target, history.end.fill_null(12), strict=True)) == spells
