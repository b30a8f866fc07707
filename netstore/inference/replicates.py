"""Independent replicates of a job, on this machine's cores or on a Dask cluster.

Each replicate has its own seed, and the results come back in order, so they do not depend on where they ran.
"""

from __future__ import annotations

import pickle
import time
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import numpy as np

from netstore.core.cluster import dask_client
from netstore.core.errors import InputError
from netstore.core.progress import progress

T = TypeVar("T")

MAX_REPLICATES = 1_000_000

#: Starting worker processes costs a second or two, so a job that is shorter than this stays in this one.
_WORTH_SHARING = 4.0


def replicate(
    job: Callable[[int], T],
    count: int,
    seed: int | Sequence[int],
    *,
    description: str = "Replicates",
    workers: int | None = None,
    cluster: str | None = None,
) -> list[T]:
    """Call `job` with each of `count` seeds derived from one. The job must be picklable.

    `workers` is the number of local processes: by default one for each core, if the job is long enough to
    gain from them. `cluster` is the address of a Dask scheduler, whose workers need netstore installed.
    """
    if not 1 <= count <= MAX_REPLICATES:
        raise InputError(f"`replicates` is {count:,}; it must be from 1 to {MAX_REPLICATES:,}.")
    if workers is not None and workers < 1:
        raise InputError(f"`workers` is {workers}; it must be at least 1.")
    seeds = (np.random.SeedSequence(seed).generate_state(count, np.uint64) >> 1).tolist()
    results: dict[int, T] = {}
    with progress(description, count) as advance:
        for batch in _locally(job, seeds, workers) if cluster is None else _on_cluster(job, seeds, cluster):
            results |= batch
            advance(len(batch))
    return [results[seed] for seed in seeds]


def _run(job: Callable[[int], T], seeds: list[int]) -> dict[int, T]:
    return {seed: job(seed) for seed in seeds}


def _batches(seeds: list[int], workers: int) -> list[list[int]]:
    """About eight batches for each worker, which evens out their loads."""
    step = len(seeds) // (8 * workers) + 1
    return [seeds[first : first + step] for first in range(0, len(seeds), step)]


def _locally(job: Callable[[int], T], seeds: list[int], workers: int | None) -> Iterator[dict[int, T]]:
    """Run replicates in this process until the rest are worth sharing among worker processes."""
    done, quickest = 0, np.inf
    # The first replicates pay for imports and compilation, so the quickest of three is the one to go by.
    while done < len(seeds) and (
        workers == 1 or (workers is None and (done < 3 or quickest * (len(seeds) - done) < _WORTH_SHARING))
    ):
        started = time.perf_counter()
        yield _run(job, seeds[done : done + 1])
        done, quickest = done + 1, min(quickest, time.perf_counter() - started)
    if done < len(seeds):
        import joblib

        workers = workers or joblib.cpu_count()
        tasks = (joblib.delayed(_run)(job, batch) for batch in _batches(seeds[done:], workers))
        yield from joblib.Parallel(workers, return_as="generator_unordered")(tasks)


def _on_cluster(job: Callable[[int], T], seeds: list[int], address: str) -> Iterator[dict[int, T]]:
    """Run batches of replicates on Dask's workers, and yield each as it finishes."""
    with dask_client(address) as client:
        from distributed import as_completed

        # As a task, and not as scattered data, the job can be rebuilt when the worker that holds it dies.
        shared = client.submit(pickle.loads, pickle.dumps(job), pure=False)
        batches = _batches(seeds, max(sum(client.nthreads().values()), 1))
        futures = [client.submit(_run, shared, batch, pure=False) for batch in batches]
        for future in as_completed(futures, loop=client.loop):
            yield future.result()
