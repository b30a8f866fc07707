"""Choosing and joining rows, and what durations and dates mean on each type of time."""

from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given, strategies as st

import netstore
from netstore import InputError, Interactions, Vertices, bin_waves, concat, sources
from tests import strategies

LOG = netstore.read(
    {"source": list("abca"), "target": list("bcdd"), "time": [1, 2, 3, 9], "rating": [1, -1, None, -2]},
    vertices={"id": list("abcd"), "class": list("xxxy")},
)


def ends(network):
    return " ".join(row[0] + row[1] for row in network.to_frame().rows())


def test_a_mask_selects_its_rows():
    assert ends(LOG.take(np.array([False, False, True, True]))) == "cd ad"
    assert ends(LOG.take(LOG.attributes["rating"] < 0)) == "bc ad"
    assert ends(bin_waves(LOG, 1).take([False, True, False, False])) == "bc"
    with pytest.raises(InputError, match="2 entries for 4 rows"):
        LOG.take([True, False])


def test_a_sample_that_is_cut_loses_its_design():
    sample = netstore.sample("edges", LOG, size=3, seed=1)
    assert sample.take([0, 1, 2]).provenance == sample.provenance
    for cut in (sample.take([0, 1]), sample.filter("time > 0"), concat([sample, sample])):
        with pytest.raises(InputError, match="converted"):
            netstore.estimate(cut)


def test_selections():
    assert ends(LOG.filter("rating < 0")) == ends(LOG.filter(pl.col("rating") < 0)) == "bc ad"
    assert ends(LOG.subgraph("class = 'x'")) == ends(LOG.subgraph(["a", "b", "c"])) == "ab bc"
    assert ends(netstore.threshold(LOG).subgraph(["a", "d"])) == "ad"
    assert ends(LOG.between(2, 9)) == "bc cd"
    assert Interactions.from_lists(["abc", "ba"]).filter("source = 'a' AND count = 1").rows == 1


@pytest.mark.parametrize(
    ("choose", "cause"),
    [
        (lambda: LOG.filter("ratng < 0"), "Did you mean 'rating'"),
        (lambda: LOG.filter("rating <"), "cannot be used"),
        (lambda: LOG.filter("rating"), "not true or false"),
        (lambda: LOG.filter("rating > 5"), "Nothing meets"),
        (lambda: LOG.between(4, 9), "Nothing lies"),
        (lambda: LOG.between("2024-01-01"), "no unit"),
        (lambda: concat([LOG, netstore.threshold(LOG)]), "one layout"),
    ],
)
def test_a_mistake_names_its_cause(choose, cause):
    with pytest.raises(InputError, match=cause):
        choose()


@given(strategies.interactions(), st.integers(0, 5))
def test_the_parts_of_a_log_join_to_the_whole(log, cut):
    first = np.arange(log.rows) < cut
    assert concat([log.take(first), log.take(~first).without_isolates()]) == log


def test_joining_keeps_the_last_value_of_each_vertex_attribute():
    def log(ages, modes):
        table = Vertices(["a", "b"], pl.DataFrame({"age": ages, "vertex_mode": modes}))
        return Interactions.from_pairs(table, [0], [1])

    first = log([1, 2], ["user", "item"])
    assert concat([first, log([3, None], ["user", "item"])]).vertices.attribute("age").to_list() == [3, 2]
    with pytest.raises(InputError, match="'a' is of one mode in one part"):
        concat([first, log([1, 2], ["item", "user"])])


def test_a_history_is_cut_and_joined():
    waves = bin_waves(netstore.read({"source": list("aaba"), "target": list("bbcb"), "time": range(4)}), 1)
    assert [wave.rows for wave in waves.between(1, 3).waves()] == [1, 1]
    assert concat([waves.between(None, 2), waves.between(2)]) == waves
    spells = netstore.read({"source": ["a", "b"], "target": ["b", "c"], "start": [0, 6], "end": [5, 9]})
    assert spells.between(2, 7).to_frame().rows() == [("a", "b", 2, 5), ("b", "c", 6, None)]
    assert concat([spells.between(None, 2), spells.between(2, 7), spells.between(7)]) == spells


def test_graphs_join_to_the_union_of_their_ties():
    parts = [
        {"source": list(source), "target": list(target)} for source, target in (("ab", "bc"), ("cc", "bd"))
    ]
    joined = concat(netstore.read(part, kind="graph", undirected=True) for part in parts)
    assert joined.to_frame().rows() == [("a", "b"), ("b", "c"), ("c", "d")]


def test_a_folder_or_a_glob_is_one_source(cli, tmp_path):
    (tmp_path / "1.csv").write_text("from,to,time\na,b,1700000000\n")
    (tmp_path / "2.csv").write_text("to,from,time,x\nc,b,1700200000,1\n")
    (tmp_path / "README.md").write_text("Two days")
    assert ends(netstore.read(tmp_path)) == ends(netstore.read(tmp_path / "*.csv")) == "ab bc"
    assert ends(sources.load(str(tmp_path), last="1d")) == "bc"
    assert cli("describe", tmp_path, "--before", "2023-11-16", "--json")["rows"] == 1


@pytest.mark.parametrize(
    ("times", "unit", "waves"),
    [
        ([1_700_000_000_000, 1_700_172_800_000], "ms", 3),
        ([45301.0, 45310.5], "excel", 10),
        ([20240131, 20240201], "yyyymmdd", 2),
    ],
)
def test_a_duration_is_never_applied_to_times_of_doubtful_unit(
    cli, tmp_path, monkeypatch, times, unit, waves
):
    monkeypatch.chdir(tmp_path)
    netstore.write(pl.DataFrame({"source": "a", "target": ["b", "c"], "time": times}), "x.csv")
    Path("x.toml").write_text('until = "1d"\n[[process]]\nreplay = "x.csv"\n')
    for words in (
        ["describe", "x.csv", "--bin", "1d"],
        ["describe", "x.csv", "--last", "1d"],
        ["forecast", "x.csv", "--horizon", "30d"],
        ["sample", "window", "x.csv", "--start", "2024-01-01"],
    ):
        assert f"--time-unit {unit}" in cli(*words, fails=True)
    assert unit in cli("stream", "run", "x.toml", "-o", "out.csv", fails=True)
    assert cli("describe", "x.csv", "--bin", "1d", "--time-unit", unit, "--json")["waves"] == waves


def test_bins_follow_the_calendar():
    times = [datetime(2024, 3, 30, 22, tzinfo=UTC), datetime(2024, 3, 31, 22, 30, tzinfo=UTC)]
    log = Interactions.from_lists(["ab", "bc"], time=times)
    days = bin_waves(log, "1d", timezone="Europe/Paris").times
    assert [(time.day, time.hour) for time in days] == [(29, 23), (30, 23), (31, 22)]
    assert [time.day for width in ("1w", "1mo") for time in bin_waves(log, width).times] == [25, 1]


@pytest.mark.parametrize("times", [[-(2**63) + 1, 2**63 - 1], [-1e308, 1e308]])
def test_a_span_that_overflows_is_refused(times):
    with pytest.raises(InputError, match="too far apart"):
        bin_waves(Interactions.from_lists(["ab", "bc"], time=times), 10)


def test_a_huge_hyperedge_is_refused_before_it_is_projected():
    with pytest.raises(InputError, match="19,000 members"):
        netstore.project(Interactions.from_lists([range(19_000)], directed=False))


@pytest.mark.parametrize("digits", [19, 20, 60])
def test_a_time_past_the_whole_numbers_is_a_real_one(digits):
    log = Interactions.from_lists(["ab", "bc"], time=[1, 2])
    assert log.between(before="9" * digits).rows == log.between(before=10**digits).rows == 2


def test_a_condition_may_list_many_values_but_not_chain_them():
    log = Interactions.from_lists(["ab", "bc"], time=[1, -2])
    assert log.filter(f"time IN ({', '.join(map(str, range(-5000, 0)))})").rows == 1
    with pytest.raises(InputError, match="more than 500 operators"):
        log.filter("time = 1" + " or time = 1" * 5000)
    with pytest.raises(InputError, match="not UTF-8"):
        log.filter("source = '\udcff'")
