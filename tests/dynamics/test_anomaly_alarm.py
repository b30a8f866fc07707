import json
from dataclasses import replace

import numpy as np
import pytest

import dynamics
import netstore
from netstore.inference.anomalies.watch import Watch
from tests.inference.test_anomalies import MONDAY, office
from tests.planting import DAY, surge

SURGES = [MONDAY + day * DAY for day in (36, 110)]
ALARMS = """MATCH (a:NetstoreEntry {network: $name, kind: 'alarm'})
    RETURN a.start AS start, a.reason AS reason ORDER BY start"""


@pytest.fixture(scope="module")
def log():
    """Two days that are busy beyond anything before them."""
    log, rng = office(1), np.random.default_rng(1)
    for day in [*SURGES, SURGES[1]]:
        log, _ = surge(log, day, rng)
    return netstore.with_time_unit(log, "s")


def days(alarms):
    return [alarm["start"][:10] for alarm in alarms]


@pytest.mark.parametrize("rows", [37, 5000])
def test_blocks_with_vertex_tables_of_their_own_give_the_alarms_of_the_whole_log(log, rows):
    watch = Watch("1d")
    blocks = (log.take(np.arange(first, min(first + rows, log.rows))) for first in range(0, log.rows, rows))
    alarms = [alarm for block in blocks for alarm in watch.add(block.without_isolates())]
    whole = netstore.anomalies(log).scores.alarms
    assert [alarm["score"] for alarm in alarms] == pytest.approx(whole["score"].to_list())
    assert days(alarms) == ["2024-02-06", "2024-04-20"]


def test_one_mistyped_date_does_not_end_the_watch(log):
    watch, early = Watch("1d"), log.take(np.arange(2000))
    stray = log.take([2000])
    watch.add(early), watch.add(replace(stray, time=stray.time.dt.offset_by("30y")))
    assert len(watch.add(log.take(np.arange(2001, log.rows)))) == 2


def test_a_replay_raises_alarms_by_default_and_stores_them(log, store, network_name, tmp_path, capsys):
    netstore.write(log, file := tmp_path / "log.parquet")
    status = dynamics.run({"name": network_name, "process": [{"replay": str(file)}]}, store=store)
    lines = [json.loads(line) for line in capsys.readouterr().err.splitlines() if line.startswith("{")]
    assert days(lines) == ["2024-02-06", "2024-04-20"] and "fired in 2 periods" in str(status)
    stored = store.query(ALARMS, {"name": network_name})
    assert stored["start"].dt.epoch("s").to_list() == SURGES and status.networks[0].readings["k"] is None


def test_a_follower_that_is_run_again_raises_each_alarm_once(
    log, store, network_name, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    lines = log.to_frame().write_csv().splitlines(keepends=True)
    for part in (lines[:6000], lines[6000:], []):
        with (tmp_path / "feed.csv").open("a") as file:
            file.writelines(part)
        status = dynamics.follow("feed.csv", network_name, idle=0.1, store=store)
    printed = [json.loads(line) for line in capsys.readouterr().err.splitlines() if line.startswith("{")]
    assert days(printed) == ["2024-02-06", "2024-04-20"] and status.networks[0].readings["alarms"] == 2
    assert store.query(ALARMS, {"name": network_name})["reason"].to_list() == [
        alarm["reason"] for alarm in printed
    ]
