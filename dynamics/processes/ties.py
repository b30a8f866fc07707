"""A graph in time."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from dynamics.batches import Changed, Roster
from dynamics.processes.process import Process
from dynamics.timeline import DistinctStamps, Timeline
from netstore.errors import InputError
from netstore.models.contract import Model
from netstore.models.dynamic.steps import NO_CHANGES
from netstore.networks import Graph, History, Provenance, TieChanges

#: A step that is due within this share of a step has come: three steps of 0.1 are over by 0.3.
_SLACK = 1e-9


class Evolution(Process):
    """Ties that form and dissolve under a law. One unit of the law's time lasts `step` in the session.

    Besides the graph it keeps the totals that estimates of the rates need: the ties `formed` and
    `dissolved`, and the time that pairs have spent `tied` and `untied`, in the law's units.
    """

    beginning: History

    def __init__(
        self,
        network: str,
        model: Model,
        rng: np.random.Generator,
        initial: Graph,
        timeline: Timeline,
        provenance: Provenance,
        *,
        step: float = 1.0,
    ) -> None:
        super().__init__(network)
        if not 0 < step < math.inf:
            raise InputError(f"The step of {network!r} is {step:g}; it must be positive.")
        self.model, self.step = model, step
        self._stream = model.evolve(initial, rng)
        self.continuous = self._stream.continuous
        self._timeline = timeline.real() if self.continuous or step % 1 else timeline
        self._stamps = DistinctStamps(self._timeline)
        self._roster = Roster(initial.vertices)
        self._blocks = [NO_CHANGES]
        self._waves = 0
        self.vertex_count = initial.size
        self.ties = initial.rows
        self.formed = self.dissolved = 0
        self.tied = self.untied = 0.0
        first = self._timeline.stamp(np.zeros(initial.rows + 1))
        self.beginning = History(
            initial.vertices,
            initial.source,
            initial.target,
            first[1:],
            first.clear(initial.rows),
            times=first[:1],
            continuous=self.continuous,
            directed=initial.directed,
            provenance=provenance,
        )

    @property
    def pairs(self) -> int:
        """The number of possible ties."""
        return self.vertex_count * (self.vertex_count - 1) // (1 if self.beginning.directed else 2)

    def graph(self) -> Graph:
        """The graph at the present time."""
        return self._stream.graph()

    def advance(self, until: float, limit: int) -> None:
        stream, before = self._stream, self._stream.now
        # A law under which nothing happens still hands control back.
        due = until / self.step if self.continuous else np.floor(until / self.step + _SLACK)
        goal = float(min(due, 2 * before + 1 if self.continuous else before + limit))
        if goal > before:
            self._count(stream.advance(goal, limit), before)
        self.now = until if stream.now >= due else stream.now * self.step

    def _count(self, changes: TieChanges, before: float) -> None:
        now, count = self._stream.now, len(changes.time)
        formed = int(np.count_nonzero(changes.formed))
        tied = self.ties * (now - before) + float(((now - changes.time) * (2.0 * changes.formed - 1)).sum())
        self.tied += tied
        self.untied += self.pairs * (now - before) - tied
        self.formed += formed
        self.dissolved += count - formed
        self.ties += 2 * formed - count
        self.vertex_count = self._stream.vertex_count
        self.events += count
        self.pending += count + (0 if self.continuous else int(now - before))
        if count:
            self._blocks.append(changes)

    def collect(self) -> Changed:
        changes = TieChanges.joined(self._blocks)
        self._blocks, self.pending = [NO_CHANGES], 0
        at = changes.time * self.step
        if self.continuous:
            time, observed = self._stamps(at), self._stamps.reached(self._stream.now * self.step)
        else:
            waves = np.arange(self._waves, int(self._stream.now)) + 1.0
            time, observed = self._timeline.stamp(at), self._timeline.stamp(waves * self.step)
            self._waves += len(waves)
        return Changed(
            network=self.network,
            first=self.events - len(at),
            at=at,
            through=self.now,
            vertices=self._roster.first(self.vertex_count),
            time=time,
            source=changes.source,
            target=changes.target,
            formed=changes.formed.astype(bool, copy=False),
            observed=observed,
        )

    def opening(self) -> Sequence[Changed]:
        first = self.beginning
        batch = Changed(
            network=self.network,
            first=-first.rows,
            at=np.zeros(first.rows),
            through=0.0,
            vertices=first.vertices,
            time=first.start,
            source=first.source,
            target=first.target,
            formed=np.ones(first.rows, bool),
            observed=first.times,
        )
        return [batch]

    def joined(self, batches: Sequence[Changed]) -> History:
        parts = [*self.opening(), *batches]
        times = pl.concat([part.observed for part in parts])
        return History.from_changes(
            parts[-1].vertices,
            TieChanges.joined([part.changes for part in parts]),
            times=times.gather([0, -1]) if self.continuous else times,
            continuous=self.continuous,
            directed=self.beginning.directed,
            provenance=self.provenance,
        )

    def _change(self, values: dict[str, Any]) -> None:
        model = self.model.changed(**values)
        self._stream.change(model)
        self.model = model

    def check(self, changes: Sequence[dict[str, Any]]) -> None:
        model = self.model
        for values in changes:
            model = model.changed(**values)
