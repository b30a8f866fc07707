"""Who can be reached along time-respecting paths."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from netstore.core.errors import InputError
from netstore.core.results import NOT_IN_JSON, Result, listed
from netstore.networks import Graph, History, Interactions, Network
from netstore.stats.exploring.views import Calendar, as_interactions, observed_vertices, vertex_frame

_NEVER = np.iinfo(np.int64).max


@dataclass(frozen=True, kw_only=True)
class Reach(Result):
    """The result of `reach`.

    Attributes:
        origins: The vertices that it starts from, which are not among the rows.
        reached: How many of the `others` can be reached.
        rows: Each `vertex` that is reached, its earliest `time`, the vertex `via` which it is reached then,
            and the number of `steps` on that route. Without times, `time` is the row's number from 1 in an
            ordered log, and null in a graph.

    Examples:
        >>> found = reach(Interactions.from_lists(["cd", "ab", "bc"], time=[1, 2, 3]), "a")
        >>> found.reached, found.others
        (2, 3)
    """

    origins: tuple[str, ...]
    reached: int
    others: int
    timed: bool
    rows: pl.DataFrame
    calendar: Calendar = field(repr=False, metadata=NOT_IN_JSON)

    def sentences(self) -> list[str]:
        origins = listed([repr(name) for name in self.origins])
        if not self.reached:
            return [f"Nobody can be reached from {origins}."]
        sentences = [
            f"From {origins}, {self.reached:,} of the {self.others:,} other vertices can be reached "
            f"({self.reached / self.others:.0%})."
        ]
        if self.timed:
            half, last = self.calendar.as_text(self.rows["time"][[(self.reached - 1) // 2, -1]])
            sentences.append(f"Half of them are reached by {half}, and the last at {last}.")
        return sentences

    def to_frame(self) -> pl.DataFrame:
        return self.rows.with_columns(self.calendar.readable(self.rows["time"]))


def reach(network: Network, origin: Any, *, timezone: str | None = None) -> Reach:
    """Find who could be reached from a vertex by passing something on in time order, and how early.

    In a log, each step must be strictly later than the one before. A directed hyperedge passes from its
    first member, a directed path from any member to those after it, and an undirected row from any member to
    all. In a history or graph, a step takes no time and needs the tie to be present. To start later than the
    first time, cut the network with `between`.

    Args:
        network: A log with times or in the order of events, a history, or a graph.
        origin: A vertex's name, or several names.
        timezone: The zone in which times are shown. The default is UTC.

    Returns:
        The vertices that are reached, earliest first.

    Raises:
        InputError: If a vertex is unknown, or the log has no order.

    Examples:
        >>> log = Interactions.from_lists(["cd", "ab", "bc"], time=[1, 2, 3])
        >>> reach(log, "a").rows.select("vertex", "time").rows()
        [('b', 2), ('c', 3)]
    """
    log = as_interactions(network, "Reachability")
    names = list(origin) if isinstance(origin, Iterable) and not isinstance(origin, str) else [origin]
    if not names:
        raise InputError("Reachability needs a vertex to start from.")
    origins = np.unique(log.vertices.numbers(names))
    arrivals, (via, steps) = np.full(len(log.vertices), _NEVER), np.zeros((2, len(log.vertices)), np.int32)
    arrivals[origins] = -1
    if isinstance(network, Interactions):
        clock = _through_log(network, arrivals, via, steps)
    else:
        clock = _through_ties(network, arrivals, via, steps)
    arrivals[origins] = _NEVER
    found = np.flatnonzero(arrivals < _NEVER)
    time, carrier = clock.gather(arrivals[found]), log.vertices.names.gather(via[found])
    rows = vertex_frame(log, found, time=time, via=carrier, steps=steps[found])
    return Reach(
        origins=tuple(log.vertices.names.gather(origins)),
        reached=len(found),
        others=int((~np.isin(observed_vertices(network), origins)).sum()),
        timed=log.time is not None,
        rows=rows.sort("time", "steps", "vertex"),
        calendar=Calendar.of(network, timezone),
    )


def _through_log(log: Interactions, arrivals: np.ndarray, via: np.ndarray, steps: np.ndarray) -> pl.Series:
    """Fill in the earliest arrivals, and return the distinct times that they index."""
    from netstore.stats.exploring.kernels import spread

    if not log.ordered:
        raise InputError(
            "Reachability needs times. If the rows are in the order of events, pass `ordered=True`; to "
            "ignore order, take the graph with `threshold=1`."
        )
    time = pl.int_range(1, log.rows + 1, eager=True) if log.time is None else log.time
    ticks = time.to_physical().to_numpy()
    later = np.append(True, ticks[1:] != ticks[:-1])
    relays = log.kind == "path" or not log.directed
    spread(log.members, log.offsets, np.cumsum(later) - 1, log.directed, relays, arrivals, via, steps)
    return time.filter(later)


def _through_ties(
    network: Graph | History, arrivals: np.ndarray, via: np.ndarray, steps: np.ndarray
) -> pl.Series:
    """The same for spells, by Bellman and Ford's method. A graph's ties are all present at one time."""
    clock = pl.Series([None], dtype=pl.Int64)
    start, end = np.zeros(network.rows, int), np.ones(network.rows, int)
    if isinstance(network, History):
        clock = network.start.unique(maintain_order=True)
        start = clock.search_sorted(network.start).to_numpy().astype(int)
        ended = clock.search_sorted(network.end.fill_null(clock[0]))
        end = np.where(network.end.is_null(), len(clock), ended)
    spells = np.stack([network.source, network.target, start, end])
    spells = spells if network.directed else np.hstack([spells, spells[[1, 0, 2, 3]]])
    improved = arrivals < 0
    while improved.any():
        source, target, start, end = spells[:, improved[spells[0]]]
        at = np.maximum(arrivals[source], start)
        better = np.flatnonzero((at < end) & (at < arrivals[target]))
        better = better[np.argsort(at[better], kind="stable")]
        reached, earliest = np.unique(target[better], return_index=True)
        chosen = better[earliest]
        arrivals[reached], via[reached] = at[chosen], source[chosen]
        steps[reached] = steps[source[chosen]] + 1
        improved[:] = False
        improved[reached] = True
    return clock
