"""Interactions in time: drawn from a model, or replayed from a log."""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from dynamics.batches import Arrived, GrowingVertices
from dynamics.processes.process import Process
from dynamics.processes.scaling import is_scaling, scaled
from dynamics.processes.thinning import Thinning
from dynamics.processes.ticker import Ticker, take_ticks
from dynamics.timeline import Timeline
from netstore.core.errors import InputError
from netstore.models.clocks import Clock, build_clock
from netstore.models.contract import Model
from netstore.models.streams import InteractionStream
from netstore.networks import Interactions, Provenance, Vertices, columns
from netstore.networks.rows import Rows


class InteractionProcess(Process):
    """A sequence of interactions with times. It ends after `size` rows, if that is given."""

    beginning: Interactions

    def __init__(self, network: str, ticker: Ticker | None, timeline: Timeline, size: int | None) -> None:
        super().__init__(network)
        self.size = math.inf if size is None else size
        self._ticker = ticker
        self._timeline = timeline
        self._times: list[np.ndarray] = [np.empty(0)]
        self._degrees = np.zeros(0, np.int64)
        #: The rows drawn so far, which `size` limits. Those that a thinning left out are not events.
        self._drawn = 0
        #: The values at time 0, which a change may multiply.
        self._first: dict[str, Any] = {"rate": ticker.clock.rate} if ticker else {}

    @property
    def clock(self) -> Clock | None:
        """The clock in force, or None where a log gives the times."""
        return self._ticker.clock if self._ticker else None

    @property
    def degrees(self) -> np.ndarray:
        """Each vertex's number of appearances, those in a continued past included."""
        known = self._degrees[: self.vertex_count]
        return np.append(known, np.zeros(self.vertex_count - len(known), np.int64))

    @property
    def exhausted(self) -> bool:
        return self._drawn >= self.size and self.now >= 0

    def advance(self, until: float, limit: int) -> None:
        room = int(min(self.size - self._drawn, 2**62))
        times, reached = self._ticks(until, min(limit, room)) if room else (np.empty(0), 0.0)
        times = times[:room]
        if len(times):
            kept, members, weights = self._draw(times)
            self._count(members, weights)
            self._times.append(kept)
            self._drawn += len(times)
            self.events += len(kept)
            self.pending += len(kept)
        self.now = float(times[-1]) if 0 < room == len(times) else reached

    def _ticks(self, until: float, limit: int) -> tuple[np.ndarray, float]:
        assert self._ticker is not None
        return self._ticker.take(until, limit)

    def _count(self, members: np.ndarray, weights: np.ndarray | int) -> None:
        if self.vertex_count > len(self._degrees):
            self._degrees = np.pad(self._degrees, (0, 2 * self.vertex_count - len(self._degrees)))
        np.add.at(self._degrees, members, weights)

    @abstractmethod
    def _draw(self, at: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray | int]:
        """Draw a row for each time. Returns the times and members of those kept, and their weights."""

    @abstractmethod
    def _rows(self, at: np.ndarray) -> Interactions:
        """The rows drawn since the last call, which came at these session times."""

    def collect(self) -> Arrived:
        at = np.concatenate(self._times)
        rows = self._rows(at)
        self._times, self.pending = [np.empty(0)], 0
        return Arrived(
            network=self.network,
            first=self.events - len(at),
            at=at,
            through=self.now,
            last=self.exhausted,
            vertices=rows.vertices,
            rows=rows,
        )

    def joined(self, batches: Sequence[Arrived]) -> Interactions:
        rows = Rows.concat(
            [Rows.of(self.beginning), *(Rows.of(batch.rows) for batch in batches if len(batch))]
        )
        # Every part has been checked, so the whole is not checked again.
        whole = replace(self.beginning, provenance=self.provenance)
        columns.set_fields(
            whole,
            vertices=batches[-1].vertices if batches else whole.vertices,
            members=columns.frozen(rows.members, np.int32),
            offsets=columns.frozen(rows.offsets, np.int64),
            attributes=rows.attributes,
            member_attributes=rows.member_attributes,
            **rows.own.to_dict(),
        )
        return whole

    def _retimed(self, clock: Clock | None, values: dict[str, Any]) -> Clock | None:
        """Take a change's `rate` and `clock` out of `values`, and return the clock that they make."""
        given = values.pop("clock", {})
        rate = {"rate": values.pop("rate")} if "rate" in values else {}
        if not given and not rate:
            return clock
        if clock is None:
            raise InputError(f"{self.network!r} replays its log's own times, so it has no clock to change.")
        if isinstance(given, Clock):
            return given.changed(**rate)
        if not isinstance(given, Mapping):
            raise InputError(f'The clock is {given!r}; give a table such as {{ kind = "bursts" }}.')
        settings = {**given, **rate}
        if settings.setdefault("kind", clock.name) != clock.name:
            return build_clock({"rate": clock.rate, **settings})
        del settings["kind"]
        return clock.changed(**settings)

    def _absolute(self, values: dict[str, Any]) -> dict[str, Any]:
        multiples = (name for name in values.keys() & self._first.keys() if is_scaling(values[name]))
        return values | {name: scaled(name, values[name], self._first[name]) for name in multiples}

    def _change(self, values: dict[str, Any]) -> None:
        values = self._absolute(values)
        clock = self._retimed(self.clock, values)
        if values:
            self._change_model(values)
        if self._ticker and clock and clock is not self.clock:
            self._ticker.change(clock, max(self.now, 0.0))

    def check(self, changes: Sequence[dict[str, Any]]) -> None:
        clock = self.clock
        parameters: dict[str, Any] = {}
        for values in map(self._absolute, changes):
            clock = self._retimed(clock, values)
            parameters |= values
            if values:
                self._model_with(parameters)

    def _model_with(self, values: dict[str, Any]) -> Model:
        raise InputError(f"{self.network!r} is a replay, which has no parameter {next(iter(values))!r}.")

    def _change_model(self, values: dict[str, Any]) -> None:
        self._model_with(values)


class Arrivals(InteractionProcess):
    """Interactions from a model, at the ticks of a clock. With a `past`, they are the ones that follow it."""

    def __init__(
        self,
        network: str,
        model: Model,
        rng: np.random.Generator,
        ticker: Ticker,
        timeline: Timeline,
        provenance: Provenance,
        *,
        thinning_rng: np.random.Generator,
        past: Interactions | None = None,
        size: int | None = None,
    ) -> None:
        super().__init__(network, ticker, timeline, size)
        self.model = model
        self._thinning: Thinning | None = None
        self._thinning_rng = thinning_rng
        self._first = model.parameters | model.named_coefficients | self._first
        self._stream = model.arrivals(rng, past)
        self._past, self._table = past, self._stream.vertex_table(past)
        self._growing = GrowingVertices(self._table)
        self.vertex_count = self._stream.vertex_count
        self._degrees = np.zeros(self.vertex_count, np.int64)
        if past is not None:
            self._degrees[: len(past.vertices)] = past.degrees
        # No rows, but the columns that the rows will have.
        self._blank = self._stream.draw(0)
        self._blocks = [self._blank]
        self.beginning = replace(self._rows(np.empty(0)), provenance=provenance)

    def _draw(self, at: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
        block = self._stream.draw_at(self._timeline.seconds(at))
        if self._thinning:
            block, kept = self._thinning.applied(block, self._thinning_rng)
            at = at[kept]
        self._blocks.append(block)
        self.vertex_count = self._stream.vertex_count
        return at, block.members, 1

    def _vertices(self) -> Vertices:
        """The table so far. Only a model with names of its own is asked, as that makes the table anew."""
        if type(self._stream).vertex_table is InteractionStream.vertex_table:
            return self._growing.first(self.vertex_count)
        if len(self._table) < self.vertex_count:
            self._table = self._stream.vertex_table(self._past)
        return self._table

    def _rows(self, at: np.ndarray) -> Interactions:
        rows = Rows.concat(
            [Rows(b.members, b.offsets, attributes=pl.DataFrame(b.attributes)) for b in self._blocks]
        )
        self._blocks = [self._blank]
        return Interactions(
            self._vertices(),
            rows.members,
            rows.offsets,
            kind=self._stream.kind,
            directed=self._stream.directed,
            time=self._timeline.stamp(at),
            attributes=rows.attributes,
        )

    def _model_with(self, values: dict[str, Any]) -> Model:
        if "keep" in values:
            Thinning.of(values["keep"], self._table)
        return self.model.changed(**{name: value for name, value in values.items() if name != "keep"})

    def _change_model(self, values: dict[str, Any]) -> None:
        model = self._model_with(values)
        if values.keys() != {"keep"}:
            self._stream.change(model)
            self.model = model
        if "keep" in values:
            self._thinning = Thinning.of(values["keep"], self._table)


class Replay(InteractionProcess):
    """A log's rows in order: at their own times, counted from the first, or else at the ticks of a clock.

    A vertex joins the table when it first appears, and declared isolates join with the last row.
    """

    def __init__(
        self,
        network: str,
        log: Interactions,
        ticker: Ticker | None,
        timeline: Timeline,
        provenance: Provenance,
        *,
        size: int | None = None,
    ) -> None:
        super().__init__(network, ticker, timeline, log.rows if size is None else min(size, log.rows))
        everyone = np.concatenate([log.members, np.arange(len(log.vertices), dtype=np.int32)])
        order = pl.Series(everyone).unique(maintain_order=True).to_numpy()
        self.log = replace(log, vertices=log.vertices.take(order), members=np.argsort(order)[log.members])
        self.has_own_times = ticker is None and log.time is not None
        self._growing = GrowingVertices(self.log.vertices)
        self._at = np.empty(0) if ticker or log.time is None else timeline.elapsed(log.time)
        self.vertex_count = 0 if log.rows else len(log.vertices)
        self.beginning = replace(self._rows(np.empty(0)), provenance=provenance)

    def _ticks(self, until: float, limit: int) -> tuple[np.ndarray, float]:
        if self._ticker:
            return super()._ticks(until, limit)
        return take_ticks(self._at[self.events :], until, limit)

    def _draw(self, at: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray | int]:
        log, rows = self.log, slice(self.events, self.events + len(at))
        offsets = log.offsets[rows.start : rows.stop + 1]
        members = log.members[offsets[0] : offsets[-1]]
        seen = len(log.vertices) if rows.stop == log.rows else int(members.max()) + 1
        self.vertex_count = max(self.vertex_count, seen)
        weights = 1 if log.count is None else np.repeat(log.count[rows].to_numpy(), np.diff(offsets))
        return at, members, weights

    def _rows(self, at: np.ndarray) -> Interactions:
        times = {"time": self._timeline.stamp(at)} if self._ticker else {}
        numbers = np.arange(self.events - len(at), self.events)
        return self.log.take(numbers, vertices=self._growing.first(self.vertex_count), **times)
