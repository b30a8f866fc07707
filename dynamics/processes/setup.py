"""Setting a process up: its generators, its timeline, and what it takes from a network that it continues."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from dynamics.processes.interactions import Arrivals, Replay
from dynamics.processes.ticker import Ticker
from dynamics.processes.ties import Evolution, TieReplay
from dynamics.timeline import Origin, Timeline
from netstore.core.errors import InputError
from netstore.models.clocks import Clock, Poisson, Span, span
from netstore.models.contract import Model
from netstore.models.graphs.process import DynamicModel, Initial
from netstore.networks import Graph, History, Interactions, Network, Provenance, Vertices, require
from netstore.networks.columns import seconds
from netstore.stats.transitions import evenly_spaced

_EVENTS, _CLOCK, _INITIAL, _THINNING = range(4)


@dataclass(frozen=True)
class Setting:
    """A process's place in its session. Its generators depend on the seed and its `number`, not on names."""

    session: str
    network: str
    seed: int
    number: int
    start: Origin | None

    def rng(self, purpose: int) -> np.random.Generator:
        """The generator for the model's events, the clock, the initial graph or a thinning."""
        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=(self.number, purpose)))

    def timeline(self, own: Origin) -> Timeline:
        """The timeline from the session's start if it has one, and else from the process's own."""
        return Timeline(own) if self.start is None else Timeline(self.start).real()

    def ticker(self, rate: float | Clock) -> Ticker:
        """A running clock. A number is a Poisson rate."""
        return Ticker(rate if isinstance(rate, Clock) else Poisson(rate), self.rng(_CLOCK))

    def provenance(self, model: Model | None, parent: Network | None, **details: Any) -> Provenance:
        """The provenance of the network that this process makes."""
        drawn_by = {"model": model.name, "parameters": model.to_dict()} if model else {"model": "replay"}
        before = None if parent is None else parent.provenance
        return Provenance(
            "session", self.session, {**drawn_by, "process": self.number, **details}, self.seed, before
        )


def mean_rate(log: Interactions) -> float | None:
    """The interactions in a unit of time, if the log spans any time."""
    if log.time is None or not log.rows or log.time[0] == log.time[-1]:
        return None
    return log.size / float(np.ptp(seconds(log.time.gather([0, -1]))))


def _wave_gap(history: History) -> float:
    """The time between a history's waves if they are evenly spaced, and otherwise 1."""
    even = not history.continuous and len(history.gaps) and evenly_spaced(history.gaps)
    return float(history.gaps[0]) if even else 1.0


def _end(times: pl.Series | None) -> Origin:
    return 0.0 if times is None or times.is_empty() else times[-1]


def _checked_size(size: int | None, network: str) -> int | None:
    if size is not None and (size < 0 or size != int(size)):
        raise InputError(f"The size of {network!r} is {size}; it must be a whole number from 0.")
    return size


def _require_model(model: Any, network: str) -> None:
    if not isinstance(model, Model):
        raise InputError(
            f"The model of {network!r} is {model!r}; give a model with its parameters, such as "
            "Hollywood(alpha=0.5, theta=10) or a fit's `model`."
        )


def _clock_details(ticker: Ticker | None) -> dict[str, Any]:
    return {"clock": {"kind": ticker.clock.name, **ticker.clock.parameters}} if ticker else {}


def arrivals(
    setting: Setting,
    model: Model,
    rate: float | Clock | None,
    past: Interactions | None,
    size: int | None,
    origin: Origin | None,
) -> Arrivals:
    """See `Session.arrivals`."""
    _require_model(model, setting.network)
    if past is not None:
        require(past, (Interactions,), f"Continuing with {model.name}")
        rate = mean_rate(past) if rate is None else rate
    if rate is None:
        raise InputError(
            f"{setting.network!r} needs a rate: the mean number of interactions in a unit of time."
        )
    ticker = setting.ticker(rate)
    return Arrivals(
        setting.network,
        model,
        setting.rng(_EVENTS),
        ticker,
        setting.timeline(_end(None if past is None else past.time) if origin is None else origin),
        setting.provenance(model, past, **_clock_details(ticker)),
        thinning_rng=setting.rng(_THINNING),
        past=past,
        size=_checked_size(size, setting.network),
    )


def replay(
    setting: Setting, log: Interactions | History, rate: float | Clock | None, size: int | None
) -> Replay | TieReplay:
    """See `Session.replay`."""
    if isinstance(log, History):
        if rate is not None or size is not None:
            raise InputError(f"{setting.network!r} replays a history at its own times, with no rate or size.")
        return TieReplay(setting.network, log, setting.provenance(None, log))
    require(log, (Interactions,), "A replay")
    first = _end(None if log.time is None else log.time.head(1))
    if rate is not None:
        ticker, timeline = setting.ticker(rate), setting.timeline(0.0)
    elif log.time is not None:
        ticker, timeline = None, Timeline(first)
    else:
        raise InputError(f"The log for {setting.network!r} has no times, so its replay needs a rate.")
    provenance = setting.provenance(None, log, **_clock_details(ticker))
    return Replay(
        setting.network, log, ticker, timeline, provenance, size=_checked_size(size, setting.network)
    )


def evolution(
    setting: Setting, model: Model, initial: Initial, vertices: int | None, step: Span | None
) -> Evolution:
    """See `Session.evolve`."""
    _require_model(model, setting.network)
    _checked_size(vertices, setting.network)
    history = initial if isinstance(initial, History) else None
    if isinstance(model, DynamicModel):
        graph = model.start(vertices, setting.rng(_INITIAL), initial)
    else:
        graph = _seed_graph(model, initial, vertices)
    gap = 1.0 if history is None else _wave_gap(history)
    length = None if step is None else span(step, "The step")
    parent = initial if isinstance(initial, Graph | History) else None
    timeline = setting.timeline(0 if history is None else _end(history.times))
    provenance = setting.provenance(model, parent)
    return Evolution(
        setting.network, model, setting.rng(_EVENTS), graph, timeline, provenance, step=length, gap=gap
    )


def _seed_graph(model: Model, initial: Initial, vertices: int | None) -> Graph:
    """Where a model that adds its own vertices starts."""
    if isinstance(initial, History):
        return initial.snapshot(initial.times[-1])
    if isinstance(initial, Graph):
        return initial
    if initial not in (None, "empty"):
        raise InputError(f"{model.name} starts from an empty graph or a given one, not from {initial!r}.")
    directed = bool(model.parameters.get("directed"))
    return Graph(Vertices.numbered(vertices or 0), np.empty(0, int), np.empty(0, int), directed=directed)
