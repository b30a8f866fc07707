"""Memory, a scan of files, the store and a Dask cluster give equal summaries, however the rows are cut."""

import os
import signal
import threading
import time
import uuid
from dataclasses import replace
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from distributed import Client, LocalCluster
from hypothesis import Phase, given, settings, strategies as st
from polars.testing import assert_frame_equal

import netstore
from netstore import InputError

WHEN = {
    "none": lambda ticks: None,
    "whole": lambda ticks: pl.Series(ticks),
    "real": lambda ticks: pl.Series(ticks / 7),
    "dates": lambda ticks: pl.Series((1_700_000_000 + ticks * 9000) * 10**6).cast(pl.Datetime("us", "UTC")),
}


@pytest.fixture(scope="module")
def cluster():
    quiet = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    local = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
    with LocalCluster(
        n_workers=2, threads_per_worker=1, scheduler_kwargs=quiet, silence_logs=50, **local
    ) as own:
        yield own


def table(seed, rows, shape, times, counted):
    """Rows in no order of time, with repeats, loops, tied times and missing ratings."""
    rng = np.random.default_rng(seed)

    def names(size, prefix="v"):
        return [f"{prefix}{each}" for each in rng.zipf(1.4, size) % 23]

    if shape in ("hyperedge", "path"):
        columns = {"members": [names(size) for size in rng.integers(1, 5, rows)]}
    elif shape == "two-mode":
        columns = {"user_id": rng.zipf(1.4, rows) % 17, "item_id": rng.zipf(1.4, rows) % 9}
    else:
        columns = {"source": names(rows), "target": names(rows)}
    columns["rating"] = pl.Series(rng.integers(-3, 4, rows)).set(pl.Series(rng.random(rows) < 0.1), None)
    columns["time"] = WHEN[times](rng.integers(0, 90, rows))
    columns["count"] = rng.integers(1, 5, rows) if counted else None
    return pl.DataFrame({name: column for name, column in columns.items() if column is not None})


def summaries(log, briefly=False):
    """Every answer that a scan gives exactly."""
    whole = netstore.describe(log).to_dict()
    found = {"describe": {key: whole[key] for key in whole.keys() - {"reading", "provenance"}}}
    found["degrees"] = netstore.degree_distribution(log).to_dict()
    if briefly:  # One of each kind of summary, since each pass over a cluster takes a while to start.
        found["pairs"] = netstore.rank(log, of="pairs", top=5).rows
        return found | ({} if log.time_range[0] is None else {"timeline": netstore.timeline(log).periods})
    for by in ["degree", "partners", "pagerank", "mean:rating", *["in", "out"] * log.directed]:
        found[by] = netstore.rank(log, by, top=0).rows
    for of in ["pairs", "interactions", *["subpaths"] * (log.kind == "path")]:
        found[of] = netstore.rank(log, of=of, length=2, top=5).rows
    found["sum of pairs"] = netstore.rank(log, "sum:rating", of="pairs", lowest=True).rows
    if log.time_range[0] is not None:
        found["timeline"] = netstore.timeline(log).periods
        found["by rating"] = netstore.timeline(log, by="rating").periods
    return found


def assert_same(found, expected):
    for name in found:
        value = expected[name]
        if name == "pagerank":  # Equal scores may differ in their last digit, and so in their order.
            assert_frame_equal(found[name], value, check_row_order=False)
        elif isinstance(value, pl.DataFrame):
            assert_frame_equal(found[name], value)
        else:
            assert found[name] == value, name


@settings(max_examples=12, phases=[Phase.generate])
@given(
    seed=st.integers(0, 2**32),
    shape=st.sampled_from(["edge", "undirected", "two-mode", "hyperedge", "path"]),
    times=st.sampled_from(list(WHEN)),
    counted=st.booleans(),
    cuts=st.sets(st.integers(10, 110), max_size=3),
    block_rows=st.integers(25, 200),
)
def test_every_back_end_gives_the_summaries_of_memory(
    store, cluster, tmp_path_factory, seed, shape, times, counted, cuts, block_rows
):
    frame, folder = table(seed, 120, shape, times, counted), tmp_path_factory.mktemp("cut")
    options = {"undirected": shape == "undirected", "kind": shape if shape in ("hyperedge", "path") else None}
    options["two_mode"] = shape == "two-mode"
    edges = [0, *sorted(cuts), frame.height]
    for number, (first, stop) in enumerate(pairwise(edges)):
        frame[first:stop].write_parquet(folder / f"{number}.parquet")
    log = netstore.read(frame, **options)
    expected, name = summaries(log), uuid.uuid4().hex
    files = netstore.scan(folder, block_rows=block_rows, **options)
    assert_same(summaries(files), expected)
    assert_same(summaries(replace(files, cluster=cluster.scheduler_address), briefly=True), expected)
    assert_same(summaries(netstore.scan(frame.lazy(), block_rows=block_rows, **options)), expected)
    store.save(name, files)
    assert store.load(name) == log == files.load()
    assert_same(summaries(store.scan(name, block_rows=block_rows)), expected)
    for suffix in ("parquet", "csv"):
        netstore.write(files, written := tmp_path_factory.mktemp("written") / f"log.{suffix}")
        assert netstore.read(written) == log == netstore.scan(written, block_rows=block_rows).load()


@pytest.mark.parametrize("times", ["whole", "dates"])
def test_selections_keep_the_rows_that_they_keep_in_memory(store, network_name, tmp_path, times):
    table(1, 400, "edge", times, False).sort("time").write_parquet(path := tmp_path / "log.parquet")
    log = netstore.read(path)
    store.save(network_name, log)
    since, before = log.time[100], log.time[300]

    def chosen(whole):
        return whole.between(since, before).filter("rating < 2").subgraph("vertex != 'v2'")

    for scan in (netstore.scan(path, block_rows=50), store.scan(network_name, block_rows=50)):
        assert chosen(scan).load().without_isolates() == chosen(log).without_isolates()
        assert netstore.describe(chosen(scan)).interactions == chosen(log).size
        with pytest.raises(InputError, match="looks beyond its own row"):
            scan.filter("rating > avg(rating)").load()
        with pytest.raises(InputError, match="no column 'ratng'"):
            scan.filter("ratng > 1").load()
        with pytest.raises(InputError, match=r"No row is left .* rating > 9"):
            netstore.describe(scan.filter("rating > 9"))


def test_a_selection_after_map_sees_the_mapped_rows(tmp_path):
    rows = {"source": list("abcd"), "target": list("bcda"), "time": [1, 2, 3, 4], "rating": [1, -1, 2, -2]}
    pl.DataFrame(rows).write_parquet(path := tmp_path / "log.parquet")

    def changed(log):
        return replace(log, time=log.time + 10, attributes=log.attributes.select(-pl.col("rating")))

    scan = netstore.scan(path, block_rows=2).map(changed)
    assert scan.filter("rating > 0").load().to_frame().rows() == [("b", "c", 12, 1), ("d", "a", 14, 2)]
    assert scan.between(12, 14).load().time.to_list() == [12, 13]


def test_a_stored_scan_needs_a_row_in_each_block(store, network_name):
    store.save(network_name, netstore.read([("a", "b")]))
    with pytest.raises(InputError, match="`block_rows` is 0"):
        store.scan(network_name, block_rows=0)


def test_the_server_counts_degrees_unless_a_write_is_unpublished(store, network_name):
    log = netstore.read(table(2, 200, "edge", "whole", False))
    store.save(network_name, log)
    scan = replace(store.scan(network_name), blocks=None)  # To read a row would now fail.
    for by in ("degree", "in", "out"):
        assert netstore.rank(scan, by).rows.equals(netstore.rank(log, by).rows)
    earlier = store.scan(network_name)
    store.append(network_name, log)
    assert netstore.rank(earlier, "out").rows.equals(netstore.rank(log, "out").rows)


def test_a_killed_worker_does_not_change_the_answer(cluster, tmp_path):
    table(3, 4000, "edge", "whole", False).write_parquet(path := tmp_path / "log.parquet")
    with Client(cluster) as client:
        processes = client.run(os.getpid)
    killed = []

    def kill_a_busy_worker():
        deadline = time.monotonic() + 60
        while not killed and time.monotonic() < deadline:
            for where, worker in list(cluster.scheduler.workers.items()):
                if not killed and worker.processing:
                    os.kill(processes[where], signal.SIGKILL)
                    killed.append(where)
            time.sleep(0.002)

    killer = threading.Thread(target=kill_a_busy_worker)
    killer.start()
    found = netstore.timeline(netstore.scan(path, block_rows=100, cluster=cluster.scheduler_address))
    killer.join()
    assert killed
    assert_frame_equal(found.periods, netstore.timeline(netstore.read(path)).periods)


def test_commands_take_the_cluster_option(cli, cluster, tmp_path):
    table(4, 300, "edge", "dates", False).write_csv(path := tmp_path / "log.csv")
    for words in (["describe"], ["rank"], ["timeline"], ["fit", "hollywood"], ["forecast", "--seed", "1"]):
        alone = cli(*words, path, "--json")
        assert cli(*words, path, "--cluster", cluster.scheduler_address, "--json") == alone
