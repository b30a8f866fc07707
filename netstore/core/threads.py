"""Running jobs such as Markov chains side by side, so that Ctrl-C still stops them."""

import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import TypeVar

Item = TypeVar("Item")
Answer = TypeVar("Answer")

_worker = threading.local()


def in_threads(job: Callable[[Item], Answer], items: Iterable[Item], threads: int) -> list[Answer]:
    """The job's answer for each item. A long job must call `raise_if_interrupted` now and then."""
    interrupted = threading.Event()
    with ThreadPoolExecutor(threads, initializer=setattr, initargs=(_worker, "stop", interrupted)) as pool:
        try:
            futures = [pool.submit(job, item) for item in items]
            wait_for(futures)
        except KeyboardInterrupt:
            interrupted.set()
            raise
    return [future.result() for future in futures]


def wait_for(futures: Sequence[Future]) -> None:
    """Wait in short spells. Under Polars's signal handler, one long wait would sleep through Ctrl-C."""
    while wait(futures, timeout=0.1).not_done:
        pass


def raise_if_interrupted() -> None:
    """End a job of `in_threads` if its caller was interrupted. Python tells only the main thread."""
    if hasattr(_worker, "stop") and _worker.stop.is_set():
        raise KeyboardInterrupt
