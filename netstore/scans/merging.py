"""Map and reduce: summarising each block of a log, on threads or a Dask cluster, and merging the results.

Results are merged in the blocks' order, so they do not depend on where or how fast each block was read.
"""

from __future__ import annotations

import math
import os
import pickle
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import polars as pl

from netstore.core.cluster import dask_client
from netstore.core.memory import check_need
from netstore.core.progress import progress
from netstore.core.threads import wait_for
from netstore.networks import Interactions

#: Gives a block's summaries by name, from its rows and its number. It must be picklable.
Summariser = Callable[[Interactions, int], dict[str, Any]]
#: Makes one summary of several, which are in the blocks' order.
Merge = Callable[[list[Any]], Any]

#: Each thread holds a block, so their number bounds the memory.
_MAX_THREADS = 4
#: A cluster's worker merges up to this many blocks before it reports.
_BLOCKS_IN_TASK = 8
#: Summaries wait to be merged until they take this many bytes, or as many as those already merged.
_LEAST_MERGED = 2**25
#: A merge's peak memory, as a multiple of the size of its result.
_MERGE_OVERHEAD = 6
#: A summary that grows as a lower power of the rows than this is levelling off, and is not extrapolated.
_STEADY_GROWTH = 0.75


@dataclass(frozen=True)
class Block:
    """Some rows of a log, which have not been read yet.

    Attributes:
        read: Reads them. It is given the conditions that will be applied, and may leave out rows that fail.
        share: About what part of the whole log they are, or 0 if that is not known.
        time_range: Finds their first and last times, if that is much quicker than reading them.

    Examples:
        >>> from netstore.networks import Provenance
        >>> from netstore.scans import Scan
        >>> half = Block(lambda conditions: Interactions.from_lists(["ab"]), share=0.5)
        >>> Scan(lambda: [half, half], Provenance()).rows
        2
    """

    read: Callable[[Sequence[str | pl.Expr]], Interactions]
    share: float
    time_range: Callable[[], tuple[Any, Any]] | None = None


def stacked(frames: list[pl.DataFrame]) -> pl.DataFrame:
    """Merge frames by putting one above another."""
    return pl.concat(frames, how="diagonal_relaxed")


def detached(summary: Any) -> Any:
    """A summary with a copy of its text. In Polars, a few rows of text keep their whole column in memory."""
    if isinstance(summary, list):
        return list(map(detached, summary))
    if isinstance(summary, tuple):
        return tuple(map(detached, summary))
    if isinstance(summary, pl.DataFrame) and not any(dtype.is_nested() for dtype in summary.dtypes):
        return summary.with_columns(pl.col(pl.String) + "") if pl.String in summary.dtypes else summary
    may_hold_text = isinstance(summary, pl.DataFrame | Interactions)
    return pickle.loads(pickle.dumps(summary)) if may_hold_text else summary


def joined_lists(lists: list[list[Any]]) -> list[Any]:
    """Merge lists by putting one after another."""
    return [item for each in lists for item in each]


def grouped(keys: Sequence[str], *values: pl.Expr) -> Merge:
    """Make a merge that stacks frames and aggregates the rows of each key.

    Args:
        keys: The columns to group by.
        *values: The aggregates to compute.

    Examples:
        >>> frame = pl.DataFrame({"vertex": ["a"], "degree": [2]})
        >>> grouped(["vertex"], pl.sum("degree"))([frame, frame]).rows()
        [('a', 4)]
    """
    return partial(_group, keys, values)


def _group(keys: Sequence[str], values: Sequence[pl.Expr], frames: list[pl.DataFrame]) -> pl.DataFrame:
    return stacked(frames).lazy().group_by(keys).agg(values).collect(engine="streaming")


@dataclass
class _Accumulator:
    """One summary so far, and those that wait to be merged into it."""

    merge: Merge
    parts: list[Any] = field(default_factory=list)
    merged_bytes: float = 0
    waiting_bytes: float = 0
    #: The share of the log that had been read at the last merge.
    merged_share: float = 0

    def add(self, part: Any, share: float) -> None:
        """Take one more summary. Those that wait are merged once they outweigh the merged one."""
        self.parts.append(part)
        self.waiting_bytes += _bytes(part)
        if self.waiting_bytes > max(self.merged_bytes, _LEAST_MERGED) or len(self.parts) > 1000:
            merged = self.result()
            self.parts = [detached(merged) if isinstance(merged, pl.DataFrame) else merged]
            self._check_growth(_bytes(self.parts[0]), share)

    def result(self) -> Any:
        return self.parts[0] if len(self.parts) == 1 else self.merge(self.parts)

    def _check_growth(self, size: float, share: float) -> None:
        """Refuse a summary that would outgrow memory, if it went on growing as the same power of the rows."""
        final = size
        if 0 < self.merged_share < share < 1 and size > self.merged_bytes > 0:
            exponent = math.log(size / self.merged_bytes) / math.log(share / self.merged_share)
            final = size / share ** min(exponent, 1) if exponent > _STEADY_GROWTH else size
        check_need(_MERGE_OVERHEAD * final, "Counting so many distinct vertices or ties")
        self.merged_bytes, self.waiting_bytes, self.merged_share = size, 0, share


def _bytes(summary: Any) -> float:
    return summary.estimated_size() if isinstance(summary, pl.DataFrame | pl.Series) else 0


def merged(results: Iterable[tuple[dict[str, Any], float]], merges: Mapping[str, Merge]) -> dict[str, Any]:
    """Merge results, each of which comes with the share of the log that has been read by then."""
    accumulators: dict[str, _Accumulator] = {}
    for summaries, share in results:
        for name in list(summaries):
            accumulators.setdefault(name, _Accumulator(merges[name])).add(summaries.pop(name), share)
    return {name: accumulators.pop(name).result() for name in list(accumulators)}


def _run(jobs: Sequence[Callable[[], dict[str, Any]]], merges: Mapping[str, Merge]) -> dict[str, Any]:
    """One task: run some jobs in turn, and merge their summaries."""
    return merged(((job(), 0) for job in jobs), merges)


def run(
    jobs: Iterable[tuple[Callable[[], dict[str, Any]], float]],
    merges: Mapping[str, Merge],
    cluster: str | None = None,
    threads: int | None = None,
) -> Iterator[tuple[dict[str, Any], float]]:
    """Run jobs, each some share of the work. Yield their summaries in order, with the share done so far."""
    running: deque[tuple[Future, float]] = deque()
    with _executor(cluster, threads) as (executor, slots), progress("Reading", 1) as advance:
        tasks, done = _batched(jobs, 0 if cluster is None else 1 / (4 * slots)), 0.0
        while True:
            while len(running) <= slots and (task := next(tasks, None)):
                running.append((executor.submit(_run, task[0], merges), task[1]))
            if not running:
                return
            future, share = running.popleft()
            wait_for([future])
            advance(share)
            yield future.result(), (done := done + share)


def _batched(jobs: Iterable[tuple[Any, float]], least_share: float) -> Iterator[tuple[list[Any], float]]:
    """Consecutive jobs in groups that make up some share of the work."""
    batch: list[Any] = []
    total = 0.0
    for job, share in jobs:
        batch, total = [*batch, job], total + share
        if total >= least_share or not share or len(batch) == _BLOCKS_IN_TASK:
            yield batch, total
            batch, total = [], 0.0
    if batch:
        yield batch, total


@contextmanager
def _executor(cluster: str | None, threads: int | None) -> Iterator[tuple[Executor, int]]:
    """What runs the tasks, and how many to keep waiting on it."""
    if cluster is not None:
        with dask_client(cluster) as client:
            yield client.get_executor(pure=False), 2 * max(sum(client.nthreads().values()), 1)
        return
    threads = threads or min(os.cpu_count() or 1, _MAX_THREADS)
    pool = ThreadPoolExecutor(threads)
    try:
        yield pool, threads
    finally:
        pool.shutdown(cancel_futures=True)
