"""Drawing events one after another from a relational event model."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from netstore.core.errors import InputError
from netstore.models.events import layout as at
from netstore.models.events.estimation import senders_first
from netstore.models.events.history import RunningHistory
from netstore.models.events.kernels.drawing import draw_events
from netstore.models.events.layout import Buffer, Events, Sampling
from netstore.models.sizes import SizeDistribution
from netstore.models.streams import Block, InteractionStream
from netstore.models.terms.setting import vertices_of
from netstore.networks import Interactions, Vertices
from netstore.networks.vertices import MODE

#: Up to this many vertices, or this many for a choice among pairs, a draw is exact.
EXACT_VERTICES, EXACT_VERTICES_OF_PAIRS = 128, 40
#: The controls that stand for a larger population, unless the model says otherwise.
CONTROLS = 10


class EventStream(InteractionStream):
    """Each member is drawn exactly or, from a large risk set, by sampling-importance-resampling."""

    def __init__(self, model: Any, rng: np.random.Generator, past: Interactions | None) -> None:
        self.kind, self.directed = model.interaction_kind, model.directed
        if past is None:
            listed = isinstance(model.vertices, Mapping)
            table = vertices_of(model.vertices) if listed else Vertices.numbered(max(model.vertices or 0, 0))
        elif (past.kind, past.directed) == (self.kind, self.directed):
            past, table = senders_first(past, model.modes), past.vertices
        else:
            raise InputError(f"The past must be of the model's kind and direction: {self.kind}s.")
        parts = [
            model.part(part)[0] for part in ([at.DYAD] if model.risk == "dyad" else [at.SENDER, at.RECEIVER])
        ]
        self._terms, self._split = [term for terms in parts for term in terms], len(parts[0])
        modes = model.modes if len(table) else None
        history = RunningHistory(self._terms, model.rules, table, modes, model.covariates)
        self._model, self._history, self._table, self._rng = model, history, table, rng
        if len(history.weights) > 1:
            raise InputError(
                f"A term is weighted by {history.weights[1]!r}, which the model does not simulate."
            )
        if past is not None:
            history.record(history.events(past))
        history.state.random[0] = rng.integers(2**63)
        self._time = float(history.state.totals[at.PREVIOUS_TIME])
        self._grid_origin = self._time if past is not None and past.rows else None
        self._counts_events = past is not None and past.rows > 0 and past.time is None
        self._delay: float | None = None
        self.vertex_count = len(table)
        self.change(model)

    def change(self, model: Any) -> None:
        free = ("coefficients", "sizes", "controls", "clock")
        for name, value in self._model.parameters.items():
            if name not in free and value is not model.parameters[name] and value != model.parameters[name]:
                raise InputError(
                    f"The `{name}` of {model.name} cannot change while it runs; its coefficients can."
                )
        self._sizes, rules = SizeDistribution.of(model.sizes), self._history.rules
        self._sizes.kind(self.kind)
        self._coefficients = np.array([model.coefficients[term.label] for term in self._terms])
        self._opening = at.DYAD if model.risk == "dyad" else at.SENDER
        controls = model.controls or CONTROLS
        whole = max(EXACT_VERTICES_OF_PAIRS if self._opening else EXACT_VERTICES, controls)
        self._sampling = Sampling(whole, min(controls // 2, at.LATEST), 2, controls)
        largest, room = int(self._sizes.size[-1]), self._history.state.counters[at.AT_RISK :]
        needed = 1 if rules.loops or rules.two_mode else min(largest, 2) if self.kind == "path" else largest
        if not rules.open_population and room[: 1 + rules.two_mode].min() < needed:
            raise InputError(f"There are too few `vertices` for interactions of {largest} members.")
        most = 2 * whole + largest + 8
        candidates = Buffer.empty(most ** (2 if self._opening else 1), len(self._terms) + 1)
        self._buffers = candidates, Buffer.empty(most, 0)

    def draw(self, interactions: int) -> Block:
        """Draw events that are one unit of time apart."""
        return self.draw_at(self._time + np.arange(1.0, interactions + 1))

    def draw_at(self, times: np.ndarray) -> Block:
        history, times = self._history, self._own_times(np.array(times, float))
        offsets = np.array(self._sizes.offsets(len(times), self._rng))
        events, done = Events(np.empty(offsets[-1], np.int32), offsets, times, np.ones((1, len(times)))), 0
        while done < len(times):
            size, counters = int(offsets[done + 1] - offsets[done]), history.state.counters
            history.grow_vertices(counters[at.VERTICES] + size)
            while counters[at.HALF_EDGES] + size**2 > len(history.state.ends):
                history.grow_pairs()
            task = history.rules, self._sampling, self._opening, history.terms, self._coefficients
            done = draw_events(history.state, *task, self._split, events, done, *self._buffers)
        self.vertex_count = int(history.state.counters[at.VERTICES])
        return Block(events.members, offsets)

    def _own_times(self, times: np.ndarray) -> np.ndarray:
        """The times as the terms see them: never before the end of the past, and on the model's grid."""
        if not len(times):
            return times
        if self._grid_origin is None:
            self._grid_origin = float(times[0])
        if self._delay is None:
            self._delay = max(self._grid_origin - times[0], 0.0)
        times = self._time + np.arange(1.0, len(times) + 1) if self._counts_events else times + self._delay
        self._time, step = float(times[-1]), self._model.resolution
        return self._grid_origin + step * np.floor((times - self._grid_origin) / step) if step else times

    def vertex_table(self, past: Interactions | None) -> Vertices:
        table, modes = self._table.grown(self.vertex_count), self._model.modes
        if not modes:
            return table
        names = pl.Series(MODE, modes).gather(self._history.state.mode[: self.vertex_count])
        others = table.attributes if table.attributes.width else pl.DataFrame([names])
        return replace(table, attributes=others.with_columns(names))
