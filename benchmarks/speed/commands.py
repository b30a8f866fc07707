"""Whole commands, start-up included, and how their time and memory grow from 1M to 10M interactions."""

import os
import statistics
import tempfile
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

from benchmarks.harness import Row, command
from benchmarks.logs import hubs, scattered

EXAMPLE = Path(__file__).parents[2] / "examples/simulated-mail.csv"

SMALL = {
    "analyze": ["analyze", EXAMPLE],
    "simulate hollywood": ["simulate", "hollywood", "--size=1000", "--param=alpha=0.5", "--param=theta=9"],
    "simulate rewiring": ["simulate", "rewiring", "--size=100"],
}

#: Each public log that has a limit, with the words that read it. They are found through NETSTORE_TEST_DATA.
PUBLIC = [
    ("analyze, CollegeMsg", "CollegeMsg.txt.gz", False, 2),
    ("analyze --report, email-W3C", "email-W3C.txt.gz", True, 10),
]


def warm(*words: object) -> float:
    command(*words)
    return statistics.median(command(*words).seconds for _ in range(3))


def rows() -> Iterator[Row]:
    yield Row("netstore --help", "a limit", warm("--help"), 0.3, 1)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for job, words in SMALL.items():
            with patch.dict(os.environ, NUMBA_CACHE_DIR=str(folder / job)):
                first, again = command(*words).seconds, command(*words).seconds
            yield Row(f"{job}, a small input, with nothing compiled yet", "a later run", first, again, None)
        for job, file, report, limit in PUBLIC if "NETSTORE_TEST_DATA" in os.environ else []:
            words = [Path(os.environ["NETSTORE_TEST_DATA"], "edges", file), "--columns", "source,target,time"]
            extra = ["--report", folder / "report.html"] if report else []
            yield Row(job, "a limit", warm("analyze", *words, *extra), limit, 1)

        logs = [folder / "1M.csv", folder / "10M.csv"]
        for log, size in zip(logs, (10**6, 10**7), strict=True):
            hubs(size).to_frame().write_csv(log, datetime_format="%FT%TZ")
        for words in (["describe"], ["fit", "hollywood"], ["analyze"]):
            small, large = (command(*words, log) for log in logs)
            job, against = f"{' '.join(words)}, 10M edges from a file", "12 times that of 1M"
            yield Row(job, against, large.seconds, 12 * small.seconds, 1, note=f"1M: {small.seconds:.2f} s")
            note = f"1M: {small.gigabytes:.2f} GB"
            yield Row(f"{job}, peak memory", against, large.gigabytes, 12 * small.gigabytes, 1, "GB", note)
        yield Row("analyze, 10M edges, peak memory", "a limit", large.gigabytes, 3, 1, "GB")
        scattered(10**7).to_frame().write_csv(logs[1], datetime_format="%FT%TZ")
        large = command("analyze", logs[1])
        job, note = "analyze, 10M edges on 12.6M vertices, peak memory", f"{large.seconds:.1f} s"
        yield Row(job, "a limit", large.gigabytes, 3, 1, "GB", note)
