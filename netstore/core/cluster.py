"""Connecting to a Dask cluster."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from netstore.core.errors import InputError, NetstoreError

_CONNECT_SECONDS = 10


@contextmanager
def dask_client(address: str) -> Iterator[Any]:
    """A client of the scheduler at an address, whose failures are our own errors."""
    try:
        import distributed
    except ImportError:
        raise InputError("`cluster` needs Dask: in netstore's checkout, pip install '.[cluster]'.") from None
    if not address:
        raise InputError("The cluster's address is empty; give its scheduler's, such as tcp://HOST:8786.")
    try:
        client: Any = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address!r}: {error}") from None
    with client, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        try:
            yield client
        except (distributed.KilledWorker, distributed.CancelledError, ImportError) as error:
            raise NetstoreError(f"The cluster at {address!r} could not finish the job: {error}") from None
