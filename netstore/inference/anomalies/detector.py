"""Scores the periods of a log in turn, and the vertices that are active in each."""

from __future__ import annotations

from bisect import bisect_left, insort
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from netstore.inference.anomalies import attributes, kernels
from netstore.networks import Graph, Interactions, Vertices
from netstore.networks.conversions import bare, project
from netstore.networks.times import DAY
from netstore.numerics.ragged import distinct, key_pairs, pair_keys
from netstore.stats.subgraphs import triangle_sums

#: The share of periods in which an alarm is raised, on a log that goes on as it has been.
ALARM_RATE = 0.01
#: An alarm also needs this score, which matters while there are few past scores to rank it among.
LEAST_ALARM_SCORE = 3.0
#: About how many independent signals each vertex has.
VERTEX_SIGNALS = 3
#: No period is scored until this many have passed, and one day if periods are shorter than that.
WARM_UP = 7

#: The mean, over the active vertices, of the log of their interactions over their usual number.
ACTIVITY = "activity of the typical vertex"
#: The counts that are also surprising when they are low.
TWO_SIDED = ("interactions", "active vertices")

_SCORES = pl.Schema(
    {"period": pl.Int64, "signal": pl.String, **dict.fromkeys(("observed", "expected", "score"), pl.Float64)}
)


class Scores(NamedTuple):
    """What was most surprising in each period and about each vertex that was active in it, and the alarms.

    Each frame has the `period`, the `signal`, its `observed` and `expected` values, and the `score`, which is
    -log10 of the probability of a value as extreme. `vertices` adds the `vertex`, and so does `alarms`, where
    it is null if the alarm is about the whole period.
    """

    periods: pl.DataFrame
    vertices: pl.DataFrame
    alarms: pl.DataFrame


class Detector:
    """Forecasts each period from those before it, and scores its errors against the earlier errors.

    The state grows with the vertices, the distinct pairs and the periods, and not with the rows.

    Args:
        seconds: The length of a period in seconds, if that is known. Daily and weekly cycles are then learnt.
    """

    def __init__(self, seconds: float | None) -> None:
        whole = seconds is not None and seconds <= DAY and DAY % seconds == 0
        self._seconds = seconds if whole else None
        self.warm_up = max(WARM_UP, int(DAY // seconds) if whole and seconds else 0)
        self.periods = self._working_periods = 0
        #: Which of the periods of the latest `update` are scored.
        self._is_scored = np.zeros(0, bool)
        self._pairs, self._seen = np.zeros(0, np.int64), np.zeros(0, bool)
        self._state: dict[tuple[str, str], np.ndarray] = {}
        self._watched: dict[str, pl.Expr] | None = None
        self._past_scores: list[float] = []

    def update(self, rows: Interactions, period: np.ndarray, clock: np.ndarray) -> Scores:
        """Score the next periods, which must be complete.

        Args:
            rows: Their interactions, on a vertex table that extends that of earlier calls.
            period: Each row's period among these, from 0 and in order.
            clock: For each period, the seconds from the start of 1970 to its start, on the local clock.
        """
        # Projection keeps times, so the period rides along as the time.
        edges = project(replace(bare(rows), time=pl.Series(period)))
        assert edges.time is not None
        edge_period, new = edges.time.to_numpy(), self._new_ties(edges)
        triangles = _triangles(edges, edge_period, new)
        self._is_scored = self._periods_to_score(clock)

        def total(at: np.ndarray, weights: Any = None) -> np.ndarray:
            return np.bincount(at, weights, len(clock)).astype(float)

        interactions = total(period, rows.weights)
        period_weights = kernels.period_weights(interactions, self._state_of("interactions", "mean", (2,)))
        vertices, activity = self._vertex_scores(edges, edge_period, new, triangles, period_weights)
        new_ties = total(edge_period[new])
        counts = {
            "interactions": interactions,
            "active vertices": total(vertices["period"].to_numpy()),
            "new ties": new_ties,
            # Until scoring starts, a tie that looks new may well repeat one from before the log began.
            "repeated ties": total(edge_period, edges.weights) - new_ties * self._is_scored,
            "new vertices": total(period[self._rows_of_newcomers(rows)]),
            "triangles of new ties": total(triangles["period"].to_numpy(), triangles["count"].to_numpy()) / 3,
        }
        signals = [*self._count_signals(counts, clock), *self._attribute_signals(rows, period, len(clock))]
        moments = attributes.moments(*activity, period_weights[activity[0]], len(clock))
        signals.append(self._mean_signal(ACTIVITY, moments, moments[:, 0], shares=False))
        first, self.periods = self.periods, self.periods + len(clock)
        self._working_periods += int((~_is_weekend(clock)).sum())
        periods, vertices = (
            frame.filter(self._is_scored[frame["period"]]).with_columns(pl.col("period") + first)
            for frame in (_highest(pl.concat(signals), "period"), vertices)
        )
        return Scores(periods, vertices, self._alarms(periods, vertices))

    def _periods_to_score(self, clock: np.ndarray) -> np.ndarray:
        """Whether each period follows the warm-up and, unless it is on a weekend, a whole working day."""
        late = self.periods + np.arange(len(clock)) >= self.warm_up
        if not self._seconds:
            return late
        working = ~_is_weekend(clock)
        earlier = self._working_periods + np.cumsum(working) - working
        return late & (~working | (earlier * self._seconds >= DAY))

    def _new_ties(self, edges: Interactions) -> np.ndarray:
        """Whether each edge is the first of its pair."""
        keys = pair_keys(edges.source, edges.target, edges.directed)
        new = pl.Series(keys).is_first_distinct().to_numpy(writable=True)
        known = np.append(self._pairs, -1)
        new[new] = known[np.searchsorted(self._pairs, keys[new])] != keys[new]
        added = np.sort(keys[new])
        self._pairs = np.insert(self._pairs, np.searchsorted(self._pairs, added), added)
        return new

    def _rows_of_newcomers(self, rows: Interactions) -> np.ndarray:
        """The row in which each vertex that was not seen before first appears."""
        self._seen = np.pad(self._seen, (0, len(rows.vertices) - len(self._seen)))
        first = pl.Series(rows.members).is_first_distinct().arg_true().to_numpy()
        first = first[~self._seen[rows.members[first]]]
        self._seen[rows.members[first]] = True
        return np.searchsorted(rows.offsets, first, "right") - 1

    def _state_of(self, signal: str, part: str, shape: tuple[int, ...]) -> np.ndarray:
        """A part of a signal's state, which starts at 0 and grows to this shape."""
        state = self._state.get((signal, part), np.zeros(shape))
        if len(state) < shape[0]:
            state = np.pad(state, ((0, shape[0]), (0, 0)))
        self._state[signal, part] = state
        return state

    def _scored(
        self, signal: str, period: np.ndarray, observed: Any, expected: Any, residuals: Any
    ) -> pl.DataFrame:
        """Turn residuals into scores by the signal's earlier residuals, in the periods that are scored."""
        late, scores = self._is_scored[period], np.zeros(len(period))
        scores[late] = kernels.calibrate(period[late], residuals[late], self._state_of(signal, "tail", (3,)))
        columns = period, signal, observed, expected, scores
        return pl.DataFrame(dict(zip(_SCORES, columns, strict=True))).cast(_SCORES)

    def _count_signals(self, counts: Mapping[str, np.ndarray], clock: np.ndarray) -> Iterator[pl.DataFrame]:
        """Score each count in each period against its forecast from the level and the cycles."""
        slots, per_day, first_weekend = np.zeros((len(clock), 0), np.int64), 0, np.zeros(len(clock), bool)
        if self._seconds:
            # The day has at most 24 slots, and the days of the week follow them.
            per_day = min(int(DAY // self._seconds), 24)
            hour, weekday = clock % DAY * per_day // DAY, per_day + clock // DAY % 7
            slots = np.column_stack([hour, weekday] if per_day > 1 else [weekday]).astype(np.int64)
            # Until a weekend has been seen, a quiet one is no surprise.
            first_week = (self.periods + np.arange(len(clock))) * self._seconds < 7 * DAY
            first_weekend = first_week & _is_weekend(clock)
        warm_up = self.warm_up - self.periods
        for signal, observed in counts.items():
            level = self._state_of(signal, "level", (3, 2))
            cycles = self._state_of(signal, "cycles", (per_day + 7, 2))
            expected, residuals = kernels.forecast_counts(observed, slots, warm_up, level, cycles)
            yield self._scored(signal, np.arange(len(clock)), observed, expected, residuals)
            if signal in TWO_SIDED:
                shortfall = np.where(first_weekend, 0, -residuals)
                yield self._scored(f"few {signal}", np.arange(len(clock)), observed, expected, shortfall)

    def _attribute_signals(
        self, rows: Interactions, period: np.ndarray, periods: int
    ) -> Iterator[pl.DataFrame]:
        """Score the mean of each watched attribute in each period."""
        if self._watched is None and rows.rows:
            self._watched = attributes.watched(rows.attributes)
        if not self._watched:
            return
        cluster, row_weights = attributes.pair_clusters(rows, period), rows.weights
        for signal, expression in self._watched.items():
            values = rows.attributes.select(expression).to_series() if rows.rows else pl.Series()
            numbers = values.cast(pl.Float64).to_numpy()
            known = np.isfinite(numbers)
            at, numbers, weights = period[known], numbers[known], row_weights[known]
            moments = attributes.moments(at, numbers, weights, periods)
            sizes = attributes.effective_sizes(at, cluster[known], numbers, weights, moments)
            yield self._mean_signal(signal, moments, sizes, shares=values.dtype == pl.Boolean)

    def _mean_signal(self, signal: str, moments: np.ndarray, sizes: np.ndarray, shares: bool) -> pl.DataFrame:
        """Score each period's mean against that of the earlier periods. See `kernels.forecast_means`."""
        # Vertices are busy and idle together far more than rows share the value of an attribute.
        least_ratio = 0.05 if signal == ACTIVITY else 0.002
        state = self._state_of(signal, "level", (5,))
        expected, residuals = kernels.forecast_means(moments, sizes, shares, least_ratio, state)
        residuals = residuals if signal == ACTIVITY else np.abs(residuals)
        means = moments[:, 1] / np.where(moments[:, 0], moments[:, 0], 1)
        return self._scored(signal, np.arange(len(sizes)), means, expected, residuals)

    def _vertex_scores(
        self,
        edges: Interactions,
        period: np.ndarray,
        new: np.ndarray,
        triangles: pl.DataFrame,
        period_weights: np.ndarray,
    ) -> tuple[pl.DataFrame, tuple[np.ndarray, np.ndarray]]:
        """Each active vertex's top signal in each period, and the periods and values of `ACTIVITY`."""
        ends = [
            pl.LazyFrame({"key": pair_keys(period, end, True), "rows": edges.weights, "new": new})
            for end in (edges.source, edges.target)
        ]
        roles = {"": ends[0], " received": ends[1]} if edges.directed else {"": pl.concat(ends)}
        found = []
        for role, frame in roles.items():
            sums = frame.group_by("key").sum().sort("key")
            closed = triangles.lazy().select("key", triangles="count")
            table = sums.join(closed, "key", "left", maintain_order="left").fill_null(0).collect()
            at, vertex = key_pairs(table["key"].to_numpy())
            signals = {f"interactions{role}": "rows", f"new contacts{role}": "new"}
            signals |= {} if role else {"triangles of new ties": "triangles"}
            for signal, column in signals.items():
                name, observed = f"vertex: {signal}", table[column].cast(pl.Float64).to_numpy()
                levels = self._state_of(name, "level", (len(edges.vertices), 2))
                pooled = self._state_of(name, "pooled", (2,))
                expected, residuals = kernels.forecast_vertices(
                    at, vertex, observed, period_weights, levels, pooled
                )
                if signal == "interactions":
                    activity = at, np.log(observed / np.maximum(expected, 1))
                scores = self._scored(name, at, observed, expected, residuals)
                found.append(scores.with_columns(vertex=vertex, signal=pl.lit(signal)))
        return _highest(pl.concat(found), "period", "vertex"), activity

    def _alarms(self, periods: pl.DataFrame, vertices: pl.DataFrame) -> pl.DataFrame:
        """The periods that raise an alarm, by their own score or by their top vertex's among so many."""
        top = vertices.group_by("period", maintain_order=True).agg(pl.all().first(), active=pl.len())
        top = top.with_columns(pl.col("score") - (VERTEX_SIGNALS * pl.col("active")).log10()).drop("active")
        highest = _highest(pl.concat([periods, top], how="diagonal"), "period").sort("period")
        return highest.filter(pl.Series(map(self._alarm, highest["score"]), dtype=pl.Boolean))

    def _alarm(self, score: float) -> bool:
        """Whether a score is high, and among the highest `ALARM_RATE` of the scores so far."""
        higher = len(self._past_scores) - bisect_left(self._past_scores, score)
        insort(self._past_scores, score)
        return score >= LEAST_ALARM_SCORE and higher + 1 <= max(ALARM_RATE * len(self._past_scores), 1)


def _is_weekend(clock: np.ndarray) -> np.ndarray:
    """Whether each time, in seconds from the start of 1970 (a Thursday), is on a Saturday or a Sunday."""
    return np.isin(clock // DAY % 7, (2, 3))


def _highest(scores: pl.DataFrame, *keys: str) -> pl.DataFrame:
    """The row with the highest score for each key, highest first."""
    rows = scores.select(*keys, "score").with_row_index("row")
    best = rows.group_by(keys).agg(pl.col("row").max_by("score"), pl.max("score"))
    return scores[best.sort("score", "row", descending=[True, False])["row"]]


def _triangles(edges: Interactions, period: np.ndarray, new: np.ndarray) -> pl.DataFrame:
    """For each period and vertex, the triangles that it is in among the period's new ties."""
    new = new & (edges.source != edges.target)
    ends = [pair_keys(period[new], end[new], True) for end in (edges.source, edges.target)]
    keys, numbers = np.unique(ends, return_inverse=True)
    # One graph holds every period's ties, on a copy of each vertex for each period.
    source, target = numbers.reshape(2, -1)
    ties = distinct(pair_keys(source, target, False))
    graph = Graph.from_keys(Vertices.numbered(len(keys)), ties, directed=False)
    shared = np.tile(triangle_sums(graph), 2)
    count = np.bincount(np.append(graph.source, graph.target), shared, len(keys)) / 2
    return pl.DataFrame({"key": keys, "period": key_pairs(keys)[0], "count": count})
