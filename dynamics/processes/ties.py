"""A graph in time: changed by a model, or replayed from a history."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from dynamics.batches import Changed, GrowingVertices
from dynamics.processes.changes import is_scaling, scaled
from dynamics.processes.process import EVENTS, INITIAL_GRAPH, Context, Process
from dynamics.processes.ticker import take_ticks
from dynamics.timeline import DistinctStamps
from netstore.core.errors import InputError
from netstore.models.clocks import Span, span
from netstore.models.contract import Model
from netstore.models.dynamic.engine import Engine
from netstore.models.dynamic.pairwise import PairwiseModel
from netstore.models.graphs.process import DynamicModel, Initial
from netstore.models.graphs.steps import NO_CHANGES
from netstore.networks import Graph, History, Provenance, TieChanges, Vertices
from netstore.networks.pairs import pair_count
from netstore.stats.transitions import evenly_spaced

#: A step that is due within this share of a step has come: three steps of 0.1 are over by 0.3.
_SLACK = 1e-9


class TieProcess(Process):
    """Ties that form and dissolve. It counts those `formed` and `dissolved`, and the live `ties`."""

    beginning: History

    def __init__(
        self, network: str, initial: Graph, first: pl.Series, continuous: bool, provenance: Provenance
    ) -> None:
        super().__init__(network)
        self.continuous = continuous
        self.vertex_count, self.ties = initial.size, initial.rows
        self.formed = self.dissolved = 0
        self._growing = GrowingVertices(initial.vertices)
        self._blocks = [NO_CHANGES]
        self.beginning = History(
            initial.vertices,
            initial.source,
            initial.target,
            first.new_from_index(0, initial.rows),
            first.clear(initial.rows),
            times=first,
            continuous=continuous,
            directed=initial.directed,
            provenance=provenance,
        )

    @property
    def pairs(self) -> int:
        """The number of possible ties."""
        return pair_count(self.vertex_count, self.beginning.directed)

    @abstractmethod
    def graph(self) -> Graph:
        """The graph at the present time."""

    def _add_changes(self, changes: TieChanges) -> None:
        """Count changes, whose times are the session's, and hold them for the next batch."""
        count, formed = len(changes.time), int(np.count_nonzero(changes.formed))
        self.formed += formed
        self.dissolved += count - formed
        self.ties += 2 * formed - count
        self.events += count
        self.pending += count
        if count:
            self._blocks.append(changes)

    @abstractmethod
    def _stamp(self, at: np.ndarray) -> tuple[pl.Series, pl.Series]:
        """The network's times for the changes held, and the batch's times of observation."""

    def collect(self) -> Changed:
        changes = TieChanges.joined(self._blocks)
        self._blocks, self.pending = [NO_CHANGES], 0
        time, observed = self._stamp(changes.time)
        return Changed(
            **self._batch_fields(changes.time),
            vertices=self._growing.first(self.vertex_count),
            time=time,
            source=changes.source,
            target=changes.target,
            formed=changes.formed.astype(bool, copy=False),
            observed=observed,
        )

    def initial_batches(self) -> Sequence[Changed]:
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
        return [batch] if first.rows else []

    def joined(self, batches: Sequence[Changed]) -> History:
        parts = [part.changes for part in (*self.initial_batches(), *batches)]
        times = pl.concat([self.beginning.times, *(batch.observed for batch in batches)])
        if not parts:
            return self.beginning
        return History.from_changes(
            self._growing.first(self.vertex_count),
            TieChanges.joined(parts),
            times=times.gather([0, -1]) if self.continuous else times,
            continuous=self.continuous,
            directed=self.beginning.directed,
            provenance=self.provenance,
        )


class Evolution(TieProcess):
    """Ties that change under a model. One unit of the model's time lasts `step` in the session.

    Unless it is given, that is 1 or, for a chain that continues evenly spaced waves, their gap. The process
    also keeps the time that pairs have spent `tied` and `untied`, in the model's units, to estimate rates.
    """

    def __init__(
        self, context: Context, model: Model, initial: Initial, vertices: int | None, step: Span | None
    ) -> None:
        context.check_model(model)
        context.check_size(vertices)
        if isinstance(model, DynamicModel):
            graph = model.start(vertices, context.rng(INITIAL_GRAPH), initial)
        else:
            graph = _seed_graph(model, initial, vertices)
        self.model = self._first_model = model
        self._stream = model.evolve(graph, context.rng(EVENTS))
        network, continuous = context.network, self._stream.continuous
        timeline, gap = context.timeline(0), 1.0
        if isinstance(initial, History):
            timeline = context.timeline(initial.times[-1])
            if not (continuous or initial.continuous) and len(initial.gaps) and evenly_spaced(initial.gaps):
                gap = float(initial.gaps[0])
        self.step = gap if step is None else span(step, "The step")
        if not 0 < self.step < math.inf:
            raise InputError(f"The step of {network!r} is {self.step:g}; it must be positive.")
        self._timeline = timeline.real() if continuous or self.step % 1 else timeline
        self._stamps = DistinctStamps(self._timeline)
        self._waves = 0
        self.tied = self.untied = 0.0
        provenance = context.provenance(model, initial, step=self.step)
        super().__init__(network, graph, self._timeline.stamp(np.zeros(1)), continuous, provenance)

    def graph(self) -> Graph:
        return self._stream.graph()

    def _due(self, until: float) -> float:
        """The model's time at a session time. An event whose session time is `until` is never left out."""
        due = until / self.step
        if not self.continuous:
            return float(np.floor(due + _SLACK))
        while 0 < due < math.inf and math.nextafter(due, math.inf) * self.step <= until:
            due = math.nextafter(due, math.inf)
        return due

    def advance(self, until: float, limit: int) -> None:
        stream, before, due = self._stream, self._stream.now, self._due(until)
        # A model under which nothing happens still hands control back.
        goal = min(due, 2 * before + 1 if self.continuous else before + limit)
        if goal > before:
            changes = stream.advance(goal, limit)
            elapsed = stream.now - before
            signs = 2.0 * changes.formed - 1
            tied = self.ties * elapsed + float(((stream.now - changes.time) * signs).sum())
            self.tied += tied
            self.untied += self.pairs * elapsed - tied
            self.vertex_count = stream.vertex_count
            self.pending += 0 if self.continuous else int(elapsed)
            self._add_changes(changes if self.step == 1 else changes._replace(time=changes.time * self.step))
        self.now = until if stream.now >= due else stream.now * self.step

    def _stamp(self, at: np.ndarray) -> tuple[pl.Series, pl.Series]:
        if self.continuous:
            return self._stamps(at), self._stamps.reached(self.now)
        waves = np.arange(self._waves, int(self._stream.now)) + 1.0
        self._waves += len(waves)
        return self._timeline.stamp(at), self._timeline.stamp(waves * self.step)

    def _change(self, values: dict[str, Any]) -> None:
        model = self._changed(self.model, values)
        self._stream.change(model)
        self.model = model

    def check(self, changes: Sequence[dict[str, Any]]) -> None:
        model = self.model
        for values in changes:
            model = self._changed(model, values)
        if isinstance(self._stream, Engine):
            self._stream.moves_under(model)

    def _changed(self, model: Model, values: dict[str, Any]) -> Model:
        """A model under new values, of which some may be multiples of the first."""
        first, now, absolute = self._first_model.parameters, model.parameters, dict(values)
        for name in values.keys() & first.keys():
            if not is_scaling(values[name]):
                continue
            if isinstance(model, PairwiseModel) and name in model.by_block:
                labels = model.cells(self.beginning.vertices).labels
                table = scaled(name, values[name], first[name], now[name], labels)
                absolute[name] = table if self.continuous else np.minimum(table, 1).tolist()
            else:
                absolute[name] = scaled(name, values[name], first[name])
        return model.changed(**absolute)


def _seed_graph(model: Model, initial: Initial, vertices: int | None) -> Graph:
    """The initial graph of a growth model, which adds its own vertices."""
    if isinstance(initial, History):
        return initial.snapshot(initial.times[-1])
    if isinstance(initial, Graph):
        return initial
    if initial not in (None, "empty"):
        raise InputError(f"{model.name} starts from an empty graph or a given one, not from {initial!r}.")
    directed = bool(model.parameters.get("directed"))
    return Graph(Vertices.numbered(vertices or 0), np.empty(0, int), np.empty(0, int), directed=directed)


class TieReplay(TieProcess):
    """A history's changes at their own times, from its first time of observation to its last."""

    def __init__(self, context: Context, history: History) -> None:
        first, last, provenance = history.times[:1], history.times[-1:], context.provenance(None, history)
        super().__init__(context.network, history.snapshot(first[0]), first, history.continuous, provenance)
        ends = {"source": history.source, "target": history.target}
        halves = [
            pl.DataFrame({"time": history.end, **ends}).with_columns(formed=False),
            pl.DataFrame({"time": history.start, **ends}).with_columns(formed=True),
        ]
        within = pl.col("time").is_between(pl.lit(first).first(), pl.lit(last).first(), "right")
        changes = pl.concat(halves).filter(within).sort("time", maintain_order=True)
        self._history, self._time = history, changes["time"]
        self._changes = TieChanges(history.elapsed(self._time), *(c.to_numpy() for c in changes.drop("time")))
        self._observed_at = history.elapsed(history.times)
        self._waves = 1

    @property
    def exhausted(self) -> bool:
        return bool(self.now >= self._observed_at[-1])

    def _reached(self) -> pl.Series:
        """The time of the latest change, or the history's last at its end."""
        if self.exhausted:
            return self._history.times[-1:]
        return self._time.slice(self.events - 1, 1) if self.events else self._history.times[:1]

    def graph(self) -> Graph:
        return self._history.snapshot(self._reached()[0])

    def advance(self, until: float, limit: int) -> None:
        end = min(until, float(self._observed_at[-1]))
        at, self.now = take_ticks(self._changes.time[self.events :], end, limit)
        self._add_changes(
            TieChanges(*(column[self.events : self.events + len(at)] for column in self._changes))
        )

    def _stamp(self, at: np.ndarray) -> tuple[pl.Series, pl.Series]:
        time = self._time.slice(self.events - len(at), len(at))
        if self.continuous:
            return time, self._reached()
        given, self._waves = self._waves, int(self._observed_at.searchsorted(self.now, "right"))
        return time, self._history.times[given : self._waves]

    def _change(self, values: dict[str, Any]) -> None:
        self.check([values])

    def check(self, changes: Sequence[dict[str, Any]]) -> None:
        raise InputError(f"{self.network!r} replays a history, so it has nothing to change.")
