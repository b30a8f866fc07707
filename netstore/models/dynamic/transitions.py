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
        keys = pair_keys(history.source, history.target, history.directed)
        begins = np.searchsorted(times, seconds(history.start))
        ends = np.searchsorted(times, seconds(history.end))
        seen = begins < ends
        starting, ending = seen & (begins > 0), seen & (ends < len(times))
        changes = pl.DataFrame(
            {
                "step": np.concatenate([begins[starting], ends[ending]]) - 1,
                "key": np.concatenate([keys[starting], keys[ending]]),
                "formed": np.repeat([True, False], [starting.sum(), ending.sum()]),
            }
        ).sort("step", "key")
        step, changed, formed = (column.to_numpy() for column in changes)
        # A spell that ends as the pair's next one begins is no change.
        rejoined = np.zeros(len(step) + 1, bool)
        rejoined[1:-1] = (step[1:] == step[:-1]) & (changed[1:] == changed[:-1])
        real = ~(rejoined[1:] | rejoined[:-1])
        return cls(
            np.diff(times), np.sort(keys[seen & (begins == 0)]), step[real], changed[real], formed[real]
        )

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

    def increments(self) -> list[np.ndarray]:
        """The sorted pair keys of each step's increment (eq. 11.15)."""
        return np.split(self.keys, self.offsets[1:-1]) if self.steps else []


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
        place = transitions.step * shape[1] + cells.of_pairs(*key_pairs(transitions.keys))
        formed, dissolved = (
            np.bincount(place[kind], minlength=shape[0] * shape[1]).reshape(shape)
            for kind in (transitions.formed, ~transitions.formed)
        )
        net = formed - dissolved
        first = np.bincount(cells.of_pairs(*key_pairs(transitions.first)), minlength=shape[1])
        present = first + net.cumsum(axis=0) - net
        return cls(transitions.gaps, cells.pairs.astype(float) - present, present, formed, dissolved)

    def cell(self, cell: int) -> Tally:
        """One cell's counts, with steps of equal length added together."""
        gaps, kind = np.unique(self.gaps, return_inverse=True)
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
        shared = np.zeros(len(times) + 1, bool)
        shared[1:-1] = times[1:] == times[:-1]
        present, formed, dissolved = (
            np.bincount(cell, each, len(cells.pairs)) for each in (lasted, begins, ends)
        )
        absent = np.maximum(cells.pairs * (last - first) - present, 0)
        return cls(absent, present, formed, dissolved, int((shared[1:] | shared[:-1]).sum()))

    def log_likelihood(self, form: np.ndarray, dissolve: np.ndarray, rates: bool) -> float:
        """The log-density under independent pairs with these rates for each cell."""
        if not rates:
            raise InputError("An unbroken record has no steps, so it needs a law with continuous=true.")
        counts, speeds = np.append(self.formed, self.dissolved), np.append(form, dissolve)
        with np.errstate(divide="ignore"):
            changes = counts[counts > 0] @ np.log(speeds[counts > 0])
        return float(changes - form @ self.absent - dissolve @ self.present)
