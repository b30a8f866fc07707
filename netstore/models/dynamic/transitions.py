"""What changed in a history, counted by step and by pair of blocks without building its waves."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from netstore.errors import InputError
from netstore.models.dynamic.steps import flipped
from netstore.models.latent import bernoulli
from netstore.networks import History, Vertices
from netstore.networks.columns import key_pairs, offsets_of, pair_keys, seconds

MAX_BLOCKS = 100
#: The most counts that a tally holds, one for each step and pair of blocks.
MAX_COUNTS = 20_000_000
#: The bits of a signed whole number, less one for whether a tie forms.
_CODE_BITS = 62


@dataclass(frozen=True)
class Cells:
    """Pairs of vertices, classed by their blocks. Cell `a * blocks + b` has a <= b unless directed."""

    block: np.ndarray
    labels: tuple[Any, ...]
    directed: bool

    @classmethod
    def of(
        cls, vertices: Vertices, attribute: Any, directed: bool, labels: Sequence[Any] | None = None
    ) -> Cells:
        """Blocks from a vertex attribute, or one for None. Unless given, labels are its sorted values."""
        if attribute is None:
            return cls(np.zeros(len(vertices), np.int32), (None,), directed)
        if not isinstance(attribute, str):
            raise InputError(f"The blocks are {attribute!r}; name the vertex attribute that holds them.")
        column = vertices.attribute(attribute)
        if column.has_nulls():
            name = vertices.names.filter(column.is_null())[0]
            raise InputError(f"Vertex {name!r} has no {attribute!r}, so it is in no block.")
        if not (column.dtype.is_integer() or column.dtype == pl.Boolean):
            column = column.cast(pl.String)
        labels = (column.unique().sort().to_list() or [0]) if labels is None else labels
        if len(labels) > MAX_BLOCKS:
            raise InputError(
                f"{attribute!r} has {len(labels):,} values, past the limit of {MAX_BLOCKS} blocks."
            )
        known = pl.Enum(pl.Series(list(labels), strict=False).cast(pl.String))
        block = column.cast(pl.String).cast(known, strict=False)
        if block.has_nulls():
            raise InputError(
                f"A vertex has {attribute} = {column.filter(block.is_null())[0]!r}, which is not among the "
                f"blocks' labels: {', '.join(map(str, labels))}."
            )
        return cls(block.to_physical().to_numpy().astype(np.int32), tuple(labels), directed)

    @cached_property
    def sizes(self) -> np.ndarray:
        """The number of vertices in each block."""
        return np.bincount(self.block, minlength=len(self.labels))

    @cached_property
    def pairs(self) -> np.ndarray:
        """The number of pairs in each cell."""
        ordered = np.outer(self.sizes, self.sizes) - np.diag(self.sizes)
        return (ordered if self.directed else np.triu(ordered, 1) + np.diag(ordered.diagonal() // 2)).ravel()

    def of_pairs(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        """The cell of each pair."""
        if len(self.labels) == 1:
            return np.zeros(len(source), np.int32)
        row, column = self.block[source], self.block[target]
        if not self.directed:
            row, column = np.minimum(row, column), np.maximum(row, column)
        return row * len(self.labels) + column

    def suffix(self, cell: int) -> str:
        """What follows a parameter's name for this cell, such as "[Turks, Loyal]"."""
        row, column = divmod(cell, len(self.labels))
        return "" if len(self.labels) == 1 else f"[{self.labels[row]}, {self.labels[column]}]"

    def table(self, values: np.ndarray) -> np.ndarray | float:
        """One value for each cell as a law takes them: a number, or a square table."""
        table = values.reshape(len(self.labels), -1)
        if len(table) == 1:
            return float(table[0, 0])
        return table if self.directed else np.triu(table) + np.triu(table, 1).T


class _PairCodes:
    """Each spell's pair as a number of few `bits`, in the order of the keys, with room for a step."""

    def __init__(self, history: History, steps: int) -> None:
        self._half = history.size.bit_length()
        self.codes, self.bits = history.source.astype(np.int64) << self._half | history.target, 2 * self._half
        self._distinct = None
        if self.bits + steps.bit_length() > _CODE_BITS:
            self._distinct, self.codes = np.unique(self.codes, return_inverse=True)
            self.bits = len(self._distinct).bit_length()

    def keys(self, codes: np.ndarray) -> np.ndarray:
        """The pair keys that some codes stand for."""
        codes = codes if self._distinct is None else self._distinct[codes]
        return pair_keys(codes >> self._half, codes & 2**self._half - 1, directed=True)


def _shared(ordered: np.ndarray) -> np.ndarray:
    """Which of some sorted values equal a neighbour."""
    same = np.zeros(len(ordered) + 1, bool)
    same[1:-1] = ordered[1:] == ordered[:-1]
    return same[1:] | same[:-1]


@dataclass(frozen=True)
class Transitions:
    """The ties of the first wave, and every later change in order of its step.

    Step s leads from wave s to wave s + 1. What begins and ends between two waves is not seen.
    """

    gaps: np.ndarray
    first: np.ndarray
    step: np.ndarray
    keys: np.ndarray
    formed: np.ndarray

    @classmethod
    def of(cls, history: History, times: np.ndarray | None = None) -> Transitions:
        """The changes between a history's waves, or between other `times` (as `columns.seconds` gives)."""
        times = seconds(history.times) if times is None else times
        begins = np.searchsorted(times, seconds(history.start))
        ends = np.searchsorted(times, seconds(history.end))
        seen = begins < ends
        keys = pair_keys(history.source, history.target, directed=True)
        starting, ending = seen & (begins > 0), seen & (ends < len(times))
        pairs = _PairCodes(history, len(times))
        # Each change is one number, which sorts by step and then by pair.
        changes = np.concatenate(
            [
                ((begins[starting] - 1) << pairs.bits | pairs.codes[starting]) << 1 | 1,
                ((ends[ending] - 1) << pairs.bits | pairs.codes[ending]) << 1,
            ]
        )
        changes.sort()
        formed = (changes.astype(np.uint8) & 1).view(bool)
        changes >>= 1
        # A spell that ends as the pair's next one begins is no change.
        if (rejoined := _shared(changes)).any():
            changes, formed = changes[~rejoined], formed[~rejoined]
        step = changes >> pairs.bits
        changes &= 2**pairs.bits - 1
        return cls(np.diff(times), np.sort(keys[seen & (begins == 0)]), step, pairs.keys(changes), formed)

    @property
    def steps(self) -> int:
        """The number of transitions."""
        return len(self.gaps)

    @cached_property
    def offsets(self) -> np.ndarray:
        """Where each step's changes start, and where the last end."""
        return offsets_of(np.bincount(self.step, minlength=self.steps))

    def wave(self, number: int) -> np.ndarray:
        """The sorted pair keys of one wave."""
        return flipped(np.concatenate([self.first, self.keys[: self.offsets[number]]]))

    def increments(self, steps: np.ndarray | None = None) -> list[np.ndarray]:
        """The sorted pair keys of each step's increment (eq. 11.15), or of those of some `steps`."""
        offsets = self.offsets.tolist()
        chosen = range(self.steps) if steps is None else steps.tolist()
        return [self.keys[offsets[step] : offsets[step + 1]] for step in chosen]


def evenly_spaced(gaps: np.ndarray) -> bool:
    """Whether gaps between waves are equal, but for rounding."""
    return bool(np.allclose(gaps, gaps[:1], rtol=1e-6, atol=0))


def change_chances(form: Any, dissolve: Any, gap: Any) -> tuple[np.ndarray, np.ndarray]:
    """The chances that an absent tie is present after a gap, and a present one absent, at these rates."""
    speed = np.maximum(form + dissolve, np.finfo(float).tiny)
    forgotten = -np.expm1(-speed * gap)
    return form / speed * forgotten, dissolve / speed * forgotten


@dataclass(frozen=True)
class Tally:
    """For each step (row) and cell: the pairs that were absent and present, and how many of each changed."""

    gaps: np.ndarray
    absent: np.ndarray
    present: np.ndarray
    formed: np.ndarray
    dissolved: np.ndarray

    @classmethod
    def of(cls, transitions: Transitions, cells: Cells) -> Tally:
        shape = transitions.steps, len(cells.pairs)
        if shape[0] * shape[1] > MAX_COUNTS:
            raise InputError(
                f"{shape[0]:,} steps and {len(cells.labels)} blocks make more than {MAX_COUNTS:,} counts. "
                "Use fewer blocks or wider waves."
            )
        place = transitions.step * shape[1]
        if shape[1] > 1:
            place += cells.of_pairs(*key_pairs(transitions.keys))
        place *= 2
        place += transitions.formed
        counts = np.bincount(place, minlength=2 * shape[0] * shape[1]).reshape(*shape, 2)
        dissolved, formed = counts[..., 0], counts[..., 1]
        net = formed - dissolved
        first = np.bincount(cells.of_pairs(*key_pairs(transitions.first)), minlength=shape[1])
        present = first + net.cumsum(axis=0) - net
        return cls(transitions.gaps, cells.pairs.astype(float) - present, present, formed, dissolved)

    def take(self, steps: np.ndarray) -> Tally:
        """The counts of some steps."""
        return Tally(*(c[steps] for c in (self.gaps, self.absent, self.present, self.formed, self.dissolved)))

    @cached_property
    def _lengths(self) -> tuple[np.ndarray, np.ndarray]:
        return np.unique(self.gaps, return_inverse=True)

    def cell(self, cell: int) -> Tally:
        """One cell's counts, with steps of equal length added together."""
        gaps, kind = self._lengths
        counts = (self.absent, self.present, self.formed, self.dissolved)
        return Tally(gaps, *(np.bincount(kind, count[:, cell]) for count in counts))

    def log_likelihood(self, form: np.ndarray, dissolve: np.ndarray, rates: bool) -> float:
        """Under independent pairs with these chances for each cell, or these `rates`."""
        if rates:
            form, dissolve = change_chances(form, dissolve, self.gaps[:, None])
        forming = bernoulli.log_likelihood(self.formed, self.absent, form)
        return float((forming + bernoulli.log_likelihood(self.dissolved, self.present, dissolve)).sum())


@dataclass(frozen=True)
class Exposure:
    """For each cell of an unbroken record: the time its pairs were absent and present, and their changes."""

    absent: np.ndarray
    present: np.ndarray
    formed: np.ndarray
    dissolved: np.ndarray
    #: The number of changes that come at the same time as another.
    simultaneous: int

    @classmethod
    def of(cls, history: History, cells: Cells) -> Exposure:
        first, last = seconds(history.times)[[0, -1]]
        start, end = seconds(history.start), np.nan_to_num(seconds(history.end), nan=np.inf)
        cell = cells.of_pairs(history.source, history.target)
        lasted = np.maximum(np.minimum(end, last) - np.maximum(start, first), 0)
        begins, ends = (start > first) & (start <= last), (end > first) & (end <= last)
        times = np.sort(np.concatenate([start[begins], end[ends]]))
        if (times[1:] == times[:-1]).any():
            # A spell that ends as the pair's next one begins is no change.
            keys = pair_keys(history.source, history.target, history.directed)
            order = np.argsort(keys, kind="stable")
            rejoined = (np.diff(keys[order]) == 0) & (end[order[:-1]] == start[order[1:]])
            ends[order[:-1][rejoined]] = begins[order[1:][rejoined]] = False
            times = np.sort(np.concatenate([start[begins], end[ends]]))
        present, formed, dissolved = (
            np.bincount(cell, each, len(cells.pairs)) for each in (lasted, begins, ends)
        )
        absent = np.maximum(cells.pairs * (last - first) - present, 0)
        return cls(absent, present, formed, dissolved, int(_shared(times).sum()))

    def log_likelihood(self, form: np.ndarray, dissolve: np.ndarray, rates: bool) -> float:
        """The log-density under independent pairs with these rates for each cell."""
        if not rates:
            raise InputError("An unbroken record has no steps, so it needs a law with continuous=true.")
        counts, speeds = np.append(self.formed, self.dissolved), np.append(form, dissolve)
        with np.errstate(divide="ignore"):
            changes = counts[counts > 0] @ np.log(speeds[counts > 0])
        return float(changes - form @ self.absent - dissolve @ self.present)
