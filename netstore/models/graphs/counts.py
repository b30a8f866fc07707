"""The sufficient statistics of independently changing pairs, for each pair of blocks."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from netstore.core.errors import InputError
from netstore.models.graphs.cells import Cells, bernoulli_log_likelihood
from netstore.networks import History
from netstore.numerics.ragged import key_pairs
from netstore.stats.transitions import Transitions, chunks, evenly_spaced

#: The most counts that a tally holds, one for each step and pair of blocks.
MAX_COUNTS = 20_000_000


def change_probabilities(form: Any, dissolve: Any, gap: Any) -> tuple[np.ndarray, np.ndarray]:
    """The probabilities that an absent and a present tie have changed after a gap, at these rates."""
    speed = np.maximum(form + dissolve, np.finfo(float).tiny)
    forgotten = -np.expm1(-speed * gap)
    return form / speed * forgotten, dissolve / speed * forgotten


class Flows:
    """A history's changes, each classed by its cell and by whether the tie forms."""

    def __init__(self, transitions: Transitions, cells: Cells) -> None:
        self.transitions, self.pairs = transitions, cells.pairs.astype(float)
        #: The ties of the first wave in each cell.
        self.first = np.bincount(cells.of_pairs(*key_pairs(transitions.first)), minlength=len(self.pairs))
        self._kind = transitions.formed.astype(np.int16)
        for rows in chunks(len(self._kind)):
            self._kind[rows] += 2 * cells.of_pairs(*key_pairs(transitions.keys[rows]))

    def _for_cells(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each cell, the ties that form and those that dissolve, weighted by their steps."""
        totals = np.zeros(2 * len(self.pairs))
        for rows in chunks(len(self._kind)):
            totals += np.bincount(self._kind[rows], weights[self.transitions.step[rows]], len(totals))
        return totals[1::2], totals[::2]

    def by_step(self) -> StepCounts:
        """The counts, with a row for each step."""
        steps, cells = self.transitions.steps, len(self.pairs)
        if steps * cells > MAX_COUNTS:
            raise InputError(
                f"{steps:,} uneven steps and {cells:,} pairs of blocks make more than {MAX_COUNTS:,} counts. "
                "Use fewer blocks or fewer waves."
            )
        place = self.transitions.step * (2 * cells) + self._kind
        counts = np.bincount(place, minlength=2 * steps * cells).reshape(steps, cells, 2)
        dissolved, formed = counts[..., 0], counts[..., 1]
        net = formed - dissolved
        present = self.first + net.cumsum(axis=0) - net
        return StepCounts(self.transitions.gaps, self.pairs - present, present, formed, dissolved)

    def tally(self, rates: bool, steps: np.ndarray | None = None) -> StepCounts:
        """The counts in one row or, where `rates` are to be fitted to uneven steps, a row for each step.

        If only some `steps` count, the others must have no ties.
        """
        changes = self.transitions
        steps = np.arange(changes.steps) if steps is None else steps
        if not len(steps) or (rates and not evenly_spaced(changes.gaps)):
            return self.by_step().take(steps)
        formed, dissolved = self._for_cells(np.ones(changes.steps))
        # A change adds or removes a tie for all the steps that follow it.
        following = len(steps) - np.searchsorted(steps, np.arange(changes.steps), "right").astype(float)
        added, removed = self._for_cells(following)
        present = self.first * len(steps) + added - removed
        counts = (self.pairs * len(steps) - present, present, formed, dissolved)
        return StepCounts(changes.gaps[:1], *(count[None] for count in counts))


@dataclass(frozen=True)
class StepCounts:
    """For each cell (column): the pairs that were absent and present, and how many of each changed.

    A row holds one or more steps of the length in `gaps`.
    """

    gaps: np.ndarray
    absent: np.ndarray
    present: np.ndarray
    formed: np.ndarray
    dissolved: np.ndarray

    def take(self, rows: np.ndarray) -> StepCounts:
        """Some of the rows."""
        counts = (self.absent, self.present, self.formed, self.dissolved)
        return StepCounts(self.gaps[rows], *(count[rows] for count in counts))

    @cached_property
    def _lengths(self) -> tuple[np.ndarray, np.ndarray]:
        return np.unique(self.gaps, return_inverse=True)

    def cell(self, cell: int, design_effect: float = 1.0) -> StepCounts:
        """One cell's counts divided by a design effect, with steps of equal length added together."""
        gaps, kind = self._lengths
        counts = (self.absent, self.present, self.formed, self.dissolved)
        return StepCounts(gaps, *(np.bincount(kind, count[:, cell]) / design_effect for count in counts))

    def log_likelihood(self, form: np.ndarray, dissolve: np.ndarray, rates: bool) -> float:
        """Under independent pairs with these probabilities for each cell, or these `rates`."""
        if rates:
            form, dissolve = change_probabilities(form, dissolve, self.gaps[:, None])
        forming = bernoulli_log_likelihood(self.formed, self.absent, form)
        return float((forming + bernoulli_log_likelihood(self.dissolved, self.present, dissolve)).sum())


@dataclass(frozen=True)
class Exposure:
    """For each cell of an unbroken record: the time its pairs were absent and present, and their changes."""

    absent: np.ndarray
    present: np.ndarray
    formed: np.ndarray
    dissolved: np.ndarray

    @classmethod
    def of(cls, history: History, cells: Cells) -> Exposure:
        """Count a history whose spells have been `merged`."""
        first, last = history.elapsed(history.times)[[0, -1]]
        start, end = history.elapsed(history.start), np.nan_to_num(history.elapsed(history.end), nan=np.inf)
        cell = cells.of_pairs(history.source, history.target)
        lasted = np.maximum(np.minimum(end, last) - np.maximum(start, first), 0)
        begins, ends = (start > first) & (start <= last), (end > first) & (end <= last)
        count = len(cells.pairs)
        present, formed, dissolved = (np.bincount(cell, each, count) for each in (lasted, begins, ends))
        absent = np.maximum(cells.pairs * (last - first) - present, 0)
        return cls(absent, present, formed, dissolved)

    def log_likelihood(self, form: np.ndarray, dissolve: np.ndarray, rates: bool) -> float:
        """The log-density under independent pairs with these rates for each cell."""
        if not rates:
            raise InputError("An unbroken record has no steps, so it needs a model with `continuous=True`.")
        counts, speeds = np.append(self.formed, self.dissolved), np.append(form, dissolve)
        with np.errstate(divide="ignore"):
            changes = counts[counts > 0] @ np.log(speeds[counts > 0])
        return float(changes - form @ self.absent - dissolve @ self.present)


def quotient(above: Any, below: Any) -> np.ndarray:
    """Divide, giving 0 where the divisor is not positive."""
    return np.divide(above, below, out=np.zeros(np.broadcast(above, below).shape), where=below > 0)
