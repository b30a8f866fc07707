from datetime import datetime, timedelta

import pytest

from netstore import InputError, Interactions, bin_waves, project, threshold
from netstore.networks.times import parse_duration


@pytest.mark.parametrize(
    ("kind", "directed", "pairs"),
    [("path", True, "ab bc de"), ("hyperedge", True, "ab ac de"), ("hyperedge", False, "ab ac bc de")],
)
def test_projection_follows_the_kind(kind, directed, pairs):
    network = Interactions.from_lists(["abc", "z", "de"], kind=kind, directed=directed, count=[2, 1, 5])
    edges = project(network)
    assert edges.to_frame().rows() == [(a, b, 5 if a == "d" else 2) for a, b in pairs.split()]
    assert edges.provenance.name == "project"


def test_a_threshold_adds_counts_and_drops_loops():
    network = Interactions.from_lists(["ab", "ba", "bc", "cc"], directed=False, count=[1, 2, 2, 9])
    assert threshold(network, 3).to_frame().rows() == [("a", "b")]
    assert threshold(network).rows == 2


@pytest.mark.parametrize("clock", [int, float, lambda s: datetime(2020, 1, 1) + timedelta(seconds=s)])
def test_empty_bins_are_waves_too(clock):
    log = Interactions.from_lists(["ab", "ab", "bc", "ab"], time=[clock(s) for s in (0, 60, 61, 200)])
    history = bin_waves(log, timedelta(minutes=1))
    assert [wave.rows for wave in history.waves()] == [1, 2, 0, 1]
    assert history.rows == 3


def test_a_threshold_on_a_history_counts_waves():
    history = bin_waves(
        Interactions.from_lists(["ab", "ab", "bc", "cd", "ab", "cd"], time=[0, 1, 1, 2, 3, 3]), 1
    )
    assert [threshold(history, waves).rows for waves in (1, 2, 3, 4)] == [3, 2, 1, 0]


def test_durations():
    assert [parse_duration(text) for text in ("90", "90s", "2 hours")] == [
        90,
        timedelta(seconds=90),
        timedelta(hours=2),
    ]
    for text in ("5ms", "soon", "inf"):
        with pytest.raises(InputError):
            parse_duration(text)
