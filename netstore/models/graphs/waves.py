"""Transitions sampled from a history, and how a fit to a history checks itself on them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from netstore.models.graphs.breaks import Breaks
from netstore.models.graphs.diagnostics import Count, GraphFit, closure_counts, variance
from netstore.networks import Graph, History
from netstore.networks.pairs import among
from netstore.numerics.ragged import distinct, key_pairs, pair_keys


@dataclass(frozen=True, kw_only=True)
class HistoryFit(GraphFit):
    """A fit to a history.

    Attributes:
        breaks: Stretches with no tie that last this long were left out. None if there was no such limit.
    """

    breaks: float | None = None


class Step(NamedTuple):
    """A graph, the pair keys of a later one, the time between them, and the pairs tied in earlier steps."""

    before: Graph
    after: np.ndarray
    gap: float
    earlier: np.ndarray


def sampled_steps(history: History, most: int, breaks: float | None = None) -> list[Step]:
    """Up to `most` transitions, evenly spread outside the breaks. An unbroken record is cut evenly."""
    times = history.elapsed(history.times)
    if history.continuous:
        times = np.linspace(times[0], times[-1], most * (1 if breaks is None else 10) + 1)
    steps = np.arange(len(times) - 1)
    if breaks is not None:
        clock = Breaks.of(history).lasting(breaks).clock(times)
        steps = steps[np.isclose(np.diff(clock), np.diff(times))]
    steps = steps[np.linspace(0, len(steps) - 1, min(most, len(steps))).round().astype(int)]
    start, end = history.elapsed(history.start), history.elapsed(history.end)

    def keys(wave: int) -> np.ndarray:
        begun = np.searchsorted(start, times[wave], "right")
        live = np.flatnonzero(~(end[:begun] <= times[wave]))
        return np.sort(pair_keys(history.source[live], history.target[live], True))

    found, earlier = [], np.empty(0, np.int64)
    for step in steps:
        before = Graph.from_keys(history.vertices, keys(step), directed=history.directed)
        found.append(Step(before, keys(step + 1), float(times[step + 1] - times[step]), earlier))
        earlier = distinct(np.append(earlier, before.keys))
    return found


def step_counts(
    steps: Sequence[Step], outcomes: Iterable[np.ndarray], rng: np.random.Generator
) -> dict[str, Count]:
    """Statistics of the changes from each step's first graph to its outcome, given as distinct pair keys."""
    formed, dissolved, again = [], 0, 0
    for (before, _, _, earlier), after in zip(steps, outcomes, strict=True):
        formed.append(after[~among(before.keys, after)])
        again += int(among(earlier, formed[-1]).sum())
        dissolved += before.rows - len(after) + len(formed[-1])
    keys, sample = np.concatenate(formed), f"in {len(steps)} steps" if len(steps) > 1 else "in one step"
    at_vertices = np.bincount(np.concatenate(key_pairs(keys)), minlength=before.size)
    counts = {
        f"the number of ties formed {sample}": Count(len(keys)),
        "the number dissolved": Count(dissolved),
        "the variance among vertices of the ties formed": variance(at_vertices, 1.5, excess_only=True),
    }
    if len(steps) > 1:
        counts["the variance among steps of the ties formed"] = variance(np.array(list(map(len, formed))), 2)
        counts["the number of ties that form again"] = Count(again, tolerance=1.5)
    return counts | closure_counts(Graph.from_keys(before.vertices, after, directed=before.directed), rng)
