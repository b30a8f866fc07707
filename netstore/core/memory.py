"""Refusing a job that would run the machine out of memory."""

import os
from contextlib import suppress
from pathlib import Path

from netstore.core.errors import InputError

_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")
#: A job that needs less than this is not worth asking the system about.
_SMALL = 10**8

SELECT_OR_SAMPLE = (
    "Choose fewer rows, with `since`, `last` or `where`, or draw a sample with `netstore.sample`."
)


def available() -> float:
    """The bytes that a job may use: NETSTORE_MEMORY gigabytes if that is set, or else what is free."""
    if setting := os.environ.get("NETSTORE_MEMORY"):
        try:
            return float(setting) * 1e9
        except ValueError:
            raise InputError(f"NETSTORE_MEMORY is {setting!r}; give a number of gigabytes.") from None
    import psutil

    limits = [psutil.virtual_memory().available]
    with suppress(OSError, ValueError):  # There is no container, or it has no limit.
        limits.append(int(_CONTAINER_LIMIT.read_text()))
    return min(limits)


def check_need(needed: float, job: str, advice: str = SELECT_OR_SAMPLE) -> None:
    """Refuse a job whose estimated need, in bytes, is more than is available."""
    if (needed > _SMALL or "NETSTORE_MEMORY" in os.environ) and needed > (limit := available()):
        raise InputError(
            f"{job} would take about {needed / 1e9:.2g} GB of memory, and {limit / 1e9:.2g} GB is available. "
            f"{advice}"
        )


def log_bytes(rows: float, members: float) -> float:
    """About how much memory it takes to hold and analyse a log of this size."""
    return 120 * rows + 40 * members
