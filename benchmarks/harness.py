"""Timing both sides of a comparison in one run."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass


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
