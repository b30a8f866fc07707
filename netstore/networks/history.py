"""A graph over time."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import KW_ONLY, InitVar, dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, ClassVar, NamedTuple

import numpy as np
import polars as pl

from netstore.core.errors import InputError
from netstore.core.results import counted
from netstore.networks import columns
from netstore.networks.graph import Graph, Ties, checked_ends
from netstore.networks.provenance import Provenance
from netstore.networks.selection import within
from netstore.networks.times import Time, show_time, time_in
from netstore.networks.vertices import Vertices
from netstore.numerics import ragged

#: Rows are sorted about this many at a time, which stay in the cache.
_PART_ROWS = 2**16


class TieChanges(NamedTuple):
    """Ties that form or dissolve, in time order. Each array has an entry for each change.

    Attributes:
        time: When the change happens.
        source, target: The vertex numbers at the two ends of the tie.
        formed: True where the tie forms, and false where it dissolves.

    Examples:
        >>> changes = TieChanges(*map(np.array, ([1, 4], [0, 0], [1, 1], [True, False])))
        >>> History.from_changes(Vertices.numbered(2), changes, times=[0, 5]).to_frame().rows()
        [('0', '1', 1, 4)]
    """

    time: np.ndarray
    source: np.ndarray
    target: np.ndarray
    formed: np.ndarray

    @classmethod
    def joined(cls, blocks: Sequence[TieChanges]) -> TieChanges:
        """One or more blocks of changes, end to end."""
        return cls(*map(np.concatenate, zip(*blocks, strict=True)))


@dataclass(frozen=True, eq=False, repr=False)
class History(Ties):
    """Spells: a tie is present from `start` up to but not including `end`, or for good if `end` is null.

    Spells are put in order of their start, stably. `from_waves` and `from_graphs` build a history of waves.

    Args:
        vertices: The vertex table, isolates included.
        source, target: The vertex numbers at the two ends of each spell. An undirected spell is held with the
            lower number as its source.
        start, end: Numbers or instants.
        times: The times at which the graph was observed: its waves.
        continuous: Whether it was observed without a break from the first of those times to the last.
        directed: Whether a tie runs from its source to its target.
        attributes: A row for each spell.
        provenance: Where the history came from.
        disjoint: The caller guarantees that no two spells of a pair overlap, so that is not checked.

    Raises:
        InputError: If a spell is a loop, ends no later than it starts, or overlaps another of its pair.

    Examples:
        >>> history = History.from_waves(Vertices.numbered(3), [0, 0, 1], [1, 1, 2], wave=[1, 2, 2])
        >>> history.to_frame().rows()
        [('0', '1', 1, None), ('1', '2', 2, None)]
    """

    kind: ClassVar[str] = "history"

    start: pl.Series
    end: pl.Series
    _: KW_ONLY
    times: pl.Series
    continuous: bool = False
    disjoint: InitVar[bool] = False

    def __post_init__(self, disjoint: bool) -> None:
        ends = checked_ends(self.vertices, self.source, self.target)
        source, target = map(np.copy, ends) if self.directed else (np.minimum(*ends), np.maximum(*ends))
        start, end, times = _one_type(
            columns.time_column(self.start, "start"),
            columns.time_column(self.end, "end", open_ended=True),
            columns.time_column(self.times).unique().sort(),
        )
        if not len(times):
            raise InputError("A history needs at least one time at which it was observed.")
        columns.check_height(start, len(source), "starts")
        columns.check_height(end, len(source), "ends")
        columns.check_height(self.attributes, len(source), "rows of attributes")
        if not start.is_sorted():
            order = ragged.stable_order(start.to_physical().to_numpy())
            source, target, start, end = source[order], target[order], start.gather(order), end.gather(order)
            columns.set_fields(self, attributes=columns.take(self.attributes, order))
        source, target = (columns.frozen(ends, np.int32) for ends in (source, target))
        columns.set_fields(self, source=source, target=target, start=start, end=end, times=times)
        for row in (end <= start).arg_true().head(1):
            raise self._wrong_spell(row, f"ends at {end[row]}, which is not later")
        if not disjoint:
            following = _following(ragged.pair_keys(source, target, True), self.size)
            again = np.flatnonzero(following >= 0)
            for place in (start.gather(following[again]) < end.gather(again)).fill_null(True).arg_true()[:1]:
                raise self._wrong_spell(int(following[again[place]]), "overlaps the one before")

    def _wrong_spell(self, row: int, fault: str) -> InputError:
        source, target = self.vertices.names.gather([self.source[row], self.target[row]])
        return InputError(f"The spell of {source!r} and {target!r} that starts at {self.start[row]} {fault}.")

    @classmethod
    def from_changes(cls, vertices: Vertices, changes: TieChanges, **fields: Any) -> History:
        """A history from changes to an empty graph. The ties of an initial graph form at the first time.

        Spells keep the order in which they formed. One that dissolves as it forms is no spell.
        """
        time = changes.time
        if (time[1:] < time[:-1]).any():
            raise InputError("The changes of a history must be in time order.")
        keys = ragged.pair_keys(changes.source, changes.target, fields.get("directed", False))
        formed = np.asarray(changes.formed, bool)
        ended = _following(keys, len(vertices), formed).compress(formed)
        del keys
        start, end, endless = time.compress(formed), time[ended], ended < 0
        source, target = changes.source.compress(formed), changes.target.compress(formed)
        if not (lasts := endless | (start != end)).all():
            source, target = source[lasts], target[lasts]
            start, end, endless = start[lasts], end[lasts], endless[lasts]
        spells = pl.Series(start), pl.Series(end).scatter(np.flatnonzero(endless), None)
        return cls(vertices, source, target, *spells, disjoint=True, **fields)

    @classmethod
    def from_waves(
        cls, vertices: Vertices, source: Any, target: Any, wave: Any, *, times: Any = None, **fields: Any
    ) -> History:
        """Build a history from the ties present at each wave. A spell ends at the first wave that lacks it.

        Args:
            vertices: The vertex table.
            source, target: The vertex numbers at the two ends of each tie that was observed.
            wave: The time of the wave at which each was observed.
            times: The times of all the waves. It is needed only if some wave may have no ties.
            **fields: Further fields, such as `directed`.

        Returns:
            The history, with a spell for each run of consecutive waves that hold a tie.

        Raises:
            InputError: If a tie is a loop, or its wave is not among the `times`.

        Examples:
            >>> History.from_waves(Vertices.numbered(2), [0], [1], wave=[1], times=[1, 2]).to_frame().rows()
            [('0', '1', 1, 2)]
        """
        wave = columns.time_column(wave, "wave")
        wave, times = _one_type(wave, columns.time_column(wave if times is None else times).unique().sort())
        keys = ragged.pair_keys(*checked_ends(vertices, source, target), fields.get("directed", False))
        steps = wave.replace_strict(times, np.arange(len(times)), default=None, return_dtype=pl.Int32)
        if steps.has_nulls():
            raise InputError("Some ties belong to a wave that is not among the times of observation.")
        return cls.from_steps(vertices, keys, steps.to_numpy(), times, **fields)

    @classmethod
    def from_steps(
        cls, vertices: Vertices, keys: np.ndarray, steps: np.ndarray, times: pl.Series, **fields: Any
    ) -> History:
        """Like `from_waves`, given each tie's pair key and the number of its wave among sorted `times`."""
        if (steps[1:] < steps[:-1]).any():
            order = ragged.stable_order(steps)
            keys, steps = keys[order], steps[order]
        keys, first, last = _runs(keys, steps.astype(np.int32, copy=False), len(vertices))
        spells = times.gather(first.view(np.uint32)), times.shift(-1).gather(last.view(np.uint32))
        return cls(vertices, *ragged.key_pairs(keys), *spells, times=times, disjoint=True, **fields)

    @classmethod
    def from_graphs(cls, graphs: Sequence[Graph], times: Any = None, **fields: Any) -> History:
        """Build a history from one graph for each wave.

        Args:
            graphs: One or more graphs on the same vertex table.
            times: The time of each wave. The default is 0, 1, 2 and so on.
            **fields: Further fields, such as `provenance`.

        Returns:
            The history of those waves.

        Raises:
            InputError: If the graphs differ in their vertices or their directedness.

        Examples:
            >>> graph = Graph(Vertices.numbered(2), [0], [1])
            >>> History.from_graphs([graph, graph])
            <History: 2 vertices, 1 spell>
        """
        first, names = graphs[0], graphs[0].vertices.names
        if any(
            graph.directed != first.directed or not graph.vertices.names.equals(names) for graph in graphs
        ):
            raise InputError("The waves of a history need the same vertex table and the same directedness.")
        times = columns.time_column(np.arange(len(graphs)) if times is None else times)
        wave = times.gather(np.repeat(np.arange(len(graphs)), [graph.rows for graph in graphs]))
        ends = ragged.key_pairs(np.concatenate([graph.keys for graph in graphs]))
        return cls.from_waves(first.vertices, *ends, wave, times=times, directed=first.directed, **fields)

    @property
    def merged(self) -> History:
        """The same ties, where a spell that ends as its pair's next one begins is one with it.

        Its starts and ends are all changes of the graph. If any spells are merged, it has no attributes.
        """
        following = _following(ragged.pair_keys(self.source, self.target, True), self.size)
        again = np.flatnonzero(following >= 0)
        again = again[(self.start.gather(following[again]) == self.end.gather(again)).to_numpy()]
        if not len(again):
            return self
        last, first = np.arange(self.rows), np.ones(self.rows, bool)
        last[again], first[following[again]] = following[again], False
        while (last != last[last]).any():
            last = last[last]
        start, end = self.start.filter(first), self.end.gather(last[first])
        return replace(self, attributes=pl.DataFrame()).take(first, start=start, end=end)

    @property
    def spell_times(self) -> list[pl.Series]:
        """The columns `start` and `end`."""
        return [self.start, self.end]

    def elapsed(self, times: pl.Series) -> np.ndarray:
        """How long after the first observation some times are, in seconds for instants. No end is NaN."""
        ticks = times.to_physical() - columns.check_span(self.times).to_physical()[0]
        return self._in_seconds(ticks.to_numpy())

    @cached_property
    def gaps(self) -> np.ndarray:
        """The time from each wave to the next."""
        ticks = columns.check_span(self.times).to_physical().to_numpy()
        return columns.frozen(self._in_seconds(np.diff(ticks)), np.float64)

    def _in_seconds(self, ticks: np.ndarray) -> np.ndarray:
        """Differences of instants, from microseconds to seconds. Those of numbers keep their unit."""
        return ticks / (1e6 if self.times.dtype == columns.INSTANT else 1.0)

    def waves_before(self, times: pl.Series) -> np.ndarray:
        """How many waves come before each of some starts or ends. All come before a missing end."""
        counts = np.searchsorted(self.times.to_physical().to_numpy(), times.to_physical().fill_null(0))
        counts[times.is_null().to_numpy()] = len(self.times)
        return counts

    @property
    def time_range(self) -> tuple[Any, Any]:
        """The first and last times of observation."""
        return self.times[0], self.times[-1]

    def snapshot(self, time: Time, timezone: str | None = None) -> Graph:
        """Take the graph at one time. After the last observation it stays as it was.

        Args:
            time: A number in the units of the times, or a date.
            timezone: The zone of a date that names none. The default is UTC.

        Returns:
            The ties that are present then, on the history's vertex table.

        Raises:
            InputError: If the time is before the history, or is a date and does not suit its times.

        Examples:
            >>> History.from_waves(Vertices.numbered(3), [0, 1], [1, 2], wave=[1, 2]).snapshot(1)
            <Graph: 3 vertices, 1 tie>
        """
        given, time = time, time_in(time, *self.time_range, timezone)
        at = columns.time_column([time])
        if (at < self.times[:1]).all() and (at < self.start[:1]).all():
            first, last = (show_time(end, *self.time_range) for end in self.time_range)
            raise InputError(f"{given} is before this history, which runs from {first} to {last}.")
        live = (self.start <= at) & (self.end > at).fill_null(True)
        return self._graph(live.arg_true().to_numpy(), time)

    def _graph(self, spells: np.ndarray, time: Any) -> Graph:
        """The snapshot at a time, given the numbers of the spells that are present then."""
        return Graph(
            self.vertices,
            self.source[spells],
            self.target[spells],
            directed=self.directed,
            attributes=columns.take(self.attributes, spells),
            provenance=self.provenance.converted("snapshot", time=time),
        )

    def waves(self) -> list[Graph]:
        """Build the graph at each time of observation.

        Returns:
            One graph for each of the history's `times`.

        Examples:
            >>> history = History.from_waves(Vertices.numbered(3), [0, 0, 1], [1, 1, 2], wave=[1, 2, 2])
            >>> [graph.rows for graph in history.waves()]
            [1, 2]
        """
        first, stop = self.waves_before(self.start), self.waves_before(self.end)
        wave, _ = ragged.runs(first, stop - first)
        spells = np.repeat(np.arange(self.rows), stop - first)[ragged.stable_order(wave)]
        cuts = np.cumsum(np.bincount(wave, minlength=len(self.times)))[:-1]
        return list(map(self._graph, np.split(spells, cuts), self.times))

    def _during(self, since: Any, before: Any, provenance: Provenance) -> History | None:
        """The waves or the stretch within a period, with the spells cut to fit. None if there is none."""
        times = self.times.filter(within(self.times, since, before))
        if self.continuous:
            first, last = self.time_range
            first = first if since is None else max(since, first)
            last = last if before is None else min(before, last)
            times = pl.Series([first, last], strict=False) if first < last else times
        if not len(times):
            return None
        start, end, times = _one_type(self.start, self.end, columns.time_column(times))
        until = start < before if self.continuous and before is not None else start <= times[-1]
        kept = until & (end > times[0]).fill_null(True)
        unseen = end > times[-1] if before is None else (end > times[-1]) | (end >= before)
        start, end = start.clip(times[0]), end.set(unseen.fill_null(False), None)
        spells = {"start": start.filter(kept), "end": end.filter(kept)}
        return self.take(kept, **spells, times=times, provenance=provenance)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, History):
            return NotImplemented
        numbers = self.vertices.matching(other.vertices)
        if numbers is None or (self.directed, self.continuous) != (other.directed, other.continuous):
            return False
        mine = self._spells(self.source, self.target)
        theirs = other._spells(numbers[other.source], numbers[other.target])
        return self.times.equals(other.times, check_dtypes=True) and columns.same_attributes(mine, theirs)

    def _spells(self, source: np.ndarray, target: np.ndarray) -> pl.DataFrame:
        keys = pl.Series("key", ragged.pair_keys(source, target, self.directed))
        return columns.beside([keys, self.start, self.end], self.attributes).sort("key", "start")

    def __repr__(self) -> str:
        return f"<History: {counted(self.size, 'vertex')}, {counted(self.rows, 'spell')}>"


def _by_pair(keys: np.ndarray, vertices: int) -> np.ndarray:
    """The stable order of some pair keys. Narrowed to `source * vertices + target`, they sort faster."""
    narrow = keys >> 32
    narrow *= vertices - 2**32
    narrow += keys
    return ragged.stable_order(narrow)


def _following(keys: np.ndarray, vertices: int, asked: np.ndarray | None = None) -> np.ndarray:
    """For each row, or at least each that is `asked` about, the next row of the same pair, or -1.

    Each part of the rows is sorted with the earlier ones that have found no next row yet.
    """
    following, waiting, stop = np.full(len(keys), -1, np.int32), np.empty(0, np.int32), 0
    while stop < len(keys):
        start, stop = stop, min(stop + max(_PART_ROWS, 4 * len(waiting)), len(keys))
        rows = np.append(waiting, np.arange(start, stop, dtype=np.int32))
        part = keys.take(rows)
        order = _by_pair(part, vertices)
        rows, part = rows.take(order), part.take(order)
        last = np.append(part[1:] != part[:-1], True)
        following[rows] = np.where(last, -1, np.roll(rows, -1))
        waiting = rows.compress(last)
        waiting = waiting if asked is None else waiting.compress(asked.take(waiting))
    return following


def _runs(keys: np.ndarray, steps: np.ndarray, vertices: int) -> list[np.ndarray]:
    """The key, first step and last step of each run of consecutive steps of a pair, by first step and key.

    The rows come in order of step, and are cut between steps into parts. The parts are taken from last to
    first, and each hands the runs at its first step on to the one before.
    """
    cuts = ragged.distinct(steps.searchsorted(steps[::_PART_ROWS])).tolist() or [0]
    parts, handed = [], [keys[:0], steps[:0], steps[:0]]
    for start, stop in reversed(list(pairwise([*cuts, len(keys)]))):
        key, first, last = map(np.append, (keys[start:stop], *[steps[start:stop]] * 2), handed)
        order = _by_pair(key, vertices)
        key, first, last = key.take(order), first.take(order), last.take(order)
        breaks = np.ones(len(key) + 1, bool)
        breaks[1:-1] = (key[1:] != key[:-1]) | (first[1:] > last[:-1] + 1)
        bounds = np.flatnonzero(breaks)
        order = ragged.stable_order(first.take(bounds[:-1]))
        opening, closing = bounds.take(order), bounds[1:].take(order) - 1
        runs = key.take(opening), first.take(opening), last.take(closing)
        early = runs[1].searchsorted(steps[start], "right") if start else 0
        handed = [column[:early] for column in runs]
        parts.append([column[early:] for column in runs])
    return [np.concatenate(column) for column in zip(*reversed(parts), strict=True)]


def _one_type(*series: pl.Series) -> list[pl.Series]:
    """Columns of times in a common type. Whole and real numbers together are real."""
    types = {column.dtype for column in series if column.count()} or {series[-1].dtype}
    if len(types) > 1 and columns.INSTANT in types:
        raise InputError("A history's times must be all numbers or all instants, not a mixture.")
    common = types.pop() if len(types) == 1 else pl.Float64()
    return [column.cast(common) for column in series]
