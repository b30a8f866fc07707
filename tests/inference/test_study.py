"""Studies, and their replicates wherever they run."""

import os
import signal
import threading
import time

import numpy as np
import polars as pl
import psutil
import pytest

import netstore
from netstore import InputError, study
from netstore.inference.estimates.statistics import DistinctItems
from netstore.inference.replicates import replicate
from netstore.models import Hollywood

TRIPS = Hollywood(0.4, 20, {2: 0.5, 3: 0.3, 5: 0.2}, "path").simulate(1000, seed=1)


def test_a_study_reports_what_its_samples_give():
    row = study("paths", TRIPS, 100, statistics=["total_degree"], replicates=30, seed=7).bias.row(
        0, named=True
    )
    found = replicate(
        lambda seed: netstore.estimate(netstore.sample("paths", TRIPS, 100, seed=seed)), 30, 7, workers=1
    )
    totals, truth = [each.estimates["total_degree"] for each in found], TRIPS.degrees.sum()
    assert row["truth"] == truth
    assert row["bias"] == pytest.approx(np.mean([total.estimate for total in totals]) - truth)
    assert row["naive_bias"] == pytest.approx(np.mean([total.naive for total in totals]) - truth)
    assert row["sd"] == pytest.approx(np.std([total.estimate for total in totals], ddof=1))
    assert row["coverage"] == pytest.approx(np.mean([total.covers(truth) for total in totals]))


def test_the_shares_of_a_degree_distribution_add_up_over_samples():
    table = study("snowball", TRIPS, 5, statistics=["degree_distribution"], replicates=20, seed=1).bias
    assert table["estimate"].sum() == pytest.approx(1)


def test_the_command_studies_several_schemes_and_a_fit_on_a_models_draw(cli):
    words = [
        "study",
        "edges,snowball",
        "hollywood",
        "--from-size",
        2000,
        "--param",
        "alpha=0.6",
        "--fit",
        "hollywood",
    ]
    found = cli(
        *words, "--size", 10, "--size", 30, "--statistic", "alpha", "--replicates", 4, "--seed", 1, "--json"
    )
    assert found["from_example"] == ["theta", "sizes"]
    assert [(row["scheme"], row["size"]) for row in found["bias"]] == [
        ("edges", 10),
        ("edges", 30),
        ("snowball", 10),
        ("snowball", 30),
    ]
    assert found["bias"][-1]["naive_bias"] < 0 and found["bias"][-1]["estimate"] is None


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"statistics": ["tie"]}, "Did you mean 'ties'"),
        ({"waves": 2}, "none of these schemes"),
        ({"replicates": 0}, "from 1 to"),
    ],
)
def test_mistakes_are_named(options, words):
    with pytest.raises(InputError, match=words):
        study("edges", TRIPS, **options)


def run(**where):
    return study("snowball", TRIPS, 10, replicates=40, seed=3, **where).to_dict()


def test_local_processes_give_the_result_of_one():
    assert run(workers=2) == run(workers=1)


def test_a_cluster_gives_the_local_result_even_if_a_worker_is_killed():
    from distributed import Client, LocalCluster

    settings = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "worker_dashboard_address": None,
        "silence_logs": 50,
    }
    quiet = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, scheduler_kwargs=quiet, **settings) as cluster:
        address, expected = cluster.scheduler_address, run(workers=1)
        with Client(address) as client:
            processes = client.run(os.getpid)
        family = [psutil.Process(pid) for pid in (os.getpid(), *processes.values())]
        listening = {
            c.laddr.ip for p in family for c in p.net_connections() if c.status == psutil.CONN_LISTEN
        }
        assert listening == {"127.0.0.1"}
        assert run(cluster=address) == expected
        killed = []

        def kill_a_busy_worker():
            deadline = time.monotonic() + 60
            while not killed and time.monotonic() < deadline:
                for where, worker in list(cluster.scheduler.workers.items()):
                    if not killed and any(
                        str(task.key).startswith("_run") for task in list(worker.processing)
                    ):
                        os.kill(processes[where], signal.SIGKILL)
                        killed.append(where)
                time.sleep(0.002)

        killer = threading.Thread(target=kill_a_busy_worker)
        killer.start()
        found = run(cluster=address)
        killer.join()
    assert killed and found == expected


def test_each_samples_figures_are_kept_and_stay_out_of_the_json():
    found = study("paths", TRIPS, [50, 100, 50], statistics="mean_size", replicates=5, seed=1)
    assert found.samples["replicate"].to_list() == [*range(5)] * 2
    means = found.samples.group_by("size", maintain_order=True).agg(pl.col("estimate").mean())["estimate"]
    assert found.bias["estimate"].to_list() == pytest.approx(means.to_list())
    assert "samples" not in found.to_dict()


def test_triangles_are_not_counted_unless_they_are_wanted(monkeypatch):
    monkeypatch.delattr("netstore.stats.subgraphs.triangle_sums")
    calls = Hollywood(0.5, 20).simulate(500, seed=1)
    assert study(["edges", "snowball"], calls, statistics=["ties"], replicates=2, workers=1).bias.height == 2


def test_the_populations_ties_are_not_counted_unless_they_are_wanted(monkeypatch):
    sorted_rows, count = [], DistinctItems.of
    monkeypatch.setattr(
        DistinctItems, "of", lambda row, *rest: sorted_rows.append(len(row)) or count(row, *rest)
    )
    calls = Hollywood(0.5, 20).simulate(5000, seed=1)
    found = study("edges", calls, 100, statistics="vertices", replicates=2, workers=1)
    assert found.bias["truth"].to_list() == [len(calls.vertices)] and max(sorted_rows) <= 200


def test_what_is_no_network_or_gives_no_such_statistic_is_named():
    with pytest.raises(InputError, match=r"needs a network.*netstore\.read"):
        study("edges", "calls.csv")
    with pytest.raises(InputError, match=r"needs a network"):
        netstore.estimate("some.parquet")
    with pytest.raises(InputError, match="give no triangles"):
        study("paths", TRIPS, statistics=["triangles"], replicates=2)


def test_a_study_of_a_fit_that_the_population_rejects_says_so_and_counts_no_coverage():
    log = Hollywood(0.5, 20).simulate(300, seed=1)
    bursty = log.take(np.repeat(np.arange(300), 20))
    found = study("edges", bursty, 3000, fit="hollywood", statistics="alpha", replicates=4, seed=1, workers=1)
    assert "does not fit the population" in found.notes[0]
    assert found.bias.select("answered", "with_interval", "coverage").row(0) == (1, 0, None)
