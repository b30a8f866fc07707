"""Getting rows out of a scan: those that a rule chooses, a sample, the latest, or all in time order."""

from __future__ import annotations

import pickle
import tempfile
from collections import defaultdict
from collections.abc import Callable, Container, Generator, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np
import polars as pl

from netstore.core.errors import InputError
from netstore.core.memory import check_need, log_bytes
from netstore.networks import Interactions, Vertices, concat
from netstore.networks.rows import Rows
from netstore.numerics import ragged
from netstore.scans.merging import detached, joined_lists
from netstore.scans.scan import Log, Scan

T = TypeVar("T")

#: The sizes of a scan's `Excerpts`: interactions that are drawn uniformly, and its last rows.
SAMPLED, LATEST = 200_000, 500_000
#: A scan of no more rows than this is analysed whole.
FEW_ROWS = 1_000_000
#: About how many rows each part of `in_time_order` has, when blocks overlap in time.
_ORDERED_ROWS = 500_000

#: Chooses rows of a block, given the number of its first row in the whole log.
Choice = Callable[[Interactions, int], np.ndarray]


def first_numbers(scan: Scan, of: str = "rows") -> dict[int, int]:
    """For each block that has rows, how many "rows" come before it, or for "size" how many interactions."""
    blocks = scan.summary("blocks")
    return dict(zip(blocks["block"], ragged.offsets_of(blocks[of].to_numpy()).tolist(), strict=False))


def is_in_time_order(scan: Scan) -> bool:
    """Whether each block ends before the next begins, so that rows are numbered as in memory."""
    blocks = scan.summary("blocks")
    return "first" not in blocks or bool((blocks["first"][1:] >= blocks["last"][:-1]).all())


def chosen_rows(
    scan: Scan, choose: Choice | None = None, only: Container[int] | None = None
) -> Iterator[tuple[np.ndarray, Rows]]:
    """For each block, the numbers of the chosen rows, and those rows on the scan's own vertex table."""
    for found in scan.each(partial(_chosen, choose, first_numbers(scan)), {"rows": joined_lists}, only):
        for numbers, log in found.get("rows", ()):
            yield numbers, _conformed(log, scan)


def _chosen(choose: Choice | None, firsts: dict[int, int], log: Interactions, block: int) -> dict[str, Any]:
    rows = np.arange(log.rows) if choose is None else choose(log, firsts[block])
    part = log if choose is None else detached(log.take(rows).without_isolates())
    return {"rows": [(rows + firsts[block], part)]}


def _conformed(log: Interactions, scan: Scan) -> Rows:
    """A block's rows with the vertex numbers, columns and types of the whole log."""
    rows, like = Rows.of(log), Rows.of(scan.example)

    def columns(frame: pl.DataFrame, types: pl.Schema, height: int) -> pl.DataFrame:
        blank = pl.Series(dtype=pl.Null).clear(height)
        return pl.DataFrame({name: frame.get_column(name, default=blank).cast(types[name]) for name in types})

    return Rows(
        scan.vertices.numbers(log.vertices.names)[log.members],
        log.offsets,
        columns(rows.own, like.own.schema, log.rows).with_columns(pl.col("^count$").fill_null(1)),
        columns(rows.attributes, like.attributes.schema, log.rows),
        columns(rows.member_attributes, like.member_attributes.schema, len(log.members)),
    )


def gather(scan: Scan, choose: Choice, only: Container[int] | None = None) -> tuple[np.ndarray, Rows]:
    """All the chosen rows and their numbers, unless they would not fit in memory."""
    numbers, parts, need = [np.arange(0)], [Rows.of(empty_log(scan))], 0.0
    for found, rows in chosen_rows(scan, choose, only):
        check_need(need := need + log_bytes(len(rows), len(rows.members)), "Holding these rows")
        numbers.append(found)
        parts.append(rows)
    return np.concatenate(numbers), Rows.concat(parts)


def numbered_rows(scan: Scan, numbers: np.ndarray) -> Rows:
    """Rows by number, in the order given. Only their own blocks are read."""
    wanted, firsts = ragged.distinct(numbers), first_numbers(scan)
    blocks = np.array([*firsts])[np.searchsorted([*firsts.values()], wanted, "right") - 1]
    rows = gather(scan, partial(_among, wanted), set(ragged.distinct(blocks).tolist()))[1]
    return rows.take(np.searchsorted(wanted, numbers))


def _among(numbers: np.ndarray, log: Interactions, first: int) -> np.ndarray:
    return numbers[slice(*np.searchsorted(numbers, [first, first + log.rows]))] - first


def log_of_rows(scan: Scan, rows: Rows, vertices: Vertices | None = None) -> Interactions:
    """Rows as a log like the scan's. Their members are numbers in `vertices`, by default the scan's own."""
    fields = {"directed": scan.directed, "ordered": scan.ordered, "provenance": scan.origin}
    return rows.to_network(scan.kind, scan.vertices if vertices is None else vertices, **fields)


def empty_log(scan: Scan) -> Interactions:
    """A log with a scan's kind, columns, vertices and origin, and with no rows."""
    return log_of_rows(scan, Rows.of(scan.example).take(np.arange(0)))


def in_time_order(scan: Scan) -> Generator[Interactions]:
    """The whole log in consecutive parts, each on the scan's vertex table.

    Blocks that overlap in time are sorted through a temporary file, by distribution into periods.
    """
    if is_in_time_order(scan):
        yield from (log_of_rows(scan, rows) for _, rows in chosen_rows(scan))
        return
    quantiles = scan.summary("quantiles")
    marks = np.searchsorted(quantiles["rows"].cum_sum(), np.arange(_ORDERED_ROWS, scan.rows, _ORDERED_ROWS))
    cuts = quantiles["time"].gather(marks).unique(maintain_order=True)
    places: dict[int, list[int]] = defaultdict(list)
    try:
        with tempfile.TemporaryFile() as spool:
            for _, rows in chosen_rows(scan):
                # Even periods lie between two cuts. An odd one holds the rows at a cut, which may be many.
                sides = [rows.own["time"].search_sorted(cuts, side).to_numpy() for side in ("left", "right")]  # type: ignore[call-overload]
                edges = [0, *np.column_stack(sides).ravel().tolist(), len(rows)]
                for period in np.flatnonzero(np.diff(edges)).tolist():
                    places[period].append(spool.tell())
                    pickle.dump(rows.take(np.arange(edges[period], edges[period + 1])), spool)
            waiting: list[Rows] = []
            for period in sorted(places):
                for place in places[period]:
                    spool.seek(place)
                    waiting.append(pickle.load(spool))
                    complete = period % 2 or place == places[period][-1]
                    if complete and 2 * sum(map(len, waiting)) >= _ORDERED_ROWS:
                        yield log_of_rows(scan, Rows.concat(waiting))
                        waiting = []
            yield from [log_of_rows(scan, Rows.concat(waiting))] if waiting else ()
    except OSError as error:
        raise InputError(
            f"The rows are not in time order, and could not be sorted in {tempfile.gettempdir()}: "
            f"{error.strerror}. Set TMPDIR to a folder with more room."
        ) from error


class Excerpts(NamedTuple):
    """A uniform sample of a log and its last rows, for the methods that cannot work from summaries.

    For a log in memory, both are the whole log.
    """

    sample: Interactions
    latest: Interactions

    def distinct(self) -> list[Interactions]:
        """Both, unless they are one. Slow change shows in the sample, and bursts in the latest rows."""
        return [self.sample] if self.sample is self.latest else [*self]


def loaded_if_small(network: T) -> T | Interactions:
    """Load a scan of at most `FEW_ROWS` rows, so that all of it is analysed. Leave anything else."""
    return network.load() if isinstance(network, Scan) and network.rows <= FEW_ROWS else network


def excerpts(log: Log) -> Excerpts:
    """`SAMPLED` interactions drawn uniformly and the `LATEST` rows. They depend on the data alone."""
    if not isinstance(log, Scan):
        return Excerpts(log, log)
    if "excerpts" not in log.known:
        if "block excerpts" not in log.known:
            defer_excerpts(log)
            log.summarise(_nothing, {})
        sample, latest = (concat(parts) for parts in zip(*log.known.pop("block excerpts"), strict=True))
        latest = latest.take(np.arange(max(latest.rows - LATEST, 0), latest.rows))
        parts = (replace(part.without_isolates(), provenance=log.origin) for part in (sample, latest))
        log.known["excerpts"] = Excerpts(*parts)
    return log.known["excerpts"]


def defer_excerpts(scan: Scan) -> None:
    """Have the next pass over a scan collect its excerpts too."""
    drawn = np.random.default_rng(0).choice(scan.size, min(SAMPLED, scan.size), replace=False, shuffle=False)
    firsts = first_numbers(scan, "size"), first_numbers(scan)
    summariser = partial(_block_excerpts, np.sort(drawn), *firsts, _start_of_latest(scan))
    scan.defer("block excerpts", summariser, joined_lists)


def _nothing(log: Interactions, block: int) -> dict[str, Any]:
    return {}


def _start_of_latest(scan: Scan) -> Any:
    """A time, or without times a row's number, from which on there are at least `LATEST` rows."""
    if scan.time_range[0] is None:
        return scan.rows - LATEST
    quantiles = scan.summary("quantiles")
    later = quantiles.filter(pl.col("rows").cum_sum(reverse=True) > 1.5 * LATEST)
    return later["time"][-1] if later.height else scan.time_range[0]


def _block_excerpts(
    drawn: np.ndarray, sizes: dict[int, int], rows: dict[int, int], start: Any, log: Interactions, block: int
) -> dict[str, Any]:
    """A block's share of the `drawn` interactions, and its rows from `start` on.

    `sizes` and `rows` give the numbers of interactions and of rows that come before each block.
    """
    own = drawn[slice(*np.searchsorted(drawn, [sizes[block], sizes[block] + log.size]))] - sizes[block]
    own = own if log.count is None else np.searchsorted(np.cumsum(log.weights), own, "right")
    first = start - rows[block] if log.time is None else int((log.time < start).sum())
    latest = np.arange(max(first, log.rows - LATEST, 0), log.rows)
    parts = log.take(own, count=None), log.take(latest)
    return {"block excerpts": [[part.without_isolates() for part in parts]]}
