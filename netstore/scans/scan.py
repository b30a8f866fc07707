"""`Scan`: a log that stays where it is, and is read block by block."""

from __future__ import annotations

import logging
import math
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from operator import methodcaller
from typing import Any, ClassVar, TypeAlias, TypeVar

import numpy as np
import polars as pl

import netstore
from netstore.core.errors import InputError
from netstore.core.memory import check_need, log_bytes
from netstore.core.results import counted
from netstore.networks import Interactions, Network, Provenance, Vertices, concat, require_network
from netstore.networks.kinds import NotInMemory
from netstore.networks.selection import period_bounds
from netstore.networks.times import Time
from netstore.scans import overview
from netstore.scans.merging import Block, Merge, Summariser, detached, joined_lists, merged, run
from netstore.scans.reading import Selection, Step, among_vertices, filtered

T = TypeVar("T")

#: The usual number of rows in a block.
BLOCK_ROWS = 5_000_000


@dataclass(frozen=True, eq=False, repr=False)
class Scan(NotInMemory):
    """A log of interactions that is read block by block, so that its size is not limited by memory.

    `netstore.scan` and `Store.scan` make one. `describe`, `analyze`, `rank`, `timeline`, `forecast`,
    `sample`, `write`, `Store.save` and a Hollywood `fit` take it in place of a network. It has the totals of
    `Interactions`, such as `rows`, `size`, `vertices` and `degrees`. The first that is used reads the log.

    Attributes:
        blocks: Lists the blocks, in the same order each time.
        origin: Where the rows come from, and the selections that have been made.
        cluster: The address of a Dask scheduler, whose workers then read the blocks.
        declared: Whether every block has the whole vertex table. If not, a selection keeps only the vertices
            of its own rows.
        shortcuts: For some summaries, a quicker way to get them than by reading. It may give None.

    Examples:
        >>> import polars as pl
        >>> calls = netstore.scan(pl.LazyFrame({"source": ["a", "b"], "target": ["b", "c"], "time": [1, 9]}))
        >>> calls.size, calls.between(5).load()
        (2, <Interactions: 1 edge, 2 vertices>)
    """

    unit: ClassVar[str] = Interactions.unit

    blocks: Callable[[], Iterable[Block]]
    origin: Provenance
    cluster: str | None = None
    declared: bool = False
    shortcuts: Mapping[str, Callable[[], Any]] = field(default_factory=dict)
    #: The most blocks that are read at once on this machine. By default one for each core, up to four.
    threads: int | None = None
    _selection: Selection = field(default_factory=Selection)
    #: Each block's first and last times, where known. Selections share this with the scan that they are of.
    _time_ranges: dict[int, tuple[Any, Any]] = field(default_factory=dict)
    #: The summaries that have been collected, by name.
    known: dict[str, Any] = field(default_factory=dict, init=False)
    _deferred: dict[str, tuple[Summariser, Merge]] = field(default_factory=dict, init=False)

    # Choosing rows

    def filter(self, condition: str | pl.Expr) -> Scan:
        """Keep the rows that meet a condition, as `Interactions.filter` does. It sees only its own row.

        Args:
            condition: A Polars expression, or one in Polars' SQL.

        Returns:
            A scan of those rows. Nothing is read yet.

        Examples:
            >>> calls = netstore.scan(pl.LazyFrame({"source": [1, 2], "target": [2, 3], "time": [1, 9]}))
            >>> calls.filter("time > 5").rows
            1
        """
        conditions = (*self._selection.conditions, condition)
        origin = self.origin.converted("filter", where=str(condition))
        return self._then(partial(filtered, condition), origin, conditions=conditions)

    def subgraph(self, vertices: str | pl.Expr | Iterable[Any]) -> Scan:
        """Keep the rows whose members are all among some vertices, as `Interactions.subgraph` does.

        Args:
            vertices: Their names, or a condition on `vertex` and the vertex attributes.

        Returns:
            A scan of those rows. Nothing is read yet.

        Examples:
            >>> calls = netstore.scan(pl.LazyFrame({"source": [1, 2], "target": [2, 3], "time": [1, 9]}))
            >>> calls.subgraph([1, 2]).rows
            1
        """
        if not isinstance(vertices, str | pl.Expr):
            vertices = pl.col("vertex").is_in([str(name) for name in vertices])
        origin = self.origin.converted("subgraph", vertices=str(vertices))
        return self._then(partial(among_vertices, vertices), origin)

    def between(
        self, since: Time | None = None, before: Time | None = None, timezone: str | None = None
    ) -> Scan:
        """Keep a period, as `Interactions.between` does. Blocks that lie outside it are not read.

        Args:
            since, before: Numbers in the units of the times, or dates. None leaves that side open.
            timezone: The zone of a date that names none. The default is UTC.

        Returns:
            A scan of that period.

        Raises:
            InputError: If the log has no times, or a date does not suit them.

        Examples:
            >>> calls = netstore.scan(pl.LazyFrame({"source": [1, 2], "target": [2, 3], "time": [1, 9]}))
            >>> calls.between(before=5).rows
            1
        """
        low, high = period_bounds(since, before, self._first_time_range(), timezone)
        bounds = {side: time for side, time in (("since", low), ("before", high)) if time is not None}
        origin = self.origin.converted("between", since=low, before=high)
        return self._then(methodcaller("between", low, high), origin, **bounds)

    def map(self, step: Step, origin: Provenance | None = None) -> Scan:
        """Apply a function to each block as it is read.

        Args:
            step: A function from a log to a log, which treats each row by itself.
            origin: The provenance of the result, if it differs.

        Returns:
            A scan of what the function gives.

        Examples:
            >>> paths = netstore.scan(pl.LazyFrame({"path": [["a", "b", "c"]]}))
            >>> paths.map(netstore.project).rows
            2
        """
        return self._then(step, origin or self.origin, converted=True)

    def _then(self, step: Step, origin: Provenance, **limits: Any) -> Scan:
        return replace(self, origin=origin, shortcuts={}, _selection=self._selection.then(step, **limits))

    def load(self) -> Interactions:
        """Read all the chosen rows into memory.

        Returns:
            The log, in time order.

        Raises:
            InputError: If they would not fit, or no row is left.

        Examples:
            >>> netstore.scan(pl.LazyFrame({"source": ["a"], "target": ["b"]})).load()
            <Interactions: 1 edge, 2 vertices>
        """
        log = self.load_within(math.inf)
        assert log is not None
        return log

    def load_within(self, most_bytes: float) -> Interactions | None:
        """Like `load`, but give None as soon as it is clear that the rows would take over `most_bytes`."""
        parts: list[Interactions] = []
        need = 0.0
        for found, done in self._results([_all_rows], {"rows": joined_lists}):
            for log in found.get("rows", ()):
                repeated = parts and log.vertices.names.equals(parts[0].vertices.names)
                parts.append(log.without_isolates() if repeated else log)
                need += log_bytes(log.rows, len(log.members))
            expected = need if self._selection.steps else need / (done or 1)
            if expected > most_bytes:
                return None
            check_need(expected, "Loading this log")
        if not parts:
            raise self._nothing_left()
        return replace(concat(parts), provenance=self.origin)

    # Reading

    def summarise(self, summariser: Summariser, merges: Mapping[str, Merge]) -> dict[str, Any]:
        """Summarise each block, and merge the summaries of each name."""
        deferred = dict(self._deferred)
        self._deferred.clear()
        merges = {**merges, **{name: merge for name, (_, merge) in deferred.items()}}
        summarisers = [summariser, *(other for other, _ in deferred.values())]
        results = self._results([partial(_detaching, each) for each in summarisers], merges)
        if not (found := merged(results, merges)):
            raise self._nothing_left()
        self.known.update({name: found.pop(name) for name in deferred})
        return found

    def defer(self, name: str, summariser: Summariser, merge: Merge) -> None:
        """Have the next pass, whatever it is for, also collect a summariser's summary into `known`."""
        self._deferred[name] = summariser, merge

    def each(
        self, summariser: Summariser, merges: Mapping[str, Merge], only: Container[int] | None = None
    ) -> Iterator[dict[str, Any]]:
        """The summaries of the blocks in order, or `only` of some. A cluster merges a few at a time.

        Unlike those of `summarise`, they are not copied, so one with text may keep its whole block in memory.
        """
        return (found for found, _ in self._results([summariser], merges, only))

    def _results(
        self, summarisers: list[Summariser], merges: Mapping[str, Merge], only: Container[int] | None = None
    ) -> Iterator[tuple[dict[str, Any], float]]:
        """The summaries of each block that may hold chosen rows, with the share of the log read by then."""
        jobs = (
            (partial(self._selection.summarise, summarisers, block.read, number, self.declared), block.share)
            for number, block in enumerate(self.blocks())
            if (only is None or number in only) and not self._is_outside_period(number, block)
        )
        for found, done in run(jobs, {**merges, "times": joined_lists}, self.cluster, self.threads):
            self._time_ranges.update(found.pop("times", ()))
            yield found, done

    def _nothing_left(self) -> InputError:
        selections = (step for step in self.origin.steps() if step.name in ("filter", "subgraph", "between"))
        made = [f"{name} {value}" for step in selections for name, value in step.details.items() if value]
        left_by = f"No row is left by the selection: {', '.join(made)}."
        return InputError(left_by if made else "The log has no rows.")

    def _is_outside_period(self, number: int, block: Block) -> bool:
        if self._selection.since is None and self._selection.before is None:
            return False
        first, last = self._time_range(number, block) or (None, None)
        return first is not None and self._selection.misses(first, last)

    def _time_range(self, number: int, block: Block) -> tuple[Any, Any] | None:
        """A block's first and last times, or None if it would have to be read to find them."""
        if number not in self._time_ranges and block.time_range:
            self._time_ranges[number] = block.time_range()
        return self._time_ranges.get(number)

    def _all_time_ranges(self) -> list[tuple[Any, Any]]:
        """Every block's range of times, or none if one of them would have to be read."""
        ranges = []
        for number, block in enumerate(self.blocks()):
            if (times := self._time_range(number, block)) is None:
                return []
            ranges.append(times)
        return ranges

    def _first_time_range(self) -> tuple[Any, Any]:
        """The first block's range of times, which shows their type and unit."""
        for number, block in enumerate(self.blocks()):
            if times := self._time_range(number, block):
                return times
            if (log := block.read(())).rows:
                return log.time_range
        raise self._nothing_left()

    def shortcut(self, name: str) -> Any:
        """A summary that can be had without reading the rows, or else None."""
        return self.shortcuts[name]() if name in self.shortcuts else None

    def summary(self, name: str) -> Any:
        """One of the summaries of `overview`. One pass collects them all."""
        if name not in self.known and (found := self.shortcut(name)) is not None:
            self.known[name] = found
        if name not in self.known:
            summariser = partial(overview.overview, ties=name == "tie_hashes")
            self.known.update(self.summarise(summariser, overview.MERGES))
            for why, lines in self.known["skipped"].items():
                logging.getLogger("netstore.reading").info("Skipped %s.", counted(lines, f"{why} line"))
        return self.known[name]

    # The totals that `Interactions` has too

    @cached_property
    def example(self) -> Interactions:
        """One row, with the kind of the whole log and the types of its columns."""
        return self.summary("example")

    @property
    def kind(self) -> str:
        return self.example.kind

    @property
    def directed(self) -> bool:
        return self.example.directed

    @property
    def ordered(self) -> bool:
        return self.example.ordered

    @property
    def attributes(self) -> pl.DataFrame:
        """The attributes' names and types, with no rows."""
        return self.example.attributes.clear()

    @property
    def rows(self) -> int:
        return self.summary("totals")["rows"].item()

    @property
    def size(self) -> int:
        return self.summary("totals")["size"].item()

    @cached_property
    def vertices(self) -> Vertices:
        return overview.vertex_table(self.summary("vertices"))

    @cached_property
    def degrees(self) -> np.ndarray:
        return self.summary("vertices")["degree"].to_numpy()

    @property
    def modes(self) -> dict[str, int] | None:
        return self.vertices.modes

    @property
    def size_counts(self) -> np.ndarray:
        return self.summary("size_counts")

    @property
    def has_loops(self) -> bool:
        return self.summary("has_loops")

    @cached_property
    def time_range(self) -> tuple[Any, Any]:
        """The first and last times, or None twice if there are none."""
        unread = not (self._selection.steps or "totals" in self.known or "totals" in self.shortcuts)
        if unread and (ranges := self._all_time_ranges()):
            return min(first for first, _ in ranges), max(last for _, last in ranges)
        totals = self.summary("totals")
        return totals.select("first", "last").row(0) if "first" in totals else (None, None)

    @property
    def provenance(self) -> Provenance:
        """The `origin`, with the lines that were skipped if the log has been read."""
        account = next((step.reading for step in self.origin.steps() if step.reading), None)
        skipped = dict(self.known.get("skipped", {}))
        return replace(self.origin, reading=account and {**account, "skipped": skipped})

    @property
    def tie_count(self) -> int:
        """The number of distinct interactions. Past 300,000 it is estimated, to about 0.2%."""
        hashes = self.summary("tie_hashes")
        if len(hashes) < overview.TIE_HASHES:
            return len(hashes)
        return min(round((len(hashes) - 1) * 2**64 / hashes[-1]), self.rows)

    def __repr__(self) -> str:
        return f"<Scan of the {self.origin}>"


def _all_rows(log: Interactions, block: int) -> dict[str, Any]:
    return {"rows": [detached(log)]}


def _detaching(summariser: Summariser, log: Interactions, block: int) -> dict[str, Any]:
    """A block's summaries, copied so that the block itself can be freed."""
    return {name: detached(summary) for name, summary in summariser(log, block).items()}


#: A log of interactions, in memory or not.
Log: TypeAlias = Interactions | Scan


def scanned(network: T) -> T | Scan:
    """Open a Polars `LazyFrame` as a scan, and return anything else as it is.

    Args:
        network: What the user passed as a network.

    Examples:
        >>> scanned(pl.LazyFrame({"source": ["a"], "target": ["b"]})).rows
        1
    """
    return netstore.scan(network) if isinstance(network, pl.LazyFrame) else network


def network_or_scan(given: object, who: str) -> Network | Scan:
    """Return a network or a scan. A Polars `LazyFrame` becomes a scan.

    Args:
        given: What the user passed as a network.
        who: The operation that needs one, as the subject of the error's sentence.

    Raises:
        InputError: If it is anything else.

    Examples:
        >>> network_or_scan(Interactions.from_lists(["ab"]), "Ranking")
        <Interactions: 1 edge, 2 vertices>
    """
    return given if isinstance(given := scanned(given), Scan) else require_network(given, who)


def summarise(log: Log, summariser: Summariser, merges: Mapping[str, Merge]) -> dict[str, Any]:
    """Summarise a log block by block. One in memory is a single block, so it needs no merging.

    Args:
        log: `Interactions` or a scan.
        summariser: Gives a block's summaries by name, from its rows and its number.
        merges: For each name, the function that makes one summary from a list of them.

    Returns:
        The whole log's summaries by name.

    Raises:
        InputError: If a scan has no rows, or a summary would outgrow memory.

    Examples:
        >>> summarise(Interactions.from_lists(["ab", "bc"]), lambda log, _: {"rows": log.rows}, {"rows": sum})
        {'rows': 2}
    """
    return log.summarise(summariser, merges) if isinstance(log, Scan) else summariser(log, 0)


def mapped(log: Log, step: Step) -> Log:
    """Apply a function to a log: at once if it is in memory, and to a scan's blocks as they are read.

    Args:
        log: `Interactions` or a scan.
        step: A function from a log to a log, which treats each row by itself.

    Examples:
        >>> mapped(Interactions.from_lists(["abc"]), netstore.project)
        <Interactions: 2 edges, 3 vertices>
    """
    return log.map(step) if isinstance(log, Scan) else step(log)
