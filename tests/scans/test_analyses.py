"""What rests on excerpts or on estimated positions comes close to the answer in memory, and says so."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import netstore
from netstore import InputError, sources
from netstore.models import Hollywood, TwoModeHollywood
from netstore.scans import rows
from netstore.stats.occurrences import Occurrences, interactions_before
from netstore.stats.scanned_occurrences import occurrence_sequences
from netstore.store.io import files

SIZE = 30_000


@pytest.fixture(autouse=True)
def small_excerpts(monkeypatch):
    for name, size in {"FEW_ROWS": 1000, "SAMPLED": 4000, "LATEST": 8000, "_ORDERED_ROWS": 3000}.items():
        monkeypatch.setattr(rows, name, size)


def timed(log):
    return replace(log, time=pl.Series(1_700_000_000 + 60 * np.arange(log.rows)))


def shuffled(log, **options):
    """A scan of the log's rows in a random order."""
    frame = log.to_frame().sample(fraction=1, shuffle=True, seed=0)
    return netstore.scan(frame.lazy(), block_rows=7000, **options)


@pytest.fixture(scope="module")
def calls():
    return timed(Hollywood(alpha=0.6, theta=50).simulate(SIZE, seed=1))


@pytest.fixture(scope="module")
def drifting():
    """Vertices come and go, and newcomers arrive ever faster."""
    rng = np.random.default_rng(2)
    ends = (np.arange(SIZE) ** 1.3 / 200 + rng.integers(0, 80, (2, SIZE))).astype(int)
    return timed(netstore.read({"source": ends[0], "target": ends[1]}))


@pytest.mark.parametrize("windows", [True, False])
def test_occurrences_from_summaries_follow_those_in_memory(calls, windows):
    scan, whole = shuffled(calls), Occurrences.of(calls)
    found = occurrence_sequences(scan, interactions_before(scan), [10_000], windows)[0]
    at = np.linspace(0, SIZE, 13)
    assert found.seen(at) == pytest.approx(whole.seen(at), abs=8)
    if windows:
        assert found.windowed_richness(10_000, (1, 4, 16)) == pytest.approx(
            whole.windowed_richness(10_000, (1, 4, 16)), rel=0.01
        )
        return
    assert sorted(found.counts) == sorted(whole.counts)
    for rows_known, slack in ((SIZE, 0), (10_000, 8)):
        ours, theirs = (np.bincount(log.head(rows_known).rare(10)[0])[1:6] for log in (found, whole))
        assert ours == pytest.approx(theirs, abs=slack)


@pytest.mark.parametrize(("log", "horizon"), [("calls", None), ("drifting", None), ("drifting", "2d")])
def test_a_forecast_is_that_of_memory_to_within_a_tenth_of_its_interval(request, log, horizon):
    log = request.getfixturevalue(log)
    ours, theirs = (netstore.forecast(each, horizon, seed=1) for each in (shuffled(log), log))
    assert (ours.method, ours.vertices, ours.ties) == (theirs.method, theirs.vertices, theirs.ties)
    for name in ("new_vertices", "new_ties"):
        found, expected = getattr(ours, name), getattr(theirs, name)
        assert found.estimate == pytest.approx(expected.estimate, abs=0.1 * (expected.high - expected.low))
    assert "drawn at random" in ours.notes[-1]


def test_a_hollywood_fit_is_that_of_memory(calls, drifting):
    for log, adequate in ((calls, True), (drifting, False)):
        ours, theirs = netstore.fit("hollywood", shuffled(log)), netstore.fit("hollywood", log)
        assert (ours.adequate, theirs.adequate, ours.log_likelihood) == (
            adequate,
            adequate,
            theirs.log_likelihood,
        )
        assert ours.model == theirs.model


def test_two_modes_are_fitted_and_forecast_apart():
    log = timed(TwoModeHollywood((0.5, 0.3), (20, 10)).simulate(SIZE, seed=1))
    scan = shuffled(log, two_mode=True)
    assert netstore.fit("hollywood", scan).model == netstore.fit("hollywood", log).model
    ours, theirs = (netstore.forecast(each, seed=1).modes for each in (scan, log))
    assert all(theirs[mode].covers(ours[mode].estimate) for mode in log.modes)


def test_an_analysis_counts_every_row_and_names_what_does_not(calls, tmp_path):
    found, whole = netstore.analyze(shuffled(calls), checks=True, seed=1), netstore.analyze(calls, seed=1)
    assert found.overview[:2] == whole.overview[:2]
    assert_frame_equal(found.timeline.periods, whole.timeline.periods)
    assert found.network == calls.take(np.arange(SIZE - 8000, SIZE)).without_isolates()
    assert "the latest 8,000 rows" in str(found) and {"groups", "check"} <= found.left_out.keys()
    netstore.write_report(found, tmp_path / "report.html")
    assert "block by block" in (tmp_path / "report.html").read_text()


def test_new_ties_beyond_the_limit_are_estimated_and_said_to_be(calls):
    found, exact = netstore.timeline(shuffled(calls), "1w", max_ties=5000), netstore.timeline(calls, "1w")
    share, expected = 5000 / exact.periods["new_ties"].sum(), exact.periods["new_ties"].to_numpy()
    errors = (found.periods["new_ties"].to_numpy() - expected) / np.sqrt(expected * (1 - share) / share)
    assert 0 < np.abs(errors).max() < 4 and "estimated" in str(found)


@pytest.mark.parametrize(
    ("scheme", "settings"),
    [
        ("edges", {"size": 500}),
        ("edges", {"size": 500, "replace": True}),
        ("edge-selection", {"size": 9000}),
        ("vertices", {"size": 300, "incident": True}),
        ("snowball", {"size": 3, "waves": 2}),
        ("snowball", {"names": ["7"], "waves": 1}),
        ("ego", {"size": 3}),
        ("degree-biased", {"size": 20}),
        ("random-walk", {"size": 200}),
        ("window", {"start": 1_700_100_000, "end": 1_700_200_000}),
    ],
)
def test_one_seed_gives_one_sample_where_the_rows_are_in_time_order(calls, scheme, settings):
    frame = calls.to_frame()
    ours, theirs = (
        netstore.sample(scheme, log, seed=1, **settings)
        for log in (netstore.scan(frame, block_rows=7000), netstore.read(frame))
    )
    assert ours == theirs and ours.provenance == theirs.provenance


def test_counted_rows_are_sampled_as_in_memory(calls):
    frame = calls.to_frame().with_columns(count=pl.int_range(SIZE) % 4 + 1)
    logs = netstore.scan(frame, block_rows=7000), netstore.read(frame)
    ours, theirs = (netstore.sample("edges", log, 500, seed=1) for log in logs)
    assert ours == theirs and ours.size == 500


def test_a_scan_of_earlier_and_later_rows_is_appended_in_time_order(store, network_name, calls):
    frame = calls.to_frame()[:6000]
    store.save(network_name, netstore.read(frame[2000:4000]))
    store.append(network_name, netstore.scan(pl.concat([frame[:2000], frame[4000:]]), block_rows=700))
    assert store.load(network_name) == netstore.read(frame)
    assert netstore.sample("edge-selection", network_name, 10, store=store).time.equals(frame["time"][:10])


def test_rows_in_no_order_are_sampled_uniformly_but_not_cut_by_number(calls):
    drawn = netstore.sample("edges", shuffled(calls), 3000, seed=1)
    assert abs(drawn.time.mean() - calls.time.mean()) < 4 * calls.time.std() / 3000**0.5
    with pytest.raises(InputError, match="overlap in time"):
        netstore.sample("edge-selection", shuffled(calls), 10)


def test_rows_with_few_distinct_times_are_put_in_order_stably(calls):
    frame = calls.to_frame().with_columns(pl.col("time") // 500_000).sample(fraction=1, shuffle=True, seed=0)
    parts = list(rows.in_time_order(netstore.scan(frame, block_rows=7000)))
    assert pl.concat(part.to_frame() for part in parts).equals(frame.sort("time", maintain_order=True))
    assert max(part.rows for part in parts) < 6000


def test_a_large_import_is_all_or_nothing_and_takes_each_row_once(
    store, network_name, calls, tmp_path, monkeypatch
):
    monkeypatch.setattr(files, "LARGE_IMPORT", 0)
    monkeypatch.setattr(files, "IMPORTED_ROWS", 2000)
    frame, path = calls.to_frame().head(12_000), tmp_path / "calls.csv"
    frame[3000:9000].reverse().write_csv(path)
    store.import_files(network_name, tmp_path, append=True)
    with path.open("a") as grown:
        frame[9000:].write_csv(grown, include_header=False)
    frame[:3000].write_csv(tmp_path / "late.csv")
    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        whole = rows.in_time_order

        def interrupted(scan):
            yield next(whole(scan))
            raise KeyboardInterrupt

        patch.setattr("netstore.store.io.writer.in_time_order", interrupted)
        store.import_files(network_name, tmp_path, append=True)
    assert store.load(network_name).rows == 6000
    assert len(store.import_files(network_name, tmp_path, append=True).added) == 2
    assert store.load(network_name) == netstore.read(frame)
    assert store.import_files(network_name, tmp_path, append=True).added == []
    assert netstore.sample("edge-selection", network_name, 10, store=store).time.equals(frame["time"][:10])
    assert store.undo(network_name).rows == 6000


def test_commands_scan_a_large_source_by_themselves(cli, store, network_name, calls, tmp_path, monkeypatch):
    calls.to_frame().write_parquet(path := tmp_path / "calls.parquet")
    store.save(network_name, calls)
    jobs = [
        ["rank", "--by", "pagerank"],
        ["timeline", "--last", "10d"],
        ["timeline", "--where", "source != '0'"],
    ]
    expected = [cli(*words, path, "--json") for words in jobs]
    monkeypatch.setattr(sources, "LARGE", 1e5)
    for source in (path, network_name):
        assert "block by block" in cli("analyze", source)
        assert [cli(*words, source, "--json") for words in jobs] == expected
        assert cli("export", source, copy := tmp_path / "copy.csv") and netstore.read(copy) == calls
