"""A network named as commands and scenarios name it: a file or a stored name, and explicit steps after."""

from __future__ import annotations

from contextlib import nullcontext
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any

import netstore
from netstore.core.errors import InputError

if TYPE_CHECKING:
    from netstore.networks import Network
    from netstore.store import Store


def is_stored(source: str) -> bool:
    """A source with a dot or a slash is a file or folder, `-` is standard input, and any other is stored."""
    return source != "-" and not any(mark in source for mark in "./\\")


def load(
    source: str,
    *,
    store: Store | None = None,
    project: bool = False,
    threshold: int | None = None,
    bin: str | float | timedelta | None = None,
    snapshot: str | float | datetime | None = None,
    **reading: Any,
) -> Network:
    """Read a file with the options of `netstore.read`, or load a stored network; then convert it."""
    from netstore.networks import History, conversions, require
    from netstore.networks.durations import parse_duration, parse_time

    network: Any
    if not is_stored(source):
        network = netstore.read(source, **reading)
    elif reading:
        raise InputError(
            f"--{next(iter(reading)).replace('_', '-')} is for reading a file, and {source!r} names a stored "
            f"network. For a file of that name, write ./{source}."
        )
    else:
        with nullcontext(store) if store else netstore.Store() as opened:
            network = opened.load(source)
    if project:
        network = conversions.project(network)
    if bin is not None:
        width = parse_duration(bin) if isinstance(bin, str) else bin
        network = conversions.bin_waves(network, width, 1 if threshold is None else threshold)
    elif threshold is not None:
        network = conversions.threshold(network, threshold)
    if snapshot is not None:
        history = require(network, (History,), "--snapshot")
        network = history.snapshot(parse_time(snapshot) if isinstance(snapshot, str) else snapshot)
    return network
