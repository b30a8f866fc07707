"""A history's increments, and the same increments with their vertices or their order shuffled."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from netstore.models.graphs.cells import Cells
from netstore.networks import History
from netstore.networks.columns import seconds
from netstore.numerics.monte_carlo import checked_replicates
from netstore.numerics.ragged import key_pairs
from netstore.stats.transitions import Transitions

#: One replicate handles about this many vertices and changes. A longer history is cut short.
MAX_WORK = 1_000_000
#: A history that was observed continuously is read at the ends of this many equal steps.
WINDOWS = 100


@dataclass(frozen=True)
class Panel:
    """The steps of a history that a test reads, and the blocks within which it relabels."""

    transitions: Transitions
    cells: Cells
    #: Says how the steps were chosen, where they are not simply all the waves.
    note: str

    @classmethod
    def of(cls, history: History, blocks: Any) -> Panel:
        """The transitions of a history, or as many of the first as `MAX_WORK` allows."""
        cells, times, note = Cells.of(history.vertices, blocks, history.directed), None, ""
        per_step = max(history.size, len(cells.pairs))
        if history.continuous and len(history.times) > 1:
            steps = int(np.clip(MAX_WORK // (2 * per_step), 2, WINDOWS))
            first, last = seconds(history.times)[[0, -1]]
            times = np.linspace(first, last, steps + 1)
            note = f" The record was read at the ends of {steps} equal steps."
        whole = Transitions.of(history, times)
        work = whole.offsets + per_step * np.arange(whole.steps + 1)
        steps = max(2, int(np.searchsorted(work, MAX_WORK, "right")) - 1)
        if steps >= whole.steps:
            return cls(whole, cells, note)
        kept = slice(whole.offsets[steps])
        changes = {"step": whole.step[kept], "keys": whole.keys[kept], "formed": whole.formed[kept]}
        early = replace(whole, gaps=whole.gaps[:steps], **changes)
        return cls(early, cells, f"{note} Only the first {steps:,} steps were used.")

    @property
    def size(self) -> int:
        """The number of vertices."""
        return len(self.cells.block)

    @property
    def work(self) -> int:
        """The number of entries that one replicate handles."""
        changes = self.transitions
        return changes.steps * max(self.size, len(self.cells.pairs)) + len(changes.keys) + len(changes.first)

    @cached_property
    def ends(self) -> np.ndarray:
        """Both ends of each change, as places in a table of steps by vertices."""
        return np.stack(key_pairs(self.transitions.keys)) + self.transitions.step * self.size

    def replicates(self, asked: int | None) -> int:
        """The number asked for, or as many from 99 to 999 as are quick."""
        if asked is None:
            return int(np.clip(300_000 // max(self.work, 1), 1, 10)) * 100 - 1
        return checked_replicates(asked)

    def unshuffled(self) -> Shuffle:
        """The observed labels and order, as a batch of one replicate."""
        steps = np.arange(self.transitions.steps)
        return Shuffle(self, np.tile(np.arange(self.size, dtype=np.int32), (1, len(steps), 1)), steps[None])

    def relabelled(self, count: int, rng: np.random.Generator) -> Shuffle:
        """Each step's vertices under their own uniform permutation within blocks."""
        steps = self.transitions.steps
        labels = np.empty((count, steps, self.size), np.int32)
        for block in range(len(self.cells.labels)):
            members = np.flatnonzero(self.cells.block == block)
            labels[..., members] = rng.permuted(np.tile(members, (count, steps, 1)), axis=2)
        return Shuffle(self, labels, np.tile(np.arange(steps), (count, 1)))

    def reordered(self, count: int, rng: np.random.Generator) -> Shuffle:
        """The steps in a uniform order."""
        _, labels, order = self.unshuffled()
        shuffled = rng.permuted(np.tile(order, (count, 1)), axis=1)
        return Shuffle(self, np.broadcast_to(labels, (count, *labels.shape[1:])), shuffled)

    def null(
        self, statistic: Statistic, shuffle: Shuffler, count: int, rng: np.random.Generator
    ) -> np.ndarray:
        """A statistic's observed value, and then its values under `count` shuffles."""
        batch = max(1, 200_000 // self.work)
        sizes = np.diff([*range(0, count, batch), count]).tolist()
        shuffles = chain([self.unshuffled()], (shuffle(size, rng) for size in sizes))
        return np.concatenate([statistic(each) for each in shuffles])


class Shuffle(NamedTuple):
    """A batch of replicates: for each, every step's new labels and its new place in time."""

    panel: Panel
    labels: np.ndarray
    order: np.ndarray

    def pairs(self, ends: np.ndarray) -> np.ndarray:
        """Some of the panel's `ends`, relabelled, as `source * size + target` in a row for each replicate."""
        labels = self.labels.reshape(len(self.labels), -1)
        source, target = (labels.take(end, axis=1) for end in ends)
        if not self.panel.cells.directed:
            source, target = np.minimum(source, target), np.maximum(source, target)
        return source * np.int64(self.panel.size) + target


Statistic: TypeAlias = Callable[[Shuffle], np.ndarray]
Shuffler: TypeAlias = Callable[[int, np.random.Generator], Shuffle]


def earlier_equals(ordered: np.ndarray) -> np.ndarray:
    """For values sorted along the last axis, how many equal ones come before each."""
    places = np.arange(ordered.shape[-1], dtype=np.int32)
    starts = np.zeros(ordered.shape, np.int32)
    np.multiply(ordered[..., 1:] != ordered[..., :-1], places[1:], out=starts[..., 1:])
    return places - np.maximum.accumulate(starts, axis=-1)
