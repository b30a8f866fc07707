"""Interactions in time: drawn from a model, or replayed from a log."""

import math
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from dynamics.batches import Arrived, GrowingVertices
from dynamics.processes.changes import Thinning, is_scaling, scaled
from dynamics.processes.process import CLOCK, EVENTS, THINNING, Context, Process
from dynamics.processes.ticker import Ticker, take_ticks
from dynamics.timeline import Origin, Timeline
from netstore.core.errors import InputError
from netstore.models.clocks import Clock, Poisson, build_clock
from netstore.models.contract import Model
from netstore.models.streams import InteractionStream
from netstore.networks import Interactions, Vertices, columns, require
from netstore.networks.rows import Rows
from netstore.numerics.ragged import first_seen, padded, with_room


def mean_rate(log: Interactions) -> float | None:
    """The interactions in a unit of time, if the log spans any time."""
    if log.time is None or not log.rows or log.time[0] == log.time[-1]:
        return None
    return log.size / float(np.ptp(columns.seconds(log.time.gather([0, -1]))))


class InteractionProcess(Process):
    """A sequence of interactions with times. It ends after `size` rows, if that is given.

    The `rate` is a clock, a Poisson rate, or None where a log gives the times.
    """

    beginning: Interactions
    _timeline: Timeline

    def __init__(self, context: Context, rate: float | Clock | None, size: int | None) -> None:
        super().__init__(context.network)
        context.check_size(size)
        self.size = math.inf if size is None else size
        clock = rate if isinstance(rate, Clock | None) else Poisson(rate)
        self._ticker = Ticker(clock, context.rng(CLOCK)) if clock else None
        #: What the provenance records of the clock.
        self._details = {"clock": {"kind": clock.name, **clock.parameters}} if clock else {}
        self._times: list[np.ndarray] = [np.empty(0)]
        self._degrees = np.zeros(0, np.int64)
        #: The rows drawn so far, which `size` limits. Those that a thinning left out are not events.
        self._drawn = 0
        #: The values at time 0, which a change may multiply.
        self._initial_values: dict[str, Any] = {"rate": clock.rate} if clock else {}

    @property
    def clock(self) -> Clock | None:
        """The clock in force, or None where a log gives the times."""
        return self._ticker.clock if self._ticker else None

    @property
    def degrees(self) -> np.ndarray:
        """Each vertex's number of appearances, those in a continued past included."""
        return padded(self._degrees[: self.vertex_count], self.vertex_count)

    @property
    def exhausted(self) -> bool:
        return self._drawn >= self.size and self.now >= 0

    def advance(self, until: float, limit: int) -> None:
        room = int(min(self.size - self._drawn, 2**62))
        times, reached = self._ticks(until, min(limit, room)) if room else (np.empty(0), 0.0)
        times = times[:room]
        if len(times):
            kept, members, weights = self._draw(times)
            self._degrees = with_room(self._degrees, self.vertex_count)
            np.add.at(self._degrees, members, weights)
            self._times.append(kept)
            self._drawn += len(times)
            self.events += len(kept)
            self.pending += len(kept)
        self.now = float(times[-1]) if 0 < room == len(times) else reached

    def _ticks(self, until: float, limit: int) -> tuple[np.ndarray, float]:
        assert self._ticker is not None
        return self._ticker.take(until, limit)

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
        return Arrived(**self._batch_fields(at), vertices=rows.vertices, rows=rows)

    def joined(self, batches: Sequence[Arrived]) -> Interactions:
        rows = Rows.concat([Rows.of(self.beginning), *(Rows.of(each.rows) for each in batches if len(each))])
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

    def _changed_clock(self, clock: Clock | None, values: dict[str, Any]) -> Clock | None:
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
        """A change's values, with each multiple or shift worked out."""
        first = self._initial_values
        multiples = (name for name in values.keys() & first.keys() if is_scaling(values[name]))
        return values | {name: scaled(name, values[name], first[name]) for name in multiples}

    def _change(self, values: dict[str, Any]) -> None:
        values = self._absolute(values)
        clock = self._changed_clock(self.clock, values)
        if values:
            self._change_model(values)
        if self._ticker and clock and clock is not self.clock:
            self._ticker.change(clock, max(self.now, 0.0))

    def check(self, changes: Sequence[dict[str, Any]]) -> None:
        clock = self.clock
        parameters: dict[str, Any] = {}
        for values in map(self._absolute, changes):
            clock = self._changed_clock(clock, values)
            parameters |= values
            if values:
                self._changed_model(parameters)

    def _changed_model(self, values: dict[str, Any]) -> Model:
        """The model under new values, which are checked and not yet applied. A replay has none."""
        raise InputError(f"{self.network!r} is a replay, which has no parameter {next(iter(values))!r}.")

    def _change_model(self, values: dict[str, Any]) -> None:
        """Go on under new values of the model's parameters."""
        self._changed_model(values)


class Arrivals(InteractionProcess):
    """Interactions from a model, at the ticks of a clock. With a `past`, they are the ones that follow it."""

    def __init__(
        self,
        context: Context,
        model: Model,
        rate: float | Clock | None,
        past: Interactions | None,
        size: int | None,
        origin: Origin | None,
    ) -> None:
        context.check_model(model)
        if past is not None:
            require(past, (Interactions,), f"Continuing with {model.name}")
            rate = mean_rate(past) if rate is None else rate
            origin = past.time_range[1] if origin is None else origin
        if rate is None:
            raise InputError(
                f"{context.network!r} needs a rate: the mean number of interactions in a unit of time."
            )
        super().__init__(context, rate, size)
        self.model, self._timeline = model, context.timeline(0.0 if origin is None else origin)
        self._thinning: Thinning | None = None
        self._thinning_rng = context.rng(THINNING)
        self._initial_values = model.parameters | model.named_coefficients | self._initial_values
        self._stream = model.arrivals(context.rng(EVENTS), past)
        self._past, self._table = past, self._stream.vertex_table(past)
        self._growing = GrowingVertices(self._table)
        self.vertex_count = self._stream.vertex_count
        if past is not None:
            self._degrees = past.degrees.astype(np.int64)
        # No rows, but the columns that the rows will have.
        self._blank = self._stream.draw(0)
        self._blocks = [self._blank]
        provenance = context.provenance(model, past, **self._details)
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
        parts = [Rows(b.members, b.offsets, attributes=pl.DataFrame(b.attributes)) for b in self._blocks]
        rows = Rows.concat(parts)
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

    def _changed_model(self, values: dict[str, Any]) -> Model:
        if "keep" in values:
            Thinning.of(values["keep"], self._table)
        return self.model.changed(**{name: value for name, value in values.items() if name != "keep"})

    def _change_model(self, values: dict[str, Any]) -> None:
        model = self._changed_model(values)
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
        self, context: Context, log: Interactions, rate: float | Clock | None, size: int | None
    ) -> None:
        require(log, (Interactions,), "A replay")
        super().__init__(context, rate, size)
        self.size, self.has_own_times = min(self.size, log.rows), rate is None
        if rate is not None:
            self._timeline = context.timeline(0.0)
        elif log.time is not None:
            self._at = Timeline(log.time[0] if log.rows else 0.0).elapsed(log.time)
        else:
            raise InputError(f"The log for {self.network!r} has no times, so its replay needs a rate.")
        order = first_seen(np.concatenate([log.members, np.arange(len(log.vertices), dtype=np.int32)]))
        self.log = replace(log, vertices=log.vertices.take(order), members=np.argsort(order)[log.members])
        self._growing = GrowingVertices(self.log.vertices)
        self.vertex_count = 0 if log.rows else len(log.vertices)
        provenance = context.provenance(None, log, **self._details)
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
