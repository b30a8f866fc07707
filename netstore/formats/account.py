"""The account of how a source was read: as a record for `describe`, and as one line for the user."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from netstore.core.results import counted
from netstore.formats.options import Options
from netstore.networks import Network
from netstore.networks.columns import set_fields
from netstore.networks.times import is_unix_seconds

#: Says, at the level INFO, how each file was read. The command line prints it.
log = logging.getLogger("netstore.reading")


def note_reading(network: Network, **facts: Any) -> None:
    """Add to the `reading` in the provenance of a network that is being read, and is not yet the user's."""
    reading = {**(network.provenance.reading or {}), **facts}
    set_fields(network, provenance=replace(network.provenance, reading=reading))


def reported(name: str, readings: list[dict[str, Any]], network: Network, options: Options) -> dict[str, Any]:
    """Join the readings of a source's parts, and log the result. The columns are the first part's."""
    reading = {"format": None, "shape": None, "columns": {}, **readings[0], "files": len(readings)}
    for key in ("skipped", "unread"):
        counts = [each.get(key, {}) for each in readings]
        reading[key] = {why: sum(count.get(why, 0) for count in counts) for each in counts for why in each}
    first, last = network.time_range
    unit = "instants" if first is not None and not isinstance(first, int | float) else None
    reading["time_unit"] = options.time_unit or ("s" if is_unix_seconds(first, last) else unit)
    reading["timezone"] = options.timezone
    if reading["format"]:
        read = f"{len(readings):,} files" if len(readings) > 1 else repr(name)
        log.info("Read %s as %s.", read, _in_words(reading, network))
    return reading


def _in_words(reading: Mapping[str, Any], network: Network) -> str:
    """One line that says how a file was read."""
    shape = {"rows": None, "netstore": "written by netstore"}.get(reading["shape"], reading["shape"])
    roles = sorted(reading["columns"].items(), key=lambda item: item[0] in ("attribute", "unused"))
    units = {None: "times are plain numbers", "s": "times are Unix seconds", "instants": "times are dates"}
    times = units.get(reading["time_unit"], f"times are in {reading['time_unit']}")
    clauses = [
        ", ".join(f"{role} = {' + '.join(names[:6])}{' + ...' * (len(names) > 6)}" for role, names in roles),
        "directed" if network.directed else "undirected",
        f"two modes, {' and '.join(network.modes)}" if network.modes else "",
        "no times" if network.time_range[0] is None else times,
        f"local times are in {reading['timezone']}" if reading["timezone"] else "",
        *(f"{counted(lines, f'{why} line')} skipped" for why, lines in reading["skipped"].items()),
        *(f"not read: {what} ({count:,})" for what, count in reading["unread"].items()),
    ]
    line = f"{reading['format']}{f' ({shape})' if shape else ''}: {'; '.join(filter(None, clauses))}"
    return line.replace("\n", " ")
