"""A text file that is cut into blocks is read as it is whole."""

import gzip
import os
import signal
import time
from functools import partial

import numpy as np
import polars as pl
import psutil
import pytest

import netstore
from netstore import InputError, Interactions, Vertices, sources
from netstore.formats.scanning import text
from netstore.networks import Provenance
from netstore.scans import Block
from netstore.scans.merging import detached

ROWS = 3000
RNG = np.random.default_rng(0)
PAIRS = [(f"v{a}", f"v{b}") for a, b in RNG.zipf(1.3, (ROWS, 2)) % 300]
DAYS = np.sort(RNG.integers(1, 29, ROWS))


def lines(template):
    return "".join(template.format(a=a, b=b, i=i, day=DAYS[i]) + "\n" for i, (a, b) in enumerate(PAIRS))


FILES = {
    "plain.csv": "source,target,time\n" + lines("{a},{b},{i}"),
    "windows.csv": ("\ufeffCalls in March\n\nFrom;To;Amount\n" + lines("{a};{b};{i},5")).replace(
        "\n", "\r\n"
    ),
    "day-first.csv": "from,to,date\n" + lines("{a},{b},{day:02}/03/2024"),
    "quoted.csv": "source,target,note\n" + lines('{a},{b},"line one\nline {i}, ""two"""'),
    "snap.txt": "# A graph\n# FromNodeId\tToNodeId\n" + lines("{i}\t{day}"),
    "no-header.txt": lines("{day} {i}"),
    "recipients.csv": "from,to\n" + lines("{a},{b}") + lines("{a},{b};v{day}"),
    "members.csv": "members,time\n"
    + lines("{a} Lee;{b} Ng,{i}")
    + "".join(lines("{a} Lee,{i}").splitlines(True)[:900]),
    "out.konect": "% sym unweighted\n% 3000 300 300\n" + lines("{i} {day} 1 {i}"),
    "lines.jsonl": lines('{{"source": "{a}", "target": "{b}", "time": {i}}}'),
    "late-types.csv": "source,target,size\n" + lines("{a},{b},") + lines("{a},{b},{i}") + "a,b,0.5\n",
}


@pytest.fixture(autouse=True)
def short_samples(monkeypatch):
    for name, size in {"_START_BYTES": 1000, "_STRETCH_BYTES": 200}.items():
        monkeypatch.setattr(text, name, size)


@pytest.mark.parametrize("name", FILES)
def test_a_file_reads_alike_in_blocks(tmp_path, name):
    (path := tmp_path / name).write_bytes(FILES[name].encode())
    whole, scan = netstore.read(path), netstore.scan(path, block_rows=400)
    assert len(list(scan.blocks())) > 4
    assert scan.load() == whole
    assert netstore.describe(scan).to_dict() == netstore.describe(whole).to_dict()


def test_a_compressed_file_reads_alike_in_blocks(tmp_path):
    (path := tmp_path / "log.csv.gz").write_bytes(gzip.compress(FILES["plain.csv"].encode()))
    scan = netstore.scan(path, block_rows=400)
    assert len(list(scan.blocks())) > 4 and scan.load() == netstore.read(path)


def test_an_address_is_one_vertex_however_each_block_spells_it(tmp_path):
    (path := tmp_path / "mail.csv").write_text(
        "from,to\n" + lines("{a}@x.org,Ann@X.org") + lines("{a}@x.org,ann@x.org")
    )
    assert netstore.rank(netstore.scan(path, block_rows=400)).rows.row(0) == ("ann@x.org", 2 * ROWS)


def test_a_bad_row_is_named_by_its_line_in_the_whole_file(tmp_path):
    (path := tmp_path / "log.csv").write_text(FILES["plain.csv"] + "a,,1\n" + lines("{a},{b},{i}"))
    with pytest.raises(InputError, match=r"Line 3,002 of .*log\.csv has no target"):
        netstore.describe(netstore.scan(path, block_rows=400))
    summary = netstore.describe(netstore.scan(path, block_rows=400, drop_incomplete=True))
    assert (summary.rows, summary.reading["skipped"]) == (2 * ROWS, {"incomplete": 1})


def test_a_bad_row_of_parquet_is_named_too(tmp_path):
    pl.DataFrame([*PAIRS, ("a", None), *PAIRS], ["source", "target"], orient="row").write_parquet(
        tmp_path / "a.parquet"
    )
    with pytest.raises(InputError, match=r"Row 3,001 of .*a\.parquet has no target"):
        netstore.describe(netstore.scan(tmp_path / "a.parquet", block_rows=400))


def test_a_vertex_table_and_its_isolates_are_kept(tmp_path):
    (path := tmp_path / "log.csv").write_text(FILES["plain.csv"])
    people = pl.DataFrame({"id": [f"v{k}" for k in range(310)], "team": np.arange(310) % 3})
    whole, scan = netstore.read(path, vertices=people), netstore.scan(path, block_rows=400, vertices=people)
    assert scan.subgraph("team < 2").load() == whole.subgraph("team < 2")
    assert netstore.timeline(scan, by="team").periods.equals(netstore.timeline(whole, by="team").periods)


def test_blocks_outside_a_period_are_not_read(tmp_path):
    frame = pl.DataFrame([*PAIRS, ("a", None)], ["source", "target"], orient="row").with_row_index("time")
    frame.write_parquet(path := tmp_path / "log.parquet")
    with pytest.raises(InputError, match="has no target"):
        netstore.read(path)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("netstore.formats.scanning.frames._SAMPLE_ROWS", 10)
        assert netstore.scan(path, block_rows=400).between(before=1000).size == 1000


def test_what_is_not_a_log_is_read_whole(tmp_path):
    (path := tmp_path / "spells.csv").write_text("source,target,start,end\na,b,1,2\n")
    with pytest.raises(InputError, match="holds a history, not a log"):
        netstore.scan(path)
    assert isinstance(sources.load(str(path), scan_from=0), netstore.History)


def test_a_job_that_would_not_fit_is_refused_with_advice(cli, tmp_path, monkeypatch):
    (path := tmp_path / "log.csv").write_text("source,target,time\n" + 10 * lines("{a},{b},{i}"))
    monkeypatch.setenv("NETSTORE_MEMORY", "0.002")
    monkeypatch.setattr(sources, "LARGE", 1e6)
    assert "0.002 GB is available" in (refusal := cli("groups", path, fails=True)) and "sample" in refusal
    assert cli("groups", path, "--last", "100", "--json")["membership"]
    with pytest.raises(InputError, match="Loading this log would take about"):
        netstore.scan(path, block_rows=400).load()


def test_counting_is_refused_as_soon_as_its_growth_shows_that_it_would_not_fit(monkeypatch):
    monkeypatch.setenv("NETSTORE_MEMORY", "0.01")
    monkeypatch.setattr("netstore.scans.merging._LEAST_MERGED", 1000)
    read = []

    def block(first, conditions):
        read.append(first)
        return netstore.read({"source": range(first, first + 500), "target": range(first, first + 500)})

    blocks = [Block(partial(block, 500 * k), 1 / 1000) for k in range(1000)]
    with pytest.raises(InputError, match="distinct vertices or ties would take about"):
        netstore.describe(netstore.Scan(lambda: blocks, Provenance()))
    assert len(read) < 20


def test_an_interrupt_stops_a_scan_and_leaves_no_file(spawn, tmp_path):
    many = pl.DataFrame({"source": np.arange(10**6) % 1000, "target": 1})
    many.write_parquet(tmp_path / "0.parquet")
    for number in range(1, 500):
        os.link(tmp_path / "0.parquet", tmp_path / f"{number}.parquet")
    heed = lambda: signal.signal(signal.SIGINT, signal.default_int_handler)  # noqa: E731
    process = spawn("export", tmp_path, tmp_path / "all.csv", preexec_fn=heed)
    assert "Read 500 files" in process.stderr.readline()
    time.sleep(0.3)
    process.send_signal(signal.SIGINT)
    assert "Traceback" not in process.communicate(timeout=20)[1] and process.returncode
    assert all(path.suffix == ".parquet" for path in tmp_path.iterdir())


def test_a_column_that_is_blank_in_one_file_keeps_its_type(tmp_path):
    (tmp_path / "1.csv").write_text("source,target,size\na,b,\n")
    (tmp_path / "2.csv").write_text("source,target,size\na,b,3\n")
    for log in (netstore.read(tmp_path), netstore.scan(tmp_path).load()):
        assert log.attributes["size"].to_list() == [None, 3]


def test_rows_that_arrive_between_passes_are_not_seen(tmp_path):
    for block_rows in (400, 10**6):
        (path := tmp_path / "log.csv").write_text(FILES["plain.csv"])
        scan = netstore.scan(path, block_rows=block_rows)
        path.write_text(FILES["plain.csv"] + "new,comer,9000\n")
        assert scan.load().rows == ROWS


def test_a_log_with_no_rows_is_named_as_such(tmp_path):
    pl.DataFrame(schema={"source": str, "target": str, "time": int}).write_parquet(tmp_path / "none.parquet")
    for job in (
        netstore.describe,
        netstore.timeline,
        lambda scan: scan.between(1),
        lambda scan: scan.time_range,
    ):
        with pytest.raises(InputError, match="has no rows"):
            job(netstore.scan(tmp_path))


def test_a_summary_does_not_keep_its_blocks_text_alive():
    before, kept = psutil.Process().memory_info().rss, []
    for _ in range(40):  # Each block has 30 MB of text, so keeping them all would take over a gigabyte.
        names = pl.int_range(3000, eager=True).cast(str) + 10_000 * "x"
        log = Interactions.from_pairs(Vertices.unchecked(names), range(3000), range(3000))
        kept.append(detached([log.take([0]).without_isolates(), names.to_frame().head(2)]))
    assert psutil.Process().memory_info().rss - before < 5e8
