"""Timing both sides of a comparison in one run."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple


@dataclass(frozen=True)
class Row:
    """One comparison. `ours` and `theirs` are costs of the same work, so a higher ratio is better.

    A fixed limit (a number of seconds or bytes) is a row whose `theirs` is the limit and whose target is 1.
    """

    job: str
    against: str
    ours: float
    theirs: float
    target: float | None
    unit: str = "s"
    note: str = ""

    @property
    def ratio(self) -> float:
        return self.theirs / self.ours


def seconds(job: Callable[[], object]) -> float:
    """The wall-clock time of one call."""
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def race(*jobs: Callable[[], object], rounds: int = 3, warm: bool = True) -> list[float]:
    """The median time of each job. They take turns, so that a busy spell falls on all alike."""
    for job in jobs if warm else ():
        job()
    readings = [[seconds(job) for job in jobs] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*readings, strict=True)]


# A process starts with its parent's peak memory as its own, so a small parent is put in between.
_WATCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
print(time.perf_counter() - start, peak / 1e9)
"""


class Run(NamedTuple):
    seconds: float
    gigabytes: float
    output: str


def python(*arguments: object) -> Run:
    """The wall-clock time, peak memory and output of a Python process of its own."""
    command = [sys.executable, "-c", _WATCHER, sys.executable, *map(str, arguments)]
    *output, costs = subprocess.check_output(command, text=True).splitlines()
    duration, peak = map(float, costs.split())
    return Run(duration, peak, "\n".join(output))


def command(*words: object) -> Run:
    """The same for a netstore command."""
    return python("-m", "cli", *words)
